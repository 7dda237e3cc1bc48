"""A table with a row for each customer, joined to the purchases."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from veilmine.core.arrays import Ints
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.keys import canonical_id
from veilmine.core.data.layout import listed
from veilmine.core.data.options import Reading
from veilmine.core.data.tables.items import attributes
from veilmine.core.data.tables.table import Coded, Table, looked_up
from veilmine.core.errors import InputError
from veilmine.core.log import log


@dataclass(frozen=True, repr=False)
class Customers:
    table: Table
    id: int  # the place of the linking column in this table
    link: int  # and in the purchases

    @classmethod
    def linked(cls, table: Table, purchases: Table, reading: Reading) -> "Customers":
        names = list(reading.customer_key)
        if not names:
            theirs = set(map(str.casefold, purchases.header))
            names = [name for name in table.header if name and name.casefold() in theirs]
            if len(names) != 1:
                raise InputError(
                    f"Say which column links {purchases.name} ({listed(purchases.header)}) to"
                    f" {table.name} ({listed(table.header)}) with --customer-key."
                )
        flag = "--customer-key"
        return cls(table, table.place(names[-1], flag), purchases.place(names[0], flag))

    @property
    def header(self) -> list[str]:
        """The linking column goes by the name that the purchases give it."""
        return ["" if at == self.id else name for at, name in enumerate(self.table.header)]

    def of(
        self, links: Coded, singles: list[int], offered: list[int], reading: Reading
    ) -> tuple[list[Coded], list[Baskets]]:
        """For each purchase, its customer's values in `singles` and attributes from `offered`."""
        cells = self.table.cells([self.id, *singles], offered, reading.missing)
        try:
            ids = canonical_id(self.table.header[self.id], cells.singles[0], reading)
            rows = self._rows(ids, links, reading)
            columns = [column.at(rows).compact() for column in cells.singles[1:]]
            if not offered:
                return columns, []
            items = attributes(cells, [self.header[at] for at in offered], reading)
        except InputError as error:
            raise InputError(f"in {self.table.name}: {error}") from None
        # A purchase without a customer takes the empty row added last.
        offsets = np.append(items.offsets, items.offsets[-1])
        return columns, [Baskets(items.names, offsets, items.items).take(rows % (len(items) + 1))]

    def _rows(self, ids: Coded, links: Coded, reading: Reading) -> Ints:
        filled = np.flatnonzero(ids.codes >= 0)
        texts = ids.values.gather(ids.codes[filled])
        if len(texts) > len(ids.values):
            name, repeated = self.table.header[self.id], texts.filter(texts.is_duplicated())[0]
            raise InputError(
                f"The column {name!r} has {reading.shown(name, repeated)} in several rows."
                " Keep one row for each customer."
            )
        found = links.values.replace_strict(texts, filled, default=-1, return_dtype=pl.Int64)
        rows = looked_up(found.to_numpy(), links.codes)
        if strangers := np.count_nonzero(rows < 0):
            log.warning(
                "Rows whose customer is not in --customers, kept without attributes: %s.",
                f"{strangers:,}",
            )
        return rows
