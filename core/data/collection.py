"""Baskets given as Python collections, and keys given as those of a mapping."""

import datetime
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from veilmine.core.arrays import offsets_of
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.vocabulary import numbered, tidy
from veilmine.core.errors import InputError
from veilmine.core.names import spelling


def read_collection(source: Any, missing: Collection[str]) -> Baskets:
    # A data frame is iterable too, but by column.
    if not _is_collection(source) or hasattr(source, "columns"):
        raise InputError(
            f"The data must be a path, a list of baskets (each a list of items) or a mapping from"
            f" keys to baskets; got {type(source).__name__}."
        )
    baskets: list[list[Any]] = []
    for basket in source:
        if type(basket) is not list:
            if not _is_collection(basket):
                raise InputError(
                    f"The basket at index {len(baskets)} is of type {type(basket).__name__}."
                    " Give each basket as a list of items, as in [['milk', 'tea'], ['jam']]."
                )
            basket = list(basket)
        baskets.append(basket)
    lengths = np.fromiter(map(len, baskets), np.int64, len(baskets))
    entries = list(chain.from_iterable(baskets))

    if not set(map(type, entries)) <= {str, int}:
        spelt = list(map(spelling, entries))
        if None in spelt:
            at = spelt.index(None)
            row = np.searchsorted(offsets_of(lengths), at, "right") - 1
            raise InputError(
                f"The basket at index {row} holds a value of type {type(entries[at]).__name__}."
                " Give each item as text or a whole number."
            )
        entries = spelt
    code_of = {entry: code for code, entry in enumerate(dict.fromkeys(entries))}
    codes = np.fromiter(map(code_of.__getitem__, entries), np.int32, len(entries))
    try:
        names, indices = numbered(pl.Series(list(map(str, code_of)), dtype=pl.String), missing)
    except UnicodeError:
        raise InputError("An item is not valid Unicode. Check how the data was decoded.") from None
    return Baskets.from_runs(names.to_list(), lengths, codes, indices)


def key_parts(keys: Iterable[Any], names: tuple[str, ...]) -> dict[str, pl.Series]:
    """A mapping's keys as tidied columns, which are c1, c2, ... unless `names` are given."""
    rows = [key if isinstance(key, tuple) else (key,) for key in keys]
    # A key of None is a blank, however many parts the others have.
    widths = {len(row) for row in rows if len(row) != 1 or _key_spelling(row[0])}
    names = names or tuple(f"c{at + 1}" for at in range(max(widths, default=1) or 1))
    if widths - {len(names)}:
        raise InputError(
            f"Every key must have {len(names)} part{'s' * (len(names) > 1)}, but one has"
            f" {min(widths - {len(names)})}. Give all keys the same parts, in the same order."
        )
    columns = zip(
        *(row if len(row) == len(names) else row * len(names) for row in rows), strict=True
    )
    spelt = [list(map(_key_spelling, column)) for column in columns] or [[] for _ in names]
    try:
        return {
            name: tidy(pl.Series(part, dtype=pl.String))
            for name, part in zip(names, spelt, strict=True)
        }
    except UnicodeError:
        raise InputError("A key is not valid Unicode. Check how the data was decoded.") from None


def _key_spelling(part: Any) -> str:
    spelt = str(part) if type(part) in (str, int) else spelling(part)
    if spelt is None and isinstance(part, datetime.date):
        return part.isoformat()
    if spelt is None or "\0" in spelt:
        found = "a NUL character" if spelt else f"a value of type {type(part).__name__}"
        raise InputError(
            f"A key holds {found}. Give each key as text, a whole number, a date, or a tuple of"
            " those."
        )
    return spelt


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray | Mapping)
