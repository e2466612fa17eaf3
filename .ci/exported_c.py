"""Exports the gallery's models of equations, and runs their tests under other compilers and processors.

It needs gcc, clang, arm-none-eabi-gcc with newlib, and qemu-system-arm.
Usage: exported_c.py EVENSTEP
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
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
EMBEDDED = ["motor", "drone"]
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


def on_cortex(board: str, flags: str, folder: Path) -> str:
    """Runs the test, and says how much code the model has, and its largest frame on the stack."""
    compiler = f"arm-none-eabi-gcc -Os -mthumb -mfloat-abi=hard {flags} {STRICT}"
    (folder / "vectors.c").write_text(VECTORS)
    run(f"{compiler} -fstack-usage -c m.c", folder)
    linking = "--specs=rdimon.specs -Wl,--section-start=.vectors=0"
    run(f"{compiler} {linking} m.o m_test.c vectors.c -o test.elf", folder)
    run(f"qemu-system-arm -M {board} -nographic -semihosting -nic none -kernel test.elf", folder)
    code = run("arm-none-eabi-size m.o", folder).splitlines()[1].split()[0]
    frames = re.findall(r"\t(\d+)\t", (folder / "m.su").read_text())
    return f"{code} bytes of flash, and frames of {sum(map(int, frames))} bytes in all"


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    for model in sorted(EXAMPLES.glob("*.toml")):
        with tempfile.TemporaryDirectory(prefix=model.stem) as name:
            folder = Path(name)
            command = [program, "export", model, "-o", folder / "m.c"]
            exported = subprocess.run(command, capture_output=True, text=True, check=False)
            if "cannot be exported" in exported.stderr:
                continue
            if exported.returncode != 0:
                sys.exit(exported.stderr)
            for compiler in HOSTS:
                run(f"{compiler} {STRICT} m.c m_test.c -o test", folder)
                run("./test", folder)
            print(f"{model.stem}: {exported.stdout.splitlines()[1]}")
            for board, flags in CORTEXES.items() if model.stem in EMBEDDED else []:
                print(f"  {flags}: {on_cortex(board, flags, folder)}")


main()
