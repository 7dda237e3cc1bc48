"""What parties and the coordinator see together in a horizontal job. Each check also fails."""

from itertools import combinations, product

import numpy as np
import pytest
from support.network import looks_uniform
from support.views import (
    FOUR_CLINICS,
    RARE,
    THREE_CLINICS,
    case,
    clinics,
    low_bits,
    muted,
    no_pads,
    record,
)

from veilmine.core.mpc.rings import lift, unpack
from veilmine.protos.wire_pb2 import Vector

# The same releases as the clinics', from other totals of the infrequent candidates.
OTHER = {
    THREE_CLINICS: clinics(3, lambda n: 19 * (n % 9 == 0)),
    FOUR_CLINICS: clinics(4, lambda n: 19 * (n % 9 == 0), colluders=2),
}
COALITIONS = [
    pytest.param(job, coalition, id=f"{coalition} of {len(job.parts)}")
    for job, colluders in [(THREE_CLINICS, 1), (FOUR_CLINICS, 2)]
    for coalition in combinations(range(len(job.parts)), colluders)
]
WITH_DEALER = THREE_CLINICS.but(untrusted_coordinator=False)
TOTALS = [60, *(number % 5 for number in range(len(RARE)))]

NO_R = muted("_reshare", "_at_helper", "_holders_mask")
NO_PAIR_MASKS = muted("contribute")
NO_PRODUCTS = muted("_Circuit._transfer")


