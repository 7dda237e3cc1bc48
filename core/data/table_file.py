"""Delimited files with named columns."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from veilmine.core.arrays import Bools, Ints, offsets_of
from veilmine.core.data import layout
from veilmine.core.data.options import Reading
from veilmine.core.data.records import Records, records, unquoted
from veilmine.core.data.shapes import Cells, no_column
from veilmine.core.data.text import Text
from veilmine.core.data.vocabulary import Column, tidy
from veilmine.core.errors import InputError
from veilmine.core.threads import in_threads

_TOTALS = re.compile(r'\n"?(?:grand )?totals?:?"?(?:[,;|\t].*)?\n*\Z', re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class TableFile:
    text: Text  # from the header on
    separator: str
    header: list[str]
    headed: bool
    reading: Reading

    @property
    def name(self) -> str:
        return str(self.text.path)

    def place(self, name: str, flag: str) -> int:
        name = tidy(pl.Series([name])).item()
        places = [at for at, other in enumerate(self.header) if other == name] or [
            at for at, other in enumerate(self.header) if other.casefold() == name.casefold()
        ]
        if not places:
            raise no_column(self.name, self.header, name, flag)
        if len(places) > 1:
            problem = f"{len(places)} columns are called {name!r}. Rename one."
            raise self.text.error(self.text.first_line, problem)
        return places[0]

    def cells(self, keys: list[int], values: list[int]) -> Cells:
        column, parts = Column(), [pl.Series(dtype=pl.String) for _ in keys]

        def take(batch: Records) -> tuple[list[pl.Series], Ints]:
            fields, starts = self._rows(batch, [*keys, *values])
            return (
                [_values(fields.gather(starts + at)) for at in keys],
                column.encode(fields.gather(np.add.outer(starts, values).ravel())),
            )

        batches = records(self._without_totals(values), self.separator)
        for pieces, codes in in_threads(take, batches):
            column.extend(codes)
            for part, piece in zip(parts, pieces, strict=True):
                part.append(piece)
        names, codes = column.finish(self.reading.missing)
        return Cells(parts, names, codes.reshape(-1, len(values)))

    def _rows(self, batch: Records, places: list[int]) -> tuple[pl.Series, Ints]:
        """The batch's fields end to end, and where each row of data starts among them."""
        lines, rows = batch.split()
        rows = _cells(rows, self.separator)
        filled = ~lines.str.contains(rf'\A[\s"\x{{{ord(self.separator):x}}}]*\z')
        _check_widths(batch, rows, filled, self.header, max(places))
        fields, starts = rows.explode(), offsets_of(rows.list.len().to_numpy())[:-1]
        starts = starts[filled.to_numpy()]
        if not self.headed:
            return fields, starts
        # Exports joined end to end repeat their header, so every copy is dropped.
        copies = np.arange(len(starts))
        for at in places:
            if len(copies):
                copies = copies[_spells(fields.gather(starts[copies] + at), self.header[at])]
        return fields, np.delete(starts, copies)

    def _without_totals(self, values: list[int]) -> Text:
        """A last row that is labelled as a total and names no item would count as a basket."""
        text = self.text
        tail = max(text.start, len(text.content) - layout.SAMPLE)
        if totals := _TOTALS.search(text.content, tail):
            cells = _names(replace(text, start=totals.start() + 1), self.separator)
            if self.reading.item:
                sums = not any(cells[values[0] : values[0] + 1])
            else:
                sums = len(cells) > 1 and all(map(layout.is_figure, filter(None, cells[1:])))
            if sums:
                return replace(text, content=text.content[: totals.start()])
        return text


def open_table(text: Text, reading: Reading) -> TableFile:
    text, hint = layout.without_preamble(text)
    separator = reading.separator or hint
    if reading.no_header:
        separator = separator or layout.infer_separator(text)
        rows = islice(_opening(text), 5)
        width = max(len(_names(start, separator)) for start, _ in rows)
        header = [f"c{at + 1}" for at in range(width)]
    elif reading.named_columns:
        text, separator, header = _header_naming(text, separator, reading.named_columns)
    else:
        separator = separator or layout.infer_separator(text)
        text, header = _header_below_title(text, separator)
        if not reading.header:
            _refuse_data_as_header(text, separator, header, reading)
    return TableFile(text, separator, header, not reading.no_header, reading)


def _values(fields: pl.Series) -> pl.Series:
    # Most keys are ASCII with no space or quote, and checking that is far cheaper than tidying.
    return tidy(unquoted(fields)) if fields.str.contains(r"[^!#-~]").any() else fields


def _spells(fields: pl.Series, name: str) -> Bools:
    # Only ASCII is sure to be written as it is once normalised; the search saves tidying the rest.
    if name.isascii() and '"' not in name:
        held = fields.str.contains(name, literal=True)
        if not held.any():
            return held.to_numpy()
    return (_values(fields) == name).to_numpy()


def _opening(text: Text) -> Iterator[tuple[Text, str]]:
    """The lines that may be the header, each with the text from there on."""
    for _ in range(layout.TITLE_ROWS + 1):
        if text.start >= len(text.content):
            return
        end = text.content.find("\n", text.start) + 1 or len(text.content)
        yield text, text.content[text.start : end]
        text = replace(text, start=end)


def _header_naming(
    text: Text, separator: str | None, named: Mapping[str, str]
) -> tuple[Text, str, list[str]]:
    """The text from the first row that has all these columns, its separator, and its names."""
    folded = dict(zip(map(str.casefold, tidy(pl.Series(list(named)))), named, strict=True))
    # Spaces come last, since a title may mention the columns too.
    for marks in [separator] if separator else [layout.MARKS, " "]:
        for start, line in _opening(text):
            for mark in marks:
                names = _names(start, mark) if mark in line.replace("\t", "\t ") else []
                if folded.keys() <= set(map(str.casefold, names)):
                    return start, mark, names
    separator = separator or layout.infer_separator(text)
    start, names = _header_below_title(text, separator)
    for key, name in folded.items():
        if key not in map(str.casefold, names):
            raise no_column(str(text.path), names, name, named[name])
    return start, separator, names  # a single column


def _header_below_title(text: Text, separator: str) -> tuple[Text, list[str]]:
    """The first row that is as wide as most are."""
    rows = [(start, _names(start, separator)) for start, _ in _opening(text)]
    widths = sorted(len(names) for _, names in rows if names) or [0]
    least = max(widths[len(widths) // 2], min(widths[-1], 2))
    return next((row for row in rows if len(row[1]) >= least), (text, []))


def _refuse_data_as_header(text: Text, separator: str, header: list[str], reading: Reading) -> None:
    """Taken as a header, the first row's values would be part of every item's name."""
    if reading.shape == "matrix":  # whose columns may well be numbered products
        data = {name.casefold() for name in header} <= {"0", "1", "true", "false", "yes", "no", ""}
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
    names = _values(_cells(first.split()[1].head(1), separator)[0]).to_list()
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
