"""A party's part in one job, over any link."""

from collections.abc import Callable

from veilmine.core.crypto.identity import Federation, Identity
from veilmine.core.data.dataset import Dataset
from veilmine.core.job import Job
from veilmine.core.meter import Meter
from veilmine.core.protocols.channel import Channel, Link
from veilmine.core.protocols.pool import AsParty
from veilmine.core.protocols.session import attend
from veilmine.core.release import Release
from veilmine.core.run import run


async def take_part(
    link: Link, identity: Identity, federation: Federation, load: Callable[[Job], Dataset]
) -> Release:
    meter = Meter()
    party = await attend(Channel(link, "The coordinator", meter), identity, federation)
    return await run(AsParty(party), load(party.job), party.job, meter)
