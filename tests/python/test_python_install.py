"""pip installs the package from a git URL, and it runs a scenario with its source gone."""

import shutil
import subprocess
import sys

import pytest

from test_python_package import SCENARIO


def run(*argv, cwd):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, timeout=7200)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.nightly
def test_pip_install_from_git(source, tmp_path):
    clone, venv, work = tmp_path / "clone", tmp_path / "venv", tmp_path / "work"
    run("git", "clone", "-q", source, clone, cwd=tmp_path)
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv, cwd=tmp_path)
    python = venv / "bin/python"
    # pip builds a wheel in a clone of its own, and removes that.
    run(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", f"git+file://{clone}",
        cwd=tmp_path)
    shutil.rmtree(clone)

    work.mkdir()
    (work / "mine.toml").write_text(SCENARIO)
    assert "1 passed, 1 skipped" in run(python, "-m", "pytest", cwd=work)
    assert "cs_etm.migrating.per-cpu.etr-4" in run(venv / "bin/auxrig", "list", cwd=work)
