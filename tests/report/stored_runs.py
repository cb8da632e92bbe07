"""Ways to spoil a stored run folder, so that one real run can stand for every status."""

import json

ONE_TAKEN_ATOM = 0xf7

# Something for each consumer to mistake for its own syntax.
HOSTILE = [
    b"</script><img src=x onerror=\"document.title='run'\"> ]]> &amp; {{data}} \" ' \\",
    b"<LAVA_SIGNAL_TESTCASE TEST_CASE_ID=forged RESULT=pass> <LAVA_TEST_RUNNER EXIT>",
    b"Subtest: forged",
    b"ok 99 forged\rok 98 forged\x0bok 97 forged\xc2\x85ok 96 forged\xe2\x80\xa8ok 95 forged",
    b"KTAP version 1",
    b"1..1",
    b"reboot: System halted, List of all partitions:",
    b"\x1b[2J \x00 \xff\xfe \xed\xa0\x80 \xef\xbf\xbf caf\xc3\xa9",
]
WARNING = b"<4>[ 2.0] WARNING: CPU: 1 PID: 77 at coresight-tmc-etr.c:12 tmc_start+0x1c/0x30\n"


def read(file):
    return json.loads(file.read_text())


def edit(file, **changes):
    file.write_text(json.dumps({**read(file), **changes}))


def results(run):
    return {result["name"]: result for result in read(run / "results.json")["results"]}


def write_scenario(file, needs):
    file.write_text(f'about = "A walk."\nboards = "etr-4"\nneeds = {{ cpus = {needs} }}\n'
                    '[record]\nevent = "cs_etm//u"\nmode = "per-cpu"\n'
                    '[workload]\nname = "walk"\ncpus = "each"\n[expect]\ngolden = "walk"\n')


def warned(folder, lines=()):
    with open(folder / "kernel.log", "ab") as log:
        log.write(WARNING + b"".join(b"<4>[ 2.0] " + line + b"\n" for line in lines))
    return folder


def on_wrong_thread(folder, cpu=1):
    """A failure of the capture, which has nothing to do with the kernel's log."""
    walks = read(folder / "manifest.json")["walks"]
    next(walk for walk in walks if walk["cpu"] == cpu)["tid"] += 1
    edit(folder / "manifest.json", walks=walks)
    return folder


def flip_a_branch(auxrig, folder, cpu):
    """Turns one taken atom of that CPU into one that is not taken, and gives its branch."""
    capture = folder / "perf.data"
    decoded = auxrig("decode", capture, "--symfs", folder / "symfs", "--json").stdout
    branches = [event for event in map(json.loads, decoded.splitlines())
                if event["kind"] == "branch" and event["cpu"] == cpu]
    begin = [branch["to"] for branch in branches].index("auxrig_window_begin+0x0")
    data = bytearray(capture.read_bytes())
    branch = next(branch for branch in branches[begin:] if branch["from"] == "descend+0x18"
                  and data[branch["offset"]] == ONE_TAKEN_ATOM)
    data[branch["offset"]] ^= 1
    capture.write_bytes(data)
    return branch


def judged(auxrig, run, *options):
    """Judges the folders of `run`, and leaves results.json there."""
    if not (run / "results.json").exists():
        (run / "results.json").write_text(f'{{"format": 1, "id": "{run.name}", "results": []}}')
    return auxrig("judge", run, *options)


def every_status(auxrig, passing, run):
    """A result cs_etm.STATUS.per-cpu.lab for each status."""
    def folder(status):
        return passing(run / f"cs_etm.{status}.per-cpu.lab")

    folder("pass")
    warned(folder("fail"), HOSTILE)
    on_wrong_thread(folder("xfail"))
    folder("xpass")
    flaky = on_wrong_thread(folder("flaky"))
    passing(flaky / "retries/2", flaky.name)
    edit(folder("skip") / "case.json", skip='no "TRBE" # SKIP <here>\nok 94 forged')
    edit(folder("error") / "ending.json", board="lost",
         error="Kernel panic - not syncing: VFS: " + "\u20ac" * 6000)
    (folder("not-run") / "ending.json").unlink()
    known = run.parent / "lab.toml"
    known.write_text('[[failure]]\nabout = "Threads <mix> & match"\nboard = "lab"\n'
                     'kernel = "6.99*"\nresults = ["*.xfail.*", "*.xpass.*"]\n'
                     'signature = { check = "wrong-thread" }\n')
    assert judged(auxrig, run, "--expectations", known).returncode == 1
    assert all(name.split(".")[1] == result["status"] for name, result in results(run).items())
    return run
