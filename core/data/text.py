"""From a path to its text."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import charset_normalizer

from veilmine.core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_VISIBLE = re.compile(r"\S")


@dataclass(frozen=True, repr=False)
class Text:
    """A file's text from `start` on. Lines end in a line feed alone."""

    path: Path
    content: str
    start: int = 0

    @property
    def first_line(self) -> int:
        return self.content.count("\n", 0, self.start) + 1

    def head(self, size: int) -> str:
        """At most `size` characters: whole lines, unless the first is longer."""
        head = self.content[self.start : self.start + size]
        return head if len(head) < size else head[: head.rfind("\n") + 1] or head

    def after(self, characters: int) -> "Text":
        return replace(self, start=self.start + characters)

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}")


def load(path: Path, encoding: str | None = None) -> Text:
    content = _decode(path, encoding)
    if content is None or "\0" in content or _CONTROL.search(content, 0, 4096):
        raise InputError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. If it is a"
            " workbook or an archive, save it as CSV; otherwise name its encoding with --encoding."
        )
    content = content.removeprefix("\ufeff").removesuffix("\x1a")  # DOS's end-of-file mark
    if "\r" in content:
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    if not (first := _VISIBLE.search(content)):
        raise InputError(f"{path} is empty. Check the path, or export the data again.")
    return Text(path, content, content.rfind("\n", 0, first.start()) + 1)


def _decode(path: Path, encoding: str | None) -> str | None:
    try:
        raw = path.read_bytes()
        if encoding:
            return raw.decode(encoding)
        # Item names are not prose, and scoring them as prose turns valid UTF-8 into Windows-1252.
        # With a sample of one byte and no threshold, the first encoding that fits is taken.
        match = charset_normalizer.from_bytes(
            raw,
            steps=1,
            chunk_size=1,
            threshold=math.inf,
            cp_isolation=_ENCODINGS,
            preemptive_behaviour=False,
        ).best()
        return None if match is None else str(match)
    except UnicodeError:
        return None
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name a file in it.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
