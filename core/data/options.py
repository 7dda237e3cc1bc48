"""How one party's data is read. These settings never leave the party."""

from dataclasses import dataclass

from veilmine.core.options import choice, name_list, option, text


@dataclass(frozen=True)
class Reading:
    shape: str | None = option(
        choice("baskets", "long"),
        "A basket a line, or a row per item.  [default: inferred]",
        metavar="baskets|long",
    )
    key: tuple[str, ...] = option(name_list, "Columns that identify a basket.", (), "COLS")
    item: str | None = option(text, "Column that holds the item.", metavar="COL")
    missing: tuple[str, ...] = option(name_list, 'Values that mean "nothing".', (), "VALUES")
