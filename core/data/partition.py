"""One data set cut into the parts that simulated parties hold."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from veilmine.core.arrays import Ints, offsets_of, ranges, run_starts
from veilmine.core.data.baskets import Baskets

_RUNS = 2048  # rows are dealt in runs, which copy far faster than single rows


def cut(
    baskets: Baskets, parties: int, skew: float | Fraction = 0, seed: int = 0
) -> Iterator[Baskets]:
    """Deal the rows at random, keeping their order. Part i's share goes as 1 / i**skew."""
    rows = len(baskets)
    bounds = np.linspace(0, rows, min(rows, _RUNS) + 1).round().astype(np.int64)
    order = np.random.default_rng(seed).permutation(len(bounds) - 1)
    owners = np.empty(rows, np.int32)
    owners[ranges(bounds[order], np.diff(bounds)[order])] = np.repeat(
        np.arange(parties, dtype=np.int32), _sizes(rows, parties, float(skew))
    )
    starts = np.flatnonzero(run_starts(owners))
    runs: list[list[slice]] = [[] for _ in range(parties)]
    for start, stop in zip(starts, np.append(starts, rows)[1:], strict=True):
        runs[owners[start]].append(slice(start, stop))
    return (_joined(baskets, own) for own in runs)


def _sizes(rows: int, parties: int, skew: float) -> Ints:
    """Whole sizes by largest remainder."""
    weights = np.arange(1.0, parties + 1) ** -skew
    shares = rows * weights / weights.sum()
    sizes: Ints = shares.astype(np.int64)
    sizes[np.argsort(sizes - shares, kind="stable")[: rows - sizes.sum()]] += 1
    return sizes


def _joined(baskets: Baskets, runs: list[slice]) -> Baskets:
    if not runs:
        return Baskets.empty()
    spans = [baskets.span(run) for run in runs]
    offsets = offsets_of(np.concatenate([span.lengths for span in spans]))
    part = Baskets(baskets.names, offsets, np.concatenate([span.items for span in spans]))
    # Unused names do no harm, so they are dropped only where they would outweigh the rows.
    return part.compact() if 8 * len(part.names) > len(part.items) else part
