"""MPyC's runtime, listening on loopback only."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from mpyc.runtime import mpc

LOOPBACK = "127.0.0.1"


@asynccontextmanager
async def connected() -> AsyncIterator[None]:
    """Use in place of `async with mpc`, which listens on every interface and has no setting."""
    if any(party.host != LOOPBACK for party in mpc.parties):
        raise SystemExit(f"Name every party as -P {LOOPBACK}:PORT, and this one with -I INDEX.")
    loop = asyncio.get_running_loop()
    loop.create_server = partial(loop.create_server, host=LOOPBACK)
    async with mpc:
        yield
