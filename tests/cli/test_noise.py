"""The noisy board must pass with its torn walks, and still fail on one flipped branch."""

import json
import shutil

import pytest

from perf_data import PerfData

NAME = "cs_etm.noisy_trace.per-thread.noisy-4"
ATOM_NOT_TAKEN, ATOM_TAKEN = 0xf6, 0xf7


@pytest.fixture(scope="module")
def recorded(auxrig, tmp_path_factory):
    out = tmp_path_factory.mktemp("noisy")
    run = auxrig("run", NAME, "--out", out, "--require", "truth,capture,perf,kernel")
    assert run.returncode == 0, run.stdout + run.stderr
    return out / NAME


def pieces(auxrig, folder):
    """Yields each run of branches between two markers or gaps, with what bounds it."""
    decoded = auxrig("decode", folder / "perf.data", "--symfs", folder / "symfs", "--json")
    start, branches = "gap", []
    for event in map(json.loads, decoded.stdout.splitlines()):
        bound = "gap" if event["kind"] == "gap" else {
            "auxrig_window_begin+0x0": "begin", "auxrig_window_end+0x0": "end"}.get(event.get("to"))
        if bound:
            yield (start, bound), branches
            start, branches = bound, []
        elif event["kind"] == "branch":
            branches.append(event)


@pytest.mark.parametrize("bounds, check", [(("begin", "end"), "diverged-walk"),
                                           (("begin", "gap"), "false-piece"),
                                           (("gap", "end"), "false-piece")])
def test_one_flipped_branch(auxrig, recorded, tmp_path, bounds, check):
    folder = shutil.copytree(recorded, tmp_path / NAME)
    loops = [branch for found, branches in pieces(auxrig, folder) if found == bounds
             for branch in branches[:-20] if branch["from"] == "spin+0x8"]
    with PerfData(folder / "perf.data") as data:
        offsets = [branch["offset"] for branch in loops
                   if data.bytes[branch["offset"]] == ATOM_TAKEN]
        if not offsets:
            pytest.skip("by chance, no overflow left such a piece")
        data.bytes[offsets[0]] = ATOM_NOT_TAKEN
    run = auxrig("judge", folder, "--format", "json")
    [result] = json.loads(run.stdout)["results"]
    assert (run.returncode, result["status"]) == (1, "fail")
    # A wrong turn may also lead the decoder to a return that its stack does not hold.
    assert {check, "decoder-error"} & {finding["check"] for finding in result["findings"]}


@pytest.mark.nightly
@pytest.mark.parametrize("attempt", range(10))
def test_no_false_failure(auxrig, tmp_path, attempt):
    run = auxrig("run", "noisy_trace", "threads.system-wide", "--board", "noisy-4",
                 "--out", tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
