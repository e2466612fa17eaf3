"""Oscillators and orbits."""

import math

import numpy as np
from scipy.special import ellipj

from verdicts import methods
from verdicts.case import Model, system
from verdicts.draws import Draws, rounded
from verdicts.linear import Rows, steady
from verdicts.motion import Array, Motion, integrated
from verdicts.outputs import Formula, Output, sometimes_output

SWING = ("x", "x'")
PLANE = ("x", "y", "x'", "y'")


def periods(draws: Draws, frequency: float, most: float) -> float:
    return rounded(2 * math.pi / frequency * draws.scale(0.7, most), 3)


def swing_output(draws: Draws, amplitude: float) -> Output | None:
    """The last two formulas magnify an error in x, which never exceeds the amplitude."""
    pole = rounded(amplitude * (1 + draws.scale(0.02, 0.5)))
    level = rounded(amplitude * draws.uniform(0.5, 0.98))
    formulas = [
        Formula("x", lambda rows: rows[:, 0]),
        Formula("x'^2", lambda rows: rows[:, 1] ** 2),
        Formula("x*x'", lambda rows: rows[:, 0] * rows[:, 1]),
        Formula(f"1/({pole} - x)^2", lambda rows: 1 / (pole - rows[:, 0]) ** 2),
        Formula(f"x - {level}", lambda rows: rows[:, 0] - level),
    ]
    return sometimes_output(draws, formulas)


def spring(draws: Draws) -> Model:
    stiffness = draws.scale(0.1, 1e3)
    damping = draws.choice((0, rounded(stiffness**0.5 * draws.scale(0.005, 1))))
    speed = draws.scale(1e-2, 1e2)
    duration = periods(draws, stiffness**0.5, 15)
    force = f"-{stiffness}*x" + (f" - {damping}*x'" if damping else "")
    return Model(
        name="spring",
        tables=system(f"x'' = {force}", f"x'(0) = {speed}"),
        states=SWING,
        duration=duration,
        motion=steady([[0, 1, 0], [-stiffness, -damping, 0]], [0, speed], duration),
        methods=methods.DAMPED if damping else methods.UNDAMPED,
        output=swing_output(draws, speed / stiffness**0.5),
    )


def coupled(draws: Draws) -> Model:
    """Slow beats, or a slow swing that carries a fast and faint one."""
    stiffness = draws.choice((draws.between(0.9, 1.1), draws.scale(4, 200)))
    link = draws.scale(0.02, 1)
    start = draws.scale(1e-4, 1)
    duration = periods(draws, 1, 4)
    rates: Rows = [
        [0, 0, 1, 0, 0],
        [0, 0, 0, 1, 0],
        [-1 - link, link, 0, 0, 0],
        [link, -stiffness - link, 0, 0, 0],
    ]
    tables = system(
        f"x'' = -x + {link}*(y - x)",
        f"y'' = -{stiffness}*y + {link}*(x - y)",
        "x(0) = 1",
        f"y(0) = {start}",
    )
    motion = steady(rates, [1, start, 0, 0], duration)
    return Model("coupled", tables, PLANE, duration, motion, methods.UNDAMPED)


def pendulum(draws: Draws) -> Model:
    """From the bottom, sin(x/2) = k sn(wt), where k is the sine of half the amplitude."""
    frequency = draws.scale(0.5, 8)
    speed = rounded(2 * frequency * (1 - draws.scale(2e-3, 0.9)))
    modulus = speed / (2 * frequency)

    def at(times: Array) -> Array:
        sn, cn, _, _ = ellipj(frequency * times, modulus**2)
        return np.column_stack((2 * np.arcsin(modulus * sn), speed * cn))

    return Model(
        name="pendulum",
        tables=system(f"x'' = -{frequency}^2*sin(x)", f"x'(0) = {speed}"),
        states=SWING,
        duration=periods(draws, frequency, 10),
        motion=Motion(at),
        methods=methods.UNDAMPED,
        output=swing_output(draws, 2 * math.asin(modulus)),
    )


