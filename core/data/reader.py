"""The one way in for data: a file, a collection of baskets, or baskets already built."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from veilmine.core.data import layout
from veilmine.core.data.basket_file import read_baskets
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.collection import key_parts, read_collection
from veilmine.core.data.dataset import Dataset
from veilmine.core.data.options import Reading
from veilmine.core.data.records import QUOTED, unquoted
from veilmine.core.data.sources import version as version
from veilmine.core.data.text import Text, load
from veilmine.core.data.vocabulary import tidy
from veilmine.core.errors import InputError

if TYPE_CHECKING:
    from veilmine.core.data.keys import Rows

Source: TypeAlias = (
    str | os.PathLike[str] | Iterable[Iterable[Any]] | Mapping[Any, Iterable[Any]] | Baskets
)

# What only tables and keys need is imported where they are read: basket files start sooner.


def read(source: Source, reading: Reading, keyed: bool = False) -> Dataset:
    """Baskets in the order that they first appear, over the sorted names of their items.

    With `keyed`, each comes with its key, for a join.
    """
    rows = _read(source, reading, keyed)
    if isinstance(rows, Dataset):
        return rows
    from veilmine.core.data.keys import merged

    return merged(rows, keyed)


def read_together(sources: Sequence[Source], reading: Reading | Sequence[Reading]) -> Dataset:
    """One site's data from several sources, all read alike or each in its own way.

    A key in two of them is one basket, and a person in two of them is one person.
    """
    readings = [reading] * len(sources) if isinstance(reading, Reading) else reading
    if len(sources) == 1:
        return read(sources[0], readings[0])
    from veilmine.core.data.keys import Rows, end_to_end, merged

    parts = [_read(*pair, keyed=False) for pair in zip(sources, readings, strict=True)]
    rows = [it if isinstance(it, Rows) else Rows(it.baskets, it.description) for it in parts]
    return merged(end_to_end(rows), keyed=False)


def _read(source: Source, reading: Reading, keyed: bool) -> "Dataset | Rows":
    """Plain baskets are finished at once; the rows of a table or mapping are yet to be merged."""
    if isinstance(source, str | os.PathLike):
        text = load(Path(source), reading.encoding)
        if reading.tabular:
            return _read_table(text, reading, keyed)
        _refuse_columns(str(source), reading)
        _refuse_keyless(
            str(source),
            reading,
            keyed,
            "Give --key COL and --item COL, or --key COL and --shape table or matrix",
        )
        return Dataset(*read_baskets(text, reading))
    _refuse_columns("The data", reading)
    if isinstance(source, Mapping):
        return _read_mapping(source, reading, keyed)
    _refuse_keyless(
        "A list of baskets", reading, keyed, "Give a mapping from each key to its items"
    )
    if isinstance(source, Baskets):
        if reading.missing:
            source = source.over([name for name in source.names if name not in reading.missing])
        return Dataset(source, "baskets in memory")
    if reading.tabular:
        raise InputError("A list is read as baskets; drop key, item and shape, or give a file.")
    return Dataset(read_collection(source, reading.missing), "baskets in memory")


def _read_table(text: Text, reading: Reading, keyed: bool) -> "Rows":
    from veilmine.core.data.shapes import read_table
    from veilmine.core.data.table_file import open_table

    if reading.shape in (None, "long") and not (reading.key and reading.item):
        text, hint = layout.without_preamble(text)
        rows = layout.first_rows(text, reading.separator or hint or layout.infer_separator(text))
        header = None if reading.no_header else layout.find_header(rows)
        raise InputError(
            f"To read {text.path} as a long table, give both --key and --item; for a row per"
            " basket, give --shape table or matrix."
            + (f" Its columns are {layout.listed(header)}." if header else "")
        )
    if not reading.key:
        # --key-format has a use without a key: it applies to persons too.
        rest = replace(reading, person=None, key_format=()) if reading.person else reading
        _refuse_keyless(str(text.path), rest, keyed, "Name its key columns with --key")
    if keyed:
        reading.check_join()
    return read_table(open_table(text, reading), reading, keyed)


def _read_mapping(source: Mapping[Any, Any], reading: Reading, keyed: bool) -> "Rows":
    from veilmine.core.data.keys import identified

    rows = read_collection(source.values(), reading.missing)
    parts = key_parts(source, reading.key)
    description, person = "baskets in memory, by key", None
    if reading.person:
        if (person := parts.get(reading.person)) is None:
            raise InputError(
                f"person must name a part of the mapping's keys: {layout.listed(list(parts))};"
                f" got {reading.person!r}."
            )
        description += f", person {reading.person}"
    if keyed:
        reading.check_join(parts)
    return identified(rows, description, parts, person, reading, keyed)


def _refuse_columns(source: str, reading: Reading) -> None:
    """Ignoring these options would mine what the user meant to withhold."""
    if reading.private or reading.columns:
        raise InputError(
            f"{source} is read as baskets, which have no columns for"
            f" {'--private' if reading.private else '--columns'} to name. For a table, give a file"
            " with --key and --item, or with --shape table or matrix; to leave out items, use"
            " --exclude."
        )


def _refuse_keyless(source: str, reading: Reading, keyed: bool, remedy: str) -> None:
    if keyed:
        raise InputError(f"{source} has no key to join on. {remedy}.")
    if reading.person:
        raise InputError(f"{source} has no column for --person to name. {remedy}, or drop it.")
    if reading.key_format or reading.has_dates:
        raise InputError(
            f"{source} has no key for --key-format or the date options. {remedy}, or drop them."
        )


def read_labels(path: str | os.PathLike[str], encoding: str | None = None) -> dict[str, str]:
    """The name of each id in a file with those two columns, with or without a header."""
    from veilmine.core.data.labels import labels_in

    return labels_in(load(Path(path), encoding))


def read_catalogue(path: str | os.PathLike[str], encoding: str | None = None) -> tuple[str, ...]:
    """The distinct names in a file with one a line, in its order."""
    lines = tidy(pl.Series(load(Path(path), encoding).content.split("\n")))
    # A spreadsheet puts quotes round a name that holds a comma.
    names = tidy(unquoted(lines)).zip_with(lines.str.contains(rf"\A{QUOTED}\z"), lines)
    return tuple(names.filter(names != "").unique(maintain_order=True))
