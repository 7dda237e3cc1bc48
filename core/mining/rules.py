"""Association rules from frequent itemsets. Thresholds are compared in exact arithmetic."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import compress, repeat
from typing import Any

import numpy as np

from veilmine.core.arrays import Bools, Floats, Ints, blocks, pair_keys, ranges, run_starts
from veilmine.core.errors import LimitError
from veilmine.core.jobs.matching import matching, matching_nothing
from veilmine.core.jobs.view import SIDE_OPTIONS, View
from veilmine.core.mining.itemsets import Itemsets
from veilmine.core.mining.views import redundant, released_items, shown

_SPLITS = 1 << 20  # the most ways to split a block of itemsets
_EXAMINED = 10  # rules that may be looked at and dropped, for each that may be kept


@dataclass(frozen=True, eq=False)
class Rules:
    """A rule is three itemset ids: its two sides and their union."""

    wholes: Ints
    antecedents: Ints
    consequents: Ints

    def __len__(self) -> int:
        return len(self.wholes)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Rules":
        return Rules(self.wholes[rows], self.antecedents[rows], self.consequents[rows])

    def are_among(self, others: "Rules", ids: Ints) -> Bools:
        """`ids` has each itemset's id in the result that `others` are of, or -1."""
        own = pair_keys(ids[self.wholes], ids[self.antecedents])
        return np.isin(own, pair_keys(others.wholes, others.antecedents))


def joined(batches: Sequence[Rules]) -> Rules:
    ids = (np.array([it.wholes, it.antecedents, it.consequents], np.int32) for it in batches)
    return Rules(*np.concatenate([np.zeros((3, 0), np.int32), *ids], axis=1))


def derive_rules(
    itemsets: Itemsets,
    transactions: int,
    view: View,
    keep: Callable[[Rules], Bools] | None = None,
    score: Callable[[Rules], Floats] | None = None,
) -> Rules:
    """The rules that the job asks for, by falling `score`, then lift, then count."""

    def best(batches: list[Rules]) -> Rules:
        rules = joined(batches)
        batches.clear()
        if view.prune_redundant:
            rules = rules[~redundant(itemsets, rules.wholes, rules.antecedents)]
        if view.top_rules and len(rules) > view.top_rules:  # which spares sorting them all
            losses = -score(rules) if score else _inverse_lifts(rules, itemsets)
            rules = rules[losses <= np.partition(losses, view.top_rules)[view.top_rules]]
        rules = _best_first(rules, itemsets)
        if score:
            rules = rules[_stable_order(-score(rules))]
        return rules[: view.top_rules]

    batches: list[Rules] = []
    held = examined = 0
    for batch in () if view.no_rules else _wanted(itemsets, transactions, view):
        batches.append(joined([batch[keep(batch)] if keep else batch]))
        held, examined = held + len(batches[-1]), examined + len(batch)
        if view.top_rules and held > min(view.max_rules, 2 * view.top_rules + _SPLITS):
            batches = [best(batches)]
            held = len(batches[0])
        if held > view.max_rules or examined > _EXAMINED * max(view.max_rules, View.max_rules):
            raise LimitError(
                f"There are more than {view.max_rules:,} rules. Raise --min-confidence or the "
                f"threshold, set {'--top-rules, ' * (not view.top_rules)}--max-consequent 1 or "
                "--no-rules, or raise --max-rules."
            )
    return best(batches)


def single_consequents(itemsets: Itemsets, length: int, most: int) -> Rules:
    """Every rule with one item on its right, from the `most` commonest itemsets of a length."""
    level, start, reported = (
        itemsets.levels[length - 1],
        itemsets.starts[length - 1],
        itemsets.is_reported,
    )
    reported = reported & (itemsets.counts > 0)
    rows = np.flatnonzero(reported[start : start + len(level)])
    if len(rows) > most:
        order = itemsets.order
        rows = order[reported[order] & (itemsets.lengths[order] == length)][:most] - start
    left = itemsets.starts[length - 2] + level.subsets[rows].ravel()
    rules = Rules(np.repeat(start + rows, length), left, level.items[rows].ravel())
    return rules[reported[rules.antecedents] & reported[rules.consequents]]


def permitted(itemsets: Itemsets, transactions: int, view: View) -> Callable[[Rules], Bools]:
    """The filters on a rule's items and lift."""
    left, right = (_side(itemsets, view, side) for side in ("antecedent", "consequent"))
    spanning = itemsets.spanning_owners() if view.cross_party else None

    def passes(rules: Rules) -> Bools:
        kept = left[rules.antecedents] & right[rules.consequents]
        if spanning is not None:
            kept &= spanning[rules.wholes]
        if view.min_lift:
            kept &= _lifted(rules, itemsets.counts, transactions, view.min_lift)
        return kept

    return passes


def unmatched(itemsets: Itemsets, view: View) -> list[tuple[str, str]]:
    """Each option on a rule's sides, with each of its names that means no reported item."""
    reported = released_items(itemsets)
    missed = []
    for option in SIDE_OPTIONS:
        typed = getattr(view, option, ())
        owners = itemsets.owners and list(compress(itemsets.owners, reported))
        for names in spellings(itemsets) if typed else ():
            typed = matching_nothing(typed, list(compress(names, reported)), owners)
        missed += [(option, name) for name in typed]
    return missed


