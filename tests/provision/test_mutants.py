"""ci/mutants, with perf's own tests beside the suite."""

import subprocess

import pytest


@pytest.mark.nightly
def test_perfs_tests_catch_one_mutant_and_miss_another(source):
    done = subprocess.run(
        [source / "ci/mutants", "shared-etr-order", "hw-id-repeated",
         "--select=stop_order", "--select=migrating.per-cpu.etr-4",
         "--perf-tests=*check_tid_10.sh"],
        capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    verdicts = [line.split("|")[-2].strip() for line in done.stdout.splitlines() if "| `" in line]
    assert verdicts == ["**caught** by `thread_loop_check_tid_10.sh`", "missed: 1 pass"]
