"""Interest measures of rules, under the names and definitions that mlxtend uses."""

import numpy as np

from veilmine.core.arrays import Floats, Ints


def measures(whole: Ints, left: Ints, right: Ints, transactions: int) -> dict[str, Floats]:
    """From the counts of both sides together, of the antecedent, and of the consequent."""
    both, a, c, n = whole.astype(float), left.astype(float), right.astype(float), transactions
    excess = both * n - a * c  # kept in counts, so that independence comes out as exactly 0
    return {
        "support": both / n,
        "confidence": both / a,
        "lift": both * n / (a * c),
        "leverage": excess / n / n,
        "conviction": _ratio(a * (n - c), n * (a - both), np.inf),
        "antecedent_support": a / n,
        "consequent_support": c / n,
        "zhangs_metric": _ratio(excess, np.maximum(both * (n - a), a * (c - both)), 0),
        "jaccard": both / (a + c - both),
        "certainty": _ratio(excess, a * (n - c), 0),
        "kulczynski": (both / a + both / c) / 2,
    }


def _ratio(top: Floats, bottom: Floats, undefined: float) -> Floats:
    return np.divide(top, bottom, out=np.full_like(top, undefined), where=bottom != 0)
