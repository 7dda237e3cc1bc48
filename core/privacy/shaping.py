"""Gaussian noise that rises and falls together on candidates that do.

A unit's vector x is mapped to Ax, clipped and noised there, and the total is mapped back: the
matrix mechanism of Li et al. (2010), with clipping. A is the inverse Cholesky factor of a matrix of
correlations, so each count keeps its standard error, while a unit that holds many related
candidates has a far smaller norm than their number.

Who learns what: nothing more. A is public, and the norms are taken under the very A that maps the
totals, so privacy does not rest on the correlations being right.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from veilmine.core.arrays import Floats, Ints, blocks, run_starts
from veilmine.core.crypto.digest import digest

BITS = 10  # of A and of a unit's weight, so that their product is exact in the kernel's fixed point
_CELLS = 1 << 18


class Strategy(Protocol):
    """The matrix A, in whole units of 2^-BITS."""

    @property
    def places(self) -> Ints:
        """Each candidate's column."""

    @property
    def gain(self) -> float:
        """A unit holds at most about this many candidates for each unit of squared norm."""

    @property
    def largest(self) -> int:
        """The squared norm up to which units are told apart."""

    def digest(self) -> bytes:
        """Of what all members must have chosen alike."""

    def forward(self, totals: Ints) -> Ints:
        """A times `totals`, in integers."""

    def back(self, noisy: Floats) -> Floats: ...

    def add_squared_norms(self, sums: Floats, units: Ints, places: Ints, times: Ints) -> None:
        """To each unit's sum, at least its |Ax|². The x's entries come by unit, then by place."""


@dataclass(frozen=True, eq=False)
class Shape:
    """A is block-diagonal, so that the work grows in step with the number of candidates."""

    places: Ints  # of each candidate, along the blocks laid end to end
    matrices: Floats  # A's blocks, in whole units of 2^-BITS
    gain: float

    @classmethod
    def of(cls, places: Ints, correlations: Floats) -> "Shape":
        factors = np.linalg.inv(np.linalg.cholesky(correlations))
        # Just under the full scale, so that a lone candidate's norm stays within 1.
        matrices = np.rint(factors * ((1 << BITS) - 1)) + 0.0
        return cls(places, matrices, float(correlations.sum(axis=2).max()))

    @property
    def width(self) -> int:
        return len(self.matrices[0])

    @property
    def largest(self) -> int:
        """A bound on the squared norm of a unit that holds each candidate once at most."""
        return math.ceil(float(self._gram.clip(min=0).sum()))

    def digest(self) -> bytes:
        return digest(self.places.tobytes(), self.matrices.tobytes())

    def forward(self, totals: Ints) -> Ints:
        spread = np.zeros(len(self.matrices) * self.width, np.int64)
        spread[self.places] = totals
        mapped = self.matrices.astype(np.int64) @ spread.reshape(-1, self.width, 1)
        return mapped.ravel()

    def back(self, noisy: Floats) -> Floats:
        solved = np.linalg.solve(self.matrices, noisy.reshape(-1, self.width, 1) * (1 << BITS))
        return solved.ravel()[self.places].astype(float)

    def add_squared_norms(self, sums: Floats, units: Ints, places: Ints, times: Ints) -> None:
        block, within = np.divmod(places, self.width)
        starts = np.flatnonzero(run_starts(units * len(self.matrices) + block))
        lengths = np.diff(starts, append=len(units))
        for length in np.flatnonzero(np.bincount(lengths)).tolist():
            equal = starts[lengths == length]
            for some in blocks(len(equal), max(1, _CELLS // length**2)):
                entries = equal[some, None] + np.arange(length)
                cells = (places[entries] * self.width)[:, :, None] + within[entries][:, None, :]
                weights = times[entries].astype(float)
                # Each sum is of one unit's terms, so no rounding depends on the units beside it.
                terms = np.einsum("uab,ub->ua", self._gram.take(cells), weights) * weights
                np.add.at(sums, units[equal[some]], terms.sum(axis=1) * (1 + 1e-6))

    @cached_property
    def _gram(self) -> Floats:
        gram: Floats = self.matrices.transpose(0, 2, 1) @ self.matrices / (1 << 2 * BITS)
        return gram
