"""A plan file, spelled out into runs. Everything is checked here, before the first of them."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Any

from veilmine.core.data.options import Splitting
from veilmine.core.errors import InputError, found_in
from veilmine.core.hiding import options as hiding
from veilmine.core.hiding.options import MOST_PATTERNS, Hiding
from veilmine.core.jobs.descriptors import MECHANISMS
from veilmine.core.jobs.job import Job, overriding
from veilmine.core.options import (
    as_options,
    choice,
    names_of,
    number,
    option,
    parse,
    refuse_unknown,
    switch,
    text,
    whole,
)
from veilmine.core.randomization import options as survey
from veilmine.experiment.datasets import Workload, source_of
from veilmine.experiment.measures import MEASURES
from veilmine.jobs.job_file import read_toml
from veilmine.jobs.request import check_simulated
from veilmine.simulation.options import Network

MAX_RUNS = 100_000

AXES = (
    "data", "rows", "layout", "join", "parties", "skew", "overlap", "protocol", "algorithm",
    "mechanism", "min_support", "min_count", "top_k", "count", "max_length", "max_candidates",
    "epsilon", "delta", "untrusted_coordinator", "colluders", "catalogue", "latency", "bandwidth",
    "min_confidence", "hide", "secrets", "margin", "randomize", "keep", "max_items",
)  # fmt: skip
JOINT_ONLY = (
    "layout", "join", "skew", "overlap", "protocol", "untrusted_coordinator", "colluders",
    "latency", "bandwidth",
)  # fmt: skip
_ANY_RUN = (
    "data", "rows", "parties", "min_support", "min_count", "min_confidence", "max_length",
    "max_candidates",
)  # fmt: skip
# For each way to change the data: the axes that are its alone, and the others that it takes.
_CHANGES = {
    "hide": (("secrets", "margin"), _ANY_RUN),
    "randomize": (("keep", "max_items"), (*_ANY_RUN, "top_k", "epsilon", "catalogue")),
}

Cell = dict[str, Any]  # a value for each axis that the plan names
Row = dict[str, Any]  # of a table of results


@dataclass(frozen=True)
class Settings:
    title: str = option(text, "Of the page.", "Experiment")
    notes: str = option(text, "Shown under the title.", "")
    repeats: int = option(whole(1, MAX_RUNS), "Runs of each cell.", 3)
    seed: int = option(whole(0, 2**32), "Repeat r, from 0, cuts the data with seed + r.", 0)
    record: bool = option(switch, "Keep each member's view of each joint run.", False)
    timeout: Fraction = option(
        number("from 0.1 to 604800 seconds", lambda x: 1 <= 10 * x <= 6_048_000),
        "A run that takes longer fails.",
        Fraction(3600),
    )


@dataclass(frozen=True)
class Plot:
    x: str | None = option(choice(*AXES), "")
    y: str = option(choice(*MEASURES), "", "seconds")
    panels: str | None = option(choice(*AXES), "An axis with a panel for each value.")
    log: bool | None = option(switch, "A logarithmic y axis; by default, as the values suggest.")
    log_x: bool | None = option(switch, "Likewise for x.")


@dataclass(frozen=True)
class Changing:
    hide: str | None = option(choice("auto", *hiding.METHODS), "The method of `hide`.")
    secrets: int = option(whole(1, MOST_PATTERNS), "True rules to hide, drawn by the seed.", 5)
    randomize: str | None = option(choice("auto", *survey.METHODS), "The method of `randomize`.")


def hiding_of(cell: Cell) -> Hiding:
    return parse(Hiding, {"method": cell["hide"], "margin": cell.get("margin")})


def randomizing_of(cell: Cell) -> dict[str, Any]:
    """The keywords of `randomize`. A top k is asked of the respondents only by some methods."""
    method, given = cell["randomize"], {it: cell.get(it) for it in ("epsilon", "keep", "max_items")}
    may_seek = method == "auto" and not (given["keep"] or given["max_items"])
    seeks = may_seek or method in survey.TOP_K_METHODS
    return given | {"method": method, "top_k": cell.get("top_k") if seeks else None}


@dataclass(frozen=True)
class _Sample:
    data: str | None = option(text, "A file, or the name of a [dataset.NAME] table.")
    rows: int | None = option(whole(1), "Take the first so many baskets.")
    catalogue: bool = option(switch, "Treat the data's item names as public.", False)


@dataclass(frozen=True)
class Experiment:
    path: Path
    settings: Settings
    cells: list[Cell]
    sources: dict[str, Workload]
    plots: list[Plot]

    @property
    def axes(self) -> list[str]:
        return [axis for axis in AXES if any(axis in cell for cell in self.cells)]

    @property
    def varied(self) -> list[str]:
        return [axis for axis in self.axes if len({cell.get(axis) for cell in self.cells}) > 1]

    @property
    def inputs(self) -> list[Path]:
        return [self.path, *(it.path for it in self.sources.values() if it.path)]


def describe(cell: Mapping[str, Any], axes: Collection[str]) -> str:
    return ", ".join(f"{axis} = {cell[axis]}" for axis in axes if cell.get(axis) is not None)


def read_plan(path: Path, data: Path | None = None, repeats: int | None = None) -> Experiment:
    """Data files are looked for in `data`, or else beside the plan."""
    given = _keyed(read_toml(path))
    with found_in(path):
        refuse_unknown(given, [*AXES, *names_of(Settings), "dataset", "sweep", "plot"])
        settings = parse(Settings, given | ({"repeats": repeats} if repeats else {}), str)
        cells = _cells(given, settings.repeats)
        tables = given.get("dataset", {})
        if not isinstance(tables, dict) or not all(isinstance(it, dict) for it in tables.values()):
            raise InputError("Write each data set as a [dataset.NAME] table.")
        tables = {name: _keyed(table) for name, table in tables.items()}
        sources = {
            name: source_of(name, tables, data or path.parent)
            for name in dict.fromkeys(cell["data"] for cell in cells)
        }
        for cell in cells:
            _check_persons(cell, sources[cell["data"]].persons is not None)
        plan = Experiment(path, settings, cells, sources, [])
        plan.plots.extend(_plot(table, plan) for table in _tables(given, "plot"))
    return plan


def _keyed(table: Mapping[str, Any]) -> dict[str, Any]:
    return {name.replace("-", "_"): value for name, value in table.items()}


def _tables(given: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    tables = given.get(name, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError(f"Write each {name} as a [[{name}]] table.")
    return list(map(_keyed, tables))


def _cells(given: Mapping[str, Any], repeats: int) -> list[Cell]:
    shared = {axis: given[axis] for axis in AXES if axis in given}
    grids = []
    for sweep in _tables(given, "sweep") or [{}]:
        refuse_unknown(sweep, AXES)
        axes = overriding(shared, sweep)
        grids.append({axis: _values(axis, axes[axis]) for axis in AXES if axis in axes})
    runs = repeats * sum(math.prod(map(len, grid.values())) for grid in grids)
    if runs > MAX_RUNS:
        raise InputError(f"That makes {runs:,} runs, over the limit of {MAX_RUNS:,}. Sweep less.")
    cells = (
        _checked(dict(zip(grid, values, strict=True)))
        for grid in grids
        for values in product(*grid.values())
    )
    return list({tuple(cell.items()): cell for cell in cells}.values())


def _values(axis: str, value: Any) -> list[Any]:
    if value == []:
        raise InputError(f"{axis} is an empty list; give it a value, or drop it.")
    return value if isinstance(value, list) else [value]


def _checked(cell: Cell) -> Cell:
    """The cell in one spelling, so that 1% and 0.01 are the same run."""
    try:
        sample, network = parse(_Sample, cell), parse(Network, cell)
        if sample.data is None:
            raise InputError('Name the data, as in data = "retail.dat".')
        changes = _changes(cell)
        cell = {"parties": 1} | cell if changes else cell
        stand_ins = {
            "exact": "epsilon" not in cell,
            "catalogue": ["a"] if sample.catalogue else None,
        }
        job, splitting = parse(Job, cell | stand_ins), parse(Splitting, cell)
        _check_parties(cell, job, splitting)
    except InputError as error:
        message = str(error).replace("--catalogue FILE", "catalogue = true")
        message = message.replace("with `mine`", "with parties = 1")
        message = re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), message)
        message = re.sub(r"\bmethod\b(?= [a-z-]+[;,]| matrix)", "randomize =", message)
        raise InputError(f"{message} (In the cell {describe(cell, cell)}.)") from None
    plain = as_options(job) | as_options(splitting) | as_options(network) | as_options(sample)
    plain |= changes
    return {axis: plain[axis] for axis in AXES if axis in cell or axis == "parties"}


def _changes(cell: Cell) -> dict[str, Any]:
    """The settings of hiding or of randomized response, if the cell has either."""
    for name, (own, others) in _CHANGES.items():
        if name not in cell and (stray := [it for it in own if it in cell]):
            raise InputError(f"{stray[0]} is for runs with {name}; give it that [[sweep]].")
        if name in cell and (stray := [it for it in cell if it not in (name, *own, *others)]):
            raise InputError(f"{name} does not go with {stray[0]}; give each a [[sweep]].")
        if name in cell and parse(Splitting, {"parties": 1} | cell).parties > 1:
            raise InputError(f"{name} is for one site; give it a [[sweep]] with parties = 1.")
    plain = as_options(parse(Changing, cell))
    if "hide" in cell:
        return plain | {"margin": as_options(hiding_of(cell))["margin"]}
    if "randomize" not in cell:
        return {}
    how = as_options(parse(survey.Randomizing, randomizing_of(cell) | {"catalogue": ["a"]}))
    return plain | {it: how.get(it) for it in ("keep", "max_items")}


def _check_parties(cell: Cell, job: Job, splitting: Splitting) -> None:
    check_simulated(splitting.parties, "parties")
    if splitting.parties > 1:
        job.check_parties(splitting.parties)
        splitting.check_layout(job.vertical)
    elif joint := [it for it in JOINT_ONLY if cell.get(it) not in (None, 0, "horizontal")]:
        raise InputError(f"{joint[0]} is for several parties; give it a [[sweep]] of its own.")


def _check_persons(cell: Cell, named: bool) -> None:
    if cell.get("count") == "persons" and not named:
        problem = "To count persons, give the data a [dataset.NAME] table with `person`."
    elif named and cell.get("layout") == "vertical":
        problem = "A vertical cut has no persons; give it a data set without `person`."
    elif named and (changes := [it for it in _CHANGES if it in cell]):
        problem = f"{changes[0]} protects no person; give it a data set without `person`."
    elif named and MECHANISMS[cell.get("mechanism", "auto")].by_basket_only:
        problem = f"{cell['mechanism']} protects no person; give it a data set without `person`."
    else:
        return
    raise InputError(f"{problem} (In the cell {describe(cell, cell)}.)")


def _plot(table: Mapping[str, Any], plan: Experiment) -> Plot:
    with found_in("[[plot]]"):
        refuse_unknown(table, names_of(Plot))
        plot = parse(Plot, table, str)
        if plot.x not in plan.axes or plot.panels not in (None, *plan.axes):
            raise InputError(f"x, and panels if given, must be among {', '.join(plan.axes)}.")
    return plot
