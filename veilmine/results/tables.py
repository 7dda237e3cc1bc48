"""The columns of the tables of itemsets and rules, for Python and for files alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veilmine.core.arrays import Ints
from veilmine.core.jobs.job import Job
from veilmine.core.mining.itemsets import Itemsets
from veilmine.core.mining.metrics import measures
from veilmine.core.mining.release import Release
from veilmine.core.mining.rules import Rules
from veilmine.core.mining.views import shown
from veilmine.results import intervals
from veilmine.results.significance import Significance

Columns = dict[str, Any]
Spell = Callable[[Ints], Any]  # from itemset ids to a column
Speller = Callable[[Itemsets, Sequence[str]], Spell]  # given a word for each item, in order of name


def gathered(columns: Columns, rows: Ints | None) -> Columns:
    return columns if rows is None else {name: column[rows] for name, column in columns.items()}


@dataclass(frozen=True, eq=False)
class Tables:
    release: Release
    has_intervals: bool
    shown: Ints  # ids of the itemsets in the job's view, in order
    rule_ids: Rules
    names: Spell
    owners: Spell | None
    significance: Significance
    spread: Callable[[Columns, Ints | None], Columns] = gathered  # figures, over their rules

    @classmethod
    def of(cls, job: Job, release: Release, rules: Rules, has_intervals: bool) -> "Tables":
        order = release.itemsets.order
        ids = order[shown(release.itemsets, job)[order]]
        return cls(
            release,
            has_intervals,
            ids,
            rules,
            *_spell(release.itemsets, _tuples),
            Significance(release, job),
        )

    def spelled(self, speller: Speller) -> "Tables":
        names, owners = _spell(self.release.itemsets, speller)
        return replace(self, names=names, owners=owners)

    def itemsets(self, rows: slice | Ints) -> Columns:
        ids, itemsets = self.shown[rows], self.release.itemsets
        counts = itemsets.counts[ids]
        columns = {
            "items": self.names(ids),
            "length": itemsets.lengths[ids],
            "count": counts,
            "support": counts / self.release.transactions,
        }
        if self.has_intervals:
            columns |= _ends("count", intervals.of_counts(self.release, ids))
        if self.owners:
            columns["owners"] = self.owners(ids)
        return columns

    def rules(self, rows: slice | Ints) -> Columns:
        return self.of_rules(self.rule_ids[rows])

    def of_rules(self, rules: Rules) -> Columns:
        """Rules often share their counts, so the figures are worked out once for each table."""
        distinct, which = self.significance.distinct(rules)
        tables = self.significance.tables(distinct)
        early: Columns = {"count": tables.both}
        early |= measures(tables.both, tables.left, tables.right, self.release.transactions)
        if self.has_intervals:
            early |= _ends("count", intervals.of_counts(self.release, distinct.wholes))
            early |= _ends("confidence", intervals.of_confidences(self.release, distinct))
        late = self.significance.columns(distinct)
        if self.has_intervals and self.release.transactions_error is not None:
            late = _ends("lift", intervals.of_lifts(self.release, distinct)) | late
        sides = {"antecedent": rules.antecedents, "consequent": rules.consequents}
        columns = {side: self.names(ids) for side, ids in sides.items()}
        columns |= self.spread(early, which)
        if self.owners:
            columns |= {f"{side}_owners": self.owners(ids) for side, ids in sides.items()}
        return columns | self.spread(late, which)


def _ends(name: str, interval: tuple[Any, Any]) -> Columns:
    return {f"{name}_low": interval[0], f"{name}_high": interval[1]}


def _spell(itemsets: Itemsets, speller: Speller) -> tuple[Spell, Spell | None]:
    names = speller(itemsets, sorted(itemsets.names))
    if itemsets.owners is None:
        return names, None
    by_name = sorted(zip(itemsets.names, itemsets.owners, strict=True))
    return names, speller(itemsets, [owner for _, owner in by_name])


def _tuples(itemsets: Itemsets, words: Sequence[str]) -> Spell:
    return partial(_as_tuples, itemsets, np.array(words, object))


def _as_tuples(itemsets: Itemsets, words: NDArray[np.object_], ids: Ints) -> NDArray[np.object_]:
    tuples, lengths = np.empty(len(ids), object), itemsets.lengths[ids]
    for length in set(lengths.tolist()):
        rows = ids[lengths == length] - itemsets.starts[length - 1]
        spelled = words[itemsets.by_name[length - 1][rows].T]
        tuples[lengths == length] = np.fromiter(zip(*spelled, strict=True), object)
    return tuples
