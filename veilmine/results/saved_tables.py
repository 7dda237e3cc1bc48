"""The itemsets in a saved result's files, in any format that `save` has written."""

import io
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from veilmine.core.errors import InputError
from veilmine.core.mining.assembly import Counted, assemble
from veilmine.core.mining.itemsets import Itemsets
from veilmine.results.intervals import Z95

_NAMES = pl.List(pl.String)
_SPMF_LINE = r"^(?<left>[\d ]+?)(?: ==> (?<right>[\d ]+?))? #SUP: (?<count>\d+)(?: #CONF: (?<confidence>\S+) #LIFT: (?<lift>\S+))?"  # noqa: E501
_ITEMSETS: dict[str, Any] = {"items": _NAMES, "count": pl.Int64}
_INTERVAL: dict[str, Any] = {"count_low": pl.Int64, "count_high": pl.Int64}
_RULES: dict[str, Any] = {"antecedent": _NAMES, "consequent": _NAMES, "count": pl.Int64}
_RULES |= {"confidence": pl.Float64, "lift": pl.Float64}


def lacks_errors(path: Path, record: Mapping[str, Any]) -> bool:
    """0.1.0 kept them only as intervals, which SPMF has no place for. A later copy has null."""
    if "standard_errors" not in record:
        return bool(record["privacy"]) and path.suffix == ".spmf"
    return bool(record["privacy"]) and record["standard_errors"] is None


def read_itemsets(path: Path, record: Mapping[str, Any], is_noisy: bool) -> pl.DataFrame:
    """With the columns items, count and error."""
    errors = record.get("standard_errors")
    if lacks_errors(path, record):  # any count could be anything, so no test will pass
        errors = [max(1, record["transactions"])] * record["itemsets"]
    has_intervals = is_noisy and errors is None
    table = _read(path, _ITEMSETS | (_INTERVAL if has_intervals else {}), record["itemsets"])
    if table["items"].is_duplicated().any():
        raise changed(path, "it lists an itemset twice")
    if table["count"].is_between(0, record["transactions"]).not_().any() and not is_noisy:
        raise changed(path, "a count is under 0, or over the number of baskets")
    if has_intervals:  # whose ends were rounded outwards, and cut off at 0
        count = pl.col("count")
        margin = pl.max_horizontal(pl.col("count_high") - count, count - pl.col("count_low"))
        # Just under the margin, so that it is not rounded outwards a second time.
        return table.select("items", "count", error=margin / Z95 * (1 - 1e-12))
    if errors is not None:  # in the order that the rows were written, which a user may change
        length = pl.col("items").list.len()
        table = table.sort(-pl.col("count"), length, pl.col("items").list.sort())
    return table.with_columns(
        error=pl.lit(0.0) if errors is None else pl.Series(errors, dtype=pl.Float64)
    )


def read_rules(path: Path, record: Mapping[str, Any]) -> pl.DataFrame:
    return _read(path, _RULES, record["rules"])


def with_sides(itemsets: pl.DataFrame, path: Path, record: Mapping[str, Any]) -> pl.DataFrame:
    """And the sides of the saved rules, whose counts follow from confidence and lift.

    Their errors were not kept, so each takes the largest that was.
    """
    rules, error = read_rules(path, record), itemsets["error"].max()
    counts = {
        "antecedent": pl.col("count") / pl.col("confidence"),
        "consequent": pl.col("confidence") * record["transactions"] / pl.col("lift"),
    }
    sides = [
        rules.select(items=side, count=count.round().cast(pl.Int64)).with_columns(
            error=pl.lit(error, pl.Float64)
        )
        for side, count in counts.items()
    ]
    return pl.concat([itemsets, *sides]).unique("items", keep="first")


def as_tree(table: pl.DataFrame) -> Itemsets:
    names = table["items"].explode().drop_nulls().unique().sort()
    tables: list[Counted] = []
    for _, own in table.group_by(pl.col("items").list.len().alias("length")):
        items = own["items"].explode().cast(pl.Enum(names)).to_physical().to_numpy()
        items = items.astype(np.int64).reshape(len(own), -1)
        tables.append((items, own["count"].to_numpy(), own["error"].to_numpy()))
    return assemble(names.to_list(), tables)


def _read(path: Path, columns: Mapping[str, Any], rows: int) -> pl.DataFrame:
    try:
        table = _READERS[path.suffix](path, columns) if rows else pl.DataFrame(schema=columns)
        table = table.select(pl.col(name).cast(kind) for name, kind in columns.items())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or 'it is missing'}.") from None
    except (pl.exceptions.PolarsError, ValueError, KeyError):
        raise changed(path, f"its columns {', '.join(columns)} cannot be read") from None
    table = table.filter(~pl.all_horizontal(pl.all().is_null()))
    if len(table) != rows:
        raise changed(path, f"it has {len(table):,} rows, where run.json says {rows:,}")
    lists = [table[name] for name, kind in columns.items() if kind == _NAMES]
    is_empty = any(
        (it.list.drop_nulls().list.n_unique() < it.list.len().clip(1)).any() for it in lists
    )
    if is_empty or any(it.has_nulls() for it in table):
        raise changed(path, "a cell is empty or malformed")
    return table.with_columns(it.list.sort() for it in lists)


def changed(path: Path, how: str) -> InputError:
    return InputError(f"{path} is not as veilmine wrote it: {how}. Use the original file.")


def _read_csv(path: Path, columns: Mapping[str, Any]) -> pl.DataFrame:
    with path.open("rb") as file:  # a path would be taken for a pattern
        table = pl.read_csv(file, columns=list(columns), infer_schema=False)
    lists = [name for name, kind in columns.items() if kind == _NAMES]
    return table.with_columns(pl.col(lists).str.json_decode(_NAMES))


def _read_json(path: Path, columns: Mapping[str, Any]) -> pl.DataFrame:
    return pl.read_json(io.BytesIO(path.read_bytes()), schema=dict(columns))


def _read_parquet(path: Path, columns: Mapping[str, Any]) -> pl.DataFrame:
    with path.open("rb") as file:
        return pl.read_parquet(file, columns=list(columns))


def _read_spmf(path: Path, columns: Mapping[str, Any]) -> pl.DataFrame:
    text = path.read_text(encoding="utf-8")
    names = dict(re.findall(r"^@ITEM=(\d+)=(.*)$", text, re.MULTILINE))
    times = Counter(names.values())  # two may have differed only in a line break
    names = {at: name if times[name] == 1 else f"{name} ({at})" for at, name in names.items()}
    lines = pl.Series(text.split("\n"))
    table = lines.filter(~lines.str.starts_with("@")).str.extract_groups(_SPMF_LINE).struct.unnest()
    left, right = (
        pl.col(side).str.split(" ").list.eval(pl.element().replace_strict(names))
        for side in ("left", "right")
    )
    if "items" in columns:
        return table.with_columns(items=left)
    return table.with_columns(antecedent=left, consequent=right)


_READERS = {".csv": _read_csv, ".json": _read_json, ".parquet": _read_parquet, ".spmf": _read_spmf}
