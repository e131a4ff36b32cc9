"""A grid of text cells, as people save them, into a table: finding the header, and tidying."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from .._base.errors import InputError
from .._base.lazy import pa, pc
from .._base.types import Array
from .._data.account import Origin
from .._data.columns import one_chunk, rows_with_edge
from .._data.names import ROLE_NAMES, is_only_derived, plain_name
from .._data.rows import Options
from .table import Table

Header = tuple[int, list[str]]  # its line, or 0 if there is none, and its cells

_SAMPLE_ROWS = 200
KNOWN_NAMES = ROLE_NAMES | {"hitid", "unitid", "classificationid", "annotationid", "left", "right"}
_SPACES = " \t\r\n\xa0\ufeff"
_FEW_VALUES = 10  # of a column, among which its first cell would have recurred
_DECIMAL, _DIGITS = re.compile(r"-?\d+[.,]\d+"), re.compile(r"\d+")
_FIGURE = re.compile(r"[-\d.,% ]+|\d+ \w+")
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|count|average|mean)\b[\w ]{0,20}:?[ \d]*", re.IGNORECASE
)


def grid_names(width: int) -> list[str]:
    """A grid's columns are named by their numbers, from 1."""
    return [str(i + 1) for i in range(width)]


def grid_of(origin: Origin, columns: list[pa.ChunkedArray]) -> Table:
    n_rows = len(columns[0]) if columns else 0
    return Table(origin, grid_names(len(columns)), columns.__getitem__, n_rows, all_text=True)


def first_rows(grid: Table, n_rows: int) -> list[tuple[str, ...]]:
    columns = (grid.column_at(i)[:n_rows].to_pylist() for i in range(len(grid.names)))
    return list(zip(*columns, strict=True))


def header_of(grid: Table, options: Options, is_even: bool) -> Header | None:
    """The line of the options, or else the first, unless the cells below contradict it.

    `is_even` says that every row has as many cells, so that none can have slipped to the side.
    """
    first = next(iter(first_rows(grid, 1)), ())
    if options.header is None and all(first) and len(KNOWN_NAMES & {*map(plain_name, first)}) > 1:
        return int(grid.origin.number(0)), list(first)  # nothing below can contradict that
    sample = first_rows(grid, _SAMPLE_ROWS)
    rows = {int(grid.origin.number(i)): row for i, row in enumerate(sample) if "".join(row).strip()}
    if not rows:
        return None
    line = options.header
    if line is None:
        line = _below_titles(rows)
        line = 0 if _is_data([row for n, row in rows.items() if n >= line], options) else line
    if not line:
        return 0, grid.names
    if line not in rows:
        raise InputError(
            f"{grid.origin.name}: --header {line} is no filled line among the first {_SAMPLE_ROWS}"
        )
    # In uneven rows, a last column without a name is one only if most rows fill it.
    usual = Counter(_width(row) for n, row in rows.items() if n >= line).most_common(1)[0][0]
    width = max(map(_width, rows.values())) if is_even else max(usual, _width(rows[line]))
    return line, list(rows[line][:width])


def _below_titles(rows: dict[int, tuple[str, ...]]) -> int:
    """A title has fewer cells than most rows, and fewer known names than a header below it."""
    lines, sizes = list(rows), [sum(bool(cell.strip()) for cell in row) for row in rows.values()]
    usual = max(np.median(sizes), min(max(sizes), 2))
    # The header of a table with an index starts with a blank.
    is_full = [
        n + (n > 1 and not row[0].strip()) >= usual
        for n, row in zip(sizes, rows.values(), strict=True)
    ]
    known = [
        len({*map(plain_name, rows[line])} & KNOWN_NAMES)
        for line in lines[: sizes.index(max(sizes)) + 1]
    ]
    named = [i for i, n in enumerate(known) if n >= 2 or (n and sizes[i] >= max(usual - 1, 2))]
    return lines[max(named, key=known.__getitem__) if named else is_full.index(True)]


def _is_data(rows: list[tuple[str, ...]], options: Options) -> bool:
    """Whether the first row's cells recur in their columns, as no name does."""
    first = [cell.strip() for cell in rows[0]]
    roles = filter(
        None, [*options.task_col, options.worker_col, options.label_col, *options.worker_cols]
    )
    if chosen := {name for name in roles if name[:1] != "@"}:
        if not all(map(str.isdigit, chosen)):
            return False
        if not chosen <= set(first):
            return True
    counts_up = len(first) > 2 and any(
        first[-3:] == [str(len(first) - back + step) for step in range(3)] for back in (2, 3, 4)
    )
    if ROLE_NAMES & {*map(plain_name, first)} or counts_up:
        return False
    # A header may be repeated below, but a single cell that recurs is a label.
    below, signs = [row for row in rows[1:] if row != rows[0] or len(row) == 1], []
    for cell, *column in zip(first, *below, strict=True):
        cells = Counter(map(str.strip, column))
        if cell and len(cells.keys() - {cell, ""}) and (cell in cells or _DECIMAL.fullmatch(cell)):
            signs.append(cell in cells or all(map(_DECIMAL.fullmatch, cells.keys() - {""})))
        elif cell and cell not in cells and 2 * len(cells) <= len(column):
            # A name is spelled unlike the ids below it.
            shapes = {_DIGITS.sub("0", own) for own in cells}
            signs += [False] * (_DIGITS.sub("0", cell) not in shapes or len(cells) < _FEW_VALUES)
    return 2 * sum(signs) > len(signs)


