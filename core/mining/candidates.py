"""The itemsets that a round asks about, derived from the last round's public result."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from veilmine.core.arrays import Ints, offsets_of, ranges, weighted_blocks
from veilmine.core.mining.itemsets import Level

_JOINS = 1 << 18  # joined at once, so that only what survives pruning is ever held


@dataclass(frozen=True)
class Singles:
    """Every item."""

    universe: int
    length = 1

    def __len__(self) -> int:
        return self.universe

    def pick(self, numbers: Ints) -> "Listed":
        items = numbers.astype(np.int32)[:, None]
        return Listed(items, np.zeros_like(items))


@dataclass(frozen=True)
class Pairs:
    """Every pair of items, in lexicographic order. They are numbered, never listed."""

    universe: int
    length = 2

    def __len__(self) -> int:
        return self.universe * (self.universe - 1) // 2

    @cached_property
    def starts(self) -> Ints:
        """The number of the first pair that begins with each item."""
        return offsets_of(np.arange(self.universe - 1, 0, -1))

    def pick(self, numbers: Ints) -> "Listed":
        first = np.searchsorted(self.starts, numbers, "right") - 1
        items = np.column_stack([first, numbers - self.starts[first] + first + 1]).astype(np.int32)
        return Listed(items, items[:, ::-1])


@dataclass(frozen=True, eq=False)
class Listed:
    """Candidates spelled out, in the form of a `Level` that has no counts yet."""

    items: Ints
    subsets: Ints

    def __len__(self) -> int:
        return len(self.items)

    @property
    def length(self) -> int:
        return int(self.items.shape[1])

    def pick(self, numbers: Ints) -> "Listed":
        return Listed(self.items[numbers], self.subsets[numbers])


@dataclass(frozen=True, eq=False)
class SomePairs(Listed):
    """Distinct pairs in order, which may be counted along with all the others."""

    universe: int
    numbers: Ints  # among all pairs

    @classmethod
    def of(cls, universe: int, first: Ints, second: Ints) -> "SomePairs":
        items = np.column_stack([first, second]).astype(np.int32)
        numbers = Pairs(universe).starts[first] + second - first - 1
        return cls(items, items[:, ::-1], universe, numbers)


Candidates: TypeAlias = Singles | Pairs | Listed


def later_siblings(level: Level) -> Ints:
    """How many later rows share each row's prefix: the joins that it takes part in."""
    return later_equals(level.prefixes)


def later_equals(ascending: Ints) -> Ints:
    ends = np.cumsum(np.bincount(ascending))
    return ends[ascending] - np.arange(1, len(ascending) + 1)


def sibling_rows(joins: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Each row beside each of its later siblings, a block at a time."""
    for block in weighted_blocks(offsets_of(joins), _JOINS):
        rows = np.arange(block.start, block.stop)
        yield np.repeat(rows, joins[block]), ranges(rows + 1, joins[block])


def extend(level: Level, room: int) -> Pairs | Listed | None:
    """Apriori's join and prune (Agrawal and Srikant 1994); None past `room` candidates."""
    if level.length == 1:
        return Pairs(len(level))
    parts = []
    for left, right in sibling_rows(later_siblings(level)):
        parts.append(_prune(level, left, right))
        if (room := room - len(parts[-1])) < 0:
            return None
    return Listed(
        np.concatenate([part.items for part in parts]),
        np.concatenate([part.subsets for part in parts]),
    )


def _prune(level: Level, left: Ints, right: Ints) -> Listed:
    """The unions of sibling rows whose other subsets are all in `level` too."""
    last = level.items[right, -1]
    found: list[Ints] = []
    for position in range(level.length - 1):
        found.append(level.find(level.subsets[left, position], last))
        if not (known := found[-1] >= 0).all():
            left, right, last, *found = (rows[known] for rows in (left, right, last, *found))
    subsets = np.column_stack([*found, right, left]).astype(np.int32)
    return Listed(np.column_stack([level.items[left], last]), subsets)
