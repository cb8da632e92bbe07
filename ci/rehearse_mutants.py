"""Plants each mutant on the lab board that its line 'Rehearsed-on:' names, and looks by ssh.

The scenario on its line 'Caught-by:' must fail there, and be well without the patch. Exits 0 if
every mutant is caught so.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from provision import kernels, own_code, stock
from provision.errors import CannotRun, ProvisionError

from .cross_boards import AUXRIG, Result
from .lab import BOARDS, lab_board, run_suite
from .mutants import MUTANTS, heading, patch_named, row, trailer

WAY = "ssh-root"


def save_profile(name: str, out: Path) -> Path:
    """Without one, a bug that keeps devices from probing would only make scenarios skip."""
    profile = out / f"{name}.json"
    with lab_board(name, out) as board:
        options = ["--ssh=stranger", "--no-trace", f"--save-profile={profile}"]
        subprocess.run([AUXRIG, "doctor", *options], env=board.env, stdout=subprocess.DEVNULL,
                       check=True)
    return profile


def with_mutant(patch: Path, name: str, profile: Path, out: Path) -> Result:
    """A lab's perf decodes on the board, so one is built for it whatever the patch changes."""
    files, patches = {}, [patch]
    if trailer(patch, "Blame") != "kernel":
        wish = own_code.Wish(board_perf=True)
        perf = kernels.resolve(stock.DEFAULT, None, None, [patch], wish=wish)["perf"]
        (out / "bin").mkdir(parents=True)
        shutil.copy(perf["guest"], out / "bin/perf")
        files, patches = {"usr/bin": out / "bin"}, []
    result = (trailer(patch, "Caught-by") or "").rpartition(".")[0]
    with lab_board(name, out, files, patches) as board:
        return run_suite(board, WAY, [f"{result}.{name}", f"--profile={profile}"])[0]


def score(patches: Sequence[Path], name: str, out: Path) -> int:
    """How many of them the board catches."""
    profile = save_profile(name, out / "healthy")
    results = {patch.stem: with_mutant(patch, name, profile, out / patch.stem) for patch in patches}
    failed = {each["name"] for each in results.values() if each["status"] == "fail"}
    well = set()
    if failed:
        with lab_board(name, out / "unpatched") as board:
            well = {each["name"] for each in run_suite(board, WAY, sorted(failed))
                    if each["status"] in ("pass", "xfail")}
    caught = 0
    for mutant, result in results.items():
        verdict = f"**missed**: {result['status']}"
        if result["status"] == "fail" and result["name"] in well:
            verdict = f"`{result['findings'][0]['check']}`, `{result['blame']}`"
            caught += 1
        row(f"`{mutant}`", f"`{result['name']}`", verdict)
    return caught


def main() -> int:
    shipped = sorted(MUTANTS.rglob("*.patch"))
    parser = argparse.ArgumentParser(prog="ci/rehearse-mutants", description=__doc__)
    parser.add_argument("patches", nargs="*", type=partial(patch_named, shipped),
                        metavar="NAME|FILE", help="default: each that names a board")
    parser.add_argument("--board", choices=BOARDS, help="in place of the one that they name")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the run folders here")
    arguments = parser.parse_args()
    patches = arguments.patches or [each for each in shipped if trailer(each, "Rehearsed-on")]
    by_board: dict[str, list[Path]] = {}
    for patch in patches:
        name = arguments.board or trailer(patch, "Rehearsed-on")
        if name not in BOARDS:
            parser.error(f"{patch} names no lab board: give --board")
        by_board.setdefault(name, []).append(patch)

    heading("Mutant", "Result", "Check and blame")
    with tempfile.TemporaryDirectory(prefix="auxrig-rehearsal-") as scratch:
        out = (arguments.out or Path(scratch)).absolute()
        try:
            caught = sum(score(own, name, out) for name, own in by_board.items())
        except ProvisionError as error:
            print(f"ci/rehearse-mutants: {error}", file=sys.stderr)
            return CannotRun.status
    print(f"\n{caught} of {len(patches)} caught")
    return int(caught != len(patches))


if __name__ == "__main__":
    sys.exit(main())
