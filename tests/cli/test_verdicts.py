"""Each way of spoiling a real run must fail it, at the right place."""

import json
import os
import re
import shutil

import pytest

from perf_data import AUX, AUXTRACE, HW_ID, PerfData

ETR = "cs_etm.migrating.per-cpu.etr-4"
TRBE = "cs_etm.migrating.per-cpu.trbe-4"
ATOM_NOT_TAKEN, ATOM_TAKEN = 0xf6, 0xf7


@pytest.fixture(scope="module")
def recorded(auxrig, tmp_path_factory):
    out = tmp_path_factory.mktemp("recorded")
    run = auxrig("run", ETR, TRBE, "--out", out, "--require", "truth,capture,perf,kernel")
    assert run.returncode == 0, run.stdout + run.stderr
    return out


@pytest.fixture
def trbe(recorded, tmp_path):
    return shutil.copytree(recorded / TRBE, tmp_path / TRBE)


@pytest.fixture
def etr(recorded, tmp_path):
    return shutil.copytree(recorded / ETR, tmp_path / ETR)


@pytest.fixture
def failure(auxrig):
    """Judges a folder that must fail, and gives the blame and each check's text."""

    def judge(folder, *options):
        run = auxrig("judge", folder, "--format", "json", *options)
        [result] = json.loads(run.stdout)["results"]
        assert (run.returncode, result["status"]) == (1, "fail"), run.stderr
        return result["blame"], {finding["check"]: finding["message"] + "\n" + finding["detail"]
                                 for finding in result["findings"]}

    return judge


def edit_json(file, **changes):
    file.write_text(json.dumps({**json.loads(file.read_text()), **changes}))


def window_branches(auxrig, folder, cpu):
    decoded = auxrig("decode", folder / "perf.data", "--symfs", folder / "symfs", "--json")
    branches = [event for event in map(json.loads, decoded.stdout.splitlines())
                if event["kind"] == "branch" and event["cpu"] == cpu]
    targets = [branch["to"] for branch in branches]
    return branches[targets.index("auxrig_window_begin+0x0"):targets.index("auxrig_window_end+0x0")]


def test_a_golden_from_a_compressed_etr_judges_a_plain_trbe(source, recorded):
    boards = source / "fixtures/boards"
    assert json.loads((source / "golden/walk/case.json").read_text())["machine"]["name"] == "etr-4"
    assert "plain" in (boards / "trbe-4.toml").read_text()
    assert "plain" not in (boards / "etr-4.toml").read_text()
    etr, trbe = json.loads((recorded / "results.json").read_text())["results"]
    assert (etr["status"], trbe["status"]) == ("pass", "pass")
    assert etr["branches"] == trbe["branches"] > 0


def test_one_flipped_branch(auxrig, failure, trbe):
    branches = window_branches(auxrig, trbe, cpu=2)
    index, branch = next((index, branch) for index, branch in enumerate(branches)
                         if branch["from"] == "spin+0x8")
    with PerfData(trbe / "perf.data") as data:
        assert data.bytes[branch["offset"]] == ATOM_TAKEN
        data.bytes[branch["offset"]] = ATOM_NOT_TAKEN
    blame, checks = failure(trbe)
    assert blame == "unknown"
    assert f"walk:spin+0x8, branch {index + 1} of the walk of seed 2 on CPU 2" \
        in checks["diverged-walk"]
    text = auxrig("judge", trbe).stdout
    assert f"folder: {trbe}\n" in text and f"auxrig run {TRBE} --require=truth" in text


@pytest.mark.parametrize("kind", [AUX, AUXTRACE])
def test_one_dropped_record(failure, trbe, kind):
    with PerfData(trbe / "perf.data") as data:
        size_at = 16 if kind == AUX else 8
        records = data.records(kind, cpu=1)
        data.drop(max(records, key=lambda one: data.get("Q", one.start + size_at)))
    _, checks = failure(trbe)
    assert all("CPU 1" in text for text in checks.values())
    assert ("missing-walk" in checks) == (kind == AUXTRACE)


@pytest.mark.parametrize("board, kinds", [("etr", [HW_ID]), ("trbe", [HW_ID, AUX, AUXTRACE])])
def test_two_swapped_cpus(request, failure, board, kinds):
    folder = request.getfixturevalue(board)
    with PerfData(folder / "perf.data") as data:
        for record in data.records(*kinds, cpu=1) + data.records(*kinds, cpu=3):
            data.put("I", record.cpu_at, 4 - data.get("I", record.cpu_at))
    _, checks = failure(folder)
    assert "gives the walk of seed 1 on CPU 1 to CPU 3" in checks["wrong-cpu"]
    assert "on CPU 1,3)" in checks["wrong-cpu"]
    assert "on CPU 1,3)" in checks["trace-id-programmed"]


