"""Reconstruction: sanitise the frequent itemsets, then generate baskets that have those.

Who learns what: no generated row stands for a real one, but the number of baskets, every item's
name and the kept counts come from the data without noise. The order of rows is random.
"""

import numpy as np

from veilmine.core.arrays import Bools, Ints, ranges, run_starts, superset_sums
from veilmine.core.data.baskets import Baskets
from veilmine.core.errors import InputError
from veilmine.core.hiding.tally import Tally
from veilmine.core.hiding.weighing import kept_itemsets
from veilmine.core.hiding.workspace import Workspace, check_size, columns_of, lowest, with_columns
from veilmine.core.randomization import chance

LATTICE_ITEMS = 20
_JITTER = 4  # items


class _Paths:
    """An FP-tree held as its paths, one for each basket, with the room that each pair has left."""

    def __init__(self, size: int, room: Ints) -> None:
        self.columns = np.zeros((len(room), size), bool)  # by item and path
        self.lengths = np.zeros(size, np.int64)
        self._room = room  # items are on the diagonal
        self._items = np.full((size, 0), -1, np.min_scalar_type(-len(room)))  # by path, then -1

    def shortest(self, rows: Ints, count: int) -> Ints:
        """Only roughly: paths that always grew together would make unions of itemsets frequent."""
        return lowest(rows, self.lengths[rows] + _JITTER * chance.uniform(len(rows)), count)

    def fitting(self, rows: Ints, items: Ints) -> Ints:
        """The paths that can all take these items. The earlier ones get a pair's last room."""
        lacking = ~self.columns[items[:, None], rows].T
        added = np.where(lacking, items, -1).astype(self._items.dtype)
        grown, fits = np.hstack([self._items[rows], added]), np.ones(len(rows), bool)
        for at, item in enumerate(items.tolist()):
            takers = np.flatnonzero(fits & lacking[:, at])
            held = grown[takers, : self._items.shape[1] + at + 1]
            takers, partners = takers.repeat((held >= 0).sum(axis=1)), held[held >= 0]
            fits[takers[self._room[item, partners] <= 0]] = False
            takers, partners = takers[fits[takers]], partners[fits[takers]]
            fits[takers[_earlier(partners) >= self._room[item, partners]]] = False
        return rows[fits]

    def extend(self, rows: Ints, items: Ints) -> None:
        depth = int(self.lengths[rows].max(initial=0)) + len(items)
        if (more := depth - self._items.shape[1]) > 0:
            self._items = np.pad(self._items, [(0, 0), (0, more)], constant_values=-1)
        for item in items.tolist():
            lacking = rows[~self.columns[item, rows]]
            self.columns[item, lacking], self._items[lacking, self.lengths[lacking]] = True, item
            self.lengths[lacking] += 1
            held = self._items[lacking]
            self._room[item] -= np.bincount(held[held >= 0], minlength=len(self._room))
            self._room[:, item] = self._room[item]


def _earlier(values: Ints) -> Ints:
    """How often each value has occurred before."""
    order, counts = np.argsort(values, kind="stable"), np.bincount(values)
    earlier = np.empty(len(values), np.int64)
    earlier[order] = ranges(np.zeros_like(counts), counts)
    return earlier


def guo(tally: Tally) -> Baskets:
    """Inverse FP-growth: longest itemsets first, each inserting only the support that it lacks.

    An itemset extends short paths, those that share least with it first, while no item or pair
    passes its count and no sensitive one is made.
    """
    work, itemsets, kept = tally.work, tally.mined.itemsets, kept_itemsets(tally)
    size, width = len(work.lengths), len(work.names)
    check_size(size, width)
    room = np.full((width, width), tally.least - 1, np.int32)
    short = np.flatnonzero(kept & (itemsets.lengths <= 2))
    if len(short):
        first, last = tally.mined.members[short][:, [0, -1]].T
        room[first, last] = room[last, first] = tally.counts[short]
    paths = _Paths(size, room)
    forbidden = [set(target.items) for target in work.exposed()]
    order = np.lexsort((-tally.counts, -itemsets.lengths))
    for itemset in order[kept[order]].tolist():
        items = np.unique(tally.mined.members[itemset])
        shared = paths.columns[items].sum(axis=0, dtype=np.int8)
        missing = int(tally.counts[itemset] - np.count_nonzero(shared == len(items)))
        for sensitive in forbidden:
            if missing > 0 and not sensitive.isdisjoint(items):
                shared[paths.columns[list(sensitive.difference(items))].all(axis=0)] = -1
        for overlap in range(len(items)):
            if missing > 0:
                rows = paths.shortest(np.flatnonzero(shared == overlap), 4 * missing)
                rows = paths.fitting(rows, items)[:missing]
                paths.extend(rows, items)
                missing -= len(rows)
    return _completed(work, paths.columns)


def ciilm(tally: Tally) -> Baskets:
    """Chen, Orlowska and Li: lower supports in the lattice, and invert it to basket counts.

    Taking an item from baskets T lowers each subset of T that has it. That keeps the lattice
    consistent, so no count of the inversion is negative.
    """
    work, width = tally.work, len(tally.work.names)
    if width > LATTICE_ITEMS:
        raise InputError(
            f"ciilm takes at most {LATTICE_ITEMS} frequent or sensitive items, and there are "
            f"{width:,}. Raise the threshold, or use --method guo."
        )
    bits, sets = 1 << np.arange(width), np.arange(1 << width)
    supports = superset_sums(
        np.bincount(bits @ columns_of(work.source, work.names), minlength=len(sets)).astype(float)
    ).astype(np.int64)
    for target in work.exposed():
        whole = int(bits[list(target.items)].sum())
        victim = min(bits[list(target.items)].tolist(), key=supports.__getitem__)
        exact, lowered = inverted(supports), np.zeros(len(sets))
        above = sets[(sets & whole == whole) & (exact > 0)]
        above = lowest(above, np.bitwise_count(above).astype(np.int64), len(above))
        excess = max(0, int(supports[whole]) - work.limits.count + 1)
        lowered[above] = np.diff(np.minimum(np.cumsum(exact[above]), excess), prepend=0)
        supports -= superset_sums(lowered).astype(np.int64) * (sets & victim > 0)
    baskets = sets.repeat(inverted(supports))
    return _completed(work, baskets & bits[:, None] > 0)


def inverted(supports: Ints) -> Ints:
    """By Möbius inversion, how many baskets are exactly each set."""
    exact = supports.copy()
    for bit in range(len(exact).bit_length() - 1):
        halves = exact.reshape(-1, 2, 1 << bit)
        halves[:, 0] -= halves[:, 1]
    return exact


def _completed(work: Workspace, columns: Bools) -> Baskets:
    """Shuffle the baskets, and scatter each infrequent item at most as often as it occurred."""
    source, modelled = work.source, set(work.names)
    size, rare = len(source), np.array([name not in modelled for name in source.names])
    items = source.items[rare[source.items]]
    cells = np.sort(chance.below(size, len(items)) << 32 | items)
    cells = cells[run_starts(cells)]
    scattered = Baskets.from_runs(
        source.names, np.bincount(cells >> 32, minlength=size), cells & 0xFFFFFFFF
    )
    shuffled = columns.take(chance.permutation(size), axis=1)
    return with_columns(scattered, dict(zip(work.names, shuffled, strict=True)))
