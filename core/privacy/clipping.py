"""Counts to which each unit's contribution is clipped in norm.

Who learns what: every member learns the noisy totals. A unit's weight depends on its own baskets
and on the cap alone. A person's baskets make one vector, and have one weight.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from veilmine.core.arrays import Floats, Ints, offsets_of, pieces, weighted_blocks
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.shards import Shards
from veilmine.core.mining.candidates import Candidates, Listed
from veilmine.core.mining.counting import count, occurrences
from veilmine.core.privacy.noise import UNIT, UNIT_BITS, Noise
from veilmine.core.privacy.shaping import BITS, Strategy

_ENTRIES = 1 << 17
_SPARE = UNIT_BITS - BITS  # bits that a weight leaves to a shape


class Persons(NamedTuple):
    numbers: Shards[Ints]  # of each basket's person; each shard's baskets must be in their order
    count_once: bool  # however many of their baskets hold a candidate


class Contributions:
    """With `persons` the unit is a person. `width` is a public bound on the candidates held.

    A `shape` is for Gaussian noise. A unit's size is then its squared norm under that shape.
    """

    def __init__(
        self,
        noise: Noise,
        baskets: Shards[Baskets],
        persons: Persons | None,
        groups: Sequence[Candidates],
        width: int,
        shape: Strategy | None = None,
    ) -> None:
        assert shape is None or not noise.accountant.pure
        self._noise, self._baskets, self._groups, self._shape = noise, baskets, groups, shape
        self._persons = persons.numbers if persons else None
        self._once = bool(persons and persons.count_once)
        self.width, self._pure = width, noise.accountant.pure
        self._units = baskets.derive(_units, self._persons, self._once, groups, self._pure, shape)
        # The counts and then the losses ask for the same cap's weights.
        spare = _SPARE if shape else 0
        self._weights = cache(partial(self._units.derive, _unit_weights, self._pure, spare))

    def most_held(self, sizes: Ints) -> Floats:
        """About the most candidates that a unit of each size holds. Any more count as this many."""
        if self._pure:
            return sizes.astype(float)
        # With repeats, by Cauchy-Schwarz. The like bound for a shape is seldom nearly reached.
        most: Floats = np.ceil(np.sqrt(sizes * 1.0 * sizes.clip(max=self.width)))
        return most * np.sqrt(sizes.clip(max=self._shape.gain)) if self._shape else most

    async def histogram(self, edges: Ints, quota: Fraction) -> Floats:
        """The candidates that units of each size hold, over the most that one does."""
        own = self._units.total(_mass_by_size, edges, self.most_held(edges))
        return await self._noise.total(own, 1, quota)

    async def losses(self, cap: int, most: int, quota: Fraction) -> Floats:
        """What `cap` takes from each group's counts in all, up to `most` from one unit."""
        own = self._units.total(_lost, self._weights(cap), most)
        return await self._noise.total(own, most if self._pure else most**2, quota)

    def loss_error(self, quota: Fraction) -> float:
        """The standard error of those, for each unit of `most`."""
        return self._noise.error(1, quota)

    async def clipped_counts(self, cap: int, quota: Fraction) -> list[Floats]:
        """Each group's counts, with every unit weighted down to `cap` over all groups together."""
        shape, weights = self._shape, self._weights(cap)
        own = np.concatenate(
            [
                self._baskets.total(_totals, self._persons, self._once, group, weights)
                for group in self._groups
            ]
        )
        if shape is None:
            return pieces(await self._noise.total(own, cap, quota), self._groups)
        noisy = await self._noise.total(
            shape.forward(own >> _SPARE), cap, quota, terms=shape.digest()
        )
        return pieces(shape.back(noisy), self._groups)


class _Units(NamedTuple):
    sizes: Floats  # of each unit, in the norm that the noise goes by
    held: Ints  # by group and unit: how many candidates


def _units(
    baskets: Baskets,
    persons: Ints | None,
    once: bool,
    groups: Sequence[Candidates],
    pure: bool,
    shape: Strategy | None,
) -> _Units:
    if persons is None and shape is None:
        held = np.array([loads(baskets, group) for group in groups])
        return _Units(held.sum(axis=0, dtype=float), held)
    owners = np.arange(len(baskets)) if persons is None else persons
    lengths, number = list(map(len, groups)), owners.max(initial=-1) + 1
    places = shape.places if shape else np.arange(sum(lengths))
    group_at = np.zeros(len(places), np.int64)
    group_at[places] = np.repeat(np.arange(len(groups)), lengths)
    held, sizes = np.zeros(len(groups) * number, np.int64), np.zeros(number)
    for units, at, times in _by_unit(baskets, owners, groups, places):
        times = np.ones_like(times) if once else times
        np.add.at(held, group_at[at] * number + units, times)
        if shape:
            shape.add_squared_norms(sizes, units, at, times)
        else:
            np.add.at(sizes, units, times.astype(float) ** (1 if pure else 2))
    return _Units(sizes, held.reshape(len(groups), number))


