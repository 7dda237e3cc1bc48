"""A case: one job, veilmine and its peers, and the targets. Running it checks every result."""

import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchmarks.contestants import Contestant, Run
from benchmarks.inputs import Job
from benchmarks.measure import BenchmarkError, Cost, measure, typical
from benchmarks.results import Referee, Totals, read_result


@dataclass(frozen=True)
class Case:
    name: str
    data: Callable[[Path, Path], Path]  # from the data folder and a scratch folder
    min_support: str
    subject: Contestant
    speedups: Mapping[Contestant, float]  # how many times faster the subject should be than each
    beside: Sequence[Contestant] = ()  # timed and checked, with no target
    clock: Literal["wall", "cpu"] = "wall"
    max_mb: float | None = None  # for the subject's largest process
    known: Totals | None = None

    @property
    def contestants(self) -> list[Contestant]:
        """Peers come first, so that theirs is the result the others are held to."""
        return [*self.speedups, *self.beside, self.subject]


def run_case(case: Case, data: Path, peers: Path, repeats: int) -> dict[Contestant, Cost]:
    """Time the contestants in turns, so that a busy spell slows them alike.

    One that fails or is wrong, even once, is reported on stderr and left out of the answer.
    """
    costs: dict[Contestant, list[Cost]] = {contestant: [] for contestant in case.contestants}
    referee = Referee(case.known)
    with tempfile.TemporaryDirectory(prefix="veilmine-benchmark-") as scratch:
        try:
            job = Job(case.data(data, Path(scratch)), case.min_support)
            _say(f"{case.name}: {job.transactions:,} baskets, count {job.min_count:,}")
        except (BenchmarkError, OSError) as error:
            _say(f"{case.name}: no input: {error}")
            return {}
        for _ in range(repeats):
            for contestant in list(costs):
                try:
                    cost = _run_once(contestant, job, peers, referee)
                except BenchmarkError as error:
                    _say(f"  {contestant.name} FAILED: {error}")
                    del costs[contestant]
                else:
                    _say(f"  {contestant.name}: {cost.wall:.2f} s")
                    costs[contestant].append(cost)
    return {contestant: typical(runs) for contestant, runs in costs.items()}


def _run_once(contestant: Contestant, job: Job, peers: Path, referee: Referee) -> Cost:
    with tempfile.TemporaryDirectory(prefix="veilmine-benchmark-") as folder:
        run = Run(job, peers, Path(folder))
        cost = measure(contestant.commands(run))
        referee.check(contestant.name, read_result(run.out))
    return cost


def _say(message: str) -> None:
    print(message, file=sys.stderr)
