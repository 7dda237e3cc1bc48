"""Adaptive clipping: the cap and the quota of a measurement, chosen from a noisy histogram.

Who learns what: every member learns a noisy histogram of how many candidates a unit holds, each
candidate's noisy weighted total, and the noisy losses. The kernel enforces the cap, so no choice
here can leak.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from veilmine.core.arrays import Floats, Ints
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.shards import Shards
from veilmine.core.miners.sieve.correction import Clipped, kept_by_group
from veilmine.core.miners.sieve.losses import Sizes
from veilmine.core.mining.candidates import Candidates, Singles
from veilmine.core.privacy.clipping import Contributions, Persons
from veilmine.core.privacy.measurements import histogram
from veilmine.core.privacy.noise import Noise
from veilmine.core.privacy.shaping import Strategy

HISTOGRAM_QUOTA = Fraction(1, 10)  # of a measurement's quota, at most
UNEVEN = 0.35  # how far a candidate's mean weight is taken to stray, as a part of how far rows' do

_PERSONS_QUOTA = Fraction(1, 3)
_LOSS_QUOTA = Fraction(1, 16)  # of what the counts themselves take
_CORRECTED = 0.3  # about what is left of the doubt in a loss, once that is measured
_GUESSED = 1.6  # and if it is not, since real tails stray from the whole family
_SHOWN = 25  # standard errors that the bins of a histogram should add up to
_FALSE_BIN = 1e-4  # the most chance allowed that noise passes for a bin of the histogram
_MOST_BASKETS = 1 << 20  # of one person, as far as the histogram tells them apart


@dataclass(frozen=True)
class Calibration:
    """A cap and a quota of the budget, and what they are expected to give."""

    cap: int
    quota: Fraction
    kept: float  # the part of all weight that the cap keeps
    noise: float  # a total's standard error, before dividing by `kept`
    stray: float = 0  # how far a candidate's own part is from `kept`, as a standard error

    def error(self, counts: Floats | float) -> Floats:
        errors: Floats = np.hypot(self.noise / self.kept, self.bias(counts))
        return errors

    def bias(self, counts: Floats | float) -> Floats:
        """The part of the error that is from capping."""
        errors: Floats = np.maximum(counts, 0) * self.stray / self.kept
        return errors


@dataclass(frozen=True, eq=False)
class Measurement:
    counts: Floats
    calibration: Calibration
    floor: float = 0  # items under this could not be named


@dataclass(frozen=True)
class Goal:
    quota: Fraction  # the most to spend
    least: float | None  # the count at which error matters, if that is known yet
    clearance: float = math.inf  # spend no more than makes `least` this many standard errors
    total: float = 0  # the least that the counts are known to add up to


class AdaptiveClipper:
    def __init__(self, noise: Noise, persons: Persons | None = None) -> None:
        self.noise, self.persons, self.by_person = noise, persons, persons is not None
        self.owners = persons.numbers if persons else None
        self.repeats = persons is not None and not persons.count_once  # of a candidate in a unit
        self._power = 1.0 if noise.accountant.pure else 0.5  # that turns a size into a norm
        self.rows: float | None = None  # the noisy number of baskets, once it is measured

    async def measure(
        self,
        baskets: Shards[Baskets],
        groups: Sequence[Candidates],
        goal: Goal,
        most: int = 0,
        shape: Strategy | None = None,
    ) -> list[Measurement]:
        """One for each group, under one cap. `most` stands in for a secret number of candidates."""
        noise, width = self.noise, most or sum(map(len, groups))
        units = Contributions(noise, baskets, self.persons, groups, width, shape)
        # The correction sums the noisy counts, which would give away a secret list of candidates.
        # A lone count gains nothing by it that a higher cap would not give.
        corrects = not most and width > 1
        largest = (shape.largest if shape else width) * (_MOST_BASKETS if self.repeats else 1)
        left, most_quota = noise.accountant.left, goal.quota / (2 if corrects else 1)
        edges, sizes = await self._sizes(units, largest, most_quota, goal.total, corrects)
        goal = replace(goal, quota=goal.quota - (left - noise.accountant.left))
        if sizes is None:  # too few units show to tell what a cap would lose, so lose nothing
            chosen = Calibration(largest, goal.quota, 1, noise.error(largest, goal.quota))
            noisy = await units.clipped_counts(largest, goal.quota)
            return [Measurement(counts, chosen) for counts in noisy]

        # Without a shape, sizes are whole numbers.
        middles = (
            (np.append(0, edges[:-1]) + edges) / 2 if shape else bin_middles(edges).astype(float)
        )
        chosen, uneven = self._choose(units, sizes, edges, middles, goal, corrects)
        noisy, each = await units.clipped_counts(chosen.cap, chosen.quota), [chosen]
        if corrects:
            totals, numbers = np.array([[it.sum(), len(it)] for it in noisy]).T
            lengths = np.array([it.length for it in groups])
            kept, doubts = await kept_by_group(
                units,
                sizes,
                chosen.cap,
                self._weights(middles, [chosen.cap])[0],
                Clipped(lengths, totals, chosen.noise * np.sqrt(numbers)),
                chosen.quota * _LOSS_QUOTA,
            )
            strays = np.hypot(uneven * ((1 - kept) / (1 - chosen.kept + 1e-9)).clip(max=2), doubts)
            pairs = zip(kept.tolist(), strays.tolist(), strict=True)
            each = [replace(chosen, kept=part, stray=stray) for part, stray in pairs]
        return [Measurement(counts / it.kept, it) for counts, it in zip(noisy, each, strict=True)]

    async def histogram(self, bins: Shards[Ints], size: int, quota: Fraction) -> Measurement:
        """The baskets in each of `size` bins, given each one's bin."""
        if not self.by_person:
            counts = await histogram(self.noise, bins, size, quota)
            return Measurement(counts, Calibration(1, quota, 1, self.noise.error(1, quota)))
        baskets = bins.derive(_one_item_each, size)
        # Clipping strays by the same part of any count, so aim at the smallest that shows.
        goal = Goal(quota, self.rows / math.sqrt(size) if self.rows else None)
        return (await self.measure(baskets, [Singles(size)], goal))[0]

    async def _sizes(
        self, units: Contributions, largest: int, quota: Fraction, total: float, wary: bool
    ) -> tuple[Ints, Sizes | None]:
        """A histogram's edges, and what it shows. It is repeated if it hid most weight."""
        noise, (own, edges) = self.noise, self._plan_histogram(largest, quota, self.rows)
        while True:
            bins, blur = await units.histogram(edges, own), noise.error(1, own)
            shown, held = without_false_tail(bins, edges, blur, noise), units.most_held(edges)
            closer = self._plan_histogram(largest, quota, 0)
            is_enough = shown.sum() > _SHOWN * blur and shown @ held > total / 2
            if is_enough or closer[0] < 4 * own:
                break
            own, edges = closer
        end = int(np.flatnonzero(shown).max(initial=-1)) + 1
        return edges, Sizes(bins, blur, end, held, wary) if end else None

    def _choose(
        self,
        units: Contributions,
        sizes: Sizes,
        edges: Ints,
        middles: Floats,
        goal: Goal,
        corrects: bool,
    ) -> tuple[Calibration, float]:
        """The cheapest calibration that meets the goal, or else the most accurate one.

        Beside it stands the part of its stray that no common correction can mend.
        """
        caps = edges.tolist()
        lost = sizes.under(self._weights(middles, caps))
        # The units in a bin need not lie around its middle.
        binning = (lost.kept - sizes.under(self._weights(edges.astype(float), caps)).kept) / 2
        uneven = UNEVEN * lost.spread * math.sqrt(1 - 1 / units.width)
        strays = np.hypot(
            uneven, np.hypot(lost.doubt, binning) * (_CORRECTED if corrects else _GUESSED)
        )
        lone = sizes.shown * (units.width == 1)  # with no threshold, what a lone count is about
        growth = edges**self._power  # of the noise, with the cap
        for halvings in range(6, -1, -1):
            quota = goal.quota / 2**halvings / (1 + _LOSS_QUOTA * corrects)
            noises = self.noise.error(1, quota) * growth
            errors = np.hypot(noises, (goal.least or lone or 20 * noises) * strays) / lost.kept
            if goal.least and errors.min() * goal.clearance <= goal.least:
                break
        at = int(errors.argmin())
        noise = self.noise.error(caps[at], quota)
        return Calibration(caps[at], quota, lost.kept[at], noise, strays[at]), uneven[at]

    def _weights(self, sizes: Floats, caps: Sequence[int]) -> Floats:
        weights: Floats = (np.array(caps)[:, None] / sizes).clip(max=1) ** self._power
        return weights

    def _plan_histogram(
        self, most: int, quota: Fraction, rows: float | None
    ) -> tuple[Fraction, Ints]:
        """Its quota and bins. It need only show a small part of the rows, if there are many."""
        own = quota * HISTOGRAM_QUOTA
        if self.repeats:  # persons are few, and their sizes far apart
            return quota * _PERSONS_QUOTA, bin_edges(most, 1)
        if rows is None:
            return own, bin_edges(most)
        while not self.by_person and self.noise.error(1, own / 2) < rows / 2000:
            own /= 2
        while own < quota / 3 and self.noise.error(1, own) > rows / 100:
            own *= 2
        return own, bin_edges(most, 3 if self.noise.error(1, own) < rows / 200 else 1)


