"""What is done with noisy counts afterwards. None of it reads data, so it costs no budget."""

from dataclasses import replace

import numpy as np

from veilmine.core.mining.itemsets import Itemsets, Level
from veilmine.core.release import Release

CLEARANCE = 3  # standard errors by which the threshold must clear zero, or noise swamps it


def private_release(
    transactions: int, least: int, itemsets: Itemsets, swamped_length: int | None
) -> Release:
    """No itemset above a subset, or above the number of baskets: confidence stays in [0, 1]."""
    levels: list[Level] = list(itemsets.levels[:1])
    for level in itemsets.levels[1:]:
        ceiling = levels[-1].counts[level.subsets].min(axis=1)
        levels.append(replace(level, counts=np.minimum(level.counts, ceiling)))
    transactions = max(transactions, int(itemsets.counts.max(initial=0)))
    return Release(transactions, least, replace(itemsets, levels=levels), swamped_length)
