"""Candidates for a narrower question: rules with given sides, and items that are in groups.

No candidate holds an item with its own group, since that has the count of the item alone (Srikant
and Agrawal 1995). With sides, a candidate must have an item for each of them. The other itemsets
are wanted only as a side of a rule, so they are counted last, and only if they are a subset of a
frequent candidate (Srikant, Vu and Agrawal 1997).
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, repeat

import numpy as np
from numpy.typing import NDArray

from veilmine.core.arrays import Bools, Floats, Ints, pair_keys, ranges, run_starts
from veilmine.core.jobs.matching import Owners, matching
from veilmine.core.jobs.query import Query
from veilmine.core.meter import Meter
from veilmine.core.mining.candidates import (
    Listed,
    Pairs,
    SomePairs,
    extend,
    later_equals,
    later_siblings,
    sibling_rows,
)
from veilmine.core.mining.itemsets import Itemsets, Level
from veilmine.core.mining.release import Release


@dataclass(frozen=True, eq=False)
class Constraints:
    left: Bools  # for each item, whether it may be in an antecedent
    right: Bools
    related: Ints  # a row for each item and a group that it is in

    @classmethod
    def of(cls, query: Query, names: Sequence[str], owners: Owners) -> "Constraints":
        """In a vertical job, a party's group is made of its own items."""
        left, right = (
            np.array(matching(typed, names, owners) if typed else [True] * len(names), bool)
            for typed in (query.only_antecedent, query.only_consequent)
        )
        number = {it: at for at, it in enumerate(zip(names, owners or repeat(None), strict=False))}
        related = [
            (at, number[group, owner])
            for (name, owner), at in (number.items() if query.groups else ())
            for group in query.hierarchy.above(name, owner)
            if (group, owner) in number
        ]
        return cls(left, right, np.array(related, np.int64).reshape(-1, 2))

    @property
    def ranks(self) -> Ints:
        """`joins` and `extend` need the items in this order: left only, either side, right only."""
        return self.right.astype(np.int64) - self.left

    def in_order(self, order: Sequence[int]) -> "Constraints":
        rows = np.array(order, np.int64)
        return Constraints(self.left[rows], self.right[rows], np.argsort(rows)[self.related])

    def make_rules(self, items: Ints) -> Bools:
        """For itemsets of two or more items, each of which is allowed on some side."""
        return np.asarray(self.left[items].any(axis=1) & self.right[items].any(axis=1))

    def are_unrelated(self, items: Ints) -> Bools:
        unrelated, keys = np.ones(len(items), bool), pair_keys(*np.sort(self.related).T)
        for first, second in combinations(items.T, 2) if len(keys) else ():
            unrelated &= ~np.isin(pair_keys(first, second), keys)
        return unrelated

    def joins(self, level: Level) -> Ints:
        """How many joins each row takes part in."""
        if level.length == 1:
            return (len(level) - self._first_partners()) * self.left
        if self._is_two_sided():
            return later_siblings(level)
        return np.concatenate([joins for _, joins in self._join_tables(level.items)])

    def extend(self, level: Level, room: int) -> Pairs | Listed | None:
        """As `candidates.extend`. In place of a subset that makes no rule stands another one."""
        if level.length == 1:
            if (joins := self.joins(level)).sum() > room:
                return None
            first = np.repeat(np.arange(len(level)), joins)
            pairs = np.column_stack([first, ranges(self._first_partners(), joins)])
            return SomePairs.of(len(level), *pairs[self.are_unrelated(pairs)].T)
        if self._is_two_sided():
            return extend(level, room)
        keys, parts = _row_keys(level.items), []
        for joined in self._joined(level.items):
            parts.append(self._pruned(joined, keys))
            if (room := room - len(parts[-1])) < 0:
                return None
        items = np.concatenate([it.items for it in parts])
        subsets = np.concatenate([it.subsets for it in parts])
        return Listed(items, subsets).pick(np.argsort(_row_keys(items), kind="stable"))

    def _is_two_sided(self) -> bool:
        """Whether every item may be on either side, so that any itemset makes a rule."""
        return bool((self.left & self.right).all())

    def _first_partners(self) -> Ints:
        """For each item, the first later one that may be in a consequent."""
        return np.arange(1, len(self.right) + 1).clip(min=np.count_nonzero(~self.right))

    def _join_tables(self, items: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Apriori joins rows that differ in their last item, which here is for the right side.

        That misses the candidates with just one such item. They come from rows that have it first.
        Each table comes with how many joins its rows take part in.
        """
        turned = np.roll(items[~self.right[items[:, -2]]], 1, axis=1)
        for table in (items, turned[np.argsort(_row_keys(turned), kind="stable")]):
            yield table, later_equals(np.cumsum(run_starts(table[:, :-1])))

    def _joined(self, items: Ints) -> Iterator[Ints]:
        for table, joins in self._join_tables(items):
            for left, right in sibling_rows(joins):
                yield np.sort(np.column_stack([table[left], table[right, -1]]))

    def _pruned(self, items: Ints, frequent: NDArray[np.bytes_]) -> Listed:
        """Those whose subsets are all frequent, as far as they were asked about."""
        if items.shape[1] == 3:  # from here on, each pair is in a subset that was checked
            items = items[self.are_unrelated(items)]
        subsets = np.full_like(items, -1)
        for position in range(items.shape[1]):
            parts = np.delete(items, position, axis=1)
            rows = np.searchsorted(frequent, keys := _row_keys(parts))
            is_known = frequent.take(rows, mode="clip") == keys
            subsets[is_known, position] = rows[is_known]
            kept = is_known | ~self.make_rules(parts)
            items, subsets = items[kept], subsets[kept]
        return Listed(items, np.where(subsets < 0, subsets.max(axis=1, keepdims=True), subsets))


def _row_keys(items: Ints) -> NDArray[np.bytes_]:
    """Strings that sort as the rows do."""
    return np.ascontiguousarray(items, ">i4").view(f"S{4 * items.shape[1]}").ravel()


def uncounted_sides(itemsets: Itemsets, chosen: Bools) -> list[tuple[Ints, Ints]]:
    """The ids and the items of the subsets that the chosen itemsets still need, by length."""
    wanted = np.flatnonzero(itemsets.within(chosen) & ~itemsets.is_reported)
    by_length = np.split(wanted, np.searchsorted(wanted, itemsets.starts[1:-1]))
    return [
        (ids, level.items[ids - start])
        for ids, level, start in zip(by_length, itemsets.levels, itemsets.starts, strict=False)
        if len(ids)
    ]


async def with_sides(
    itemsets: Itemsets, count: Callable[[Ints], Awaitable[tuple[Ints, Floats | None]]], meter: Meter
) -> Itemsets:
    """What a search with sides found, once `count` has given the counts and errors of the rest."""
    if not (sides := uncounted_sides(itemsets, itemsets.is_reported)):
        return itemsets
    counts, errors = itemsets.counts.copy(), itemsets.errors.copy()
    with meter.phase("sides", sum(len(ids) for ids, _ in sides)) as phase:
        for ids, items in sides:
            counts[ids], own = await count(items)
            errors[ids] = 0 if own is None else own
        phase.frequent = phase.candidates
    reported = itemsets.within(itemsets.is_reported)
    return replace(itemsets.with_counts(counts, errors), reported=reported)


def constrained(release: Release, query: Query) -> Release:
    """With only the itemsets that the query asks for, from a miner that may have found others."""
    found = release.itemsets
    if not len(found):
        return release
    constraints = Constraints.of(query, found.names, found.owners)
    allowed = [
        constraints.are_unrelated(it.items) & (constraints.make_rules(it.items) | (it.length == 1))
        for it in found.levels
    ]
    reported = found.is_reported & found.within(found.is_reported & np.concatenate(allowed))
    return replace(release, itemsets=replace(found, reported=reported))
