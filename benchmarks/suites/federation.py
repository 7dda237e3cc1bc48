"""A job on running services beside `simulate`, and the services' memory over many jobs."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness.check import Answer, Referee, Totals
from benchmarks.harness.commands import command
from benchmarks.harness.inputs import split_rows
from benchmarks.harness.measure import seconds
from benchmarks.harness.services import ANALYST, running
from benchmarks.harness.suite import Row, Settings, Suite

KNOWN = Totals(580, 717_785, 438)
JOB = {"exact": True, "min_support": "0.005"}
MOST_SHARE = 0.5  # of simulate's time
MOST_GROWTH = 1.2  # of a service's memory, which moves a little from job to job


def _check(referee: Referee, out: Path, name: str, _: object = None) -> None:
    referee.check(name, Answer.read(out))
    (out / "itemsets.csv").unlink()  # the next must write its own


def speed(settings: Settings) -> Iterator[Row]:
    root, out = settings.scratch, settings.scratch / "out"
    shares = split_rows(settings.public("retail.dat"), 3, root)
    line = partial(command, root, **JOB, quiet=True, out=out)
    with running(root, shares) as (client, _):
        ways = {
            "veilmine simulate": partial(line, "simulate", *shares),
            "Client.run": partial(client.run, **JOB, out=out),
            "veilmine submit": partial(line, "submit", **ANALYST),
        }
        times = seconds(ways, settings.repeats, partial(_check, Referee(KNOWN), out), warm=ways)
    (yardstick, whole), *others = times.items()
    yield Row({"Way": yardstick, "Seconds": whole})
    for name, took in others:
        cells = {"Way": name, "Seconds": took, "Share of `simulate`": took / whole}
        is_held = name == "Client.run"  # the page says why `submit` is not
        yield Row(cells, f"≤ {MOST_SHARE}", took <= MOST_SHARE * whole) if is_held else Row(cells)


def _footprint(pid: int) -> dict[str, int]:
    process = Path("/proc", str(pid))
    size = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    descriptors, threads = (len(list((process / it).iterdir())) for it in ("fd", "task"))
    return {"MB": size // 10**6, "Descriptors": descriptors, "Threads": threads}


def leaks(settings: Settings) -> Iterator[Row]:
    root, out, referee = settings.scratch, settings.scratch / "out", Referee(KNOWN)
    warm_up, jobs = (1, 2) if settings.quick else (20, 200)
    footprints = []
    with running(root, split_rows(settings.public("retail.dat"), 3, root)) as (client, services):
        for count in (warm_up, jobs):
            for _ in range(count):
                client.run(**JOB, out=out)
                _check(referee, out, "Client.run")
            time.sleep(1)  # the last job's connections are still closing
            footprints.append([_footprint(pid) for pid in services.values()])
    for name, old, new in zip(services, *footprints, strict=True):
        cells = {"Service": name} | {it: f"{old[it]} to {new[it]}" for it in old}
        met = new["MB"] <= MOST_GROWTH * old["MB"] and new["Descriptors"] <= old["Descriptors"]
        yield Row(cells, f"≤ {MOST_GROWTH}× MB, no more descriptors", met, f"Over {jobs} jobs")


SUITE = Suite({"speed": speed, "leaks": leaks}, quick=["speed", "leaks"], repeats=5)
