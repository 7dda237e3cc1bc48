"""A vector from one party to another, through the coordinator.

Who learns what: the receiver learns the vector. The coordinator learns who wrote to whom and the
length, and cannot alter, replay or redirect a letter unnoticed: each has its own AES-GCM key, drawn
from the stream that only those two parties share.
"""

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from veilmine.core.arrays import Words
from veilmine.core.crypto.keys import KEY_BYTES
from veilmine.core.protocols.session import Hub, Party
from veilmine.protos.wire_pb2 import Vector

_NONCE = bytes(12)  # each key encrypts one letter
_TAG = 16


async def exchange(party: Party, sender: int, receiver: int, values: Words) -> Words | None:
    """A party's side. All but the sender give `values` for their shape and type alone."""
    if party.index == sender:
        sealed = _cipher(party, receiver).encrypt(_NONCE, values.tobytes(), _address(sender))
        await party.channel.send_bytes(Vector.LETTER, sealed)
    if party.index != receiver:
        return None
    sealed = await party.channel.receive_bytes(Vector.LETTER, values.nbytes + _TAG)
    try:
        opened = _cipher(party, sender).decrypt(_NONCE, sealed, _address(sender))
    except InvalidTag:
        raise party.channel.violation("it passed on a letter that does not decrypt") from None
    return np.frombuffer(opened, values.dtype).reshape(values.shape).copy()


async def forward(hub: Hub, sender: int, receiver: int, values: Words) -> None:
    """The coordinator's side: one round."""
    hub.meter.rounds += 1
    sealed = await hub.channels[sender].receive_bytes(Vector.LETTER, values.nbytes + _TAG)
    await hub.channels[receiver].send_bytes(Vector.LETTER, sealed)


def _cipher(party: Party, other: int) -> AESGCM:
    return AESGCM(party.pairs[other].draw(KEY_BYTES, np.uint8).tobytes())


def _address(sender: int) -> bytes:
    return sender.to_bytes(4)
