"""Reading the commonest value of each group from signed sums."""

from statistics import NormalDist

import numpy as np
import pytest
from support.network import Network
from support.reference import released

from veilmine.core.mpc import discovery
from veilmine.core.privacy.shaping import BITS
from veilmine.core.privacy.signs import Signs


def one_to_a_group(rng, size, bits):
    values = rng.integers(0, 1 << bits, size).astype(np.uint64)
    signs = Signs(np.arange(size), values, size, bits, 1)
    return signs, signs.forward(np.ones(size, np.int64)) / (1 << BITS) / signs.scale


@pytest.mark.parametrize("bits", [1, 2, 15, 27, 41])
def test_no_unit_moves_the_sums_by_more_than_its_norm(bits):
    rng = np.random.default_rng(bits)
    groups, values = np.sort(rng.integers(0, 5, 30)), rng.integers(0, 1 << bits, 30)
    values[groups == 0] = 1  # the worst case, in which a group's candidates add up
    signs = Signs(groups, values.astype(np.uint64), 6, bits, 30)
    vectors = rng.integers(0, 4, (200, 30)) * (rng.random((200, 30)) < 0.2)
    vectors[0], vectors[1] = groups == 0, 0
    units, places = np.nonzero(vectors)
    signs.add_squared_norms(claimed := np.zeros(200), units, places, vectors[units, places])
    actual = np.array([((signs.forward(it) / (1 << BITS)) ** 2).sum() for it in vectors])
    assert (actual <= claimed).all()
    assert actual[0] > 0.98 * claimed[0] > 0


def test_the_commonest_value_outweighs_the_rest():
    values = np.array([0b0110, 0b1001, 0b1111, 0b0001], np.uint64)
    signs = Signs(np.array([0, 0, 0, 2]), values, 3, 4, 4)
    guesses = signs.decoded(signs.forward(np.array([3, 8, 4, 1])) * 1.0, 1)
    assert guesses[[0, 2], 0].tolist() == [0b1001, 0b0001]


@pytest.mark.parametrize("wrong", range(28))
def test_one_weak_wrong_sign_is_mended_and_a_second_is_among_the_guesses(wrong):
    signs, sums = one_to_a_group(np.random.default_rng(wrong), 50, 27)
    sums = sums.reshape(28, 50)
    sums[wrong] *= -0.1
    assert (signs.decoded(sums, 1)[:, 0] == signs.values).all()
    sums[wrong - 5] *= -0.2
    guesses = signs.decoded(sums, 4)
    assert (guesses[:, 1] == signs.values).all()
    assert all(len(set(row)) == 4 for row in guesses.tolist())


@pytest.mark.parametrize("bits", [17, 27, 45])
@pytest.mark.parametrize("guesses", [1, 4])
def test_half_of_the_values_are_read_where_one_sign_is_expected_to_be_wrong(bits, guesses):
    rng = np.random.default_rng(0)
    signs, sums = one_to_a_group(rng, 4000, bits)

    def read(errors):
        decoded = signs.decoded(sums * errors + rng.normal(size=len(sums)), guesses)
        return (decoded == signs.values[:, None]).any(axis=1).mean()

    assert 0.48 < read(-NormalDist().inv_cdf(1 / (bits + 1))) < 0.8
    assert read(3.5) > 0.999


@pytest.fixture
def readings(monkeypatch):
    """An entry for each time that a member reads signs."""
    used, decoded = [], Signs.decoded
    monkeypatch.setattr(Signs, "decoded", lambda *terms: used.append(1) or decoded(*terms))
    return used


@pytest.mark.usefixtures("seeded")
@pytest.mark.parametrize(("epsilon", "is_read"), [(1.4, False), (2.3, True)])
def test_signs_are_given_up_once_a_narrow_step_shows_too_much_noise(readings, epsilon, is_read):
    """The first step clears the bar in both, but at the lower ε signs would lose most items."""
    rows = [[f"item {it % 300}"] for it in range(30_000)]
    job = {"min_count": 100, "max_length": 1, "epsilon": epsilon}
    assert len(Network(2).mine([rows[:15_000], rows[15_000:]], **job)[0].itemsets) > 80
    assert bool(readings) == is_read


@pytest.mark.usefixtures("seeded")
@pytest.mark.parametrize("shared", [13, 22, 23, 30, 49])
def test_a_lone_item_is_not_named_however_long_it_follows_a_common_one(
    shared, readings, monkeypatch
):
    common = 0x0123_4567_89AB_CDEF
    hashes = {"common": common, "lone": common ^ 1 << 63 >> shared, "other": ~common % 2**64}
    monkeypatch.setattr(
        discovery, "hashes", lambda _, names: np.array([hashes[it] for it in names], np.uint64)
    )
    parts = [[["common"]] * 900, [["other"]] * 900 + [["lone"]], []]
    release = Network(3).mine(parts, min_count=500, epsilon=2)[0]
    assert set(released(release)) == {frozenset(["common"]), frozenset(["other"])}
    assert len(readings) == 4
