"""A result that was saved to a folder, by this release or an earlier one."""

import datetime
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from veilmine.core.data.options import Reading
from veilmine.core.errors import InputError
from veilmine.core.jobs.agreement import Agreement
from veilmine.core.jobs.job import Job
from veilmine.core.log import log
from veilmine.core.meter import Phase
from veilmine.core.mining.itemsets import Itemsets
from veilmine.core.mining.release import Release
from veilmine.core.mining.rules import joined
from veilmine.core.options import Where, declared, parse
from veilmine.results.findings import Cost, Roster
from veilmine.results.keywords import public
from veilmine.results.labels import labels_of, relabelled
from veilmine.results.options import FORMAT_VERSION, FORMATS, LABELLING, REFINING, Output
from veilmine.results.refining import refined, saved_job
from veilmine.results.result import Result
from veilmine.results.saved_filters import with_shown_names
from veilmine.results.saved_tables import as_tree, changed, lacks_errors, read_itemsets, with_sides
from veilmine.results.selection import select_rules
from veilmine.results.staging import checked_output

# Of a release, under the same names in run.json.
_FACTS = ("swamped_length", "floor", "expected_false", "expected_missed", "transactions_error")


@public(REFINING | LABELLING | declared(Output))
def load(folder: Where | Result, **options: Any) -> Result:
    """Reopen a saved result. It reads no data and spends no budget.

    Keywords filter it again, as in `load("out", min_confidence=0.2, max_q=0.05)`. The rules are
    derived afresh from the itemsets, so a filter may also be looser than it was. A result in
    memory can take the folder's place.
    """
    output = checked_output(options)
    result = reopened(folder, options)
    if output.out:
        result.save(output.out, output.format)
    return result


def reopened(source: Where | Result, options: Mapping[str, Any]) -> Result:
    """A result in memory stays as it is, unless `options` change it."""
    if not isinstance(source, Result | str | os.PathLike):
        raise InputError("Give a result, or the folder that it was saved to.")
    options = {name: it for name, it in options.items() if name in REFINING | LABELLING}
    if isinstance(source, Result) and not options:
        return source
    saved = source if isinstance(source, Result) else _read(Path(source))
    release, found = saved.release, saved.release.itemsets
    if (reading := parse(Reading, options)).labels:
        labels = labels_of(((it, reading) for it in (None, *saved.roster.parties)), saved.job)
        found = relabelled(replace(found, names=found.codes or found.names), labels)
        release = replace(release, itemsets=found)
    release, job = refined(release, saved.job, options)
    if saved.is_partial:
        _check_narrower(saved, job, release)
    # Whether a rule is redundant takes counts that a partial result lacks.
    rules = select_rules(release, replace(job, prune_redundant=False) if saved.is_partial else job)
    return replace(saved, job=job, release=release, rule_ids=rules)


def _check_narrower(saved: Result, job: Job, release: Release) -> None:
    was = saved.job
    lacks = (
        f"This result was saved with --{'closed' if was.closed else 'maximal'}, so it has only "
        "those itemsets and the sides of its rules."
    )
    kept = ("closed", "maximal", "prune_redundant", "max_length")
    if (
        any(getattr(job, it) != getattr(was, it) for it in kept)
        or release.min_count != saved.min_count
        or job.min_confidence < was.min_confidence
        or (job.min_lift or 0) < (was.min_lift or 0)
        or job.no_rules < was.no_rules
    ):
        raise InputError(
            f"{lacks} Its rules can only be narrowed. For more, save the job again without that "
            "option; `veilmine jobs fetch` does so at no cost."
        )
    loosened = ("antecedent", "consequent", "max_consequent", "cross_party", "max_q", "top_rules")
    if was.prune_redundant or any(
        getattr(was, it) not in (None, (), False, getattr(job, it)) for it in loosened
    ):
        log.warning("%s Only rules among those can be found, redundant or not.", lacks)


def _read(path: Path) -> Result:
    """With no rules yet."""
    path = path if path.name == "run.json" else path / "run.json"
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} is from a later release. Upgrade veilmine.")
        return _result(path, record)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give a folder that --out wrote."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path} is not the record of a mining run, or is damaged.") from None


def _result(path: Path, record: Mapping[str, Any]) -> Result:
    job = saved_job(record["job"])
    format = FORMATS[FORMATS.index(record["files"][0].removeprefix("itemsets."))]
    files = [path.with_name(f"{name}.{format}") for name in ("itemsets", "rules")]
    privacy, agreed, cost = record["privacy"], record.get("agreement"), record["cost"]
    table = read_itemsets(files[0], record, bool(privacy))
    # An exact count is that of the commonest closed superset, if every subset was reported.
    is_partial = job.maximal or (job.closed and bool(privacy or job.itemsets))
    found = as_tree(with_sides(table, files[1], record) if is_partial else table)
    if not privacy and not _is_monotone(found):
        raise changed(files[0], "an itemset is commoner than a subset of it")
    if job.closed and not is_partial:
        found = replace(found.with_counts(found.counts, np.zeros(len(found))), reported=None)
    release = Release(
        int(record["transactions"]),
        int(record["min_count"]),
        _with_owners_and_codes(found, record),
        agreement=agreed and Agreement.from_json(agreed),
        correlation=record.get("error_correlation"),
        **{name: record.get(name) for name in _FACTS},
    )
    parties, analysts = tuple(record["party_names"]), tuple(record.get("analysts", ()))
    result = Result(
        job,
        release,
        joined([]),
        record["parties"],
        record["read_as"],
        Cost(**cost | {"phases": [Phase(**it, done=True) for it in cost["phases"]]}),
        [path, *files],
        guarantee=privacy if job.epsilon is None else None,
        roster=Roster(parties, analysts, record.get("job_id"), record.get("cut")),
        date=datetime.date.fromisoformat(record["date"]) if record.get("date") else None,
        is_partial=is_partial,
        lacks_errors=lacks_errors(files[0], record),
    )
    if "codes" in record:
        return result
    return replace(result, job=with_shown_names(result, files[1], record))


def _is_monotone(found: Itemsets) -> bool:
    pairs = pairwise(found.levels)
    return all((it.counts <= below.counts[it.subsets].T).all() for below, it in pairs)


def _with_owners_and_codes(found: Itemsets, record: Mapping[str, Any]) -> Itemsets:
    owners, codes = (_also_on_one_line(record.get(it)) for it in ("owners", "codes"))
    return replace(
        found,
        owners=None if owners is None else [owners[name] for name in found.names],
        codes=[codes.get(name, name) for name in found.names] if codes else None,
    )


def _also_on_one_line(by_name: dict[str, str] | None) -> dict[str, str] | None:
    """As SPMF has the names."""
    return by_name and {" ".join(name.splitlines()): it for name, it in by_name.items()} | by_name
