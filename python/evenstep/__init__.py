"""A fixed-time-step simulator: equations and particles, with the same bits on every run.

model = evenstep.load("spring.toml")
result = model.run(dt=0.01, parameters={"k": 9})
result["x"]
"""

from ._design import Fitted, Linearisation, SteadyState
from ._errors import (
    ConvergenceError,
    Error,
    InputError,
    Note,
    NotFiniteError,
    UnknownNameError,
    WriteError,
)
from ._export import Exported
from ._findings import Assessment, Comparison, TestResults
from ._model import Model, from_dict, load, loads
from ._native import VERSION as __version__
from ._native import Simulation
from ._results import Figure, Result, Table

__all__ = [
    "Assessment",
    "Comparison",
    "ConvergenceError",
    "Error",
    "Exported",
    "Figure",
    "Fitted",
    "InputError",
    "Linearisation",
    "Model",
    "NotFiniteError",
    "Note",
    "Result",
    "Simulation",
    "SteadyState",
    "Table",
    "TestResults",
    "UnknownNameError",
    "WriteError",
    "__version__",
    "from_dict",
    "load",
    "loads",
]