def bin_edges(most: int, fineness: int = 3) -> Ints:
    """Upper ends of bins that each widen by 1 / `fineness`, up to `most`."""
    edges = [1]
    while edges[-1] < most:
        edges.append(min(most, edges[-1] + max(1, edges[-1] // fineness)))
    return np.array(edges)


def bin_middles(edges: Ints) -> Ints:
    middles: Ints = (np.concatenate([[0], edges[:-1]]) + edges + 1) // 2
    return middles


def without_false_tail(bins: Floats, edges: Ints, error: float, noise: Noise) -> Floats:
    """Noise in a high, empty bin would pass for a great many candidates, so cut where it starts.

    The further a bin lies past the last real one, the more harm it can do, and the more it needs.
    """
    end = 0
    for at, (units, edge) in enumerate(zip(bins.tolist(), edges.tolist(), strict=True)):
        nearness = int(edges[end]) / edge if end else 1
        if units > noise.quantile(_FALSE_BIN * nearness**2) * error:
            end = at + 1
    while 0 < end < len(bins) and bins[end] > 1.5 * error:
        end += 1
    return np.where(np.arange(len(bins)) < end, bins.clip(min=0), 0)


def _one_item_each(bins: Ints, size: int) -> Baskets:
    return Baskets([""] * size, np.arange(len(bins) + 1), bins)
