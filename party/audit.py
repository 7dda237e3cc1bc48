"""A party's record of who asked what, what it decided, and what kinds of message left it."""

from typing import ClassVar, NamedTuple

from veilmine.core.errors import InputError
from veilmine.core.federation.order import Order
from veilmine.core.federation.store import Store, now
from veilmine.party.ledger import Ledger

PENDING = "pending"
_UNFINISHED = ("asked", PENDING, "approved", "accepted")


class Entry(NamedTuple):
    at: str
    job: str
    event: str
    detail: str


class Audit(Store):
    FILE = "audit.sqlite"
    VERSION = 1
    TABLES: ClassVar = [
        "events (at TEXT, job TEXT, event TEXT, detail TEXT)",  # only ever added to
        "jobs (id TEXT PRIMARY KEY, at TEXT, analyst TEXT, state TEXT, detail TEXT, "
        "terms BLOB, record BLOB)",
    ]

    def open_job(self, order: Order) -> bool:
        """False if this order has been here before."""
        about = order.describe()
        with self._transaction() as db:
            row = order.id, now(), order.analyst, "asked", about, order.terms
            new = db.execute(
                "INSERT OR IGNORE INTO jobs VALUES (?, ?, ?, ?, ?, ?, NULL)", row
            ).rowcount
            db.execute(_ADD_EVENT, (now(), order.id, "asked", f"by {order.analyst}: {about}"))
        return bool(new)

    def note(self, job: str, event: str, detail: str = "") -> None:
        with self._transaction() as db:
            db.execute(_ADD_EVENT, (now(), job, event, detail))

    def move(self, job: str, state: str, detail: str = "", record: bytes | None = None) -> None:
        with self._transaction() as db:
            db.execute("UPDATE jobs SET state = ?, record = ? WHERE id = ?", (state, record, job))
            db.execute(_ADD_EVENT, (now(), job, state, detail))

    def decide(self, job: str, approved: bool) -> None:
        """The operator's answer to a job that awaits it."""
        state = "approved" if approved else "rejected"
        with self._transaction() as db:
            if not db.execute(
                "UPDATE jobs SET state = ? WHERE id = ? AND state = ?", (state, job, PENDING)
            ).rowcount:
                raise InputError(
                    f"No job {job} awaits approval here. `veilmine jobs` lists those that do."
                )
            db.execute(_ADD_EVENT, (now(), job, state, "by the operator"))

    def state(self, job: str) -> str:
        with self._transaction() as db:
            return str(db.execute("SELECT state FROM jobs WHERE id = ?", (job,)).fetchone()[0])

    def fail_unfinished(self) -> None:
        for job, _, _, state, _ in self.jobs():
            if state in _UNFINISHED:
                self.move(job, "failed", "This party stopped during the job.")

    def check_against(self, ledger: Ledger) -> None:
        """A ledger that was lost, or restored from an old copy, would grant its budget again."""
        with self._transaction() as db:
            charged = {job for (job,) in db.execute("SELECT job FROM events WHERE event='charged'")}
        if lost := charged - {charge.job for charge in ledger.charges()}:
            raise InputError(
                f"{ledger.FILE} lacks the charge for job {min(lost)}, which {self.FILE} records. "
                "Restore the latest ledger. For unrelated data, move both files away."
            )

    def jobs(self) -> list[tuple[str, str, str, str, str]]:
        with self._transaction() as db:
            return db.execute(
                "SELECT id, analyst, at, state, detail FROM jobs ORDER BY rowid"
            ).fetchall()

    def record(self, job: str) -> bytes:
        with self._transaction() as db:
            row = db.execute("SELECT record FROM jobs WHERE id = ?", (job,)).fetchone()
        if not row or row[0] is None:
            raise InputError(
                f"This party has no result for a job {job}. `veilmine jobs` lists them."
            )
        return bytes(row[0])

    def entries(self) -> list[Entry]:
        with self._transaction() as db:
            return list(map(Entry._make, db.execute("SELECT * FROM events ORDER BY rowid")))


_ADD_EVENT = "INSERT INTO events VALUES (?, ?, ?, ?)"
