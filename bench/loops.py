"""Closed loops: the motor against the same loop by hand and in Python, and the memory of a long log."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import control
import numpy as np
from command import EVENSTEP, ROOT, output_of, peak_megabytes
from pathsim import Connection, Simulation  # type: ignore[import-untyped]
from pathsim.blocks import ODE, Wrapper  # type: ignore[import-untyped]
from pathsim.solvers import RK4  # type: ignore[import-untyped]

MOTOR = ROOT / "examples/motor.toml"
ROUNDS = 9
DT = 1e-4
# The motor is still braking then, so every loop and limit has had its part in the state.
CHECKED_STEPS = 3000
R, L, K, J, FRICTION, TARGET = 1.2, 0.002, 0.05, 1e-4, 1e-4, 20.0

Timed = tuple[float, list[float]]


def ours(steps: int, every: int | None = None) -> Timed:
    result = output_of(
        EVENSTEP, "run", MOTOR, "--json", "--steps", steps, "--every", every or steps
    )
    values = [*result["final"].values(), *result["metrics"].values()]
    return result["seconds"]["stepping"] + result["seconds"]["writing"], values


def by_hand(steps: int) -> Timed:
    result = output_of(ROOT / "target/bench/motor", steps)
    return result["seconds"], result["state"]


def rates(state: Any, volts: float) -> Any:
    """Before the load comes on."""
    i, _, spin = state
    return np.array([(volts - R * i - K * spin) / L, spin, (K * i - FRICTION * spin) / J])


def limited_pi(integral: float, error: float, kp: float, ki: float, limit: float) -> list[float]:
    floor = min(integral, 0, -limit - kp * error)
    integral = min(max(integral + ki * error, floor), max(integral, 0, limit - kp * error))
    return [integral, min(max(kp * error + integral, -limit), limit)]


def controllers(tick: int, state: Any, memory: list[float]) -> list[float]:
    """The memory is the speed wanted, and each inner loop's integral and output."""
    speed, outer, inner = memory[0], memory[1:3], memory[3:5]
    if tick % 100 == 0:
        speed = min(max(12 * (TARGET - state[1]), -100), 100)
    if tick % 10 == 0:
        outer = limited_pi(outer[0], speed - state[2], 0.15, 3 * 10 * DT, 5)
    return [speed, *outer, *limited_pi(inner[0], outer[1] - state[0], 4, 2400 * DT, 12)]


def in_pathsim(steps: int) -> Timed:
    memory, ticks = [0.0] * 5, iter(range(steps + 2))

    def sample(*state: float) -> float:
        memory[:] = controllers(next(ticks), state, memory)
        return memory[4]

    plant, law = ODE(lambda x, u, _: rates(x, u[0]), np.zeros(3)), Wrapper(sample, DT)
    wires = [Connection(plant[n], law[n]) for n in range(3)] + [Connection(law, plant)]
    simulation = Simulation([plant, law], wires, dt=DT, Solver=RK4, log=False)
    began = time.perf_counter()
    simulation.run((steps - 0.5) * DT, adaptive=False)
    return time.perf_counter() - began, list(plant.engine.get())


def in_python_control(steps: int) -> Timed:
    columns = np.column_stack([rates(unit, 0) for unit in np.eye(3)])
    plant = control.ss(columns, rates(np.zeros(3), 1)[:, None], np.eye(3), 0).sample(DT)

    def update(t: float, x: Any, *_: Any) -> Any:
        memory = controllers(round(t / DT), x[:3], list(x[3:]))
        return np.concatenate([plant.A @ x[:3] + plant.B[:, 0] * memory[4], memory])

    loop = control.nlsys(update, states=8, inputs=0, dt=DT)
    began = time.perf_counter()
    response = control.input_output_response(loop, DT * np.arange(steps + 1), 0, np.zeros(8))
    return time.perf_counter() - began, list(response.states[:3, -1])


def check(name: str, found: list[float], expected: list[float], tolerance: float) -> None:
    pairs = zip(found, expected, strict=False)
    if not all(a == b or abs(a - b) <= tolerance * max(1, abs(b)) for a, b in pairs):
        sys.exit(f"{name}: the results differ: {found} against {expected}")


def motor(_: Path) -> str:
    steps = 10_000_000
    for checked in (CHECKED_STEPS, 20_000):
        check("by hand", by_hand(checked)[1], ours(checked)[1], 1e-9)
    rounds = [(ours(steps)[0], ours(steps, 1)[0], by_hand(steps)[0]) for _ in range(ROUNDS)]
    sparse, dense, hand = (1e9 * min(times) / steps for times in zip(*rounds, strict=True))
    text = f"{sparse:.1f} ns a step against {hand:.1f} by hand: {sparse / hand:.2f} times (at most 1.5)"
    text += f"; recording every tick, {dense:.1f} ns, {dense / hand:.2f} times"
    for name, peer in [("PathSim", in_pathsim), ("python-control", in_python_control)]:
        runs = [peer(CHECKED_STEPS) for _ in range(3)]
        check(name, runs[0][1], ours(CHECKED_STEPS)[1], 1e-6)
        each = 1e9 * min(run[0] for run in runs) / CHECKED_STEPS
        text += f"; {name} {each:.0f} ns, speed-up {each / sparse:.0f}"
    return text


def exported_motor(folder: Path) -> str:
    steps = 10_000_000
    output_of(EVENSTEP, "export", MOTOR, "--json", "-o", folder / "motor.c")
    sources = [folder / "motor.c", ROOT / "bench/peers/exported_motor.c"]
    program = folder / "exported_motor"
    subprocess.run(["gcc", "-O2", f"-I{folder}", *sources, "-o", program], check=True)
    found = output_of(program, CHECKED_STEPS)["state"]
    check("exported", found, by_hand(CHECKED_STEPS)[1], 1e-9)
    rounds = [(output_of(program, steps)["seconds"], by_hand(steps)[0]) for _ in range(ROUNDS)]
    exported, hand = (1e9 * min(times) / steps for times in zip(*rounds, strict=True))
    return f"{exported:.1f} ns a step against {hand:.1f} by hand: speed-up {hand / exported:.2f} (at least 0.7)"


def long_log(folder: Path) -> str:
    model = folder / "logged.toml"
    model.write_text(
        """run.dt = "1 ms"
system.equations = "x' = u - x"
inputs.u.file = "log.csv"
"""
    )
    parts = []
    for rows in (1_000_000, 10_000_000):
        with (folder / "log.csv").open("w") as log:
            log.write("t,u\n")
            log.writelines(f"{row / 1000},{row * 37 % 1000 / 8}\n" for row in range(rows))
        began = time.perf_counter()
        peak = peak_megabytes([EVENSTEP, "run", model, "--json", "--steps", rows - 1])
        parts.append(f"{rows:,} rows in {peak:.0f} MB and {time.perf_counter() - began:.1f} s")
    return "; ".join(parts)


MEASURES: list[tuple[str, Callable[[Path], str]]] = [
    ("Motor loop", motor),
    ("Exported motor", exported_motor),
    ("A log in order", long_log),
]
