"""Errors caused by user input or configuration. The CLI prints them without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class DoceventError(Exception):
    """The base error. `message` states the cause and the fix; `location` is a file, or `file:line`."""

    def __init__(self, message: str, location: str | None = None) -> None:
        super().__init__(message, location)
        self.message = message
        self.location = location

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message


class InputError(DoceventError, ValueError):
    """An input file or a document is invalid or unreadable."""


class SettingError(DoceventError, ValueError):
    """An option, a setting or a recipe is unknown or invalid."""


class ModelError(DoceventError):
    """A model or an encoder is missing or corrupt."""


class MissingExtraError(DoceventError, ImportError):
    """The optional dependencies of a feature are not installed."""


@contextmanager
def require_extra(extra: str, feature: str) -> Iterator[None]:
    """Convert a `ModuleNotFoundError` into a `MissingExtraError` with the command that installs `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs the '{extra}' extra ({error.name} is not installed). "
            f'In your clone of docevent, run: pip install ".[{extra}]"'
        ) from error


def suggest_name(value: str, valid_names: Iterable[str]) -> str:
    """Return a hint for the unknown `value`: the closest valid name, or else the list of valid names."""
    names = sorted(valid_names)
    matches = get_close_matches(value, names, n=1, cutoff=0.7)
    return f"Did you mean '{matches[0]}'?" if matches else f"Choose from: {', '.join(names)}."
