"""The default private miner, with seeded noise. Bounds are wide enough for other seeds too."""

import math
import random
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from support import reference
from support.network import Network
from support.reference import itemsets_of, joined, random_baskets, released

import veilmine
from veilmine.core.data.options import Reading
from veilmine.core.data.reading.reader import read
from veilmine.core.data.synthetic import SHOP_ITEMS, shop
from veilmine.core.miners.sieve import hashed_items
from veilmine.core.miners.sieve.clipper import (
    AdaptiveClipper,
    Calibration,
    Measurement,
    bin_edges,
    without_false_tail,
)
from veilmine.core.miners.sieve.levels import NoisyLevel
from veilmine.core.privacy import samplers
from veilmine.core.privacy.accountant import Accountant, largest_rho
from veilmine.core.privacy.noise import UNIT, Noise
from veilmine.core.privacy.splitting import SplitCounts
from veilmine.core.protocols.pool import Pool
from veilmine.protos.wire_pb2 import Vector

pytestmark = pytest.mark.usefixtures("seeded")

SHOP = shop(40_000, seed=1)


def f_score(found, true):
    return 2 * len(found.keys() & true.keys()) / (len(found) + len(true))


@pytest.mark.parametrize(
    "options",
    [{"catalogue": SHOP_ITEMS}, {"catalogue": SHOP_ITEMS, "delta": 0}, {}],
    ids=["gaussian", "laplace", "unlisted"],
)
@pytest.mark.parametrize("wanted", [{"min_support": "2%"}, {"top_k": 80}])
@pytest.mark.parametrize("mine", [veilmine.mine, veilmine.simulate])
def test_sparse_data(mine, wanted, options):
    result = mine(SHOP, epsilon=2, **wanted, **options)
    assert f_score(itemsets_of(result), itemsets_of(veilmine.mine(SHOP, **wanted))) > 0.85
    assert len(result.itemsets) == wanted.get("top_k", len(result.itemsets))


def test_noise_makes_no_frequent_pair_of_items_that_seldom_meet():
    """Of 45,000 pairs, Laplace noise lifts dozens well past the threshold at the first look."""
    rng, names = np.random.default_rng(5), [f"i{it}" for it in range(300)]
    baskets = [[names[it] for it in rng.choice(300, 8, replace=False)] for _ in range(30_000)]
    for _ in range(3):
        result = veilmine.mine(baskets, min_count=400, epsilon=1.5, delta=0, catalogue=names)
        assert sorted(it.items for it in result.itemsets) == sorted((it,) for it in names)


def test_a_second_look_that_contradicts_the_first_is_not_ignored():
    """It loses more to its cap, which counts for little if the true count is small."""
    first, second = (Calibration(1, Fraction(1), 1, 400, stray) for stray in (0.25, 0.35))
    level = NoisyLevel.of(np.array([[0, 1]]), Measurement(np.array([3400.0]), first))
    level.update(np.array([0]), Measurement(np.array([0.0]), second))
    old = np.linspace(0, 1, 1001)  # the first one's weight, tried for a true count at their mean
    errors = np.hypot(400 * np.hypot(old, 1 - old), 1700 * (0.25 * old + 0.35 * (1 - old)))
    assert level.counts[0] == pytest.approx(3400 * old[errors.argmin()], abs=4)
    assert level.errors[0] == pytest.approx(errors.min())


def test_intervals_cover_the_truth():
    true, counts, confidences = itemsets_of(veilmine.mine(SHOP, min_count=100)), [], []
    for _ in range(6):
        result = veilmine.mine(SHOP, min_support="1.5%", epsilon=1, catalogue=SHOP_ITEMS)
        counts += [
            it.count_low <= true[frozenset(it.items)] <= it.count_high for it in result.itemsets
        ]
        for rule in result.rules:
            left = frozenset(rule.antecedent)
            confidence = true[left.union(rule.consequent)] / true[left]
            confidences.append(rule.confidence_low <= confidence <= rule.confidence_high)
    assert np.mean(counts) > 0.85
    assert np.mean(confidences) > 0.8


