"""Delimited files with named columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from veilmine.core.data import layout
from veilmine.core.data.options import Reading
from veilmine.core.data.records import Records, records, unquoted
from veilmine.core.data.text import Text
from veilmine.core.data.vocabulary import Column, tidy
from veilmine.core.errors import InputError

_TOTALS = re.compile(r'\n"?(?:grand )?totals?:?"?(?:[,;|\t].*)?\n*\Z', re.IGNORECASE)


def read_columns(text: Text, reading: Reading, wanted: Sequence[str]) -> list[Column]:
    """The wanted columns, the item's last. The header is the first row that names them all."""
    wanted = tidy(pl.Series(wanted)).to_list()
    text, hint = layout.without_preamble(text)
    separator = reading.separator or hint
    if reading.no_header:
        separator = separator or layout.infer_separator(text)
        rows = layout.first_rows(text, separator)
        header = [f"c{at + 1}" for at in range(max(map(len, rows[:5]), default=0))]
    else:
        text, separator, header = _locate_header(text, separator, wanted)
    places = [_place(text, header, name) for name in wanted]
    if len(set(places)) < len(places):
        raise InputError("--key and --item name the same column twice; each needs its own.")

    text = _without_totals(text, separator, places[-1])
    columns = [Column() for _ in wanted]
    for batch in records(text, separator):
        fields = _even_rows(text, batch, separator, header, max(places))
        cells = [fields.list.get(place) for place in places]
        if not reading.no_header:
            # Exports joined end to end repeat their header, so every copy is dropped.
            data = ~_spells(cells[0], header[places[0]])
            if not data.all():
                for cell, place in zip(cells[1:], places[1:], strict=True):
                    data |= ~_spells(cell, header[place])
                cells = [cell.filter(data) for cell in cells]
        for column, cell in zip(columns, cells, strict=True):
            column.extend(column.encode(cell))
    return columns


def _without_totals(text: Text, separator: str, item: int) -> Text:
    """A last row that is labelled as a total and has no item would count as a basket."""
    tail = max(text.start, len(text.content) - layout.SAMPLE)
    if totals := _TOTALS.search(text.content, tail):
        cells = _names(replace(text, start=totals.start() + 1), separator)
        if not any(cells[item : item + 1]):
            return replace(text, content=text.content[: totals.start()])
    return text


def _spells(fields: pl.Series, name: str) -> pl.Series:
    # Only ASCII is sure to be written as it is once normalised; the search saves tidying the rest.
    if name.isascii() and '"' not in name:
        held = fields.str.contains(name, literal=True)
        if not held.any():
            return held
    return tidy(unquoted(fields)) == name


def _locate_header(
    text: Text, separator: str | None, wanted: Sequence[str]
) -> tuple[Text, str, list[str]]:
    """The text from the header on, the separator that makes it one, and its names."""
    folded = {name.casefold() for name in wanted}
    # Spaces come last, since a title may mention the columns too.
    for marks in [separator] if separator else [layout.MARKS, " "]:
        start = text
        for line in text.head(layout.SAMPLE).split("\n")[: layout.TITLE_ROWS + 1]:
            for mark in marks:
                names = _names(start, mark) if mark in line.replace("\t", "\t ") else []
                if folded <= {name.casefold() for name in names}:
                    return start, mark, names
            start = start.after(len(line) + 1)
    separator = separator or layout.infer_separator(text)
    rows = layout.first_rows(text, separator)
    names = layout.find_header(rows) or next(iter(rows), [])
    unknown = [name for name in wanted if name.casefold() not in map(str.casefold, names)]
    raise _no_column(text, names, (unknown or wanted)[0])


def _names(text: Text, separator: str) -> list[str]:
    try:
        first = next(records(Text(text.path, text.head(layout.SAMPLE)), separator), None)
    except InputError:  # the quotes do not fit this separator
        return []
    if first is None:
        return []
    return tidy(unquoted(_cells(first.split()[1].head(1), separator)[0])).to_list()


def _cells(fields: pl.Series, separator: str) -> pl.Series:
    """A run of spaces is one separator."""
    return fields.list.filter(pl.element() != "") if separator == " " else fields


def _place(text: Text, header: list[str], name: str) -> int:
    places = [at for at, other in enumerate(header) if other == name] or [
        at for at, other in enumerate(header) if other.casefold() == name.casefold()
    ]
    if not places:
        raise _no_column(text, header, name)
    if len(places) > 1:
        raise text.error(text.first_line, f"{len(places)} columns are called {name!r}. Rename one.")
    return places[0]


def _no_column(text: Text, header: list[str], name: str) -> InputError:
    return InputError(
        f"{text.path} has no column {name!r}; its columns are {layout.listed(header)}."
        " Correct --key or --item. With --no-header the columns are c1, c2, ..."
    )


def _even_rows(
    text: Text, batch: Records, separator: str, header: list[str], last: int
) -> pl.Series:
    """The rows that reach column `last`. Only blank ones may fall short, and none may spill."""
    fields = _cells(batch.split()[1], separator)
    widths = fields.list.len()
    uneven = ((widths <= last) | (widths > len(header))).arg_true()
    if uneven.is_empty():
        return fields
    named = max(at for at, name in enumerate(header) if name) + 1
    odd = pl.DataFrame({"row": uneven, "cells": fields.gather(uneven)})
    cells = pl.col("cells")
    excess = pl.when(cells.list.len() > last).then(cells.list.slice(named)).otherwise(cells)
    wrong = odd.filter(excess.list.join("").str.contains(r'[^\s"]'))
    if wrong.is_empty():
        return fields.filter(widths > last)
    row = wrong["row"][0]
    remedy = (
        "Complete the line or remove it."
        if widths[row] <= last
        else f"Put quotes round values that hold {layout.name_of(separator)}."
    )
    raise text.error(batch.line_of(row), f"expected {named} values, found {widths[row]}. {remedy}")
