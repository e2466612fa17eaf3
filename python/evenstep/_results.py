"""What runs and sweeps return."""

from __future__ import annotations

import pathlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import refusal
from ._settings import Path, several

if TYPE_CHECKING:
    import numpy
    import pandas
    from numpy.typing import NDArray

MOST_PANELS = 6
ELEMENT = re.compile(r"(?P<before>[^\[]+)\[(?P<indices>[-\d,]+)\](?P<after>.*)")
# By the byte that a member of a sweep is given.
STATUSES = ["diverged", "ok", "unstable"]


@dataclass(frozen=True, repr=False, kw_only=True)
class Figure:
    """A plot, which a notebook shows."""

    svg: str

    def save(self, path: Path) -> None:
        """Writes it as SVG."""
        file = pathlib.Path(path)
        if file.suffix.lower() != ".svg":
            raise refusal(f"cannot tell what format to write to {file}", "end the name with .svg")
        file.write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


class Columns(Mapping[str, "NDArray[Any]"]):
    """NumPy arrays of one length, by name.

    The name of a vector or a matrix gives all its elements, with an axis for each of their indices.
    """

    # A mapping's own would ask arrays for their truth.
    __eq__ = object.__eq__

    def __init__(self, columns: list[tuple[str, NDArray[Any]]]) -> None:
        self._columns = dict(columns)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name in self._columns:
            return self._columns[name]
        elements = self._elements(name)
        if not elements:
            raise _native.unknown("column", str(name), list(self._columns))

        import numpy

        # An axis runs from the least index that there is. A grid may lack some points, as at its corners.
        indices = numpy.array(list(elements))
        indices -= indices.min(axis=0)
        rows = len(next(iter(elements.values())))
        array = numpy.full((rows, *(indices.max(axis=0) + 1)), numpy.nan)
        for place, column in zip(indices, elements.values(), strict=True):
            array[(slice(None), *place)] = column
        return array

    def _elements(self, name: str) -> dict[tuple[int, ...], NDArray[Any]]:
        """The columns of an array's elements, by their indices."""
        return {
            tuple(map(int, found["indices"].split(","))): column
            for known, column in self._columns.items()
            if (found := ELEMENT.fullmatch(known)) and found["before"] + found["after"] == name
        }

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self._columns)

    def to_pandas(self) -> pandas.DataFrame:
        """A data frame whose numbers share these arrays' memory."""
        import pandas

        return pandas.DataFrame(self._columns, copy=False)


class Result(Columns):
    """A run's recorded rows: `result["t"]`, and an array for each signal."""

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields["columns"])
        self.hash: str = fields["hash"]
        """Of the final state, as the command line prints it."""
        self.method: str = fields["method"]
        self.dt: float = fields["dt"]
        self.steps: int = fields["steps"]
        self.time: float = fields["time"]
        self.final: dict[str, float] = dict(fields["final"])
        self.metrics: dict[str, float] = dict(fields["metrics"])
        self.requirements: dict[str, bool] = dict(fields["requirements"])
        """For each metric with `below` or `above`, whether it is within its limits."""
        self.notes: list[str] = fields["notes"]
        self.positions: NDArray[numpy.float64] | None = fields["positions"]
        """Of shape (rows, particles, 3); None for a model with no particles."""
        self.velocities: NDArray[numpy.float64] | None = fields["velocities"]
        self.spins: NDArray[numpy.float64] | None = fields["spins"]
        """The angular velocities; None if no particle can spin."""

    def plot(self, *signals: str | list[str], against: str = "t") -> Figure:
        """A panel for each of `signals`; by default, for the first six."""

        def column(name: str) -> tuple[str, bytes]:
            return name, self[name].astype("<f8", copy=False).tobytes()

        def columns_of(name: str) -> list[str]:
            if name in self._columns or not self._elements(name):
                return [name]
            matches = filter(None, map(ELEMENT.fullmatch, self))
            return [found[0] for found in matches if found["before"] + found["after"] == name]

        shown = [own for given in signals for name in several(given) for own in columns_of(name)]
        shown = shown or [name for name in self if name not in ("t", against)][:MOST_PANELS]
        return Figure(svg=_native.figure(column(against), [column(name) for name in shown]))

    def __repr__(self) -> str:
        names = ", ".join(list(self)[:12]) + (", …" if len(self) > 12 else "")
        return f"<evenstep.Result: {len(self['t'])} rows of {names}; hash {self.hash}>"


class Table(Columns):
    """A row for each member of a sweep: its parameters, `status`, final signals, metrics and labels."""

    def __init__(
        self,
        columns: list[tuple[str, NDArray[Any]]],
        labels: list[tuple[str, list[str]]],
        flags: bytes,
        summary: dict[str, Any],
        text: str,
        notes: list[str],
        drawing: object,
    ) -> None:
        import numpy

        codes = numpy.frombuffer(flags, dtype=numpy.uint8)
        self.ok: NDArray[numpy.bool_] = codes == STATUSES.index("ok")
        """For each member, whether its status is `ok`."""
        self.hash: str = summary["hash"]
        """Of the whole table, as the command line prints it."""
        self.varied: list[str] = summary["varied"]
        self.passes: dict[str, Any] | None = summary.get("passes")
        """How many members meet the requirements; None for a model that has none."""
        self.notes = notes
        self._text = text
        self._drawing = drawing
        status = numpy.array(STATUSES, dtype=object)[codes]
        columns.insert(len(self.varied), ("status", status))
        columns += [(name, numpy.array(cells, dtype=object)) for name, cells in labels]
        super().__init__(columns)

    def best(self, column: str, *, maximise: bool = False) -> dict[str, float]:
        """The varied parameters of the first `ok` member with a column's least or greatest value."""
        import numpy

        values = self[column]
        if values.dtype.kind != "f" or numpy.isnan(values[self.ok]).all():
            raise refusal(f"no member has a number for `{column}`", "choose another column")
        member = numpy.nanargmin(numpy.where(self.ok, -values if maximise else values, numpy.nan))
        return {name: float(self[name][member]) for name in self.varied}

    def plot(self) -> Figure:
        """A curve or a heat map for each of the first results, metrics first."""
        return Figure(svg=str(self._drawing))

    def __repr__(self) -> str:
        return self._text
