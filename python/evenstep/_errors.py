"""The exceptions, which carry the command line's messages."""

import warnings
from collections.abc import Iterable


class Error(Exception):
    """Its text is the message, the line of the model that it concerns, and the remedy."""

    __module__ = "evenstep"

    message: str = ""
    help: str = ""
    position: tuple[int, int] | None = None
    """The line and the column in the model's text, from 1."""
    tick: int | None = None
    """The first tick that a failed run could not compute."""


class InputError(Error, ValueError):
    """A model, setting, table, path or checkpoint was refused."""

    __module__ = "evenstep"


class UnknownNameError(InputError, KeyError):
    """A signal or a column was looked up that does not exist."""

    __module__ = "evenstep"
    # KeyError's own would put quotes around the text.
    __str__ = Exception.__str__


class NotFiniteError(Error, ArithmeticError):
    """The run reached an infinity or a NaN."""

    __module__ = "evenstep"


class ConvergenceError(Error, ArithmeticError):
    """An implicit method found no solution for a step, or the events in a step did not end."""

    __module__ = "evenstep"


class WriteError(Error, OSError):
    """Output or a checkpoint could not be written."""

    __module__ = "evenstep"


class Note(UserWarning):
    """What the command line prints as a note."""

    __module__ = "evenstep"


def made(
    kind: str,
    text: str,
    message: str,
    remedy: str,
    position: tuple[int, int] | None = None,
    tick: int | None = None,
) -> Error:
    error: Error = globals()[kind](text)
    error.message = message
    error.help = remedy
    error.position = position
    error.tick = tick
    return error


def refusal(message: str, remedy: str) -> Error:
    return made("InputError", f"{message}\nhelp: {remedy}", message, remedy)


def tell(notes: Iterable[str]) -> None:
    """Warns at the line that called this one's caller."""
    for note in notes:
        warnings.warn(note, Note, stacklevel=3)
