"""The SPE, PTT and PMCU decoders, on bytes whose meaning is known from elsewhere."""

import json
import struct

import pytest

USER = 1 << 63
PC = struct.pack("<BQ", 0xb0, USER | 0x4000)
RECORD = PC + bytes.fromhex("4800 4202 01")

# From a Kunpeng 930.
FOUR_DW = bytes.fromhex("68872094") + bytes(12)
EIGHT_DW = bytes.fromhex(
    "ffffffff 00000000 08200060 ff020001 20080000 10e744ab 00000000 2aa81e01"
    "ffffffff 00000000 01000060 0f1e0001 04000000 40008102 00000000 ee020000")

# From the RFC's example.
PMCU_HEADER = bytes.fromhex(
    "00004000 04000000 08000000 00000000 80010000 01000000 04000000 10000000"
    "11000000 12000000 13000000 00000000")


@pytest.fixture
def raw(auxrig, tmp_path):
    """Runs a command on one or two runs of bare AUX bytes."""

    def run(command, kind, *words):
        files = []
        for data in [word for word in words if not isinstance(word, str)]:
            files.append(tmp_path / str(len(files)))
            files[-1].write_bytes(data)
        return auxrig(command, "--raw", kind, *files, *[w for w in words if isinstance(w, str)])

    return run


