import re
import shutil
import subprocess
import sys
from pathlib import Path

import pointsman
import pytest

TYPED = """
import pointsman

rule = pointsman.Rule.load("gate.js", limits={"fuel": 1}, on_log=print)
tags: list[str] = rule.tags({"total": 1})
run = pointsman.Flow.load("f.json", services={"a": lambda request: pointsman.Reply.route(request.op)}).run({})
is_ok: bool = run.ok
count: int = rule.tags({})
pointsman.Rule.load("gate.js", limits={"feul": 1})
pointsman.Rule.load("gate.js", trusted_key="a")
"""


def test_it_is_the_installed_one(repository):
    assert not Path(pointsman.__file__).is_relative_to(repository)


def test_a_type_checker_knows_it(tmp_path):
    (tmp_path / "program.py").write_text(TYPED)
    said = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "program.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    ).stdout
    assert re.findall(r"^(\S+):(\d+): error", said, re.MULTILINE) == [("program.py", line) for line in ("8", "9", "10")]


def test_the_stubs_are_those_of_the_native_module(tmp_path):
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "pointsman._native"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", ["README.md", "docs/embedding.md", "bindings/python/README.md"])
def test_the_examples_print_what_their_comments_say(repository, tmp_path, page):
    program = "".join(re.findall(r"```python\n(.*?)```", (repository / page).read_text(), re.DOTALL))
    folder = shutil.copytree(repository / "examples/embedding", tmp_path / "example")
    printed = subprocess.run([sys.executable, "-c", program], cwd=folder, check=True, capture_output=True, text=True)
    expected = re.findall(r"print\(.*  # (.*)", program)
    assert expected and printed.stdout.splitlines() == expected
