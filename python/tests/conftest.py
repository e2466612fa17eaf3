import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import evenstep

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def examples():
    return EXAMPLES


@pytest.fixture
def spring():
    return evenstep.load(EXAMPLES / "spring.toml")


@pytest.fixture
def servo():
    return evenstep.load(EXAMPLES / "servo.toml")


@pytest.fixture
def command():
    """Runs the package's own command, and gives what it prints as JSON."""

    def run(*words):
        line = [sys.executable, "-m", "evenstep", *map(str, words), "--json"]
        return json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=False).stdout)

    return run


@pytest.fixture
def usual_interrupt():
    """A process that is started in the background, or under `nohup`, inherits an ignored SIGINT."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)
