"""A pool's questions, as a party and as the coordinator put them to the protocols.

Who learns what: see `pool`. Nothing more is sent here.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from veilmine.core.arrays import Bools, Ints, Words
from veilmine.core.data.dataset import Dataset
from veilmine.core.data.shards import Sharded
from veilmine.core.mining.search import Frequent
from veilmine.core.mpc import discovery, key_rules, secure_sum
from veilmine.core.mpc.backend import Opening, Reached
from veilmine.core.mpc.rings import lift, lower, ring_bits, word_type
from veilmine.core.net.peers import together
from veilmine.core.net.session import Coordinator, Party
from veilmine.core.protocols.pool import JointPool

if TYPE_CHECKING:
    from veilmine.core.mpc.ot import Transfers


class PoolMember(JointPool):
    async def total(self, values: Ints | Words, bits: int = 64) -> Ints:
        return lower(await self._open(lift(values, bits)), bits)

    async def reaches(self, counts: Ints | Words, least: int, most: int) -> Bools:
        return (await self._compare(counts, least, most, Opening.BITS)).where

    async def frequent(self, counts: Ints | Words, least: int, most: int) -> Frequent:
        reached = await self._compare(counts, least, most, Opening.COUNTS)
        return Frequent(np.flatnonzero(reached.where), reached.counts)

    async def _compare(
        self, counts: Ints | Words, least: int, most: int, opening: Opening
    ) -> Reached:
        bits = ring_bits(most, least)
        return await self.backend.compare(
            counts.astype(word_type(bits), copy=False), least, bits, opening
        )

    @abstractmethod
    async def _open(self, values: Words) -> Words: ...


class PartyPool(PoolMember):
    def __init__(self, party: Party) -> None:
        super().__init__(party, party.index)
        self.party = party
        self._transfers: dict[int, Transfers] = {}  # by the other party

    async def discover(
        self, baskets: Sharded, least: int, most: int, fewest: int = 0
    ) -> dict[str, int]:
        return await discovery.discover_at_party(
            self.party, self.backend, baskets, least, most, fewest
        )

    async def agree(self, terms: bytes) -> None:
        await secure_sum.agree_at_party(self.party, terms)

    def hashes(self, names: Sequence[str]) -> Words:
        return discovery.hashes(self.party, names)

    async def post(self, sender: int, receiver: int, values: Words) -> Words | None:
        letter, peers = None, self.party.peers
        async with self.party.mailbox.exchange_at_party():
            if self.index == sender:
                await peers[receiver].send(values)
            if self.index == receiver:
                letter = await peers[sender].receive(values.shape, values.dtype)
        return letter

    async def exchange(self, letters: Mapping[int, NDArray[Any]]) -> dict[int, NDArray[Any]]:
        """Each party writes to every other, if only to say that it has nothing."""
        own, peers = self.party.index, self.party.peers
        async with self.party.mailbox.exchange_at_party():
            writing = [peer.write(letters.get(other)) for other, peer in peers.items()]
            done = await together(*writing, *(peer.read() for peer in peers.values()))
        read = dict(zip(peers, done[len(peers) :], strict=True)) | {own: letters.get(own)}
        return {at: letter for at in range(self.parties) if (letter := read[at]) is not None}

    async def transfer(self, sender: int, chooser: int, values: NDArray[Any]) -> Words | None:
        from veilmine.core.mpc.ot import Transfers  # a job with a dealer need not load it

        chosen = None
        async with self.party.mailbox.exchange_at_party():
            if self.index in (sender, chooser):
                other = sender + chooser - self.party.index
                if other not in self._transfers:
                    self._transfers[other] = await Transfers.start(self.party.peers[other])
                if self.index == sender:
                    await self._transfers[other].send(values)
                else:
                    chosen = await self._transfers[other].receive(values)
        return chosen

    async def check_key_rules(self, dataset: Dataset) -> None:
        await key_rules.check_at_party(self.party, dataset)

    async def _open(self, values: Words) -> Words:
        return await secure_sum.total_at_party(self.party, values)


class CoordinatorPool(PoolMember):
    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__(coordinator, None)
        self.coordinator = coordinator

    async def discover(
        self, baskets: Sharded, least: int, most: int, fewest: int = 0
    ) -> dict[str, int]:
        return await discovery.discover_at_coordinator(self.coordinator, self.backend, least, most)

    async def agree(self, terms: bytes) -> None:
        await secure_sum.agree_at_coordinator(self.coordinator, terms)

    def hashes(self, names: Sequence[str]) -> Words:
        assert not names  # it has neither rows nor the key
        return np.zeros(0, np.uint64)

    async def post(self, sender: int, receiver: int, values: Words) -> None:
        await self.coordinator.exchange()

    async def exchange(self, letters: Mapping[int, NDArray[Any]]) -> dict[int, NDArray[Any]]:
        await self.coordinator.exchange()
        return {}

    async def transfer(self, sender: int, chooser: int, values: NDArray[Any]) -> None:
        await self.coordinator.exchange()

    async def check_key_rules(self, dataset: Dataset) -> None:
        await key_rules.check_at_coordinator(self.coordinator)

    async def _open(self, values: Words) -> Words:
        return await secure_sum.total_at_coordinator(self.coordinator, values)


def pool_of(member: Party | Coordinator) -> JointPool:
    return PartyPool(member) if isinstance(member, Party) else CoordinatorPool(member)