@pytest.mark.parametrize("board", ["etr", "trbe"])
def test_an_empty_trace(request, failure, board):
    folder = request.getfixturevalue(board)
    with PerfData(folder / "perf.data") as data:
        for record in data.records(AUX, AUXTRACE):
            data.drop(record)
    assert "seed 0 on CPU 0 (9 such walks, on CPU 0-3)" in failure(folder)[1]["missing-walk"]


def test_a_format_flag_that_belies_the_sink(failure, trbe):
    with PerfData(trbe / "perf.data") as data:
        record = max(data.records(AUX, cpu=3), key=lambda one: data.get("Q", one.start + 16))
        data.put("Q", record.start + 24, 0)
    blame, found = failure(trbe)
    assert f"{record.start:#x} is flagged formatted" in found["format-of-sink"]
    assert blame == "kernel"


def test_a_recorder_may_have_chosen_the_other_kind_of_sink(failure, trbe):
    with PerfData(trbe / "perf.data") as data:
        for record in data.records(AUX):
            data.put("Q", record.start + 24, 0)
    blame, found = failure(trbe)
    assert "format-of-sink" in found and blame == "unknown"


def test_a_trace_id_announced_twice_or_never(failure, trbe):
    with PerfData(trbe / "perf.data") as data:
        data.put("I", data.records(HW_ID, cpu=2)[0].cpu_at, 1)
    assert "CPU 1 is announced 2 times (on CPU 1-2)" in failure(trbe)[1]["trace-id-announcements"]


@pytest.mark.parametrize("line, check", [("discard etr0", "trace-discarded"),
                                         ("enable 2 0x14 -", "no-open-sink")])
def test_a_mishandled_sink_counts_only_if_a_walk_is_lost(auxrig, failure, etr, line, check):
    with open(etr / "board.log", "a") as log:
        print(line, file=log)
    assert auxrig("judge", etr).returncode == 0
    with PerfData(etr / "perf.data") as data:
        for chunk in data.records(AUXTRACE, cpu=2):
            start = chunk.start + chunk.size
            data.bytes[start:start + chunk.payload] = bytes(chunk.payload)
    blame, findings = failure(etr)
    assert blame == "kernel"
    assert {check, "missing-walk"} <= findings.keys()


def test_an_option_that_never_reached_the_trace_unit(auxrig, failure, etr):
    case, log = etr / "case.json", etr / "board.log"
    case.write_text(case.read_text().replace("cs_etm//", "cs_etm/cycacc=1,retstack=0/"))
    assert "'cycacc', but CPU 0-3 was traced without it" in failure(etr)[1]["option-ignored"]
    log.write_text(re.sub(r"(config \d) .*", r"\1 0x10", log.read_text()))
    assert auxrig("judge", etr).returncode == 0


def test_frames_that_two_cpus_were_given(failure, etr):
    with PerfData(etr / "perf.data") as data:
        def time(record):
            return data.get("Q", record.cpu_at - 8)

        first = data.records(AUX, cpu=1)[-1]
        second = next(record for record in data.records(AUX, cpu=2) if time(record) > time(first))
        size = min(data.get("Q", record.start + 16) for record in (first, second))
        for record in (first, second):
            data.put("Q", record.start + 16, size)
        old, new = data.trace_of(first), data.trace_of(second)
        data.bytes[new:new + size] = data.bytes[old:old + size]
    blame, findings = failure(etr)
    assert blame == "kernel"
    assert f"the same {size} bytes to CPU 1 and to CPU 2" in findings["trace-repeated"]


def test_flagged_loss_gives_no_verdict(auxrig, trbe):
    with PerfData(trbe / "perf.data") as data:
        record = max(data.records(AUX, cpu=1), key=lambda one: data.get("Q", one.start + 16))
        data.put("Q", record.start + 24, data.get("Q", record.start + 24) | 1)
        start = data.trace_of(record)
        size = data.get("Q", record.start + 16)
        data.bytes[start:start + size] = bytes(size)
    run = auxrig("judge", trbe)
    assert run.returncode == 3 and "[flagged-loss]" in run.stdout, run.stdout


@pytest.mark.parametrize("expected, check", [
    ({"described_cpus": [0, 1]}, "metadata-cpus"),
    ({"timestamps": False}, "timestamps"),
    ({"record_refusal": {"status": 234}}, "not-refused"),
])
def test_a_capture_that_is_not_what_was_asked_for(failure, etr, expected, check):
    planned = json.loads((etr / "case.json").read_text())
    edit_json(etr / "case.json", expected={**planned["expected"], **expected})
    assert list(failure(etr)[1]) == [check]


