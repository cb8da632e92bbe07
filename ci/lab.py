"""The boards of fixtures/boards/lab, and the ways in which a lab would run auxrig on them."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from provision.errors import CannotRun

from .cross_boards import AUXRIG, SOURCE, Result
from .stranger import Stranger

BOARDS = {file.stem: file for file in sorted(SOURCE.glob("fixtures/boards/lab/*.toml"))}
WAYS = ("ssh-root", "ssh-guest", "local-root", "local-guest")

# The emulated board's perf takes minutes to decode what silicon would in a second.
TIMEOUT = 600

# Debian's own level, 3, would leave a user nothing to run.
RC = """\
echo 1 >/proc/sys/kernel/perf_event_paranoid
(while :; do cat /proc/stat; sleep 0.2; done) >/dev/null 2>&1 &
"""


def lab_board(name: str, out: Path, files: Mapping[str, Path] | None = None,
              patches: Sequence[Path] = ()) -> Stranger:
    (out / name).mkdir(parents=True)
    return Stranger(AUXRIG.parent, out / name, str(BOARDS[name]), files, RC, patches)


def run_suite(board: Stranger, way: str, options: Sequence[str]) -> list[Result]:
    route, user = way.split("-")
    out = board.folder / way
    argv = ["run", "--format=json", f"--board-name={board.folder.name}", f"--timeout={TIMEOUT}",
            *options]
    if user == "root":
        argv.append("--allow-disruptive")
    command = [str(AUXRIG), *argv, f"--ssh={user}@stranger", f"--out={out}",
               f"--console={board.console}"]
    if route == "local":
        line = ["/opt/auxrig-arm64/auxrig", *argv, "--local", f"--out=/tmp/{out.name}"]
        command = [str(board.ssh), f"{user}@stranger", shlex.join(line)]
    with open(f"{out}.log", "w+") as log:
        done = subprocess.run(command, env=board.env, stdin=subprocess.DEVNULL, stderr=log,
                              stdout=subprocess.PIPE, text=True, check=False)
        if not done.stdout:
            log.seek(0)
            console = shutil.copy(board.folder / "console.log", f"{out}.console.log")
            last = "".join(log.readlines()[-3:]).strip()
            raise CannotRun(f"{board.folder.name}, {way}: {last}; see {console}")
    results: list[Result] = json.loads(done.stdout)["results"]
    if route == "local":
        red = [each["name"] for each in results if each["status"] in ("fail", "error", "xpass")]
        board.fetch(f"/tmp/{out.name}", ["results.json", *red], out)
    return results
