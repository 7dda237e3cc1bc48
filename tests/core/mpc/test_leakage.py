"""Privacy, checked on what really crosses the links. Each check is also shown to fail."""

import hashlib
import random
from collections import Counter

import numpy as np
import pytest
from support.network import Network, looks_uniform
from support.reference import random_baskets, released

from veilmine.core.crypto.keys import keyed_hashes
from veilmine.core.mpc import discovery, masked_sign
from veilmine.protos.wire_pb2 import Vector

RARE = "Huntington's disease"
PROTOCOLS = ["sealed", "fdm", "sum"]


def hospitals():
    rng = random.Random(0)
    parts = [random_baskets(rng, 200) for _ in range(3)]
    parts[1][0].append(RARE)
    return parts


def traces_of_rare_name(monkeypatch, **options):
    """The ways in which an eavesdropper who even has the group's hash key finds the name."""
    keys = []
    monkeypatch.setattr(
        discovery, "keyed_hashes", lambda k, m: keys.append(k) or keyed_hashes(k, m)
    )
    network, name = Network(3), RARE.encode()
    network.mine(hospitals(), **options)
    wire = network.wire()
    keyed = keyed_hashes(keys[0], [name])[0, 0]
    spellings = {
        "plain": name[:8],
        "utf-16": RARE.encode("utf-16-le")[:8],
        "in lanes": np.frombuffer(name, np.uint32).astype(np.uint64).tobytes(),
        "keyed hash": keyed.tobytes(),
        **{it: hashlib.new(it, name).digest()[:8] for it in ("md5", "sha1", "sha256", "blake2b")},
    }
    traces = [how for how, spelled in spellings.items() if spelled in wire]
    table = next(it for it in network.vectors(Vector.SHARE, sender="p1") if len(it) >= 1 << 16)
    filled = np.flatnonzero(np.frombuffer(table, np.uint8).reshape(1 << 16, -1).any(axis=1))
    if len(filled) < 100 and keyed >> 48 in filled:
        traces.append("its place in the table of prefixes")
    return traces


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_rare_name_leaves_no_trace(monkeypatch, protocol):
    assert traces_of_rare_name(monkeypatch, min_count=30, protocol=protocol) == []


def test_without_masks_a_rare_name_leaves_a_trace(monkeypatch, masks_off):
    assert traces_of_rare_name(monkeypatch, min_count=30) == ["its place in the table of prefixes"]


def test_a_name_that_is_released_is_found_on_the_wire(monkeypatch):
    assert traces_of_rare_name(monkeypatch, min_count=1, max_length=1) == ["in lanes"]


def uneven_vectors(**options):
    network = Network(3)
    network.mine(
        hospitals(), min_count=30, catalogue=[*"abcdefgh", *map(str, range(3000))], **options
    )
    network2 = Network(3)
    network2.mine(hospitals(), min_count=30, protocol=options.get("protocol"))
    vectors = [v for it in (network, network2) for v in it.vectors(Vector.SHARE, Vector.BLINDED)]
    large = [vector for vector in vectors if len(vector) >= 2560]
    small = b"".join(
        vector for vector in network.vectors(Vector.SHARE, sender="p0") if len(vector) < 2560
    )
    assert len(large) > 30
    # Parties' shares of a sum cancel each other, so the small ones are pooled for one party only.
    return [vector for vector in [*large, small] if not looks_uniform(vector)]


@pytest.mark.parametrize("options", [*({"protocol": it} for it in PROTOCOLS), {"epsilon": 5}])
@pytest.mark.usefixtures("seeded")
def test_masked_vectors_look_uniform(options):
    assert uneven_vectors(**options) == []


def test_without_masks_they_do_not(masks_off):
    assert len(uneven_vectors()) > 30


