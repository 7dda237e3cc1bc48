"""The command lines of veilmine and of each peer."""

import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import Command

VEILMINE = Path(sys.executable).with_name("veilmine")
PARTIES = 3


@dataclass(frozen=True)
class Run:
    job: inputs.Job
    peers: Path  # the interpreter that has the peers installed
    folder: Path  # empty, and removed afterwards

    @property
    def out(self) -> Path:
        return self.folder / "out"


@dataclass(frozen=True)
class Contestant:
    name: str
    commands: Callable[[Run], list[Command]]  # prepares any input; only the commands are timed


def _veilmine(run: Run, *arguments: str | Path) -> Command:
    return [VEILMINE, *arguments, "--min-support", run.job.min_support, "--out", run.out]


def _simulate(run: Run) -> list[Command]:
    return [_veilmine(run, "simulate", run.job.data, "--parties", str(PARTIES), "--exact")]


def _simulate_files(run: Run) -> list[Command]:
    shares = inputs.split_rows(run.job.data, PARTIES, run.folder)
    return [_veilmine(run, "simulate", *shares, "--exact")]


def _api(run: Run) -> list[Command]:
    script = Path(__file__).with_name("via_api.py")
    return [[sys.executable, script, run.job.data, run.job.min_support, str(PARTIES), run.out]]


def _peer(run: Run, name: str, *options: str | Path, data: Path | None = None) -> Command:
    job = [data or run.job.data, run.out, "--min-count", str(run.job.min_count)]
    return [run.peers, "-m", f"benchmarks.peers.with_{name}", *job, *options]


def _mpyc(run: Run) -> list[Command]:
    options = ["--catalogue", inputs.catalogue(run.job.data, run.folder), "--no-log"]
    for address in _free_addresses(PARTIES):
        options += ["-P", address]
    return [
        _peer(run, "mpyc", *options, "-I", str(index), data=share)
        for index, share in enumerate(inputs.split_rows(run.job.data, PARTIES, run.folder))
    ]


def _free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.socket()) for _ in range(count)]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return ["{}:{}".format(*probe.getsockname()) for probe in probes]


SIMULATE = Contestant("veilmine simulate", _simulate)
SIMULATE_FILES = Contestant("veilmine simulate, a file per party", _simulate_files)
API = Contestant("veilmine.simulate() in a script", _api)
MINE = Contestant("veilmine mine (no privacy)", lambda run: [_veilmine(run, "mine", run.job.data)])

MPYC = Contestant("MPyC", _mpyc)
PYFIM = Contestant("pyfim (no privacy)", lambda run: [_peer(run, "pyfim")])
MLXTEND = Contestant("mlxtend (no privacy)", lambda run: [_peer(run, "mlxtend")])
# With the rare items gone the frame is narrow, and dense becomes the faster encoding.
MLXTEND_PREFILTERED = Contestant(
    "mlxtend, rare items dropped first (no privacy)",
    lambda run: [_peer(run, "mlxtend", "--prefilter", "--encoding", "dense")],
)
