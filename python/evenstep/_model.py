"""A model, and the ways to get one."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _native, _progress
from ._design import Fitted, Linearisation, SteadyState, linearisation
from ._errors import refusal, tell
from ._export import Exported, offer_zig
from ._findings import Assessment, Comparison, TestResults
from ._results import Result, Table
from ._settings import (
    Free,
    Names,
    Path,
    Paths,
    Settings,
    Time,
    bounded,
    items,
    names,
    options,
    parameter,
    several,
    time,
    whole,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

    Holds: TypeAlias = Mapping[str, Time | ArrayLike] | None

PICKLE_FORMAT = 1


def load(path: Path, *, data: Mapping[str, Any] | None = None) -> Model:
    """Reads a model file. `data` stands in for files that it names: tables, text or bytes."""
    return Model(_native.Model.load(path, _supplied(data)))


def loads(text: str, *, data: Mapping[str, Any] | None = None) -> Model:
    """Reads the text of a model file. Its paths are relative to the working folder."""
    return Model(_native.Model.parse(text, _supplied(data)))


def from_dict(model: Mapping[str, Any]) -> Model:
    """Reads a dict with the keys of a model file. A `file` may be arrays, or a data frame."""
    from ._dicts import to_text

    return Model(_native.Model.parse(*to_text(model)))


def _supplied(data: Mapping[str, Any] | None) -> list[tuple[str, bytes]]:
    def contents(name: str, value: Any) -> bytes:
        if isinstance(value, bytes):
            return value
        if isinstance(value, str):
            # The byte-order mark wins over an `encoding` that the model gives for its own file.
            return value.removeprefix("\ufeff").encode("utf-8-sig")
        if name.lower().endswith(("xyz", ".obj")):
            raise refusal(f"a table cannot stand in for {name}", "end its name with .csv")
        from ._tables import as_csv

        return as_csv(name, value)

    return [(name, contents(name, value)) for name, value in items("data", data)]


def _trim_request(hold: Holds, free: Names) -> tuple[list[tuple[str, float | str]], list[str]]:
    return [(name, parameter(name, value)) for name, value in items("hold", hold)], names(free)


def _unpickle(
    version: int, name: str, text: str, files: list[tuple[str, bytes]], scenario: str | None = None
) -> Model:
    if version > PICKLE_FORMAT:
        raise refusal("this model was pickled by a later release", "upgrade Evenstep")
    return Model(_native.Model.from_bundle(name, text, files, scenario))


class Model:
    """A checked model, from `load`, `loads` or `from_dict`. It pickles, with its data files.

    Its methods take the settings `dt`, `duration`, `steps`, `method`, `every`, `parameters`,
    `threads` and `backend`. `output` is one or more files, as `-o` takes them.
    """

    # So that `model.dt = 0.1`, which could change no run, is an error.
    __slots__ = ("__weakref__", "_native")

    def __init__(self, native: _native.Model) -> None:
        if not isinstance(native, _native.Model):
            raise TypeError("get a model from evenstep.load, evenstep.loads or evenstep.from_dict")
        self._native = native

    @property
    def signals(self) -> list[str]:
        return self._native.names()[0]

    @property
    def parameters(self) -> list[str]:
        return self._native.names()[1]

    @property
    def metrics(self) -> list[str]:
        return self._native.names()[2]

    @property
    def scenarios(self) -> list[str]:
        return self._native.scenarios()

    def scenario(self, name: str) -> Model:
        """The model with the keys of one of its scenarios, in place of any other's."""
        return Model(self._native.scenario(name))

    def run(
        self,
        *,
        output: Paths = None,
        checkpoint: Path | None = None,
        resume: Path | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        """Runs to the end, and keeps the recorded rows."""
        result = Result(self._native.run(options(settings), (several(output), checkpoint, resume)))
        tell(result.notes)
        return result

    def start(self, **settings: Unpack[Settings]) -> _native.Simulation:
        """A simulation at tick 0, for your own loop to step."""
        simulation = self._native.start(options(settings))
        tell(simulation.notes)
        return simulation

    def check(
        self,
        *,
        tolerance: float = 1e-3,
        budget: float | None = None,
        output: Paths = None,
        **settings: Unpack[Settings],
    ) -> Assessment:
        """Finds whether the step can be trusted, and which step can."""
        found = self._native.check(options(settings), tolerance, budget, several(output))
        fields, error, notes = found
        tell(notes)
        return Assessment(**json.loads(fields) | {"error": error})

    def test(
        self, *, junit: Path | None = None, output: Paths = None, **settings: Unpack[Settings]
    ) -> TestResults:
        """Judges the requirements in every scenario, allowing for the step's own error."""
        fields, text, notes = self._native.test(options(settings), junit, several(output))
        tell(notes)
        return TestResults(**json.loads(fields), text=text)

    def trim(
        self,
        hold: Holds = None,
        free: Names = None,
        *,
        output: Paths = None,
        **settings: Unpack[Settings],
    ) -> SteadyState:
        """Finds a steady state with the signals in `hold`, and the `free` values that give it."""
        request = _trim_request(hold, free)
        fields, text, notes = self._native.trim(options(settings), request, several(output))
        tell(notes)
        return SteadyState(**json.loads(fields), text=text)

    def trimmed(self, hold: Holds = None, free: Names = None) -> Model:
        """The model whose runs start from that steady state, with its controllers holding it."""
        return Model(self._native.trimmed(_trim_request(hold, free)))

    def linearise(
        self,
        inputs: Names = None,
        outputs: Names = None,
        *,
        open: str | None = None,
        at: Time | None = None,
        trim: bool = False,
        hold: Holds = None,
        free: Names = None,
        output: Paths = None,
        **settings: Unpack[Settings],
    ) -> Linearisation:
        """The linear model about the start, a steady state or the time `at`.

        With `open`, it is that of the loop which is broken at that signal, and has `margins`.
        """
        model = self.trimmed(hold, free) if trim or hold or free else self
        request = {
            "inputs": names(inputs),
            "outputs": names(outputs),
            "open": open,
            "at": None if at is None else time("at", at),
            "files": several(output),
        }
        native = model._native.linearise(options(settings), request)
        fields, text, notes = native.described()
        tell(notes)
        return linearisation(json.loads(fields), text, native)

    linearize = linearise

    def fit(
        self,
        free: Free,
        metric: Names = None,
        *,
        scenarios: Names = None,
        starts: int = 1,
        output: Paths = None,
        **settings: Unpack[Settings],
    ) -> Fitted:
        """Minimises a metric. `free` names the parameters, or maps each to its bounds or None.

        Ctrl-C ends the search, and returns the best values so far with the verdict `interrupted`.
        """
        request = {
            "free": bounded(free),
            "metrics": names(metric),
            "scenarios": names(scenarios),
            "starts": whole("starts", starts, 1),
            "files": several(output),
        }
        found: list[tuple[str, str, list[str]]] = []
        try:
            self._native.fit(found, options(settings), request)
        except KeyboardInterrupt:
            if not found:
                raise
        fields, text, notes = found[0]
        fitted = Fitted(**json.loads(fields), text=text)
        # A script that reads only the values must still hear of a fit that ended badly.
        tell(notes if fitted else [*notes, f"{fitted.verdict}: {' '.join(fitted.remarks)}"])
        return fitted

    def export(
        self,
        path: Path,
        *,
        blocks: Names = None,
        float32: bool = False,
        fmi: Literal[2, 3] | None = None,
        platforms: Names = None,
        **settings: Unpack[Settings],
    ) -> Exported:
        """Writes `NAME.fmu`; or `NAME.c`, with its header and its test. Both have a run's bits."""
        if fmi not in (None, 2, 3):
            raise refusal(f"FMI {fmi!r} cannot be exported", "choose 2 or 3")
        request = {
            "path": path,
            "blocks": names(blocks),
            "float32": bool(float32),
            "fmi": fmi,
            "platforms": names(platforms),
        }
        offer_zig()
        fields, text, notes = self._native.export(options(settings), request)
        tell(notes)
        return Exported(**json.loads(fields), text=text)

    def compare(
        self,
        methods: str | Iterable[str] | None = None,
        dts: Time | Iterable[Time] | None = None,
        *,
        output: Paths = None,
        **settings: Unpack[Settings],
    ) -> Comparison:
        """Runs each method at each step, to one end time. `"all"` is every method that fits."""
        steps = [time("dts", dt) for dt in several(dts)]
        fields, text, notes = self._native.compare(
            options(settings), names(methods), steps, several(output)
        )
        tell(notes)
        return Comparison(**json.loads(fields), text=text)

    def sweep(
        self,
        vary: Mapping[str, ArrayLike] | None = None,
        *,
        table: Any = None,
        samples: int | None = None,
        seed: int = 0,
        executor: Any = None,
        chunk_size: int | None = None,
        max_pending: int | None = None,
        progress: bool | Callable[[float], object] | None = None,
        output: Paths = None,
        checkpoint: Path | None = None,
        resume: Path | None = None,
        **settings: Unpack[Settings],
    ) -> Table:
        """Runs many members, each with the same bits as its own run.

        `vary` gives the axes of a grid, of which the last changes fastest: arrays, or text such as
        `"1:10:100"`. Text such as `"normal(4, 0.1)"` is drawn `samples` times. `table` is a data
        frame, a dict of columns or a file, whose rows each run at every point of the grid.

        `executor` is one of `concurrent.futures`, or a Dask client. It gets chunks of `chunk_size`
        members, at most `max_pending` at a time. `progress` turns the progress line on or off, or
        is called with the part that is done.
        """
        from ._remote import Remote
        from ._tables import as_csv, doubles

        if hasattr(vary, "columns"):
            remedy = "for its rows, use `table=`; for a grid of its columns, make it a dict"
            raise refusal("`vary` is a data frame", remedy)
        chosen = options(settings)
        line = _progress.Line()
        is_file = isinstance(table, str | os.PathLike)
        text = None
        if not is_file and table is not None:
            results = {*self.signals, *self.metrics}
            # Parameters have no units, and a heading that gave one would draw a note.
            text = as_csv("the table", table, lambda _, name: name not in results)
        is_shown = _progress.has_viewer() if progress is None else progress
        remote = None if executor is None else Remote(executor, self, chosen)
        size = whole("chunk_size", chunk_size, 1)
        window = whole("max_pending", max_pending, 1)
        request = {
            "vary": [
                (name, values if isinstance(values, str) else doubles(f"`{name}`", values))
                for name, values in items("vary", vary)
            ],
            "table_text": text,
            "table_file": table if is_file else None,
            "samples": whole("samples", samples),
            "seed": whole("seed", seed) or 0,
            "remote": remote and (remote, size, window or remote.most_pending),
            "progress": progress if callable(progress) else line if is_shown else None,
        }
        try:
            swept = self._native.sweep(chosen, (several(output), checkpoint, resume), request)
        finally:
            line.clear()
            if remote:
                remote.cancel()
        arrays, labels, flags, summary, shown, notes, drawing = swept
        if callable(progress):
            progress(1.0)
        tell(notes)
        return Table(arrays, labels, flags, json.loads(summary), shown, notes, drawing)

    def __reduce__(self) -> tuple[Callable[..., Model], tuple[object, ...]]:
        *stored, scenario = self._native.bundle()
        return _unpickle, (PICKLE_FORMAT, *stored, *([] if scenario is None else [scenario]))

    def __repr__(self) -> str:
        signals = ", ".join(self.signals[:12]) + (", …" if len(self.signals) > 12 else "")
        return f"<evenstep.Model with the signals {signals}>"