def test_no_mask_is_used_twice_in_a_job_or_across_jobs():
    """With no rows at all, a party's shares are nothing but its masks."""
    words = []
    for _ in range(2):
        network = Network(3)
        network.mine([hospitals()[0], [], []], min_count=30)
        words += [
            np.frombuffer(it[: len(it) // 8 * 8], np.uint64) for it in network.vectors(Vector.SHARE)
        ]
    words = np.concatenate(words)
    assert len(np.unique(words)) == len(words) > 10**5


def test_the_coordinator_alone_cannot_read_a_sum_opened_to_the_parties():
    """It can add up the shares; the group mask is what stops it. The ring is their top 10 bits."""
    network = Network(3)
    network.mine(hospitals(), min_count=30)
    tables = [
        next(it for it in network.vectors(Vector.SHARE, sender=party) if len(it) == 2 << 16)
        for party in ("p0", "p1", "p2")
    ]
    total = sum(np.frombuffer(table, np.uint16) for table in tables)
    assert all(looks_uniform((total >> it).astype(np.uint8).tobytes()) for it in (6, 8))


# The same release, from different rows, sizes, local frequencies and infrequent counts.
CATALOGUE = [*"abcd", *map(str, range(3000))]
ONE = [[["a", "b"]] * 10 + [["c"]] * 9, [["a"]] * 5 + [["d"]] * 6]
OTHER = [[["a", "b"]] * 2 + [["a"]] * 5, [["a", "b"]] * 8 + [[]] * 15]


def view(parts, protocol, catalogue=CATALOGUE):
    """A transcript, with each masked vector reduced to its length unless it shows a pattern."""
    network = Network(2)
    release = network.mine(parts, min_count=10, catalogue=catalogue, protocol=protocol)[0]
    assert (release.transactions, released(release)) == (
        30,
        {frozenset("a"): 15, frozenset("b"): 10, frozenset("ab"): 10},
    )

    def seen(frame):
        kind, data = frame.vector.kind, frame.vector.data
        legible = kind in (Vector.JOB, Vector.TOTAL) or (
            len(data) > 2560 and not looks_uniform(data)
        )
        return frame.WhichOneof("body"), frame.size.value, kind, data if legible else len(data)

    return {link: [seen(frame) for frame in frames] for link, frames in network.transcript.items()}


def test_inputs_with_the_same_release_give_transcripts_of_the_same_shape():
    assert view(ONE, "sealed") == view(OTHER, "sealed")


@pytest.mark.usefixtures("seeded")
def test_so_they_do_without_a_catalogue(monkeypatch):
    """The names are opened in the order of their hashes, so both jobs get the same."""
    monkeypatch.setattr(discovery, "keyed_hashes", lambda _, names: keyed_hashes(bytes(16), names))
    assert view(ONE, "sealed", None) == view(OTHER, "sealed", None)


def test_the_dealer_gives_away_the_masks_of_frequent_counts_alone():
    network = Network(2)
    network.mine(ONE, min_count=10, catalogue=CATALOGUE, max_length=1)
    sent = [it.vector for it in network.transcript["hub", "p0"] if it.vector.kind == Vector.BLINDED]
    assert [len(it.data) for it in sent] == [2]


@pytest.mark.parametrize("protocol", ["fdm", "sum"])
def test_the_other_protocols_tell_those_inputs_apart(protocol):
    assert view(ONE, protocol) != view(OTHER, protocol)


def test_so_does_sealed_without_masks(masks_off):
    assert view(ONE, "sealed") != view(OTHER, "sealed")


def test_the_coordinator_sees_no_count_of_heavy_prefixes():
    def announced(rare):
        network = Network(2)
        network.mine([[["a"]] * 2, [[str(n)] for n in range(rare)]], min_count=2)
        return [
            frame.size.value for frame in network.transcript["p0", "hub"] if frame.HasField("size")
        ]

    # About 70 prefixes are heavy by chance. The 0 says that no digit had two heavy values.
    assert announced(0) == announced(3000) == [256] * 5 + [0, 1]


def test_the_coordinator_and_a_party_see_only_the_pooled_total(monkeypatch):
    """Between them they have c and r. What those give must not depend on who holds what."""
    sliced, slice_bits = [], masked_sign.bit_planes
    monkeypatch.setattr(
        masked_sign, "bit_planes", lambda v, bits: sliced.append(v) or slice_bits(v, bits)
    )

    def difference(counts):
        sliced.clear()
        Network(3).mine([[["a"]] * n for n in counts], min_count=10, catalogue=["a"])
        (c, _), (r, _) = Counter(int(it[0]) for it in sliced).most_common()  # 3 parties have c
        return (c - r) % 256

    assert difference([0, 30, 7]) == difference([0, 20, 17]) != difference([0, 20, 16])
