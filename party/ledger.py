"""The privacy budget that a party has spent. Charges add, and are never refunded."""

import sqlite3
from fractions import Fraction
from typing import ClassVar, NamedTuple

from veilmine.core.federation.order import Order
from veilmine.core.federation.store import Store, now
from veilmine.party.policy import Policy


class Charge(NamedTuple):
    at: str
    job: str
    analyst: str
    unit: str
    epsilon: Fraction
    delta: Fraction


class Ledger(Store):
    FILE = "ledger.sqlite"
    VERSION = 1
    # The amounts are exact fractions, as text.
    TABLES: ClassVar = [
        "charges (at TEXT, job TEXT, analyst TEXT, unit TEXT, epsilon TEXT, delta TEXT)"
    ]

    def charges(self) -> list[Charge]:
        with self._transaction() as db:
            return _charges(db)

    def shortfall(self, order: Order, policy: Policy) -> str | None:
        """The budget that the job would overspend, if any."""
        return _shortfall(self.charges(), order, policy)

    def charge(self, order: Order, policy: Policy) -> str | None:
        """As `shortfall`; and if there is none, the charge is on disk when this returns."""
        job = order.job
        with self._transaction() as db:
            if not (rule := _shortfall(_charges(db), order, policy)):
                row = (
                    now(),
                    order.id,
                    order.analyst,
                    job.unit_name,
                    str(job.epsilon),
                    str(job.effective_delta),
                )
                db.execute("INSERT INTO charges VALUES (?, ?, ?, ?, ?, ?)", row)
        return rule


def spent(charges: list[Charge]) -> tuple[Fraction, Fraction]:
    return sum((it.epsilon for it in charges), Fraction()), sum(
        (it.delta for it in charges), Fraction()
    )


def _charges(db: sqlite3.Connection) -> list[Charge]:
    rows = db.execute("SELECT * FROM charges ORDER BY rowid")
    return [
        Charge._make([*about, Fraction(epsilon), Fraction(delta)])
        for *about, epsilon, delta in rows
    ]


def _shortfall(charges: list[Charge], order: Order, policy: Policy) -> str | None:
    assert order.job.epsilon is not None
    epsilon, delta = spent(charges)
    if epsilon + order.job.epsilon > policy.epsilon_budget:
        return "epsilon_budget"
    return "delta_budget" if delta + order.job.effective_delta > policy.delta_budget else None
