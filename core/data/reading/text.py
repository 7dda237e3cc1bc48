"""From a path to its text, within the limits on size."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BufferedIOBase
from pathlib import Path

import charset_normalizer

from veilmine.core.data.options import Reading
from veilmine.core.data.reading.rest import at_rest
from veilmine.core.errors import InputError

MAX_LINE = 1 << 24  # characters
MAX_FILE = 1 << 33  # bytes
MAX_UNPACKED = 1 << 31  # bytes

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_UTF8_LINE = re.compile(r"^[\0-\t\v-\x7f]*+[^\n\udc80-\udcff]++$", re.MULTILINE)  # and not ASCII
_VISIBLE = re.compile(r"\S")
_HINT = re.compile(r'"?sep=([^\w"\n])"?[,;]*(?:\n|\Z)', re.IGNORECASE)
_REMARKS = re.compile(r"(?:# .*\n+)+")  # with the space, since `#tag` is an item


@dataclass(frozen=True, repr=False)
class Text:
    """A file's text from `start` on. Lines end in a line feed alone."""

    path: Path
    content: str
    start: int = 0
    separator: str | None = None  # if the source leaves no doubt
    is_baskets: bool = False  # likewise

    @property
    def first_line(self) -> int:
        return self.content.count("\n", 0, self.start) + 1

    def head(self, size: int) -> str:
        """At most `size` characters: whole lines, unless the first is longer."""
        head = self.content[self.start : self.start + size]
        return head if len(head) < size else head[: head.rfind("\n") + 1] or head

    def after(self, characters: int) -> "Text":
        return replace(self, start=self.start + characters)

    def below(self, lines: int, within: int | None = None) -> "Text":
        """Past so many lines, or as many as end `within` so many characters."""
        stop = len(self.content) if within is None else self.start + within
        found = re.compile(rf"(?:.*\n){{0,{lines}}}").match(self.content, self.start, stop)
        assert found
        is_last = found[0].count("\n") < lines and stop >= len(self.content)
        return replace(self, start=len(self.content) if is_last else found.end())

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}")


def load(path: Path, encoding: str | None = None, legacy: str | None = None) -> Text:
    """Without an `encoding`, what is not Unicode is in the `legacy` one, or Windows-1252."""
    content = _decode(path, encoding, legacy or "cp1252")
    if content is None or "\0" in content or _CONTROL.search(content, 0, 4096):
        raise InputError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. If it is in"
            " another format, give it that extension (.gz, .xlsx, .parquet, .sqlite) or save it as"
            " CSV; otherwise name its encoding with --encoding."
        )
    content = content.removeprefix("\ufeff").removesuffix("\x1a")  # DOS's end-of-file mark
    if "\r" in content:
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    content = content.replace("\n\ufeff", "\n")  # where files were joined end to end
    if not (first := _VISIBLE.search(content)):
        raise InputError(f"{path} is empty. Check the path, or export the data again.")
    checked = 0  # a step of up to MAX_LINE at a time, so this is no pass over the text
    while len(content) - checked > MAX_LINE:
        if (end := content.rfind("\n", checked, checked + MAX_LINE + 1)) < 0:
            raise _long_line(path, content.count("\n", 0, checked) + 1)
        checked = end + 1
    return Text(path, content, content.rfind("\n", 0, first.start()) + 1)


def without_preamble(text: Text) -> Text:
    """Past Excel's `sep=;` line, with its separator, or past comments above the data."""
    if hint := _HINT.match(text.content, text.start):
        return replace(text, start=hint.end(), separator=hint[1])
    remarks = _REMARKS.match(text.content, text.start)
    return text.after(len(remarks[0])) if remarks else text


def _long_line(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: a line may have at most {MAX_LINE:,} characters."
        " Export the data with a row or a basket on each line."
    )


def check_unpacked(path: Path, size: int) -> None:
    if size > MAX_UNPACKED:
        raise InputError(
            f"{path} unpacks to more than {MAX_UNPACKED:,} bytes. Save it as a plain CSV file, or"
            " as a folder of smaller files."
        )


@contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
    try:
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name a file in it.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def content_of(path: Path) -> bytes:
    """The file's bytes, unpacked if its name ends in .gz."""
    return at_rest(lambda: _unpacked(path), [path], [Reading()])


def _unpacked(path: Path) -> bytes:
    with opened(path) as file:
        if path.stat().st_size > MAX_FILE:
            raise InputError(
                f"{path} has more than {MAX_FILE:,} bytes. Save it as a folder of smaller files."
            )
        if path.suffix.lower() != ".gz":
            return file.read()
        import gzip
        import zlib

        pieces: list[bytes] = []
        try:
            with gzip.open(file) as unpacked:
                while piece := unpacked.read(MAX_LINE):
                    pieces.append(piece)
                    check_unpacked(path, sum(map(len, pieces)))
        except (gzip.BadGzipFile, zlib.error, EOFError):  # whose text quotes the first bytes
            raise InputError(
                f"{path} is not a whole gzip file. Copy it again, or correct its name."
            ) from None
        return b"".join(pieces)


def _decode(path: Path, encoding: str | None, legacy: str) -> str | None:
    raw = content_of(path)
    try:
        if encoding:
            return raw.decode(encoding)
        # Item names are not prose, and scoring them as prose turns valid UTF-8 into Windows-1252.
        # With a sample of one byte and no threshold, the first encoding that fits is taken.
        match = charset_normalizer.from_bytes(
            raw,
            steps=1,
            chunk_size=1,
            threshold=math.inf,
            cp_isolation=["utf_8", "utf_16", legacy],
            preemptive_behaviour=False,
        ).best()
    except UnicodeError:
        return None
    is_legacy = match and match.encoding == "cp1252"
    if is_legacy and _UTF8_LINE.search(raw.decode(errors="surrogateescape")):
        raise InputError(  # or one damaged row would change the names in all the others
            f"{path} is partly UTF-8 and partly not. Save it again, or give --encoding."
        )
    return None if match is None else str(match)
