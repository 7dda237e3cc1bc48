"""Delimited files with named columns."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from veilmine.core.arrays import Bools, Ints, offsets_of
from veilmine.core.data import layout
from veilmine.core.data.interning import Runs, interned
from veilmine.core.data.options import Reading
from veilmine.core.data.records import Records, records, unquoted
from veilmine.core.data.tables.table import Cells, Coded, Header, Table
from veilmine.core.data.text import Text
from veilmine.core.data.vocabulary import Column, numbered, tidy
from veilmine.core.errors import InputError
from veilmine.core.names import tidy_name
from veilmine.core.threads import in_threads

_TOTALS = re.compile(r'\n"?(?:grand )?totals?:?"?(?:[,;|\t].*)?\n*\Z', re.IGNORECASE)


class TableFile(Table):
    def __init__(self, text: Text, separator: str, header: list[str], reading: Reading) -> None:
        """`text` starts at the header."""
        super().__init__(str(text.path), header)
        self.text, self.separator, self.reading = text, separator, reading
        self.headed = not reading.no_header

    def sample(self, at: int) -> set[str]:
        return {row[at] for row in self._first_rows if at < len(row)}

    @cached_property
    def _first_rows(self) -> list[list[str]]:
        return layout.first_rows(self.text, self.separator)[self.headed :]

    def cells(self, singles: list[int], values: list[int], missing: Collection[str]) -> Cells:
        places, shared, rows = [*singles, *values], Column(), 0
        own: list[list[Runs]] = [[] for _ in singles]

        def take(batch: Records) -> tuple[list[Runs], Ints]:
            fields = self._fields(batch, places)
            height = len(fields) // len(places)
            data = np.delete(np.arange(height), self._header_copies(fields, places))
            if len(data) < height:
                fields = fields.gather(np.add.outer(np.arange(len(places)) * height, data).ravel())
            height = len(data)
            return (
                [Runs(fields.slice(at * height, height)) for at in range(len(own))],
                shared.encode(fields.slice(len(own) * height)).reshape(len(values), height).T,
            )

        batches = records(self._without_totals(values), self.separator, len(self.header))
        for pieces, codes in in_threads(take, batches):
            rows += len(codes)
            shared.extend(codes.ravel())
            for column, piece in zip(own, pieces, strict=True):
                column.append(piece)
        names, indices = numbered(shared.spellings, missing)
        coded = [Coded(*interned(column)).tidied(missing) for column in own]
        return Cells(coded, names, indices[shared.codes].reshape(rows, len(values)))

    def _fields(self, batch: Records, places: list[int]) -> pl.Series:
        """The values of the rows that are not blank, one column after another."""
        if batch.width:
            columns = batch.columns(places)
            # Blanks sort before "#". Only the whole line shows whether such a row is blank.
            if not pl.select(pl.all_horizontal(it < "#" for it in columns).any()).item():
                return pl.concat(columns)
        lines, rows = batch.split()
        rows = _cells(rows, self.separator)
        filled = ~lines.str.contains(rf'\A[\s"\x{{{ord(self.separator):x}}}]*\z')
        _check_widths(batch, rows, filled, self.header, max(places))
        starts = offsets_of(rows.list.len().to_numpy())[:-1][filled.to_numpy()]
        return unquoted(rows.explode().gather(np.add.outer(places, starts).ravel()))

    def _header_copies(self, fields: pl.Series, places: list[int]) -> Ints:
        """Exports joined end to end repeat their header, so every copy is dropped."""
        height = len(fields) // len(places)
        if not self.headed:
            return np.arange(0)
        copies = np.flatnonzero(_spells(fields.head(height), self.header[places[0]]))
        for column, at in enumerate(places):
            if len(copies):
                copies = copies[_spells(fields.gather(column * height + copies), self.header[at])]
        return copies

    def _without_totals(self, values: list[int]) -> Text:
        """A last row that is labelled as a total and names no item would count as a basket."""
        text = self.text
        tail = max(text.start, len(text.content) - layout.SAMPLE)
        if totals := _TOTALS.search(text.content, tail):
            cells = _names(replace(text, start=totals.start() + 1), self.separator)
            if self.reading.item and values:
                sums = not any(cells[values[0] : values[0] + 1])
            else:
                sums = len(cells) > 1 and all(map(layout.is_figure, filter(None, cells[1:])))
            if sums:
                return replace(text, content=text.content[: totals.start()])
        return text


def open_table(text: Text, reading: Reading) -> TableFile:
    text, hint = layout.without_preamble(text)
    separator = text.separator or reading.separator or hint
    if reading.no_header:
        separator = separator or layout.infer_separator(text)
        rows = islice(_opening(text), 5)
        width = max(len(_names(start, separator)) for start, _ in rows)
        header = [f"c{at + 1}" for at in range(width)]
    elif found := _header_naming(text, separator, reading):
        text, separator, header = found
    else:
        separator = separator or layout.infer_separator(text)
        text, header = _header_below_title(text, separator)
        for name, flag in reading.named_columns.items():
            Header(str(text.path), header).place(name, flag)  # found only as the single column
        named = {name.casefold() for name in (*reading.named_columns, *reading.private)}
        if not reading.header and named.isdisjoint(map(str.casefold, header)):
            _refuse_data_as_header(text, separator, header, reading)
    return TableFile(text, separator, header, reading)


def _spells(values: pl.Series, name: str) -> Bools:
    # Only ASCII is sure to be written as it is once normalised; the search saves tidying the rest.
    if name.isascii() and not (held := values.str.contains(name, literal=True)).any():
        return held.to_numpy()
    return (tidy(values) == name).to_numpy()


def _opening(text: Text) -> Iterator[tuple[Text, str]]:
    """The lines that may be the header, each with the text from there on."""
    for _ in range(layout.TITLE_ROWS + 1):
        if text.start >= len(text.content):
            return
        end = text.content.find("\n", text.start) + 1 or len(text.content)
        yield text, text.content[text.start : end]
        text = replace(text, start=end)


def _header_naming(
    text: Text, separator: str | None, reading: Reading
) -> tuple[Text, str, list[str]] | None:
    """The text from the first row that has the named columns, its separator, and its names."""
    needed = {tidy_name(name).casefold() for name in reading.named_columns}
    # A private column may be another file's, so any one of them will do.
    some = needed or set(map(str.casefold, reading.private))
    # Spaces come last, since a title may mention the columns too.
    for marks in [separator] if separator else [layout.MARKS, " " * bool(needed)]:
        for start, line in _opening(text) if some else ():
            for mark in marks:
                names = _names(start, mark) if mark in line.replace("\t", "\t ") else []
                if needed <= (folded := set(map(str.casefold, names))) and some & folded:
                    return start, mark, names
    return None


def _header_below_title(text: Text, separator: str) -> tuple[Text, list[str]]:
    """The first row that is as wide as most are."""
    rows = [(start, _names(start, separator)) for start, _ in _opening(text)]
    widths = sorted(len(names) for _, names in rows if names) or [0]
    least = max(widths[len(widths) // 2], min(widths[-1], 2))
    return next((row for row in rows if len(row[1]) >= least), (text, []))


def _refuse_data_as_header(text: Text, separator: str, header: list[str], reading: Reading) -> None:
    """Taken as a header, the first row's values would be part of every item's name."""
    if reading.shape == "matrix":  # whose columns may well be numbered products
        data = {name.casefold() for name in header} <= layout.FLAGS
    else:
        body = [row for row in layout.first_rows(text, separator)[1:] if row != header]
        repeated = (a == b != "" for row in body for a, b in zip(row, header, strict=False))
        data = any(map(layout.is_figure, header)) or any(repeated)
    if data:
        raise text.error(
            text.first_line,
            "this looks like data, not the names of columns. Give --no-header if it is data, or"
            " --header if it is not.",
        )


def _names(text: Text, separator: str) -> list[str]:
    """The values in the first row, up to the last that is not blank."""
    end = text.content.find("\n", text.start) + 1 or len(text.content)
    head = text.content[text.start : end]
    if '"' in head:  # a quoted name may hold a line break
        head = text.head(len(head) + layout.SAMPLE)
    try:
        first = next(records(Text(text.path, head), separator), None)
    except InputError:  # the quotes do not fit this separator
        return []
    if first is None:
        return []
    names = tidy(unquoted(_cells(first.split()[1].head(1), separator)[0])).to_list()
    while names and not names[-1]:
        names.pop()
    return names


def _cells(fields: pl.Series, separator: str) -> pl.Series:
    """A run of spaces is one separator."""
    return fields.list.filter(pl.element() != "") if separator == " " else fields


def _check_widths(
    batch: Records, rows: pl.Series, filled: pl.Series, header: list[str], last: int
) -> None:
    """Every row that is not blank must reach column `last`, and none may spill."""
    widths = rows.list.len()
    uneven = (filled & ((widths <= last) | (widths > len(header)))).arg_true()
    if uneven.is_empty():
        return
    spilt = rows.gather(uneven).list.slice(len(header)).list.join("").str.contains(r'[^\s"]')
    wrong = uneven.filter(spilt | (widths.gather(uneven) <= last))
    if wrong.is_empty():
        return
    row = wrong[0]
    remedy = (
        "Complete the line or remove it."
        if widths[row] <= last
        else f"Put quotes round values that hold {layout.name_of(batch.separator)}."
    )
    problem = f"expected {len(header)} values, found {widths[row]}. {remedy}"
    raise batch.text.error(batch.line_of(row), problem)
