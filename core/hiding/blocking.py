"""Blocking (Saygin, Verykios and Clifton 2001): edited cells are published as unknown.

Who learns what: a reader sees which cells are unknown, and so which items are sensitive. If all
were ones, filling them in would restore the data; so each has a decoy of the opposite value. The
two baskets are made to look the same in the items of that item's rules, or else the rule itself
would say which is which. Their other items still hint at it.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from veilmine.core.arrays import Bools, Ints, distinct_rows
from veilmine.core.errors import JobError
from veilmine.core.hiding import heuristics
from veilmine.core.hiding.options import Hiding
from veilmine.core.hiding.workspace import Workspace
from veilmine.core.randomization import chance

_UNKNOWN = 2
# Distances, beside 1 for each item of length. `_liken` blocks two cells that differ. There
# a one and a zero disguise each other, but a cell whose twin is unknown already gets no decoy.
_UNLIKE = np.array([[0, 1, 3], [1, 0, 3], [3, 3, 0]]) << 16
_TAKEN = 1 << 40

Shown = dict[int, Ints]  # by item, each cell as published: 0, 1 or _UNKNOWN


class _Twins(NamedTuple):
    """Edited baskets, a decoy for each, and the items in which the two must look the same."""

    rows: Ints
    decoys: Ints
    context: list[int]


def blocked_cells(work: Workspace, ratio: Fraction) -> dict[str, Bools]:
    """By item, the cells that were edited, and those that disguise them.

    A miner takes an unknown for absent. To it, CR2's blocks change nothing and a blocked antecedent
    raises confidence, so CR goes on until that reading has no sensitive rule either.
    """
    shown: Shown = {item: column.astype(np.int8) for item, column in work.original.items()}
    twins: list[_Twins] = []
    while edits := _edits(work, shown):
        for item, rows in edits.items():
            shown[item][rows] = _UNKNOWN
        for item, rows in edits.items() if ratio else ():
            twins.append(_twins(work, shown, item, rows, ratio))
            shown[item][twins[-1].decoys] = _UNKNOWN
        _liken(shown, twins)
        for item, column in shown.items():
            work.delete(np.flatnonzero(column == _UNKNOWN), item)
        heuristics.hide(work, Hiding("cr"))
    blocked = {work.names[item]: column == _UNKNOWN for item, column in shown.items()}
    return {name: cells for name, cells in blocked.items() if cells.any()}


def _edits(work: Workspace, shown: Shown) -> dict[int, Ints]:
    changed = {item: (it != _UNKNOWN) & (it != work.cells[item]) for item, it in shown.items()}
    return {item: np.flatnonzero(cells) for item, cells in changed.items() if cells.any()}


def _twins(work: Workspace, shown: Shown, item: int, rows: Ints, ratio: Fraction) -> _Twins:
    """Baskets that match the edited ones in the items of this item's rules, and then in length."""
    original = work.original[item]
    free = np.flatnonzero(original != original[rows[0]])
    if not len(free):
        raise JobError(
            "An item to block is in every basket, so no decoy can disguise its blocks. "
            "Choose a --method that deletes, or accept blocks that can be undone with --decoys 0."
        )
    related = {other for it in work.targets if item in it.items for other in it.items}
    context = sorted(related - {item})
    rest = work.lengths - np.sum([work.cells[it] for it in related], axis=0)
    looks = np.column_stack([*(shown[it] for it in context), rest.astype(np.int32)])
    (kinds, ours), (theirs, kind_of) = distinct_rows(looks[rows]), distinct_rows(looks[free])
    sizes = np.bincount(ours)
    totals = [math.ceil(ratio * total) for total in np.cumsum(sizes).tolist()]
    ties, pairs = chance.uniform(len(free)) + _TAKEN * (shown[item][free] == _UNKNOWN), []
    for at, count in enumerate(np.diff(totals, prepend=0).tolist()):
        if count:
            unlike = _UNLIKE[theirs[:, :-1], kinds[at, :-1]].sum(axis=1)
            distances = (unlike + np.abs(theirs[:, -1] - kinds[at, -1]))[kind_of] + ties
            chosen = np.argpartition(distances, min(count, len(free)) - 1)[:count]
            ties[chosen] += _TAKEN
            size = max(len(chosen), sizes[at])
            pairs.append([np.resize(rows[ours == at], size), np.resize(free[chosen], size)])
    edited, decoys = np.hstack(pairs)
    return _Twins(edited, decoys, context)


def _liken(shown: Shown, twins: list[_Twins]) -> None:
    """Block in both whatever tells twins apart. That can set other twins apart, so it repeats."""
    settled = False
    while not settled:
        settled = True
        for rows, decoys, context in twins:
            for column in map(shown.__getitem__, context):
                if (unlike := column[rows] != column[decoys]).any():
                    column[rows[unlike]] = column[decoys[unlike]] = _UNKNOWN
                    settled = False
