"""What a run found, and how. Files, the report and the terminal are all made from this."""

import datetime
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, repeat
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, overload

from veilmine.core.arrays import blocks
from veilmine.core.federation.record import publishable
from veilmine.core.jobs.job import Job
from veilmine.core.meter import Phase
from veilmine.core.mining.release import Release
from veilmine.core.mining.rules import Rules, spellings
from veilmine.core.mining.views import released_items
from veilmine.results import intervals
from veilmine.results.shortlist import shortlist
from veilmine.results.tables import Columns, Tables

Row = TypeVar("Row")


class Itemset(NamedTuple):
    items: tuple[str, ...]
    length: int
    count: int  # type: ignore[assignment]  # the field's word, though tuples have such a method
    support: float
    count_low: int | None = None
    count_high: int | None = None
    owners: tuple[str, ...] | None = None  # of each item, in a vertical job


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
    count_low: int | None = None
    count_high: int | None = None
    confidence_low: float | None = None
    confidence_high: float | None = None
    antecedent_owners: tuple[str, ...] | None = None
    consequent_owners: tuple[str, ...] | None = None
    lift_low: float | None = None
    lift_high: float | None = None
    odds_ratio: float = math.nan
    odds_ratio_low: float = math.nan
    odds_ratio_high: float = math.nan
    relative_risk: float = math.nan
    relative_risk_low: float = math.nan
    relative_risk_high: float = math.nan
    p_value: float = math.nan
    q_value: float = math.nan


@dataclass(frozen=True)
class Cost:
    seconds: float | None  # a federation's private release has neither
    bytes: int | None
    rounds: int
    phases: Sequence[Phase]


@dataclass(frozen=True)
class Roster:
    """Who took part. A lone site has no names, and only a federation has analysts."""

    parties: Sequence[str] = ()
    analysts: Sequence[str] = ()  # the one who asked, then those it was shared with
    job_id: str | None = None
    # Whether the parties' data was cut from a single data set. The files of 0.1.0 do not say, nor
    # whether the job was a simulation.
    cut: bool | None = False


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    job: Job
    release: Release
    rule_ids: Rules
    parties: int
    readings: Sequence[str]  # how each input was understood
    cost: Cost
    inputs: Sequence[Path] = field(default=())
    guarantee: dict[str, Any] | None = None  # in place of the job's, where others added the noise
    roster: Roster = Roster()
    date: datetime.date | None = field(default_factory=datetime.date.today)  # of the run
    is_partial: bool = False  # loaded from files that hold only some of the frequent itemsets
    lacks_errors: bool = False  # loaded from files that hold noisy counts but not their errors

    def __post_init__(self) -> None:
        if agreement := self.release.agreement:
            object.__setattr__(self, "job", agreement.applied_to(self.job))

    @property
    def transactions(self) -> int:
        return self.release.transactions

    @property
    def noun(self) -> str:
        """What the counts and `transactions` are numbers of, in the singular."""
        return "person" if self.job.count == "persons" else "basket"

    @property
    def transactions_low(self) -> int | None:
        """With `transactions_high`, the 95% interval of a noisy number of baskets."""
        return intervals.of_transactions(self.release)[0]

    @property
    def transactions_high(self) -> int | None:
        return intervals.of_transactions(self.release)[1]

    @property
    def expected_false(self) -> float | None:
        """About how many of a private result's itemsets are truly under the threshold."""
        return self.release.expected_false

    @property
    def expected_missed(self) -> float | None:
        """About how many itemsets truly reach the threshold, and are not in a private result."""
        return self.release.expected_missed

    @property
    def min_count(self) -> int:
        return self.release.min_count

    @property
    def privacy(self) -> dict[str, Any] | None:
        if self.guarantee or self.job.epsilon is None:
            return self.guarantee
        job, agreement = self.job, self.release.agreement
        delta = job.spent_delta if agreement else job.effective_delta
        unit = "basket" if agreement and agreement.by_basket else job.unit_name
        return {"epsilon": float(self.job.epsilon), "delta": float(delta), "unit": unit}

    @property
    def has_intervals(self) -> bool:
        return bool(self.privacy) and not self.lacks_errors

    @property
    def coordinator(self) -> str | None:
        """The trust that the job put in its coordinator, if it had one."""
        if self.parties == 1:
            return None
        return "untrusted" if self.job.untrusted_coordinator else "independent"

    @property
    def publishable_cost(self) -> Cost:
        """Times and traffic depend on the true data, so a private run's files leave them out."""
        if self.job.epsilon is None:
            return self.cost
        phases = [publishable(it, self.job) for it in self.cost.phases]
        return Cost(None, None, sum(it.rounds for it in phases), phases)

    @property
    def owners(self) -> dict[str, str] | None:
        """The party that holds each frequent item, in a vertical job."""
        found = self.release.itemsets
        if found.owners is None:
            return None
        return dict(
            sorted(compress(zip(found.names, found.owners, strict=True), released_items(found)))
        )

    @cached_property
    def left_out(self) -> list[tuple[str, ...]]:
        """The itemsets of a fixed list that are under the threshold, and so not reported."""
        if not self.job.itemsets or self.is_partial:
            return []
        from veilmine.core.mining.listed import left_out

        found = self.release.itemsets
        each = (set(left_out(self.job, replace(found, names=it))) for it in spellings(found))
        missing = set.intersection(*each)
        return [it for it in self.job.itemsets if it in missing]

    @property
    def itemsets(self) -> Sequence[Itemset]:
        """By falling count."""
        return Rows(len(self.tables.shown), self.tables.itemsets, Itemset)

    @property
    def rules(self) -> Sequence[Rule]:
        """Best first: by falling lift, unless the job has a `sort_by`."""
        return Rows(len(self.rule_ids), self.tables.rules, Rule)

    @property
    def shortlist(self) -> Sequence[Rule]:
        """Rules that stand out from chance and add to their simpler forms, one for each bundle.

        The strongest come first. They need not be among `rules`, since any confidence will do.
        """
        ids = self.shortlist_ids
        return Rows(len(ids), lambda rows: self.tables.of_rules(ids[rows]), Rule)

    @cached_property
    def shortlist_ids(self) -> Rules:
        return self.rule_ids[:0] if self.is_partial else shortlist(self.tables.significance)

    @cached_property
    def tables(self) -> Tables:
        return Tables.of(self.job, self.release, self.rule_ids, self.has_intervals)


class Rows(Sequence[Row]):
    """Rows made on demand: millions of rules stay three arrays of ids until they are read."""

    def __init__(self, length: int, columns: Callable[[slice], Columns], make: Any) -> None:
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
            columns = self._columns(index)
            fields = (
                columns[it].tolist() if it in columns else repeat(None) for it in self._make._fields
            )
            return list(map(self._make, *fields))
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
