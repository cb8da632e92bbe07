"""What the cache holds, and the removal of what has not been used for a while."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from . import cache

_SECONDS_A_DAY = 24 * 60 * 60

# Programs use these without telling the cache, so their age says nothing: CMake links to a sysroot.
_KEPT = ("sysroots",)

# Small files by the thousand, which are listed and removed as one.
_WHOLE = ("answers", "clang-tidy")


def _entries() -> Iterator[Path]:
    """Follows no link, so that nothing outside the cache can be removed."""
    for kind in sorted(cache.root().glob("*")):
        if kind.is_symlink() or not kind.is_dir():
            continue
        if kind.name in _WHOLE:
            yield kind
        else:
            yield from (path for path in sorted(kind.iterdir()) if path.suffix != ".lock")


def _bytes_in(path: Path) -> int:
    files = [str(path)]
    if not path.is_symlink():
        files += (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
    total = 0
    for file in files:
        with suppress(FileNotFoundError):  # a build is at work there
            total += os.lstat(file).st_blocks * 512
    return total


def _last_used(path: Path) -> float:
    times = [path.lstat().st_mtime]
    if path.is_dir() and not path.is_symlink():
        times += (entry.stat(follow_symlinks=False).st_mtime for entry in os.scandir(path))
    return max(times)


def _remove(path: Path) -> bool:
    """Unless another process is making the entry or building in it."""
    own = Path(str(path).removesuffix(".partial") + ".lock")
    with ExitStack() as held:
        for file in [own, path / "state.lock"]:  # a saved board has its lock inside
            if file.is_file():
                try:
                    fcntl.flock(held.enter_context(file.open()), fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return False
        if path.is_dir() and not path.is_symlink():
            # By a rename first, or an interruption would leave an entry that only looks whole.
            doomed = path.with_name(f"{path.name}.{os.getpid()}.removed")
            shutil.rmtree(path.rename(doomed))
        else:
            path.unlink()
    return True


def survey(prune_days: float | None) -> cache.Manifest:
    """Lists every entry, and removes those that have gone unused for `prune_days`."""
    entries = []
    for path in list(_entries()):
        name = path.relative_to(cache.root())
        with suppress(FileNotFoundError):  # another process has renamed or removed it
            days = max(time.time() - _last_used(path), 0) / _SECONDS_A_DAY
            entry: cache.Manifest = {"name": str(name), "bytes": _bytes_in(path)}
            stale = prune_days is not None and days >= prune_days and name.parts[0] not in _KEPT
            entries.append({**entry, "unused_days": days, "removed": stale and _remove(path)})
    return {"format": 1, "root": str(cache.root()), "entries": entries}
