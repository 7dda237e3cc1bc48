"""The gRPC server that parties dial, over mutual TLS."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TypeAlias

import grpc

from veilmine.coordinator.rounds import coordinate
from veilmine.core.crypto.identity import Federation, Identity, Member
from veilmine.core.errors import PeerError
from veilmine.core.job import Job
from veilmine.core.meter import Meter
from veilmine.core.protocols.channel import MAX_FRAME
from veilmine.core.release import Release
from veilmine.protos.wire_pb2 import Frame
from veilmine.protos.wire_pb2_grpc import add_CoordinatorServicer_to_server

Context: TypeAlias = "grpc.aio.ServicerContext[Frame, Frame]"

_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
    ("grpc.max_receive_message_length", MAX_FRAME),
]


class _Stream:
    """A party's call, as a link."""

    def __init__(self, context: Context, party: str) -> None:
        self._context = context
        self._gone = PeerError(f"{party} left before the job was done.")

    async def send(self, frame: Frame) -> None:
        try:
            await self._context.write(frame)
        except grpc.aio.BaseError:
            raise self._gone from None

    async def receive(self) -> Frame:
        try:
            frame = await self._context.read()
        except grpc.aio.BaseError:
            raise self._gone from None
        if not isinstance(frame, Frame):
            raise self._gone
        return frame


class Server:
    """Runs one job on all of a federation's parties."""

    def __init__(self, federation: Federation) -> None:
        self.port = 0
        self._federation = federation
        loop = asyncio.get_running_loop()
        self._streams: dict[Member, asyncio.Future[_Stream]] = {
            member: loop.create_future() for member in federation.parties.values()
        }
        self._over = asyncio.Event()

    async def Join(self, _frames: AsyncIterator[Frame], context: Context) -> None:
        (pem,) = context.auth_context()["x509_pem_cert"]
        member = self._federation.holder(pem)
        if member is None or member not in self._streams or self._streams[member].done():
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, "no part in this job")
        self._streams[member].set_result(_Stream(context, member.name))
        await self._over.wait()

    async def run(self, job: Job, meter: Meter) -> Release:
        try:
            links = {member: await stream for member, stream in self._streams.items()}
            return await coordinate(links, job, meter)
        finally:
            self._over.set()


@asynccontextmanager
async def serve(identity: Identity, federation: Federation, address: str) -> AsyncIterator[Server]:
    credentials = grpc.ssl_server_credentials(
        [(identity.key_pem, identity.member.pem)],
        root_certificates=b"".join(member.pem for member in federation.parties.values()),
        require_client_auth=True,
    )
    listener, server = grpc.aio.server(options=_OPTIONS), Server(federation)
    add_CoordinatorServicer_to_server(server, listener)  # type: ignore[no-untyped-call]
    server.port = listener.add_secure_port(address, credentials)
    await listener.start()
    try:
        yield server
    finally:
        await listener.stop(grace=5)