def spellings(itemsets: Itemsets) -> Iterator[Sequence[str]]:
    """The names as shown, as the data has them, as labels, and as labels told apart by code."""
    yield itemsets.names
    if codes := itemsets.codes:
        yield codes
        owners = itemsets.owners or repeat(None)
        labels = [
            name.removesuffix(f" ({code})").removeprefix(f"{owner}:" if owner else "")
            for name, code, owner in zip(itemsets.names, codes, owners, strict=False)
        ]
        yield labels
        yield [f"{label} ({code})" for label, code in zip(labels, codes, strict=True)]


def named(itemsets: Itemsets, typed: Sequence[str]) -> Bools:
    """For each item, whether any of `typed` means it. An empty list means them all."""
    if not typed:
        return np.ones(len(itemsets.names), bool)
    ways = [matching(typed, names, itemsets.owners) for names in spellings(itemsets)]
    return np.asarray(np.array(ways, bool).any(axis=0))


def _holding(itemsets: Itemsets, typed: Sequence[str], how: Callable[..., Any]) -> Bools:
    """Which itemsets have any, or all, of their items among those that were typed."""
    if not typed:
        return np.ones(len(itemsets), bool)
    items = named(itemsets, typed)
    held = (how(items[level.items], axis=1) for level in itemsets.levels)
    return np.concatenate([np.zeros(0, bool), *held])


def _side(itemsets: Itemsets, view: View, side: str) -> Bools:
    """Which itemsets may stand there. A view that is part of a job has the search's limits too."""
    some, only = getattr(view, side), getattr(view, f"only_{side}", ())
    return (
        itemsets.is_reported & _holding(itemsets, some, np.any) & _holding(itemsets, only, np.all)
    )


def _wanted(itemsets: Itemsets, transactions: int, view: View) -> Iterator[Rules]:
    passes = permitted(itemsets, transactions, view)
    filters = (getattr(view, it, None) for it in (*SIDE_OPTIONS, "min_lift"))
    is_filtered = any(filters) or not itemsets.is_reported.all()
    sources = shown(itemsets, view)
    for typed in (view.antecedent, view.consequent):
        sources &= _holding(itemsets, typed, np.any)
    if view.cross_party:
        sources &= itemsets.spanning_owners()
    needed = _scaled_up(itemsets.counts, view.min_confidence).clip(min=1)  # listed may be 0
    for length in range(2, len(itemsets.levels) + 1):
        rows = np.flatnonzero(sources[itemsets.starts[length - 1] : itemsets.starts[length]])
        for block in blocks(len(rows), max(1, _SPLITS >> length)):
            for rules in _confident(itemsets, length, rows[block], needed, view.max_consequent):
                yield rules[passes(rules)] if is_filtered else rules


def _confident(
    itemsets: Itemsets, length: int, rows: Ints, needed: Ints, max_consequent: int | None
) -> Iterator[Rules]:
    """Move one more item to the right at each step, as in Agrawal and Srikant's ap-genrules.

    That never raises confidence, so only confident rules grow. Items move in the order they have
    in the itemset, so each consequent is built once.
    """
    levels, starts, level = itemsets.levels, itemsets.starts, itemsets.levels[length - 1]
    left, right, movable = rows, np.zeros_like(rows), np.zeros_like(rows)
    for moved in range(min(length - 1, max_consequent or length)):
        choices = length - movable
        parent, position = np.repeat(np.arange(len(rows)), choices), ranges(movable, choices)
        rows, left_start = rows[parent], starts[length - moved - 2]
        left = levels[length - moved - 1].subsets[left[parent], position - moved]
        strong = np.flatnonzero(level.counts[rows] >= needed[left_start + left])
        rows, left, position = rows[strong], left[strong], position[strong]
        right = levels[moved].find(right[parent[strong]], level.items[rows, position])
        movable = position + 1
        yield Rules(starts[length - 1] + rows, left_start + left, starts[moved] + right)


def _scaled_up(counts: Ints, ratio: Fraction) -> Ints:
    distinct, positions = np.unique(counts, return_inverse=True)
    return np.array([math.ceil(ratio * count) for count in distinct.tolist()], np.int64)[positions]


def _lifted(rules: Rules, counts: Ints, transactions: int, least: Fraction) -> Bools:
    fits = transactions**2 * max(least.numerator, least.denominator) < 2**63
    whole, left, right = (
        counts[ids].astype(np.int64 if fits else object)
        for ids in (rules.wholes, rules.antecedents, rules.consequents)
    )
    return np.asarray(whole * transactions * least.denominator >= left * right * least.numerator)


def _best_first(rules: Rules, itemsets: Itemsets) -> Rules:
    ranks = itemsets.ranks
    rules = rules[np.argsort(ranks[rules.wholes] << 32 | ranks[rules.consequents])]
    return rules[_stable_order(_inverse_lifts(rules, itemsets))]


def _stable_order(values: Floats) -> Ints:
    """numpy's stable sort has no vector instructions, so two that do are quicker."""
    order = np.argsort(values)
    order |= np.cumsum(run_starts(values[order])) << 32
    order.sort()
    return order & 0xFFFFFFFF


def _inverse_lifts(rules: Rules, itemsets: Itemsets) -> Floats:
    counts = itemsets.counts.astype(np.float64)
    return counts[rules.antecedents] * counts[rules.consequents] / counts[rules.wholes]
