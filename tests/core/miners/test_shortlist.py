"""A private join's rough count of pairs, in which a party may use all of its own rows."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
from support.network import MEMBER, Network
from support.reference import released

import veilmine
from veilmine.core.miners import private_vertical
from veilmine.core.mining.search import Frequent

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
def test_a_pair_of_items_that_many_unmatched_rows_hold_is_counted_in_the_join(
    rough, untrusted, strays, own_pairs
):
    found = mined(strays, min_count=900, untrusted_coordinator=untrusted)
    assert rough.unjoined == {own_pairs}
    assert (rough.totals > 800).sum() == len(FREQUENT)
    assert {it for it in found if len(it) == 2} == FREQUENT
    assert found["cd"] == pytest.approx(2000, abs=30)


@pytest.fixture
def unnoticed(monkeypatch):
    """As when the unmatched rows are so long that screening gives them no weight."""
    monkeypatch.setattr(private_vertical, "_SLACK", 1000)


def test_a_pair_that_only_unmatched_rows_hold_takes_no_place_in_the_top_k(
    rough, unnoticed, monkeypatch
):
    monkeypatch.setattr(private_vertical, "predicted_kth_count", lambda *_: 900)
    found = mined(4000, top_k=14)
    assert rough.unjoined == {9}
    assert {it for it in found if len(it) == 2} == FREQUENT


@pytest.mark.parametrize("untrusted", [False, True])
def test_more_unmatched_rows_than_a_word_holds_lose_no_pair(rough, unnoticed, untrusted):
    found = mined(20_000, "cd", min_count=900, untrusted_coordinator=untrusted)
    assert rough.unjoined == {9}
    assert found["cd"] == pytest.approx(2000, abs=30)


@pytest.mark.parametrize("odd_one", [0, 1, 2])
@pytest.mark.parametrize("longest", [1, 2])
def test_a_member_that_rounds_an_item_away_is_not_called_a_cheat(odd_one, longest, monkeypatch):
    """The next sum has no noise: it opens the items' names, or which need no product."""
    measure = private_vertical.Capped._measure

    async def rounded(self, items, quota):
        found = await measure(self, items, quota)
        if MEMBER.get() == odd_one:
            return Frequent(found.numbers[:-1], found.counts[:-1], found.errors[:-1])
        return found

    monkeypatch.setattr(private_vertical.Capped, "_measure", rounded)
    with pytest.raises(veilmine.JobError, match="disagree on a measurement"):
        mined(0, min_count=900, max_length=longest)


def test_an_unmatched_row_is_cut_to_its_partys_cap(rough):
    mined(0, min_count=900)
    without = rough.totals.sum()
    mined(400, "abcd", min_count=900)
    assert rough.totals.sum() - without == pytest.approx(400, abs=20)  # one pair each, and not six
