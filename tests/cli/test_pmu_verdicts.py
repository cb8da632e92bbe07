"""Each way of spoiling a real run of SPE, PTT or PMCU must fail it, by the right check."""

import json
import re
import shutil
import struct

import pytest

from perf_data import AUX, AUXTRACE, PerfData

SPE = "arm_spe.injected.per-cpu.spe-4"
SPE_FIELDS = "arm_spe.memory_fields.per-cpu.spe-4"
PTT = "hisi_ptt.inbound_8dw.system-wide.ptt-4"
PMCU = "hisi_pmcu.clusters.system-wide.pmcu-12"

# Where the virtual board's SPE records have their fields.
RECORD, PC, THREAD, OPERATION, ADDRESS, TIME = 64, 1, 10, 14, 26, 56
ENTRY = 32


@pytest.fixture(scope="module")
def recorded(auxrig, tmp_path_factory):
    out = tmp_path_factory.mktemp("recorded")
    run = auxrig("run", SPE, SPE_FIELDS, PTT, PMCU, "--out", out)
    assert run.returncode == 0, run.stdout + run.stderr
    return out


class Run:
    def __init__(self, auxrig, folder):
        self.auxrig = auxrig
        self.folder = folder

    def capture(self):
        return PerfData(self.folder / "perf.data")

    def first(self, **fields):
        """The first decoded record of the workload's round that has these fields."""
        decoded = self.auxrig("decode", self.folder / "perf.data", "--json",
                              "--symfs", self.folder / "symfs")
        return next(event for event in map(json.loads, decoded.stdout.splitlines())
                    if event["pc"].startswith("auxrig_round") and fields.items() <= event.items())

    def edit(self, name, change):
        file = self.folder / name
        before = file.read_text()
        file.write_text(change(before))
        assert file.read_text() != before

    def judge(self):
        judged = self.auxrig("judge", self.folder, "--format", "json")
        [self.result] = json.loads(judged.stdout)["results"]
        return {finding["check"] for finding in self.result["findings"]}

    def failures(self):
        checks = self.judge()
        assert self.result["status"] == "fail"
        return checks

    def on_silicon(self):
        self.edit("case.json", lambda text: text.replace('"emulated": true', '"emulated": false'))


@pytest.fixture
def copy_of(auxrig, recorded, tmp_path):
    return lambda name: Run(auxrig, shutil.copytree(recorded / name, tmp_path / name))


@pytest.mark.parametrize("name", [SPE, PTT, PMCU])
def test_a_true_run_passes_by_the_rules_for_silicon_too(copy_of, name):
    run = copy_of(name)
    run.on_silicon()
    assert run.judge() == set() and "capture" in run.result["witnesses"]


@pytest.mark.parametrize("silicon", [False, True])
@pytest.mark.parametrize("kind, form, field, added, check", [
    ("LD GP-REG", "Q", PC, 0x100000, "spe-false-record"),  # no instruction is there
    ("LD GP-REG", "B", OPERATION + 1, 1, "spe-false-record"),  # it becomes a store
    ("ST GP-REG", "Q", ADDRESS, 64, "spe-false-record"),
    ("ST GP-REG", "Q", ADDRESS, 256, "wrong-cpu"),  # the row of the next CPU's walk
    ("B IND", "Q", ADDRESS, 4, "spe-false-record"),
    ("B IND", "B", OPERATION + 1, 1, "spe-false-record"),  # it becomes conditional
    ("B IND", "I", THREAD, 1, "wrong-thread"),
    ("B IND", "Q", TIME, 1 << 32, "spe-time"),
    ("B IND", "Q", PC, 1 << 61, "kernel-in-user-trace"),
])
def test_a_false_spe_record(copy_of, kind, form, field, added, check, silicon):
    run = copy_of(SPE)
    if silicon:
        run.on_silicon()
    at = run.first(type=kind, cpu=0)["offset"] + field
    with run.capture() as data:
        data.put(form, at, data.get(form, at) + added)
    assert check in run.failures()


def test_one_spe_record_too_few(copy_of):
    run = copy_of(SPE)
    at = run.first(cpu=2)["offset"]
    with run.capture() as data:
        data.bytes[at:at + RECORD] = bytes(RECORD)
    assert run.failures() == {"spe-count"}
    assert "247 records are of 1 walk, but the period makes 248" in run.result["message"]


