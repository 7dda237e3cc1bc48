"""What `dpfm` and `tf` share: the exact ranking that their scores rest on, and their last step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from veilmine.core.data.baskets import Baskets
from veilmine.core.errors import LimitError
from veilmine.core.job import Job
from veilmine.core.meter import Meter
from veilmine.core.mining import depth_first
from veilmine.core.mining.assembly import from_mapping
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


def commonest(
    baskets: Baskets, rank: int, longest: int | None, least: int = 0
) -> tuple[int, dict[Itemset, int]]:
    """The count at `rank`, or `least` if that is more, and the itemsets strictly above it.

    All of it is secret. Ties are left out, so fewer than `rank` itemsets are ever extended,
    whatever the data, and no limit is needed that could refuse one database and not its neighbour.
    """
    position = {name: at for at, name in enumerate(baskets.names)}
    baskets = baskets.over(list(compress(baskets.names, baskets.item_counts() > least)))
    floor = max(least, depth_first.kth_count(baskets, rank, longest))
    job = Job(min_count=floor + 1, max_length=longest, max_candidates=2**62, algorithm="relim")
    found = depth_first.mine(baskets, job, Meter()).itemsets  # a meter that nobody reads
    items = np.array([position[name] for name in found.names], np.int64)
    return floor, {
        tuple(itemset): count
        for level in found.levels
        for itemset, count in zip(
            np.sort(items[level.items]).tolist(), level.counts.tolist(), strict=True
        )
    }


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
