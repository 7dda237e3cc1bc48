"""A table's shape if it is clear, or else its likely readings, each tried before it is offered."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from veilmine.core.arrays import run_starts
from veilmine.core.data.options import Reading
from veilmine.core.data.reading import layout
from veilmine.core.data.reading.basket_file import read_baskets, settle
from veilmine.core.data.reading.evidence import (
    ENOUGH,
    ITEM,
    KEY,
    LISTS,
    Sample,
    are_flags,
    has_header,
    has_leading_column,
    is_figure,
    is_mark,
    list_separator,
    sign_in,
)
from veilmine.core.data.reading.refusal import Choice, UnclearError, listed
from veilmine.core.data.reading.table_file import TableFile
from veilmine.core.data.reading.tables.columns import free_columns, with_shape
from veilmine.core.data.reading.tables.items import unlisted
from veilmine.core.data.reading.tables.keys import pairs
from veilmine.core.data.reading.tables.rows import merged
from veilmine.core.data.reading.tables.shapes import read_table
from veilmine.core.data.reading.tables.table import Coded, Table
from veilmine.core.data.reading.text import Text, without_preamble
from veilmine.core.errors import InputError

Guess: TypeAlias = tuple[str, dict[str, Any]]  # what it is called, and its options

_NOTHING = ("NA", "NaN", "nan", "None", "NULL", r"\N", "?")
_DATE = re.compile(r".*(?<![a-z])(date|day|datum)|(invoice|order|sale)date", re.IGNORECASE)
_RECEIPT = re.compile(r".*(transaction|order|invoice|receipt|bill|basket).*|txn.*|bon", re.I)
_OWNER = re.compile(r"(.*[ _.-])?(id|no|number)|(customer|member|user|patient|card).*", re.I)
_WARE = re.compile(r".*(item|product|arti|description|movie|code).*", re.IGNORECASE)


def table_of(text: Text, reading: Reading, sign: str) -> Table:
    """The table that a file with this sign clearly is. `text` has its separator."""
    table = TableFile(text, replace(reading, header=True, no_header=False))
    body = Sample(table.first_rows(), table.separator)
    # Were the rows alone read as baskets, one line above them would change their reading.
    is_table = len(body.rows) < ENOUGH or sign_in(body)
    is_named = {"0", "1"}.isdisjoint(table.header) and not are_flags(table.header)
    if is_named and body.width and not (reading.no_header or reading.header):
        table.refuse_units()
    if is_table and is_named and not reading.no_header and with_shape(table, reading):
        return table

    first, *others = _likely_starts(text, table, reading)
    found = [(name, it | _start(first)) for name, it in _guesses(first, reading)]
    for other in others:
        where = " below a header" if other.headed else " with no header"
        found += [(name + where, it | _start(other)) for name, it in _guesses(other, reading)][:1]
    top, *below = Sample(layout.first_rows(text, table.separator).values()).rows or [[]]
    if len(top) == 1 and not (reading.no_header or sign_in(Sample(below, table.separator))):
        found.insert(0, ("baskets below a header", {"shape": "baskets", "header": True}))
    if sign == LISTS:
        mark = list_separator([row[0] for row in table.first_rows()]) or ","
        lists = {"separator": "|" if text.separator == "\t" else "\t", "item_separator": mark}
        found.insert(0, ("a list a line", {"shape": "baskets", **lists}))
    found.append(("every line as it stands", {"shape": "baskets"}))
    raise _unclear(text, first, reading, f"is not clearly a basket a line: it has {sign}", found)


def _likely_starts(text: Text, headed: TableFile, reading: Reading) -> list[TableFile]:
    """The table with a header or without, or both if that is in doubt."""
    bare = TableFile(text, replace(reading, header=False, no_header=True))
    if _is_ragged(Sample(row[1:] for row in bare.first_rows())):
        headed = TableFile(text, replace(headed.reading, shape="baskets"))
    if reading.no_header:
        return [bare]
    if reading.header or has_header(Sample(bare.first_rows(), bare.separator)):
        return [headed]
    if not headed.starts_with_data():
        return [headed, bare]
    may_be_names = len(set(headed.header)) == len(headed.header) and len(headed.header) > 2
    return [bare, headed] if may_be_names or not any(map(is_figure, headed.header)) else [bare]


def _start(table: TableFile) -> dict[str, bool]:
    return {"header" if table.headed else "no_header": True}


def _is_ragged(it: Sample) -> bool:
    is_packed = 2 * sum("" in row for row in it.rows) < len(it.rows)
    return is_packed and not (it.width or are_flags(it.values)) and it.moves(it.values, 1 / 4)


def shaped(table: Table, reading: Reading) -> Reading:
    if not (clear := with_shape(table, reading)):
        raise _unclear(table, table, reading, "has no clear shape", list(_guesses(table, reading)))
    return clear


def is_receipt(column: str) -> bool:
    return bool(_RECEIPT.fullmatch(column))


def refuse_reused_keys(table: Table, reading: Reading, keys: Coded) -> None:
    """Many tills number their receipts from 1 each day, and all the days' would merge."""
    dates = [it for it in table.header if _DATE.fullmatch(it)]
    if len(reading.key) != 1 or len(dates) != 1:
        return
    # Where each key's rows stand together, the first rows are enough.
    together = np.count_nonzero(run_starts(keys.codes) & (keys.codes >= 0)) <= len(keys.values)
    try:
        places = [table.place(it, "--key") for it in (*reading.key, *dates)]
        key, date = (table.head(reading) if together else table).cells(places, [], ()).singles
    except InputError:  # a column that is not used stops nothing
        return
    days = np.bincount(pairs(key, date.rewritten(date.values.str.replace(r"[ T]\d\d?:.*", "")))[0])
    if 10 * np.count_nonzero(days > 1) > len(days):
        found: list[Guess] = [
            ("a basket for each day", {"key": (*reading.key, *dates)}),
            ("one basket for all days", {"shape": reading.shape}),
        ]
        raise _unclear(table, table, reading, "has keys that recur on other days", found)


