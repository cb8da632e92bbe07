"""Debian's kernel headers: enough to build modules for a stock kernel."""

import re
import shutil
from pathlib import Path

from . import cache, make, programs, tools
from .errors import CannotRun
from .stock import Stock

_LAYOUT = 1  # raise it when the entries change shape


def why_unusable(stock: Stock) -> str | None:
    """The headers come with compiler flags, and with programs for the host of their own time."""
    if programs.HOST_ARCHITECTURE is None:
        return "Debian's headers work only on x86-64 and arm64 hosts"
    gcc = make.cross_prefix() + "gcc"
    tools.require(gcc)
    ours = int(tools.run([gcc, "-dumpversion"])[0].split(".")[0])
    config = (stock.path / "config").read_text()
    theirs = re.search(r"^CONFIG_GCC_VERSION=(\d+)\d{4}$", config, re.MULTILINE)
    if theirs and ours < int(theirs[1]):
        return f"the headers of {stock.name} need GCC {theirs[1]}, and {gcc} is GCC {ours}"
    return None


def kbuild(stock: Stock) -> list[str]:
    """The arguments of make that build the modules in M= for this kernel."""
    if reason := why_unusable(stock):
        raise CannotRun(reason)

    def fill(folder: Path, scratch: Path) -> cache.Manifest:
        cache.progress(f"fetching the headers of {stock.name}")
        root = folder / "root"
        with stock.archive("arm64") as debian:
            needed = debian.resolve(f"linux-headers-{stock.release}")
            headers = [each for each in needed if each.name.startswith("linux-headers-")]
            shutil.copytree(debian.unpack(headers, scratch), root, symlinks=True)
        with stock.archive(programs.HOST_ARCHITECTURE or "") as debian:
            scripts = [each for each in needed if each.name.startswith("linux-kbuild-")]
            files = debian.unpack(scripts, scratch)
        shutil.copytree(files / "usr/lib", root / "usr/lib", symlinks=True, dirs_exist_ok=True)
        return {"packages": dict(headers + scripts)}

    inputs = [_LAYOUT, stock.version, programs.HOST_ARCHITECTURE]
    sources = cache.entry("headers", stock.name, inputs, fill).path / "root/usr/src"
    (common,) = sources.glob("linux-headers-*-common")
    arguments = make.kbuild(common, sources / f"linux-headers-{stock.release}")
    return arguments if shutil.which("pahole") else [*arguments, "CONFIG_DEBUG_INFO_BTF_MODULES="]
