"""Counts the instructions of a step on AArch64, under QEMU, beside GCC's.

GCC compiles two peers: the model as exported C, which takes the same steps to the bit, and a loop by hand.

Usage: instructions.py EVENSTEP, where that is a release build for AArch64. It needs Debian's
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


def theirs(program: list[object], steps: int) -> list[object]:
    return [*program, steps]


def exported(model: Path, folder: Path) -> Path:
    """The program that steps the model as C. Optimising at link time lets GCC inline the step."""
    source = folder / "model.c"
    program = folder / "exported"
    export = [*QEMU, sys.argv[1], "export", str(model), "-o", str(source)]
    subprocess.run(export, stdout=subprocess.DEVNULL, check=True)
    compiler = ["aarch64-linux-gnu-gcc", "-O3", "-flto", f"-I{folder}"]
    driver = ROOT / "bench/peers/exported_steps.c"
    subprocess.run([*compiler, source, driver, "-o", program], check=True)
    return program


def main(folder: Path) -> None:
    for peer, flags in [("odeint", []), ("ordinary", ["-ffast-math"])]:
        source = ROOT / f"bench/peers/{peer}.cpp"
        compiler = ["aarch64-linux-gnu-g++", "-std=c++17", "-O3", "-idirafter", "/usr/include"]
        subprocess.run([*compiler, *flags, source, "-o", folder / peer], check=True)
    headings = ["ours", "as C", "ratio", "by hand", "ratio"]
    print(f"{'Instructions a step':24}", *(f"{heading:>8}" for heading in headings))
    for model, peer in [
        (ROOT / "examples/henon-heiles.toml", "odeint"),
        (ROOT / "examples/lorenz.toml", "odeint"),
        (MODELS / "pendulum.toml", "odeint"),
        (MODELS / "end-stop.toml", "ordinary"),
        (MODELS / "engine.toml", "ordinary"),
        (MODELS / "stiff-van-der-pol.toml", "ordinary"),
    ]:
        our_count = per_step(partial(ours, model))
        line = f"{model.stem:24} {our_count:8.1f}"
        programs: list[list[object]] = [[exported(model, folder)], [folder / peer, model.stem]]
        for program in programs:
            peer_count = per_step(partial(theirs, program))
            line += f" {peer_count:8.1f} {our_count / peer_count:8.2f}"
        print(line, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
