"""Any file or frame as tables or records, whole or in pieces."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InputError
from .._base.lazy import pa, pc
from .._core.chunks import itself
from .._data.account import LocatedTable, Origin
from .._data.blocks import joined_column
from .._data.columns import as_column
from .._data.rows import FILE, FOLDER, PATH, Options
from .._files.delimited import delimited_pieces
from .._files.parquet import parquet_pieces
from .._files.records import Records, is_json, json_records
from .._files.sources import Document, documents, is_file, name_of
from .._files.table import Table, nested_columns
from .._files.text import Text, unfenced
from .._files.unnesting import plain_table
from .._files.xml_records import TAG, is_xml, xml_records

Content = Table | Records
Piece = Callable[[], Content]  # may be called in another thread or process

BYTES_PER_ROW = 16  # of a narrow CSV


class PieceSize(NamedTuple):
    """How large pieces are, and whether they go to other processes."""

    n_rows: int = 2**20
    text_rows: int = 0  # by default, a piece of text is one chunk
    n_readers: int = 0  # the threads of a cluster
    share: tuple[int, int] = (0, 1)  # as in `parquet_pieces`


def contents(
    document: Document, options: Options, piece_size: PieceSize
) -> Iterator[Iterator[Piece]]:
    """The pieces of each table in a document. The content decides what it is, not the name."""
    magic, text = document.head(4), None
    runs: list[Iterator[Piece]]
    if magic == b"PAR1":
        runs = [parquet_pieces(document, piece_size.n_rows, piece_size.share)]
    elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from .._files.workbook import read_workbook

        runs = [iter([partial(itself, table)]) for table in read_workbook(document, options)]
    else:
        chunks = iter(text := Text(document, options.encoding))
        first = next(chunks)
        if first[1] and not piece_size.n_readers:  # a cluster reads the file's own bytes again
            first = unfenced(first[0]), True
        chunks, json, xml = chain([first], chunks), is_json(first[0]), is_xml(first[0])
        del first
        if json:
            records = json_records((data for data, _ in chunks), document.name)
            from .logs import with_logs_as_tables

            runs = [(partial(itself, run) for run in with_logs_as_tables(records, options))]
        elif xml:
            runs = [
                iter([partial(itself, xml_records((data for data, _ in chunks), document.name))])
            ]
        else:
            size, by_path = piece_size.text_rows * BYTES_PER_ROW, piece_size.n_readers > 0
            runs = [delimited_pieces(document, chunks, options, size, by_path)]

    def used() -> tuple[str | None, bool]:
        """(the encoding, whether it was detected)"""
        return text.encoding if text else None, not options.encoding

    for pieces in runs:
        place = {"owner": document.owner, "path": document.path}
        yield (partial(_placed, piece, place, document.partition, used()) for piece in pieces)


def load_table(source: Any, name: str = "table") -> Table:
    """A file, a pandas, Polars or Arrow table, a dict of columns or a list of records."""
    if isinstance(source, Table):
        return source
    if isinstance(source, LocatedTable):
        return Table.of(*source)
    if is_file(source):
        return _whole_file(source)
    origin, library = Origin(name), type(source).__module__.partition(".")[0]
    if library == "pandas" and hasattr(source, "columns"):
        return _of_pandas(origin, source)
    if library == "polars" and hasattr(source, "collect_schema"):
        frame = source.lazy().collect()
        nested = tuple(i for i, kind in enumerate(frame.dtypes) if "Struct" in str(kind))
        return _of_columns(origin, frame.columns, frame.to_series, len(frame), nested)
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        keys = dict.fromkeys(key for row in source for key in row)
        source = {key: [row.get(key) for row in source] for key in keys}
    if isinstance(source, tuple) and len(source) == 3:
        source = dict(zip(("task", "worker", "label"), source, strict=True))
    if isinstance(source, Mapping):
        columns = [as_column(values, f"{name}: column {key!r}") for key, values in source.items()]
        if len(sizes := {len(column) for column in columns}) > 1:
            raise InputError(f"{name}: the columns differ in length")
        nested = nested_columns(column.type for column in columns)
        return Table(origin, list(map(str, source)), columns.__getitem__, sum(sizes), nested=nested)
    if hasattr(source, "__arrow_c_stream__") and library != "pandas":
        try:
            return Table.of(origin, pa.table(source))
        except pa.ArrowException:
            pass
    raise InputError(
        f"cannot read a {type(source).__name__}: give a path or a pandas, Polars or Arrow table"
    )


def frame_pieces(table: Table, n_rows: int | None) -> Iterator[Piece]:
    """The table itself, or runs of `n_rows` that are copies, so that each can travel alone."""
    if n_rows is None:
        yield partial(itself, table)
        return
    whole = pa.table([table.column_at(i) for i in range(len(table.names))], table.names)
    for first in range(0, max(len(whole), 1), n_rows):
        rows = whole.take(np.arange(first, min(first + n_rows, len(whole))))
        yield partial(_run_of_rows, table.origin.after(first), rows, (table.first_row or 0) + first)


def is_arrow_stream(source: Any) -> bool:
    """Such as a query's result. A frame is one too, but it is in memory already."""
    is_frame = hasattr(source, "iloc") or hasattr(source, "collect_schema")
    return (
        hasattr(source, "__arrow_c_stream__") and not is_frame and not isinstance(source, pa.Table)
    )


