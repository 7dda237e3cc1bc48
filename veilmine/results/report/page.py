"""`report.html` and the notebook's cell. Python fills in the words; the browser draws the charts.

The files are read on import, which a simulation's caller does while it waits for the rounds.
"""

import re
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from minijinja import Environment

from veilmine.core.version import VERSION
from veilmine.results.findings import Findings
from veilmine.results.keywords import for_caller
from veilmine.results.report import wording
from veilmine.results.report.extract import MAX_NAME, extract, legible, parties
from veilmine.results.report.statement import statement

_BEST = 10
_DATA = '<script type="application/json" id="data">'
_OWN_SCRIPTS = ("data", "filters", "download", "table", "charts", "main")


def _read(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


_SCRIPT = "\n".join(
    [
        f"/*! D3\n{_read('d3/LICENSE')}*/",
        _read("d3/d3.min.js"),
        *(_read(f"static/{name}.js") for name in _OWN_SCRIPTS),
    ]
)
_ASSETS = {
    "script": _SCRIPT,
    "script_hash": b64encode(sha256(_SCRIPT.encode()).digest()).decode(),
    "style": _read("static/page.css"),
}
_TEMPLATES = Environment(  # escapes every value, since the names end in .html
    loader=lambda name: _read(f"templates/{name}"),
    filters={
        "percent": wording.percent,
        "size": wording.size,
        "legible": legible,
        "number": "{:,}".format,
        "decimal": wording.decimal,
        "ratio": wording.ratio,
        "chance": wording.chance,
        "around_flags": re.compile(r"(?<= )(--[a-z-]{2,20}(?: outer| persons)?)").split,
    },
    undefined_behavior="strict",
    trim_blocks=True,
    lstrip_blocks=True,
)


def page(result: Findings) -> str:
    cost, shortlist = result.publishable_cost, result.shortlist[:]
    taken = extract(result)
    html = _TEMPLATES.render_template(
        "page.html",
        **_ASSETS,
        **_facts(result),
        title=_title(result),
        date=result.date and f"{result.date.day} {result.date:%B %Y}",
        shortlist=[rule._asdict() for rule in shortlist],
        is_unjudged=result.is_partial or result.lacks_errors,
        unconfident=sum(rule.confidence < float(result.job.min_confidence) for rule in shortlist),
        statement=vars(statement(result)),
        extract=vars(taken) | {"json": None},
        max_name=MAX_NAME,
        parties=parties(result),
        settings=list(_settings(result)),
        untimed=cost.seconds is None,
        phases=list(map(vars, cost.phases)),
        longest=max((phase.seconds or 0 for phase in cost.phases), default=0),
        seconds=cost.seconds,
        bytes=cost.bytes,
        rounds=sum(phase.rounds for phase in cost.phases),
        version=VERSION,
    )
    # The template engine would copy these megabytes several times over.
    return html.replace(_DATA, _DATA + taken.json, 1)


def cell(result: Findings) -> str:
    """Without scripts or style sheets, which notebooks strip."""
    facts = _facts(result)
    for name in ("hints", "coverage", "standing_out"):
        facts[name] = list(map(for_caller, facts[name]))
    listed = result.shortlist or result.rules or result.itemsets
    return _TEMPLATES.render_template(
        "cell.html",
        **facts,
        rows=[row._asdict() for row in listed[:_BEST]],
        listed=len(listed),
        is_short=bool(result.shortlist),
    )


def _title(result: Findings) -> str:
    """Only a federation gives its jobs ids. Any other is known by what it counted."""
    job_id = result.roster.job_id
    return f"Job {job_id}" if job_id else wording.source(result).capitalize()


def _facts(result: Findings) -> dict[str, Any]:
    return {
        "headline": wording.headline(result),
        "exactness": wording.exactness(result),
        "reliability": list(wording.reliability(result)),
        "hints": list(wording.hints(result)),
        "coverage": list(wording.coverage(result)),
        "standing_out": list(wording.standing_out(result)),
        "noun": result.noun,
        "noisy": bool(result.privacy),
        "intervals": result.has_intervals,
        "local": bool(result.guarantee),
        "transactions": result.transactions,
        "min_count": result.min_count,
        "rules": len(result.rules),
        "itemsets": len(result.itemsets),
    }


def _settings(result: Findings) -> Iterator[tuple[str, str]]:
    """Lists of items are counted, not named: they may hold names that the release does not."""
    job = result.job
    threshold = (
        f"{wording.held_by(result)} at least {wording.counted(result.min_count, result.noun)}"
    )
    if job.min_support:
        threshold += f" ({float(job.min_support * 100):g}%)"
    yield "Itemsets", f"the {job.top_k:,} commonest, {threshold}" if job.top_k else threshold
    rules = f"confidence of at least {float(job.min_confidence * 100):g}%"
    if job.min_lift:
        rules += f", lift of at least {float(job.min_lift):g}"
    if job.max_q:
        rules += f", q-value of at most {float(job.max_q):g}"
    if job.top_rules:
        rules += f"; the best {job.top_rules:,}"
    if job.top_rules or job.sort_by != "lift":
        rules += f"{'' if job.top_rules else '; sorted'} by {job.sort_by.replace('_', ' ')}"
    yield "Rules", "not asked for" if job.no_rules else rules
    filters = {
        f"at most {job.max_length} items in an itemset": job.max_length,
        f"at most {job.max_consequent} on a rule's right": job.max_consequent,
        f"a catalogue of {wording.counted(len(job.catalogue or ()), 'item')}": job.catalogue,
        f"{wording.counted(len(job.exclude), 'item')} excluded": job.exclude,
        "chosen items on the left": job.antecedent,
        "chosen items on the right": job.consequent,
        "only chosen items on the left": job.only_antecedent,
        "only chosen items on the right": job.only_consequent,
        f"a fixed list of {wording.counted(len(job.itemsets or ()), 'itemset')}": job.itemsets,
        "rules that span parties": job.cross_party,
        "closed itemsets": job.closed,
        "maximal itemsets": job.maximal,
        "no redundant rules": job.prune_redundant,
    }
    if narrowed := "; ".join(words for words, given in filters.items() if given):
        yield "Narrowed to", narrowed
    if job.groups:
        yield "Groups", "mined along with their items"
    yield "Method", wording.exactness(result)
    if job.mechanism != "auto":
        yield "Private miner", job.mechanism
