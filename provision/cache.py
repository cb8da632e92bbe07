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

from . import seal
from .errors import CannotRun, ProvisionError

Manifest = dict[str, Any]
MANIFEST = "manifest.json"

# Builds go on in entries of these kinds, so what they hold cannot be sealed.
_WORKED_IN = ("workspaces", "qemu-trees")

used: set[Path] = set()  # the sealed entries that this process has asked for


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
    return seal.sha256(path)[:16]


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


def _path(kind: str, name: str, inputs: object) -> Path:
    return root() / kind / f"{name}-{digest(inputs)}"


def has(kind: str, name: str, inputs: object) -> bool:
    return (_path(kind, name, inputs) / MANIFEST).exists()


def entry(kind: str, name: str, inputs: object, fill: Callable[[Path, Path], Manifest]) -> Entry:
    """Returns the entry for `inputs`, and makes it first if it is missing or damaged.

    `fill(folder, scratch)` writes the entry into an empty folder and describes it. The scratch
    folder survives an interruption, so that downloads resume.
    """
    path = _path(kind, name, inputs)
    if not has(kind, name, inputs) or _damage(path) or _lacks_seal(path):
        with locked(path):
            if not has(kind, name, inputs):
                _make(path, fill)
            elif damage := _damage(path):
                _make_again(path, fill, damage)
            elif _lacks_seal(path):
                seal.write(path)
    with suppress(OSError):  # a read-only cache is still of use
        os.utime(path)  # tells `auxrig cache` when it was last used
    if kind not in _WORKED_IN:
        used.add(path)
    return Entry(path, json.loads((path / MANIFEST).read_text()))


def renew(kind: str, name: str, inputs: object, fill: Callable[[Path, Path], Manifest]) -> Entry:
    """Makes an entry again. The old one stays until the new one is whole."""
    with locked(_path(kind, name, inputs)):
        _make(_path(kind, name, inputs), fill)
    return entry(kind, name, inputs, fill)


def _lacks_seal(path: Path) -> bool:
    """As an earlier release made it."""
    wanted = path.parent.name not in _WORKED_IN and os.access(path, os.W_OK)
    return wanted and not (path / seal.SEAL).exists()


def _damage(path: Path) -> str | None:
    if (path / seal.SEAL).exists():
        return seal.damage(path)
    with suppress(ValueError):
        if isinstance(json.loads((path / MANIFEST).read_bytes()), dict):
            return None
    return f"{path / MANIFEST} cannot be read"


def _make_again(path: Path, fill: Callable[[Path, Path], Manifest], damage: str) -> None:
    progress(f"the cache is damaged: {damage}. Making that entry anew")
    try:
        _make(path, fill)
    except (ProvisionError, OSError) as error:
        raise CannotRun(f"{damage}, and it could not be made anew: {error}") from error


def _make(path: Path, fill: Callable[[Path, Path], Manifest]) -> None:
    scratch = Path(f"{path}.partial")
    folder = emptied(scratch / "entry")
    manifest = fill(folder, scratch)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    if path.parent.name not in _WORKED_IN:
        seal.write(folder)
    folder.replace(emptied(path))
    shutil.rmtree(scratch)
