"""`hide`, for Python callers and the command line alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from veilmine.core.data.options import Reading
from veilmine.core.data.reading import reader
from veilmine.core.data.reading.sources import expanded, is_path, side_tables
from veilmine.core.errors import InputError
from veilmine.core.hiding.effects import side_effects
from veilmine.core.hiding.options import (
    MOST_PATTERNS,
    RECONSTRUCTION,
    THRESHOLDS,
    Hiding,
    Pattern,
    check_request,
    thresholds,
)
from veilmine.core.hiding.sanitize import Outcome, sanitize
from veilmine.core.jobs.job import Job
from veilmine.core.meter import Meter, Progress
from veilmine.core.options import Where, declared, parse
from veilmine.core.version import VERSION
from veilmine.hiding.file_format import FileFormat, read_with_keys
from veilmine.hiding.rules_file import read_patterns
from veilmine.results.keywords import public
from veilmine.results.staging import checked_output, staged, write_json

FORMAT_VERSION = 1
REPORT = "side_effects.json"


@dataclass(frozen=True, eq=False, repr=False)
class Sanitized:
    """A database that has been mined again, and shows none of the sensitive rules."""

    _outcome: Outcome
    _format: FileFormat
    _labels: Mapping[str, str]
    _inputs: Sequence[Path]
    read_as: str

    @property
    def baskets(self) -> list[list[str]]:
        """In the input's order. A blocked item is `?item`."""
        return self.alternatives[0]

    @cached_property
    def alternatives(self) -> list[list[list[str]]]:
        spelled = []
        for baskets in (database.published for database in self._outcome.databases):
            names = [baskets.names[item] for item in baskets.items.tolist()]
            spelled.append(
                [names[start:stop] for start, stop in pairwise(baskets.offsets.tolist())]
            )
        return spelled

    @property
    def files(self) -> list[str]:
        numbers = range(2, len(self._outcome.databases) + 1)
        return [f"sanitized{it}{self._format.suffix}" for it in ("", *(f"-{n}" for n in numbers))]

    @cached_property
    def side_effects(self) -> dict[str, Any]:
        """What side_effects.json holds."""
        outcome = self._outcome
        first, *others = (
            {"file": name} | side_effects(outcome, database, self._shown)
            for name, database in zip(self.files, outcome.databases, strict=True)
        )
        return {
            "format_version": FORMAT_VERSION,
            "veilmine": VERSION,
            "method": outcome.how.method,
            "transactions": len(outcome.original.certain),
            "min_count": outcome.limits.count,
            "min_confidence": float(outcome.limits.confidence),
            "margin": float(outcome.how.margin),
            "optimal": outcome.optimal,
            **first,
            "alternatives": others,
        }

    @public()
    def save(self, out: Where) -> None:
        with staged(Path(out), self._inputs) as scratch:
            _refuse_stale(Path(out), self.files)
            for name, database in zip(self.files, self._outcome.databases, strict=True):
                self._format.write(database, scratch / name)
            write_json(self.side_effects, scratch / REPORT)

    def _shown(self, items: Sequence[str]) -> list[str]:
        return sorted(self._labels.get(item, item) for item in items)


@public(declared(Job, only=THRESHOLDS) | declared(Hiding, Reading, without=["person"]))
def hide(
    data: Any,
    rules: Any,
    *,
    out: Where | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Sanitized:
    """Change `data` until `rules` cannot be mined from it at the thresholds given.

    `rules` is a file, or a list of `(antecedent, consequent)` pairs, sets of items, or a result's
    rules and itemsets. Keywords are the command's options. This is not differential privacy.
    """
    job, how, reading = thresholds(options), parse(Hiding, options), parse(Reading, options)
    checked_output({"out": out})
    patterns, meter = tuple(islice(_patterns(rules), MOST_PATTERNS + 1)), Meter(progress)
    check_request(patterns, job)
    real_rows = how.method not in RECONSTRUCTION
    with meter.phase("read"):
        dataset = (read_with_keys if reading.key and real_rows else reader.read)(data, reading)
        labels = reader.read_labels(reading.labels, reading.encoding) if reading.labels else {}
    dataset.log_dropped()
    patterns = _in_codes(patterns, labels, dataset.baskets.names)
    inputs = [Path(file) for file in (*expanded(data), rules) if is_path(file)]
    result = Sanitized(
        sanitize(dataset.baskets, patterns, job, how, meter),
        FileFormat.of(data, reading, dataset, real_rows),
        labels,
        [*inputs, *side_tables(reading)],
        dataset.description,
    )
    if out is not None:
        with meter.phase("write"):
            result.save(out)
    return result


def _patterns(rules: Any) -> Iterator[Pattern]:
    if is_path(rules):
        return read_patterns(Path(rules))
    if not isinstance(rules, Iterable) or isinstance(rules, Mapping):
        raise InputError("rules must be a file, or a list such as [(['a', 'b'], ['c'])].")
    return (Pattern.of(rule, f"Rule {number}") for number, rule in enumerate(rules, 1))


def _in_codes(
    patterns: tuple[Pattern, ...], labels: Mapping[str, str], names: Sequence[str]
) -> tuple[Pattern, ...]:
    """A result mined with --labels names items by label, or by `label (code)` if two share one."""
    codes: dict[str, list[str]] = {}
    for name in names if labels else ():
        for shown in (labels[name], f"{labels[name]} ({name})") if name in labels else (name,):
            codes.setdefault(shown, []).append(name)

    def coded(side: tuple[str, ...], place: str) -> list[str]:
        if shared := [name for name in side if len(codes.get(name, ())) > 1]:
            raise InputError(f"{place}: several items are labelled {shared[0]!r}. Give its id.")
        return [codes.get(name, [name])[0] for name in side]

    def convert(it: Pattern) -> Pattern:
        left, right = coded(it.antecedent, it.place), coded(it.consequent, it.place)
        return Pattern.of((left, right) if right else set(left), it.place)

    return tuple(map(convert, patterns))


def _refuse_stale(folder: Path, names: list[str]) -> None:
    """A database from an earlier run could be published in the belief that it hides these rules."""
    if stale := sorted({path.name for path in folder.glob("sanitized*")}.difference(names)):
        raise InputError(
            f"{folder} holds {stale[0]}, which this run would not replace. "
            "Remove it, or change --out."
        )
