"""Sides, groups, a fixed list and a population, in the exact miners, against brute force."""

import random
from collections import Counter

import pytest
from support import reference
from support.network import Network
from support.questions import alone, asked_for, random_groups, random_sides, with_groups
from support.reference import joined, random_baskets, released

from veilmine import InputError, JobError
from veilmine.core.errors import RefusalError
from veilmine.core.jobs.agreement import Conditions
from veilmine.core.jobs.query import Query
from veilmine.core.mining.listed import left_out


@pytest.mark.parametrize("seed", range(60))
def test_one_site_finds_what_the_rules_need_and_no_more(seed, monkeypatch):
    monkeypatch.setattr("veilmine.core.mining.candidates._JOINS", 3 if seed % 2 else 1 << 18)
    monkeypatch.setattr("veilmine.core.mining.counting._WORDS_PER_PAIR", seed % 3 * 100)
    rng = random.Random(seed)
    baskets, groups = random_baskets(rng, 40, "abcdefg"), random_groups(rng, "abcdefg", seed % 3)
    sides = random_sides(rng, [*"abcdefg", *{group for _, group in groups}]) if seed % 5 else {}
    options = {"min_count": rng.choice([1, 4, 12]), "groups": groups or None, **sides}
    everything = reference.frequent(with_groups(baskets, groups), options["min_count"])
    expected = asked_for(everything, groups, **sides)
    assert released(alone(baskets, **options)) == expected
    assert released(alone(baskets, algorithm="fpgrowth", **options)) == expected


@pytest.mark.parametrize("seed", range(12))
def test_parties_with_different_rows(seed):
    rng = random.Random(seed)
    parts = [random_baskets(rng, rng.choice([0, 20, 40]), "abcdef") for _ in range(3)]
    groups, sides = random_groups(rng, "abcdef", seed % 2), random_sides(rng, "abcdef")
    pooled = with_groups([basket for part in parts for basket in part], groups)
    job = {
        "protocol": ["sealed", "fdm", "sum"][seed % 3],
        "untrusted_coordinator": seed % 6 == 3,
        "catalogue": list("abcdef") if seed % 4 < 2 else None,
    }
    for release in Network(3).mine(parts, min_count=3, groups=groups or None, **sides, **job):
        assert released(release) == asked_for(reference.frequent(pooled, 3), groups, **sides)


def columns(rng, parties):
    """Every party has an item called `same`."""
    return [
        dict(
            zip(
                rng.sample(range(70), 60),
                random_baskets(rng, 60, ["same", f"x={party}", f"y{party}"]),
                strict=True,
            )
        )
        for party in range(parties)
    ]


@pytest.mark.parametrize("seed", range(10))
def test_parties_with_different_columns(seed, monkeypatch):
    monkeypatch.setattr("veilmine.core.miners.exact_vertical._FEW", 0)
    rng, untrusted = random.Random(seed), seed % 5 == 0
    parts, how = columns(rng, 2 if untrusted else 3), ["inner", "outer"][seed % 2]
    rows = joined(parts, how)
    items = {item for row in rows for item in row}
    meanings = {
        "p1:*": {it for it in items if it[0] == "p1"},
        "x=*": {it for it in items if it[1].startswith("x=")},
        "same": {it for it in items if it[1] == "same"},
        "p0:same": {("p0", "same")},
    }
    typed = random_sides(rng, list(meanings))
    sides = {side: set().union(*map(meanings.get, own)) for side, own in typed.items()}
    job = {"layout": "vertical", "join": how, "untrusted_coordinator": untrusted, **typed}
    for release in Network(len(parts)).mine(parts, min_count=4, **job):
        assert released(release) == asked_for(reference.frequent(rows, 4), **sides)


def test_each_party_of_a_join_has_its_own_part_of_a_group():
    parts = columns(random.Random(3), 2)
    typed = [("y0", "G"), ("y1", "G"), ("p1:same", "G"), ("x=*", "H"), ("G", "H")]
    groups = [(("p1", "same"), ("p1", "G"))]
    for n in range(2):
        own = [(f"y{n}", "G"), (f"x={n}", "H"), ("G", "H")]
        groups += [((f"p{n}", member), (f"p{n}", group)) for member, group in own]
    everything = reference.frequent(with_groups(joined(parts), groups), 5)
    release = Network(2).mine(parts, layout="vertical", min_count=5, groups=typed)[0]
    assert released(release) == asked_for(everything, groups)
    assert frozenset([("p0", "G"), ("p1", "G")]) in released(release)


