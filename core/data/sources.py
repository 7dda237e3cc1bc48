"""What a DATA argument stands for: a file, the files of a folder, or a database server."""

import os
import re
from collections.abc import Hashable
from dataclasses import fields
from pathlib import Path
from typing import TypeGuard

from veilmine.core.data.options import Reading
from veilmine.core.errors import InputError

# Case-blind and with one slash, since a URL may have passed through `Path`.
_SERVER = re.compile(r"postgres(?:ql)?(?:\+\w+)?:/", re.IGNORECASE)


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(value, str | os.PathLike)


def is_server(source: object) -> bool:
    return is_path(source) and bool(_SERVER.match(os.fspath(source)))


def files_of(path: Path) -> list[Path]:
    """The file itself, or all that are in the folder or below it, less hidden and marker files."""
    if not path.is_dir():
        return [path]
    found = sorted(
        file
        for file in path.rglob("*")
        if not any(part.startswith((".", "_", "~$")) for part in file.relative_to(path).parts)
        and not file.is_dir()
    )
    if not found:
        raise InputError(f"The folder {path} holds no files. Check the path.")
    return found


def side_tables(reading: Reading) -> list[Path]:
    values = (getattr(reading, field.name) for field in fields(reading))
    return [value for value in values if isinstance(value, Path)]


def version(source: object, reading: Reading) -> Hashable | None:
    """A stamp that changes whenever the data or a side table does. None if that is not known."""
    if not is_path(source) or is_server(source) or getattr(reading, "query", None):
        return None
    try:
        files = [*files_of(Path(source)), *side_tables(reading)]
        if not all(map(Path.is_file, files)):  # a pipe, or gone
            return None
        # The change time moves even when a copy keeps the size and the modification time.
        return tuple(
            (str(file), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            for file, stat in zip(files, map(Path.stat, files), strict=True)
        )
    except (OSError, InputError):
        return None
