"""Shorter lists that say the same: closed and maximal itemsets, and non-redundant rules."""

import numpy as np

from veilmine.core.arrays import Bools, Ints, pair_keys
from veilmine.core.jobs.view import View
from veilmine.core.mining.itemsets import Itemsets, Level


def shown(itemsets: Itemsets, view: View) -> Bools:
    """Which itemsets the job's view keeps."""
    covered = np.zeros(len(itemsets), bool)  # by a reported superset, at any distance
    for length in range(len(itemsets.levels), 1, -1) if view.closed or view.maximal else ():
        level, (below, start, stop) = itemsets.levels[length - 1], itemsets.starts[length - 2 :][:3]
        real = itemsets.is_reported[start:stop] | covered[start:stop]
        subsets = below + level.subsets[real]
        if view.closed:
            subsets = subsets[itemsets.counts[subsets] == level.counts[real, None]]
        covered[subsets] = True
    return itemsets.is_reported & ~covered


def released_items(itemsets: Itemsets) -> Bools:
    """For each item, whether a reported itemset holds it."""
    released = itemsets.is_reported[: len(itemsets.names)]
    return released if released.all() else itemsets.within(itemsets.is_reported)[: len(released)]


def redundant(itemsets: Itemsets, wholes: Ints, antecedents: Ints) -> Bools:
    """Rules that some smaller antecedent matches in confidence (Bayardo et al. 1999)."""
    result = np.zeros(len(wholes), bool)
    lengths = itemsets.lengths[wholes]
    gaps = lengths - itemsets.lengths[antecedents]
    for gap in np.unique(gaps).tolist():
        # Weak rules are visited too: one may lie between a rule and the one that beats it.
        steps, reached = [], np.zeros(0, np.int64)
        for length in range(int(lengths[gaps == gap].max()), gap, -1):
            whole, left = itemsets.levels[length - 1], itemsets.levels[length - gap - 1]
            rules = np.flatnonzero((gaps == gap) & (lengths == length))
            own = pair_keys(
                wholes[rules] - itemsets.starts[length - 1],
                antecedents[rules] - itemsets.starts[length - gap - 1],
            )
            keys = np.union1d(own, reached)
            reached = _generalisations(whole, left, keys)
            confidence = whole.counts[keys >> 32] / left.counts[keys & 0xFFFFFFFF]
            steps.append((rules, np.searchsorted(keys, own), keys, confidence, reached))
            reached = reached.ravel()
        shorter, best = np.zeros(0, np.int64), np.zeros(0)
        for rules, positions, keys, confidence, general in reversed(steps):
            rival = best[np.searchsorted(shorter, general)].max(axis=0, initial=-1)
            result[rules] = (rival >= confidence)[positions]
            shorter, best = keys, np.maximum(confidence, rival)
    return result


def _generalisations(whole: Level, left: Level, keys: Ints) -> Ints:
    """Row j has each rule without the j-th item of its antecedent, which may not become empty."""
    rows, left_rows = keys >> 32, keys & 0xFFFFFFFF
    general = np.empty((left.length if left.length > 1 else 0, len(keys)), np.int64)
    items = whole.items[rows]
    for position in range(len(general)):
        in_whole = (items == left.items[left_rows, position, None]).argmax(axis=1)
        general[position] = pair_keys(
            whole.subsets[rows, in_whole], left.subsets[left_rows, position]
        )
    return general
