"""The few rules to read first: those that stand out from chance, and one for each bundle.

A rule must pass its length's critical value twice over: against independence, and against each
simpler rule that drops one item of its left side. Those are Webb's productive rules (Machine
Learning 68, 2007). The chance that any rule on the list is a fluke is then at most `LEVEL`.
"""

import math
from itertools import combinations

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints, offsets_of
from veilmine.core.mining.rules import Rules, joined, permitted, single_consequents
from veilmine.results.contingency import Contingency
from veilmine.results.significance import Significance

LEVEL = 0.05
MOST = 50

# These bound the time, however many itemsets there are.
_LONGEST = 4
_ITEMSETS = 200_000  # of each length, the commonest
_CANDIDATES = 50_000


def shortlist(significance: Significance) -> Rules:
    """By falling lower bound of the odds ratio, which is the same for a rule and its reverse."""
    release, job = significance.release, significance.job
    found = release.itemsets
    lengths = range(2, min(_LONGEST, len(found.levels)) + 1)
    if job.no_rules or not lengths:
        return joined([])
    by_length = [_productive(significance, length) for length in lengths]
    rules = joined(by_length)
    rules = rules[permitted(found, release.transactions, job)(rules)]
    if job.max_q is not None and job.max_q < LEVEL:
        rules = rules[significance.q_values(rules) <= float(job.max_q)]
    strength = significance.tables(rules).odds_ratio()[1].astype(np.float32)
    # Of a rule and its reverse the more confident comes first. Names settle the other ties.
    keys = found.counts[rules.antecedents], -found.counts[rules.wholes], -strength
    by_name = found.ranks[rules.consequents], found.ranks[rules.wholes]
    rules = rules[np.lexsort((*by_name, *keys))[:_CANDIDATES]]
    return rules[_one_for_each_bundle(significance, rules, by_length[0])]


def _productive(significance: Significance, length: int) -> Rules:
    found, critical = significance.release.itemsets, LEVEL / significance.searched(length)
    rules = single_consequents(found, length, _ITEMSETS)
    level, below = found.levels[length - 1], found.levels[length - 2]

    def tables(dropped: int | None) -> tuple[Contingency, Bools]:
        """That compare the rules with those that lack this item of the left side, or all of it."""
        if dropped is None:
            return significance.tables(rules), np.ones(len(rules), bool)
        rows, start = rules.wholes - found.starts[length - 1], found.starts[length - 2]
        is_before = level.items[rows, dropped] < rules.consequents
        simpler = start + level.subsets[rows, dropped + ~is_before]
        its_left = found.starts[length - 3] + below.subsets[rules.antecedents - start, dropped]
        known = found.is_reported[simpler] & found.is_reported[its_left]
        # An itemset that is not reported has no true count, so the whole stands in until it is cut.
        simpler, its_left = (np.where(known, ids, rules.wholes) for ids in (simpler, its_left))
        return significance.tables(Rules(rules.wholes, rules.antecedents, simpler), its_left), known

    tests = [*(range(length - 1) if length > 2 else ()), None]
    for dropped in tests:
        table, known = tables(dropped)
        # No p-value is under exp(-2 χ²), so this cheap test loses nothing, and leaves few.
        rules = rules[known & (2 * _phi(table).clip(min=0) ** 2 * table.rows > -math.log(critical))]
    for dropped in tests:
        rules = rules[tables(dropped)[0].p_values() <= critical]
    return rules


def _phi(table: Contingency) -> Floats:
    """The correlation of the two sides."""
    a, b, c, d = table.cells.astype(float)
    spread = np.sqrt((a + b) * (c + d) * (a + c) * (b + d))
    return np.asarray((a * d - b * c) / spread.clip(min=1))


def _one_for_each_bundle(significance: Significance, rules: Rules, pairs: Rules) -> Ints:
    """The first rule within each bundle, and the first of each shape between the same bundles."""
    found = significance.release.itemsets
    bundles = _Bundles(len(found.names), pairs, _phi(significance.tables(pairs)))
    chosen: dict[tuple[int, ...], tuple[int, list[int]]] = {}  # a row and its items, by shape
    for row in np.sort(np.unique(rules.wholes, return_index=True)[1]).tolist():
        length = int(found.lengths[whole := rules.wholes[row]])
        items = found.levels[length - 1].items[whole - found.starts[length - 1]].tolist()
        if sum(bundles.grow(*it) for it in combinations(items, 2)):
            # Two earlier rules may now have one shape.
            chosen = {bundles.shape(it[1]): it for it in sorted(chosen.values(), reverse=True)}
        chosen.setdefault(bundles.shape(items), (row, items))
        if len(chosen) == MOST:
            break
    return np.array(sorted(row for row, _ in chosen.values()), np.int64)


class _Bundles:
    """Items that go together, each with most of the others. Any other item is its own bundle."""

    def __init__(self, items: int, pairs: Rules, strengths: Floats) -> None:
        order = np.argsort(pairs.antecedents, kind="stable")
        self._starts = offsets_of(np.bincount(pairs.antecedents, minlength=items))
        self._others, self._strengths = pairs.consequents[order], strengths[order]
        self._of = list(range(items))
        self._is_free = np.ones(items, bool)

    def shape(self, items: list[int]) -> tuple[int, ...]:
        bundles = sorted(self._of[item] for item in items)
        return (bundles[0],) if bundles[0] == bundles[-1] else tuple(bundles)

    def grow(self, one: int, other: int) -> bool:
        """Start a bundle from a pair that is tied, unless either item has one.

        An item joins if it is tied to two members and to half of them, at least a third as
        strongly as the pair is.
        """
        if not (self._is_free[one] and self._is_free[other]):
            return False
        others, strengths = self._ties(one)
        if not (least := strengths[others == other].sum() / 3):
            return False
        votes, pull = np.zeros(len(self._of), np.int64), np.zeros(len(self._of))
        joining, members = [one, other], 0
        while joining:
            for item in joining:
                self._of[item], self._is_free[item], members = one, False, members + 1
                others, strengths = self._ties(item)
                votes[others[strengths >= least]] += 1
                pull[others] += strengths
            able = np.flatnonzero(self._is_free & (votes >= max(2, members / 2)))
            joining = able[np.argsort(-pull[able])[:1]].tolist()
        return True

    def _ties(self, item: int) -> tuple[Ints, Floats]:
        own = slice(self._starts[item], self._starts[item + 1])
        return self._others[own], self._strengths[own]
