"""Whether numbers say anything about their tasks, or could as well be random."""

from __future__ import annotations

import numpy as np

from ..._base.lazy import special
from ..._base.types import Floats
from ..._core.crowd import Crowd
from ..._core.gold_sample import LEVEL
from ..._core.partitioned import AnyCrowd
from .scale import Scale

NOISE = 0.5  # the credence of answers that could be random
_ENOUGH = 0.1  # the correlation between answers to a task from which they are fully believed


def credence(crowd: AnyCrowd, scale: Scale) -> float:
    """From `NOISE` to 1: the factor on every confidence.

    The mean of many random answers is precise, and still measures nothing. So this follows the lower
    bound of the intraclass correlation, from a one-way analysis of variance.
    """
    n_tasks, n, total, squares, task_squares = crowd.total(_moments, scale)
    within, between = squares - task_squares, task_squares - total**2 / max(n, 1)
    if n_tasks < 2 or within <= 1e-12 * squares:
        return 1.0
    ratio = between / (n_tasks - 1) / (within / (n - n_tasks))
    ratio /= special.fdtri(n_tasks - 1, n - n_tasks, 1 - LEVEL)
    correlation = (ratio - 1) / (ratio - 1 + n / n_tasks)
    return float(np.interp(correlation, [0, _ENOUGH], [NOISE, 1]))


def with_credence(_: Crowd, rows: Floats, credence: float) -> Floats:
    return np.column_stack([rows, np.full(len(rows), credence)])


def _moments(crowd: Crowd, scale: Scale) -> Floats:
    """Of the tasks with two answers or more, with values pressed into (-1, 1) so that slips count little."""
    sums = np.zeros(5)
    for run in crowd.runs():
        x, n = run.values["value"] - scale.centre, run.task_sizes
        x *= (n > 1)[run.task] / (np.abs(x) + (scale.variety or scale.spread))
        total = run.by_task(x)
        sums += [(n > 1).sum(), n[n > 1].sum(), total.sum(), x @ x, total @ (total / n)]
    return sums
