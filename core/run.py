"""One job from start to release. Parties, the coordinator and a lone site all run this."""

from veilmine.core.data.baskets import Baskets
from veilmine.core.job import Job
from veilmine.core.meter import Meter
from veilmine.core.privacy.sieve import mine_privately
from veilmine.core.protocols.horizontal import mine_exactly
from veilmine.core.protocols.pool import Alone, Pool
from veilmine.core.release import Release


async def run(pool: Pool, baskets: Baskets, job: Job, meter: Meter) -> Release:
    if job.exclude:
        baskets = baskets.over(job.without_excluded(baskets.names))
    miner = mine_exactly if job.epsilon is None else mine_privately
    return await miner(pool, baskets, job, meter)


def run_alone(baskets: Baskets, job: Job, meter: Meter) -> Release:
    """A lone site waits for nobody, so it needs no event loop, and may be called inside one."""
    try:
        run(Alone(), baskets, job, meter).send(None)
    except StopIteration as finished:
        release: Release = finished.value
        return release
    raise AssertionError("a pool of one never waits")
