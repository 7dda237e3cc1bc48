"""A closer look at many itemsets that go together, through their principal components.

On dense data a row holds hundreds of the close calls, but they rise and fall together. So a row is
projected onto the few directions in which rows differ, scaled as in the matrix mechanism (Li et al.
2010), and clipped. The directions come from the noisy histograms alone.

Who learns what: every member learns the directions, and the noisy sum of the projected rows. Each
party clips its own rows, so privacy does not rest on the directions being right.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from veilmine.core.arrays import Floats, Ints, blocks
from veilmine.core.miners.sieve.bases import Bases, as_patterns
from veilmine.core.miners.sieve.levels import NoisyLevel
from veilmine.core.privacy.measurements import clipped_sum, norms
from veilmine.core.privacy.noise import Noise
from veilmine.core.protocols.pool import Pool

MOST_ITEMSETS = 600
_DIRECTIONS = 48
_FLIPPED = 0.6  # weight of patterns one item away from a known one, which stand for the unknown
_CLIP = 1.8  # times a typical row's norm
_UNEXPLAINED = 0.5  # of the earlier error, taken to lie outside the directions
_FIXED = 2.0**30


async def sharpen(
    pool: Pool,
    noise: Noise,
    bases: Bases,
    asked: Sequence[NoisyLevel],
    rows: float,
    quota: Fraction,
) -> tuple[Floats, Floats]:
    """Better counts and errors for the itemsets of `asked`, end to end."""
    itemsets = np.concatenate([as_patterns(it.items) for it in asked])
    counts, errors = np.concatenate([[it.counts, it.errors] for it in asked], axis=1)
    await pool.agree(repr(itemsets.tolist()).encode())
    # One member does the algebra, since its rounding may differ from machine to machine.
    leads = pool.index is None or pool.parties == 1
    shape = (min(_DIRECTIONS, len(itemsets)) + 1, len(itemsets) + 1)
    model = np.zeros(shape)
    if leads:
        model = _model(bases.cells, bases.sizes, itemsets, shape, noise.accountant.pure)
    model = (await pool.total((model * _FIXED).astype(np.int64).ravel())).reshape(shape) / _FIXED
    mean, typical_norm = model[0, :-1], model[0, -1]
    directions, spreads = model[1:, :-1], model[1:, -1].clip(min=1e-6)

    scales = 1 / (np.sqrt(spreads) * typical_norm * _CLIP)
    project = partial(_projected, itemsets, directions, directions @ mean, scales)
    measured = await clipped_sum(noise, bases.own, project, len(scales), quota) / scales

    # The earlier errors are taken to go together as the itemsets do.
    before = spreads**2 * (errors**2).sum() / (spreads**2).sum()
    gain = before / (before + (noise.error(1, quota) / scales) ** 2)
    surprise = measured - directions @ (counts - rows * mean)
    variance = (before * (1 - gain)) @ directions**2 + (_UNEXPLAINED * errors) ** 2
    return counts + (gain * surprise) @ directions, np.sqrt(variance)


def _projected(
    itemsets: Ints, directions: Floats, centre: Floats, scales: Floats, own: Ints
) -> Iterator[tuple[Floats, Ints]]:
    patterns, times = np.unique(own, return_counts=True)
    for block in blocks(len(patterns), 1024):
        yield (_held(patterns[block], itemsets) @ directions.T - centre) * scales, times[block]


def _model(
    cells: Ints, sizes: Floats, itemsets: Ints, shape: tuple[int, int], pure: bool
) -> Floats:
    """The mean row with a typical norm, then each direction with its spread."""
    items = 1 << np.arange(int(itemsets.max()).bit_length())
    largest = np.argsort(-sizes)[:200]
    cells, sizes = cells[largest], sizes[largest]
    patterns = np.concatenate([cells, (cells[:, None] ^ items).ravel()])
    weights = np.concatenate([sizes, np.repeat(sizes * _FLIPPED / len(items), len(items))])
    weights /= weights.sum()
    held = _held(patterns, itemsets)
    mean = weights @ held
    centred = held - mean
    variances, vectors = np.linalg.eigh((centred.T * weights) @ centred)
    directions = vectors.T[::-1][: shape[0] - 1]
    spreads = np.sqrt(variances[::-1][: shape[0] - 1].clip(min=1e-12))
    typical = weights @ norms(centred @ directions.T / np.sqrt(spreads), pure)
    return np.column_stack([np.vstack([mean, directions]), np.append(max(typical, 1e-3), spreads)])


def _held(patterns: Ints, itemsets: Ints) -> Floats:
    held: Floats = (patterns[:, None] & itemsets == itemsets).astype(float)
    return held
