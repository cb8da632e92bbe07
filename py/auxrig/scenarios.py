"""Lists and runs scenarios. Keyword options are the flags of `auxrig list` and `auxrig run`."""

import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from .capture import Capture, Json
from .errors import CannotRun
from .program import Option, StrPath, call, flags

Status = Literal["pass", "fail", "xfail", "xpass", "skip", "flaky", "error", "not-run"]


@dataclass(frozen=True)
class Scenario:
    name: str
    about: str
    tags: list[str]
    results: list[str]  # the name of each


@dataclass(frozen=True)
class Result:
    name: str
    status: Status
    red: bool  # it would make `auxrig run` exit 1
    message: str
    blame: str | None
    witnesses: list[str]
    folder: Path
    data: Json = field(repr=False)  # its entry in results.json

    def capture(self) -> Capture:
        symfs = self.folder / "symfs"
        return Capture(self.folder / "perf.data", symfs=symfs if symfs.is_dir() else None)

    def explain(self) -> str:
        """The verdict with every finding, and how to see it again."""
        blame = f" (blame: {self.blame})" if self.blame else ""
        lines = [f"{self.name}: {self.status}{blame}"]
        for finding in self.data["findings"]:
            lines.append(f"{finding['check']}: {finding['message']}")
            lines += ["    " + line for line in finding["detail"].splitlines()]
        if self.message and all(self.message != one["message"] for one in self.data["findings"]):
            lines.append(self.message)
        lines += self.data.get("notes", [])
        lines += [f"run folder: {self.folder}", f"replay: {shlex.join(self.data['replay'])}"]
        return "\n".join(lines)

    def assert_passed(self) -> None:
        """Fails for any status but `pass`: a skip or a known failure proves nothing."""
        __tracebackhide__ = True
        if self.status != "pass":
            raise AssertionError(self.explain())


@dataclass(frozen=True)
class Run:
    """True if `auxrig run` exited 0."""

    exit_code: int
    folder: Path
    results: list[Result]

    def __bool__(self) -> bool:
        return self.exit_code == 0

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)


def list_scenarios(*globs: StrPath, **options: Option) -> list[Scenario]:
    listed = call(["list", "--json", *flags(options), "--", *globs])
    if listed.returncode != 0:
        raise CannotRun(listed.stderr.strip())
    return [Scenario(entry["name"], entry["about"], entry["tags"],
                     [result["name"] for result in entry["results"]])
            for entry in json.loads(listed.stdout)["scenarios"]]


def run(*globs: StrPath, out: StrPath, **options: Option) -> Run:
    """Runs scenarios into `out`, a new or empty folder. A failure is a result, not an exception."""
    folder = Path(os.path.abspath(out))
    ran = call(["run", *flags({**options, "out": folder, "format": "json"}), "--", *globs])
    if not ran.stdout:
        raise CannotRun(ran.stderr.strip())
    return Run(ran.returncode, folder, [
        Result(entry["name"], entry["status"], entry["red"], entry.get("message", ""),
               entry.get("blame"), entry["witnesses"],
               folder / entry["name"] / entry.get("deciding_try", ""), entry)
        for entry in json.loads(ran.stdout)["results"]])
