"""The one way in for data: files, folders, queries, frames and collections of baskets."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from veilmine.core.data.baskets import Baskets
from veilmine.core.data.dataset import Dataset
from veilmine.core.data.options import Reading
from veilmine.core.data.reading.basket_file import read_baskets, settle
from veilmine.core.data.reading.formats import open_source, side_table, table_in
from veilmine.core.data.reading.rest import at_rest
from veilmine.core.data.reading.side_tables import SideTables
from veilmine.core.data.reading.sources import expanded, is_piece, name_of
from veilmine.core.data.reading.text import Text
from veilmine.core.errors import InputError

if TYPE_CHECKING:
    from veilmine.core.data.reading.tables.rows import Rows
    from veilmine.core.data.reading.tables.table import Table

# A path or a list of them, a database's URL, a frame, an array, or baskets in a list or a mapping.
Source: TypeAlias = Any

MAX_ITEM = 10_000  # characters

# What only tables and keys need is imported where they are read: basket files start sooner.


def read(source: Source, reading: Reading, keyed: bool = False) -> Dataset:
    """Baskets in the order that they first appear, over the sorted names of their items.

    With `keyed`, each comes with its key, for a join.
    """
    return read_together([source], reading, keyed)


def read_together(
    sources: Sequence[Source], reading: Reading | Sequence[Reading], keyed: bool = False
) -> Dataset:
    """One site's data from several sources, all read alike or each in its own way.

    A key in two of them is one basket, and a person in two of them is one person.
    """
    readings = [reading] * len(sources) if isinstance(reading, Reading) else reading
    parts = _parts(sources, readings, keyed)
    if len(parts) == 1 and isinstance(parts[0], Dataset):
        return finished(parts[0])
    from veilmine.core.data.reading.tables.rows import end_to_end, merged

    return finished(merged(end_to_end(list(map(_as_rows, parts))), keyed))


def finished(dataset: Dataset) -> Dataset:
    """With what can be settled only once all of a site's files are read."""
    if not dataset.form.is_text or not any(it.endswith(".0") for it in dataset.baskets.names):
        return dataset
    from veilmine.core.data.reading.tables.items import with_whole_numbers

    form = replace(dataset.form, is_text=False)
    return replace(dataset, baskets=with_whole_numbers(dataset.baskets, dataset.persons), form=form)


def read_rows(source: Source, reading: Reading, keyed: bool) -> "Rows":
    """The rows as they are before merging, with what was learnt of their columns."""
    from veilmine.core.data.reading.tables.rows import end_to_end

    return end_to_end(list(map(_as_rows, _parts([source], [reading], keyed))))


def _parts(
    sources: Sequence[Source], readings: Sequence[Reading], keyed: bool
) -> "list[Dataset | Rows]":
    if any(reading.scheduler for reading in readings):
        raise InputError(
            "This needs all rows in one process. Drop --scheduler, which serves `mine`, `party`,"
            " and `simulate` with a folder for each party."
        )
    try:
        return at_rest(lambda: _read_all(sources, readings, keyed), sources, readings)
    except pl.exceptions.PolarsError as error:  # whose text may quote a withheld value
        raise InputError(
            f"Polars cannot read the data ({type(error).__name__}). Export it again or, if it is a"
            " lazy frame, collect it to see why."
        ) from None


def _read_all(
    sources: Sequence[Source], readings: Sequence[Reading], keyed: bool
) -> "list[Dataset | Rows]":
    pairs = [
        (file, reading)
        for source, reading in zip(sources, readings, strict=True)
        for file in expanded(source)
    ]
    files, readings = zip(*pairs, strict=True)
    sides = SideTables()
    if len(files) > 1 and any(reading.private for reading in readings):
        from veilmine.core.data.reading.private import narrowed

        readings = narrowed(files, readings, sides)
    parts = [_read(*pair, keyed, sides) for pair in zip(files, readings, strict=True)]
    for at, (file, reading) in enumerate(pairs):
        if reading.keys_per_file:  # a cluster reads one file in several parts
            label = file.name if getattr(file, "is_part", False) is True else str(at)
            parts[at] = _as_rows(parts[at]).with_key_part(label)
    return parts


def _as_rows(part: "Dataset | Rows") -> "Rows":
    from veilmine.core.data.reading.tables.rows import Rows

    return part if isinstance(part, Rows) else Rows(part.baskets, part.description, form=part.form)


