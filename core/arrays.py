"""Array types, and the few ragged-array idioms that the rest is built on."""

from collections.abc import Iterator, Sequence, Sized
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Words: TypeAlias = NDArray[np.unsignedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
S = TypeVar("S", bound=np.generic)


def offsets_of(lengths: Ints | Bools, dtype: type[np.signedinteger[Any]] = np.int64) -> Ints:
    """Where runs of these lengths start when laid end to end, and where the last one stops."""
    offsets = np.zeros(len(lengths) + 1, dtype)
    offsets[1:] = lengths  # `cumsum` would widen them into a copy
    return np.cumsum(offsets, dtype=dtype, out=offsets)


def keep_entries(offsets: Ints, entries: Ints, keep: Bools) -> tuple[Ints, Ints]:
    """The same runs, with only the entries that `keep` marks.

    It has no short cut for keeping all: its time would show whether one record loses an item.
    """
    before = offsets_of(keep, np.int32 if len(keep) < 2**31 else np.int64)
    return before.take(offsets).astype(np.int64), entries.compress(keep)


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`range(start, start + length)` for each pair, end to end."""
    offsets = offsets_of(lengths)
    positions: Ints = np.repeat(starts - offsets[:-1], lengths)
    positions += np.arange(offsets[-1])
    return positions


def run_starts(values: NDArray[Any]) -> Bools:
    """True where a value, or a row of a matrix, differs from the one before it."""
    starts = np.ones(len(values), bool)
    differs = values[1:] != values[:-1]
    starts[1:] = differs if values.ndim == 1 else differs.any(axis=1)
    return starts


def pair_keys(high: Ints, low: Ints) -> Ints:
    """One number for each pair of 32-bit values, which sorts as the pairs do."""
    return high.astype(np.int64, copy=False) << 32 | low


def distinct_rows(matrix: Ints) -> tuple[Ints, Ints]:
    """The distinct rows in order, and which of them each row is. Values are from -1 to 2^31."""
    which = np.zeros(len(matrix), np.int64)
    for column in matrix.T:  # `np.unique(axis=0)` would compare rows as bytes, many times slower
        which = np.unique(which << 32 | column + 1, return_inverse=True)[1]
    example = np.zeros(which.max(initial=-1) + 1, np.int64)
    example[which] = np.arange(len(matrix))
    return matrix[example], which


def superset_sums(bins: Floats) -> Floats:
    """For each bit pattern along the last axis, the sum of the bins whose patterns hold it."""
    sums = bins.copy()
    for bit in range(bins.shape[-1].bit_length() - 1):
        halves = sums.reshape(-1, 2, 1 << bit)
        halves[:, 0] += halves[:, 1]
    return sums


def pieces(values: NDArray[S], like: Sequence[Sized]) -> list[NDArray[S]]:
    """`values` cut to the lengths of `like`."""
    return np.split(values, np.cumsum(list(map(len, like)))[:-1])


def blocks(length: int, size: int) -> Iterator[slice]:
    for start in range(0, length, size):
        yield slice(start, min(start + size, length))


def renumber(codes: Ints, numbers: Ints) -> None:
    """`codes = numbers[codes]`, in place, since fresh memory is slow to touch."""
    for block in blocks(len(codes), 1 << 17):
        codes[block] = numbers.take(codes[block])


def weighted_blocks(offsets: Ints, size: int) -> Iterator[slice]:
    """Slices of runs that hold at most `size` elements together, or are a single run."""
    start = 0
    while start < len(offsets) - 1:
        stop = max(start + 1, int(np.searchsorted(offsets, offsets[start] + size, "right")) - 1)
        yield slice(start, stop)
        start = stop
