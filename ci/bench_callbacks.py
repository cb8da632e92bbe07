"""What the bridge's callbacks cost: the host's CPU time for one job, in each state of a board."""

import argparse
import resource
import subprocess
from pathlib import Path

AUXRIG = Path(__file__).resolve().parent.parent / "build/auxrig"

# A state's options to `auxrig exec`, and the shell text that the job goes into.
STATES: dict[str, tuple[list[str], str]] = {
    "no driver loaded, so no callbacks": (["--no-drivers"], "{job}"),
    "drivers loaded, nothing traced": ([], "{job}"),
    "after an SPE session": ([], "perf record -q -e arm_spe//u gzip --version >/dev/null; {job}"),
    "sampled by SPE, 1 in 65,536": ([], "perf record -q -e arm_spe//u -c 65536 {job}"),
    "traced by an ETM": ([], "perf record -q -e cs_etm//u --per-thread {job}"),
}


def cpu_seconds(options: list[str], script: str, copies: int) -> float:
    job = "gzip -c" + " /usr/bin/busybox" * copies + " /usr/bin/gzip >/dev/null"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([str(AUXRIG), "exec", "--board", "spe-4", "--program", "gzip", "--program",
                    "busybox:busybox-static", *options, "--", "busybox", "sh", "-c",
                    script.replace("gzip", "/usr/bin/gzip").format(job="/usr/bin/" + job)],
                   check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=3, help="of BusyBox to compress")
    parser.add_argument("--repeats", type=int, default=3, help="of which the fastest counts")
    arguments = parser.parse_args()

    subprocess.check_output([str(AUXRIG), "setup", "--board", "spe-4"])
    plain = None
    for name, (options, script) in STATES.items():
        # Less the same run with next to nothing to compress.
        full, empty = (min(cpu_seconds(options, script, copies) for _ in range(arguments.repeats))
                       for copies in (arguments.copies, 0))
        plain = plain or full - empty
        print(f"{name:36}{full - empty:6.2f} s{(full - empty) / plain:6.2f}x", flush=True)


if __name__ == "__main__":
    main()
