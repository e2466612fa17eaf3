"""The problems of "time to a given accuracy", each with its true end and the methods that solve it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import heyoka
import numpy as np
import particle_peers
import particles
from command import EVENSTEP, ROOT, output_of
from particle_peers import Array

GRAVITY = 2.95912208286e-4
# Each of our rungs has so many times the steps of the last.
STEP_RATIO = 1.1
TOLERANCES = [10 ** (-quarter / 4) for quarter in range(20, 64)]

# The seconds of stepping, and the final points, one in each row.
Run = Callable[[], tuple[float, Array]]


@dataclass
class Contender:
    name: str
    # From the least work to the most.
    ladder: list[Run]


@dataclass
class Problem:
    title: str
    truth: Array
    ours: list[Contender]
    peers: list[Contender]


def step_counts(fewest: int) -> list[int]:
    return [round(fewest * STEP_RATIO**rung) for rung in range(48)]


def our_methods(
    run: Callable[[str, int], tuple[float, Array]], fewest: dict[str, int]
) -> list[Contender]:
    return [
        Contender(method, [partial(run, method, steps) for steps in step_counts(least)])
        for method, least in fewest.items()
    ]


def run_equations(
    words: list[object], signals: list[str], method: str, steps: int
) -> tuple[float, Array]:
    result = output_of(
        EVENSTEP, "run", *words, "--method", method, "--steps", steps, "--every=1e9", "--json"
    )
    return result["seconds"]["stepping"], np.array([[result["final"][name] for name in signals]])


def taylor(system: list[Any], start: list[float], duration: float) -> Contender:
    """heyoka, without the time that it takes to compile. Its point is the first two states."""

    def run(tolerance: float) -> tuple[float, Array]:
        integrator = heyoka.taylor_adaptive(system, start, tol=tolerance)
        began = time.perf_counter()
        integrator.propagate_until(duration)
        return time.perf_counter() - began, np.array([integrator.state[:2]])

    return Contender("heyoka", [partial(run, tolerance) for tolerance in TOLERANCES[::2]])


def kepler(_: Path) -> Problem:
    duration = 2000 * math.pi
    x, y, vx, vy = heyoka.make_vars("x", "y", "vx", "vy")
    pull = (x * x + y * y) ** -1.5
    system = [(x, vx), (y, vy), (vx, -x * pull), (vy, -y * pull)]
    words: list[object] = [ROOT / "bench/models/kepler.toml", "--duration", duration]
    run = partial(run_equations, words, ["x", "y"])
    return Problem(
        "Kepler, e = 0.5, 1,000 orbits",
        np.array([[0.5, 0.0]]),
        our_methods(run, {"blanes-moan6": 50_000, "blanes-casas8": 24_000}),
        [taylor(system, [0.5, 0, 0, math.sqrt(3)], duration)],
    )


def oscillator(_: Path) -> Problem:
    duration = 10_000.0
    x, v = heyoka.make_vars("x", "v")
    system = [(x, v), (v, -0.2 * v - x - 0.1 * x * x * x + 0.5 * heyoka.cos(0.8 * heyoka.time))]
    peer = taylor(system, [1.0, 0.0], duration)

    def dopri5(tolerance: float) -> tuple[float, Array]:
        result = output_of(ROOT / "target/bench/adaptive", duration, tolerance)
        return result["seconds"], np.array([result["state"]])

    words: list[object] = [ROOT / "bench/models/oscillator.toml", "--duration", duration]
    run = partial(run_equations, words, ["x", "x'"])
    return Problem(
        "A damped, driven oscillator",
        peer.ladder[-1]()[1],
        our_methods(run, {"rk4": 100_000, "rk5": 40_000, "rk8": 10_000}),
        [peer, Contender("odeint dopri5", [partial(dopri5, each) for each in TOLERANCES])],
    )


def planets(title: str, name: str, days: int, fewest: dict[str, int], folder: Path) -> Problem:
    """`fewest` also has the steps at which WHFast starts."""
    model = ROOT / f"examples/{name}.toml"
    masses, state = particles.frame(folder, particles.words(model, 0))

    def ours(method: str, steps: int) -> tuple[float, Array]:
        command = [*particles.words(model, steps), "--method", method, "--duration", days]
        # Writing the frames would add to the time, so that is taken from a run of its own.
        return particles.seconds(command), particles.frame(folder, command)[1][:, :3]

    def rebound(integrator: str, options: dict[str, object], steps: int) -> tuple[float, Array]:
        simulation = particle_peers.rebound_simulation(masses, state, days / steps, GRAVITY, False)
        simulation.integrator = integrator
        for key, value in {"safe_mode": 0, **options}.items():
            setattr(simulation.integrator, key, value)
        seconds, end = particle_peers.run_rebound(simulation, steps)
        return seconds, end[:, :3]

    def whfast(name: str, options: dict[str, object]) -> Contender:
        counts = step_counts(fewest["whfast"])
        return Contender(name, [partial(rebound, "whfast", options, steps) for steps in counts])

    return Problem(
        title,
        rebound("saba", {"type": "10_6_4"}, 4 * fewest["whfast"])[1],
        our_methods(
            ours, {method: steps for method, steps in fewest.items() if method != "whfast"}
        ),
        [
            whfast("WHFast", {"corrector": 11}),
            whfast("WHFast, lazy kernel", {"corrector": 17, "kernel": "lazy"}),
        ],
    )


outer_planets = partial(
    planets,
    "The outer planets, 4 million days",
    "outer-solar-system",
    4_000_000,
    {"blanes-moan6": 10_000, "blanes-casas8": 5_000, "wisdom-holman": 6_000, "whfast": 12_000},
)
all_planets = partial(
    planets,
    "All eight planets, 1,000 years",
    "solar-system",
    365_250,
    {"blanes-casas8": 30_000, "wisdom-holman": 16_000, "whfast": 30_000},
)
