"""The command line of a set of cases."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks import report
from benchmarks.cases import Case, run_case
from benchmarks.contestants import VEILMINE


def main(cases: Sequence[Case], description: str | None) -> int:
    """Print the table. The status is 1 if a contestant failed or a target was missed."""
    names = [case.name for case in cases]
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="DIR", help="folder of the public basket files")
    add(
        "--peers",
        type=Path,
        default=Path(".venv-peers/bin/python"),
        metavar="PYTHON",
        help="interpreter that has benchmarks/requirements.txt (default: %(default)s)",
    )
    add("--only", action="append", choices=names, metavar="CASE", help="any of: %(choices)s")
    add("--repeats", type=int, default=3, metavar="N", help="runs of each (default: %(default)s)")
    args = parser.parse_args()

    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not args.data.is_dir():
        parser.error(f"--data: {args.data} is not a folder")
    if not args.peers.is_file():
        parser.error(f"no {args.peers}: see benchmarks/requirements.txt, or give --peers")
    if not VEILMINE.is_file():
        parser.error(f"no {VEILMINE}: run `make setup`, then use .venv/bin/python")

    rows: list[report.Row] = []
    for case in cases:
        if case.name in (args.only or names):
            rows += report.compare(case, run_case(case, args.data, args.peers, args.repeats))
    print(report.markdown(rows, args.repeats))
    return 0 if all(row.met for row in rows) else 1
