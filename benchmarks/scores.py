"""How close a private result is to the exact one."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

Counts = Mapping[tuple[str, ...], int]


class Score(NamedTuple):
    f_score: float
    precision: float
    recall: float
    error: float  # median relative error of the counts of the itemsets rightly found; else NaN


def score(found: Counts, exact: Counts) -> Score:
    right = found.keys() & exact.keys()
    if not right:
        return Score(0, 0, 0, math.nan)
    return Score(
        f_score=2 * len(right) / (len(found) + len(exact)),
        precision=len(right) / len(found),
        recall=len(right) / len(exact),
        error=statistics.median(abs(found[items] / exact[items] - 1) for items in right),
    )


def mean(scores: Sequence[Score]) -> Score:
    """A run that found nothing right has no error, and counts only towards the other three."""
    columns = ([x for x in column if not math.isnan(x)] for column in zip(*scores, strict=True))
    return Score(*(statistics.fmean(column) if column else math.nan for column in columns))
