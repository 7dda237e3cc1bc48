"""What changed between two results, as far as their counts can tell.

An itemset that one result lacks has no count there, only a bound: it was under the threshold. If
even that bound is well below its old count, it fell. Otherwise it may be a near miss.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from veilmine.core.arrays import Bools, Floats, Ints
from veilmine.core.errors import InputError
from veilmine.core.log import log
from veilmine.core.options import Where, declared
from veilmine.results import listing
from veilmine.results.contingency import Contingency, Noise
from veilmine.results.counterparts import Counts, Lookup
from veilmine.results.keywords import public
from veilmine.results.options import REFINING, Output
from veilmine.results.output import spelling
from veilmine.results.result import Result
from veilmine.results.saved import reopened
from veilmine.results.staging import checked_output

if TYPE_CHECKING:
    import pandas as pd

CHANGES = ("fell", "rose", "near miss", "not comparable", "steady")
LEVEL = 0.05

_AGES = ("old", "new")


class ItemsetChange(NamedTuple):
    items: tuple[str, ...]
    change: str  # one of CHANGES
    found_in: str  # "both", "old" or "new"
    old_count: int | None
    new_count: int | None
    old_support: float | None
    new_support: float | None
    count_at_most: int | None  # in the result that has no count
    q_value: float | None


class RuleChange(NamedTuple):
    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    change: str
    measure: str | None  # "confidence" or "support", if that rose or fell
    found_in: str
    old_count: int | None
    new_count: int | None
    old_confidence: float | None
    new_confidence: float | None
    old_lift: float | None
    new_lift: float | None
    count_at_most: int | None
    q_value: float | None


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Every itemset and rule of either result, with the surest changes first."""

    old: Result
    new: Result
    tables: dict[str, pl.DataFrame]  # of "itemsets" and of "rules"

    @property
    def itemsets(self) -> Sequence[ItemsetChange]:
        return listing.rows_of(self.tables["itemsets"], ItemsetChange)

    @property
    def rules(self) -> Sequence[RuleChange]:
        return listing.rows_of(self.tables["rules"], RuleChange)

    @public()
    def save(self, folder: Where) -> None:
        """Write `itemset_changes.csv` and `rule_changes.csv`: both, or neither."""
        files = {f"{name[:-1]}_changes.csv": table for name, table in self.tables.items()}
        listing.save_tables(files, Path(folder), [*self.old.inputs, *self.new.inputs])

    def to_pandas(self) -> "tuple[pd.DataFrame, pd.DataFrame]":
        """The itemsets and the rules."""
        return listing.to_pandas(self.tables["itemsets"]), listing.to_pandas(self.tables["rules"])

    def __repr__(self) -> str:
        return f"<Comparison: {len(self.itemsets):,} itemsets and {len(self.rules):,} rules>"


@public(REFINING | declared(Output, only=["out"]))
def compare(old: Where | Result, new: Where | Result, **options: Any) -> Comparison:
    """What rose and what fell between two results, or the folders that they were saved to.

    Keywords filter both first, as they do in `load`. The two should be of different baskets.
    """
    out = checked_output(options).out
    old, new = reopened(old, options), reopened(new, options)
    if old.noun != new.noun:
        raise InputError("One result counts persons and the other baskets, so they do not compare.")
    if not (old.transactions and new.transactions):
        raise InputError("One result has no baskets, so there is nothing to compare.")
    if len({(it.job.join == "outer", not it.job.population) for it in (old, new)}) > 1:
        log.warning("The results differ in --join or --population, which changes every support.")
    ways = [_Way(old, new, True), _Way(new, old, False)]
    itemsets = pl.concat(way.itemsets() for way in ways)
    rules = pl.concat(way.rules() for way in ways)
    tables = {
        "itemsets": _judged(itemsets, ["support"]).select(ItemsetChange._fields),
        "rules": _judged(rules, ["confidence", "support"]).select(RuleChange._fields),
    }
    comparison = Comparison(old, new, tables)
    if out:
        comparison.save(out)
    return comparison


