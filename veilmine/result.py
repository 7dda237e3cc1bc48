"""What a run returns."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

import numpy as np

from veilmine.core.arrays import Ints, blocks
from veilmine.core.job import Job
from veilmine.core.meter import Phase
from veilmine.core.mining.metrics import measures
from veilmine.core.mining.rules import Rules
from veilmine.core.mining.views import shown
from veilmine.core.release import Release

if TYPE_CHECKING:
    import pandas as pd

Row = TypeVar("Row")
Columns = dict[str, Any]

_Z95 = 1.959964


class Itemset(NamedTuple):
    items: tuple[str, ...]
    length: int
    count: int  # type: ignore[assignment]  # the field's word, though tuples have such a method
    support: float
    count_low: int | None = None
    count_high: int | None = None


class Rule(NamedTuple):
    antecedent: tuple[str, ...]
    consequent: tuple[str, ...]
    count: int  # type: ignore[assignment]
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float
    antecedent_support: float
    consequent_support: float
    zhangs_metric: float
    jaccard: float
    certainty: float
    kulczynski: float


@dataclass(frozen=True)
class Cost:
    seconds: float
    bytes: int
    rounds: int
    phases: Sequence[Phase]


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    job: Job
    release: Release
    rule_ids: Rules
    parties: int
    readings: Sequence[str]  # how each input was understood
    cost: Cost
    inputs: Sequence[Path] = field(default=())

    @property
    def transactions(self) -> int:
        return self.release.transactions

    @property
    def min_count(self) -> int:
        return self.release.min_count

    @property
    def privacy(self) -> dict[str, Any] | None:
        if self.job.epsilon is None:
            return None
        epsilon, delta = float(self.job.epsilon), float(self.job.effective_delta)
        return {"epsilon": epsilon, "delta": delta, "unit": "basket"}

    @property
    def itemsets(self) -> Sequence[Itemset]:
        """By falling count."""
        return _Rows(
            len(self._shown), lambda rows: self.itemset_columns(rows, self._names), Itemset
        )

    @property
    def rules(self) -> Sequence[Rule]:
        """By falling lift."""
        return _Rows(len(self.rule_ids), lambda rows: self.rule_columns(rows, self._names), Rule)

    def save(self, folder: str | os.PathLike[str], format: str = "csv") -> None:
        """Write the itemsets, the rules and `run.json`: all of them, or none."""
        from veilmine.output import save

        save(self, Path(folder), format)

    def to_pandas(self) -> "tuple[pd.DataFrame, pd.DataFrame]":
        """The itemsets and the rules, with mlxtend's column names and frozensets."""
        import pandas as pd

        sets = np.fromiter(
            map(frozenset, self._names(np.arange(len(self.release.itemsets)))), object
        )
        itemsets = pd.DataFrame(self.itemset_columns(slice(None), sets.take))
        itemsets.insert(0, "support", itemsets.pop("support"))
        rules = pd.DataFrame(self.rule_columns(slice(None), sets.take))
        rules["representativity"] = 1.0  # mlxtend's share of rows without missing values
        return itemsets.rename(columns=_MLXTEND), rules.rename(columns=_MLXTEND)

    def __repr__(self) -> str:
        return (
            f"<Result: {len(self.itemsets):,} itemsets and {len(self.rules):,} rules "
            f"from {self.transactions:,} baskets>"
        )

    def itemset_columns(self, rows: slice, spell: Callable[[Ints], Any]) -> Columns:
        """Part of the table of itemsets. `spell` turns itemset ids into a column."""
        ids, itemsets = self._shown[rows], self.release.itemsets
        counts = itemsets.counts[ids]
        columns = {
            "items": spell(ids),
            "length": itemsets.lengths[ids],
            "count": counts,
            "support": counts / self.transactions,
        }
        if self.privacy:
            margin = np.ceil(_Z95 * itemsets.errors[ids]).astype(np.int64)
            columns |= {"count_low": np.maximum(counts - margin, 0), "count_high": counts + margin}
        return columns

    def rule_columns(self, rows: slice, spell: Callable[[Ints], Any]) -> Columns:
        rules, counts = self.rule_ids[rows], self.release.itemsets.counts
        whole, left, right = (
            counts[rules.wholes],
            counts[rules.antecedents],
            counts[rules.consequents],
        )
        return {
            "antecedent": spell(rules.antecedents),
            "consequent": spell(rules.consequents),
            "count": whole,
            **measures(whole, left, right, self.transactions),
        }

    @cached_property
    def _shown(self) -> Ints:
        order = self.release.itemsets.order
        return order[shown(self.release.itemsets, self.job)[order]]

    @cached_property
    def _sorted_names(self) -> "np.ndarray[Any, np.dtype[np.object_]]":
        return np.array(sorted(self.release.itemsets.names), object)

    def _names(self, ids: Ints) -> "np.ndarray[Any, np.dtype[np.object_]]":
        itemsets, names = self.release.itemsets, np.empty(len(ids), object)
        lengths = itemsets.lengths[ids]
        for length in set(lengths.tolist()):
            items = itemsets.by_name[length - 1][
                ids[lengths == length] - itemsets.starts[length - 1]
            ]
            names[lengths == length] = np.fromiter(
                zip(*self._sorted_names[items.T], strict=True), object
            )
        return names


_MLXTEND = {
    "items": "itemsets",
    "antecedent": "antecedents",
    "consequent": "consequents",
    "antecedent_support": "antecedent support",
    "consequent_support": "consequent support",
}


class _Rows(Sequence[Row]):
    """Rows made on demand: millions of rules stay three arrays of ids until they are read."""

    def __init__(
        self, length: int, columns: Callable[[slice], Columns], make: Callable[..., Row]
    ) -> None:
        self._length = length
        self._columns = columns
        self._make = make

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Row: ...

    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...

    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return list(map(self._make, *(it.tolist() for it in self._columns(index).values())))
        row = range(self._length)[index]
        return self[row : row + 1][0]

    def __iter__(self) -> Iterator[Row]:
        for rows in blocks(self._length, 4096):
            yield from self[rows]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and list(self) == list(other)

    def __repr__(self) -> str:
        more = f", ... {self._length - 5:,} more" if self._length > 5 else ""
        return f"[{', '.join(map(repr, self[:5]))}{more}]"
