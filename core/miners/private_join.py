"""What every private vertical job does, whether it searches or counts a list: the padded join.

Who learns what: every member learns the noisy size of the join. Row counts are padded with noise.
The back end says what else each role sees.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from veilmine.core.arrays import Ints
from veilmine.core.data.dataset import Dataset
from veilmine.core.jobs.job import Job
from veilmine.core.meter import Meter
from veilmine.core.mpc.backend import Join, JoinTerms
from veilmine.core.privacy.measurements import join_size
from veilmine.core.privacy.noise import Noise
from veilmine.core.privacy.padding import dummy_rows
from veilmine.core.protocols.pool import JointPool

_ROWS_QUOTA = Fraction(1, 50)
_NEGLIGIBLE = 1e-60  # a chance that the margin in `noise` covers


async def joined(
    pool: JointPool, noise: Noise, dataset: Dataset, job: Job, meter: Meter
) -> tuple[Join, int, float]:
    """The join, its noisy size, and the standard error of that."""
    with meter.phase("join"):
        terms = JoinTerms(job.join == "outer", False, await dummy_rows(pool, noise.accountant))
        join = await pool.backend.join(dataset, terms)
    with meter.phase("rows"):
        rows = await join_size(noise, join, _ROWS_QUOTA)
    error = noise.error(1, _ROWS_QUOTA)
    # A size that noise alone explains is reported as an empty join.
    transactions = round(rows) if rows > max(0.5, 2 * error) else 0
    # At δ = 0 the noisy size is not used as a bound.
    margin = noise.tail(_NEGLIGIBLE) * error
    join.narrow(join.most if noise.accountant.pure else max(1, math.ceil(rows + margin)))
    job.check_population(transactions, error)
    return join, transactions, error


def shares_of(noise: Noise, tables: Sequence[Ints]) -> list[Fraction]:
    """All that is left of the budget. A longer table gets more, since a row holds more of it."""
    weights = [math.isqrt(len(it)) + 1 for it in tables]
    return [noise.accountant.left * weight / sum(weights) for weight in weights]
