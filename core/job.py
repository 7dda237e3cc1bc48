"""What is to be mined. Every member holds the same job, and derives all else from it."""

import dataclasses
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from veilmine.core.errors import InputError
from veilmine.core.options import (
    choice,
    flag_of,
    fraction,
    name_list,
    names_of,
    number,
    option,
    parse,
    refuse_unknown,
    switch,
    whole,
)

DEFAULT_DELTA = Fraction(1, 10**6)

_support = number("above 0 and at most 1, such as 0.005 or 0.5%", lambda x: 0 < x <= 1)
_confidence = number("from 0 to 1, such as 0.5 or 50%", lambda x: 0 <= x <= 1)
_lift = number("at least 0", lambda x: x >= 0)
_epsilon = number("from 0.0001 to 1000000, such as 1", lambda x: 1 <= x * 10**4 <= 10**10)
_delta = number(
    "from 0 to 0.001, and well under 1 / the number of baskets", lambda x: 0 <= x * 1000 <= 1
)


@dataclass(frozen=True)
class Job:
    min_support: Fraction | None = option(
        _support, "Share of baskets that must hold an itemset: 0.005 or 0.5%.", metavar="SHARE"
    )
    min_count: int | None = option(whole(1), "The same, as a number of baskets.", metavar="N")
    max_length: int | None = option(whole(1), "Most items in an itemset.", metavar="N")
    exclude: tuple[str, ...] = option(name_list, "Items to leave out.", (), "ITEMS")
    catalogue: tuple[str, ...] | None = option(
        name_list, "Public list of items, one a line. Others are dropped.", metavar="FILE"
    )
    max_candidates: int = option(
        whole(1), "Refuse a job with more candidate itemsets.", 50_000_000, "N"
    )

    layout: str = option(
        choice("horizontal", "vertical"),
        "Parties hold different rows, or different items of the same rows.",
        "horizontal",
        "horizontal|vertical",
    )
    join: str | None = option(
        choice("inner", "outer"),
        "Mine the keys that every party has, or that any has.  [default: inner]",
        metavar="inner|outer",
    )
    exact: bool = option(switch, "Release exact counts, without noise.", False)
    protocol: str | None = option(
        choice("sealed", "fdm", "sum"),
        "How parties decide an exact round.  [default: sealed]",
        metavar="sealed|fdm|sum",
    )
    epsilon: Fraction | None = option(
        _epsilon, "Release differentially private counts, with this budget.", metavar="E"
    )
    delta: Fraction | None = option(
        _delta, "The δ of (ε, δ)-privacy; 0 for pure ε.  [default: 1e-6]", metavar="D"
    )
    colluders: int = option(
        whole(1), "Members who may pool their views without weakening the noise.", 1, "C"
    )

    min_confidence: Fraction = option(
        _confidence, "Least confidence of a rule.", Fraction(1, 2), "SHARE"
    )
    min_lift: Fraction | None = option(_lift, "Least lift of a rule.", metavar="X")
    max_consequent: int | None = option(whole(1), "Most items in a consequent.", metavar="N")
    antecedent: tuple[str, ...] = option(
        name_list, "Keep rules with one of these items on the left.", (), "ITEMS"
    )
    consequent: tuple[str, ...] = option(
        name_list, "Keep rules with one of these items on the right.", (), "ITEMS"
    )
    cross_party: bool = option(switch, "Keep rules whose items span parties.", False)
    closed: bool = option(switch, "Keep itemsets with no superset of equal count.", False)
    maximal: bool = option(switch, "Keep itemsets with no frequent superset.", False)
    prune_redundant: bool = option(
        switch, "Drop a rule if part of its antecedent predicts as well.", False
    )
    no_rules: bool = option(switch, "Find itemsets only.", False)
    max_rules: int = option(whole(1), "Refuse a job with more rules.", 25_000_000, "N")

    def __post_init__(self) -> None:
        if self.min_support is None and self.min_count is None:
            raise InputError("Give a threshold: --min-support (such as 1%) or --min-count.")
        for one, other in EXCLUSIVE:
            if getattr(self, one) and getattr(self, other):
                raise InputError(
                    f"{flag_of(one)} and {flag_of(other)} do not go together; drop one."
                )
        if not self.vertical and (self.join or self.cross_party):
            raise InputError("--join and --cross-party are for --layout vertical; add that.")
        if self.vertical and self.protocol:
            raise InputError("--protocol is for horizontal jobs; drop it.")
        if self.vertical and self.colluders > 1:
            raise InputError(
                "A vertical job cannot withstand the coordinator and a party together; "
                "drop --colluders."
            )
        if self.public_items == []:
            raise InputError("The catalogue is empty; list one public item name a line.")
        if self.epsilon is None:
            if self.delta is not None or self.colluders != 1:
                raise InputError("--delta and --colluders shape the noise; add --epsilon too.")
        elif self.catalogue is None and not (self.vertical and self.effective_delta):
            raise InputError(
                "--epsilon needs --catalogue FILE, a public list of the items: "
                "a list taken from the data would itself give people away."
            )

    @property
    def vertical(self) -> bool:
        return self.layout == "vertical"

    @property
    def unit_name(self) -> str:
        """What differential privacy protects."""
        return "join key" if self.vertical else "basket"

    @property
    def effective_delta(self) -> Fraction:
        return DEFAULT_DELTA if self.delta is None else self.delta

    def without_excluded(self, names: Iterable[str]) -> list[str]:
        excluded = set(self.exclude)
        return [name for name in names if name not in excluded]

    @property
    def public_items(self) -> list[str] | None:
        return None if self.catalogue is None else self.without_excluded(self.catalogue)

    def threshold(self, transactions: int) -> int:
        """The least count of a frequent itemset, in exact arithmetic."""
        if self.min_support is not None:
            return max(1, math.ceil(self.min_support * transactions))
        assert self.min_count is not None
        return self.min_count

    def check_parties(self, parties: int) -> None:
        """What a job must settle before it runs across organisations."""
        if not self.exact and self.epsilon is None:
            raise InputError(
                "Choose what to release: --exact for true counts, "
                "or --epsilon E for differentially private ones."
            )
        if parties < 2:
            raise InputError("A joint job needs at least 2 parties; use `mine` for one site.")
        if self.colluders > parties:
            raise InputError(
                f"--colluders {self.colluders} leaves no honest member among {parties} parties "
                f"and the coordinator; use at most {parties}."
            )

    def as_options(self) -> dict[str, Any]:
        """JSON values that parse back to this job. Fractions stay exact."""
        values = ((field.name, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {name: _plain(value) for name, value in values if value is not None}

    def to_json(self) -> str:
        return json.dumps(self.as_options())

    @classmethod
    def from_json(cls, encoded: bytes) -> "Job":
        given = json.loads(encoded)
        refuse_unknown(given, names_of(cls))
        return parse(cls, given)


EXCLUSIVE = [
    ("min_support", "min_count"),
    ("exact", "epsilon"),
    ("protocol", "epsilon"),
    ("closed", "maximal"),
]


def _plain(value: Any) -> Any:
    if isinstance(value, Fraction):
        return float(value) if fraction(float(value)) == value else str(value)
    return list(value) if isinstance(value, tuple) else value
