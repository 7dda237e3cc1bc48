"""The filters on a rule's sides, in a result of 0.1.0 whose items are shown by their labels.

Its job may name an item by a code that the files do not hold. The saved rules show which was meant.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

from veilmine.core.jobs.job import Job
from veilmine.core.mining.rules import derive_rules, named, unmatched
from veilmine.results.findings import Findings
from veilmine.results.saved_tables import read_rules

_SIDES = ("antecedent", "consequent")

Sides = tuple[tuple[str, ...], ...]  # of a rule


def with_shown_names(result: Findings, path: Path, record: Mapping[str, Any]) -> Job:
    """The job, with names that let the saved rules through in place of those that match nothing."""
    job, found = result.job, result.release.itemsets
    if not (lost := unmatched(found, job)):
        return job
    saved = {tuple(map(tuple, it)) for it in read_rules(path, record).select(_SIDES).rows()}
    filters: dict[str, Any] = {}
    for at, side in enumerate(_SIDES):
        meant = set(compress(found.names, named(found, getattr(job, side))))
        if not (unexplained := {rule[at] for rule in saved if meant.isdisjoint(rule[at])}):
            continue
        barred, inferred = _barred(result, saved, at), set[str]()
        for items in sorted(unexplained, key=lambda it: (len(it), it)):
            if inferred.isdisjoint(items):
                inferred |= set(items) - barred
        matched = [it for it in getattr(job, side) if (side, it) not in lost]
        filters[side] = (*matched, *sorted(inferred)) or getattr(job, side)
    return replace(job, **filters)


def _barred(result: Findings, saved: set[Sides], at: int) -> set[str]:
    """The items on this side of the rules that were dropped, though their other side would do."""
    if result.job.prune_redundant:  # which drops rules too
        return set()
    unfiltered = replace(result.job, antecedent=(), consequent=())
    rules = derive_rules(result.release.itemsets, result.transactions, unfiltered)
    every = zip(*map(result.tables.names, (rules.antecedents, rules.consequents)), strict=True)
    allowed = {rule[1 - at] for rule in saved}
    return {item for it in set(every) - saved if it[1 - at] in allowed for item in it[at]}
