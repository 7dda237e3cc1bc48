"""Files with a basket a line: FIMI, SPMF and ragged CSV."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from veilmine.core.data.baskets import Baskets
from veilmine.core.data.dataset import Dataset, Form
from veilmine.core.data.options import Reading
from veilmine.core.data.reading import layout
from veilmine.core.data.reading.digits import Digits
from veilmine.core.data.reading.evidence import Sample, sign_in, without_totals
from veilmine.core.data.reading.records import MARKS, each_batch
from veilmine.core.data.reading.text import Text, without_preamble
from veilmine.core.data.reading.vocabulary import Column, numbered
from veilmine.core.errors import InputError

DECLARATION = "# veilmine baskets"  # a first line that stands for --shape baskets --separator ,
EMPTY_BASKET = '""'

_DECLARED = re.compile(rf"{DECLARATION},*(?:\n|\Z)")
_ITEM_NAME = re.compile(r"^@ITEM=(\d+)=(.*\S)", re.MULTILINE)
_COMMENTS = re.compile(r"(?:[#%@].*\n*)*")
_SPMF = r"(?:[#%@].*\n+)*+"
_OTHER_FORMATS = {
    r"""\s*(\[\s*[\[{]|\{\s*"[^"]*"\s*:|\[".*\],?\n|<\?xml|<!doctype|<html|```)""": (
        "JSON or markup. Save it as CSV, or as JSON Lines with the extension .jsonl"
    ),
    r"(%.*\n|\s)*+@relation\s": "Weka's ARFF. Give it the extension .arff",
    rf"{_SPMF}\d[\d ]*:[-\d. ]+:[-\d.]+( [-\d. ]*)?(\n|\Z)": (
        "SPMF's utility format. Keep only the items, which stand before the first colon"
    ),
    rf"{_SPMF}(\S++\n)*+([-+\d]++\s)?(\d++(\([\d.]++\)|:[-\d.]++)[ \t]*+){{2,}}+(\n|\Z)": (
        "items with weights, as in SPMF's 7(0.5) or LIBSVM's 7:1. Keep only the items, or give"
        " --shape baskets if the weights are part of their names"
    ),
    rf"{_SPMF}.* -1 +-2\b": (
        "SPMF's sequence format. Write each itemset or sequence as a line, without -1 and -2"
    ),
}


def read_baskets(text: Text, reading: Reading) -> Dataset:
    """`text` is as `settle` gives it."""
    column, lengths, separator = Column(), [np.zeros(0, np.int32)], str(text.separator)
    digits = Digits(column)
    for widths, codes in each_batch(
        lambda it: (it.widths, digits.encode(it)), text, separator, empty=True
    ):
        lengths.append(widths.astype(np.int32))
        column.extend(codes)
    spellings = column.spellings
    if named := _item_names(text):
        spellings = spellings.replace(named)
    names, indices = numbered(spellings, reading.missing)
    baskets = Baskets.from_runs(
        names.to_list(), np.concatenate(lengths), column.codes, indices, overwrite=True
    )
    if not len(baskets) and not reading.header and not text.is_baskets:
        raise InputError(f"{text.path} holds no baskets. Check the path, or export the data again.")
    description = f"baskets, separated by {layout.name_of(separator)}"
    return Dataset(baskets, description, form=Form("baskets", separator, not text.is_baskets))


def _item_names(text: Text) -> dict[str, str]:
    """What SPMF's `@ITEM=1=apple` lines call the ids. Two ids of one name stay two items."""
    named = dict(_ITEM_NAME.findall(text.content, 0, text.start))
    uses = Counter(named.values())
    return {id: name if uses[name] == 1 else f"{name} ({id})" for id, name in named.items()}


def settle(text: Text, reading: Reading) -> tuple[Text, str | None]:
    """The baskets' lines with their separator, and any sign that they are not baskets."""
    if declared := _DECLARED.match(text.content, text.start):
        text = replace(text, start=declared.end(), separator=",", is_baskets=True)
    else:
        text = without_preamble(text)
    is_sure = text.is_baskets or reading.shape
    for pattern, advice in () if is_sure else _OTHER_FORMATS.items():
        if re.compile(pattern, re.IGNORECASE).match(
            text.content, text.start, text.start + (1 << 24)
        ):
            raise InputError(f"{text.path} looks like {advice}.")
    text = _without_comments(text, reading)
    listed = reading.item_separator if reading.item_separator in [*MARKS, " "] else None
    separator = layout.separator_of(text, replace(reading, separator=reading.separator or listed))
    rows = layout.first_rows(text, separator)
    if reading.header and rows:
        del rows[next(iter(rows))]
        text = text.below(next(iter(rows), layout.ROWS))
    text = replace(
        text if text.is_baskets else without_totals(text, separator), separator=separator
    )
    if is_sure:
        return text, None
    below = text.start + len(layout.head(text).content)
    sample = Sample(rows.values(), separator, lambda word: text.content.find(word, below) >= 0)
    if not (sign := sign_in(sample, reading.header or reading.no_header)):
        _refuse_lone_items(text, rows, sample, reading)
    return text, sign


def _refuse_lone_items(
    text: Text, rows: dict[int, list[str]], sample: Sample, reading: Reading
) -> None:
    """Lines that would each be a basket of one item, though they are more than that or less."""
    lone = {at: row[0] for at, row in rows.items() if len(layout.trimmed(row)) == 1}
    gaps = sum(after - before > 1 for before, after in pairwise(rows))
    if 2 <= gaps <= 2 / 3 * len(rows) and 10 * len(lone) >= 9 * len(rows):
        raise InputError(
            f"{text.path} looks like an item a line, with blank lines between the baskets. Write"
            " each basket on one line, or give --shape baskets if each item is a basket."
        )
    for at, cell in () if reading.item_separator else lone.items():
        parts = re.split(r" *[,;|:\t] *|(?<=\d) +(?=\d)", cell)
        if len(parts) > 1 and sample.values.issuperset(parts):
            raise text.error(
                text.first_line + at - (next(iter(rows)) if reading.header else 0),
                f"these items are not separated by {layout.name_of(sample.separator)}, as the"
                " others are. Use one separator throughout, or give --shape baskets if they are"
                " one item.",
            )


def _without_comments(text: Text, reading: Reading) -> Text:
    """Those of SPMF, which may stand anywhere, and declarations in files that were joined."""
    if not any(mark in text.content for mark in "#%@"):
        return text
    comment = f"{DECLARATION},*$"
    if (text.separator or reading.separator or " ") == " ":
        share = layout.numbered_share(text)
        if share >= 3 / 4 and " " in layout.head(text).content:
            leading = _COMMENTS.match(text.content, text.start)
            text, comment = text.after(len(leading[0]) if leading else 0), "[#%@].*"
        elif (
            1 / 4 < share < 3 / 4
            and (found := re.search("(?m)^[#%@].* ", text.content))
            and not reading.shape
        ):
            raise text.error(
                replace(text, start=found.start()).first_line,
                "this may be a comment. Remove it, or give --shape baskets if it is a basket.",
            )
    body, removed = re.subn(f"(?m)\n{comment}", "\n", text.content[text.start :])
    return replace(text, content=text.content[: text.start] + body) if removed else text
