"""Rows in any order into runs of whole tasks, in order of first appearance.

One run is just all blocks joined. For several, rows first meet the other rows of their task in a
bucket chosen by its id. Each task then knows its first row, and moves to the run that holds that row
number. Ids travel once per task and piece.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._base.backend import kernels
from .._base.groups import group_by, offsets, taken
from .._base.lazy import pa
from .._base.progress import stage
from .._base.strings import as_text, text_buffers
from .._base.types import Array, Codes, Offsets
from .._core.chunks import Parts
from .._data.columns import dictionary, first_rows, is_text, one_chunk, with_large_offsets
from .shared_ids import are_shared

_BINS = 2**16
_MANY_ROWS = 2**22
_TASK = "@task"


class TaskRows(NamedTuple):
    tasks: pa.Table  # id, and other columns by task, in order of first appearance
    task: Codes  # (n_rows,)
    rows: pa.Table  # a task's rows keep their order


class _Piece(NamedTuple):
    """`TaskRows` on their way, as two of Arrow's messages, which cost little to cut, store and open."""

    schemas: tuple[bytes, bytes]
    tasks: pa.Buffer
    rows: pa.Buffer  # the last column is `task`, unless each task has one row

    def opened(self) -> TaskRows:
        tasks, rows = (
            pa.ipc.read_record_batch(message, _schema(schema))
            for message, schema in zip(self[1:], self.schemas, strict=True)
        )
        if rows.schema.names[-1] == _TASK:
            task, rows = rows[_TASK].to_numpy(), rows.remove_column(rows.num_columns - 1)
        else:
            task = np.arange(len(rows), dtype=np.int32)
        return TaskRows(pa.Table.from_batches([tasks]), task, pa.Table.from_batches([rows]))


@lru_cache(16)
def _schema(message: bytes) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(message))


Encoder = Callable[[Any], TaskRows]


def whole_tasks(
    blocks: Parts[Any], encode: Encoder, n_rows: list[int], n_runs: int
) -> Parts[TaskRows]:
    """Up to `n_runs` runs. The blocks have `n_rows` rows."""
    if n_runs == 1:
        return blocks.exchange(1, _whole, _joined, encode)
    start = offsets(np.array(n_rows))
    total, firsts = int(start[-1]), blocks.like(start[:-1].tolist())
    with stage("gathering each task's answers"):
        buckets = blocks.exchange(n_runs, _by_id, _bucket, encode, firsts, n_runs)
    with stage("putting the tasks in order"):
        starts = _cuts(buckets.sum(_row_histogram, total), total, n_runs)
        run = partial(_run, are_many=total > _MANY_ROWS)
        return buckets.last_use().exchange(len(starts), _by_first_row, run, starts)


def _whole(block: Any, encode: Encoder) -> list[TaskRows | None]:
    return [rows if len((rows := encode(block)).task) else None]


def _by_id(block: Any, encode: Encoder, first_row: int, n: int) -> Iterator[_Piece | None]:
    if not len((part := encode(block)).task):
        return iter([None] * n)
    first = np.arange(len(part.task)) if _has_one_row_each(part) else first_rows(part.task)
    tasks = part.tasks.append_column("first_row", pa.array(first_row + first))
    return _partitioned(part._replace(tasks=tasks), _buckets(one_chunk(tasks["id"]), n), n)


def _has_one_row_each(part: TaskRows) -> bool:
    return len(part.tasks) == len(part.task)


def _bucket(pieces: list[_Piece | None]) -> TaskRows | None:
    return _joined([piece.opened() for piece in pieces if piece]) if any(pieces) else None


