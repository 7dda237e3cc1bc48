"""The support-tracking core. Every method edits cells here, and reads what is left to do."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import repeat

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints, Words, keep_entries
from veilmine.core.data.baskets import Baskets
from veilmine.core.errors import LimitError
from veilmine.core.hiding.options import Pattern
from veilmine.core.mining.counting import bitmaps

MOST_CELLS = 1 << 30  # baskets times the items that a method may edit


@dataclass(frozen=True)
class Limits:
    """The least count and confidence at which a rule shows."""

    count: int
    confidence: Fraction

    def lowered(self, margin: Fraction) -> "Limits":
        return Limits(math.ceil(self.count * (1 - margin)), self.confidence * (1 - margin))

    def show(self, whole: int, left: int) -> bool:
        return whole >= self.count and whole >= self.confidence * left


@dataclass(eq=False, repr=False)
class Target:
    """A pattern in item numbers, with its current counts. An itemset has no right side."""

    left: tuple[int, ...]
    right: tuple[int, ...]
    count: int = 0
    left_count: int = 0

    @property
    def items(self) -> tuple[int, ...]:
        return self.left + self.right


class Workspace:
    """Only the items of sensitive patterns ever change, so only they are held as columns."""

    def __init__(
        self, baskets: Baskets, patterns: Sequence[Pattern], limits: Limits, frequent: Sequence[str]
    ) -> None:
        sensitive = sorted({name for pattern in patterns for name in pattern.items})
        check_size(len(baskets), len(sensitive))
        self.limits = limits
        self.source = baskets
        self.names = list(dict.fromkeys([*frequent, *sensitive]))  # numbered as they were mined
        self.lengths = baskets.lengths
        self._narrow = baskets.over(self.names)
        number = {name: at for at, name in enumerate(self.names)}.__getitem__
        self.original = {
            number(name): column
            for name, column in zip(sensitive, columns_of(baskets, sensitive), strict=True)
        }
        self.cells = {item: column.copy() for item, column in self.original.items()}
        self.targets = [
            Target(tuple(map(number, it.antecedent)), tuple(map(number, it.consequent)))
            for it in patterns
        ]
        for target in self.targets:
            self._tally(target, slice(None), 1)

    def holding(self, items: Iterable[int], rows: Ints | slice = slice(None)) -> Bools:
        held = np.ones(len(self.lengths[rows]), bool)
        for item in items:
            held &= self.cells[item][rows]
        return held

    def support(self, *items: int) -> int:
        return int(np.count_nonzero(self.holding(items)))

    def supporters(self, target: Target) -> Ints:
        return np.flatnonzero(self.holding(target.items))

    def put(self, rows: Ints, item: int, present: bool) -> None:
        """Rows are distinct. The cost grows with their number, not with the database."""
        rows = rows[self.cells[item][rows] != present]
        touched = [target for target in self.targets if item in target.items]
        for target in touched:
            self._tally(target, rows, -1)
        self.cells[item][rows] = present
        self.lengths[rows] += 1 if present else -1
        for target in touched:
            self._tally(target, rows, 1)

    def delete(self, rows: Ints, item: int) -> None:
        self.put(rows, item, False)

    def _tally(self, target: Target, rows: Ints | slice, sign: int) -> None:
        left = self.holding(target.left, rows)
        target.left_count += sign * int(np.count_nonzero(left))
        target.count += sign * int(np.count_nonzero(left & self.holding(target.right, rows)))

    def shows(self, target: Target) -> bool:
        return self.limits.show(target.count, target.left_count)

    def exposed(self) -> list[Target]:
        return list(filter(self.shows, self.targets))

    def excess(self, target: Target) -> int:
        """The deletions that make it infrequent."""
        return max(0, target.count - self.limits.count + 1)

    def needed(self, target: Target, victim: int) -> int:
        """The fewest deletions of `victim` after which its support or its confidence fails."""
        if not self.shows(target):
            return 0
        confidence = self.limits.confidence
        step = 1 if victim in target.right else 1 - confidence  # the left side's count falls too
        if not target.right or not step:
            return self.excess(target)
        return min(self.excess(target), (target.count - confidence * target.left_count) // step + 1)

    def bitmaps(self, rows: Ints) -> Words:
        """Each item's current cells in these rows, packed."""
        packed = bitmaps(self._narrow.take(rows), np.arange(len(rows)), len(rows))
        for item, column in self.cells.items():
            bits = np.packbits(column[rows], bitorder="little")
            packed[item].view(np.uint8)[: len(bits)] = bits
        return packed

    def result(self) -> Baskets:
        return with_columns(self.source, {self.names[it]: on for it, on in self.cells.items()})


def check_size(rows: int, items: int) -> None:
    if rows * items > MOST_CELLS:
        raise LimitError(
            f"{rows:,} baskets by {items:,} items to edit are over the limit of {MOST_CELLS:,} "
            "cells. Hide fewer rules at once, or raise the threshold."
        )


def columns_of(baskets: Baskets, names: Sequence[str]) -> Bools:
    """By name and basket, whether the one is in the other."""
    place = {name: at for at, name in enumerate(names)}
    places = np.fromiter(map(place.get, baskets.names, repeat(-1)), np.int32)
    entries = np.flatnonzero((places >= 0).take(baskets.items))
    columns = np.zeros((len(names), len(baskets)), bool)
    rows = baskets.offsets.searchsorted(entries, "right") - 1
    columns[places[baskets.items[entries]], rows] = True
    return columns


def with_columns(baskets: Baskets, columns: dict[str, Bools]) -> Baskets:
    """The baskets with these items' cells replaced. New names go last."""
    names = list(dict.fromkeys([*baskets.names, *columns]))
    number = {name: at for at, name in enumerate(names)}
    others = np.array([name not in columns for name in names], bool)
    offsets, items = keep_entries(baskets.offsets, baskets.items, others[baskets.items])
    holders = [np.flatnonzero(column) for column in columns.values()]
    rows = np.concatenate([np.zeros(0, np.int64), *holders])
    added = np.array([number[name] for name in columns], np.int32).repeat(list(map(len, holders)))
    order = np.argsort(rows, kind="stable")  # `insert` must fill empty baskets in their order
    lengths = np.diff(offsets) + np.bincount(rows, minlength=len(baskets))
    return Baskets.from_runs(names, lengths, np.insert(items, offsets[rows[order]], added[order]))


def lowest(rows: Ints, keys: Ints | Floats, count: int) -> Ints:
    """The rows with the lowest keys; of equals, the first."""
    if 0 < count < len(keys):
        near = np.flatnonzero(keys <= np.partition(keys, count)[count])
        rows, keys = rows[near], keys[near]
    return rows[np.argsort(keys, kind="stable")[:count]]
