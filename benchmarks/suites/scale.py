"""More rows, more parties, more latency and denser data."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import inputs
from benchmarks.harness.check import Totals
from benchmarks.harness.contestants import (
    MINE,
    MLXTEND,
    SIMULATE,
    SIMULATE_FILES,
    Contestant,
    simulate,
)
from benchmarks.harness.race import Race, by_name
from benchmarks.harness.suite import Row, Settings, Suite

MOST_GROWTH = 12  # of time and memory, for ten times the rows
MOST_MB = 1500
LATENCY = 0.05
MOST_ROUND_TRIPS = 100

VERTICAL = simulate(parties=2).plus("--layout", "vertical")
SLOW = SIMULATE.plus("--latency", f"{1000 * LATENCY:g}")


def _retail(name: str, times: int, subject: Contestant, *beside: Contestant) -> Race:
    """Repeating the file multiplies every count, so the answer is known at any size."""
    data, known = inputs.repeated("retail.dat", times), Totals(580, 717_785 * times, 438)
    return Race(name, data, "0.005", subject, beside=beside, max_mb=MOST_MB, known=known)


def tenfold(times: int, contestants: list[Contestant], settings: Settings) -> Iterator[Row]:
    small, large = (_retail(f"retail-x{it}", it, *contestants) for it in (times, 10 * times))
    before, after = small.run(settings), large.run(settings)
    yield from (*small.rows(before), *large.rows(after))
    for who in contestants:
        time, memory = after[who].wall / before[who].wall, after[who].peak_mb / before[who].peak_mb
        cells = {"Contestant": who.name, "Time": f"{time:.1f}×", "Memory": f"{memory:.1f}×"}
        met = max(time, memory) <= MOST_GROWTH
        yield Row(cells, f"≤ {MOST_GROWTH}×", met, "Ten times the rows")


def latency(settings: Settings) -> Iterator[Row]:
    race = _retail("latency", 1, SIMULATE, SLOW)
    yield from race.rows(outcomes := race.run(settings))
    slow = outcomes[SLOW]
    for name, value, most in (
        ("Round trips in run.json", slow.rounds, MOST_ROUND_TRIPS),
        ("By the added time", (slow.wall - outcomes[SIMULATE].wall) / LATENCY, MOST_ROUND_TRIPS),
        ("Seconds", slow.wall, 2 * slow.rounds * LATENCY),
    ):
        yield Row({"Figure": name, "Value": value}, f"≤ {most:g}", value <= most, "Latency")


CASES = {
    "horizontal": partial(tenfold, 12, [SIMULATE, SIMULATE_FILES]),
    "private": partial(tenfold, 6, [SIMULATE.private("1"), MINE]),
    "vertical": partial(tenfold, 2, [VERTICAL]),
    "vertical-untrusted": partial(tenfold, 1, [VERTICAL.plus("--untrusted-coordinator")]),
    "latency": latency,
} | by_name(
    _retail("100-parties", 1, simulate(parties=100)),
    Race(
        "dense",
        data=inputs.public("mushroom.dat"),
        min_support="0.1",
        subject=SIMULATE.plus("--no-rules"),
        speedups={MLXTEND.plus("--no-rules"): 1},
        known=Totals(574_431, 578_184_444, 0),
    ),
)
SUITE = Suite(CASES, quick=["latency"], repeats=1)
