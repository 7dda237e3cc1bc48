"""From a table's cells to baskets: long tables, attribute tables and matrices.

Only the key, the person and the offered columns are taken, so no other can reach an item.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from veilmine.core.arrays import Ints, keep_entries
from veilmine.core.data import layout
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.keys import Rows, identified
from veilmine.core.data.options import Reading
from veilmine.core.data.vocabulary import numbered
from veilmine.core.errors import InputError

_YES, _NO = ("true", "t", "yes", "y", "x"), ("false", "f", "no", "n")


@dataclass(frozen=True, repr=False)
class Cells:
    keys: list[pl.Series]  # tidied
    values: pl.Series  # distinct and sorted
    codes: Ints  # by row and column: an index of `values`, or -1 for nothing


class Table(Protocol):
    """A source with named columns."""

    @property
    def name(self) -> str: ...

    @property
    def header(self) -> list[str]: ...

    def place(self, name: str, flag: str) -> int:
        """Where the one column is that `flag` names."""

    def cells(self, keys: list[int], values: list[int]) -> Cells: ...


def read_table(table: Table, reading: Reading, keyed: bool) -> Rows:
    keys = [table.place(name, "--key") for name in reading.key]
    person = [table.place(reading.person, "--person")] if reading.person else []
    offered = _offered(table, reading, keys, person)
    cells, columns = table.cells(keys + person, offered), [table.header[at] for at in offered]
    details = [f"key {' + '.join(reading.key)}"] if keys else []
    try:
        if reading.shape == "matrix":
            _refuse_row_labels(cells, columns[0], reading)
            rows, kind = _matrix(cells, columns), "matrix"
        elif reading.shape == "table":
            rows, kind = _attributes(cells, columns), "table of column=value items"
        else:
            rows, kind = _long(cells), "long table"
            details.append(f"item {reading.item}")
        if person:
            details.append(f"person {reading.person}")
        parts = dict(zip(reading.key, cells.keys[: len(keys)], strict=True))
        persons = cells.keys[-1] if person else None
        return identified(rows, ", ".join([kind, *details]), parts, persons, reading, keyed)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None


def _offered(table: Table, reading: Reading, keys: list[int], person: list[int]) -> list[int]:
    """The columns that items come from."""
    header = table.header
    known = set(map(str.casefold, header))
    for name in reading.private:
        if name.casefold() not in known:
            raise no_column(table.name, header, name, "--private")
    # Where two columns differ only in case, both are withheld.
    private = set(map(str.casefold, reading.private))
    chosen = {table.place(name, "--columns") for name in reading.columns} or range(len(header))
    offered = [at for at in sorted(chosen) if header[at] and header[at].casefold() not in private]
    item = [table.place(reading.item, "--item")] if reading.item else []
    if len({*keys, *item}) < len(keys) + len(item):
        raise InputError("--key and --item name the same column twice; each needs its own.")
    if item and item == person:
        raise InputError("--person and --item name the same column; a person is never an item.")
    if item and item[0] not in offered:
        raise InputError(
            f"{table.name}: the item column {reading.item!r} is withheld by --private or"
            " --columns, which leaves nothing to mine. Offer it, or choose another --item."
        )
    offered = item or [at for at in offered if at not in keys + person]
    if not offered:
        raise InputError(
            f"{table.name} has no column left for items."
            " Check --key, --person, --columns and --private."
        )
    seen = set()
    for at in offered:
        if header[at] in seen:
            table.place(header[at], "--columns")  # refuses the repeat
        seen.add(header[at])
    return offered


def no_column(source: str, header: list[str], name: str, flag: str) -> InputError:
    return InputError(
        f"{source} has no column {name!r}; its columns are {layout.listed(header)}."
        f" Correct {flag}. With --no-header the columns are c1, c2, ..."
    )


def _long(cells: Cells) -> Baskets:
    items = cells.codes[:, 0]
    offsets, items = keep_entries(np.arange(len(items) + 1), items, items >= 0)
    return Baskets(cells.values.to_list(), offsets, items)


def _attributes(cells: Cells, columns: list[str]) -> Baskets:
    spellings, items = pl.Series(dtype=pl.String), np.empty_like(cells.codes)
    for at, column in enumerate(columns):
        held, codes = np.unique(cells.codes[:, at], return_inverse=True)
        items[:, at] = codes + len(spellings)
        values = cells.values.gather(pl.Series(held).replace(-1, None))
        spellings.append((f"{column}=" + values).fill_null(""))
    names, indices = numbered(spellings)
    lengths = np.full(len(items), len(columns))
    return Baskets.from_runs(names.to_list(), lengths, items.ravel(), indices)


def _matrix(cells: Cells, columns: list[str]) -> Baskets:
    words = cells.values.str.to_lowercase()
    # Only the sign matters, and that is the same whether a comma groups digits or starts decimals.
    amounts = words.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
    yes = words.is_in(_YES) | (amounts.fill_nan(0).fill_null(0) > 0)
    unknown = amounts.is_null() & ~words.is_in(_YES + _NO)
    if unknown.any():
        row, column = np.argwhere(np.append(unknown.to_numpy(), False)[cells.codes])[0]
        value = cells.values[int(cells.codes[row, column])]
        raise InputError(
            f"The column {columns[column]!r} holds {value[:60]!r},"
            " but a matrix has 0/1, true/false, yes/no or quantities. Name the column in --key or"
            " --private, list the value in --missing, or give --shape table."
        )
    bought = np.append(yes.to_numpy(), False)[cells.codes]  # the spare slot takes the -1s
    names, indices = numbered(pl.Series(columns))
    return Baskets.from_runs(names.to_list(), bought.sum(axis=1), bought.nonzero()[1], indices)


def _refuse_row_labels(cells: Cells, first: str, reading: Reading) -> None:
    """Row numbers would pass for quantities, of an item that is in every basket."""
    if reading.key or reading.columns:
        return
    codes = cells.codes[:, 0]
    enough = 3 if layout.is_heading(first) else 10
    if len(codes) >= enough and len(np.unique(codes)) == len(codes):
        raise InputError(
            f"The column {first!r} differs in every row, so it looks like an id. Name it in --key"
            " or --private, or in --columns if it is an item."
        )
