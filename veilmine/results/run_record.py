"""`run.json`: how a result came about, and what `load` needs besides its itemsets."""

import math
import platform
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from veilmine.core.mining.itemsets import Itemsets
from veilmine.core.mining.views import released_items
from veilmine.core.options import as_options
from veilmine.core.version import VERSION
from veilmine.results.findings import Findings
from veilmine.results.options import FORMAT_VERSION
from veilmine.results.report.wording import coverage

_LISTED = (  # of each rule on the short list
    *("antecedent", "consequent", "count", "confidence", "lift"),
    *("relative_risk", "relative_risk_low", "relative_risk_high", "p_value", "q_value"),
)


def run_record(result: Findings, files: list[str]) -> dict[str, Any]:
    cost, job, release = result.publishable_cost, as_options(result.job), result.release
    if result.job.epsilon:  # an owner picks these names from the data
        job["exclude"] = ["(withheld)"] * len(result.job.exclude)
    phases = [{k: v for k, v in vars(it).items() if k != "done"} for it in cost.phases]
    return {
        "format_version": FORMAT_VERSION,
        "transactions": result.transactions,
        "transactions_low": result.transactions_low,
        "transactions_high": result.transactions_high,
        "min_count": result.min_count,
        "parties": result.parties,
        "party_names": result.roster.parties,
        "itemsets": len(result.itemsets),
        "rules": len(result.rules),
        "files": files,
        "read_as": [] if result.job.epsilon else result.readings,  # one row can change a guess
        "owners": result.owners,
        "privacy": result.privacy,
        "coordinator": result.coordinator,
        "swamped_length": release.swamped_length,
        "floor": release.floor,
        "expected_false": result.expected_false,
        "expected_missed": result.expected_missed,
        "cost": vars(cost) | {"phases": phases},
        "versions": {
            "veilmine": VERSION,
            "python": platform.python_version(),
            "numpy": np.__version__,
            "polars": pl.__version__,
        },
        "job": job,
        "job_id": result.roster.job_id,
        "analysts": result.roster.analysts,
        "cut": result.roster.cut,
        "date": result.date and result.date.isoformat(),
        "coverage": " ".join(coverage(result)),
        "shortlist": [
            {it: _plain(getattr(rule, it)) for it in _LISTED} for rule in result.shortlist
        ],
        "left_out": result.left_out,
        "agreement": release.agreement and vars(release.agreement),
        "codes": _codes(release.itemsets),
        "transactions_error": release.transactions_error,
        "error_correlation": release.correlation,
        "standard_errors": release.itemsets.errors[result.tables.shown].tolist()
        if result.has_intervals
        else None,
    }


def _plain(value: Any) -> Any:
    """JSON has no infinity."""
    return None if value == math.inf else value


def _codes(found: Itemsets) -> dict[str, str]:
    """Of the items that are shown under another name."""
    pairs = compress(zip(found.names, found.codes or (), strict=False), released_items(found))
    return {name: code for name, code in sorted(pairs) if name != code}
