"""Who may take part, on a real gRPC server on loopback."""

import asyncio
import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from network import identity

from veilmine.coordinator.server import serve
from veilmine.core.crypto.identity import COORDINATOR, PARTY, Federation, Identity, Member
from veilmine.core.errors import PeerError
from veilmine.core.job import Job
from veilmine.core.meter import Meter
from veilmine.party.client import dial

FEDERATION = Federation([identity(name).member for name in ("hub", "p0", "p1")])


def first_frames(second_party, server=None):
    """What p0 and a second caller receive from a coordinator that waits for p0 and p1."""

    async def first_frame(who, port):
        async with dial(who, FEDERATION, f"127.0.0.1:{port}") as link:
            raise StopAsyncIteration(await link.receive())

    async def run():
        async with serve(server or identity("hub"), FEDERATION, "127.0.0.1:0") as hub:
            job = asyncio.create_task(hub.run(Job(min_count=1, exact=True), Meter()))
            calls = [first_frame(who, hub.port) for who in (identity("p0"), second_party)]
            try:
                await asyncio.gather(*calls)
            finally:
                job.cancel()
                await asyncio.gather(job, return_exceptions=True)

    asyncio.run(asyncio.wait_for(run(), 20))


def signed_by_a_member():
    own, issuer = Identity.create("p1", PARTY, days=1), identity("p1")
    now = datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(
        issuer.member.certificate.subject,
        x509.Name.from_rfc4514_string("CN=p1"),
        own.key.public_key(),
        1,
        now - datetime.timedelta(days=1),
        now + datetime.timedelta(days=1),
    )
    return Identity(Member("p1", PARTY, builder.sign(issuer.key, hashes.SHA256())), own.key)


def test_listed_parties_get_the_offer():
    with pytest.raises(StopAsyncIteration, match="roster"):
        first_frames(identity("p1"))


@pytest.mark.parametrize(
    "caller",
    [Identity.create("p1", PARTY, days=1), signed_by_a_member(), identity("p0"), identity("hub")],
    ids=["same name", "signed by a member", "a party twice", "the coordinator"],
)
def test_anyone_else_gets_nothing(caller):
    with pytest.raises(PeerError):
        first_frames(caller)


@pytest.mark.parametrize("server", [Identity.create("hub", COORDINATOR, days=1), identity("p0")])
def test_parties_trust_no_other_server(server):
    with pytest.raises(PeerError):
        first_frames(identity("p1"), server)
