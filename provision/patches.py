"""Patches as people pass them round, and what they make of a tree's files."""

import codecs
import email
import email.policy
import re
import stat
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from . import tools
from .errors import BadInput

MAX_BYTES = 64 << 20

# By path from the top of the tree. None stands for a file that is not there.
Files = dict[str, bytes | None]

_MBOX_SEPARATOR = re.compile(rb"^From \S+ +\w{3} \w{3} +\d+ \d\d:\d\d:\d\d.*\n", re.MULTILINE)
_MAIL_HEADERS = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*)+\r?\n")
_DIFF = re.compile(rb"^(diff --git |--- .*\n\+\+\+ .*\n@@ )", re.MULTILINE)
_NUMBER_IN_SERIES = re.compile(r"\[[^]]*?\b(\d{1,4})/\d+\]")

_GIT_APPLY = ["git", "apply", "--whitespace=nowarn"]

# Not the user's settings, and no repository that the scratch folder may lie in.
_PLAIN_GIT = {"GIT_DIR": "/dev/null", "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}


class Patch(NamedTuple):
    name: str  # its file, and its subject where the file has several
    text: bytes


def read(paths: Sequence[Path]) -> list[Patch]:
    """Each path is a diff, a mail, an mbox, a quilt series file, or a folder of patches."""
    patches = [patch for path in paths for file in _files_of(path) for patch in _patches_in(file)]
    if not patches:
        raise BadInput(f"{', '.join(map(str, paths))}: there is no diff to apply")
    return patches


def _files_of(path: Path) -> list[Path]:
    if path.is_dir() and not (path / "series").is_file():
        return sorted(each for each in path.iterdir() if each.suffix in (".patch", ".diff"))
    series = path / "series" if path.is_dir() else path
    if series.name != "series":
        return [path]
    files = []
    for number, line in enumerate(_content(series).decode(errors="replace").splitlines(), 1):
        name, *options = re.sub(r"(^|\s)#.*", "", line).split() or [""]
        if options not in ([], ["-p1"]) or "\0" in name:
            raise BadInput(f"{series}:{number}: expected a file's name, and no option but -p1")
        if name:
            files.append(series.parent / name)
    return files


def _content(file: Path) -> bytes:
    try:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):
            raise BadInput(f"{file}: not a regular file")
        if status.st_size > MAX_BYTES:
            raise BadInput(f"{file}: a patch may have at most {MAX_BYTES >> 20} MiB")
        return file.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from error


def _patches_in(file: Path) -> list[Patch]:
    content = _content(file)
    if _MBOX_SEPARATOR.match(content):
        return _patches_in_mail(file, _MBOX_SEPARATOR.split(content)[1:])
    if (headers := _MAIL_HEADERS.match(content)) and re.search(rb"(?im)^Subject:", headers[0]):
        return _patches_in_mail(file, [content])
    if not _DIFF.search(content):
        raise BadInput(f"{file}: neither a unified diff nor a mail")
    return [Patch(str(file), _with_plain_line_ends(content))]


def _with_plain_line_ends(text: bytes) -> bytes:
    """Undoes what mailers and editors do. No source file of Linux has CRLF."""
    return text.replace(b"\r\n", b"\n").removesuffix(b"\n") + b"\n"


def _patches_in_mail(file: Path, mails: list[bytes]) -> list[Patch]:
    """Leaves out cover letters and replies, and puts a series that arrived out of order right."""
    found: list[tuple[int, Patch]] = []
    for mail in mails:
        try:
            message = email.message_from_bytes(mail, policy=email.policy.default)
            subject = str(message.get("Subject", ""))
            bodies = [part.get_payload(decode=True) for part in message.walk()]
        except (RecursionError, ValueError, LookupError) as error:
            raise BadInput(f"{file}: a mail in it cannot be read: {error}") from error
        text = b"\n".join(body for body in bodies if isinstance(body, bytes))
        text = _with_plain_line_ends(text)
        numbered = _NUMBER_IN_SERIES.match(subject)
        number = int(numbered[1]) if numbered else -1
        if _DIFF.search(text) and number != 0 and not subject.lower().startswith("re:"):
            name = f"{file}: '{subject}'" if len(mails) > 1 else str(file)
            found.append((number, Patch(name, text)))
    if sorted(number for number, _ in found) == list(range(1, len(found) + 1)):
        found.sort()
    return [patch for _, patch in found]


def apply(patches: Sequence[Patch], original: Callable[[str], bytes | None]) -> Files:
    """The files that end up different from `original`. The work is done on copies."""
    tools.require("git")
    before: Files = {}
    with tempfile.TemporaryDirectory(prefix="auxrig-patch-") as scratch:
        tree, file = Path(scratch, "tree"), Path(scratch, "patch")
        tree.mkdir()
        for patch in patches:
            file.write_bytes(patch.text)
            try:
                for path in _paths_in(patch, file, tree) - before.keys():
                    content = before[path] = original(path)
                    if content is not None:
                        (tree / path).parent.mkdir(parents=True, exist_ok=True)
                        (tree / path).write_bytes(content)
                tools.run([*_GIT_APPLY, file], tree, _PLAIN_GIT)
            except tools.Failed as failure:
                raise BadInput(_why_not(patch, failure.lines)) from failure
        after = {path: content_of(tree / path) for path in sorted(before)}
    return {path: content for path, content in after.items() if content != before[path]}


def content_of(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def _paths_in(patch: Patch, file: Path, tree: Path) -> set[str]:
    if re.search(rb"^new (file )?mode 1[26]0000$", patch.text, re.MULTILINE):
        raise BadInput(f"{patch.name}: it makes a link, which only --kernel-tree can test")
    listing = tools.run([*_GIT_APPLY, "--numstat", file], tree, _PLAIN_GIT)
    paths = {line.split("\t", 2)[2] for line in listing if line.count("\t") >= 2}
    moved = re.findall(rb"\nsimilarity index .*\n(?:rename|copy) from (.*)", patch.text)
    paths.update(path.decode(errors="replace") for path in moved)
    for path in paths:
        if not re.fullmatch(r"\w[\w/.,+@-]*|\.\w[\w.-]*", path) or ".." in path.split("/"):
            raise BadInput(f"{patch.name}: '{path}' is not a path in a kernel tree")
    return paths


def _why_not(patch: Patch, complaints: list[str]) -> str:
    for line in complaints:
        if failed := re.fullmatch(r"error: patch failed: (.*):(\d+)", line):
            if hunk := _hunk(patch, failed[1], failed[2]):
                return f"{patch.name}: {hunk}"
    reasons = "; ".join(line.removeprefix("error: ") for line in complaints[:3])
    return f"{patch.name}: does not apply: {reasons}"


def _hunk(patch: Patch, path: str, start: str) -> str | None:
    lines_shown = 20
    for section in re.split(r"(?m)^(?=--- .*\n\+\+\+ )", patch.text.decode(errors="replace")):
        heading, *hunks = re.split(r"(?m)^(?=@@ )", section)
        if not heading.startswith("--- ") or not re.search(rf"/{re.escape(path)}\s", heading):
            continue
        for number, hunk in enumerate(hunks, 1):
            if re.match(rf"@@ -{start}\b", hunk):
                body = re.split(r"(?m)^(?:diff |-- $)", hunk)[0].splitlines()[:lines_shown]
                where = f"hunk {number} of {path} does not apply at line {start}:"
                return "\n  ".join([where, *body])
    return None
