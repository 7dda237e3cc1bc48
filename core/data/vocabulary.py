"""From the spellings in the data to numbered names."""

from collections.abc import Collection

import numpy as np
import polars as pl

from veilmine.core.arrays import Ints
from veilmine.core.data.records import unquoted
from veilmine.core.names import PADDING


def tidy(values: pl.Series) -> pl.Series:
    return values.str.strip_chars(PADDING).str.normalize("NFC")


def numbered(spellings: pl.Series, missing: Collection[str] = ()) -> tuple[pl.Series, Ints]:
    """The sorted distinct names, and each spelling's index in them, or -1 if it means nothing."""
    nothing = tidy(pl.Series(["", *missing]))
    values = tidy(spellings)
    values = values.set(values.is_in(nothing.implode()), None)
    indices = (values.rank("dense").cast(pl.Int32) - 1).fill_null(-1).to_numpy()
    example = np.empty(indices.max(initial=-1) + 2, np.int64)  # the spare slot takes the -1s
    example[indices] = np.arange(len(indices))
    return values.gather(example[:-1]), indices


class Column:
    """Fields gathered batch by batch, as codes: each distinct spelling is tidied only once."""

    def __init__(self) -> None:
        self._spellings = pl.Categories.random()
        # Polars forgets the spellings when no series uses them.
        self._anchor = pl.Series([], dtype=pl.Categorical(self._spellings))
        self._codes = bytearray()  # grows in place, where joining arrays would need a second copy

    def encode(self, fields: pl.Series) -> Ints:
        """Codes for `extend`. Several threads may call this at once."""
        return fields.cast(self._anchor.dtype).to_physical().to_numpy()

    def extend(self, codes: Ints) -> None:
        self._codes += codes.data

    @property
    def codes(self) -> Ints:
        return np.frombuffer(self._codes, np.int32)

    def names(self, missing: Collection[str] = ()) -> tuple[pl.Series, Ints]:
        """As `numbered`, for every code."""
        return numbered(unquoted(self._spellings.to_series()), missing)

    def finish(self, missing: Collection[str] = ()) -> tuple[pl.Series, Ints]:
        """As `numbered`, for every field."""
        names, indices = self.names(missing)
        return names, indices[self.codes]
