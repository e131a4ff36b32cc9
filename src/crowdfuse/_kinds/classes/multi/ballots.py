"""Label sets as votes of yes or no on each label of each task: who ticked it, and who voted on it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.groups import owners, task_sums
from ...._base.types import Array, Codes, Floats, Offsets
from ...._core.crowd import AnyCrowd, Crowd
from ..inference.crowds import listed_votes

_CLEARLY = 3  # ticks that a worker would have made, at the rate of those who tick the label


class Silence(NamedTuple):
    """What it means that an answer does not list a label."""

    votes: bool  # whether it is ever a vote against the label
    on: Floats | None = None  # (n_workers, n_labels) 1 where it is, unless that is everywhere

    @classmethod
    def of(cls, crowd: AnyCrowd) -> Silence:
        if crowd.unticked:
            return cls(True)
        ticks, n_rejections = crowd.total(_ticks_and_rejections)
        if n_rejections:
            return cls(False)
        # Ticks alone show nothing, so silence counts, unless a worker clearly never looks for a label.
        sizes, looks = crowd.worker_sizes, ticks > 0
        expected = np.outer(sizes, ticks.sum(axis=0) / np.maximum(sizes @ looks, 1))
        return cls(True, (looks | (expected < _CLEARLY)).astype(float))


class Entries(NamedTuple):
    """Listed votes, grouped by task."""

    crowd: Crowd
    start: Offsets
    worker: Codes
    label: Codes

    @classmethod
    def of(cls, crowd: Crowd, ticks_only: bool) -> Entries:
        return cls(crowd, *listed_votes(crowd, 1 if ticks_only else None))

    @property
    def in_tasks(self) -> Array:
        """Their places in a table of tasks by labels."""
        return owners(self.start) * np.int64(self.crowd.n_classes) + self.label

    @property
    def in_workers(self) -> Array:
        return self.worker * np.int64(self.crowd.n_classes) + self.label

    def by_task(self, table: Floats, sums: Floats | None = None) -> Floats:
        """(n_tasks, n_labels) sums from a table by worker, with a column for each label or just one."""
        sums = np.zeros((self.crowd.n_tasks, self.crowd.n_classes)) if sums is None else sums
        kernels.add_listed(*self[1:], np.ascontiguousarray(table), sums)
        return sums

    def by_worker(self, table: Floats) -> Floats:
        """(n_workers, n_labels) sums from a table of tasks by labels."""
        sums = np.zeros((self.crowd.n_workers, self.crowd.n_classes))
        kernels.add_listed_beliefs(*self[1:], np.ascontiguousarray(table), sums)
        return sums


class Answered(NamedTuple):
    """As `Entries`, where an answer votes also on labels that it does not list."""

    crowd: Crowd
    on: Floats | None

    def by_task(self, table: Floats) -> Floats:
        """One column gives one column, if every answer votes on every label."""
        crowd, table = self.crowd, table if self.on is None else table * self.on
        return task_sums(crowd.task_start, crowd.worker, table)

    def by_worker(self, table: Floats) -> Floats:
        crowd, table = self.crowd, np.ascontiguousarray(table)
        sums = np.zeros((crowd.n_workers, k := table.shape[1]))
        kernels.add_worker_gradients(crowd.task_start, crowd.worker, np.empty(0), table, sums, k)
        return sums if self.on is None else sums * self.on


class Ballots(NamedTuple):
    """Of some whole tasks."""

    crowd: Crowd
    ticks: Entries
    votes: Entries | Answered
    n_votes: Floats  # (n_tasks, n_labels), or one column for all labels

    @classmethod
    def of(cls, crowd: Crowd, silence: Silence) -> Ballots:
        votes = Answered(crowd, silence.on) if silence.votes else Entries.of(crowd, False)
        n_votes = votes.by_task(np.ones((crowd.n_workers, 1)))
        return cls(crowd, Entries.of(crowd, True), votes, n_votes)

    def shares(self, weight: Floats) -> Floats:
        """(n_tasks, n_labels) the ticks' share of the weighted votes, or 0 where there are none."""
        share = self.ticks.by_task(weight[:, None])
        share /= np.maximum(self.votes.by_task(weight[:, None]), 1e-300)
        return share


def has_gaps(crowd: AnyCrowd) -> bool:
    """Whether the answers say yes or no to some labels, and nothing of others."""
    return not Silence.of(crowd).votes and crowd.total(_n_unlisted) > 0


def _n_unlisted(crowd: Crowd) -> int:
    return crowd.n_answers * crowd.n_classes - len(crowd.label)


def _ticks_and_rejections(crowd: Crowd) -> tuple[Array, int]:
    ticks, m, k = Entries.of(crowd, True), crowd.n_workers, crowd.n_classes
    counts = np.bincount(ticks.in_workers, minlength=m * k).reshape(m, k)
    return counts, len(crowd.label) - len(ticks.worker)
