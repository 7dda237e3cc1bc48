"""The join of two parties, as vectors over its slots.

A party's **presence** is 1 on the slots of its real rows. Its **part** of an itemset is the AND of
its own items there, or its presence if it has none. Every count in an inner join is the product of
the two parts, and the join's size is that of the two presences.

Who learns what: every member learns each party's number of rows, dummies included, rounded up to
one of eight steps between powers of two. See `psi` and `lattice`, which send all the rest.
"""

import numpy as np

from veilmine.core.arrays import Ints, Words, distinct_rows
from veilmine.core.crypto.digest import digest
from veilmine.core.crypto.keys import KEY_BYTES, keyed_hashes
from veilmine.core.crypto.randomness import private_stream
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.dataset import Dataset
from veilmine.core.errors import LimitError
from veilmine.core.mining.candidates import Listed
from veilmine.core.mining.counting import bitmaps, intersect
from veilmine.core.mpc import key_rules
from veilmine.core.mpc.backend import Join, JoinTerms, Placement
from veilmine.core.mpc.no_dealer import psi
from veilmine.core.mpc.no_dealer.comparison import TransfersWith
from veilmine.core.mpc.no_dealer.lattice import Products
from veilmine.core.mpc.no_dealer.polynomials import DEGREE
from veilmine.core.mpc.ot import Transfers
from veilmine.core.mpc.rings import pack, word_type
from veilmine.core.mpc.secure_sum import total_at_coordinator, total_at_party
from veilmine.core.net.session import Coordinator, Party

MAX_ROWS = psi.MOST_ROWS  # at a party; the lattice's modulus allows for these too


