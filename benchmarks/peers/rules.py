"""Rules from counted itemsets, for the peers that deliver only the itemsets."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations

from benchmarks.peers.command import Counts


def strong_rules(counts: Counts, transactions: int, min_confidence: Fraction) -> Iterator[tuple]:
    """Yield every rule that reaches the confidence, in the form `write_rules` takes."""
    numerator, denominator = min_confidence.as_integer_ratio()
    for items, count in counts.items():
        for size in range(1, len(items)):
            found = False
            for right in map(frozenset, combinations(items, size)):
                left = items - right
                if count * denominator >= counts[left] * numerator:
                    found = True
                    metrics = _metrics(count, counts[left], counts[right], transactions)
                    yield left, right, count, *metrics
            if not found:
                break  # confidence only falls as the consequent grows


def _metrics(both: int, left: int, right: int, transactions: int) -> tuple[float, ...]:
    support, confidence, prior = both / transactions, both / left, right / transactions
    leverage = support - prior * left / transactions
    conviction = (1 - prior) / (1 - confidence) if both < left else math.inf
    return support, confidence, confidence / prior, leverage, conviction
