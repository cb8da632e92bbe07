"""What a verdict says beyond which check failed, and what must not turn a run red."""

import json
import os
import re
import tomllib
from fnmatch import fnmatch

import pytest

from faults_of_coresight import zero_trace
from provision import stock
from spoiling import ETR, KERNEL, PMCU, PTT, RANGE, SPE, TRBE, Run

UNRELATED = ["<4>[ 9.0] WARNING: CPU: 1 PID: 9 at net/core/dev.c:1 xmit+0x8/0x40 [nic]",
             "<4>[ 9.0] Modules linked in: nic coresight_tmc coresight",
             "<4>[ 9.0] CPU: 1 PID: 9 Comm: sshd Not tainted",
             "<4>[ 9.0] ---[ end trace 0000000000000000 ]---"]


def scenario(file, record, workload="", expect="", board="etr-4"):
    file.write_text(f'about = "A test."\nboards = "{board}"\n[record]\n{record}\n'
                    f'[workload]\nname = "walk"\n{workload}\n[expect]\ngolden = "walk"\n{expect}\n')
    return file


def only_result(out):
    [result] = json.loads((out / "results.json").read_text())["results"]
    return result


def test_a_golden_from_a_compressed_etr_judges_a_plain_trbe(source, copy_of):
    boards = source / "fixtures/boards"
    assert json.loads((source / "golden/walk/case.json").read_text())["machine"]["name"] == "etr-4"
    assert "plain" in (boards / "trbe-4.toml").read_text()
    assert "plain" not in (boards / "etr-4.toml").read_text()
    etr, trbe = (copy_of(name).judge("--require=truth,capture,perf,kernel") for name in (ETR, TRBE))
    assert (etr["status"], trbe["status"]) == ("pass", "pass")
    assert etr["branches"] == trbe["branches"] > 0


def test_a_pass_lists_the_checks_that_apply_and_no_others(copy_of):
    outcomes = copy_of(ETR).judge()["outcomes"]
    assert set(outcomes.values()) == {"passed"}
    assert {"diverged-walk", "perf-diverged-walk", "ledger-head"} <= outcomes.keys()
    assert not {"spe-count", "stale-trace", "perf-dump", "not-refused"} & outcomes.keys()


@pytest.mark.parametrize("name", [ETR, SPE, PTT, PMCU])
def test_on_silicon_a_true_run_passes_and_says_what_was_not_checked(copy_of, name):
    run = copy_of(name)
    run.on_silicon()
    result = run.judge()
    assert result["status"] == "pass" and "capture" in result["witnesses"]
    assert result["outcomes"]["hardware-rule"] == "only a virtual board shows this"


def test_the_checks_after_a_failure_are_not_run_and_say_why(copy_of):
    run = copy_of(ETR)
    zero_trace(run)
    result = run.judge()
    assert result["outcomes"]["perf-script"] == "perf is held only to a capture that is right"
    assert "perf" not in result["witnesses"]
    run.change("manifest.json", record_status={"code": 1})
    assert run.judge()["outcomes"]["missing-walk"] == "perf record exited with status 1"


def test_without_the_ledger_the_rest_is_judged(copy_of):
    run = copy_of(ETR)
    run.change("ledger.json", absent="the kernel has no BTF")
    result = run.judge()
    assert result["status"] == "pass" and "ledger" not in result["witnesses"]
    assert result["outcomes"]["path-leaked"] == "the ledger did not run: the kernel has no BTF"


def test_a_function_that_a_patch_renamed_fails_nothing(copy_of):
    run = copy_of(RANGE)
    run.change("ledger.json", calls={}, unwatched=["etm_addr_filters_sync"])
    run.change("case.json", "software", kernel_patched=True)
    result = run.judge()
    assert result["status"] == "pass" and "could not watch" in result["outcomes"]["not-reached"]


