"""From a federation's stored record to a result, with this reader's labels and filters."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from veilmine.core.data.sources import is_path
from veilmine.core.errors import LimitError, within_memory
from veilmine.core.federation.order import Order
from veilmine.core.federation.record import Record
from veilmine.core.job import VIEW_OPTIONS, Job, overriding
from veilmine.core.options import as_options, parse
from veilmine.naming import Labels, labelled_rules
from veilmine.options import Output
from veilmine.result import Cost, Result, Roster


@within_memory()
def open_result(packed: bytes, options: Mapping[str, Any]) -> Result:
    record = Record.unpack(packed)
    order, phases = Order.read(record.terms), record.phases
    view = {name: options[name] for name in VIEW_OPTIONS if options.get(name) is not None}
    job = parse(Job, overriding(as_options(order.job), view))
    labels = labels_of(options, order.conduct.members)
    try:
        release, rules = labelled_rules(record.release, labels, job)
    except LimitError as error:
        raise LimitError(
            f"{error} The release is kept: give those options to `veilmine jobs fetch {order.id}`."
        ) from None
    timed = job.epsilon is None
    cost = Cost(
        round(sum(it.seconds or 0 for it in phases), 4) if timed else None,
        sum(it.bytes or 0 for it in phases) if timed else None,
        sum(it.rounds for it in phases),
        phases,
    )
    named = [*options.get("inputs", ()), options.get("labels")]
    named += [table.get("labels") for table in options.get("party", [])]
    inputs = [Path(path) for path in named if is_path(path)]
    roster = Roster(order.conduct.members, (order.analyst, *order.conduct.share_with), order.id)
    result = Result(job, release, rules, len(roster.parties), [], cost, inputs, roster=roster)
    if (output := parse(Output, options)).out:
        result.save(output.out, output.format)
    return result


def labels_of(options: Mapping[str, Any], members: Sequence[str]) -> Labels:
    """`labels` serves every party, unless a job file's [[party]] table of that name has its own."""
    files = dict.fromkeys([None, *members], options.get("labels"))
    files |= {
        it["name"]: it["labels"]
        for it in options.get("party", [])
        if {"name", "labels"} <= it.keys()
    }
    if not any(files.values()):
        return {}
    from veilmine.core.data.reader import read_labels

    return {owner: read_labels(path) for owner, path in files.items() if path}
