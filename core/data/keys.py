"""Rows merged into a basket for each canonical key and person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from veilmine.core.arrays import Ints, offsets_of, ranges, run_starts
from veilmine.core.data.baskets import Baskets, concatenate
from veilmine.core.data.dataset import Dataset, key_rules
from veilmine.core.data.dates import with_iso_dates
from veilmine.core.data.options import Reading
from veilmine.core.errors import InputError

BETWEEN_PARTS = "\0"  # no source may hold it, so ("1", "23") is never ("12", "3")


@dataclass(frozen=True, repr=False, eq=False)
class Rows:
    """A source's rows before any are merged. Keys and persons are canonical, or null if blank."""

    baskets: Baskets
    description: str
    keys: pl.Series | None = None
    persons: pl.Series | None = None
    key_rules: Mapping[str, str] = field(default_factory=dict)


def identified(
    rows: Baskets,
    description: str,
    parts: Mapping[str, pl.Series],
    person: pl.Series | None,
    reading: Reading,
    keyed: bool,
) -> Rows:
    """`parts` are the key's columns, if there is a key. They and `person` are tidied."""
    keys = _canonical(parts, reading, keyed) if parts else None
    persons = None if person is None else _formatted(person.set(person == "", None), reading)
    for name, column in (("key", keys), ("person", persons)):
        if len(rows.items) and column is not None and column.null_count() == len(column):
            raise InputError(f"There is a blank {name} in every row. Correct --{name}.")
    if keyed and persons is not None:
        persons = keys  # the same column, but a date in it has been rewritten
    return Rows(rows, description, keys, persons, key_rules(len(parts), reading) if parts else {})


def end_to_end(sources: Sequence[Rows]) -> Rows:
    """Several sources' rows. A row without a key stays a basket of its own."""
    persons = [rows.persons for rows in sources if rows.persons is not None]
    if 0 < len(persons) < len(sources):
        raise InputError("Only some of the data has a --person column; name one in all of it.")
    keys = None
    if any(rows.keys is not None for rows in sources):
        keys = pl.concat(
            _unique_keys(at, len(rows.baskets)) if rows.keys is None else rows.keys
            for at, rows in enumerate(sources)
        )
    baskets = concatenate([rows.baskets for rows in sources])
    description = "; ".join(dict.fromkeys(rows.description for rows in sources))
    return Rows(baskets, description, keys, pl.concat(persons) if persons else None)


def merged(rows: Rows, keyed: bool) -> Dataset:
    """Baskets in the order that their keys first appear, and persons numbered likewise."""
    baskets, keys, persons = rows.baskets, rows.keys, rows.persons
    dropped = {"blank key": 0 if keys is None else keys.null_count()}
    firsts = np.arange(len(baskets))
    if keys is not None:
        owned = keys if persons is None or keyed else keys + BETWEEN_PARTS + persons
        dropped["blank person"] = owned.null_count() - keys.null_count()
        keys, order, sizes = _groups(owned)
        firsts = order[offsets_of(sizes)[:-1]]
        if len(keys) < len(baskets):
            baskets = baskets.take(order)
            lengths = np.diff(baskets.offsets[offsets_of(sizes)])
            baskets = Baskets.from_runs(baskets.names, lengths, baskets.items)
    elif persons is not None and persons.has_nulls():
        dropped["blank person"] = persons.null_count()
        firsts = np.flatnonzero(persons.is_not_null().to_numpy())
        baskets = baskets.take(firsts)
    return Dataset(
        baskets.compact(),
        rows.description,
        keys.cast(pl.Binary).to_list() if keyed and keys is not None else None,
        rows.key_rules,
        {reason: count for reason, count in dropped.items() if count},
        None if persons is None else _numbers(persons.gather(firsts)),
    )


def _unique_keys(source: int, rows: int) -> pl.Series:
    """No real key starts with a blank part."""
    return f"{BETWEEN_PARTS}{source} " + pl.int_range(rows, eager=True).cast(pl.String)


def _numbers(persons: pl.Series) -> Ints:
    _, order, sizes = _groups(persons)
    numbers = np.empty(len(persons), np.int64)
    numbers[order] = np.arange(len(sizes)).repeat(sizes)
    return numbers


def _canonical(parts: Mapping[str, pl.Series], reading: Reading, keyed: bool) -> pl.Series:
    """Each row's key as one text, or null if a part of it is blank."""
    parts = {name: part.set(part == "", None) for name, part in parts.items()}
    # Within one source, dates group the same however they are written.
    if keyed or reading.has_dates:
        parts = with_iso_dates(parts, reading)
    formatted = [_formatted(part, reading) for part in parts.values()]
    if len(formatted) == 1:
        return formatted[0]
    return pl.select(pl.concat_str(formatted, separator=BETWEEN_PARTS)).to_series()


def _formatted(part: pl.Series, reading: Reading) -> pl.Series:
    if "case" in reading.key_format:
        # Upper case, unlike lower, also makes "ß" equal "ss" and the two small sigmas equal.
        part = part.str.to_uppercase()
    if "zeros" in reading.key_format:
        part = part.str.strip_chars_start("0")
        part = part.set((part == "").fill_null(False), "0")
    return part


def _groups(keys: pl.Series) -> tuple[pl.Series, Ints, Ints]:
    """The distinct keys, their rows end to end, and how many rows each has.

    Where most groups are small, sorting hashes is several times faster than `group_by`.
    """
    filled = np.flatnonzero(keys.is_not_null().to_numpy())
    keys, seed = keys.drop_nulls().rechunk(), 0
    while True:
        hashes = keys.hash(seed).to_numpy()
        order = np.argsort(hashes)
        starts = np.flatnonzero(run_starts(hashes[order]))
        if len(starts) == len(keys):
            return keys, filled, np.ones(len(keys), np.int64)
        sizes, firsts = np.diff(starts, append=len(keys)), np.minimum.reduceat(order, starts)
        leaders = np.empty_like(order)
        leaders[order] = firsts.repeat(sizes)
        if keys.gather(leaders).equals(keys):
            break
        seed += 1  # two keys share a hash
    rank = np.argsort(firsts)
    rows = order[ranges(starts[rank], sizes[rank])]
    return keys.gather(firsts[rank]), filled[rows], sizes[rank]
