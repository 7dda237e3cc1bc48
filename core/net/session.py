"""Key agreement for one job.

Who learns what: everyone learns the job, the roster and each party's conditions. Each two parties
get a key that nobody else has. All parties get a group key, which the coordinator relays but
cannot read. Each party shares a dealer seed with the coordinator. A party signs its fresh X25519
key together with the job and the roster, and checks the others' signatures against its own list of
members, so the coordinator can neither stand in for a party nor show two parties different jobs.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from veilmine.core.arrays import Words
from veilmine.core.crypto.digest import digest
from veilmine.core.crypto.identity import Federation, Identity, Member
from veilmine.core.crypto.keys import KEY_BYTES, Stream, derive
from veilmine.core.crypto.randomness import private_stream, random_bytes
from veilmine.core.errors import VersionError, ViolationError
from veilmine.core.meter import Meter
from veilmine.core.net.channel import Channel, Kind
from veilmine.core.net.peers import Mailbox, Peer, exchange_at_coordinator, together
from veilmine.protos.wire_pb2 import Offer, SignedKey, SignedKeys, Vector

VERSION = 4

MAX_TERMS = 1 << 28
_NONCE = bytes(12)  # each wrapping key encrypts one message
_WRAPPED = KEY_BYTES + 16

T = TypeVar("T")

# From the terms and the roster to this party's conditions, which it signs.
Admit = Callable[[bytes, Sequence[str]], Awaitable[bytes]]


@dataclass(frozen=True, repr=False)
class Party:
    """A party's end of a session."""

    channel: Channel
    roster: Sequence[str]
    conditions: Sequence[bytes]
    index: int
    pairs: dict[int, Stream]  # by the other party's index
    peers: dict[int, Peer]  # likewise
    mailbox: Mailbox
    group: Stream
    hash_key: bytes
    dealer: Stream

    @property
    def is_first(self) -> bool:
        return self.index == 0

    @property
    def is_last(self) -> bool:
        return self.index == len(self.roster) - 1


@dataclass(frozen=True, repr=False)
class Coordinator:
    """The coordinator's end of a session. Both lists are in roster order."""

    channels: Sequence[Channel]
    dealers: Sequence[Stream]
    private: Stream  # nobody else has its key
    meter: Meter
    conditions: Sequence[bytes] = ()

    @property
    def roster(self) -> list[str]:
        return [channel.peer for channel in self.channels]

    async def each(self, talk: Callable[[Channel], Awaitable[T]]) -> list[T]:
        return await together(*map(talk, self.channels))

    async def gather(self, receive: Callable[[Channel], Awaitable[T]]) -> list[T]:
        """Hear from every party: one round."""
        self.meter.rounds += 1
        return await self.each(receive)

    async def exchange(self) -> None:
        """Relay while the parties talk to each other."""
        self.meter.rounds += await exchange_at_coordinator(self.channels)

    async def broadcast(self, kind: Kind, values: Words) -> None:
        await self.each(lambda channel: channel.send_vector(kind, values))


async def start_at_coordinator(
    channels: Sequence[Channel], roster: Sequence[Member], terms: bytes, meter: Meter
) -> Coordinator:
    """`terms` spell out the job."""
    session = random_bytes()
    context = _context(session, terms, roster)
    seeds = {channel: random_bytes() for channel in channels}
    dealers = [_dealer(seed, context) for seed in seeds.values()]
    coordinator = Coordinator(channels, dealers, private_stream(), meter)
    members = dict(zip(channels, roster, strict=True))

    async def invite(channel: Channel) -> SignedKey:
        await channel.send(
            Offer(
                version=VERSION,
                session=session,
                roster=[member.name for member in roster],
                job_bytes=len(terms),
                dealer_seed=seeds[channel],
            )
        )
        await channel.send_bytes(Vector.JOB, terms)
        key = await channel.receive(SignedKey)
        if not _is_signed(key, members[channel], context):
            raise channel.violation("its session key is not signed by its certificate")
        return key

    keys = SignedKeys(keys=await coordinator.gather(invite))
    await coordinator.each(lambda channel: channel.send(keys))
    meter.rounds += 1
    for channel in channels[1:]:
        wrapped = await channels[0].receive_bytes(Vector.GROUP_KEY, _WRAPPED)
        await channel.send_bytes(Vector.GROUP_KEY, wrapped)
    return replace(coordinator, conditions=[key.conditions for key in keys.keys])


