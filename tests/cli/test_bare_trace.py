"""CoreSight trace with no perf.data round it: a sink's bytes, and OpenCSD's snapshots."""

import json
import re
import shutil
import subprocess

import pytest

SYSFS_BY_HAND = """
about = "Trace through sysfs, as a person would."
boards = "etr-4"
steps = { run = '''
D=/sys/bus/coresight/devices
echo 0x48000000 >$D/etm1/mode; echo 1 >$D/{etr0}/enable_sink; echo 1 >$D/etm1/enable_source
taskset 2 /bin/sh -c :
echo 0 >$D/etm1/enable_source; echo 0 >$D/{etr0}/enable_sink; echo 1 >$D/etm1/reset
dd if=/dev/{etr0} of=trace.bin; cp /bin/sh busybox''' }
"""


def events(auxrig, *arguments, kind):
    done = auxrig("decode", *arguments, "--json", "--ranges", "--addresses")
    assert done.returncode == 0, done.stderr
    return [each for each in map(json.loads, done.stdout.splitlines()) if each["kind"] == kind]


def branches(auxrig, *arguments):
    found = events(auxrig, *arguments, kind="branch")
    return sorted(((each["cpu"], each["from"], each["to"]) for each in found),
                  key=lambda branch: branch[0])


def folder_of_run(auxrig, out, scenario):
    done = auxrig("run", scenario, "--out", out)
    assert done.returncode == 0, done.stdout + done.stderr
    [case] = out.glob("*/case.json")
    return case.parent


@pytest.fixture(scope="module")
def recorded(auxrig, tmp_path_factory):
    return folder_of_run(auxrig, tmp_path_factory.mktemp("run"), "mixed_sinks.per-cpu.mixed-4")


@pytest.fixture
def snapshot(auxrig, recorded, tmp_path):
    done = auxrig("export", recorded / "perf.data", tmp_path / "ss", "--symfs", recorded / "symfs")
    assert (done.returncode, done.stderr) == (0, "")
    return tmp_path / "ss"


def test_what_a_sinks_device_gives_is_decoded(auxrig, tmp_path):
    (tmp_path / "by_hand.toml").write_text(SYSFS_BY_HAND)
    run = folder_of_run(auxrig, tmp_path / "out", tmp_path / "by_hand.toml")
    entry = int.from_bytes((run / "busybox").read_bytes()[24:32], "little")
    bare = "--raw", "coresight", run / "trace.bin"

    ranges = events(auxrig, *bare, "--image", run / "busybox", kind="range")
    assert {each["cpu"] for each in ranges} == {1}
    assert hex(entry) in {each["start"] for each in ranges}
    assert events(auxrig, *bare, "--image", f"{run}/busybox@0x10000000", kind="range") == []
    wrong = auxrig("decode", *bare, "--register", "TRCIDR9=1")
    assert wrong.returncode == 2 and "TRCIDR8" in wrong.stderr


def test_a_snapshot_has_the_path_of_its_capture(auxrig, recorded, snapshot):
    wanted = branches(auxrig, recorded / "perf.data", "--symfs", recorded / "symfs")
    assert {branch[0] for branch in wanted} == {0, 1, 2, 3}
    assert branches(auxrig, snapshot) == wanted


def test_a_trbes_bytes_are_decoded(auxrig, recorded, snapshot):
    manifest = json.loads((recorded / "manifest.json").read_text())
    [image] = (recorded / "symfs").rglob("walk")
    symbols = subprocess.run(["aarch64-linux-gnu-nm", image], capture_output=True, text=True).stdout
    linked = int(re.search(r"(\w+) . auxrig_window_begin", symbols)[1], 16)
    moved = f"{image}@{manifest['window_address'] - linked:#x}"
    found = branches(auxrig, "--raw=trbe", snapshot / "trace_3.bin", "--image", moved)
    assert found and found == [(0, *ends) for cpu, *ends in branches(auxrig, snapshot) if cpu == 3]


@pytest.mark.parametrize("cpu", [0, 3], ids=["ETMv4", "ETE"])
def test_opencsds_own_lister_reads_a_snapshot(auxrig, snapshot, cpu):
    listed = subprocess.run(
        ["trc_pkt_lister", "-ss_dir", snapshot, "-src_name", f"trace_{cpu}", "-decode_only",
         "-logstdout"], cwd=snapshot, capture_output=True, text=True, check=True).stdout
    ours = [each["instructions"] for each in events(auxrig, snapshot, kind="range")
            if each["cpu"] == cpu]
    assert sum(ours) == sum(map(int, re.findall(r"num_i\((\d+)\)", listed))) > 1000


