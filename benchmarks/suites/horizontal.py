"""Three parties mining exactly, beside MPyC, mlxtend and pyfim."""

from benchmarks.harness.check import Totals
from benchmarks.harness.contestants import API, MINE, MLXTEND, MPYC, PYFIM, SIMULATE, SIMULATE_FILES
from benchmarks.harness.inputs import Source, generated, public, repeated
from benchmarks.harness.race import Race, by_name
from benchmarks.harness.suite import Suite


def _plain(name: str, data: Source, support: str, known: Totals | None = None) -> Race:
    return Race(name, data, support, SIMULATE, {MLXTEND: 2}, [PYFIM], known=known)


RACES = by_name(
    Race(
        "retail-0.5",
        data=public("retail.dat"),
        min_support="0.005",
        subject=SIMULATE,
        speedups={MPYC: 8, MLXTEND: 2},
        beside=[PYFIM, SIMULATE_FILES, API, MINE],
        known=Totals(580, 717_785, 438),
    ),
    Race(
        "retail-x10-0.5",
        data=repeated("retail.dat", 10),
        min_support="0.005",
        subject=SIMULATE,
        speedups={PYFIM: 2},
        max_mb=400,
        known=Totals(580, 7_177_850, 438),
    ),
    _plain("retail-0.1", public("retail.dat"), "0.001", Totals(7_589, 1_859_296, 6_192)),
    _plain("T10I4D100K-0.5", public("T10I4D100K.dat"), "0.005", Totals(1_073, 1_257_955, 1_145)),
    _plain("groceries-0.1", public("groceries.csv"), "0.001", Totals(13_492, 339_547, 5_829)),
    _plain("generated-narrow-0.5", generated(100_000, 1_000, seed=1), "0.005"),
    _plain("generated-wide-0.25", generated(100_000, 10_000, seed=2), "0.0025"),
)
SUITE = Suite(RACES, quick=["generated-narrow-0.5"])