def events(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def has(event, **fields):
    return {key: event.get(key) for key in fields} == fields


@pytest.mark.parametrize("name", ["quipper-2rec", "spe-b1-ts0", "spe-b1-ts1"])
def test_spe_packets_are_the_reference_ones(auxrig, corpus, name):
    result = auxrig("decode", "--raw=spe", "--packets", "--json", corpus / f"spe/{name}.raw")
    expected = (corpus / f"spe/{name}.expected.txt").read_text().splitlines()
    assert [event["text"] for event in events(result)] == expected


def test_spe_records_are_the_reference_ones(auxrig, corpus):
    load, branch = events(auxrig("decode", "--raw=spe", "--json", corpus / "spe/quipper-2rec.raw"))
    assert has(load, kind="spe", op="load", pc="0xffffba66eda1c2d0", el=2, tid=0x5f80,
               address="0xffff0e3703096b28", latency=12, issue_latency=4, translation_latency=1,
               source=0, time=44731163950, events="RETIRED L1D-ACCESS TLB-ACCESS")
    assert has(branch, op="branch", type="B COND", target="0xffffba66edefb0e4", tid=0xe)


@pytest.mark.parametrize("packet, text", [
    ("4801", "OTHER COND-SELECT"),
    ("483e", "SVE-OTHER EVLEN 256 FP PRED"),
    ("491f", "ST AT EXCL AR"),
    ("4904", "LD SIMD-FP"),
    ("4925", "ST MEMSET"),
    ("499c", "LD EVLEN 64 PRED SG"),
    ("4a16", "B IND GCS CR-RET"),
    ("4b07", "OP-TYPE 0x7 (3)"),
    ("6201080600", "EV EXCEPTION-GEN ALIGNMENT SVE-PARTIAL-PRED SVE-EMPTY-PRED"),
    ("530b01", "DATA-SOURCE 267"),
    ("642a000000", "CONTEXT 0x2a el1"),
    ("b3 00100000000000c5", "PA 0x1000 ns=1 ch=1 pat=5"),
    ("b4 00100000000000a0", "PBT 0x1000 el1 ns=1"),
    ("21b11000000000000000", "ADDR 0x10 (9)"),
    ("20990500", "LAT 5 ISSUE"),
    ("23000000000000 4202", "EV RETIRED"),  # after an Alignment packet
])
def test_spe_packet(raw, packet, text):
    result = raw("decode", "spe", PC + bytes.fromhex(packet) + b"\1", "--packets", "--json")
    assert [event["text"] for event in events(result)] == ["PC 0x4000 el0 ns=1", text, "END"]


@pytest.mark.parametrize("spoiled, detail", [
    (PC + b"\xff\x12", "no packet starts with 0xff"),
    (PC + bytes.fromhex("4800"), "a record has no end"),
    (bytes.fromhex("4800 01"), "a record has no PC"),
])
def test_spe_goes_on_after_a_bad_record(raw, spoiled, detail):
    data = RECORD + spoiled + RECORD
    before, gap, after = events(raw("decode", "spe", data, "--json"))
    assert has(gap, cause="decoder-error", detail=detail, bytes=len(spoiled))
    assert (before["offset"], after["offset"]) == (0, len(RECORD + spoiled))
    assert raw("check", "spe", data).returncode == 1


def test_4dw_has_the_documented_layout(raw):
    [entry] = events(raw("decode", "ptt", FOUR_DW, "--json"))
    assert has(entry, kind="ptt", layout="4DW", tlp="CplD", format=2, type=0xa, t9=0, t8=0, th=0,
               so=1, length=0x10, ticks=0x768)


def test_8dw_has_the_whole_header(raw):
    first, second = events(raw("decode", "ptt", EIGHT_DW, "--json"))
    assert has(first, layout="8DW", tlp="MWr", length=8, requester="01:00.0", tag=2, prefix="0x0",
               address="0x820ab44e710", ticks=0x11ea82a)
    assert has(second, header="60000001 01001e0f 00000004 02810040", ticks=0x2ee)


@pytest.mark.parametrize("data, invariant", [
    (EIGHT_DW[:40], "decoder-error"),
    (b"\0\0\0\0" + EIGHT_DW[4:], "decoder-error"),
    (bytes.fromhex("0000003e") + bytes(12), "reserved-tlp"),
])
def test_check_finds_a_bad_entry(raw, data, invariant):
    result = raw("check", "ptt", data, "--json")
    assert [each["invariant"] for each in json.loads(result.stdout)["findings"]] == [invariant]
    assert result.returncode == 1


def test_pmcu_reads_the_rfcs_example(raw):
    data = bytearray(PMCU_HEADER.ljust(0x9630, b"\0"))
    for offset, value in ((0x50, 0xba), (0x98, 1), (0xd0, 0xd614)):
        struct.pack_into("<I", data, offset, value)
    assert json.loads(raw("decode", "pmcu", data, "--summary", "--json").stdout)["records"] == 100
    first = events(raw("decode", "pmcu", data, "--json"))[:8]
    assert has(first[0], kind="pmcu", cpu=0, context_el2=0xba, events=[0x10, 0x11, 0x12, 0x13])
    assert (first[5]["counts"], first[4]["counts"]) == ([1, 0, 0, 0], [0, 0xd614, 0, 0])
    assert json.loads(raw("info", "pmcu", data, "--json").stdout)["pmcu"]["chunk_bytes"] == 4 << 20


def test_pmcu_clusters_vary_fastest_and_samples_skip_the_gap(raw):
    header = struct.pack("<8I", 1300, 1, 32, 1, 512, 1, 1, 0x11)
    sample = bytes(256) + struct.pack("<32Q", *range(32))
    data = (header + 2 * sample).ljust(1300, b"\xee") + sample
    readings = events(raw("decode", "pmcu", data, "--json"))
    by_slot = sorted(readings[64:], key=lambda reading: reading["counts"])
    assert [reading["cpu"] for reading in by_slot[:6]] == [0, 8, 16, 24, 1, 9]
    assert len(readings) == 96 and has(readings[-1], sample=2, cycles=None, offset=1300)


@pytest.mark.parametrize("offset, value, cause", [
    (0, 0x100, "chunks of 256 bytes, too few"),
    (4, 0, "claims 0 counters"),
    (4, 9, "claims 9 counters"),
    (8, 12, "claims 12 CPU slots"),
    (8, 1 << 31, "CPU slots"),
    (12, 2, "mode is 2"),
    (16, 0, "sub-samples of 0 bytes, but 8 CPU slots and 4 counters make 384"),
    (20, 0x40000001, "sub-samples of 4 counters, but 4 events"),
    (24, 0xffffffff, "claims 4294967295 events"),
])
def test_a_pmcu_header_that_lies_is_named(raw, offset, value, cause):
    data = bytearray(PMCU_HEADER + bytes(0x180))
    struct.pack_into("<I", data, offset, value)
    result = raw("decode", "pmcu", data)
    assert (result.returncode, result.stdout) == (2, "")
    assert "offset 0x0: bad PMCU header: " in result.stderr and cause in result.stderr
    assert raw("check", "pmcu", data).returncode == 1


def test_a_pmcu_header_that_is_cut_short_is_named(raw):
    assert "the AUX data ends after 32 bytes" in raw("info", "pmcu", PMCU_HEADER[:32]).stderr


def test_diff_ignores_time_and_shows_the_first_other_record(raw):
    assert raw("diff", "ptt", EIGHT_DW, EIGHT_DW[:-4] + bytes(4)).returncode == 0
    result = raw("diff", "ptt", EIGHT_DW + EIGHT_DW, EIGHT_DW + EIGHT_DW[32:])
    assert result.returncode == 1 and "first divergence at record 3" in result.stdout
    assert raw("diff", "spe", RECORD, RECORD + b"\xff").returncode == 1
    assert raw("diff", "spe", bytes(8), bytes(8)).returncode == 2


def test_diff_tells_kinds_of_data_apart(auxrig, corpus):
    result = auxrig("diff", *(corpus / f"prototype/{name}-per-cpu.data" for name in ("spe", "etr")))
    assert result.returncode == 1 and "Arm SPE, and B's is CoreSight" in result.stdout
