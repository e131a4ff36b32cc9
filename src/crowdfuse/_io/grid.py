"""Rows of text cells, as people save them, into a table: finding the header, and tidying."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from .._base.lazy import pa, pc
from .._data.account import Origin
from .columns import ROLE_NAMES, Table, plain_name

Grid = Callable[[], Iterator[tuple[int, list[str]]]]  # each call gives (line, cells) from the top

SAMPLE_ROWS = 200
_PLATFORM_NAMES = {"hitid", "unitid", "classificationid", "annotationid", "left", "right"}


def header_line(sample: Sequence[tuple[int, list[str]]]) -> tuple[int, list[str]] | None:
    """The first row with two known column names, or else the first that is about as full as any."""
    rows = [(line, cells, [cell for cell in cells if cell.strip()]) for line, cells in sample]
    rows = [row for row in rows if row[2]]
    if not rows:
        return None
    fullest = max(len(filled) for _, _, filled in rows)
    known = [
        len({plain_name(cell) for cell in filled} & (ROLE_NAMES | _PLATFORM_NAMES))
        for _, _, filled in rows
    ]
    wide_enough = [len(filled) >= max(fullest - 1, min(fullest, 2)) for _, _, filled in rows]
    first_full = next((i for i, row in enumerate(rows) if len(row[2]) == fullest))
    named = [i for i in range(first_full + 1) if known[i] >= 2 or (known[i] and wide_enough[i])]
    chosen = max(named, key=known.__getitem__) if named else first_full
    if not named and chosen and wide_enough[chosen - 1] and not rows[chosen - 1][1][0].strip():
        chosen -= 1  # a header whose first cell is empty
    return rows[chosen][:2]


def table_of_grid(
    name: str, grid: Grid, header: tuple[int, list[str]], unit: str = "line"
) -> Table:
    """The slow and tolerant way: short rows are padded, and a long one is an error."""
    start, names = header
    lines, rows = [], []
    for line, cells in grid():
        if line > start and cells:
            if len(cells) != len(names):
                if any(cell.strip() for cell in cells[len(names) :]):
                    cause = f"{len(cells)} cells, where the header has {len(names)}"
                    raise Origin(name, lambda at: f"{unit} {at}").error(cause, line)
                cells = (cells + [""] * len(names))[: len(names)]
            lines.append(line)
            rows.append(cells)
    columns = [
        pa.chunked_array([[row[i] for row in rows]], pa.large_string()) for i in range(len(names))
    ]
    return tidy_table(Origin(name, lambda row: f"{unit} {lines[row]}"), grid, header, columns)


def tidy_table(
    origin: Origin, grid: Grid, header: tuple[int, list[str]], columns: list[pa.ChunkedArray]
) -> Table:
    """Without empty rows, or the header repeated where files were joined."""
    names, left_out = [name.strip().lstrip("\ufeff") for name in header[1]], Counter[str]()
    probe = max(range(len(names)), key=lambda i: bool(names[i]))
    cell = columns[probe]
    blank = pc.or_(pc.equal(cell, ""), pc.ascii_is_space(cell))
    suspects = pc.or_(pc.equal(cell, header[1][probe]), blank)
    if len(rows := np.flatnonzero(suspects.to_numpy())):
        cells = [pc.utf8_trim_whitespace(column.take(rows)) for column in columns]
        keep = np.ones(len(columns[0]), bool)
        for reason, values in (("empty", [""] * len(names)), ("repeated header", names)):
            equal = (
                pc.equal(column, value).to_numpy()
                for column, value in zip(cells, values, strict=True)
            )
            dropped = rows[np.logical_and.reduce(list(equal))]
            left_out[reason], keep[dropped] = len(dropped), False
        if left_out.total():
            kept, place = np.flatnonzero(keep), origin.place
            origin = Origin(origin.name, lambda row: place(kept[row]))
            columns = [column.filter(keep) for column in columns]
    above = sum(
        any(map(str.strip, cells))
        for line, cells in islice(grid(), SAMPLE_ROWS)
        if line < header[0]
    )
    notes = [f"{origin.name}: skipped {above} of its first lines, above the header"] * bool(above)
    return Table(origin, names, columns.__getitem__, grid, left_out, notes)
