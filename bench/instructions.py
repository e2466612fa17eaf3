"""Counts the instructions of a step on AArch64, under QEMU, beside GCC's for the same steps.

Usage: instructions.py EVENSTEP, where that is built for AArch64, as `.ci/aarch64` does. It needs Debian's
qemu-user-static, g++-aarch64-linux-gnu and libboost-dev.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from command import ROOT

QEMU = ["qemu-aarch64-static", "-L", "/usr/aarch64-linux-gnu"]
# The difference between two runs leaves out the set-up.
SHORT, LONG = 10_000, 60_000
MODELS = ROOT / "bench/models"

Command = Callable[[int], list[object]]


def executed(command: list[object]) -> int:
    """QEMU lists the instructions of each block when it translates it, and names a block at each entry."""
    reading, writing = os.pipe()
    words = [*QEMU, "-d", "in_asm,exec,nochain", "-D", f"/dev/fd/{writing}", *map(str, command)]
    lengths: Counter[int] = Counter()
    start = None
    total = 0
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, pass_fds=[writing]) as running:
        os.close(writing)
        for line in os.fdopen(reading, "rb"):
            if entry := re.match(rb"Trace .*?/(\w+)/", line):
                total += lengths[int(entry[1], 16)]
            elif line.startswith(b"IN:"):
                start = None
            elif line.startswith(b"0x"):
                if start is None:
                    start = int(line.split(b":")[0], 16)
                    lengths[start] = 0
                lengths[start] += 1
    if running.returncode != 0:
        sys.exit(f"{command} failed")
    return total


def per_step(command: Command) -> float:
    return (executed(command(LONG)) - executed(command(SHORT))) / (LONG - SHORT)


def ours(model: Path, steps: int) -> list[object]:
    return [sys.argv[1], "run", model, "--json", "--backend=neon", "--every=1e9", "--steps", steps]


def theirs(program: Path, name: str, steps: int) -> list[object]:
    return [program, name, steps]


def main(folder: Path) -> None:
    for peer, flags in [("odeint", []), ("ordinary", ["-ffast-math"])]:
        source = ROOT / f"bench/peers/{peer}.cpp"
        compiler = ["aarch64-linux-gnu-g++", "-std=c++17", "-O3", "-idirafter", "/usr/include"]
        subprocess.run([*compiler, *flags, source, "-o", folder / peer], check=True)
    print(f"{'Instructions a step':24}{'ours':>8}{'GCC':>8}{'ratio':>8}")
    for model, peer in [
        (ROOT / "examples/henon-heiles.toml", "odeint"),
        (ROOT / "examples/lorenz.toml", "odeint"),
        (MODELS / "pendulum.toml", "odeint"),
        (MODELS / "end-stop.toml", "ordinary"),
        (MODELS / "engine.toml", "ordinary"),
        (MODELS / "stiff-van-der-pol.toml", "ordinary"),
    ]:
        our_count = per_step(partial(ours, model))
        peer_count = per_step(partial(theirs, folder / peer, model.stem))
        print(
            f"{model.stem:24}{our_count:8.1f}{peer_count:8.1f}{our_count / peer_count:8.2f}",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
