"""Run a job, then run it on a neighbour with the same noisy answers, and compare what was asked."""

import random
from collections import defaultdict

import numpy as np
import pytest
from support.network import MEMBER, Network

from veilmine.core.crypto.keys import KEY_BYTES, Stream, keyed_hashes
from veilmine.core.data.options import Reading
from veilmine.core.data.reading.reader import read
from veilmine.core.miners import private_vertical as vertical
from veilmine.core.mpc import discovery
from veilmine.core.privacy import claims, clipping, measurements, truncation
from veilmine.core.privacy.noise import UNIT, Noise
from veilmine.core.privacy.shaping import Shape
from veilmine.core.privacy.signs import Signs
from veilmine.core.protocols.pool import JointPool

pytestmark = pytest.mark.usefixtures("seeded")

ITEMS = [f"i{number}" for number in range(14)]


class Replay:
    """Stands in for the noise. `loss` is the ε or ρ that the neighbour costs."""

    def __init__(self, monkeypatch):
        self.first, self.asked, self.drawn = {}, defaultdict(int), defaultdict(int)
        self.loss = self.charged = self.budget = 0
        replay = self

        async def total(noise, values, cap, quota, bits=64, terms=b""):
            noise.accountant.charge(quota)
            pool = noise._pool
            exact = (await pool.total(values, bits) << 64 - bits >> 64 - bits) / UNIT
            member = MEMBER.get()
            replay.budget = max(replay.budget, noise.accountant.budget)
            step = member, replay.asked[member]
            replay.asked[member] += 1
            if step not in replay.first:
                jitter = np.random.default_rng(replay.seed(pool, member)).normal(
                    0, noise.error(cap, quota), len(exact)
                )
                replay.first[step] = exact, cap, quota, exact + jitter
            elif pool.index is None or not isinstance(pool, JointPool):  # or a party on its own
                replay.compare(noise, exact, cap, quota, *replay.first[step][:3])
            return replay.first[step][3].copy()

        monkeypatch.setattr(Noise, "total", total)
        monkeypatch.setattr(
            discovery, "keyed_hashes", lambda _, names: keyed_hashes(bytes(16), names)
        )

    def seed(self, pool, member):
        """Members that take a joint total must get the same answer."""
        key = member, isinstance(pool, JointPool)
        self.drawn[key] += 1
        return [self.drawn[key], 0 if key[1] else member]

    def compare(self, noise, exact, cap, quota, before, *settings):
        assert (cap, quota) == settings
        change = (exact - before) / noise.sites
        norm = abs(change).sum() if noise.accountant.pure else change @ change
        self.loss += noise.accountant.budget * quota * norm / cap
        self.charged += noise.accountant.budget * quota
        assert norm <= cap * (1 + 1e-12), "past the cap"

    def run(self, parts, neighbours, **options):
        releases = []
        for data in (parts, neighbours):
            self.asked.clear()
            releases.append(Network(len(data)).mine(data, **options)[0])
        assert len(releases[0].itemsets.levels) > 1
        assert releases[0].itemsets.counts.tolist() == releases[1].itemsets.counts.tolist()
        assert self.charged / 20 < self.loss <= self.charged <= self.budget


def baskets(rng, rows, dense):
    lists = [
        rng.sample(ITEMS, rng.randint(7, 10) if dense else rng.randint(1, 4)) for _ in range(9)
    ]
    return [[*rng.choice(lists), *rng.sample(ITEMS, rng.choice([0, 0, 1]))] for _ in range(rows)]


def guarantee(kind):
    return {
        "epsilon": 4,
        "delta": 0 if kind == "pure" else 1e-6,
        "catalogue": None if kind == "unlisted" else ITEMS,
    }


@pytest.mark.parametrize("kind", ["pure", "gaussian", "unlisted"])
@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_one_basket(seed, dense, kind, monkeypatch):
    rng = random.Random(seed)
    parts = [baskets(rng, 2000, dense) for _ in range(2)]
    extra = [*ITEMS, "its own"] if seed < 2 else rng.sample(ITEMS, 6)
    wanted = {"top_k": 40} if seed % 2 else {"min_support": 0.3 if dense else 0.06}
    Replay(monkeypatch).run(parts, [parts[0], [*parts[1], extra]], **wanted, **guarantee(kind))


