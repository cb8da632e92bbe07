"""A board for scenarios that are written in Python."""

import json
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .capture import Capture
from .errors import BadInput, CannotRun
from .program import CANNOT_RUN, Option, StrPath, call, flags
from .scenarios import Run, run


def _toml(value: Any) -> str:
    """A value on one line. Python's standard library reads TOML, but does not write it."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(one)}" for key, one in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, (str, int)):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    raise BadInput(f"a scenario cannot hold {value!r}")


@dataclass(frozen=True)
class Completed:
    ok: bool  # the command exited 0, and the kernel lived
    stdout: str
    stderr: str
    folder: Path  # has the files that were fetched, console.log and the board's logs

    def capture(self, name: str = "perf.data", *, symfs: StrPath | None = None) -> Capture:
        return Capture(self.folder / name, symfs=symfs)


class Board:
    """A virtual board, by name or file. Each use starts from the freshly booted machine.

    Each leaves a new folder in `folder`. Options such as `kernel` and `patch` choose the software.
    """

    def __init__(self, name: StrPath, folder: StrPath, **options: Option) -> None:
        self.name = name
        self.folder = Path(folder).absolute()
        self.options = options

    def __repr__(self) -> str:
        return f"Board({str(self.name)!r})"

    def scenario(self, name: str, *, options: Mapping[str, Option] | None = None,
                 **keys: Any) -> Run:
        """Runs and judges a scenario. The keywords are the keys and tables of a scenario file."""
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
            raise BadInput(f"{name!r}: a scenario's name is made of letters, digits, _ and -")
        folder = self._new_folder(name)
        file = folder / f"{name}.toml"
        keys = {"format": 1, "about": name, "tags": ["python"], "boards": [str(self.name)], **keys}
        file.write_text("".join(f"{_toml(key)} = {_toml(value)}\n" for key, value in keys.items()),
                        encoding="utf-8")
        return run(file, out=folder / "run", board=self.name, **{**self.options, **(options or {})})

    def run(self, command: Sequence[str], *, programs: Iterable[str] = (),
            put: Iterable[StrPath] = (), get: Iterable[str] = (),
            timeout: int | None = None) -> Completed:
        """Runs one command as root, as `auxrig exec` does. Files to `get` arrive in the folder."""
        if isinstance(command, str):
            raise BadInput("a command is a list of words, and not one string")
        folder = self._new_folder("exec")
        ran = call(["exec", *flags({
            **self.options, "board": self.name, "out": folder, "program": programs, "put": put,
            "get": [f"{file}:{folder / Path(file).name}" for file in get], "timeout": timeout,
        }), "--", *command])
        if ran.returncode == CANNOT_RUN:
            raise CannotRun(ran.stderr.strip())
        return Completed(ran.returncode == 0, ran.stdout, ran.stderr, folder)

    def _new_folder(self, prefix: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=self.folder))
