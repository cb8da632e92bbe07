"""`doctor --dtb` on every CoreSight device tree that Debian's arm64 kernel ships."""

import json
import re
from pathlib import Path

import pytest

from provision import archive, cache, kernels

# Each was checked against the tree's source and the driver; docs/bring-up.md says what it does.
REAL_FAULTS = {
    *((board, "link-to-disabled", "/soc@0/funnel@7b60000")
      for board in ("msm8998-fxtec-pro1", "msm8998-mtp")),
    *((board, "loop", "/soc@0/funnel@6042000")
      for board in ("sa8155p-adp", "sm8150-hdk", "sm8150-microsoft-surface-duo", "sm8150-mtp",
                    "sm8150-sony-xperia-kumano-bahamut", "sm8150-sony-xperia-kumano-griffin")),
}


def debian_trees():
    def fill(folder, scratch):
        with archive.opened(kernels.SUITES[kernels.DEFAULT], "arm64") as debian:
            packages = [each for each in debian.resolve("linux-image-arm64")
                        if re.match(r"linux-[a-z]+-\d.*-arm64", each.name)]
            files = debian.unpack(packages, scratch)
        for tree in files.rglob("*.dtb"):
            if re.search(rb",coresight-|arm,embedded-trace-extension", tree.read_bytes()):
                (folder / tree.parent.name).mkdir(exist_ok=True)
                tree.rename(folder / tree.parent.name / tree.name)
        return {"packages": dict(packages)}

    return cache.entry("device-trees", kernels.DEFAULT, [1], fill)[0]


@pytest.mark.nightly
def test_only_real_faults_are_found(auxrig):
    files = sorted(debian_trees().glob("*/*.dtb"))
    trees = json.loads(auxrig("doctor", "--json", "--dtb", *files).stdout)["trees"]
    assert [tree["error"] for tree in trees if tree["error"]] == []
    assert sum(tree["trace_units"] > 0 for tree in trees) > 100
    found = {(Path(tree["file"]).stem, each["check"], each["component"])
             for tree in trees for each in tree["findings"]}
    assert found == REAL_FAULTS
