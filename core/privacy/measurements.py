"""Noisy counts and sums. Each call bounds what a row adds, charges its quota and adds noise.

Who learns what: every member learns what a call returns. Whatever a miner does to a row before
the call must depend on that row and on public or noisy values alone.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints, offsets_of
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.shards import Shards
from veilmine.core.mining import depth_first
from veilmine.core.mining.candidates import Candidates, Listed
from veilmine.core.mining.counting import count
from veilmine.core.mpc.backend import Join, batches
from veilmine.core.privacy.claims import Claims
from veilmine.core.privacy.noise import UNIT, UNIT_BITS, Noise
from veilmine.core.privacy.truncation import most_held, truncated

Itemset = tuple[int, ...]  # positions in the catalogue, ascending
Embedding = Callable[[Ints], Iterable[tuple[Floats, Ints]]]  # vectors, and the rows that have each


async def histogram(noise: Noise, bins: Shards[Ints], size: int, quota: Fraction) -> Floats:
    """The rows in each of `size` bins, given each row's bin."""
    return await noise.total(bins.total(_binned, size), 1, quota)


async def length_histograms(noise: Noise, lengths: Ints, edges: Ints, quota: Fraction) -> Floats:
    """One for each party, since a join key may be at all. The last bin takes all beyond it."""
    own = np.zeros((noise.parties, len(edges)), np.int64)
    if noise.index is not None:
        own[noise.index] = _binned(edges[:-1].searchsorted(lengths[lengths > 0]), len(edges))
    return (await noise.total(own.ravel(), len(own), quota)).reshape(own.shape)


async def pattern_histograms(
    noise: Noise, baskets: Baskets, bases: Sequence[Itemset], quota: Fraction
) -> Floats:
    """For each basis in turn, the baskets counted by which of its items they hold."""
    narrow = baskets.items.astype(np.min_scalar_type(len(baskets.names)))  # for a radix sort
    by_item = baskets.entry_rows()[np.argsort(narrow, kind="stable")]
    holders = np.split(by_item, offsets_of(baskets.item_counts())[1:-1])
    bins = []
    for basis in bases:
        patterns = np.zeros(len(baskets), np.int16)
        for bit, item in enumerate(basis):
            patterns[holders[item]] |= 1 << bit
        bins.append(_binned(patterns, 1 << len(basis)))
    return await noise.total(np.concatenate(bins), len(bins), quota)


async def whole_counts(
    noise: Noise, baskets: Baskets, itemsets: Sequence[Itemset], quota: Fraction
) -> Floats:
    """Counts in uncut baskets, any of which may hold them all. The empty itemset counts rows."""
    counts, lengths = np.full(len(itemsets), len(baskets)), np.array(list(map(len, itemsets)))
    for length in np.unique(lengths[lengths > 0]):
        items = np.array([itemset for itemset in itemsets if len(itemset) == length])
        counts[lengths == length] = count(baskets, Listed(items, items))
    return await noise.total(counts * UNIT, len(counts), quota)


async def kth_count(
    noise: Noise, baskets: Baskets, k: int, longest: int | None, quota: Fraction
) -> float:
    """The count of the k-th commonest itemset, which a basket raises by one at most."""
    exact = depth_first.kth_count(baskets, k, longest)
    return float((await noise.total(np.array([exact * UNIT]), 1, quota))[0])


async def truncated_counts(
    noise: Noise, baskets: Baskets, candidates: Candidates, limit: int, quota: Fraction
) -> Floats:
    """Counts in baskets of `limit` items. Any that the miner left longer is cut at random."""
    if baskets.lengths.max(initial=0) > limit:
        baskets = truncated(baskets, limit)
    cap = most_held(limit, candidates.length, len(candidates))
    return await noise.total(count(baskets, candidates).astype(np.int64) * UNIT, cap, quota)


async def join_size(noise: Noise, join: Join, quota: Fraction) -> float:
    return float((await noise.total(np.array([join.rows]) << UNIT_BITS, 1, quota))[0])


