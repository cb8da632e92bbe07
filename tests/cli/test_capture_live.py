"""Captures in every form that perf writes, made on the virtual board."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

WORKLOAD = "gzip -c input >/dev/null"
USER = "-e cs_etm//u"
FRAME = 16
KERNEL_SPACE = 1 << 63
KERNEL_TEXT = 0xffff800080000000
BOARDS = ["etr-4", "trbe-4"]

Branch = tuple[int, int, int, int]  # CPU, thread, source and target


class Lab:
    """A folder in which perf records gzip, with the images to decode it."""

    def __init__(self, auxrig: Any, source: Path, folder: Path) -> None:
        kernel = subprocess.run([sys.executable, "-m", "provision", "kernel", "debian-6.12"],
                                cwd=source, check=True, stdout=subprocess.PIPE)
        self.perf = json.loads(kernel.stdout)["perf"]
        self.auxrig, self.folder, self.symfs = auxrig, folder, folder / "symfs"
        shutil.copytree(self.perf["root"], self.symfs, symlinks=True)
        (folder / "input").write_bytes((source / "LICENSE").read_bytes()[:4000])

    def shell(self, board: str, script: str, *outputs: str) -> None:
        programs = [f"/usr/bin/{name}:symfs/usr/bin/{name}" for name in ("gzip", "busybox")]
        gets = [f"--get={name}" for name in (*outputs, *programs)]
        # The loader's string functions take paths that depend on the stack's alignment.
        script = f"echo 0 >/proc/sys/kernel/randomize_va_space\n{script}"
        result = self.auxrig("exec", "--board", board, "--program=gzip", "--put=input", *gets,
                             "--program=busybox:busybox-static", "--",
                             "busybox", "sh", "-ec", script, cwd=self.folder)
        assert result.returncode == 0, result.stderr

    def record(self, board: str, options: dict[str, str]) -> None:
        lines = [f"perf record -o {name} {each} -- {WORKLOAD}" for name, each in options.items()]
        self.shell(board, "\n".join(lines), *options)

    def run(self, command: str, *words: str) -> subprocess.CompletedProcess:
        return self.auxrig(command, *words, "--symfs", self.symfs, cwd=self.folder)

    def findings(self, name: str) -> dict[str, str]:
        found = json.loads(self.run("check", name, "--json").stdout)["findings"]
        return {each["invariant"]: each["severity"] for each in found}

    def events(self, name: str) -> list[dict[str, Any]]:
        lines = self.run("decode", name, "--json", "--ranges", "--addresses").stdout.splitlines()
        return [json.loads(line) for line in lines]

    def perf_branches(self, name: str) -> list[Branch]:
        script = subprocess.run([*self.perf["host"], "script", "--itrace=b", "-i", name,
                                 f"--symfs={self.symfs}", "-F", "cpu,tid,ip,addr"],
                                cwd=self.folder, check=True, capture_output=True, text=True)
        rows = (line.split() for line in script.stdout.splitlines())
        found = [(int(cpu.strip("[]")), int(tid), int(source, 16), int(target, 16))
                 for tid, cpu, source, _, target in rows]
        return [branch for branch in found if 0 not in branch[2:]]  # where trace starts or stops


def as_perf_sees_them(events: list[dict[str, Any]]) -> list[Branch]:
    """auxrig's branches, with the difference that perf's handling of exceptions makes.

    cs_etm__exception() marks the instruction before an exception as a taken branch, and
    cs_etm__sample() gives it the next range as its target. So perf adds a branch into each traced
    handler, and loses a real branch whose target had not yet run.
    """
    branches: list[Branch] = []
    last_range: dict[str, Any] | None = None
    interrupted = False
    for event in events:
        if event["kind"] == "branch":
            branches.append((event["cpu"], event["tid"], int(event["from"], 16),
                             int(event["to"], 16)))
        elif event["kind"] == "exception":
            if last_range and last_range["taken"] and not interrupted:
                branches.pop()
            interrupted = True
        elif event["kind"] == "range":
            if interrupted and last_range:
                source = int(last_range["start"], 16) + last_range["bytes"] - 4
                branches.append((event["cpu"], event["tid"], source, int(event["start"], 16)))
            last_range, interrupted = event, False
        elif event["kind"] in ("trace-on", "gap"):
            last_range = None
    return branches


def stretches(branches: list[Branch]) -> list[list[Branch]]:
    """Splits the branches wherever the CPU enters or leaves the kernel."""
    groups = itertools.groupby(branches, lambda branch: branch[2] < KERNEL_SPACE)
    return [list(group) for _, group in groups]


def outside_modules(ours: list[Branch], theirs: list[Branch]) -> tuple[list[Branch], list[Branch]]:
    """Drops each visit to the kernel that enters a module, which perf cannot follow.

    Modules lie below the kernel's text on arm64, so cs_etm__cpu_mode() takes them for user code.
    Kernel trace is in the CoreSight modules at its start, at its end, and at any context switch.
    """
    pairs = itertools.zip_longest(stretches(ours), stretches(theirs), fillvalue=[])
    kept = [pair for pair in pairs
            if not any(KERNEL_SPACE <= branch[2] < KERNEL_TEXT for branch in pair[0])]
    return ([branch for stretch, _ in kept for branch in stretch],
            [branch for _, stretch in kept for branch in stretch])


@pytest.fixture(scope="module")
def lab(auxrig, source, tmp_path_factory):
    return Lab(auxrig, source, tmp_path_factory.mktemp("lab"))


@pytest.mark.parametrize("board", BOARDS)
def test_branches_are_those_of_perf_script(lab, board):
    # Kernel trace is per-CPU, since per-thread perf takes a kernel at EL1 for a guest.
    captures = {f"{board}-thread": f"{USER} --per-thread",
                f"{board}-cpu": USER, f"{board}-kernel": "-e cs_etm// --kcore -m,4M"}
    lines = [f"busybox taskset 2 perf record -o {name} {options} -- {WORKLOAD}"
             for name, options in captures.items()]
    lab.shell(board, "\n".join(lines), *captures)
    for name in captures:
        assert lab.findings(name) == {}
        events = lab.events(name)
        ours, theirs = outside_modules(as_perf_sees_them(events), lab.perf_branches(name))
        assert len(theirs) > 10_000
        assert ours[:len(theirs)] == theirs, name
        # With timestamps, perf stops once OpenCSD has taken the last frame, and never flushes it.
        last = [event for event in events if event["offset"] > events[-1]["offset"] - 2 * FRAME]
        assert len(ours) - len(theirs) <= sum(event["kind"] == "branch" for event in last), name


def test_every_form_of_capture_holds_the_same_path(lab):
    lab.record("etr-4", {"etr": f"{USER} --per-thread", "etr-zstd": f"{USER} -z"})
    lab.record("trbe-4", {"trbe": USER, "trbe-kcore": "-e cs_etm// --kcore -m,4M"})
    for other in ("etr-zstd", "trbe", "trbe-kcore"):
        result = lab.run("diff", "etr", other)
        assert result.returncode == 0, result.stdout


def test_a_pipe_is_decoded(lab):
    lab.shell("etr-4", f"perf record -o - {USER} -- gzip -k input >piped", "piped")
    with open(lab.folder / "piped", "rb") as file:
        result = lab.auxrig("check", "-", "--json", "--symfs", lab.symfs, stdin=file)
    report = json.loads(result.stdout)
    assert report["findings"] == []
    assert report["totals"]["branches"] > 10_000


def test_a_snapshot_is_the_end_of_the_path(lab):
    lab.record("etr-4", {"whole": f"{USER} --per-thread",
                         "snapshot": f"{USER} --per-thread -Se -m,32K"})
    assert lab.findings("snapshot") == {"overwritten": "note", "unsynchronised": "note"}
    whole, tail = ([event["from"] for event in lab.events(name) if event["kind"] == "branch"]
                   for name in ("whole", "snapshot"))
    assert 0 < len(tail) < len(whole)
    assert tail == whole[-len(tail):]


def test_samples_are_counted_in_every_file_of_a_threaded_recording(lab):
    lab.record("etr-4", {"threaded": "--threads -z -e cpu-clock -F 20000"})
    script = subprocess.run([*lab.perf["host"], "script", "-i", "threaded", "-F", "tid"],
                            cwd=lab.folder, check=True, capture_output=True, text=True)
    info = json.loads(lab.auxrig("info", "--json", lab.folder / "threaded").stdout)
    assert info["samples"] == len(script.stdout.splitlines()) > 0


def test_a_killed_recording_gives_the_trace_that_was_saved(lab):
    work = f"{WORKLOAD}; busybox sleep 0.1; kill -9 $PPID"
    lab.shell("trbe-4", f"perf record -o killed {USER} -m,64K -- busybox sh -c '{work}' || true",
              "killed")
    assert lab.findings("killed")["unfinished-file"] == "broken"
    assert json.loads(lab.run("decode", "killed", "--summary", "--json").stdout)["branches"] > 0
