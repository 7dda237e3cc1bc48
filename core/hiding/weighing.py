"""Published heuristics that weigh what else a deletion harms: WSDA, PDA and the border."""

from collections.abc import Callable, Sequence

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints
from veilmine.core.hiding.tally import Tally
from veilmine.core.hiding.workspace import Target, lowest
from veilmine.core.mining.rules import Rules

_STEPS = 64  # the papers delete one at a time, which is quadratic; so only the last 64 go singly


def _others(tally: Tally) -> Rules:
    mined = tally.mined
    return mined.rules[~mined.implying(tally.patterns, mined.rules)]


def _greedy(
    tally: Tally,
    target: Target,
    victims: Sequence[int],
    count: int,
    watched: Bools,
    weigh: Callable[[int], Floats],
) -> None:
    """Make the cheapest deletions, where `weigh(victim)` prices each itemset by id."""
    rows = tally.work.supporters(target)
    ids = tally.tightest(rows, np.flatnonzero(watched & tally.holding(*victims)))
    incidence, spent = tally.incidence(rows, ids), np.zeros(len(rows))
    has = [tally.holding(item)[ids] for item in victims]
    parts = [(item, ids[own], incidence[:, own]) for item, own in zip(victims, has, strict=True)]
    while count:
        size = -(-count // _STEPS)
        costs = np.array([part @ weigh(item)[own] for item, own, part in parts])
        batch = lowest(np.arange(len(rows)), costs.min(axis=0) + spent, size)
        for at, item in enumerate(victims):
            tally.put(rows[batch[costs[:, batch].argmin(axis=0) == at]], item, False)
        spent[batch], count = np.inf, count - size


def wsda(tally: Tally) -> None:
    """Edit the baskets whose other rules have the least summed confidence."""
    work, rules = tally.work, _others(tally)
    while exposed := work.exposed():
        target, counts = exposed[0], tally.counts
        strength = counts[rules.wholes] / np.maximum(1, counts[rules.antecedents])
        weights = np.bincount(rules.wholes, strength, len(counts)).astype(float)
        rows, victim = work.supporters(target), max(target.right or target.left, key=work.support)
        ids = tally.tightest(rows, np.flatnonzero((weights > 0) & tally.holding(*target.items)))
        scores = tally.incidence(rows, ids) @ weights[ids]
        tally.put(lowest(rows, scores, work.needed(target, victim)), victim, False)


def pda(tally: Tally) -> None:
    """Delete where the fewest other rules are lost; of equals, where the fewest are touched."""
    work, rules, counts = tally.work, _others(tally), tally.counts
    confidence = float(tally.mined.job.min_confidence)

    def holds(whole: Ints, left: Ints) -> Bools:
        return (whole >= tally.least) & (whole >= confidence * left)

    def weigh(victim: int) -> Floats:
        whole, left = counts[rules.wholes], counts[rules.antecedents]
        now = holds(whole, left)
        lost = now & ~holds(whole - 1, left - tally.holding(victim)[rules.antecedents])
        return np.bincount(rules.wholes, lost + now / (len(rules) + 1), len(counts)).astype(float)

    watched = np.bincount(rules.wholes, minlength=len(counts)) > 0
    while exposed := work.exposed():
        victims = exposed[0].right or exposed[0].left
        _greedy(tally, exposed[0], victims, work.needed(exposed[0], victims[0]), watched, weigh)


def kept_itemsets(tally: Tally) -> Bools:
    """By id, the frequent itemsets that hold no exposed pattern."""
    kept = np.ones(len(tally.counts), bool)
    for target in tally.work.exposed():
        kept &= ~tally.mined.supersets([tally.work.names[item] for item in target.items])
    return kept


def border_of(tally: Tally) -> Bools:
    """By id, the maximal ones among the kept itemsets."""
    itemsets, kept = tally.mined.itemsets, kept_itemsets(tally)
    members, starts = kept.copy(), itemsets.starts
    for depth, level in enumerate(itemsets.levels[1:], 1):
        members[starts[depth - 1] + level.subsets[kept[starts[depth] : starts[depth + 1]]]] = False
    return members


def border(tally: Tally) -> None:
    """Sun and Yu: a member weighs more as it nears the threshold, and most once it is there."""
    work, members, least = tally.work, border_of(tally), tally.least
    first, now, heavy = tally.counts.copy(), tally.counts, int(members.sum()) + 1

    def weigh(_: int) -> Floats:
        spent = (first - now + 1) / np.maximum(1, first - least)
        return np.where(now > least, spent, heavy + least - now)

    while exposed := work.exposed():
        minimal = (it for it in exposed if not any({*o.items} < {*it.items} for o in exposed))
        target = max(minimal, key=lambda it: (len(it.items), -it.count))
        _greedy(tally, target, target.items, work.excess(target), members, weigh)
