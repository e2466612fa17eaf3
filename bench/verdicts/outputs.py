"""Metrics and recorded definitions, and their true values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.integrate import simpson

from verdicts.draws import Draws
from verdicts.motion import Array, Curve

NAME = "out"
METRICS = ("max", "min", "mean", "rms", "integral")


@dataclass(frozen=True)
class Formula:
    text: str
    of: Callable[[Array], Array]
    """Takes rows of states."""


@dataclass(frozen=True)
class Output:
    formula: Formula
    metric: str | None
    """None for a recorded definition."""

    def recorded(self) -> list[str]:
        return [] if self.metric else [NAME]

    def added_to(self, tables: str) -> str:
        if self.metric:
            return f'{tables}\n[metrics]\n{NAME} = {{ {self.metric} = "{self.formula.text}" }}\n'
        return tables.replace('\n"""', f'\n{NAME} = {self.formula.text}\n"""', 1)


@dataclass(frozen=True)
class TrueMetric:
    value: float
    scale: float
    doubt: float


def sometimes_output(draws: Draws, formulas: list[Formula]) -> Output | None:
    if draws.chance(0.55):
        return None
    return Output(draws.choice(formulas), draws.choice((*METRICS, None, None)))


def greatest(curve: Curve, times: Array, values: Array) -> float:
    """Samples each peak again, since peaks of almost one height may swap places."""
    padded = np.pad(values, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((values > padded[:-2]) & (values >= padded[2:]))
    centres = times[peaks]
    reach = times[1] - times[0]
    for _ in range(3):
        near = np.clip(centres[:, None] + np.linspace(-reach, reach, 21), 0, times[-1])
        values = curve(near.ravel()).reshape(near.shape)
        centres = near[np.arange(len(near)), values.argmax(axis=1)]
        reach /= 10
    return float(values.max())


def true_metric(output: Output, closed_form: Curve, duration: float) -> TrueMetric:
    """The closed form must take times in any order. Every second sample gives the doubt."""

    def curve(times: Array) -> Array:
        return output.formula.of(closed_form(times))

    def measure(times: Array, values: Array) -> float:
        match output.metric:
            case "max":
                return greatest(curve, times, values)
            case "min":
                return -greatest(lambda times: -curve(times), times, -values)
            case "mean":
                return float(simpson(values, x=times)) / duration
            case "rms":
                return float(np.sqrt(simpson(values**2, x=times) / duration))
            case _:
                return float(simpson(values, x=times))

    times = np.linspace(0, duration, 6001)
    values = curve(times)
    value = measure(times, values)
    is_extreme = output.metric in ("max", "min")
    floor = 0.01 * (float(np.abs(values).max()) if is_extreme else measure(times, np.abs(values)))
    doubt = abs(value - measure(times[::2], values[::2]))
    return TrueMetric(value, max(abs(value), floor), doubt)