def stream_pieces(source: Any, n_rows: int) -> Iterator[Piece]:
    """An Arrow stream as runs of `n_rows`, without holding more than one of its batches."""
    held: list[pa.RecordBatch] = []
    n_held = first = 0

    def piece(schema: pa.Schema) -> Piece:
        whole = pa.Table.from_batches(held, schema)
        return partial(
            _run_of_rows, Origin("table").after(first), whole.take(np.arange(n_held)), first
        )

    try:
        reader = pa.RecordBatchReader.from_stream(source)
        for batch in reader:
            while len(batch):
                held.append(batch[: n_rows - n_held])
                batch, n_held = batch[len(held[-1]) :], n_held + len(held[-1])
                if n_held == n_rows:
                    yield piece(reader.schema)
                    held, n_held, first = [], 0, first + n_held
        if held or not first:
            yield piece(reader.schema)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the {type(source).__name__} cannot be read: {error}") from None


def _run_of_rows(origin: Origin, rows: pa.Table, first_row: int) -> Table:
    return replace(Table.of(origin, rows), first_row=first_row)


def _placed(
    piece: Piece, place: dict[str, Any], partition: Mapping[str, str], used: tuple[str | None, bool]
) -> Content:
    content = piece()
    if sheet := content.owner:
        place = {"owner": sheet, "path": {**place["path"], FILE: sheet, PATH: sheet}}
    content = replace(content, **place)
    encoding, is_detected = used
    if encoding and not (is_detected and encoding == "utf-8"):
        content.saved = {**content.saved, "encoding": encoding}
    if encoding and is_detected and not encoding.startswith("utf"):
        name = encoding.replace("cp1252", "Windows-1252")
        note = f"is not UTF-8, and was read as {name} (--encoding names another)"
        content.notes = [f"{content.origin.name}: {note}", *content.notes]
    return content.with_constants(partition) if isinstance(content, Table) else content


def _whole_file(source: Any) -> Table:
    document, *more = found = documents([source])
    if any(own.form for own in found):
        from .folders import folder_table

        return _known_folder(folder_table(name_of(source), found, Options(), True))
    tables = [] if more else list(contents(document, Options(), PieceSize()))
    if len(tables) != 1:
        raise InputError(f"{source}: holds several files or sheets, where one table is needed")
    parts: list[Any] = [piece() for piece in tables[0]]
    first = parts[0]
    if len(parts) > 1:
        sizes = [part.n_rows if isinstance(part, Table) else len(part.values) for part in parts]
        numbers = [part.origin.number(np.arange(n)) for part, n in zip(parts, sizes, strict=True)]
        first = replace(first, origin=replace(first.origin, numbers=np.concatenate(numbers)))
    if isinstance(first, Records):
        records = replace(first, values=[value for part in parts for value in part.values])
        if not records.values:
            raise first.origin.error("no answers: it has no records")
        fields = set(records.values[0]) if isinstance(records.values[0], dict) else set()
        if TAG in fields or fields >= {"images", "annotations", "categories"}:
            name = "CVAT" if TAG in fields else "COCO"
            raise first.origin.error(f"is a {name} file, where a table is needed")
        return plain_table(records)
    if len(parts) == 1:
        return first

    def column_at(i: int) -> pa.ChunkedArray:
        return joined_column([chunk for part in parts for chunk in part.column_at(i).chunks])

    left_out = sum((part.left_out for part in parts), Counter[str]())
    return replace(first, column_at=column_at, n_rows=sum(sizes), left_out=left_out)


def _known_folder(table: Table) -> Table:
    """Gold or truth. As in the answers, a task is named by those parts of its path that are needed."""
    task: list[int] = []
    for i in (i for i, name in enumerate(table.names) if name == FILE or name.startswith(FOLDER)):
        task = [i, *task] if table.codes([i, *task]).max() > table.codes(task).max() else task
    parts = [*map(table.words, task or [table.column(FILE)]), pa.scalar("/", pa.large_string())]
    return table.with_columns({"task": partial(pc.binary_join_element_wise, *parts)})


def _of_pandas(origin: Origin, frame: Any) -> Table:
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    objects = [i for i, kind in enumerate(frame.dtypes) if str(kind) == "object" and len(frame)]
    cells = {i: frame.iat[0, i] for i in objects}
    cells = {
        i: c[0] if isinstance(c, list | np.ndarray) and np.size(c) else c for i, c in cells.items()
    }
    nested = [i for i, cell in cells.items() if isinstance(cell, dict)]
    return _of_columns(
        origin, list(map(str, frame.columns)), lambda i: frame.iloc[:, i], len(frame), nested
    )


def _of_columns(
    origin: Origin, names: list[str], values_at: Callable[[int], Any], n_rows: int, nested: Any
) -> Table:
    @cache
    def column_at(i: int) -> pa.ChunkedArray:
        return as_column(values_at(i), f"{origin.name}: column {names[i]!r}")

    def converts(i: int) -> bool:
        try:
            return bool(nested_columns([column_at(i).type]))
        except InputError:
            return False

    return Table(origin, names, column_at, n_rows, nested=tuple(filter(converts, nested)))
