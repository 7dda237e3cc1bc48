"""Jobs on links of 50 ms and 100 Mbit/s, under both kinds of trust."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from benchmarks.harness.contestants import (
    MINE,
    SIMULATE,
    VERTICAL,
    WITH_CATALOGUE,
    Contestant,
    simulate,
)
from benchmarks.harness.inputs import Source, generated, public, repeated
from benchmarks.harness.long_tables import cut
from benchmarks.harness.race import Outcome, Race
from benchmarks.harness.suite import Row, Settings, Suite

SLOW = "--latency", "50", "--bandwidth", "100"
RETAIL, BMS2 = public("retail.dat"), public("bms2.dat.gz")
UNTRUSTED_FACTORS = {"Rounds": 2, "Wall s": 3}  # and it has no target for bytes


@dataclass(frozen=True)
class Case:
    name: str
    data: Source
    min_support: str
    subject: Contestant
    limits: dict[str, float]  # by column, with an independent coordinator
    top_k: int | None = None  # which takes the place of `min_support`
    needs_dealer: bool = False

    def __call__(self, settings: Settings) -> Iterator[Row]:
        dealt = self._asking(self.subject).plus(*SLOW)
        untrusted = [] if self.needs_dealer else [dealt.plus("--untrusted-coordinator")]
        beside = [self._asking(MINE), *untrusted]  # the first gives the right answer
        outcomes = Race(self.name, self.data, self.min_support, dealt, beside=beside).run(settings)
        yield _row(self.name, "independent", outcomes[dealt], self.limits)
        wider = {
            it: n * self.limits[it] for it, n in UNTRUSTED_FACTORS.items() if it in self.limits
        }
        for who in untrusted:
            yield _row("", "untrusted", outcomes[who], wider)

    def _asking(self, who: Contestant) -> Contestant:
        swaps = (
            {"--min-support": "--top-k", self.min_support: str(self.top_k)} if self.top_k else {}
        )
        return replace(
            who,
            commands=lambda run: [[swaps.get(it, it) for it in line] for line in who.commands(run)],
        )


def _row(name: str, trust: str, it: Outcome, limits: dict[str, float]) -> Row:
    figures = {"Wall s": it.wall, "CPU s": it.cpu, "Rounds": it.rounds, "MB": it.bytes / 1e6}
    target = "; ".join(f"{column} ≤ {most:,g}" for column, most in limits.items())
    met = all(figures[column] <= most for column, most in limits.items())
    return Row({"Case": name, "Coordinator": trust, **figures}, target, met)


CASES = [
    Case("retail-0.5", RETAIL, "0.005", SIMULATE, {"Rounds": 28, "Wall s": 1.8}),
    Case(
        "retail-top-100",
        RETAIL,
        "0.001",
        SIMULATE,
        {"Rounds": 120, "Wall s": 7},
        top_k=100,
    ),
    Case("retail-0.1", RETAIL, "0.001", SIMULATE, {"MB": 70}),
    Case("vertical-retail", cut(RETAIL, 2, "0.9"), "0.005", VERTICAL, {"MB": 130, "Wall s": 9}),
    Case("vertical-bms2", cut(BMS2, 2, "0.9"), "0.002", VERTICAL, {"MB": 300}),
    Case(
        "vertical-dense",
        cut(repeated("chess.dat", 20), 3),
        "0.75",
        VERTICAL,
        {"MB": 1447},
        needs_dealer=True,
    ),
    Case(
        "vertical-million-rows",
        cut(generated(1_000_000, items=130, seed=1), 2),
        "0.01",
        VERTICAL,
        {"MB": 1500},
    ),
    Case("generated", generated(20_000, 1_000, seed=1), "0.01", SIMULATE, {}),
]

QUEST = public("T10I4D100K.dat")
FEATURES = {
    "exact": (QUEST, SIMULATE),
    "catalogue": (QUEST, WITH_CATALOGUE),
    "fdm": (QUEST, SIMULATE.plus("--protocol", "fdm")),
    "sum": (QUEST, SIMULATE.plus("--protocol", "sum")),
    "two-parties": (QUEST, simulate(parties=2)),
    "ten-parties": (QUEST, simulate(parties=10)),
    "private": (QUEST, SIMULATE.private("1")),
    "private-catalogue": (QUEST, WITH_CATALOGUE.private("1")),
    "vertical": (cut(QUEST, 2), VERTICAL),
    "private-vertical": (cut(QUEST, 2), VERTICAL.private("4")),
}


def feature(name: str, settings: Settings) -> Iterator[Row]:
    data, subject = FEATURES[name]
    trusts = {"independent": subject, "untrusted": subject.plus("--untrusted-coordinator")}
    beside = [*trusts.values(), *(it.plus(*SLOW) for it in trusts.values())]
    outcomes = list(Race(name, data, "0.0075", MINE, beside=beside).run(settings).values())
    for trust, near, far in zip(trusts, outcomes[:2], outcomes[2:4], strict=True):
        cells = {"Job": name, "Coordinator": trust, "Loopback s": near.wall, "Slow s": far.wall}
        cells |= {"Rounds": far.rounds or "", "MB": far.bytes / 1e6 or ""}
        yield Row(cells, table="Each kind of job")


SUITE = Suite(
    {it.name: it for it in CASES} | {it: partial(feature, it) for it in FEATURES},
    quick=["generated"],
    repeats=1,
)
