"""Excel workbooks."""

from __future__ import annotations

import io
import re
import zipfile
from collections import Counter
from dataclasses import replace
from typing import Any

from .._base.errors import Doubt, InputError, listed, shown
from .._base.lazy import pa
from .._data.account import Origin
from .._data.cells import as_word
from .._data.names import WORKER, plain_name
from .._data.rows import Options
from .header import KNOWN_NAMES, grid_of, header_of, under_header
from .sources import Document
from .table import Table

_MAX_CELLS = 2**28
_MAX_EMPTY = 2**22  # cells that a nearly empty sheet may span: they are all held in memory
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')


def read_workbook(document: Document, options: Options) -> list[Table]:
    """The named sheet, the one with the most known column names, or a sheet for each worker."""
    origin = Origin(document.name, "row {}", 1)
    sheets, hidden = _sheets(document, options.sheet)
    headers = {
        name: header_of(_grid(origin, cells[:200]), options, True)
        for name, (cells, _) in sheets.items()
    }
    found = {name: header for name, header in headers.items() if header}
    if not found:
        raise origin.error("no answers: the workbook is empty")
    names = {name: frozenset(map(plain_name, header[1])) for name, header in found.items()}
    n_alike = Counter(names.values())
    # Sheets with one header are likelier to hold answers than another with one known name.
    rank = {name: len(own & KNOWN_NAMES) + 1.5 * (n_alike[own] > 1) for name, own in names.items()}
    best = [name for name in found if rank[name] == max(rank.values())]
    alike = all(names[name] == names[best[0]] for name in best)
    if len(best) > 1 and (not alike or names[best[0]] & set(map(plain_name, WORKER))):
        readings = {f"the sheet {shown(name)}": ["--sheet", name] for name in found}
        raise Doubt(f"{origin.name}: has the sheets {listed(found)}", readings)
    tables = []
    for name in best:
        cells, merged = sheets[name]
        _fill(cells, [area for area in merged if area[0][0] >= found[name][0]])
        own = origin if len(best) == 1 else replace(origin, name=f"{origin.name}/{name}")
        line, header = found[name]
        header = header + [""] * (len(cells[0]) - len(header))  # a cell cannot slip to the side
        table = under_header(_grid(own, cells), (line, header), True)
        table.saved = {**table.saved, "sheet": name if len(best) == 1 else None}
        tables.append(table if len(best) == 1 else replace(table, owner=name))
    if hidden:
        tables[0].notes.append(
            f"{origin.name}: left out the hidden sheets {listed(hidden)} (--sheet reads one)"
        )
    if len(found) > 1:
        noun = "sheet" if len(best) == 1 else "sheets"
        tables[0].notes.append(
            f"{origin.name}: read the {noun} {listed(best)} (--sheet names another)"
        )
    return tables


def _sheets(
    document: Document, wanted: str | None
) -> tuple[dict[str, tuple[list[list[Any]], Any]], list[str]]:
    """(each sheet's rows of cells and the corners of its merged areas; the hidden sheets)"""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    data = document.read()
    try:
        _require_compact(data, document.name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names
        hidden = [
            own.name for own in book.sheets_metadata if own.visible != SheetVisibleEnum.Visible
        ]
        hidden = [] if wanted or hidden == names else hidden
        read = (name for name in names if wanted in (None, name) and name not in hidden)
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=True) for name in read}
        areas = ((sheet.total_height + 1) * (sheet.total_width + 1) for sheet in sheets.values())
        if sheets and max(areas) <= _MAX_CELLS:
            return {
                name: (sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges or [])
                for name, sheet in sheets.items()
            }, hidden
    except (KeyboardInterrupt, MemoryError, InputError):
        raise
    except BaseException as error:  # a panic in the reader is not an Exception
        raise InputError(f"{document.name}: not a readable workbook ({error})") from None
    if sheets:
        raise InputError(
            f"{document.name}: a sheet spans over {_MAX_CELLS:,} cells, which is the limit"
        )
    raise InputError(f"{document.name}: no sheet {wanted!r}. The sheets are {listed(names)}")


def _require_compact(data: bytes, name: str) -> None:
    """One cell far from a small table would cost gigabytes."""
    if not data.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    for member in archive.infolist():
        if member.filename.startswith("xl/worksheets/") and member.file_size < 2**24:
            cells = _FILLED_CELL.findall(archive.read(member))
            letters = max({column for column, _ in cells}, key=lambda c: (len(c), c), default=b"A")
            width = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))
            height = int(cells[-1][1]) if cells else 0
            if width * height > _MAX_EMPTY + 100 * len(cells):
                raise InputError(
                    f"{name}: a sheet of {len(cells):,} cells reaches to column {letters.decode()} and"
                    f" row {height:,}, which is past the limit. Delete the stray cells, or save it as CSV"
                )


def _fill(cells: list[list[Any]], merged: list[Any]) -> None:
    for (top, left), (bottom, right) in merged:
        for row in cells[top : bottom + 1]:
            if left < len(row):
                row[left : right + 1] = [cells[top][left]] * len(row[left : right + 1])


def _grid(origin: Origin, cells: list[list[Any]]) -> Table:
    columns = (list(map(as_word, column)) for column in zip(*cells, strict=True))
    return grid_of(origin, [pa.chunked_array([column], pa.large_string()) for column in columns])
