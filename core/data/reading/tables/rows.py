"""Rows, and their merging into a basket for each key and person."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from veilmine.core.arrays import Ints, blocks, offsets_of, run_starts
from veilmine.core.data.baskets import Baskets, concatenate
from veilmine.core.data.dataset import Dataset, Form, key_rules
from veilmine.core.data.options import Reading
from veilmine.core.data.reading.tables.keys import canonical_id, canonical_key, pairs
from veilmine.core.data.reading.tables.table import Coded, looked_up
from veilmine.core.errors import InputError
from veilmine.core.log import log
from veilmine.core.names import BETWEEN


@dataclass(frozen=True, repr=False, eq=False)
class Rows:
    """A source's rows before any are merged. Keys and persons are canonical."""

    baskets: Baskets
    description: str
    keys: Coded | None = None
    persons: Coded | None = None
    key_rules: Mapping[str, str] = field(default_factory=dict)
    dropped: Mapping[str, int] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)  # what each column is used for
    sizes: Sequence[int] = ()  # of the sources, if there are several
    form: Form = field(default_factory=Form)
    may_restart: bool = False  # whether the keys may be numbered anew in each file

    def with_key_part(self, part: str) -> "Rows":
        keys = self.keys and Coded(self.keys.values + BETWEEN + part, self.keys.codes)
        return replace(self, keys=keys)


def identified(
    rows: Baskets,
    description: str,
    parts: Mapping[str, Coded],
    person: Coded | None,
    reading: Reading,
    keyed: bool,
    is_part: bool = False,
) -> Rows:
    """`parts` are the key's columns, if there is a key. They and `person` are tidied."""
    keys = canonical_key(parts, reading, keyed) if parts else None
    persons = person and canonical_id(str(reading.person), person, reading)
    for name, column in (("key", keys), ("person", persons)):
        if len(rows.items) and column and not len(column.values) and not is_part:
            raise InputError(f"There is a blank {name} in every row. Correct --{name}.")
    if keyed and persons:
        persons = keys  # the same column, but a date in it has been rewritten
    return Rows(rows, description, keys, persons, key_rules(len(parts), reading) if parts else {})


def check_persons(have_them: Sequence[bool]) -> None:
    if any(have_them) and not all(have_them):
        raise InputError("Only some of the data has a --person column; name one in all of it.")


def end_to_end(sources: Sequence[Rows]) -> Rows:
    """Several sources' rows. A row without a key stays a basket of its own."""
    if len(sources) == 1:
        return sources[0]
    persons = [rows.persons for rows in sources if rows.persons]
    check_persons([bool(rows.persons) for rows in sources])
    _refuse_restarts([rows.keys.values for rows in sources if rows.keys and rows.may_restart])
    keys, sizes = None, [len(rows.baskets) for rows in sources]
    if any(rows.keys for rows in sources):
        keys = _stacked([it.keys or _unique_keys(at, sizes[at]) for at, it in enumerate(sources)])
    return Rows(
        concatenate([rows.baskets for rows in sources]),
        "; ".join(dict.fromkeys(rows.description for rows in sources)),
        keys,
        _stacked(persons) if persons else None,
        sources[0].key_rules,
        sum((Counter(rows.dropped) for rows in sources), Counter()),
        {name: role for rows in sources for name, role in rows.roles.items()},
        sizes,
        sources[0].form,
    )


def _refuse_restarts(files: Sequence[pl.Series]) -> None:
    """Where one export was cut into files, each cut may fall inside a basket."""
    if len(files) < 2 or len(keys := pl.concat(files)) - keys.n_unique() < len(files):
        return
    shared = np.split(keys.is_duplicated().to_numpy(), np.cumsum(list(map(len, files))))
    if any(10 * np.count_nonzero(file) > len(file) for file in shared):
        raise InputError(
            "The files have many keys in common. If each numbers its own receipts, give"
            " --keys-per-file. If a basket's rows are spread over several, give --shape to merge"
            " them, as in --shape long."
        )


