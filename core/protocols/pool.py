"""Pooled questions about counts, asked in the same words by every member.

The coordinator takes part as a member with no rows, and a lone site as a pool of one, so each
miner is written once.

Who learns what: every member learns the answer to each question, and no more (see `secure_sum`,
`threshold` and `discovery` for what a coalition with the coordinator learns).
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from veilmine.core.arrays import Bools, Ints
from veilmine.core.protocols import discovery, secure_sum, threshold
from veilmine.core.protocols.session import Hub, Party


class Pool(Protocol):
    @property
    def parties(self) -> int: ...

    @property
    def index(self) -> int | None:
        """This party's place in the roster; None at the coordinator."""

    async def total(self, values: Ints, bits: int = 64) -> Ints:
        """The sum of all members' values: signed in 64 bits, or else from 0 to 2^bits - 1."""

    async def reaches(self, counts: Ints, least: int) -> Bools:
        """Where the sum of the parties' counts is at least `least`."""

    async def discover(self, names: Sequence[str], counts: Ints, least: int) -> dict[str, int]:
        """The names whose pooled count is at least `least`, with those counts."""


class Alone:
    parties = 1
    index = 0

    async def total(self, values: Ints, bits: int = 64) -> Ints:
        return values

    async def reaches(self, counts: Ints, least: int) -> Bools:
        return counts >= least

    async def discover(self, names: Sequence[str], counts: Ints, least: int) -> dict[str, int]:
        return {names[item]: int(counts[item]) for item in np.flatnonzero(counts >= least).tolist()}


class AsParty:
    def __init__(self, party: Party) -> None:
        self._party = party
        self.parties = len(party.roster)
        self.index = party.index

    async def total(self, values: Ints, bits: int = 64) -> Ints:
        words = values.astype(secure_sum.word_type(bits))
        return (await secure_sum.open_to_all(self._party, words)).astype(np.int64)

    async def reaches(self, counts: Ints, least: int) -> Bools:
        shares = await threshold.share_shortfalls(self._party, counts, least)
        short = await secure_sum.open_to_all(self._party, shares, secure_sum.BITS)
        return threshold.unpack(~short, len(counts))

    async def discover(self, names: Sequence[str], counts: Ints, least: int) -> dict[str, int]:
        return await discovery.discover(self._party, names, counts, least)


class AsCoordinator:
    index = None

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.parties = len(hub.channels)

    async def total(self, values: Ints, bits: int = 64) -> Ints:
        words = values.astype(secure_sum.word_type(bits))
        return (await secure_sum.publish(self._hub, words)).astype(np.int64)

    async def reaches(self, counts: Ints, least: int) -> Bools:
        await threshold.deal_shortfalls(self._hub, len(counts), least)
        short = await secure_sum.publish(self._hub, threshold.no_bits(len(counts)), secure_sum.BITS)
        return threshold.unpack(~short, len(counts))

    async def discover(self, names: Sequence[str], counts: Ints, least: int) -> dict[str, int]:
        return await discovery.assist(self._hub, least)
