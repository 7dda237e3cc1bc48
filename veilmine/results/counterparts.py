"""What one result says of another's itemsets: a count, a bound on it, or nothing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints
from veilmine.core.jobs.exclusion import without
from veilmine.core.mining.rules import named, spellings
from veilmine.results.findings import Findings


@dataclass(frozen=True, eq=False)
class Counts:
    values: Floats  # NaN where nothing is known
    errors: Floats
    is_bound: Bools  # the true count is this or less

    @property
    def known(self) -> Floats:
        return np.where(self.is_bound, np.nan, self.values)

    def without_bounds(self) -> "Counts":
        return Counts(self.known, self.errors, np.zeros_like(self.is_bound))


@dataclass(frozen=True, eq=False)
class Lookup:
    """The itemsets of `source`, by their ids there, as `result` has them."""

    source: Findings
    result: Findings

    def counts(self, ids: Ints) -> Counts:
        return Counts(*(column[ids] for column in vars(self._all).values()))

    def rows(self, times: int) -> Counts:
        """The number of baskets."""
        rows, error = self.result.transactions, self.result.tables.significance.rows_error
        return Counts(np.full(times, float(rows)), np.full(times, error), np.zeros(times, bool))

    @cached_property
    def ids(self) -> Ints:
        """In `result`, or -1."""
        source, target = self.source.release.itemsets, self.result.release.itemsets
        ids = np.arange(len(source)) if source is target else source.ids_in(target, self._items)
        return np.where(np.append(target.is_reported, False)[ids], ids, -1)

    @cached_property
    def _items(self) -> Ints:
        """By owner and code, since labels may have changed, or else by the name that is shown."""
        source, target = self.source.release.itemsets, self.result.release.itemsets
        own, theirs = (
            list(zip(it.owners or [""] * len(it.names), it.codes or it.names, strict=True))
            for it in (source, target)
        )
        by_code = {key: at for at, key in enumerate(theirs)}
        taken = {by_code.get(key) for key in own}
        by_name = {name: at for at, name in enumerate(target.names) if at not in taken}
        pairs = zip(own, source.names, strict=True)
        return np.array([by_code.get(key, by_name.get(name, -1)) for key, name in pairs], np.int64)

    @cached_property
    def _all(self) -> Counts:
        release, ids = self.result.release, self.ids
        found = release.itemsets
        # What noise hid is taken to be as uncertain as the roughest count that came through.
        roughest = found.errors[found.is_reported].max(initial=0)
        bound = max(release.min_count, release.floor or 0) - (not self.result.job.top_k)
        values = np.append(found.counts, bound).astype(float)[ids]
        is_bound = (ids < 0) & self._was_searched()
        errors = np.append(found.errors, roughest)[ids]
        return Counts(np.where((ids >= 0) | is_bound, values, np.nan), errors, is_bound)

    def _was_searched(self) -> Bools:
        """Whether an itemset would be in `result`, had it been frequent."""
        job, release, source = self.result.job, self.result.release, self.source.release.itemsets

        def all_of(items: Bools) -> Bools:
            held = (items[level.items].all(axis=1) for level in source.levels)
            return np.concatenate([np.zeros(0, bool), *held])

        searched = source.lengths <= (job.max_length or np.inf)
        searched &= source.lengths < (release.swamped_length or np.inf)
        if self.result.privacy and not release.itemsets.is_reported.any():
            searched[:] = False
        if job.itemsets and job.itemsets != self.source.job.itemsets:
            searched[:] = False
        if self.result.is_partial:  # a frequent itemset is still a subset of one that was saved
            searched &= Lookup(self.source, _with_subsets(self.result)).ids < 0
        sides = ("only_antecedent", "only_consequent")
        if any(getattr(job, it) != getattr(self.source.job, it) for it in sides):
            searched &= self._can_make_rule()
        return searched & all_of(self._was_admitted())

    def _can_make_rule(self) -> Bools:
        """Under the sides that `result` was held to."""
        job, source = self.result.job, self.source.release.itemsets
        left, right = (named(source, it) for it in (job.only_antecedent, job.only_consequent))
        able = (
            (left | right)[it.items].all(axis=1)
            & (left[it.items].any(axis=1) & right[it.items].any(axis=1) | (it.length == 1))
            for it in source.levels
        )
        return np.concatenate([np.zeros(0, bool), *able])

    def _was_admitted(self) -> Bools:
        """For each item. One that `result` has was clearly not kept out of it."""
        job, source = self.result.job, self.source.release.itemsets
        admitted = np.ones(len(source.names), bool)
        if job.epsilon and len(job.exclude) > len(self.source.job.exclude):
            admitted[:] = False  # a private result does not say which
        owners = source.owners or [""] * len(source.names)
        for names in spellings(source) if job.exclude else ():
            pairs = zip(names, owners, strict=True)
            admitted &= np.array([bool(without([it], job.exclude, of)) for it, of in pairs], bool)
        groups, own_groups = ({it[1] for it in of.groups or ()} for of in (job, self.source.job))
        admitted &= np.array([it in groups or it not in own_groups for it in source.names], bool)
        if job.catalogue is not None:
            admitted &= named(source, [*job.catalogue, *groups])
        if source.owners and self.result.parties < self.source.parties:
            admitted &= np.isin(source.owners, list(self.result.roster.parties))
        return admitted | (self._items >= 0)


def _with_subsets(result: Findings) -> Findings:
    found = replace(result.release.itemsets, reported=None)
    return replace(result, release=replace(result.release, itemsets=found))
