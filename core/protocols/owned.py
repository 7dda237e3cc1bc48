"""Items that each belong to one party, numbered alike at every member.

Who learns what: `Owned.gather` tells everyone how many places each party fills, and `spell` the
names at the chosen places. Nothing else.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from veilmine.core.arrays import Ints, offsets_of
from veilmine.core.errors import LimitError
from veilmine.core.mining.itemsets import Itemsets
from veilmine.core.protocols.pool import Pool

_MAX_PLACES = 1 << 24
_MAX_NAME_BYTES = 1 << 28
NOBODYS = ""  # in place of another party's item, or of padding; no item is blank


@dataclass(frozen=True, repr=False, eq=False)
class Owned:
    owners: Ints
    names: Sequence[str]  # this member's own items, with NOBODYS at all other places

    @classmethod
    async def gather(cls, pool: Pool, own: Sequence[str]) -> "Owned":
        sizes = np.array([len(own) * (party == pool.index) for party in range(pool.parties)])
        sizes = await pool.total(sizes, 32)
        if sizes.sum() > _MAX_PLACES:
            raise LimitError(
                f"More than {_MAX_PLACES:,} items may be frequent. Raise the threshold."
            )
        before = int(sizes[: pool.index].sum())
        names = [NOBODYS] * int(sizes.sum())
        names[before : before + len(own)] = own
        return cls(np.repeat(np.arange(pool.parties), sizes), names)

    @classmethod
    def from_tags(cls, tags: Sequence[str], member: int | None) -> "Owned":
        pairs = [_untag(tag) for tag in tags]
        owners = np.array([owner for owner, _ in pairs], np.int64)
        return cls(owners, [name if owner == member else NOBODYS for owner, name in pairs])

    async def spell(self, pool: Pool, places: Ints) -> list[str]:
        """Tags for these places: their names, kept apart by owner since two may be the same."""
        own = [self.names[place].encode() for place in places.tolist()]
        lengths = await pool.total(np.array(list(map(len, own)), np.int64), 32)
        if lengths.sum() > _MAX_NAME_BYTES:
            raise LimitError("The frequent items' names pass 256 MiB; shorten them, or use codes.")
        padded = b"".join(map(bytes.ljust, own, lengths.tolist(), [b"\0"] * len(own)))
        text = (await pool.total(np.frombuffer(padded, np.int8), 8)).astype(np.uint8).tobytes()
        starts = offsets_of(lengths).tolist()
        return [
            f"{owner}:{text[start:stop].decode(errors='replace')}"
            for owner, start, stop in zip(self.owners[places], starts, starts[1:], strict=False)
        ]


def untagged(itemsets: Itemsets, roster: Sequence[str]) -> Itemsets:
    pairs = [_untag(tag) for tag in itemsets.names]
    names, owners = [name for _, name in pairs], [roster[owner] for owner, _ in pairs]
    return replace(itemsets, names=names, owners=owners)


def _untag(tag: str) -> tuple[int, str]:
    owner, _, name = tag.partition(":")
    return int(owner), name
