"""A brute-force miner that shares no code with the product, and random inputs for it."""

from collections import Counter
from fractions import Fraction
from itertools import combinations


def subsets(items, longest=None):
    items = sorted(items)
    for length in range(1, min(len(items), longest or len(items)) + 1):
        yield from map(frozenset, combinations(items, length))


def frequent(baskets, least, longest=None):
    counts = Counter()
    for basket, copies in Counter(map(frozenset, baskets)).items():
        for subset in subsets(basket, longest):
            counts[subset] += copies
    return {itemset: count for itemset, count in counts.items() if count >= least}


def frequent_by_person(persons, least):
    """Each of `persons` is a list of baskets."""
    held = ({subset for basket in own for subset in subsets(set(basket))} for own in persons)
    counts = Counter(subset for own in held for subset in own)
    return {itemset: count for itemset, count in counts.items() if count >= least}


def rules(itemsets, confidence):
    return {
        (left, whole - left): count
        for whole, count in itemsets.items()
        for left in subsets(whole, len(whole) - 1)
        if left != whole and Fraction(count, itemsets[left]) >= confidence
    }


def random_baskets(rng, rows, items="abcdefgh"):
    """Items of very different frequency, so that levels end at different depths."""
    chance = {item: rng.choice([0.03, 0.2, 0.5, 0.8, 1.0]) for item in items}
    return [[item for item in items if rng.random() < chance[item]] for _ in range(rows)]


def itemsets_of(result):
    return {frozenset(itemset.items): itemset.count for itemset in result.itemsets}


def rules_of(result):
    return {(frozenset(r.antecedent), frozenset(r.consequent)): r.count for r in result.rules}


def released(release):
    """In a vertical release an item is its owner and its name."""
    names = release.itemsets.names
    if release.itemsets.owners is not None:
        names = list(zip(release.itemsets.owners, names, strict=True))
    rows = (items for level in release.itemsets.levels for items in level.items)
    found = zip(rows, release.itemsets.counts, release.itemsets.is_reported, strict=True)
    return {frozenset(names[it] for it in items): int(n) for items, n, shown in found if shown}


def joined(parts, how="inner"):
    """The plain join of mappings from key to items. An item is its owner and its name."""
    keys = (set.intersection if how == "inner" else set.union)(*map(set, parts))
    return [
        [(f"p{number}", item) for number, part in enumerate(parts) for item in part.get(key, ())]
        for key in keys
    ]
