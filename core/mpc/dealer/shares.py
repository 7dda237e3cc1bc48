"""Shares of a secret of the coordinator's.

Who learns what: a group that lacks one party's dealer seed learns nothing of the secret.
"""

import numpy as np
from numpy.typing import DTypeLike

from veilmine.core.arrays import Words
from veilmine.core.mpc.secure_sum import INTEGERS, Group
from veilmine.core.net.session import Coordinator, Party
from veilmine.protos.wire_pb2 import Vector

_SHORTEST = 1 << 12  # words that are worth a frame of their own


async def deal_at_party(
    party: Party, shape: tuple[int, ...], dtype: DTypeLike = np.uint64
) -> Words:
    """A party draws its share from a seed, but for one stretch, which makes the shares add up."""
    share = party.dealer.draw(shape, dtype)
    stretch = _stretches(share, len(party.roster))[party.index]
    await party.channel.receive_into(Vector.CORRECTION, stretch)
    return share


async def deal_at_coordinator(
    coordinator: Coordinator, secret: Words, group: Group = INTEGERS
) -> None:
    """It overwrites `secret`."""
    secret, parties = np.ascontiguousarray(secret), len(coordinator.roster)
    for index, dealer in enumerate(coordinator.dealers):
        share = dealer.like(secret)
        _stretches(share, parties)[index][:] = 0
        group.subtract(secret, share, out=secret)
    stretches = dict(zip(coordinator.channels, _stretches(secret, parties), strict=True))
    await coordinator.each(lambda it: it.send_vector(Vector.CORRECTION, stretches[it]))


def _stretches(values: Words, parties: int) -> list[Words]:
    """A view for each party, so that all links carry the corrections at once."""
    flat, length = values.reshape(-1), max(_SHORTEST, -(-values.size // parties))
    return [flat[start : start + length] for start in range(0, parties * length, length)]
