"""What set-up has said is kept, for as long as it holds."""

import os
import sys


def test_python_is_asked_again_only_once_something_has_changed(auxrig, source, tmp_path):
    asked, python = tmp_path / "asked", tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho >>{asked}\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)

    def questions():
        asked.write_text("")
        done = auxrig("setup", env={**os.environ, "AUXRIG_PYTHON": str(python)})
        assert done.returncode == 0, done.stderr
        return len(asked.read_text())

    assert questions() > 0
    assert questions() == 0
    file = source / "provision/errors.py"
    file.chmod(file.stat().st_mode)  # which gives it a new time of change
    assert questions() > 0
