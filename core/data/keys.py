"""Rows merged into a basket for each canonical key."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from veilmine.core.arrays import Ints, offsets_of, ranges, run_starts
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.dataset import Dataset, key_rules
from veilmine.core.data.dates import with_iso_dates
from veilmine.core.data.options import Reading
from veilmine.core.errors import InputError

BETWEEN_PARTS = "\0"  # no source may hold it, so ("1", "23") is never ("12", "3")


def merge_by_key(
    rows: Baskets, parts: Mapping[str, pl.Series], reading: Reading, keyed: bool, description: str
) -> Dataset:
    """Baskets in the order that their keys first appear. `parts` are the key's columns, tidied."""
    keys, order, sizes = _groups(_canonical(parts, reading, keyed))
    if len(rows.items) and not len(keys):
        raise InputError("There is a blank key in every row. Correct --key.")
    blank = len(rows) - len(order)
    if len(keys) < len(rows):
        rows = rows.take(order)
        lengths = np.diff(rows.offsets[offsets_of(sizes)])
        rows = Baskets.from_runs(rows.names, lengths, rows.items)
    return Dataset(
        rows.compact(),
        description,
        keys.cast(pl.Binary).to_list() if keyed else None,
        key_rules(len(parts), reading),
        {"blank key": blank} if blank else {},
    )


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
