"""`perturb`, for Python callers and the command line alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from veilmine.core.arrays import Floats, Ints
from veilmine.core.data.options import Reading
from veilmine.core.data.reading.whole import as_numbers, read_columns
from veilmine.core.errors import InputError, LimitError
from veilmine.core.meter import Meter, Progress
from veilmine.core.options import Where, declared, parse
from veilmine.core.perturbation import additive, geometric
from veilmine.core.perturbation.options import Perturbing
from veilmine.core.version import VERSION
from veilmine.perturbation import tables
from veilmine.results.keywords import public
from veilmine.results.report.wording import counted
from veilmine.results.staging import checked_output, staged, write_json

FORMAT_VERSION = 1
TABLE, DESCRIPTION = "perturbed.csv", "perturbation.json"
MAX_COLUMNS = 2000
MAX_NOISY_CELLS = 20_000_000


class Recovery(NamedTuple):
    """What the attack got back of one column."""

    column: str
    spread: float  # the standard deviation, which is the error of guessing the mean
    error: float  # root mean square
    recovered: float  # the share of the variance: 1 - (error / spread)², and at least 0


@dataclass(frozen=True, eq=False, repr=False)
class Perturbed:
    """`table` and `description` are for publishing. The rest is for the data's owner alone."""

    table: pl.DataFrame
    description: dict[str, Any]
    left_out: Sequence[str]
    order: Ints  # for each row of `table`, its index in the data
    attack: Sequence[Recovery]
    known: int | None  # rows that the attack was given
    distortion: float | None  # the median relative change of a distance between rows
    _inputs: Sequence[Path]

    @property
    def recovered(self) -> float:
        """The mean over the columns that vary."""
        return float(np.mean([it.recovered for it in self.attack if it.spread] or [1]))

    @public()
    def save(self, out: Where) -> None:
        with staged(Path(out), self._inputs) as scratch:
            tables.write(self.table, scratch / TABLE)
            write_json(self.description, scratch / DESCRIPTION)


@public(declared(Perturbing) | tables.READING)
def perturb(data: Any, *, progress: Progress | None = None, **options: Any) -> Perturbed:
    """Add noise to a table's numeric columns, rotate them or project them, and attack the result.

    Keywords are the command's options. This is not differential privacy.
    """
    how = parse(Perturbing, options | {"sigma": tables.as_pairs(options.get("sigma"))})
    out, meter = checked_output(options).out, Meter(progress)
    chosen = how.columns and (*how.columns, *how.unchanged)
    with meter.phase("read"):
        frame, left_out = read_columns(data, parse(Reading, options | {"columns": chosen}))
        order = tables.secret_order(len(frame))
        unchanged = [tables.column_named(it, frame.columns, "--unchanged") for it in how.unchanged]
        names = [name for name in frame.columns if name not in unchanged]
        _check_size(len(frame), len(names), how)
        true = np.column_stack([_numbers(frame[name], how) for name in names])[order]
    run = _additive if how.method == "additive" else _geometric
    made = run(true, names, how, meter)
    if taken := set(made.names) & set(unchanged):
        raise InputError(f"A new column is called {min(taken)!r}. Rename the unchanged one.")
    columns = [
        pl.Series(*it, nan_to_null=True) for it in zip(made.names, made.table.T, strict=True)
    ]
    description = {
        "format_version": FORMAT_VERSION,
        "veilmine": VERSION,
        "method": how.method,
        "differentially_private": False,
        "rows": len(frame),
        "perturbed": names,
        "unchanged": list(dict.fromkeys(unchanged)),
        "distribution": how.distribution,
        **made.facts,
    }
    result = Perturbed(
        pl.DataFrame(columns + [frame[name][order] for name in description["unchanged"]]),
        description,
        left_out,
        order,
        made.attack,
        made.known,
        made.distortion,
        tables.files_in(data),
    )
    if out:
        with meter.phase("write"):
            result.save(out)
    return result


class _Made(NamedTuple):
    names: list[str]
    table: Floats
    facts: dict[str, Any]  # which are published
    attack: list[Recovery]
    known: int | None = None
    distortion: float | None = None


def _additive(true: Floats, names: list[str], how: Perturbing, meter: Meter) -> _Made:
    given = {tables.column_named(name, names, "--sigma"): it for name, it in how.sigmas.items()}
    sigmas = [
        given.get(name) or _sigma(how.relative_noise * spread, f"The column {name!r}")
        for name, spread in zip(names, _spreads(true), strict=True)
    ]
    laplace = how.distribution == "laplace"
    with meter.phase("perturb"):
        pairs = zip(true.T, sigmas, strict=True)
        published = np.column_stack([additive.noisy(*it, laplace) for it in pairs])
    with meter.phase("attack"):
        attack = _scored(names, true, additive.spectral_filter(published, np.array(sigmas)))
    whole = (np.nan_to_num(true) % 1 == 0).all(axis=0).tolist()
    return _Made(names, published, {"sigma": sigmas, "whole_numbers": whole}, attack)


