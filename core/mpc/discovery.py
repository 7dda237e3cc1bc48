"""The frequent items' names and counts, when there is no public list of items.

Names are hashed to 64 bits under the group key. Threshold tests find the heavy 16-bit prefixes,
then their heavy extensions, as in a trie; what reaches 64 bits is exactly the frequent items.

Who learns what: everyone learns the frequent names and their pooled counts, and nobody who holds
them. No other name travels in any form. The parties also learn the heavy prefixes, some of which
are heavy only as a sum of rare items, and can test a guessed name against them. The coordinator
learns only how many prefixes are heavy at each depth, rounded up to a power of two from 256.
If it deals, then together with a party it learns each tested prefix's pooled total, and so that of
any item they guess.

Up to 40 bits, each step tests only whole prefixes under heavy ones. Then all the remaining digits
are tested side by side, each with the prefix alone. That shows a digit of a rare name only if it
agrees with another in 44 bits; from a shorter prefix, it would show the hashes of items that are
only nearly frequent. If a digit has two heavy values, the search moves on by just one digit, and
the coordinator learns that. Sums are opened only at 64 bits, where a prefix is one name.

A top k has no use for too few items. If so few prefixes of 40 bits are heavy, the search ends
there, and the coordinator learns that in place of the names.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from veilmine.core.arrays import Words, offsets_of
from veilmine.core.crypto.keys import keyed_hashes
from veilmine.core.data.shards import Sharded
from veilmine.core.errors import LimitError, PeerError
from veilmine.core.mpc.backend import Backend, Opening
from veilmine.core.mpc.item_names import check_lengths
from veilmine.core.mpc.rings import ring_bits, word_type
from veilmine.core.mpc.secure_sum import total_at_coordinator, total_at_party
from veilmine.core.net.session import Coordinator, Party
from veilmine.protos.wire_pb2 import Size

MAX_HEAVY = 1 << 22
_HASH_BITS = 64
_SHORT = 40  # bits, under which rare items may share a prefix
_DIGIT = 4  # bits, from there on
_FEW = 1 << 16  # prefixes; with more, memory matters and rounds do not
_UNLUCKY = "The parties' sums do not give item names; run the job again."
_HEAD = 24  # bytes of a name that go with its length, so that most names take one round
_LANE = 4  # bytes of a name in a 64-bit word, leaving room to multiply by a count


def hashes(party: Party, names: Sequence[str]) -> Words:
    return keyed_hashes(party.hash_key, map(str.encode, names))[:, 0]


async def discover_at_party(
    party: Party, backend: Backend, baskets: Sharded, least: int, most: int, fewest: int
) -> dict[str, int]:
    """All parties together have `most` baskets. It may find none if there are under `fewest`."""
    names, counts = baskets.names, baskets.item_counts()
    bits = _bits(backend, least, most, len(party.roster))
    hashed = hashes(party, names)
    items = np.arange(len(names))  # those under a heavy prefix
    parents = np.zeros(len(names), np.int64)  # which heavy prefix, in ascending order
    depth, size = 0, 1
    while size and depth < _HASH_BITS:
        digits, step = _step(depth, size)
        places = np.arange(digits)[:, None]
        values = hashed[items] << (depth + places * step).astype(np.uint64) >> _HASH_BITS - step
        nodes = (places * size + parents) << step | values.astype(np.int64)
        weights = np.zeros(digits * size << step, np.int64)
        np.add.at(weights, nodes.ravel(), np.tile(counts[items], digits))
        weights = weights.clip(max=len(baskets))  # only colliding items can pass it
        weights = weights.clip(max=least) if backend.hides_totals else weights
        heavy, _ = await backend.compare(
            weights.astype(word_type(bits)), least, bits, Opening.BLIND
        )
        alive, heavy = heavy[nodes].all(axis=0), heavy.reshape(digits, size, -1)
        choices = heavy.sum(axis=2)
        found = np.flatnonzero(heavy[0] & choices.all(axis=0)[:, None])
        items, parents = items[alive], np.searchsorted(found, nodes[0, alive])
        is_ambiguous = bool(choices.max() > 1)
        depth += step if is_ambiguous else step * digits
        size = len(found) if depth >= _HASH_BITS else _padded(len(found))
        if depth >= _SHORT and len(found) < fewest:
            size = 0
        for value in [is_ambiguous] * (digits > 1) + [size] if party.is_first else ():
            await party.channel.send(Size(value=int(value)))
        _check_limit(size)
    held = zip(parents.tolist(), items.tolist(), strict=True)
    own = {slot: (names[item].encode(), int(counts[item])) for slot, item in held}
    return await _names_by_division(partial(total_at_party, party), size, own, least)


async def discover_at_coordinator(
    coordinator: Coordinator, backend: Backend, least: int, most: int
) -> dict[str, int]:
    bits = _bits(backend, least, most, len(coordinator.roster))
    depth, size, first = 0, 1, coordinator.channels[0]
    while size and depth < _HASH_BITS:
        digits, step = _step(depth, size)
        nothing = np.zeros(digits * size << step, word_type(bits))
        await backend.compare(nothing, least, bits, Opening.BLIND)
        depth += step if digits > 1 and await first.receive_size(1) else step * digits
        size = await first.receive_size(_padded(size << step))
        _check_limit(size)
    return await _names_by_division(partial(total_at_coordinator, coordinator), size, {}, least)


def _bits(backend: Backend, least: int, most: int, parties: int) -> int:
    return ring_bits(min(most, parties * least) if backend.hides_totals else most, least)


def _step(depth: int, size: int) -> tuple[int, int]:
    """How many digits to test, and the bits of each. A bit doubles the tests; a step costs rounds.

    A small step from a short prefix would show more of those that are heavy only by chance.
    """
    if depth >= _SHORT and size <= _FEW:
        return -(-(_HASH_BITS - depth) // _DIGIT), _DIGIT
    return 1, max(4, min(6, 19 - size.bit_length())) if depth else 16


def _padded(heavy: int) -> int:
    return max(256, 1 << (heavy - 1).bit_length())


def _check_limit(size: int) -> None:
    if size > MAX_HEAVY:
        raise LimitError(
            f"More than {MAX_HEAVY:,} items may be frequent. "
            "Raise --min-support or --min-count, or give a --catalogue."
        )


async def _names_by_division(
    total: Callable[[Words], Awaitable[Words]],
    size: int,
    own: dict[int, tuple[bytes, int]],
    least: int,
) -> dict[str, int]:
    """Each holder adds count x name. Dividing by the pooled count leaves the name."""
    if not size:
        return {}
    names, weights = [b""] * size, np.zeros(size, np.uint64)
    for slot, (name, count) in own.items():
        names[slot], weights[slot] = name, count
    heads = b"".join(
        len(it).to_bytes(_LANE, "little") + it[:_HEAD].ljust(_HEAD, b"\0") for it in names
    )
    lanes = np.frombuffer(heads, np.uint32).reshape(size, -1)
    sums = await total(np.column_stack([weights, lanes * weights[:, None]]))
    counts, opened = sums[:, 0], _divide(sums[:, 1:], sums[:, :1])
    if (counts < least).any():  # three names agree in 40 bits, and each digit is heavy by two
        raise PeerError(_UNLUCKY)
    lengths = opened[:, 0].astype(np.int64)
    check_lengths(lengths)

    widths = -(-(lengths - _HEAD).clip(min=0) // _LANE)
    tails = b"".join(
        it[_HEAD:].ljust(n * _LANE, b"\0") for it, n in zip(names, widths.tolist(), strict=True)
    )
    if tails:
        sums = await total(np.frombuffer(tails, np.uint32) * np.repeat(weights, widths))
        tails = _divide(sums, np.repeat(counts, widths)).tobytes()
    spans = pairwise((offsets_of(widths) * _LANE).tolist())
    return {
        (head.tobytes() + tails[slice(*span)])[:length].decode(errors="replace"): count
        for head, span, length, count in zip(
            opened[:, 1:], spans, lengths.tolist(), counts.tolist(), strict=True
        )
    }


def _divide(weighted: Words, counts: Words) -> Words:
    values, remainders = np.divmod(weighted, np.maximum(counts, 1))
    if remainders.any() or not counts.all() or (values >> 8 * _LANE).any():
        raise PeerError(_UNLUCKY)
    return values.astype(np.uint32)
