"""How cells become items: as they are, as lists, as attributes, or as a matrix's marks."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from veilmine.core.arrays import Bools, Ints, offsets_of, ranges
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.options import Reading
from veilmine.core.data.reading.evidence import NO, YES
from veilmine.core.data.reading.tables.table import Cells, Coded
from veilmine.core.data.reading.vocabulary import numbered
from veilmine.core.errors import InputError
from veilmine.core.names import BETWEEN, whole_number

_AMOUNT = r"\A[-+(−]?\d+(?:[,.'\s]\d{3})*(?:[.,]\d+)?[-)]?\z"
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ESCAPE = re.compile(r"""\\[\\'"nt]|\\x[0-9a-f]{2}|(?:\\u[0-9a-fA-F]{4})+""")
# As Python, numpy, PostgreSQL, arules and Spark print a list.
_PRINTED = (
    rf"(?s)\A(?:\w*\()?[\[{{]((?:{_STRING}|[^\[\]{{}}])*)[\]}}](?:(?:, dtype=.*)?\))?\z"
    rf"|\Ac?\(((?:(?:{_STRING}),?\s*)*)\)\z|\A(?:frozen)?set\(\)\z"
)


def plain(values: pl.Series, codes: Ints) -> Baskets:
    """Each value in a row is an item. `codes` are by row and column."""
    rows, width = codes.shape
    if width > 1:
        return Baskets.from_runs(values.to_list(), np.full(rows, width), codes.ravel())
    has_item = codes[:, 0] >= 0
    return Baskets(values.to_list(), offsets_of(has_item), codes[:, 0][has_item])


def unlisted(rows: Baskets, reading: Reading) -> Baskets:
    """With each item that is a list replaced by its members."""
    cells = pl.Series(rows.names, dtype=pl.String)
    if separator := reading.item_separator:
        split = cells.str.replace_all(separator, BETWEEN, literal=True)
        if len(at := cells.str.contains(_PRINTED).arg_true()):
            split = split.scatter(at, _unprinted(cells[at], separator))
        cells = split
    elif not cells.str.contains(BETWEEN, literal=True).any():
        return rows
    lists = cells.str.split(BETWEEN)
    members = Coded.of(lists.explode())
    names, indices = numbered(members.values, reading.missing)
    sizes = lists.list.len().to_numpy().astype(np.int64)
    entries = ranges(offsets_of(sizes)[rows.items], sizes[rows.items])
    lengths = np.diff(offsets_of(sizes[rows.items])[rows.offsets])
    return Baskets.from_runs(names.to_list(), lengths, members.codes[entries], indices)


def _unprinted(lists: pl.Series, separator: str) -> pl.Series:
    """Each printed list as its members, with the mark of a typed list between them."""
    inside = lists.str.replace(_PRINTED, "${1}${2}").str.replace_all(r"np\.\w+\((.*?)\)", "$1")
    spaced = inside.str.contains(r"\A[-\d.\s]*\z")  # numpy's numbers
    inside = inside.str.replace_all(r"\s+", ",").zip_with(spaced, inside)
    marks = "".join(rf"\x{{{ord(it):x}}}" for it in f",{separator.strip()[:1] or separator}")
    member = pl.element().filter(~pl.element().is_in(["NULL", "null", "None", "nan"]))
    value = member.str.replace(r"""(?s)\A'(.*)'\z|\A"(.*)"\z""", "${1}${2}")
    members = inside.str.extract_all(rf"{_STRING}|[^\s{marks}][^{marks}]*").list.eval(value)
    joined = members.list.join(BETWEEN)
    if len(at := joined.str.contains("\\", literal=True).arg_true()):
        joined = joined.scatter(at, [_ESCAPE.sub(_unescaped, it) for it in joined[at]])
    return joined


def _unescaped(found: re.Match[str]) -> str:
    escaped = found[0].encode().decode("unicode_escape")
    return escaped.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # JSON's pairs


def renamed(rows: Baskets, names: Sequence[str | None]) -> Baskets:
    """With each item under its new name, which may be another's too, or None to drop it."""
    distinct, indices = numbered(pl.Series(names, dtype=pl.String))
    return Baskets.from_runs(distinct.to_list(), rows.lengths, rows.items, indices)


def with_whole_numbers(rows: Baskets, persons: Ints | None) -> Baskets:
    """101.0 is 101, unless other items have decimals, as the diagnoses 250.0 and 250.1 do."""
    names = list(map(whole_number, rows.names))
    if names == list(rows.names):
        return rows
    has_decimals = pl.Series(names).str.contains(r"\A[A-Z]?\d+\.\d+\z").to_numpy()
    owners = rows.entry_rows()[has_decimals[rows.items]]
    if len(held := np.unique(owners if persons is None else persons[owners])) == 1:
        # That one must not decide how all the others are read.
        raise InputError(
            "Some items end in .0 as whole numbers do, and a single basket or person has one with"
            " other decimals. Correct that item, or list it in --missing."
        )
    return rows if len(held) else renamed(rows, names)


def side_by_side(parts: Sequence[Baskets]) -> Baskets:
    """Each row's items from all the parts."""
    if len(parts) == 1:
        return parts[0]
    spellings = pl.Series([name for part in parts for name in part.names], dtype=pl.String)
    names, indices = numbered(spellings)
    lengths = sum((part.lengths for part in parts[1:]), parts[0].lengths)
    items, filled, first = np.empty(lengths.sum(), np.int32), offsets_of(lengths)[:-1], 0
    for part in parts:
        items[ranges(filled, part.lengths)] = part.items + first
        filled, first = filled + part.lengths, first + len(part.names)
    return Baskets.from_runs(names.to_list(), lengths, items, indices)


def attributes(cells: Cells, columns: list[str], reading: Reading) -> Baskets:
    edges, parts = {name.casefold(): it for name, it in reading.edges.items()}, []
    for at, name in enumerate(columns):
        column = cells.column(at)
        if name.casefold() in edges:
            column = column.rewritten(_binned(name, column.values, edges[name.casefold()]))
        part = unlisted(plain(column.values, column.codes[:, None]), reading)
        parts.append(Baskets([f"{name}={value}" for value in part.names], part.offsets, part.items))
    return side_by_side(parts) if len(parts) > 1 else renamed(parts[0], parts[0].names)


def as_numbers(values: pl.Series) -> pl.Series:
    """Null for what is no number."""
    # A lone comma before three digits could group them or start decimals, and is left to fail.
    grouped = r"\A[-+]?\d{1,3}(?:(?:,\d{3})+\.\d+|(?:\.\d{3})+,\d+|(?:[ ']\d{3})+(?:[.,]\d+)?)\z"
    pointed = values.str.replace(r"\A([-+]?\d+),(\d\d?|\d{4,})\z", "$1.$2")
    digits = values.str.replace(r"[.,](\d+)\z", "d$1").str.replace_all("[., ']", "")
    pointed = digits.str.replace("d", ".").zip_with(values.str.contains(grouped), pointed)
    return pointed.cast(pl.Float64, strict=False).fill_nan(None)


def _binned(name: str, values: pl.Series, edges: list[float]) -> pl.Series:
    numbers = as_numbers(values)
    if numbers.has_nulls():
        wrong = str(values.filter(numbers.is_null()).min())
        raise InputError(
            f"The column {name!r} holds {wrong[:60]!r}, but --bins needs plain numbers such as"
            " 1234.5. Correct the value, or list it in --missing."
        )
    shown = [f"{edge:.15g}" for edge in edges]
    between = (f"{low} to under {high}" for low, high in pairwise(shown))
    labels = pl.Series([f"under {shown[0]}", *between, f"{shown[-1]} or more"])
    return labels.gather(np.searchsorted(edges, numbers.to_numpy(), "right"))


def _signed(values: pl.Series) -> pl.Series:
    """Numbers of the right sign, or null. The sign is the same whatever commas and points mean."""
    numbers = values.cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        digits = values.str.extract(_AMOUNT, 0).str.replace_all(r"[,.'\s]", "")
        digits = digits.str.replace(r"\A(?:\((\d+)\)|(\d+)-|−(\d+))\z", "-$1$2$3")
        numbers = numbers.fill_null(digits.cast(pl.Float64, strict=False))
    return numbers.fill_nan(0)


def purchased(name: str, quantities: Coded, reading: Reading) -> Bools:
    """The rows whose quantity is not zero or less."""
    numbers = _signed(quantities.values)
    if numbers.has_nulls():
        wrong = quantities.values.filter(numbers.is_null()).min()
        raise InputError(
            f"The column {name!r} holds {reading.shown(name, wrong)}, which is no quantity."
            " Correct the value or --quantity, or list the value in --missing."
        )
    kept: Bools = np.append((numbers > 0).to_numpy(), True)[quantities.codes]
    return kept


def matrix(cells: Cells, columns: list[str], marked: Mapping[str, Ints]) -> Baskets:
    """`marked` has further columns, each as the rows that hold its item."""
    words = cells.values.str.to_lowercase()
    amounts = _signed(words)
    yes = words.is_in(YES) | (amounts.fill_null(0) > 0)
    unknown = amounts.is_null() & ~words.is_in(YES + NO)
    if unknown.any():
        row, column = np.argwhere(np.append(unknown.to_numpy(), False)[cells.codes])[0]
        value = cells.values[int(cells.codes[row, column])]
        raise InputError(
            f"The column {columns[column]!r} holds {value[:60]!r},"
            " but a matrix has 0/1, true/false, yes/no or quantities. Name the column in --key or"
            " --private, list the value in --missing, or give --shape table."
        )
    rows, items = np.append(yes.to_numpy(), False)[cells.codes].nonzero()  # the spare takes -1s
    if marked:
        more = np.arange(len(marked)).repeat(list(map(len, marked.values()))) + len(columns)
        rows = np.concatenate([rows, *marked.values()])
        items = np.append(items, more)[np.argsort(rows)]
    names, indices = numbered(pl.Series([*columns, *marked]))
    lengths = np.bincount(rows, minlength=len(cells.codes))
    return Baskets.from_runs(names.to_list(), lengths, items, indices)
