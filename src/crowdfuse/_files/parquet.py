"""Parquet files, a run of rows at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache, partial
from typing import Any

from .._base.buckets import BucketPath
from .._base.errors import InputError
from .._base.lazy import pa
from .._data.account import Origin
from .._data.columns import with_large_offsets
from .sources import Document
from .table import Table, nested_columns

_MANY_ROWS = 2**16
_ROW_BYTES = 64  # of a narrow table; wider ones come in shorter batches


def parquet_pieces(
    document: Document, n_rows: int, share: tuple[int, int] = (0, 1)
) -> Iterator[Callable[[], Table]]:
    """Row groups of together at most `n_rows`. A larger group is read here, in batches.

    `share` is (i, n), for only the ith of n runs of groups.
    """
    name, source = document.name, document.file or document.read()
    with _opened(source, name) as file:
        start, stop = (-(-file.num_row_groups * (share[0] + i) // share[1]) for i in (0, 1))
        groups: list[int] = []
        first = row = sum(file.metadata.row_group(group).num_rows for group in range(start))
        for group in range(start, stop):
            about = file.metadata.row_group(group)
            if groups and row + about.num_rows - first > n_rows:
                yield partial(_groups, source, name, groups, first)
                groups, first = [], row
            if about.num_rows <= n_rows:
                groups.append(group)
                row += about.num_rows
                continue
            widening = max(about.total_byte_size / about.num_rows / _ROW_BYTES, 1)
            for batch in file.iter_batches(
                max(int(n_rows / widening), 1), [group], use_threads=False
            ):
                batch.validate(full=True)
                yield partial(_batch, pa.table(batch), name, row)
                first = row = row + len(batch)
        if groups or not (row or share[0]):
            yield partial(_groups, source, name, groups, first)


def _batch(rows: pa.Table, name: str, first_row: int) -> Table:
    return replace(Table.of(Origin(name, "row {}", first_row + 1), rows), first_row=first_row)


def _groups(source: Any, name: str, groups: list[int], first_row: int) -> Table:
    """Only the columns that are used are read."""
    with _opened(source, name) as file:
        schema, metadata = file.schema_arrow, file.metadata
        names, n_rows = schema.names, sum(metadata.row_group(group).num_rows for group in groups)
        repetitive = _repetitive(metadata, groups, n_rows)

    @cache
    def column_at(i: int) -> pa.ChunkedArray:
        with _opened(source, name, metadata, [names[i]] * (names[i] in repetitive)) as file:
            rows = file.read_row_groups(groups, [names[i]], use_threads=False)
            rows.validate(full=True)
        same = rows.schema.get_all_field_indices(names[i])
        return with_large_offsets(rows.column(same[names[:i].count(names[i])]))

    origin = Origin(name, "row {}", first_row + 1)
    return Table(
        origin, names, column_at, n_rows, nested=nested_columns(schema.types), first_row=first_row
    )


def _repetitive(metadata: Any, groups: list[int], n_rows: int) -> set[str]:
    """Long columns of text that the file holds as codes, which need not be spelled out and coded again."""
    if n_rows < _MANY_ROWS:
        return set()
    group = metadata.row_group(groups[0])
    chunks = map(group.column, range(group.num_columns))
    return {
        own.path_in_schema
        for own in chunks
        if own.physical_type == "BYTE_ARRAY" and own.total_uncompressed_size < 4 * group.num_rows
    }


@contextmanager
def _opened(
    source: Any, name: str, metadata: Any = None, coded: Sequence[str] = ()
) -> Iterator[Any]:
    from pyarrow import parquet

    try:
        source = pa.BufferReader(source) if isinstance(source, bytes) else source
        with (
            source.open() if isinstance(source, BucketPath) else nullcontext(source) as stream,
            parquet.ParquetFile(
                stream, metadata=metadata, read_dictionary=coded, buffer_size=2**20
            ) as file,
        ):
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{name}: not a readable Parquet file ({error})") from None
