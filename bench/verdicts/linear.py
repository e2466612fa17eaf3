"""The exact motion of systems that are linear between switches.

A state vector ends in a constant 1, so that a matrix holds the constant terms too. The matrix
exponential is summed as a Taylor series, on pieces short enough for it to be exact to rounding.
Each piece is then a polynomial, whose roots and extremes are cheap to find.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.interpolate import PPoly
from scipy.optimize import brentq

from verdicts.motion import Array, Jump, Motion, Skip

Rows = Sequence[Sequence[float]]

# The first term that is left out is 0.3^13 / 13!, or 3e-17.
DEGREE = 12
RADIANS_A_PIECE = 0.3
MOST_SWITCHES = 300


@dataclass(frozen=True)
class Switch:
    guard: Sequence[float]
    """The switch happens when the product of this and the state rises through zero."""
    to: str
    reset: Rows | None = None
    """Gives the states after the switch from those before."""


@dataclass(frozen=True)
class Mode:
    rates: Rows
    switches: Sequence[Switch] = ()


def polynomial(coefficients: list[float]) -> Callable[[float], float]:
    def value(time: float) -> float:
        total = 0.0
        for coefficient in reversed(coefficients):
            total = total * time + coefficient
        return total

    return value


def first_rise(coefficients: Array, length: float) -> float | None:
    """When a polynomial first rises through zero. Cutting it where it turns catches a graze."""
    powers = np.arange(1, DEGREE + 1)
    if abs(coefficients[0]) > np.abs(coefficients[1:]) @ length**powers:
        return None
    value = polynomial(coefficients.tolist())
    slope = polynomial((coefficients[1:] * powers).tolist())
    turns = [
        brentq(slope, begin, end, xtol=1e-15)
        for begin, end in pairwise(np.linspace(0, length, 9).tolist())
        if slope(begin) * slope(end) < 0
    ]
    for begin, end in pairwise([0.0, *turns, length]):
        if value(begin) <= 0 < value(end):
            return float(brentq(value, begin, end, xtol=1e-15))
    return None


class Path:
    """A motion that is built up from its start."""

    def __init__(self, start: Sequence[float], shown: int | None = None) -> None:
        """Only the first `shown` states are the model's. The others make up its forcing."""
        self.state: Array = np.array([*start, 1.0])
        self.shown = shown or len(start)
        self.edges = [0.0]
        self.pieces: list[Array] = []
        self.jumps: list[Jump] = []

    def advance(self, mode: Mode, until: float) -> Switch | None:
        """Moves on to a time, or to the first switch before it."""
        size = len(self.state)
        matrix = np.vstack((mode.rates, np.zeros(size)))
        terms = [np.eye(size)]
        for power in range(1, DEGREE + 1):
            terms.append(terms[-1] @ matrix / power)
        series = np.array(terms)
        longest = RADIANS_A_PIECE / max(float(np.abs(np.linalg.eigvals(matrix)).max()), 0.5)

        while (now := self.edges[-1]) < until:
            piece = series @ self.state
            end = min(now + longest, until)
            length = end - now
            first = None
            for switch in mode.switches:
                rise = first_rise(piece @ switch.guard, length)
                if rise is not None:
                    first = switch
                    length = rise
                    end = now + rise
            self.pieces.append(piece)
            self.edges.append(end)
            self.state = length ** np.arange(DEGREE + 1) @ piece
            if first:
                return first
        return None

    def reset(self, rows: Rows) -> None:
        after = np.append(np.array(rows) @ self.state, 1.0)
        self.jumps.append(Jump(self.edges[-1], (after - self.state)[: self.shown]))
        self.state = after

    def motion(self) -> Motion:
        coefficients = np.stack(self.pieces, axis=1)[::-1, :, : self.shown]
        just_before = [edge * (1 - 1e-12) for edge in self.edges]
        return Motion(
            at=PPoly(coefficients, self.edges),
            landmarks=self.edges + just_before,
            jumps=self.jumps,
        )


def switching(
    modes: dict[str, Mode], start: Sequence[float], duration: float, shown: int | None = None
) -> Motion:
    """Starts in the first mode. It goes past the end, since a run may have a jump too early."""
    path = Path(start, shown)
    mode = next(iter(modes.values()))
    for _ in range(MOST_SWITCHES):
        switch = path.advance(mode, 1.1 * duration)
        if switch is None:
            return path.motion()
        if switch.reset:
            path.reset(switch.reset)
        mode = modes[switch.to]
    raise Skip("the true switches accumulate")


def steady(rates: Rows, start: Sequence[float], duration: float) -> Motion:
    return switching({"only": Mode(rates)}, start, duration)
