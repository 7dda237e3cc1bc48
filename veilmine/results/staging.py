"""Output that appears whole or not at all."""

import json
import os
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from veilmine.core.errors import InputError
from veilmine.core.options import parse
from veilmine.results.options import Output


def check_writable(folder: Path, flag: str = "--out") -> Path:
    """Refuse early a folder that cannot be written. Returns its nearest part that exists."""
    folder = folder.absolute()
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"Cannot write to {folder}: {existing} is not a folder. Change {flag}.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to {folder}: permission denied. Change {flag}.")
    return existing


def checked_output(options: Mapping[str, Any]) -> Output:
    if (output := parse(Output, options)).out:
        check_writable(output.out)
    return output


def write_json(record: object, path: Path) -> None:
    path.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


@contextmanager
def staged(folder: Path, inputs: Collection[Path] = ()) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only if the block succeeds.

    They replace files of the same name there, unless one of those is among `inputs`.
    """
    try:
        with tempfile.TemporaryDirectory(prefix=".veilmine-", dir=check_writable(folder)) as name:
            yield Path(name)
            written = sorted(Path(name).iterdir())
            protected = set(map(os.path.realpath, inputs))
            for target in (folder / path.name for path in written):
                if target.is_dir() or os.path.realpath(target) in protected:
                    raise InputError(f"The output would overwrite {target}. Change --out.")
            folder.mkdir(parents=True, exist_ok=True)
            for path in written:
                path.replace(folder / path.name)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from None
