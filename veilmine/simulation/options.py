"""What a simulation does to its links."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from veilmine.core.options import number, option, path_of


@dataclass(frozen=True)
class Network:
    latency: Fraction = option(
        number("from 0 to 10000 milliseconds", lambda x: 0 <= x <= 10_000),
        "Round-trip time between each party and the coordinator.",
        Fraction(0),
        "MS",
    )
    bandwidth: Fraction | None = option(
        number("from 0.001 to 1000000 Mbit/s", lambda x: 1 <= x * 1000 <= 10**9),
        "Megabits a second on each of those links, each way.  [default: no limit]",
        metavar="MBIT",
    )
    record: Path | None = option(
        path_of("folder"), "Folder to write each member's view to, secrets included.", metavar="DIR"
    )
