"""What `trim`, `linearise` and `fit` return."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterator

    import numpy
    from numpy.typing import ArrayLike, NDArray

    from . import _native


@dataclass(frozen=True, repr=False, kw_only=True)
class SteadyState:
    """Its fields are those of `evenstep trim --json`. `steady["h"]` is a value of its point."""

    point: dict[str, float]
    moving: dict[str, float]
    text: str

    def __getitem__(self, name: str) -> float:
        return self.point[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.point)

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False, kw_only=True)
class Fitted:
    """Its fields are those of `evenstep fit --json`. It is true only if its verdict is `fitted`."""

    verdict: str
    converged: bool
    metric: float
    parameters: dict[str, dict[str, Any]]
    samples: int | None
    runs: int
    remarks: list[str]
    text: str

    @property
    def values(self) -> dict[str, float]:
        """Each parameter's value, as `parameters=` takes them."""
        return {name: estimate["value"] for name, estimate in self.parameters.items()}

    def __getitem__(self, name: str) -> float:
        return self.values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.parameters)

    def __bool__(self) -> bool:
        return self.verdict == "fitted"

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Linearisation:
    """A linear model. Its fields are those of `evenstep linearise --json`, as arrays."""

    states: list[str]
    inputs: list[str]
    outputs: list[str]
    A: NDArray[numpy.float64]
    B: NDArray[numpy.float64]
    C: NDArray[numpy.float64]
    D: NDArray[numpy.float64]
    poles: NDArray[numpy.complex128]
    dt: float | None
    time: float
    steady: bool
    margins: dict[str, Any] | None = None
    text: str
    _native: _native.Linear

    def frequency_response(self, frequencies: ArrayLike) -> NDArray[numpy.complex128]:
        """The complex gains at frequencies in rad/s, by output, input and frequency."""
        import numpy

        listed = numpy.ravel(frequencies).astype(float).tolist()
        parts = numpy.array(self._native.frequency_response(listed), dtype=float)
        sizes = (1, 1) if self.margins else self.D.shape
        gains = parts.reshape(len(listed), *sizes, 2).view(numpy.complex128)[..., 0]
        return numpy.moveaxis(gains, 0, -1)

    def to_control(self) -> Any:
        """A `StateSpace` of python-control. That takes no dots in names, so they become `_`."""
        import control

        names = {"states": self.states, "inputs": self.inputs, "outputs": self.outputs}
        labels = {key: [name.replace(".", "_") for name in own] for key, own in names.items()}
        return control.ss(self.A, self.B, self.C, self.D, dt=self.dt or 0, **labels)

    def to_scipy(self) -> Any:
        """A `StateSpace` of `scipy.signal`."""
        from scipy import signal

        sampling = {} if self.dt is None else {"dt": self.dt}
        return signal.StateSpace(self.A, self.B, self.C, self.D, **sampling)

    def __repr__(self) -> str:
        return self.text


def linearisation(fields: dict[str, Any], text: str, native: _native.Linear) -> Linearisation:
    """From the fields of its JSON."""
    import numpy

    states, inputs, outputs = (len(fields[key]) for key in ["states", "inputs", "outputs"])
    shapes = [(states, states), (states, inputs), (outputs, states), (outputs, inputs)]
    for name, shape in zip("ABCD", shapes, strict=True):
        fields[name] = numpy.array(fields[name], dtype=float).reshape(shape)

    def as_complex(pairs: list[list[float]]) -> NDArray[numpy.complex128]:
        return numpy.array([complex(*pair) for pair in pairs], dtype=complex)

    fields["poles"] = as_complex(fields["poles"])
    if margins := fields.get("margins"):
        margins["closed_loop_poles"] = as_complex(margins["closed_loop_poles"])
    return Linearisation(**fields, text=text, _native=native)
