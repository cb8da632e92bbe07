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


def flip_a_branch(auxrig, folder, bounds):
    """Flips a branch in a piece with these bounds. False if no piece can take that."""
    loops = [branch["offset"] for found, branches in pieces(auxrig, folder) if found == bounds
             for branch in branches[:-20] if branch["from"] == "spin+0x8"]
    for offset in loops:
        with PerfData(folder / "perf.data") as data:
            if data.bytes[offset] != ATOM_TAKEN:
                continue
            data.bytes[offset] = ATOM_NOT_TAKEN
        # A wrong turn may reach the end marker early, which makes it another kind of piece.
        after = [found for found, branches in pieces(auxrig, folder)
                 if any(branch["offset"] == offset for branch in branches)]
        if after == [bounds] or bounds == ("begin", "end"):
            return True
        with PerfData(folder / "perf.data") as data:
            data.bytes[offset] = ATOM_TAKEN
    return False


@pytest.mark.parametrize("bounds, check", [(("begin", "end"), "diverged-walk"),
                                           (("begin", "gap"), "false-piece"),
                                           (("gap", "end"), "false-piece")])
def test_one_flipped_branch(auxrig, recorded, tmp_path, bounds, check):
    folder = shutil.copytree(recorded, tmp_path / NAME)
    if not flip_a_branch(auxrig, folder, bounds):
        pytest.skip("by chance, no overflow left such a piece")
    run = auxrig("judge", folder, "--format", "json")
    [result] = json.loads(run.stdout)["results"]
    assert (run.returncode, result["status"]) == (1, "fail")
    # A wrong turn may also lead the decoder to a return that its stack does not hold.
    assert {check, "decoder-error"} & {finding["check"] for finding in result["findings"]}


@pytest.mark.nightly
@pytest.mark.parametrize("attempt", range(10))
def test_no_false_failure(auxrig, tmp_path, attempt):
    run = auxrig("run", "noisy_trace", "noisy_wrap", "threads.system-wide", "--board", "noisy-4",
                 "--out", tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
