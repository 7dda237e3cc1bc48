"""A narrower job on a release that exists. It opens no new count, so it spends no budget."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

from veilmine.core.errors import InputError
from veilmine.core.jobs.job import Job, overriding
from veilmine.core.jobs.query import Query
from veilmine.core.jobs.view import View
from veilmine.core.log import log
from veilmine.core.mining.population import of_population
from veilmine.core.mining.release import Release
from veilmine.core.mining.rules import named
from veilmine.core.options import as_options, flag_of, names_of, parse, text
from veilmine.results.options import REFINING, Refining

_THRESHOLDS = ("min_support", "min_count")
_SIDES = ("only_antecedent", "only_consequent")


def refined(release: Release, job: Job, options: Mapping[str, Any]) -> tuple[Release, Job]:
    """`options` are those of `REFINING`. The job's own filters stay, unless these replace them."""
    given = {name: it for name, it in options.items() if name in REFINING and it is not None}
    saved = as_options(job)
    if parse(Refining, given).reset:
        saved = {name: it for name, it in saved.items() if name not in names_of(View)}
    query = parse(Query, overriding(saved, given))
    if job.descriptor.needs_top_k:  # so the job keeps its k, and only the release is cut
        given = {name: it for name, it in given.items() if name not in _THRESHOLDS}
    elif job.top_k and any(getattr(query, it) != getattr(job, it) for it in _SIDES):
        saved = overriding(saved, {"min_count": release.min_count})  # k was not of these sides
    asked = saved_job(overriding(saved, given))
    # Repeating the job's own threshold changes nothing, even if a policy raised it.
    is_same = all(getattr(query, it) == getattr(job, it) for it in (*_THRESHOLDS, "population"))
    is_raised = not is_same and any(options.get(it) is not None for it in _THRESHOLDS)
    if asked.population != job.population:
        release = of_population(release, asked, asked.epsilon is not None)
        if asked.min_support and not is_raised:  # the same share of more baskets would cut itemsets
            asked = replace(asked, min_support=None, min_count=release.min_count)
    if job.max_length and (asked.max_length or 0) > job.max_length:
        raise InputError(
            f"The job searched up to {job.max_length} items, so --max-length can only be lowered."
        )
    least = query.threshold(release.transactions) if is_raised else release.min_count
    if least < release.min_count:
        raise InputError(
            f"This result has no count under {release.min_count:,}, and you ask for {least:,}. The "
            "threshold can only be raised; a lower one takes a new job."
        )
    if least > release.min_count or asked.max_length != job.max_length:
        release = _cut(release, least, asked.max_length)
    sides = {it: _narrowed(release, job, asked, it) for it in _SIDES}
    return release, replace(asked, **sides)  # type: ignore[arg-type]


def saved_job(options: Mapping[str, Any]) -> Job:
    """It will not run again, so its plug-in need not be installed, nor its exclusions be named."""
    kept: dict[str, Any] = {"exclude": tuple(options.get("exclude", ()))}
    kept |= {it: text(options[it]) for it in ("protocol", "mechanism") if it in options}
    return replace(
        parse(Job, {name: it for name, it in options.items() if name not in kept}), **kept
    )


def _cut(release: Release, least: int, longest: int | None) -> Release:
    """The expected numbers of mistakes were about all that was found, so they go."""
    found = release.itemsets
    kept = found.is_reported & (found.counts >= least)
    kept &= found.lengths <= (longest or len(found.levels))
    swamped, floor = release.swamped_length, release.floor
    return replace(
        release,
        min_count=least,
        itemsets=replace(found, reported=kept),
        swamped_length=swamped if swamped and swamped <= (longest or swamped) else None,
        floor=floor if floor and floor > least else None,
        expected_false=None,
        expected_missed=None,
    )


def _narrowed(release: Release, job: Job, asked: Job, option: str) -> tuple[str, ...]:
    """A side that the search was held to cannot be widened: those counts were never opened."""
    searched: tuple[str, ...] = getattr(job, option)
    wanted: tuple[str, ...] = getattr(asked, option) or searched
    found = release.itemsets
    if not searched or not (named(found, wanted) & ~named(found, searched)).any():
        return wanted
    if not (both := tuple(compress(found.names, named(found, wanted) & named(found, searched)))):
        raise InputError(
            f"The job was held to other items by its own {flag_of(option)}, so it never counted "
            "these on that side. That takes a new job."
        )
    log.warning("%s cannot add items to those that the job was held to.", flag_of(option))
    return both
