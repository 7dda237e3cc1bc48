"""Progress on stderr and the summary on stdout."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

import click

from veilmine.core.log import Relay, log, printable
from veilmine.core.meter import Phase, Progress
from veilmine.results.report.wording import (
    chance,
    counted,
    coverage,
    exactness,
    headline,
    hints,
    ratio,
    reliability,
    size,
    standing_out,
)

if TYPE_CHECKING:
    from rich.status import Status

    from veilmine.results.findings import Rule
    from veilmine.results.result import Result

_BEST = 10


@contextmanager
def progress(quiet: bool) -> Iterator[Progress]:
    """A line for each finished phase and, on a terminal, a spinner for the one under way."""
    with ExitStack() as cleanup:
        # Rich loads at the first report, when a simulation's caller has nothing else to do.
        @cache
        def spinner() -> "Status":
            from rich.console import Console

            console = Console(stderr=True, highlight=False, soft_wrap=True)
            return cleanup.enter_context(console.status(""))

        def report(phase: Phase) -> None:
            from rich.text import Text

            if quiet:  # the summary needs it all the same
                import_module("rich.table")
                return
            show = spinner().console.print if phase.done else spinner().update
            show(Text(printable(_line(phase))))  # a federation's coordinator names the phases

        handler = Relay(
            lambda line: spinner().console.print(printable(line), markup=False, emoji=False)
        )
        log.setLevel(logging.WARNING if quiet else logging.INFO)
        log.addHandler(handler)
        cleanup.callback(log.removeHandler, handler)
        yield report


def _line(phase: Phase) -> str:
    facts = []
    if phase.candidates is not None:
        facts.append(counted(phase.candidates, "candidate"))
    if phase.frequent is not None:
        facts.append(f"{phase.frequent:,} frequent")
    if phase.rounds:
        facts.append(counted(phase.rounds, "round"))
    if phase.bytes:
        facts.append(size(phase.bytes))
    if phase.seconds is not None:
        facts.append(f"{phase.seconds:.2f} s")
    return f"{phase.name:<9} {', '.join(facts)}"


def summarise(result: "Result") -> None:
    cost = result.cost
    for reading in dict.fromkeys(result.readings):
        click.echo(f"Read as: {printable(reading)}.")
    click.echo(headline(result))
    click.echo(printable(exactness(result)))
    for sentence in (*reliability(result), *coverage(result)):
        click.echo(sentence)
    if result.job.untrusted_coordinator:
        click.echo("The coordinator was not trusted, and only relayed.")
    if cost.seconds is not None:
        traffic = f", {size(cost.bytes)} in {cost.rounds:,} rounds" if cost.bytes else ""
        click.echo(f"Took {cost.seconds:.2f} s{traffic}.")
    for sentence in standing_out(result):
        click.echo(sentence)
    leading, is_ranked = (
        result.shortlist[:_BEST],
        result.job.top_rules or result.job.sort_by != "lift",
    )
    best = result.rules[: _BEST // 2 if leading and not is_ranked else _BEST]
    if leading:
        rows = [(*_rule(it), _estimate(it, "relative_risk"), chance(it.q_value)) for it in leading]
        table(["Short list", "Count", "Confidence", "Relative risk (95% interval)", "q"], rows)
        if more := len(result.shortlist) - len(leading):
            click.echo(f"The short list has {more} more, which report.html and run.json show.")
    if best:
        _best(best, result.job.sort_by)
    elif result.itemsets and not leading:
        common = [
            (side(i.items), f"{i.count:,}", f"{i.support:.2%}") for i in result.itemsets[:_BEST]
        ]
        table(["Commonest itemsets", "Count", "Support"], common)
    if owners := result.owners:
        shown = {item for it in (*leading, *best) for item in (*it.antecedent, *it.consequent)}
        for party in sorted({owners[item] for item in shown}):
            owned = sorted(item for item in shown if owners[item] == party)
            click.echo(printable(f"Held by {party}: {', '.join(owned)}."))
    for hint in hints(result):
        click.echo(printable(hint))


def _best(rules: Sequence["Rule"], measure: str) -> None:
    lift = "Lift" if rules[0].lift_low is None else "Lift (95% interval)"
    headings = [f"Best rules by {measure}", "Count", "Confidence", "Support", lift, "q"]
    rows = [
        [*_rule(it), f"{it.support:.2%}", _estimate(it, "lift"), chance(it.q_value)] for it in rules
    ]
    if measure not in ("count", "confidence", "support", "lift", "q_value"):
        headings.append(measure)
        rows = [[*row, f"{getattr(it, measure):.3g}"] for row, it in zip(rows, rules, strict=True)]
    table(headings, rows)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """All columns but the first hold figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (
        Column(heading, justify="right", no_wrap=True) if at else Column(heading, overflow="fold")
        for at, heading in enumerate(headings)
    )
    grid = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:  # as Text, a name is never read as markup
        grid.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 120).print(grid)


def listing(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A line for each row. Rich would take seconds to lay out years of jobs."""
    lines = [list(map(printable, row)) for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, it, widths)).rstrip() for it in lines))


def _rule(rule: "Rule") -> tuple[str, str, str]:
    return arrow(rule.antecedent, rule.consequent), f"{rule.count:,}", f"{rule.confidence:.1%}"


def _estimate(rule: "Rule", measure: str) -> str:
    value, low, high = (getattr(rule, measure + end) for end in ("", "_low", "_high"))
    return ratio(value) + ("" if low is None else f" ({ratio(low)} to {ratio(high)})")


def arrow(antecedent: Sequence[str], consequent: Sequence[str]) -> str:
    return f"{side(antecedent)} -> {side(consequent)}"


def side(items: Sequence[str]) -> str:
    return "{" + printable(", ".join(items)) + "}"
