"""Excel workbooks."""

from __future__ import annotations

import io
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from .._base.errors import InputError, listed
from .columns import ROLE_NAMES, Table, plain_name
from .grid import SAMPLE_ROWS, header_line, table_of_grid
from .records import as_word
from .sources import Document

_MAX_CELLS = 2**28


def read_workbook(document: Document, sheet: str | None) -> Table:
    """The named sheet, the only one with cells, or the one with the most known column names."""
    sheets = {name: partial(_rows, cells) for name, cells in _sheets(document, sheet).items()}
    headers = {
        name: header_line(list(islice(grid(), SAMPLE_ROWS))) for name, grid in sheets.items()
    }
    found = {name: header for name, header in headers.items() if header}
    if not found:
        raise InputError(f"{document.name}: no answers: the workbook is empty")
    known = {
        name: len({plain_name(cell) for cell in header[1]} & ROLE_NAMES)
        for name, header in found.items()
    }
    best, *tied = (name for name in found if known[name] == max(known.values()))
    if tied:
        raise InputError(
            f"{document.name}: has the sheets {listed(found)}. Choose one with --sheet"
        )
    table = table_of_grid(document.name, sheets[best], found[best], "row")
    if len(found) > 1:
        table.notes.append(f"{document.name}: read the sheet {best!r} (--sheet names another)")
    return table


def _sheets(document: Document, wanted: str | None) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(document.data))
        names = book.sheet_names
        sheets = {name: book.get_sheet_by_name(name) for name in names if wanted in (None, name)}
        if sheets and all(
            (s.total_height + 1) * (s.total_width + 1) <= _MAX_CELLS for s in sheets.values()
        ):
            return {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
    except (KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # a panic in the reader is not an Exception
        raise InputError(f"{document.name}: not a readable workbook ({error})") from None
    if sheets:
        raise InputError(
            f"{document.name}: a sheet spans over {_MAX_CELLS:,} cells, which is the limit"
        )
    raise InputError(f"{document.name}: no sheet {wanted!r}. The sheets are {listed(names)}")


def _rows(cells: list[list[Any]]) -> Iterator[tuple[int, list[str]]]:
    return ((number, [as_word(cell) for cell in row]) for number, row in enumerate(cells, 1))
