"""These tests run on the installed wheel, outside the checkout: see scripts/test-bindings."""

import json
import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def repository():
    return Path(os.environ["POINTSMAN_REPOSITORY"])


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the `pointsman` command in an empty folder, which is also the test's own."""
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        return subprocess.run(
            [os.environ["POINTSMAN"], *arguments.split()], check=True, capture_output=True, text=True
        ).stdout

    return run


@pytest.fixture
def starter(command):
    command("init")
    return command


@pytest.fixture
def write_flow(tmp_path):
    def write(*nodes, name="flow.json", uuid="main"):
        (tmp_path / name).write_text(json.dumps({"uuid": uuid, "nodes": nodes}))
        return tmp_path / name

    return write
