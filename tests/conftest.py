"""Fixtures for the tests of the command line."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("AUXRIG_BUILD", SOURCE / "build")).resolve()


@pytest.fixture(scope="session")
def auxrig():
    """Runs the built program, and returns the finished process with its output as text."""

    def run(*args, stdin=None, timeout=1800, **options):
        return subprocess.run(
            [BUILD / "auxrig", *map(str, args)],
            stdin=subprocess.DEVNULL if stdin is None else stdin,
            capture_output=True, text=True, errors="replace", timeout=timeout, **options)

    run.path = BUILD / "auxrig"
    return run


@pytest.fixture(scope="session")
def source():
    return SOURCE


@pytest.fixture(scope="session")
def corpus():
    folder = os.environ.get("AUXRIG_CORPUS")
    if not folder:
        pytest.skip("AUXRIG_CORPUS does not name a folder of reference captures")
    return Path(folder).resolve()


def pytest_configure(config):
    # A script's background job ignores SIGINT, and so would each program that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "nightly: too slow for ci/test, so ci/nightly runs it")
