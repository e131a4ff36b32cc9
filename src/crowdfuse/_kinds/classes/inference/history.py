"""What earlier batches showed: sums by worker and class, and the random gold that corrected them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...._base.groups import offsets
from ...._base.types import Array, Codes, Floats, Mask
from ...._core.crowd import Crowd, Values, joined
from .crowds import gold_of, is_multi_label, recoded, votes_of


class Taught(NamedTuple):
    """The gold tasks of a `Lesson`, as a fit sees them."""

    gold: Crowd  # with its own history, as it may have more workers than the crowd at hand
    proba: Floats  # (n_tasks, n_classes) what was believed of them without the gold
    worth: Floats  # (n_tasks,) what decay has left of each
    again: Mask  # (n_tasks,) those that are gold in the crowd at hand too


class TickSums(NamedTuple):
    """What label sets showed of the rates of ticking. The axis z is for true labels, then false ones."""

    by_worker: Floats  # (n_workers, z, 3): ticks, those that the labels' rates imply, and votes
    by_label: Floats  # (z + 1, 2, n_labels): ticks and votes; then tasks where it is true, and all

    @classmethod
    def empty(cls, n_workers: int, n_labels: int) -> TickSums:
        return cls(np.zeros((n_workers, 2, 3)), np.zeros((3, 2, n_labels)))

    def plus(self, other: TickSums | None) -> TickSums:
        return TickSums(*map(np.add, self, other)) if other else self


@dataclass(frozen=True, eq=False)
class History:
    """Every array is a sum over answers, so a further batch is simply added."""

    worker: Codes  # (n_cells,) the (worker, label) pairs that occurred
    label: Codes  # (n_cells,)
    counts: Floats  # (n_cells, n_classes): their answers by expected true class
    mass: Floats  # (n_classes,): tasks by expected true class
    losses: Floats  # (n_workers, 2): for label sets, mljmf's loss, and that of shuffled answers
    evidence: Floats  # (n_workers, 3): answers judged, and their worth as right and wrong ones
    holds_batch: bool = False  # whether the answers at hand are already among them
    taught: Taught | None = None
    ticks: TickSums | None = None

    @classmethod
    def empty(cls, n_workers: int, n_classes: int) -> History:
        none, by_worker = np.empty(0, np.int32), (np.zeros((n_workers, n)) for n in (2, 3))
        return cls(none, none, np.empty((0, n_classes)), np.zeros(n_classes), *by_worker)  # type: ignore[arg-type]

    @property
    def is_empty(self) -> bool:
        return not (self.mass.any() or self.losses.any() or self.evidence.any())

    def faded(self, weight: float) -> History:
        sums = {
            name: weight * getattr(self, name) for name in ("counts", "mass", "losses", "evidence")
        }
        return replace(self, **sums)

    @property
    def right(self) -> Floats:
        """(n_workers,) single-label answers that are expected to be right."""
        own = self.counts[np.arange(len(self.label)), self.label]
        return np.bincount(self.worker, own, len(self.losses))

    @property
    def sizes(self) -> Floats:
        return np.bincount(self.worker, self.counts.sum(axis=1), len(self.losses))


@dataclass(frozen=True, eq=False)
class Lesson:
    gold: Crowd  # the tasks with their ticks and their gold, and nothing else
    proba: Floats  # (n_tasks, n_classes) what was believed of them without the gold
    key: Array  # (n_tasks,) hashes of their ids
    origin: Codes  # (n_tasks,) the batch that brought each

    def take(self, tasks: Mask) -> Lesson | None:
        if not tasks.any():
            return None
        gold = self.gold.take(np.flatnonzero(tasks))
        return Lesson(gold, self.proba[tasks], self.key[tasks], self.origin[tasks])

    def recoded(self, worker: Codes, m: int, label: Codes, k: int) -> Lesson:
        gold = replace(recoded(self.gold, label, k), worker=worker[self.gold.worker], n_workers=m)
        proba = np.zeros((gold.n_tasks, k))
        np.add.at(proba.T, label, self.proba.T)
        return replace(self, gold=gold, proba=proba)

    def __add__(self, other: Lesson) -> Lesson:
        names = "proba", "key", "origin"
        rows = (np.concatenate([getattr(self, name), getattr(other, name)]) for name in names)
        return Lesson(together(self.gold, other.gold), *rows)


def bare(gold: Crowd) -> Crowd:
    """With only what a correction is fitted on."""
    start, vote = votes_of(gold)
    values = Values({"label": gold.label[vote > 0]})
    if is_multi_label(gold):
        values = Values({**values.fields, "vote": vote[vote > 0]}, offsets(vote > 0)[start])
    answers = gold.task_start, gold.worker, values
    return Crowd(gold.kind, gold.n_workers, *answers, gold.n_classes, gold=gold.gold)


def together(first: Crowd, second: Crowd) -> Crowd:
    """The tasks of both, with their gold. Either may have more workers."""
    return replace(
        joined([bare(first), bare(second)]),
        n_workers=max(first.n_workers, second.n_workers),
        gold=np.concatenate([gold_of(first), gold_of(second)]),
    )
