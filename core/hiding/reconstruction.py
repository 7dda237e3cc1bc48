"""Reconstruction: sanitise the frequent itemsets, then generate baskets that have those.

Who learns what: no generated row stands for a real one, but the number of baskets, every item's
name and the kept counts come from the data without noise. The order of rows is random.
"""

import numpy as np

from veilmine.core.arrays import Bools, Ints, run_starts, superset_sums
from veilmine.core.data.baskets import Baskets
from veilmine.core.errors import InputError
from veilmine.core.hiding.tally import Tally
from veilmine.core.hiding.weighing import kept_itemsets
from veilmine.core.hiding.workspace import (
    Workspace,
    chance,
    check_size,
    columns_of,
    lowest,
    with_columns,
)

LATTICE_ITEMS = 20
_JITTER = 4  # items


def guo(tally: Tally) -> Baskets:
    """Inverse FP-growth: longest itemsets first, each inserting only the support that it lacks.

    The tree is held as its paths, one for each basket. An itemset extends short paths, those that
    share least with it first, while no item or pair passes its count and no sensitive one is made.
    """
    work, itemsets, kept = tally.work, tally.mined.itemsets, kept_itemsets(tally)
    size, width = len(work.lengths), len(work.names)
    check_size(size, width)
    paths, lengths = np.zeros((width, size), bool), np.zeros(size, np.int64)
    room = np.full((width, width), tally.least - 1, np.int32)  # for pairs; items on the diagonal
    short = np.flatnonzero(kept & (itemsets.lengths <= 2))
    if len(short):
        first, last = tally.mined.members[short][:, [0, -1]].T
        room[first, last] = room[last, first] = tally.counts[short]
    forbidden = [set(target.items) for target in work.exposed()]
    order = np.lexsort((-tally.counts, -itemsets.lengths))
    for itemset in order[kept[order]].tolist():
        items = np.unique(tally.mined.members[itemset])
        shared = paths[items].sum(axis=0, dtype=np.int8)
        missing = int(tally.counts[itemset] - np.count_nonzero(shared == len(items)))
        for sensitive in forbidden:
            if missing > 0 and not sensitive.isdisjoint(items):
                shared[paths[list(sensitive.difference(items))].all(axis=0)] = -1
        for overlap in range(len(items)):
            if missing > 0:
                rows = np.flatnonzero(shared == overlap)
                rows = _fitting(paths, room, items, _shortest(rows, lengths, 4 * missing))[:missing]
                lengths[rows] += len(items) - overlap
                missing -= len(rows)
                _extend(paths, room, items, rows)
    return _completed(work, paths)


def _shortest(rows: Ints, lengths: Ints, count: int) -> Ints:
    """Only roughly: paths that always grew together would make their itemsets' unions frequent."""
    keys = lengths[rows] + _JITTER * chance(len(rows))
    near = np.argpartition(keys, count)[:count] if len(rows) > count else slice(None)
    return lowest(rows[near], keys[near], count)


def _fitting(paths: Bools, room: Ints, items: Ints, rows: Ints) -> Ints:
    """The paths that can all take these items, within the room of each pair."""
    grown, fits = paths[:, rows], np.ones(len(rows), bool)
    for item in items.tolist():
        lacking = ~grown[item]
        grown[item] = True
        pairs = grown[room[item] < len(rows)] & lacking
        left = room[item][room[item] < len(rows), None]
        fits &= ~(pairs & (left <= 0)).any(axis=0)
        fits &= ~(pairs & (np.cumsum(pairs & fits, axis=1, dtype=np.int32) > left)).any(axis=0)
    return rows[fits]


def _extend(paths: Bools, room: Ints, items: Ints, rows: Ints) -> None:
    for item in items.tolist():
        lacking = rows[~paths[item, rows]]
        paths[item, lacking] = True
        room[item] -= paths[:, lacking].sum(axis=1)
        room[:, item] = room[item]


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
    cells = np.sort((chance(len(items)) * size).astype(np.int64) << 32 | items)
    cells = cells[run_starts(cells)]
    scattered = Baskets.from_runs(
        source.names, np.bincount(cells >> 32, minlength=size), cells & 0xFFFFFFFF
    )
    shuffled = columns[:, np.argsort(chance(size))]
    return with_columns(scattered, dict(zip(work.names, shuffled, strict=True)))
