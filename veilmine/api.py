"""`mine` and `simulate`, for Python callers and the command line alike.

numpy and Polars load inside the functions, so that a simulation's members start meanwhile.
"""

import time
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from veilmine.core.data.options import Reading, Splitting
from veilmine.core.errors import InputError
from veilmine.core.job import Job
from veilmine.core.meter import Meter, Progress
from veilmine.request import Output, Request, is_path, request
from veilmine.simulation.cluster import OwnFile, cluster

if TYPE_CHECKING:
    from veilmine.core.data.baskets import Baskets
    from veilmine.core.release import Release
    from veilmine.result import Result


def mine(*data: Any, progress: Progress | None = None, **options: Any) -> "Result":
    """Mine one site's own data: a path or a list of baskets, or several taken together.

    Keywords are the command's options, as in `mine("shop.csv", min_support=0.01)`. The result is
    exact unless `epsilon` is given. `progress` is called as each phase starts and ends.
    """
    started = time.perf_counter()
    asked = request(data, options, (Job, Reading, Output))
    if asked.job.protocol or asked.job.colluders > 1:
        raise InputError("--protocol and --colluders are for several parties; use `simulate`.")
    from veilmine.core.data.baskets import concatenate
    from veilmine.core.data.reader import read
    from veilmine.core.run import run_alone

    meter = Meter(progress)
    with meter.phase("read"):
        datasets = [read(site.data, site.reading) for site in asked.sites]
        readings = [dataset.description for dataset in datasets]
        baskets = concatenate([dataset.baskets for dataset in datasets])
        del datasets
    return _conclude(asked, run_alone(baskets, asked.job, meter), 1, readings, meter, started)


def simulate(data: Any = (), *, progress: Progress | None = None, **options: Any) -> "Result":
    """Mine jointly, with a coordinator and a process for each party on this machine.

    `data` is a list with each party's path or baskets, or a single data set to be cut into
    `parties` parts. Say what to release: `exact=True`, or `epsilon` with a `catalogue`.
    """
    started = time.perf_counter()
    asked = request(_per_party(data), options, (Job, Reading, Splitting, Output))
    parties = asked.splitting.parties
    if len(asked.sites) not in (1, parties):
        raise InputError(
            f"There are {len(asked.sites)} data sets, one for each party, but --parties is "
            f"{parties}; drop it, or give a single data set to cut."
        )
    asked.job.check_parties(parties)
    meter, readings = Meter(progress), dict[int, str]()
    own_files = len(asked.sites) > 1 and any(is_path(site.data) for site in asked.sites)
    with cluster(parties, own_files) as members:
        members.start(asked.job)
        members.hand_out(_sources(asked, readings))
        import_module("veilmine.output" if asked.output.out else "veilmine.result")  # while we wait
        release = members.release(meter.record, readings.__setitem__)
        described = [readings[party] for party in sorted(readings)]
        return _conclude(asked, release, parties, described, meter, started)


def _per_party(data: Any) -> list[Any]:
    """A list of paths or of lists of baskets is one data set each. Anything else is just one."""
    if not isinstance(data, list | tuple):
        return [data]

    def is_collection(value: Any) -> bool:
        return isinstance(value, Iterable) and not isinstance(value, str | bytes)

    for part in data:
        if not isinstance(part, list | tuple | set | frozenset):
            return [data] if getattr(part, "ndim", 0) == 1 else list(data)
        if part:
            return list(data) if is_collection(next(iter(part))) else [data]
    return list(data)


def _sources(asked: Request, readings: dict[int, str]) -> "Iterable[Baskets | OwnFile]":
    from veilmine.core.data.partition import cut

    for party, site in enumerate(asked.sites):
        if is_path(site.data) and len(asked.sites) > 1:
            yield OwnFile(Path(site.data), site.reading)
            continue
        from veilmine.core.data.reader import read

        dataset, how = read(site.data, site.reading), asked.splitting
        readings[party] = dataset.description
        if len(asked.sites) > 1:
            yield dataset.baskets
        else:
            yield from cut(dataset.baskets, how.parties, how.skew, how.seed)


def _conclude(
    asked: Request,
    release: "Release",
    parties: int,
    readings: list[str],
    meter: Meter,
    started: float,
) -> "Result":
    from veilmine.core.mining.rules import derive_rules
    from veilmine.result import Cost, Result

    if release.transactions == 0:
        raise InputError("The data holds no baskets.")
    with meter.phase("rules"):
        rules = derive_rules(release.itemsets, release.transactions, asked.job)
    cost = Cost(round(time.perf_counter() - started, 4), meter.bytes, meter.rounds, meter.phases)
    result = Result(asked.job, release, rules, parties, readings, cost, asked.inputs)
    if asked.output.out:
        result.save(asked.output.out, asked.output.format)
    return result
