"""Baskets given as Python collections."""

import math
import numbers
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from veilmine.core.arrays import offsets_of
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.vocabulary import numbered
from veilmine.core.errors import InputError


def read_collection(source: Any, missing: Collection[str]) -> Baskets:
    # A data frame is iterable too, but by column.
    if not _is_collection(source) or hasattr(source, "columns"):
        raise InputError(
            f"The data must be a path or a list of baskets, each a list of items;"
            f" got {type(source).__name__}."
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
        spelt = list(map(_spelling, entries))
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


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray | Mapping)


def _spelling(item: Any) -> str | None:
    """The item as text, which is blank if it stands for nothing; None if it is no item."""
    if isinstance(item, str):
        return str.__str__(item)
    if item is None or type(item).__name__ in ("NAType", "NaTType"):  # pandas may not be installed
        return ""
    if isinstance(item, bool) or not isinstance(item, numbers.Real):
        return None
    if isinstance(item, numbers.Integral):
        return str(int(item))
    if math.isnan(item):
        return ""
    # Padding rows with NaN turns whole numbers into floats.
    return str(math.floor(item)) if float(item).is_integer() else None
