"""The default private miner: rough looks at many candidates, then closer ones at close calls.

A row holds many candidates, but few that are near the threshold. So a first look spends only what
tells the clear cases apart. Each later one takes the close calls of all lengths together, under a
far lower cap, and the budget goes wherever they are.

Who learns what: every member learns every noisy measurement. Each choice here depends on those and
on the job alone, so together they are (ε, δ)-private for one unit.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints, pieces
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.shards import Sharded, Shards
from veilmine.core.jobs.job import Job
from veilmine.core.meter import Meter
from veilmine.core.miners.sieve import components
from veilmine.core.miners.sieve.bases import CORRELATION, MOST_ITEMS, Bases, is_dense
from veilmine.core.miners.sieve.clipper import AdaptiveClipper, Goal
from veilmine.core.miners.sieve.correlations import shape_of
from veilmine.core.miners.sieve.hashed_items import find_items
from veilmine.core.miners.sieve.levels import (
    SLOW_TO_NOISE,
    NoisyLevel,
    kth_count,
    predicted_kth_count,
    surely_frequent,
)
from veilmine.core.miners.sieve.rows import begin
from veilmine.core.miners.sieve.screening import screen
from veilmine.core.mining.assembly import Counted, assemble
from veilmine.core.mining.candidates import Listed, Pairs, SomePairs
from veilmine.core.mining.constraints import uncounted_sides
from veilmine.core.mining.limits import check_room, check_top_k
from veilmine.core.mining.release import Release
from veilmine.core.mining.search import Frequent, as_named, search
from veilmine.core.privacy.accountant import Accountant
from veilmine.core.privacy.estimates import CLEARANCE, private_release
from veilmine.core.protocols.pool import JointPool, Pool

# The most that a step may take of the budget that is left.
ITEMS_QUOTA = Fraction(1, 8)
NAMING_QUOTA = Fraction(2, 5)
_PAIRS_QUOTA = Fraction(1, 6)
_LONGER_QUOTA = Fraction(1, 5)
_AGAIN_QUOTA = Fraction(1, 6)
_BASES_QUOTA = Fraction(2, 3)
_CLEAR_QUOTA = Fraction(1, 10)
_SIDES_QUOTA = Fraction(1, 4)

# The threshold in standard errors: past which a first look saves its budget, under which it is
# taken again, and under which noise swamps it.
_ENOUGH = 16
_ROUGH = 2.5
_SWAMPED = 2
_SWAMPED_TOP = 1  # a top k has a test of its own at the end, and its threshold is a guess till then

# Distances from the threshold, in standard errors.
_IN_PLAY = 2.8
_CLOSE = 1.6
_EXTENDED = 0.2  # an itemset that is barely frequent seldom has frequent supersets

_FALSE_CLEAR = 0.05  # the chance that noise alone makes a clear case of any candidate of a length

# The top k of one length are held to a cutoff that noise alone would lift only a few over. If more
# than a few miss it, the run says so. Unless most clear it, those that miss it are left out.
_MOSTLY, _FEW = 0.75, 0.05

_PLAUSIBLE_LIFT = 4
_STANDS_OUT = 2.3  # standard errors of noise that any other pair must reach
_SHRUNK = 5  # with the threshold under this many, a pair's items say much about its count


async def mine(
    pool: Pool, baskets: Sharded, persons: Shards[Ints] | None, job: Job, meter: Meter
) -> Release:
    """Every member's side; the coordinator has no baskets."""
    clipper, transactions, error, is_clear = await begin(
        pool, Accountant.of(job), baskets, persons, job, meter
    )
    sieve = _Sieve(pool, clipper, baskets, job, transactions)
    await search(sieve, job, meter, as_named)
    if job.has_sides:
        with meter.phase("sides") as phase:
            phase.candidates = await sieve.count_sides()
    with meter.phase("refine") as phase:
        phase.candidates = await sieve.refine()
    if job.top_k:
        sieve.drop_chance_finds()
    itemsets = assemble(sieve.names, sieve.tables())
    swamped_length = sieve.swamped_length if is_clear else 1
    return private_release(
        job, transactions, itemsets, swamped_length, sieve.floor, error, sieve.correlation
    )