def _by_unit(
    baskets: Baskets, owners: Ints, groups: Sequence[Candidates], places: Ints
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Each unit with the place of each candidate that it holds, and in how many baskets."""
    first_row, own_places = offsets_of(np.bincount(owners)), pieces(places, groups)
    for block in weighted_blocks(baskets.offsets[first_row], _ENTRIES):
        rows = slice(first_row[block.start], first_row[block.stop])
        span, shifted = baskets.span(rows), owners[rows] << 32
        if cells := [
            shifted[row] | own[number]
            for group, own in zip(groups, own_places, strict=True)
            for row, number in occurrences(span, group)
        ]:
            pairs, times = np.unique(np.concatenate(cells), return_counts=True)
            yield pairs >> 32, pairs & (1 << 32) - 1, times


def _mass_by_size(units: _Units, edges: Ints, most_held: Floats) -> Ints:
    mass, held = np.zeros(len(edges), np.int64), units.held.sum(axis=0)
    holders = np.flatnonzero(held > 0)
    bins = edges[:-1].searchsorted(units.sizes[holders])
    np.add.at(mass, bins, ((held[holders] / most_held[bins]).clip(max=1) * UNIT).astype(np.int64))
    return mass


def _lost(units: _Units, weights: Ints, most: int) -> Ints:
    clipped = np.flatnonzero(weights != UNIT)
    lost = units.held[:, clipped] * (UNIT - weights[clipped])
    parts = weights_within(lost.sum(axis=0) / UNIT, most, pure=True) / UNIT
    totals: Ints = (lost * parts).astype(np.int64).sum(axis=1)
    return totals


def _unit_weights(units: _Units, pure: bool, spare: int, cap: int) -> Ints:
    return weights_within(units.sizes, cap, pure) >> spare << spare


def _totals(
    baskets: Baskets, persons: Ints | None, once: bool, candidates: Candidates, weights: Ints
) -> Ints:
    if persons is None or not once:
        return weighted_counts(
            baskets, candidates, weights if persons is None else weights[persons]
        )
    totals = np.zeros(len(candidates), np.int64)
    for owners, numbers, _ in _by_unit(baskets, persons, [candidates], np.arange(len(totals))):
        np.add.at(totals, numbers, weights[owners])
    return totals


def weights_within(sizes: Floats, cap: int, pure: bool) -> Ints:
    """Fixed-point weights, rounded down, that bring units of these `sizes` within `cap`."""
    weights, heavy = np.full(len(sizes), UNIT, np.int64), np.flatnonzero(sizes > cap)
    parts = cap / sizes[heavy] * (1 - 1e-12)  # which covers the rounding here
    weights[heavy] = (parts if pure else np.sqrt(parts)) * UNIT
    return weights


def loads(baskets: Baskets, candidates: Candidates) -> Ints:
    """How many of the candidates each basket holds."""
    if not isinstance(candidates, Listed):
        lengths = baskets.lengths
        return lengths if candidates.length == 1 else lengths * (lengths - 1) // 2
    if candidates.length == 1:
        times = np.bincount(candidates.items[:, 0], minlength=len(baskets.names))
        return np.diff(offsets_of(times.take(baskets.items)).take(baskets.offsets))
    held = np.zeros(len(baskets), np.int64)
    for rows, _ in occurrences(baskets, candidates):
        np.add.at(held, rows, 1)
    return held


def weighted_counts(baskets: Baskets, candidates: Candidates, weights: Ints) -> Ints:
    """Most baskets have their full weight, and counting is far quicker than listing."""
    totals = count(baskets, candidates).astype(np.int64) * UNIT
    scaled = np.flatnonzero(weights != UNIT)
    changes = weights[scaled] - UNIT
    for rows, numbers in occurrences(baskets.take(scaled), candidates):
        np.add.at(totals, numbers, changes.take(rows))
    return totals
