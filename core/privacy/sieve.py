"""The default private miner: Apriori on noisy totals of weighted rows.

Who learns what: every member learns the noisy row count and, for each level, a noisy histogram
and every candidate's noisy total. Each choice here depends on those and on the job alone, so all
of it together is (ε, δ)-private for one basket.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from veilmine.core.data.baskets import Baskets
from veilmine.core.job import Job
from veilmine.core.meter import Meter
from veilmine.core.mining.candidates import Candidates, Singles
from veilmine.core.mining.search import Frequent, search
from veilmine.core.privacy import gauge
from veilmine.core.privacy.accountant import Accountant
from veilmine.core.privacy.estimates import CLEARANCE, private_release
from veilmine.core.privacy.noise import UNIT, Noise
from veilmine.core.protocols.pool import Pool
from veilmine.core.release import Release

_ROWS_SHARE = Fraction(1, 50)
_LEVEL_SHARE = Fraction(2, 5)  # of what is left; the depth is not known beforehand


async def mine_privately(pool: Pool, baskets: Baskets, job: Job, meter: Meter) -> Release:
    """Every member's side; the coordinator has no baskets."""
    noise = Noise(pool, Accountant.of(job), job.colluders)
    with meter.phase("rows"):
        rows = await noise.total(np.array([len(baskets) * UNIT]), 1, _ROWS_SHARE)
    transactions = max(1, round(rows[0]))
    sieve = _Sieve(noise, baskets, job, job.threshold(transactions))
    itemsets = await search(sieve, job, meter)
    return private_release(job, transactions, itemsets, sieve.swamped_length)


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
        sizes = gauge.loads(self._baskets, candidates)
        cap = await gauge.choose_cap(noise, sizes, len(candidates), share, self.least)
        share *= 1 - gauge.HISTOGRAM_SHARE
        error = noise.error(cap.size, share) / cap.kept
        if error * CLEARANCE > self.least:
            self.swamped_length = self._length
            return Frequent.none()
        totals = gauge.weighted_counts(self._baskets, candidates, noise.weights(sizes, cap.size))
        counts = np.rint(await noise.total(totals, cap.size, share) / cap.kept).astype(np.int64)
        numbers = np.flatnonzero(counts >= self.least)
        errors = np.hypot(error, counts[numbers] * gauge.UNEVEN * (1 - cap.kept))
        return Frequent(numbers, counts[numbers], errors)
