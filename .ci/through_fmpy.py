"""Exported FMUs under FMPy: the gallery's, and each way in which other tools' exports have failed.

It needs FMPy, CMake and a C compiler. Usage: through_fmpy.py EVENSTEP
"""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import fmpy
import numpy as np
import tomllib
from fmpy.build import build_platform_binary
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

HERE = Path(__file__).resolve().parent
# libxml2 sets up its schema types on first use, and two threads can spoil that.
VALIDATING = threading.Lock()
EVENSTEP = Path(sys.argv[1]).resolve()
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
# Every kind of memory: an event, noise, a sensor's delay, a controller, and a delay of the plant.
BUSY = """
run = { dt = 0.01, duration = 3 }
parameters = { k = 4, w = "sqrt(k)", late = 0.05 }
inputs.u = {}
blocks.seen = { kind = "sensor", signal = "x", rate = "50 Hz", noise = 0.01, delay = "late" }
blocks.force = { kind = "pid", setpoint = "u", measurement = "seen", kp = 2, ki = 1 }
system.equations = '''
x'' = -w*delay(x, 0.1) + force + noise()
x(0) = k/4
when x < 0: x' = -0.7*x'
'''
"""


def command(*words: object, **environment: str) -> str:
    line = [EVENSTEP, *map(str, words)]
    done = subprocess.run(
        line, capture_output=True, text=True, env=os.environ | environment, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def written(name: str, text: str) -> Path:
    Path(name).write_text(text)
    return Path(name)


def export(model: Path, version: int, *flags: object, **environment: str) -> str:
    name = f"{model.stem}{version}.fmu"
    command("export", model, "-o", name, "--fmi", version, *flags, **environment)
    with VALIDATING:
        faults = validate_fmu(name)
    assert not faults, faults
    return name


def rows(model: Path, *flags: object) -> dict[str, list[float]]:
    header, *lines = command("run", model, "-o", "-", "--every", 1, *flags).splitlines()
    table = np.array([line.split(",") for line in lines], dtype=float)
    return dict(zip(header.split(","), table.T.tolist(), strict=True))


class Slave:
    """One instance of either version, by the variables' names."""

    def __init__(
        self, folder: str, before: dict[str, float] | None = None, **during: float
    ) -> None:
        description = fmpy.read_model_description(folder)
        self.references = {it.name: it.valueReference for it in description.modelVariables}
        self.is_two = description.fmiVersion == "2.0"
        self.fmu = fmpy.instantiate_fmu(folder, description, "CoSimulation", logger=lambda *_: None)
        self.set(**(before or {}))
        self.start(**during)

    def start(self, **during: float) -> None:
        self.time = 0.0
        if self.is_two:
            self.fmu.setupExperiment()
        self.fmu.enterInitializationMode()
        # Reading an output must not fix the parameters.
        self.get(list(self.references)[-1])
        self.set(**during)
        self.fmu.exitInitializationMode()

    def call(self, in_two: str, in_three: str) -> Any:
        return getattr(self.fmu, in_two if self.is_two else in_three)

    def set(self, **values: float) -> None:
        references = [self.references[name] for name in values]
        self.call("setReal", "setFloat64")(references, list(values.values()))

    def get(self, name: str) -> float:
        return self.call("getReal", "getFloat64")([self.references[name]])[0]

    def trace(self, name: str, count: int, length: float = 0.01) -> list[float]:
        values = []
        for _ in range(count):
            self.fmu.doStep(self.time, length)
            self.time += length
            values.append(self.get(name))
        return values


def gallery() -> None:
    models = sorted((HERE.parent / "examples").glob("*.toml"))
    models = [it for it in models if "particles" not in tomllib.loads(it.read_text())]

    def both(model: Path) -> list[str]:
        # The optimiser would take most of the time, and the other checks have it.
        flags = ["--steps", 300]
        return [export(model, version, *flags, CC=str(unoptimised)) for version in (2, 3)]

    unoptimised = written("cc", '#!/bin/sh\nexec cc "$@" -O0\n').resolve()
    unoptimised.chmod(0o755)
    with ThreadPoolExecutor(2) as pool:
        exported = list(pool.map(both, models))
    for model, names in zip(models, exported, strict=True):
        expected = rows(model, "--steps", 300)
        for name in names:
            found = fmpy.simulate_fmu(name, fmi_type="CoSimulation")
            assert len(found) == 301 and len(found.dtype.names) > 1, name
            for signal in found.dtype.names[1:]:
                assert found[signal].tolist() == expected[signal], (name, signal)
    assert len(models) > 15


def rounding_and_leaks() -> None:
    text = 'run.dt = 0.01\nsystem.equations = "x\' = cos(t) - x"'
    folder = Path(fmpy.extract(export(written("drift.toml", text), 2), "drift"))
    description = fmpy.read_model_description(folder)
    output = next(it.valueReference for it in description.modelVariables if it.name == "x")
    counting = ["-Dcalloc=counted_calloc", "-Dfree=counted_free"]
    sources = [folder / "sources/drift2_fmi.c", HERE / "fmi_host.c"]
    subprocess.run(["cc", "-O2", *STRICT, *counting, *sources, "-o", "host"], check=True)
    line = ["./host", description.guid, str(output)]
    printed = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    finals = [
        json.loads(command("run", "drift.toml", "--json", "--steps", steps))["final"]["x"]
        for steps in (40_000_000, 16_666_666)
    ]
    assert [float.fromhex(word) for word in printed.split()] == 3 * finals
    if shutil.which("valgrind"):
        checked = ["valgrind", "-q", "--leak-check=full", "--error-exitcode=9", *line, "100"]
        subprocess.run(checked, check=True, capture_output=True)


def steps_and_outputs(version: int) -> None:
    text = """run.dt = 0.01
inputs.u.default = 3
blocks.count = { kind = "equations", equations = "count = previous(count) + 1" }
blocks.z = { kind = "equations", equations = "z = 3*u" }
system.equations = "y = 2*u"
"""
    folder = fmpy.extract(export(written("direct.toml", text), version))
    assert Slave(folder).trace("count", 4, 0.025) == [3, 6, 8, 11]
    slave = Slave(folder, u=5)
    assert [slave.get(name) for name in ("y", "z", "count")] == [10, 15, 1]
    assert slave.trace("y", 1) == [10]
    slave.set(u=7)
    assert [slave.get(name) for name in ("y", "z", "count")] == [14, 21, 2]
    # Between two ticks, a new input waits for the second.
    slave.trace("y", 1, 0.005)
    slave.set(u=1)
    assert [slave.get("z"), *slave.trace("z", 1, 0.005)] == [21, 3]
    shutil.rmtree(folder)


def parameters_threads_and_rollback(version: int) -> None:
    model = written("busy.toml", BUSY)
    folder = fmpy.extract(export(model, version), str(Path(f"a b/ü%{{x}}{version}").resolve()))
    expected = rows(model, "--set", "k=9")["x"]
    for slave in Slave(folder, {"k": 9}), Slave(folder, k=9):
        assert [slave.get("w"), slave.get("x"), *slave.trace("x", 300)] == [3, *expected]
    slave.fmu.reset()
    slave.start()
    assert slave.trace("x", 300) == rows(model)["x"][1:]
    for name in "k", "late", "w":
        try:
            slave.set(**{name: 1})
        except FMICallException:
            continue
        raise AssertionError(f"`{name}` was set, and that can do nothing")

    # An input that the host changes acts as one from a log does.
    written("u.csv", "t,u\n0,0\n0.5,2\n1.25,-1\n3,-1\n")
    logged = written("logged.toml", BUSY.replace("inputs.u = {}", 'inputs.u.file = "u.csv"'))
    slave = Slave(folder)
    found = slave.trace("x", 50)
    slave.set(u=2)
    found += slave.trace("x", 75)
    slave.set(u=-1)
    assert found + slave.trace("x", 175) == rows(logged)["x"][1:]

    alone = [Slave(folder, k=k).trace("x", 3000, 0.03) for k in range(1, 9)]
    slaves = [Slave(folder, k=k) for k in range(1, 9)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda it: it.trace("x", 3000, 0.03), slaves)) == alone

    slave = Slave(folder)
    slave.trace("x", 7, 0.033)
    state = slave.call("getFMUstate", "getFMUState")()
    saved = slave.call("serializeFMUstate", "serializeFMUState")(state)
    then = slave.time
    onward = slave.trace("x", 300)
    assert min(onward) < 0.01 < max(onward)
    other = Slave(folder, k=1)
    for it, kept in [
        (slave, state),
        (other, other.call("deSerializeFMUstate", "deserializeFMUState")(saved)),
    ]:
        it.call("setFMUstate", "setFMUState")(kept)
        it.time = then
        assert it.trace("x", 300) == onward


