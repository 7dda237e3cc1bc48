"""Reports with a bit for each item, packed into words."""

from collections.abc import Iterable

import numpy as np

from veilmine.core.arrays import Bools, Ints, blocks
from veilmine.core.errors import LimitError

MAX_BITS = 1 << 31  # in all reports together, where a report has a bit for each item
CELLS = 1 << 21  # in a temporary array


def bit_bounds(size: int) -> list[int]:
    return [1 << block.stop - block.start for block in blocks(size, 32)]


def bit_blocks(reports: int, size: int) -> Iterable[slice]:
    if reports * size > MAX_BITS:
        raise LimitError(
            f"{reports:,} reports of {size:,} bits pass the limit of {MAX_BITS:,} bits. Shorten "
            "the catalogue, or use --method olh for answers or svsm for baskets."
        )
    return blocks(reports, max(1, CELLS // size))


def packed(batches: Iterable[Bools]) -> Ints:
    """Rows of bits as 32-bit words, lowest bit first."""
    octets = np.concatenate([np.packbits(bits, axis=1, bitorder="little") for bits in batches])
    return np.pad(octets, [(0, 0), (0, -octets.shape[1] % 4)]).view("<u4").astype(np.int64)


def bits_at(reports: Ints, positions: Ints) -> Bools:
    return np.asarray(reports.T[positions >> 5] >> (positions & 31)[:, None] & 1, bool)


def bit_tally(reports: Ints, size: int) -> Ints:
    tally = np.zeros(size, np.int64)
    for rows in blocks(len(reports), max(1, CELLS // size)):
        octets = np.ascontiguousarray(reports[rows], "<u4").view(np.uint8)
        tally += np.unpackbits(octets, 1, size, "little").sum(axis=0, dtype=np.int32)
    return tally
