"""Each kind of machine catches a bug that no other does.

Every result runs once, with the bugs of all the kinds that it is not of, and must be green.
"""

import json
import tomllib
from collections import defaultdict

import pytest

from ci.mutants import MUTANTS, trailer

pytestmark = pytest.mark.nightly

MUTANT_BY_KIND = {
    "acpi": MUTANTS / "invented/acpi-port-misread.patch",
    "large-pages": MUTANTS / "invented/page-taken-for-4k.patch",
    "errata": MUTANTS / "invented/base-not-spared.patch",
    "32-bit": MUTANTS / "invented/narrow-branch-widened.patch",
}
KVM_MUTANT = MUTANTS / "built-in/trace-runs-into-guest.patch"


def kinds_of(result):
    board = tomllib.loads((MUTANTS.parent / f"boards/{result['board']}.toml").read_text())
    is_of = {"acpi": board.get("acpi"),
             "large-pages": board.get("page_kib"),
             "errata": any(each.get("core") == "neoverse-n2" for each in board["cluster"]),
             "32-bit": "32-bit" in result["tags"]}
    return {kind for kind, holds in is_of.items() if holds}


@pytest.fixture
def red_results(auxrig, tmp_path_factory):
    def run(patches, selection):
        done = auxrig("run", *selection, "--no-comparison", "--allow-untested", "--format=json",
                      "--out", tmp_path_factory.mktemp("out"), "--patch", *patches, timeout=7200)
        assert done.stdout, done.stderr
        return {each["name"] for each in json.loads(done.stdout)["results"]
                if each["status"] in ("fail", "error")}

    return run


@pytest.mark.parametrize("patch", [*MUTANT_BY_KIND.values(), KVM_MUTANT], ids=lambda at: at.stem)
def test_its_own_machine_catches_it(red_results, patch):
    result = trailer(patch, "Caught-by")
    assert red_results([patch], [result]) == {result}


def test_no_other_machine_does(auxrig, red_results):
    groups = defaultdict(list)
    for scenario in json.loads(auxrig("list", "--all", "--json").stdout)["scenarios"]:
        for result in scenario["results"]:
            groups[frozenset(MUTANT_BY_KIND.keys() - kinds_of(result))].append(result["name"])
    red = [red_results([MUTANT_BY_KIND[kind] for kind in sorted(others)], names)
           for others, names in groups.items()]
    assert set().union(*red) == set()


def test_without_a_guest_the_slip_in_kvm_does_not_show(red_results):
    """Its kernel is built whole, and every board would boot anew, so only a few stand for them."""
    assert red_results([KVM_MUTANT], ["--tag=quick"]) == set()
    assert red_results([KVM_MUTANT], ["user_only.*.kvm-*", "*.kvm-vhe-2"]) == set()
