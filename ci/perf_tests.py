"""perf's own CoreSight and SPE shell tests, unchanged, on the virtual board: a yardstick."""

import fnmatch
from collections.abc import Iterator, Sequence
from pathlib import Path

from ci import perf_test_board
from provision.errors import CannotRun

_TESTS = ("coresight/*.sh", "test_arm_coresight.sh", "test_arm_spe*.sh")
_PASSED, _SKIPPED = 0, 2


class Rival:
    """A test catches a patch if it passes without it, and twice fails, hangs or panics with it."""

    def __init__(self, auxrig: Path, out: Path, glob: str) -> None:
        self._auxrig = auxrig
        self._out = out
        self._kit = perf_test_board.make_kit(out)
        folder = self._kit / "tests"
        every = [file.relative_to(folder) for each in _TESTS for file in sorted(folder.glob(each))]
        self._tests = fnmatch.filter(map(str, every), glob)
        if not self._tests:
            raise CannotRun(f"none of perf's tests matches '{glob}'")
        self._sound: dict[tuple[str, str], bool] = {}  # by test and board, once one has failed

    def verdict(self, patch: Path, board: str) -> str:
        tests = [test for test in self._tests if self._sound.get((test, board), True)]
        passed = unsteady = 0
        for test, status in self._statuses(tests, board, [patch]):
            passed += status == _PASSED
            if status in (_PASSED, _SKIPPED) or not self._is_sound(test, board):
                continue
            if self._status(test, board, [patch]) not in (_PASSED, _SKIPPED):
                return f"**caught** by `{Path(test).name}`"
            unsteady += 1
        unsound = sum(not self._sound.get((test, board), True) for test in self._tests)
        counts = {"pass": passed, "unsteady": unsteady, "unusable": unsound}
        listed = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        return f"missed: {listed or 'all skip'}"

    def _is_sound(self, test: str, board: str) -> bool:
        if (test, board) not in self._sound:
            self._sound[test, board] = self._status(test, board, []) == _PASSED
        return self._sound[test, board]

    def _status(self, test: str, board: str, patches: list[Path]) -> int | None:
        return dict(self._statuses([test], board, patches))[test]

    def _statuses(
        self, tests: Sequence[str], board: str, patches: list[Path]
    ) -> Iterator[tuple[str, int | None]]:
        """The tests share a board, as under `perf test`, until one fails."""
        log = self._out / f"{patches[0].stem if patches else 'unpatched'}.{board}.perf-tests.log"
        left = list(tests)
        while left:
            with perf_test_board.booted(self._auxrig, self._kit, board, patches, log) as running:
                while (status := running.run_test(left[0])) in (_PASSED, _SKIPPED):
                    yield left.pop(0), status
                    if not left:
                        return
            yield left.pop(0), status
