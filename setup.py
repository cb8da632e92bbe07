"""Builds the wheel: the Python package, its compiled core, and an installation of auxrig inside it.

$AUXRIG_BUILD names a CMake build of this source to reuse. CMake takes $CMAKE_ARGS otherwise.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup  # type: ignore[import]
from setuptools.command.build_ext import build_ext  # type: ignore[import]

SOURCE = Path(__file__).resolve().parent


def cmake(*arguments: str | Path) -> None:
    subprocess.run(["cmake", *arguments], check=True)


def version() -> str:
    found = re.search(r"project\(auxrig VERSION (\S+)", (SOURCE / "CMakeLists.txt").read_text())
    assert found
    return found[1]


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        build = Path(os.environ.get("AUXRIG_BUILD") or self.build_temp).resolve()
        if not (build / "CMakeCache.txt").exists():
            cmake("-S", SOURCE, "-B", build, "-G", "Ninja", "-DBUILD_TESTING=OFF",
                  f"-DPython_EXECUTABLE={sys.executable}",
                  *shlex.split(os.environ.get("CMAKE_ARGS", "")))
        if not (build / "python").exists():
            sys.exit("CMake found no pybind11, or no headers for this Python: on Debian, "
                     "apt install pybind11-dev python3-dev")
        cmake("--build", build, "--target", "auxrig_python", "auxrig", "arm64",
              "auxrig_board_model")
        core = Path(self.get_ext_fullpath(extension.name)).resolve()
        shutil.rmtree(core.parent / "_root", ignore_errors=True)
        cmake("--install", build, "--strip", "--prefix", core.parent / "_root")
        shutil.rmtree(core.parent / "_root/share")
        shutil.copy(build / "python/auxrig" / core.name, core)


setup(
    version=version(),
    package_dir={"": "py"},
    packages=["auxrig"],
    package_data={"auxrig": ["py.typed", "*.pyi"]},
    ext_modules=[Extension("auxrig._core", sources=[])],
    cmdclass={"build_ext": BuildWithCMake},
    options={"build": {"build_base": "build/wheel"}},
)
