"""How data is read, cut and generated. These settings never leave the party."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from veilmine.core.errors import InputError
from veilmine.core.options import choice, name_list, number, option, switch, text, whole

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


def _separator(value: Any) -> str:
    character = {**SEPARATORS, r"\t": "\t"}.get(text(value).lower(), text(value))
    if len(character) != 1 or character in '"\r\n' or character.isalnum():
        raise ValueError(f"must be {', '.join(SEPARATORS)} or one punctuation mark")
    return character


def _encoding(value: Any) -> str:
    name = text(value)
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("must name a text encoding, such as utf-8 or cp1250") from None
    return name


@dataclass(frozen=True)
class Reading:
    shape: str | None = option(
        choice("baskets", "long"),
        "A basket a line, or a row per item.  [default: inferred]",
        metavar="baskets|long",
    )
    key: tuple[str, ...] = option(name_list, "Columns that identify a basket.", (), "COLS")
    item: str | None = option(text, "Column that holds the item.", metavar="COL")
    missing: tuple[str, ...] = option(name_list, 'Values that mean "nothing".', (), "VALUES")
    separator: str | None = option(
        _separator,
        f"{', '.join(SEPARATORS)} or a character.  [default: inferred]",
        metavar="SEP",
    )
    encoding: str | None = option(
        _encoding, "Text encoding.  [default: UTF-8, UTF-16 or Windows-1252]", metavar="NAME"
    )
    header: bool = option(switch, "The first line of a basket file is a header; skip it.", False)
    no_header: bool = option(switch, "The first line is data; columns are c1, c2, ...", False)

    def __post_init__(self) -> None:
        if self.header and self.no_header:
            raise InputError("--header and --no-header contradict each other; give one.")
        if self.shape == "baskets" and (self.key or self.item):
            raise InputError("--key and --item describe a long table; drop them or --shape.")


@dataclass(frozen=True)
class Splitting:
    parties: int = option(whole(1, 1000), "Number of parts.", 3, "N")
    skew: Fraction = option(
        number("between 0 and 10", lambda skew: 0 <= skew <= 10),
        "Part i gets a share in proportion to 1 / i^S; 0 is even.",
        Fraction(0),
        "S",
    )
    seed: int = option(whole(0), "Decides which baskets go to which part.", 0, "N")


@dataclass(frozen=True)
class Generating:
    baskets: int = option(whole(1, 10**8), "Number of baskets.", 10_000, "N")
    items: int = option(whole(1, 10**7), "Number of items to draw from.", 1000, "N")
    mean_length: Fraction = option(
        number("between 1 and 10000", lambda length: 1 <= length <= 10_000),
        "Mean number of items in a basket.",
        Fraction(10),
        "L",
    )
    patterns: int = option(whole(1, 10**6), "Number of planted itemsets.", 200, "N")
    seed: int = option(whole(0), "The same seed gives the same data.", 0, "N")
