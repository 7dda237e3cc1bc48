"""What the coordinator can work out in a vertical job, and what all parties but one can."""

import random
from collections import Counter

import numpy as np
import pytest
from support.network import looks_uniform, switch_off
from support.views import HUB, Case, Run, after, muted

from veilmine.coordinator import rounds as hub_rounds
from veilmine.core.crypto.keys import Stream
from veilmine.core.mpc.dealer import chunks, compaction, products
from veilmine.party import rounds as party_rounds
from veilmine.protos.wire_pb2 import Vector

pytestmark = pytest.mark.usefixtures("seeded")


def shops(stray, others=("0", "1"), **options):
    """Three parties' 3,000 shared keys, and `stray` more each, whose rows hold the `others`."""
    rng = random.Random(0)
    parts = [
        {key: [it for it in "0123" if rng.random() < 0.5] for key in range(3000)}
        | {f"{party}/{n}": list(others) for n in range(stray)}
        for party in range(3)
    ]
    return Case(parts, {"layout": "vertical", "min_count": 300, "max_length": 3} | options)


FEW_STRAYS, MANY_STRAYS = shops(300), shops(6000)
PRIVATE = shops(300, epsilon=300, catalogue=list("0123"))


def run(job, *faults):
    with pytest.MonkeyPatch.context() as patch:
        for fault in faults:
            fault(patch)
        return Run(job, patch)


def uneven_sums(job, *faults):
    """The modules in which some sum, which the coordinator gets to see, is not uniform."""
    totals = {module: [] for module in (chunks, compaction, products)}

    def watch(patch):
        for module, seen in totals.items():
            after(patch, module, "collect", lambda it, _, own, __, seen=seen: seen.append(it - own))

    run(job, watch, *faults)
    pooled = {module: b"".join(map(np.ndarray.tobytes, seen)) for module, seen in totals.items()}
    assert min(map(len, pooled.values())) > 2560
    return {module for module, data in pooled.items() if not looks_uniform(data)}


@pytest.mark.parametrize("job", [FEW_STRAYS, PRIVATE])
def test_the_sums_that_the_coordinator_sees_are_uniform_even_without_what_it_dealt(job):
    assert not uneven_sums(job, lambda patch: switch_off(patch, ["dealer"]))


def test_without_their_masks_from_the_group_key_they_are_not():
    faults = lambda patch: switch_off(patch, ["dealer"]), muted("count_at_party", "widen_at_party")
    assert uneven_sums(FEW_STRAYS, *faults) == {chunks, compaction, products}


@pytest.mark.parametrize("job", [FEW_STRAYS, MANY_STRAYS, PRIVATE])
def test_the_coordinator_lacks_every_mask_of_a_vector_and_none_is_used_twice(job):
    recorded = run(job)
    masks = [it for it in recorded.draws if it.site in ("count_at_party", "widen_at_party")]
    assert {it.site for it in masks} == {"count_at_party", "widen_at_party"}
    assert not any(HUB in recorded.holders[it.key] for it in masks)
    starts = Counter(it.words.tobytes()[:16] for it in masks if it.member == 0)
    assert max(starts.values()) == 1


@pytest.mark.parametrize("job", [FEW_STRAYS, MANY_STRAYS])
@pytest.mark.parametrize("outsider", [0, 1, 2, None])
def test_what_is_dealt_is_uniform_to_all_parties_but_one(job, outsider):
    """The seeds that the group knows draw zeros. With no outsider, nothing is left to hide it."""

    def sees_through(patch):
        def draw(words, stream, _):
            words *= getattr(stream, "is_unknown", True)

        def start(member, *_):
            is_party = hasattr(member, "dealer")
            dealers = {member.index: member.dealer} if is_party else dict(enumerate(member.dealers))
            for index, dealer in dealers.items():
                dealer.is_unknown = index == outsider

        after(patch, Stream, "fill", draw)
        after(patch, party_rounds, "start_at_party", start)
        after(patch, hub_rounds, "start_at_coordinator", start)

    transcript = run(job, sees_through).network.transcript
    sent = (it.vector for party in {0, 1, 2} - {outsider} for it in transcript["hub", f"p{party}"])
    dealt = [it.data for it in sent if it.kind == Vector.CORRECTION]
    large = [it for it in dealt if len(it) >= 1280]
    assert len(large) > 3
    assert all(map(looks_uniform, large)) == (outsider is not None)


@pytest.mark.parametrize("stray", [300, 2000])
def test_no_length_depends_on_what_the_unmatched_rows_hold(stray):
    def lengths(others):
        transcript = run(shops(stray, others)).network.transcript
        return [[len(frame.vector.data) for frame in sent] for sent in transcript.values()]

    assert lengths([]) == lengths(["0", "1", "2", "3"])
