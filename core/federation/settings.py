"""A service's options, from its flags and from `service.toml` in its folder."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from veilmine.core.data.options import Reading
from veilmine.core.errors import InputError, found_in
from veilmine.core.options import (
    MEMBER_NAMES,
    choice,
    is_member_name,
    names_of,
    number,
    option,
    parse,
    path_of,
    refuse_unknown,
    text,
    whole,
)

seconds = number("above 0, and at most 1e9 seconds", lambda x: 0 < x <= 10**9)
DAY = Fraction(86_400)


def _local_address(value: Any) -> str:
    address = f"127.0.0.1:{value}" if re.fullmatch(r"\d+", str(value)) else text(value)
    if not re.fullmatch(r".+:\d+", address):
        raise ValueError("must be PORT or HOST:PORT")
    return address


@dataclass(frozen=True)
class Serving:
    federation: Path | None = option(path_of("file"), "The list of members.", metavar="FILE")
    grace: Fraction = option(
        number("from 0 to 604800 seconds", lambda x: 0 <= x <= 604_800),
        "How long running jobs get to finish, after SIGTERM.",
        Fraction(60),
        "SECONDS",
    )
    log_level: str = option(
        choice("debug", "info", "warning", "error"),
        "The least that is logged.",
        "info",
        "debug|info|warning|error",
    )
    log_format: str = option(choice("text", "json"), "Of each line.", "text", "text|json")
    metrics: str | None = option(
        _local_address,
        "Serve Prometheus /metrics and /healthz; on loopback unless a host is given.",
        metavar="[HOST:]PORT",
    )
    health: str | None = option(
        _local_address, "Serve the liveness probe /healthz alone.", metavar="[HOST:]PORT"
    )


@dataclass(frozen=True)
class Coordinating:
    listen: str | None = option(
        text, "HOST:PORT to listen on.  [default: the public address]", metavar="ADDRESS"
    )
    max_seconds: Fraction = option(seconds, "Stop a job that runs for longer.", DAY, "SECONDS")
    max_memory_mb: int | None = option(
        whole(1), "Stop a job that takes more memory here.", metavar="MB"
    )


@dataclass(frozen=True, repr=False)  # a database's address may hold a password
class Source:
    data: str
    reading: Reading


@dataclass(frozen=True)
class Settings:
    serving: Serving
    coordinating: Coordinating
    sources: Mapping[str, Source]  # a party's data sets; the one with no name is under ""

    @classmethod
    def load(cls, folder: Path, role: str, flags: Mapping[str, Any]) -> "Settings":
        """Flags override the file, whose paths start from the folder."""
        from veilmine.core.federation.files import SERVICE_FILE, service_file

        saved = service_file(folder)
        own = {"party": [*_READING, "datasets"], "coordinator": names_of(Coordinating)}
        with found_in(folder / SERVICE_FILE):
            refuse_unknown(saved, ["identity", *names_of(Serving), *own.get(role, ())])
            saved = _placed(saved, folder)
            tables = {name: _placed(it, folder) for name, it in _tables(saved).items()}
            for kind in (Serving, Coordinating, Reading):
                parse(kind, saved, spell=str)
            given = saved | {name: it for name, it in flags.items() if it is not None}
            # A table takes over the options above it, or `private` could be missed.
            sources = {name: _source(given | table) for name, table in tables.items()}
        if given.get("data"):
            sources = {"": Source(given["data"], parse(Reading, given)), **sources}
        return cls(parse(Serving, given), parse(Coordinating, given), sources)

    @property
    def listing(self) -> Path:
        if self.serving.federation is None:
            raise InputError("Give --federation FILE, or set federation in service.toml.")
        return self.serving.federation


_READING = ["data", *(name for name in names_of(Reading) if name != "labels")]


def _tables(saved: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    tables = saved.get("datasets", {})
    if not isinstance(tables, dict) or not all(isinstance(it, dict) for it in tables.values()):
        raise InputError("Give each data set a table of its own, as in [datasets.visits].")
    for name, table in tables.items():
        if not is_member_name(name):
            raise InputError(f"The name of a data set must be {MEMBER_NAMES}; got {name!r}.")
        refuse_unknown(table, _READING)
        if not table.get("data"):
            raise InputError(f'[datasets.{name}] needs data = "FILE".')
    return tables


def _source(given: Mapping[str, Any]) -> Source:
    return Source(given["data"], parse(Reading, given, spell=str))


def _placed(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    from veilmine.core.data.reading.sources import is_server

    placed = dict(table)
    for name in table.keys() & {"federation", "data", "mapping", "customers"}:
        if not isinstance(value := table[name], str) or not value:
            raise InputError(f"{name} must be a path, in quotes.")
        placed[name] = value if is_server(value) else str(folder / Path(value).expanduser())
    return placed
