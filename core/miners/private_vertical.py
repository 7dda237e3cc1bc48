"""Private mining of columns that are spread over parties. The unit is the join key.

No party sees a whole row, so nobody can weigh one. Instead each party cuts its own part of a row
to a cap, which bounds the candidates that the joined row can hold. What that loses is measured.

Who learns what: every member learns the noisy size of the join; how many items pass each party's
noisy screening; and, for each level, each party's noisy histograms of row sizes, every
candidate's noisy counts and their noisy mean loss. Where pairs are shortlisted, they learn whose
screened count is at most half a threshold over the joined one; the rough count of such an item with
another of its party's is over all of that party's rows. Items go by shuffled position, and only
the reported ones are named, at the end. A key may be at all parties, so their own measurements'
costs add. Row counts are padded with noise. The back end says what else each role sees.
A job with sides or groups names the items as soon as they are found frequent in the join.
"""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from fractions import Fraction

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints
from veilmine.core.crypto.randomness import SecretRandom
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.dataset import Dataset
from veilmine.core.data.shards import Sharded
from veilmine.core.jobs.job import Job
from veilmine.core.jobs.matching import Owners
from veilmine.core.meter import Meter
from veilmine.core.miners.positions import Positions, identified, untagged
from veilmine.core.miners.private_join import joined, shares_of
from veilmine.core.miners.sieve.clipper import (
    HISTOGRAM_QUOTA,
    AdaptiveClipper,
    Goal,
    bin_edges,
    bin_middles,
    without_false_tail,
)
from veilmine.core.miners.sieve.levels import predicted_kth_count
from veilmine.core.miners.sieve.screening import screen
from veilmine.core.mining.assembly import reported_only
from veilmine.core.mining.candidates import Candidates, Pairs, Singles, SomePairs
from veilmine.core.mining.constraints import uncounted_sides, with_sides
from veilmine.core.mining.exact import Threshold
from veilmine.core.mining.limits import check_top_k
from veilmine.core.mining.release import Release
from veilmine.core.mining.search import Frequent, search
from veilmine.core.mpc.backend import Join
from veilmine.core.privacy.accountant import Accountant
from veilmine.core.privacy.claims import Claims
from veilmine.core.privacy.estimates import CLEARANCE, private_release
from veilmine.core.privacy.measurements import (
    claimed_counts,
    claimed_loss,
    join_counts,
    length_histograms,
)
from veilmine.core.privacy.noise import Noise
from veilmine.core.privacy.shrinkage import shrunk
from veilmine.core.privacy.truncation import most_held
from veilmine.core.protocols.pool import JointPool, Pool

_SCREENING_QUOTA = Fraction(1, 8)
_NAMING_QUOTA = Fraction(1, 5)  # in its place, without a catalogue
_ITEMS_QUOTA = Fraction(1, 5)  # of what is left: a row holds few items, but many pairs
_LEVEL_QUOTA = Fraction(3, 5)  # likewise, at most; the depth is not known beforehand
_SHORTLIST_QUOTA = Fraction(2, 5)  # of the pairs' quota
_SIDES_QUOTA = Fraction(1, 3)  # of a length's quota, kept for the sides that its rules will need
_LOSS_QUOTA = Fraction(1, 10)  # of a measurement's
_SAMPLE = 24  # candidates whose loss is measured; each costs the parties a column
_UNEVEN = 0.5  # how far one candidate's loss strays from the mean loss, as a part of it
_TYPICAL = 2  # thresholds; caps are chosen for a count of this size
_ROUNDED_AWAY = 0.1  # baskets of noise; nothing is worth cutting to get less
_FEW_ITEMS = 24  # whose pairs need no shortlist
_SLACK = 0.5  # thresholds of unmatched rows, past which an item's pairs are counted in the join
_BY_CHANCE = 0.2  # pairs for each item that noise alone may lift onto the shortlist
_FALSE_FIND = 0.02  # the chance allowed at each length of reporting what no row holds
_MOST_ERROR = 1 << 30  # more noise would drown any join, and would not fit in a word


