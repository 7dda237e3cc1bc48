"""The one resolver of options: a job file and flags, checked before any data is read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from importlib import import_module
from os.path import realpath
from pathlib import Path
from typing import Any

from veilmine.core.data.options import Reading
from veilmine.core.data.reading.sources import is_path
from veilmine.core.errors import InputError
from veilmine.core.jobs.job import Job, overriding
from veilmine.core.jobs.scheduling import Scheduling
from veilmine.core.log import log
from veilmine.core.options import MEMBER_NAMES, is_member_name, names_of, parse, refuse_unknown
from veilmine.jobs.job_file import default_name, inputs_of, read_job_file
from veilmine.results.labels import Labels, labels_of
from veilmine.results.options import Output
from veilmine.results.staging import checked_output

MAX_PARTIES = 200
LABEL_OPTIONS = ("labels", "encoding")  # the part of reading that is left to a result's reader


@dataclass(frozen=True)
class Input:
    """One data set, and how to read it."""

    name: str | None
    data: Any
    reading: Reading

    @property
    def party_name(self) -> str:
        return self.name or default_name(self.data)


@dataclass(frozen=True)
class Request:
    options: dict[str, Any]  # the job file's, overridden by the flags
    sites: list[Input]
    common: Reading  # of a federation's party that has no [[party]] table
    output: Output
    inputs: list[Path]  # files that the output must not replace

    @cached_property
    def job(self) -> Job:
        return parse(Job, self.options)

    def preload(self) -> None:
        """Import what the result will need, while the members work."""
        for module in ("result", "selection", "output")[: 3 if self.output.out else 2]:
            import_module(f"veilmine.results.{module}")

    def party_labels(self, job: Job, parties: Sequence[str]) -> Labels:
        """For a federation's parties, which are matched with their tables by name."""
        own = [(site.party_name, site.reading) for site in self.sites]
        others = [(name, self.common) for name in parties if name not in dict(own)]
        return labels_of([*others, *own], job)

    def party_names(self, parties: int) -> list[str]:
        """As given; or else, where they will do, the names of the parties' files."""
        check_simulated(parties)
        if len(self.sites) not in (1, parties):
            raise InputError(
                f"There are {len(self.sites)} data sets, one for each party, but --parties is "
                f"{parties}; drop it, or give a single data set to cut."
            )
        numbered = [f"party-{number}" for number in range(1, parties + 1)]
        if len(self.sites) == 1:
            return numbered
        stems = [default_name(site.data) for site in self.sites]
        for defaults in (stems, numbered):
            names = [site.name or name for site, name in zip(self.sites, defaults, strict=True)]
            if all(map(is_member_name, names)) and len({*names, "coordinator"}) > parties:
                return names
        raise InputError(f"Give each party a name of its own, of {MEMBER_NAMES}.")


def check_simulated(parties: int, flag: str = "--parties") -> None:
    if parties > MAX_PARTIES:
        raise InputError(f"A simulation has at most {MAX_PARTIES} parties; lower {flag}.")


def resolve(
    given: Mapping[str, Any], sources: Sequence[Any] | None = None, parties: Any = ()
) -> Request:
    """`given["job"]` is the job file. With no `sources`, the data is at a federation's parties."""
    options, sites, common = merge(given, sources, parties)
    read = ({"data": it.data, **vars(it.reading)} for it in sites)
    inputs = inputs_of(given, options, *options["party"], *read)
    if sources is not None:
        several, sites = len(sites) > 1, _members(sites, options)
        options.setdefault("parties", len(sites) if several else None)
    named = [bool(site.reading.person) for site in sites]
    if options.get("layout") != "vertical":
        counted = options.get("count") == "persons"
        if options.get("epsilon") is not None and (counted or any(named) or common.person):
            options["unit"] = options.get("unit") or "person"
        # A federation's party refuses the job itself if it has no persons.
        if sources is not None and not all(named) and (counted or options.get("unit") == "person"):
            aim = "count persons" if counted else "protect a person"
            raise InputError(f"To {aim}, every data set needs --person COL.")
    encoding = (sites[0].reading if sites else common).encoding
    if is_path(options.get("catalogue")):
        from veilmine.core.data.reading.catalogue import read_catalogue

        options["catalogue"] = read_catalogue(options["catalogue"], encoding)
    for name in ("groups", "itemsets"):
        if is_path(options.get(name)):
            read_file = getattr(import_module("veilmine.jobs.question_files"), f"read_{name}")
            options[name] = read_file(Path(options[name]), encoding)
    output = checked_output(options)
    if output.out and sources is not None:
        refuse_inside(output.out, inputs)
    if output.out and realpath(output.out / f"itemsets.{output.format}") in map(realpath, inputs):
        # Last month's list. Said now, since by the time of writing a budget would be spent.
        raise InputError(f"The output would overwrite the itemsets in {output.out}. Change --out.")
    return Request(options, sites, common, output, inputs)


