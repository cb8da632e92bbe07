"""Times the quick suite, the way to its verdict from a one-line edit of a driver, and the 128-CPU
scenarios. Checks their memory, and that their verdicts repeat."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

AUXRIG = Path(__file__).resolve().parent.parent / "build/auxrig"
BOARD_BUDGET_BYTES = 2_000_000_000

# The message differs in each run, so that no cache has seen the edit.
EDIT = """\
--- a/drivers/hwtracing/coresight/coresight-tmc-etr.c
+++ b/drivers/hwtracing/coresight/coresight-tmc-etr.c
@@ -1689,2 +1689,3 @@
 \t\tdrvdata->perf_buf = etr_perf->etr_buf;
+\t\tdev_dbg(&csdev->dev, "edit {number}\\n");
 \t\tcsdev->refcnt++;
"""


@dataclass(frozen=True)
class Subject:
    selection: str
    budget_seconds: int
    edited: bool = False


SUBJECTS = {
    "quick": Subject("--tag=quick", 90),
    "edit": Subject("--tag=quick", 60, edited=True),
    "etr-128": Subject("many_cpus.per-cpu.etr-128-clusters", 45),
    "trbe-128": Subject("many_cpus.per-cpu.trbe-128", 45),
}
BASELINE = Subject("migrating.per-cpu.etr-4", 0)


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # of the largest process, which is a board
    passed: bool
    verdicts: tuple[tuple[str, str], ...]


def run_once(subject: Subject) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        out, patch, log = (Path(scratch, name) for name in ("out", "edit.patch", "log"))
        argv = [str(AUXRIG), "run", subject.selection, f"--out={out}"]
        if subject.edited:
            patch.write_text(EDIT.format(number=time.time_ns()))
            argv.append(f"--patch={patch}")
        began = time.monotonic()
        with log.open("w") as output, subprocess.Popen(argv, stdout=output, stderr=output) as run:
            _, status, usage = os.wait4(run.pid, 0)
        seconds = time.monotonic() - began
        if status != 0:
            print(log.read_text(), file=sys.stderr)
        summary = out / "results.json"
        results = json.loads(summary.read_text())["results"] if summary.exists() else []
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, status == 0,
               tuple((result["name"], result["status"]) for result in results))


@contextlib.contextmanager
def busy_cpus(count: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(count):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(spinner.kill)
        yield


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/bench-suite", description=__doc__)
    parser.add_argument("--only", choices=SUBJECTS, action="append", help="time just this")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each (default 3)")
    parser.add_argument("--busy", action="store_true",
                        help="keep every host CPU busy meanwhile, and ignore the budgets")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")

    names = arguments.only or list(SUBJECTS)
    for subject in [BASELINE, *(SUBJECTS[name] for name in names)]:
        run_once(subject)  # boots what the cache lacks

    well = True
    with busy_cpus(len(os.sched_getaffinity(0)) if arguments.busy else 0):
        baseline = run_once(BASELINE).seconds
        print(f"one 4-CPU scenario: {baseline:.1f} s", flush=True)
        for name in names:
            subject = SUBJECTS[name]
            runs = [run_once(subject) for _ in range(arguments.runs)]
            median = statistics.median(run.seconds for run in runs)
            slowest = max(run.seconds for run in runs)
            steady = all(run.passed and run.verdicts == runs[0].verdicts for run in runs)
            in_budget = arguments.busy or slowest <= subject.budget_seconds
            peak = max(run.peak_bytes for run in runs)
            well = well and steady and in_budget and peak < BOARD_BUDGET_BYTES
            print(f"{name}: median {median:.1f} s ({median / baseline:.1f} times that), "
                  f"CPU {statistics.median(run.cpu_seconds for run in runs):.1f} s, "
                  f"peak {peak / 1e9:.2f} GB of {BOARD_BUDGET_BYTES / 1e9:.0f} allowed, "
                  f"slowest {slowest:.1f} s of {subject.budget_seconds} allowed; {len(runs)} runs "
                  f"{'gave the same verdicts' if steady else 'FAILED OR DIFFERED'}", flush=True)
    return 0 if well else 1


if __name__ == "__main__":
    sys.exit(main())
