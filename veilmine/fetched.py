"""From a federation's stored record to a result, with this reader's labels and filters."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from veilmine.core.data.options import Reading
from veilmine.core.data.sources import is_path
from veilmine.core.errors import LimitError, within_memory
from veilmine.core.federation.order import Order
from veilmine.core.job import VIEW_OPTIONS, Job, overriding
from veilmine.core.options import as_options, parse
from veilmine.naming import Labels, labelled_rules
from veilmine.options import Output

if TYPE_CHECKING:
    from veilmine.result import Result

LABEL_OPTIONS = ("labels", "encoding")  # the part of reading that is left to a result's reader


@within_memory()
def open_result(packed: bytes, options: Mapping[str, Any]) -> "Result":
    # These load numpy, and a client imports this module before it submits.
    from veilmine.core.federation.record import Record
    from veilmine.result import Cost, Result, Roster

    record = Record.unpack(packed)
    order, phases = Order.read(record.terms), record.phases
    view = {name: options[name] for name in VIEW_OPTIONS if options.get(name) is not None}
    job = parse(Job, overriding(as_options(order.job), view))
    labels = labels_of(options, job, order.conduct.members)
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


def labels_of(options: Mapping[str, Any], job: Job, members: Sequence[str]) -> Labels:
    """`labels` serves every party, and a job file's [[party]] table may have its own."""
    shared = _read_labels(options)
    own = [
        (table.get("name"), _read_labels({**options, **table}))
        for table in options.get("party", [])
        if "labels" in table
    ]
    if job.vertical:  # a code means something at its owner only
        return {name: dict(own).get(name, shared) for name in members}
    return {None: shared | {code: label for _, labels in own for code, label in labels.items()}}


def _read_labels(options: Mapping[str, Any]) -> dict[str, str]:
    reading = parse(Reading, {name: options.get(name) for name in LABEL_OPTIONS})
    if reading.labels is None:
        return {}
    from veilmine.core.data.reader import read_labels

    return read_labels(reading.labels, reading.encoding)
