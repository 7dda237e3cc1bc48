"""How a Python value or typed text becomes an item's name, in data and in options alike."""

import math
import numbers
import unicodedata
from typing import Any

# Unicode's white space, and the invisible marks that joining files and pasting leave behind.
PADDING = " \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200C))
)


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
