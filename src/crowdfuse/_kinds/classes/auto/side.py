"""Task text, task numbers and worker features in `auto`.

Fitting to them takes many times as long as the rest, and exports carry text unasked. So tests on a
sample come first. They are lenient: a false alarm costs only time, as the full fit decides again.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...._base.types import Floats, Mask
from ...._core.crowd import AnyCrowd, Crowd, SideData, WorkerFeatures, gathered_rows
from ...._core.engine import Engine
from ..features.matching import Matching
from ..features.task_space import EVIDENCE, TaskPrior, corpus_of, task_space
from ..inference.crowds import gathered
from ..inference.links import expit

_SIDE_WEIGHT, _SIDE_EFFECT = 0.8, 0.2  # of `matching`, if side data moves its log-odds this much
_LEAST_SAMPLE, _SAMPLED_SHARE = 2000, 1 / 8  # of the tasks
_DIRECTIONS, _POWER_STEPS = 8, 3
_ALARM = 3.0  # standard deviations


def with_side_data(
    crowd: AnyCrowd, engine: Engine, posterior: Floats, accuracy: Floats, seed: int
) -> tuple[Floats, str]:
    """The posterior of single labels, mixed with that of `matching` if it helps, and the step in words."""
    if _may_help(crowd, engine, posterior, accuracy):
        model = Matching(seed=seed)
        matched = model._fit(replace(crowd, history=None), engine).posterior
        if model.task_weight_ > 0 or model.side_effect_ > _SIDE_EFFECT:
            mixed = crowd.each(_mixed, posterior, matched)
            return mixed, "used the task or worker data, through matching"
    return posterior, "the task or worker data did not help"


def add_task_priors(side: SideData, logit: Floats, engine: Engine) -> int:
    """Add, in place, what each task's text or numbers say. Counts the labels where they say anything."""
    n_labels, tasks = logit.shape[1], np.flatnonzero(_sample(side, len(logit)))
    if not len(tasks):
        return 0
    if len(tasks) < len(logit):
        by_task = TaskPrior(side.for_tasks(tasks))
        needed = EVIDENCE + 2 * np.log(n_labels)  # or one of many labels would pass by chance
        columns = engine.track(logit[tasks].T, "trying the task data", n_labels)
        if not any(_gain(by_task, _no_and_yes(column)) > needed for column in columns):
            return 0
    if side.text is not None:
        corpus_of(side, engine)  # here, so that it shows its progress
    by_task, n_helped = TaskPrior(side), 0
    for column in engine.track(logit.T, "task data per label", n_labels):
        posterior = _no_and_yes(column)
        base = _shares(posterior)
        prior = by_task.prior(posterior, posterior / base, base)
        if by_task.weight:
            lift = np.log(np.maximum(prior, 1e-9) / base)
            column += (lift[:, 1] - lift[:, 0]) / 2  # half, as the workers read the same text
            n_helped += 1
    return n_helped


def _may_help(crowd: AnyCrowd, engine: Engine, posterior: Floats, accuracy: Floats) -> bool:
    """Whether there is a sign of any term that `matching` could use."""
    side = crowd.side
    assert side is not None
    if side.features is not None:
        skill = np.sqrt(crowd.worker_sizes) * (
            accuracy - np.average(accuracy, weights=crowd.worker_sizes)
        )
        if _by_features(side.features, skill[:, None]) > _ALARM:
            return True
    if not side.has_tasks or not (chosen := _sample(side, crowd.n_tasks)).any():
        return False
    sampled = side.for_tasks(np.flatnonzero(chosen))
    chosen = crowd.scatter(chosen)
    rows = gathered_rows(crowd, posterior, chosen)
    by_task = TaskPrior(sampled)
    if _gain(by_task, rows) > EVIDENCE:
        return True
    if sampled.numbers is None:
        x = _main_directions(by_task.words)
    else:
        x = _whitened(task_space(sampled, len(rows), _DIRECTIONS, 0, engine).rows)
    return _affinity(gathered(crowd, chosen), rows, x, side.features) > _ALARM


