"""A site's own log. Nothing in it is sent, or part of a release, and it holds no data values."""

import logging
import traceback
from collections.abc import Callable

from veilmine.core.errors import OUT_OF_MEMORY, VeilmineError

log = logging.getLogger("veilmine")


class Relay(logging.Handler):
    """Hands each line to a function."""

    def __init__(self, show: Callable[[str], object]) -> None:
        super().__init__()
        self._show = show

    def emit(self, record: logging.LogRecord) -> None:
        self._show(record.getMessage())


def loggable(error: Exception) -> str:
    """An unforeseen error's text may hold data, so only its type and place are logged."""
    if isinstance(error, VeilmineError):
        return str(error)
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {place.name}, line {place.lineno}."


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal only shows them."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