def padded(rows: int) -> int:
    step = 1 << max(0, rows.bit_length() - 4)
    return max(psi.LEAST_ROWS, -(-rows // step) * step)


async def join_at_party(
    party: Party, transfers_with: TransfersWith, dataset: Dataset, terms: JoinTerms
) -> Join:
    sizes = await sizes_at_party(party, dataset, terms.dummies)
    rows, other = len(dataset.baskets), 1 - party.index
    async with party.mailbox.exchange_at_party():
        half = private_stream().draw(KEY_BYTES, np.uint8)
        seed = digest((half ^ await party.peers[other].swap(half)).tobytes())
        transfers = await transfers_with(other)
        placement = await place_at_party(party, transfers, dataset, sizes)
    slots = -(-placement.slots // DEGREE) * DEGREE
    products = Products(transfers, party.is_first, slots, max(sizes), seed)
    join = _AtParty(party, terms, sizes, products, placement.slot_of_row)
    presences = np.zeros((1, 2), np.int64)
    shared = await join.multiply(Baskets.empty(), presences[0, :0], presences[:, :1], presences, 64)
    # The outer join's size is formed on shares, so that the overlap is never opened.
    join.rows = int((np.uint64(rows) - shared if terms.outer else shared).view(np.int64)[0])
    return join


async def join_at_coordinator(coordinator: Coordinator, terms: JoinTerms) -> Join:
    sizes = await sizes_at_coordinator(coordinator)
    await coordinator.exchange()  # the slots
    await coordinator.exchange()  # the join's size
    return _AtCoordinator(coordinator, terms, sizes)


async def sizes_at_party(party: Party, dataset: Dataset, dummies: int) -> list[int]:
    await key_rules.check_at_party(party, dataset)
    announced = np.zeros(2, np.uint64)
    announced[party.index] = padded(len(dataset.baskets) + dummies)
    return _checked(await total_at_party(party, announced))


async def sizes_at_coordinator(coordinator: Coordinator) -> list[int]:
    await key_rules.check_at_coordinator(coordinator)
    return _checked(await total_at_coordinator(coordinator, np.zeros(2, np.uint64)))


async def place_at_party(
    party: Party, transfers: Transfers, dataset: Dataset, sizes: list[int]
) -> Placement:
    """Within an exchange of letters."""
    assert dataset.keys is not None
    rows = len(dataset.keys)
    padding = private_stream().draw((sizes[party.index] - rows, 2))
    tokens = np.concatenate([keyed_hashes(party.hash_key, dataset.keys), padding])
    place = psi.at_receiver if sizes.index(min(sizes)) == party.index else psi.at_sender
    slot_of_token = await place(transfers, tokens, sizes[1 - party.index])
    return Placement(psi.slot_count(*sorted(sizes)), slot_of_token[:rows])


def _checked(announced: Words) -> list[int]:
    sizes: list[int] = announced.clip(min=psi.LEAST_ROWS).tolist()
    if max(sizes) > MAX_ROWS:
        raise LimitError(
            f"A join with an untrusted coordinator takes at most {MAX_ROWS:,} keys a party, "
            "dummies included. Join fewer rows, or use a coordinator that every party trusts."
        )
    return sizes


class _Join(Join):
    def __init__(self, terms: JoinTerms, sizes: list[int]) -> None:
        self.rows, self.most = 0, sum(sizes) if terms.outer else min(sizes)
        self.prefers_positions = not terms.outer
        self._outer = terms.outer

    def narrow(self, most: int) -> None:
        if not self._outer:
            self.most = min(most, self.most)


class _AtParty(_Join):
    def __init__(
        self, party: Party, terms: JoinTerms, sizes: list[int], products: Products, slots: Ints
    ) -> None:
        super().__init__(terms, sizes)
        self._party, self._products, self._slot_of_row = party, products, slots
        present = np.zeros(products.slots, bool)
        present[slots] = True
        self._presence = pack(present)

    async def shares(
        self, baskets: Baskets, owners: Ints, candidates: Listed, alone: Ints, bits: int
    ) -> Words:
        shares, spanned = alone.astype(word_type(bits)), owners[candidates.items]
        # In an outer join, one party's own itemset is in the join wherever it is in its rows.
        joint = (spanned != spanned[:, :1]).any(axis=1) | (not self._outer)
        presence = len(baskets.names)
        parts, numbers = zip(
            *(
                distinct_rows(
                    np.sort(np.where(spanned == party, candidates.items, presence)[joint])
                )
                for party in range(2)
            ),
            strict=True,
        )
        own, pairs = parts[self._party.index], np.column_stack(numbers)
        shares[joint] = await self.multiply(baskets, np.setdiff1d(own, presence), own, pairs, bits)
        return shares

    async def shares_by_position(
        self, baskets: Baskets, own: Ints, sizes: Ints, bits: int
    ) -> Words:
        parts = np.concatenate([np.full((1, own.shape[1]), len(baskets.names)), own])
        pairs = np.zeros((sizes.sum(), 2), np.int64)
        pairs[: sizes[0], 0], pairs[sizes[0] :, 1] = (np.arange(size) + 1 for size in sizes)
        held = np.flatnonzero(baskets.item_counts())  # all, so that time does not show `own`
        return await self.multiply(baskets, held, parts, pairs, bits)

    async def multiply(
        self, baskets: Baskets, held: Ints, parts: Ints, pairs: Ints, bits: int
    ) -> Words:
        """A part is a row of `held` items. One past the last is the presence, and -1 is nowhere."""
        columns = np.zeros((len(held) + 2, len(self._presence)), np.uint64)
        if len(held):
            names = [baskets.names[item] for item in held.tolist()]
            columns[1:-1] = bitmaps(baskets.over(names), self._slot_of_row, self._products.slots)
        columns[-1] = self._presence
        parts = np.searchsorted(held, parts) + (parts >= 0)

        def vectors(numbers: Ints, words: slice) -> Words:
            return intersect(columns[:, words], parts[numbers])

        async with self._party.mailbox.exchange_at_party():
            return await self._products.shares(vectors, pairs, self.most, bits)


class _AtCoordinator(_Join):
    """It only relays, and its shares are zero."""

    def __init__(self, coordinator: Coordinator, terms: JoinTerms, sizes: list[int]) -> None:
        super().__init__(terms, sizes)
        self._coordinator = coordinator

    async def shares(
        self, baskets: Baskets, owners: Ints, candidates: Listed, alone: Ints, bits: int
    ) -> Words:
        await self._coordinator.exchange()
        return np.zeros(len(candidates), word_type(bits))

    async def shares_by_position(
        self, baskets: Baskets, own: Ints, sizes: Ints, bits: int
    ) -> Words:
        await self._coordinator.exchange()
        return np.zeros(sizes.sum(), word_type(bits))