@pytest.mark.parametrize("seed", range(12))
def test_the_top_k_are_of_the_itemsets_that_make_a_rule(seed):
    rng = random.Random(seed)
    baskets, k = random_baskets(rng, 50, "abcdef"), rng.choice([1, 4, 15, 500])
    sides = random_sides(rng, "abcdef")
    left, right = (set(sides.get(it, "abcdef")) for it in ("only_antecedent", "only_consequent"))
    wanted = asked_for(reference.frequent(baskets, 1), **sides)
    counts = sorted(n for it, n in wanted.items() if len(it) > 1 and it & left and it & right)
    least = counts[-k] if len(counts) >= k else 1
    if seed % 3:
        release = alone(baskets, top_k=k, **sides)
    else:
        release = Network(2).mine([baskets[:20], baskets[20:]], top_k=k, **sides)[0]
    assert release.min_count == least
    assert released(release) == asked_for(reference.frequent(baskets, least), **sides)


@pytest.mark.parametrize("seed", range(6))
def test_persons_are_counted_once(seed, monkeypatch):
    monkeypatch.setattr("veilmine.core.mining.counting._WORDS_PER_PAIR", seed % 2 * 100)
    rng = random.Random(seed)
    persons = [random_baskets(rng, rng.randint(1, 4), "abcde") for _ in range(25)]
    baskets = [basket for own in persons for basket in own]
    owners = [number for number, own in enumerate(persons) for _ in own]
    groups, sides = random_groups(rng, "abcde", 2), random_sides(rng, "abcde")
    everything = reference.frequent_by_person([with_groups(it, groups) for it in persons], 1)
    job = {"count": "persons", "groups": groups}
    found = released(alone(baskets, owners, min_count=1, **job, **sides))
    assert found == asked_for(everything, groups, **sides)
    assert released(alone(baskets, owners, itemsets=list(found), **job)) == found


def test_what_is_excluded_counts_towards_no_group():
    baskets = [["hiv", "flu"]] * 3 + [["cold"]] * 2 + [["lithium", "gout"]]
    groups = {"hiv": ["alone", "viral"], "cold": "viral", "lithium": "mind", "mind": "any"}
    found = released(
        alone(baskets, min_count=1, max_length=1, groups=groups, exclude=["HIV", "Mind"])
    )
    assert {min(it): n for it, n in found.items()} == {"flu": 3, "cold": 2, "viral": 2, "gout": 1}


def test_an_item_outside_the_catalogue_counts_towards_its_group_and_is_not_shown():
    release = alone(
        [["a", "b"], ["a", "c"], ["d"]], min_count=1, groups={"b": "G", "c": "G"}, catalogue=["a"]
    )
    assert released(release) == {frozenset("a"): 2, frozenset("G"): 2, frozenset("aG"): 2}


def test_a_group_may_be_an_item_too_and_may_match_its_own_pattern():
    groups = {"E11.9": "E11", "dx=*": "dx=any"}
    found = released(alone([["E11"], ["E11.9"], ["dx=1", "dx=2"]], min_count=1, groups=groups))
    expected = {"E11": 2, "E11.9": 1, "dx=1": 1, "dx=2": 1, "dx=any": 1, "dx=1 dx=2": 1}
    assert {" ".join(sorted(it)): n for it, n in found.items()} == expected


LIST = [["a"], ["a", "b"], ["b", "c", "d"], ["a", "rare"], ["nobody's"]]
ROWS = [list("abcd")] * 6 + [list("ab")] * 5 + [["a", "rare"]]
COUNTS = dict(zip(map(frozenset, LIST), [12, 11, 6, 1, 0], strict=True))


@pytest.mark.parametrize(
    "job", [{}, {"protocol": "fdm"}, {"protocol": "sum"}, {"untrusted_coordinator": True}]
)
def test_a_list_is_counted_alone(job):
    assert released(alone(ROWS, itemsets=LIST)) == COUNTS
    for release in Network(2).mine([ROWS[::2], ROWS[1::2]], itemsets=LIST, **job):
        assert released(release) == COUNTS


