"""Rows of many classes made narrow, for a step that is costly in each cell.

Classes that a task was not given, and that have the same prior, have the same chance. So one column
can stand for them all.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...._base.groups import offsets, owners
from ...._base.types import Array, Floats
from ...._core.crowd import Crowd
from .rows import Given


class Levels(NamedTuple):
    """Sets of classes with equal priors."""

    level: Array  # (n_classes,)
    order: Array  # the classes by level
    sizes: Array  # (n_levels,)

    @classmethod
    def of(cls, shares: Floats) -> Levels:
        _, level, sizes = np.unique(shares, return_inverse=True, return_counts=True)
        return cls(level, np.argsort(level, kind="stable"), sizes)


class Folded(NamedTuple):
    """A column for each level, and then one for each class that the task was given."""

    crowd: Crowd  # whose labels are those columns
    rows: Floats
    worth: Floats  # the classes that each cell stands for
    levels: Levels
    given: tuple[Array, Array, Array]  # task, class and column

    @classmethod
    def of(cls, crowd: Crowd, rows: Floats, levels: Levels) -> Folded:
        given, entry, _ = Given.of(crowd := crowd.without_gold())
        task, n_levels = owners(given.start), len(levels.sizes)
        column = (n_levels + np.arange(len(task)) - given.start[task]).astype(np.int32)
        narrow, count = np.zeros((2, len(rows), column.max() + 1))
        count[:, :n_levels] = levels.sizes
        np.subtract.at(count, (task, levels.level[given.label]), 1)
        narrow[task, column], count[task, column] = rows[task, given.label], 1
        # A level's first class stands for it, except on a task that was given that class.
        first = offsets(levels.sizes)[:-1]
        narrow[:, :n_levels] = rows[:, levels.order[first]]
        level = levels.level[given.label]
        hidden = (levels.order[first[level]] == given.label) & (count[task, level] > 0)
        if len(tasks := np.unique(task[hidden])):
            others, own = rows[tasks], np.isin(task, tasks)
            others[np.searchsorted(tasks, task[own]), given.label[own]] = 0
            narrow[tasks, :n_levels] = np.maximum.reduceat(others[:, levels.order], first, axis=1)
        values = crowd.values.with_fields(label=column[entry])
        crowd = replace(crowd, values=values, n_classes=narrow.shape[1])
        return cls(crowd, narrow, count, levels, (task, given.label, column))

    def unfolded(self, narrow: Floats) -> Floats:
        rows, (task, label, column) = narrow.take(self.levels.level, axis=1), self.given
        rows[task, label] = narrow[task, column]
        return rows
