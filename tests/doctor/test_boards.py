"""`doctor` on virtual boards, which it knows only by their sysfs and their captures."""

import json
import platform

import pytest

nightly = pytest.mark.nightly

# The board file, and the check and components that must be named.
FAULTS = [
    ("missing-link", "no-sink", ["etm1"]),
    pytest.param("swapped-ports", "swapped-ports", ["funnel0", "etm0", "etm1"], marks=nightly),
    pytest.param("swapped-cpus", "swapped-cpus", ["etm1", "etm0"], marks=nightly),
    pytest.param("claimed", "claimed", ["etm1"], marks=nightly),
    pytest.param("never-ready", "never-ready", ["tmc_etr0"], marks=nightly),
    pytest.param("wrong-interrupt", "wrong-interrupt", ["trbe0", "trbe1"], marks=nightly),
    pytest.param("stuck-timestamp", "stuck-timestamp", ["etm1"], marks=nightly),
    pytest.param("loses-context", "loses-context", ["etm1"], marks=nightly),
    pytest.param("writes-nowhere", "writes-nowhere", ["tmc_etr0"], marks=nightly),
]


def examine(auxrig, board, *options):
    done = auxrig("doctor", "--json", "--board", board, *options)
    assert done.stdout, done.stderr
    return done, json.loads(done.stdout)


@pytest.mark.parametrize("fault, check, components", FAULTS)
def test_a_planted_fault_is_named(auxrig, source, tmp_path, fault, check, components):
    # Under another name, which gives nothing away.
    board = tmp_path / "stranger.toml"
    board.write_text((source / f"fixtures/boards/faults/{fault}.toml").read_text())
    done, report = examine(auxrig, board)
    assert [(each["severity"], each["check"], each["components"])
            for each in report["findings"]] == [("fault", check, components)]
    assert done.returncode == 1


@nightly
@pytest.mark.parametrize("board, paths, options", [
    ("etr-4", 4, []), ("trbe-4", 4, []), ("mixed-4", 4, []), ("soc-4", 12, []), ("noisy-4", 4, []),
    ("mixed-4", 4, ["--recorder", "native"]), ("trbe-4", 4, ["--kernel", "debian-6.1"]),
    ("trbe-16k-2", 2, []),
    ("mixed-4", 4, ["--kernel", "debian-latest"]), ("all-pmus-4", 4, [])])
def test_a_healthy_board_has_no_finding(auxrig, board, paths, options):
    done, report = examine(auxrig, board, *options)
    assert report["findings"] == []
    assert [each["status"] for each in report["paths"]] == ["ok"] * paths
    assert all(each["status"] == "ok" for each in report["pmus"])
    assert done.returncode == 0


@nightly
def test_an_excluded_device_is_stepped_round(auxrig, source, tmp_path):
    done = auxrig("doctor", "--board", source / "fixtures/boards/faults/claimed.toml",
                  "--exclude", "etm1", "--out", tmp_path / "trials")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line for line in done.stdout.splitlines() if line.startswith("trying")] == [
        "trying CPU 0: etm0 > funnel0 > tmc_etr0"]
    assert "|- 0: etm0" in done.stdout and "excluded*" in done.stdout
    kept = {file.name for file in (tmp_path / "trials").glob("*/*")}
    assert "perf.data" in kept and not kept & {"truth.bin", "board.log"}


@nightly
def test_one_trace_unit_short_of_the_profile_fails(auxrig, tmp_path):
    profile = tmp_path / "profile.json"
    assert examine(auxrig, "etr-4", "--no-trace", "--save-profile", profile)[0].returncode == 0
    assert examine(auxrig, "etr-4", "--no-trace", "--profile", profile)[0].returncode == 0
    done, report = examine(auxrig, "etr-4-gap", "--no-trace", "--profile", profile)
    assert "CPU 3: no etm4 trace unit" in [each["saw"] for each in report["findings"]]
    assert done.returncode == 1


@pytest.mark.skipif(platform.machine() == "aarch64", reason="this machine may be able to trace")
def test_another_architecture_is_a_skip(auxrig, tmp_path):
    done = auxrig("doctor")
    assert done.returncode == 4 and "not arm64" in done.stdout
    assert auxrig("doctor", "--save-profile", tmp_path / "profile.json").returncode == 3
    assert not (tmp_path / "profile.json").exists()
