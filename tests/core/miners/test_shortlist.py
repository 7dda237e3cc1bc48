"""A private join's rough count of pairs, in which a party may use all of its own rows."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
from support.network import Network
from support.reference import released

from veilmine.core.miners import private_vertical

pytestmark = pytest.mark.usefixtures("seeded")
FREQUENT = {"cd", "cx", "dx", "ay", "az", "by", "bz"}


def shops(strays, basket="ab"):
    """Within the join a and b never meet, but c and d do, and so do c and x."""
    rng = random.Random(0)
    first = {key: [["a"], ["b"], ["c", "d"], []][key % 4] for key in range(8000)}
    second = {key: ["x"] if key % 8 == 2 else rng.sample("yz", 1) for key in range(8000)}
    return [first | {-1 - key: list(basket) for key in range(strays)}, second]


def mined(strays, basket="ab", **options):
    job = {"layout": "vertical", "epsilon": 1000, "max_length": 2, **options}
    found = released(Network(2).mine(shops(strays, basket), **job)[0])
    return {"".join(sorted(name for _, name in items)): count for items, count in found.items()}


@pytest.fixture(autouse=True)
def rough(monkeypatch):
    """At each member: the pairs that were counted in their owner's rows, and all rough counts."""
    seen, join_counts = SimpleNamespace(unjoined=set(), totals=None), private_vertical.join_counts

    async def watched(noise, join, baskets, owners, pairs, _, quota, unjoined):
        seen.unjoined.add(np.count_nonzero(unjoined))
        seen.totals = await join_counts(
            noise, join, baskets, owners, pairs, [2, 1], quota, unjoined
        )
        return seen.totals

    monkeypatch.setattr(private_vertical, "_FEW_ITEMS", 0)  # so that pairs are shortlisted
    monkeypatch.setattr(private_vertical, "join_counts", watched)
    return seen


@pytest.mark.parametrize("untrusted", [False, True])
@pytest.mark.parametrize(("strays", "own_pairs"), [(400, 9), (500, 8), (4000, 8)])
def test_unmatched_rows_overstate_no_pair_by_over_half_the_threshold(
    rough, untrusted, strays, own_pairs
):
    found = mined(strays, min_count=900, untrusted_coordinator=untrusted)
    assert rough.unjoined == {own_pairs}
    assert (rough.totals > 800).sum() == len(FREQUENT)
    assert {it for it in found if len(it) == 2} == FREQUENT
    assert found["cd"] == pytest.approx(2000, abs=30)


def test_a_pair_that_only_unmatched_rows_hold_takes_no_place_in_the_top_k(rough, monkeypatch):
    monkeypatch.setattr(private_vertical, "predicted_kth_count", lambda *_: 900)
    found = mined(300, top_k=14)
    assert rough.unjoined == {9}
    assert {it for it in found if len(it) == 2} == FREQUENT


def test_an_unmatched_row_is_cut_to_its_partys_cap(rough):
    mined(0, min_count=900)
    without = rough.totals.sum()
    mined(400, "abcd", min_count=900)
    assert rough.totals.sum() - without == pytest.approx(400, abs=20)  # one pair each, and not six
