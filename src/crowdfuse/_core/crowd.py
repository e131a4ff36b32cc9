"""Answers as integer arrays without names, in memory or in parts: all that a model sees."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from .._base.backend import kernels
from .._base.groups import (
    code_counts,
    group_by,
    joined_offsets,
    key_sums,
    offsets,
    owners,
    spans,
    take_groups,
    take_items,
    taken,
)
from .._base.lazy import cached_property, pa
from .._base.types import Array, Codes, Floats, Mask, Offsets
from .chunks import Parts, PerTask, Tally

R = TypeVar("R")

# Optional fields of comparisons: the left item's share of the win; whether its response is the longer (1) or
# the shorter (-1); and, where a task is a prompt with its pair, whether the pair's first stands on the right.
SHARE, LONGER, SWAPPED = "left_share", "longer", "swapped"
NO_GOLD = -1
_RUN = 2**18  # answers
_MOST_SAMPLED = 2**16  # tasks


# What answers say, whatever their kind.


@dataclass(frozen=True, eq=False)
class Values:
    """Named arrays with a row per item.

    Without `start`, each answer is one item, such as a label or a number. With it, answer e has the
    items start[e]:start[e + 1], such as its ticks.
    """

    fields: Mapping[str, Array]
    start: Offsets | None = None  # (n_answers + 1,)

    def __post_init__(self) -> None:
        for array in (*self.fields.values(), self.start):
            if array is not None:
                array.flags.writeable = False

    def __getitem__(self, name: str) -> Array:
        return self.fields[name]

    @property
    def sizes(self) -> Array:
        """(n_answers,) their numbers of items."""
        return (
            np.ones(len(next(iter(self.fields.values()))), int)
            if self.start is None
            else np.diff(self.start)
        )

    def with_fields(self, **fields: Array) -> Values:
        return Values({**self.fields, **fields}, self.start)

    def run(self, answers: slice) -> Values:
        """Consecutive answers, without a copy of their items."""
        if self.start is None:
            return Values({name: field[answers] for name, field in self.fields.items()})
        start = self.start[answers.start : answers.stop + 1]
        items = slice(start[0], start[-1])
        return Values({name: field[items] for name, field in self.fields.items()}, start - start[0])

    def take(self, answers: Array) -> Values:
        """`answers` is their positions, or a mask."""
        if self.start is None:
            return Values({name: taken(field, answers) for name, field in self.fields.items()})
        answers = np.flatnonzero(answers) if answers.dtype == bool else answers
        start, items = take_items(self.start, answers, self.fields.values())
        return Values(dict(zip(self.fields, items, strict=True)), start)

    @staticmethod
    def joined(parts: Sequence[Values]) -> Values:
        fields = {name: np.concatenate([part[name] for part in parts]) for name in parts[0].fields}
        starts = [part.start for part in parts if part.start is not None]
        return Values(fields, joined_offsets(starts) if starts else None)


@dataclass(frozen=True, eq=False)
class TaskValues:
    """One answer of items for each task: a result, or the gold. It is indexed as an array of rows is."""

    values: Values
    confidence: Floats  # (n_tasks,); in gold 1, or NaN for a task that has none

    def __len__(self) -> int:
        return len(self.confidence)

    def __getitem__(self, tasks: slice | Array) -> TaskValues:
        if isinstance(tasks, slice):
            first, stop, _ = tasks.indices(len(self))
            return TaskValues(self.values.run(slice(first, stop)), self.confidence[tasks])
        return TaskValues(self.values.take(tasks), self.confidence[tasks])

    def replaced(self, tasks: Mask, other: TaskValues) -> TaskValues:
        """With the rows of `other` for these tasks."""
        return TaskValues.joined([self, other])[np.arange(len(self)) + len(self) * tasks]

    @staticmethod
    def joined(parts: Sequence[TaskValues]) -> TaskValues:
        confidence = np.concatenate([part.confidence for part in parts])
        return TaskValues(Values.joined([part.values for part in parts]), confidence)


# What is known about tasks and workers besides their answers.


@dataclass(frozen=True, eq=False)
class WorkerFeatures:
    """A row for each of the crowd's workers, and then for each other worker in the table."""

    ids: pa.Array
    matrix: Any  # sparse (len(ids), n_features): scaled numbers and 0/1 levels
    mean: Floats  # (n_features,) over the crowd's workers
    names: list[str]  # "age", or "country=US"
    columns: list[str]  # the table's column that each feature comes from


