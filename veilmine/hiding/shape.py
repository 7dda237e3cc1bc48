"""A sanitised database, written in the shape that its source had.

The file is built from the baskets alone. A column that was not mined is never copied, since it
could be private, or give a deleted item away by its price or description.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from veilmine.core.data import layout, reader, writer
from veilmine.core.data.basket_file import EMPTY_BASKET
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.dataset import Dataset
from veilmine.core.data.keys import BETWEEN_PARTS
from veilmine.core.data.options import Reading
from veilmine.core.data.sources import is_path
from veilmine.core.data.table_file import open_table
from veilmine.core.data.text import load
from veilmine.core.errors import InputError, JobError
from veilmine.core.hiding.sanitize import UNKNOWN, Database
from veilmine.core.hiding.workspace import check_size, columns_of

_KINDS = ("long", "matrix", "table")
_NOT_TEXT = (".parquet", ".xlsx", ".xls", ".json", ".jsonl", ".gz", ".zip", ".sqlite", ".db")


@dataclass(frozen=True, repr=False)
class Shape:
    kind: str  # as --shape names it
    suffix: str = ".csv"
    separator: str = ","
    header: Sequence[str] = ()  # the source's columns, for their order
    headed: bool = True
    key: Sequence[str] = ()
    item: str = "item"
    keys: Sequence[bytes] | None = None  # without them, baskets are numbered

    @classmethod
    def of(cls, source: Any, reading: Reading, dataset: Dataset, real_rows: bool) -> "Shape":
        """A private key is not published, and generated rows belong to no real key."""
        kind = next((it for it in _KINDS if dataset.description.startswith(it)), "baskets")
        private = set(map(str.casefold, reading.private))
        key = [name for name in reading.key if name.casefold() not in private]
        keys = dataset.keys if real_rows and len(key) == len(reading.key) else None
        if keys is None:
            key = key if len(reading.key) == len(key) == 1 else ["basket"] * bool(reading.key)
        shape = cls(kind, key=key, item=reading.item or "item", keys=keys)
        path = Path(source) if is_path(source) else Path()
        if not path.is_file() or path.suffix.lower() in _NOT_TEXT:
            return replace(shape, suffix=".parquet") if path.suffix == ".parquet" else shape
        if kind == "baskets":
            marks = (it for it in layout.MARKS + " " if layout.name_of(it) in dataset.description)
            return replace(
                shape, suffix=path.suffix, separator=reading.separator or next(marks, ",")
            )
        table = open_table(load(path, reading.encoding), reading)
        return replace(
            shape,
            suffix=path.suffix,
            separator=table.separator,
            header=table.header,
            headed=table.headed,
        )

    def write(self, database: Database, path: Path) -> None:
        if self.kind == "baskets":
            expected, reading = self._write_baskets(database.published, path)
        else:
            expected, reading = self._write_table(database, path)
        back = reader.read(path, reading).baskets.over(expected.names)
        if not all(
            map(np.array_equal, (back.offsets, back.items), (expected.offsets, expected.items))
        ):
            raise JobError(
                f"The result cannot be written as {self.kind} without changing its baskets. "
                "Convert the data to a basket file with `veilmine split --parties 1`, and use that."
            )

    def _write_baskets(self, baskets: Baskets, path: Path) -> tuple[Baskets, Reading]:
        if self.separator == "," and path.suffix.lower() == ".csv":
            writer.write(baskets, path)
            return baskets, Reading()
        fields = _fields(pl.Series(baskets.names, dtype=pl.String), self.separator)
        lines = _grouped(baskets, fields).list.join(self.separator).fill_null(EMPTY_BASKET)
        _save(lines, path)
        return baskets, Reading(shape="baskets", separator=self.separator)

    def _write_table(self, database: Database, path: Path) -> tuple[Baskets, Reading]:
        expected, keys = database.certain, self._key_columns(len(database.certain))
        if self.kind == "long":
            expected = database.published
            items = _grouped(expected, pl.Series(expected.names, dtype=pl.String))
            frame = pl.DataFrame({**keys, self.item: items}).explode(self.item)
        else:
            cells = _matrix(database) if self.kind == "matrix" else self._attributes(database)
            frame = pl.DataFrame(cells | keys)
        place = {name.casefold(): at for at, name in enumerate(self.header)}
        order = sorted(frame.columns, key=lambda name: place.get(name.casefold(), -1))
        frame = pl.DataFrame([frame[name] for name in order])
        # Without some of the source's columns, c1, c2, ... would name others.
        headed = self.headed or order != list(self.header)
        if path.suffix == ".parquet":
            frame.write_parquet(path)
        else:
            rows = pl.concat([pl.DataFrame({it: [it] for it in order}).head(headed), frame])
            quoted = (_fields(column.fill_null(""), self.separator) for column in rows)
            _save(pl.select(pl.concat_str(quoted, separator=self.separator)).to_series(), path)
        offered = [name for name in order if name not in keys]
        return expected, Reading(
            shape=self.kind,
            key=tuple(keys),
            item=self.item if self.kind == "long" else None,
            columns=tuple(offered),
            missing=(UNKNOWN,) if database.blocked and self.kind != "long" else (),
            separator=None if path.suffix == ".parquet" else self.separator,
            no_header=not headed,
        )

    def _key_columns(self, size: int) -> dict[str, pl.Series]:
        if self.keys is None:
            return dict.fromkeys(self.key, pl.int_range(1, size + 1, eager=True).cast(pl.String))
        parts = pl.Series(self.keys, dtype=pl.Binary).cast(pl.String).str.split(BETWEEN_PARTS)
        return {name: parts.list.get(at) for at, name in enumerate(self.key)}

    def _attributes(self, database: Database) -> dict[str, pl.Series]:
        """A deleted value leaves its cell blank."""
        baskets, columns = database.possible, [it for it in self.header if "=" in it]
        owners = [
            next((it for it in columns if name.startswith(it + "=")), name.partition("=")[0])
            for name in baskets.names
        ]
        values = pl.Series(
            [name[len(it) + 1 :] for name, it in zip(baskets.names, owners, strict=True)]
        )
        distinct, column_of = np.unique(owners, return_inverse=True)
        columns = distinct.tolist()
        codes = np.full((len(columns), len(baskets)), -1)
        codes[column_of[baskets.items], baskets.entry_rows()] = baskets.items
        if np.count_nonzero(codes >= 0) < len(baskets.items):
            raise InputError(
                "This method would give a cell of the table two values. "
                "Choose a --method that only deletes, such as the default."
            )
        for name, blocked in database.blocked.items():
            codes[column_of[baskets.names.index(name)], blocked] = len(values)
        values = pl.concat([values, pl.Series([UNKNOWN, None])])
        cells = {
            name: values.gather(it % len(values)) for name, it in zip(columns, codes, strict=True)
        }
        if not self.key and (codes < 0).all(axis=0).any():
            raise InputError(
                "Sanitising leaves a row of the table blank, which would no longer count as a "
                "basket. Add a column of row numbers, and name it in --key."
            )
        return cells


def _matrix(database: Database) -> dict[str, pl.Series]:
    baskets, marks = database.certain, pl.Series(["0", "1", UNKNOWN])
    check_size(len(baskets), len(baskets.names))
    codes = columns_of(baskets, baskets.names).view(np.int8)
    for name, blocked in database.blocked.items():
        codes[baskets.names.index(name), blocked] = 2
    return dict(zip(baskets.names, map(marks.gather, codes), strict=True))


def _grouped(baskets: Baskets, words: pl.Series) -> pl.Series:
    """Each basket's words as a list, or null if it is empty."""
    lengths = pl.Series(baskets.lengths)
    entries = pl.DataFrame({"row": baskets.entry_rows(), "word": words.gather(baskets.items)})
    lists = entries.set_sorted("row").group_by("row", maintain_order=True).agg("word")["word"]
    return lists.gather(((lengths > 0).cum_sum().cast(pl.Int64) - 1).set(lengths == 0, None))


def _fields(values: pl.Series, separator: str) -> pl.Series:
    """A space before what looks like a formula keeps it text, and is trimmed on reading."""
    values = values.str.replace(r"\A[=+@-]", " $0")
    special = values.str.contains(rf'[,;|"\t\n\x{{{ord(separator):x}}}]|\A[ #]')
    return ('"' + values.str.replace_all('"', '""') + '"').zip_with(special, values)


def _save(lines: pl.Series, path: Path) -> None:
    body = lines.str.join("\n").item() + "\n"
    path.write_text(body, "ascii" if body.isascii() else "utf-8-sig", newline="")
