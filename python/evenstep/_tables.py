"""Arrays and data frames, as the bytes that the compiled module reads."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import time
from typing import Any, TypeAlias

import numpy
from numpy.typing import NDArray

from ._errors import InputError, refusal
from ._times import Duration, Instant, exact_time, exact_times, is_numpy_time

Columns: TypeAlias = dict[str, NDArray[Any]]

AXES = {"position": ("x", "y", "z"), "velocity": ("vx", "vy", "vz")}
AXES |= {"spin": ("wx", "wy", "wz"), "spins": ("wx", "wy", "wz")}
AXES |= {"positions": AXES["position"], "velocities": AXES["velocity"]}
STAMPS = ("t", "time")
FORMS = "give a data frame, a dict of arrays, or for particles an array of shape (n, 3)"
MISSING = ("nan", "<NA>", "NaT")


def nanosecond_clock(values: Any) -> list[str | None] | None:
    """A column of Arrow's or Polars' times of day as text, or None for any other column.

    NumPy would hold them as `datetime.time`, which has no nanoseconds.
    """
    if str(getattr(values, "type", None)) == "time64[ns]":
        counts = values.cast("int64").to_pylist()
    elif str(getattr(values, "dtype", None)) == "Time":
        counts = values.to_physical().to_list()
    else:
        return None

    def clock(count: int) -> str:
        seconds, nanoseconds = divmod(count, 10**9)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{nanoseconds:09}"

    return [None if count is None else clock(count) for count in counts]


def as_array(name: str, values: Any) -> NDArray[Any]:
    if numpy.ma.is_masked(values):
        raise refusal(f"{name} has masked values", "drop or fill them")
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "tz", None) is not None:
        values = getattr(values, "dt", values).tz_convert(None)
    elif str(getattr(dtype, "pyarrow_dtype", None)).startswith(("time", "date", "duration")):
        values = getattr(values, "array", values).__arrow_array__()
    elif isinstance(values, Sequence) and any(map(is_numpy_time, values)):
        # NumPy would cast them all to the finest of their units, in which some may overflow.
        return numpy.fromiter(values, dtype=object)
    values = nanosecond_clock(values) or values
    try:
        return numpy.asarray(values)
    except ValueError as error:
        raise refusal(f"{name} is not an array: {error}", "give rows of one length") from None


def with_exact_times(name: str, array: NDArray[Any]) -> list[Any]:
    """The items of one axis, with each time as `_times` has it."""
    if is_numpy_time(array):
        return exact_times(name, array)
    return [
        item if isinstance(item, str) else exact_time(name, item) or item for item in array.tolist()
    ]


def doubles(name: str, values: Any) -> bytes:
    """Of one axis, little-endian. A duration counts as its seconds."""
    array = as_array(name, values)
    if array.ndim > 1:
        raise refusal(f"{name} has the shape {array.shape}", "give an array with one axis")
    if array.dtype.kind in "mO":
        items = with_exact_times(name, array.reshape(-1))
        numbers = (item.seconds() if isinstance(item, Duration) else item for item in items)
        array = numpy.fromiter(numbers, dtype=object)
    try:
        if array.dtype.kind not in "biufO":
            raise TypeError
        return array.astype("<f8").tobytes()
    except (TypeError, ValueError, OverflowError):
        raise refusal(f"{name} does not hold real numbers", "give a list or an array") from None


def holds_stamps(index: Any) -> bool:
    """Whether a pandas index holds floats or times."""
    if index.dtype.kind != "O" or index.empty:
        return index.dtype.kind in "fmM"
    return isinstance(index[0], time) or exact_time("the index", index[0]) is not None


def frame_columns(frame: Any) -> list[tuple[object, Any]]:
    """Those of a pandas frame or series, after its index where that may hold stamps."""
    is_series = not hasattr(frame, "columns")
    if is_series:
        frame = frame.to_frame(name=frame.name if isinstance(frame.name, str) else "value")
    columns = list(frame.items())
    for level, label in reversed(list(enumerate(frame.index.names))):
        values = frame.index.get_level_values(level)
        values = values.to_timestamp() if hasattr(values, "to_timestamp") else values
        if label in frame.columns and numpy.array_equal(frame[label], values):
            columns.sort(key=lambda column: column[0] != label)
        elif is_series or holds_stamps(values):
            key = "t" if label is None else label
            columns.insert(0, ("index" if key in frame.columns else key, values))
        elif label is not None and label not in frame.columns:
            has_stamps = any(stamps in frame.columns for stamps in STAMPS)
            columns.insert(len(columns) if has_stamps else 0, (label, values))
    return columns


def named_columns(name: str, table: Any) -> list[tuple[object, Any]]:
    if hasattr(table, "reset_index"):
        return frame_columns(table)
    if isinstance(table, list) and all(isinstance(row, Mapping) for row in table):
        keys = dict.fromkeys(key for row in table for key in row)
        return [(key, [row.get(key) for row in table]) for key in keys]
    if isinstance(table, Mapping):
        return list(table.items())
    names = getattr(table, "column_names", None) or getattr(table, "columns", None)
    names = names or getattr(getattr(table, "dtype", None), "names", None)
    if not names:
        raise refusal(f"{name} has no named columns", FORMS)
    return [(key, table[key]) for key in names]


def columns_of(name: str, table: Any) -> Columns:
    """`position` and `velocity` become a column for each axis, and a single value fills one."""
    columns: Columns = {}
    for key, values in named_columns(name, table):
        array = as_array(f"`{key}` of {name}", values)
        if key in AXES and array.ndim == 2 and array.shape[1] in (2, 3):
            found = dict(zip(AXES[str(key)], array.T, strict=False))
        elif array.ndim > 1:
            remedy = "give a column one axis; `position` and `velocity` have the shape (n, 3)"
            raise refusal(f"`{key}` of {name} has the shape {array.shape}", remedy)
        else:
            # A header of numbers would be read as a row.
            is_number = re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", str(key).strip())
            found = {f"column_{key}" if is_number else str(key): array}
        for twice in found.keys() & columns.keys():
            raise refusal(f"{name} has `{twice}` twice", "keep one")
        columns |= found
    lengths = {key: len(array) for key, array in columns.items() if array.ndim}
    if len(set(lengths.values())) > 1:
        message = f"the columns of {name} differ in length: {lengths}"
        raise refusal(message, "give each a value for every row")
    rows = max(lengths.values(), default=1)
    if not rows or not columns:
        raise refusal(f"{name} is empty", "give it at least one row")
    return {key: numpy.broadcast_to(array, rows) for key, array in columns.items()}


def refuse_gaps(name: str, items: Any, is_missing: list[bool]) -> None:
    if any(is_missing):
        row = is_missing.index(True)
        raise refusal(f"{name} is {items[row]} at index {row}", "drop that row, or fill it")


def number_column(name: str, array: NDArray[Any], is_read: bool) -> list[Any]:
    if is_read:
        refuse_gaps(name, array, (~numpy.isfinite(array)).tolist())
    return list(array.astype({"b": "i1", "f": "f8"}.get(array.dtype.kind, array.dtype)).tolist())


def mixed_column(name: str, array: NDArray[Any], is_read: bool) -> list[Any]:
    """One of times, or of any objects."""
    items = with_exact_times(name, array)
    is_missing = [
        not isinstance(item, Duration | Instant) and (item is None or str(item) in MISSING)
        for item in items
    ]
    if is_read:
        refuse_gaps(name, items, is_missing)
    is_duration = [isinstance(item, Duration) for item in items]
    if any(is_duration):
        for row in range(len(items)):
            if not is_duration[row] and not is_missing[row]:
                message = f"{name} holds durations, and something else at index {row}"
                raise refusal(message, "make every value a duration, or every one a number")
    return [item.text(name) if isinstance(item, Duration | Instant) else item for item in items]


def column_of(name: str, array: NDArray[Any], is_read: bool) -> list[Any]:
    kind = array.dtype.kind
    if kind in "biuf":
        return number_column(name, array, is_read)
    if kind == "U":
        return list(array.tolist())
    # "T" is `StringDType`, which may have missing values.
    if kind not in "mMOT":
        raise refusal(f"{name} holds values of type {array.dtype}", "give real numbers")
    try:
        return mixed_column(name, array, is_read)
    except InputError:
        if is_read:
            raise
        return [None] * len(array)


def as_csv(
    name: str,
    table: Any,
    is_read: Callable[[int, str], bool] = lambda *_: True,
) -> bytes:
    """Every number reads back to the same bits. `is_read` is given a column's place and name."""
    is_rows = isinstance(table, list) and any(isinstance(row, Mapping) for row in table)
    if isinstance(table, numpy.ndarray | list | tuple) and not is_rows:
        array = as_array(name, table)
        if not array.dtype.names:
            if array.ndim != 2 or array.shape[1] not in (2, 3):
                raise refusal(f"{name} has the shape {array.shape}", FORMS)
            table = {"position": array}
    header = []
    columns = []
    for place, (key, array) in enumerate(columns_of(name, table).items()):
        if key in STAMPS and array.dtype == numpy.float32:
            # Its 0.1 is a little past the tick at 0.1.
            array = array.astype(str).astype(float)
        header.append(key)
        columns.append(column_of(f"`{key}` of {name}", array, is_read(place, key)))
    text = io.StringIO()
    # In quotes, a `#` starts no comment.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([header, *zip(*columns, strict=True)])
    # The byte-order mark wins over an `encoding` that the model gives for its own file.
    return text.getvalue().encode("utf-8-sig")
