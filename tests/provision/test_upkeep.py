"""`auxrig cache`, on a cache of the test's own."""

import os
import time

import pytest

from provision import cache


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return cache.root()


def entry(kind, name, unused_days=None):
    def fill(folder, _scratch):
        (folder / "data").write_bytes(os.urandom(1_000_000))
        return {}

    path = cache.entry(kind, name, [], fill).path
    if unused_days is not None:
        for each in (*path.iterdir(), path):
            os.utime(each, (time.time() - unused_days * 86400,) * 2)
    return path


def test_listing_removes_nothing(auxrig, root):
    old = entry("builds", "old", 100)
    lines = [line.split() for line in auxrig("cache").stdout.splitlines()]
    assert lines == [["1.0", "MB", "unused", "for", "100.0", "days", f"builds/{old.name}"],
                     ["1.0", "MB", "in", str(root)]]
    assert old.exists()


def test_pruning_spares_what_is_recent_reused_locked_or_outside(auxrig, root, tmp_path):
    old, recent = entry("builds", "old", 15), entry("builds", "recent", 13)
    reused, busy = entry("builds", "reused", 15), entry("workspaces", "busy", 15)
    entry("builds", "reused")
    outside = tmp_path / "outside/precious"
    outside.mkdir(parents=True)
    os.utime(outside, (0, 0))
    for link in (root / "link", root / "builds/link"):
        link.symlink_to(outside.parent)
        os.utime(link, (0, 0), follow_symlinks=False)

    with cache.locked(busy):
        assert auxrig("cache", "--prune").returncode == 0
    assert not old.exists()
    assert all(path.exists() for path in (recent, reused, busy, outside))

    auxrig("cache", "--prune", "--days", "0")
    assert not any(path.exists() for path in (recent, reused, busy))
    assert outside.exists()
