"""The part of a result that the page carries: reported itemsets only, and as many as fit."""

import json
import re
from base64 import b64encode
from dataclasses import dataclass, replace

import numpy as np

from veilmine.core.arrays import Bools, Ints
from veilmine.core.log import printable
from veilmine.results.findings import Findings
from veilmine.results.report.priority import Priority, members
from veilmine.results.spreadsheet import in_json
from veilmine.results.tables import Columns

MAX_NAME = 200
MAX_BYTES = 8_000_000
_ITEMSETS_SHARE = 0.15  # of the room, if the rules could fill it all
_FRAME = 2_000  # the JSON around the columns

# The tables' columns that the page shows, with their intervals. It divides counts for the others.
_CARRIED = re.compile(r"count|\w+_(low|high)|odds_ratio|relative_risk|[pq]_value")
_ID, _EXACT, _ROUNDED = np.dtype("<i4"), np.dtype("<f8"), np.dtype("<f4")
_BASE64 = 4 / 3
_ENCODER = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False)

# Controls, and overrides of the writing direction, would make one name look like another.
_UNSEEN = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Extract:
    json: str  # safe inside a script element
    rules: int
    itemsets: int
    whole_length: int  # no rule of this many items, or fewer, is left out
    clipped: bool  # some name was cut short


def legible(name: str) -> str:
    return _UNSEEN.sub(lambda found: printable(found[0]), _clipped(name))


def parties(result: Findings) -> list[str]:
    """Those that own a reported item, in the order of their colours."""
    return sorted(set((result.owners or {}).values()))


def extract(result: Findings) -> Extract:
    found, every, room = result.release.itemsets, result.rule_ids, _Room(result)
    priority = Priority(found, every)
    shown, rows = _fill(room, result, priority)
    rules, ids = every[rows], np.flatnonzero(room.itemsets)
    set_at, item_at = np.cumsum(room.itemsets) - 1, np.cumsum(room.items) - 1
    sides = {"left": rules.antecedents, "right": rules.consequents}
    tables = {
        "sets": {
            "length": found.lengths[ids],
            "count": found.counts[ids],
            "items": item_at[members(found, ids)],
        },
        "itemsets": {"set": set_at[shown], **_of_itemsets(result, shown)},
        "rules": {side: set_at[it] for side, it in sides.items()} | _of_rules(result, rows),
        "uses": {side: uses[room.items] for side, uses in priority.uses.items()},
    }
    whole_length = priority.whole_length(rows)
    facts = {
        "transactions": result.transactions,
        "noisy": result.has_intervals,
        "parties": parties(result),
        "partyCells": list(map(in_json, parties(result))),
        "totals": {"rules": len(every), "itemsets": len(result.itemsets)},
        "sortBy": result.job.sort_by,
        "wholeLength": whole_length,
    }
    items = np.flatnonzero(room.items).tolist()
    fields = {name: _json(value) for name, value in facts.items()}
    fields["items"] = f"[{','.join(map(room.spelled, items))}]"
    fields |= {name: _packed(columns) for name, columns in tables.items()}
    text = "{" + ",".join(f'"{name}":{value}' for name, value in fields.items()) + "}"
    clipped = any(len(room.names[it]) > MAX_NAME for it in items)
    return Extract(text, len(rules), len(shown), whole_length, clipped)


