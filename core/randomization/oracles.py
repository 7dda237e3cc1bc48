"""Ways to report one value out of `size` (Warner 1965; Wang, Blocki, Li and Jha 2017).

The collector sees the report, and so learns that the respondent took part. Any report is at most
e^ε times likelier under one value than under another. Parameters are integer thresholds, and ε is
computed from them, so it describes the draws that are really made.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints, blocks
from veilmine.core.errors import InputError
from veilmine.core.randomization import chance
from veilmine.core.randomization.bits import (
    bit_blocks,
    bit_bounds,
    bit_tally,
    bits_at,
    packed,
)
from veilmine.core.randomization.chance import SCALE

MAX_CONDITION = 1e9  # past this, rounding to thresholds decides the inverse


class Oracle(ABC):
    """Reports are rows of integers, each below its entry of `bounds`."""

    size: int

    @property
    @abstractmethod
    def epsilon(self) -> float: ...

    @property
    @abstractmethod
    def bounds(self) -> list[int]: ...

    @abstractmethod
    def perturb(self, values: Ints) -> Ints: ...

    @abstractmethod
    def scores(self, reports: Ints, values: Ints) -> Floats:
        """By value and report: a number whose mean is 1 if that was the truth, and else 0."""

    @abstractmethod
    def moments(self, reports: Ints) -> tuple[Floats, Floats]:
        """Every value's sum of scores, and of their squares."""


class Pure(Oracle):
    """A report supports the true value with probability p, and any other with probability q."""

    @property
    @abstractmethod
    def rates(self) -> tuple[float, float]: ...

    @abstractmethod
    def supports(self, reports: Ints, values: Ints) -> Bools: ...

    @abstractmethod
    def tally(self, reports: Ints) -> Ints: ...

    def scores(self, reports: Ints, values: Ints) -> Floats:
        p, q = self.rates
        return (self.supports(reports, values) - q) / (p - q)

    def moments(self, reports: Ints) -> tuple[Floats, Floats]:
        return debiased(self.tally(reports), len(reports), *self.rates)


def debiased(tally: Ints, reports: int, p: float, q: float) -> tuple[Floats, Floats]:
    squares = tally * (1 - q) ** 2 + (reports - tally) * q**2
    return (tally - reports * q) / (p - q), squares / (p - q) ** 2


def check_keep(keep: int, size: int) -> None:
    if size > SCALE:  # no lie could be drawn, so every report that arrived would be true
        raise InputError(f"A report has at most {SCALE:,} values; make the mechanism again.")
    if not SCALE < keep * size < SCALE * size:
        raise InputError(
            f"Among {size:,} values the keep probability must be above {1 / size:.3g}, where a "
            f"report says nothing, and below 1; it is {keep / SCALE:.3g}. Raise it, or --epsilon."
        )


@dataclass(frozen=True)
class Direct(Pure):
    """The gamma-diagonal matrix, or generalised randomized response. Warner's has two values."""

    size: int
    keep: int

    def __post_init__(self) -> None:
        check_keep(self.keep, self.size)

    @classmethod
    def at(cls, size: int, epsilon: float) -> "Direct":
        return cls(size, chance.threshold(1 / (1 + (size - 1) * math.exp(-epsilon))))

    @property
    def rates(self) -> tuple[float, float]:
        return self.keep / SCALE, (SCALE - self.keep) / SCALE / (self.size - 1)

    @property
    def epsilon(self) -> float:
        p, q = self.rates
        return math.log(p / q)

    @property
    def bounds(self) -> list[int]:
        return [self.size]

    def perturb(self, values: Ints) -> Ints:
        reports = values.astype(np.int64)
        lying = np.flatnonzero(~chance.coins(self.keep, len(values)))
        others = chance.below(self.size - 1, len(lying))
        reports[lying] = others + (others >= reports[lying])
        return reports[:, None]

    def supports(self, reports: Ints, values: Ints) -> Bools:
        return np.asarray(values[:, None] == reports[:, 0])

    def tally(self, reports: Ints) -> Ints:
        return np.bincount(reports[:, 0], minlength=self.size)