def under_header(grid: Table, header: Header, last: bool) -> Table:
    """The rows after the header's line. `last` says that the file ends with them."""
    line, cells = header
    lines = grid.origin.number(np.arange(min(grid.n_rows, _SAMPLE_ROWS)))
    n_above = int(np.searchsorted(lines, line, "right"))
    if not line:  # later rows may be longer
        cells = max(cells, grid.names, key=len)
    origin, n_rows = grid.origin.after(n_above), grid.n_rows - n_above

    def column_at(i: int) -> pa.ChunkedArray:
        is_missing = i >= len(grid.names)
        return (
            pa.chunked_array([pa.repeat("", n_rows)]) if is_missing else grid.column_at(i)[n_above:]
        )

    names = [name.strip().lstrip("\ufeff") for name in cells]
    table = Table(origin, names, column_at, n_rows, all_text=True, saved={"header": line})
    _require_no_more(table, [column_at(i) for i in range(len(cells), len(grid.names))])
    if n_above > 1 and (
        n := sum(bool("".join(row).strip()) for row in first_rows(grid, n_above - 1))
    ):
        table.notes.append(f"{origin.name}: skipped {n} of its first lines, above the header")
    may_be_data = all(
        map(str.isdigit, names)
    )  # as when workers are numbered, or there is no header
    return _tidied(table, last, {} if may_be_data else {"repeated header": names})


def _tidied(table: Table, last: bool, unwanted: dict[str, list[str]]) -> Table:
    """Without empty rows, those that equal an `unwanted` one, and a last one of totals."""
    width, left_out = len(table.names), Counter[str]()
    unwanted = {"empty": [""] * width, **unwanted}
    probe = max(range(width), key=lambda i: bool(table.names[i]))
    rows = _possibly(table.column_at(probe), [values[probe] for values in unwanted.values()])
    keep = np.ones(table.n_rows, bool)
    if len(rows):
        cells = [pc.utf8_trim(table.column_at(i).take(rows), _SPACES) for i in range(width)]
        for reason, values in unwanted.items():
            equal = (pc.equal(*pair).to_numpy() for pair in zip(cells, values, strict=True))
            dropped = rows[np.logical_and.reduce(list(equal))]
            left_out[reason], keep[dropped] = len(dropped), False
    while last and keep.any() and _is_total(table, row := len(keep) - 1 - int(keep[::-1].argmax())):
        left_out["total"], keep[row] = left_out["total"] + 1, False
    if not left_out.total():
        return table
    columns = [table.column_at(i).filter(keep) for i in range(width)]
    origin = table.origin.take(np.flatnonzero(keep))
    return replace(
        table,
        origin=origin,
        column_at=columns.__getitem__,
        n_rows=int(keep.sum()),
        left_out=left_out,
    )


def _possibly(column: pa.ChunkedArray, words: list[str]) -> Array:
    """The rows that are one of these once trimmed. Their last byte rules out nearly all others."""
    ends = bytes(word.encode()[-1] for word in (*words, *_SPACES) if word)
    if not len(rows := rows_with_edge(one_chunk(column), b"", ends)):
        return rows
    cells = pc.utf8_trim(column.take(rows), _SPACES)
    return rows[pc.is_in(cells, pa.array(words, cells.type)).to_numpy()]


def _is_total(table: Table, row: int) -> bool:
    """A word that names no other row, and then only figures.

    The word is one such as Total and the figures are not all labels, or they stand below words.
    """
    cells = ((i, table.column_at(i)[row].as_py()) for i in range(len(table.names)))
    filled = ((i, cell) for i, cell in cells if cell.strip())
    first, word = next(filled, (0, ""))
    others = list(filled)
    if not row or not all(_FIGURE.fullmatch(cell) for _, cell in others):
        return False

    def is_new(i: int, cell: str) -> bool:
        return pc.index(table.column_at(i)[:row], cell).as_py() < 0

    if _TOTAL.fullmatch(word.strip()) or is_only_derived(word):
        sparse = len(others) < len(table.names) - 1 and re.match(r"(?i)\s*(total|grand)", word)
        return is_new(first, word) and bool(sparse or any(is_new(*own) for own in others))
    above = (cell for i, _ in others for cell in table.column_at(i)[: row // 2][:50].to_pylist())
    words = [not _FIGURE.fullmatch(cell) for cell in above if cell.strip()]
    return len(others) > 1 and len(words) > 2 * _FEW_VALUES and all(words) and is_new(first, word)


def _width(cells: tuple[str, ...]) -> int:
    return max(i + 1 for i, cell in enumerate(cells) if cell.strip())


def _require_no_more(table: Table, beyond: list[pa.ChunkedArray]) -> None:
    """A row that is longer than the header may have its cells in the wrong columns."""
    filled = [pc.not_equal(pc.utf8_trim_whitespace(column), "").to_numpy() for column in beyond]
    if filled and (long := np.logical_or.reduce(filled)).any():
        row, width = int(long.argmax()), len(table.names)
        n_cells = width + max(i + 1 for i, mask in enumerate(filled) if mask[row])
        raise table.origin.error(f"{n_cells} cells, where the header has {width}", row)
