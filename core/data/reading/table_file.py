"""Delimited files with named columns."""

import re
from collections.abc import Collection
from dataclasses import replace
from statistics import median_low

import numpy as np
import polars as pl

from veilmine.core.arrays import Bools, Ints, offsets_of, ranges, renumber
from veilmine.core.data.options import Reading
from veilmine.core.data.reading import layout
from veilmine.core.data.reading.evidence import (
    ENOUGH,
    Sample,
    are_flags,
    has_header,
    is_figure,
    is_mark,
    without_totals,
)
from veilmine.core.data.reading.interning import Runs, interned
from veilmine.core.data.reading.layout import TITLE_ROWS, trimmed
from veilmine.core.data.reading.records import MARKS, Records, each_batch
from veilmine.core.data.reading.tables.table import Cells, Coded, Table
from veilmine.core.data.reading.text import Text, without_preamble
from veilmine.core.data.reading.vocabulary import Column, numbered, tidy
from veilmine.core.names import tidy_name

_BATCHES = 4  # a table makes many calls on each batch, so it takes several at once


class TableFile(Table):
    is_text = True

    def __init__(self, text: Text, reading: Reading) -> None:
        self.reading, self.headed = reading, not reading.no_header
        text = without_preamble(text)
        named = self.headed and _header_naming(text, reading)
        self.separator = named[0] if named else layout.separator_of(text, reading)
        rows = layout.first_rows(text, self.separator)
        has_title = self.headed and reading.shape != "baskets"  # whose header may be narrow
        top = named[1] if named else _below_title(rows) if has_title else min(rows, default=0)
        self.text = text.below(top)
        self._written = trimmed(rows.get(top, [])) if self.headed else []
        below = [row for at, row in rows.items() if at >= top and trimmed(row) != self._written]
        self._rows = below[: layout.ROWS]
        self._usual_width = median_low([len(row) for row in self._rows] or [0])
        widest = max((len(trimmed(row)) for row in self._rows), default=0)
        header = self._written.copy() or [""] * min(widest, self._usual_width)
        asked = set(map(str.casefold, (*reading.named_columns, *reading.private)))
        for at, name in enumerate(header):  # one with no name is skipped, unless it is asked for
            if not name and (not has_title or f"c{at + 1}" in asked):
                header[at] = f"c{at + 1}"
        super().__init__(str(text.path), header)
        if self._written and not reading.header:
            self._check_header(not asked.isdisjoint(map(str.casefold, header)))

    def starts_with_data(self) -> bool:
        header, values = self._written, set[str]().union(*self._rows) - {""}
        if self.reading.shape == "matrix" or (values and are_flags(values)):
            return are_flags(header)  # its columns may well be numbered products
        same = (a == b != "" for row in self._rows for a, b in zip(row, header, strict=False))
        return any(map(is_figure, header)) or any(same)

    def _check_header(self, is_named: bool) -> None:
        """Taken as a header, a row's values would be quoted, and be part of every item's name."""
        header, reading = self._written, self.reading
        if is_named:  # though what an option names may be an item in a basket
            is_data = 2 * len(set[str]().union(*self._rows) & set(filter(None, header))) > len(
                header
            )
            is_data &= reading.shape in (None, "baskets") and not reading.item
        else:
            is_data = self.starts_with_data()
            is_sure = not reading.withholds or has_header(Sample([header, *self._rows]))
            self.is_quotable = is_sure and not is_data
        for name, flag in reading.named_columns.items():
            self.place(name, flag)
        if is_data:
            raise self.text.error(
                self.text.first_line,
                "this looks like data, not the names of columns. Give --no-header if it is data, or"
                " --header if it is not."
                + " To leave out items, use --exclude."
                * reading.withholds,
            )

    def first_rows(self) -> list[list[str]]:
        return self._rows

    def sample(self, at: int) -> list[str]:
        return [row[at] if at < len(row) else "" for row in self._rows]

    def head(self, reading: Reading) -> "TableFile":
        return TableFile(
            replace(layout.head(self.text), separator=self.separator),
            replace(reading, header=self.headed, no_header=not self.headed),
        )

    def ragged(self, singles: list[int], values: list[int], missing: Collection[str]) -> Cells:
        return self.cells(singles, values, missing, is_ragged=True)

    def cells(
        self,
        singles: list[int],
        values: list[int],
        missing: Collection[str],
        is_ragged: bool = False,
    ) -> Cells:
        if not (is_ragged or self.reading.header):
            self.refuse_units()
        places = (singles or [0]) if is_ragged else [*singles, *values]
        shared, lengths = Column(), [np.zeros(0, np.int64)]
        own: list[list[Runs]] = [[] for _ in singles]
        is_item = np.append(np.isin(range(len(self.header)), values), not self.reading.columns)

        def take(batch: Records) -> tuple[list[Runs], Ints, Ints]:
            """The `singles`, the others' codes, and the rows' lengths or else their number."""
            self._check_widths(batch, max([*singles, *values]), is_ragged)
            fields = batch.columns(places)
            if (copies := self._header_copies(batch, fields, places, bool(singles))).any():
                batch, fields = batch.rows(~copies), fields.filter(~np.tile(copies, len(places)))
            height = len(batch.widths)
            pieces = [Runs(fields.slice(at * height, height)) for at in range(len(own))]
            if not is_ragged:
                codes = shared.encode(fields.slice(len(own) * height))
                return pieces, codes.reshape(len(values), height).T.ravel(), np.array([height])
            kept = is_item.take(ranges(np.zeros_like(batch.widths), batch.widths), mode="clip")
            items = batch.values(ranges(batch.firsts, batch.widths)[kept])
            return pieces, shared.encode(items), np.diff(offsets_of(kept)[offsets_of(batch.widths)])

        item = values[0] if self.reading.item and values else None
        text = without_totals(self.text, self.separator, item)
        for pieces, codes, counts in each_batch(take, text, self.separator, _BATCHES):
            lengths.append(counts)
            shared.extend(codes)
            for column, piece in zip(own, pieces, strict=True):
                column.append(piece)
        names, indices = numbered(shared.spellings, missing)
        coded = [Coded(*interned(column)).tidied(missing) for column in own]
        renumber(shared.codes, indices)
        if is_ragged:
            return Cells(coded, names, shared.codes, np.concatenate(lengths))
        return Cells(coded, names, shared.codes.reshape(np.concatenate(lengths).sum(), len(values)))

    def _check_widths(self, batch: Records, last: int, is_ragged: bool) -> None:
        """Uneven rows are borne, except where a value is lost or a private one may have slid."""
        width, fewest, most = len(self.header), last + 1, np.inf
        private = [at for at, name in enumerate(self.header) if self.reading.is_private(name)]
        if private and self.separator == " ":  # where a blank value leaves no trace
            fewest = max(fewest, private[-1] + 1)
        elif private and private[0] < last:
            # A separator in a private value moves the rest along, unseen if the last is blank.
            most = max(width, self._usual_width)
        if is_ragged:
            # Only where rows have one width does a longer one show that.
            even = [row for row in self._rows if len(row) == self._usual_width]
            is_even = len(self._rows) - len(even) <= max(1, len(self._rows) / 10)
            is_padded = is_even and (len(even) >= ENOUGH or any(not row[-1] for row in even))
            fewest, wrong = 0, batch.widths > (most if is_padded else np.inf)
        else:
            wrong = (batch.widths < fewest) | (batch.widths > most)
            if (long := batch.widths > width).any():
                spill = replace(batch, firsts=batch.firsts + width, widths=batch.widths - width)
                wrong[long] |= spill.rows(long).filled()
        wrong[: self.headed and batch.text.start == self.text.start] = False
        if wrong.any():
            found = batch.widths[row := wrong.argmax()]
            remedy = f"Put quotes round values that hold {layout.name_of(batch.separator)}."
            if found < fewest:
                remedy = "Complete the line or remove it."
            problem = f"expected {width} values, found {found}. {remedy}"
            raise batch.text.error(batch.text.first_line + batch.lines()[row], problem)

    def _header_copies(
        self, batch: Records, fields: pl.Series, places: list[int], has_key: bool
    ) -> Bools:
        """Exports joined end to end repeat their header, so every copy is dropped."""
        copies = np.zeros(height := len(batch.widths), bool)
        if not self.headed or not height:
            return copies
        written = self._written
        rows = np.flatnonzero(_spells(fields.head(height), written[places[0]]))
        if batch.text.start == self.text.start:
            copies[0], rows = True, rows[rows > 0]
        if len(rows):
            # Without a key the whole row is checked: an item may be called as its column is.
            places = places if has_key and len(places) > 1 else list(range(len(written)))
            cells = tidy(batch.rows(rows).columns(places)).to_numpy().reshape(len(places), -1)
            copies[rows] = (np.array(written, object)[places] == cells.T).all(axis=1)
        return copies

    def refuse_units(self) -> None:
        first = self._rows[0] if self.headed and len(self._rows) > ENOUGH else []
        columns = [(cell, self.sample(at)[1:]) for at, cell in enumerate(first) if cell]
        above_figures = (cell for cell, rest in columns if all(map(is_figure, rest)))
        is_data = any(is_mark(cell) or cell in rest for cell, rest in columns)
        if not is_data and any(not re.search(r"\d", cell) for cell in above_figures):
            raise self.text.error(
                self.text.below(1).first_line,
                "this looks like a row of units. Remove it, or give --header if it is data.",
            )


