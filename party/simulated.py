"""A simulated party has no policy: it accepts any job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from veilmine.core.data.dataset import Dataset
from veilmine.core.data.shards import ShardedDataset
from veilmine.core.job import Job


@dataclass(frozen=True)
class WillingHost:
    load: Callable[[Job], Dataset | ShardedDataset]

    async def admit(self, terms: bytes, roster: Sequence[str]) -> tuple[Job, int]:
        return Job.from_json(terms), 1

    def commit(self, job: Job) -> Dataset | ShardedDataset:
        return self.load(job)
