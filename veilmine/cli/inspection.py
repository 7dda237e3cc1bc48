"""`inspect`: how data is understood. It runs at the data's owner, and sends nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from veilmine.cli import terminal
from veilmine.cli.flags import flags, job_flag
from veilmine.core.data.options import Reading
from veilmine.core.data.reading.sources import name_of
from veilmine.core.log import printable
from veilmine.core.names import BETWEEN
from veilmine.jobs.request import Input, merge, only_held_private

if TYPE_CHECKING:
    from veilmine.core.data.baskets import Baskets
    from veilmine.core.data.dataset import Dataset

_MOST = 30  # columns of one role, or items of one basket
_SHAPES = 5


@click.command()
@click.argument("data", nargs=-1)
@flags(Reading, without=["scheduler"])
@click.option(
    "--layout",
    type=click.Choice(["horizontal", "vertical"]),
    help="With vertical, keys are read as for a join.  [default: horizontal]",
)
@job_flag
@click.option(
    "--page",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="Which page of the items and of the baskets.  [default: 1]",
)
@click.option(
    "--page-size", type=click.IntRange(1), default=10, metavar="N", help="Rows.  [default: 10]"
)
def inspect(data: tuple[str, ...], page: int, page_size: int, **options: Any) -> None:
    """Show how DATA is read, and its baskets without the private columns.

    Each DATA, or each party of a job file, is shown by itself.
    """
    options, sites, _ = merge(options, data)
    rows = slice((page - 1) * page_size, page * page_size)
    with terminal.progress(quiet=True):
        for number, site in enumerate(only_held_private(sites)):
            lines = list(_report(site, options.get("layout") == "vertical", rows))
            click.echo("\n" * bool(number) + "\n".join(map(printable, lines)))


def _report(site: Input, join: bool, page: slice) -> Iterator[str]:
    from veilmine.core.data.reading.reader import finished, read_labels, read_rows
    from veilmine.core.data.reading.tables.rows import merged

    reading = site.reading
    rows = read_rows(site.data, reading, join)
    dataset = finished(merged(rows, with_keys=True))
    baskets = dataset.baskets
    labels = read_labels(reading.labels, reading.encoding) if reading.labels else {}
    yield f"{site.name}: {name_of(site.data)}" if site.name else name_of(site.data)
    yield f"Read as: {dataset.description}."
    if rows.sizes:
        yield f"Files: {len(rows.sizes):,}."
    columns = defaultdict(list)
    for name, role in rows.roles.items():
        columns[role].append(name)
    for role, names in columns.items():
        yield f"Columns ({role}): {_some(names)}."
    yield from _counts(dataset)
    if labels:
        yield f"Items without a label: {sum(name not in labels for name in baskets.names):,}."
    if dataset.keys:
        yield "Keys, with 9 for a digit, A for a capital and a for any other letter:"
        yield from _key_shapes(dataset.keys)
    yield from _items(baskets, labels, page)
    hidden = any(map(reading.is_private, columns["key"]))
    yield from _baskets(baskets, None if hidden else dataset.keys, labels, page)


def _counts(dataset: "Dataset") -> Iterator[str]:
    baskets, lengths = dataset.baskets, dataset.baskets.lengths
    yield f"Baskets: {len(baskets):,}, of which {int((lengths == 0).sum()):,} are empty."
    sizes = (
        f", {lengths.mean():.1f} in a basket and at most {lengths.max():,}" if len(baskets) else ""
    )
    yield f"Items: {len(baskets.names):,}{sizes}."
    if dataset.persons is not None:
        yield f"Persons: {dataset.persons.max(initial=-1) + 1:,}."
    for reason, count in dataset.dropped.items():
        yield f"Dropped ({reason}): {count:,}."
    if not dataset.dropped:
        yield "Dropped: nothing."


def _key_shapes(keys: Sequence[bytes]) -> Iterator[str]:
    """Parties can compare these to see why a join is empty, without showing a key."""
    import polars as pl

    texts = pl.Series(keys).cast(pl.String)
    for kind, mark in ((r"[\p{L}\p{M}--\p{Lu}]", "a"), (r"\p{Lu}", "A"), (r"\d", "9")):
        texts = texts.str.replace_all(kind, mark)
    shapes = Counter(texts.to_list())
    for shape, count in shapes.most_common(_SHAPES):
        yield f"{count:>10,}  {_parts(shape)}"
    if len(shapes) > _SHAPES:
        yield f"{'':>10}  and {len(shapes) - _SHAPES:,} more shapes"
    if padded := sum(key.startswith(b"0") and len(key) > 1 for key in keys):
        yield f"Keys that start with a zero: {padded:,}."


def _items(baskets: "Baskets", labels: Mapping[str, str], page: slice) -> Iterator[str]:
    counts = baskets.item_counts()
    order = (-counts).argsort(kind="stable")[page].tolist()
    yield from _heading("Items", page, len(order), len(counts))
    if order:
        yield f"{'Baskets':>10}  Support  Item"
    for at in order:
        name = baskets.names[at]
        shown = f"{labels[name]} ({name})" if name in labels else name
        yield f"{counts[at]:>10,}  {counts[at] / len(baskets):>7.2%}  {shown}"


def _baskets(
    baskets: "Baskets", keys: Sequence[bytes] | None, labels: Mapping[str, str], page: slice
) -> Iterator[str]:
    rows = range(len(baskets))[page]
    yield from _heading("Baskets", page, len(rows), len(baskets))
    for row in rows:
        names = (baskets.names[at] for at in baskets.span(slice(row, row + 1)).items)
        key = f"{_parts(keys[row].decode())}  " if keys else ""
        yield f"{row + 1:>10,}  {key}{{{_some([labels.get(name, name) for name in names])}}}"


def _heading(what: str, page: slice, shown: int, total: int) -> Iterator[str]:
    yield ""
    if shown:
        yield f"{what} {page.start + 1:,} to {page.start + shown:,} of {total:,}:"
    else:
        yield f"{what}: none on this page, of {total:,}."


def _parts(key: str) -> str:
    return key.replace(BETWEEN, " | ")


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST:,} more" if len(names) > _MOST else ""
    return ", ".join(names[:_MOST]) + more
