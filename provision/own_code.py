"""The user's patches or tree: works out what must be built, and builds it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import (
    cache, change, device_trees, drivers, headers, linux, patches, perf, sources, tools, versions,
)
from .errors import BadInput
from .stock import USUAL_PAGE_KIB, Stock

_LAYOUT = 2  # raise it when the entries change shape

# No build of ours reads these.
_NOT_BUILT = (
    "Documentation/", "MAINTAINERS", "CREDITS", ".mailmap", "arch/arm64/boot/dts/",
    "tools/testing/", "tools/perf/Documentation/", "tools/perf/tests/shell/",
)
_TRACE_DRIVERS = ("drivers/hwtracing/coresight", "drivers/hwtracing/ptt", "drivers/perf")


@dataclass(frozen=True)
class Wish:
    debug: bool = False
    perf: bool = True  # and not one that the user names
    dwarf: bool = False  # build the trace drivers even if nothing changes them
    base: bool = False  # as for the change, but without it
    base_revision: str | None = None  # of a tree
    page_kib: int | None = None
    board_perf: bool = False  # build perf for the board alone, which must then decode too


@dataclass
class Built:
    """Whatever is missing here is as Debian ships it."""

    change: list[cache.Manifest] | None = None  # from the base, if there is one
    image: Path | None = None
    config: Path | None = None
    build: Path | None = None  # where the Image was made, for modules that are built later
    modules: list[Path] = field(default_factory=list)
    syscfg_headers: Path | None = None
    perf: dict[str, Path] = field(default_factory=dict)  # by architecture
    perf_version: str = ""
    subjects: list[str] = field(default_factory=list)  # of the patches

    # What the patches made of each one's source. Two machines may compile it to other bytes.
    kernel_source: str = ""
    perf_source: str = ""

    def take_kernel(self, copy: Path, build: Path) -> None:
        self.image, self.config, self.build = copy / "Image", copy / "config", build
        self.modules = [copy]


def from_patches(stock: Stock, files: Sequence[Path], wish: Wish) -> Built:
    series = patches.read(files) if files else []
    workspace = sources.workspace(stock)
    changes = patches.apply(series, workspace.original)
    built = Built(subjects=[patch.subject.encode(errors="replace").decode() for patch in series])
    if files:
        built.change = change.describe(changes, workspace.original)
        if any(map(device_trees.owns, changes)):
            with workspace.checked_out({} if wish.base else changes) as tree:
                change.add_trees(built.change, tree)
    all_paths = list(changes)
    paths = [path for path in all_paths if not path.startswith(_NOT_BUILT)]
    changes = {} if wish.base else {path: changes[path] for path in paths}
    if files and not paths and not any(map(device_trees.owns, all_paths)):
        cache.progress("the patches change nothing that is built")
    built.syscfg_headers = drivers.syscfg_headers(
        lambda path: changes[path] if path in changes else workspace.original(path))
    _build_kernel(stock, workspace, paths, changes, wish, built)
    if wish.perf:
        _build_perf(stock, workspace, paths, changes, wish, built)
    elif any(map(perf.owns, paths)):
        cache.progress("the changes to perf are not tested, since --perf names another")
    return built


def _build_kernel(
    stock: Stock, workspace: sources.Workspace, all_paths: Sequence[str], changes: patches.Files,
    wish: Wish, built: Built,
) -> None:
    """The paths decide how it is built, so that a base is built as its patch is."""
    paths = [path for path in all_paths if not perf.owns(path)]
    beyond = [path for path in paths if not any(each.owns(path) for each in drivers.FAMILIES)]
    own = cache.digests({path: changes[path] for path in paths if path in changes})
    built.kernel_source = cache.digest(own) if own else ""
    page_kib = wish.page_kib or stock.page_kib
    if page_kib != stock.page_kib:
        cache.progress(f"Debian has no {stock.name} with pages of {page_kib} KiB, so one is built")
    elif not wish.debug:
        if not paths and not wish.dwarf:
            return
        reason = f"{beyond[0]} is not in a trace module" if beyond else headers.why_unusable()
        if reason is None:
            built.modules = [
                drivers.from_source(stock, workspace, each, changes) for each in drivers.FAMILIES
            ]
            return
        cache.progress(f"{reason}, so the whole kernel is built")
    flavour = linux.Flavour(wish.debug, page_kib)
    built.kernel_source = cache.digest([own, linux.configuration(flavour)])
    folder = linux.build_folder(workspace.path, flavour)
    with workspace.checked_out(changes) as tree:
        built.take_kernel(linux.build(tree, folder, flavour, hidden=tree), folder)


def _build_perf(
    stock: Stock, workspace: sources.Workspace, paths: Sequence[str], changes: patches.Files,
    wish: Wish, built: Built,
) -> None:
    def digests(own: Sequence[str]) -> dict[str, str]:
        return cache.digests({path: changes[path] for path in own if path in changes})

    all_own = [path for path in paths if perf.owns(path)]
    built.perf_source = cache.digest([stock.version, digests(all_own)])
    built.perf_version = stock.version
    architectures = ["arm64"] if wish.board_perf else perf.architectures()
    if len(architectures) > 1 and all(map(perf.only_decodes, all_own)):
        architectures.remove("arm64")  # Debian's goes on recording
    for architecture in architectures:
        own = [path for path in all_own if architecture == "arm64" or not perf.only_for_arm(path)]

        def fill(folder: Path, _scratch: Path) -> cache.Manifest:
            with workspace.checked_out(changes) as tree:
                perf.build(tree, workspace.path, architecture, folder / "perf", hidden=tree,
                           counted=[path for path in own if path in changes])
            return {}

        if own:
            inputs = [_LAYOUT, stock.version, digests(own)]
            entry = cache.entry("builds", f"perf-{architecture}", inputs, fill)
            built.perf[architecture] = entry.path / "perf"


def from_tree(given: Path, wish: Wish) -> Built:
    """`given` is a clean checkout, or a folder that an arm64 kernel was built in."""
    folder = given.resolve()
    is_build = (folder / linux.IMAGE).is_file()
    tree = (folder / "source").resolve() if (folder / "source/Kbuild").is_file() else folder
    _check_tree(given, tree, is_build, wish.debug)
    built = Built(perf_version=versions.of_tree(tree))
    built.syscfg_headers = drivers.syscfg_headers(lambda path: patches.content_of(tree / path))
    if wish.base_revision:
        if is_build:
            raise BadInput(f"{given} is built already: --base needs a clean checkout")
        base, paths = _base_of(tree, wish.base_revision)
        changes = {path: patches.content_of(tree / path) for path in paths}
        built.change = change.describe(changes, lambda path: patches.content_of(base / path))
        change.add_trees(built.change, base if wish.base else tree)
        if wish.base:
            of_base = Wish(wish.debug, wish.perf, page_kib=wish.page_kib)
            return replace(from_tree(base, of_base), change=built.change)
    workspace = cache.entry("workspaces", "tree", str(tree), lambda *_: {"tree": str(tree)}).path
    with cache.locked(workspace):
        if is_build:
            _check_up_to_date(folder, tree)
            built.image, built.config = folder / linux.IMAGE, folder / ".config"
            built.build, built.modules = folder, [folder]
        else:
            flavour = linux.Flavour(wish.debug, wish.page_kib or USUAL_PAGE_KIB)
            build = linux.build_folder(workspace, flavour)
            built.take_kernel(linux.build(tree, build, flavour), build)
        for architecture in perf.architectures() if wish.perf else []:

            def fill(entry: Path, _scratch: Path) -> cache.Manifest:
                perf.build(tree, workspace, architecture, entry / "perf")
                return {}

            inputs = [_LAYOUT, perf.signature(tree)]
            entry = cache.entry("builds", f"perf-{architecture}", inputs, fill)
            built.perf[architecture] = entry.path / "perf"
    return built


def _check_tree(given: Path, tree: Path, is_build: bool, debug: bool) -> None:
    if not (tree / "Kbuild").is_file() or not (tree / "arch/arm64/Makefile").is_file():
        raise BadInput(f"{given}: neither the top of a Linux source tree nor its build folder")
    if is_build and debug:
        raise BadInput(f"{given} is built already: --debug-kernel needs a clean source tree")
    leftovers = (".config", "include/config", "arch/arm64/include/generated")
    if not is_build and any((given / name).exists() for name in leftovers):
        raise BadInput(
            f"{given} has been configured, but holds no {linux.IMAGE}: build that there, or give "
            "a clean checkout, such as one from `git worktree add`"
        )


def _check_up_to_date(build: Path, tree: Path) -> None:
    """We must not run make in the user's folder, and a verdict on old objects would mislead."""
    for folder in _TRACE_DRIVERS:
        for source in sorted((tree / folder).glob("*.c")):
            made = build / folder / source.with_suffix(".o").name
            if made.exists() and source.stat().st_mtime_ns > made.stat().st_mtime_ns:
                raise BadInput(f"{source} has changed since {build} was built: run make there")


def _base_of(tree: Path, revision: str) -> tuple[Path, list[str]]:
    """A copy of the tree at that revision, and the files that may differ from it now."""
    try:
        name = ["git", "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
        commit = tools.run(name, tree)[0]
    except tools.Failed as failure:
        raise BadInput(f"--base: {tree} has no revision '{revision}'") from failure

    def fill(folder: Path, scratch: Path) -> cache.Manifest:
        cache.progress(f"copying the tree as it was at {revision}")
        tools.run(["git", "archive", "--output", scratch / "base.tar", commit], tree)
        tools.run(["tar", "-xf", scratch / "base.tar"], cache.emptied(folder / "linux"))
        return {"commit": commit}

    base = cache.entry("workspaces", "base", commit, fill).path / "linux"
    # Unlike `git diff`, it never writes to the index, and so also lists files that were touched.
    listed = tools.run(["git", "diff-index", "--name-only", commit, "--"], tree)
    return base, [path for path in listed
                  if patches.content_of(tree / path) != patches.content_of(base / path)]
