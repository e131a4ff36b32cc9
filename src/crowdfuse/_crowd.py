"""Answers as integer arrays without names: all that a model sees."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ._groups import offsets, owners
from ._side import Side
from ._types import Array, Codes, Floats, Offsets

NO_GOLD = -1


@dataclass(frozen=True, eq=False)
class Crowd:
    """Answers sorted by task. Every task has at least one, and every code is in range.

    A single-label answer has one entry of `label`. A multi-label answer e has the entries
    vote_start[e]:vote_start[e + 1] of `label` and `vote`, and votes `unticked` on all other labels.
    """

    n_workers: int
    n_classes: int
    task_start: Offsets  # (n_tasks + 1,)
    worker: Codes  # (n_answers,)
    label: Codes  # (n_votes,)
    vote_start: Offsets | None = None  # (n_answers + 1,)
    vote: Array | None = None  # (n_votes,) int8: 1 ticked, -1 rejected
    unticked: int = -1  # -1 for "no", 0 for "unknown"
    gold: Array | None = None  # (n_tasks,) classes, or (n_tasks, n_classes) 0/1; else NO_GOLD
    side: Side | None = None  # of the whole crowd, in a chunk too
    first_task: int = 0  # where a chunk lies in its crowd
    first_answer: int = 0

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    @property
    def multi_label(self) -> bool:
        return self.vote_start is not None

    @property
    def n_tasks(self) -> int:
        return len(self.task_start) - 1

    @property
    def n_answers(self) -> int:
        return len(self.worker)

    @property
    def task_span(self) -> slice:
        return slice(self.first_task, self.first_task + self.n_tasks)

    @property
    def answer_span(self) -> slice:
        return slice(self.first_answer, self.first_answer + self.n_answers)

    @cached_property
    def task(self) -> Codes:
        """(n_answers,)"""
        return owners(self.task_start)

    @cached_property
    def task_sizes(self) -> Array:
        return np.diff(self.task_start)

    @cached_property
    def worker_sizes(self) -> Array:
        return np.bincount(self.worker, minlength=self.n_workers)

    @property
    def votes(self) -> tuple[Offsets, Array]:
        """(vote_start, vote), reading a single-label answer as one tick."""
        if self.vote_start is None or self.vote is None:
            return np.arange(self.n_answers + 1), np.ones(self.n_answers, np.int8)
        return self.vote_start, self.vote

    @property
    def has_gold(self) -> Array:
        """(n_tasks,) whether each task's label, or set of labels, is known."""
        if self.gold is None:
            return np.zeros(self.n_tasks, bool)
        return (self.gold[:, 0] if self.multi_label else self.gold) != NO_GOLD

    def gold_or_none(self) -> Array:
        """A copy of `gold` to write to, all NO_GOLD if there is none."""
        if self.gold is not None:
            return self.gold.copy()
        if self.multi_label:
            return np.full((self.n_tasks, self.n_classes), NO_GOLD, np.int8)
        return np.full(self.n_tasks, NO_GOLD, np.int32)

    def with_gold_rows(self, proba: Floats) -> Floats:
        """`proba`, with certainty written into the rows of gold tasks."""
        if self.gold is not None:
            known = self.gold != NO_GOLD
            truth = self.gold[known]
            proba[known] = (
                truth if self.multi_label else truth[:, None] == np.arange(self.n_classes)
            )
        return proba

    def by_worker(self, values: Array) -> Floats:
        """(n_workers,) sums of one value per answer."""
        return np.bincount(self.worker, values, self.n_workers).astype(float, copy=False)

    def by_task(self, values: Array) -> Floats:
        """(n_tasks, ...) sums of one value or row per answer."""
        return np.add.reduceat(values, self.task_start[:-1], dtype=float)

    def tasks_in(self, span: slice) -> Crowd:
        """A run of tasks as a crowd of its own, with the same worker and class codes."""
        start = self.task_start[span.start : span.stop + 1]
        answers = entries = slice(start[0], start[-1])
        vote_start = None
        if self.vote_start is not None:
            vote_start = self.vote_start[answers.start : answers.stop + 1]
            entries = slice(vote_start[0], vote_start[-1])
            vote_start = vote_start - vote_start[0]
        return replace(
            self,
            task_start=start - start[0],
            worker=self.worker[answers],
            label=self.label[entries],
            vote_start=vote_start,
            vote=None if self.vote is None else self.vote[entries],
            gold=None if self.gold is None else self.gold[span],
            first_task=self.first_task + span.start,
            first_answer=self.first_answer + int(start[0]),
        )

    def answers_where(self, keep: Array) -> tuple[Crowd, Array]:
        """The single-label answers that a mask keeps, and the codes of the tasks that have any."""
        sizes = np.bincount(self.task[keep], minlength=self.n_tasks)
        tasks = np.flatnonzero(sizes)
        crowd = replace(
            self,
            task_start=offsets(sizes[tasks]),
            worker=self.worker[keep],
            label=self.label[keep],
            gold=None if self.gold is None else self.gold[tasks],
            side=self.side and self.side.for_tasks(tasks),
        )
        return crowd, tasks
