"""The command lines of veilmine and of each peer."""

import socket
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from benchmarks.harness import inputs, long_tables
from benchmarks.harness.check import check_keys, check_pairs
from benchmarks.harness.commands import VEILMINE
from benchmarks.harness.measure import Command

PARTIES = 3  # of a horizontal job


@dataclass(frozen=True)
class Run:
    job: inputs.Job
    python: Path  # the interpreter of the contestant's environment
    folder: Path  # empty, and removed afterwards

    @property
    def out(self) -> Path:
        return self.folder / "out"


@dataclass(frozen=True)
class Contestant:
    name: str
    commands: Callable[[Run], list[Command]]  # prepares any input; only the commands are timed
    environment: Literal["veilmine", "peers", "spu"] = "veilmine"
    check: Callable[[Run], None] | None = None  # for a peer that does only a part of the job
    is_noisy: bool = False  # so its result cannot equal the others'

    @property
    def is_veilmine(self) -> bool:
        return self.environment == "veilmine"

    def plus(self, *options: str) -> "Contestant":
        """The same contestant with more options, which its name shows."""
        return replace(
            self,
            name=f"{self.name} `{' '.join(options)}`",
            commands=lambda run: [[*line, *options] for line in self.commands(run)],
        )

    def private(self, epsilon: str) -> "Contestant":
        """The same joint job with noise."""
        noisy = self.plus("--epsilon", epsilon)
        return replace(
            noisy,
            commands=lambda run: [
                [it for it in line if it != "--exact"] for line in noisy.commands(run)
            ],
            is_noisy=True,
        )


def _veilmine(run: Run, *arguments: str | Path) -> Command:
    return [VEILMINE, *arguments, "--min-support", run.job.min_support, "--out", run.out]


def simulate(parties: int) -> Contestant:
    """An exact job on the pooled file, which veilmine cuts."""
    job = ["--parties", str(parties), "--exact"]
    name = f"veilmine simulate, {parties} parties"
    return Contestant(name, lambda run: [_veilmine(run, "simulate", run.job.data.pooled, *job)])


def _simulate_files(run: Run) -> list[Command]:
    shares = inputs.split_rows(run.job.data.pooled, PARTIES, run.folder)
    return [_veilmine(run, "simulate", *shares, "--exact")]


def _vertical(run: Run) -> list[Command]:
    return [_veilmine(run, "simulate", *run.job.data.cut, "--exact")]


def _vertical_files(run: Run) -> list[Command]:
    options = ["--layout", "vertical", "--key", "key", "--item", "item", "--exact"]
    return [_veilmine(run, "simulate", *run.job.data.tables, *options)]


def _api(run: Run) -> list[Command]:
    script = Path(__file__).with_name("via_api.py")
    return [[run.python, script, run.job.data.pooled, run.job.min_support, str(PARTIES), run.out]]


def _peer(run: Run, name: str, *options: str | Path, data: Path | None = None) -> Command:
    job: Command = [data or run.job.data.pooled, run.out, "--min-count", str(run.job.min_count)]
    return [run.python, "-m", f"benchmarks.peers.with_{name}", *job, *options]


def _mpyc_horizontal(run: Run) -> list[Command]:
    pooled = run.job.data.pooled
    shares = inputs.split_rows(pooled, PARTIES, run.folder)
    return _mpyc(run, "mpyc", shares, "--catalogue", inputs.catalogue(pooled, run.folder))


def _mpyc_vertical(run: Run) -> list[Command]:
    return _mpyc(run, "mpyc_vertical", long_tables.aligned(run.job.data.tables, run.folder))


def _mpyc(run: Run, name: str, shares: list[Path], *options: str | Path) -> list[Command]:
    parties = [word for address in _free_addresses(len(shares)) for word in ("-P", address)]
    return [
        _peer(run, name, *options, "--no-log", *parties, "-I", str(index), data=share)
        for index, share in enumerate(shares)
    ]


def _spu(run: Run) -> list[Command]:
    module: Command = [run.python, "-m", "benchmarks.peers.with_spu"]
    return _ranked([[*module, table, run.out / table.name] for table in run.job.data.tables])


def _spu_cheetah(run: Run) -> list[Command]:
    shares = long_tables.aligned(run.job.data.tables, run.folder)
    return _ranked([_peer(run, "spu_cheetah", data=share) for share in shares])


def _ranked(commands: list[Command]) -> list[Command]:
    ports = ["--ports", *(address.rpartition(":")[2] for address in _free_addresses(2))]
    return [[*line, "--rank", str(rank), *ports] for rank, line in enumerate(commands)]


def _check_keys(run: Run) -> None:
    check_keys(run.out / "party-1.csv", run.job.data.shared_keys)


def _check_pairs(run: Run) -> None:
    check_pairs(run.out / "pairs.txt", sorted(run.folder.glob("*.dat")), run.job.min_count)


def _with_catalogue(run: Run) -> list[Command]:
    names = inputs.catalogue(run.job.data.pooled, run.folder)
    return [[*line, "--catalogue", names] for line in SIMULATE.commands(run)]


def _free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.socket()) for _ in range(count)]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return ["{}:{}".format(*probe.getsockname()) for probe in probes]


SIMULATE = simulate(PARTIES)
WITH_CATALOGUE = Contestant(f"{SIMULATE.name}, a catalogue", _with_catalogue)
SIMULATE_FILES = Contestant("veilmine simulate, a file per party", _simulate_files)
API = Contestant("veilmine.simulate() in a script", _api)
VERTICAL = Contestant("veilmine simulate", _vertical)
VERTICAL_FILES = Contestant("veilmine simulate, a long table per party", _vertical_files)
MINE = Contestant(
    "veilmine mine (no privacy)", lambda run: [_veilmine(run, "mine", run.job.data.pooled)]
)

MPYC = Contestant("MPyC", _mpyc_horizontal, "peers")
MPYC_VERTICAL = Contestant("MPyC, rows already aligned", _mpyc_vertical, "peers")
SPU = Contestant("SPU RR22 (reveals the matches, mines nothing)", _spu, "spu", _check_keys)
CHEETAH = Contestant(
    "SPU Cheetah, the pairs of aligned rows alone", _spu_cheetah, "spu", _check_pairs
)
PYFIM = Contestant("pyfim (no privacy)", lambda run: [_peer(run, "pyfim")], "peers")
MLXTEND = Contestant("mlxtend (no privacy)", lambda run: [_peer(run, "mlxtend")], "peers")
