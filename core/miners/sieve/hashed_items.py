"""Common items across parties, under differential privacy and with no catalogue.

Names are hashed under the group key, and a trie of the hashes is searched on noisy totals. Every
prefix that is tested is public and gets noise, so that search is private like any measurement.
Once a prefix is unlikely to have two common items, `signs` reads the rest of its hash at once.

Who learns what: every member learns those noisy totals, and the names whose fresh total clears a
floor. An item that only one unit holds passes it, or has the hash of one that does, with
probability at most the accountant's `naming_delta`. A name is opened as the OR of its holders'
bits, so nobody learns who holds it or how many do.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from veilmine.core.arrays import Ints, Words
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.shards import Sharded
from veilmine.core.miners.sieve.clipper import AdaptiveClipper, Goal, Measurement
from veilmine.core.miners.sieve.screening import MOST_ITEMS, naming_floor
from veilmine.core.mining.candidates import Singles
from veilmine.core.mpc.item_names import open_names
from veilmine.core.privacy.signs import Signs
from veilmine.core.privacy.truncation import without_units_over
from veilmine.core.protocols.pool import JointPool

_FIRST_BITS = 14
# Each bit of a step doubles the noise to draw, and each round costs budget. So narrow steps and
# signs are used only while the threshold stands this many standard errors above the noise.
_STEP, _NARROW_STEP, _CLEAR = 6, 3, 4
_SIGNS = 4  # bits that take about the budget of one step
_GUESSES = 4
_APART = 500  # signs wait until two common items share a prefix in one job of this many
_MOST_HEAVY = 1 << 12  # whole hashes. Far more prefixes may be heavy, as sums of rarer items.
_MOST_TESTED, _LEAST_STEP = 1 << 18, 2
_LAST_QUOTA = Fraction(1, 3)  # the floor is several standard errors high
_LONGEST = 4095  # bytes; longer names are left out


async def find_items(
    pool: JointPool, clipper: AdaptiveClipper, baskets: Sharded, goal: Goal, most: int | None
) -> tuple[Sequence[str], Measurement]:
    """The items that may reach `goal.least`, or the `most` commonest."""
    bits, most_items = plan(clipper.noise.accountant.naming_delta, clipper.noise.sites)
    baskets = baskets.changed(without_units_over, clipper.owners, most_items)
    baskets = baskets.over(
        [name for name in baskets.held_names() if len(name.encode()) <= _LONGEST]
    )
    hashes = pool.hashes(baskets.names)
    left = goal.quota * (1 - _LAST_QUOTA)

    async def measure(nodes: Ints, size: int, goal: Goal) -> Measurement:
        under = baskets.shards.derive(_under, nodes.astype(np.int32), size)
        return (await clipper.measure(under, [Singles(size)], goal, MOST_ITEMS))[0]

    parents, size, depth = np.zeros(len(hashes), np.int64), 1, 0
    step, is_narrow, lost_under, clear = _FIRST_BITS, False, 0.0, 0.0
    while depth < bits:
        quota = left / (1 + math.ceil((bits - depth - step) / (_SIGNS if is_narrow else _STEP)))
        left -= quota
        digits = (hashes << np.uint64(depth) >> np.uint64(64 - step)).astype(np.int64)
        nodes = np.where(parents < 0, -1, parents << step | digits)
        found = await measure(nodes, size << step, Goal(quota, goal.least, 7))
        counts, noise = found.counts, float(found.calibration.error(0))
        cutoff = 2.5 * noise
        lost_under = max(lost_under, cutoff)
        if least := goal.least:
            cutoff = max(cutoff, min(least / 2, least - 3 * float(found.calibration.error(least))))
        room = _MOST_HEAVY if depth + step == bits else _MOST_TESTED >> _LEAST_STEP
        order = np.argsort(-counts, kind="stable")
        best, rest = np.split(order, [min(room, 3 * most + 100) if most else room])
        heavy = best[counts[best] > cutoff]
        if len(rest) and counts[rest[0]] > cutoff:
            lost_under = max(lost_under, counts[rest[0]])
        position = np.full(len(counts) + 1, -1)  # the spare slot takes the -1s
        position[heavy] = np.arange(len(heavy))
        clear = clear or goal.least or counts[best[:most]].min()
        is_narrow = (depth == 0 or is_narrow) and clear > _CLEAR * noise
        parents, size, depth = position[nodes], len(heavy), depth + step
        if not size:
            floor = naming_floor(clipper, found.calibration, 1)
            return [], Measurement(np.zeros(0), found.calibration, max(floor, lost_under))
        step = _NARROW_STEP if is_narrow else _STEP
        step = min(step, bits - depth, (_MOST_TESTED // size).bit_length() - 1)
        is_apart = _APART * math.comb(size, 2) <= 1 << depth
        if is_narrow and is_apart and size <= _MOST_HEAVY and depth < bits:
            rests = hashes << np.uint64(depth) >> np.uint64(64 - bits + depth)
            parents, size, unread = await _by_signs(
                clipper, baskets, parents, size, rests, bits - depth, Goal(left, clear, 5)
            )
            depth, lost_under = bits, max(lost_under, unread)

    found = await measure(parents, size, replace(goal, quota=goal.quota * _LAST_QUOTA))
    floor = naming_floor(clipper, found.calibration, 2 * size)
    passed = np.flatnonzero(found.counts > floor)
    await pool.agree(repr(passed.tolist()).encode())  # each member chose them in floating point
    own = dict(zip(parents.tolist(), baskets.names, strict=True))
    names = await open_names(
        partial(_either, pool), [own.get(node, "") for node in passed.tolist()]
    )
    real = {name: node for name, node in zip(names, passed, strict=True) if name}
    counts = found.counts[list(real.values())]
    return list(real), Measurement(counts, found.calibration, max(floor, lost_under))


async def _by_signs(
    clipper: AdaptiveClipper,
    baskets: Sharded,
    parents: Ints,
    size: int,
    rests: Words,
    bits: int,
    goal: Goal,
) -> tuple[Ints, int, float]:
    """Each item's place among some guesses at the commonest hash under each prefix.

    Then the number of guesses, and the count under which they are likely to be wrong.
    """
    items = np.flatnonzero(parents >= 0)
    items = items[np.argsort(parents[items])]
    signs = Signs(parents[items], rests[items], size, bits, MOST_ITEMS)
    under = baskets.over([baskets.names[it] for it in items.tolist()]).shards
    goal = replace(goal, least=goal.least and goal.least * signs.scale)
    (found,) = await clipper.measure(under, [Singles(len(items))], goal, MOST_ITEMS, signs)
    guesses = signs.decoded(found.counts, min(_GUESSES, _MOST_HEAVY // size))
    matched, rank = np.nonzero(guesses[signs.groups] == signs.values[:, None])
    nodes = np.full(len(parents), -1)
    nodes[items[matched]] = signs.groups[matched] * guesses.shape[1] + rank
    unread = clipper.noise.quantile(1 / (bits + 1))  # where one sign is expected to be wrong
    return nodes, guesses.size, unread * float(found.calibration.error(0)) / signs.scale


def _under(baskets: Baskets, nodes: Ints, size: int) -> Baskets:
    """Each item replaced by its node of the trie."""
    return Baskets.from_runs([""] * size, baskets.lengths, baskets.items, nodes)


def plan(naming_delta: float, sites: int) -> tuple[int, int]:
    """The bits of a hash to search, and the most items that a unit may have at one site.

    Half of δ for names bounds the chance that any of those has a heavy hash. The floor has the
    other half.
    """
    bits, needed = _FIRST_BITS, 2 * _MOST_HEAVY * sites / naming_delta
    while 2**bits < needed * MOST_ITEMS and bits + _STEP <= 64:
        bits += _STEP
    return bits, min(MOST_ITEMS, int(2**bits / needed))


async def _either(pool: JointPool, octets: Words) -> Words:
    return np.packbits(await pool.either(np.unpackbits(octets).view(bool)))