def _geometric(true: Floats, names: list[str], how: Perturbing, meter: Meter) -> _Made:
    (rows, width), means, spreads = true.shape, true.mean(axis=0), _spreads(true)
    known = how.known or min(width + 1, rows // 2)
    if known >= rows:
        raise InputError(f"--known must be fewer than the {rows:,} rows.")
    if not spreads.any():
        raise InputError("All rows are the same, so there is nothing to publish.")
    scales = np.where(how.unscaled | (spreads == 0), 1, spreads)
    centred = (true - means) / scales
    table, sigma = true if how.unscaled else centred, 0.0
    with meter.phase("perturb"):
        if how.method == "rotation":
            published, prefix = geometric.rotated(table), "rotated"
        else:
            published, prefix = geometric.projected(table, _dimensions(width, how)), "projected"
        if how.relative_noise:
            spread = math.sqrt(published.var(axis=0).mean())
            sigma = _sigma(how.relative_noise * spread, "The table")
            published = additive.noisy(published, sigma, how.distribution == "laplace")
    with meter.phase("attack"):
        attacks = (
            _scored(names, true[known:], means + scales * estimate[known:], spreads)
            for estimate in geometric.known_record_estimates(published, centred[:known])
        )
        attack = max(attacks, key=lambda found: sum(it.recovered for it in found if it.spread))
    return _Made(
        [f"{prefix}{at + 1}" for at in range(published.shape[1])],
        published,
        {"sigma": [sigma] * published.shape[1], "standardised": not how.unscaled},
        attack,
        known,
        geometric.distortion(table, published),
    )


def _dimensions(width: int, how: Perturbing) -> int:
    return how.dimensions or -(-width // 2)


def _check_size(rows: int, width: int, how: Perturbing) -> None:
    least = 1 if how.method == "additive" else 2
    if width < least or rows < 3:
        raise InputError(
            f"--method {how.method} needs at least 3 rows and {counted(least, 'column')} to "
            f"perturb. The data has {counted(rows, 'row')} and {counted(width, 'such column')}."
        )
    if (how.dimensions or 0) >= width:
        raise InputError(f"--dimensions must be fewer than the {width:,} columns to perturb.")
    if width > MAX_COLUMNS:
        raise LimitError(f"At most {MAX_COLUMNS:,} columns are perturbed. Choose with --columns.")
    cells = rows * (_dimensions(width, how) if how.method == "projection" else width)
    if how.relative_noise and cells > MAX_NOISY_CELLS:
        raise LimitError(
            f"Noise is drawn for at most {MAX_NOISY_CELLS:,} cells; these are {cells:,}. Use fewer "
            "rows or columns."
        )


def _numbers(texts: pl.Series, how: Perturbing) -> Floats:
    numbers = as_numbers(texts)
    wrong = texts.is_not_null() & ~(numbers.abs() < 1e100).fill_null(False)
    if wrong.any():
        row = wrong.arg_true()[0]
        raise InputError(
            f"The column {texts.name!r} holds {texts[row][:60]!r} in row {row + 1:,}, but only "
            "plain numbers such as 1234.5 can be perturbed. Choose columns with --columns, leave "
            "this one out with --private, publish it with --unchanged, or list the value in "
            "--missing."
        )
    if numbers.null_count() == len(numbers):
        raise InputError(f"The column {texts.name!r} is empty. Leave it out with --private.")
    if numbers.has_nulls() and how.method != "additive":
        raise InputError(
            f"The column {texts.name!r} is blank in row {numbers.is_null().arg_true()[0] + 1:,}, "
            f"and --method {how.method} needs whole rows. Fill it, or remove the row or column."
        )
    return numbers.to_numpy()


def _spreads(table: Floats) -> Floats:
    """Exactly zero for a constant column, whose mean may be rounded."""
    return np.asarray(np.nanstd(table - np.nanmin(table, axis=0), axis=0))


def _sigma(exact: float, owner: str) -> float:
    """Rounded up to three digits: it is published, and in full it would be an exact statistic."""
    if exact < 1e-100:
        raise InputError(
            f"{owner} does not vary, so it would get no noise. Leave it out with --private, or "
            "give --sigma."
        )
    return float(Context(3, ROUND_CEILING).create_decimal(f"{exact:.12g}"))


def _scored(
    names: list[str], true: Floats, estimate: Floats, spreads: Floats | None = None
) -> list[Recovery]:
    spreads = _spreads(true) if spreads is None else spreads
    errors = np.sqrt(np.nanmean((estimate - true) ** 2, axis=0))
    return [
        Recovery(name, spread, error, max(0, 1 - (error / spread) ** 2) if spread else 1)
        for name, spread, error in zip(names, spreads.tolist(), errors.tolist(), strict=True)
    ]
