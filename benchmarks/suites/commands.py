"""The commands other than mining, on small and large files, beside `veilmine mine`."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import veilmine
from benchmarks.harness import inputs, secret_rules
from benchmarks.harness.commands import CommandError, command, output
from benchmarks.harness.measure import seconds
from benchmarks.harness.suite import BenchmarkError, Row, Settings, Suite
from veilmine.core.hiding.options import METHODS

SIZES = {"small": 10_000, "large": 500_000}
MINING = {"min_support": "0.01"}
_RULES = 10
_FOR_TABLES = ("oue", "olh", "frapp", "grr")
_IMPORTS = ("numpy, polars", "numpy, polars, grpc, cryptography.x509")


class Tool(NamedTuple):
    label: str
    command: str  # and the function of that name, if there is one
    data: Path | None
    options: dict[str, Any]
    is_right: Callable[[str], bool]  # given what the command printed
    reading: dict[str, str] | None = None  # how the floor reads `data`, if it is a table


def _lines(*files: Path) -> list[list[str]]:
    return sorted(sorted(line.split()) for it in files for line in it.read_text().splitlines())


def _data_tools(size: int, file: Path, folder: Path) -> Iterator[Tool]:
    copy, parts = folder / "generated.dat", folder / "parts"
    shape = {"baskets": size, "items": 3000, "seed": 11, "out": copy}
    yield Tool("", "generate", None, shape, lambda _: len(_lines(copy)) == size)
    yield Tool(
        "", "split", file, {"out": parts}, lambda _: _lines(*parts.glob("*")) == _lines(file)
    )
    yield Tool("", "inspect", file, {}, lambda shown: f"{size:,}" in shown)
    plan = {"baskets": size, "epsilon": 1, **MINING}
    yield Tool("", "preview", None, plan, lambda shown: f"{size // 100:,}" in shown)


def _survey_tools(size: int, file: Path, folder: Path) -> Iterator[Tool]:
    """A table of 8 questions, whose last answer repeats the first; and the baskets."""
    table, reports, out = folder / "table.csv", folder / "reports", folder / "out"
    answers = np.random.default_rng(0).integers(0, 4, (size, 7))
    columns = {f"q{at}": "a" + pl.Series(answers[:, at % 7]).cast(pl.String) for at in range(8)}
    pl.DataFrame(columns).write_csv(table)
    questions = folder / "questions.txt"
    questions.write_text("".join(f"q{q}=a{a}\n" for q in range(8) for a in range(4)))
    shape, items = {"shape": "table"}, {"catalogue": inputs.catalogue(file, folder)}

    def is_complete(_: str) -> bool:
        return len(pl.read_csv(reports / "reports.csv")) == size

    def covers(data: Path, reading: dict[str, str], _: str) -> bool:
        true = veilmine.mine(data, min_count=1, max_length=1, **reading).itemsets
        counts = {json.dumps(it.items): it.count for it in true}
        rows = pl.read_csv(out / "frequencies.csv")["items", "count_low", "count_high"].rows()
        # Twice the intervals: du-zhan's counts all err together, so one run in 20 misses them all.
        near = [abs(counts.get(it, 0) - (low + high) / 2) <= high - low for it, low, high in rows]
        return np.mean(near) > 0.6

    for method, data, options, reading in [
        ("mask", file, items | {"keep": 0.999}, {}),
        ("du-zhan", file, items | {"keep": 0.9}, {}),
        *((it, file, items | {"epsilon": 8}, {}) for it in ("svim", "svsm")),
        *((it, table, {"catalogue": questions, "epsilon": 24}, shape) for it in _FOR_TABLES),
    ]:
        given = options | reading | {"method": method, "out": reports}
        yield Tool(method, "randomize", data, given, is_complete, reading)
        asked = {"min_support": "0.05", "out": out}
        yield Tool(method, "estimate", reports, asked, partial(covers, data, reading), reading)
    drawing = out / "tree.txt"
    asked = {"target": "q7", "out": out}
    yield Tool("grr", "tree", reports, asked, lambda _: "q0" in drawing.read_text(), shape)


def _hiding_tools(_: int, file: Path, folder: Path) -> Iterator[Tool]:
    chosen = secret_rules.drawn(secret_rules.strong(file, **MINING), _RULES)
    secret, out = secret_rules.write(chosen, folder / "secret.csv"), folder / "hidden"

    def is_hidden(_: str) -> bool:
        return set(chosen).isdisjoint(secret_rules.strong(out / "sanitized.dat", **MINING))

    for method in METHODS:
        if method != "ciilm":  # which takes at most 20 items
            options = {"rules": secret, "method": method, "out": out, **MINING}
            options |= {"time_limit": 10} if method in ("ilp", "menon") else {}
            yield Tool(method, "hide", file, options, is_hidden)


GROUPS = {"data": _data_tools, "surveys": _survey_tools, "hiding": _hiding_tools}


def _figures(tool: Tool, baskets: Path, settings: Settings) -> dict[str, object]:
    def check(way: str, shown: Any) -> None:
        if way == "Seconds" and not tool.is_right(shown):
            raise BenchmarkError(f"`{tool.command}` {tool.label} gave a wrong result")

    folder, given = settings.scratch, [tool.data] if tool.data else []
    table = tool.reading and (folder / "table.csv", tool.reading | {"min_support": "0.05"})
    data, options = table or (baskets, MINING)
    ways = {
        "floor": partial(command, folder, "mine", data, **options, out="floor"),
        "Seconds": partial(command, folder, tool.command, *given, **tool.options),
    }
    if tool.command in veilmine.__all__:
        ways["In Python"] = partial(getattr(veilmine, tool.command), *given, **tool.options)
    try:
        times = seconds(ways, settings.repeats, check)
    except CommandError:
        if "time_limit" not in tool.options:
            raise
        return {"Seconds": "no solution"}
    ratio = times["Seconds"] / times.pop("floor")
    return {"In Python": "", **times, "Over the floor": f"{ratio:.1f}×"}


def group(tools: Callable[..., Iterator[Tool]], size: int, settings: Settings) -> Iterator[Row]:
    baskets = inputs.generated(size, 3000, 11)(settings).pooled
    for tool in tools(size, baskets, settings.scratch):
        cells = {"Command": f"`{tool.command}`", "Method": tool.label, "Seconds": ""}
        yield Row(cells | _figures(tool, baskets, settings), table=f"{size:,} records")


def imports(settings: Settings) -> Iterator[Row]:
    ways = {it: partial(output, sys.executable, "-c", f"import {it}") for it in _IMPORTS}
    for modules, took in seconds(ways, settings.repeats).items():
        yield Row({"Modules": modules, "Seconds": took}, table="Imports")


CASES = {
    f"{name}-{label}": partial(group, tools, size)
    for label, size in SIZES.items()
    for name, tools in GROUPS.items()
}
SUITE = Suite(CASES | {"imports": imports}, quick=["data-small", "imports"], repeats=1)
