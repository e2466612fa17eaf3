"""FMUs between Evenstep and other tools: ours under pyfmi, libcosim and Wine, and theirs as blocks.

It needs pyfmi and OpenModelica's `omc` (conda-forge); FMPy, libcosimpy and Zig (PyPI); and
Wine with MinGW (Debian). Usage: other_fmi_tools.py EVENSTEP
"""

import json
import os
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import fmpy
import numpy as np
import pyfmi
from libcosimpy.CosimExecution import CosimExecution
from libcosimpy.CosimObserver import CosimObserver
from libcosimpy.CosimSlave import CosimLocalSlave

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
EVENSTEP = Path(sys.argv[1]).resolve()
# By model, an output to compare.
OURS = {"motor": "angle", "bouncing-ball": "h", "kinetics": "c", "drone": "error_north"}
STEPS = 300
WINDOWS_HOST = r"""
#include <stdio.h>
#include <stdlib.h>
void *fmi2Instantiate(const char *, int, const char *, const char *, const void *, int, int);
int fmi2ExitInitializationMode(void *), fmi2DoStep(void *, double, double, int);
int fmi2GetReal(void *, const unsigned *, size_t, void *);
int main(int count, char **words) {
    void *fmu = fmi2Instantiate("host", 1, words[1], "", 0, 0, 0);
    const unsigned output = atoi(words[2]);
    unsigned long long bits;
    if (fmi2ExitInitializationMode(fmu) || fmi2DoStep(fmu, 0, atof(words[3]), 1)) return 1;
    return fmi2GetReal(fmu, &output, 1, &bits) || printf("%llu", bits) < 0;
}
"""
MODELICA = """
model Drive
  parameter Real inertia = 1;
  input Real torque;
  output Real speed(start = 0, fixed = true);
  output Boolean fast;
equation
  inertia * der(speed) = torque - 0.5 * speed * abs(speed);
  fast = speed > 1;
end Drive;
"""
SWEPT = """
run = { dt = 0.01, duration = 1 }
parameters.inertia = 1
blocks.it = { kind = "fmu", file = "Drive.fmu", parameters.inertia = "inertia", inputs.torque = 1 }
"""


def run(*words: object) -> str:
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, (words, done.stdout, done.stderr)
    return done.stdout


def under_pyfmi(name: str, output: str, dt: float) -> float:
    model = pyfmi.load_fmu(name, kind="CS", log_level=0)
    return model.simulate(final_time=STEPS * dt, options={"ncp": 7, "silent_mode": True})[output][
        -1
    ]


def under_libcosim(name: str, reference: int, dt: float) -> float:
    execution = CosimExecution.from_step_size(round(dt * 1e9))
    slave = execution.add_local_slave(CosimLocalSlave(name, "ours"))
    observer = CosimObserver.create_last_value()
    execution.add_observer(observer)
    assert execution.step(STEPS)
    return observer.last_real_values(slave, [reference])[0]


def under_wine(name: str, reference: int, dt: float) -> float:
    folder = Path(fmpy.extract(name))
    library = next(folder.glob("binaries/win64/*.dll"))
    host = library.with_name("host.exe")
    Path("host.c").write_text(WINDOWS_HOST)
    run("x86_64-w64-mingw32-gcc", "host.c", library, "-o", host)
    bits = run("wine", host, fmpy.read_model_description(name).guid, reference, STEPS * dt)
    return struct.unpack("d", struct.pack("Q", int(bits)))[0]