class _Way:
    """One result's rows, with their counts in the other. The old result lists those in both."""

    def __init__(self, own: Result, other: Result, is_old: bool) -> None:
        self._own, self._other, self._is_old = own, other, is_old
        self._lookup = Lookup(own, other)
        self._lookups = [Lookup(own, own), self._lookup][:: 1 if is_old else -1]
        self._names = own.tables.spelled(partial(spelling, "parquet")).names

    def itemsets(self) -> pl.DataFrame:
        ids = self._own.tables.shown
        ids = ids[self._is_old | ~np.isin(self._lookup.ids[ids], self._other.tables.shown)]
        is_shared = self._lookup.ids[ids] >= 0  # though --closed may not show it
        columns = {"items": self._names(ids), **self._supports(ids, is_shared)}
        return pl.DataFrame(columns, nan_to_null=True)

    def rules(self) -> pl.DataFrame:
        rules = self._own.rule_ids
        is_shared = rules.are_among(self._other.rule_ids, self._lookup.ids)
        rules, is_shared = rules[self._is_old | ~is_shared], is_shared[self._is_old | ~is_shared]
        columns = self._supports(rules.wholes, is_shared)
        columns |= {"antecedent": self._names(rules.antecedents)}
        columns |= {"consequent": self._names(rules.consequents)}
        wholes = [it.counts(rules.wholes) for it in self._lookups]
        lefts = [it.counts(rules.antecedents).without_bounds() for it in self._lookups]
        for age, lookup, whole, left in zip(_AGES, self._lookups, wholes, lefts, strict=True):
            right = lookup.counts(rules.consequents).known / lookup.result.transactions
            with np.errstate(invalid="ignore"):  # a listed itemset may have a count of 0
                columns[f"{age}_confidence"] = confidence = whole.known / left.known
                columns[f"{age}_lift"] = confidence / right
        columns |= _test("confidence", wholes, lefts, self._own, self._other)
        return pl.DataFrame(columns, nan_to_null=True)

    def _supports(self, ids: Ints, is_shared: Bools) -> dict[str, Any]:
        counts = [it.counts(ids) for it in self._lookups]
        rows = [it.rows(len(ids)) for it in self._lookups]
        other = counts[self._is_old]
        columns: dict[str, Any] = {
            "found_in": pl.Series([_AGES[not self._is_old], "both"]).gather(is_shared.astype(int)),
            "count_at_most": np.where(other.is_bound, other.values, np.nan),
        }
        for age, count, of in zip(_AGES, counts, rows, strict=True):
            columns |= {f"{age}_count": count.known, f"{age}_support": count.known / of.values}
        return columns | _test("support", counts, rows, self._own, self._other)


def _test(
    measure: str, counts: Sequence[Counts], totals: Sequence[Counts], *results: Result
) -> dict[str, Any]:
    """Fisher's test that two shares differ: its two-sided p-value, and which way they do.

    A bound can only show that its own share is the lower. Where a count is unknown, p is NaN.
    """
    known = np.isfinite(sum(it.values for it in (*counts, *totals)))
    known &= (totals[0].values > 0) & (totals[1].values > 0)
    known &= not any(it.lacks_errors for it in results)
    (n0, n1), (k0, k1) = ([it.values[known] for it in pair] for pair in (totals, counts))
    k0, k1 = np.minimum(k0, n0), np.minimum(k1, n1)
    rose = k1 * n0 > k0 * n1
    errors = zip((n1, n0, k1, k0), (*counts, *totals), strict=True)
    error = np.sqrt(sum((weight * it.errors[known]) ** 2 for weight, it in errors)) / (n0 + n1)
    noise = None
    if error.any():  # all of it is put on the first cell
        is_laplace = any(it.tables.significance.is_laplace for it in results)
        none = np.zeros_like(error)
        noise = Noise(error, none, none, none, results[0].release, is_laplace)
    table = np.where(rose, k1, k0), np.where(rose, n1, n0), k0 + k1, n0 + n1
    both, left, right, rows = (it.astype(np.int64) for it in table)
    one_sided = Contingency(both, left, right, rows, noise).p_values()
    is_higher_a_bound = np.where(rose, counts[1].is_bound[known], counts[0].is_bound[known])
    p_values, rises = np.full(len(known), np.nan), np.zeros(len(known), bool)
    p_values[known], rises[known] = np.where(is_higher_a_bound, 1, 2 * one_sided).clip(max=1), rose
    return {f"{measure}_p": p_values, f"{measure}_rose": rises}


def _judged(table: pl.DataFrame, measures: Sequence[str]) -> pl.DataFrame:
    """The first of `measures` that changed decides, at a false-discovery rate over all tests."""
    p_values = np.array([table[f"{it}_p"].to_numpy() for it in measures], float)
    q_values = dict(
        zip(measures, map(partial(pl.Series, nan_to_null=True), _adjusted(p_values)), strict=True)
    )
    changed = {name: pl.lit(q) <= LEVEL for name, q in q_values.items()}
    rose = pl.coalesce(pl.when(changed[it]).then(f"{it}_rose") for it in measures)
    change = (
        pl.when(rose.is_not_null())
        .then(rose.cast(pl.UInt8))
        .when(pl.col("support_p").is_null())
        .then(CHANGES.index("not comparable"))
        .when(pl.col("found_in") != "both")
        .then(CHANGES.index("near miss"))
        .otherwise(CHANGES.index("steady"))
    )
    deciding = (pl.when(changed[name]).then(pl.lit(q)) for name, q in q_values.items())
    table = table.with_columns(
        pl.col("old_count", "new_count", "count_at_most").cast(pl.Int64),
        change=change,
        measure=pl.coalesce(pl.when(changed[it]).then(pl.lit(it)) for it in measures),
        q_value=pl.coalesce(*deciding, pl.min_horizontal(*map(pl.lit, q_values.values()))),
    )
    table = table.sort(pl.col("change").clip(1), "q_value", maintain_order=True)
    return table.with_columns(
        pl.col("change").replace_strict(dict(enumerate(CHANGES)), return_dtype=pl.String)
    )


def _adjusted(p_values: Floats) -> Floats:
    from scipy.stats import false_discovery_control

    adjusted, tested = p_values.copy(), np.isfinite(p_values)
    if tested.any():
        adjusted[tested] = false_discovery_control(p_values[tested])
    return adjusted
