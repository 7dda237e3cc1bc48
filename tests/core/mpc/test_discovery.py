"""Finding the frequent items without a catalogue."""

import numpy as np
import pytest
from support.network import Network
from support.reference import released

from veilmine.core.errors import PeerError
from veilmine.core.mpc import discovery
from veilmine.core.mpc.backend import Opening
from veilmine.core.mpc.dealer import comparison
from veilmine.protos.wire_pb2 import Vector

HASH = 0x0123_4567_89AB_CDEF
TRUSTS = [{}, {"untrusted_coordinator": True}]


@pytest.fixture
def colliding(monkeypatch):
    """The hash of an item named by a number agrees with `HASH` in just that many bits."""

    def hashes(_, names):
        return np.array([HASH ^ 1 << 63 >> int(it) for it in names], np.uint64)

    monkeypatch.setattr(discovery, "hashes", hashes)


def held(counts):
    """Three parties' rows, in which each item has its count and no row has two."""
    rows = [[str(name)] for name, count in counts.items() for _ in range(count)]
    return [rows[party::3] for party in range(3)]


def test_rare_items_that_share_a_prefix_do_not_add_up():
    """60,000 names fill the 16-bit table, so thousands of prefixes are heavy as sums alone."""
    parts = [[[f"rare {party} {n}"] for n in range(30_000)] + [["common"]] for party in range(2)]
    assert released(Network(2).mine(parts, min_count=2)[0]) == {frozenset(["common"]): 2}


@pytest.mark.parametrize("trust", TRUSTS)
@pytest.mark.parametrize("bits", [15, 16, 39, 40, 43, 44, 47, 59, 60, 63])
@pytest.mark.parametrize("other", [1, 9, 10])
@pytest.mark.parametrize("count", [9, 10])
def test_items_are_told_apart_however_late_their_hashes_differ(
    colliding, trust, bits, other, count
):
    counts = {64: count, bits: other, 2: 12}
    release = Network(3).mine(held(counts), min_count=10, **trust)[0]
    assert released(release) == {frozenset([str(it)]): n for it, n in counts.items() if n >= 10}


def test_three_rare_names_that_make_every_digit_heavy_stop_the_job(colliding):
    with pytest.raises(PeerError, match="run the job again"):
        Network(3).mine(held({64: 1, 40: 9, 44: 9}), min_count=10)


def test_with_many_prefixes_the_last_digits_go_one_at_a_time(colliding, monkeypatch):
    monkeypatch.setattr(discovery, "_FEW", 0)
    release = Network(3).mine(held({64: 10, 63: 11, 62: 9}), min_count=10)[0]
    assert released(release) == {frozenset(["64"]): 10, frozenset(["63"]): 11}


@pytest.mark.parametrize(
    ("bits", "heavy"),
    [
        (15, [0, 0, 0, 0, 0, 0]),
        (16, [1, 0, 0, 0, 0, 0]),
        (21, [1, 0, 0, 0, 0, 0]),
        (33, [1, 1, 1, 0, 0, 0]),
        (39, [1, 1, 1, 1, 0, 0]),
    ],
)
def test_a_nearly_frequent_item_shows_no_more_bits_than_it_shares(
    colliding, monkeypatch, bits, heavy
):
    """The two hashes differ in one bit only, so any later digit would show if it were tested."""
    seen, compare = [], comparison.compare_at_party

    async def watched(party, shares, width, opening):
        reached = await compare(party, shares, width, opening)
        if party.is_first and opening is Opening.BLIND:
            seen.append(int(reached.where.sum()))
        return reached

    monkeypatch.setattr(comparison, "compare_at_party", watched)
    assert not released(Network(3).mine(held({64: 9, bits: 1}), min_count=10)[0])
    assert seen == heavy


@pytest.mark.parametrize("size", [1 << it for it in range(8, 23)])
def test_a_short_prefix_grows_by_one_wide_digit_and_steps_stay_within_memory(size):
    """A finer step there would show more of the hashes of rare items that happen to agree."""
    for depth in range(16, 64):
        digits, step = discovery._step(depth, size)
        if depth < 40 or size > 1 << 16:
            assert (digits, step) == (1, 6 if size <= 4096 else 5 if size == 8192 else 4)
        else:
            assert 64 <= depth + digits * step < 64 + step
            assert digits << step <= 96


@pytest.mark.parametrize("trust", TRUSTS)
def test_a_top_k_opens_no_name_at_a_threshold_that_too_few_items_reach(trust):
    """Two items make three itemsets at most, so no step above the third's count can give four."""
    network = Network(3)
    parts = [[["first", "last"]] * 30 + [["else"]] * 3 for _ in range(3)]
    found = released(network.mine(parts, top_k=4, **trust)[0])
    assert sorted(found.values()) == [9, 90, 90, 90]
    totals = [
        it.vector.data for it in network.transcript["hub", "p0"] if it.vector.kind == Vector.TOTAL
    ]
    spelled = (90 * int.from_bytes(b"last", "little")).to_bytes(8, "little")
    assert sum(spelled in it for it in totals) == 1


@pytest.mark.parametrize("k", [1, 2, 3, 4, 7, 8])
def test_a_top_k_stops_at_the_first_threshold_whose_items_can_make_k_itemsets(k):
    parts = [[[*"abc"]] * 30 + [["rare"]] * 3 for _ in range(3)]
    network = Network(3)
    release = network.mine(parts, top_k=k)[0]
    assert release.min_count == (90 if k <= 7 else 9)
    spelled = (9 * int.from_bytes(b"rare", "little")).to_bytes(8, "little")
    assert (spelled in network.wire()) == (k == 8)


def test_names_of_any_length_and_script_are_recovered():
    names = [
        "x",
        "abcd",
        "abcde",
        "y" * 24,
        "y" * 25,
        "z" * 23 + "é",
        "ÿÿÿÿ",
        "牛乳",
        "🥛" * 200,
        'say "hi", twice',
    ]
    release = Network(3).mine([[names], [], [names[::-1]] * 2], min_count=3, max_length=1)[0]
    assert released(release) == {frozenset([name]): 3 for name in names}