def duffing(draws: Draws) -> Model:
    """x = A cn(wt), with w^2 = a + b A^2 and the parameter m = b A^2 / (2 w^2)."""
    linear = draws.scale(0.05, 5)
    cubic = draws.scale(0.1, 20)
    amplitude = draws.scale(0.3, 3)
    frequency = math.sqrt(linear + cubic * amplitude**2)

    def at(times: Array) -> Array:
        sn, cn, dn, _ = ellipj(frequency * times, cubic * amplitude**2 / (2 * frequency**2))
        return np.column_stack((amplitude * cn, -amplitude * frequency * sn * dn))

    return Model(
        name="Duffing",
        tables=system(f"x'' = -{linear}*x - {cubic}*x^3", f"x(0) = {amplitude}"),
        states=SWING,
        duration=periods(draws, frequency, 12),
        motion=Motion(at),
        methods=methods.UNDAMPED,
        output=swing_output(draws, amplitude),
    )


def cycle(draws: Draws) -> Model:
    gain = draws.scale(0.2, 4)
    start = draws.scale(0.02, 3)
    duration = periods(draws, 1, 2.5)

    def rates(_: float, state: list[float]) -> list[float]:
        x, v = state
        return [v, gain * (1 - x * x) * v - x]

    tables = system(f"x'' = {gain}*(1 - x^2)*x' - x", f"x(0) = {start}")
    motion = integrated(rates, [start, 0], duration)
    return Model("van der Pol", tables, SWING, duration, motion, methods.DAMPED)


def ellipse(times: Array, gravity: float, radius: float, speed: float) -> Array:
    """Kepler's orbit from an apsis on the x axis. At the far one, the eccentricity is negative."""
    eccentricity = radius * speed**2 / gravity - 1
    major = radius / (1 - eccentricity)
    minor = major * math.sqrt(1 - eccentricity**2)
    rate = math.sqrt(gravity / major**3)
    mean = rate * times
    # Newton's method converges from Danby's start at every eccentricity.
    anomaly = mean + 0.85 * eccentricity * np.sign(np.sin(mean))
    for _ in range(30):
        residual = anomaly - eccentricity * np.sin(anomaly) - mean
        anomaly -= residual / (1 - eccentricity * np.cos(anomaly))
        if np.abs(residual).max() < 1e-9:
            break
    cos = np.cos(anomaly)
    sin = np.sin(anomaly)
    turning = rate / (1 - eccentricity * cos)
    return np.column_stack(
        (major * (cos - eccentricity), minor * sin, -major * sin * turning, minor * cos * turning)
    )


def kepler(draws: Draws) -> Model:
    gravity = draws.scale(0.3, 40)
    eccentricity = draws.sign() * draws.uniform(0, 0.9)
    radius = rounded(1 - eccentricity)
    speed = rounded(math.sqrt(gravity * (1 + eccentricity) / radius))
    formulas = [
        Formula("1/hypot(x, y)", lambda rows: 1 / np.hypot(rows[:, 0], rows[:, 1])),
        Formula("x'^2 + y'^2", lambda rows: rows[:, 2] ** 2 + rows[:, 3] ** 2),
        Formula("y", lambda rows: rows[:, 1]),
    ]
    tables = system(
        f"pull = {gravity}/(x^2 + y^2)^1.5",
        "x'' = -pull*x",
        "y'' = -pull*y",
        f"x(0) = {radius}",
        f"y'(0) = {speed}",
    )
    return Model(
        name="Kepler",
        tables=tables,
        states=PLANE,
        duration=periods(draws, gravity**0.5, 4),
        motion=Motion(lambda times: ellipse(times, gravity, radius, speed)),
        methods=methods.UNDAMPED,
        output=sometimes_output(draws, formulas),
    )


def precessing(draws: Draws) -> Model:
    """A softened centre, whose orbits do not close, and sometimes a drag that shrinks them."""
    core = draws.scale(1e-3, 0.3)
    drag = draws.choice((0, draws.scale(1e-3, 0.03)))
    speed = draws.between(0.6, 1.15)
    duration = periods(draws, 1, 1.8)

    def rates(_: float, state: list[float]) -> list[float]:
        x, y, vx, vy = state
        pull = (x * x + y * y + core) ** -1.5
        return [vx, vy, -pull * x - drag * vx, -pull * y - drag * vy]

    forces = [f"{q}'' = -pull*{q}" + (f" - {drag}*{q}'" if drag else "") for q in "xy"]
    tables = system(f"pull = (x^2 + y^2 + {core})^(-1.5)", *forces, "x(0) = 1", f"y'(0) = {speed}")
    motion = integrated(rates, [1, 0, 0, speed], duration)
    fitting = methods.DAMPED if drag else methods.UNDAMPED
    return Model("precessing", tables, PLANE, duration, motion, fitting)
