"""The cache. An entry is a folder named after its inputs, which appears whole or not at all."""

import fcntl
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

Manifest = dict[str, Any]
MANIFEST = "manifest.json"


class Entry(NamedTuple):
    path: Path
    manifest: Manifest


def root() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "auxrig"


def progress(text: str) -> None:
    print(f"setup: {text}", file=sys.stderr, flush=True)


def digest(inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def digests(files: Mapping[str, bytes | None]) -> dict[str, str]:
    return {
        path: "" if content is None else hashlib.sha256(content).hexdigest()
        for path, content in files.items()
    }


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other processes away from `path`. A killed process leaves no stale lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress(f"waiting for another process to finish with {path}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def entry(kind: str, name: str, inputs: object, fill: Callable[[Path, Path], Manifest]) -> Entry:
    """Returns the entry for `inputs`, and makes it first if it is missing.

    `fill(folder, scratch)` writes the entry into an empty folder and describes it. The scratch
    folder survives an interruption, so that downloads resume.
    """
    path = root() / kind / f"{name}-{digest(inputs)}"
    if not (path / MANIFEST).exists():
        with locked(path):
            if not (path / MANIFEST).exists():
                _make(path, fill)
    with suppress(OSError):  # a read-only cache is still of use
        os.utime(path)  # tells `auxrig cache` when it was last used
    return Entry(path, json.loads((path / MANIFEST).read_text()))


def _make(path: Path, fill: Callable[[Path, Path], Manifest]) -> None:
    scratch = Path(f"{path}.partial")
    folder = emptied(scratch / "entry")
    manifest = fill(folder, scratch)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    folder.replace(emptied(path))
    shutil.rmtree(scratch)
