"""The basket files of a benchmark. They are made, and read into the page cache, before timing."""

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from pathlib import Path

from benchmarks.measure import measure


@dataclass(frozen=True)
class Job:
    """What every contestant of a case mines. Rules are at the default confidence, 0.5."""

    data: Path
    min_support: str  # a decimal, kept as text so that it stays exact

    @cached_property
    def transactions(self) -> int:
        return sum(1 for _ in _lines(self.data))

    @property
    def min_count(self) -> int:
        return math.ceil(Fraction(self.min_support) * self.transactions)


def repeated(source: Path, times: int, folder: Path) -> Path:
    target = folder / f"{source.stem}-x{times}{source.suffix}"
    with target.open("w", encoding="utf-8") as file:
        for _ in range(times):
            file.writelines(_lines(source))
    return target


def generated(veilmine: Path, baskets: int, items: int, seed: int, folder: Path) -> Path:
    target = folder / f"generated-{seed}.dat"
    shape = ["--baskets", str(baskets), "--items", str(items), "--seed", str(seed)]
    measure([[veilmine, "generate", *shape, "--out", target]])
    return target


def split_rows(source: Path, parties: int, folder: Path) -> list[Path]:
    """Deal the baskets round-robin into one file per party."""
    shares = [folder / f"party-{index + 1}{source.suffix}" for index in range(parties)]
    for index, share in enumerate(shares):
        with share.open("w", encoding="utf-8") as file:
            file.writelines(islice(_lines(source), index, None, parties))
    return shares


def catalogue(source: Path, folder: Path) -> Path:
    """List the file's items, one a line."""
    lines = _lines(source)
    baskets = csv.reader(lines) if source.suffix == ".csv" else map(str.split, lines)
    names = {item.strip() for basket in baskets for item in basket} - {""}
    target = folder / "catalogue.txt"
    target.write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8")
    return target


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8") as file:
        yield from (line.rstrip("\n") + "\n" for line in file if line.strip())
