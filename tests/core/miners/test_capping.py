"""What capping loses is measured, and the intervals allow for what cannot be."""

from itertools import combinations

import numpy as np
import pytest
from support.network import Network
from support.reference import itemsets_of, released

import veilmine
from veilmine.core.data.options import Reading
from veilmine.core.data.reading.reader import read
from veilmine.core.miners.sieve import hashed_items, miner
from veilmine.core.miners.sieve.clipper import Calibration, Measurement, bin_edges
from veilmine.core.miners.sieve.levels import NoisyLevel
from veilmine.core.miners.sieve.losses import Sizes

pytestmark = pytest.mark.usefixtures("seeded")

ITEMS = [f"i{number}" for number in range(12)]


def visits(persons, heaviness):
    rng = np.random.default_rng(0)
    times = np.ceil(rng.lognormal(0.5, heaviness, persons)).astype(int)
    keys = [(person, visit) for person, most in enumerate(times) for visit in range(most)]
    held = rng.random((len(keys), len(ITEMS))) < 0.5 / np.arange(1, len(ITEMS) + 1)
    rows = {
        key: [ITEMS[at] for at in np.flatnonzero(own)] for key, own in zip(keys, held, strict=True)
    }
    return read(rows, Reading(person="c1"))


def mined(data, **options):
    job = {"catalogue": ITEMS, "min_support": "3%"}
    job |= {"unit": "person", "sites_per_person": 1} if "epsilon" in options else {}
    return Network(2).mine([data, visits(0, 1)], **job | options)[0]


def test_a_tail_that_noise_hides_is_allowed_for():
    edges = bin_edges(1 << 12, 1)
    sizes = np.ceil(np.random.default_rng(0).lognormal(1, 1.3, 20_000))
    bins = np.bincount(edges.searchsorted(sizes), sizes, len(edges)) / edges
    weights = np.minimum(1, 4 / (0.75 * edges))[None]
    kept, end = np.average(weights[0], weights=bins * edges), np.count_nonzero(bins > 600)
    found = Sizes(bins, 150, end, edges * 1.0).under(weights)
    shown = np.average(weights[0, :end], weights=(bins * edges)[:end])
    assert abs(found.kept[0] - kept) < min(2 * found.doubt[0], abs(shown - kept) / 2)


def test_measuring_again_under_the_same_cap_leaves_its_error():
    found = Measurement(np.array([1000.0]), Calibration(1, 1, 1, noise=10, stray=0.1))
    level = NoisyLevel.of(np.zeros((1, 1), int), found)
    for _ in range(3):
        level.update(np.arange(1), found)
    assert level.noise[0] == pytest.approx(5)
    assert level.errors[0] == pytest.approx(np.hypot(5, 100))


@pytest.mark.parametrize(("heaviness", "epsilon", "most"), [(0.4, 1, 0.05), (1.2, 30, 0.03)])
def test_the_number_of_persons_baskets(heaviness, epsilon, most):
    data = visits(4000, heaviness)
    runs = [mined(data, epsilon=epsilon, max_length=1) for _ in range(8)]
    errors = np.array([run.transactions - len(data.baskets) for run in runs])
    assert np.median(abs(errors)) < most * len(data.baskets)
    assert np.mean(abs(errors) < [2 * run.transactions_error for run in runs]) > 0.7


@pytest.mark.parametrize("delta", [0, 1e-6])
def test_a_generous_budget_counts_each_person_once(delta):
    data = visits(500, 1)
    exact = mined(data, count="persons")
    private = mined(data, count="persons", epsilon=10**6, delta=delta)
    assert private.transactions == exact.transactions == 500
    assert released(private) == released(exact)
    assert max(map(len, released(exact))) > 2


def test_intervals_cover_a_click_streams_counts(public):
    clicks = read(public("bms2.dat.gz"), Reading()).baskets
    true = itemsets_of(veilmine.mine(clicks, min_count=100, no_rules=True))
    job = {"min_support": "0.5%", "epsilon": 1, "catalogue": clicks.names, "no_rules": True}
    found = [it for _ in range(4) for it in veilmine.mine(clicks, **job).itemsets]
    covered = [it.count_low <= true.get(frozenset(it.items), 0) <= it.count_high for it in found]
    assert np.mean(covered) > 0.88


def test_shaped_noise_is_more_accurate_on_clusters(monkeypatch):
    rng, names = np.random.default_rng(0), [f"i{number}" for number in range(30)]
    first = rng.integers(0, 5, 6000) * 6
    held = rng.random((6000, 6)) < np.where(rng.random((6000, 1)) < 0.2, 0.9, 0.15)
    rows = [
        [names[at + item] for item in np.flatnonzero(own)]
        for at, own in zip(first, held, strict=True)
    ]
    true = itemsets_of(veilmine.mine(rows, min_count=1, no_rules=True))
    job = {"min_count": 150, "epsilon": 3, "catalogue": names, "no_rules": True}

    def error():
        found = [it for _ in range(12) for it in itemsets_of(veilmine.mine(rows, **job)).items()]
        return np.std([count - true.get(items, 0) for items, count in found])

    shaped = error()
    monkeypatch.setattr(miner, "shape_of", lambda *_: None)
    assert shaped < 0.9 * error()


@pytest.mark.parametrize("light", [0, 3000])
def test_a_few_heavy_rows_among_many_are_not_overlooked(light):
    """A first histogram shows none of them, and a cap of 1 would lose nearly all."""
    rng = np.random.default_rng(0)
    heavy = [list(rng.choice(ITEMS, rng.integers(7, 13), replace=False)) for _ in range(250)]
    rows = heavy + [ITEMS[:2]] * light + [["other"]] * 60_000
    listed = [list(it) for length in (2, 3) for it in combinations(ITEMS, length)]
    true = itemsets_of(veilmine.mine(rows, itemsets=listed))
    found = veilmine.mine(rows, itemsets=listed, epsilon=1).itemsets
    covered = [it.count_low <= true[frozenset(it.items)] <= it.count_high for it in found]
    assert np.mean(covered) > 0.85
    assert np.mean([it.count / true[frozenset(it.items)] for it in found]) == pytest.approx(1, 0.3)


def common_among_rare():
    rare = [[f"rare {row % 3000}"] for row in range(30_000)]
    return [[[f"common {row % 30}"] for row in range(1350)], rare]


@pytest.mark.parametrize(("room", "is_cut"), [(32, False), (16, True)])
def test_only_names_count_towards_their_limit_and_a_cut_is_stated(room, is_cut, monkeypatch):
    monkeypatch.setattr(hashed_items, "_FIRST_BITS", 8)  # so that every prefix is heavy
    monkeypatch.setattr(hashed_items, "_MOST_HEAVY", room)
    release = Network(2).mine(common_among_rare(), min_count=30, epsilon=1000)[0]
    assert len(released(release)) == min(room, 30)
    assert bool(release.floor) == is_cut
