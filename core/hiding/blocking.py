"""Blocking (Saygin, Verykios and Clifton 2001): edited cells are published as unknown.

Who learns what: a reader sees which cells are unknown, and so which items are sensitive. If all
were ones, filling them in would restore the data; so cells of the opposite value are blocked too,
in baskets that look alike. A further block only widens a range, so it cannot reveal a rule.
"""

import math
from fractions import Fraction

import numpy as np

from veilmine.core.arrays import Bools, Ints
from veilmine.core.errors import JobError
from veilmine.core.hiding.workspace import Workspace, chance


def blocked_cells(work: Workspace, ratio: Fraction) -> dict[str, Bools]:
    """By item, the cells that were edited and the decoys."""
    blocked = {}
    for item, column in work.cells.items():
        edited = column != work.original[item]
        if edited.any():
            blocked[work.names[item]] = edited | _decoys(work, item, edited, ratio)
    return blocked


def _decoys(work: Workspace, item: int, edited: Bools, ratio: Fraction) -> Bools:
    """Baskets that match the edited ones in the items of this item's rules, and then in length."""
    original, rows = work.original[item], np.flatnonzero(edited)
    free = np.flatnonzero(original != original[rows[0]])
    if ratio and not len(free):
        raise JobError(
            "An item to block is in every basket, so no decoy can disguise its blocks. "
            "Choose a --method that deletes, or accept blocks that can be undone with --decoys 0."
        )
    context = {other for it in work.targets if item in it.items for other in it.items} - {item}
    looks: Ints = np.array([*(work.cells[it] for it in context), work.lengths], np.int32)
    weights = np.array([1 << 16] * len(context) + [1])
    kinds, sizes = np.unique(looks[:, rows], axis=1, return_counts=True)
    totals = [math.ceil(ratio * total) for total in np.cumsum(sizes).tolist()]
    theirs, kind_of = np.unique(looks[:, free], axis=1, return_inverse=True)
    ties, decoys = chance(len(free)), np.zeros(len(edited), bool)
    for kind, count in zip(kinds.T, np.diff(totals, prepend=0).tolist(), strict=True):
        if count:
            distances = (weights @ np.abs(theirs - kind[:, None]))[kind_of] + ties
            chosen = np.argpartition(distances, min(count, len(free)) - 1)[:count]
            decoys[free[chosen]], ties[chosen] = True, np.inf
    return decoys