def merge(
    given: Mapping[str, Any], sources: Sequence[Any] | None, parties: Any = ()
) -> tuple[dict[str, Any], list[Input], Reading]:
    """All the options, the data sets, and the reading of a party that the job file leaves out."""
    flags = {name: value for name, value in given.items() if value is not None}
    if (job_file := flags.pop("job", None)) is not None and not is_path(job_file):
        raise InputError("job must be the path of a TOML file.")
    saved = {"data": [], "party": []} if job_file is None else read_job_file(Path(job_file))
    options = overriding(saved, flags)
    if sources is None:
        tables, common = saved["party"], _reading(*map(_for_analyst, (saved, flags)))
        _check_federated(saved)
        readings = [_reading(*map(_for_analyst, (saved, it, flags))) for it in tables]
    elif parties:  # whose own options are nearer to them than the call's
        tables, common = (
            _given_parties(parties, sources or saved["data"] or saved["party"]),
            Reading(),
        )
        readings = [_reading(saved, flags, it) for it in tables]
    else:
        tables, common = _tables(sources, saved, job_file), Reading()
        readings = [_reading(saved, it, flags) for it in tables]
    pairs = zip(tables, readings, strict=True)
    return options, [Input(it.get("name"), it.get("data"), how) for it, how in pairs], common


def _tables(
    sources: Sequence[Any], saved: Mapping[str, Any], job_file: object
) -> list[dict[str, Any]]:
    if saved["data"] and saved["party"]:
        raise InputError(f"{job_file} has both `data` and [[party]] tables; drop one.")
    if sources and saved["party"]:
        raise InputError(
            f"{job_file} names each party's data and how to read it; give no other DATA."
        )
    tables = saved["party"] or [{"data": data} for data in sources or saved["data"]]
    if any("data" not in table for table in tables):
        raise InputError(f"{job_file}: give each [[party]] table its `data`.")
    if not tables:
        raise InputError("There is no data to read; name a file.")
    return tables


def _given_parties(parties: Any, other_data: Sequence[Any]) -> list[dict[str, Any]]:
    """The [[party]] tables of a job file, as a Python caller gives them."""
    if other_data:
        raise InputError("`party` names each party's data and how to read it; give no other data.")
    if not isinstance(parties, list | tuple) or not all(
        isinstance(it, Mapping) and "data" in it for it in parties
    ):
        raise InputError("`party` is a list of dicts, as in [{'name': 'north', 'data': 'n.csv'}].")
    for table in parties:
        refuse_unknown(table, ["name", "data", *names_of(Reading)])
    return [{name: it for name, it in table.items() if it is not None} for table in parties]


def _for_analyst(layer: Mapping[str, Any]) -> dict[str, Any]:
    """Reading the data is each party's affair, but a `person` column still sets the unit."""
    return {name: layer[name] for name in (*LABEL_OPTIONS, "person") if name in layer}


def _check_federated(saved: Mapping[str, Any]) -> None:
    if any(name in table for table in (saved, *saved["party"]) for name in ("private", "columns")):
        log.warning(
            "`private` and `columns` are each party's own settings; the job's are not used."
        )
    if any(name in table for table in saved["party"] for name in ("key_format", "date_bucket")):
        raise InputError(
            "key_format and date_bucket hold for all parties. Move them above the first [[party]]."
        )


def _members(sites: list[Input], options: Mapping[str, Any]) -> list[Input]:
    """Those that a job file picks, as it would on a federation."""
    members = parse(Scheduling, {"members": options.get("members")}).members
    if absent := [name for name in members if name not in [site.party_name for site in sites]]:
        log.warning("`members` is not used, since no party here is called %r.", absent[0])
    return sites if absent or not members else [it for it in sites if it.party_name in members]


def refuse_inside(out: Path, inputs: Iterable[Path], flag: str = "--out") -> None:
    for path in inputs:
        # Unlike `resolve`, this leaves a loop of links for the reader to report.
        if Path(realpath(out)).is_relative_to(realpath(path)):
            raise InputError(
                f"The output would be in {path}, and be read as data next time. Change {flag}."
            )


def only_held_private(sites: list[Input]) -> list[Input]:
    """Each site with those of its private columns that it has, if others have the rest."""
    names = [name.casefold() for site in sites for name in site.reading.private]
    if len(sites) == 1 or len(set(names)) == len(names):
        return sites
    from veilmine.core.data.reading.private import narrowed
    from veilmine.core.data.reading.side_tables import SideTables

    readings = narrowed([it.data for it in sites], [it.reading for it in sites], SideTables())
    return [replace(site, reading=it) for site, it in zip(sites, readings, strict=True)]


def _reading(*layers: Mapping[str, Any]) -> Reading:
    """Later layers override earlier ones, except that a column once withheld stays so."""
    merged = reduce(overriding, layers, dict[str, Any]())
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
    if offered := list(filter(None, offered)):  # an empty list sets no bound
        common = set.intersection(*({name.casefold() for name in names} for names in offered))
        if not common:
            raise InputError("--columns and the job file have no column in common; correct one.")
        merged["columns"] = [name for name in offered[-1] if name.casefold() in common]
    return parse(Reading, merged)
