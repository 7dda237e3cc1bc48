"""The counts of all frequent itemsets, kept current for methods that weigh side effects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints, Words, blocks
from veilmine.core.hiding.mined import Mined
from veilmine.core.hiding.options import Pattern
from veilmine.core.hiding.workspace import Workspace
from veilmine.core.mining.counting import intersect

_WORDS = 1 << 18  # in a temporary array
_MOST_ENTRIES = 1 << 23


@dataclass(frozen=True, eq=False)
class Incidence:
    """Which of some rows hold which of some itemsets, as pairs of positions."""

    rows: Ints
    itemsets: Ints
    height: int
    width: int

    def only(self, itemsets: Bools) -> "Incidence":
        kept = itemsets[self.itemsets]
        return Incidence(self.rows[kept], self.itemsets[kept], self.height, self.width)

    def by_row(self, weights: Floats) -> Floats:
        return np.bincount(self.rows, weights[self.itemsets], self.height).astype(float, copy=False)

    def by_itemset(self, rows: Bools) -> Ints:
        return np.bincount(self.itemsets[rows[self.rows]], minlength=self.width)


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
        places, itemsets = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for block, held in self._tiles(rows, ids):
            which, word = np.nonzero(held)
            bits = np.unpackbits(held[which, word].view(np.uint8), bitorder="little")
            ones = np.flatnonzero(bits.view(bool))
            places.append(word[ones >> 6] << 6 | ones & 63)
            itemsets.append(block.start + which[ones >> 6])
        return Incidence(np.concatenate(places), np.concatenate(itemsets), len(rows), len(ids))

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
