"""A party's connection. It dials out over mutual TLS, and listens on no port."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc

from veilmine.core.crypto.identity import SERVER_NAME, Federation, Identity
from veilmine.core.errors import PeerError
from veilmine.core.protocols.channel import MAX_FRAME, Link
from veilmine.protos.wire_pb2 import Frame
from veilmine.protos.wire_pb2_grpc import CoordinatorStub

_OPTIONS = [
    ("grpc.ssl_target_name_override", SERVER_NAME),
    ("grpc.enable_http_proxy", 0),  # proxy variables would capture even loopback calls
    ("grpc.max_receive_message_length", MAX_FRAME),
]
_GONE = "The connection to the coordinator ended before the job was done."


class _Call:
    """A call to the coordinator, as a link."""

    def __init__(self, call: "grpc.aio.StreamStreamCall[Frame, Frame]") -> None:
        self._call = call

    async def send(self, frame: Frame) -> None:
        try:
            await self._call.write(frame)
        except (grpc.RpcError, asyncio.InvalidStateError):
            raise PeerError(_GONE) from None

    async def receive(self) -> Frame:
        try:
            frame = await self._call.read()
        except grpc.RpcError:
            raise PeerError(_GONE) from None
        if not isinstance(frame, Frame):
            raise PeerError(_GONE)
        return frame


@asynccontextmanager
async def dial(identity: Identity, federation: Federation, address: str) -> AsyncIterator[Link]:
    credentials = grpc.ssl_channel_credentials(
        federation.coordinator.pem, identity.key_pem, identity.member.pem
    )
    async with grpc.aio.secure_channel(address, credentials, _OPTIONS) as channel:
        call = CoordinatorStub(channel).Join()  # type: ignore[no-untyped-call]
        yield _Call(call)
        await call.code()  # hanging up first could drop our last frames
