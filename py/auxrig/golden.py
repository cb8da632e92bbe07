"""An assertion that says where a capture leaves its golden."""

from pathlib import Path

from .capture import Capture, Pairing
from .program import StrPath


def assert_golden(capture: Capture, golden: Capture | StrPath, *, by: Pairing = "auto") -> None:
    """Passes only if the paths are equal. It never writes a golden, and a missing one fails.

    A golden is a capture, or a folder that holds `perf.data` and `symfs/`, as a run folder does.
    """
    __tracebackhide__ = True
    if not isinstance(golden, Capture):
        folder = Path(golden)
        if not (folder / "perf.data").exists():
            raise AssertionError(f"there is no golden at {folder / 'perf.data'}. If {capture.path}"
                                 " is right, copy it there, with its symfs/ beside it")
        symfs = folder / "symfs"
        golden = Capture(folder / "perf.data", symfs=symfs if symfs.is_dir() else None)
    diff = golden.diff(capture, by=by)
    if not diff.equal:
        relation = "differs from" if diff.verdict == "different" else "cannot be shown to equal"
        raise AssertionError(
            f"{capture.path} (B) {relation} the golden {golden.path} (A)\n{diff.text.rstrip()}")
