"""What a party allows. It is read afresh for each job, and no job can weaken it."""

from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from veilmine.core.data.options import Reading
from veilmine.core.errors import InputError, found_in
from veilmine.core.federation.files import load_toml
from veilmine.core.federation.settings import DAY, seconds
from veilmine.core.jobs.agreement import Conditions
from veilmine.core.jobs.descriptors import MECHANISMS, PROTOCOLS
from veilmine.core.jobs.job import Job
from veilmine.core.options import (
    choice,
    is_member_name,
    name_list,
    names_of,
    number,
    option,
    parse,
    refuse_unknown,
    switch,
    whole,
)
from veilmine.party.hiding import Secrets

FILE = "policy.toml"

TEMPLATE = """\
# What this party allows. These are the defaults; no job can weaken them.

# allow_exact = false              # exact counts can give individuals away
# allow_groups = false             # in an exact job, a group's count less its other items'
#                                  # can give away a rare item's
# epsilon_budget = 3.0             # over all jobs on this data
# delta_budget = 1e-5
# exclude = []                     # items that never leave this site, whatever the job
# min_count = 10                   # no job opens a lower exact count; subtracting two counts,
#                                  # of one job or of two, can still single out one person
# count = "baskets"                # with "persons", an exact job must count persons, so that
#                                  # one person's many baskets cannot pass min_count
# min_colluders = 1
# min_parties = 2                  # in an exact job, only those that have rows count
# protocols = ["sealed"]
# mechanisms = []                  # plug-ins that this party trusts to add the noise
# independent_coordinator = false  # true if no party hosts it, or can see what it sees
# approval = "automatic"           # or "manual"
# approval_hours = 168             # a job that nobody has answered by then is refused
# max_candidates = 50_000_000
# max_seconds = 86_400             # a job that runs for longer is stopped
# max_read_seconds = 3600          # and so is a reading of the data
# disjoint_datasets = []           # data sets with no person in common, each with a whole budget

# A party that is started with --person protects a person, who may be known at every party of a
# job. Any other protects a basket. To let a job ask for something else:
# unit = "basket"                  # or "person"
# min_sites_per_person = 1

# Stop a job whose process, with the data, takes more memory than this:
# max_memory_mb = 8000

# Parts of both budgets. Analysts who are not listed share what is left over.
# [analyst_shares]
# ann = "40%"

# Rules to take out of the data first. Only exact horizontal counts of baskets are then allowed.
# [hide]
# rules = [{ antecedent = ["a"], consequent = ["b"] }, { items = ["c", "d"] }]
# min_support = 0.01
# min_confidence = 0.5
"""

_amount = number("at least 0", lambda x: x >= 0)


def _protocols(value: Any) -> tuple[str, ...]:
    return tuple(map(PROTOCOLS.convert, name_list(value)))


def _mechanisms(value: Any) -> tuple[str, ...]:
    return tuple(map(MECHANISMS.convert, name_list(value)))


def _shares(value: Any) -> dict[str, Fraction]:
    if not isinstance(value, dict) or not all(map(is_member_name, value)):
        raise ValueError('must be a table of analysts, with lines such as ann = "40%"')
    shares = {name: _amount(share) for name, share in value.items()}
    if sum(shares.values()) > 1:
        raise ValueError('must be parts, such as "40%", that add up to 100% at most')
    return shares


