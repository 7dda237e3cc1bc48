"""What miners and item discovery ask of a back end: to compare, to join and to multiply.

Each member holds one end of it, and all make the same calls in the same order. A back end's
descriptor says what it trusts and what it reveals.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from veilmine.core.arrays import Bools, Ints, Words, blocks
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.dataset import Dataset
from veilmine.core.mining.candidates import Candidates, Listed

_BATCH_ITEMS = 1 << 21


class JoinTerms(NamedTuple):
    outer: bool
    exact: bool  # or else the join's size must stay hidden
    dummies: int = 0  # rows that this party adds, which match nothing and count for nothing


@dataclass(frozen=True, repr=False, eq=False)
class Placement:
    """What a party knows of a join. Two parties' rows share a slot just if their keys match."""

    slots: int
    slot_of_row: Ints


class Join(ABC):
    """The joined table, which no member holds."""

    rows: int  # this member's term of the join's size
    most: int  # a public bound on that size
    prefers_positions = False  # whether a party's own itemsets each cost as much as any other
    gives_counts = False  # whether one party's shares are the counts, so that all may see them

    @abstractmethod
    def narrow(self, most: int) -> None:
        """Take the released size of an exact join, or a bound on a private one."""

    @abstractmethod
    async def shares(
        self, baskets: Baskets, owners: Ints, candidates: Listed, alone: Ints, bits: int
    ) -> Words:
        """Shares of the candidates' counts, modulo 2^bits.

        `baskets` are this member's rows over all members' items, and `alone` its counts in them.
        """

    async def shares_within(
        self, baskets: Baskets, owners: Ints, candidates: Listed, alone: Ints, bits: int, most: Ints
    ) -> Words:
        """The same, given a public bound on each count, which a back end may use to send less."""
        return await self.shares(baskets, owners, candidates, alone, bits)

    async def shares_by_position(
        self, baskets: Baskets, own: Ints, sizes: Ints, bits: int
    ) -> Words:
        """The same for itemsets that only their owners know, `sizes` at each party, end to end.

        `own` has this party's, with a row of -1 where a position is only padding.
        """
        raise NotImplementedError


class Opening(Enum):
    """What a threshold test opens."""

    BLIND = auto()  # to the parties alone, where the threshold is reached
    BITS = auto()  # the same to every member
    COUNTS = auto()  # and the sums that reach it


class Reached(NamedTuple):
    where: Bools  # at the coordinator, a blind test's mean nothing
    counts: Ints = np.zeros(0, np.int64)

    @classmethod
    def joined(cls, parts: list["Reached"]) -> "Reached":
        return cls(*map(np.concatenate, zip(cls(np.zeros(0, bool)), *parts, strict=True)))


class Backend(ABC):
    hides_totals = False  # from every group that leaves a party out, so counts may be clipped

    @abstractmethod
    async def compare(self, shares: Words, least: int, bits: int, opening: Opening) -> Reached:
        """Where S reaches `least`, if `shares` add up to S."""

    @abstractmethod
    async def join(self, dataset: Dataset, terms: JoinTerms) -> Join: ...

    @abstractmethod
    async def place(self, dataset: Dataset) -> Placement:
        """An exact join's first step alone, for a plug-in that does its own counting."""


def batches(candidates: Candidates) -> Iterator[tuple[Ints, Listed]]:
    """Planning takes far more memory than counting, so many candidates go in several passes."""
    for block in blocks(len(candidates), _BATCH_ITEMS // candidates.length):
        numbers = np.arange(block.start, block.stop)
        yield numbers, candidates.pick(numbers)
