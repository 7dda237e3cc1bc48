"""OLH (Wang, Blocki, Li and Jha 2017), the oracle for many values.

The collector sees a hash function that owes nothing to the value, and a hash by randomized
response, whose ε is the report's.
"""

import math
from dataclasses import dataclass

import numpy as np

from veilmine.core.arrays import Bools, Ints, blocks, offsets_of, weighted_blocks
from veilmine.core.errors import InputError
from veilmine.core.randomization import chance
from veilmine.core.randomization.oracles import Direct, Pure, check_keep

_BLOCK = 1 << 15  # reports, or values, in a temporary array


@dataclass(frozen=True)
class Hashed(Pure):
    """A fresh hash function, then the hash of the value by randomized response.

    Each of the hash's `bits` is the parity of the value under a random mask. Two values so collide
    with probability exactly 2^-bits.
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
        return self.keep / chance.SCALE, 0.5**self.bits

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
        # A report is an equation mod 2 for each bit of its hash: the mask, then the parity.
        equations = np.array(
            [reports[:, bit] << 1 | reports[:, -1] >> bit & 1 for bit in range(self.bits)]
        )
        width = self._span.bit_length() - 1
        count = _by_solving if 2 * self.bits > width + 4 else _by_transform  # the cheaper
        return count(equations, width)[: self.size]


def best_oracle(size: int, epsilon: float) -> Direct | Hashed:
    """The one of lower variance."""
    direct = size <= 2 or math.log((size - 2) / 3) < epsilon
    return Direct.at(size, epsilon) if direct else Hashed.at(size, epsilon)


def _by_transform(equations: Ints, width: int) -> Ints:
    """By value, the reports that it matches. Each costs 2^bits steps.

    A match is the mean, over all subsets of a report's equations, of ±1 for whether their sum
    holds. A Gray code walks the subsets, and one Hadamard transform tries every value.
    """
    bits, reports = equations.shape
    signed = np.zeros(2 << width, np.int64)
    for rows in blocks(reports, max(_BLOCK, 1 << width)):
        sums = np.zeros(rows.stop - rows.start, np.int64)
        for step in range(1, 1 << bits):
            sums ^= equations[(step & -step).bit_length() - 1, rows]
            signed += np.bincount(sums, minlength=len(signed))
    spectrum = signed[::2] - signed[1::2]
    spectrum[0] += reports
    for bit in range(width):
        low, high = spectrum.reshape(-1, 2, 1 << bit).swapaxes(0, 1)
        low[:], high[:] = low + high, low - high
    return np.asarray(spectrum >> bits)


def _by_solving(equations: Ints, width: int) -> Ints:
    """The same, by listing each report's solutions. There are about 2^(width - bits)."""
    tally = np.zeros(1 << width, np.int64)
    for rows in blocks(equations.shape[1], _BLOCK):
        pivots = _eliminated(equations[:, rows], width)
        for block in weighted_blocks(offsets_of(1 << (pivots == 0).sum(axis=0)), _BLOCK):
            owners = np.arange(block.start, block.stop)
            values = np.zeros_like(owners)
            for bit, pivot in enumerate(pivots):
                own = pivot[owners]  # it fixes this bit, given the lower ones, or leaves it free
                values |= (np.bitwise_count(own & (values << 1 | 1)) & 1).astype(np.int64) << bit
                values = np.append(values, values[own == 0] | 1 << bit)
                owners = np.append(owners, owners[own == 0])
            np.add.at(tally, values, 1)
    return tally


def _eliminated(equations: Ints, width: int) -> Ints:
    """By bit and solvable report, the equation whose highest unknown that is, or else 0."""
    pivots = np.zeros((width, equations.shape[1]), np.int64)
    solvable = np.ones(equations.shape[1], bool)
    for equation in equations.copy():
        for bit in reversed(range(width)):
            leads = equation >> bit + 1
            pivots[bit] += equation * leads * (pivots[bit] == 0)
            equation ^= pivots[bit] * leads
        solvable &= equation == 0
    return pivots[:, solvable]
