"""The coordinator's part in one job, over any links."""

from collections.abc import Mapping

from veilmine.core.crypto.identity import Member
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.dataset import Dataset
from veilmine.core.job import Job
from veilmine.core.meter import Meter
from veilmine.core.protocols.channel import Channel, Link
from veilmine.core.protocols.members import AsCoordinator
from veilmine.core.protocols.session import convene
from veilmine.core.release import Release
from veilmine.core.run import run


async def coordinate(links: Mapping[Member, Link], job: Job, terms: bytes, meter: Meter) -> Release:
    channels = [Channel(link, member.name, meter) for member, link in links.items()]
    with meter.phase("keys"):
        hub = await convene(channels, list(links), terms, meter)
    return await run(AsCoordinator(hub), Dataset(Baskets.empty(), "no rows"), job, meter)
