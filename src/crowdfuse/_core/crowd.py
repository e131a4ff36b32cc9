"""Answers as integer arrays without names: all that a model sees."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .._base.groups import offsets, owners, take_groups
from .._base.types import Array, Codes, Floats, Offsets
from .chunks import Rows, Tally
from .history import History
from .side import Side

R = TypeVar("R")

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
    history: History | None = None
    first_task: int = 0  # where a chunk lies in its crowd
    first_answer: int = 0

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the cached arrays."""
        return Crowd, tuple(getattr(self, field.name) for field in fields(self))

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
    def size_tally(self) -> Tally:
        """Tasks by their number of answers."""
        n_tasks = np.bincount(self.task_sizes)
        return Tally(np.flatnonzero(n_tasks), n_tasks[n_tasks > 0])

    @cached_property
    def n_gold(self) -> int:
        return 0 if self.gold is None else int(self.has_gold.sum())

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
        """The answers that a mask keeps, and the codes of the tasks that have any."""
        start = offsets(keep)[self.task_start]
        tasks = np.flatnonzero(np.diff(start))
        start = np.append(start[tasks], start[-1])
        return self._subset(tasks, start, np.flatnonzero(keep)), tasks

    def recoded(self, new_code: Codes, n_classes: int) -> Crowd:
        """With class i as new_code[i], among `n_classes`."""
        gold = self.gold
        if gold is not None and self.multi_label:
            gold = np.repeat(np.minimum(gold[:, :1], 0), n_classes, axis=1)
            gold[:, new_code] = self.gold
        elif gold is not None:
            gold = np.append(new_code, NO_GOLD).astype(np.int32)[gold]
        return replace(self, n_classes=n_classes, label=new_code.take(self.label), gold=gold)

    def take(self, tasks: Array) -> Crowd:
        """Some of the tasks, in increasing order."""
        return self._subset(tasks, *take_groups(self.task_start, tasks))

    def without_crowded(self, largest: int) -> Crowd:
        """The tasks that have at most `largest` answers."""
        return self.take(np.flatnonzero(self.task_sizes <= largest))

    def _subset(self, tasks: Array, task_start: Offsets, answers: Array) -> Crowd:
        vote_start, entries = None, answers
        if self.vote_start is not None:
            vote_start, entries = take_groups(self.vote_start, answers)
        same_tasks = len(tasks) == self.n_tasks
        return replace(
            self,
            task_start=task_start,
            worker=self.worker.take(answers),
            label=self.label.take(entries),
            vote_start=vote_start,
            vote=None if self.vote is None else self.vote.take(entries),
            gold=None if self.gold is None else self.gold[tasks],
            side=self.side if same_tasks or not self.side else self.side.for_tasks(tasks),
        )

    # What `Spread` does part by part.

    def each(self, function: Callable[..., Any], *args: Any) -> Rows:
        """Rows that stay with their tasks, and may be arguments of later calls."""
        return function(self, *args)

    def total(self, function: Callable[..., R], *args: Any) -> R:
        """A result that adds up over tasks."""
        return function(self, *args)

    def changed(self, function: Callable[..., Crowd], *args: Any) -> Crowd:
        """Another crowd, made task by task."""
        return function(self, *args)

    def gather(self, rows: Rows) -> Array:
        """Rows as one array in this process."""
        return rows

    def scatter(self, values: Array) -> Rows:
        """An array with a row per task, as `Rows`."""
        return values


def joined(crowds: list[Crowd]) -> Crowd:
    """The answers of crowds with the same codes, one after the other."""

    def rows(name: str) -> Any:
        arrays = [getattr(crowd, name) for crowd in crowds]
        if arrays[0] is None:
            return None
        if name.endswith("start"):
            return offsets(np.concatenate([np.diff(start) for start in arrays]))
        return np.concatenate(arrays)

    names = "task_start", "worker", "label", "vote_start", "vote"
    return replace(crowds[0], gold=None, **{name: rows(name) for name in names})
