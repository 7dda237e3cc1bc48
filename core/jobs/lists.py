"""The values of --groups and --itemsets, as a job carries them once their files are read."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from veilmine.core.jobs.groups import parents_in
from veilmine.core.options import name_list

Memberships = tuple[tuple[str, str], ...]  # an item or a group, and a group that it is in
Listing = tuple[tuple[str, ...], ...]

MOST_GROUPS = 200  # above one item; each is added to every basket that holds it
LONGEST = 20  # a result has a place for every subset of an itemset


def memberships(value: Any) -> Memberships:
    """From pairs, a frame of two columns, or a mapping of each name to its group or groups."""
    if hasattr(value, "columns"):
        value = zip(*(value[column] for column in value.columns), strict=True)
    elif hasattr(value, "items"):
        value = [(member, it) for member, groups in value.items() for it in _each(groups)]
    pairs: dict[tuple[str, str], None] = {}
    for row in _rows(value, "pairs of an item and its group"):
        if len(row) != 2:
            raise ValueError("must have two columns, an item and its group")
        for member in name_list(row[:1]):  # a blank on either side says nothing
            pairs |= {(member, group): None for group in name_list(row[1:])}
    if not pairs:
        raise ValueError("must put at least one item in a group")
    _check_nesting(pairs)
    return tuple(pairs)


def _check_nesting(pairs: Iterable[tuple[str, str]]) -> None:
    parents = parents_in(pairs)
    try:
        top_down = list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        cycle = " is in ".join(map(repr, error.args[1][::-1][:8]))
        raise ValueError(f"must not put a group inside itself, but {cycle}") from None
    above: dict[str, set[str]] = {}
    for name in top_down:
        own = parents.get(name, [])
        above[name] = set(own).union(*(above[it] for it in own))
        if len(above[name]) > MOST_GROUPS:
            raise ValueError(f"must not put {name!r} in more than {MOST_GROUPS} groups")


def listing(value: Any) -> Listing:
    """From collections of names, a result's itemsets, or a frame with their `items` column."""
    if hasattr(value, "columns"):
        column = next((it for it in ("items", "itemsets") if it in value.columns), None)
        if column is None:
            raise ValueError("must have a column called items")
        value = value[column]
    if _is_collection(value):
        value = [row.items if hasattr(row, "_fields") else row for row in value]
    itemsets = (tuple(sorted(name_list(row))) for row in _rows(value, "lists of names"))
    if not (listed := tuple(dict.fromkeys(filter(None, itemsets)))):
        raise ValueError("must list at least one itemset")
    if max(map(len, listed)) > LONGEST:
        raise ValueError(f"must have at most {LONGEST} items in an itemset")
    return listed


def _each(value: Any) -> Iterable[Any]:
    return value if _is_collection(value) else [value]


def _rows(value: Any, wanted: str) -> list[list[Any]]:
    if not _is_collection(value) or not all(map(_is_collection, rows := list(value))):
        raise ValueError(f"must be a file, or {wanted}")
    return list(map(list, rows))


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
