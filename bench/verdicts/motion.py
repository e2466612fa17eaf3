"""The true motion of a model, from a closed form or from SciPy."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import ODEintWarning, odeint
from scipy.interpolate import CubicSpline

Array = NDArray[np.floating[Any]]
Curve = Callable[[Array], Array]
"""Takes ascending times, and gives a row of states for each."""
Rates = Callable[[float, list[float]], Sequence[float]]

TIGHT = 1e-12
LOOSE = 1e-10


class Skip(Exception):
    """The case cannot be scored, for the reason given."""


@dataclass(frozen=True)
class Jump:
    time: float
    change: Array


@dataclass(frozen=True)
class Motion:
    at: Curve
    roughly: Curve | None = None
    """A coarser solution, whose gap from `at` bounds the doubt. A closed form needs none."""
    landmarks: Sequence[float] = ()
    """Times at which a state may have an extreme that evenly spread samples would miss."""
    jumps: Sequence[Jump] = ()


def solve(rates: Rates, start: Sequence[float], times: Array, tolerance: float) -> Array:
    """LSODA from time 0, which need not be among the times."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", ODEintWarning)
        try:
            rows: Array = odeint(
                lambda state, time: rates(time, state.tolist()),
                start,
                np.concatenate(([0.0], times)),
                rtol=tolerance,
                atol=tolerance * 1e-3,
                h0=times[-1] * 1e-9,
                hmax=times[-1] / 4,
                mxstep=50_000,
            )
        except ODEintWarning as warning:
            raise Skip("SciPy did not converge") from warning
    return rows[1:]


def integrated(rates: Rates, start: Sequence[float], duration: float) -> Motion:
    """A smooth motion. Its samples crowd toward the start, where a stiff one has its transient."""
    early = np.geomspace(duration * 1e-10, duration / 50, 500, endpoint=False)
    grid = np.concatenate(([0.0], early, np.linspace(duration / 50, duration, 3000)))

    @cache
    def spline() -> Any:
        return CubicSpline(grid, solve(rates, start, grid, LOOSE))

    return Motion(
        at=lambda times: solve(rates, start, times, TIGHT),
        roughly=lambda times: spline()(times),
        landmarks=early.tolist(),
    )


def integrated_in_pieces(
    rates: Rates, start: Sequence[float], duration: float, cuts: Sequence[float]
) -> Motion:
    """Starts the solver afresh at each cut, so that it cannot step over what lies between two."""
    edges = [0.0, *sorted({cut for cut in cuts if 0 < cut < duration}), duration]

    def piece(begin: float, state: Sequence[float], times: Array, tolerance: float) -> Array:
        return solve(lambda time, now: rates(begin + time, now), state, times - begin, tolerance)

    def curve(times: Array, tolerance: float) -> Array:
        rows = np.empty((len(times), len(start)))
        state = start
        for begin, end in pairwise(edges):
            inside = (times >= begin) & (times <= end)
            solved = piece(begin, state, np.append(times[inside], end), tolerance)
            rows[inside] = solved[:-1]
            state = solved[-1].tolist()
        return rows

    return Motion(
        at=lambda times: curve(times, TIGHT),
        roughly=lambda times: curve(times, LOOSE),
        landmarks=np.linspace(edges[:-1], edges[1:], 16).ravel().tolist(),
    )
