"""Dates in keys, rewritten as ISO text so that every party spells them alike."""

from collections.abc import Mapping

import polars as pl

from veilmine.core.data.layout import listed
from veilmine.core.data.options import DATE_BUCKETS, Reading
from veilmine.core.errors import InputError

_SAMPLE = 1000  # rows that show whether a column holds dates
_ISO = r"\A\d{4}[-/]\d\d?[-/]\d\d?(?:[T ]\d\d?:\d\d|\z)"
_YEAR_LAST = r"\A(\d\d?)([-/.])(\d\d?)[-/.]\d{4}( \d\d?:\d\d)?(:\d\d)?\z"
_EXAMPLES = "as in %d/%m/%Y for day first or %m/%d/%Y for month first"


def with_iso_dates(parts: Mapping[str, pl.Series], reading: Reading) -> dict[str, pl.Series]:
    """The key's columns, in which null is a blank, with their dates made canonical."""
    dated = [name for name, part in parts.items() if _holds_dates(part, reading)]
    if reading.has_dates and any(part.count() for part in parts.values()):
        dated = [_date_column(list(parts), dated, reading)]
    return {**parts, **{name: _rewritten(name, parts[name], reading) for name in dated}}


def _date_column(names: list[str], dated: list[str], reading: Reading) -> str:
    if reading.date_column:
        dated = [name for name in names if name.casefold() == reading.date_column.casefold()]
        problem = f"--date-column {reading.date_column!r} is not one of the key's columns"
        remedy = "Correct it, or add it to --key."
    elif len(names) == 1:
        return names[0]
    elif dated:
        problem = "Dates are in more than one of the key's columns"
        remedy = "Say which is meant with --date-column."
    else:
        written = repr(reading.date_format) if reading.date_format else "2024-12-31"
        problem = f"No dates written as {written} are in the key's columns"
        remedy = f"Set --date-format, {_EXAMPLES}, or name the column with --date-column."
    if len(dated) != 1:
        raise InputError(f"{problem}, {listed(names)}. {remedy}")
    return dated[0]


def _holds_dates(part: pl.Series, reading: Reading) -> bool:
    sample = _sample(part, reading)
    if reading.date_format and _mostly(_parsed(sample, reading.date_format).is_not_null()):
        return True
    return _mostly(sample.str.contains(f"{_ISO}|{_YEAR_LAST}"))


def _sample(part: pl.Series, reading: Reading) -> pl.Series:
    sample = part.drop_nulls().head(_SAMPLE)
    return sample.filter(~sample.is_in(list(reading.missing)))


def _mostly(marks: pl.Series) -> bool:
    return marks.any() and 2 * marks.sum() >= len(marks)


def _rewritten(name: str, part: pl.Series, reading: Reading) -> pl.Series:
    values = part.unique(maintain_order=True).drop_nulls()
    values = values.filter(~values.is_in(list(reading.missing)))
    if values.is_empty():
        return part.clear(len(part))
    pattern = _pattern(name, values, reading)
    moments = _parsed(values, pattern)
    if moments.has_nulls():
        raise InputError(
            f"The key column {name!r} holds {values.filter(moments.is_null())[0][:60]!r}, which is"
            f" no date written as {repr(pattern) if pattern else '2024-12-31'}. Correct the value,"
            f" list it in --missing, or set --date-format, {_EXAMPLES}."
        )
    if reading.date_bucket:
        moments = moments.dt.truncate(DATE_BUCKETS[reading.date_bucket])
    written = moments.dt.strftime("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    return part.replace_strict(values, written, default=None)


def _pattern(name: str, values: pl.Series, reading: Reading) -> str | None:
    """The column's strptime format, or None for ISO."""
    if given := reading.date_format:
        # One --date-format may be given for all parties, though some of them write ISO.
        sample = values.head(_SAMPLE)
        iso = _mostly(sample.str.contains(_ISO)) and not _parsed(sample, given).count()
        return None if iso else given
    year_last = values.str.contains(_YEAR_LAST)
    if not _mostly(year_last):
        return None
    first, mark, second, time, seconds = (
        values.filter(year_last).str.extract_groups(_YEAR_LAST).struct.unnest()
    )
    day_first, month_first = ((n.cast(pl.Int8, strict=False) > 12).any() for n in (first, second))
    rest = "%Y" + " %H:%M" * bool(time[0]) + ":%S" * bool(seconds[0])
    patterns = [mark[0].join([*order, rest]) for order in (("%d", "%m"), ("%m", "%d"))]
    if day_first == month_first:
        raise InputError(
            f"The dates in the key column {name!r}, such as {values.filter(year_last)[0]!r}, could"
            f" be day first or month first. Give --date-format {patterns[0]!r} or {patterns[1]!r}."
        )
    return str(patterns[month_first])


def _parsed(values: pl.Series, pattern: str | None) -> pl.Series:
    """Null where a value does not fit. A time with an offset is moved to UTC."""
    if pattern is None:  # left to itself, Polars would take 01/02/2024 as day first
        values = values.set(~values.str.contains(_ISO), None)
    try:
        # Polars writes a fraction of a second as %.f, where strptime has .%f.
        moments = values.str.to_datetime(
            pattern and pattern.replace(".%f", "%.f"), time_unit="us", time_zone="UTC", strict=False
        )
    except pl.exceptions.PolarsError:
        if pattern is None:
            return values.clear(len(values)).cast(pl.Datetime)
        raise InputError(
            f"--date-format {pattern!r} does not describe a date. Write it {_EXAMPLES}."
        ) from None
    return moments.set((moments.dt.year() < 1000).fill_null(False), None)  # %Y accepts "24"
