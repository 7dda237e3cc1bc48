"""Exact counts: of a search at a threshold, of the top k, or of a fixed list."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from veilmine.core.arrays import Ints
from veilmine.core.jobs.matching import Owners
from veilmine.core.jobs.query import Query
from veilmine.core.meter import Meter
from veilmine.core.mining.assembly import Counted, assemble
from veilmine.core.mining.constraints import with_sides
from veilmine.core.mining.itemsets import Itemsets
from veilmine.core.mining.listed import Meanings, by_length, listed_names
from veilmine.core.mining.release import Release
from veilmine.core.mining.search import Frequent, Oracle, search


class Threshold:
    """The count that a candidate must reach. In a top-k search it rises to the k-th count seen."""

    def __init__(
        self, least: int, k: int | None, ranks_items: bool = True, fewest_items: int = 0
    ) -> None:
        self.least = least
        self.fewest_items = fewest_items  # with fewer frequent ones, the search is of no use
        self._k = k
        self._ranks_items = ranks_items  # whether single items are among the k
        self._best: Ints = np.zeros(0, np.int64)

    @property
    def has_k(self) -> bool:
        return len(self._best) == self._k

    def admit(self, found: Frequent, are_items: bool = False) -> Frequent:
        if self._k is None or (are_items and not self._ranks_items):
            return found
        self._best = np.sort(np.concatenate([self._best, found.counts]))[-self._k :]
        if self.has_k:
            self.least = int(self._best[0])
        kept = found.counts >= self.least
        errors = None if found.errors is None else found.errors[kept]
        return Frequent(found.numbers[kept], found.counts[kept], errors)


class ExactOracle(Oracle, Protocol):
    async def identify(self, names: Sequence[str]) -> tuple[Sequence[str], Owners]: ...

    async def locate(self, typed: Sequence[str]) -> tuple[Sequence[str], Meanings]:
        """Number the items that these names may mean, without opening any count."""

    async def count(self, items: Ints) -> Ints:
        """The counts of any itemsets of one length, with 0 for those under the threshold."""


def floored(query: Query, min_count: int) -> Query:
    """A list with no threshold takes the policies' own, and so is not refused for a lower one."""
    return query if query.has_threshold else replace(query, min_count=min_count)


async def search_exactly(
    oracle_at: Callable[[Threshold], ExactOracle],
    transactions: int,
    query: Query,
    meter: Meter,
    min_count: int,
    alone: bool = False,
) -> Release:
    """Parties find the top k by lowering the threshold in steps, so that little else is opened.

    So does a lone site if the query has sides, since its items then cannot raise the threshold.
    """
    query.check_population(transactions)
    floor = max(min_count, query.threshold(transactions))
    if query.itemsets:
        oracle = oracle_at(Threshold(min(floor, transactions + 1), None))
        return Release(transactions, floor, await _count_list(oracle, query, meter, floor))
    stepwise = query.top_k and (query.has_sides or not alone)
    for least in _steps(transactions, floor) if stepwise else [floor]:
        wanted = (query.top_k or 0) if least > floor else 0  # there is a next step to go on to
        fewest = wanted.bit_length()  # n items make under 2^n itemsets
        least = min(least, transactions + 1)
        threshold = Threshold(least, query.top_k, not query.has_sides, fewest)
        oracle = oracle_at(threshold)
        itemsets = await search(oracle, query, meter, oracle.identify, wanted)
        if threshold.has_k:
            reported = itemsets.is_reported & (itemsets.counts >= threshold.least)
            itemsets, floor = replace(itemsets, reported=reported), threshold.least
            break
    if query.has_sides:

        async def count(items: Ints) -> tuple[Ints, None]:
            return await oracle.count(items), None

        itemsets = await with_sides(itemsets, count, meter)
    return Release(transactions, floor, itemsets)


async def _count_list(oracle: ExactOracle, query: Query, meter: Meter, least: int) -> Itemsets:
    """With no threshold and no policy to keep it back, a count of 0 is reported like any other."""
    tables: list[Counted] = []
    with meter.phase("list") as phase:
        names, meanings = await oracle.locate(listed_names(query))
        listed = by_length(query, meanings)
        for items in listed:
            counts = await oracle.count(items)
            shown = (counts > 0) | (least == 1 and not query.has_threshold)
            tables.append((items[shown], counts[shown], None))
        phase.candidates, phase.frequent = sum(map(len, listed)), sum(len(it[0]) for it in tables)
    return assemble(names, tables)


def _steps(transactions: int, floor: int) -> Iterator[int]:
    least = transactions
    while (least := least * 2 // 3) > floor:
        yield least
    yield floor