async def join_counts(
    noise: Noise,
    join: Join,
    baskets: Baskets,
    owners: Ints,
    candidates: Candidates,
    caps: Sequence[int],
    quota: Fraction,
    unjoined: Bools,
) -> Floats:
    """Counts across a join, in which each party cuts its part of a row at random to its cap.

    An `unjoined` candidate is counted in all its owner's rows, up to the most that the join has.
    """
    if noise.index is not None:
        baskets = truncated(baskets, caps[noise.index])
    cap = most_held(sum(caps), candidates.length, len(candidates))
    bits = _bits(join.most, noise.error(cap, quota))
    shares = count(baskets, candidates).astype(np.int64)
    shares[unjoined] = shares[unjoined].clip(max=join.most)  # which adds no sensitivity
    if len(asked := np.flatnonzero(~unjoined)):
        listed = candidates.pick(asked) if unjoined.any() else candidates
        shares[asked] = await _shares(noise, join, baskets, owners, listed, shares[asked], bits)
    return await noise.total(shares << UNIT_BITS, cap, quota, bits + UNIT_BITS)


async def claimed_counts(
    noise: Noise, join: Join, claims: Claims, caps: Sequence[int], quota: Fraction
) -> Floats:
    """Counts across a join, in which each party cuts its load in a row at random to its cap."""
    cap = sum(caps)
    bits = _bits(join.most, noise.error(cap, quota))
    numbers = np.arange(len(claims.items))
    shares = await _claimed_shares(noise, join, claims, claims.kept(caps), numbers, bits)
    return await noise.total(shares << UNIT_BITS, cap, quota, bits + UNIT_BITS)


async def claimed_loss(
    noise: Noise, join: Join, claims: Claims, caps: Sequence[int], sample: Ints, quota: Fraction
) -> float:
    """The mean count that such a cut takes from the candidates in `sample`.

    A row adds 1 to it at most, whatever its load, so even the heaviest rows show in full.
    """
    cap = len(sample) if noise.accountant.pure else len(sample) ** 2
    bits = _bits(join.most * len(sample), noise.error(cap, quota))
    shares = await _claimed_shares(noise, join, claims, ~claims.kept(caps), sample, bits)
    values = shares.sum(keepdims=True) << UNIT_BITS
    return float((await noise.total(values, cap, quota, bits + UNIT_BITS))[0]) / len(sample)


async def _claimed_shares(
    noise: Noise, join: Join, claims: Claims, entries: Bools, numbers: Ints, bits: int
) -> Ints:
    shares, whole = np.zeros(len(numbers), np.int64), claims.whole[numbers]
    for group in (whole, ~whole):  # a whole claim is one column, which is far cheaper to count
        if group.any():
            baskets, owners, listed = claims.as_items(entries, numbers[group])
            alone = baskets.item_counts()[listed.items[:, -1]] * whole[group]
            shares[group] = await _shares(noise, join, baskets, owners, listed, alone, bits)
    return shares


async def _shares(
    noise: Noise,
    join: Join,
    baskets: Baskets,
    owners: Ints,
    candidates: Candidates,
    alone: Ints,
    bits: int,
) -> Ints:
    shares = []
    for numbers, listed in batches(candidates):
        # These say which mask goes on which column, and each member derived them in floating point.
        layout = np.concatenate([[bits, join.most, len(owners)], owners, listed.items.ravel()])
        await noise.agree(layout.astype("<i8").tobytes())
        shares.append(await join.shares(baskets, owners, listed, alone[numbers], bits))
    return np.concatenate(shares).astype(np.int64)


def _bits(most: int, error: float) -> int:
    """Enough for a noisy total, with its sign."""
    return int(most + 50 * error + 1).bit_length() + 1


async def clipped_sum(
    noise: Noise, rows: Shards[Ints], embed: Embedding, size: int, quota: Fraction
) -> Floats:
    """The sum of a vector of `size` values for each row, each clipped to norm 1."""
    return await noise.total(rows.total(_clipped_sum, embed, size, noise.accountant.pure), 1, quota)


def norms(vectors: Floats, pure: bool) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, 1 if pure else 2, axis=1)
    return lengths


def _clipped_sum(rows: Ints, embed: Embedding, size: int, pure: bool) -> Ints:
    totals = np.zeros(size, np.int64)
    for vectors, times in embed(rows):
        # Sums of fixed-point values are exact, so no row's rounding depends on the rows beside it.
        excess = norms(vectors, pure).clip(min=1) * (1 + 1e-9)
        totals += times @ (vectors / excess[:, None] * UNIT).astype(np.int64)
    return totals


def _binned(bins: Ints, size: int) -> Ints:
    return np.bincount(bins, minlength=size)[:size] * UNIT
