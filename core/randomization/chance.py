"""The operating system's random integers. Every probability is an exact fraction of them."""

import math
import os
from fractions import Fraction

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints, Words

SCALE = 1 << 32  # a threshold t stands for the probability t / SCALE


def threshold(probability: float | Fraction) -> int:
    """Rounded down, so that the truth is never kept more often than was asked."""
    return min(math.floor(probability * SCALE), SCALE - 1)


def words(*shape: int) -> Words:
    return np.frombuffer(os.urandom(4 * math.prod(shape)), np.uint32).reshape(shape)


def uniform(count: int) -> Floats:
    """In [0, 1)."""
    return words(count) / SCALE


def coins(threshold: int, *shape: int) -> Bools:
    """A random word is below `threshold`. Its first byte nearly always settles that."""
    first, rest = divmod(threshold, 1 << 24)
    drawn = np.frombuffer(os.urandom(math.prod(shape)), np.uint8)
    heads: Bools = drawn < first
    tied = np.flatnonzero(drawn == first)
    heads[tied] = words(len(tied)) >> 8 < rest
    return heads.reshape(shape)


def below(bounds: int | Ints, count: int) -> Ints:
    """Uniform integers. A draw is repeated if it is past its bound's last whole multiple."""
    drawn = words(count).astype(np.int64)
    limits = np.broadcast_to(SCALE - SCALE % bounds, count)
    while len(again := np.flatnonzero(drawn >= limits)):
        drawn[again] = words(len(again))
    return drawn % bounds


def permutation(count: int) -> Ints:
    return np.argsort(words(2 * count).view(np.uint64))
