"""Starts the auxrig program, which the package carries.

Boards run there and not in Python's process, since the program owns its signals and children.
"""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from .errors import BadInput, CannotRun

StrPath = str | os.PathLike[str]
Option = StrPath | int | Iterable[StrPath] | None

PROGRAM = Path(__file__).absolute().parent / "_root/bin/auxrig"

FAILED, BAD_INPUT, CANNOT_RUN, ALL_SKIPPED = 1, 2, 3, 4


def flags(options: Mapping[str, Option]) -> list[str]:
    """Spells `kernel_tree="x"` as `--kernel-tree=x`. True is a bare flag, and a list repeats it."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif isinstance(value, (str, os.PathLike)):
            words.append(f"{flag}={os.fspath(value)}")
        elif isinstance(value, Iterable):
            words += [f"{flag}={os.fspath(item)}" for item in value]
        elif value is not None and value is not False:
            words.append(f"{flag}={value}")
    return words


def call(arguments: Iterable[StrPath],
         directory: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Runs the program to its end. Raises BadInput if it says so, and CannotRun if it dies."""
    argv = [os.fspath(word) for word in (PROGRAM, *arguments)]
    try:
        process = subprocess.Popen(argv, cwd=directory, stdin=subprocess.DEVNULL,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                   encoding="utf-8", errors="replace")
    except OSError as error:
        raise CannotRun(f"cannot start {PROGRAM}: {error.strerror}") from error
    with process:
        try:
            output, errors = process.communicate()
        except BaseException:
            # Unlike SIGKILL, this lets it stop its emulators and leave a real board as it was.
            process.terminate()
            process.communicate()
            raise
    if process.returncode == BAD_INPUT:
        raise BadInput(errors.strip())
    if process.returncode not in (0, FAILED, CANNOT_RUN, ALL_SKIPPED):
        raise CannotRun(f"auxrig ended with status {process.returncode}\n{errors}".strip())
    return subprocess.CompletedProcess(argv, process.returncode, output, errors)
