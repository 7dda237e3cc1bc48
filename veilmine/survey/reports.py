"""Randomized reports with their mechanism, in memory and as a folder."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from veilmine.core.arrays import Ints
from veilmine.core.data.reading.sources import is_path
from veilmine.core.data.reading.text import load
from veilmine.core.errors import InputError, found_in
from veilmine.core.options import Where
from veilmine.core.randomization.mechanisms import unordered
from veilmine.core.randomization.top_k import TopK
from veilmine.results.keywords import public
from veilmine.results.staging import staged
from veilmine.survey.respondent import Randomizer

MECHANISM, REPORTS = "mechanism.json", "reports.csv"


@dataclass(frozen=True, repr=False, eq=False)
class Reports:
    randomizer: Randomizer
    rows: Ints
    reading: str = ""  # how the true records were understood; never saved

    @classmethod
    def collect(cls, randomizer: Randomizer, reports: Iterable[str]) -> "Reports":
        """From what respondents sent. The order of arrival is forgotten."""
        prefix, lines = f"{randomizer.fingerprint}:", []
        for number, report in enumerate(reports, 1):
            if not isinstance(report, str) or not report.startswith(prefix):
                raise InputError(
                    f"Report {number:,} is from a different mechanism, or is no report. "
                    "Leave it out, or estimate it with its own mechanism."
                )
            lines.append("".join(report.removeprefix(prefix).split()))
        table = "\n".join([",".join(_header(randomizer)), *lines, ""]).encode(errors="replace")
        return cls(randomizer, unordered(_parsed("The reports", table, randomizer)))

    @classmethod
    def load(cls, folder: Where) -> "Reports":
        folder = Path(folder)
        for name in (MECHANISM, REPORTS):
            if not os.path.isfile(folder / name):  # noqa: PTH113  # Path's raises if not allowed
                raise InputError(f"{folder} has no {name}. Name a folder that `randomize` wrote.")
        text = load(folder / MECHANISM, "utf-8").content
        with found_in(folder / MECHANISM):
            randomizer = Randomizer.from_json(text)
        return cls(randomizer, _parsed(str(folder / REPORTS), folder / REPORTS, randomizer))

    @public()
    def save(self, folder: Where, inputs: Collection[Path] = ()) -> None:
        with staged(Path(folder), inputs) as scratch:
            (scratch / MECHANISM).write_text(self.randomizer.to_json(), encoding="utf-8")
            table = pl.DataFrame(self.rows, _header(self.randomizer), orient="row")
            table.write_csv(scratch / REPORTS)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<Reports: {len(self):,} by {self.randomizer!r}>"


def gathered(*sources: Any) -> Reports:
    """All that these folders and `Reports` hold."""
    folders = [Path(it).resolve() for it in sources if is_path(it)]
    if len(set(folders)) < len(folders):
        raise InputError("A folder is named twice, which would count its reports twice; drop one.")
    parts = [Reports.load(it) if is_path(it) else it for it in sources]
    if not parts or not all(isinstance(it, Reports) for it in parts):
        raise InputError("Give a folder that `randomize` wrote, or Reports; see Reports.collect.")
    first, *others = parts
    if not others:
        return first
    if isinstance(first.randomizer.mechanism, TopK):
        raise InputError("Each run of svim or svsm asks its own questions; estimate one alone.")
    if any(it.randomizer.fingerprint != first.randomizer.fingerprint for it in others):
        raise InputError(
            "The reports come from different mechanisms. Estimate them apart, or randomize "
            "with the same catalogue, method and ε."
        )
    return Reports(first.randomizer, np.concatenate([it.rows for it in parts]))


def files_of(*sources: object) -> list[Path]:
    """Those that `gathered` reads."""
    return [Path(it, name) for it in sources if is_path(it) for name in (MECHANISM, REPORTS)]


def _header(randomizer: Randomizer) -> list[str]:
    """It ties the reports to their mechanism."""
    width = len(randomizer.mechanism.bounds)
    return [f"m{randomizer.fingerprint}_{column}" for column in range(1, width + 1)]


def _parsed(name: str, source: Path | bytes, randomizer: Randomizer) -> Ints:
    header = _header(randomizer)
    damaged = "Restore the reports, or leave out those that are damaged."
    try:
        table = pl.read_csv(source, schema_overrides=dict.fromkeys(header, pl.Int64), glob=False)
    except (pl.exceptions.PolarsError, OSError):
        table = None
    if table is not None and table.columns == header:
        rows = table.fill_null(-1).to_numpy()
    elif isinstance(source, Path) and header[0] not in load(source).head(200):
        raise InputError(
            f"{name} holds reports from a different mechanism than the {MECHANISM} beside it. "
            "Keep the two files of one run together."
        )
    else:
        raise InputError(f"{name}: expected rows of {len(header)} whole numbers. {damaged}")
    if not len(rows):
        raise InputError(f"{name}: there are none. Collect some first.")
    if (wrong := (rows < 0) | (rows >= randomizer.mechanism.bounds)).any():
        row = int(wrong.any(axis=1).argmax()) + 1
        raise InputError(f"{name}: this mechanism cannot have made report {row:,}. {damaged}")
    return rows
