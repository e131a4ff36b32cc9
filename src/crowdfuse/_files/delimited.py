"""CSV and its relatives, cut into runs of whole records that are parsed side by side.

Every cell is text. Our own scanner splits a run whose lines all have as many cells, and Arrow any other.
"""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from .._base.backend import has_text_kernels, text_kernels
from .._base.buckets import BucketPath
from .._base.errors import InputError
from .._base.lazy import pa, pc
from .._base.strings import text_array
from .._data.account import Origin
from .._data.names import ROLE_NAMES, plain_name
from .._data.rows import Options
from .header import Header, first_rows, grid_names, grid_of, header_of, under_header
from .quoting import Dialect, count_lines, is_plain, line_ends, outside_cells, places, well_quoted
from .sources import Document
from .table import Table

MAX_ROW_BYTES = 2**24
_MAX_COLUMNS = 2**17
_SNIFFED_BYTES = 2**16
_FILLED = re.compile(rb"[^\r\n]")
_FIRST_RECORD = re.compile(rb'[\r\n]*+((?:[^"\r\n]++|"[^"]*+")*+)')


def delimited_pieces(
    document: Document,
    chunks: Iterator[tuple[bytes, bool]],
    options: Options,
    size: int,
    by_path: bool,
) -> Iterator[Callable[[], Table]]:
    """The first chunk's records, and then runs of at least `size` bytes.

    With `by_path`, a piece that lies in the file just as it is holds only its place there.
    """
    (data, last), separator = next(chunks), options.separator
    at = len(codecs.BOM_UTF8) * (by_path and document.head(3) == codecs.BOM_UTF8)
    if hint := re.match(rb'"?sep=([,;\t|])"?(?=[\r\n])', data):  # Excel's
        data, separator, at = data[hint.end() :], separator or hint[1].decode(), at + hint.end()
    dialect = _dialect(data, separator)
    origin = Origin(document.name, "line {}", 1)
    runs = _whole_records(chain([(data, last)], chunks), dialect, origin)
    origin, data, last = next(runs)
    grid, is_even = _parsed(data, dialect, origin)
    if (header := header_of(grid, options, is_even)) is None:
        raise origin.error("no answers: the file is empty")
    if (source := _by_path(document, at, data) if by_path else None) is None:
        yield partial(_first_piece, grid, dialect, header, last)
    else:
        yield partial(_first_piece_again, source, dialect, origin, header, last)
    del grid

    at, held = at + len(data), list[tuple[Origin, bytes]]()
    for origin, data, last in runs:
        held.append((origin, data))
        if last or sum(len(part) for _, part in held) >= size:
            origin, data, held = held[0][0], b"".join(part for _, part in held), []
            source = _by_path(document, at, data) if by_path else None
            at += len(data)
            yield partial(_piece, source or partial(bytes, data), dialect, origin, header, last)


def _by_path(document: Document, start: int, data: bytes) -> Callable[[], bytes] | None:
    source = document.file and partial(_read, document.file, start, len(data))
    return source if source and source() == data else None


def _first_piece(grid: Table, dialect: Dialect, header: Header, last: bool) -> Table:
    table = under_header(grid, header, last)
    return replace(table, saved={**table.saved, "separator": dialect.separator.decode()})


def _first_piece_again(
    source: Callable[[], bytes], dialect: Dialect, origin: Origin, header: Header, last: bool
) -> Table:
    return _first_piece(_parsed(source(), dialect, origin)[0], dialect, header, last)


def _piece(
    source: Callable[[], bytes],
    dialect: Dialect,
    origin: Origin,
    header: Header,
    last: bool,
) -> Table:
    table = under_header(_parsed(source(), dialect, origin)[0], header, last)
    return replace(table, first_row=origin.first - header[0] - 1)


def _read(file: Path | BucketPath, start: int, size: int) -> bytes:
    try:
        with file.open("rb") as stream:
            stream.seek(start)
            return stream.read(size)
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror or error}") from None


def _whole_records(
    chunks: Iterator[tuple[bytes, bool]], dialect: Dialect, origin: Origin
) -> Iterator[tuple[Origin, bytes, bool]]:
    """(where they start, well-quoted records, whether they are the last)"""
    rest = b""
    for chunk, last in chunks:
        cut = not last and len(rest) + len(chunk) <= MAX_ROW_BYTES
        if not (end := len(chunk) if last else _last_line_end(chunk)):
            rest, chunk = b"", rest + chunk
            end = len(chunk) if last else _last_line_end(chunk)
        data, rest = b"".join([rest, memoryview(chunk)[:end]]), chunk[end:]
        if len(data) > MAX_ROW_BYTES or not is_plain(data, dialect):
            data = well_quoted(data, dialect, origin, cut)
            ends = line_ends(data)
            ends = np.append(0, ends[outside_cells(data, ends)])
            if (long := np.diff(ends) > MAX_ROW_BYTES).any():
                raise _too_long(origin, data[: ends[long.argmax()]])
            data, rest = data[: ends[-1]], data[ends[-1] :] + rest
        if len(rest) > 2 * MAX_ROW_BYTES:
            raise _too_long(origin, data)
        if last or _FILLED.search(data):
            yield origin, data, last
        origin = origin.after(count_lines(data))


def _last_line_end(data: bytes) -> int:
    return max(data.rfind(b"\n"), data.rfind(b"\r", max(data.rfind(b"\n"), 0), -1)) + 1


def _too_long(origin: Origin, before: bytes) -> InputError:
    return origin.error(
        f"a row has over {MAX_ROW_BYTES:,} bytes, which is the limit", count_lines(before)
    )


