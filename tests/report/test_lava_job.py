"""The files of ci/lava: valid for LAVA, and their steps work as its test shell runs them."""

import os
import subprocess

import pytest
import yaml
from lava_common import schemas
from lava_common.schemas.test import testdef

import consumers


@pytest.fixture
def definition(source):
    return yaml.safe_load((source / "ci/lava/auxrig.yaml").read_text())


def write_script(folder, definition, helpers, **parameters):
    consumers.lava_helpers(folder / "bin")
    assert set(parameters) <= set(definition["params"])
    lines = [f"{name}='{value}'" for name, value in {**definition["params"], **parameters}.items()]
    lines += [f"export PATH={helpers}:$PATH LAVA_RESULT_DIR=$PWD", "set -e", "set -x"]
    (folder / "run.sh").write_text("\n".join(lines + definition["run"]["steps"]) + "\n")


def test_lava_common_accepts_the_job_and_the_definition(source, definition):
    testdef.validate(definition)
    job = yaml.safe_load((source / "ci/lava/job.yaml").read_text())
    schemas.validate(job, strict=True)
    [used] = job["actions"][-1]["test"]["definitions"]
    assert (source / used["path"]).exists() and set(used["parameters"]) <= set(definition["params"])


@pytest.mark.skipif(os.path.exists("/sys/bus/coresight"), reason="this machine can trace")
def test_a_board_with_no_trace_hardware_does_not_look_green(auxrig, definition, tmp_path):
    write_script(tmp_path, definition, tmp_path / "bin", SKIP_INSTALL="true", AUXRIG=auxrig.path,
                 ARGS="pinned.*.timestamps", OUT=tmp_path / "out")
    done = subprocess.run(["sh", "run.sh"], cwd=tmp_path, text=True, check=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    results = consumers.lava_results(done.stdout)
    assert results.pop("auxrig-ran") == "fail" and set(results.values()) == {"skip"}


@pytest.mark.nightly
def test_the_steps_run_on_a_board(auxrig, definition, tmp_path):
    bundle = os.environ.get("AUXRIG_BUNDLE")
    if not bundle:
        subprocess.run(["cmake", "--build", auxrig.path.parent, "--target", "bundle"], check=True)
        bundle = auxrig.path.parent / "auxrig-arm64.tar.gz"
    write_script(tmp_path, definition, "/lava/bin", BUNDLE="/bundle.tar.gz", OUT="/work/out",
                 ARGS="pinned.per-cpu.timestamps mixed_sinks.per-cpu --board-name lab")
    (tmp_path / "start.sh").write_text(
        "busybox mkdir -p /bin /box; busybox --install -s /box; export PATH=$PATH:/box\n"
        "[ -e /bin/sh ] || ln -s /box/sh /bin/sh\nsh /lava/run.sh 2>&1\n")
    done = auxrig("exec", "--board", "etr-4", "--program", "busybox:busybox-static",
                  "--put", f"{tmp_path}:/lava", "--put", f"{bundle}:/bundle.tar.gz",
                  "--timeout", 900, "--", "busybox", "sh", "/lava/start.sh")
    assert consumers.lava_results(done.stdout) == {
        "cs_etm.pinned.per-cpu.timestamps.lab": "pass", "cs_etm.mixed_sinks.per-cpu.lab": "skip",
        "auxrig-ran": "pass"}, done.stdout + done.stderr