@dataclass(frozen=True)
class Unary(Pure):
    """OUE: a bit for each value. The true one is a fair coin, and others are seldom set."""

    size: int
    noise: int

    def __post_init__(self) -> None:
        check_keep(SCALE - self.noise, 2)

    @classmethod
    def at(cls, size: int, epsilon: float) -> "Unary":
        return cls(size, SCALE - Direct.at(2, epsilon).keep)

    @property
    def rates(self) -> tuple[float, float]:
        return 0.5, self.noise / SCALE

    @property
    def epsilon(self) -> float:
        return math.log((SCALE - self.noise) / self.noise)

    @property
    def bounds(self) -> list[int]:
        return bit_bounds(self.size)

    def perturb(self, values: Ints) -> Ints:
        def noisy(truth: Ints) -> Bools:
            bits = chance.coins(self.noise, len(truth), self.size)
            bits[np.arange(len(truth)), truth] = chance.coins(SCALE // 2, len(truth))
            return bits

        return packed(noisy(values[rows]) for rows in bit_blocks(len(values), self.size))

    def supports(self, reports: Ints, values: Ints) -> Bools:
        return bits_at(reports, values)

    def tally(self, reports: Ints) -> Ints:
        return bit_tally(reports, self.size)


@dataclass(frozen=True)
class Hashed(Pure):
    """OLH: a fresh hash function, then the hash of the value by randomized response.

    Each of the hash's `bits` is the parity of the value under a random mask. Two values so collide
    with probability exactly 2^-bits, and one Hadamard transform tallies all values at once.
    """

    size: int
    bits: int
    keep: int

    def __post_init__(self) -> None:
        if not 1 <= self.bits <= 30:
            raise InputError("A hash has from 1 to 30 bits; make the mechanism again.")
        check_keep(self.keep, 1 << self.bits)

    @classmethod
    def at(cls, size: int, epsilon: float) -> "Hashed":
        """With the power of two nearest to the best range, e^ε + 1."""
        bits = min(round(np.logaddexp(epsilon, 0) / math.log(2)), size.bit_length())
        return cls(size, bits, Direct.at(1 << bits, epsilon).keep)

    @property
    def _inner(self) -> Direct:
        return Direct(1 << self.bits, self.keep)

    @property
    def _span(self) -> int:
        return 1 << (self.size - 1).bit_length()

    @property
    def rates(self) -> tuple[float, float]:
        return self.keep / SCALE, 0.5**self.bits

    @property
    def epsilon(self) -> float:
        return self._inner.epsilon

    @property
    def bounds(self) -> list[int]:
        return [self._span] * self.bits + self._inner.bounds

    def _hash(self, masks: Ints, values: Ints) -> Ints:
        parities = (np.bitwise_count(mask & values) & 1 for mask in masks)
        return np.asarray(sum(it.astype(np.int32) << bit for bit, it in enumerate(parities)))

    def perturb(self, values: Ints) -> Ints:
        masks = (chance.words(self.bits, len(values)) & self._span - 1).astype(np.int64)
        return np.vstack([masks, self._inner.perturb(self._hash(masks, values)).T]).T

    def supports(self, reports: Ints, values: Ints) -> Bools:
        return np.asarray(self._hash(reports.T[:-1], values[:, None]) == reports[:, -1])

    def tally(self, reports: Ints) -> Ints:
        # A match is the mean, over all subsets of the hash's bits, of ±1 for their joint parity.
        # The lowest bit of each code carries the reported parity; a Gray code walks the subsets.
        signed = np.zeros(2 * self._span, np.int64)
        for rows in blocks(len(reports), max(1 << 15, self._span)):
            *masks, hashes = reports[rows].T
            steps = [mask << 1 | hashes >> bit & 1 for bit, mask in enumerate(masks)]
            codes = np.zeros(len(hashes), np.int64)
            for step in range(1, 1 << self.bits):
                codes ^= steps[(step & -step).bit_length() - 1]
                signed += np.bincount(codes, minlength=len(signed))
        spectrum = signed[::2] - signed[1::2]
        spectrum[0] += len(reports)
        for bit in range(self._span.bit_length() - 1):
            low, high = spectrum.reshape(-1, 2, 1 << bit).swapaxes(0, 1)
            low[:], high[:] = low + high, low - high
        return spectrum[: self.size] >> self.bits


@dataclass(frozen=True)
class Matrix(Oracle):
    """Any invertible matrix. `weights[y][x]` is the threshold for reporting y when x is true."""

    size: int
    weights: tuple[tuple[int, ...], ...]

    def __post_init__(self) -> None:
        shares = self._shares
        if shares.shape != (self.size,) * 2 or shares.min() < 0 or (shares.sum(axis=0) != 1).any():
            raise InputError("The matrix's columns are not probabilities; make it again.")
        if np.linalg.cond(shares) > MAX_CONDITION:
            raise InputError(
                "The matrix is singular, or nearly so: different answers give the same mix of "
                "reports, and nothing can be estimated. Make its columns differ more."
            )

    @classmethod
    def of(cls, shares: Floats, epsilon: float | None = None) -> "Matrix":
        """With `epsilon`, it is mixed with the uniform matrix until it meets that bound."""
        if not (shares >= 0).all():
            raise InputError("The matrix has an entry that is not from 0 to 1; correct it.")
        sums = shares.sum(axis=0)
        if len(wrong := np.flatnonzero(abs(sums - 1) > 1e-5)):
            raise InputError(
                f"Column {wrong[0] + 1} of the matrix sums to {sums[wrong[0]]:.6g}, not 1. "
                "A column is a truth and a row is a report; correct it, or transpose the matrix."
            )
        shares = shares / sums
        if epsilon is not None:
            shares = within_epsilon(shares, epsilon, margin=(len(shares) + 1) / SCALE)
        weights = np.floor(shares * SCALE).astype(np.int64)
        weights[weights.argmax(axis=0), np.arange(len(weights))] += SCALE - weights.sum(axis=0)
        return cls(len(weights), tuple(map(tuple, weights.tolist())))

    @cached_property
    def _shares(self) -> Floats:
        return np.array(self.weights, np.float64) / SCALE

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.inv(self._shares).astype(np.float64)

    @property
    def epsilon(self) -> float:
        return float(epsilon_of(self._shares))

    @property
    def bounds(self) -> list[int]:
        return [self.size]

    def perturb(self, values: Ints) -> Ints:
        ends = np.array(self.weights, np.int64).T.cumsum()  # the columns, laid end to end
        drawn = values.astype(np.int64) * SCALE + chance.words(len(values))
        return (ends.searchsorted(drawn, "right") % self.size)[:, None]

    def scores(self, reports: Ints, values: Ints) -> Floats:
        return self._inverse[values][:, reports[:, 0]]

    def moments(self, reports: Ints) -> tuple[Floats, Floats]:
        tally = np.bincount(reports[:, 0], minlength=self.size)
        return self._inverse @ tally, self._inverse**2 @ tally


def best_oracle(size: int, epsilon: float) -> Direct | Hashed:
    """The one of lower variance."""
    direct = size <= 2 or math.log((size - 2) / 3) < epsilon
    return Direct.at(size, epsilon) if direct else Hashed.at(size, epsilon)


def epsilon_of(matrices: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(matrices.max(axis=-1) / matrices.min(axis=-1)).max(axis=-1))


def within_epsilon(matrices: Floats, epsilon: float, margin: float = 0) -> Floats:
    """`margin` is how far each entry may yet move without breaking the bound."""
    ratio = math.exp(-epsilon)
    excess = ratio * matrices.max(axis=-1, keepdims=True) - matrices.min(axis=-1, keepdims=True)
    slack = (1 - ratio) / matrices.shape[-1] - 2 * margin
    return towards_uniform(matrices, excess + 2 * margin, max(slack, 1e-300))


def towards_uniform(matrices: Floats, excess: Floats, slack: Floats | float) -> Floats:
    """The least mixing that mends linear bounds, which the uniform matrix meets with `slack`."""
    kept = (slack / (slack + excess.clip(min=0))).min(axis=(-2, -1), keepdims=True)
    return np.asarray(kept * matrices + (1 - kept) / matrices.shape[-1])