class _Sieve:
    def __init__(
        self, pool: Pool, clipper: AdaptiveClipper, baskets: Sharded, job: Job, rows: int
    ) -> None:
        self.names: Sequence[str] = []
        self.swamped_length: int | None = None
        self.floor = self.correlation = 0.0
        self._levels: list[NoisyLevel] = []  # one for each length, over `names`
        self._pool = pool
        self._clipper, self._noise = clipper, clipper.noise
        self._baskets = baskets
        self._job = job
        self._rows = rows
        self._expected = 0.0  # the least that a top-k threshold is expected to come to
        self._bases: Bases | None = None
        self._searched = Sharded.of(Baskets.empty())  # over the items that the search extends
        self._places: Ints = np.zeros(0, np.int64)  # of those items in `names`

    async def frequent_items(self) -> tuple[Sequence[str], Frequent]:
        job, least = self._job, None if self._job.top_k else self._least()
        goal = self._goal(ITEMS_QUOTA if job.catalogue else NAMING_QUOTA, least, 2 * _ENOUGH)
        if job.catalogue is None and isinstance(self._pool, JointPool):
            names, found = await find_items(
                self._pool, self._clipper, self._baskets, goal, job.top_k
            )
        else:
            names, found = await screen(self._clipper, self._baskets, job.public_items, goal)
        if job.top_k:
            self._expected = predicted_kth_count(found.counts, self._rows, job)
        self._baskets = self._baskets.over(names)
        self._levels.append(NoisyLevel.of(np.arange(len(names))[:, None], found))
        self.floor = found.floor
        dense = (
            job.mechanism == "auto"
            and job.max_length != 1
            and self._clipper.repeats == self._clipper.by_person  # a bin counts baskets
            and is_dense(self._likely_items(), self._rows)
        )
        # Each item in a basis doubles its bins, so dense data needs a sharper look.
        await self._look_again(self._least(), _ENOUGH if dense else _ROUGH)
        self._drop_hopeless()

        items = self._levels[0][np.argsort(-self._levels[0].counts, kind="stable")]
        self.names = [names[item] for item in items.items[:, 0].tolist()]
        self._baskets, items.items = self._baskets.over(self.names), np.arange(len(items))[:, None]
        self._levels[0] = items
        if dense:
            await self._try_bases(items)
        return self.names, self._extended(np.arange(len(items)))

    def number_items(self, names: Sequence[str]) -> None:
        check_top_k(self._job, len(names))
        place = {name: item for item, name in enumerate(self.names)}
        self._places = np.array([place[name] for name in names], np.int64)
        self._searched = self._baskets.over(names)

    async def frequent(self, candidates: Pairs | Listed) -> Frequent:
        job, numbers, least = self._job, np.arange(len(candidates)), self._least()
        if len(candidates) > SLOW_TO_NOISE and not (job.top_k or job.is_constrained):
            # The search would pass its limit too, but only after drawing noise for millions.
            counts, errors = self._levels[0].counts, self._levels[0].errors
            check_room(job, surely_frequent(counts, errors, self._rows, least, job))
        items = self._places[candidates.pick(numbers).items]
        if self._bases:
            self._levels.append(NoisyLevel.unknown(items, least))
            self._levels[-1].assign(numbers, *self._bases.estimate(items))
        elif isinstance(candidates, Pairs | SomePairs):
            numbers = await self._look_at_pairs(candidates, items)
        else:  # these are few enough to be measured along with the close calls so far
            self._levels.append(NoisyLevel.unknown(items, least))
            await self._measure(self._close_calls(), self._goal(_LONGER_QUOTA, least, 2 * _ENOUGH))
        return self._extended(numbers[self._drop_hopeless()])

    async def count_sides(self) -> int:
        """The search left out the itemsets that make no rule. Add those that a rule may need."""
        found, least = assemble(self.names, self.tables()), self._least()
        likely = found.is_reported & (found.counts - least > -_CLOSE * found.errors)
        added: list[Ints] = [np.zeros(0, np.int64) for _ in self._levels]
        for ids, items in uncounted_sides(found, likely):
            at = items.shape[1] - 1
            rows = added[at] = len(self._levels[at]) + np.arange(len(items))
            self._levels[at] = self._levels[at].with_unknown(items, found.counts[ids] * 1.0)
            if self._bases:
                self._levels[at].assign(rows, *self._bases.estimate(items))
        if any(map(len, added)) and not self._bases:  # a side is commoner than its rule
            await self._measure(added, self._goal(_SIDES_QUOTA, 2 * least, 4 * _ENOUGH))
        return sum(map(len, added))

    async def refine(self) -> int:
        """Spend what is left, mostly on the close calls. Returns how many of those there were."""
        self._expected = 0
        if not self._bases:
            await self._sharpen_clear_cases(_CLEAR_QUOTA)
        calls = sum(map(len, self._close_calls()))
        # Halving the budget doubles Laplace noise, which a narrower second look cannot make up.
        once = self._noise.accountant.pure and not self._bases
        for quota in [Fraction(1)] if once else [Fraction(1, 2), Fraction(1)]:
            if not any(map(len, close := self._close_calls())):
                await self._sharpen_clear_cases(quota)
            elif self._bases and not self._clipper.by_person:
                await self._project(self._bases, quota)
            else:
                await self._measure(close, self._goal(quota, self._least()))
        return calls

    def drop_chance_finds(self) -> None:
        """A top-k threshold sinks to wherever k values are, even if they are all noise."""
        least = self._least()
        for length, level in enumerate(self._levels, 1):
            if (passed := level.counts >= least).any():
                chance = min(0.01, _FEW * passed.sum() / level.tried)
                real = level.counts > level.noise * self._noise.quantile(chance)
                if real[passed].mean() < 1 - _FEW:
                    self.swamped_length = min(length, self.swamped_length or length)
                if real[passed].mean() < _MOSTLY:
                    self._levels[length - 1] = level[real]

    def tables(self) -> list[Counted]:
        return [(it.items, np.rint(it.counts).astype(np.int64), it.errors) for it in self._levels]

    def _least(self) -> float:
        if self._job.top_k is None:
            return self._job.threshold(self._rows) - 0.5
        return max(0.5, self._expected, kth_count(self._levels, self._job.top_k))

    def _goal(self, quota: Fraction, least: float | None, clearance: float = np.inf) -> Goal:
        return Goal(self._noise.accountant.left * quota, least, clearance)

    def _close_calls(self) -> list[Ints]:
        least = self._least()
        return self._asked([self._is_close(it, least) for it in self._levels])

    def _is_close(self, level: NoisyLevel, least: float) -> Bools:
        """Near the threshold, or no higher than noise alone lifts one of so many candidates."""
        margins = level.margins(least)
        by_chance = level.noise * self._noise.quantile(_FALSE_CLEAR / max(level.tried, 1))
        return (margins > -_CLOSE) & ((margins < _CLOSE) | (level.counts < by_chance))

    def _asked(self, chosen: list[Bools]) -> list[Ints]:
        """With sides, an item is worth another look only if it may be in a rule."""
        if self._job.has_sides and len(self._levels) > 1:
            items, pairs = self._levels[:2]
            likely = pairs.items[pairs.margins(self._least()) > -_CLOSE]
            chosen = [chosen[0] & np.isin(items.items[:, 0], likely), *chosen[1:]]
        return list(map(np.flatnonzero, chosen))

    async def _measure(self, chosen: list[Ints], goal: Goal) -> None:
        """Measure the chosen rows of each level, under one cap."""
        asked = [(it, rows) for it, rows in zip(self._levels, chosen, strict=True) if len(rows)]
        groups, shape = [it.listed(rows) for it, rows in asked], None
        if len(self._levels) > 1 and not self._noise.accountant.pure:
            itemsets = [it.items for it in groups]
            shape = shape_of(itemsets, self._levels, self._rows, self._least())
        total = sum(
            (it.counts - _IN_PLAY * it.errors)[rows].clip(min=0).sum() for it, rows in asked
        )
        goal = replace(goal, total=float(total))
        found = await self._clipper.measure(self._baskets.shards, groups, goal, shape=shape)
        for (level, rows), measurement in zip(asked, found, strict=True):
            level.update(rows, measurement)

    async def _look_at_pairs(self, pairs: Pairs | SomePairs, items: Ints) -> Ints:
        """Keep the pairs that their items make plausible, or that stand out from the noise."""
        least = self._least()
        goal = self._goal(_PAIRS_QUOTA, least, _ENOUGH / 2)
        level = NoisyLevel.of(
            items, *await self._clipper.measure(self._searched.shards, [pairs], goal)
        )
        independent = self._levels[0].counts[items].prod(axis=1) / self._rows
        by_chance = level.errors * self._noise.quantile(min(0.2, pairs.universe / len(pairs)))
        bar = np.maximum(by_chance.clip(max=least), level.noise * _STANDS_OUT)
        plausible = independent * _PLAUSIBLE_LIFT > least
        kept = np.flatnonzero(plausible | (level.counts > bar))
        self._levels.append(level := level[kept])
        await self._look_again(least)
        rows = np.flatnonzero(plausible[kept])
        if len(rows) and np.median(level.noise[rows]) * _SHRUNK > least:
            level.shrink(rows, independent[kept[rows]])
        return kept

    async def _look_again(self, least: float, clearance: float = _ROUGH) -> None:
        """After a very rough look, much of what passed is noise. Thin that out."""
        level = self._levels[-1]
        rows = np.flatnonzero(self._is_close(level, least))
        if len(rows) and np.median(level.errors[rows]) * clearance > least:
            earlier = [rows[:0]] * (len(self._levels) - 1)
            await self._measure([*earlier, rows], self._goal(_AGAIN_QUOTA, least))

    def _drop_hopeless(self) -> Ints:
        """Shorten the last level, and return the rows that stay."""
        level, least = self._levels[-1], self._least()
        rows = np.flatnonzero(level.margins(least) > -_IN_PLAY)
        near = level.noise[abs(level.margins(least)) < _CLOSE]
        if not len(near):  # noise may have carried the few candidates well past the threshold
            near = level.noise[level.counts < CLEARANCE * level.errors]
        clearance = _SWAMPED_TOP if self._job.top_k else _SWAMPED
        if len(near) and np.median(near) * clearance > least:
            self.swamped_length = self.swamped_length or len(self._levels)
            clear = self._noise.quantile(0.01 / level.tried)
            rows = np.flatnonzero(level.counts - least > clear * level.noise)
        self._levels[-1] = level[rows]
        return rows

    def _extended(self, numbers: Ints) -> Frequent:
        level = self._levels[-1]
        if self._bases:  # whose estimates are free
            likely = (level.items < self._bases.covered).all(axis=1)
        else:
            likely = level.margins(self._least()) > _EXTENDED
        return Frequent(numbers[likely], np.rint(level.counts[likely]).astype(np.int64))

    async def _sharpen_clear_cases(self, quota: Fraction) -> None:
        """Their first cap suited the threshold. Larger counts can bear more noise for less bias."""
        least = self._least()
        clear = self._asked([it.margins(least) >= _CLOSE for it in self._levels])
        if any(map(len, clear)):
            counts = [it.counts[rows] for it, rows in zip(self._levels, clear, strict=True)]
            await self._measure(clear, self._goal(quota, float(np.concatenate(counts).mean())))

    def _likely_items(self) -> Floats:
        items = self._levels[0]
        return items.counts[items.margins(self._least()) > -_CLOSE / 4]

    async def _try_bases(self, items: NoisyLevel) -> None:
        if likely := len(self._likely_items()[:MOST_ITEMS]):
            bases = Bases(self._baskets, likely, self._rows)
            if await bases.measure(self._clipper, self._noise.accountant.left * _BASES_QUOTA):
                self._bases, self.correlation = bases, CORRELATION
                items.assign(np.arange(likely), *bases.estimate(items.items[:likely]))

    async def _project(self, bases: Bases, quota: Fraction) -> None:
        least, noise = self._least(), self._noise
        distances = [
            np.where((it.items < bases.covered).all(axis=1), abs(it.margins(least)), np.inf)
            for it in self._levels
        ]
        nearest = np.sort(np.concatenate([*distances, [np.inf]]))[: components.MOST_ITEMSETS + 1]
        chosen = [np.flatnonzero(it < min(_CLOSE + 0.3, nearest[-1])) for it in distances]
        if any(map(len, chosen)):
            asked = [it[rows] for it, rows in zip(self._levels, chosen, strict=True)]
            found = await components.sharpen(
                self._pool, noise, bases, asked, self._rows, noise.accountant.left * quota
            )
            for level, rows, counts, errors in zip(
                self._levels, chosen, *(pieces(it, chosen) for it in found), strict=True
            ):
                level.assign(rows, counts, errors)
