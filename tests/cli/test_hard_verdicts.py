"""The checks of forced loss, scope, perf's views and extra sessions each fail when they should."""

import json
import re
import shutil

import pytest

from perf_data import AUX, AUXTRACE, PerfData

SLOW = "cs_etm.slow_reader.per-thread.etr-4"
SNAPSHOT = "cs_etm.snapshot.per-thread.etr-4"
PERIOD = "cs_etm.instruction_period.per-thread.etr-4"
STACKS = "cs_etm.branch_stacks.per-cpu.etr-4"
REPORTS = "cs_etm.reports.per-cpu.trbe-4"
RANGE = "cs_etm.range_filter.per-thread.etr-4"
SYSFS = "cs_etm.sysfs_first.per-thread.etr-4"
FIELDS = "cs_etm.sample_fields.per-cpu.trbe-4"
FLAGS_AT, TRUNCATED = 24, 1


@pytest.fixture(scope="module")
def recorded(auxrig, tmp_path_factory):
    out = tmp_path_factory.mktemp("recorded")
    run = auxrig("run", SLOW, SNAPSHOT, PERIOD, STACKS, REPORTS, RANGE, SYSFS, FIELDS,
                 "--out", out, "--no-expectations")
    assert run.returncode == 0, run.stdout + run.stderr
    return out


@pytest.fixture
def copy(recorded, tmp_path):
    return lambda name: shutil.copytree(recorded / name, tmp_path / name, symlinks=True)


@pytest.fixture
def checks(auxrig):
    def judge(folder):
        run = auxrig("judge", folder, "--format", "json", "--no-expectations")
        [result] = json.loads(run.stdout)["results"]
        assert (run.returncode, result["status"]) == (1, "fail"), run.stdout + run.stderr
        return {finding["check"]: finding["message"] for finding in result["findings"]}

    return judge


def expect(folder, **changes):
    case = json.loads((folder / "case.json").read_text())
    case["expected"].update(changes)
    (folder / "case.json").write_text(json.dumps(case))


def test_loss_that_nothing_flags(copy, checks):
    folder = copy(SLOW)
    with PerfData(folder / "perf.data") as data:
        for record in data.records(AUX):
            data.put("Q", record.start + FLAGS_AT, 0)
    assert {"unflagged-loss", "no-loss-flag"} <= checks(folder).keys()


@pytest.mark.parametrize("loss, check", [
    ({"least_walks": 99, "flags": ["truncated"]}, "too-much-loss"),
    ({"flags": ["collision"]}, "wrong-loss-flag"),
    ({"flags": ["truncated"], "stops": True}, "not-disabled"),
])
def test_another_loss_than_was_expected(copy, checks, loss, check):
    folder = copy(SLOW)
    expect(folder, loss=loss)
    assert check in checks(folder)


def test_a_loss_that_no_barrier_marks(copy, checks):
    folder = copy(SLOW)
    with PerfData(folder / "perf.data") as data:
        data.bytes[:] = data.bytes.replace(b"\xff\xff\xff\x7f" * 4, bytes(16))
    assert "no-barrier" in checks(folder)


def test_a_snapshot_that_lacks_the_newest_trace(copy, checks):
    folder = copy(SNAPSHOT)
    with PerfData(folder / "perf.data") as data:
        [chunk] = data.records(AUXTRACE)
        lost = chunk.payload // 64 * 16
        end = chunk.start + chunk.size + chunk.payload
        data.bytes[end - lost:end] = bytes(lost)
    assert "stale-trace" in checks(folder)


def test_a_snapshot_that_says_truncated(copy, checks):
    folder = copy(SNAPSHOT)
    with PerfData(folder / "perf.data") as data:
        at = data.records(AUX)[0].start + FLAGS_AT
        data.put("Q", at, data.get("Q", at) | TRUNCATED)
    assert "wrong-loss-flag" in checks(folder)


