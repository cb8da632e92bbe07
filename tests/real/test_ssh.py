"""`run --ssh`, against OpenSSH on a virtual board that has no perf."""

import json
import platform
import signal
import subprocess
import time

import pytest

from ci.stranger import Stranger

SCENARIO = """\
about = "A test's own."
boards = ["etr-4"]
record = {{ event = "cs_etm//u", mode = "{mode}" }}
workload = {{ name = "walk", steps = [{steps}] }}
expect = {{ golden = "walk" }}
"""
WALK = '"start", { walk = "each" }, "stop"'
UNPLUG = '{ offline = "last" }, ' + WALK
UNPLUG_AND_WAIT = UNPLUG.replace('"stop"', "{ dwell_ms = 10000 }, " * 30 + '"stop"')


@pytest.fixture(scope="module")
def board(auxrig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ssh")
    with Stranger(auxrig.path.parent, folder, rc="rm /usr/bin/perf\n") as stranger:
        yield stranger


class Runs:
    def __init__(self, auxrig, board, folder):
        self.auxrig, self.board, self.folder = auxrig, board, folder
        self.out = folder / "out"

    def scenario(self, name, steps, mode="per-thread"):
        path = self.folder / f"{name}.toml"
        path.write_text(SCENARIO.format(steps=steps, mode=mode))
        return path

    def start(self, *args, host="stranger"):
        argv = [self.auxrig.path, "run", "--ssh", host, "--out", self.out, *args]
        return subprocess.Popen(argv, env=self.board.env, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT, text=True)

    def finish(self, process, status):
        output = process.communicate(timeout=1200)[0]
        assert process.returncode == status, output
        return output

    def until_unplugged(self, run):
        """Returns the run's connection, once its scenario has taken a CPU offline."""
        while not list(self.out.glob("*/case.json")):
            assert run.poll() is None, run.communicate()[0]
            time.sleep(0.2)
        connection = self.board.last_connection()
        self.board.shell("cd /sys/devices/system/cpu; for i in $(seq 300); do "
                         "grep -q 3 offline && exit; sleep 1; done; exit 1")
        return connection

    def results(self):
        results = json.loads((self.out / "results.json").read_text())["results"]
        return {result["name"].split(".")[1]: result for result in results}

    def statuses(self):
        return {name: result["status"] for name, result in self.results().items()}


@pytest.fixture
def runs(auxrig, board, tmp_path):
    return Runs(auxrig, board, tmp_path)


def test_a_board_with_no_perf_is_judged_and_left_as_found(runs, board):
    chosen = [runs.scenario("plain", WALK), runs.scenario("unplug", UNPLUG)]
    output = runs.finish(runs.start(*chosen, "--board-name", "lab-1"), 0)
    plain, unplug = runs.results().values()
    assert (plain["name"], plain["status"]) == ("cs_etm.plain.per-thread.lab-1", "pass")
    assert set(plain["witnesses"]) - {"ledger"} == {"kernel", "capture"}
    assert unplug["status"] == "skip" and "--allow-disruptive" in unplug["message"]
    assert "has no perf" in output
    assert board.leftovers() == []


def test_a_run_goes_on_after_a_dropped_connection(runs, board):
    run = runs.start(runs.scenario("cut", UNPLUG_AND_WAIT), runs.scenario("next", WALK),
                     "--allow-disruptive")
    board.cut(runs.until_unplugged(run))
    runs.finish(run, 3)
    assert runs.statuses() == {"cut": "error", "next": "pass"}
    assert "lost stranger" in runs.results()["cut"]["message"]
    assert board.leftovers() == []


def test_ctrl_c_undoes_hotplug_before_auxrig_ends(runs, board):
    run = runs.start(runs.scenario("long", UNPLUG_AND_WAIT), "--allow-disruptive")
    runs.until_unplugged(run)
    run.send_signal(signal.SIGINT)
    runs.finish(run, -signal.SIGINT)
    assert board.leftovers() == []


@pytest.mark.nightly
def test_without_root_it_runs_what_it_may(runs, board):
    chosen = [runs.scenario("own", WALK), runs.scenario("wide", WALK, "system-wide")]
    board.shell("echo 3 >/proc/sys/kernel/perf_event_paranoid")
    assert "perf_event_paranoid is 3" in runs.finish(runs.start(*chosen, host="guest@stranger"), 4)
    board.shell("echo 2 >/proc/sys/kernel/perf_event_paranoid")
    runs.out = runs.folder / "allowed"
    assert "without root" in runs.finish(runs.start(*chosen, host="guest@stranger"), 0)
    assert runs.statuses() == {"own": "pass", "wide": "skip"}
    assert runs.results()["own"]["witnesses"] == ["capture"]


@pytest.mark.nightly
def test_a_cpu_that_goes_missing_fails_under_a_profile(runs, board):
    profile = runs.folder / "profile.json"
    sources = [{"cpus": "0-3", "unit": "etm4", "features": [], "sinks": []}]
    profile.write_text(json.dumps({"format": 1, "sources": sources, "devices": {}, "pmus": {}}))
    chosen = [runs.scenario("plain", WALK), "--profile", profile]
    runs.finish(runs.start(*chosen), 0)

    board.shell("echo 0 >/sys/devices/system/cpu/cpu3/online")
    try:
        runs.out = runs.folder / "lacking"
        runs.finish(runs.start(*chosen), 1)
    finally:
        board.shell("echo 1 >/sys/devices/system/cpu/cpu3/online")
    result = runs.results()["plain"]
    assert (result["status"], result["blame"]) == ("fail", "board")
    assert "CPU 3" in result["message"]


@pytest.mark.nightly
def test_a_dead_board_loses_no_result_and_the_run_resumes(runs, board):
    chosen = [runs.scenario("before", WALK), runs.scenario("fatal", UNPLUG_AND_WAIT),
              runs.scenario("after", WALK), "--allow-disruptive", "--timeout", "60"]
    run = runs.start(*chosen)
    runs.until_unplugged(run)
    board.shell("echo last words >/dev/kmsg; sleep 2")
    board.power_off()
    runs.finish(run, 3)
    board.power_on()
    assert runs.statuses() == {"before": "pass", "fatal": "error", "after": "not-run"}
    assert "last words" in next(runs.out.glob("*fatal*/console.log")).read_text()

    runs.scenario("fatal", UNPLUG)
    runs.finish(runs.start(*chosen, "--resume"), 0)
    assert set(runs.statuses().values()) == {"pass"}


@pytest.mark.nightly
def test_a_board_that_dies_is_restarted_and_its_last_words_are_kept(runs, board):
    def program(name, line):
        (runs.folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (runs.folder / name).chmod(0o755)
        return runs.folder / name

    asked, done = runs.folder / "asked", runs.folder / "done"
    crash = '{ write = "/proc/sysrq-trigger", text = "c" }, ' + WALK
    run = runs.start(
        runs.scenario("fatal", crash), runs.scenario("after", WALK), "--allow-disruptive",
        "--power-cycle", program("power", f"touch {asked}; until [ -e {done} ]; do sleep 1; done"),
        "--console", board.console)
    while not asked.exists():
        assert run.poll() is None, run.communicate()[0]
        time.sleep(0.2)
    board.power_off()
    board.power_on()
    done.touch()
    assert "its power is cycled" in run.communicate(timeout=600)[0]
    assert runs.statuses()["after"] == "pass"
    assert "sysrq triggered crash" in next(runs.out.glob("*fatal*/console.log")).read_text()


def test_what_is_excluded_is_not_used(runs):
    own = runs.scenario("own", WALK.replace("each", "first"), 'per-cpu", cpus = "0-1')
    runs.finish(runs.start(own, runs.scenario("every", WALK), "--exclude", "etm3"), 0)
    assert runs.statuses() == {"own": "pass", "every": "skip"}
    assert "etm3, which is excluded" in runs.results()["every"]["message"]


@pytest.mark.skipif(platform.machine() == "aarch64", reason="this machine may have trace hardware")
def test_local_skips_everything_on_another_architecture(auxrig, tmp_path):
    assert auxrig("run", "--local", "--all", "--out", tmp_path).returncode == 4
    results = json.loads((tmp_path / "results.json").read_text())["results"]
    assert {(result["status"], result["message"]) for result in results} == {
        ("skip", f"this machine is {platform.machine()}, not arm64")}


@pytest.mark.parametrize("args, complaint", [
    (["--local", "--ssh", "stranger"], "excludes"),
    (["--local", "--board", "etr-4"], "--board is for virtual boards"),
    (["--local", "--kernel", "debian-6.1"], "--kernel is for virtual boards"),
    (["--local", "--board-name", "a.b"], "only letters"),
    (["--local", "--profile", "absent.json"], "absent.json"),
    (["--local", "--perf", "absent"], "absent: no such file"),
    (["--ssh", ""], "empty"),
    (["--board-name", "lab"], "for a real board"),
])
def test_flags_that_do_not_fit_are_refused(auxrig, tmp_path, args, complaint):
    done = auxrig("run", *args, cwd=tmp_path)
    assert done.returncode == 2 and complaint in done.stderr
