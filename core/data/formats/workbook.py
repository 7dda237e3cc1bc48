"""Excel workbooks. A sheet is read as the CSV that it would be saved as, titles and all."""

import zipfile
from io import BytesIO
from pathlib import Path

import polars as pl

from veilmine.core.data.layout import listed
from veilmine.core.data.text import Text, check_unpacked, content_of
from veilmine.core.errors import InputError


def read_sheet(path: Path, name: str | None, first: bool = False) -> Text:
    """The named sheet, or else the only one that is visible and filled, or the `first` such."""
    try:
        import fastexcel
    except ImportError:
        raise InputError(
            f"Reading {path} needs veilmine's `excel` extra: pip install fastexcel."
        ) from None
    content = content_of(path)
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            check_unpacked(path, sum(part.file_size for part in archive.infolist()))
        book = fastexcel.read_excel(content)
        names = [it for it in book.sheet_names if not name or it.casefold() == name.casefold()]
        if not names:
            raise InputError(
                f"{path} has no sheet {name!r}; its sheets are {listed(book.sheet_names)}."
                " Correct --sheet."
            )
        sheets = [
            book.load_sheet(it, header_row=None, skip_rows=0, dtypes="string") for it in names
        ]
        sheets = [it for it in sheets if it.height and (name or it.visible == "visible")]
        if not sheets:
            raise InputError(f"{path} is empty. Check the path and --sheet.")
        if len(sheets) > 1 and not first:
            raise InputError(
                f"{path} has the sheets {listed([it.name for it in sheets])}."
                " Say which with --sheet."
            )
        cells = sheets[0].to_polars()
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({str(error).splitlines()[0]}). Save it again as"
            " .xlsx without a password, or as CSV."
        ) from None
    # A date comes as its midnight. An empty text would be written as "", an empty basket.
    cells = cells.select(pl.all().str.replace(r"\A([\d-]{10}) 00:00:00\z", "$1").replace("", None))
    lines = cells.write_csv(include_header=False).replace("\r\n", "\n").replace("\r", "\n")
    blank = len(lines) - len(lines.lstrip(",\n"))
    return Text(path, lines, lines.rfind("\n", 0, blank) + 1, ",")