def sources(version: int) -> None:
    """With no compiler there are only sources, which build elsewhere."""
    models = [
        written("busy.toml", BUSY),
        written("bare.toml", "run.dt = 1\nsystem.equations = 'y = 2*t'"),
    ]
    objects = []
    for model in models:
        name = export(model, version, CC="", PATH="/nowhere")
        assert fmpy.supported_platforms(name) == ["c-code"]
        folder = Path(fmpy.extract(name, f"sources-{name}")).resolve()
        prefix = f"-DFMI{version}_FUNCTION_PREFIX={model.stem}_"
        objects.append(f"{model.stem}.o")
        source = next(folder.glob("sources/*_fmi.c"))
        subprocess.run(
            ["cc", *STRICT, prefix, "-fPIC", "-c", source, "-o", objects[-1]], check=True
        )
    subprocess.run(["cc", "-shared", *objects, "-o", "both.so"], check=True)
    build_platform_binary(folder)
    assert fmpy.simulate_fmu(str(folder), stop_time=3, output_interval=1)["y"].tolist() == [
        0,
        2,
        4,
        6,
    ]


def model_exchange(version: int) -> None:
    def simulate(equations: str, more: str = "", **options: Any) -> Any:
        text = f"run.dt = 0.01\n{more}\nsystem.equations = '''\n{equations}\n'''"
        name = export(written("plant.toml", text), version)
        return fmpy.simulate_fmu(
            name, fmi_type="ModelExchange", relative_tolerance=1e-10, **options
        )

    for method in "verlet", "radau5":
        more = f"run.method = '{method}'\nparameters.m = 2"
        found = simulate("m*x'' = -8*x\nx(0) = 1", more, stop_time=3, start_values={"m": 8})
        assert np.abs(found["x"] - np.cos(found["time"])).max() < 1e-7

    # A pulse that a solver would step over, if it were not told.
    found = simulate("x' = 100*(t > 12.3 and t < 12.33)", stop_time=30, output_interval=10)
    assert abs(found["x"][-1] - 3) < 1e-7

    # The bounces end at 3*sqrt(2/g). From t = 2 a force lifts the ball off its floor.
    ball = "h'' = -9.81 + 11.81*(t > 2)\nh(0) = 1\nwhen h < 0: h' = -0.5*h'"
    found = simulate(ball, stop_time=3, output_interval=0.01)
    second_flight = (found["time"] > 0.46) & (found["time"] < 0.9)
    assert abs(found["h"][second_flight].max() - 0.25) < 1e-3 and found["h"].min() > -1e-8
    assert np.abs(found["h"][(found["time"] > 1.36) & (found["time"] < 2)]).max() < 1e-8
    assert abs(found["h"][-1] - 1) < 1e-6
    found = simulate(ball, stop_time=1.9, solver="Euler", step_size=1e-3, output_interval=1e-3)
    assert abs(found["h"][-1]) < 1e-3

    # A thermostat: it heats for log(1.5), and then cools and heats for log(3) each.
    thermostat = "T' = 4*on - T\nT(0) = 2.5\non(0) = 1\nwhen T > 3: on = 0\nwhen T < 1: on = 1"
    found = simulate(thermostat, stop_time=math.log(1.5) + 4.5 * math.log(3))
    assert abs(found["T"][-1] - math.sqrt(3)) < 1e-6

    signal = np.array([(0, 0), (1, 0), (1, 2), (3, 2)], dtype=[("time", float), ("u", float)])
    found = simulate(
        "x' = u - x\nwhen u > 1: x = x + 1", "inputs.u = {}", stop_time=3, input=signal
    )
    assert abs(found["x"][-1] - (2 - math.exp(-2))) < 1e-7


def same_bytes() -> None:
    model = written("busy.toml", BUSY)
    first = Path(export(model, 3)).read_bytes()
    assert Path(export(model, 3)).read_bytes() == first


def main() -> None:
    gallery()
    rounding_and_leaks()
    same_bytes()
    for version in 2, 3:
        steps_and_outputs(version)
        parameters_threads_and_rollback(version)
        sources(version)
        model_exchange(version)
    print("FMPy agrees")


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)
    main()
