"""Running estimates of the itemsets still in play, and the threshold that they are held to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints
from veilmine.core.jobs.query import Query
from veilmine.core.miners.sieve.clipper import Measurement
from veilmine.core.mining.candidates import Listed
from veilmine.core.privacy.shrinkage import by_lift

_MARGIN = 0.9  # the k-th itemset may be an item, whose next measurement comes out lower
SLOW_TO_NOISE = 250_000  # candidates; past this, `surely_frequent` may refuse a job early
_MOST_PREDICTED = 50_000  # each item costs a sort of k values


@dataclass(eq=False)
class NoisyLevel:
    """Itemsets of one length."""

    items: Ints
    counts: Floats
    errors: Floats
    noise: Floats  # the part of each error that is not from capping, which cannot invent a count
    tried: int  # the candidates that these were picked from; noise had a chance with each

    @classmethod
    def of(cls, items: Ints, found: Measurement) -> "NoisyLevel":
        counts, error = found.counts, found.calibration.error
        return cls(items, counts.copy(), error(counts), error(np.zeros_like(counts)), len(items))

    @classmethod
    def unknown(cls, items: Ints, guess: float) -> "NoisyLevel":
        size = len(items)
        return cls(items, np.full(size, guess), np.full(size, np.inf), np.zeros(size), size)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: Ints | Bools) -> "NoisyLevel":
        columns = self.counts[rows], self.errors[rows], self.noise[rows]
        return NoisyLevel(self.items[rows], *columns, self.tried)

    def with_unknown(self, items: Ints, guesses: Floats) -> "NoisyLevel":
        """These rows, and then more that are yet to be measured."""
        return NoisyLevel(
            np.concatenate([self.items, items]),
            np.append(self.counts, guesses),
            np.append(self.errors, np.full(len(items), np.inf)),
            np.append(self.noise, np.zeros(len(items))),
            self.tried,
        )

    def listed(self, rows: Ints) -> Listed:
        return Listed(self.items[rows], self.items[rows])  # counting needs no subsets

    def update(self, rows: Ints, found: Measurement) -> None:
        """Combine a further measurement with the earlier ones, for the least error.

        Their noise is independent, but a candidate that lost more to one cap does so to another.
        """
        known = np.isfinite(self.errors[rows])
        old, old_noise = self.counts[rows], self.noise[rows]
        noise = float(found.calibration.error(0))
        # Capping errs by a part of the true count, which noise may have put far under the old one.
        pull = np.where(known, old_noise**2 / (old_noise**2 + noise**2), 1)
        expected = old + pull * (found.counts - old)
        old_bias = _bias(np.where(known, self.errors[rows], 0), old_noise)
        old_bias *= (expected / old.clip(min=1)).clip(0, 1)
        bias = found.calibration.bias(expected)
        gap = old_bias - bias
        gain = (old_noise**2 + old_bias * gap) / (old_noise**2 + noise**2 + gap**2)
        gain = np.where(known, gain.clip(0, 1), 1)
        self.counts[rows] += gain * (found.counts - self.counts[rows])
        self.noise[rows] = np.hypot((1 - gain) * old_noise, gain * noise)
        self.errors[rows] = np.hypot(self.noise[rows], old_bias - gain * gap)

    def shrink(self, rows: Ints, independent: Floats) -> None:
        """Draw pairs towards the lifts that they have in common. Capping's error stays."""
        counts, noise = self.counts[rows], self.noise[rows]
        bias = _bias(self.errors[rows], noise)
        self.counts[rows], self.noise[rows] = means, spreads = by_lift(counts, noise, independent)
        self.errors[rows] = np.hypot(spreads, means * bias.sum() / counts.clip(min=1).sum())

    def assign(self, rows: Ints, counts: Floats, errors: Floats) -> None:
        """Take a model's estimates, any part of whose error can invent a count."""
        self.counts[rows], self.errors[rows], self.noise[rows] = counts, errors, errors

    def margins(self, least: float) -> Floats:
        """By how many standard errors each count is above `least`."""
        return (self.counts - least) / self.errors


def _bias(errors: Floats, noise: Floats) -> Floats:
    """The part of each error that is from capping."""
    return np.asarray(np.sqrt((errors**2 - noise**2).clip(min=0)))


def kth_count(levels: Sequence[NoisyLevel], k: int) -> float:
    """Halfway from the k-th largest estimate to the next, or 0 if there are not so many."""
    counts = np.sort(np.concatenate([it.counts[np.isfinite(it.errors)] for it in levels]))[::-1]
    return float(counts[k - 1 : k + 1].mean()) if len(counts) >= k else 0.0


def predicted_kth_count(item_counts: Floats, rows: float, query: Query) -> float:
    """Just under the k-th largest count if items were independent. Real ones go together."""
    k, rows = query.top_k or 0, max(rows, item_counts.max(initial=0))
    if k > _MOST_PREDICTED:
        return 0.0
    supports, lengths = np.ones(1), np.zeros(1, np.int64)
    for support in np.sort(item_counts / rows)[::-1][:k].clip(0, 1):
        if len(supports) > k and support <= supports[k]:
            break
        short = lengths < (query.max_length or np.inf)
        supports = np.append(supports, supports[short] * support)
        lengths = np.append(lengths, lengths[short] + 1)
        best = np.argsort(-supports, kind="stable")[: k + 1]
        supports, lengths = supports[best], lengths[best]
    return float(_MARGIN * supports[-1] * rows) if len(supports) > k else 0.0


def surely_frequent(
    counts: Floats | Ints, errors: Floats, rows: int, least: float, query: Query
) -> int:
    """A lower bound on the number of frequent itemsets, from the items' noisy counts.

    An itemset is frequent if it can spare all the rows that lack each item (Bonferroni).
    """
    lacking, spare = rows - counts + 2 * errors, rows - least
    commonest = np.sort(lacking.clip(min=1e-9))[:1000].tolist()
    lengths = (min(spare / most, query.max_length or math.inf) for most in commonest)
    numbers = (
        math.comb(items, int(min(length, items // 2)))
        for items, length in enumerate(lengths, 1)
        if length >= 2
    )
    return max(numbers, default=0)
