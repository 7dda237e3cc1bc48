"""Time mining jobs on awkward inputs through every interface, each beside pyfim.

Run it from the repository's root. --data must hold chess.dat. Every result is held to pyfim's.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import veilmine
from benchmarks import inputs, report, suite
from benchmarks.answers import Answer
from benchmarks.contestants import PYFIM, Run
from benchmarks.federation import command, running
from benchmarks.measure import UNSET, BenchmarkError, Command
from benchmarks.workloads import WORKLOADS, Workload

WAYS = ("mine", "mine()", "simulate", "simulate()", "submit", "Client.run()")
_POLICY = """
independent_coordinator = true
epsilon_budget = 1000
delta_budget = 0.01
min_count = 1
protocols = ["sealed", "fdm", "sum"]
"""
_KEYED = {"key": "key", "item": "item"}
# What a vertical job would cost before pyfim starts, if nothing were private.
_PLAIN_JOIN = """
import sys, polars as pl
a, b = (pl.read_csv(it, infer_schema=False).group_by("key").agg("item") for it in sys.argv[1:])
assert len(a.join(b, on="key"))
"""


def _flags(options: Mapping[str, Any]) -> list[str]:
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
    ]


def _ways(
    root: Path, job: inputs.Job, shares: Sequence[Path], client: veilmine.Client, options: Any
) -> dict[str, Callable[[], object]]:
    """The interfaces that take these options."""
    ways: dict[str, Callable[[], object]] = {}
    if not job.data.tables and "protocol" not in options:
        ways["mine"] = partial(command, root, "mine", job.data.pooled, *_flags(options))
        ways["mine()"] = partial(veilmine.mine, job.data.pooled, **options)
    if "algorithm" not in options:
        joint = options | ({} if "epsilon" in options else {"exact": True})
        joint |= {"layout": "vertical"} if job.data.tables else {}
        local = joint | (_KEYED if job.data.tables else {})
        analyst = ["--identity", "ann", "--federation", "federation.toml"]
        ways["simulate"] = partial(command, root, "simulate", *shares, *_flags(local))
        ways["simulate()"] = partial(veilmine.simulate, list(shares), **local)
        ways["submit"] = partial(command, root, "submit", *analyst, *_flags(joint))
        ways["Client.run()"] = partial(client.run, **joint)
    return ways


def _seconds(work: Callable[[], object], repeats: int, check: Callable[[], None]) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
        check()
    return statistics.median(times)


def _peer(job: inputs.Job, python: Path, root: Path, repeats: int) -> tuple[float, Answer]:
    run = Run(job, python, root / "peer")
    lines: list[Command] = PYFIM.commands(run)
    if job.data.tables:
        lines.insert(0, [sys.executable, "-c", _PLAIN_JOIN, *job.data.tables])
    seconds = _seconds(lambda: [subprocess.check_call(it) for it in lines], repeats, lambda: None)
    return seconds, Answer.read(run.out)


def _shares(job: inputs.Job, workload: Workload, root: Path) -> Sequence[Path]:
    if job.data.tables:
        return job.data.tables
    command(root, "split", job.data.pooled, *workload.split, "--out", "shares")
    return sorted((root / "shares").glob("party-*"))


def rows(workload: Workload, root: Path, data: Path, python: Path, repeats: int) -> Iterator[str]:
    job = inputs.Job(workload.data(data, root), workload.min_support)
    shares, out = _shares(job, workload, root), root / "out"
    peer, answer = _peer(job, python, root, repeats)

    cost = {}  # of the latest run

    def check(options: Mapping[str, Any]) -> None:
        answer.check(out, options)
        cost.update(json.loads((out / "run.json").read_text(encoding="utf-8"))["cost"])
        shutil.rmtree(out)  # the next must write its own

    with (
        running(root, shares, _flags(_KEYED) if job.data.tables else (), _POLICY),
        veilmine.Client(root / "ann", root / "federation.toml") as client,
    ):
        for number, (name, given) in enumerate(workload.jobs.items()):
            options: dict[str, Any] = {"min_support": job.min_support, "out": out, **given}
            if "top_k" in options:
                options = {"top_k": len(answer.itemsets), "out": out}
            if "epsilon" in options:
                options["catalogue"] = inputs.catalogue(job.data.pooled, root)
            ways = _ways(root, job, shares, client, options)
            if number == 0:  # the services and this process have yet to load code and data
                _seconds(ways["Client.run()"], 1, partial(check, given))
                _seconds(ways.get("mine()", ways["simulate()"]), 1, partial(check, given))
            times = {it: _seconds(way, repeats, partial(check, given)) for it, way in ways.items()}
            cells = [f"{times[it]:.2f}" if it in times else "" for it in WAYS]
            worst = max(times.values()) / peer
            rounds, sent = cost["rounds"], cost["bytes"]  # a private run withholds them
            traffic = [str(rounds), f"{sent / 1e6:.0f}"] if sent else ["", ""]
            yield " | ".join([name, f"{peer:.2f}", *cells, *traffic, f"{worst:.1f}×"])


def main() -> None:
    parser = suite.options(__doc__, list(WORKLOADS), repeats=3)
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers/bin/python"))
    given = parser.parse_args()
    if not given.peers.is_file():
        parser.error(f"no {given.peers}: see {suite.REQUIREMENTS['peers']}, or give --peers")
    for name in UNSET:
        os.environ.pop(name, None)
    print(f"| Input | Job | pyfim | {' | '.join(f'`{it}`' for it in WAYS)} | Rounds | MB | Worst |")
    print("|---|---|" + "--:|" * (len(WAYS) + 4))
    for name in given.only or WORKLOADS:
        with tempfile.TemporaryDirectory(prefix="veilmine-benchmark-") as root:
            data = given.data.resolve()
            for row in rows(WORKLOADS[name], Path(root), data, given.peers, given.repeats):
                print(f"| {name} | {row} |", flush=True)
    print(f"\nSeconds, median of {given.repeats}. {report.hardware()}.")


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        raise SystemExit(f"Error: {error}") from None
