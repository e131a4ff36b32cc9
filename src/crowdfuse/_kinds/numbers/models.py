"""The plain methods for numbers.

A posterior has four columns: the value; its standard error; the tolerance within which it counts as
right, which is one typical answer's error; and the credence of the job's answers (`noise.py`).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..._base.errors import amount
from ..._base.types import Floats
from ..._core.chunks import PerTask
from ..._core.crowd import Crowd
from ..._core.engine import Engine
from ..._core.estimator import Estimate, Method
from ..._core.partitioned import AnyCrowd
from .noise import NOISE, credence, with_credence
from .scale import Scale, scale_of, task_medians

LEVEL = 0.9  # of a value's interval
Z_LEVEL = 1.6448536269514722  # standard errors on each side, for that level
_SPREAD_PRIOR = 4.0  # typical answers that each task is credited with


@dataclass(kw_only=True, eq=False, repr=False)
class _PlainMethod(Method):
    _kinds = ("number",)
    _scales = True
    _efficiency: ClassVar[float]  # its standard error over that of a mean

    def _fit(self, crowd: AnyCrowd, engine: Engine) -> Estimate:
        median = crowd.each(task_medians)
        scale, value = scale_of(crowd, median), self._values(crowd, median)
        posterior = crowd.each(_plain_posterior, value, median, scale, self._efficiency)
        skill = crowd.total(_n_within, posterior) / np.maximum(crowd.worker_sizes, 1)
        believed = credence(crowd, scale)
        posterior = crowd.each(with_credence, posterior, believed)
        return Estimate(posterior, skill, notes=scale_notes(scale, believed))

    def _values(self, crowd: AnyCrowd, median: PerTask) -> PerTask:
        raise NotImplementedError


@dataclass(kw_only=True, eq=False, repr=False)
class Mean(_PlainMethod):
    """The mean of each task's numbers. One wild answer can move it anywhere.

    Skill is the share of a worker's answers that lie within a typical answer's error of the result.

    Examples:
        >>> import crowdfuse as cf
        >>> answers = {"task": [1, 1, 1], "worker": ["ann", "bo", "cy"], "label": [10, 11, 30]}
        >>> cf.Mean().fit_predict(answers)
        {1: 17.0}
    """

    name = "mean"
    _judges_workers = False
    _efficiency = 1.0

    def _values(self, crowd: AnyCrowd, median: PerTask) -> PerTask:
        return crowd.each(_task_means)


@dataclass(kw_only=True, eq=False, repr=False)
class Median(_PlainMethod):
    """The median of each task's numbers. Skill is as for `Mean`.

    Examples:
        >>> import crowdfuse as cf
        >>> answers = {"task": [1, 1, 1], "worker": ["ann", "bo", "cy"], "label": [10, 11, 30]}
        >>> cf.Median().fit_predict(answers)
        {1: 11.0}
    """

    name = "median"
    _judges_workers = False
    _efficiency = 1.25

    def _values(self, crowd: AnyCrowd, median: PerTask) -> PerTask:
        return median


def scale_notes(scale: Scale, credence: float) -> list[str]:
    where = f" at a size of {amount(scale.size)}, and more at larger ones" if scale.power else ""
    notes = [
        "a value counts as right within one typical answer's error of the truth:"
        f" {amount(scale.spread)}{where}"
    ]
    if credence == NOISE:
        notes.append(
            "answers to the same task are not clearly more alike than any others, so they may be"
            " noise, and every confidence is halved"
        )
    return notes


def _task_means(crowd: Crowd) -> Floats:
    return crowd.by_task(crowd.values["value"]) / crowd.task_sizes


def _plain_posterior(
    crowd: Crowd, value: Floats, median: Floats, scale: Scale, efficiency: float
) -> Floats:
    unit, n = scale.unit(median), crowd.task_sizes
    squares = crowd.by_task(((crowd.values["value"] - value[crowd.task]) / unit[crowd.task]) ** 2)
    variance = (squares + _SPREAD_PRIOR) / (n - 1 + _SPREAD_PRIOR)
    return np.column_stack([value, efficiency * unit * np.sqrt(variance / n), unit])


def _n_within(crowd: Crowd, posterior: Floats) -> Floats:
    value, _, tolerance = posterior[crowd.task].T
    return crowd.by_worker(np.abs(crowd.values["value"] - value) <= tolerance)