def people(rows, heavy=()):
    keyed = {(number // 3, number): basket for number, basket in enumerate(rows)}
    keyed |= {("heavy", number): basket for number, basket in enumerate(heavy)}
    return read(keyed, Reading(person="c1"))


@pytest.mark.parametrize("kind", ["pure", "gaussian", "unlisted"])
@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize(("sites", "count"), [(1, "baskets"), (2, "baskets"), (2, "persons")])
def test_a_person_with_thousands_of_baskets(sites, count, dense, kind, monkeypatch):
    rng = random.Random(sites)
    rows = [baskets(rng, 9000, dense) for _ in range(2)]
    heavy = [ITEMS[:9]] * 2000 + baskets(rng, 1000, True)
    neighbours = [people(own, heavy * (party < sites)) for party, own in enumerate(rows)]
    options = {"unit": "person", "sites_per_person": sites, "min_support": 0.3 if dense else 0.1}
    options |= {"count": count, **guarantee(kind)}
    Replay(monkeypatch).run(list(map(people, rows)), neighbours, **options)


def add_a_join_key(how, kind, monkeypatch, **question):
    # Both runs toss the same coins, so the rows and items that they have in common fare alike.
    for module in (truncation, claims):
        monkeypatch.setattr(module, "private_stream", lambda: Stream(bytes(KEY_BYTES)))
    monkeypatch.setattr(vertical, "SecretRandom", lambda: random.Random(0))
    monkeypatch.setattr(vertical, "_FEW_ITEMS", 0)  # so that pairs are shortlisted
    rng = random.Random(0)
    parts = [dict(enumerate(baskets(rng, 5000, False))) for _ in range(2)]
    options = {"layout": "vertical", "join": how, "min_support": 0.08, **question}
    Replay(monkeypatch).run(
        parts, [part | {5000: ITEMS} for part in parts], **options, **guarantee(kind)
    )


@pytest.mark.parametrize("kind", ["pure", "gaussian", "unlisted"])
@pytest.mark.parametrize("how", ["inner", "outer"])
def test_one_join_key(how, kind, monkeypatch):
    add_a_join_key(how, kind, monkeypatch)


GROUPS = [
    (item, f"g{number % size}/{size}") for number, item in enumerate(ITEMS) for size in (2, 5)
]


@pytest.mark.parametrize("kind", ["pure", "unlisted"])
@pytest.mark.parametrize(
    "question",
    [{"only_consequent": "g0/2"}, {"itemsets": [["g0/2", "g1/2", item] for item in ITEMS]}],
    ids=["sides", "list"],
)
def test_a_narrower_question_with_groups(question, kind, monkeypatch):
    parts = [baskets(random.Random(seed), 2000, False) for seed in range(2)]
    options = {"groups": GROUPS, "max_length": None if "itemsets" in question else 3, **question}
    Replay(monkeypatch).run(
        parts, [parts[0], [*parts[1], ITEMS]], min_support=0.08, **options, **guarantee(kind)
    )
    add_a_join_key("outer", kind, monkeypatch, **options)


@pytest.mark.parametrize("kind", ["pure", "gaussian"])
def test_the_check_fails_when_joined_rows_are_not_truncated(kind, monkeypatch):
    monkeypatch.setattr(measurements, "truncated", lambda rows, _: rows)
    with pytest.raises(AssertionError, match="past the cap"):
        add_a_join_key("inner", kind, monkeypatch)


def test_the_check_fails_when_loads_are_not_cut(monkeypatch):
    kept = claims.Claims.kept
    monkeypatch.setattr(claims.Claims, "kept", lambda *terms: kept(*terms) | True)
    with pytest.raises(AssertionError, match="past the cap"):
        add_a_join_key("inner", "gaussian", monkeypatch)


def test_the_check_fails_when_a_partys_screening_is_not_clipped(monkeypatch):
    monkeypatch.setattr(
        clipping, "weights_within", lambda sizes, *_, **__: np.full(len(sizes), UNIT)
    )
    with pytest.raises(AssertionError, match="past the cap"):
        add_a_join_key("inner", "pure", monkeypatch)


def test_the_check_fails_when_rows_are_not_weighed(monkeypatch):
    weigh = clipping.weighted_counts
    monkeypatch.setattr(
        clipping, "weighted_counts", lambda b, c, w: weigh(b, c, np.full_like(w, UNIT))
    )
    parts = [baskets(random.Random(0), 2000, False)] * 2
    with pytest.raises(AssertionError, match="past the cap"):
        Replay(monkeypatch).run(
            parts, [parts[0], [*parts[1], ITEMS]], min_support=0.06, **guarantee("pure")
        )


def test_the_check_fails_when_a_shapes_norms_are_not_taken(monkeypatch):
    monkeypatch.setattr(Shape, "add_squared_norms", lambda *_: None)
    parts = [baskets(random.Random(0), 2000, False)] * 2
    with pytest.raises(AssertionError, match="past the cap"):
        Replay(monkeypatch).run(
            parts, [parts[0], [*parts[1], ITEMS]], min_support=0.06, **guarantee("gaussian")
        )


def test_the_check_fails_when_the_norms_of_signs_are_not_taken(monkeypatch):
    monkeypatch.setattr(Signs, "add_squared_norms", lambda *_: None)
    parts = [baskets(random.Random(0), 2000, False)] * 2
    with pytest.raises(AssertionError, match="past the cap"):
        Replay(monkeypatch).run(
            parts, [parts[0], [*parts[1], ITEMS]], min_support=0.2, **guarantee("unlisted")
        )
