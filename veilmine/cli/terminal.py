"""Progress on stderr and the summary on stdout."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

import click

from veilmine.core.log import Relay, log, printable
from veilmine.core.meter import Phase, Progress

if TYPE_CHECKING:
    from rich.status import Status

    from veilmine.result import Result

_BEST = 10


@contextmanager
def progress(quiet: bool) -> Iterator[Progress | None]:
    """A line for each finished phase and, on a terminal, a spinner for the one under way."""
    with ExitStack() as cleanup:
        # Rich loads at the first report, when a simulation's caller has nothing else to do.
        @cache
        def spinner() -> "Status":
            from rich.console import Console

            console = Console(stderr=True, highlight=False, soft_wrap=True)
            return cleanup.enter_context(console.status(""))

        def report(phase: Phase) -> None:
            show = spinner().console.print if phase.done else spinner().update
            show(_line(phase))

        handler = Relay(
            lambda line: spinner().console.print(printable(line), markup=False, emoji=False)
        )
        log.setLevel(logging.WARNING if quiet else logging.INFO)
        log.addHandler(handler)
        cleanup.callback(log.removeHandler, handler)
        yield None if quiet else report


def _line(phase: Phase) -> str:
    facts = []
    if phase.candidates is not None:
        facts.append(_counted(phase.candidates, "candidate"))
    if phase.frequent is not None:
        facts.append(f"{phase.frequent:,} frequent")
    if phase.rounds:
        facts.append(_counted(phase.rounds, "round"))
    if phase.bytes:
        facts.append(_size(phase.bytes))
    if phase.seconds is not None:
        facts.append(f"{phase.seconds:.2f} s")
    return f"{phase.name:<9} {', '.join(facts)}"


def summarise(result: "Result") -> None:
    job, cost = result.job, result.cost
    for reading in dict.fromkeys(result.readings):
        click.echo(f"Read as: {printable(reading)}.")
    where = "one site" if result.parties == 1 else f"{result.parties} parties"
    about = "about " if result.privacy else ""
    click.echo(
        f"{_counted(len(result.itemsets), 'itemset')} and {_counted(len(result.rules), 'rule')} "
        f"from {about}{_counted(result.transactions, 'basket')} at {where} "
        f"(minimum count {result.min_count:,})."
    )
    if result.privacy:
        click.echo(
            "Counts are noisy: ε = {epsilon:g}, δ = {delta:g} for one {unit}.".format(
                **result.privacy
            )
        )
    elif job.vertical:
        click.echo(f"Counts are exact, over the {job.join or 'inner'} join of the parties' keys.")
    elif result.parties > 1:
        click.echo(f"Counts are exact, by the {job.protocol or 'sealed'} protocol.")
    if cost.seconds is not None:
        traffic = f", {_size(cost.bytes)} in {cost.rounds:,} rounds" if cost.bytes else ""
        click.echo(f"Took {cost.seconds:.2f} s{traffic}.")
    if result.rules:
        rows = [
            (f"{_side(r.antecedent)} -> {_side(r.consequent)}", f"{r.count:,}", f"{r.support:.2%}",
             f"{r.confidence:.1%}", f"{r.lift:.2f}")
            for r in result.rules[:_BEST]
        ]  # fmt: skip
        table(["Best rules", "Count", "Support", "Confidence", "Lift"], rows)
    elif result.itemsets:
        common = [
            (_side(i.items), f"{i.count:,}", f"{i.support:.2%}") for i in result.itemsets[:_BEST]
        ]
        table(["Commonest itemsets", "Count", "Support"], common)
    if result.owners:
        shown = {item for r in result.rules[:_BEST] for item in (*r.antecedent, *r.consequent)}
        for party in sorted({result.owners[item] for item in shown}):
            owned = sorted(item for item in shown if result.owners[item] == party)
            click.echo(f"Held by {party}: {printable(', '.join(owned))}.")
    for hint in _hints(result):
        click.echo(printable(hint))


def _hints(result: "Result") -> Iterator[str]:
    job, found = result.job, result.release.itemsets
    if result.transactions == 0:
        unsure = ", or too small to show through the noise" if result.privacy else ""
        yield (
            f"The join is empty{unsure}. If the parties do share keys, check that --key names the "
            "same things in the same order, and whether case, leading zeros (--key-format) or "
            "dates (--date-format, --date-bucket) are written differently."
        )
        return
    length, floor = result.release.swamped_length, result.release.floor
    if length:
        remedy = "Lower --top-k" if job.top_k else "Raise the threshold"
        yield (
            f"Noise swamps the threshold for itemsets of {_counted(length, 'item')} or more, so "
            f"some or all are left out. {remedy}, raise --epsilon, or bring more baskets."
        )
    if floor:
        remedy = "Raise" if job.catalogue else "Give a --catalogue, or raise"
        yield (
            f"Items in fewer than about {floor:,} baskets could not be told from noise. "
            f"{remedy} --epsilon."
        )
    if not found.is_reported.any():
        if not length and not floor:
            yield "No item is frequent. Lower --min-support or --min-count."
    elif result.rules or job.no_rules:
        return
    elif absent := [name for name in (*job.antecedent, *job.consequent) if name not in found.names]:
        yield f"No rules: {absent[0]!r} is not a frequent item. Check its spelling and case."
    elif job.max_length == 1:
        yield "No rules: a rule needs two items. Raise --max-length."
    elif found.lengths[found.is_reported].max() == 1:
        yield "No rules: no two items are frequent together. Lower --min-support or --min-count."
    else:
        yield "No rules pass the filters. Lower --min-confidence, or relax the other rule options."


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], numbers: bool = True) -> None:
    """With `numbers`, all columns but the first hold figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (
        Column(heading, justify="right", no_wrap=True)
        if at and numbers
        else Column(heading, overflow="fold")
        for at, heading in enumerate(headings)
    )
    grid = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        grid.add_row(
            *(Text(printable(cell)) for cell in row)
        )  # as Text, a name is never read as markup
    Console(width=None if sys.stdout.isatty() else 120).print(grid)


def _side(items: Sequence[str]) -> str:
    return "{" + printable(", ".join(items)) + "}"


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"
