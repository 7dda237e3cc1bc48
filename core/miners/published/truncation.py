"""Apriori on smartly truncated baskets, after Zeng, Naughton and Cai (2012).

Who learns what: the release comes from what `threshold_miner` measures and, for each size i,
a noisy length histogram and every candidate's noisy count in baskets cut to L items. Candidates,
their scores and L come from earlier noisy values, and a basket's cut from those and itself alone.
So a basket adds one to at most min(C(L, i), candidates) counts, and the whole is ε-private.
"""

from collections.abc import Sequence

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints, offsets_of, run_starts, weighted_blocks
from veilmine.core.data.baskets import Baskets
from veilmine.core.jobs.job import Job
from veilmine.core.meter import Meter
from veilmine.core.miners.published.lengths import survives_truncation
from veilmine.core.miners.published.threshold_miner import ThresholdMiner
from veilmine.core.mining.candidates import Listed, Pairs
from veilmine.core.mining.counting import occurrences
from veilmine.core.mining.release import Release
from veilmine.core.mining.search import Frequent, search
from veilmine.core.privacy.clipping import loads
from veilmine.core.privacy.measurements import truncated_counts
from veilmine.core.privacy.noise import Noise
from veilmine.core.privacy.truncation import keeping, most_held

_OCCURRENCES = 1 << 19  # weighed at once


async def mine(baskets: Baskets, job: Job, noise: Noise, meter: Meter) -> Release:
    with meter.phase("threshold"):
        miner = await ThresholdMiner.start(baskets, job, noise)
    return await miner.release(baskets, await search(_Levels(miner, baskets), job, meter))


class _Levels:
    def __init__(self, miner: ThresholdMiner, baskets: Baskets) -> None:
        self._miner = miner
        self._baskets = baskets
        self._found = Frequent.none()
        self._below: Ints = np.zeros(0, np.int64)  # noisy counts, by row of the last level

    async def frequent_items(self) -> tuple[Sequence[str], Frequent]:
        self._found = await self._miner.frequent_items(self._baskets)
        return self._baskets.names, self._found

    def number_items(self, names: Sequence[str]) -> None:
        self._baskets, self._below = self._baskets.over(names), np.sort(self._found.counts)

    async def frequent(self, candidates: Pairs | Listed) -> Frequent:
        miner, baskets = self._miner, self._baskets
        listed = candidates.pick(np.arange(len(candidates)))
        if miner.is_spent(size := listed.items.shape[1]):
            return Frequent.none()
        baskets = keeping(baskets, np.isin(baskets.items, listed.items))
        lengths, limit, quota = await miner.plan(baskets, survives_truncation, size, len(listed))
        cap = most_held(limit, size, len(listed))
        error, kept = miner.noise.error(cap, quota), lengths.kept(survives_truncation, limit, size)
        if miner.is_swamped(size, error, kept):
            return Frequent.none()
        miner.make_room(len(listed))
        scores = self._below[listed.subsets].sum(axis=1).astype(float)
        cut = smartly_truncated(baskets, candidates, scores, limit)
        noisy = await truncated_counts(miner.noise, cut, candidates, limit, quota)
        found = miner.judge(
            size, noisy, error, kept, lengths.doubt(survives_truncation, limit, size)
        )
        self._below = found.counts
        return found


def smartly_truncated(
    baskets: Baskets, candidates: Pairs | Listed, scores: Floats, limit: int
) -> Baskets:
    """Each basket of over `limit` items, cut to the best candidates that fit in as many."""
    is_long = baskets.lengths > limit
    long = baskets.take(np.flatnonzero(is_long))
    chosen = [
        _chosen(long.span(rows), candidates, scores, limit)
        for rows in weighted_blocks(offsets_of(loads(long, candidates)), _OCCURRENCES)
    ]
    keep = np.repeat(~is_long, baskets.lengths)
    keep[~keep] = np.concatenate([np.zeros(0, bool), *chosen])
    return keeping(baskets, keep)


def _chosen(baskets: Baskets, candidates: Pairs | Listed, scores: Floats, limit: int) -> Bools:
    """The entries to keep. In each round, every basket takes its best candidate that fits."""
    held = [(rows << 32 | numbers) for rows, numbers in occurrences(baskets, candidates)]
    # Sorted, so that a tie goes the same way whichever other baskets there are.
    rows, numbers = np.divmod(np.sort(np.concatenate([np.zeros(0, np.int64), *held])), 1 << 32)
    cells = baskets.entry_rows() << 32 | baskets.items
    entries = cells.searchsorted(rows << 32 | candidates.pick(numbers).items.T)
    size, scores = len(entries), scores[numbers]
    keep, room = np.zeros(len(cells), bool), np.full(len(baskets), limit)
    while True:
        new = size - keep.take(entries).sum(axis=0)
        fits = np.flatnonzero((new > 0) & (new <= room.take(rows)))
        if not len(fits):
            return keep
        rows, scores, new, entries = rows[fits], scores[fits], new[fits], entries[:, fits]
        boosted, top = scores * (2 - new / size), np.full(len(baskets), -np.inf)
        np.maximum.at(top, rows, boosted)
        best = np.flatnonzero(boosted == top.take(rows))
        best = best[run_starts(rows[best])]
        keep[entries[:, best]] = True
        room[rows[best]] -= new[best]
