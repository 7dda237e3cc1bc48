"""Whether a shared count S reaches t, by the sign of x = S - t, in two rounds.

The parties draw a uniform c from the group key, and a secure sum gives the coordinator r = c - x.
It is then the helper of `masked_sign`, with every party as a holder. Where S is to be opened, it
sends S - c with the answer.

Who learns what: what the caller opens, and no more. The coordinator lacks c, so r is uniform to it,
and of the parties' matrices it sees only the total, which the group key has made random. A group
that lacks one party's dealer seed learns nothing of r. The coordinator together with any one party
can work out x, a pooled total; it still cannot split x among the other parties.
"""

import numpy as np

from veilmine.core.arrays import Words, blocks
from veilmine.core.mpc.backend import Opening, Reached
from veilmine.core.mpc.dealer.shares import deal_at_coordinator, deal_at_party
from veilmine.core.mpc.masked_sign import BLOCK, MaskedSign
from veilmine.core.mpc.rings import lift, lower, unpack, word_count, word_type
from veilmine.core.mpc.secure_sum import BITS, INTEGERS, collect, contribute
from veilmine.core.net.session import Coordinator, Party
from veilmine.protos.wire_pb2 import Vector


async def compare_at_party(party: Party, shares: Words, bits: int, opening: Opening) -> Reached:
    parts = (shares[block] for block in blocks(len(shares), BLOCK))
    return Reached.joined([await _block_at_party(party, it, bits, opening) for it in parts])


async def compare_at_coordinator(
    coordinator: Coordinator, shares: Words, least: int, bits: int, opening: Opening
) -> Reached:
    """It may hold a term of S."""
    parts = (shares[block] for block in blocks(len(shares), BLOCK))
    return Reached.joined(
        [await _block_at_coordinator(coordinator, it, least, bits, opening) for it in parts]
    )


async def _block_at_party(party: Party, shares: Words, bits: int, opening: Opening) -> Reached:
    sign, channel = MaskedSign(len(shares), bits, len(party.roster)), party.channel
    c, own = lift(party.group.draw(len(shares), word_type(bits)), bits), lift(shares, bits)
    await contribute(party, own - c if party.is_first else own, INTEGERS)
    table = await deal_at_party(party, sign.table_shape)
    blind = party.group.like(table[-1]) if opening is Opening.BLIND else np.uint64(0)
    if party.is_first:
        table[-1] ^= blind
    await contribute(party, sign.matrix(c, table, party.group, party.is_first), BITS)
    short = await channel.receive_vector(_kind(opening), word_count(len(c)), np.uint64)
    where = unpack(~short ^ blind, len(c))
    if opening is not Opening.COUNTS:
        return Reached(where)
    counts = c[where]
    counts += await channel.receive_vector(Vector.BLINDED, len(counts), counts.dtype)
    if party.is_first:  # nothing comes back, so this costs no round
        await channel.send_vector(Vector.TOTAL, counts)
    return Reached(where, lower(counts, bits))


async def _block_at_coordinator(
    coordinator: Coordinator, shares: Words, least: int, bits: int, opening: Opening
) -> Reached:
    sign = MaskedSign(len(shares), bits, len(coordinator.roster))
    masked = await collect(coordinator, lift(shares, bits), INTEGERS)
    r = lift(np.array([least]), bits) - masked
    await deal_at_coordinator(coordinator, sign.table(r), BITS)
    short = sign.signs(await collect(coordinator, np.zeros(sign.matrix_shape, np.uint64), BITS))
    await coordinator.broadcast(_kind(opening), short)
    where = unpack(~short, len(shares))
    if opening is not Opening.COUNTS:
        return Reached(where)
    await coordinator.broadcast(Vector.BLINDED, masked := masked[where])
    counts = await coordinator.channels[0].receive_vector(Vector.TOTAL, len(masked), masked.dtype)
    return Reached(where, lower(counts, bits))


def _kind(opening: Opening) -> Vector.Kind:
    return Vector.BLINDED if opening is Opening.BLIND else Vector.TOTAL