@dataclass(frozen=True, eq=False)
class SideData:
    text: pa.Array | None = None  # (n_tasks,) with nulls
    numbers: Floats | None = None  # (n_tasks, width) with no gaps
    number_names: tuple[str, ...] = ()
    features: WorkerFeatures | None = None
    topics_from_numbers: bool = False  # though there is text too
    unanswered: SideData | None = None  # the text and numbers of the tasks without an answer
    n_passed_over: int = 0  # tasks that only the table of tasks has
    in_parts: Parts[SideData] | None = None  # the text, if it stays with the parts of a large crowd
    ignore_text: bool = False  # the text is only shown
    images: pa.Table | None = None  # (n_tasks,) any of file_name, width and height, with nulls
    cache: dict[Any, Any] = field(default_factory=dict, init=False)  # spares per-label refits

    @property
    def has_tasks(self) -> bool:
        has_text = self.text is not None or self.in_parts is not None
        return (has_text and not self.ignore_text) or self.numbers is not None

    @property
    def topic_numbers(self) -> Floats | None:
        """The numbers, for a method that takes either those or the text."""
        return self.numbers if self.text is None or self.topics_from_numbers else None

    def content(self) -> SideData:
        """Only the text and the numbers."""
        return SideData(
            self.text, self.numbers, self.number_names, topics_from_numbers=self.topics_from_numbers
        )

    @staticmethod
    def joined(parts: Sequence[SideData]) -> SideData:
        """The `content` of several runs of tasks."""
        if len(parts) == 1:
            return parts[0]
        first, texts, numbers = (
            parts[0],
            [own.text for own in parts],
            [own.numbers for own in parts],
        )
        return replace(
            first,
            text=None if first.text is None else pa.concat_arrays(texts),
            numbers=None if first.numbers is None else np.concatenate(numbers),  # type: ignore[arg-type]
        )

    def to_fit(self) -> SideData | None:
        """Without what is only shown."""
        if not self.ignore_text:
            return self
        side = replace(self, text=None, ignore_text=False)
        return side if side.has_tasks or side.features else None

    def for_tasks(self, tasks: Array) -> SideData:
        return replace(
            self,
            text=None if self.text is None else self.text.take(tasks),
            numbers=None if self.numbers is None else self.numbers[tasks],
            images=None if self.images is None else self.images.take(tasks),
        )


# A crowd in memory.


