"""Apriori's candidates, for the peers that have no miner of their own."""

from itertools import combinations, groupby

import numpy as np


def extend(level: np.ndarray) -> np.ndarray:
    """Join sorted itemsets that share a prefix, and keep those whose subsets are all frequent."""
    itemsets = list(map(tuple, level.tolist()))
    known, length = set(itemsets), level.shape[1]
    joined = (
        (*first, second[-1])
        for _, group in groupby(itemsets, key=lambda itemset: itemset[:-1])
        for first, second in combinations(group, 2)
    )
    kept = [itemset for itemset in joined if known.issuperset(combinations(itemset, length))]
    return np.array(kept, dtype=np.intp).reshape(-1, length + 1)
