"""Score differentially private itemsets against the exact ones, over repeated runs.

Run it from the repository's root. --data must hold retail.dat.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import veilmine
from benchmarks import inputs, suite
from benchmarks.scores import Counts, Score, mean, score
from veilmine.core.errors import VeilmineError
from veilmine.result import Result

HEADER = """\
| Case | Support | ε | F-score | Lowest | Precision | Recall | Relative error | Target | Met |
|---|--:|--:|--:|--:|--:|--:|--:|---|---|"""


@dataclass(frozen=True)
class Case:
    name: str
    file: str
    min_support: str
    epsilon: float
    options: Mapping[str, Any]  # for `simulate`; the parties must hold every row between them
    catalogue: bool = False  # whether the file's item names are public
    target: float | None = None  # for the mean F-score


_TWO_SHOPS = {"layout": "vertical", "parties": 2}

CASES = [
    Case("retail-vertical", "retail.dat", "1%", 1, _TWO_SHOPS, target=0.9),
    Case(
        "retail-vertical-catalogue", "retail.dat", "1%", 1, _TWO_SHOPS, catalogue=True, target=0.9
    ),
]


def run_case(case: Case, data: Path, repeats: int) -> list[Score]:
    path = data / case.file
    exact = _counts(veilmine.mine(path, min_support=case.min_support))
    options = {"min_support": case.min_support, "epsilon": case.epsilon, **case.options}
    if case.catalogue:
        options["catalogue"] = inputs.item_names(path)
    scores = []
    for _ in range(repeats):
        scores.append(score(_counts(veilmine.simulate(path, **options)), exact))
        print(f"{case.name}: F-score {scores[-1].f_score:.3f}", file=sys.stderr)
    return scores


def main() -> int:
    """Print the table. The status is 1 if a run failed or a target was missed."""
    args = suite.options(__doc__, [case.name for case in CASES], repeats=10).parse_args()
    lines, status = [HEADER], 0
    for case in CASES:
        if args.only and case.name not in args.only:
            continue
        try:
            scores = run_case(case, args.data, args.repeats)
        except VeilmineError as error:
            print(f"{case.name} FAILED: {error}", file=sys.stderr)
            scores = []
        met = bool(scores) and mean(scores).f_score >= (case.target or 0)
        lines.append(_line(case, scores, met))
        status |= not met
    notes = (
        f"Means of {args.repeats} runs, and the lowest F-score among them. A run's relative error "
        "is the median over\nthe itemsets that it rightly found."
    )
    print(*lines, "", notes, sep="\n")
    return status


def _counts(result: Result) -> Counts:
    return {itemset.items: itemset.count for itemset in result.itemsets}


def _line(case: Case, scores: Sequence[Score], met: bool) -> str:
    figures = ["**failed**", "", "", "", ""]
    if scores:
        f_score, precision, recall, error = mean(scores)
        shares = (f_score, min(run.f_score for run in scores), precision, recall)
        figures = [*(f"{x:.3f}" for x in shares), "" if math.isnan(error) else f"{error:.2%}"]
    verdict = [f"≥ {case.target:g}", "yes" if met else "**no**"] if case.target else ["", ""]
    cells = [case.name, case.min_support, f"{case.epsilon:g}", *figures, *verdict]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    raise SystemExit(main())
