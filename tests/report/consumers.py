"""The programs that read auxrig's results in the field, fetched once into the cache."""

import ast
import importlib
import re
import shutil
import sys

from provision import archive, cache, sources, stock

KUNIT = "tools/testing/kunit"


def kunit_parser():
    """The module of the default kernel's source."""
    kernel = stock.fetch(stock.DEFAULT)

    def fill(folder, scratch):
        sources.extract(kernel, [f"{KUNIT}/kunit_parser.py", f"{KUNIT}/kunit_printer.py"], folder)
        return {}

    folder = cache.entry("programs", "kunit", kernel.version, fill).path / KUNIT
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return importlib.import_module("kunit_parser")


def lava_dispatcher():
    """The folder of its Python package. Installing it would bring in a whole lab's tools."""

    def fill(folder, scratch):
        with archive.opened("bookworm", "arm64") as debian:
            wanted = [one for one in debian.resolve("lava-dispatcher")
                      if one.name == "lava-dispatcher"]
            files = debian.unpack(wanted, scratch)
        shutil.copytree(files / "usr/lib/python3/dist-packages/lava_dispatcher", folder / "lava")
        return {}

    return cache.entry("programs", "lava-dispatcher", "bookworm", fill).path / "lava"


def lava_helpers(folder):
    """Installs lava-test-case and the rest as the dispatcher does."""
    folder.mkdir()
    for script in (lava_dispatcher() / "lava_test_shell").glob("lava-*"):
        (folder / script.name).write_text("#!/bin/sh\n\n" + script.read_text())
        (folder / script.name).chmod(0o755)
    return folder


def lava_signals(console):
    """What the dispatcher's own patterns and its handle_testcase() make of a console."""
    shell = ast.parse((lava_dispatcher() / "actions/test/shell.py").read_text())
    [table] = [node for node in ast.walk(shell) if isinstance(node, ast.Dict)
               and "signal" in [getattr(key, "value", None) for key in node.keys]]
    patterns = {key.value: value.value for key, value in zip(table.keys, table.values)
                if isinstance(value, ast.Constant)}
    [handler] = [node for node in shell.body if getattr(node, "name", "") == "handle_testcase"]
    names = {"JobError": ValueError}
    exec(compile(ast.Module([handler], []), "shell.py", "exec"), names)

    assert not re.search(patterns["exit"], console) and not re.search(patterns["error"], console)
    return [(signal, names["handle_testcase"](words.split()) if signal == "TESTCASE" else words)
            for signal, words in re.findall(patterns["signal"], console)]


def lava_results(console):
    return {data["test_case_id"]: data["result"]
            for signal, data in lava_signals(console) if signal == "TESTCASE"}
