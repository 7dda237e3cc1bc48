"""A job as a TOML file, which `mine`, `simulate`, `inspect` and `submit` all take."""

import tomllib
from pathlib import Path
from typing import Any

from veilmine.core.data.options import Reading, Splitting
from veilmine.core.data.sources import is_server
from veilmine.core.errors import InputError
from veilmine.core.job import Conduct, Job
from veilmine.core.options import (
    names_of,
    refuse_unknown,
)
from veilmine.options import Output
from veilmine.simulation.options import Network

_SIDE_TABLES = ("labels", "mapping", "customers")


def read_job_file(path: Path) -> dict[str, Any]:
    """A job's options, with `data` as a list. Paths in the file are relative to its folder."""
    from veilmine.core.data.text import load

    try:
        options = tomllib.loads(load(path, None).content)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None

    def beside(name: Any) -> Path:
        if not isinstance(name, str):
            raise InputError(f"{path}: expected the path of a file in quotes; got {name!r}.")
        return path.parent / name

    def located(data: Any) -> Any:
        if isinstance(data, list):
            return list(map(beside, data))
        return data if is_server(data) else beside(data)

    kinds = (Job, Conduct, Reading, Splitting, Network, Output)
    options = {name.replace("-", "_"): value for name, value in options.items()}
    refuse_unknown(options, ["data", "party", *(name for kind in kinds for name in names_of(kind))])
    data = options.get("data", [])
    options["data"] = [located(name) for name in (data if isinstance(data, list) else [data])]
    for name in ("catalogue", "out", "record", *_SIDE_TABLES):
        if isinstance(options.get(name), str):
            options[name] = beside(options[name])
    parties = options.get("party", [])
    if not isinstance(parties, list) or not all(isinstance(table, dict) for table in parties):
        raise InputError(f"{path}: write each party as a [[party]] table.")
    for table in parties:
        refuse_unknown(table, ["name", "data", *names_of(Reading)])
        if "data" in table:  # `submit` needs none: each party has its own
            table["data"] = located(table["data"])
        table |= {name: beside(table[name]) for name in _SIDE_TABLES if name in table}
    return options
