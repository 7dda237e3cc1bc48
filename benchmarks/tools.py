"""Time the commands that mine nothing, each beside a Python loop that reads the same baskets.

Run it from the repository's root.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from benchmarks.inputs import VEILMINE

_LOOP = "import sys; print(sum(len(line.split()) for line in open(sys.argv[1])))"
_IMPORTS = {
    "numpy and Polars": "numpy, polars",
    "and gRPC": "numpy, polars, grpc, cryptography.x509",
}


def timed(*command: str | Path) -> tuple[float, str]:
    started = time.perf_counter()
    output = subprocess.check_output(command, text=True)
    return time.perf_counter() - started, output


def _baskets(files: Iterable[Path]) -> list[list[str]]:
    return sorted(sorted(line.split()) for it in files for line in it.read_text().splitlines())


def row(baskets: int, folder: Path) -> list[float]:
    file, parts = folder / "baskets.dat", folder / "parts"
    generate, _ = timed(VEILMINE, "generate", "--baskets", str(baskets), "--out", file)
    split, _ = timed(VEILMINE, "split", file, "--out", parts)
    inspect, shown = timed(VEILMINE, "inspect", file)
    whole = _baskets([file])
    if len(whole) != baskets or _baskets(parts.glob("*.dat")) != whole:
        sys.exit("The generated file or its parts do not hold the baskets asked for.")
    if f"{baskets:,}" not in shown:
        sys.exit("`inspect` does not give the number of baskets.")
    return [timed(sys.executable, "-c", _LOOP, file)[0], generate, split, inspect]


def main() -> None:
    print("| Baskets | Loop | `generate` | `split` | `inspect` |\n|--:|--:|--:|--:|--:|")
    for baskets in (10_000, 500_000):
        with tempfile.TemporaryDirectory() as folder:
            cells = " | ".join(f"{it:.2f}" for it in row(baskets, Path(folder)))
        print(f"| {baskets:,} | {cells} |")
    for name, modules in _IMPORTS.items():
        print(f"Importing {name}: {timed(sys.executable, '-c', f'import {modules}')[0]:.2f} s")


if __name__ == "__main__":
    main()
