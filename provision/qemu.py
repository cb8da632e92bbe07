"""QEMU, built from unchanged C sources with auxrig's bridge device added."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from . import archive, cache, tools
from .errors import BadInput, CannotRun

HARNESS = Path(__file__).resolve().parent.parent / "harness"
ADDITIONS = {"bridge": HARNESS / "board/qemu", "speed": HARNESS / "target/qemu"}
SHIPPED = HARNESS.parent / "qemu"
PROGRAM = "qemu-system-aarch64"

_SOURCE_SUITE = "trixie"  # QEMU 10.0
_MESON_SUITE = "bookworm-backports"  # QEMU wants Meson 1.5, and Debian strips its bundled copy
_DEVICES = ["ARM_VIRT", "VIRTIO_PCI", "VIRTIO_BLK", "VIRTIO_SERIAL"]
_OPTIONS = [
    "--target-list=aarch64-softmmu",
    "--without-default-features",
    "--without-default-devices",
    "--with-devices-aarch64=auxrig",
    "--enable-tcg",
    "--enable-plugins",
    "--enable-fdt=system",
    "--disable-docs",
    "--disable-download",
    "--disable-install-blobs",
    "--disable-debug-info",
    "--disable-werror",
]
_PROGRESS_STEP = 10  # per cent


def resolve() -> cache.Manifest:
    """Describes the emulator, and builds it if this bridge has not been built before."""
    if setting := os.environ.get("AUXRIG_QEMU"):
        if not (Path(setting).is_file() and os.access(setting, os.X_OK)):
            raise BadInput(f"AUXRIG_QEMU: {setting} is not a program")
        program = Path(setting).absolute()
        banner = "\n".join(tools.run([program, "--version"]))
        version = re.search(r"QEMU emulator version (\S+)", banner)
        if not version:
            raise BadInput(f"AUXRIG_QEMU: {setting} is not QEMU")
        return {"version": version[1], "program": str(program)}

    source = _own_source()
    recipe = [_stamp(source) if source else _SOURCE_SUITE, _DEVICES, _OPTIONS]
    additions = _additions()

    # A package has the entry for its own bridge ready made.
    shipped = SHIPPED / f"qemu-{cache.digest([recipe, additions])}"
    if shipped.is_dir():
        described = json.loads((shipped / cache.MANIFEST).read_text())
        return {**described, "program": str(shipped / PROGRAM)}

    def fill(folder: Path, _scratch: Path) -> cache.Manifest:
        tools.require("cc", "ninja", "pkg-config", "tar", "xz")
        _require_libraries()
        # The tree is kept, so that a changed bridge or an interrupted build costs only the rest.
        tree = cache.entry("qemu-trees", "qemu", recipe, lambda *at: _unpack(source, *at))
        with cache.locked(tree.path):
            shutil.copy(_build(tree.path, additions), folder)
        return tree.manifest

    path, manifest = cache.entry("qemu", "qemu", [recipe, additions], fill)
    return {**manifest, "program": str(path / PROGRAM)}


def _own_source() -> Path | None:
    setting = os.environ.get("AUXRIG_QEMU_SOURCE")
    if not setting:
        return None
    source = Path(setting).absolute()
    if not source.is_file() and not (source / "VERSION").is_file():
        raise BadInput(f"AUXRIG_QEMU_SOURCE: {source} is neither a tarball nor QEMU's source tree")
    return source


def _stamp(source: Path) -> list[object]:
    return [str(source), (source if source.is_file() else source / "VERSION").stat().st_mtime_ns]


def _additions() -> dict[str, str]:
    """The text of each file that goes into QEMU's hw/auxrig."""
    files = {"meson.build": "".join(f"subdir('{name}')\n" for name in ADDITIONS)}
    for name, folder in ADDITIONS.items():
        for path in folder.iterdir():
            if path.suffix in (".c", ".h", ".build"):
                files[f"{name}/{path.name}"] = path.read_text(encoding="utf-8")
    return files


def _require_libraries() -> None:
    for library, package in (("glib-2.0", "libglib2.0-dev"), ("zlib", "zlib1g-dev")):
        try:
            tools.run(["pkg-config", "--exists", library])
        except CannotRun:
            raise CannotRun(f"QEMU needs {library}: on Debian, apt install {package}") from None


def _unpack(source: Path | None, folder: Path, scratch: Path) -> cache.Manifest:
    if source is None:
        cache.progress(f"fetching QEMU's source from {_SOURCE_SUITE}")
        with archive.opened(_SOURCE_SUITE, "source") as debian:
            source = debian.upstream_tarball("qemu", scratch)
        with archive.opened(_MESON_SUITE, "arm64") as debian:
            meson = [each for each in debian.resolve("meson") if each.name == "meson"]
            (debian.unpack(meson, scratch) / "usr/lib/python3/dist-packages").rename(folder / "py")

    tree = folder / "source"
    if source.is_dir():
        shutil.copytree(source, tree, symlinks=True, ignore=shutil.ignore_patterns(".git", "build"))
    else:
        tree.mkdir()
        tools.run(["tar", "-xf", source, "--no-same-owner", "--strip-components=1", "-C", tree])

    # Firmware and tests are not built, and Debian's tarball lacks what they need.
    _drop_lines(tree / "pythondeps.toml", r"pycotap")
    _drop_lines(tree / "meson.build", r"subdir\('(pc-bios|tests)[/']")
    devices = "".join(f"CONFIG_{device}=y\n" for device in _DEVICES)
    (tree / "configs/devices/aarch64-softmmu/auxrig.mak").write_text(devices)
    with open(tree / "hw/meson.build", "a") as build_file:
        build_file.write("subdir('auxrig')\n")
    return {"version": (tree / "VERSION").read_text().strip(), "source": source.name}


def _drop_lines(path: Path, pattern: str) -> None:
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if not re.search(pattern, line)))


def _build(tree: Path, additions: dict[str, str]) -> Path:
    for name, text in additions.items():
        path = tree / "source/hw/auxrig" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_bytes() != text.encode():
            path.write_bytes(text.encode())

    build = tree / "build"
    environment = {"PYTHONPATH": str(tree / "py"), "NINJA_STATUS": "[%p] "}
    configured = build / "auxrig-configured"
    if not configured.exists():
        cache.progress("configuring QEMU")
        configure = [str(tree / "source/configure"), f"--python={sys.executable}", *_OPTIONS]
        tools.run(configure, cache.emptied(build), environment)
        configured.touch()

    shown = 0

    def show(line: str) -> None:
        nonlocal shown
        status = re.match(r"\[ *(\d+)%\] Compiling", line)
        if status and int(status[1]) >= shown + _PROGRESS_STEP:
            shown = int(status[1])
            cache.progress(f"  {shown}%")

    cache.progress("building QEMU, which takes a few minutes the first time")
    jobs = len(os.sched_getaffinity(0))
    tools.run(["ninja", f"-j{jobs}", PROGRAM], build, environment, show)
    return build / PROGRAM
