"""Reading patches in the forms that people send them, and applying them to copies."""

import base64
import difflib
import os
import quopri
import random

import pytest

from provision import patches, sources
from provision.errors import BadInput

ORIGINAL = "".join(f"line {number} = x\n" for number in range(40))
FIRST = ORIGINAL.replace("line 5 ", "line five ")
SECOND = FIRST.replace("line five ", "line cinq ")
TREE = {"a/f.c": ORIGINAL.encode()}
SEPARATOR = "From mboxrd@z Thu Jan  1 00:00:00 1970\n"


def diff(before, after, path="a/f.c"):
    lines = before.splitlines(True), after.splitlines(True)
    return "".join(difflib.unified_diff(*lines, f"a/{path}", f"b/{path}"))


def mail(subject, body, encoding="8bit"):
    encode = {"8bit": bytes, "base64": base64.encodebytes, "quoted-printable": quopri.encodestring}
    text = encode[encoding](f"Why.\nFrom here on.\n---\n{body}-- \n2.39.5\n".encode()).decode()
    return f"{SEPARATOR}Subject: {subject}\nContent-Transfer-Encoding: {encoding}\n\n{text}\n"


@pytest.fixture
def apply(tmp_path):
    def run(files, *given):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return patches.apply(patches.read([tmp_path / name for name in given or files]), TREE.get)

    return run


ONE, TWO = diff(ORIGINAL, FIRST), diff(FIRST, SECOND)
COVER = mail("[PATCH v2 0/2] Cover", diff("an\n", "example\n"))


@pytest.mark.parametrize("files, given", [
    ({"1.diff": ONE, "2.diff": TWO}, []),
    ({"0.patch": COVER, "1.patch": mail("[PATCH 1/2] a", ONE), "2.patch": mail("b", TWO)}, []),
    ({"1.patch": ONE, "2.patch": TWO, "notes": "not a patch"}, ["."]),
    ({"z": ONE, "a": TWO, "series": "# in order\nz -p1\n\na # last\n"}, ["series"]),
    ({"z": ONE, "a": TWO, "series": "z\r\na\r\n"}, ["."]),
    ({"mbx": COVER + mail("[PATCH v2 2/2] b", TWO, "base64") + mail("Re: [PATCH v2 2/2] b", ONE)
      + mail("[PATCH v2 1/2] a", ONE, "quoted-printable")}, []),
    ({"eml": mail("a", ONE).removeprefix(SEPARATOR).replace("\n", "\r\n"), "2": TWO}, []),
    ({"1.diff": ONE.replace("\n", "\r\n"), "2.diff": TWO.removesuffix("\n")}, []),
    ({"z": "\ufeff" + ONE, "a": TWO, "series": "\ufeffz\na\n"}, ["series"]),
], ids=["diffs", "format-patch", "folder", "series", "series-folder", "thread", "saved-mail",
        "pasted", "byte-order-marks"])
def test_every_form_of_a_series_gives_the_same_files(apply, files, given):
    assert apply(files, *given) == {"a/f.c": SECOND.encode()}


def test_a_patch_and_its_revert_change_nothing(apply):
    assert apply({"1": ONE, "2": diff(FIRST, ORIGINAL)}) == {}


def test_a_rename_removes_one_file_and_adds_another(apply):
    rename = "diff --git a/a/f.c b/g.c\nsimilarity index 100%\nrename from a/f.c\nrename to g.c\n"
    assert apply({"1": rename}) == {"a/f.c": None, "g.c": ORIGINAL.encode()}


def test_the_hunk_that_does_not_apply_is_named(apply):
    drifted = ORIGINAL.replace("line 29 ", "other ")
    stale = diff(drifted, drifted.replace("line 15 ", "a ").replace("line 30 ", "b "))
    with pytest.raises(BadInput) as refusal:
        apply({"mbx": mail("[PATCH 1/2] Good", ONE) + mail("[PATCH 2/2] Stale", stale)})
    assert "'[PATCH 2/2] Stale': hunk 2 of a/f.c does not apply at line 28" in str(refusal.value)
    assert "-line 30 = x" in str(refusal.value)


@pytest.mark.parametrize("text, message", [
    ("", "neither a unified diff nor a mail"),
    (COVER, "no diff to apply"),
    (ONE[:-20], "corrupt patch"),
    (diff(ORIGINAL, FIRST, "absent.c"), "absent.c: No such file"),
    (diff("", "x\n", "a/../../outside"), "not a path in a kernel tree"),
    ("diff --git a/l b/l\nnew file mode 120000\n" + diff("", "/etc\n", "l"), "makes a link"),
])
def test_bad_patches(apply, text, message):
    with pytest.raises(BadInput, match=message):
        apply({"bad": text})


def test_a_pipe_and_a_huge_file_are_refused_unread(apply, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(tmp_path / "huge", "w") as file:
        file.truncate(patches.MAX_BYTES + 1)
    for name, message in (("pipe", "not a regular file"), ("huge", "at most 64 MiB")):
        with pytest.raises(BadInput, match=message):
            apply({}, name)


def test_a_workspace_reaches_any_state_from_any_other_and_touches_no_more(tmp_path):
    pristine = {"a": b"a", "d/b": b"b", "d/empty": b""}
    names = [*pristine, "new", "e/new"]
    workspace = sources.Workspace(tmp_path / "workspace")
    for name, content in pristine.items():
        sources.write_if_changed(workspace.tree / name, content)

    def state():
        return {name: patches.content_of(workspace.tree / name) for name in names}

    chance = random.Random(1)
    for _ in range(100):
        before = state()
        for file in workspace.tree.rglob("*"):
            os.utime(file, (0, 0))
        changes = {name: chance.choice([None, b"", b"x"]) for name in chance.sample(names, 2)}
        with workspace.checked_out(changes):
            assert state() == {**dict.fromkeys(names), **pristine, **changes}
        for name, content in state().items():
            assert workspace.original(name) == pristine.get(name)
            if content is not None:
                assert ((workspace.tree / name).stat().st_mtime == 0) == (content == before[name])
