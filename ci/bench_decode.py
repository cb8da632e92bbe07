"""Times auxrig beside Debian's perf 6.12, on captures of gzip from the virtual board.

Every figure is a ratio of runs made one after another, and is held to its target. The speed-up on
two cores needs both to be idle.
"""

import argparse
import hashlib
import json
import os
import random
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

SOURCE = Path(__file__).resolve().parent.parent
AUXRIG = Path(os.environ.get("AUXRIG_BUILD", SOURCE / "build")).resolve() / "auxrig"
BOARD = '[[cluster]]\ncpus = "0-3"\nunit = "ete"\nsink = "trbe"\n'
INPUT_WORDS = 260_000  # gzip then makes over 16 MB of trace
LEAST_TRACE = 16 << 20
LEAST_SPE_RECORDS = 200_000
HEAP_LIMIT = 256_000_000
SCALE = 10

RECORD_HEADER = struct.Struct("<IHH")
AUX, AUXTRACE = 11, 71
DATA_SECTION_AT, FEATURES_AT, HEADER_SIZE = 40, 72, 104

Command = Sequence[str | Path]
Target = tuple[str, bool]  # what was measured, and whether it is good enough


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    heap: int

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, self.cpu_seconds + other.cpu_seconds,
                    max(self.heap, other.heap))


def anonymous_memory(pid: int) -> int:
    """Unlike the resident size, this leaves out the mapped capture."""
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("RssAnon:"):
            return int(line.split()[1]) << 10
    return 0


def measure(command: Command, output: IO[bytes] | int = subprocess.DEVNULL,
            statuses: Sequence[int] = (0,)) -> Cost:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.monotonic()
    heap = 0
    with subprocess.Popen(command, stdout=output) as process:
        while process.poll() is None:
            heap = max(heap, anonymous_memory(process.pid))
            time.sleep(0.02)
    seconds = time.monotonic() - start
    if process.returncode not in statuses:
        sys.exit(f"{' '.join(map(str, command))} exited with status {process.returncode}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, heap)


def ask(command: Command) -> Any:
    return json.loads(subprocess.run(command, cwd=SOURCE, check=True,
                                     stdout=subprocess.PIPE).stdout)


def provision(*words: str) -> Any:
    return ask([sys.executable, "-m", "provision", *words])


def record(folder: Path, perf_root: Path, name: str, board: str, event: str) -> Path:
    """Leaves the capture and its symfs in the folder, unless they are there already."""
    if (folder / name).exists():
        return folder / name
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9)))
             for _ in range(5000)]
    (folder / "input").write_text(" ".join(chance.choices(words, k=INPUT_WORDS)))
    (folder / "board.toml").write_text(BOARD)
    if not (folder / "symfs").exists():
        shutil.copytree(perf_root, folder / "symfs", symlinks=True)
    # The ring is so large that the sink never stops. ASLR is off because the loader's path
    # depends on the stack's alignment. So two CoreSight captures hold the same, whole path.
    script = ("echo 0 >/proc/sys/kernel/randomize_va_space; "
              f"perf record -q -o {name} -e {event} --per-thread -m,64M -- gzip input")
    subprocess.run([AUXRIG, "exec", f"--board={board}", "--put=input", "--program=gzip",
                    "--program=busybox:busybox-static", f"--get={name}",
                    "--get=/usr/bin/gzip:symfs/usr/bin/gzip", "--",
                    "busybox", "sh", "-ec", script], cwd=folder, check=True)
    return folder / name


def repeat_trace(source: Path, target: Path, times: int) -> None:
    """Writes a capture in which the same ring goes on to hold the same trace again."""
    data = source.read_bytes()
    start, size = struct.unpack_from("<QQ", data, DATA_SECTION_AT)
    aux: list[tuple[bytes, int]] = []  # each record, and where its offset in the ring is
    at, ring_end = start, 0
    while at < start + size:
        kind, _, length = RECORD_HEADER.unpack_from(data, at)
        first, second = struct.unpack_from("<QQ", data, at + RECORD_HEADER.size)
        if kind == AUXTRACE:
            length += first
            ring_end = second + first
        if kind in (AUX, AUXTRACE):
            aux.append((data[at:at + length], 8 if kind == AUX else 16))
        at += length

    header = bytearray(data[:start])
    header[FEATURES_AT:HEADER_SIZE] = bytes(HEADER_SIZE - FEATURES_AT)
    added = (times - 1) * sum(len(each) for each, _ in aux)
    struct.pack_into("<QQ", header, DATA_SECTION_AT, start, size + added)
    with open(target, "wb") as file:
        file.write(header + data[start:start + size])
        for copy in range(1, times):
            for each, field in aux:
                [offset] = struct.unpack_from("<Q", each, field)
                file.write(each[:field] + struct.pack("<Q", offset + copy * ring_end))
                file.write(each[field + 8:])


def output_digest(command: Command) -> str:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        digest = hashlib.sha1()
        while block := process.stdout.read(1 << 20):
            digest.update(block)
    return digest.hexdigest() if process.returncode == 0 else f"failed: {command}"


