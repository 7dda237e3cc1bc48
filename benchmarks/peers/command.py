"""What the peers' commands share: their options, their input and their output."""

import argparse
import csv
import gc
import json
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path

Counts = Mapping[frozenset[str], int]


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)  # MPyC would take --out for one of its own options
    parser.add_argument("--min-count", type=int, required=True)
    parser.add_argument("--min-confidence", type=Fraction, default=Fraction(1, 2))
    return parser


def read_baskets(path: Path) -> list[list[str]]:
    """Read a basket a line: comma-separated in a .csv file, otherwise space-separated."""
    # Left on, the collector rescans the baskets again and again and finds nothing to free.
    gc.disable()
    with path.open(encoding="utf-8", newline="") as lines:
        if path.suffix == ".csv":
            return [[item.strip() for item in row if item] for row in csv.reader(lines) if row]
        return list(filter(None, map(str.split, lines)))


def write_itemsets(out: Path, counts: Counts, transactions: int) -> None:
    rows = ((_cell(items), len(items), n, n / transactions) for items, n in counts.items())
    _write(out / "itemsets.csv", "items,length,count,support", rows)


def write_rules(out: Path, rules: Iterable[Sequence]) -> None:
    """Write rules whose fields come in the order of the header."""
    header = "antecedent,consequent,count,support,confidence,lift,leverage,conviction"
    rows = ((_cell(left), _cell(right), *metrics) for left, right, *metrics in rules)
    _write(out / "rules.csv", header, rows)


def _cell(items: Iterable[str]) -> str:
    return json.dumps(sorted(items))


def _write(path: Path, header: str, rows: Iterable[Sequence]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header.split(","))
        writer.writerows(rows)
