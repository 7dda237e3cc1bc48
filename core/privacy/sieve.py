"""The default private miner: Apriori on noisy totals of weighted rows.

Who learns what: every member learns the noisy row count and, for each level, a noisy histogram
and every candidate's noisy total. Each choice here depends on those and on the job alone, so all
of it together is (ε, δ)-private for one basket.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from veilmine.core.arrays import Floats, Ints
from veilmine.core.data.baskets import Baskets
from veilmine.core.job import Job
from veilmine.core.meter import Meter
from veilmine.core.mining.candidates import Candidates, Singles
from veilmine.core.mining.counting import occurrences
from veilmine.core.mining.itemsets import Itemsets, Level
from veilmine.core.mining.search import Frequent, search
from veilmine.core.privacy.noise import UNIT, Noise
from veilmine.core.protocols.pool import Pool
from veilmine.core.release import Release

_ROWS_SHARE = Fraction(1, 50)
_LEVEL_SHARE = Fraction(2, 5)  # of what is left; the depth is not known beforehand
_HISTOGRAM_SHARE = Fraction(1, 10)  # of a level's share
_UNEVEN = 0.2  # how far a candidate's lost weight is taken to stray from the average loss
_CLEARANCE = 3  # standard errors by which the threshold must clear zero


async def mine_privately(pool: Pool, baskets: Baskets, job: Job, meter: Meter) -> Release:
    """Every member's side; the coordinator has no baskets."""
    noise = Noise(pool, job)
    with meter.phase("rows"):
        rows = await noise.total(np.array([len(baskets) * UNIT]), 1, _ROWS_SHARE)
    transactions = max(1, round(rows[0]))
    sieve = _Sieve(noise, baskets, job, job.threshold(transactions))
    itemsets = _consistent(await search(sieve, job, meter))
    # No itemset is in more baskets than there are.
    transactions = max(transactions, int(itemsets.counts.max(initial=0)))
    return Release(transactions, sieve.least, itemsets, sieve.swamped_length)


class _Sieve:
    def __init__(self, noise: Noise, baskets: Baskets, job: Job, least: int) -> None:
        self.least = least
        self.swamped_length: int | None = None
        self._noise = noise
        self._baskets = baskets
        self._job = job
        self._length = 0

    async def frequent_items(self) -> tuple[Sequence[str], Frequent]:
        assert self._job.catalogue is not None
        names = self._job.without_excluded(self._job.catalogue)
        self.number_items(names)
        return names, await self.frequent(Singles(len(names)))

    def number_items(self, names: Sequence[str]) -> None:
        self._baskets = self._baskets.over(names)

    async def frequent(self, candidates: Candidates) -> Frequent:
        self._length += 1
        noise, last = self._noise, self._length == self._job.max_length
        share = noise.accountant.left * (1 if last else _LEVEL_SHARE)
        sizes = np.zeros(len(self._baskets), np.int64)
        for rows, _ in occurrences(self._baskets, candidates):
            np.add.at(sizes, rows, 1)

        edges = _edges(len(candidates))
        histogram = await self._histogram(sizes, edges, share * _HISTOGRAM_SHARE)
        share *= 1 - _HISTOGRAM_SHARE
        cap, kept = self._choose_cap(histogram, edges, share)
        error = noise.error(cap, share) / kept
        if error * _CLEARANCE > self.least:
            self.swamped_length = self._length
            return Frequent(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))

        weights, totals = noise.weights(sizes, cap), np.zeros(len(candidates), np.int64)
        for rows, numbers in occurrences(self._baskets, candidates):
            np.add.at(totals, numbers, weights[rows])
        counts = np.rint(await noise.total(totals, cap, share) / kept).astype(np.int64)
        numbers = np.flatnonzero(counts >= self.least)
        errors = np.hypot(error, counts[numbers] * _UNEVEN * (1 - kept))
        return Frequent(numbers, counts[numbers], errors)

    async def _histogram(self, sizes: Ints, edges: Ints, share: Fraction) -> Floats:
        """Rows by how many candidates they hold. A row is in one bin at most."""
        bins = np.bincount(np.searchsorted(edges, sizes[sizes > 0]), minlength=len(edges))
        noisy = await self._noise.total(bins * UNIT, 1, share)
        # An empty bin's noise would count for as many candidates as the bin is wide.
        standing_out = noisy > _CLEARANCE * self._noise.error(1, share)
        return np.where(standing_out, noisy, 0)

    def _choose_cap(self, histogram: Floats, edges: Ints, share: Fraction) -> tuple[int, float]:
        """The cap with the least error at the threshold, and the share of weight that it keeps."""
        sizes = (np.concatenate([[0], edges[:-1]]) + edges + 1) // 2
        mass = histogram * sizes
        choices = []
        for cap in edges.tolist():
            weights = self._noise.weights(sizes, cap) / UNIT
            kept = float(mass @ weights / mass.sum()) if mass.any() else 1.0
            error = np.hypot(self._noise.error(cap, share), self.least * _UNEVEN * (1 - kept))
            choices.append((error / kept, cap, kept))
        return min(choices)[1:]


def _edges(most: int) -> Ints:
    """Upper ends of bins that widen by about a half each, up to `most`."""
    edges = [1]
    while edges[-1] < most:
        edges.append(min(most, edges[-1] + max(1, edges[-1] // 2)))
    return np.array(edges)


def _consistent(itemsets: Itemsets) -> Itemsets:
    """No itemset above a subset, so that every confidence lies in [0, 1]."""
    levels: list[Level] = list(itemsets.levels[:1])
    for level in itemsets.levels[1:]:
        ceiling = levels[-1].counts[level.subsets].min(axis=1)
        levels.append(replace(level, counts=np.minimum(level.counts, ceiling)))
    return Itemsets(itemsets.names, levels)