def test_bases_beat_the_plain_sieve_on_dense_data(public):
    mushroom = read(public("mushroom.dat"), Reading()).baskets
    true = itemsets_of(veilmine.mine(mushroom, min_support="50%"))
    options = {"min_support": "50%", "epsilon": 1, "delta": 0, "catalogue": mushroom.names}

    def score(mechanism):
        runs = (veilmine.mine(mushroom, mechanism=mechanism, **options) for _ in range(5))
        return np.median([f_score(itemsets_of(run), true) for run in runs])

    assert score("auto") > max(0.85, score("sieve"))


def shoppers(party):
    rows = {(f"{party}-{n // 4}", n): ["bread", "milk"][: 1 + n % 2] for n in range(12_000)}
    rows |= {("patient", n): ["bread", "the only one's drug"] for n in range(3000 * (party == 0))}
    return rows


@pytest.mark.parametrize("parties", [1, 2])
def test_one_persons_item_is_never_named_while_common_ones_are(parties):
    options = {"min_count": 1500, "epsilon": 2}
    if parties == 1:
        found = itemsets_of(veilmine.mine(shoppers(0), person="c1", **options))
    else:
        network = Network(2)
        parts = [read(shoppers(party), Reading(person="c1")) for party in range(2)]
        found = released(network.mine(parts, unit="person", **options)[0])
        shortfalls = np.unpackbits(
            np.frombuffer(b"".join(network.vectors(Vector.TOTAL)), np.uint8), bitorder="little"
        )
        opened = np.packbits(1 - shortfalls).tobytes()
        assert b"milk" in opened
        assert b"only one" not in opened + network.wire()
    assert set(found) == set(reference.subsets(["bread", "milk"]))
    assert found[frozenset(["milk"])] == pytest.approx(6000 * parties, rel=0.3)


def test_an_item_lost_in_one_rough_round_of_the_trie_is_under_the_floor(monkeypatch):
    measure = AdaptiveClipper.measure

    async def rough_at_first(*arguments, **shape):
        return [
            replace(it, calibration=replace(it.calibration, noise=800))
            if len(it.counts) > 9999
            else it
            for it in await measure(*arguments, **shape)
        ]

    monkeypatch.setattr(AdaptiveClipper, "measure", rough_at_first)
    parts = [[["bread", "milk"], ["bread"], ["bread"]] * 500] * 2
    found = Network(2).mine(parts, min_count=500, epsilon=10**4)[0]
    assert set(released(found)) == {frozenset(["bread"])}
    assert 1000 < found.floor < 3000


@pytest.mark.parametrize(("far", "most"), [(5, 4), (50, 1 << 16)])
def test_a_lone_far_bin_needs_more_than_noise_can_give(far, most):
    """Taken for real, five units of that size would outweigh the thousand small ones."""
    edges = bin_edges(1 << 16)
    histogram = np.array([1000 * (edge == 3) + 5 * (edge == 4) for edge in edges], float)
    histogram[-1] = far
    noise = Noise(Pool(), Accountant(Fraction(1), pure=False))
    assert edges[without_false_tail(histogram, edges, 1, noise) > 0].max() == most


def test_a_lone_item_stays_under_the_floor_even_with_hardly_any_noise():
    baskets = [["common"]] * 50 + [["lone"]]
    options = {"min_count": 1, "epsilon": 10**6}
    assert set(itemsets_of(veilmine.mine(baskets, **options))) == {frozenset(["common"])}
    assert set(released(Network(2).mine([baskets, []], **options)[0])) == {frozenset(["common"])}
    vertical = Network(2).mine([dict(enumerate(baskets))] * 2, layout="vertical", **options)[0]
    assert vertical.itemsets.names == ["common", "common"]


def test_the_unit_follows_the_person_column():
    result = veilmine.simulate(shoppers(1), person="c1", min_support=0.2, epsilon=2)
    assert result.privacy["unit"] == "person"
    assert len(result.itemsets) == 3


