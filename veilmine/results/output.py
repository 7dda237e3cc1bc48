"""A result as files. Names appear only inside JSON arrays, so no cell can start a formula."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import polars as pl

from veilmine.core.arrays import Bools, Ints, blocks
from veilmine.core.errors import LimitError
from veilmine.core.mining.itemsets import Itemsets
from veilmine.core.mining.views import released_items
from veilmine.core.options import parse
from veilmine.core.threads import in_threads
from veilmine.results.findings import Findings
from veilmine.results.options import Output
from veilmine.results.report.page import page
from veilmine.results.report.wording import counted
from veilmine.results.run_record import run_record
from veilmine.results.spreadsheet import in_json
from veilmine.results.staging import staged, write_json
from veilmine.results.tables import Columns, Spell

_ROWS = 1 << 17  # written at a time
_SAMPLES, _SAMPLE = 8, 1024  # runs of rows that a table's size is judged from
_MOST_FIGURES = 1200  # bytes in a row, apart from its names

Frames = Iterator[pl.DataFrame]
Table = tuple[int, Callable[[slice], Columns]]  # its length, and its columns for some rows


def save(result: Findings, folder: Path, format: str) -> None:
    format = parse(Output, {"format": format}).format
    limit = float(result.job.max_gigabytes)
    spelled = result.tables.spelled(partial(spelling, format))
    if format == "csv":
        spelled = replace(spelled, spread=_as_text)
    tables: dict[str, Table] = {
        f"itemsets.{format}": (len(result.itemsets), spelled.itemsets),
        f"rules.{format}": (len(result.rules), spelled.rules),
    }
    write = _WRITERS.get(format) or partial(_write_spmf, itemsets=result.release.itemsets)
    with staged(folder, result.inputs) as scratch:
        if _most_bytes(result) > limit * 10**9:
            itemsets, rules = (_size(it, write, scratch / name) for name, it in tables.items())
            _check_size(result, itemsets, rules, limit)
        for name, (length, columns) in tables.items():
            # An empty table still has its columns.
            write(_frames(columns, blocks(max(1, length), _ROWS)), scratch / name)
        write_json(run_record(result, list(tables)), scratch / "run.json")
        (scratch / "report.html").write_bytes(page(result).encode())


def _most_bytes(result: Findings) -> int:
    """A bound that costs nothing. An escaped character takes 7 bytes, and an owner about 64."""
    found = result.release.itemsets
    item = 7 * max(map(len, found.names), default=0) + 80
    return (len(result.itemsets) + len(result.rules)) * (_MOST_FIGURES + len(found.levels) * item)


def _size(table: Table, write: Callable[[Frames, Path], None], path: Path) -> float:
    """In gigabytes, from writing a few evenly spaced runs of its rows."""
    length, columns = table
    step = max(_SAMPLE, length // _SAMPLES)
    starts = range(step // 2 if step > _SAMPLE else 0, max(1, length), step)
    frames = list(_frames(columns, (slice(it, it + _SAMPLE) for it in starts)))
    write(iter(frames), path)
    return path.stat().st_size * length / max(1, sum(map(len, frames))) / 1e9


def _check_size(result: Findings, itemsets: float, rules: float, limit: float) -> None:
    if itemsets + rules <= limit:
        return
    job = result.job
    remedies = {
        "--top-rules 100000": rules > itemsets and len(result.rules) > 100_000,
        "--max-q 0.05": rules > itemsets and not job.max_q,
        "--max-consequent 1": rules > itemsets and job.max_consequent != 1,
        "--only-antecedent or --only-consequent": not (job.only_antecedent and job.only_consequent),
        "--closed": not (job.closed or job.maximal),
        "--max-length 3": len(result.release.itemsets.levels) > 3,
        "a higher threshold": True,
    }
    raise LimitError(
        f"The files would take about {itemsets + rules:.3g} GB, for "
        f"{counted(len(result.rules), 'rule')} and {counted(len(result.itemsets), 'itemset')}, so "
        f"nothing was written. These would make them smaller: "
        f"{'; '.join(compress(remedies, remedies.values()))}. "
        f"Or raise --max-gigabytes from {limit:g}."
    )


def spelling(format: str, itemsets: Itemsets, names: Sequence[str]) -> Spell:
    """Every itemset as the format shows it, by id: spelled once, however many rules use it."""
    if format == "csv":
        names = [in_json(name).replace('"', '""') for name in names]
    elif format == "spmf":
        names = list(map(str, np.cumsum(_is_released(itemsets))))
    words = pl.Series(names, dtype=pl.String)
    levels = [
        words.gather(items.ravel()).reshape(items.shape).arr.to_list() for items in itemsets.by_name
    ]
    lists = pl.concat([pl.Series(dtype=pl.List(pl.String)), *levels], rechunk=True)
    if format == "csv":
        return ('"[' + lists.list.join(", ") + ']"').gather
    return (lists.list.join(" ") if format == "spmf" else lists).gather


def _is_released(itemsets: Itemsets) -> Bools:
    """For each item in order of name, whether a reported itemset holds it."""
    released = np.zeros(len(itemsets.names), bool)
    for ranks in itemsets.by_name[:1]:
        released[ranks[released_items(itemsets)]] = True
    return released


def _frames(columns: Callable[[slice], Columns], runs: Iterable[slice]) -> Frames:
    return in_threads(lambda rows: pl.DataFrame(columns(rows)), runs)


def _as_text(figures: Columns, rows: Ints | None) -> Columns:
    """Writing numbers is most of a large run's time, so those that rules share are written once."""
    if rows is None:
        return figures
    lines = pl.DataFrame(figures).write_csv(include_header=False).splitlines()
    return {",".join(figures): pl.Series(lines, dtype=pl.String).gather(rows)}


def _write_csv(frames: Frames, path: Path) -> None:
    with path.open("wb") as file:
        for number, frame in enumerate(frames):
            frame.write_csv(file, include_header=number == 0, quote_style="never")  # as spelled


def _write_json(frames: Frames, path: Path) -> None:
    with path.open("wb", buffering=0) as file:
        for frame in frames:
            start = file.tell()
            frame.write_json(file)
            if start:  # make one array of two, by writing over the "][" between them
                os.pwrite(file.fileno(), b",\n", start - 1)
        file.write(b"\n")


def _write_parquet(frames: Frames, path: Path) -> None:
    pl.concat(frames).write_parquet(path)


def _write_spmf(frames: Frames, path: Path, itemsets: Itemsets) -> None:
    """SPMF's items are numbers; its header lines give their names."""
    names = compress(sorted(itemsets.names), _is_released(itemsets))
    with path.open("wb") as file:
        file.write(b"@CONVERTED_FROM_TEXT\n")
        for number, name in enumerate(names, 1):
            file.write(f"@ITEM={number}={' '.join(name.splitlines())}\n".encode())
        for frame in frames:
            if "items" in frame.columns:
                line = pl.format("{} #SUP: {}", "items", "count")
            else:
                fields = ("antecedent", "consequent", "count", "confidence", "lift")
                line = pl.format("{} ==> {} #SUP: {} #CONF: {} #LIFT: {}", *fields)
            frame.select(line).write_csv(file, include_header=False)


_WRITERS = {"csv": _write_csv, "json": _write_json, "parquet": _write_parquet}