def test_loss_stays_flagged_in_a_snapshot(auxrig, tmp_path):
    run = folder_of_run(auxrig, tmp_path / "out", "slow_reader.per-thread.trbe-4")
    original = run / "perf.data", "--symfs", run / "symfs"
    assert auxrig("export", original[0], tmp_path / "ss", *original[1:]).returncode == 0
    assert branches(auxrig, tmp_path / "ss") == branches(auxrig, *original)
    assert "overflow" in {gap["cause"] for gap in events(auxrig, tmp_path / "ss", kind="gap")}


def test_a_snapshot_as_people_save_it_reads_the_same(auxrig, snapshot):
    wanted = branches(auxrig, snapshot)
    for file in snapshot.glob("*.ini"):
        text = re.sub(r"(TRC\w+)=", r"\1(id:0x4, size:32)=", file.read_text())
        text = text.replace("buffers=", "buffers=" + " " * 300)
        text = text.replace("=", " = ").replace("\n", "\r\n  ").replace("0x", "0X")
        file.write_text("\ufeff; A remark\r\n" + text)
    assert branches(auxrig, snapshot) == wanted


@pytest.mark.parametrize("file, old, new, says", [
    ("source_0.ini", "TRCIDR0", "TRCIDR10", "source_0.ini: [regs]: 'TRCIDR0' is missing"),
    ("source_0.ini", "TRCIDR2=", "TRCIDR2=x", "'TRCIDR2' is not a number"),
    ("source_0.ini", "class=", "class ", "source_0.ini:3: expected"),
    ("source_0.ini", "ETM4", "ITM", "not of type 'ITM'"),
    ("trace.ini", "source_data", "dstream_coresight", "not 'dstream_coresight'"),
    ("trace.ini", "=trace_0.bin", "=../trace_0.bin", "names no file in the snapshot's folder"),
    ("trace.ini", "source_0=trace_0", "source_0=other", "no buffer is called other"),
    ("trace.ini", "cpu_1=", "CPU_1=", "no core is called CPU_1"),
    ("trace.ini", "cpu_1=", ";", "no core has the source source_1"),
    ("cpu_0.ini", "file=code", "file=no_code", "No such file"),
])
def test_a_wrong_snapshot_is_refused_with_its_cause(auxrig, snapshot, file, old, new, says):
    (snapshot / file).write_text((snapshot / file).read_text().replace(old, new))
    done = auxrig("info", snapshot)
    assert done.returncode == 2 and says in done.stderr


def test_an_export_says_that_it_leaves_out_what_precedes_a_sync(auxrig, snapshot, tmp_path):
    buffer = snapshot / "trace_1.bin"
    buffer.write_bytes(buffer.read_bytes()[100:])
    assert "(unsynchronised)" in auxrig("export", snapshot, tmp_path / "again").stderr


def test_an_export_overwrites_nothing(auxrig, recorded, snapshot):
    done = auxrig("export", recorded / "perf.data", snapshot)
    assert done.returncode == 2 and "not an empty folder" in done.stderr


def test_frames_from_silicon_with_five_sources(auxrig, corpus, tmp_path):
    folder = shutil.copytree(corpus / "tc2", tmp_path / "tc2")
    sources = sorted(folder.glob("*.ini"))
    names = [re.search(r"name=(\w+)", file.read_text())[1] for file in sources]
    for name in names:
        (folder / f"{name}.ini").write_text(f"[device]\nname=core_{name}\nclass=core\n")
    files = [*(file.name for file in sources), *(f"{name}.ini" for name in names)]
    (folder / "snapshot.ini").write_text("[trace]\nmetadata=trace.ini\n[device_list]\n" + "".join(
        f"device{number}={file}\n" for number, file in enumerate(files)))
    (folder / "trace.ini").write_text(
        "[trace_buffers]\nbuffers=b\n[b]\nname=ETB\nfile=cstrace.bin\nformat=coresight\n"
        + "[source_buffers]\n" + "".join(f"{name}=ETB\n" for name in names)
        + "[core_trace_sources]\n" + "".join(f"core_{name}={name}\n" for name in names))
    assert json.loads(auxrig("decode", folder, "--summary", "--json").stdout)["packets"] == 21576
