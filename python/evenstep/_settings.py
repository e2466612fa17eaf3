"""Keyword arguments, checked and put in the form that the compiled module reads."""

import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from ._errors import refusal
from ._native import unknown
from ._times import UNITS, Duration, Instant, exact_time, is_numpy_time

if TYPE_CHECKING:
    import numpy
    from numpy.typing import ArrayLike

    # Only here, because the command starts faster without NumPy.
    Time: TypeAlias = float | str | Fraction | timedelta | numpy.timedelta64
else:
    Time = float | str | Fraction | timedelta
    ArrayLike = Iterable
Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path] | None
Names: TypeAlias = str | Iterable[str] | None
Free: TypeAlias = Names | Mapping[str, tuple[float | None, float | None] | None]

MOST_AXES = 4


class Settings(TypedDict, total=False):
    """What replaces a model's own `[run]` keys and parameters. None changes nothing."""

    dt: Time | None
    duration: Time | None
    steps: int | None
    method: str | None
    every: int | None
    parameters: Mapping[str, Time | ArrayLike] | None
    threads: int | None
    backend: str | None


def plain(value: Any) -> Any:
    """A NumPy scalar, or an array with no axis, as Python's own."""
    is_scalar = getattr(value, "shape", None) == () and not is_numpy_time(value)
    return value.item() if is_scalar else value


def duration(name: str, value: object) -> Duration | None:
    """None if it is no kind of time. A date is refused, and so is a missing time."""
    found = exact_time(f"`{name}`", value)
    if found is None or isinstance(found, Duration):
        return found
    if isinstance(found, Instant):
        raise refusal(f"`{name}` is a date", "subtract the date of t = 0, and give the duration")
    raise refusal(f"`{name}` is NaT", "give a duration")


def signal_value(name: str, value: Any) -> Any:
    """What the compiled module reads as a double, for a value that is not Python's own number."""
    # A gain matrix times a state is an array, a matrix or a series of one number.
    if getattr(value, "size", None) == 1 and hasattr(value, "__array__"):
        import numpy

        value = numpy.asarray(value).reshape(())
    length = duration(name, value)
    return plain(value) if length is None else length.seconds()


def scalar(name: str, value: object) -> float | str:
    """A number or an expression. A duration counts as its seconds."""
    value = plain(value)
    if (length := duration(name, value)) is not None:
        return float(length.seconds())
    if isinstance(value, str):
        return value
    if not isinstance(value, numbers.Real) or hasattr(value, "dtype"):
        many = "; `sweep` takes many values" if isinstance(value, Iterable) else ""
        raise refusal(f"`{name}` is of type {type(value).__name__}", f"give one number{many}")
    try:
        return float(value)
    except OverflowError:
        raise refusal(f"`{name}` is too large", "give a finite number") from None


def parameter(name: str, value: Any, depth: int = 0) -> float | str:
    """As `scalar`, but a list or an array becomes the text of a vector or a matrix."""
    value = plain(value)
    if not isinstance(value, list | tuple | range) and not getattr(value, "ndim", 0):
        return scalar(name, value)
    if depth == MOST_AXES:
        raise refusal(f"`{name}` has too many axes", f"an array has at most {MOST_AXES}")
    if hasattr(value, "__array__"):
        import numpy

        if numpy.ma.is_masked(value):
            raise refusal(f"`{name}` has masked elements", "fill them in")
        # The items of a data frame are its names, and those of `numpy.matrix` are matrices again.
        value = numpy.asarray(value)
    elements = [parameter(name, element, depth + 1) for element in value]
    if any(isinstance(element, float) and not math.isfinite(element) for element in elements):
        raise refusal(f"`{name}` has an element that is not finite", "give finite numbers")
    return f"[{', '.join(map(str, elements))}]"


def time(name: str, value: Any) -> float | str:
    """As the compiled module reads a time: text wherever a double would round it."""
    if (length := duration(name, value)) is not None:
        return f"{Fraction(length.attoseconds, UNITS['ns'])} ns"
    if getattr(value, "shape", None) == () and value.dtype.kind == "f":
        # A float32 means its shortest decimal, too.
        return float(str(value))
    value = plain(value)
    return str(value) if isinstance(value, int | Fraction) else scalar(name, value)


def whole(name: str, value: object, least: int = 0) -> int | None:
    value = plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or (isinstance(value, int) and least <= value < 2**64):
        return value
    raise refusal(f"`{name}` is {value!r}", f"give a whole number from {least}")


def word(name: str, value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise refusal(f"`{name}` is of type {type(value).__name__}", "give its name as a string")


def items(name: str, value: Any) -> list[tuple[str, Any]]:
    """Those of a dict, or of anything that has them, such as a row of a data frame."""
    if value is None:
        return []
    if not hasattr(value, "items") or not all(isinstance(key, str) for key, _ in value.items()):
        raise refusal(f"`{name}` is not a dict with names as its keys", 'write it like {"k": …}')
    return list(value.items())


def options(given: Settings) -> dict[str, object]:
    for name in given:
        if name not in Settings.__annotations__:
            remedy = unknown("setting", name, list(Settings.__annotations__)).help
            raise TypeError(f"unknown setting `{name}` (parameters go in `parameters`); {remedy}")
    dt = given.get("dt")
    duration = given.get("duration")
    parameters = items("parameters", given.get("parameters"))
    return {
        "dt": None if dt is None else time("dt", dt),
        "duration": None if duration is None else time("duration", duration),
        "steps": whole("steps", given.get("steps")),
        "every": whole("every", given.get("every"), 0),
        "threads": whole("threads", given.get("threads"), 1),
        "method": word("method", given.get("method")),
        "backend": word("backend", given.get("backend")),
        "parameters": [(name, parameter(name, value)) for name, value in parameters],
    }


def names(given: str | Iterable[str] | None) -> list[str]:
    """A list of them, or one string with commas between, as in `"x,K[0,1]"`."""
    if isinstance(given, str):
        return [name.strip() for name in re.split(r",(?![^\[]*\])", given)]
    return several(given)


def bounded(free: Free) -> list[tuple[str, float, float]]:
    """The free parameters of a fit, each with its least and its greatest value."""
    ranges = items("free", free) if hasattr(free, "items") else [(it, None) for it in names(free)]
    found = []
    for name, bounds in ranges:
        ends = [None, None] if bounds is None else several(bounds)
        if len(ends) != 2:
            remedy = 'write it like {"tau": (1, 500)}; a first guess goes in `parameters`'
            raise refusal(f"`{name}` does not have two bounds", remedy)
        least = -math.inf if ends[0] is None else float(ends[0])
        greatest = math.inf if ends[1] is None else float(ends[1])
        found.append((name, least, greatest))
    return found


def several(given: Any) -> list[Any]:
    """One thing, none, or any number of them."""
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        return list(given)
    return [] if given is None else [given]
