"""The sanitization matrix (Lee, Chang and Chen 2004), a victim's column of it at a time.

An entry of -1 removes the victim wherever its partner occurs. An entry of +1, for a frequent pair
worth keeping, cancels that. The papers can so leave a rule exposed; here the baskets with the
fewest such entries then lose the victim after all.
"""

import numpy as np

from veilmine.core.hiding.tally import Tally
from veilmine.core.hiding.workspace import lowest
from veilmine.core.randomization import chance

# Hidden-First, Non-Hidden-First and HPCME: the chance that a +1 cancels a -1.
RESTORED = {"matrix": 0.0, "nhf": 1.0, "hpcme": 0.35}


def hide(tally: Tally, restored: float) -> None:
    work, mined = tally.work, tally.mined
    pairs = mined.itemsets.lengths == 2
    for pattern in tally.patterns:
        pairs &= mined.overlap(pattern.items) < 2
    while exposed := work.exposed():
        target = max(exposed, key=lambda it: (len(it.items), it.count))
        victim, *others = sorted(target.items, key=work.support)
        supports = [work.support(it, victim) for it in others]
        partners = [others[supports.index(min(supports))]] if others else []
        rows = np.flatnonzero(work.holding([victim, *partners]))
        ids = np.flatnonzero(pairs & tally.holding(victim))
        pluses = np.bincount(tally.incidence(rows, ids).indices, minlength=len(rows))
        work.delete(rows[(pluses == 0) | (chance.uniform(len(rows)) >= restored)], victim)
        left = work.holding(target.items, rows)
        work.delete(lowest(rows[left], pluses[left], work.needed(target, victim)), victim)
