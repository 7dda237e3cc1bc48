"""A model of the cost of many rows and many parties, fitted small and checked larger.

Costs are processor seconds, summed over all processes, since one machine stands in for many.
"""

import os
import resource
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cloudpickle
import numpy as np
import polars as pl

import veilmine
from benchmarks.harness.suite import BenchmarkError, Row, Settings, Suite
from tests.support.dask_cluster import DaskCluster
from veilmine.core.data.synthetic import generate
from veilmine.party.cluster import loading

JOB = {"min_support": 0.005}
BLOCK = 1 << 23  # rows
SHARD = loading.SHARD_ROWS
cloudpickle.register_pickle_by_value(sys.modules[__name__])  # the cluster cannot import this


def write_blocks(folder: Path, blocks: int) -> list[Path]:
    """Copies of one block under new keys. Each basket is split over two files."""
    baskets = generate(BLOCK // 8)
    rows = pl.DataFrame({"receipt": baskets.entry_rows(), "item": baskets.items})[:BLOCK]
    assert len(rows) == BLOCK
    files = []
    for block in range(blocks):
        keyed = rows.with_columns(pl.col("receipt") + block * BLOCK)
        keyed = keyed.with_columns(who=pl.col("receipt") // 4)
        for half in range(2):
            files.append(folder / f"part-{block}-{half}.parquet")
            keyed.gather_every(2, half).write_parquet(files[-1])
    return files


def on_cluster(cluster: DaskCluster, files: list[Path], options: dict) -> tuple[dict, np.ndarray]:
    def seconds() -> float:
        workers = sum(cluster.client.run(time.process_time).values())
        return workers + cluster.client.run_on_scheduler(time.process_time) + time.process_time()

    def progress(phase) -> None:
        if phase.done and phase.name == "read":
            marks.append(seconds())
        if phase.done and phase.name == "level 2":
            held.append(cluster.client.run_on_scheduler(_bytes_held))

    marks, held, started = [seconds()], [], time.perf_counter()
    result = veilmine.mine(*files, scheduler=cluster.address, progress=progress, **options)
    load, rounds = np.diff([*marks, seconds()])
    cost = {"wall s": time.perf_counter() - started, "load s": load, "rounds s": rounds}
    cost |= {"held MB": held[0] / 1e6, "peak MB": sum(cluster.client.run(_peak_mb).values())}
    return cost, _counts(result)


def _counts(result: veilmine.Result) -> np.ndarray:
    return np.sort([it.count for it in result.itemsets])


def _bytes_held(dask_scheduler) -> int:
    return sum(worker.nbytes for worker in dask_scheduler.workers.values())


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def rows(private: bool, blocks: int, settings: Settings) -> Iterator[Row]:
    """Loading costs a × rows + b × shards², and the rounds c × rows + d × shards."""
    scratch, kind = settings.scratch, "Private" if private else "Exact"
    options = JOB | {"key": "receipt", "item": "item"}
    options |= {"epsilon": 1, "person": "who"} if private else {}
    with DaskCluster(scratch) as cluster:
        files, costs = write_blocks(scratch, blocks), []
        warm_up = scratch / "small.parquet"
        pl.read_parquet(files[0], n_rows=50_000).write_parquet(warm_up)
        veilmine.mine(warm_up, scheduler=cluster.address, **options | {"min_support": 0.05})
        runs = [(BLOCK, 2), (BLOCK, 48), (blocks * BLOCK, blocks * BLOCK // SHARD)]
        for size, shards in runs:
            loading.SHARD_ROWS = -(-size // shards)
            cost, counts = on_cluster(cluster, files[: 2 * size // BLOCK], options)
            cells = {"Rows": size, "Shards": shards, "Itemsets": len(counts), **cost}
            yield Row(cells, table=f"{kind} runs")
            costs.append((cost, counts))
        started = time.process_time()
        alone = _counts(veilmine.mine(*files[:2], **options))
        cells = {"Rows": BLOCK, "in one process, s": time.process_time() - started}
        yield Row(cells, table=f"{kind} runs")
    if not private:
        for (size, _), (_, counts) in zip(runs, costs, strict=True):
            if not np.array_equal(counts, alone * (size // BLOCK)):
                raise BenchmarkError("the cluster's counts are not those of one process")
    for name, power in (("load s", 2), ("rounds s", 1)):
        terms = np.array([(size, shards**power) for size, shards in [*runs, (1e9, 1e9 / SHARD)]])
        fit = np.linalg.solve(terms[:2], [cost[name] for cost, _ in costs[:2]])
        rates = {
            "Cost": name,
            "Model": f"{fit[0] * 1e9:.0f} ns × R + {fit[1] * 1e3:.1f} ms × S^{power}",
        }
        check = {"predicted": terms[2] @ fit, "measured": costs[2][0][name]}
        yield Row(rates | check | {"at 1e9 rows": terms[3] @ fit}, table=f"{kind} model")


def with_parties(count: int) -> dict:
    phases, before = [], os.times()
    veilmine.simulate(
        generate(100_000),
        parties=count,
        exact=True,
        observe=lambda member, phase: phases.append((member, phase)),
        **JOB,
    )
    own = [phase for member, phase in phases if member == "party-2"]
    return {
        "s a party": (sum(os.times()[2:4]) - sum(before[2:4])) / count,
        "MB a party": sum(phase.bytes for phase in own) / 1e6,
        "MB at the hub": sum(it.bytes for member, it in phases if member == "coordinator") / 1e6,
        "rounds": sum(phase.rounds for phase in own),
        "candidates": sum(phase.candidates or 0 for phase in own),
    }


def parties(settings: Settings) -> Iterator[Row]:
    """A party's time and the hub's traffic are about linear in the number of parties."""
    counts = [3, 8, 10] if settings.quick else [20, 50, 120]
    largest, costs = counts[-1], []
    for count in counts:
        costs.append(with_parties(count))
        yield Row({"Parties": count, **costs[-1]}, table="Runs with many parties")
    for name in ("s a party", "MB at the hub"):
        line = np.polyfit(counts[:2], [cost[name] for cost in costs[:2]], 1)
        rates = {"Cost": name, "fixed": line[1], "for 1,000 more parties": line[0] * 1000}
        check = {"predicted": np.polyval(line, largest), "measured": costs[2][name]}
        yield Row(rates | check | {"at 1,000": np.polyval(line, 1000)}, table="Model of parties")


CASES = {"rows": partial(rows, False, 8), "private": partial(rows, True, 3), "parties": parties}
SUITE = Suite(CASES, quick=["parties"], repeats=1)
