"""Awkward inputs through every interface, each beside pyfim."""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import veilmine
from benchmarks.harness import inputs
from benchmarks.harness.check import Answer, Referee, check_noisy, check_run, condensed, records
from benchmarks.harness.commands import command, flags, output
from benchmarks.harness.contestants import PYFIM, Run
from benchmarks.harness.measure import seconds
from benchmarks.harness.services import ANALYST, running
from benchmarks.harness.suite import Row, Settings, Suite
from benchmarks.suites.interfaces import sources
from benchmarks.suites.interfaces.workloads import WORKLOADS, Options, Workload
from tests.support.dask_cluster import DaskCluster

WAYS = ("mine", "mine()", "simulate", "simulate()", "submit", "Client.run()")
_POLICY = """
independent_coordinator = true
epsilon_budget = 100000
delta_budget = 0.01
min_count = 1
protocols = ["sealed", "fdm", "sum"]
"""
# What a vertical job would cost before pyfim starts, if nothing were private.
_PLAIN_JOIN = """
import sys, polars as pl
a, b = (pl.read_csv(it, infer_schema=False).group_by("key").agg("item") for it in sys.argv[1:])
assert len(a.join(b, on="key"))
"""


class Files(NamedTuple):
    pooled: Path | None  # a vertical job has none
    shares: Sequence[Path]
    reading: dict[str, Any]


def _ways(
    root: Path, files: Files, client: veilmine.Client, options: dict[str, Any]
) -> dict[str, Callable[[], object]]:
    """The interfaces that take these options."""
    ways: dict[str, Callable[[], object]] = {}
    if files.pooled and options.keys().isdisjoint(["protocol", "untrusted_coordinator"]):
        ways["mine"] = partial(command, root, "mine", files.pooled, **options, **files.reading)
        ways["mine()"] = partial(veilmine.mine, files.pooled, **options, **files.reading)
    if "algorithm" not in options and "mechanism" not in options:
        joint = options | ({} if "epsilon" in options else {"exact": True})
        joint |= {} if files.pooled else {"layout": "vertical"}
        local = joint | files.reading
        ways["simulate"] = partial(command, root, "simulate", *files.shares, **local)
        ways["simulate()"] = partial(veilmine.simulate, list(files.shares), **local)
        ways["submit"] = partial(command, root, "submit", **ANALYST, **joint)
        ways["Client.run()"] = partial(client.run, **joint)
    return ways


def _peer(run: Run, repeats: int) -> float:
    lines, tables = PYFIM.commands(run), run.job.data.tables
    lines += [[sys.executable, "-c", _PLAIN_JOIN, *tables]] if tables else []
    return seconds({"pyfim": lambda: [output(*it) for it in lines]}, repeats)["pyfim"]


def _checker(peer: Path, out: Path, options: Options, cost: dict[str, int]) -> Callable[..., None]:
    """The check holds each result to the peer's, and leaves the latest run's traffic in `cost`."""
    referee, is_view = Referee(), "closed" in options or "maximal" in options
    view = condensed(records(peer, "itemsets"), "closed" in options) if is_view else []
    referee.check("pyfim", Answer.of(view) if is_view else Answer.read(peer))

    def check(way: str, _: object) -> None:
        if "epsilon" in options:
            check_noisy(out, peer, options.get("top_k"))
        elif is_view:
            referee.check(way, Answer.of(records(out, "itemsets")))
        else:
            referee.check(way, Answer.read(out, options.get("format", "csv")))
        cost.update(check_run(out))
        shutil.rmtree(out)  # the next must write its own

    return check


@contextmanager
def _files(job: inputs.Job, workload: Workload, root: Path) -> Iterator[Files]:
    if job.data.tables:
        yield Files(None, job.data.tables, dict(sources.LONG))
        return
    command(root, "split", job.data.pooled, *workload.split, "--out", "shares")
    baskets = [job.data.pooled, *sorted((root / "shares").glob("party-*"))]
    pooled, *shares = (workload.form.of(it, root) for it in baskets)
    with DaskCluster(root) if workload.on_dask else nullcontext() as cluster:
        scheduler = {"scheduler": cluster.address} if cluster else {}
        yield Files(pooled, shares, {**workload.form.reading, **scheduler})


def compare(name: str, settings: Settings) -> Iterator[Row]:
    workload, root, out = WORKLOADS[name], settings.scratch, settings.scratch / "out"
    job = inputs.Job(workload.data(settings), workload.min_support)
    pyfim = Run(job, settings.python("peers"), root / "peer")
    peer, cost = _peer(pyfim, settings.repeats), {}
    cold = {"mine()", "simulate()", "Client.run()"}  # they have yet to load code and data
    with (
        _files(job, workload, root) as files,
        running(root, files.shares, flags(files.reading), _POLICY) as (client, _),
    ):
        for label, given in workload.jobs.items():
            options: dict[str, Any] = {"out": out, **given}
            if "top_k" not in options:
                options["min_support"] = job.min_support
            elif options["top_k"] is True:
                options["top_k"] = Answer.read(pyfim.out).totals.itemsets
            if "epsilon" in options:
                options["catalogue"] = inputs.catalogue(job.data.pooled, root)
            ways, check = _ways(root, files, client, options), _checker(pyfim.out, out, given, cost)
            times = seconds(ways, settings.repeats, check, warm=cold & ways.keys())
            cold -= ways.keys()
            cells = {"Input": name, "Job": label, "pyfim": peer}
            cells |= {f"`{it}`": times.get(it, "") for it in WAYS}
            sent = cost["bytes"]  # a private run withholds it
            cells |= {"Rounds": cost["rounds"] or "", "MB": round(sent / 1e6) if sent else ""}
            yield Row(cells | {"Worst": f"{max(times.values()) / peer:.1f}×"})


SUITE = Suite({name: partial(compare, name) for name in WORKLOADS}, quick=["gzip-small"])
