"""The side effects of sanitising, from mining the data before and after."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from veilmine.core.arrays import Bools
from veilmine.core.hiding.mined import Mined
from veilmine.core.hiding.options import Pattern
from veilmine.core.hiding.sanitize import Counts, Database, Outcome
from veilmine.core.hiding.workspace import columns_of

LISTED = 10_000  # the most entries in a list; the counts are always whole

Shown = Callable[[Sequence[str]], list[str]]


def side_effects(outcome: Outcome, database: Database, shown: Shown = list) -> dict[str, Any]:
    """`shown` gives items their display names. Lost and ghost rules go by either reading."""
    before, patterns = outcome.original.mined[0], outcome.patterns
    rules, itemsets = before.rules, len(before.itemsets)
    sensitive = np.any([before.stating(it, rules) for it in patterns], axis=0)
    lost = ~np.all([before.rules_in(after) for after in database.mined], axis=0) & ~sensitive
    forced = lost & before.implying(patterns, rules)
    ghosts = [(after, ~after.rules_in(before)) for after in database.mined]
    if len(ghosts) > 1:
        ghosts[1] = ghosts[1][0], ghosts[1][1] & ~database.mined[1].rules_in(database.mined[0])
    named, above = np.zeros((2, itemsets), bool)
    for pattern in (it for it in patterns if not it.consequent):
        named |= before.exactly(pattern.items)
        above |= before.supersets(pattern.items)
    gone = (before.ids_in(database.mined[0]) < 0) & ~named
    entries = _entries(outcome, database, shown)
    invented = sum(int(new.sum()) for _, new in ghosts)
    cells = _cells(outcome, database)
    return {
        "rules_hidden": sum(it["status"] == "hidden" for it in entries),
        "already_hidden": sum(it["status"] != "hidden" for it in entries),
        "rules_before": len(rules),
        "rules_lost": int(lost.sum()),
        "rules_lost_unavoidably": int(forced.sum()),
        "rules_invented": invented,
        "itemsets_before": itemsets,
        "itemsets_lost": int(gone.sum()),
        "itemsets_lost_unavoidably": int((gone & above).sum()),
        "itemsets_invented": int((database.mined[-1].ids_in(before) < 0).sum()),
        **cells,
        "misses_cost": int(lost.sum()) / max(1, int((~sensitive).sum())),
        "artifactual_patterns": invented
        / max(1, int(before.rules_in(database.mined[0]).sum()) + invented),
        "dissimilarity": cells["cells_changed"] / max(1, len(outcome.original.certain.items)),
        "secret_share": outcome.secret_shares[database],
        "sensitive": entries,
        "lost": [
            rule | {"unavoidable": is_forced}
            for rule, is_forced in zip(
                _listed(before, lost, shown), forced[lost].tolist(), strict=False
            )
        ],
        "invented": [rule for after, new in ghosts for rule in _listed(after, new, shown)][:LISTED],
        "lost_itemsets": [
            shown(before.spelled(it)) for it in np.flatnonzero(gone)[:LISTED].tolist()
        ],
    }


def _listed(mined: Mined, chosen: Bools, shown: Shown) -> list[dict[str, Any]]:
    rules = mined.rules[chosen][:LISTED]
    return [
        {"antecedent": shown(mined.spelled(left)), "consequent": shown(mined.spelled(right))}
        for left, right in zip(rules.antecedents.tolist(), rules.consequents.tolist(), strict=True)
    ]


def _entries(outcome: Outcome, database: Database, shown: Shown) -> list[dict[str, Any]]:
    patterns, size = outcome.patterns, len(database.certain)
    lowered = outcome.limits.lowered(outcome.how.margin)

    def measures(pattern: Pattern, counts: Counts, ranged: bool) -> dict[str, Any]:
        spans: dict[str, Sequence[float]] = {
            "count": counts.whole,
            "support": [count / size for count in counts.whole],
        }
        if pattern.consequent:
            spans["confidence"] = counts.confidence
        return {name: list(span) if ranged else span[0] for name, span in spans.items()}

    def sides(pattern: Pattern) -> dict[str, list[str]]:
        if not pattern.consequent:
            return {"items": shown(pattern.items)}
        return {"antecedent": shown(pattern.antecedent), "consequent": shown(pattern.consequent)}

    return [
        {
            **sides(pattern),
            "status": "hidden" if was.show(lowered) else "already below the thresholds",
            "before": measures(pattern, was, False),
            "after": measures(pattern, now, bool(database.blocked)),
        }
        for pattern, was, now in zip(
            patterns, outcome.original.counts(patterns), database.counts(patterns), strict=True
        )
    ]


def _cells(outcome: Outcome, database: Database) -> dict[str, int]:
    """Generated rows match no real ones, so there the items' counts are compared."""
    old, new = outcome.original.certain, database.certain
    if database.blocked:
        blocked = np.array(list(database.blocked.values()))
        ones = int((blocked & columns_of(old, list(database.blocked))).sum())
        total = int(blocked.sum())
        return {"cells_changed": total, "ones_blocked": ones, "zeros_blocked": total - ones}
    # Other methods only delete or only insert, so the counts give the cells exactly.
    change = new.item_counts() - old.item_counts()
    removed, added = -int(change[change < 0].sum()), int(change[change > 0].sum())
    return {"cells_changed": removed + added, "cells_removed": removed, "cells_added": added}