@pytest.mark.parametrize("wanted", [{"min_count": 40}, {"top_k": 9}])
@pytest.mark.parametrize("how", ["inner", "outer"])
@pytest.mark.parametrize("delta", [0, 1e-6])
def test_a_generous_budget_finds_the_true_itemsets_of_a_join(delta, how, wanted):
    rng = random.Random(4)
    parts = [dict(enumerate(random_baskets(rng, rows, "abc"))) for rows in (200, 230)]
    options = {"epsilon": 10**6, "delta": delta, "catalogue": list("abc"), "join": how}
    release = Network(2).mine(parts, layout="vertical", **wanted, **options)[0]
    true = reference.frequent(joined(parts, how), release.min_count)
    assert released(release).items() <= true.items()
    assert len(released(release)) == wanted.get("top_k", len(true))


def test_a_floor_above_the_threshold_is_reported():
    parts = [{key: [f"item {key % 50}"] for key in range(4000)}] * 2
    release = Network(2).mine(parts, layout="vertical", min_count=65, epsilon=1)[0]
    assert release.floor > 65


@pytest.fixture
def spent(monkeypatch):
    """The part of its budget that a job costs, by the scales that the samplers got."""
    costs, draws, batches = [], [], defaultdict(list)
    additive, exponential = samplers.additive, samplers.exponential
    total, measure = Noise.total, SplitCounts.measure

    def draw(count, scale, laplace):
        draws.append((scale / UNIT, laplace))
        return additive(count, scale, laplace)

    async def noted_total(noise, values, cap, *rest, **terms):
        noisy = await total(noise, values, cap, *rest, **terms)
        scale, laplace = draws[-1]
        costs.append(cap / scale if laplace else cap / (2 * scale**2))
        return noisy

    async def noted_batch(split, size, counts, bound):
        noisy = await measure(split, size, counts, bound)
        costs.pop()
        batches[math.comb(split.limit, size), size] += [1 / draws[-1][0]] * len(counts)
        return noisy

    def part(**options):
        # dpfm's first scores move both ways, which costs double.
        doubled = iter([2] * (options.get("mechanism") == "dpfm"))

        def selector(scale):  # a pick samples twice: a row of scores, and then one of that row
            sample, cost = exponential(scale), next(doubled, 1) / scale / 2
            return lambda scores: costs.append(cost) or sample(scores)

        monkeypatch.setattr(samplers, "exponential", selector)
        veilmine.mine(SHOP, epsilon=1, **options)
        # At worst, a basket holds the candidates of each size that got the least noise.
        cost = sum(costs) + sum(sum(sorted(it)[-held:]) for (held, _), it in batches.items())
        delta = 1e-6 if "catalogue" in options else 5e-7  # names take the other half
        return cost if draws[-1][1] else cost / largest_rho(1, delta)

    monkeypatch.setattr(samplers, "additive", draw)
    monkeypatch.setattr(Noise, "total", noted_total)
    monkeypatch.setattr(SplitCounts, "measure", noted_batch)
    return part


@pytest.mark.parametrize(
    "options",
    [{"min_support": "2%"}, {"top_k": 20, "delta": 0, "catalogue": SHOP_ITEMS}]
    + [{"top_k": 20, "catalogue": SHOP_ITEMS, "mechanism": it} for it in ("sieve", "dpfm", "tf")]
    + [  # these save for longer itemsets, unless they know which length is the last
        {"top_k": 20, "catalogue": SHOP_ITEMS, "mechanism": it, "max_length": 2}
        for it in ("dp-relim", "pfp-growth", "truncation")
    ],
)
def test_every_mechanism_spends_its_whole_budget_and_no_more(options, spent):
    assert 0.999 < spent(**options) <= 1


@pytest.mark.parametrize("mechanism", ["dp-relim", "pfp-growth", "truncation"])
@pytest.mark.parametrize("k", [20, 80])
def test_miners_that_save_for_longer_itemsets_stay_within_their_budget(k, mechanism, spent):
    assert 0.1 < spent(top_k=k, catalogue=SHOP_ITEMS, mechanism=mechanism) <= 1


