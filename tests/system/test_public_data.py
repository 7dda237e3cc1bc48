"""Totals from an independent integer-arithmetic miner, on public data sets."""

from itertools import product

import pytest

import veilmine

BAKERY = {"key": "Transaction", "item": "Item", "missing": "NONE"}
MEMBERS = {"key": "Member_number,Date", "item": "itemDescription"}
INVOICES = {"key": "InvoiceNo", "item": "StockCode"}
CENSUS = {
    "shape": "table",
    "no_header": True,
    "columns": "c2,c4,c6,c7,c8,c9,c10,c15",
    "missing": "?",
}
ANSWERS = [
    # file, how to read it, support, confidence; minimum count, itemsets, sum of counts, rules
    ("retail.dat", {}, "1%", 0.5, (882, 159, 467_857, 124)),
    ("retail.dat", {}, "0.5%", 0.5, (441, 580, 717_785, 438)),
    ("retail.dat", {}, "0.1%", 0.5, (89, 7_589, 1_859_296, 6_192)),
    ("mushroom.dat", {}, "30%", 0.5, (2_438, 2_735, 8_192_060, 79_437)),
    ("mushroom.dat", {}, "20%", None, (1_625, 53_583, 98_797_340, 0)),
    ("chess.dat", {}, "70%", None, (2_238, 48_731, 117_572_401, 0)),
    ("T10I4D100K.dat", {}, "0.5%", 0.5, (500, 1_073, 1_257_955, 1_145)),
    ("groceries.csv", {}, "0.1%", 0.2, (10, 13_492, 339_547, 25_022)),
    ("groceries.csv", {}, "0.1%", 0.5, (10, 13_492, 339_547, 5_829)),
    ("groceries.csv", {}, "0.1%", 0.8, (10, 13_492, 339_547, 413)),
    ("BreadBasket_DMS.csv", BAKERY, "1%", 0.5, (96, 59, 24_935, 11)),
    ("Groceries_dataset.csv", MEMBERS, "0.1%", 0.1, (15, 750, 57_418, 131)),
    ("bms2.dat.gz", {}, "0.5%", None, (388, 408, 265_915, 0)),
    ("online-retail.csv.gz", INVOICES, "2%", 0.5, (371, 251, 145_877, 32)),
    ("adult.data", CENSUS, "10%", 0.5, (3_257, 223, 1_465_547, 828)),
]
VERTICAL = {"layout": "vertical", "exact": True}
WAYS = {
    "alone": None,
    **{protocol: {"exact": True, "protocol": protocol} for protocol in ["sealed", "fdm", "sum"]},
    "no-dealer": {"exact": True, "untrusted_coordinator": True},
    "no-dealer-vertical": VERTICAL | {"parties": 2, "untrusted_coordinator": True},
}
# What `make test` mines with each protocol: at least sparse baskets and dense ones.
SPARSE, DENSE = ("retail.dat", "0.5%", 0.5), ("mushroom.dat", "30%", 0.5)
JOINTLY = {
    "sealed": [("retail.dat", "0.1%", 0.5), DENSE, ("online-retail.csv.gz", "2%", 0.5)],
    "fdm": [SPARSE, DENSE],
    "sum": [SPARSE, DENSE],
    "no-dealer": [SPARSE, DENSE],
    "no-dealer-vertical": [("BreadBasket_DMS.csv", "1%", 0.5), DENSE],
}


def totals(result):
    counts = [itemset.count for itemset in result.itemsets]
    return result.min_count, len(counts), sum(counts), len(result.rules)


def cases():
    for answer, way in product(ANSWERS, WAYS):
        name, _, support, confidence, _ = answer
        is_kept = way == "alone" or (name, support, confidence) in JOINTLY[way]
        marks = [] if is_kept else [pytest.mark.exhaustive]
        yield pytest.param(answer, way, marks=marks, id=f"{name}-{support}-{confidence}-{way}")


@pytest.mark.parametrize(("answer", "way"), list(cases()))
def test_every_way_of_mining_gives_the_known_totals(public, answer, way):
    name, reading, support, confidence, known = answer
    job = {"min_support": support, "min_confidence": confidence, "no_rules": not confidence}
    run = veilmine.simulate if WAYS[way] else veilmine.mine
    assert totals(run(public(name), **reading, **job, **WAYS[way] or {})) == known


def test_retail_needs_few_vectors(public):
    """One party's itemsets must not cost a vector each: that would be gigabytes."""
    job = {"min_support": "0.5%", "parties": 2, "overlap": 0.9, "no_rules": True}
    assert veilmine.simulate(public("retail.dat"), **VERTICAL, **job).cost.bytes < 700e6


@pytest.mark.parametrize(
    ("name", "support", "parties", "known"),
    [
        ("retail.dat", "0.5%", 2, (441, 580, 717_785, 438)),
        ("mushroom.dat", "30%", 3, (2_438, 2_735, 8_192_060, 79_437)),
    ],
)
def test_a_join_with_a_dealer_gives_the_known_totals(public, name, support, parties, known):
    result = veilmine.simulate(public(name), min_support=support, parties=parties, **VERTICAL)
    assert totals(result) == known
