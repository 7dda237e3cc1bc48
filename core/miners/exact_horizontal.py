"""Exact mining of rows that are spread over parties.

Who learns what: every member learns the pooled row count and the frequent itemsets with their
pooled counts. The protocol's descriptor says what else. Without a catalogue, `discovery` finds the
items, whatever the protocol. A job that counts persons opens their number in place of the rows'.
No person is matched across parties, so one who is known at two is counted at both.

A narrower question opens less. With sides, the frequent itemsets are the items, those that can make
a rule, and their subsets. With a fixed list they are the listed ones, and no item is discovered.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from veilmine.core.arrays import Ints
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.shards import Sharded, Shards
from veilmine.core.jobs.job import Job
from veilmine.core.meter import Meter
from veilmine.core.mining.candidates import Listed, Pairs, Singles
from veilmine.core.mining.counting import count
from veilmine.core.mining.exact import Threshold, floored, search_exactly
from veilmine.core.mining.listed import Meanings, each_itself
from veilmine.core.mining.persons import count_persons, number_of, unions
from veilmine.core.mining.release import Release
from veilmine.core.mining.search import Frequent, as_named
from veilmine.core.protocols.pool import Pool
from veilmine.core.protocols.rounds import Decider, Run, runs_of_pairs


async def mine(
    pool: Pool,
    baskets: Baskets | Sharded,
    job: Job,
    meter: Meter,
    persons: Shards[Ints] | None = None,
) -> Release:
    """Every member's side; the coordinator has no baskets. It counts any `persons`, in order."""
    with meter.phase("rows"):
        units = baskets = Sharded.of(baskets)
        if persons is not None:
            size = int(persons.total(number_of)[0])
            units = Sharded(baskets.names, size, baskets.shards.derive(unions, persons))
        transactions = await pool.open_rows(
            len(units), len(units) > 0, floored(job, pool.min_count)
        )
    oracle_at = partial(_HorizontalOracle, pool, baskets, persons, units, job, transactions)
    return await search_exactly(
        oracle_at, transactions, job, meter, pool.min_count, alone=pool.parties == 1
    )


class _HorizontalOracle:
    identify = staticmethod(as_named)

    def __init__(
        self,
        pool: Pool,
        baskets: Sharded,
        persons: Shards[Ints] | None,
        units: Sharded,
        job: Job,
        transactions: int,
        threshold: Threshold,
    ) -> None:
        self._pool = pool
        self._baskets = baskets
        self._persons = persons
        self._units = units  # a row for each basket or person, in which single items are counted
        self._catalogue = job.public_items
        self._threshold = threshold
        self._rows = transactions
        self._last_counts: Ints = np.zeros(0, np.int64)  # ascending; the rings go by them
        self._decide = Decider(job.descriptor, pool)

    async def frequent_items(self) -> tuple[Sequence[str], Frequent]:
        if self._catalogue is not None:
            counts = self._units.over(self._catalogue).item_counts()
            items, least = Singles(len(counts)), self._threshold.least
            listed = await self._decide(
                self._catalogue, items, counts, least, [Run(len(items), self._rows)]
            )
            return self._catalogue, self._admit(listed, True)
        least, fewest = self._threshold.least, self._threshold.fewest_items
        found = await self._pool.discover(self._units, least, self._rows, fewest)
        counts = np.fromiter(found.values(), np.int64)
        return list(found), self._admit(Frequent(np.arange(len(found)), counts), True)

    def number_items(self, names: Sequence[str]) -> None:
        self._baskets = self._baskets.over(names)

    async def frequent(self, candidates: Pairs | Listed) -> Frequent:
        runs = [Run(len(candidates), int(self._last_counts[-1]))]
        if isinstance(candidates, Pairs):
            runs = runs_of_pairs(candidates, self._last_counts, self._threshold.least)
        return self._admit(await self._decided(candidates, runs))

    async def locate(self, typed: Sequence[str]) -> tuple[Sequence[str], Meanings]:
        self.number_items(typed)
        return typed, each_itself(typed)

    async def count(self, items: Ints) -> Ints:
        found = await self._decided(Listed(items, items), [Run(len(items), self._rows)])
        counts = np.zeros(len(items), np.int64)
        counts[found.numbers] = found.counts
        return counts

    async def _decided(self, candidates: Pairs | Listed, runs: Sequence[Run]) -> Frequent:
        names, shards = self._baskets.names, self._baskets.shards
        if self._persons is None:
            counts = shards.total(count, candidates)
        else:
            counts = shards.total(count_persons, candidates, self._persons)
        return await self._decide(names, candidates, counts, self._threshold.least, runs)

    def _admit(self, found: Frequent, are_items: bool = False) -> Frequent:
        found = self._threshold.admit(found, are_items)
        self._last_counts = np.sort(found.counts)
        return found