@pytest.mark.parametrize("view, pattern, replacement, check", [
    ("inject", r"(memory:\s+)\w+", r"\g<1>0", "perf-spe-address"),
    ("inject", r"(?s).*", "", "perf-spe-missing"),
    ("samples", r"\[002\]", "[001]", "perf-wrong-cpu"),
    ("samples", r"\A.*\n", r"\g<0>\g<0>", "perf-spe-invented"),
])
def test_a_perf_that_misreads_spe(copy_of, view, pattern, replacement, check):
    run = copy_of(SPE)
    run.edit(f"perf-{view}.txt", lambda text: re.sub(pattern, replacement, text))
    assert run.failures() == {check} and run.result["blame"] == "perf-decode"


@pytest.mark.parametrize("index", [0, 100, -1])
def test_a_dropped_tlp(copy_of, index):
    run = copy_of(PTT)
    with run.capture() as data:
        [chunk], [aux] = data.records(AUXTRACE), data.records(AUX)
        start = chunk.start + chunk.size
        end = start + chunk.payload
        at = range(start, end, ENTRY)[index]
        data.bytes[at:end] = data.bytes[at + ENTRY:end] + bytes(ENTRY)
        data.put("Q", aux.start + 16, chunk.payload - ENTRY)
    (run.folder / "ledger.json").unlink()  # it would not know of a TLP that the hardware dropped
    assert run.failures() == {"ptt-dropped"}


def test_a_tlp_of_another_type_fails_on_silicon_too(copy_of):
    run = copy_of(PTT)
    run.on_silicon()
    with run.capture() as data:
        [chunk] = data.records(AUXTRACE)
        data.put("B", chunk.start + chunk.size + 11, 0x20)  # the first write becomes a read
    assert run.failures() == {"ptt-filter"}


def test_ptt_records_with_no_time(copy_of):
    run = copy_of(PTT)
    with run.capture() as data:
        [aux] = data.records(AUX)
        data.put("Q", aux.start + 40, 0)
    assert run.failures() == {"ptt-no-time"}


def test_a_perf_that_misreads_8dw(copy_of):
    run = copy_of(PTT)
    run.edit("perf-dump.txt", lambda text: text.replace("Header DW1", "Header DW2", 1))
    assert run.failures() == {"perf-ptt-fields"} and run.result["blame"] == "perf-decode"


def swap_slots(run, one, other):
    with run.capture() as data:
        chunks = data.records(AUXTRACE)
        _, counters, slots, _, size = struct.unpack_from(
            "<5I", data.bytes, chunks[0].start + chunks[0].size)
        for chunk in chunks:
            start = chunk.start + chunk.size
            for at in range(start + chunk.payload % size, start + chunk.payload, size):
                for width in [4, 4] + [8] * (counters + 1):
                    a, b = (slice(at + s * width, at + (s + 1) * width) for s in (one, other))
                    data.bytes[a], data.bytes[b] = data.bytes[b], data.bytes[a]
                    at += slots * width


@pytest.mark.parametrize("silicon, slots, checks", [
    (False, (1, 2), {"pmcu-count", "wrong-cpu"}),  # CPUs 8 and 1
    (True, (1, 2), {"wrong-cpu"}),
    (True, (4, 6), {"wrong-cpu"}),  # CPUs 2 and 3
    (True, (7, 9), {"pmcu-absent-cpu", "missing-walk"}),  # CPU 11, and a slot with no CPU
])
def test_two_swapped_pmcu_cpus(copy_of, silicon, slots, checks):
    run = copy_of(PMCU)
    if silicon:
        run.on_silicon()
    swap_slots(run, *slots)
    assert checks <= run.failures()


def test_pmcu_counts_other_events(copy_of):
    run = copy_of(PMCU)
    run.edit("case.json", lambda text: text.replace("0x10 0x11", "0x11 0x10"))
    assert run.failures() == {"pmcu-header"}


@pytest.mark.parametrize("pattern, wrong", [
    ("tlb-miss", "llc-miss"),
    (r"(?m)\w+$", "0"),
    (r"2 \|OP LOAD", "4 |OP STORE"),
    (r"\.\d", "."),
    (r"\A.*\n", ""),
    (r"\A", "noise\n"),
], ids=["event", "physical-address", "direction", "time", "missing", "no-sample"])
def test_a_memory_sample_with_a_wrong_field(copy_of, pattern, wrong):
    run = copy_of(SPE_FIELDS)
    run.edit("perf-sample-fields.txt", lambda text: re.sub(pattern, wrong, text))
    assert run.failures() == {"perf-sample-fields"}


def test_a_record_without_its_context(copy_of):
    run = copy_of(SPE)
    start = run.first()["offset"]
    with run.capture() as data:
        data.bytes[start + THREAD - 1:start + THREAD + 4] = bytes(5)
    assert "spe-context" in run.failures()
