"""The two ends of the back end with no dealer.

Who learns what: see each protocol. Nothing more is sent here.
"""

import numpy as np

from veilmine.core.arrays import Words
from veilmine.core.data.dataset import Dataset
from veilmine.core.mpc.backend import Backend, Join, JoinTerms, Opening, Placement, Reached
from veilmine.core.mpc.no_dealer import comparison, psi, table
from veilmine.core.mpc.ot import Transfers
from veilmine.core.net.session import Coordinator, Party


def end_of(member: Party | Coordinator, colluders: int) -> Backend:
    committee = min(colluders + 1, len(member.roster))
    end = (
        _AtParty(member, committee)
        if isinstance(member, Party)
        else _AtCoordinator(member, committee)
    )
    end.hides_totals = committee == len(member.roster)
    return end


class _AtParty(Backend):
    def __init__(self, party: Party, committee: int) -> None:
        self._party, self._committee = party, committee
        self._transfers: dict[int, Transfers] = {}

    async def compare(self, shares: Words, least: int, bits: int, opening: Opening) -> Reached:
        return await comparison.compare_at_party(
            self._party, self._transfers_with, self._committee, shares, least, bits, opening
        )

    async def join(self, dataset: Dataset, terms: JoinTerms) -> Join:
        return await table.join_at_party(self._party, self._transfers_with, dataset, terms)

    async def place(self, dataset: Dataset) -> Placement:
        sizes = await table.sizes_at_party(self._party, dataset, 0)
        async with self._party.mailbox.exchange_at_party():
            transfers = await self._transfers_with(1 - self._party.index)
            return await table.place_at_party(self._party, transfers, dataset, sizes)

    async def _transfers_with(self, other: int) -> Transfers:
        if other not in self._transfers:
            self._transfers[other] = await Transfers.start(self._party.peers[other])
        return self._transfers[other]


class _AtCoordinator(Backend):
    def __init__(self, coordinator: Coordinator, committee: int) -> None:
        self._coordinator, self._committee = coordinator, committee

    async def compare(self, shares: Words, least: int, bits: int, opening: Opening) -> Reached:
        return await comparison.compare_at_coordinator(
            self._coordinator, self._committee, shares, bits, opening
        )

    async def join(self, dataset: Dataset, terms: JoinTerms) -> Join:
        return await table.join_at_coordinator(self._coordinator, terms)

    async def place(self, dataset: Dataset) -> Placement:
        sizes = await table.sizes_at_coordinator(self._coordinator)
        await self._coordinator.exchange()
        return Placement(psi.slot_count(*sorted(sizes)), np.zeros(0, np.int64))
