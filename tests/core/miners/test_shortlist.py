"""A private join's rough count of pairs, in which a party may use all of its own rows."""

import random

import numpy as np
import pytest
from support.network import Network
from support.reference import released

from veilmine.core.miners import private_vertical

pytestmark = pytest.mark.usefixtures("seeded")


def shops(strays):
    """Within the join a and b never meet, but c and d do, and so do c and x."""
    rng = random.Random(0)
    first = {key: [["a"], ["b"], ["c", "d"], []][key % 4] for key in range(8000)}
    second = {key: ["x"] if key % 8 == 2 else rng.sample("yz", 1) for key in range(8000)}
    return [first | {-1 - key: ["a", "b"] for key in range(strays)}, second]


def mined(strays, **options):
    job = {"layout": "vertical", "epsilon": 1000, "max_length": 2, **options}
    found = released(Network(2).mine(shops(strays), **job)[0])
    return {"".join(sorted(name for _, name in items)): count for items, count in found.items()}


@pytest.fixture
def unjoined(monkeypatch):
    """How many pairs each member counted in their owner's rows."""
    seen, join_counts = [], private_vertical.join_counts
    monkeypatch.setattr(private_vertical, "_FEW_ITEMS", 0)  # so that pairs are shortlisted
    monkeypatch.setattr(
        private_vertical,
        "join_counts",
        lambda *terms: seen.append(np.count_nonzero(terms[-1])) or join_counts(*terms),
    )
    return seen


@pytest.mark.parametrize("untrusted", [False, True])
@pytest.mark.parametrize(("strays", "own_pairs"), [(2000, 9), (4000, 0)])
def test_a_pair_that_only_unmatched_rows_hold_is_not_reported(
    unjoined, untrusted, strays, own_pairs
):
    found = mined(strays, min_count=900, untrusted_coordinator=untrusted)
    assert set(unjoined) == {own_pairs}
    assert {it for it in found if len(it) == 2} == {"cd", "cx", "dx", "ay", "az", "by", "bz"}
    assert found["cd"] == pytest.approx(2000, abs=30)


def test_nor_does_it_take_a_place_in_the_top_k(unjoined, monkeypatch):
    monkeypatch.setattr(private_vertical, "predicted_kth_count", lambda *_: 0)
    found = mined(2000, top_k=14)
    assert min(unjoined) > 0
    assert {it for it in found if len(it) == 2} == {"cd", "cx", "dx", "ay", "az", "by", "bz"}