def _unclear(
    source: Text | Table, table: Table, reading: Reading, cause: str, found: Sequence[Guess]
) -> InputError:
    choices: list[Choice] = []
    for name, options in found:
        try:
            rows = _first_baskets(
                source, replace(reading, customers=None, customer_key=(), **options)
            )
        except InputError:
            if choices:
                continue
            rows = []  # the likeliest is offered even so, and will name the line at fault
        # The first baskets may be the same under two keys, though later ones are not.
        if (rows, options.get("key")) not in [(other, it.get("key")) for _, it, other in choices]:
            choices.append((name, options, rows))
    names = f" Its columns are {listed(list(filter(None, table.header)))}." * table.is_quotable
    others = f"For another, give --shape, --key, --item, --item-separator or --private.{names}"
    others += " Put '# ' before each line of a title." * cause.endswith("title")
    error = UnclearError.of(table.name, cause, choices, others)
    return error.without_rows() if table.is_part else error


def _first_baskets(source: Text | Table, reading: Reading) -> list[list[str]]:
    """By the reader itself, which withholds what the options withhold."""
    if isinstance(source, Text):
        source = layout.head(without_preamble(source))
        source = replace(source, separator=reading.separator or source.separator)
    if isinstance(source, Text) and not (reading.tabular or reading.withholds):
        baskets = unlisted(read_baskets(settle(source, reading)[0], reading).baskets, reading)
    else:
        table = TableFile(source, reading) if isinstance(source, Text) else source.head(reading)
        if not (clear := with_shape(table, reading)):
            raise InputError("These options leave the shape unclear too.")
        baskets = merged(read_table(table, None, clear, False), False).baskets
    spans = (baskets.span(slice(at, at + 1)).items for at in range(min(len(baskets), 5)))
    return [[baskets.names[item] for item in span] for span in spans]


