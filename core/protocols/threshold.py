"""The sign of a shared number, which decides "is the pooled count at least t?".

Who learns what: nobody learns anything here; the parties end with XOR shares of one bit for each
number, and the caller says who may see it. The parties see c = x + r and the masked inputs of
Beaver's ANDs, all uniform to any group that lacks one party's dealer seed. The coordinator, which
deals r and the triples, sees only sums under the group mask. The coordinator together with any
one party can work out x, a pooled total; it still cannot split x among the other parties.

With x in l-bit two's complement, its sign is c_top ^ r_top ^ [c_low < r_low]. The comparison is
a tree of ceil(log2(l - 1)) rounds. Bits are sliced: a 64-bit word serves 64 numbers.
"""

from functools import reduce

import numpy as np

from veilmine.core.arrays import Bools, Ints, Words, blocks
from veilmine.core.protocols.secure_sum import BITS, open_to_parties, relay, word_type
from veilmine.core.protocols.session import Hub, Party
from veilmine.protos.wire_pb2 import Vector

_LESS, _EQUAL = 0, 1
_BLOCK = 1 << 22  # numbers in one pass of the rounds, which bounds memory


async def share_shortfalls(party: Party, counts: Ints, least: int) -> Words:
    """Shares of the bits "the parties' counts add up to less than `least`"."""
    bits = _clipped_bits(len(party.roster), least)
    clipped = counts.clip(max=min(least, np.iinfo(counts.dtype).max)).astype(word_type(bits))
    return await share_signs(party, clipped, bits)


async def deal_shortfalls(hub: Hub, length: int, least: int) -> None:
    bits = _clipped_bits(len(hub.channels), least)
    await deal_signs(hub, np.full(length, -least % (1 << bits), word_type(bits)), bits)


def _clipped_bits(parties: int, least: int) -> int:
    """Clipping each count at the threshold changes no answer, and makes the ring narrow."""
    return (parties * least).bit_length() + 1


async def share_signs(party: Party, shares: Words, bits: int) -> Words:
    """A party's side. `shares` add up to x modulo 2^bits; the result's bits say x < 0."""
    signs = [await _share(party, shares[block], bits) for block in blocks(len(shares), _BLOCK)]
    return np.concatenate([np.zeros(0, np.uint64), *signs])


async def deal_signs(hub: Hub, own: Words, bits: int) -> None:
    """The coordinator's side. `own` is its term of x."""
    for block in blocks(len(own), _BLOCK):
        await _deal(hub, own[block], bits)


async def _share(party: Party, shares: Words, bits: int) -> Words:
    r = party.dealer.draw((bits, word_count(len(shares))))
    c = _slice(await open_to_parties(party, _lift(shares, bits)), bits)
    # Row i compares bit i of c with bit i of r. One party alone adds the public terms.
    spans = np.stack([~c & r, r ^ ~c if party.is_first else r])[:, :-1]
    while (pairs := spans.shape[1] // 2) > 0:
        low, high = spans[:, 0 : 2 * pairs : 2], spans[:, 1 : 2 * pairs : 2]
        merged = await _and(party, high[_EQUAL], low)  # the low half decides if the high is equal
        merged[_LESS] ^= high[_LESS]
        spans = np.concatenate([merged, spans[:, 2 * pairs :]], axis=1)
    sign: Words = spans[_LESS, 0] ^ r[-1]
    if party.is_first:
        sign ^= c[-1]
    sign[-1] &= ~np.uint64(0) >> np.uint64(-len(shares) % 64)  # the spare bits say nothing
    return sign


async def _deal(hub: Hub, own: Words, bits: int) -> None:
    words = word_count(len(own))
    r = _dealt(hub, (bits, words))
    await relay(hub, _lift(own, bits) + _unslice(r, len(own)))
    spans = bits - 1
    while (pairs := spans // 2) > 0:
        await _deal_and(hub, (pairs, words))
        spans -= pairs


async def _and(party: Party, x: Words, ys: Words) -> Words:
    """Shares of x & y for both rows y of `ys` (Beaver 1991). They share the opening of x."""
    masks = party.dealer.draw((3, *x.shape))
    opened = await open_to_parties(party, np.concatenate([x[None], ys]) ^ masks, BITS)
    if party.is_last:
        products = await party.channel.receive_vector(Vector.CORRECTION, ys.shape, np.uint64)
    else:
        products = party.dealer.like(ys)
    products ^= opened[0] & masks[1:]
    products ^= opened[1:] & (masks[0] ^ opened[0] if party.is_first else masks[0])
    return products


async def _deal_and(hub: Hub, shape: tuple[int, int]) -> None:
    masks = _dealt(hub, (3, *shape))
    correction = masks[0] & masks[1:]
    for dealer in hub.dealers[:-1]:
        correction ^= dealer.like(correction)
    await relay(hub, np.zeros_like(masks), BITS)
    await hub.channels[-1].send_vector(Vector.CORRECTION, correction)


def _dealt(hub: Hub, shape: tuple[int, ...]) -> Words:
    """Random bits that are already shared, since each party draws its own share."""
    return reduce(np.bitwise_xor, (dealer.draw(shape) for dealer in hub.dealers))


def no_bits(length: int) -> Words:
    """The coordinator's share of `length` result bits."""
    return np.zeros(word_count(length), np.uint64)


def word_count(bits: int) -> int:
    return -(-bits // 64)


def unpack(words: Words, length: int) -> Bools:
    return np.unpackbits(words.view(np.uint8), count=length, bitorder="little").view(bool)


def _lift(values: Words, bits: int) -> Words:
    """Move numbers to the top of a word, where its wrap-around is theirs.

    Left at the bottom, the carry out of x + r would show.
    """
    dtype = word_type(bits)
    lifted: Words = values.astype(dtype, copy=False) << dtype.type(8 * dtype.itemsize - bits)
    return lifted


def _slice(lifted: Words, bits: int) -> Words:
    planes = np.zeros((bits, 8 * word_count(len(lifted))), np.uint8)
    octets = np.ascontiguousarray(lifted.view(np.uint8).reshape(-1, lifted.itemsize).T)
    for plane, bit in zip(planes, range(8 * lifted.itemsize)[-bits:], strict=True):
        packed = np.packbits(octets[bit // 8] & (1 << bit % 8), bitorder="little")
        plane[: len(packed)] = packed
    return planes.view(np.uint64)


def _unslice(planes: Words, length: int) -> Words:
    values = np.zeros(length, word_type(len(planes)))
    for plane in planes[::-1]:
        values += values
        values += unpack(plane, length)
    return _lift(values, len(planes))
