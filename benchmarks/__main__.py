"""Run a suite and hold it to its targets. With no suite named, list them."""

import argparse
import ast
import os
import pkgutil
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import page
from benchmarks.harness.suite import Settings

SUITES = {it.name.replace("_", "-"): it.name for it in pkgutil.iter_modules(suites.__path__)}
RESULTS = Path(__file__).with_name("results")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, at least 1")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add, data = parser.add_argument, os.environ.get("VEILMINE_DATA")
    add("suite", nargs="?", choices=SUITES, metavar="SUITE")
    add("--data", type=Path, default=data, metavar="DIR", help="default: $VEILMINE_DATA")
    add("--only", nargs="+", action="extend", metavar="CASE", help="run these cases alone")
    add("--list", action="store_true", help="name the suite's cases")
    add("--repeats", type=_positive, metavar="N", help="default: the suite's own")
    add("--quick", action="store_true", help="run the smallest form once, ignoring targets")
    add("--keep", type=Path, metavar="DIR", help="save the accuracy trials here, and resume")
    for name in ("peers", "spu"):
        python = f".venv-{name}/bin/python"
        add(f"--{name}", type=Path, default=python, metavar="PYTHON", help=f"default: {python}")
    return parser


def _summary(module: str) -> str:
    """Read without importing, since some suites need optional packages."""
    source = Path(find_spec(f"benchmarks.suites.{module}").origin).read_text(encoding="utf-8")
    return ast.get_docstring(ast.parse(source)).partition("\n")[0]


def main(arguments: list[str] | None = None) -> int:
    """The status is 1 if a case failed or a target was missed."""
    parser = _parser()
    args = parser.parse_args(arguments)
    if not args.suite:
        print(*(f"{name:<14}{_summary(module)}" for name, module in SUITES.items()), sep="\n")
        return 0
    # These override OpenBLAS's own detection of the processor, which users would get.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    # The inputs have only just been written, and veilmine would wait until they are at rest.
    os.environ["VEILMINE_QUIET_SECONDS"] = "0"
    suite = import_module(f"benchmarks.suites.{SUITES[args.suite]}").SUITE
    if args.list:
        print(*suite.cases, sep="\n")
        return 0
    if unknown := set(args.only or ()) - set(suite.cases):
        parser.error(f"no case {min(unknown)}; {args.suite} has {', '.join(suite.cases)}")

    repeats = args.repeats or (1 if args.quick else suite.repeats)
    settings = Settings(args.data, args.peers, args.spu, repeats, args.quick, args.keep)
    rows, failed = suite.run(args.only or (suite.quick if args.quick else suite.cases), settings)

    command = [parser.prog, args.suite, *["--data DIR"] * bool(args.data), f"--repeats {repeats}"]
    command += ["--only", *args.only] if args.only else []
    measured = page.measured(" ".join(command + ["--quick"] * args.quick), rows)
    print(measured)
    target = RESULTS / f"{args.suite}.md"
    if failed:
        print(f"Failed: {', '.join(failed)}. {target.name} is unchanged.", file=sys.stderr)
    elif not (args.only or args.quick):  # a part of a suite must not replace the whole
        page.replace(target, measured)
        print(f"Wrote {target}.", file=sys.stderr)
    return int(bool(failed) or not (args.quick or all(row.met for row in rows)))


if __name__ == "__main__":
    raise SystemExit(main())
