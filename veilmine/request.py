"""What a user asked for, checked before any data is read or any process started."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from veilmine.core.data.options import Reading, Splitting
from veilmine.core.data.sources import is_files, is_path, is_server, side_tables
from veilmine.core.errors import InputError
from veilmine.core.job import Job, overriding
from veilmine.core.options import (
    MEMBER_NAMES,
    is_member_name,
    names_of,
    parse,
    refuse_unknown,
)
from veilmine.job_file import read_job_file
from veilmine.options import Output
from veilmine.simulation.options import Network
from veilmine.staging import check_writable

MAX_PARTIES = 200


@dataclass(frozen=True)
class Site:
    """One data set, and how to read it."""

    name: str | None
    data: Any
    reading: Reading


@dataclass(frozen=True)
class Request:
    job: Job
    sites: list[Site]
    splitting: Splitting
    output: Output
    inputs: list[Path]  # files that the output must not replace
    network: Network

    def party_names(self) -> list[str]:
        """As given; or else, where they will do, the names of the parties' files."""
        parties = self.splitting.parties
        if parties > MAX_PARTIES:
            raise InputError(f"A simulation has at most {MAX_PARTIES} parties; lower --parties.")
        if len(self.sites) not in (1, parties):
            raise InputError(
                f"There are {len(self.sites)} data sets, one for each party, but --parties is "
                f"{parties}; drop it, or give a single data set to cut."
            )
        numbered = [f"party-{number}" for number in range(1, parties + 1)]
        if len(self.sites) == 1:
            return numbered
        stems = [_stem(site.data) for site in self.sites]
        for defaults in (stems, numbered):
            names = [site.name or name for site, name in zip(self.sites, defaults, strict=True)]
            if all(map(is_member_name, names)) and len({*names, "coordinator"}) > parties:
                return names
        raise InputError(f"Give each party a name of its own, of {MEMBER_NAMES}.")


def _stem(data: Any) -> str:
    if not is_path(data) or is_server(data):
        return ""
    return Path(Path(data).name.removesuffix(".gz")).stem


def sites_of(
    sources: Iterable[Any], given: Mapping[str, Any], kinds: Iterable[type[Any]]
) -> tuple[list[Site], dict[str, Any]]:
    """The data sets, and all the options. Those given outright override the job file's."""
    options = {name: value for name, value in given.items() if value is not None}
    refuse_unknown(options, ["job", *(name for kind in kinds for name in names_of(kind))])
    tables, flags, saved = [{"data": source} for source in sources], options, {}
    if job_file := flags.pop("job", None):
        if not is_path(job_file):
            raise InputError("job must be the path of a TOML file.")
        saved = read_job_file(Path(job_file))
        if tables and saved.get("party"):
            raise InputError(
                f"{job_file} names each party's data and how to read it; give no other DATA."
            )
        tables = tables or saved.get("party") or [{"data": data} for data in saved["data"]]
        options = overriding(saved, flags)
    if any("data" not in table for table in tables):
        raise InputError(f"{job_file}: give each [[party]] table its `data`.")
    if not tables:
        raise InputError("There is no data to read; name a file.")
    sites = [
        Site(table.get("name"), table["data"], _reading(saved, table, flags)) for table in tables
    ]
    return sites, options


def request(
    sources: Iterable[Any], given: Mapping[str, Any], kinds: Iterable[type[Any]]
) -> Request:
    """Options of these `kinds` are accepted."""
    sites, options = sites_of(sources, given, kinds)
    if options.get("layout") != "vertical":
        options |= {"unit": _unit(options.get("unit"), sites)}

    named = [given.get("job"), options.get("catalogue")]
    for site in sites:
        named += [*(site.data if is_files(site.data) else [site.data]), *side_tables(site.reading)]
    inputs = [Path(path) for path in named if is_path(path) and not is_server(path)]
    if is_path(options.get("catalogue")):
        from veilmine.core.data.reader import read_catalogue

        options["catalogue"] = read_catalogue(options["catalogue"])
    job, output = parse(Job, options), parse(Output, options)
    if output.out:
        check_writable(output.out)
        refuse_inside(output.out, inputs)
    if len(sites) > 1:
        options.setdefault("parties", len(sites))
    return Request(job, sites, parse(Splitting, options), output, inputs, parse(Network, options))


def refuse_inside(out: Path, inputs: Iterable[Path]) -> None:
    for path in inputs:
        if out.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"The output would be in {path}, and be read as data next time. Change --out."
            )


def only_held_private(sites: list[Site]) -> list[Site]:
    """Each site with those of its private columns that it has, if others have the rest."""
    names = [name.casefold() for site in sites for name in site.reading.private]
    if len(sites) == 1 or len(set(names)) == len(names):
        return sites
    from veilmine.core.data.tables.private import narrowed

    readings = narrowed([site.data for site in sites], [site.reading for site in sites])
    return [replace(site, reading=it) for site, it in zip(sites, readings, strict=True)]


def _reading(*layers: Mapping[str, Any]) -> Reading:
    """Later layers override earlier ones, except that a column once withheld stays so."""
    merged = {name: value for layer in layers for name, value in layer.items()}
    if isinstance(bins := merged.get("bins"), Mapping):
        merged["bins"] = [
            f"{name}={':'.join(map(str, edges)) if isinstance(edges, list | tuple) else edges}"
            for name, edges in bins.items()
        ]
    private, offered = (
        [getattr(parse(Reading, {name: layer[name]}), name) for layer in layers if name in layer]
        for name in ("private", "columns")
    )
    merged["private"] = [name for names in private for name in names]
    if offered:
        merged["columns"] = [
            name for name in offered[-1] if all(name in names for names in offered)
        ]
        if offered[-1] and not merged["columns"]:
            raise InputError("--columns and the job file have no column in common; correct one.")
    return parse(Reading, merged)


def _unit(asked: str | None, sites: list[Site]) -> str | None:
    named = [bool(site.reading.person) for site in sites]
    unit = asked or ("person" if any(named) else None)
    if unit == "person" and not all(named):
        raise InputError("To protect a person, every data set needs --person COL.")
    return unit