class _Room:
    """The bytes that are left. An itemset or a name is paid for by the first row that needs it."""

    def __init__(self, result: Findings) -> None:
        self._found, self._owners = result.release.itemsets, result.owners or {}
        self._spelled: dict[int, str] = {}
        self.names = sorted(self._found.names)
        self.left: float = MAX_BYTES - _FRAME - 3 * len(_json(parties(result)).encode())
        self.itemsets = np.zeros(len(self._found), bool)
        self.items = np.zeros(len(self.names), bool)

    def spelled(self, item: int) -> str:
        """As the page shows it, as a cell of its CSV holds it, and its owner."""
        if item not in self._spelled:
            name = self.names[item]
            spellings = legible(name), in_json(_clipped(name)), self._owners.get(name)
            self._spelled[item] = _json(spellings)
        return self._spelled[item]

    def take(self, needs: list[Ints], row_size: float, share: float = 1) -> int:
        """How many of the first rows fit. `needs` has their columns of itemset ids."""
        found, rows = self._found, len(needs[0])
        row_numbers = np.tile(np.arange(rows), len(needs))
        ids, id_rows = _first_uses(np.concatenate(needs), row_numbers, self.itemsets)
        lengths = found.lengths[ids]
        items, item_rows = _first_uses(members(found, ids), id_rows.repeat(lengths), self.items)
        set_sizes = _width("length", "count") + _width("items") * lengths
        name_sizes = np.array([len(self.spelled(it).encode()) + 1 for it in items.tolist()])
        spent = np.cumsum(
            row_size
            + np.bincount(id_rows, set_sizes, rows)
            + np.bincount(item_rows, name_sizes + _width("left", "right"), rows)
        )
        fitting = int(spent.searchsorted(self.left * share, "right"))
        self.left -= spent[fitting - 1] if fitting else 0
        self.itemsets[ids[id_rows < fitting]] = self.items[items[item_rows < fitting]] = True
        return fitting


def _fill(room: _Room, result: Findings, priority: Priority) -> tuple[Ints, Ints]:
    """The ids of the itemsets, and the rows of the rules. Each may have what the other leaves."""
    shown, rules = result.tables.shown, result.rule_ids
    singles_first = np.argsort(result.release.itemsets.lengths[shown] > 1, kind="stable")
    itemset_size = _width("set", *_of_itemsets(result, shown[:0]))
    rule_size = _width("left", "right", *_of_rules(result, shown[:0]))

    def take_itemsets(start: int, share: float) -> int:
        stop = start + int(room.left * share / itemset_size)
        return start + room.take([shown[singles_first[start:stop]]], itemset_size, share)

    first = take_itemsets(0, _ITEMSETS_SHARE)
    rows = priority.first(int(room.left / rule_size))
    kept = room.take([rules.antecedents[rows], rules.consequents[rows]], rule_size)
    return shown[np.sort(singles_first[: take_itemsets(first, 1)])], np.sort(rows[:kept])


def _first_uses(values: Ints, rows: Ints, held: Bools) -> tuple[Ints, Ints]:
    """The distinct values that are not yet held, and the first row of each."""
    never = np.iinfo(np.int64).max
    first = np.full(len(held), never)
    np.minimum.at(first, values, rows)
    new = np.flatnonzero((first < never) & ~held)
    return new, first[new]


def _of_itemsets(result: Findings, ids: Ints) -> Columns:
    columns = replace(result.tables, shown=ids, names=len, owners=None).itemsets(slice(None))
    return {name: it for name, it in columns.items() if name.startswith("count_")}


def _of_rules(result: Findings, rows: Ints) -> Columns:
    columns = replace(result.tables, names=len, owners=None).rules(rows)
    return {name: it for name, it in columns.items() if _CARRIED.fullmatch(name)}


def _type(column: str) -> np.dtype[np.generic]:
    """A p-value can be far smaller than 32 bits hold."""
    if column in ("set", "left", "right", "length", "items"):
        return _ID
    return _EXACT if column.startswith("count") or column.endswith("_value") else _ROUNDED


def _width(*columns: str) -> float:
    return sum(_type(it).itemsize for it in columns) * _BASE64


def _packed(columns: Columns) -> str:
    """Bytes are several times quicker to write than digits, and keep infinities."""
    packed = (
        f'"{name}":["{_type(name)}","{b64encode(values.astype(_type(name))).decode()}"]'
        for name, values in columns.items()
    )
    return "{" + ",".join(packed) + "}"


def _json(value: object) -> str:
    return _ENCODER.encode(value).replace("<", "\\u003c")


def _clipped(name: str) -> str:
    return name if len(name) <= MAX_NAME else name[:MAX_NAME] + "…"