def _row_histogram(part: TaskRows | None, n_rows: int) -> Array:
    """Rows, by where their task first appears."""
    if part is None:
        return np.zeros(_BINS)
    first_row = part.tasks["first_row"].to_numpy()
    return np.bincount(first_row // _width(n_rows), np.bincount(part.task), _BINS)


def _cuts(histogram: Array, n_rows: int, n: int) -> Offsets:
    """The first rows at which up to `n` runs of about equal size start. None is empty."""
    filled = np.flatnonzero(histogram)
    run = (np.cumsum(histogram[filled]) - histogram[filled]) * n // n_rows
    return filled[np.diff(run, prepend=-1) > 0] * _width(n_rows)


def _by_first_row(part: TaskRows | None, starts: Offsets) -> Iterator[_Piece | None]:
    if part is None:
        return iter([None] * len(starts))
    run = np.searchsorted(starts, part.tasks["first_row"].to_numpy(), "right") - 1
    return _partitioned(part, run.astype(np.int32), len(starts))


def _run(pieces: list[_Piece | None], are_many: bool) -> TaskRows:
    found = [piece.opened() for piece in pieces if piece]
    tasks = pa.concat_tables(piece.tasks for piece in found)
    order = np.argsort(tasks["first_row"].to_numpy())
    tasks = tasks.drop_columns("first_row")
    if are_many and is_text(tasks["id"]):  # the ids of all runs together may pass 2 GB
        tasks = tasks.set_column(0, "id", as_text(tasks["id"]))
    code = np.empty(len(order), np.int32)
    code[order] = np.arange(len(order))
    return _recoded(found, tasks.take(order), _by_piece(found, code))


def _joined(pieces: list[TaskRows | None]) -> TaskRows:
    """Pieces that may share tasks, or list a task for each of their rows. A task's first listing counts."""
    found = list(filter(None, pieces))
    if len(found) == 1 and not _has_one_row_each(found[0]):
        return found[0]
    tasks = pa.concat_tables(piece.tasks for piece in found)
    if are_shared(tasks["id"]):
        codes, ids = (
            [own.indices.to_numpy() for own in tasks["id"].chunks],
            tasks["id"].chunk(0).dictionary,
        )
    else:
        code, ids = dictionary(with_large_offsets(tasks["id"]))
        codes = _by_piece(found, code)
    others = tasks.drop_columns("id")
    first = first_rows(np.concatenate(codes)) if others.num_columns else None
    columns = {name: others[name].take(first) for name in others.column_names}
    return _recoded(found, pa.table({"id": ids, **columns}), codes)


def _by_piece(pieces: list[TaskRows], code: Codes) -> list[Codes]:
    return np.split(code, np.cumsum([len(piece.tasks) for piece in pieces[:-1]], dtype=int))


def _recoded(pieces: list[TaskRows], tasks: pa.Table, codes: list[Codes]) -> TaskRows:
    """`codes` has the new codes of each piece's tasks."""
    start = offsets(np.array([len(piece.task) for piece in pieces]))
    task = np.empty(start[-1], np.int32)
    for piece, code, (first, stop) in zip(pieces, codes, pairwise(start), strict=True):
        task[first:stop] = taken(code, piece.task)
    return TaskRows(tasks, task, pa.concat_tables(piece.rows for piece in pieces).combine_chunks())


def _width(n_rows: int) -> int:
    return n_rows // _BINS + 1


def _buckets(ids: pa.Array, n: int) -> Codes:
    """By a hash that is the same in every process."""
    whole = pa.types.is_integer(ids.type)
    keys = np.empty(len(ids), np.int64)
    if whole:
        keys[:] = ids.to_numpy()
    else:
        kernels.text_keys(*text_buffers(ids if ids.type == pa.string() else as_text(ids)), keys)
    hashed = keys.view(np.uint64)
    hashed *= np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio mixes the high bits well
    hashed >>= np.uint64(32)
    hashed *= np.uint64(n)
    return (hashed >> np.uint64(32)).astype(np.int32)


def _partitioned(part: TaskRows, target: Codes, n: int) -> Iterator[_Piece | None]:
    """Each task with its rows into the piece that `target` names."""
    task_start, tasks = row_start, rows = group_by(target, n)
    by_row = part.rows
    if not _has_one_row_each(part):
        row_start, rows = group_by(taken(target, part.task), n)
        code = np.empty(len(tasks), np.int32)
        code[tasks] = np.arange(len(tasks)) - np.repeat(task_start[:-1], np.diff(task_start))
        by_row = by_row.append_column(_TASK, pa.array(taken(code, part.task)))
    (by_task,), (by_row,) = (
        table.take(order).combine_chunks().to_batches()
        for table, order in ((part.tasks, tasks), (by_row, rows))
    )
    schemas = by_task.schema.serialize().to_pybytes(), by_row.schema.serialize().to_pybytes()
    for (a, b), (c, d) in zip(
        pairwise(task_start.tolist()), pairwise(row_start.tolist()), strict=True
    ):
        yield _Piece(schemas, by_task[a:b].serialize(), by_row[c:d].serialize()) if a < b else None