@pytest.mark.parametrize("manifest, check, blame", [
    ({"taint": "W"}, "kernel-taint", "kernel"),
    ({"leaked_references": {"coresight_tmc": 1}}, "module-reference", "kernel"),
    ({"record_status": {"signal": 11}}, "record-crash", "perf-record"),
    ({"record_status": None, "record_hung": True}, "record-hang", "perf-record"),
    ({"record_status": {"code": 1}}, "record-failed", "unknown"),
])
def test_trouble_that_the_agent_saw(failure, etr, manifest, check, blame):
    edit_json(etr / "manifest.json", **manifest)
    seen, checks = failure(etr)
    assert (seen, list(checks)) == (blame, [check])


def test_a_walk_on_the_wrong_thread(failure, etr):
    walks = json.loads((etr / "manifest.json").read_text())["walks"]
    walks[5]["tid"] += 1
    edit_json(etr / "manifest.json", walks=walks)
    assert "the walk of seed 5 on CPU 1" in failure(etr)[1]["wrong-thread"]


def test_a_kernel_warning_stays_text(auxrig, failure, etr):
    with open(etr / "kernel.log", "ab") as log:
        log.write(b"<4>[    9.000000] WARNING: CPU: 1 at tmc.c:1 \x1b[2J\xff\n")
    blame, checks = failure(etr)
    assert (blame, list(checks)) == ("kernel", ["kernel-warning"])
    assert "tmc.c:1 \\x1b[2J" in auxrig("judge", etr).stdout


def test_a_driver_error_counts_unless_the_board_calls_for_it(auxrig, failure, etr, trbe):
    for folder in etr, trbe:
        with open(folder / "kernel.log", "a") as log:
            log.write("<4>[    9.000000] arm_trbe: TRBE is not implemented on cpu 0\n")
    assert auxrig("judge", etr).returncode == 0
    assert list(failure(trbe)[1]) == ["driver-error"]


def test_a_branch_that_perf_misses(failure, etr):
    lines = (etr / "perf-script.txt").read_text().splitlines(keepends=True)
    begin = f"{json.loads((etr / 'manifest.json').read_text())['window_address']:x}"
    del lines[next(index for index, line in enumerate(lines) if line.split()[-1] == begin) + 2]
    (etr / "perf-script.txt").write_text("".join(lines))
    blame, checks = failure(etr)
    assert blame == "perf-decode"
    assert "walk:body+0x2c, branch 3 of the walk of seed 0" in checks["perf-diverged-walk"]


def test_a_required_witness_that_did_not_run(auxrig, failure, etr):
    (etr / "truth.bin").unlink()
    assert auxrig("judge", etr).returncode == 0
    assert list(failure(etr, "--require", "truth")[1]) == ["missing-witness"]


@pytest.mark.parametrize("name, kept_bytes, check", [
    ("board.log", 0, "unreadable-evidence"),
    ("kernel.log", None, "unreadable-evidence"),
    ("perf-script.txt", None, "unreadable-evidence"),
    ("truth.bin", 16, "truth-missing-walk"),
])
def test_missing_evidence_gives_no_verdict(auxrig, etr, name, kept_bytes, check):
    if kept_bytes is None:
        (etr / name).unlink()
    else:
        os.truncate(etr / name, kept_bytes)
    run = auxrig("judge", etr)
    assert run.returncode == 3 and f"[{check}]" in run.stdout, run.stdout


def test_a_lost_board_or_an_unfinished_agent_is_never_a_pass(auxrig, failure, etr, trbe):
    edit_json(etr / "ending.json", board="lost")
    assert auxrig("judge", etr).returncode == 3
    edit_json(trbe / "manifest.json", complete=False)
    assert list(failure(trbe)[1]) == ["timeout"]


def test_a_refusal_by_the_kernel_is_not_one_by_perf(auxrig, failure, etr):
    edit_json(etr / "case.json", expected={"record_refusal": {"status": 234}})
    edit_json(etr / "manifest.json", record_status={"code": 234})
    assert auxrig("judge", etr).returncode == 0
    (etr / "perf-record.log").write_text("failed to mmap with 22 (Invalid argument)\n")
    assert failure(etr)[0] == "perf-record"


def test_a_bug_of_raw_trace_excuses_nothing_on_an_etr(auxrig, failure, etr, trbe):
    for folder in etr, trbe:
        edit_json(folder / "case.json", software={})
        script = folder / "perf-script.txt"
        script.write_text(re.sub(r"\[\d+\]", "[000]", script.read_text()))
    assert auxrig("judge", trbe).stdout.startswith("xfail")
    assert list(failure(etr)[1]) == ["perf-wrong-cpu"]


def test_a_spoilt_folder_is_bad_input(auxrig, etr):
    (etr / "case.json").write_text("[" * 100000)
    run = auxrig("judge", etr)
    assert run.returncode == 2 and "case.json: nested more than" in run.stderr
