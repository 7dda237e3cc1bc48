"""How a Python value or typed text becomes an item's name, in data and in options alike."""

import datetime
import math
import numbers
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

# Unicode's white space, and the invisible marks that joining files and pasting leave behind.
PADDING = " \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200C))
)
# No source may hold this, so it can stand between the parts of a key or the items of a list.
BETWEEN = "\0"


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip(PADDING))


def spelling(item: Any) -> str | None:
    """The item as text, which is blank if it stands for nothing; None if it is no item."""
    if isinstance(item, str):
        return str.__str__(item)
    if item is None or type(item).__name__ in ("NAType", "NaTType"):  # pandas may not be installed
        return ""
    if isinstance(item, bool) or not isinstance(item, numbers.Real):
        return None
    if isinstance(item, numbers.Integral):
        return str(int(item))
    if math.isnan(item):
        return ""
    # Padding rows with NaN turns whole numbers into floats.
    return str(math.floor(item)) if float(item).is_integer() else None


def cell_texts(values: Sequence[Any]) -> Sequence[str]:
    """Nearly always the values are all text or all whole numbers, and need no look one by one."""
    kinds = set(map(type, values))
    if kinds == {str} and BETWEEN not in "".join(values):
        return values
    return list(map(str if kinds == {int} else cell_text, values))


def cell_text(value: Any) -> str:
    """A typed cell as a CSV export would have it, so that every source gives the same items."""
    if isinstance(value, str):
        if BETWEEN in value:
            raise ValueError("a NUL character")
        return str.__str__(value)
    if isinstance(value, float) and 2**53 <= abs(value) < math.inf:
        return f"{value:.16e}"  # its last digits are lost, and must not pass for an id's
    if (spelt := spelling(value)) is not None:
        return spelt
    if type(value).__name__ == "bool":  # numpy's has this name too
        return str(value).lower()
    if isinstance(value, Decimal):
        whole, _, fraction = ("" if value.is_nan() else f"{value:f}").partition(".")
        return f"{whole}.{fraction.rstrip('0')}".removesuffix(".")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, dict):
        raise ValueError("a nested record")
    if isinstance(value, list | tuple | set | frozenset) or getattr(value, "ndim", 0) > 0:
        return BETWEEN + BETWEEN.join(map(cell_text, value))
    return str(value)
