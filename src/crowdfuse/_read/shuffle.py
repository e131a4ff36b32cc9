"""Rows in any order into runs of whole tasks, in order of first appearance.

One run is just all blocks joined. For several, rows first meet the other rows of their task in a
bucket chosen by its id. Each task then knows its first row, and moves to the run that holds that row
number. Ids travel once per task and piece.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._base.groups import group_by, mix, offsets, taken
from .._base.lazy import pa
from .._base.types import Array, Codes, Offsets
from .._core.chunks import Parts
from .._data.columns import as_text, dictionary, first_rows, text_keys, with_large_offsets
from .shared_ids import are_shared

_BINS = 2**16


class TaskRows(NamedTuple):
    tasks: pa.Table  # id, and other columns by task, in order of first appearance
    task: Codes  # (n_rows,)
    rows: pa.Table  # a task's rows keep their order


def whole_tasks(blocks: Parts[TaskRows], n_rows: list[int], n_runs: int) -> Parts[TaskRows]:
    """Up to `n_runs` runs. The blocks have `n_rows` rows."""
    if n_runs == 1:
        return blocks.exchange(1, _whole, _joined)
    start = offsets(np.array(n_rows))
    total = int(start[-1])
    buckets = blocks.exchange(n_runs, _by_id, _bucket, blocks.like(start[:-1].tolist()), n_runs)
    blocks.release()
    starts = _cuts(buckets.sum(_row_histogram, total), total, n_runs)
    return buckets.exchange(len(starts), _by_first_row, _run, starts)


def _whole(block: TaskRows) -> list[TaskRows | None]:
    return [block if len(block.task) else None]


def _by_id(block: TaskRows, first_row: int, n: int) -> Iterator[TaskRows | None]:
    if not len(block.task):
        return iter([None] * n)
    tasks = block.tasks.append_column("first_row", pa.array(first_row + first_rows(block.task)))
    return _partitioned(block._replace(tasks=tasks), _buckets(tasks["id"].combine_chunks(), n), n)


def _bucket(pieces: list[TaskRows | None]) -> TaskRows | None:
    return _joined(pieces) if any(pieces) else None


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


def _by_first_row(part: TaskRows | None, starts: Offsets) -> Iterator[TaskRows | None]:
    if part is None:
        return iter([None] * len(starts))
    run = np.searchsorted(starts, part.tasks["first_row"].to_numpy(), "right") - 1
    return _partitioned(part, run.astype(np.int32), len(starts))


def _run(pieces: list[TaskRows | None]) -> TaskRows:
    found = list(filter(None, pieces))
    tasks = pa.concat_tables(piece.tasks for piece in found)
    order = np.argsort(tasks["first_row"].to_numpy(), kind="stable")
    code = np.empty(len(order), np.int32)
    code[order] = np.arange(len(order))
    return _recoded(found, tasks.take(order), _by_piece(found, code))


def _joined(pieces: list[TaskRows | None]) -> TaskRows:
    """Pieces that may share tasks, or list a task for each of their rows. A task's first listing counts."""
    found = list(filter(None, pieces))
    if len(found) == 1 and len(found[0].tasks) < len(found[0].task):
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
    keys = ids.to_numpy().astype(np.int64) if whole else text_keys(as_text(ids))[0]
    return (mix(keys.view(np.uint64)) % np.uint64(n)).astype(np.int32)


def _partitioned(part: TaskRows, target: Codes, n: int) -> Iterator[TaskRows | None]:
    """Each task with its rows into the piece that `target` names."""
    task_start, tasks = group_by(target, n)
    row_start, rows = group_by(target.take(part.task), n)
    code = np.empty(len(tasks), np.int32)
    code[tasks] = np.arange(len(tasks)) - np.repeat(task_start[:-1], np.diff(task_start))
    task = code.take(part.task)
    by_task, by_row = part.tasks.combine_chunks(), part.rows.combine_chunks()
    for (a, b), (c, d) in zip(pairwise(task_start), pairwise(row_start), strict=True):
        own = rows[c:d]
        yield TaskRows(by_task.take(tasks[a:b]), task[own], by_row.take(own)) if a < b else None
