"""The rounds that a job reports are the round trips that it waits for, and they are few."""

import random

import pytest
from support.clock import waited
from support.reference import random_baskets

UNTRUSTED = {"untrusted_coordinator": True}
LISTED = {"catalogue": [*"abcdefgh"]}


@pytest.mark.parametrize(
    ("parties", "options", "by_phase"),
    [
        (3, {}, [13, 2]),
        (5, LISTED, [2, 2]),
        (2, LISTED | {"protocol": "fdm"}, [4, 4]),
        (2, LISTED | {"protocol": "sum"}, [1, 1]),
        (3, UNTRUSTED | LISTED | {"protocol": "fdm", "min_count": 301}, [3]),
        (3, UNTRUSTED, [19, 4]),
        (4, UNTRUSTED | LISTED, [4, 4]),
        (2, UNTRUSTED | LISTED, None),
        (3, {"min_count": 10**6}, [12]),
        (3, LISTED | {"min_count": None, "top_k": 12}, None),
    ],
)
def test_the_meter_counts_real_round_trips(parties, options, by_phase, monkeypatch):
    rng = random.Random(0)
    parts = [random_baskets(rng, 100) for _ in range(parties)]
    job = {"min_count": 10, "max_length": 2} | options
    seconds, meter = waited(monkeypatch, parts, {"latency": 100}, **job)
    # The last answer still has to reach the parties, and the dealer's last counts to come back.
    assert round(seconds * 10, 3) - meter.rounds in (0, 0.5, 1)
    assert by_phase in (None, [it.rounds for it in meter.phases[2:]])


def test_a_larger_committee_never_waits_longer_than_it_reports(monkeypatch):
    """A member has one count for all of its conversations, which runs ahead if they overlap."""
    job = UNTRUSTED | LISTED | {"colluders": 2, "min_count": 1}
    seconds, meter = waited(monkeypatch, [[["a", "b"]] * 50] * 4, {"latency": 100}, **job)
    assert 0.9 * meter.rounds <= round(seconds * 10, 3) <= meter.rounds + 0.5
