"""Tables with a row per item, grouped into baskets by their key."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from veilmine.core.arrays import Ints
from veilmine.core.data.baskets import Baskets
from veilmine.core.data.vocabulary import Column


def group(keys: Sequence[Column], item: Column, missing: Collection[str]) -> Baskets:
    """Baskets in the order that their keys first appear. A row with a blank key is dropped."""
    names, items = item.finish(missing)
    parts = {f"key{at}": column.finish()[1] for at, column in enumerate(keys)}
    grouped = (
        pl.DataFrame({**parts, "item": items})
        .filter(pl.col(part) >= 0 for part in parts)
        .group_by(*parts, maintain_order=True)
        .agg("item")["item"]
    )
    lengths: Ints = grouped.list.len().to_numpy().astype(np.int64)
    return Baskets.from_runs(names.to_list(), lengths, grouped.explode().to_numpy()).compact()
