"""Timings against their targets, as Markdown."""

import os
import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.contestants import Contestant
from benchmarks.measure import Cost

HEADER = """\
| Case | Contestant | Wall s | CPU s | Peak MB | Ratio | Target | Met |
|---|---|--:|--:|--:|--:|---|---|"""


@dataclass(frozen=True)
class Row:
    case: str
    contestant: str
    cost: Cost | None  # None when it failed or was wrong
    ratio: float | None
    target: str
    met: bool


def compare(case: Case, costs: Mapping[Contestant, Cost]) -> Iterator[Row]:
    ours = costs.get(case.subject)
    fits = ours is not None and (case.max_mb is None or ours.peak_mb <= case.max_mb)
    limit = f"≤ {case.max_mb:g} MB" if case.max_mb else ""
    yield Row(case.name, case.subject.name, ours, None, limit, fits)

    for other in (*case.speedups, *case.beside):
        cost, wanted = costs.get(other), case.speedups.get(other)
        ratio = getattr(cost, case.clock) / getattr(ours, case.clock) if cost and ours else None
        if wanted is None:
            yield Row("", other.name, cost, ratio, "", cost is not None)
        else:
            target = f"≥ {wanted:g}× {case.clock}"
            yield Row("", other.name, cost, ratio, target, ratio is not None and ratio >= wanted)


def markdown(rows: Sequence[Row], repeats: int) -> str:
    notes = (
        f"Whole commands, median of {repeats}. CPU is summed over all processes; the peak is the "
        "largest single\nprocess. Ratio is a row's time over that of the first row of its case.\n"
        f"{_hardware()}."
    )
    return "\n".join([HEADER, *map(_line, rows), "", notes])


def _line(row: Row) -> str:
    cost = row.cost
    figures = [f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{cost.peak_mb:.0f}"] if cost else []
    cells = [
        row.case,
        row.contestant,
        *(figures or ["**failed**", "", ""]),
        f"{row.ratio:.2f}×" if row.ratio else "",
        row.target,
        ("yes" if row.met else "**no**") if row.target else "",
    ]
    return f"| {' | '.join(cells)} |"


def _hardware() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GiB; {platform.system()}, Python {platform.python_version()}"
    )
