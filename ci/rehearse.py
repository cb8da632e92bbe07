"""Runs the suite as a lab would, on virtual boards that are modelled after real machines.

auxrig knows each only through ssh and sysfs, and another program keeps it busy. The machines are
healthy, so any failure is a false verdict or a new bug. Exits as ci/cross-boards does.
"""

import argparse
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path

from .cross_boards import AUXRIG, Result, tabulate
from .lab import BOARDS, WAYS, lab_board, run_suite


def bundle(folder: Path) -> Path:
    subprocess.run(["cmake", "--build", AUXRIG.parent, "--target", "bundle"], stdout=sys.stderr,
                   check=True)
    with tarfile.open(AUXRIG.parent / "auxrig-arm64.tar.gz") as archive:
        archive.extractall(folder)
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/rehearse", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="GLOB", help="these scenarios, and not all")
    parser.add_argument("--board", action="append", choices=BOARDS, help="default: each")
    parser.add_argument("--way", action="append", choices=WAYS, help="default: each")
    parser.add_argument("--parts", type=int, default=1, metavar="N",
                        help="give each way one part in N of the suite, and the next board another")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the run folders here")
    arguments = parser.parse_args()
    ways = arguments.way or WAYS
    with tempfile.TemporaryDirectory(prefix="auxrig-rehearsal-") as scratch:
        is_local = any(way.startswith("local") for way in ways)
        files = {"opt": bundle(Path(scratch, "bundle"))} if is_local else {}

        def runs() -> Generator[tuple[str, Callable[[], list[Result]]], None, None]:
            for name in arguments.board or BOARDS:
                board = lab_board(name, (arguments.out or Path(scratch)).absolute(), files)
                for way in ways:
                    part = 1 + (list(BOARDS).index(name) + WAYS.index(way)) % arguments.parts
                    options = [*(arguments.only or ["--all"]), f"--shard={part}/{arguments.parts}"]
                    with board:
                        yield f"`{name}`, {way}", partial(run_suite, board, way, options)

        with closing(runs()) as each:  # so that Ctrl-C powers the board off
            return tabulate(each, "ci/rehearse")


if __name__ == "__main__":
    sys.exit(main())
