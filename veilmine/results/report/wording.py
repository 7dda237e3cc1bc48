"""Sentences that the terminal, the notebook and the page share. Nothing heavy is imported here."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from veilmine.results.findings import Findings

_HALVES_UP = 1 + 1e-12  # Python and JavaScript would round 6.125 differently


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


def decimal(value: float) -> str:
    return f"{value * _HALVES_UP:,.2f}"


def ratio(value: float) -> str:
    return (
        "∞"
        if value == math.inf
        else decimal(value)
        if value < 100
        else f"{value * _HALVES_UP:,.0f}"
    )


def chance(value: float) -> str:
    """A p-value or a q-value."""
    return "<0.0001" if value < 1e-4 else f"{value:.2g}"


def percent(share: float) -> str:
    """Never rounded to "all" or "none"."""
    if 0.999 < share < 1:
        return "over 99.9%"
    digits = 1 - math.floor(math.log10(share * 100)) if 0 < share < 0.01 else 1
    return f"{share * 100 * _HALVES_UP:.{digits}f}".removesuffix(".0") + "%"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def held_by(result: "Findings") -> str:
    return "held by" if result.noun == "person" else "in"


def source(result: "Findings") -> str:
    if result.guarantee:  # the collector knows just how many reports came in
        return counted(result.transactions, "randomized report")
    about = "about " if result.privacy else ""
    where = "one site" if result.parties == 1 else f"{result.parties} parties"
    return f"{about}{counted(result.transactions, result.noun)} at {where}"


def headline(result: "Findings") -> str:
    found = f"{counted(len(result.itemsets), 'itemset')} and {counted(len(result.rules), 'rule')}"
    return f"{found} from {source(result)} (minimum count {result.min_count:,})."


def budget(result: "Findings") -> str | None:
    """The differential privacy of a result, if it has any."""
    privacy = result.privacy or {}
    if privacy.get("epsilon") in (None, math.inf):
        return None
    delta, unit = privacy.get("delta") or 0, privacy.get("unit") or "basket"
    return f"ε = {privacy['epsilon']:g}, δ = {delta:g} for one {unit}"


def scheme(result: "Findings") -> str:
    mechanism = (result.guarantee or {}).get("mechanism")
    return "randomized response" + (f" ({mechanism})" if mechanism else "")


def exactness(result: "Findings") -> str:
    job, spent = result.job, budget(result)
    if result.guarantee:
        promise = f"local privacy at {spent}" if spent else "it is not differentially private"
        return f"Counts are estimated from {scheme(result)}: {promise}."
    if spent:
        claimed = ", as the plug-in claims" * job.descriptor.is_plugin
        return f"Counts are noisy: {spent}{claimed}."
    if job.vertical:
        return f"Counts are exact, over the {job.join or 'inner'} join of the parties' keys."
    if result.parties > 1:
        return f"Counts are exact, by the {job.protocol or 'sealed'} protocol."
    return "Counts are exact."


def coverage(result: "Findings") -> Iterator[str]:
    """What a basket is, and whom the result covers. No file or column is named."""
    job = result.job
    if job.count == "persons":
        yield f"A person counts once, if an itemset is in one of their baskets: {_basket(result)}."
    else:
        yield f"A basket is {_basket(result)}."
    if job.population:
        yield (
            f"The result covers a population of {counted(job.population, result.noun)}, "
            "including those that are in no file."
        )
    elif result.guarantee:
        yield "The result covers those who reported, and nobody else."
    elif not job.vertical:
        yield (
            f"The result covers the {result.noun}s in the data. If others hold no item and so are "
            "missing from it, lifts are too low: give the number in all as --population."
        )
    elif job.join == "outer":
        yield (
            "The result covers the keys that any party has. Those with no item anywhere are "
            "missing, which makes lifts too low: give the number of keys in all as --population."
        )
    else:
        yield (
            "The result covers only the keys that every party has. Anyone with no row at one party "
            "is left out, which can distort lifts. For everyone, use --join outer with "
            "--population."
        )


def _basket(result: "Findings") -> str:
    if result.guarantee:
        return "one randomized report"
    if result.job.vertical:
        return "one join key, with its items at all the parties"
    # How a file was read is guessed from its rows, so a private result does not say.
    readings = () if result.privacy else result.readings
    kinds = {
        "the rows that share a key" if ", key " in it
        else "one line of a file" if it.startswith("baskets, separated")
        else "one of the lists given" if "in memory" in it
        else "one row of a table"
        for it in readings
    }  # fmt: skip
    return " or ".join(sorted(kinds)) or "one line of the data, or the rows that share a key"


def standing_out(result: "Findings") -> Iterator[str]:
    """What the short list is, or that it is empty. There is nothing to say if no rule is wanted."""
    job = result.job
    if job.no_rules or job.max_length == 1 or not result.transactions:
        return
    if result.is_partial or result.lacks_errors:
        lacking = "counts" if result.is_partial else "errors"
        yield f"The saved files lack the {lacking} for a short list. See the job's first report."
        return
    allowing = f"allowing for all that was searched{' and for the noise' * bool(result.privacy)}"
    if not (count := len(result.shortlist_ids)):
        yield f"No rule stands out from chance, {allowing}." + (
            " The rules found may be coincidences, or only repeat simpler ones."
            * bool(len(result.rule_ids))
        )
        return
    from veilmine.results.shortlist import MOST

    found = "1 rule stands" if count == 1 else f"{'At least ' * (count == MOST)}{count} rules stand"
    yield (
        f"{found} out from chance, {allowing}. {'It' if count == 1 else 'Each'} adds to its "
        "simpler forms, and is the best of its bundle of items. Any confidence will do."
    )
    if result.noun == "basket" and not result.guarantee:
        remedy = "join on the person alone" if job.vertical else "use --count persons with --person"
        yield f"That takes baskets to be independent. If one person can have many, {remedy}."


def reliability(result: "Findings") -> Iterator[str]:
    """How far a noisy result can be believed as a whole."""
    release, low, high = result.release, result.transactions_low, result.transactions_high
    if result.lacks_errors:
        yield (
            "How noisy is not known, since 0.1.0 left that out of SPMF files. So counts have no "
            "intervals, and no rule can be told from chance: every q-value is 1."
        )
    if low != high:
        yield f"The number of {result.noun}s is between {low:,} and {high:,} (95% interval)."
    false, missed = release.expected_false, release.expected_missed
    if false is None or missed is None or not (reported := int(release.itemsets.is_reported.sum())):
        return
    found = counted(reported, "itemset")
    if reported != len(result.itemsets):
        found += " found, shown or not"
    under = f"outside the top {result.job.top_k:,}" if result.job.top_k else "under the threshold"
    # What noise hid altogether left no count to estimate from.
    hidden = not result.job.top_k and (release.swamped_length or release.floor)
    yield (
        f"Of the {found}, expect about {round(false):,} to be false (truly {under}). "
        f"Expect about {round(missed):,} to be missing"
        f"{', besides those that noise hid altogether' if hidden else ''}."
    )


def hints(result: "Findings") -> Iterator[str]:
    """Why a result is empty or incomplete, and what to do about it."""
    from veilmine.core.mining.rules import unmatched

    job, found = result.job, result.release.itemsets
    if result.transactions == 0:
        unsure = ", or too small to show through the noise" if result.privacy else ""
        if not job.vertical:
            yield f"The parties hold no {result.noun}s{unsure.replace('small', 'few')}."
            return
        yield (
            f"The join is empty{unsure}. If the parties do share keys, check that --key names the "
            "same things in the same order, and whether case, leading zeros (--key-format) or "
            "dates (--date-format, --date-bucket) are written differently."
        )
        return
    length, floor = result.release.swamped_length, result.release.floor
    if length:
        remedy = "Lower --top-k" if job.top_k else "Raise the threshold"
        more = " or collect more reports"
        if not result.guarantee:  # else the noise was settled when the reports were made
            more = f", raise --epsilon, or bring more {result.noun}s"
        yield (
            f"Noise swamps the threshold for itemsets of {counted(length, 'item')} or more, so "
            f"some or all are left out, or are there by chance. {remedy}{more}."
        )
    if floor:
        remedy = "Raise" if job.catalogue else "Give a --catalogue, or raise"
        yield (
            f"Items {held_by(result)} fewer than about {floor:,} {result.noun}s could not be told "
            f"from noise. {remedy} --epsilon."
        )
    if missing := result.left_out:
        examples = "; ".join("{" + ", ".join(it) + "}" for it in missing[:3])
        yield (
            f"Left out, as under the minimum count of {result.min_count:,}: "
            f"{counted(len(missing), 'listed itemset')}, such as {examples}. run.json has them all."
        )
    if not found.is_reported.any():
        if not length and not floor and not job.itemsets:
            spelt = " Check too that the catalogue spells the items as the data does."
            yield (
                "No item was found. `veilmine inspect` shows how the data is read."
                if job.top_k
                else "No item is frequent. Lower --min-support or --min-count."
            ) + spelt * bool(job.catalogue)
    elif result.rules or job.no_rules:
        return
    elif absent := unmatched(found, job):
        name = absent[0][1]
        yield f"No rules: no frequent item is shown as {name!r}. Check its spelling and case."
    elif job.max_length == 1:
        yield "No rules: a rule needs two items. Raise --max-length."
    elif job.itemsets:
        yield "No rules: a rule needs both its sides in --itemsets too, and must pass the filters."
    elif job.top_k and found.lengths[found.is_reported].max() == 1:
        yield f"No rules: the {job.top_k:,} commonest itemsets are all single items. Raise --top-k."
    elif found.lengths[found.is_reported].max() == 1:
        yield "No rules: no two items are frequent together. Lower --min-support or --min-count."
    elif job.max_q:
        yield "No rules pass --max-q and the other filters. Relax --min-confidence or --max-q."
    else:
        yield "No rules pass the filters. Lower --min-confidence, or relax the other rule options."