def _header_naming(text: Text, reading: Reading) -> tuple[str, int] | None:
    """The separator that reveals the named columns, and the number of lines above them."""
    needed = {tidy_name(name).casefold() for name in reading.named_columns}
    # A private column may be another file's, so any one of them will do.
    some = needed or set(map(str.casefold, reading.private))
    given, top = text.separator or reading.separator, layout.head(text, TITLE_ROWS + 1).content
    # Spaces come last, since a title may mention the columns too.
    marks = given or [it for it in MARKS + " " * bool(needed) if it in top]
    for mark in marks if some else ():
        for at, row in layout.first_rows(text, mark, 2 * TITLE_ROWS).items():
            names = set(map(str.casefold, row))
            if at <= TITLE_ROWS and needed <= names and some & names and (given or len(row) > 1):
                return mark, at
    return None


def _below_title(rows: dict[int, list[str]]) -> int:
    """The first row that is as wide as most are."""
    widths = {at: len(trimmed(row)) for at, row in rows.items() if at <= TITLE_ROWS}
    ranked = sorted(widths.values()) or [0]
    least = max(ranked[len(ranked) // 2], min(ranked[-1], 2))
    return next((at for at, width in widths.items() if width >= least), 0)


def _spells(values: pl.Series, name: str) -> Bools:
    # Only ASCII is sure to be written as it is once normalised; the search saves tidying the rest.
    word = name.partition(" ")[0]
    if word.isascii() and not (held := values.str.contains(word, literal=True)).any():
        return held.to_numpy()
    return (tidy(values) == name).to_numpy()
