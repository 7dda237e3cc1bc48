"""The one way in for data: a file, a collection of baskets, or baskets already built."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from veilmine.core.data import layout
from veilmine.core.data.basket_file import read_baskets
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.collection import read_collection
from veilmine.core.data.long_table import group
from veilmine.core.data.options import Reading
from veilmine.core.data.records import QUOTED, unquoted
from veilmine.core.data.table_file import read_columns
from veilmine.core.data.text import Text, load
from veilmine.core.data.vocabulary import tidy
from veilmine.core.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | Iterable[Iterable[Any]] | Baskets


@dataclass(frozen=True)
class Dataset:
    baskets: Baskets
    description: str  # how the source was understood; holds no counts and no data


def read(source: Source, reading: Reading) -> Dataset:
    """Baskets in the order that they first appear, over the sorted names of their items."""
    long = reading.shape == "long" or bool(reading.key or reading.item)
    if isinstance(source, str | os.PathLike):
        text = load(Path(source), reading.encoding)
        return _read_long(text, reading) if long else Dataset(*read_baskets(text, reading))
    if isinstance(source, Baskets):
        if reading.missing:
            source = source.over([name for name in source.names if name not in reading.missing])
        return Dataset(source, "baskets in memory")
    if long:
        raise InputError("A list is read as baskets; drop key, item and shape, or give a file.")
    return Dataset(read_collection(source, reading.missing), "baskets in memory")


def _read_long(text: Text, reading: Reading) -> Dataset:
    if not (reading.key and reading.item):
        text, hint = layout.without_preamble(text)
        rows = layout.first_rows(text, reading.separator or hint or layout.infer_separator(text))
        header = None if reading.no_header else layout.find_header(rows)
        raise InputError(
            f"To read {text.path} as a long table, give both --key and --item."
            + (f" Its columns are {layout.listed(header)}." if header else "")
        )
    *keys, item = read_columns(text, reading, [*reading.key, reading.item])
    names, items = item.finish(reading.missing)
    baskets = group([key.finish()[1] for key in keys], names.to_list(), items)
    if len(names) and not len(baskets):
        raise InputError(f"{text.path} has a blank key in every row. Correct --key.")
    return Dataset(baskets, f"long table, key {' + '.join(reading.key)}, item {reading.item}")


def read_catalogue(path: str | os.PathLike[str], encoding: str | None = None) -> tuple[str, ...]:
    """The distinct names in a file with one a line, in its order."""
    lines = tidy(pl.Series(load(Path(path), encoding).content.split("\n")))
    # A spreadsheet puts quotes round a name that holds a comma.
    names = tidy(unquoted(lines)).zip_with(lines.str.contains(rf"\A{QUOTED}\z"), lines)
    return tuple(names.filter(names != "").unique(maintain_order=True))