async def mine(pool: JointPool, dataset: Dataset, job: Job, meter: Meter) -> Release:
    """Every member's side; the coordinator has no baskets."""
    noise = Noise(pool, Accountant.of(job))
    join, transactions, error = await joined(pool, noise, dataset, job, meter)
    oracle = Capped(pool, join, noise, dataset.baskets, job, transactions)
    itemsets = await search(oracle, job, meter, oracle.identify)
    if job.has_sides:
        sides = [items for _, items in uncounted_sides(itemsets, itemsets.is_reported)]
        quotas = iter(shares_of(noise, sides))
        itemsets = await with_sides(itemsets, lambda it: oracle.count(it, next(quotas)), meter)
    swamped_length = oracle.swamped_length
    if job.top_k and len(itemsets) < job.top_k and oracle.least > 1:  # the guess was too high
        swamped_length = swamped_length or 1
    release = private_release(
        job, transactions, itemsets, swamped_length, oracle.floor, transactions_error=error
    )
    with meter.phase("names"):
        itemsets = reported_only(release.itemsets)
        tags = await oracle.tags(itemsets.names)
    return replace(release, itemsets=untagged(replace(itemsets, names=tags), pool.roster))


class Capped:
    """To the search, an item's name is its shuffled position."""

    def __init__(
        self, pool: JointPool, join: Join, noise: Noise, baskets: Baskets, job: Job, rows: int
    ) -> None:
        self.swamped_length: int | None = None
        self.floor = 0
        self._pool = pool
        self._join = join
        self._noise = noise
        self._baskets = baskets
        self._job = job
        self._rows = rows
        self._threshold = Threshold(job.threshold(rows), job.top_k)
        self._owners: Ints = np.zeros(0, np.int64)
        self._supports: Floats = np.zeros(0)  # of the items, by their noisy counts
        self._unmatched: Ints = np.zeros(0, np.int64)  # about how many such rows hold each own item
        self._kept = Fraction(0)  # of the budget, for the sides
        self._places = Positions(self._owners, [])

    @property
    def least(self) -> int:
        return self._threshold.least

    async def frequent_items(self) -> tuple[Sequence[str], Frequent]:
        pool, job = self._pool, self._job
        own, floor = await self._screen()
        self.floor = int((await pool.announce(math.ceil(floor))).max())
        shuffled = SecretRandom().sample(list(own), len(own))
        places = self._places = await Positions.gather(pool, shuffled)
        tags = list(map(str, range(len(places.names))))
        screened = np.array([round(own.get(it, 0)) for it in places.names], np.int64)
        if job.top_k:
            counts = await pool.total(screened)
            rows = max(self._rows, counts.max(initial=1))  # an inner join may be much smaller
            expected = predicted_kth_count(counts * self._rows / rows, self._rows or 1, job)
            self._threshold.least = max(1, int(expected * self._rows / rows))
        self._owners, self._baskets = places.owners, self._baskets.over(places.names)
        self._supports = np.ones(len(tags))
        found = await self.frequent(Singles(len(tags))) if tags else Frequent.none()
        self._supports[found.numbers] = found.counts / found.counts.max(initial=self._rows)
        self._unmatched = screened
        self._unmatched[found.numbers] -= found.counts
        return tags, found

    async def _screen(self) -> tuple[dict[str, float], float]:
        """This party's items that may be frequent, and the count under which it cannot tell."""
        job, least = self._job, self.least
        quota = _NAMING_QUOTA if job.catalogue is None else _SCREENING_QUOTA
        alone = Noise(Pool(), self._noise.accountant.divide(quota, self._pool.parties))
        if self._pool.index is None:
            return {}, 0
        goal = Goal(Fraction(1), None if job.top_k else least)
        names, found = await screen(
            AdaptiveClipper(alone), Sharded.of(self._baskets), job.public_items, goal
        )
        # Counts only fall in the join. The floor keeps most of a large catalogue out.
        floor = max(found.floor, CLEARANCE * float(found.calibration.error(0)))
        threshold = max(floor, least - 0.5 - 2 * float(found.calibration.error(least)))
        best = np.argsort(-found.counts, kind="stable")[: job.top_k and 2 * job.top_k].tolist()
        return {names[at]: found.counts[at] for at in best if found.counts[at] >= threshold}, floor

    async def identify(self, names: Sequence[str]) -> tuple[Sequence[str], Owners]:
        return identified(await self.tags(names), self._pool.roster)

    async def tags(self, names: Sequence[str]) -> list[str]:
        await self._pool.agree(" ".join(names).encode())  # each chose them in floating point
        return await self._places.open(self._pool, np.array(names, np.int64))

    def number_items(self, names: Sequence[str]) -> None:
        check_top_k(self._job, len(names))
        places = list(map(int, names))
        self._owners, self._supports = self._places.owners[places], self._supports[places]
        self._unmatched = self._unmatched[places]
        self._baskets = self._baskets.over([self._places.names[place] for place in places])

    async def frequent(self, candidates: Candidates) -> Frequent:
        length, quota = candidates.length, self._quota(candidates.length)
        numbers, found = np.arange(len(candidates)), Frequent.none()
        if self._job.has_sides and length > 2:
            self._kept, quota = self._kept + quota * _SIDES_QUOTA, quota * (1 - _SIDES_QUOTA)
        if self._noise.error(len(candidates), quota * _LOSS_QUOTA) > _MOST_ERROR:
            self._swamp(length)
            return found
        if (
            isinstance(candidates, Pairs | SomePairs)
            and 2 * len(candidates) >= _FEW_ITEMS * candidates.universe
        ):
            numbers = await self._shortlist(candidates, quota * _SHORTLIST_QUOTA)
            quota *= 1 - _SHORTLIST_QUOTA
        if len(numbers):
            found = await self._measure(candidates.pick(numbers).items, quota)
        return self._threshold.admit(replace(found, numbers=numbers[found.numbers]))

    async def count(self, items: Ints, quota: Fraction) -> tuple[Ints, Floats]:
        """The counts and errors of itemsets that are reported whatever those come to."""
        if self._noise.error(len(items), quota * _LOSS_QUOTA) > _MOST_ERROR:
            return np.zeros(len(items), np.int64), np.full(len(items), float(_MOST_ERROR))
        totals, error, lost, doubt, _, _ = await self._totals(items, quota)
        counts = totals / (1 - lost)
        errors = np.hypot(error, np.hypot(_UNEVEN * lost, doubt) * counts.clip(min=0)) / (1 - lost)
        return np.rint(counts).astype(np.int64), errors

    def _swamp(self, length: int) -> None:
        self.swamped_length = self.swamped_length or length

    def _quota(self, length: int) -> Fraction:
        left = self._noise.accountant.left - self._kept
        if length == self._job.max_length:
            return left
        if length == 1:
            return left * _ITEMS_QUOTA
        if self._noise.accountant.pure:  # an even split would leave each length swamped
            return left * _LEVEL_QUOTA
        # The search would go this deep even if items were independent.
        depth = int((np.cumprod(np.sort(self._supports)[::-1]) * self._rows >= self.least).sum())
        depth = min(depth, self._job.max_length or depth)
        return left * min(_LEVEL_QUOTA, Fraction(1, max(1, depth - length)))

    async def _shortlist(self, pairs: Pairs | SomePairs, quota: Fraction) -> Ints:
        """The pairs that a rough count of them all does not rule out.

        Noise lifts some of so many, so these counts are never reported.
        """
        noise, own = self._noise, quota * HISTOGRAM_QUOTA
        held = np.bincount(self._owners, minlength=self._pool.parties).tolist()
        choices = []
        for caps, lost in await self._caps(self._baskets.lengths, [(1, it) for it in held], 2, own):
            error = noise.error(most_held(sum(caps), 2, len(pairs)), quota - own)
            kept = (1 - lost) ** 2
            choices.append((self._error(error, kept), caps, error, kept))
        blur, caps, error, kept = min(choices)
        unjoined = await self._unjoined(pairs)
        await self._pool.agree(repr(caps).encode() + np.packbits(unjoined).tobytes())
        totals = await join_counts(
            noise, self._join, self._baskets, self._owners, pairs, caps, quota - own, unjoined
        )
        # Each pair that is listed by chance adds to the loads, and so to the noise of the rest.
        chance = error * noise.quantile(_BY_CHANCE * pairs.universe / len(pairs))
        if chance > self.least * kept:
            self._swamp(2)
        least = self._least_with(np.where((totals > 2 * chance) & ~unjoined, totals, 0))
        return np.flatnonzero(totals >= max(chance, (least - 0.5 - 1.5 * blur) * kept))

    async def _unjoined(self, pairs: Pairs | SomePairs) -> Bools:
        """One party's pairs with an item that few unmatched rows hold. They need no product.

        Screening gives long rows less weight, so "few" is a guess, and such a pair's rough count
        may be far too high.
        """
        if self._job.join == "outer":
            return np.zeros(len(pairs), bool)
        await self._pool.agree(repr(self._owners.tolist()).encode())
        is_close = await self._pool.total(1 * (self._unmatched > _SLACK * self.least), 8) == 0
        items = pairs.pick(np.arange(len(pairs))).items
        owners = self._owners[items]
        return np.asarray((owners[:, 0] == owners[:, 1]) & is_close[items].any(axis=1))

    async def _totals(
        self, items: Ints, quota: Fraction
    ) -> tuple[Floats, float, float, float, float, float]:
        """The noisy totals and their error; the part that the cut lost, and its error; the total
        that is clear of noise, and the threshold."""
        noise, parties, length = self._noise, range(self._pool.parties), items.shape[1]
        # The party with the rarest part of a candidate can best tell which rows may hold it.
        supports, owners = self._supports[items], self._owners[items]
        parts = [np.where(owners == party, supports / 2, 1).prod(axis=1) for party in parties]
        claimants = np.argmin(parts, axis=0)
        claims = Claims(self._baskets, self._owners, items, claimants)
        bounds = [claims.bounds(party) for party in parties]
        typical = _TYPICAL * self.least
        own, spare = quota * HISTOGRAM_QUOTA, quota * _LOSS_QUOTA
        choices = []
        for caps, lost in await self._caps(claims.loads, bounds, 1, own):
            share = quota - own - spare * bool(lost)
            error = noise.error(sum(caps), share)
            harm = self._error(max(error, _ROUNDED_AWAY), 1 - lost, typical)
            choices.append((harm, caps, share, error, lost))
        _, caps, share, error, lost = min(choices)
        # Each party cuts on its own, so the sensitivity holds only if all have chosen alike.
        await self._pool.agree(repr([caps, claimants.tolist(), items.tolist()]).encode())
        totals = await claimed_counts(noise, self._join, claims, caps, share)

        # Items have been through their owners' screening, and make no rule on their own.
        clear = error * (noise.quantile(_FALSE_FIND / len(items)) if length > 1 else CLEARANCE)
        least = max(clear, self._least_with(np.where(totals > clear, totals, 0)))
        doubt = 0.0
        if lost and (totals > clear).any():
            lost, doubt = await self._loss(claims, caps, totals, least, lost, spare)
        return totals, error, lost, doubt, clear, least

    async def _measure(self, items: Ints, quota: Fraction) -> Frequent:
        """The frequent ones among candidates, with counts that allow for the cut."""
        noise, length, supports = self._noise, items.shape[1], self._supports[items]
        totals, error, lost, doubt, clear, least = await self._totals(items, quota)
        counts, blur = totals / (1 - lost), self._error(error, 1 - lost, least)
        uneven = _UNEVEN * lost * counts.clip(min=0)
        errors = np.hypot(error, uneven) / (1 - lost)
        counts, narrowing = shrunk(counts, blur, least, noise.accountant.pure)
        errors = np.hypot(errors * narrowing, counts * doubt / (1 - lost))
        if clear / (1 - lost) > self.least:
            self._swamp(length)
        whole = np.rint(counts).astype(np.int64)
        # Chance finds make the most striking rules, so a surprise must clear what was expected.
        expected = self._rows * supports.prod(axis=1)
        bar = clear + expected * (expected < self.least / 2) * (length > 1)
        numbers = np.flatnonzero((whole >= self.least) & (totals > bar))
        return Frequent(numbers, whole[numbers], errors[numbers])

    async def _loss(
        self,
        claims: Claims,
        caps: Sequence[int],
        totals: Floats,
        least: float,
        guess: float,
        quota: Fraction,
    ) -> tuple[float, float]:
        """The part of a count that the cut loses, and its standard error."""
        # Candidates far above the threshold would outweigh the rest, and those under it hold less.
        order = np.argsort(-totals, kind="stable")
        above = order[: max(1, (totals >= least * (1 - guess)).sum())]
        above = above[totals[above] <= 3 * totals[above[len(above) // 2]]]
        sample = np.sort(above[:: -(-len(above) // _SAMPLE)])
        kept = float(totals[sample].mean())
        measured = await claimed_loss(self._noise, self._join, claims, caps, sample, quota)
        # The histograms' guess counts as a measurement that may be wrong by all of itself.
        guess *= kept / (1 - guess)
        error = self._noise.error(1, quota)
        prior = max(guess, measured - error, error / 2)
        trust = prior**2 / (prior**2 + error**2)
        loss = max(0, guess + trust * (measured - guess))
        return loss / (kept + loss), error * math.sqrt(trust) * kept / (kept + loss) ** 2

    def _error(self, noise: float, kept: float, count: float | None = None) -> float:
        """Of a count, by default the threshold, once it is divided by the part that is `kept`."""
        return math.hypot(noise, _UNEVEN * (1 - kept) * (count or self.least)) / kept

    def _least_with(self, counts: Floats) -> int:
        """The threshold as it would be after these counts."""
        trial = copy(self._threshold)
        trial.admit(Frequent(np.arange(len(counts)), counts.astype(np.int64)))
        return max(self.least, trial.least)

    async def _caps(
        self, sizes: Ints, bounds: Sequence[tuple[int, int]], power: int, quota: Fraction
    ) -> Iterator[tuple[list[int], float]]:
        """Choices of a cap for each party within its bounds, and the part of a row that each loses.

        A row is taken to matter as its size to this `power`.
        """
        noise, (lowest, highest) = self._noise, np.array(bounds).T
        edges = bin_edges(int(highest.max()), 2)
        middles, error = bin_middles(edges), noise.error(len(bounds), quota)
        noisy = await length_histograms(noise, sizes, edges, quota)
        rows = np.array([without_false_tail(it, edges, error, noise) for it in noisy])
        for own in rows:  # the tail goes on where the noise hides it
            hidden = own[len(np.trim_zeros(own, "b")) :]
            hidden += error * 0.5 ** (np.arange(len(hidden)) * (power + 1) / 2)
        sizes = np.minimum(middles, highest[:, None]).clip(min=1)
        mass = rows * sizes.astype(float) ** power * (middles // 2 < highest[:, None])
        # By party and cap. No matrix product, whose rounding varies: all must choose alike.
        cut = (1 - edges[:, None] / sizes[:, None]).clip(min=0)
        lost = (mass[:, None] * cut).sum(axis=2)
        own_part = lost / mass.sum(axis=1, keepdims=True).clip(min=1e-9)
        picks = (
            ((own_part <= allowed) & (edges >= lowest[:, None])).argmax(axis=1)
            for allowed in np.unique(own_part).tolist()
        )
        return (
            (
                np.minimum(edges[at], highest).tolist(),
                float(lost[np.arange(len(at)), at].sum() / max(mass.sum(), 1e-9)),
            )
            for at in picks
        )
