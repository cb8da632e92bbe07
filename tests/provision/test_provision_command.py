"""`python3 -m provision`, with the user's own files, bad input and no usable mirror."""

import gzip
import json
import os
import struct
import subprocess
import sys

import pytest

from provision import cache, kernels

IMAGE = bytes(56) + b"ARM\x64" + b"\0Linux version 6.99.0-rc1+ (me@here)"
STATIC_ARM64_PROGRAM = b"\x7fELF\x02\x01".ljust(18, b"\0") + struct.pack("<H", 183) + bytes(44)


@pytest.fixture
def provision(source, tmp_path):
    """Runs in tmp_path, with an empty cache and an empty mirror."""

    def run(*arguments, **settings):
        inherited = {key: value for key, value in os.environ.items() if "AUXRIG" not in key}
        isolated = {"XDG_CACHE_HOME": str(tmp_path), "AUXRIG_MIRROR": f"file:{tmp_path}/mirror"}
        return subprocess.run(
            [sys.executable, "-m", "provision", *arguments],
            env={**inherited, "PYTHONPATH": str(source), **isolated, **settings},
            cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("image", [IMAGE, gzip.compress(IMAGE)], ids=["Image", "Image.gz"])
def test_own_kernel_and_static_perf_need_nothing_from_debian(provision, tmp_path, image):
    (tmp_path / "Image").write_bytes(image)
    (tmp_path / "perf").write_bytes(STATIC_ARM64_PROGRAM)
    for release in ("6.98.0", "6.99.0-rc1+"):
        (tmp_path / "root/lib/modules" / release).mkdir(parents=True)
        (tmp_path / "root/lib/modules" / release / "modules.builtin").touch()

    result = provision("kernel", "Image", "--modules", "root", "--perf", "perf", PATH="")
    kernel = json.loads(result.stdout)
    assert kernel["release"] == "6.99.0-rc1+"
    assert kernel["modules"] == [str(tmp_path / "root/lib/modules/6.99.0-rc1+")]
    assert kernel["perf"]["guest"] == str(tmp_path / "perf")


@pytest.mark.parametrize("arguments, settings, message", [
    (["kernel", "debian-lates"], {}, "did you mean 'debian-latest'?"),
    (["kernel", "text"], {}, "not an arm64 kernel"),
    (["kernel", "Image", "--modules", "absent"], {}, "not a folder"),
    (["kernel", "Image", "--perf", "text"], {}, "not an arm64 or amd64 ELF"),
    (["qemu"], {"AUXRIG_QEMU": "text"}, "not a program"),
    (["qemu"], {"AUXRIG_QEMU_SOURCE": "."}, "neither a tarball nor"),
])
def test_bad_input(provision, tmp_path, arguments, settings, message):
    (tmp_path / "Image").write_bytes(IMAGE)
    (tmp_path / "text").write_text("text")
    result = provision(*arguments, **settings)
    assert result.returncode == 2
    assert message in result.stderr


def test_a_missing_tool_says_how_to_get_it(provision):
    result = provision("qemu", PATH="")
    assert result.returncode == 3
    assert "apt install gcc" in result.stderr


def test_an_unsigned_mirror_is_refused(provision, tmp_path):
    suite = tmp_path / "mirror/dists/bookworm"
    suite.mkdir(parents=True)
    (suite / "Release").write_text("Codename: bookworm\n")
    result = provision("kernel", "debian-6.1")
    assert result.returncode == 3
    assert "not signed" in result.stderr


def test_a_warm_cache_needs_no_mirror_and_no_tool(provision):
    expected = kernels.resolve(kernels.DEFAULT, None, None)
    result = provision("kernel", kernels.DEFAULT, XDG_CACHE_HOME=str(cache.root().parent), PATH="")
    answer = json.loads(result.stdout)
    assert answer.pop("rests_on") and answer == expected
