"""Common items across parties, under differential privacy and with no catalogue.

Names are hashed under the group key, and a trie of the hashes is searched on noisy totals. Every
prefix that is tested is public and gets noise, so that search is private like any measurement.

Who learns what: every member learns those noisy totals, and the names whose fresh total clears a
floor. An item that only one unit holds passes it, or shares a hash with one that does, with
probability at most the accountant's `naming_delta`. A name is opened as the OR of its holders'
bits, so nobody learns who holds it or how many do, unless the coordinator and a party collude.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from veilmine.core.arrays import Ints, offsets_of
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.shards import Sharded
from veilmine.core.mining.candidates import Singles
from veilmine.core.privacy.gauge import Aim, Gauge, Measurement
from veilmine.core.privacy.screening import MOST_ITEMS, naming_floor
from veilmine.core.protocols.pool import JointPool

_FIRST_BITS = 14
_STEP = 6  # each bit doubles the noise to draw, and each round costs budget
_MOST_HEAVY = 1 << 12
_LAST_SHARE = Fraction(1, 3)  # the floor is several standard errors high
_LENGTH_BITS = 12  # longer names are left out


async def find_items(
    pool: JointPool, gauge: Gauge, baskets: Sharded, aim: Aim, most: int | None
) -> tuple[Sequence[str], Measurement]:
    """The items that may reach `aim.least`, or the `most` commonest."""
    steps, most_items = plan(gauge.noise.accountant.naming_delta, gauge.noise.sites)
    baskets = gauge.without_units_over(most_items, baskets)
    baskets = baskets.over(
        [name for name in baskets.names if len(name.encode()) < 1 << _LENGTH_BITS]
    )
    hashes = pool.hashes(baskets.names)
    each = Aim(aim.share * (1 - _LAST_SHARE) / len(steps), aim.least, 7)

    async def measure(nodes: Ints, size: int, aim: Aim) -> Measurement:
        under = baskets.shards.derive(_under, nodes.astype(np.int32), size)
        (totals,), (setting,) = await gauge.weigh(under, [Singles(size)], MOST_ITEMS, aim)
        return await gauge.release(totals, setting)

    parents, size, depth = np.zeros(len(hashes), np.int64), 1, 0
    for step in steps:
        digits = (hashes << np.uint64(depth) >> np.uint64(64 - step)).astype(np.int64)
        nodes = np.where(parents < 0, -1, parents << step | digits)
        found = await measure(nodes, size << step, each)
        counts, noise = found.counts, float(found.setting.error(0))
        bar = 2.5 * noise
        if aim.least:
            bar = max(
                bar, min(aim.least / 2, aim.least - 3 * float(found.setting.error(aim.least)))
            )
        best = np.argsort(-counts, kind="stable")[
            : min(_MOST_HEAVY, 3 * most + 100 if most else _MOST_HEAVY)
        ]
        heavy = best[counts[best] > bar]
        position = np.full(len(counts) + 1, -1)  # the spare slot takes the -1s
        position[heavy] = np.arange(len(heavy))
        parents, size, depth = position[nodes], len(heavy), depth + step
        if not size:
            return [], Measurement(
                np.zeros(0), found.setting, naming_floor(gauge, found.setting, 1)
            )

    found = await measure(parents, size, replace(aim, share=aim.share * _LAST_SHARE))
    floor = naming_floor(gauge, found.setting, 2 * size)
    passed = np.flatnonzero(found.counts > floor)
    own = dict(zip(parents.tolist(), baskets.names, strict=True))
    names = await _open_names(pool, [own.get(node, "").encode() for node in passed.tolist()])
    real = {name: node for name, node in zip(names, passed, strict=True) if name}
    return list(real), Measurement(found.counts[list(real.values())], found.setting, floor)


def _under(baskets: Baskets, nodes: Ints, size: int) -> Baskets:
    """Each item replaced by its node of the trie."""
    return Baskets.from_runs([""] * size, baskets.lengths, baskets.items, nodes)


def plan(naming_delta: float, sites: int) -> tuple[list[int], int]:
    """The bits that each round adds, and the most items that a unit may have at one site.

    Half of δ for names bounds the chance that any of those shares a heavy hash. The floor has the
    other half.
    """
    steps, needed = [_FIRST_BITS], 2 * _MOST_HEAVY * sites / naming_delta
    while 2 ** sum(steps) < needed * MOST_ITEMS and sum(steps) + _STEP <= 64:
        steps.append(_STEP)
    return steps, min(MOST_ITEMS, int(2 ** sum(steps) / needed))


async def _open_names(pool: JointPool, own: list[bytes]) -> list[str]:
    async def either(data: bytes) -> bytes:
        bits = np.unpackbits(np.frombuffer(data, np.uint8)).view(bool)
        return np.packbits(await pool.either(bits)).tobytes()

    lengths = np.array(list(map(len, own)), np.uint16).tobytes()
    widths = np.frombuffer(await either(lengths), np.uint16).astype(np.int64) % (1 << _LENGTH_BITS)
    text = await either(b"".join(map(bytes.ljust, own, widths.tolist(), [b"\0"] * len(own))))
    starts = offsets_of(widths).tolist()
    return [text[start:stop].decode(errors="replace") for start, stop in pairwise(starts)]