def _dialect(data: bytes, separator: str | None) -> Dialect:
    """The separator that uncovers the most known column names, and then the most rows of one width."""
    sample = data[:_SNIFFED_BYTES]
    if len(sample) < len(data):
        sample = sample[: _last_line_end(sample)] or sample.decode(errors="ignore").encode()
    marks = (
        [separator.encode()] if separator else [m for m in (b",", b"\t", b";", b"|") if m in sample]
    )
    if not marks and _fit(sample, b" ")[1] == 1 and b" " in sample.strip():
        marks = [b" "]
    mark = max(marks, key=partial(_fit, sample)) if len(marks) > 1 else (marks or [b","])[0]
    return Dialect(mark, mark + b" " in _FIRST_RECORD.match(data[:4096])[0])  # type: ignore[index]


def _fit(sample: bytes, separator: bytes) -> tuple[int, float]:
    dialect = Dialect(separator, True)
    sample = well_quoted(sample, dialect, None, False)
    n_marks = _record_marks(sample, separator)[2][:200]
    widths = Counter(n_marks[n_marks > 0].tolist())
    if not widths:
        return 0, 0
    known = [0]
    with suppress(InputError):
        rows = zip(first_rows(_parsed(sample, dialect, Origin(""))[0], 20), n_marks, strict=False)
        known += [len({plain_name(cell) for cell in cells} & ROLE_NAMES) for cells, n in rows if n]
    return max(known), max(widths.values()) / len(n_marks)


def _parsed(data: bytes, dialect: Dialect, origin: Origin) -> tuple[Table, bool]:
    """(the cells, whether all rows have as many). Short rows are padded, and an empty line is no row."""
    if not _FILLED.search(data):
        return grid_of(origin, []), True
    first = re.sub(rb'"[^"]*"', b"", _FIRST_RECORD.match(data)[1])  # type: ignore[index]
    width, columns = first.count(dialect.separator) + 1, None
    n_lines, is_even = count_lines(data) + (not data.endswith((b"\n", b"\r"))), True
    if has_text_kernels() and width <= _MAX_COLUMNS and not data.startswith(codecs.BOM_UTF8):
        columns = _Scanned(data, dialect, width, n_lines)
    if columns is not None and columns.n_rows > 0:
        grid = Table(origin, grid_names(width), columns, columns.n_rows, all_text=True)
    else:
        try:
            split = _split(data, dialect, width)
        except pa.ArrowInvalid:
            split, is_even = _split_ragged(data, dialect, origin), False
        grid = grid_of(origin, [_unpadded(column, dialect) for column in split])
    if grid.n_rows != n_lines:
        grid.origin = origin.take(_records(data)[0])
    return grid, is_even


class _Scanned:
    """Gives a column by its place. It is copied out of the records when it is first asked for."""

    def __init__(self, data: bytes, dialect: Dialect, width: int, n_lines: int) -> None:
        self._arguments, self._dialect = (data, dialect, width, n_lines), dialect
        self._cells = text_kernels.Cells(data, dialect.separator[0], width, n_lines)
        self._made: dict[int, pa.ChunkedArray] = {}
        self.n_rows = self._cells.n_rows

    def __call__(self, i: int) -> pa.ChunkedArray:
        if i not in self._made:
            column = pa.chunked_array([text_array(*self._cells.column(i))])
            self._made[i] = _unpadded(column, self._dialect)
        return self._made[i]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Scanned, self._arguments


def _unpadded(column: pa.ChunkedArray, dialect: Dialect) -> pa.ChunkedArray:
    return pc.ascii_ltrim(column, " ") if dialect.padded else column


def _split(data: bytes, dialect: Dialect, width: int) -> list[pa.ChunkedArray]:
    from pyarrow import csv

    if width > _MAX_COLUMNS:
        raise pa.ArrowInvalid
    names = [str(i) for i in range(width)]
    return csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        csv.ParseOptions(delimiter=dialect.separator.decode(), newlines_in_values=b'"' in data),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    ).columns


def _split_ragged(data: bytes, dialect: Dialect, origin: Origin) -> list[pa.ChunkedArray]:
    line, end, n_marks = _record_marks(data, dialect.separator)
    width = int(n_marks.max()) + 1
    if width > _MAX_COLUMNS or width * len(end) > 64 * len(data) + 2**20:
        raise origin.error(f"{width:,} cells, which is past the limit", line[n_marks.argmax()])
    gaps = np.repeat(end, width - 1 - n_marks)
    padded = np.insert(np.frombuffer(data, np.uint8), gaps, dialect.separator[0])
    try:
        return _split(padded.tobytes(), dialect, width)
    except pa.ArrowInvalid:
        raise origin.error("cannot be split into cells; check its quotes and --separator") from None


def _records(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """(first line, the place of the line break) of each record that is not an empty line."""
    ends, text = line_ends(data), np.frombuffer(b"  " + data, np.uint8)
    last = np.flatnonzero(outside_cells(data, ends))
    line, ends = np.append(0, last + 1)[:-1], ends[last]
    before, final = text[ends], text[ends + 1]
    end = ends - np.isin(final, (10, 13)) - ((before == 13) & (final == 10))
    filled = end > np.append(0, ends)[:-1]
    return line[filled], end[filled]


def _record_marks(data: bytes, separator: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`_records`, and the separators in each."""
    (line, end), marks = _records(data), places(data, separator[0])
    return line, end, np.diff(np.searchsorted(marks[outside_cells(data, marks)], end), prepend=0)
