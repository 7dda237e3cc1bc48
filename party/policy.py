"""What a party allows. It is read afresh for each job, and no job can weaken it."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from veilmine.core.errors import InputError
from veilmine.core.federation.files import load_toml
from veilmine.core.job import Job
from veilmine.core.options import (
    choice,
    name_list,
    names_of,
    number,
    option,
    parse,
    refuse_unknown,
    switch,
    whole,
)

FILE = "policy.toml"

TEMPLATE = """\
# What this party allows. These are the defaults; no job can weaken them.

# allow_exact = false              # exact counts can give individuals away
# epsilon_budget = 3.0             # over all jobs on this data
# delta_budget = 1e-5
# min_count = 10                   # no exact count below this is ever opened
# min_colluders = 1
# min_parties = 2
# protocols = ["sealed"]
# independent_coordinator = false  # vertical jobs are refused until this is true
# approval = "automatic"           # or "manual"
# unit = "basket"                  # or "person", to refuse private jobs that protect less
# max_candidates = 50_000_000
"""

_amount = number("at least 0", lambda x: x >= 0)


def _protocols(value: Any) -> tuple[str, ...]:
    return tuple(map(choice("sealed", "fdm", "sum"), name_list(value)))


@dataclass(frozen=True)
class Policy:
    allow_exact: bool = option(switch, "", False)
    epsilon_budget: Fraction = option(_amount, "", Fraction(3))
    delta_budget: Fraction = option(_amount, "", Fraction(1, 10**5))
    min_count: int = option(whole(0, 2**40), "", 10)
    min_colluders: int = option(whole(1), "", 1)
    min_parties: int = option(whole(2), "", 2)
    protocols: tuple[str, ...] = option(_protocols, "", ("sealed",))
    independent_coordinator: bool = option(switch, "", False)
    approval: str = option(choice("automatic", "manual"), "", "automatic")
    unit: str = option(choice("basket", "person"), "", "basket")
    max_candidates: int = option(whole(1), "", Job.max_candidates)

    @classmethod
    def load(cls, folder: Path) -> "Policy":
        path = folder / FILE
        given = load_toml(path) if path.exists() or path.is_symlink() else {}
        try:
            refuse_unknown(given, names_of(cls))
            return parse(cls, given, spell=str)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def broken_rule(self, job: Job, parties: int, knows_persons: bool) -> str | None:
        """The budgets are the ledger's to check, and a fractional threshold the protocol's."""
        exact, horizontal = job.epsilon is None, not job.vertical
        # `sum` opens every candidate's count, however low.
        lowest = 1 if job.protocol == "sum" else job.min_count or self.min_count
        by_person = job.unit == "person"
        broken = {
            "allow_exact": exact and not self.allow_exact,
            "independent_coordinator": job.vertical and not self.independent_coordinator,
            "min_parties": parties < self.min_parties,
            "protocols": exact and horizontal and (job.protocol or "sealed") not in self.protocols,
            "min_count": exact and lowest < self.min_count,
            "min_colluders": not exact and job.colluders < self.min_colluders,
            "unit": not exact
            and horizontal
            and (not knows_persons if by_person else self.unit == "person"),
            "max_candidates": job.max_candidates > self.max_candidates,
        }
        return next((rule for rule, is_broken in broken.items() if is_broken), None)