@pytest.mark.parametrize(("policy", "job"), [(7, {}), (1, {"min_count": 7})])
def test_a_list_opens_no_count_under_the_threshold(policy, job):
    network = Network(2, conditions=[Conditions(min_count=policy)])
    release = network.mine([ROWS[::2], ROWS[1::2]], itemsets=LIST, **job)[0]
    assert released(release) == {it: n for it, n in COUNTS.items() if n >= 7}
    assert set(release.itemsets.counts) == {11, 12}
    query = Query(itemsets=tuple(map(tuple, LIST)))
    assert (release.min_count, left_out(query, release.itemsets)) == (7, [*query.itemsets[2:]])


def test_a_list_with_a_threshold_under_the_policy_is_refused():
    with pytest.raises(RefusalError, match="min_count"):
        Network(2, conditions=[Conditions(7)]).mine([ROWS, ROWS], itemsets=LIST, min_count=2)


@pytest.mark.parametrize("untrusted", [False, True])
@pytest.mark.parametrize("how", ["inner", "outer"])
def test_a_list_across_a_join(how, untrusted):
    parts = [
        {key: ["same", "a", *["rare"] * (key < 2)] for key in range(30)},
        {key: [*["same"] * (key % 2), *["b"] * (key % 3 > 0)] for key in range(10, 45)},
    ]
    listed = [["a", "b"], ["same"], ["a", "p1:same"], ["a", "rare"], ["p0:b"]]
    network = Network(2, conditions=[Conditions(min_count=3)])
    job = {"layout": "vertical", "join": how, "untrusted_coordinator": untrusted}
    counts = Counter(reference.frequent(joined(parts, how), 1))
    a, b, same = ("p0", "a"), ("p1", "b"), ("p1", "same")
    expected = map(frozenset, [[a, b], [("p0", "same")], [same], [a, same]])
    release = network.mine(parts, itemsets=listed, **job)[0]
    assert released(release) == {it: counts[it] for it in expected}
    query = Query(itemsets=tuple(map(tuple, listed)))
    assert left_out(query, release.itemsets) == [("a", "rare"), ("p0:b",)]


def test_a_list_with_too_many_subsets_is_refused():
    with pytest.raises(JobError, match="with their subsets"):
        alone(ROWS, itemsets=[range(20)], max_candidates=10_000)


def test_the_population_is_the_base_of_the_support():
    release = Network(2).mine([ROWS[::2], ROWS[1::2]], min_support="10%", population=100)[0]
    assert (release.transactions, release.min_count) == (100, 10)
    assert released(release) == reference.frequent(ROWS, 10)


@pytest.mark.parametrize("algorithm", ["auto", "relim"])
def test_a_population_under_the_rows_is_refused(algorithm):
    assert alone(ROWS, min_count=1, population=12, algorithm=algorithm).transactions == 12
    with pytest.raises(InputError, match="the data alone has 12 baskets"):
        alone(ROWS, min_count=1, population=11, algorithm=algorithm)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"groups": [("a", "b"), ("b", "c"), ("c", "a")]}, "inside itself, but '.' is in '.'"),
        ({"groups": [("a", "a")]}, "inside itself"),
        ({"groups": [(n, n + 1) for n in range(50_000)]}, "more than 200 groups"),
        ({"groups": [("a", "b", "c")]}, "two columns"),
        ({"groups": []}, "at least one item"),
        ({"itemsets": ["ab", "c"]}, "lists of names"),
        ({"itemsets": [range(21)]}, "at most 20 items"),
        ({"itemsets": [["x=*"]]}, "whole names"),
        ({"itemsets": LIST, "max_length": 2}, "drop --max-length"),
        ({"itemsets": LIST, "algorithm": "relim"}, "drop --algorithm relim"),
        ({"itemsets": LIST, "exclude": "RARE"}, "'rare', which --exclude"),
        ({"itemsets": LIST, "exclude": "G", "groups": {"b": "G"}}, "'b', which --exclude"),
        ({"itemsets": LIST, "catalogue": ["a"]}, "'b', which is not in the catalogue"),
        ({"layout": "vertical", "population": 99}, "needs --join outer"),
        ({"only_antecedent": "x", "only_consequent": "y", "catalogue": ["a"]}, "matches no item"),
        ({"min_count": None, "top_k": 3, "only_consequent": "a", "epsilon": 1}, "--top-rules"),
        ({"min_count": None, "top_k": 3, "groups": {"a": "G"}, "algorithm": "relim"}, "top k"),
    ],
)
def test_what_has_no_meaning_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        alone(ROWS, **{"min_count": 1, **options})
