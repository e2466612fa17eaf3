"""Tries what differs on Windows: paths, renames, locks, Ctrl-C, the timer and the memory guard.

The argument is the folder with evenstep.exe and interrupt.exe. `.ci/windows` builds them.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILT = Path(sys.argv[1])
EVENSTEP = ["wine", str(BUILT / "evenstep.exe")]


def evenstep(*words, status=0):
    done = subprocess.run(
        [*EVENSTEP, *map(str, words)], check=False, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == status, f"{words}: {done.returncode}: {done.stderr}"
    return done


def summary(*words):
    return json.loads(evenstep(*words, "--json").stdout)


def hidden_files():
    return list(Path().glob("**/.evenstep*"))


def a_run_resumes_into_its_own_files():
    whole = summary("run", "motor.toml", "--steps", 900, "-o", "whole.csv")
    files = ["--checkpoint", "saved", "-o", "parts.csv"]
    evenstep("run", "motor.toml", "--steps", 400, *files)
    resumed = summary("run", "motor.toml", "--steps", 900, "--resume", "saved", *files)
    assert resumed["hash"] == whole["hash"]
    assert Path("parts.csv").read_bytes() == Path("whole.csv").read_bytes()


def paths_may_have_drives_backslashes_spaces_and_other_scripts():
    Path("a b/ü θ").mkdir(parents=True)
    Path("a b/ü θ/u.csv").write_bytes(b"t,u\r\n0,1\r\n1,3\r\n")
    model = "run = { dt = 1, steps = 2 }\r\ninputs.u.file = 'ü θ\\u.csv'\r\nsystem.equations = \"x' = u\"\r\n"
    Path("a b/m.toml").write_bytes(model.encode())
    absolute = "Z:" + str(Path("a b").resolve()).replace("/", "\\")
    for output in ["csv", "parquet", "html"] * 2:
        ran = summary("run", absolute + "\\m.toml", "-o", f"a b\\ü θ\\out.{output}")
        assert ran["final"]["x"] == 4
    # A name in another case is the same file.
    assert "it is also" in evenstep("run", "a b/m.toml", "-o", "A B\\ü θ\\U.CSV", status=2).stderr
    logged = summary("live", "a b\\m.toml", "--speed", "max", "--log", "paths.mcap")
    assert summary("replay", "paths.mcap")["hash"] == logged["hash"]


def a_live_run_keeps_time_and_its_files_and_replays():
    words = ["live", "motor.toml", "--duration", "3", "--priority", "50", "--cpu", "0", "--json"]
    files = ["--log", "live.mcap", "-o", "live.csv"]
    began = time.monotonic()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*EVENSTEP, *words, *files], **pipes) as running:
        while not Path("live.csv").exists():
            assert running.poll() is None, running.stderr.read()
            time.sleep(0.02)
        refused = evenstep("run", "motor.toml", "-o", "live.csv", status=2)
        assert "another command is writing" in refused.stderr
        output, notes = running.communicate()
    assert time.monotonic() - began > 3 and "refused" not in notes, notes
    offline = summary("run", "motor.toml", "--duration", 3)
    assert json.loads(output)["hash"] == offline["hash"] == summary("replay", "live.mcap")["hash"]
    evenstep("live", "motor.toml", "--steps", 5, "--log", "live.mcap")
    assert summary("replay", "live.1.mcap")["hash"] == offline["hash"]


def ctrl_c_leaves_a_checkpoint():
    program = "Z:" + str(BUILT / "evenstep.exe").replace("/", "\\")
    line = (
        f'"{program}" run motor.toml --steps 1e12 --every 1000 --checkpoint stopped -o stopped.csv'
    )
    stopped = subprocess.run(
        ["wine", BUILT / "interrupt.exe", "stopped.csv", line], check=False, timeout=120
    )
    assert stopped.returncode == 130, stopped.returncode
    last_time = float(Path("stopped.csv").read_text().splitlines()[-1].split(",")[0])
    length = ["--duration", round(last_time) + 10, "--every", 1000]
    resumed = summary("run", "motor.toml", *length, "--resume", "stopped")
    assert resumed["hash"] == summary("run", "motor.toml", *length)["hash"]


def a_scene_beyond_the_memory_is_refused():
    evenstep("new", "melt")
    assert "to spare" in evenstep("run", "melt.toml", "--set", "cells=500", status=2).stderr


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ["LC_ALL"] = "C.UTF-8"
    evenstep("new", "motor")
    for check in [
        a_run_resumes_into_its_own_files,
        paths_may_have_drives_backslashes_spaces_and_other_scripts,
        a_live_run_keeps_time_and_its_files_and_replays,
        ctrl_c_leaves_a_checkpoint,
        a_scene_beyond_the_memory_is_refused,
    ]:
        check()
        assert not hidden_files(), hidden_files()
        print(check.__name__.replace("_", " "), flush=True)