def merged(rows: Rows, with_keys: bool) -> Dataset:
    """Baskets in the order that their keys first appear, and persons numbered likewise."""
    baskets, keys, persons, dropped = rows.baskets, rows.keys, rows.persons, dict(rows.dropped)
    firsts: Ints = np.arange(0 if keys else len(baskets))
    if keys:
        dropped["blank key"] = int((keys.codes < 0).sum())
        groups, firsts = _in_order(pairs(keys, persons)[2] if persons else keys.codes)
        dropped["blank person"] = int((groups < 0).sum()) - dropped["blank key"]
        _report_shared(groups, firsts, rows.sizes)
        baskets = _grouped(baskets, groups, len(firsts))
    elif persons:
        firsts = np.flatnonzero(persons.codes >= 0)
        dropped["blank person"] = len(baskets) - len(firsts)
        baskets = baskets.take(firsts)
    return Dataset(
        baskets.compact(),
        rows.description,
        keys.at(firsts).texts().cast(pl.Binary).to_list() if with_keys and keys else None,
        rows.key_rules,
        {reason: count for reason, count in dropped.items() if count},
        _in_order(persons.codes[firsts])[0].astype(np.int64) if persons else None,
        rows.form,
    )


def _in_order(codes: Ints) -> tuple[Ints, Ints]:
    """The codes renumbered as they first appear, and the row where each does."""
    rows = len(codes)
    first = np.full(codes.max(initial=-1) + 2, rows, np.int32)  # the spare slot takes the -1s
    for block in blocks(rows, 1 << 17):
        np.minimum.at(first, codes[block], np.arange(block.start, block.stop, dtype=np.int32))
    firsts = np.sort(first[:-1][first[:-1] < rows])
    if np.array_equal(firsts, first[:-1]):
        return codes, firsts
    numbers = np.empty(len(first) - 1, np.int32)
    numbers[codes[firsts]] = np.arange(len(firsts))
    return looked_up(numbers, codes), firsts


def _grouped(rows: Baskets, groups: Ints, count: int) -> Baskets:
    """The union of each group's rows. Group -1 is left out."""
    if count == len(rows):
        return rows
    if len(rows.items) != len(rows) or not run_starts(rows.offsets).all():
        groups = groups.repeat(rows.lengths)
    items = rows.items
    if (groups[1:] < groups[:-1]).any():
        cells = np.left_shift(groups, 32, dtype=np.int64)
        cells |= items
        cells.sort()
        items, starts = cells.astype(np.int32), cells.searchsorted(np.arange(count + 1) << 32)
    else:
        starts = groups.searchsorted(np.arange(count + 1, dtype=groups.dtype))
    return Baskets.from_runs(rows.names, np.diff(starts), items[starts[0] :])


def _report_shared(groups: Ints, firsts: Ints, sizes: Sequence[int]) -> None:
    if not sizes:
        return
    source = np.arange(len(sizes)).repeat(sizes)
    later = groups[(groups >= 0) & (looked_up(source[firsts], groups) != source)]
    if shared := np.count_nonzero(np.bincount(later)):
        log.warning(
            "Keys in more than one file, each merged into one basket: %s. If every file numbers its"
            " own receipts, give --keys-per-file. (`simulate` merges no keys across parties.)",
            f"{shared:,}",
        )


def _stacked(columns: Sequence[Coded]) -> Coded:
    starts = offsets_of(np.array([len(column.values) for column in columns]))
    codes = [np.where(it.codes < 0, -1, it.codes + starts[at]) for at, it in enumerate(columns)]
    return Coded.of(pl.concat(column.values for column in columns)).at(np.concatenate(codes))


def _unique_keys(source: int, rows: int) -> Coded:
    """No real key starts with a blank part."""
    numbers = pl.int_range(rows, eager=True)
    return Coded(f"{BETWEEN}{source} " + numbers.cast(pl.String), numbers.to_numpy())
