"""The counts of all frequent itemsets, kept current for methods that weigh side effects."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from scipy.sparse import csc_array

from veilmine.core.arrays import Bools, Ints, Words, blocks, offsets_of
from veilmine.core.hiding.mined import Mined
from veilmine.core.hiding.options import Pattern
from veilmine.core.hiding.workspace import Workspace
from veilmine.core.mining.counting import intersect

_WORDS = 1 << 18  # in a temporary array
_MOST_ENTRIES = 1 << 23

Incidence: TypeAlias = "csc_array[np.float64]"  # by row and itemset, 1 if the one holds the other


class Tally:
    def __init__(self, work: Workspace, mined: Mined, patterns: Sequence[Pattern]) -> None:
        self.work = work
        self.mined = mined
        self.patterns = patterns
        self.counts = mined.itemsets.counts.astype(np.int64)
        self.least = mined.job.threshold(mined.transactions)

    def holding(self, *items: int) -> Bools:
        """By id, the itemsets with any of these items."""
        return np.asarray(self.mined.overlap([self.work.names[it] for it in items]) > 0)

    def put(self, rows: Ints, item: int, present: bool) -> None:
        rows = rows[self.work.cells[item][rows] != present]
        if not len(rows):
            return
        ids = np.flatnonzero(self.holding(item))
        if present:
            self.work.put(rows, item, True)
            self.counts[ids] += self.counts_in(rows, ids)
        else:
            self.counts[ids] -= self.counts_in(rows, ids)
            self.work.delete(rows, item)

    def counts_in(self, rows: Ints, ids: Ints) -> Ints:
        counts = np.zeros(len(ids), np.int64)
        for block, held in self._tiles(rows, ids):
            counts[block] = np.bitwise_count(held).sum(axis=1)
        return counts

    def incidence(self, rows: Ints, ids: Ints) -> Incidence:
        places, sizes = [np.zeros(0, np.int32)], np.zeros(len(ids), np.int64)
        for block, held in self._tiles(rows, ids):
            which, word = np.nonzero(held)
            bits = np.unpackbits(held[which, word].view(np.uint8), bitorder="little")
            ones = np.flatnonzero(bits.view(bool))
            places.append((word[ones >> 6] << 6 | ones & 63).astype(np.int32))
            sizes[block] = np.bitwise_count(held).sum(axis=1)
        holders, starts = np.concatenate(places), offsets_of(sizes).astype(np.int32)
        return csc_array((np.ones(len(holders)), holders, starts), (len(rows), len(ids)))

    def tightest(self, rows: Ints, ids: Ints) -> Ints:
        """The itemsets that these rows hold; on dense data, the rarest that fit in memory."""
        sizes = self.counts_in(rows, ids)
        ids, sizes = ids[sizes > 0], sizes[sizes > 0]
        order = np.argsort(self.counts[ids], kind="stable")
        return np.sort(ids[order[fitting(sizes[order])]])

    def _tiles(self, rows: Ints, ids: Ints) -> Iterator[tuple[slice, Words]]:
        if len(rows) and len(ids):
            columns = self.work.bitmaps(rows)
            for block in blocks(len(ids), max(1, _WORDS // columns.shape[1])):
                yield block, intersect(columns, self.mined.members[ids[block]])


def fitting(sizes: Ints) -> Bools:
    """The first of these itemsets, as many as one incidence may list."""
    return np.cumsum(sizes) <= _MOST_ENTRIES