async def receive_offer(
    channel: Channel, identity: Identity, federation: Federation
) -> tuple[Offer, list[Member], bytes]:
    """With its roster and its terms."""
    offer = await channel.receive(Offer)
    roster = _roster(channel, offer, identity, federation)
    return offer, roster, await channel.receive_bytes(Vector.JOB, offer.job_bytes)


async def start_at_party(
    channel: Channel, identity: Identity, federation: Federation, admit: Admit
) -> Party:
    offer, roster, terms = await receive_offer(channel, identity, federation)
    conditions = await admit(terms, [member.name for member in roster])
    context, index = _context(offer.session, terms, roster), roster.index(identity.member)

    private = X25519PrivateKey.from_private_bytes(random_bytes())
    public = private.public_key().public_bytes_raw()
    own = SignedKey(key=public, conditions=conditions)
    own.signature = identity.sign(_statement(own, context))
    await channel.send(own)
    keys = (await channel.receive(SignedKeys)).keys
    if len(keys) != len(roster) or keys[index].key != public:
        raise channel.violation("it changed the list of session keys")
    for member, key in zip(roster, keys, strict=True):
        if not _is_signed(key, member, context):
            raise channel.violation(f"it passed on a session key that {member.name} did not sign")

    # Our own fresh key is in the transcript, so nothing derived from it has been used before.
    transcript = digest(context, *(key.key for key in keys))
    shared = {
        other: _exchange(private, key.key, roster[other])
        for other, key in enumerate(keys)
        if other != index
    }
    group_key = await _group_key(channel, index, shared, transcript)
    mailbox = Mailbox(channel, list(shared))

    def peer(other: int) -> Peer:
        ways = (f"letters from {it}" for it in (index, other))
        keys = [derive(shared[other], transcript, way) for way in ways]
        return Peer(roster[other].name, other, mailbox, keys)

    return Party(
        channel,
        [member.name for member in roster],
        [key.conditions for key in keys],
        index,
        {other: Stream(derive(key, transcript, "pair masks")) for other, key in shared.items()},
        {other: peer(other) for other in shared},
        mailbox,
        Stream(derive(group_key, transcript, "group masks")),
        derive(group_key, transcript, "keyed hash"),
        _dealer(offer.dealer_seed, context),
    )


def _roster(
    channel: Channel, offer: Offer, identity: Identity, federation: Federation
) -> list[Member]:
    if offer.version != VERSION:
        raise VersionError(
            f"{channel.peer} speaks protocol version {offer.version} and this party {VERSION}; "
            "install the same release on both."
        )
    names, parties = list(offer.roster), federation.parties
    if len(set(names)) < len(names) or not {identity.member.name} <= set(names) <= set(parties):
        raise channel.violation("its roster does not match this party's list of members")
    if offer.job_bytes > MAX_TERMS or len(offer.dealer_seed) != KEY_BYTES:
        raise channel.violation("it sent a malformed offer")
    return [parties[name] for name in names]


async def _group_key(
    channel: Channel, index: int, shared: dict[int, bytes], transcript: bytes
) -> bytes:
    def wrapper(other: int) -> AESGCM:
        return AESGCM(derive(shared[other], transcript, "group key"))

    if index == 0:
        key = random_bytes()
        for other in shared:
            await channel.send_bytes(Vector.GROUP_KEY, wrapper(other).encrypt(_NONCE, key, None))
        return key
    wrapped = await channel.receive_bytes(Vector.GROUP_KEY, _WRAPPED)
    try:
        return wrapper(0).decrypt(_NONCE, wrapped, None)
    except InvalidTag:
        raise channel.violation("it passed on a group key that does not decrypt") from None


def _context(session: bytes, terms: bytes, roster: Sequence[Member]) -> bytes:
    fingerprints = (member.fingerprint for member in roster)
    return digest(b"veilmine session %d" % VERSION, session, terms, *fingerprints)


def _statement(key: SignedKey, context: bytes) -> bytes:
    return context + key.key + key.conditions


def _is_signed(key: SignedKey, member: Member, context: bytes) -> bool:
    return len(key.key) == KEY_BYTES and member.signed(_statement(key, context), key.signature)


def _exchange(private: X25519PrivateKey, public: bytes, owner: Member) -> bytes:
    try:
        return private.exchange(X25519PublicKey.from_public_bytes(public))
    except ValueError:
        raise ViolationError(owner.name, "its session key is weak") from None


def _dealer(seed: bytes, context: bytes) -> Stream:
    return Stream(derive(seed, context, "dealer"))
