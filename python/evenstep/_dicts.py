"""A model as a dict, turned into the text of a model file and its data."""

import math
import os
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import tomli_w

from ._errors import refusal
from ._settings import items, plain, scalar, several, time
from ._tables import as_csv
from ._times import Duration, Instant, exact_time

DEEPEST = 16


def columns_read(keys: Mapping[str, Any]) -> Callable[[int, str], bool]:
    """For an input that chooses its columns by name: the first, and any that its keys mention."""
    chosen = keys.get("columns", keys.get("column"))
    chosen = several(chosen.values() if isinstance(chosen, Mapping) else chosen)
    if not chosen or not all(isinstance(column, str) for column in chosen):
        return lambda *_: True
    mentioned = str([value for key, value in keys.items() if key != "file"])
    words = set(re.findall(r"\w+", mentioned.lower()))
    return lambda place, name: place == 0 or bool(words & set(re.findall(r"\w+", name.lower())))


def to_text(model: Mapping[str, Any]) -> tuple[str, list[tuple[str, bytes]]]:
    files: list[tuple[str, bytes]] = []

    def converted(value: Any, keys: tuple[str, ...]) -> Any:
        place = ".".join(keys)
        value = plain(value)
        if len(keys) > DEEPEST:
            raise refusal(f"`{place}` is nested too deeply", "check that it does not hold itself")
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if hasattr(value, "items") and (isinstance(value, Mapping) or keys == ("parameters",)):
            return table(value, keys)
        moment = None if isinstance(value, str | int | float) else exact_time(f"`{place}`", value)
        if keys == ("run", "origin") and isinstance(moment, Duration | Instant):
            return moment.text(f"`{place}`")
        if moment is not None and keys[0] == "parameters":
            return scalar(place, value)
        if moment is not None or isinstance(value, Fraction):
            return time(place, value)
        if isinstance(value, float) and math.isnan(value):
            raise refusal(f"`{place}` is NaN", "give a number")
        if isinstance(value, str | int | float):
            return value
        if isinstance(value, list | tuple | range) or hasattr(value, "tolist"):
            return [converted(item, (*keys, str(index))) for index, item in enumerate(value)]
        message = f"`{place}` is of type {type(value).__name__}"
        raise refusal(message, "use numbers, strings, lists and dicts; a table goes in `file`")

    def table(value: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
        entries = {
            key: item for key, item in items(".".join(keys) or "model", value) if item is not None
        }
        is_data = keys != ("parameters",) and not isinstance(
            entries.get("file", ""), str | os.PathLike
        )
        if is_data:
            name = ".".join(keys)
            files.append(
                (f"{name}.csv", as_csv(f"`{name}.file`", entries["file"], columns_read(entries)))
            )
            entries["file"] = f"{name}.csv"
        return {key: converted(item, (*keys, key)) for key, item in entries.items()}

    return tomli_w.dumps(table(model, ()), multiline_strings=True), files
