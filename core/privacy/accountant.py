"""A job's privacy budget: ε when δ = 0, and otherwise ρ of zero-concentrated privacy.

In both, the costs of successive steps add, even when each is chosen from earlier answers.
"""

import math
from fractions import Fraction

from veilmine.core.errors import JobError


class Accountant:
    """Steps pay in exact shares of the whole budget, so rounding can never overspend."""

    def __init__(self, epsilon: Fraction, delta: Fraction) -> None:
        self.pure = delta == 0
        self.budget = epsilon if self.pure else Fraction(largest_rho(float(epsilon), float(delta)))
        self.left = Fraction(1)

    def charge(self, share: Fraction) -> None:
        if not 0 < share <= self.left:
            raise JobError("A step would overspend the job's privacy budget, so it was not run.")
        self.left -= share


def largest_rho(epsilon: float, delta: float) -> float:
    """A ρ that implies (ε, δ)-privacy, by Canonne, Kamath and Steinke (2020), corollary 13.

    The bound holds at every order α > 1, so searching a grid costs tightness and never safety.
    """

    def at(alpha: float) -> float:
        slack = -(math.log(delta) + math.log(alpha)) / (alpha - 1) + math.log1p(-1 / alpha)
        return (epsilon - slack) / alpha

    return max(at(1 + 1.02**step) for step in range(-400, 1000)) * (1 - 1e-9)
