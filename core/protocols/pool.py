"""Pooled questions about counts, asked in the same words by every member.

The coordinator takes part as a member with no rows, and a lone site as a pool of one, so each
miner is written once. `members` has the two ends of a joint pool; a lone site need not load them.

Who learns what: every member learns the answer to each question, and no more (see the back end
and `discovery` for what a coalition with the coordinator learns).
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from veilmine.core.arrays import Bools, Ints, Words
from veilmine.core.data.dataset import Dataset
from veilmine.core.data.shards import Sharded
from veilmine.core.errors import RefusalError
from veilmine.core.jobs.agreement import Conditions
from veilmine.core.jobs.descriptors import backend_for
from veilmine.core.jobs.query import Query
from veilmine.core.mining.search import Frequent
from veilmine.core.mpc.backend import Backend

if TYPE_CHECKING:
    from veilmine.core.net.session import Coordinator, Party

_MOST_ROWS = 1 << 40


class Pool:
    """A lone site, and the questions that any pool answers."""

    parties = 1
    index: int | None = 0  # this party's place in the roster; None at the coordinator

    def __init__(self) -> None:
        self.conditions: Mapping[str, Conditions] = {"": Conditions()}  # by party
        self.own_rows = self.rows = 0  # once `open_rows` has been asked

    @property
    def min_count(self) -> int:
        return max(it.min_count for it in self.conditions.values())

    @property
    def independent_coordinator(self) -> bool:
        return all(it.independent_coordinator for it in self.conditions.values())

    async def open_rows(self, own: int, has_rows: bool, query: Query) -> int:
        """The exact number of baskets, if the parties' policies allow it and the threshold."""
        self.own_rows, self.rows = own, int((await self.total(np.array([own])))[0])
        return self.rows

    async def total(self, values: Ints | Words, bits: int = 64) -> Ints:
        """The sum of all members' values modulo 2^bits: signed at 64 bits, and otherwise not."""
        return values.astype(np.int64) & ((1 << bits) - 1 if bits < 64 else -1)

    async def agree(self, terms: bytes) -> None:
        """Stop the job before the next total, unless all members give the same public `terms`."""

    async def announce(self, value: int, bits: int = 64) -> Ints:
        """Each party's value, in the roster's order."""
        return await self.total(value * (np.arange(self.parties) == self.index), bits)

    async def reaches(self, counts: Ints | Words, least: int, most: int) -> Bools:
        """Where the members' counts, or shares, add up to `least`. No sum may pass `most`."""
        return counts >= least

    async def frequent(self, counts: Ints | Words, least: int, most: int) -> Frequent:
        """The positions that `reaches` would mark, with their totals."""
        numbers = np.flatnonzero(counts >= least)
        return Frequent(numbers, counts[numbers].astype(np.int64))

    async def discover(
        self, baskets: Sharded, least: int, most: int, fewest: int = 0
    ) -> dict[str, int]:
        """The names whose pooled count is at least `least`, with those counts.

        If there are under `fewest`, it may give none.
        """
        names, counts = baskets.names, baskets.item_counts()
        return {names[item]: int(counts[item]) for item in np.flatnonzero(counts >= least).tolist()}


class JointPool(Pool, ABC):
    def __init__(self, member: "Party | Coordinator", index: int | None) -> None:
        super().__init__()
        roster, signed = member.roster, member.conditions
        self.conditions = dict(zip(roster, map(Conditions.unpack, signed, roster), strict=True))
        colluders = max(it.colluders for it in self.conditions.values())
        chosen = backend_for(self.independent_coordinator, colluders)
        self.backend: Backend = chosen.load()(member, colluders)
        self.roster = roster
        self.parties = len(roster)
        self.index = index
        self.state: dict[str, Any] = {}  # a plug-in's, from one round to the next

    async def open_rows(self, own: int, has_rows: bool, query: Query) -> int:
        await self.check_rows(own, has_rows)
        total = await super().open_rows(own, has_rows, query)
        if not query.top_k and query.threshold(total) < self.min_count:
            _, party = max((it.min_count, party) for party, it in self.conditions.items())
            raise RefusalError(party, "min_count")
        return total

    async def check_rows(self, own: int, has_rows: bool) -> None:
        """Refuse unless there are as many rows, and parties with rows, as each policy asks."""
        rules = ("min_count", "min_parties")
        strictest = [
            max((getattr(it, rule), party) for party, it in self.conditions.items())
            for rule in rules
        ]
        limits = np.array([limit for limit, _ in strictest])
        if (least := int(limits.max())) > 1:
            # One test serves both rules, if the first party makes up the lower limit.
            terms = np.array([own, has_rows]) + (least - limits) * (self.index == 0)
            met = await self.reaches(terms, least, 2 * _MOST_ROWS)
            for rule, (limit, party), is_met in zip(rules, strictest, met, strict=True):
                if limit > 1 and not is_met:
                    raise RefusalError(party, rule)

    @abstractmethod
    async def post(self, sender: int, receiver: int, values: Words) -> Words | None:
        """The sender's `values` at the receiver, and None elsewhere. Every member calls it."""

    @abstractmethod
    async def exchange(self, letters: Mapping[int, NDArray[Any]]) -> dict[int, NDArray[Any]]:
        """From letters by receiver to letters by sender. The coordinator only relays."""

    @abstractmethod
    async def transfer(self, sender: int, chooser: int, values: NDArray[Any]) -> Words | None:
        """The words that the chooser's bits select from the sender's two rows."""

    @abstractmethod
    async def check_key_rules(self, dataset: Dataset) -> None: ...

    @abstractmethod
    def hashes(self, names: Sequence[str]) -> Words:
        """64 bits for each of this member's names, the same at every party."""

    async def either(self, bits: Bools) -> Bools:
        """Where any party's bit is set. A party whose own is set learns no more than that."""
        return await self.reaches(bits.astype(np.int8), 1, self.parties)
