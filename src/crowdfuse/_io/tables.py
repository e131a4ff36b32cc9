"""Any file or frame as a `Table`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from .._base.errors import InputError
from .._base.lazy import pa
from .._data.account import Origin
from .._data.columns import as_column
from .columns import Table
from .delimited import read_delimited
from .options import Options
from .records import as_word, is_json, json_records
from .sources import Document, as_utf8, documents, is_file
from .workbook import read_workbook


def load_table(source: Any, name: str = "table") -> Table:
    """A file, a pandas, Polars or Arrow table, a dict of columns or a list of records."""
    if is_file(source):
        document, *more = documents(source)
        if more:
            raise InputError(f"{source}: holds several files, where one table is needed")
        content = open_document(document, Options(), [])
        return content if isinstance(content, Table) else table_of_json(document.name, content)
    library = type(source).__module__.partition(".")[0]
    if library == "pandas" and hasattr(source, "columns"):
        if any(level is not None and level not in source.columns for level in source.index.names):
            source = source.reset_index(allow_duplicates=True)
        names = [str(column) for column in source.columns]
        return _of_columns(Origin(name), names, lambda i: source.iloc[:, i])
    if library == "polars" and hasattr(source, "collect_schema"):
        return Table.of(Origin(name), source.lazy().collect().to_arrow())
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        keys = dict.fromkeys(key for row in source for key in row)
        source = {key: [row.get(key) for row in source] for key in keys}
    if isinstance(source, tuple) and len(source) == 3:
        source = dict(zip(("task", "worker", "label"), source, strict=True))
    if isinstance(source, Mapping):
        columns = [as_column(values, f"{name}: column {key!r}") for key, values in source.items()]
        if len({len(column) for column in columns}) > 1:
            raise InputError(f"{name}: the columns differ in length")
        return Table(Origin(name), [str(key) for key in source], columns.__getitem__)
    if hasattr(source, "__arrow_c_stream__") and library != "pandas":
        try:
            return Table.of(Origin(name), pa.table(source))
        except pa.ArrowException:
            pass
    raise InputError(
        f"cannot read a {type(source).__name__}: give a path or a pandas, Polars or Arrow table"
    )


def open_document(document: Document, options: Options, notes: list[str]) -> Table | bytes:
    """A table, or JSON as UTF-8. The content decides, not the name."""
    if document.data.startswith(b"PAR1"):
        return _read_parquet(document)
    if document.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(document, options.sheet)
    data = as_utf8(document, options.encoding, notes)
    return data if is_json(data) else read_delimited(data, document.name)


def table_of_json(name: str, data: bytes) -> Table:
    """Flat records, whose values are text or lists of text."""
    lines, records = [], []
    for line, record in json_records(data, name):
        if not isinstance(record, dict):
            raise InputError(f"{name}, line {line}: a JSON record must be an object")
        lines.append(line)
        records.append(record)
    if not records:
        raise InputError(f"{name}: no answers: it has no records")
    origin = Origin(name, lambda row: f"line {lines[row]}")
    keys = list(dict.fromkeys(key for record in records for key in record))
    return _of_columns(
        origin,
        [as_word(key) for key in keys],
        lambda i: _words(record.get(keys[i]) for record in records),
    )


def _words(values: Iterable[Any]) -> list[Any]:
    cells = list(values)
    try:
        if any(isinstance(cell, list) for cell in cells):
            return [
                [as_word(item) for item in (cell if isinstance(cell, list) else [cell])]
                for cell in cells
            ]
        return [as_word(cell) for cell in cells]
    except TypeError:  # objects: of no use as ids or labels, and refused if asked for as such
        return [{"object": True}] * len(cells)


def _of_columns(origin: Origin, names: list[str], values_at: Callable[[int], Any]) -> Table:
    return Table(origin, names, partial(_converted, origin.name, names, values_at))


def _converted(name: str, names: list[str], values_at: Callable[[int], Any], i: int) -> Any:
    return as_column(values_at(i), f"{name}: column {names[i]!r}")


def _read_parquet(document: Document) -> Table:
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(pa.BufferReader(document.data)).read()
        table.validate(full=True)
        return Table.of(Origin(document.name, lambda row: f"row {row + 1}"), table)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{document.name}: not a readable Parquet file ({error})") from None
