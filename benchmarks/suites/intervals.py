"""Whether the private miners' intervals can be believed, also on data they were not tuned to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import veilmine
from benchmarks.harness.scores import Truth, mean
from benchmarks.harness.suite import Row, Settings, Suite
from veilmine.core.data.options import Reading
from veilmine.core.data.reading.reader import read
from veilmine.core.data.synthetic import generate
from veilmine.core.options import parse

_READINGS = {
    "Groceries_dataset.csv": {"key": "Member_number,Date", "item": "itemDescription"},
    "online-retail.csv.gz": {"key": "InvoiceNo", "item": "StockCode"},
    "BreadBasket_DMS.csv": {"key": "Transaction", "item": "Item", "missing": "NONE"},
    "adult.data": {
        "shape": "table",
        "no_header": True,
        "columns": "c2,c4,c6,c7,c8,c9,c10,c15",
        "missing": "?",
    },
}
# Baskets, items, mean length, planted patterns and seed.
_GENERATED = {
    "generated-clusters": (50_000, 600, 12, 150, 71),
    "generated-small": (7_500, 120, 5, 90, 72),
}
_PURE, _VERTICAL = {"delta": 0}, {"layout": "vertical", "parties": 2}


@dataclass(frozen=True)
class Case:
    data: str
    threshold: int | str
    options: dict[str, Any] = field(default_factory=dict)
    least_f_score: float = 0
    table: str = "Data that guided the design"

    def __call__(self, settings: Settings) -> Iterator[Row]:
        if self.data in _GENERATED:
            source = baskets = generate(*_GENERATED[self.data])
            reading = {}
        else:
            source, reading = settings.public(self.data), _READINGS.get(self.data, {})
            baskets = read(source, parse(Reading, reading)).baskets
        if "person" not in self.options:
            source, reading = baskets, {}
        truth = Truth(baskets, self.threshold)
        job = {"epsilon": 1, "catalogue": baskets.names, **truth.wanted, **reading, **self.options}
        mine = veilmine.simulate if "parties" in job else veilmine.mine
        score = mean([truth.score(mine(source, **job)) for _ in range(settings.repeats)])

        cells = {"Data": f"{self.data}, {'top ' * isinstance(self.threshold, int)}{self.threshold}"}
        cells["Options"] = ", ".join(f"{key} {value}" for key, value in self.options.items())
        cells["F-score"] = f"{score.f_score:.3f}"
        is_met = score.f_score >= self.least_f_score
        for what in ("counts", "lifts", "total"):
            covered, width = getattr(score, f"{what}_covered"), score.width(what)
            cells[what.title()] = "" if math.isnan(covered) else f"{covered:.0%}, {width:.1f}×"
            # One total a run is too few to judge by.
            is_met &= what == "total" or not (covered < 0.9 or width > 3)
        cells["Total off by"] = f"{math.sqrt(score.total_square) / len(baskets):.1%}"
        cells["False (said)"] = f"{score.false:.0f} ({score.expected_false:.0f})"
        cells["Missed (said)"] = f"{score.missed:.0f} ({score.expected_missed:.0f})"
        target = "≥ 90%, ≤ 3×" + f", F ≥ {self.least_f_score}" * bool(self.least_f_score)
        yield Row(cells, target, is_met, self.table)


def _unseen(data: str, threshold: int | str, **options: Any) -> Case:
    return Case(data, threshold, options, table="Data that played no part in it")


CASES = {
    "retail": Case("retail.dat", "0.54%", {"parties": 3}, 0.98),
    "retail-pure": Case("retail.dat", "0.54%", _PURE, 0.94),
    "bms2": Case("bms2.dat.gz", "0.5%", least_f_score=0.88),
    "bms2-pure": Case("bms2.dat.gz", "1%", _PURE),
    "T10I4D100K-pure": Case("T10I4D100K.dat", "1%", _PURE),
    "mushroom": Case("mushroom.dat", "40%"),
    "chess": Case("chess.dat", "90%"),
    "members": Case("Groceries_dataset.csv", "5%", {"person": "Member_number"}, 0.9),
    "customers": Case("online-retail.csv.gz", "2%", {"person": "CustomerID"}),
    "customers-10": Case("online-retail.csv.gz", "2%", {"person": "CustomerID", "epsilon": 10}),
    "customers-100": Case("online-retail.csv.gz", "2%", {"person": "CustomerID", "epsilon": 100}),
    "groceries-top": Case("groceries.csv", 100, _PURE),
    "groceries-top-truncation": Case("groceries.csv", 100, {"mechanism": "truncation"}),
    "retail-vertical": Case("retail.dat", "1%", _VERTICAL),
    "T10I4D100K": _unseen("T10I4D100K.dat", "0.75%"),
    "adult": _unseen("adult.data", "10%"),
    "adult-pure": _unseen("adult.data", "10%", delta=0),
    "adult-vertical": _unseen("adult.data", "10%", **_VERTICAL),
    "BreadBasket": _unseen("BreadBasket_DMS.csv", "1%"),
    "clusters": _unseen("generated-clusters", "2%"),
    "small-top": _unseen("generated-small", 100, delta=0),
    "small-top-truncation": _unseen("generated-small", 100, mechanism="truncation"),
    "small-top-vertical": _unseen("generated-small", 100, **_VERTICAL),
}
SUITE = Suite(CASES, quick=["small-top"], repeats=10)
