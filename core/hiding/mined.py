"""What can be mined from a database, and how two such results differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from veilmine.core.arrays import Bools, Ints
from veilmine.core.data.baskets import Baskets
from veilmine.core.hiding.options import Pattern
from veilmine.core.jobs.job import Job
from veilmine.core.meter import Meter
from veilmine.core.miners import exact_horizontal
from veilmine.core.miners.run import at_once
from veilmine.core.mining.itemsets import Itemsets
from veilmine.core.mining.rules import Rules, derive_rules
from veilmine.core.protocols.pool import Pool


@dataclass(frozen=True, eq=False, repr=False)
class Mined:
    itemsets: Itemsets
    rules: Rules
    transactions: int
    job: Job

    @classmethod
    def of(cls, baskets: Baskets, job: Job) -> "Mined":
        itemsets = at_once(exact_horizontal.mine(Pool(), baskets, job, Meter())).itemsets
        return cls(itemsets, derive_rules(itemsets, len(baskets), job), len(baskets), job)

    @cached_property
    def members(self) -> Ints:
        """Each itemset's items, a row each. A short one repeats its first."""
        levels = self.itemsets.levels
        padded = (
            it.items[:, np.maximum(np.arange(it.length - len(levels), it.length), 0)]
            for it in levels
        )
        return np.concatenate([np.zeros((0, len(levels)), np.int32), *padded])

    @cached_property
    def _holders(self) -> dict[str, Bools]:
        return {}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.itemsets.names)}

    def holding(self, name: str) -> Bools:
        """By id, the itemsets with this item."""
        if name not in self._holders:
            self._holders[name] = np.any(self.members == self._numbers.get(name, -1), axis=1)
        return self._holders[name]

    def overlap(self, names: Sequence[str]) -> Ints:
        """By id, how many of these items an itemset has."""
        return np.asarray(np.sum([self.holding(it) for it in names], axis=0, dtype=np.int16))

    def supersets(self, names: Sequence[str]) -> Bools:
        return np.asarray(self.overlap(names) == len(names))

    def exactly(self, names: Sequence[str]) -> Bools:
        return np.asarray(self.supersets(names) & (self.itemsets.lengths == len(names)))

    def stating(self, pattern: Pattern, rules: Rules) -> Bools:
        """Which of the rules is this one. None is an itemset."""
        whole, left = self.exactly(pattern.items), self.exactly(pattern.antecedent)
        return whole[rules.wholes] & left[rules.antecedents]

    def shows(self, pattern: Pattern) -> bool:
        if pattern.consequent:
            return bool(self.stating(pattern, self.rules).any())
        return bool(self.exactly(pattern.items).any())

    def implying(self, patterns: Sequence[Pattern], rules: Rules) -> Bools:
        """The rules that cannot hold unless a pattern does.

        More items, with a left side within the pattern's, can only lower support and confidence.
        """
        found = np.zeros(len(rules), bool)
        for pattern in patterns:
            above = self.supersets(pattern.items)[rules.wholes]
            if pattern.consequent:
                within = self.overlap(pattern.antecedent) == self.itemsets.lengths
                above &= within[rules.antecedents]
            found |= above
        return found

    def ids_in(self, other: "Mined") -> Ints:
        """Each itemset's id in the other result, or -1."""
        numbers = np.array([other._numbers.get(it, -1) for it in self.itemsets.names], np.int64)
        return self.itemsets.ids_in(other.itemsets, numbers)

    def rules_in(self, other: "Mined") -> Bools:
        """Which of these rules the other result has too."""
        return self.rules.are_among(other.rules, self.ids_in(other))

    def spelled(self, itemset: int) -> list[str]:
        return sorted({self.itemsets.names[item] for item in self.members[itemset].tolist()})