def perf_diff(perf: Command, folder: Path) -> Cost:
    total = Cost(0, 0, 0)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        for name in "ab":
            with open(Path(scratch, name), "wb") as text:
                total += measure([*perf, "script", "--itrace=b", "-i", folder / f"{name}.data",
                                  "--symfs", folder / "symfs"], text)
        # Its text shows where interrupts fell, so cmp may stop early. That favours perf.
        return total + measure(["cmp", Path(scratch, "a"), Path(scratch, "b")], statuses=(0, 1))


def show(name: str, cost: Cost) -> Cost:
    print(f"{name:<34}{cost.seconds:8.2f} s{cost.cpu_seconds:8.2f} s of CPU"
          f"{cost.heap / 1e6:7.0f} MB of heap", flush=True)
    return cost


def spe_targets(folder: Path, perf: Any) -> list[Target]:
    capture = record(folder, Path(perf["root"]), "spe.data", "spe-4", "arm_spe_0/period=1024/u")
    symfs = f"--symfs={folder / 'symfs'}"
    records = ask([AUXRIG, "decode", "--summary", "--json", capture])["records"]
    print(f"the SPE capture: {records} records")
    ours = show("auxrig decode, SPE", measure([AUXRIG, "decode", symfs, capture]))
    # By default perf prints a record again for each of its events. One line each favours perf.
    theirs = show("perf script, SPE", measure(
        [*perf["host"], "script", "--itrace=i1i", symfs, "-i", capture]))
    ratio = theirs.seconds / ours.seconds
    return [(f"at least {LEAST_SPE_RECORDS} SPE records", records >= LEAST_SPE_RECORDS),
            (f"SPE decodes {ratio:.1f} times as fast as with perf, on "
             f"{theirs.cpu_seconds / ours.cpu_seconds:.1f} times less CPU; target 1", ratio >= 1)]


def coresight_targets(folder: Path, perf: Any, parts: Sequence[str]) -> list[Target]:
    a, b = (record(folder, Path(perf["root"]), name, "board.toml", "cs_etm//u")
            for name in ("a.data", "b.data"))
    symfs = f"--symfs={folder / 'symfs'}"
    trace = ask([AUXRIG, "info", "--json", a])["aux_bytes"]
    totals = ask([AUXRIG, "decode", "--summary", "--json", symfs, a])
    print(f"each capture: {trace / 1e6:.1f} MB of trace, {totals['instructions']} instructions, "
          f"{totals['branches']} branches")

    targets = [(f"at least {LEAST_TRACE >> 20} MiB of trace", trace >= LEAST_TRACE)]
    diff = show("auxrig diff", measure([AUXRIG, "diff", symfs, a, b]))
    if "perf" in parts:
        theirs = show("perf script twice, and cmp", perf_diff(perf["host"], folder))
        ratio = theirs.seconds / diff.seconds
        targets.append((f"diff is {ratio:.1f} times as fast as perf, and uses "
                        f"{theirs.cpu_seconds / diff.cpu_seconds:.1f} times less CPU; target 4",
                        ratio >= 4))
    if "cores" in parts:
        commands: dict[str, Command] = {
            "diff": [AUXRIG, "diff", symfs, a, b],
            "decode --json": [AUXRIG, "decode", "--json", symfs, a]}
        for name, command in commands.items():
            one, two = (show(f"auxrig {name} -j{jobs}", measure([*command, f"-j{jobs}"]))
                        for jobs in (1, 2))
            ratio = one.seconds / two.seconds
            targets.append((f"{name} is {ratio:.2f} times as fast on two cores; target 1.7",
                            ratio >= 1.7))
        digests = {output_digest([*commands["decode --json"], f"-j{jobs}"]) for jobs in (1, 2)}
        targets.append(("the output is the same on one core and on two", len(digests) == 1))
    if "scale" in parts:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            for source in (a, b):
                repeat_trace(source, Path(scratch, source.name), SCALE)
            big = show(f"auxrig diff, {SCALE} times the trace", measure(
                [AUXRIG, "diff", symfs, Path(scratch, a.name), Path(scratch, b.name)]))
        # Other load inflates CPU time too, so the baseline is taken on both sides of the long run.
        again = show("auxrig diff, again", measure([AUXRIG, "diff", symfs, a, b]))
        growth = 2 * big.cpu_seconds / (diff + again).cpu_seconds
        targets.append((f"{SCALE} times the trace takes {growth:.1f} times the CPU; target "
                        f"{1.25 * SCALE}", growth <= 1.25 * SCALE))
        targets.append((f"and {big.heap / 1e6:.0f} MB of heap; target {HEAP_LIMIT / 1e6:.0f}",
                        big.heap < HEAP_LIMIT))
    return targets


def benchmark(folder: Path, parts: Sequence[str]) -> bool:
    perf = provision("kernel", "debian-6.12")["perf"]
    targets = coresight_targets(folder, perf, parts) if set(parts) != {"spe"} else []
    if "spe" in parts:
        targets += spe_targets(folder, perf)
    for text, met in targets:
        print("ok    " if met else "MISSED", text)
    return all(met for _, met in targets)


def main() -> int:
    all_parts = ("perf", "cores", "scale", "spe")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=all_parts, action="append", help="run just this part")
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="keep the captures here, and reuse them next time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        return 0 if benchmark(folder, arguments.only or all_parts) else 1


if __name__ == "__main__":
    sys.exit(main())
