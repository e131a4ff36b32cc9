"""How much of a task's evidence to believe. Workers share mistakes, unless a test finds no sign of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.groups import group_by, task_sums
from ...._base.types import Array, Codes, Floats, Mask
from ...._core.crowd import AnyCrowd, Crowd, thinned
from ...._core.engine import Engine
from ..inference.crowds import gathered
from ..inference.keyed_random import structure_keys

Answerer = Callable[[Codes, Array, Floats], Array]

_MOST_TESTED = 40_000  # answers
_DRAWS = 200_000  # answers in all replicas together, though there are 8 to 40 of those
_TASKS_TO_PASS = 300  # with four or more answers; with so many, a perfect fit has even odds


class Tempering(NamedTuple):
    """The tuned constants; `bench/default_method.py` chooses them."""

    power: float = 0.6  # of a lone answer's likelihood
    shared: float = 0.25  # as a correlation: n answers are worth n / (1 + shared (n - 1))
    vote: float = 0.08  # the power of the vote shares
    prior: float = 1.5  # the classes' shares, which no shared mistake inflates, are tempered less

    def powers(self, crowd: Crowd, information: Floats, weight: Floats) -> Floats:
        """(n_tasks,) where a worker who tells nothing does not count among a task's answers."""
        table = np.column_stack([weight * information**n for n in (1, 2)])
        mass, squares = task_sums(crowd.task_start, crowd.worker, table).T
        return self.power / (1 + self.shared * np.maximum(mass**2 / squares - 1, 0))


def tested_tasks(crowd: AnyCrowd) -> Crowd | None:
    """A sample for `independence`, or None if the crowd is too small to pass."""
    if crowd.total(_n_large) < _TASKS_TO_PASS / 10:
        return None
    most = _MOST_TESTED * crowd.n_tasks // crowd.n_answers
    sample = gathered(crowd, thinned(crowd, crowd.each(_with_answers, 3), most))
    return sample if sample.n_tasks >= _TASKS_TO_PASS / 10 else None


def independence(sample: Crowd, prior: Floats, answer: Answerer, engine: Engine) -> float:
    """The weight, from 0 to 1, of the belief that workers err independently.

    The answers' agreement is compared with that of replicas from the model: the same workers on the
    same tasks, a class from `prior`, and answer(worker, class, uniform noise). Shared mistakes show as
    more agreement, as agreement that varies more between tasks, and as a stronger runner-up.
    """
    task_key, worker_key = structure_keys(sample)  # the draws must not depend on the rows' order
    by_task, task = np.argsort(task_key).argsort(), sample.task
    by_answer = _ranks(
        sample.label, np.unique(worker_key, return_inverse=True)[1][sample.worker], by_task[task]
    )
    random, bounds = np.random.default_rng(0), np.cumsum(prior)[:-1]

    def replica(noise: Floats) -> Floats:
        truth = np.searchsorted(bounds, noise[: sample.n_tasks]).take(by_task).take(task)
        label = answer(sample.worker, truth, noise[sample.n_tasks :].take(by_answer))
        return _agreement(sample, label.astype(np.int32))

    n = np.clip(_DRAWS // sample.n_answers, 8, 40)
    draws = (random.random(sample.n_tasks + sample.n_answers) for _ in range(n))
    replicas = np.array([*(engine.map if n == 8 else map)(replica, draws)])
    expected = replicas.mean(axis=0)
    noise = (replicas - expected).reshape(-1, 3)
    cov = noise.T @ noise / (n - 1) * (1 + 1 / n) + 1e-9 * np.eye(3)
    excess = (_agreement(sample, sample.label) - expected).sum(axis=0)
    # The last two as standard scores given the first.
    slope = cov[0, 1:] / cov[0, 0]
    others = (excess[1:] - slope * excess[0]) / np.sqrt(np.diag(cov)[1:] - slope * cov[0, 1:])
    z = max(excess[0] / np.sqrt(cov[0, 0]) + others.mean(), 0)
    odds = (np.count_nonzero(sample.task_sizes >= 4) / _TASKS_TO_PASS) ** 2 * np.exp(-(z**2))
    return float(odds / (1 + odds))


def _ranks(*keys: Array) -> Array:
    """Each row's place under `np.lexsort`, by counting sorts, as the keys are small."""
    order = np.arange(len(keys[0]))
    for key in keys:
        order = order.take(group_by(key.take(order).astype(np.int32), key.max() + 1)[1])
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks


def _with_answers(crowd: Crowd, least: int) -> Mask:
    return np.concatenate([run.task_sizes >= least for run in crowd.runs()])


def _n_large(crowd: Crowd) -> int:
    return int(np.count_nonzero(_with_answers(crowd, 4)))


def _agreement(crowd: Crowd, label: Codes) -> Floats:
    """(n_tasks, 3): the share of pairs that agree, its square, and the second largest class's share."""
    shares = np.empty((crowd.n_tasks, 3))
    kernels.task_agreement(crowd.task_start, label, np.zeros(crowd.n_classes, np.int32), shares)
    return shares
