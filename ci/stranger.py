"""A virtual board with OpenSSH and BusyBox, which auxrig knows only as `ssh stranger`."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from provision import programs

RC = """\
busybox mkdir -p /bin /run/sshd /root /var/tmp
busybox --install -s /bin
chmod 600 /etc/host_key
chmod 1777 /tmp
ln -sf /proc/self/fd/1 /dev/stdout
hostname stranger
"""

SSHD_CONFIG = """\
HostKey /etc/host_key
AuthorizedKeysFile /etc/authorized_keys
StrictModes no
LoginGraceTime 0
KexAlgorithms curve25519-sha256
"""

PASSWD = """\
root:*:0:0::/root:/bin/sh
sshd:*:100:100::/run/sshd:/bin/false
guest:*:1000:1000::/tmp:/bin/sh
"""

SSH_CONFIG = """\
Host stranger
  User root
  ProxyCommand sh -c 'echo $$ >{folder}/proxy.pid; exec socat - UNIX-CONNECT:{folder}/socket'
  IdentityFile {folder}/user_key
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile {folder}/known_hosts
"""


def make_key(path: Path) -> str:
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


class Stranger:
    """`files` maps places on the board to folders here. `rc` is shell for the board's start."""

    def __init__(self, build: Path, folder: Path, board: str = "etr-4",
                 files: Mapping[str, Path] | None = None, rc: str = "",
                 patches: Sequence[Path] = ()) -> None:
        self.folder = folder
        self.root = folder / "root"
        self.argv = [str(build / "tests/ssh_board"), board, str(self.root), str(folder / "socket"),
                     *map(str, patches)]
        for name, package in (("sshd", "openssh-server"), ("busybox", "busybox-static")):
            program = programs.fetch(name, package, "bookworm", "arm64")
            shutil.copytree(program.root, self.root, dirs_exist_ok=True)
        for theirs, ours in (files or {}).items():
            shutil.copytree(ours, self.root / theirs, dirs_exist_ok=True)

        etc = self.root / "etc"
        etc.mkdir()
        (etc / "rc").write_text(RC + rc)
        (etc / "sshd_config").write_text(SSHD_CONFIG)
        (etc / "passwd").write_text(PASSWD)
        (etc / "authorized_keys").write_text(make_key(folder / "user_key"))
        (folder / "known_hosts").write_text("stranger " + make_key(etc / "host_key"))
        (folder / "config").write_text(SSH_CONFIG.format(folder=folder))

        # ssh finds its config by the password file, so only a flag can replace it.
        self.ssh = folder / "bin/ssh"
        self.ssh.parent.mkdir()
        words = shlex.join([shutil.which("ssh") or "ssh", "-F", str(folder / "config")])
        self.ssh.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        self.ssh.chmod(0o755)
        self.console = folder / "bin/console"
        log = shlex.quote(str(folder / "console.log"))
        self.console.write_text(f"#!/bin/sh\nexec tail -s0.05 -n0 -F {log}\n")
        self.console.chmod(0o755)
        self.env = {**os.environ, "PATH": f"{self.ssh.parent}:{os.environ['PATH']}"}

    def __enter__(self) -> "Stranger":
        self.power_on()
        return self

    def __exit__(self, *_: object) -> None:
        self.power_off()

    def power_on(self) -> None:
        socket = self.folder / "socket"
        socket.unlink(missing_ok=True)
        self.process = subprocess.Popen(self.argv)
        while not socket.exists():
            assert self.process.poll() is None, "the board did not start"
            time.sleep(0.05)

    def power_off(self) -> None:
        self.process.terminate()
        self.process.wait()

    def last_connection(self) -> int:
        return int((self.folder / "proxy.pid").read_text())

    def cut(self, connection: int) -> None:
        os.kill(connection, signal.SIGKILL)

    def shell(self, line: str, status: int = 0) -> str:
        done = subprocess.run([self.ssh, "stranger", line], stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=1800)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def fetch(self, theirs: str, names: Sequence[str], ours: Path) -> None:
        packed = subprocess.run([self.ssh, "stranger", shlex.join(["tar", "cC", theirs, *names])],
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False)
        ours.mkdir()
        subprocess.run(["tar", "xC", ours], input=packed.stdout, check=True)

    def leftovers(self) -> list[str]:
        """auxrig's files and processes on the board, and its CPUs that are offline."""
        return self.shell("ls /tmp /var/tmp /root | grep auxrig; ps | grep -E '[a]uxrig-|[p]erf ';"
                          "cat /sys/devices/system/cpu/offline").split()