def test_on_silicon_only_the_scenarios_own_warnings_count(copy_of):
    run = copy_of(ETR)
    run.append("kernel.log", *UNRELATED, "<3>[ 9.1] usb 1-1: device not accepting address")
    run.change("manifest.json", taint="W")
    assert run.judge()["status"] == "fail"
    run.on_silicon()
    result = run.judge()
    assert result["status"] == "pass" and "xmit+0x8" in result["notes"][0]
    run.append("kernel.log", *(line.replace("0x8", "0xc").replace("sshd", "perf")
                               for line in UNRELATED))
    assert list(run.judge()["found"]) == ["kernel-warning"]


def test_a_kernel_warning_stays_text(auxrig, copy_of):
    folder = copy_of(ETR).folder
    with open(folder / "kernel.log", "ab") as log:
        log.write(b"<4>[    9.000000] WARNING: CPU: 1 at tmc.c:1 \x1b[2J\xff\n")
    text = auxrig("judge", folder).stdout
    assert "tmc.c:1 \\x1b[2J" in text
    assert f"folder: {folder}\n" in text and f"auxrig run {ETR}" in text


def test_a_drivers_message_that_the_board_calls_for_is_no_fault(copy_of):
    run = copy_of(ETR)
    run.append("kernel.log", "<4>[    9.000000] arm_trbe: TRBE is not implemented on cpu 0")
    assert run.judge()["status"] == "pass"


def test_an_interrupt_may_be_shown_as_leaving_and_entering_at_one_instruction(copy_of):
    run = copy_of(KERNEL)
    run.substitute("perf-script.txt", r"(?m)^(.*\]) +\w+ => +(\w{12})$",
                   r"\g<0>\n\1 \2 => 0\n\1 0 => \2")
    assert run.judge()["status"] == "pass"


def test_a_spoilt_folder_is_bad_input(auxrig, copy_of):
    folder = copy_of(ETR).folder
    (folder / "case.json").write_text("[" * 100000)
    run = auxrig("judge", folder)
    assert run.returncode == 2 and "case.json: nested more than" in run.stderr


def test_a_step_that_the_kernel_answers_wrongly(auxrig, tmp_path):
    sink = "/sys/bus/coresight/devices/{sink}/enable_sink"
    steps = (f'steps = ["start", {{ walk = 0 }}, "stop", {{ read = "{sink}", text = "1" }},'
             f'{{ write = "{sink}", text = "1", error = "EBUSY" }}]')
    file = scenario(tmp_path / "answers.toml", 'event = "cs_etm//u"\nmode = "per-thread"', steps)
    run = auxrig("run", file, "--out", tmp_path / "out")
    assert run.returncode == 1
    assert "/tmc_etr0/enable_sink reads '0', and not '1'" in run.stdout
    assert "must fail with EBUSY, but it worked" in run.stdout


def test_a_range_with_no_branch_inside_it_is_judged_by_its_entries(auxrig, tmp_path):
    record = 'event = "cs_etm//u"\nmode = "per-thread"\nfilter = { range = "leaf" }'
    out = tmp_path / "out"
    assert auxrig("run", scenario(tmp_path / "leaf.toml", record), "--out", out).returncode == 0
    run = Run(auxrig, out / only_result(out)["name"])
    zero_trace(run)
    assert "entered the filter's range at leaf+0x0" in run.judge()["found"]["filtered-walk"]


@pytest.mark.nightly
def test_kernel_trace_is_followed_across_the_trampoline_of_kpti(auxrig, tmp_path):
    done = auxrig("run", "kernel_trace", "interrupts", "--out", tmp_path,
                  env={**os.environ, "AUXRIG_KERNEL_ARGS": "kpti=on"})
    assert done.returncode == 0, done.stdout


# Known failures.

def on_wrong_cpus(run, version):
    run.change("case.json", "software", stock_perf="", perf_version=version)
    run.substitute("perf-script.txt", r"\[\d+\]", "[000]")
    return run.judge()


