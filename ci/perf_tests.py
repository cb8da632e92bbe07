"""perf's own CoreSight and SPE shell tests, unchanged, on the virtual board: a yardstick."""

import fnmatch
import shutil
import subprocess
import sys
from pathlib import Path

from provision import make, sources, stock, tools
from provision.errors import CannotRun

_SHELL_TESTS = "tools/perf/tests/shell"
_TIMEOUT_SECONDS = 3600  # they decode millions of branches inside the emulator

_CORESIGHT_BOARDS = ("etr-4", "trbe-4")
_BOARDS = {
    "coresight/*.sh": _CORESIGHT_BOARDS,
    "test_arm_coresight.sh": _CORESIGHT_BOARDS,
    "test_arm_spe*.sh": ("spe-4",),
}

# The board has no shell and no utilities of its own.
_START = """
busybox --install -s /usr/bin
[ -e /bin/sh ] || { mkdir -p /bin; ln -s /usr/bin/busybox /bin/sh; }
exec "$0"
"""


class Rival:
    """A test catches a patch if it passes without it, and fails, hangs or panics with it."""

    def __init__(self, auxrig: Path, out: Path, glob: str) -> None:
        self._auxrig = auxrig
        self._out = out
        self._tests = out / "perf-tests"
        _install(self._tests)
        every = [
            (str(script.relative_to(self._tests)), board)
            for pattern, boards in _BOARDS.items()
            for script in sorted(self._tests.glob(pattern))
            for board in boards
        ]
        chosen = [each for each in every if fnmatch.fnmatch(".".join(each), glob)]
        self._sound = [each for each in chosen if self._passes(*each, None)]
        for test, board in sorted(set(chosen) - set(self._sound)):
            print(f"{test} does not pass on {board} even without a patch", file=sys.stderr)
        if not self._sound:
            raise CannotRun(f"none of perf's tests matches '{glob}' and passes without a patch")

    def verdict(self, patch: Path) -> str:
        for test, board in self._sound:
            if not self._passes(test, board, patch):
                return f"`{test}` on `{board}`"
        return "missed"

    def _passes(self, test: str, board: str, patch: Path | None) -> bool:
        log = self._out / f"{patch.stem if patch else 'unpatched'}.{Path(test).stem}.{board}.log"
        argv: list[str | Path] = [
            self._auxrig, "exec", "--board", board, f"--timeout={_TIMEOUT_SECONDS}",
            *([f"--patch={patch}"] if patch else []),
            "--program=busybox:busybox-static", f"--put={self._tests}:tests",
            "--", "busybox", "sh", "-c", _START, f"/work/tests/{test}",
        ]
        with log.open("w") as output:
            status = subprocess.run(argv, stdout=output, stderr=output, check=False).returncode
        if status not in (0, 1):
            raise CannotRun(f"{test} could not be run: {log.read_text().strip()}")
        return status == 0


def _install(folder: Path) -> None:
    with sources.workspace(stock.fetch(stock.DEFAULT)).checked_out({}) as tree:
        shutil.copytree(tree / _SHELL_TESTS, folder, dirs_exist_ok=True)
    for source in folder.glob("coresight/*/*.[cS]"):
        libraries = "-nostdlib" if source.suffix == ".S" else "-pthread"
        gcc = make.cross_prefix() + "gcc"
        tools.run([gcc, "-static", libraries, "-o", source.with_suffix(""), source])
