"""A site's own log. Nothing in it is sent, or part of a release, and it holds no data values."""

import logging
from collections.abc import Callable

log = logging.getLogger("veilmine")


class Relay(logging.Handler):
    """Hands each line to a function."""

    def __init__(self, show: Callable[[str], object]) -> None:
        super().__init__()
        self._show = show

    def emit(self, record: logging.LogRecord) -> None:
        self._show(record.getMessage())
