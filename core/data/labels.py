"""Product tables: a name to show for each item id."""

import re
from dataclasses import replace

from veilmine.core.data import layout
from veilmine.core.data.options import Reading
from veilmine.core.data.table_file import open_table
from veilmine.core.data.text import Text
from veilmine.core.errors import InputError

_NAME = re.compile(r"(name|description|label|title)\Z", re.IGNORECASE)


def labels_in(text: Text) -> dict[str, str]:
    table = open_table(text, Reading(header=True))
    if len(table.header) != 2:
        raise InputError(
            f"{text.path} must have two columns, the item's id and its name; it starts with"
            f" {layout.listed(table.header)}. Correct the file, or --labels."
        )
    swapped = [bool(_NAME.search(name)) for name in table.header] == [True, False]
    ids, values = ([1], [0]) if swapped else ([0], [1])
    cells = replace(table, headed=False).cells(ids, values)
    names = [*cells.values.to_list(), ""]  # the spare slot takes the -1s
    rows = list(zip(cells.keys[0], (names[code] for code in cells.codes[:, 0]), strict=True))
    header = rows[0] if rows and _is_header(rows) else None
    labels: dict[str, str] = {}
    for item, name in rows:
        if item and name and (item, name) != header and labels.setdefault(item, name) != name:
            raise InputError(
                f"{text.path} calls {item!r} both {labels[item]!r} and {name!r}. Keep one."
            )
    return labels


def _is_header(rows: list[tuple[str, str]]) -> bool:
    """A header that is missed does no harm: it labels an id that no item has."""
    first = rows[0][0]
    if any(map(str.isdigit, first)):
        return False
    numbered = [any(map(str.isdigit, item)) for item, _ in rows[1:] if item not in ("", first)]
    return all(map(layout.is_heading, rows[0])) or (bool(numbered) and all(numbered))
