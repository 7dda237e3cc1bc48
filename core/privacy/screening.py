"""One site's noisy item counts, in its own rows and with its own noise.

Who learns what: nothing leaves the site here. What is returned is differentially private, so it
may be published. Without a catalogue an item must clear a floor as well, which the items of a lone
unit all stay under, except with the accountant's `naming_delta`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from veilmine.core.arrays import Floats
from veilmine.core.data.baskets import Baskets
from veilmine.core.mining.candidates import Singles
from veilmine.core.privacy.gauge import HISTOGRAM_SHARE, UNEVEN, choose_cap, weighted_counts
from veilmine.core.privacy.noise import Noise

MOST_ITEMS = 1 << 16  # without a catalogue, a unit with more counts for nothing


@dataclass(frozen=True)
class Screened:
    names: Sequence[str]
    counts: Floats
    error: float  # at the threshold


async def screen(
    noise: Noise, baskets: Baskets, catalogue: Sequence[str] | None, share: Fraction, least: int
) -> Screened:
    if catalogue is not None:
        baskets = baskets.over(catalogue)
    sizes, most = baskets.lengths, MOST_ITEMS if catalogue is None else max(1, len(catalogue))
    cap = await choose_cap(noise, sizes, most, share, least)
    share *= 1 - HISTOGRAM_SHARE
    totals = weighted_counts(
        baskets, Singles(len(baskets.names)), noise.weights(sizes, cap.size) * (sizes <= most)
    )
    listed = np.flatnonzero(totals) if catalogue is None else np.arange(len(totals))
    noisy, error = await noise.total(totals[listed], cap.size, share), noise.error(cap.size, share)
    floor = (
        -np.inf if catalogue else 1 + error * noise.tail(noise.accountant.naming_delta / MOST_ITEMS)
    )
    # In order of name, since the order of the data is not public.
    passed = sorted(
        np.flatnonzero(noisy > floor).tolist(), key=lambda at: baskets.names[int(listed[at])]
    )
    names = [baskets.names[int(listed[at])] for at in passed]
    return Screened(
        names,
        noisy[passed] / cap.kept,
        float(np.hypot(error, least * UNEVEN * (1 - cap.kept))) / cap.kept,
    )
