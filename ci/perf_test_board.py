"""A virtual board that runs perf's shell tests, and leaves their decoding to the host.

The tests take hours if perf decodes in the emulator. fixtures/perf-tests has the board's half.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from provision import drivers, kernels, make, programs, sources, stock, tools
from provision.errors import CannotRun

PATIENCE_SECONDS = 300  # of silence, after which a test has hung

# Not busybox's: its mktemp refuses the tests' templates, its shell ignores PATH, and its grep and
# head take a byte at a time.
_PROGRAMS = {
    "sh": ("dash", "dash"),
    "mktemp": ("mktemp", "coreutils"),
    "gnu-head": ("head", "coreutils"),
    "gnu-grep": ("grep", "grep"),
}
_START = "ln -sf $PWD/kit/bin/sh /bin/sh; PATH=$PWD/kit/bin:$PATH; exec 8>&1 9<&0; echo @status 0"


def _debian_program(name: str, package: str) -> Path:
    return programs.fetch(name, package, "bookworm", "arm64").path


def make_kit(folder: Path) -> Path:
    """All that goes to the board: the tests with their programs in `tests`, and tools in `bin`."""
    kit = folder / "kit"
    shutil.copytree(drivers.FIXTURES / "perf-tests", kit / "bin", dirs_exist_ok=True)
    for name, program in _PROGRAMS.items():
        shutil.copy(_debian_program(*program), kit / "bin" / name)
    with sources.workspace(stock.fetch(stock.DEFAULT)).checked_out({}) as tree:
        shutil.copytree(tree / "tools/perf/tests/shell", kit / "tests", dirs_exist_ok=True)
    for source in kit.glob("tests/coresight/*/*.[cS]"):
        libraries = "-nostdlib" if source.suffix == ".S" else "-pthread"
        gcc = make.cross_prefix() + "gcc"
        tools.run([gcc, "-static", libraries, "-o", source.with_suffix(""), source])
    return kit


class HostDecoder:
    """The same source's perf. It has the board's programs to follow, but not its kernel's code."""

    def __init__(self, patches: list[Path], scratch: Path) -> None:
        perf = kernels.resolve(stock.DEFAULT, None, None, patches)["perf"]
        if "host" not in perf:
            raise CannotRun("there is no perf for this host to decode with")
        self._perf: list[str] = perf["host"]
        self._scratch = scratch
        for path, file in {
            "bin/busybox": _debian_program("busybox", "busybox-static"),
            "lib": Path(perf["root"], "lib"),
            "usr/bin/perf": Path(perf.get("guest", f"{perf['root']}/usr/bin/perf")),
        }.items():
            (scratch / "symfs" / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / "symfs" / path).symlink_to(file)

    def run(self, request: bytes) -> tuple[int, bytes]:
        """Runs `perf ... | grep ...`, and gives the status and the output of grep."""
        with tarfile.open(fileobj=io.BytesIO(request)) as tar:
            files = {each.name: file.read() for each in tar if (file := tar.extractfile(each))}
        perf, grep = (os.fsdecode(files[name]).split("\0")[:-1] for name in ("perf", "grep"))
        (self._scratch / "perf.data").write_bytes(files.get("capture", b""))
        perf[perf.index("-i") + 1] = "perf.data"
        with subprocess.Popen(
            [*self._perf, *perf, "--symfs=symfs"], cwd=self._scratch, env={"HOME": self._scratch},
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        ) as decoder:
            try:
                done = subprocess.run(["grep", *grep], stdin=decoder.stdout, capture_output=True,
                                      env={"LC_ALL": "C"}, timeout=PATIENCE_SECONDS, check=False)
            except subprocess.TimeoutExpired:
                return 1, b""
            finally:
                decoder.kill()
        return done.returncode, done.stdout


class Board:
    def __init__(self, shell: subprocess.Popen[bytes], decoder: HostDecoder, log: IO[bytes]):
        assert shell.stdin and shell.stdout
        self._shell, self._input, self._output = shell, shell.stdin, shell.stdout
        self._decoder = decoder
        self._log = log

    def run_test(self, test: str) -> int | None:
        """Its exit status, or None if it hung or took the board down."""
        self._log.write(f"== {test}\n".encode())
        return self.run(f"kit/tests/{shlex.quote(test)} </dev/null; printf '\\n@status %s\\n' $?")

    def run(self, command: str) -> int | None:
        with contextlib.suppress(BrokenPipeError, tarfile.ReadError):
            self._send(command.encode() + b"\n")
            while line := self._receive():
                if status := re.fullmatch(rb"@status (\d+)\n", line):
                    return int(status[1])
                if size := re.fullmatch(rb"@pipeline (\d+)\n", line):
                    code, output = self._decoder.run(self._receive(int(size[1])))
                    self._send(b"%d %d\n%b" % (code, len(output), output))
                elif line.strip():
                    self._log.write(line)
        return None

    def _send(self, data: bytes) -> None:
        with self._watched():
            self._input.write(data)
            self._input.flush()

    def _receive(self, size: int | None = None) -> bytes:
        with self._watched():
            return self._output.readline() if size is None else self._output.read(size)

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        watchdog = threading.Timer(PATIENCE_SECONDS, self._shell.terminate)
        watchdog.start()
        try:
            yield
        finally:
            watchdog.cancel()


@contextlib.contextmanager
def booted(auxrig: Path, kit: Path, board: str, patches: list[Path], log: Path) -> Iterator[Board]:
    argv = [str(auxrig), "shell", f"--board={board}", f"--put={kit}"]
    argv += [f"--patch={patch}" for patch in patches]
    with tempfile.TemporaryDirectory() as scratch, log.open("ab", buffering=0) as output:
        decoder = HostDecoder(patches, Path(scratch))
        shell = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=output)
        try:
            running = Board(shell, decoder, output)
            if running.run(_START) != 0:
                raise CannotRun(f"{board} gave no shell: {log.read_text(errors='replace').strip()}")
            yield running
        finally:
            shell.terminate()
            shell.communicate()
