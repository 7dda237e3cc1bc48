"""The start of a text file: where its data begins, what separates it, and its first rows.

Whatever is inferred here has a gap round it, in which the file is refused. So a line more or less
never changes how the other lines are read, which differential privacy relies on.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice

from veilmine.core.data.options import SEPARATORS, Reading
from veilmine.core.data.reading.records import MARKS, parsed
from veilmine.core.data.reading.refusal import UnclearError
from veilmine.core.data.reading.sources import suffix_of
from veilmine.core.data.reading.text import Text

ROWS = 300  # that evidence is taken from
SAMPLE = 1 << 18  # characters, past which only a few rows are
TITLE_ROWS = 20  # the most that may stand above a header

_NO_VOTE = re.compile(r"[#%] |@[A-Z_]+=")
_NUMBERS = re.compile(r"[0-9]+(?:[ \t]+[0-9]+)*")
_HEADING = re.compile(
    r"(?=[a-z]\D|[vx]\d)(transaction|trans|txn|tx|t|basket|order|invoice|receipt|bill|customer"
    r"|member|user|session|item|product|article|sku|stock|date|time|quantity|qty|price|column|col"
    r"|v|x|)(s|\(s\))?[ _.-]?(id|no|nr|number|name|code|description|key|list|\d+)?",
    re.IGNORECASE,
)


def is_heading(name: str) -> bool:
    """Whether columns are often called this."""
    return bool(_HEADING.fullmatch(name))


def name_of(separator: str) -> str:
    names = {mark: f"{name}s" for name, mark in SEPARATORS.items()}
    return names.get(separator, repr(separator))


def head(text: Text, lines: int = ROWS + TITLE_ROWS + 1) -> Text:
    """So many whole lines, or fewer if they are long."""
    stop = text.below(lines, SAMPLE).start
    return replace(text, content=text.content[text.start : max(stop, text.below(6).start)], start=0)


def first_rows(
    text: Text, separator: str, lines: int = ROWS + TITLE_ROWS + 1
) -> dict[int, list[str]]:
    """The tidied cells of the first rows, by the number of lines above each."""
    rest, rows = head(text, lines), dict[int, list[str]]()
    for _ in range(TITLE_ROWS):  # a title's quotes need not be CSV's
        if rest.start >= len(rest.content):
            break
        batch = parsed(rest, len(rest.content), separator)
        rows |= {line - 1: cells for line, cells in batch.cells().items()}
        rest = rest.after(batch.size).below(1)
    return rows


def trimmed(row: list[str]) -> list[str]:
    return row[: next((at for at in range(len(row), 0, -1) if row[at - 1]), 0)]


def numbered_share(text: Text) -> float:
    """The fraction of the first lines, less SPMF's comments, that hold only whole numbers."""
    lines = (
        it[0].strip() for it in re.compile(r"(?m)^[^#%@\n].*").finditer(text.content, text.start)
    )
    found = [bool(_NUMBERS.fullmatch(line)) for line in islice(filter(None, lines), ROWS)]
    return sum(found) / max(len(found), 1)


def separator_of(text: Text, reading: Reading) -> str:
    """As it is given, or else as the lines show it."""
    if given := text.separator or reading.separator:
        return given
    usual = {".csv": ",", ".tsv": "\t"}.get(suffix_of(text.path))
    lines = _lines_with(text, MARKS + " ")
    # In a .csv file, a space between words is part of a name.
    is_spaced = [
        " " in it and bool(_NUMBERS.fullmatch(it) or not (usual or set(MARKS) & set(it)))
        for it in lines
    ]
    spaced = sum(is_spaced)
    if spaced == len(lines):
        return " " if spaced else usual or " "
    lines = _lines_with(text, MARKS)
    held = Counter({mark: sum(mark in line for line in lines) for mark in MARKS})
    (mark, most), (rival, second) = held.most_common(2)
    if spaced and len(is_spaced) - spaced < max(2, spaced):
        rival = " "
    elif 2 * second <= most or second < most == len(lines):
        return mark if most else usual or " "
    choices = []
    for it in mark, rival:
        rows = [] if reading.withholds else list(first_rows(text, it, 6).values())
        choices.append((f"by {name_of(it)}", {"separator": it}, list(map(trimmed, rows))))
    cause = f"could be separated by {name_of(mark)} or by {name_of(rival)}"
    raise UnclearError.of(str(text.path), cause, choices)


def _lines_with(text: Text, marks: str) -> list[str]:
    """The first lines that hold any of these outside quotes, wherever in the file they are."""
    content, lines = text.content, []
    present = "".join(mark for mark in marks if mark in content)  # far quicker than the pattern
    for found in islice(
        re.compile(f"[{present}\0].*").finditer(content, text.start), 4 * ROWS * bool(present)
    ):
        written = content[content.rfind("\n", 0, found.start()) + 1 : found.end()]
        line = re.sub('"[^"]*"', "x", written[:SAMPLE]).strip(" ")
        if any(mark in line for mark in marks) and not _NO_VOTE.match(line):
            lines.append(line)
            if len(lines) == ROWS:
                break
    return lines
