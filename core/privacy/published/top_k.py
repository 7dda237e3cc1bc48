"""What `dpfm` and `tf` share: the exact ranking that their scores rest on, and their last step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from veilmine.core.data.baskets import Baskets
from veilmine.core.errors import LimitError
from veilmine.core.job import Job
from veilmine.core.meter import Meter
from veilmine.core.mining.assembly import from_mapping
from veilmine.core.mining.candidates import Candidates, Singles
from veilmine.core.mining.counting import count
from veilmine.core.mining.exact import Bar
from veilmine.core.mining.search import Frequent, search
from veilmine.core.privacy.estimates import CLEARANCE, consistent, private_release
from veilmine.core.release import Release

Itemset = tuple[int, ...]  # positions in the catalogue, ascending

MOST_ITEMSETS = 2000


def wanted(job: Job) -> int:
    assert job.top_k
    if job.top_k > MOST_ITEMSETS:
        raise LimitError(
            f"{job.mechanism} finds at most {MOST_ITEMSETS:,} itemsets, and its noise grows with"
            " their number. Lower --top-k, or drop --mechanism."
        )
    return job.top_k


async def commonest(
    baskets: Baskets, rank: int, longest: int | None, least: int = 0
) -> tuple[int, dict[Itemset, int]]:
    """The count at `rank`, or `least` if that is more, and the itemsets strictly above it.

    All of it is secret. Ties are left out, so fewer than `rank` itemsets are ever extended,
    whatever the data, and no limit is needed that could refuse one database and not its neighbour.
    """
    bar = Bar(least, rank)
    unlimited = Job(min_count=1, max_length=longest, max_candidates=2**62)
    found = await search(_Above(baskets, bar), unlimited, Meter())  # a meter that nobody reads
    position = {name: at for at, name in enumerate(baskets.names)}
    items = np.array([position[name] for name in found.names], np.int64)
    above: dict[Itemset, int] = {}
    for level in found.levels:
        kept = level.counts > bar.least
        itemsets = map(tuple, np.sort(items[level.items[kept]]).tolist())
        above.update(zip(itemsets, level.counts[kept].tolist(), strict=True))
    return bar.least, above


class _Above:
    def __init__(self, baskets: Baskets, bar: Bar) -> None:
        self._baskets = baskets
        self._bar = bar

    async def frequent_items(self) -> tuple[Sequence[str], Frequent]:
        return self._baskets.names, await self.frequent(Singles(len(self._baskets.names)))

    def number_items(self, names: Sequence[str]) -> None:
        self._baskets = self._baskets.over(names)

    async def frequent(self, candidates: Candidates) -> Frequent:
        counts = count(self._baskets, candidates)
        numbers = np.flatnonzero(counts > self._bar.least)
        self._bar.admit(Frequent(numbers, counts[numbers]))
        numbers = numbers[counts[numbers] > self._bar.least]
        return Frequent(numbers, counts[numbers])


def conclude(
    job: Job, names: Sequence[str], counts: Mapping[Itemset, float], errors: Mapping[Itemset, float]
) -> Release:
    """The best of the noisy counts that noise cannot explain. The empty itemset counts the rows."""
    itemsets = from_mapping(names, {items: n for items, n in counts.items() if items}, errors)
    measured, doubt = itemsets.is_reported, CLEARANCE * itemsets.errors
    # Where the noise is under one basket, a count of nothing is an answer.
    swamped = (consistent(itemsets) < doubt) & (doubt >= 1)
    best = itemsets.order[measured[itemsets.order]][: job.top_k]
    lost = itemsets.lengths[best[swamped[best]]]
    itemsets = replace(itemsets, reported=measured & ~swamped)
    rows = max(1, round(counts[()]))
    return private_release(job, rows, itemsets, int(lost.min()) if len(lost) else None)