def _read(source: Source, reading: Reading, keyed: bool, sides: SideTables) -> "Dataset | Rows":
    """Plain baskets are finished at once; the rows of a table or mapping are yet to be merged."""
    if isinstance(source, Dataset):  # an experiment reads its data once, for all of its runs
        return source
    name, content = name_of(source), open_source(source, reading)
    part: Dataset | Rows
    if isinstance(content, Text) and not (reading.tabular or reading.withholds or reading.person):
        part = _read_text(content, reading, keyed, sides)
    elif (table := table_in(content, reading)) is not None:
        part = _read_table(table, reading, keyed, sides)
    else:
        part = _read_collection(name, content, reading, keyed)
    if reading.item_separator and (isinstance(part, Dataset) or not part.roles):
        from veilmine.core.data.reading.tables.items import unlisted

        part = replace(part, baskets=unlisted(part.baskets, reading))
    _check_items(name, content, part.baskets)
    if reading.mapping:
        from veilmine.core.data.reading.tables.labels import mapped

        part = mapped(_as_rows(part), sides.mapping(reading.mapping, reading), reading)
    return part


def _read_text(text: Text, reading: Reading, keyed: bool, sides: SideTables) -> "Dataset | Rows":
    body, sign = settle(text, reading)
    if sign:
        from veilmine.core.data.reading.inference import table_of

        table = table_of(replace(text, separator=body.separator), reading, sign)
        return _read_table(table, reading, keyed, sides)
    _refuse_keyless(str(text.path), reading, keyed)
    return read_baskets(body, reading)


def _read_table(table: "Table", given: Reading, keyed: bool, sides: SideTables) -> "Rows":
    from veilmine.core.data.reading.inference import is_receipt, refuse_reused_keys, shaped
    from veilmine.core.data.reading.tables.shapes import read_table

    reading = shaped(table, given)
    if not reading.key:
        # --key-format has a use without a key: it applies to persons and customers too.
        named = reading.person or reading.customers
        rest = replace(reading, person=None, key_format=()) if named else reading
        _refuse_keyless(table.name, rest, keyed)
    if keyed:
        reading.check_join()
    customers = sides.customers(reading.customers, given) if reading.customers else None
    rows = read_table(table, customers, reading, keyed)
    if given.shape or not rows.keys or table.is_part or not any(map(is_receipt, reading.key)):
        return rows
    refuse_reused_keys(table, reading, rows.keys)
    return replace(rows, may_restart=not (keyed or is_piece(Path(table.name))))


def _read_collection(name: str, source: Any, reading: Reading, keyed: bool) -> "Dataset | Rows":
    if reading.withholds:  # ignoring that would mine what the user meant to withhold
        raise InputError(
            f"{name} is read as baskets, which have no columns for --private or --columns to name."
            " Give a table or, to leave out items, use --exclude."
        )
    if replace(reading, key=() if isinstance(source, Mapping) else reading.key).tabular:
        raise InputError(
            f"{name} is read as baskets; drop the options that describe columns, or give a table."
        )
    if not isinstance(source, Mapping):
        _refuse_keyless(name, reading, keyed, "Give a table, or a mapping from keys to items")
    if isinstance(source, Baskets):
        if reading.missing:
            source = source.over([name for name in source.names if name not in reading.missing])
        return Dataset(source, "baskets in memory")
    from veilmine.core.data.reading.formats.collection import read_collection, read_mapping

    if isinstance(source, Mapping):
        return read_mapping(source, reading, keyed)
    kind = "baskets in memory" if name == name_of(None) else "baskets, an array a line"
    return Dataset(read_collection(source, reading), kind)


def _check_items(name: str, content: Any, baskets: Baskets) -> None:
    if len(item := max(baskets.names, key=len, default="")) <= MAX_ITEM:
        return
    if isinstance(content, Text) and (at := content.content.find(item[-MAX_ITEM // 10 :])) >= 0:
        name += f", line {replace(content, start=at).first_line}"
    raise InputError(
        f"{name}: the item that starts {item[:30]!r} has more than {MAX_ITEM:,} characters. If it"
        " is a list, give --separator or --item-separator; or leave its column out with --private."
    )


def _refuse_keyless(
    source: str, reading: Reading, keyed: bool, remedy: str = "Name its key columns with --key"
) -> None:
    if keyed:
        raise InputError(f"{source} has no key to join on. {remedy}.")
    if reading.person:
        raise InputError(f"{source} has no column for --person to name. {remedy}, or drop it.")
    if reading.key_format or reading.has_dates:
        raise InputError(
            f"{source} has no key for --key-format or the date options. {remedy}, or drop them."
        )


def read_labels(path: str | os.PathLike[str], encoding: str | None = None) -> dict[str, str]:
    """The name of each id in a product table, with or without a header."""
    from veilmine.core.data.reading.tables.labels import labels_in

    return labels_in(side_table(Path(path), Reading(encoding=encoding), lookup=True))