def test_a_bug_is_excused_only_in_the_versions_that_have_it(copy_of):
    run = copy_of(TRBE)
    assert on_wrong_cpus(run, "6.1.0")["known_failures"] == ["raw-trace-wrong-cpu"]
    run.change("case.json", "software", perf_version="6.12.95")
    result = run.judge()
    assert result["status"] == "fail" and "fixed in 6.7" in result["notes"][0]


def test_a_bug_of_raw_trace_excuses_nothing_on_an_etr(copy_of):
    assert on_wrong_cpus(copy_of(ETR), "6.1.0")["status"] == "fail"


@pytest.mark.parametrize("version", ["6.1.0", "6.12.95"])
def test_a_bug_of_many_cpus_excuses_nothing_on_four(copy_of, version):
    run = copy_of(ETR)
    run.change("case.json", "software", stock_kernel="", kernel_version=version)
    run.append("board.log", "rule etm3 reserved-trace-id 0x70")
    assert run.judge()["status"] == "fail"


def test_a_bug_of_mixed_sinks_excuses_nothing_on_a_board_with_one(copy_of):
    run = copy_of(RANGE)
    run.append("kernel.log", "<4>[ 9.0] WARNING: CPU: 0 at a.c:1 tmc_enable_etr_sink+0x8/0x9")
    result = run.judge()
    assert (result["status"], result["known_failures"]) == ("fail", [])


def test_a_users_scenario_that_meets_a_known_bug_points_to_it(auxrig, tmp_path):
    file = scenario(tmp_path / "mine.toml", 'event = "cs_etm//"\nmode = "per-thread"')
    done = auxrig("run", file, "--out", tmp_path / "out")
    assert done.returncode == 1 and "auxrig explain el1-kernel-as-guest" in done.stdout
    assert "timestamps" not in done.stdout


def listed(value):
    return value if isinstance(value, list) else [value]


def test_a_known_failure_covers_its_scenario_on_a_real_board(source):
    sweeps = {file.stem for file in source.glob("fixtures/scenarios/*/*.toml")
              if "sweep =" in file.read_text()}
    for file in (source / "fixtures/expectations").glob("*.toml"):
        known = tomllib.loads(file.read_text())
        names = [name for listing in known["fails"] for name in listed(listing["results"])]
        globs = names + listed(known.get("may_fail", []))
        for name in names:
            if "*" not in name and name.split(".")[1] not in sweeps:
                real = name.rpartition(".")[0] + ".stranger"
                assert any(fnmatch(real, glob) for glob in globs), f"{file.name}: {real}"


def test_every_shipped_known_failure_is_narrow(auxrig, source):
    checks = {check["name"] for check in json.loads(auxrig("explain", "--json").stdout)["checks"]}
    for file in (source / "fixtures/expectations").glob("*.toml"):
        known = tomllib.loads(file.read_text())
        assert {"versions", "when"} <= known.keys(), file.name
        signature = listed(known["signature"])
        assert all({"says", "function"} & symptom.keys() for symptom in signature), file.name
        for symptom in signature + listed(known.get("consequences", [])):
            assert set(listed(symptom["check"])) <= checks, file.name
        for listing in known["fails"]:
            assert set(listed(listing["on"])) <= set(stock.SUITES), file.name


@pytest.mark.parametrize("name, words", [
    ("missing-walk", "is a check"), ("aux-offsets", "is a check"), ("xpass", "is a status"),
    ("static-trace-ids", r"from 5\.10, fixed in 6\.3(?s:.*)more than 48 CPUs(?s:.*)auxrig run"),
])
def test_explain(auxrig, name, words):
    done = auxrig("explain", name)
    assert done.returncode == 0 and re.search(words, done.stdout) and "Next" in done.stdout
    assert re.search(f"(?m)^{name} ", auxrig("explain").stdout)


def test_explain_knows_no_other_name(auxrig):
    done = auxrig("explain", "mising-walk")
    assert done.returncode == 2 and "did you mean 'missing-walk'?" in done.stderr