@dataclass(frozen=True)
class Policy:
    allow_exact: bool = option(switch, "", False)
    allow_groups: bool = option(switch, "", False)
    epsilon_budget: Fraction = option(_amount, "", Fraction(3))
    delta_budget: Fraction = option(_amount, "", Fraction(1, 10**5))
    min_count: int = option(whole(0, 2**40), "", 10)
    count: str = option(choice("baskets", "persons"), "", "baskets")
    min_colluders: int = option(whole(1), "", 1)
    min_parties: int = option(whole(2), "", 2)
    protocols: tuple[str, ...] = option(_protocols, "", ("sealed",))
    mechanisms: tuple[str, ...] = option(_mechanisms, "", ())
    independent_coordinator: bool = option(switch, "", False)
    approval: str = option(choice("automatic", "manual"), "", "automatic")
    unit: str | None = option(choice("basket", "person"), "")
    min_sites_per_person: int | None = option(whole(1), "")
    exclude: tuple[str, ...] = option(name_list, "", ())
    max_candidates: int = option(whole(1), "", Job.max_candidates)
    approval_hours: Fraction = option(number("above 0", lambda x: 0 < x < 10**6), "", Fraction(168))
    max_seconds: Fraction = option(seconds, "", DAY)
    max_read_seconds: Fraction = option(seconds, "", Fraction(3600))
    max_memory_mb: int | None = option(whole(1), "")
    disjoint_datasets: tuple[str, ...] = option(name_list, "", ())
    analyst_shares: dict[str, Fraction] | None = option(_shares, "")
    hide: Secrets | None = None

    @classmethod
    def load(cls, folder: Path) -> "Policy":
        path = folder / FILE
        given = load_toml(path) if path.exists() or path.is_symlink() else {}
        with found_in(path):
            refuse_unknown(given, names_of(cls))
            # `parse` quotes a bad value, and these would be item names in the log.
            secrets = Secrets.of(given.pop("hide")) if "hide" in given else None
            return replace(parse(cls, given, spell=str), hide=secrets)

    def suits(self, reading: Reading) -> bool:
        return not (self.hide and reading.scheduler)

    def check_reading(self, reading: Reading) -> None:
        if not self.suits(reading):
            raise InputError(
                f"[hide] in {FILE} needs all rows in one process. Drop it, or --scheduler."
            )

    def conditions(self, job: Job, parties: int, knows_persons: bool) -> Conditions:
        by_person = knows_persons and job.unit != "basket" and not job.descriptor.by_basket_only
        return Conditions(
            max(1, self.min_count),
            self.min_parties,
            by_person,
            min(parties, self.min_sites_per_person or (parties if by_person else 1)),
            self.independent_coordinator,
        )

    def broken_rule(self, job: Job, parties: int, knows_persons: bool) -> str | None:
        """The budgets are the ledger's to check, and a fractional threshold the protocol's."""
        exact, horizontal = job.epsilon is None, not job.vertical
        method = job.descriptor
        is_listed = method.name in (self.protocols if exact else self.mechanisms)
        if is_listed:  # only then may a plug-in's code run, and its word count
            method = method.declared()
        lowest = 1 if method.opens_every_count else job.min_count or self.min_count
        own = self.conditions(job, parties, knows_persons)
        # Reading for a join checks that the person column is the whole key.
        by_person = own.by_person if horizontal else knows_persons
        unit = self.unit or ("person" if knows_persons else "basket")
        sites = 1 if method.by_basket_only else job.sites_per_person or own.min_sites
        needs_trust = parties > 2 if job.vertical else job.colluders >= parties
        counts_persons = job.count == "persons"
        # A join counts its keys, which are persons if the party names them.
        of_persons = knows_persons and (counts_persons or job.vertical)
        broken = {
            # One basket can change many sanitised rows, which voids the noise's sensitivity bound;
            # and a join keeps only some rows, in which a hidden rule may hold again. So it may
            # among persons, since it was hidden by its counts of baskets, and among groups.
            "hide": self.hide is not None
            and (counts_persons or bool(job.groups) or not (exact and horizontal)),
            "allow_exact": exact and not self.allow_exact,
            "allow_groups": exact and bool(job.groups) and not self.allow_groups,
            "count": not of_persons and (counts_persons or (exact and self.count == "persons")),
            "independent_coordinator": needs_trust and not self.independent_coordinator,
            "min_parties": parties < self.min_parties,
            "protocols": exact and (horizontal or method.is_plugin) and not is_listed,
            "mechanisms": not exact and method.is_plugin and not is_listed,
            "min_count": exact and lowest < self.min_count,
            "min_colluders": method.withstands(job.colluders) < self.min_colluders,
            "unit": not exact and not by_person and "person" in (unit, horizontal and job.unit),
            "min_sites_per_person": not exact and horizontal and sites < own.min_sites,
            "max_candidates": job.max_candidates > self.max_candidates,
        }
        return next((rule for rule, is_broken in broken.items() if is_broken), None)
