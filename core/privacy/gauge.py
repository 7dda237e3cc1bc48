"""One noisy measurement of many candidates, with each unit's weight capped.

Who learns what: every member learns a noisy histogram of how many candidates a unit holds, and
each candidate's noisy weighted total. A unit's weight depends on its own baskets and on the cap,
which comes from the histogram.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from veilmine.core.arrays import Floats, Ints
from veilmine.core.data.baskets import Baskets
from veilmine.core.mining.candidates import Candidates
from veilmine.core.mining.counting import occurrences
from veilmine.core.privacy.noise import UNIT, Noise

HISTOGRAM_SHARE = Fraction(1, 10)  # of a measurement's share
UNEVEN = 0.2  # how far a candidate's lost weight is taken to stray from the average loss


@dataclass(frozen=True)
class Cap:
    size: int
    kept: float  # the share of all weight that it is estimated to keep


def bin_edges(most: int) -> Ints:
    """Upper ends of bins that widen by about a half each, up to `most`."""
    edges = [1]
    while edges[-1] < most:
        edges.append(min(most, edges[-1] + max(1, edges[-1] // 2)))
    return np.array(edges)


def bin_middles(edges: Ints) -> Ints:
    middles: Ints = (np.concatenate([[0], edges[:-1]]) + edges + 1) // 2
    return middles


def binned(sizes: Ints, edges: Ints) -> Ints:
    """A fixed-point histogram. A unit is in one bin at most, and the last takes all beyond it."""
    return np.bincount(np.searchsorted(edges[:-1], sizes[sizes > 0]), minlength=len(edges)) * UNIT


def without_false_tail(histogram: Floats, error: float, noise: Noise) -> Floats:
    """Noise in a high, empty bin would pass for a great many candidates, so cut where it starts."""
    end = int(np.flatnonzero(histogram > noise.tail(1e-5) * error).max(initial=-1)) + 1
    while 0 < end < len(histogram) and histogram[end] > 1.5 * error:
        end += 1
    return np.where(np.arange(len(histogram)) < end, histogram.clip(min=0), 0)


def loads(baskets: Baskets, candidates: Candidates) -> Ints:
    """How many of the candidates each basket holds."""
    held = np.zeros(len(baskets), np.int64)
    for rows, _ in occurrences(baskets, candidates):
        np.add.at(held, rows, 1)
    return held


def weighted_counts(baskets: Baskets, candidates: Candidates, weights: Ints) -> Ints:
    totals = np.zeros(len(candidates), np.int64)
    for rows, numbers in occurrences(baskets, candidates):
        np.add.at(totals, numbers, weights.take(rows))
    return totals


async def choose_cap(noise: Noise, sizes: Ints, most: int, share: Fraction, least: int) -> Cap:
    """Spend part of `share` to find the cap with which the rest has least error at `least`."""
    edges, own = bin_edges(most), share * HISTOGRAM_SHARE
    histogram = await noise.total(binned(sizes, edges), 1, own)
    middles = bin_middles(edges)
    mass = without_false_tail(histogram, noise.error(1, own), noise) * middles
    choices = []
    for cap in edges.tolist():
        kept = float(mass @ noise.weights(middles, cap) / UNIT / mass.sum()) if mass.any() else 1.0
        error = np.hypot(noise.error(cap, share - own), least * UNEVEN * (1 - kept))
        choices.append((error / max(kept, 1e-9), cap, kept))
    return Cap(*min(choices)[1:])