def _guesses(table: Table, reading: Reading) -> Iterator[Guess]:
    """The likeliest first."""
    rows, names = table.first_rows(), [it or f"c{at + 1}" for at, it in enumerate(table.header)]
    columns = {names[at]: table.sample(at) for at in free_columns(table, reading)}
    nothing = [it for it in _NOTHING if any(it in row for row in rows)]
    missing = {"missing": tuple(dict.fromkeys((*reading.missing, *nothing)))} if nothing else {}

    def without(withheld: Iterable[str]) -> dict[str, Any]:
        new = [it for it in withheld if it in columns or it not in table.header]
        return {"private": (*reading.private, *new)} if new else {}

    def after(lead: int) -> Sample:
        return Sample(["" if it in nothing else it for it in row[lead:]] for row in rows)

    lead = 0  # the columns of ids and counts
    while lead < min(3, len(names) - 1) and (
        has_leading_column(after(lead)) or not table.header[lead]
    ):
        lead += 1
    rest = after(lead)
    ids = [it for it in list(columns)[:1] if len(set(columns[it])) == len(rows) > 2]
    ids = [it for it in ids if not re.fullmatch(r"-?\d*\.\d+(e.*)?", columns[it][0])]
    matrices = [] if reading.item or _is_ragged(rest) else list(_matrix(columns, ids, reading))
    # One that leaves out more than its first column may well be a table of attributes.
    is_likely = all(
        set(it.get("private", ())) <= {*reading.private, names[0]} for _, it in matrices
    )
    yield from matrices * is_likely
    longs = [] if _is_ragged(rest) else list(_long(columns, reading))
    # Columns that are named as an item's outweigh the separators in some other column.
    is_named = not reading.item and any(_is_named(it, columns) for _, it in longs)
    yield from longs * is_named
    for name in [reading.item] if reading.item else columns:
        cells = columns.get(name) or table.sample(table.place(name, "--item"))
        if mark := list_separator(cells) or (reading.item and not reading.key and ","):
            yield "a list in a cell", {"item": name, "item_separator": mark}
    is_unique = not reading.item and any(list(it["key"]) == ids for _, it in longs)
    yield from longs * (not is_named and not is_unique)
    if reading.item:
        return
    baskets: Guess = "a basket a row", {"shape": "baskets", **missing}
    if without(names[:lead]) and (not rest.width or rest.moves(rest.values, 1 / 4)):
        baskets = "baskets after their ids", baskets[1] | without(names[:lead])
    attributes: Guess = "column=value items", {"shape": "table", **without(ids), **missing}
    yield from (baskets, attributes) if _is_ragged(rest) else (attributes, baskets)
    yield from longs * (not is_named and is_unique and not matrices)
    yield from matrices * (not is_likely)


def _is_named(long: dict[str, Any], columns: dict[str, list[str]]) -> bool:
    return bool(ITEM.fullmatch(long["item"])) and not list_separator(columns[long["item"]])


def _matrix(columns: dict[str, list[str]], ids: list[str], reading: Reading) -> Iterator[Guess]:
    odd = {name: sum(not is_mark(it) for it in cells) for name, cells in columns.items()}
    words = [it for it in columns if it in ids or odd[it] > max(1, len(columns[it]) / 10)]
    marks = [cell for it in columns if it not in words for cell in columns[it]]
    is_sparse = 3 * sum(it in ("", "0", "0.0") for it in marks) > len(marks)
    if 2 * len(words) < len(columns) and (are_flags(marks) or is_sparse):
        strays = [it for it in dict.fromkeys(marks) if not is_mark(it)]
        more = {"private": words, "missing": strays}
        options = {name: (*getattr(reading, name), *it) for name, it in more.items() if it}
        yield "a column per item", {"shape": "matrix", **options}


def _long(columns: dict[str, list[str]], reading: Reading) -> Iterator[Guess]:
    def named(*patterns: re.Pattern[str]) -> list[str]:
        return [name for pattern in patterns for name in others if pattern.fullmatch(name)]

    others = [name for name in columns if name != reading.item]
    recurring = [it for it in others[:2] if 1 < len(set(columns[it])) < len(columns[it])]
    recurring = [it for it in recurring if not are_flags(columns[it])]
    keys = reading.key or tuple(named(KEY, _RECEIPT, _OWNER) + recurring * (len(columns) < 5))[:1]
    others = [name for name in others if name not in keys]
    words = [name for name in others if not any(map(is_figure, columns[name]))]
    items = [reading.item] if reading.item else named(ITEM, _WARE) + words + others
    if not (keys and items):
        return
    long = {"shape": "long", "key": keys, "item": items[0]}
    dates = [it for it in named(_DATE) if it != items[0]]
    if not reading.key and len(dates) == 1 and not (is_receipt(keys[0]) or KEY.fullmatch(keys[0])):
        yield "a row per item, and a basket for each day", long | {"key": (*keys, *dates)}
    yield "a row per item", long
