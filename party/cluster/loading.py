"""From Parquet files to shards on a cluster, by one shuffle.

Afterwards all rows of a key, and all baskets of a person, lie in one shard. The party gets the
item names and a few totals, and no row, key or person.
"""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from itertools import pairwise
from operator import getitem
from pathlib import Path
from typing import Any

from veilmine.core.data.options import Reading
from veilmine.core.data.reading.formats.frames import parquet_height
from veilmine.core.data.reading.sources import PARQUET, expanded, is_server, name_of, side_tables
from veilmine.core.data.reading.tables.rows import check_persons
from veilmine.core.data.reading.text import opened
from veilmine.core.data.shards import Sharded, ShardedDataset
from veilmine.core.errors import InputError
from veilmine.party.cluster import tasks
from veilmine.party.cluster.remote import Cluster, Remote
from veilmine.party.cluster.tasks import Part

SHARD_ROWS = 1 << 22  # of the files, in a shard of average size


def load(sources: Sequence[Any], readings: Sequence[Reading], address: str) -> ShardedDataset:
    files = [part for pair in zip(sources, readings, strict=True) for part in _files(*pair)]
    cluster = Cluster(address)
    try:
        return _load(cluster, files)
    except BaseException:
        cluster.close()
        raise


def _files(source: Any, reading: Reading) -> Iterator[Part]:
    # Workers have other working directories.
    values = {field.name: getattr(reading, field.name) for field in fields(reading)}
    paths: dict[str, Any] = {k: v.absolute() for k, v in values.items() if isinstance(v, Path)}
    reading = replace(reading, scheduler=None, **paths)
    for file in expanded(source):
        is_file = isinstance(file, Path) and not (is_server(file) or reading.query)
        for path in [file, *side_tables(reading)] if is_file else ():
            with opened(path):  # for its messages
                pass
        if not is_file or file.suffix.lower() not in PARQUET:
            raise InputError(
                f"{name_of(file)} is not a Parquet file, and a cluster reads nothing else. Give a"
                " folder of .parquet files, or drop --scheduler."
            )
        stamp = tasks.stamp_of(file, reading)
        yield Part(file.absolute(), range(parquet_height(file)), reading, stamp)


def _load(cluster: Cluster, files: list[Part]) -> ShardedDataset:
    rows = sum(len(file.rows) for file in files)
    count = max(cluster.threads(), -(-rows // SHARD_ROWS))
    scanned = cluster.map(tasks.scan, _batches(files, max(1, -(-rows // count))))
    outlines = cluster.fold(tasks.joined, cluster.map(tasks.outline, scanned))
    personal = [it.has_persons for it in outlines]
    check_persons(personal)
    spread = any(it.has_keys or it.has_persons for it in outlines)
    hands = _shuffled(cluster, scanned, count) if spread else [[batch] for batch in scanned]
    shards: Remote[Any] = Remote(cluster, cluster.map(tasks.shard_of, hands))
    del scanned, hands  # or the workers would keep them
    summary = cluster.fold(tasks.combined, cluster.map(tasks.summary_of, shards.futures))
    names = sorted(summary.names)
    return ShardedDataset(
        Sharded(names, summary.baskets, shards.derive(tasks.baskets_of, names)),
        "; ".join(dict.fromkeys(it.description for it in outlines)),
        summary.dropped,
        shards.derive(tasks.persons_of) if all(personal) else None,
    )


def _batches(files: list[Part], size: int) -> list[list[Part]]:
    """Of at most `size` rows: large files are cut evenly, and small ones go together."""
    batches: list[list[Part]] = [[]]
    room = size
    for file in files:
        cuts = max(1, -(-len(file.rows) // size))
        for start, stop in pairwise(len(file.rows) * at // cuts for at in range(cuts + 1)):
            if stop - start > room:
                batches.append([])
                room = size
            batches[-1].append(replace(file, rows=range(start, stop)))
            room -= stop - start
    return batches


def _shuffled(cluster: Cluster, scanned: list[Any], count: int) -> list[list[Any]]:
    """For each shard, its rows from each batch."""
    homes = [at % count for at in range(len(scanned))]
    dealt = cluster.map(partial(tasks.deal, shards=count, expected=tasks.build()), scanned, homes)
    return [cluster.map(getitem, dealt, [shard] * len(dealt)) for shard in range(count)]
