"""The parent of a simulation's members. Its arguments are NAME=SOCKET, the coordinator's first.

It is a fresh interpreter, so it may fork whatever the caller has done with threads or gRPC, and
its children inherit none of the caller's data. They share one import of numpy and gRPC.
"""

import asyncio
import gc
import json
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable, Coroutine
from dataclasses import replace
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from veilmine.coordinator.rounds import run_at_coordinator
from veilmine.coordinator.server import Switchboard, serve
from veilmine.core.crypto.identity import COORDINATOR, PARTY, Federation, Identity
from veilmine.core.data.dataset import Dataset
from veilmine.core.data.shards import ShardedDataset
from veilmine.core.errors import OUT_OF_MEMORY, LimitError, PeerError, VeilmineError, found_in
from veilmine.core.federation.tls import channel_settings
from veilmine.core.jobs.job import Job
from veilmine.core.log import Relay, log
from veilmine.core.meter import Meter
from veilmine.core.options import parse
from veilmine.core.protocols.members import pool_of
from veilmine.party.client import dial
from veilmine.party.rounds import run_at_party
from veilmine.party.simulated import SimulatedHost
from veilmine.simulation.loaded import Loaded
from veilmine.simulation.options import Network
from veilmine.simulation.processes import HUB, STUDY, OwnFile, receive_order

if TYPE_CHECKING:
    from veilmine.simulation.probe import Probe

LOOPBACK = "127.0.0.1"
_JOB = "simulation"


def main() -> None:
    members = dict(argument.rsplit("=", 1) for argument in sys.argv[1:])
    sockets = list(map(int, members.values()))
    roles = [COORDINATOR] + [PARTY] * (len(members) - 1)
    identities = [Identity.create(*it, days=30) for it in zip(members, roles, strict=True)]
    federation = Federation([identity.member for identity in identities])
    if json.loads(os.environ[STUDY]):
        import_module("veilmine.simulation.probe")
    gc.freeze()
    port_out, port_in = os.pipe()
    children: list[int] = []
    try:
        for identity, socket in zip(identities, sockets, strict=True):
            if (child := os.fork()) == 0:
                is_party = identity.member.role == PARTY
                for other in {*sockets[len(children) + 1 :], port_in if is_party else port_out}:
                    os.close(other)
                role, pipe = (_party, port_out) if is_party else (_coordinator, port_in)
                _live(partial(role, identity, federation, pipe), Connection(socket))
            children.append(child)
            os.close(socket)
        os.read(sys.stdin.fileno(), 1)  # returns when the caller is done, or dead
    finally:
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)
    os._exit(0)  # the caller is waiting, and there is nothing to tear down


def _live(role: Callable[[Connection], Coroutine[Any, Any, None]], caller: Connection) -> None:
    """Play the role, report how it ended, and never return into the launcher's code."""
    try:
        asyncio.run(role(caller))
        caller.send(None)
    except Exception as error:
        caller.send(_reportable(error))
    finally:
        os._exit(0)


def _reportable(error: Exception) -> Exception:
    if isinstance(error, MemoryError):
        return LimitError(OUT_OF_MEMORY)
    if isinstance(error, VeilmineError):
        return error
    return RuntimeError(f"a member failed:\n{''.join(traceback.format_exception(error))}")


def _probe(identity: Identity, caller: Connection) -> "Probe | None":
    if not (study := json.loads(os.environ[STUDY])):
        return None
    from veilmine.simulation.probe import Probe

    return Probe(identity.member.name, parse(Network, study), caller.send)


async def _coordinator(
    identity: Identity, federation: Federation, pipe: int, caller: Connection
) -> None:
    job = receive_order(caller)
    asyncio.get_running_loop().add_reader(caller, os._exit, 0)  # nothing more comes but its end
    switchboard, roster = Switchboard(identity, federation), list(federation.parties.values())
    # The caller watches every process, so the links need no deadline.
    async with (
        serve(f"{LOOPBACK}:0", switchboard) as port,
        switchboard.links(_JOB, roster, deadline=None) as links,
    ):
        os.write(pipe, port.to_bytes(2) * len(roster))
        probe = _probe(identity, caller)
        ends = {it: probe.wrap(link, it.name) if probe else link for it, link in links.items()}
        try:
            meter, pool = (probe, probe.pool_of) if probe else (Meter(caller.send), pool_of)
            caller.send(await run_at_coordinator(ends, job, job.to_json().encode(), meter, pool))
        except VeilmineError as error:
            caller.send(error)  # before the parties report that they were cut off
            raise


def _read(source: OwnFile, party: str, keyed: bool) -> Dataset | ShardedDataset:
    from veilmine.party.data import read_site  # only parties with a file need Polars

    with found_in(party):
        return read_site([source.path], [source.reading], keyed)


async def _party(identity: Identity, federation: Federation, pipe: int, caller: Connection) -> None:
    def load(job: Job) -> Dataset | ShardedDataset:
        source: Dataset | OwnFile = receive_order(caller)
        name = identity.member.name
        dataset = source if isinstance(source, Dataset) else _read(source, name, job.vertical)
        caller.send(Loaded.of(dataset, job, name if job.vertical else None))
        return dataset

    log.setLevel(logging.INFO)
    log.addHandler(Relay(caller.send))  # a simulation has one owner, who reads every log
    federation = replace(federation, address=f"{LOOPBACK}:{int.from_bytes(os.read(pipe, 2))}")
    settings = partial(channel_settings, identity, federation, direct=True)
    async with dial(settings, identity.member.name, _JOB, deadline=None) as link:
        probe = _probe(identity, caller)
        end = probe.wrap(link, HUB) if probe else link
        try:
            meter, pool = (probe, probe.pool_of) if probe else (Meter(), pool_of)
            await run_at_party(end, identity, federation, SimulatedHost(load), meter, pool)
        except Exception as error:
            if not isinstance(error, PeerError):
                caller.send(_reportable(error))  # before the coordinator reports its fixed code
            raise
