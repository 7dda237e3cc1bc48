"""A downward-closed family of itemsets, held level by level as a prefix tree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints, offsets_of, pair_keys


@dataclass(frozen=True, eq=False)
class Level:
    """The itemsets of one length: ascending within a row, rows in lexicographic order."""

    items: Ints
    subsets: Ints  # [i, j] is the row, a level down, of itemset i without its j-th item
    counts: Ints
    errors: Floats | None = None  # standard errors, where the counts are noisy

    @classmethod
    def of_items(cls, counts: Ints, errors: Floats | None = None) -> "Level":
        items = np.arange(len(counts), dtype=np.int32)[:, None]
        return cls(items, np.zeros_like(items), counts, errors)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def length(self) -> int:
        return int(self.items.shape[1])

    @property
    def prefixes(self) -> Ints:
        return self.subsets[:, -1]

    @cached_property
    def _keys(self) -> Ints:
        return pair_keys(self.prefixes, self.items[:, -1])

    def find(self, prefixes: Ints, last: Ints) -> Ints:
        """The row that extends each prefix (a row one level down) by `last`, or -1."""
        wanted = pair_keys(prefixes, last)
        rows = np.searchsorted(self._keys, wanted)
        return np.where(self._keys.take(rows, mode="clip") == wanted, rows, -1)


@dataclass(frozen=True, eq=False)
class Itemsets:
    """An itemset's id is its position when the levels are laid end to end."""

    names: Sequence[str]
    levels: Sequence[Level]  # none is empty; the first has a row for each name
    owners: Sequence[str] | None = None  # of each name, in a vertical job
    reported: Bools | None = None  # by id, if some are there only to complete the tree
    codes: Sequence[str] | None = None  # each name as the data has it, if it is shown otherwise

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def starts(self) -> Ints:
        return offsets_of(np.array([len(level) for level in self.levels], np.int64))

    @cached_property
    def lengths(self) -> Ints:
        return np.repeat(np.arange(1, len(self.levels) + 1), np.diff(self.starts))

    @cached_property
    def counts(self) -> Ints:
        return np.concatenate([np.zeros(0, np.int64), *(level.counts for level in self.levels)])

    @cached_property
    def errors(self) -> Floats:
        known = (np.zeros(len(it)) if it.errors is None else it.errors for it in self.levels)
        return np.concatenate([np.zeros(0), *known])

    @property
    def is_reported(self) -> Bools:
        return np.ones(len(self), bool) if self.reported is None else self.reported

    def with_counts(self, counts: Ints, errors: Floats | None = None) -> "Itemsets":
        errors = self.errors if errors is None else errors
        spans = map(slice, self.starts, self.starts[1:])
        levels = [
            replace(it, counts=counts[span], errors=errors[span])
            for it, span in zip(self.levels, spans, strict=True)
        ]
        return replace(self, levels=levels)

    @cached_property
    def by_name(self) -> list[Ints]:
        """Each level's items, as positions in `sorted(names)`, ascending within a row."""
        rank = np.empty(len(self.names), np.int32)
        rank[sorted(range(len(rank)), key=self.names.__getitem__)] = np.arange(len(rank))
        return [np.sort(rank[level.items], axis=1) for level in self.levels]

    @cached_property
    def order(self) -> Ints:
        """Ids by falling count, then by length, then by names."""
        alphabetical = [np.lexsort(items.T[::-1]) for items in self.by_name]
        ids = np.concatenate([np.zeros(0, np.int64), *map(np.add, alphabetical, self.starts)])
        return ids[np.argsort(-self.counts[ids], kind="stable")]

    @cached_property
    def ranks(self) -> Ints:
        """Each id's place in `order`."""
        ranks = np.empty(len(self), np.int64)
        ranks[self.order] = np.arange(len(self))
        return ranks

    def ids_in(self, other: "Itemsets", numbers: Ints) -> Ints:
        """Each itemset's id in `other`, or -1. `numbers` says the same of each item."""
        ids = np.full(len(self), -1)
        for start, level in zip(self.starts, self.levels[: len(other.levels)], strict=False):
            items = np.sort(numbers[level.items], axis=1)
            rows = items[:, 0]
            for length in range(1, level.length):
                rows = other.levels[length].find(rows, items[:, length])
            own = slice(start, start + len(level))
            ids[own] = np.where(rows < 0, -1, other.starts[level.length - 1] + rows)
        return ids

    def within(self, chosen: Bools) -> Bools:
        """The chosen itemsets, and all their subsets."""
        within = chosen.copy()
        for length in range(len(self.levels), 1, -1):
            below, start, stop = self.starts[length - 2 : length + 1]
            within[below + self.levels[length - 1].subsets[within[start:stop]]] = True
        return within

    def spanning_owners(self) -> Bools:
        owner = np.unique(self.owners or [], return_inverse=True)[1]
        spans = (np.ptp(owner[level.items], axis=1) > 0 for level in self.levels)
        return np.concatenate([np.zeros(0, bool), *spans])