def test_the_check_on_the_budget_fails_when_steps_are_not_charged(spent, monkeypatch):
    monkeypatch.setattr(Accountant, "charge", lambda *_: None)
    assert spent(top_k=20, catalogue=SHOP_ITEMS, mechanism="truncation", max_length=2) > 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"epsilon": float("nan")}, "must be a number"),
        ({"epsilon": -1}, "`epsilon` must be"),
        ({"epsilon": 1, "delta": 0.5}, "`delta` must be"),
        ({"epsilon": 1, "delta": 0}, "needs catalogue="),
        ({"epsilon": 1, "colluders": 9}, "no honest member"),
        ({"epsilon": 1, "delta": 1e-12}, "collide"),
        ({"epsilon": 1, "catalogue": ["a"], "mechanism": "truncation"}, "one site only"),
        ({"epsilon": 1, "catalogue": ["a"], "mechanism": "dpfm"}, "takes top_k"),
        ({"epsilon": 1, "unit": "person"}, "needs person="),
        ({"exact": True, "person": "who", "unit": "person"}, "add `epsilon`"),
    ],
)
def test_bad_options_are_refused_before_any_data_is_read(options, words):
    with pytest.raises(veilmine.InputError, match=words):
        veilmine.simulate("no such file.csv", min_count=5, **options)


def test_a_swamped_run_reports_a_chance_find_once_in_a_hundred():
    """At that rate, 18 in 400 come up less than once in a million times."""
    options = {"min_count": 5, "epsilon": 0.1, "catalogue": list("abcdefgh")}
    runs = [veilmine.mine([["a", "b"]] * 20, **options).release for _ in range(400)]
    assert {run.swamped_length for run in runs} == {1}
    assert sum(bool(released(run)) for run in runs) < 18


def test_a_top_k_filled_up_with_noise_says_so():
    """A cutoff for only the items that survive the first look leaves 1 run in 7 unannounced."""
    options = {"top_k": 6, "epsilon": 1, "delta": 0, "catalogue": [f"i{n}" for n in range(200)]}
    baskets = read([["i0", "i1"]] * 2000, Reading()).baskets
    runs = [veilmine.mine(baskets, **options).release for _ in range(150)]
    assert sum(run.swamped_length is None for run in runs) < 8
    assert all(frozenset(["i0", "i1"]) in released(run) for run in runs)


@pytest.mark.parametrize("delta", [0, 1e-6])
def test_a_top_k_of_pure_noise_is_called_swamped(delta):
    options = {"epsilon": 1, "delta": delta, "catalogue": [f"i{n}" for n in range(1000)]}
    result = veilmine.mine([["unlisted"]] * 5000, top_k=50, max_length=1, **options)
    assert result.release.swamped_length == 1
    assert len(result.itemsets) < 15


def test_a_row_count_lost_in_noise_is_called_swamped():
    options = {"epsilon": 0.001, "delta": 0, "catalogue": ["a"], "min_count": 10**9}
    runs = [veilmine.mine([["a"]], **options).release.swamped_length for _ in range(10)]
    assert runs.count(1) >= 6


def test_a_top_k_far_beyond_what_exists_ends_promptly():
    catalogue = [f"i{n}" for n in range(2000)]
    result = veilmine.mine([["i0"]] * 500, top_k=10**7, epsilon=1, catalogue=catalogue)
    assert result.release.swamped_length == 1


def test_a_vertical_top_item_is_not_lost_to_its_own_first_count():
    parts = [{key: ["a"] for key in range(3000)}, {key: ["b"][: key % 2] for key in range(3000)}]
    for _ in range(6):
        release = Network(2).mine(parts, layout="vertical", top_k=1, epsilon=4)[0]
        assert set(released(release)) == {frozenset([("p0", "a")])}


@pytest.mark.parametrize("sites", [1, 2, 1000])
@pytest.mark.parametrize("delta", [5e-10, 5e-7, 5e-4])
def test_hash_collisions_stay_within_delta_at_all_of_a_persons_sites(delta, sites):
    bits, items = hashed_items.plan(delta, sites)
    assert bits <= 64
    assert items > 256
    assert hashed_items._MOST_HEAVY * items * sites / 2**bits <= delta / 2


def test_very_common_items_survive_a_swamped_threshold():
    baskets = [["common", *(f"i{n}" for n in range(row % 30))] for row in range(30_000)]
    options = {"epsilon": 1, "delta": 0, "catalogue": ["common", *(f"i{n}" for n in range(300))]}
    result = veilmine.mine(baskets, min_count=20, max_length=1, **options)
    assert result.release.swamped_length == 1
    assert frozenset(["common"]) in itemsets_of(result)
