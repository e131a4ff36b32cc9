"""Coded rows into a `Crowd`. Whatever a kernel relies on is established here and in the codecs."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from .._base.groups import distinct, group_by, last_of_key, offsets, taken
from .._base.types import Array, Codes, Floats, Mask, Offsets
from .._core.crowd import Crowd, Values
from .._core.engine import taken_in_threads
from .columns import BLANK


class Repeats(NamedTuple):
    """Pairs of a task and a worker, and those of them whose rows differ."""

    n_pairs: int = 0
    n_differing: int = 0
    # On tasks with such a pair: pairs of it and another worker, and those where that one differs too
    n_beside: int = 0
    n_alike: int = 0
    apart: bool = False  # whether their times show that those rows were given one after another


class Grouped(NamedTuple):
    """Answers sorted by task."""

    task_start: Offsets  # of the tasks that have any
    worker: Codes
    row: Codes  # that each answer came from


class _Sorted(NamedTuple):
    start: Offsets  # (n_tasks + 1,)
    row: Codes
    worker: Codes
    last: Codes  # position of the last row with this one's task and worker
    n_repeats: int


class Grouper:
    """The three ways in which rows make answers. Each counts the rows that it leaves out."""

    def __init__(
        self, task: Codes, worker: Codes, n_tasks: int, n_workers: int, rank: Floats | None
    ) -> None:
        """Of a worker's rows on a task, the one of the highest `rank` counts, or else the last.

        An excluded worker's code is BLANK.
        """
        self._task, self._worker, self._rank = task, worker, rank
        self._n_tasks, self.n_workers = n_tasks, n_workers
        self.answered: Array | None = None  # the tasks that have answers, unless that is all
        self.row: Codes = np.empty(0, np.int32)
        self.repeats = Repeats()
        self.revised: Codes = np.empty(0, np.int32)  # rows that their worker followed with another
        self.left_out: Counter[str] = Counter()

    def latest_rows(self, filled: Mask | None = None, value: Array | None = None) -> Grouped:
        """A row is an answer, and replaces the worker's earlier one. `value` is for `repeats`."""
        rows = self._sort(filled)
        self.left_out.update(repeated=rows.n_repeats)
        self.repeats = Repeats(len(rows.row) - rows.n_repeats)
        if rows.n_repeats and value is not None:
            value = value[rows.row]
            differing = distinct(rows.last[value != value[rows.last]])
            task, n = np.unique(
                np.searchsorted(rows.start, differing, "right") - 1, return_counts=True
            )
            n_workers = np.diff(offsets(rows.last == np.arange(len(rows.last)))[rows.start])[task]
            counts = len(differing), int(n @ (n_workers - 1)), int(n @ (n - 1))
            self.repeats = Repeats(self.repeats.n_pairs, *counts)
        return self._last_rows(rows)

    def pooled_rows(self, filled: Mask | None = None) -> tuple[Grouped, Codes, Codes]:
        """A row is an item of an answer. Also gives every row, in counting order, and its answer."""
        rows = self._sort(filled)
        is_last = rows.last == np.arange(len(rows.last), dtype=np.int32)
        answer = taken(np.cumsum(is_last, dtype=np.int32), rows.last) - 1
        if self._rank is None:
            return self._last_rows(rows), rows.row, answer
        order = np.argsort(self._rank[rows.row], kind="stable")
        return self._last_rows(rows), rows.row[order], answer[order]

    def rows(self, pooled: bool, filled: Mask | None = None) -> tuple[Grouped, Codes, Codes]:
        """`pooled_rows`, or else `latest_rows` in the same form."""
        if pooled:
            return self.pooled_rows(filled)
        answers = self.latest_rows(filled)
        return answers, answers.row, np.arange(len(answers.row), dtype=np.int32)

    def every_row(self, filled: Mask | None = None) -> Grouped:
        """A row is an answer, and a worker may give a task several."""
        rows = self._sort(filled)
        return self._grouped(rows.start, rows.worker, rows.row)

    def crowd(self, kind: str, answers: Grouped, values: Values, n_classes: int) -> Crowd:
        return Crowd(kind, self.n_workers, answers.task_start, answers.worker, values, n_classes)

    def _sort(self, filled: Mask | None) -> _Sorted:
        if self._worker.min(initial=0) == BLANK:
            wanted = self._worker != BLANK
            self.left_out["by excluded workers"] = int(np.count_nonzero(~wanted))
            filled = wanted if filled is None else filled & wanted
        if filled is None or filled.all():
            start, row = group_by(self._task, self._n_tasks)
        else:
            start, order = group_by(self._task[filled], self._n_tasks)
            row = np.flatnonzero(filled).astype(np.int32)[order]
            self.left_out.update(
                blank=len(filled) - len(row) - self.left_out["by excluded workers"]
            )
        worker = taken_in_threads(self._worker, row)
        return _Sorted(start, row, worker, *last_of_key(start, worker, self.n_workers))

    def _last_rows(self, rows: _Sorted) -> Grouped:
        if not rows.n_repeats:
            return self._grouped(rows.start, rows.worker, rows.row)
        keep = rows.last == np.arange(len(rows.last), dtype=np.int32)
        row, kept = rows.row, np.flatnonzero(keep)
        self.revised = row[np.flatnonzero(~keep)]
        if self._rank is not None:
            rivals = distinct(np.append(np.flatnonzero(~keep), rows.last[~keep]))
            rivals = rivals[np.argsort(self._rank[row[rivals]], kind="stable")]
            row = row.copy()
            row[rows.last[rivals]] = rows.row[rivals]  # of several assignments, the last stays
        return self._grouped(offsets(keep)[rows.start], rows.worker[kept], row[kept])

    def _grouped(self, start: Offsets, worker: Codes, row: Codes) -> Grouped:
        has_answers = start[1:] > start[:-1]
        if not has_answers.all():
            self.answered = np.flatnonzero(has_answers)
            start = np.append(start[self.answered], start[-1])
        self.row = row
        return Grouped(start, worker, row)
