"""Exports the gallery's models of equations, and runs their tests under other compilers and processors.

It needs gcc, clang, arm-none-eabi-gcc with newlib, and qemu-system-arm.
Usage: exported_c.py EVENSTEP
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import tomllib

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
EVENSTEP = Path(sys.argv[1]).resolve()
STRICT = "-std=c99 -pedantic -Wall -Wextra -Werror"
HOSTS = [
    "gcc -O0",
    "gcc -O3 -march=native",
    "clang -O0",
    "clang -O3 -march=native",
    "gcc -O1 -march=native -fsanitize=address,undefined -fno-sanitize-recover=all",
]
# By QEMU's board. The M4's floating-point unit has no doubles.
CORTEXES = {
    "mps2-an500": "-mcpu=cortex-m7 -mfpu=fpv5-d16",
    "mps2-an386": "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16",
}
# The controllers that run on those, each with its model.
EMBEDDED = {"motor": "speed,current,volts", "drone": "nav"}
# The table that a Cortex-M reads at reset. It turns the floating-point unit on, and starts the C library.
VECTORS = """
void _start(void);
static void reset(void) {
    *(volatile unsigned long *)0xe000ed88 |= 0xful << 20;
    _start();
}
__attribute__((section(".vectors"), used)) static const struct {
    unsigned long stack;
    void (*reset)(void);
} vectors = {0x20400000, reset};
"""


def run(line: str, folder: Path) -> str:
    done = subprocess.run(line.split(), cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{folder.name}: {line}\n{done.stdout}{done.stderr}")
    return done.stdout


def export(model: Path, flags: str, folder: Path) -> int:
    """Writes `m.c`, and returns the bytes of one run."""
    line = f"{EVENSTEP} export {model} -o m.c --json {flags}"
    return int(json.loads(run(line, folder))["bytes"])


def on_hosts(name: str, folder: Path) -> None:
    for compiler in HOSTS:
        run(f"{compiler} {STRICT} m.c m_test.c -o test", folder)
        printed = run("./test", folder)
    print(f"{name}: {printed.strip()}")


def on_cortex(board: str, flags: str, folder: Path) -> str:
    """Runs the test, and says how much flash and stack the model takes."""
    compiler = f"arm-none-eabi-gcc -Os -mthumb -mfloat-abi=hard {flags} {STRICT}"
    (folder / "vectors.c").write_text(VECTORS)
    run(f"{compiler} -fstack-usage -c m.c", folder)
    linking = "--specs=rdimon.specs -Wl,--section-start=.vectors=0"
    run(f"{compiler} {linking} m.o m_test.c vectors.c -o test.elf", folder)
    board_line = f"qemu-system-arm -M {board} -nographic -semihosting -nic none -kernel test.elf"
    printed = run(board_line, folder).strip()
    # This adds the compiler's routines that it calls, such as those for doubles on an M4.
    run(f"{compiler} -nostdlib -r m.o -lgcc -o whole.o", folder)
    code = run("arm-none-eabi-size whole.o", folder).splitlines()[1].split()[0]
    frames = re.findall(r"\t(\d+)\t", (folder / "m.su").read_text())
    return f"{code} bytes of flash, and frames of {sum(map(int, frames))} in all; {printed}"


def main(folder: Path) -> None:
    for name, blocks in EMBEDDED.items():
        for flags in f"--blocks {blocks}", f"--blocks {blocks} --float32":
            size = export(EXAMPLES / f"{name}.toml", flags, folder)
            on_hosts(f"{name} {flags}, with a run of {size} bytes", folder)
            for board, processor in CORTEXES.items():
                print(f"  {processor}: {on_cortex(board, processor, folder)}")
    for model in sorted(EXAMPLES.glob("*.toml")):
        if "particles" not in tomllib.loads(model.read_text()):
            export(model, "", folder)
            on_hosts(model.stem, folder)


with tempfile.TemporaryDirectory() as scratch:
    main(Path(scratch))