@dataclass(frozen=True, eq=False)
class Crowd:
    """Answers sorted by task. Every task has at least one, and every code is in range."""

    kind: str  # its name
    n_workers: int
    task_start: Offsets  # (n_tasks + 1,)
    worker: Codes  # (n_answers,)
    values: Values
    n_classes: int = 0  # names that the values refer to by code: classes, or compared items
    unticked: int = -1  # the vote on a class that an answer does not list: -1 "no", 0 "unknown"
    gold: Any = None  # `TaskValues`, or a row per task, which starts with NO_GOLD or NaN if unknown
    side: SideData | None = None  # of the whole crowd, in a chunk too
    history: Any = None  # what the kind learned from earlier batches
    unnamed: bool = False  # whether the workers' codes only number each task's answers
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
    def label(self) -> Codes:
        """(n_items,) for the kinds whose items have a class."""
        return self.values["label"]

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
        return code_counts(self.worker, self.n_workers)

    @property
    def size_tally(self) -> Tally:
        """Tasks by their number of answers."""
        n_tasks = np.bincount(self.task_sizes)
        return Tally(np.flatnonzero(n_tasks), n_tasks[n_tasks > 0])

    @cached_property
    def n_gold(self) -> int:
        return 0 if self.gold is None else int(self.has_gold.sum())

    @property
    def has_gold(self) -> Mask:
        """(n_tasks,)"""
        if self.gold is None:
            return np.zeros(self.n_tasks, bool)
        if isinstance(self.gold, TaskValues):
            return ~np.isnan(self.gold.confidence)
        first = self.gold if self.gold.ndim == 1 else self.gold[:, 0]
        return ~np.isnan(first) if first.dtype.kind == "f" else first != NO_GOLD

    def by_worker(self, values: Array) -> Floats:
        """(n_workers,) sums of one value per answer."""
        return key_sums(self.worker, values, self.n_workers)

    def by_task(self, values: Array) -> Floats:
        """(n_tasks, ...) sums of one value or row per answer."""
        if values.shape != (self.n_answers,):
            return np.add.reduceat(values, self.task_start[:-1], dtype=float)
        sums = np.empty(self.n_tasks)
        kernels.sum_groups(self.task_start, np.ascontiguousarray(values, float), sums)
        return sums

    def count_by_task(self, mask: Mask) -> Array:
        """(n_tasks,) answers that a mask keeps. It suits a mask that keeps most."""
        sizes = np.diff(self.task_start)
        np.subtract.at(
            sizes, np.searchsorted(self.task_start, np.flatnonzero(~mask), "right") - 1, 1
        )
        return sizes

    def runs(self) -> Iterator[Crowd]:
        """Chunks small enough that the temporary arrays of NumPy code stay a small part of memory."""
        runs = spans(self.task_start, 1 + self.n_answers // _RUN)
        return map(self.tasks_in, runs) if runs else iter([self])

    def tasks_in(self, span: slice) -> Crowd:
        """A run of tasks as a crowd of its own, with the same worker and class codes."""
        if span == slice(0, self.n_tasks):
            return self
        start = self.task_start[span.start : span.stop + 1]
        answers = slice(start[0], start[-1])
        return replace(
            self,
            task_start=start - start[0],
            worker=self.worker[answers],
            values=self.values.run(answers),
            gold=None if self.gold is None else self.gold[span],
            first_task=self.first_task + span.start,
            first_answer=self.first_answer + int(start[0]),
        )

    def answers_where(self, keep: Array) -> tuple[Crowd, Array]:
        """The answers that a mask keeps, and the codes of the tasks that have any."""
        sizes = self.count_by_task(keep)
        tasks = np.flatnonzero(sizes)
        return self._subset(tasks, offsets(sizes[sizes > 0]), keep), tasks

    def without_workers(self, workers: Mask) -> Crowd:
        """Without their answers, except on tasks that have no others."""
        start, answers = np.empty_like(self.task_start), np.empty_like(self.worker)
        kernels.keep_workers(
            self.task_start, self.worker, (~workers).astype(np.int32), start, answers
        )
        answers = answers[: start[-1]]
        worker, values = taken(self.worker, answers), self.values.take(answers)
        return replace(self, task_start=start, worker=worker, values=values)

    def take(self, tasks: Array) -> Crowd:
        """Some of the tasks, in increasing order."""
        return self._subset(tasks, *take_groups(self.task_start, tasks))

    def without_crowded(self, largest: int) -> Crowd:
        """The tasks that have at most `largest` answers."""
        return self.take(np.flatnonzero(self.task_sizes <= largest))

    def without_gold(self) -> Crowd:
        return replace(self, gold=None)

    def as_one_worker(self) -> Crowd:
        """With worker 0 for every answer, so that a model learns nothing from an answer's place."""
        return replace(self, worker=np.zeros_like(self.worker))

    def _subset(self, tasks: Array, task_start: Offsets, answers: Array) -> Crowd:
        same_tasks = len(tasks) == self.n_tasks
        return replace(
            self,
            task_start=task_start,
            worker=taken(self.worker, answers),
            values=self.values.take(answers),
            gold=None if self.gold is None else self.gold[tasks],
            side=self.side if same_tasks or not self.side else self.side.for_tasks(tasks),
        )

    # What `PartitionedCrowd` does part by part.

    def each(self, function: Callable[..., Any], *args: Any) -> PerTask:
        """Rows that stay with their tasks, and may be arguments of later calls."""
        return function(self, *args)

    def total(self, function: Callable[..., R], *args: Any) -> R:
        """A result that adds up over tasks."""
        return function(self, *args)

    def changed(self, function: Callable[..., Crowd], *args: Any) -> Crowd:
        """Another crowd, made task by task."""
        return function(self, *args)

    def gather(self, rows: PerTask) -> Array:
        """Rows as one array in this process."""
        return rows

    def scatter(self, values: Array) -> PerTask:
        """An array with a row per task, as `PerTask`."""
        return values

    def counted(self, tasks: PerTask) -> tuple[PerTask, int]:
        """Of the tasks that a mask chooses: (how many lie before each part, how many there are)."""
        return 0, int(np.count_nonzero(tasks))

    def contents(self) -> PerTask:
        """The tasks' text and numbers, as `SideData`."""
        return (self.side or SideData()).content()


def joined(crowds: list[Crowd]) -> Crowd:
    """The answers of crowds with the same codes, one after the other."""
    return replace(
        crowds[0],
        task_start=joined_offsets([crowd.task_start for crowd in crowds]),
        worker=np.concatenate([crowd.worker for crowd in crowds]),
        values=Values.joined([crowd.values for crowd in crowds]),
        gold=None,
    )


# A crowd whose answers lie in parts, on a disk or a cluster.
#
# A method scales if it touches answers only through `each`, `total`, `changed` and the engine's chunks.
# `Crowd` has the same methods, and is its own one part, so such a method is written once.


@dataclass(frozen=True, eq=False)
class PartitionedCrowd:
    """Each part is a `Crowd` of a run of whole tasks. Worker and class codes are shared."""

    parts: Parts[Crowd]
    part_start: Offsets  # (n_parts + 1,) in tasks
    kind: str
    n_classes: int
    unticked: int
    unnamed: bool
    n_gold: int
    worker_sizes: Array
    side: SideData | None = None  # this and the history stay in this process
    history: Any = None

    @classmethod
    def of(cls, parts: Parts[Crowd]) -> PartitionedCrowd:
        kinds, n_tasks, n_gold, worker_sizes = parts.sum(_outline)
        kind, n_classes, unticked, unnamed = kinds[0]
        return cls(
            parts, offsets(n_tasks), kind, n_classes, unticked, unnamed, n_gold, worker_sizes
        )

    @property
    def n_tasks(self) -> int:
        return int(self.part_start[-1])

    @property
    def n_workers(self) -> int:
        return len(self.worker_sizes)

    @property
    def n_answers(self) -> int:
        return int(self.worker_sizes.sum())

    def each(self, function: Callable[..., Any], *args: Any) -> PerTask:
        return self.parts.map(function, *args)

    def total(self, function: Callable[..., R], *args: Any) -> R:
        return self.parts.sum(function, *args)

    def changed(self, function: Callable[..., Crowd], *args: Any) -> PartitionedCrowd:
        return replace(
            PartitionedCrowd.of(self.each(function, *args)), side=self.side, history=self.history
        )

    def gather(self, rows: PerTask) -> Array:
        return np.concatenate(list(rows.results(np.asarray)))

    def scatter(self, values: Array) -> PerTask:
        return self.parts.like(np.split(values, self.part_start[1:-1]))

    def counted(self, tasks: PerTask) -> tuple[PerTask, int]:
        *before, total = offsets(np.array(tasks.sum(_count))).tolist()
        return self.parts.like(before), total

    def contents(self) -> PerTask:
        if (side := self.side or SideData()).in_parts is not None:
            return side.in_parts
        runs = (np.arange(*ends) for ends in pairwise(self.part_start))
        return self.parts.like(map(side.content().for_tasks, runs))

    def worker_groups(self) -> Parts[WorkerGroup]:
        """Runs of workers with all their tasks. A task is copied to each of its workers' groups."""
        copies = self.total(_squared_sizes) / max(self.n_answers, 1)
        runs = spans(offsets(self.worker_sizes), max(round(len(self.parts) * copies), 1))
        return self.parts.exchange(len(runs), _by_group, _one_group, runs)


AnyCrowd: TypeAlias = Crowd | PartitionedCrowd


class WorkerGroup(NamedTuple):
    crowd: Crowd  # at least the tasks that these workers answered, with all their answers
    workers: slice
    tasks: tuple[Codes, ...] = ()  # for each part, which of its tasks these are


def _outline(crowd: Crowd) -> tuple[Any, Any, int, Array]:
    kind = crowd.kind, crowd.n_classes, crowd.unticked, crowd.unnamed
    return [kind], [crowd.n_tasks], crowd.n_gold, crowd.worker_sizes.copy()


def _count(tasks: Mask) -> list[int]:
    return [int(np.count_nonzero(tasks))]


def thinned(crowd: AnyCrowd, tasks: PerTask, most: int) -> PerTask:
    """Every nth of the tasks that a mask chooses, so that at most `most` are left."""
    before, n = crowd.counted(tasks)
    return crowd.each(_every_nth, tasks, before, 1 + (n - 1) // max(most, 1) or 1)


def task_sample(crowd: AnyCrowd, most: int = _MOST_SAMPLED) -> PerTask:
    """A mask of all tasks or of some, by default enough to estimate a share."""
    return thinned(crowd, crowd.each(_all_tasks), most)


def _all_tasks(crowd: Crowd) -> Mask:
    return np.ones(crowd.n_tasks, bool)


def _every_nth(_: Crowd, tasks: Mask, before: int, n: int) -> Mask:
    kept = np.zeros(len(tasks), bool)
    kept[np.flatnonzero(tasks)[-before % n :: n]] = True
    return kept


def gathered_rows(crowd: AnyCrowd, rows: PerTask, tasks: PerTask) -> Array:
    """The `rows` of the tasks that a mask chooses, as one array."""
    return np.concatenate(crowd.total(_taken_rows, rows, tasks))


def _taken_rows(_: Crowd, rows: Array, tasks: Mask) -> list[Array]:
    return [rows[tasks]]


def _squared_sizes(crowd: Crowd) -> float:
    return float(crowd.task_sizes.astype(float) @ crowd.task_sizes)


def _by_group(crowd: Crowd, runs: list[slice]) -> Iterator[WorkerGroup]:
    group = np.repeat(np.arange(len(runs), dtype=np.int32), [run.stop - run.start for run in runs])
    start, answers = group_by(group[crowd.worker], len(runs))
    for g, run in enumerate(runs):
        tasks = crowd.task[answers[start[g] : start[g + 1]]]
        tasks = tasks[np.diff(tasks, prepend=-1) > 0]
        yield WorkerGroup(crowd.take(tasks), run, (tasks,))


def _one_group(pieces: list[WorkerGroup]) -> WorkerGroup:
    tasks = tuple(piece.tasks[0] for piece in pieces)
    return WorkerGroup(joined([piece.crowd for piece in pieces]), pieces[0].workers, tasks)