def ours() -> None:
    for model, output in OURS.items():
        source = EXAMPLES / f"{model}.toml"
        name = f"{model}.fmu"
        line = [EVENSTEP, "export", source, "-o", name, "--fmi", 2, "--json"]
        exported = json.loads(run(*line, "--platforms", "linux,windows,macos"))
        first = Path(name).read_bytes()
        run(*line, "--platforms", "macos,windows,linux")
        assert Path(name).read_bytes() == first and len(exported["platforms"]) == 3
        assert zipfile.ZipFile(name).testzip() is None

        expected = json.loads(run(EVENSTEP, "run", source, "--steps", STEPS, "--json"))["final"][
            output
        ]
        variables = fmpy.read_model_description(name).modelVariables
        reference = next(it.valueReference for it in variables if it.name == output)
        dt = exported["dt"]
        found = [
            under_pyfmi(name, output, dt),
            under_libcosim(name, reference, dt),
            under_wine(name, reference, dt),
        ]
        assert found == 3 * [expected], (model, found, expected)
        print(f"{model}: pyfmi, libcosim and Wine give {expected}")

    # Under pyfmi's own solver, the ball's first flights are as a run has them.
    ball = pyfmi.load_fmu("bouncing-ball.fmu", kind="ME", log_level=0)
    options = ball.simulate_options()
    options["CVode_options"].update(rtol=1e-9, atol=1e-10, verbosity=50)
    expected = json.loads(
        run(EVENSTEP, "run", EXAMPLES / "bouncing-ball.toml", "--duration", 2, "--json")
    )
    assert (
        abs(ball.simulate(final_time=2, options=options)["h"][-1] - expected["final"]["h"]) < 1e-5
    )

    # It finds a Jacobian by setting the states.
    Path("lag.toml").write_text('run.dt = 0.01\nsystem.equations = "x\' = -3*x"')
    run(EVENSTEP, "export", "lag.toml", "-o", "lag.fmu", "--fmi", 2)
    lag = pyfmi.load_fmu("lag.fmu", kind="ME", log_level=0)
    lag.initialize()
    a, _, c, _ = lag.get_state_space_representation(use_structure_info=False)
    assert np.allclose([a[0, 0], c[0, 0]], [-3, 1]), (a, c)


def compare(fmu: Path, output: str, parameters: dict[str, float], has_input: bool) -> None:
    """Runs it as a block and under FMPy, with the same steps and a torque that steps down at t = 1."""
    lines = [
        "run = { dt = 0.015625, duration = 2 }",
        "[blocks.it]",
        "kind = 'fmu'",
        f"file = '{fmu}'",
    ]
    lines += [
        f"outputs.y = '{output}'",
        *(f"parameters.{key} = {value}" for key, value in parameters.items()),
    ]
    lines += ["inputs.torque = 'if(t < 1, 2, 0.5)'"] if has_input else []
    Path("theirs.toml").write_text("\n".join(lines))
    run(EVENSTEP, "run", "theirs.toml", "-o", "theirs.csv")
    found = np.loadtxt("theirs.csv", delimiter=",", skiprows=1)[:, 1]
    torque = np.array(
        [(0, 2), (1, 2), (1, 0.5), (2, 0.5)], dtype=[("time", float), ("torque", float)]
    )
    expected = fmpy.simulate_fmu(
        str(fmu),
        fmi_type="CoSimulation",
        validate=False,
        stop_time=2,
        output_interval=0.015625,
        start_values=parameters,
        input=torque if has_input else None,
        output=[output],
    )[output]
    assert found.tolist() == expected.tolist() and np.ptp(found) > 0.1, (fmu, found, expected)
    print(f"{fmu.name}: the same {len(found)} rows as under FMPy")


def theirs() -> None:
    Path("Drive.mo").write_text(MODELICA)
    script = (
        'loadFile("Drive.mo"); buildModelFMU(Drive, version="2.0", fmuType="cs"); getErrorString();'
    )
    Path("build.mos").write_text(script)
    print(run("omc", "build.mos"))
    compare(Path("Drive.fmu"), "speed", {"inertia": 0.2}, has_input=True)
    # Its globals must not be shared between threads.
    Path("swept.toml").write_text(SWEPT)
    run(EVENSTEP, "sweep", "swept.toml", "--vary", "inertia=1:2:40", "--threads", 4)
    ball = Path(pyfmi.__file__).parent / "examples/files/FMUs/CS2.0/bouncingBall.fmu"
    compare(ball, "h", {"e": 0.5}, has_input=False)


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ |= {"WINEPREFIX": f"{scratch}/wine", "WINEDEBUG": "-all"}
    ours()
    theirs()
