"""A strategy that reads the bits of the commonest candidate in each of some groups.

Each candidate adds its count to every bit of its group where its own bit is 1, and subtracts it
where that is 0, as in the Bitstogram of Bassily, Nissim, Stemmer and Thakurta (2017). So a bit
takes one draw of noise. A parity bit mends a wrong sign (Wagner's rule).

Who learns what: nothing more. A unit's norm is taken as if its candidates in a group all had the
same bits, which is the most that it can be. So privacy does not rest on the bits being public.
"""

import math
from dataclasses import dataclass

import numpy as np

from veilmine.core.arrays import Floats, Ints, Words, run_starts
from veilmine.core.privacy.shaping import BITS


@dataclass(frozen=True, eq=False)
class Signs:
    groups: Ints  # of each candidate, ascending
    values: Words  # of each candidate
    size: int  # the number of groups
    bits: int  # of a value
    largest: int  # the most candidates that a unit holds
    gain = 1.0

    @property
    def places(self) -> Ints:
        return np.arange(len(self.groups))

    @property
    def scale(self) -> float:
        """What a count of 1 adds to each of its sums."""
        return self._entry / (1 << BITS)

    def digest(self) -> bytes:
        return f"signs of {self.bits} bits".encode()

    def forward(self, totals: Ints) -> Ints:
        parity = np.bitwise_count(self.values).astype(np.uint64) & 1
        sums = np.zeros((self.bits + 1, self.size), np.int64)
        for bit, row in enumerate(sums):
            is_set = self.values >> bit & 1 if bit < self.bits else parity
            np.add.at(row, self.groups, np.where(is_set, totals, -totals) * self._entry)
        return sums.ravel()

    def back(self, noisy: Floats) -> Floats:
        return noisy

    def add_squared_norms(self, sums: Floats, units: Ints, places: Ints, times: Ints) -> None:
        starts = np.flatnonzero(run_starts(units * self.size + self.groups[places]))
        np.add.at(sums, units[starts], np.add.reduceat(times, starts).astype(float) ** 2)

    def decoded(self, noisy: Floats, guesses: int) -> Words:
        """A row of likely values for each group, all different and the likeliest first.

        Each flips at most the weakest sign and one other, so that the parity holds.
        """
        sums = noisy.reshape(self.bits + 1, self.size).T
        powers = np.append(np.uint64(1) << np.arange(self.bits, dtype=np.uint64), np.uint64(0))
        weakest, is_set = powers[np.argsort(abs(sums), kind="stable")[:, :guesses]], sums > 0
        is_even = is_set.sum(axis=1) % 2 == 0
        values: Words = ((is_set @ powers) ^ weakest[:, 0] * is_even)[:, None] ^ weakest
        return values

    @property
    def _entry(self) -> int:
        """Rounded down, so that a lone candidate's norm stays within 1."""
        return math.isqrt((1 << 2 * BITS) // (self.bits + 1))