@pytest.mark.parametrize("name, changes, check", [
    (PERIOD, {"kernel_only": True}, "user-in-kernel-trace"),
    (PERIOD, {"user_only": False}, "no-kernel-trace"),
    (PERIOD, {"filter": {"range": "fork"}}, "filter-ignored"),
    (PERIOD, {"filter": {"start": "barrier", "stop": "auxrig_window_end"}}, "filter-ignored"),
    (RANGE, {"filter": {"range": "spin"}}, "filter-ignored"),
])
def test_trace_outside_its_scope(copy, checks, name, changes, check):
    folder = copy(name)
    expect(folder, **changes)
    assert check in checks(folder)


def test_a_filtered_walk_that_is_missing(copy, checks):
    folder = copy(RANGE)
    with PerfData(folder / "perf.data") as data:
        data.drop(data.records(AUXTRACE)[0])
    assert "filtered-walk" in checks(folder)


def without_a_line(text, word):
    lines = text.splitlines(keepends=True)
    holders = [index for index, line in enumerate(lines) if word in line]
    del lines[holders[len(holders) // 2]]
    return "".join(lines)


def with_stacks_reversed(text):
    return "\n".join(" ".join(reversed(line.split())) for line in text.splitlines())


@pytest.mark.parametrize("name, view, spoil", [
    (PERIOD, "instructions", lambda text: without_a_line(text, "[")),
    (STACKS, "branch-stacks", with_stacks_reversed),
    (STACKS, "inject", lambda text: ""),
    (REPORTS, "dump", lambda text: without_a_line(text, "Idx:")),
    (REPORTS, "report-cpu", lambda text: re.sub(r"(?m)^( *)(\d+) ", r"\g<1>1\2 ", text)),
])
def test_a_view_that_is_wrong(copy, checks, name, view, spoil):
    folder = copy(name)
    output = folder / f"perf-{view}.txt"
    output.write_text(spoil(output.read_text()))
    assert checks(folder).keys() == {f"perf-{view}"}


@pytest.mark.parametrize("pattern, wrong, message", [
    (" call ", " jmp ", "is a 'call', but perf calls it 'jmp'"),
    (" jcc ", " ", "is a 'jcc', but perf calls it ''"),
    (r"\d+/(\d+)", r"\1/\1", "is in process"),
    (r"(\d+\.\d+:)", r"1\1", "but the session ran from"),
    (" insn: .*", "", "but perf shows ''"),
    ("=>", "", "no sample is of a walk"),
])
def test_a_branch_sample_with_a_wrong_field(copy, checks, pattern, wrong, message):
    folder = copy(FIELDS)
    output = folder / "perf-sample-fields.txt"
    output.write_text(re.sub(pattern, wrong, output.read_text()))
    assert message in checks(folder)["perf-sample-fields"]


def test_an_extra_session_is_judged_too(copy, checks):
    folder = copy(SYSFS)
    with PerfData(folder / "sessions/early/perf.data") as data:
        for record in data.records(AUX):
            data.put("Q", record.start + FLAGS_AT, 0)
    assert checks(folder)["no-loss-flag"].startswith("session 'early': ")


def test_a_step_that_the_kernel_answers_wrongly(auxrig, tmp_path):
    scenario = tmp_path / "answers.toml"
    scenario.write_text("""\
about = "Neither answer is the one that is asked for."
boards = "etr-4"
record = { event = "cs_etm//u", mode = "per-thread" }
expect = { golden = "walk" }
[workload]
name = "walk"
steps = [
  "start",
  { walk = "first" },
  "stop",
  { read = "/sys/bus/coresight/devices/{sink}/enable_sink", text = "1" },
  { write = "/sys/bus/coresight/devices/{sink}/enable_sink", text = "1", error = "EBUSY" },
]
""")
    run = auxrig("run", scenario, "--out", tmp_path / "out")
    assert run.returncode == 1
    assert "/tmc_etr0/enable_sink reads '0', and not '1'" in run.stdout
    assert "must fail with EBUSY, but it worked" in run.stdout


def test_the_session_that_failed_is_named_before_those_that_it_cut_short(copy, checks):
    folder = copy(SYSFS)
    for session, changes in ((folder, {"unfinished": "no answer"}),
                             (folder / "sessions/early", {"record_status": {"code": 1}})):
        file = session / "manifest.json"
        file.write_text(json.dumps({**json.loads(file.read_text()), **changes}))
    assert list(checks(folder)) == ["record-failed", "unfinished"]
