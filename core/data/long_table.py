"""Tables with a row per item, grouped into baskets by their key."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from veilmine.core.arrays import Ints
from veilmine.core.data.baskets import Baskets


def group(keys: Sequence[Ints], names: Sequence[str], items: Ints) -> Baskets:
    """Baskets in the order that their keys first appear. A code of -1 stands for a blank."""
    parts = {f"key{at}": codes for at, codes in enumerate(keys)}
    grouped = (
        pl.DataFrame({**parts, "item": items})
        .filter(pl.col(part) >= 0 for part in parts)
        .group_by(*parts, maintain_order=True)
        .agg("item")["item"]
    )
    lengths: Ints = grouped.list.len().to_numpy().astype(np.int64)
    return Baskets.from_runs(names, lengths, grouped.explode().to_numpy()).compact()