def _sample(side: SideData, n_tasks: int) -> Mask:
    """Some of the tasks that have data. The draw is the same whatever the seed or the executor."""
    known = np.arange(n_tasks)
    if side.text is not None:
        known = known[side.text.is_valid().to_numpy(zero_copy_only=False)]
    size = min(max(_LEAST_SAMPLE, int(_SAMPLED_SHARE * n_tasks)), len(known))
    chosen = np.zeros(n_tasks, bool)
    chosen[np.random.default_rng(0).choice(known, size, replace=False)] = True
    return chosen


def _gain(by_task: TaskPrior, posterior: Floats) -> float:
    base = _shares(posterior)
    return by_task.gain(posterior, posterior / base, base)


def _affinity(crowd: Crowd, posterior: Floats, x: Floats, features: WorkerFeatures | None) -> float:
    """A score test of whether workers, or their features, differ in where along `x` they are right."""
    x, right = x[crowd.task], posterior[crowd.task, crowd.label]
    right = right - right.mean()
    right -= x @ np.linalg.lstsq(x.T @ x, x.T @ right)[0]  # tasks that are hard for all
    sizes = np.maximum(crowd.worker_sizes, 1)[:, None]

    def summed(rows: Floats) -> Floats:
        sums = np.empty((crowd.n_workers, rows.shape[1]))
        for j, column in enumerate(rows.T):
            sums[:, j] = crowd.by_worker(column)
        return sums

    def centred(rows: Floats) -> Floats:
        return rows - (summed(rows) / sizes)[crowd.worker]

    own = centred(right[:, None]) * centred(x)
    score = _excess(summed(own), summed(own**2) * sizes / np.maximum(sizes - 1, 1))
    if features is None:
        return score
    return max(score, _by_features(features, summed(right[:, None] * x)))


def _by_features(features: WorkerFeatures, rows: Floats) -> float:
    """A score test of whether the features predict the workers' `rows`, which are centred."""
    matrix, mean, squares = features.matrix[: len(rows)], features.mean[:, None], rows**2
    variance = matrix.power(2).T @ squares - 2 * mean * (matrix.T @ squares)
    return _excess(
        matrix.T @ rows - mean * rows.sum(axis=0), variance + mean**2 * squares.sum(axis=0)
    )


def _excess(sums: Floats, variance: Floats) -> float:
    """How far the squared sums exceed what chance gives, in standard deviations."""
    return float((sums**2 - variance).sum() / np.sqrt(2 * (variance**2).sum() + 1e-12))


def _main_directions(words: Any) -> Floats:
    """About the first principal components of the texts' words: topics at a small part of their cost."""
    words = words.multiply(1 / np.sqrt(np.maximum(words.sum(axis=0), 1))).tocsr()
    x = np.random.default_rng(0).standard_normal((words.shape[0], _DIRECTIONS))
    for _ in range(_POWER_STEPS):
        x = words @ (words.T @ _whitened(x))
    return _whitened(x)


def _whitened(x: Floats) -> Floats:
    """Centred, uncorrelated columns with a variance of 1. Constant directions are dropped."""
    x = x - x.mean(axis=0)
    energy, axes = np.linalg.eigh(x.T @ x / len(x))
    kept = energy > 1e-10 * max(energy.max(initial=0), 1e-6)
    return x @ (axes[:, kept] / np.sqrt(energy[kept]))


def _no_and_yes(logit: Floats) -> Floats:
    return expit(np.column_stack([-logit, logit]))


def _shares(posterior: Floats) -> Floats:
    return (posterior.sum(axis=0) + 1) / (len(posterior) + posterior.shape[1])


def _mixed(_: Crowd, posterior: Floats, matched: Floats) -> Floats:
    return _SIDE_WEIGHT * matched + (1 - _SIDE_WEIGHT) * posterior
