"""The kernel and the perf under test: Debian's by name, or the user's own files."""

import difflib
import gzip
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from . import cache, drivers, elf, own_code, programs, stock
from .errors import BadInput
from .stock import DEFAULT, SUITES

_ARM64_MAGIC, _ARM64_MAGIC_OFFSET = b"ARM\x64", 56
_ZBOOT_MAGIC = b"MZ\0\0zimg"


def resolve(
    kernel: str,
    modules: Path | None,
    perf: str | None,
    patches: Sequence[Path] = (),
    tree: Path | None = None,
    debug: bool = False,
) -> cache.Manifest:
    """Describes all that the board boots, and fetches or builds what is missing."""
    if kernel not in SUITES and not Path(kernel).is_file():
        raise _unknown("kernel", kernel)
    if kernel not in SUITES and (patches or debug):
        raise BadInput(f"{kernel} is built already: --patch and --debug-kernel need a source")
    if modules and not modules.is_dir():
        raise BadInput(f"{modules}: not a folder of kernel modules")

    own_image = {} if kernel in SUITES else _own_kernel(Path(kernel).absolute())
    base = kernel if kernel in SUITES else DEFAULT
    chosen_perf = resolve_perf(perf or base, base)  # before a long build, in case it is wrong
    built = own_code.Built(touched=[])
    description: cache.Manifest
    if tree:
        built = own_code.from_tree(tree, debug, with_perf=not perf)
        description = {**_built_kernel(built), "name": str(tree.absolute())}
    elif patches or debug:
        built = own_code.from_patches(stock.fetch(kernel), patches, debug, with_perf=not perf)
        description = _patched_kernel(_debian_kernel(kernel), built)
    else:
        description = own_image or _debian_kernel(kernel)
    if modules:
        installed = modules / "lib/modules" / description["release"]
        own = installed if installed.is_dir() else modules
        description["modules"].append(str(own.absolute()))
        description["stock"] = ""
    if built.perf:
        chosen_perf = _built_perf(chosen_perf, built, tree)
    return {**description, "touched": built.touched, "perf": chosen_perf}


def _unknown(what: str, name: str) -> BadInput:
    close = difflib.get_close_matches(name, SUITES, n=1)
    hint = f"; did you mean '{close[0]}'?" if close else ""
    return BadInput(f"{what} '{name}' is neither a file nor one of {', '.join(SUITES)}{hint}")


def _debian_kernel(name: str) -> cache.Manifest:
    kernel = stock.fetch(name)
    return {
        "release": kernel.release,
        "digest": kernel.digest,
        "packages": kernel.packages,
        "name": name,
        "stock": name,
        "version": kernel.version,
        "image": str(kernel.path / "Image"),
        "config": str(kernel.path / "config"),
        "modules": [str(kernel.path / "modules")],
        "on_demand": {
            each: ["driver", f"--kernel={name}", "--", each] for each in drivers.lacking_in_stock()
        },
    }


def _patched_kernel(debian: cache.Manifest, built: own_code.Built) -> cache.Manifest:
    if built.image:
        name = debian["name"]
        return {**_built_kernel(built), "name": name, "stock": name, "patched": True}
    modules = [*debian["modules"], *map(str, built.modules)]
    return {**debian, "modules": modules, "patched": bool(built.modules)}


def _built_kernel(built: own_code.Built) -> cache.Manifest:
    assert built.image
    kernel = _own_kernel(built.image)
    options = [f"--build={built.build}", f"--digest={kernel['digest']}"]
    return {
        **kernel,
        "config": str(built.config),
        "modules": [str(folder) for folder in built.modules],
        "on_demand": {each: ["driver", *options, "--", each] for each in drivers.fixtures()},
    }


def _built_perf(debian: cache.Manifest, built: own_code.Built, tree: Path | None) -> cache.Manifest:
    """It replaces Debian's on a board that was saved with that one, so it costs no boot."""
    guest = built.perf["arm64"]
    version = f"sha256:{cache.file_digest(guest)}"
    description: cache.Manifest = {**debian, "guest": str(guest), "version": version}
    if host := built.perf.get(programs.HOST_ARCHITECTURE or ""):
        description["host"] = [str(host)]
    if tree:
        return {**description, "name": str(tree.absolute()), "stock": ""}
    return {**description, "patched": True}


def _own_kernel(image: Path) -> cache.Manifest:
    data = image.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise BadInput(f"{image}: {error}") from error
    if not data.startswith(_ARM64_MAGIC, _ARM64_MAGIC_OFFSET) and not data.startswith(_ZBOOT_MAGIC):
        raise BadInput(f"{image}: not an arm64 kernel; give the build's arch/arm64/boot/Image")
    banner = re.search(rb"Linux version (\d[!-~]+) ", data)
    release = banner[1].decode() if banner else "unknown"
    return {
        "name": str(image),
        "release": release,
        "version": release,
        "digest": cache.file_digest(image),
        "image": str(image),
        "modules": [],
    }


def resolve_perf(choice: str, base: str = DEFAULT) -> cache.Manifest:
    """`root` is booted with the kernel, `guest` replaces its perf later, and `host` decodes."""
    if choice in SUITES:
        description = _debian_guest_perf(choice)
        if programs.HOST_ARCHITECTURE:
            host = programs.fetch("perf", "linux-perf", SUITES[choice], programs.HOST_ARCHITECTURE)
            # The two may have been fetched on either side of a point release.
            if host.packages["linux-perf"] == description["version"]:
                description["host"] = host.host_argv()
        return description

    path = Path(choice).absolute()
    if not path.is_file():
        raise _unknown("perf", choice)
    needs = elf.needs(path)
    own: cache.Manifest = {
        "name": str(path),
        "stock": "",
        "version": f"sha256:{cache.file_digest(path)}",
    }
    if needs.architecture == programs.HOST_ARCHITECTURE:
        own["host"] = [str(path)]
    if needs.architecture != "arm64":
        return {**_debian_guest_perf(base), **own}
    own["guest"] = str(path)
    if needs.loader is None:
        return own
    debian = _debian_guest_perf(base)
    missing = [name for name in needs.libraries if not Path(debian["root"], "lib", name).exists()]
    if missing:
        raise BadInput(
            f"{path} needs {', '.join(missing)}, which the board lacks: "
            "link perf statically (make LDFLAGS=-static), or build it without those features"
        )
    return {**debian, **own}


def _debian_guest_perf(name: str) -> cache.Manifest:
    perf = programs.fetch("perf", "linux-perf", SUITES[name], "arm64")
    return {
        "name": name,
        "stock": name,
        "version": perf.packages["linux-perf"],
        "root": str(perf.root),
        "digest": cache.digest(perf.packages),
    }
