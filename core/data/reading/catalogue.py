"""A public list of items. It needs no numpy or Polars, which would hold up the start of a job."""

import os
import re
from pathlib import Path

from veilmine.core.data.reading.text import load, without_preamble
from veilmine.core.names import tidy_name, whole_number

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')  # as a spreadsheet writes a name that holds a comma
_DECIMAL = re.compile(r"\d\.\d")


def read_catalogue(path: str | os.PathLike[str], encoding: str | None = None) -> tuple[str, ...]:
    """The distinct names in a file with one a line, in its order. `encoding` is the data's."""
    text = without_preamble(load(Path(path), legacy=encoding))
    lines = list(filter(None, map(tidy_name, text.content[text.start :].split("\n"))))
    for mark in ",;":  # a spreadsheet's empty columns
        if len(lines) > 1 and all(line.endswith(mark) for line in lines):
            lines = [tidy_name(line.rstrip(mark)) for line in lines]
    names = list(map(_unquoted, lines))
    if not any(map(_DECIMAL.search, wholes := list(map(whole_number, names)))):
        names = wholes  # as in the data
    return tuple(dict.fromkeys(filter(None, names)))


def _unquoted(line: str) -> str:
    quoted = _QUOTED.fullmatch(line)
    return tidy_name(quoted[1].replace('""', '"')) if quoted else line
