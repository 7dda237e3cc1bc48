"""Recursive elimination (Borgelt 2005): lists of suffixes, grouped by their leading entry."""

import numpy as np

from veilmine.core.arrays import Ints, offsets_of, ranges

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class SuffixLists:
    """A suffix is a pointer into its row, and it is in the list of the entry that it points at."""

    def __init__(self, offsets: Ints, entries: Ints, weights: Ints, universe: int) -> None:
        rows, self._weights = _merged(offsets, entries, weights)
        self._entries, self._heads, self._ends = entries, offsets[rows], offsets[rows + 1]
        self._lists, self._no_list = entries[self._heads], universe

        lengths = self._ends - self._heads
        places = ranges(self._heads, lengths)
        self.sizes: Ints = np.zeros(universe, np.int64)
        np.add.at(self.sizes, entries.take(places), np.repeat(self._ends - 1, lengths) - places)

    def project(self, leads: slice) -> tuple[Ints, Ints, Ints, Ints]:
        """Eliminate every list before `leads.stop`, and copy the suffixes of those in `leads`."""
        moving = np.flatnonzero(self._lists < leads.stop)
        copied, heads = [moving[:0]], [moving[:0]]
        while len(moving):
            copied.append(moving[self._lists.take(moving) >= leads.start])
            heads.append(self._heads.take(copied[-1]))
            self._heads[moving] = moved = self._heads.take(moving) + 1
            is_last = moved + 1 == self._ends.take(moving)
            self._lists[moving] = lists = np.where(is_last, self._no_list, self._entries[moved])
            moving = moving[lists < leads.stop]
        rows, starts = np.concatenate(copied), np.concatenate(heads)
        lengths = self._ends.take(rows) - starts - 1
        suffixes = self._entries.take(ranges(starts + 1, lengths))
        return self._entries[starts], offsets_of(lengths), suffixes, self._weights.take(rows)


def _merged(offsets: Ints, entries: Ints, weights: Ints) -> tuple[Ints, Ints]:
    """Rows of two entries or more, with equal ones joined into one, and their weights."""
    mixed = (entries.astype(np.uint64) + np.uint64(1)) * _SCRAMBLE
    sums = offsets_of(((mixed ^ mixed >> np.uint64(29)) * _SCRAMBLE).view(np.int64))
    hashes, lengths = np.diff(sums[offsets]), np.diff(offsets)
    rows = np.flatnonzero(lengths > 1)
    rows = rows[np.argsort(hashes[rows])]
    alike = np.flatnonzero((np.diff(hashes[rows]) == 0) & (np.diff(lengths[rows]) == 0))
    # A hash only brings rows together; their entries decide.
    spans = lengths[rows[alike]]
    one, other = (entries.take(ranges(offsets[rows[alike + step]], spans)) for step in (0, 1))
    is_new = np.ones(len(rows), bool)
    is_new[alike + 1] = np.logical_or.reduceat(one != other, offsets_of(spans)[:-1])
    firsts = np.flatnonzero(is_new)
    return rows[firsts], np.add.reduceat(weights[rows], firsts)
