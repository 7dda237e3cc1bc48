"""The joined table as slots, and the choice of the slots over which each candidate is counted.

A slot at which every party's part is set has matched. So only a candidate that misses a party
needs to know which slots are in an inner join. It is counted over the list of matched slots or, if
the others are fewer, over all slots and then less its count over those others.

Who learns what: see `join`, `products` and `compaction`. Nothing more is sent here, and the choice
follows from the candidates, the number of slots, and what is released of the join's size.
"""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from veilmine.core.arrays import Bools, Ints, Words, blocks
from veilmine.core.data.baskets import Baskets
from veilmine.core.mining.candidates import Listed
from veilmine.core.mining.counting import bitmaps
from veilmine.core.mpc.backend import Join, JoinTerms, Placement
from veilmine.core.mpc.dealer import compaction, join, products
from veilmine.core.mpc.dealer.chunks import Plan
from veilmine.core.mpc.dealer.compaction import Sizes
from veilmine.core.mpc.dealer.factoring import factor
from veilmine.core.mpc.rings import word_type
from veilmine.core.net.session import Coordinator, Party

_MOST_BITS = 1 << 31  # of the compacted parts that are held at once


class Pass(NamedTuple):
    """Some candidates' counts over some slots."""

    which: Bools
    plan: Plan
    listed: slice | None = None  # a stretch of the last party's route, or else every slot


class _Join(Join):
    def __init__(self, terms: JoinTerms, parties: int, slots: int, rows: int) -> None:
        self.slots = slots
        self.rows = rows
        self.most = slots
        self._exact = terms.exact
        self._outer = terms.outer
        self._parties = parties

    def narrow(self, most: int) -> None:
        if not self._outer:  # a private join has a slot for each row of each party
            self.most = most if self._exact else min(most, self.slots // self._parties)

    @property
    def _sizes(self) -> Sizes:
        return Sizes(self.slots, self.most, 0 if self._exact else self.most)

    async def shares(
        self, baskets: Baskets, owners: Ints, candidates: Listed, alone: Ints, bits: int
    ) -> Words:
        # At this bound no chunk can overflow, so a private job has no such risk to pay for.
        most = np.full(len(candidates), self.slots)
        return await self.shares_within(baskets, owners, candidates, alone, bits, most)

    async def shares_within(
        self, baskets: Baskets, owners: Ints, candidates: Listed, alone: Ints, bits: int, most: Ints
    ) -> Words:
        items, others = candidates.items, self.slots - self.most
        spanned = 1 + np.count_nonzero(np.diff(np.sort(owners[items])), axis=1)
        misses, every = spanned < self._parties, np.ones(len(items), bool)

        def over_all(which: Bools, most: Ints) -> list[Pass]:
            if not (which.any() and self.slots):
                return []
            factoring = factor(items[which], owners, self._parties)
            return [Pass(which, products.cheapest(factoring, self.slots, bits, most[which]))]

        def over_list(which: Bools, most: Ints, start: int, length: int) -> list[Pass]:
            if not (which.any() and length):
                return []
            factoring, passes = factor(items[which], owners, self._parties), []
            for it in blocks(length, max(1, _MOST_BITS // factoring.first_shared)):
                size, listed = it.stop - it.start, slice(start + it.start, start + it.stop)
                plan = compaction.cheapest(factoring, self._sizes, size, bits, most[which])
                passes.append(Pass(which, plan, listed))
            return passes

        own, less = np.zeros_like(alone), []  # a count is own + more - less
        if self._outer or (self._exact and others < self.most):
            own, more = alone * (spanned == 1), over_all(spanned > 1, most + others * misses)
            less = over_list(misses, np.full_like(most, others), self.most, others)
        else:
            more = over_all(~misses, most) + over_list(misses, most, 0, self.most)
        if others and _cost(listed := over_list(every, most, 0, self.most)) < _cost(more + less):
            own, more, less = np.zeros_like(alone), listed, []

        shares = own.astype(word_type(bits))
        counts = await self._count(baskets, more + less)
        for number, ((which, *_), count) in enumerate(zip(more + less, counts, strict=True)):
            shares[which] += count if number < len(more) else -count
        return shares

    @abstractmethod
    async def _count(self, baskets: Baskets, passes: list[Pass]) -> list[Words]: ...


def _cost(passes: list[Pass]) -> int:
    return sum(it.plan.cost for it in passes)


class PartyJoin(_Join):
    def __init__(self, party: Party, terms: JoinTerms, placement: Placement) -> None:
        rows = -terms.dummies if terms.outer else 0  # the coordinator counts them as keys
        super().__init__(terms, len(party.roster), placement.slots, rows)
        self._member = party
        self._slot_of_row = placement.slot_of_row
        self._route: Ints | None = None

    async def _count(self, baskets: Baskets, passes: list[Pass]) -> list[Words]:
        if not passes:
            return []
        party, counts = self._member, []
        length = self._sizes.length if any(it.listed for it in passes) else self.slots
        columns = bitmaps(baskets, self._slot_of_row, length)
        for _, plan, listed in passes:
            if listed is None:
                counts.append(await products.count_at_party(party, plan, columns))
                continue
            if self._route is None:
                self._route = await compaction.route_at_party(party, self._sizes)
            counts.append(
                await compaction.count_at_party(party, plan, columns, self._route, listed)
            )
        return counts


class CoordinatorJoin(_Join):
    def __init__(self, coordinator: Coordinator, terms: JoinTerms, matches: join.Matches) -> None:
        rows = matches.keys if terms.outer else int(matches.matched.sum())
        super().__init__(terms, len(coordinator.channels), len(matches.matched), rows)
        self._member = coordinator
        self._matched = matches.matched
        self._routes: list[Ints] = []

    async def _count(self, baskets: Baskets, passes: list[Pass]) -> list[Words]:
        hub, counts = self._member, []
        for _, plan, listed in passes:
            if listed is None:
                counts.append(await products.count_at_coordinator(hub, plan))
                continue
            if not self._routes:
                self._routes = await compaction.route_at_coordinator(
                    hub, self._matched, self._sizes
                )
            counts.append(await compaction.count_at_coordinator(hub, plan, self._routes, listed))
        return counts
