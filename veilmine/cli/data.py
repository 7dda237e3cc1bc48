"""Commands that make data files."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from veilmine.cli.flags import flags
from veilmine.core.data.options import Generating, Reading, Splitting
from veilmine.core.errors import InputError
from veilmine.core.options import parse
from veilmine.staging import check_writable, staged

_PART = re.compile(r"party-\d+\.(csv|dat)")


@click.command()
@click.argument("data", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--out", required=True, type=Path, metavar="DIR", help="Folder for party-1, party-2, ..."
)
@flags(Splitting)
@flags(Reading)
def split(data: Path, out: Path, **given: Any) -> None:
    """Deal the baskets of DATA into a file for each party."""
    from veilmine.core.data.partition import cut
    from veilmine.core.data.reader import read
    from veilmine.core.data.writer import suits_fimi, write

    splitting, reading = parse(Splitting, given), parse(Reading, given)
    check_writable(out)
    dataset = read(data, reading)
    suffix = "dat" if data.suffix.lower() != ".csv" and suits_fimi(dataset.baskets) else "csv"
    names = [f"party-{index + 1}.{suffix}" for index in range(splitting.parties)]
    parts = list(cut(dataset.baskets, **asdict(splitting)))
    with staged(out, [data]) as scratch:
        _refuse_stale(out, names)
        for name, part in zip(names, parts, strict=True):
            write(part, scratch / name)
    click.echo(f"Read {data} as {dataset.description}.")
    for name, part in zip(names, parts, strict=True):
        click.echo(f"{out / name}: {_counted(len(part), len(part.names))}")


@click.command()
@click.option(
    "--out", required=True, type=Path, metavar="FILE", help="FIMI if named .dat or .txt, else CSV."
)
@flags(Generating)
def generate(out: Path, **given: Any) -> None:
    """Make synthetic baskets with planted patterns."""
    from veilmine.core.data import synthetic
    from veilmine.core.data.writer import write

    generating = parse(Generating, given)
    if out.is_dir() or out.name in ("", ".."):
        raise InputError(f"{out} is a folder. Give --out a file name, such as baskets.dat.")
    with staged(out.parent) as scratch:
        baskets = synthetic.generate(**asdict(generating))
        write(baskets, scratch / out.name)
    click.echo(f"{out}: {_counted(len(baskets), len(baskets.names))}")


def _refuse_stale(folder: Path, names: list[str]) -> None:
    """Parts left from another split would be counted twice by `simulate DIR/*`."""
    present = {path.name for path in folder.glob("party-*") if _PART.fullmatch(path.name)}
    if stale := sorted(present.difference(names)):
        more = f" and {len(stale) - 1} more" if len(stale) > 1 else ""
        raise InputError(
            f"{folder} holds {stale[0]}{more}, which this split would not replace."
            " Remove the old parts, or change --out."
        )


def _counted(baskets: int, items: int) -> str:
    return f"{baskets:,} basket{'s' * (baskets != 1)}, {items:,} item{'s' * (items != 1)}"
