"""Applies each patch of fixtures/mutants, and runs the suite until something catches it.

Exits 0 if every mutant is caught, nine in ten with the right blame, and if the harmless patches
and the fixes, where they are run, change no verdict that they should not.
"""

import argparse
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ci import perf_tests
from provision.errors import CannotRun, ProvisionError

SOURCE = Path(__file__).resolve().parent.parent
MUTANTS = SOURCE / "fixtures/mutants"
AUXRIG = Path(os.environ.get("AUXRIG_BUILD", SOURCE / "build")) / "auxrig"
RIGHT_BLAME_SHARE = 0.9
USUAL_BOARD = "etr-4"

Results = dict[str, dict[str, Any]]  # by name, as in results.json


class Catch(NamedTuple):
    result: str
    check: str
    blame: str
    board: str


class Suite:
    def __init__(self, out: Path, selection: Sequence[str], options: Sequence[str]) -> None:
        self._out = out
        self.selection = list(selection) or ["--all"]
        self._options = options
        self._unpatched: Results = {}

    def run(self, label: str, *arguments: str) -> Results:
        """The results that ran."""
        folder = tempfile.mkdtemp(prefix=f"{label}.", dir=self._out)
        argv = [str(AUXRIG), "run", "--format=json", "--out", folder, *self._options, *arguments]
        with open(f"{folder}.log", "w+") as log:
            done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=log, text=True, check=False)
            if not done.stdout:
                log.seek(0)
                raise CannotRun(f"{label}: {log.read().strip()}")
        results = json.loads(done.stdout)["results"]
        return {each["name"]: each for each in results if each["status"] != "not-run"}

    def unpatched(self, names: Sequence[str]) -> Results:
        if missing := [name for name in names if name not in self._unpatched]:
            self._unpatched.update(self.run("unpatched", *missing))
        return {name: self._unpatched[name] for name in names}


def catch(suite: Suite, patch: Path) -> Catch | None:
    """A failure counts only if the same result is well without the patch."""
    results = suite.run(patch.stem, *suite.selection, "--fail-fast", f"--patch={patch}")
    failed = [name for name, result in results.items() if result["status"] == "fail"]
    for name, control in suite.unpatched(failed).items():
        if control["status"] in ("pass", "xfail"):
            result = results[name]
            check = result["findings"][0]["check"]
            return Catch(name, check, result["blame"], result["used"]["board"])
    if failed:
        raise CannotRun(f"{failed[0]} is not well even without a patch, so it can catch nothing")
    return None


def right_blame(patch: Path) -> str:
    if found := re.search(r"^Blame: (\S+)$", patch.read_text(), re.MULTILINE):
        return found[1]
    raise CannotRun(f"{patch}: a mutant needs a line 'Blame: STAGE' in its message")


def same_verdict(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """Chance alone moves a result with an intermittent known failure between pass and xfail."""
    statuses = {before["status"], after["status"]}
    return len(statuses) == 1 or (statuses == {"pass", "xfail"} and "intermittent" in after)


def changed_verdicts(suite: Suite, patch: Path) -> tuple[int, Results]:
    """How many results ran, and those of them that the patch changes."""
    after = suite.run(patch.stem, *suite.selection, f"--patch={patch}")
    before = suite.unpatched(list(after))
    return len(after), {
        name: result for name, result in after.items() if not same_verdict(before[name], result)
    }


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def score_mutants(suite: Suite, patches: Sequence[Path], rival: perf_tests.Rival | None) -> bool:
    heading("Mutant", "Caught by", "Check", "Blame", *(["perf's own tests"] if rival else []))
    caught = blamed = 0
    for patch in patches:
        wanted = right_blame(patch)
        cells = ["**missed**", "", ""]
        if found := catch(suite, patch):
            caught += 1
            blamed += found.blame == wanted
            note = "" if found.blame == wanted else f", **not** `{wanted}`"
            cells = [f"`{found.result}`", f"`{found.check}`", f"`{found.blame}`{note}"]
        if rival:  # on the hardware that is known to show the fault
            cells.append(rival.verdict(patch, found.board if found else USUAL_BOARD))
        row(f"`{patch.stem}`", *cells)
    print(f"\n{caught} of {len(patches)} caught, {blamed} with the right blame")
    return caught == len(patches) and blamed >= RIGHT_BLAME_SHARE * caught


def score_others(suite: Suite, patches: Sequence[Path]) -> bool:
    """A fix is named after the known failure whose results it must turn into unexpected passes."""
    heading("Patch", "Results", "Verdicts that changed")
    well = True
    for patch in patches:
        count, changed = changed_verdicts(suite, patch)
        if patch.parent.name == "fixes":
            well &= bool(changed) and all(
                result["status"] == "xpass" and patch.stem in result["known_failures"]
                for result in changed.values()
            )
        else:
            well &= not changed
        listed = ", ".join(f"`{name}` is {result['status']}" for name, result in changed.items())
        row(f"`{patch.parent.name}/{patch.stem}`", str(count), listed or "none")
    return well


def patch_named(patches: Sequence[Path], name: str) -> Path:
    for patch in patches:
        if name == patch.stem:
            return patch
    if name.endswith(".patch") and Path(name).is_file():
        return Path(name).absolute()
    raise argparse.ArgumentTypeError(f"'{name}' is neither a .patch file nor in {MUTANTS}")


def main() -> int:
    others = sorted([*MUTANTS.glob("harmless/*.patch"), *MUTANTS.glob("fixes/*.patch")])
    shipped = [*sorted(MUTANTS.glob("*.patch")), *sorted(MUTANTS.glob("invented/*.patch")), *others]
    parser = argparse.ArgumentParser(prog="ci/mutants", description=__doc__)
    parser.add_argument("patches", nargs="*", type=functools.partial(patch_named, shipped),
                        metavar="NAME|FILE", help="default: mutants, harmless patches and fixes")
    parser.add_argument("--select", action="append", default=[], metavar="GLOB",
                        help="run these results, and not the whole suite")
    parser.add_argument("--perf-tests", nargs="?", const="*", metavar="GLOB",
                        help="also run perf's own shell tests, or those that match")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the run folders here")
    parser.add_argument("-j", "--jobs", type=int, help="boards at once")
    parser.add_argument("--timeout", type=int, help="seconds for one recording")
    parser.add_argument("--share-boards", action="store_true", help="as for auxrig run")
    arguments = parser.parse_args()
    options = [f"--{name}={value}" for name in ("jobs", "timeout")
               if (value := getattr(arguments, name))]
    if arguments.share_boards:
        options.append("--share-boards")

    chosen = arguments.patches or shipped
    with tempfile.TemporaryDirectory(prefix="auxrig-mutants-") as scratch:
        out = arguments.out or Path(scratch)
        out.mkdir(parents=True, exist_ok=True)
        suite = Suite(out, arguments.select, options)
        well = True
        try:
            if mutants := [patch for patch in chosen if patch not in others]:
                tests = arguments.perf_tests
                rival = perf_tests.Rival(AUXRIG, out, tests) if tests else None
                well &= score_mutants(suite, mutants, rival)
            if harmless := [patch for patch in chosen if patch in others]:
                well &= score_others(suite, harmless)
        except (ProvisionError, OSError) as error:
            print(f"ci/mutants: {error}", file=sys.stderr)
            return CannotRun.status
    return 0 if well else 1


if __name__ == "__main__":
    sys.exit(main())