def totals_read(view, length, least, bits):
    """The attack on a threshold test of `length` numbers, for either back end.

    From the coordinator's sum it tries taking off each mask that it knows, and tries adding each
    first opening of an AND as if that were bare. Whatever is then not uniform is read as totals,
    less their top bit.
    """

    def fits(words):
        return words.shape == (length,) and words.dtype == np.uint8

    def sent(kind):
        return [it.words for it in view.vectors if it.kind == kind and fits(it.words)]

    masks = {it.words.tobytes(): it.words for it in view.draws if it.site != "contribute"}
    known = [[it, lift(it, bits)] for it in masks.values() if fits(it)]
    if sums := sent(Vector.BLINDED):
        terms = [[sums[0]], *([-it for it in ways] for ways in known)]
    else:  # a dealer keeps the sum to itself, and the parties subtract their mask
        terms = [[sum(sent(Vector.SHARE)) - lift(np.array([least]), bits)], *known]
    openings = {}
    for letter in view.letters:
        if letter.words.shape[1:] == (bits - 1, -(-length // 64)):
            openings.setdefault((letter.sender, letter.receiver), letter.words)
    for planes in (planes for opening in openings.values() for planes in opening):
        terms.append([lift(np.packbits(unpack(planes, length), 0, "little")[0], bits)])

    read = []
    for picked in product(*([None, *ways] for ways in terms)):
        if chosen := [it for it in picked if it is not None]:
            numbers = sum(chosen) >> 8 - bits
            if not looks_uniform(low_bits(numbers, bits - 1).tobytes()):
                read.append(((numbers + least) % (1 << bits - 1)).tolist())
    return read


def candidates_read(view):
    return totals_read(view, len(TOTALS), least=20, bits=8)


@pytest.mark.parametrize(("job", "coalition"), COALITIONS)
def test_inputs_with_the_same_release_give_the_same_shape_and_uniform_bytes(seeded, job, coalition):
    one, other = (record(seeded, it) for it in (job, OTHER[job]))
    assert one.release == other.release == (120, {frozenset(["common"]): 60})
    assert one.view(*coalition).shape() == other.view(*coalition).shape()
    for view in (one.view(*coalition), other.view(*coalition)):
        assert view.uneven_letters() == view.uneven_shares() == set()


def test_a_top_k_shows_nothing_of_totals_under_its_last_step(seeded):
    """The steps are 80 and 53. No threshold of the job's own keeps the totals back."""

    def top(total):
        job = clinics(3, lambda n: total * (n % 9 == 0)).but(min_count=None, top_k=1)
        return record(seeded, job)

    none, under, over = map(top, (0, 52, 53))
    assert none.release == under.release == over.release == (120, {frozenset(["common"]): 60})
    for party in range(3):
        assert none.view(party).shape() == under.view(party).shape() != over.view(party).shape()
        assert under.view(party).uneven_letters() == under.view(party).uneven_shares() == set()


def test_a_protocol_that_opens_totals_changes_the_shape(seeded):
    one, other = (it.but(protocol="sum") for it in (THREE_CLINICS, OTHER[THREE_CLINICS]))
    assert record(seeded, one).view(0).shape() != record(seeded, other).view(0).shape()


def test_without_pair_masks_the_shares_of_a_party_outside_the_committee_are_uneven(seeded):
    assert 3 in record(seeded, FOUR_CLINICS, NO_PAIR_MASKS).view(0, 1).uneven_shares()


def test_so_they_are_to_more_colluders_than_the_job_allows(seeded):
    assert record(seeded, FOUR_CLINICS).view(0, 1, 2).uneven_shares() == {3}


def test_without_random_products_the_letters_are_uneven(seeded):
    assert record(seeded, FOUR_CLINICS, NO_PRODUCTS, no_pads).view(0, 1).uneven_letters()


@pytest.mark.parametrize("party", range(3))
def test_a_party_and_a_coordinator_that_deals_read_every_total(seeded, party):
    run = record(seeded, WITH_DEALER)
    assert TOTALS in candidates_read(run.view(party))


@pytest.mark.parametrize(("job", "coalition"), COALITIONS)
def test_with_no_dealer_the_same_attack_reads_nothing(seeded, job, coalition):
    assert candidates_read(record(seeded, job).view(*coalition)) == []


@pytest.mark.parametrize(("job", "coalition"), COALITIONS)
def test_without_the_committees_masks_it_reads_every_total(seeded, job, coalition):
    assert TOTALS in candidates_read(record(seeded, job, NO_R).view(*coalition))


def test_without_random_products_it_reads_them_from_the_openings(seeded):
    assert TOTALS in candidates_read(record(seeded, FOUR_CLINICS, NO_PRODUCTS, no_pads).view(0, 1))


@pytest.mark.parametrize(("job", "coalition"), [(THREE_CLINICS, [0, 2]), (FOUR_CLINICS, [0, 1, 2])])
def test_one_colluder_too_many_reads_them(seeded, job, coalition):
    assert TOTALS in candidates_read(record(seeded, job).view(*coalition))


@pytest.mark.parametrize(
    ("mask", "reader", "site"),
    [("_first_share", 1, "_at_helper"), ("_holders_mask", 2, "_at_holder")],
)
def test_each_mask_of_a_third_partys_help_is_needed(seeded, mask, reader, site):
    """The helper has dealt both shares of the table, so it sees through those."""
    faults = muted(mask, "_first_share", "_randomized")
    assert site in record(seeded, THREE_CLINICS, faults).view(reader).uneven_letters()


NAME = "a long name " * 80 + "."  # of enough bits for a test of uniformity
NAME_BITS = np.unpackbits(np.frombuffer(NAME.encode(), np.uint8))


def naming(*rows, **options):
    return case([[[NAME]] * it for it in rows], min_count=100, epsilon=5, delta=1e-6, **options)


def holders_read(view):
    """A name is opened by testing each of its bits at t = 1, and a bit's total is its holders."""
    read = totals_read(view, len(NAME_BITS), least=1, bits=3)
    return {it for it in (1, 2, 3) if (it * NAME_BITS).tolist() in read} if read else None


ALONE = [naming(*np.roll([600, 0, 0], holder)) for holder in range(3)]
SHARED = naming(200, 200, 200)


@pytest.mark.parametrize("holder", range(3))
def test_opening_a_name_does_not_tell_its_holder_whether_others_hold_it(seeded, holder):
    """With one seed the noise is the same, and so is the release."""
    alone, shared = (record(seeded, it) for it in (ALONE[holder], SHARED))
    assert alone.release == shared.release
    assert set(alone.release[1]) == {frozenset([NAME])}
    assert alone.view(holder).shape() == shared.view(holder).shape()
    for view in (alone.view(holder), shared.view(holder)):
        assert holders_read(view) is None
        assert view.uneven_letters() == view.uneven_shares() == set()


@pytest.mark.parametrize(("job", "holders"), [(ALONE[0], 1), (SHARED, 3)])
def test_with_a_dealer_or_without_the_committees_masks_it_does(seeded, job, holders):
    assert holders_read(record(seeded, job.but(untrusted_coordinator=False)).view(0)) == {holders}
    assert holders_read(record(seeded, job, NO_R).view(0)) == {holders}
