"""SQLite files that carry their format version."""

import datetime
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import ClassVar

from veilmine.core.errors import InputError, JobError


class Store:
    """Threads and processes may share one. A transaction that has ended survives a power cut."""

    FILE: ClassVar[str]
    VERSION: ClassVar[int]
    TABLES: ClassVar[list[str]]

    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / self.FILE, Lock()
        try:
            if not self._path.exists():  # closing any descriptor of it would drop SQLite's locks
                os.close(os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600))
            self._db = sqlite3.connect(
                self._path, 30, isolation_level=None, check_same_thread=False
            )
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = FULL")
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"Cannot open {self._path}: {error}. Check its permissions, or restore it."
            ) from None
        with self._transaction() as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version == 0:
                for table in self.TABLES:
                    db.execute(f"CREATE TABLE {table}")
                db.execute(f"PRAGMA user_version = {self.VERSION:d}")
            elif version != self.VERSION:
                raise InputError(
                    f"{self._path} has format {version}, from a later release. Upgrade veilmine."
                )

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db as db:
                db.execute("BEGIN IMMEDIATE")  # so that what is read still holds when it commits
                yield db
        except sqlite3.Error as error:
            raise JobError(f"Cannot use {self.FILE}: {error}. Check the disk.") from None


def now() -> str:
    return datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
