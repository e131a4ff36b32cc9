"""The matching network as a hierarchical logistic regression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...._base.lazy import sparse
from ...._base.memory import require_memory
from ...._base.params import Count, NonNegative, Steps
from ...._base.types import Floats
from ...._core.chunks import PerTask
from ...._core.crowd import AnyCrowd, WorkerFeatures
from ...._core.engine import Convergence, Engine
from ...._core.estimator import Estimate
from .network import (
    MatchingBase,
    evidence_of,
    expect,
    moments,
    split_answers,
)
from .task_space import TaskPrior

_LEAST_VARIANCE, _MOST_VARIANCE = 1e-4, 25.0
_PRIOR_EVERY = 4  # iterations between updates of the tasks' class priors
_LONGEST_STEP = 3.0  # in log-odds; Newton's method overshoots where the curvature is slight


@dataclass(kw_only=True, eq=False, repr=False)
class Matching(MatchingBase):
    """Who is reliable on which topic, after Zhan et al. (ACL 2017). It works with task text or
    numbers, worker features, both or neither.

    Worker j is right on task i with probability sigmoid(g), and errs evenly:

        g = b + a_j + f.F_j + d.(T_i, H_i) + T_i' M F_j + u_j.T_i

    T is the task's topic shares, H their entropy and F the worker's features, all centred. Each of
    a, f, d, M and u has a normal prior whose variance is learned, so a group that explains nothing
    is switched off. Skill is a worker's mean sigmoid(g).

    Args:
        n_topics: also the most dimensions that numeric task columns are reduced to.
        task_prior: let a task's words or numbers also suggest its class, as far as that helps to
            predict the answers.
        m_steps: conjugate-gradient steps in each M-step, which is one step of Newton's method.
        max_iter, tol: stop once the probabilities move by less than `tol` on average.

    Attributes:
        variances_: of the groups "skill" (a), "features" (f), "topics" (d), "match" (M) and
            "affinity" (u).
        side_effect_: the root mean square of the terms in f, M and u, in log-odds.
        task_weight_: how strongly a task's words or numbers suggest its class; 0 if they do not.

    Examples:
        >>> import crowdfuse as cf
        >>> crowd = cf.simulate.topical_crowd(n_tasks=300, n_workers=30)
        >>> side = {"tasks": crowd.tasks, "worker_features": crowd.worker_features}
        >>> model = cf.Matching(n_topics=4).fit(crowd.answers, **side)
        >>> model.best_workers(crowd.tasks["text"][0].as_py(), n=3).column_names
        ['worker', 'expected_accuracy', 'n_answers']
    """

    name = "matching"
    _scales = True

    task_prior: bool = True
    m_steps: Count = 6
    max_iter: Steps = 25
    tol: NonNegative = 1e-4

    def _fit_classes(self, crowd: AnyCrowd, engine: Engine) -> Estimate:
        side, m, k = crowd.side, crowd.n_workers, crowd.n_classes
        self._set_inputs(crowd, engine)
        self._centre = self._raw_x(self._space.rows).mean(axis=0)
        self._centre[0] = 0
        x = self._x(self._space.rows)
        width, moment = x.shape[1], x.T @ x / len(x)
        x = crowd.scatter(x)
        terms = self._terms = Terms(self._features, m, self._space.rows.shape[1])
        chunks = split_answers(crowd, engine, width)
        by_task = TaskPrior(side) if self.task_prior and side and side.has_tasks else None

        weights = np.zeros(len(terms.group))
        variance = np.ones(len(terms.names) + 1)
        variance[-1] = _MOST_VARIANCE
        flat, n_wrong = np.full(k, 1 / k), max(k - 1, 1)
        prior: PerTask = flat
        convergence = Convergence(engine, self.name, self.max_iter, self.tol)
        y = terms.y(weights)[:m]
        for step in convergence:
            curved = (step + 1).bit_count() == 1  # ever more seldom, as it changes ever less
            value, of_y, new = chunks.sum(moments, x, y, curved)
            if curved:
                hessian, diagonal = new, terms.curvature(np.einsum("wii->wi", new))
            if step:
                variance[:-1] = _learned(weights, diagonal, variance, terms.group)[:-1]
            precision = 1 / variance[terms.group]
            gradient = terms.gradient(of_y) + precision * weights
            change = newton_step(terms, gradient, hessian, diagonal, precision, self.m_steps)
            change *= min(1, _LONGEST_STEP / _largest_move(terms.y(change)[:m], moment))
            value += (precision @ weights**2 + gradient @ change) / 2  # as the step foresees it
            weights = weights + change
            y = terms.y(weights)[:m]
            if by_task and step % _PRIOR_EVERY == 0:
                evidence = crowd.gather(chunks.stack(evidence_of, x, y, n_wrong))
                prior = by_task.prior(evidence, evidence, flat)
                prior = crowd.scatter(prior) if by_task.weight else flat
            move = chunks.update(expect, x, y, n_wrong, prior)
            convergence.record(-value / crowd.n_answers, move / (2 * crowd.n_tasks))
        self._record(convergence)
        off = variance[terms.group] <= _LEAST_VARIANCE
        if off.any():
            weights[off] = 0  # or their noise would settle ties
            chunks.update(expect, x, terms.y(weights)[:m], n_wrong, prior)
        self._weights, self._y = weights, terms.y(weights)
        effect = terms.y(np.where(np.isin(terms.group, (1, 2, 3)), weights, 0))[:m]
        squares = crowd.worker_sizes @ (effect @ moment * effect).sum(axis=1)
        self.side_effect_ = float(np.sqrt(max(squares, 0) / crowd.n_answers))
        self.task_weight_ = by_task.weight if by_task else 0.0
        present = np.unique(terms.group)[:-1]
        self.variances_ = {terms.names[group]: float(variance[group]) for group in present}
        return self._estimate(crowd, chunks, chunks.stack(getattr, "posterior"), x)

    def _raw_x(self, topics: Floats) -> Floats:
        entropy = [self._space.entropy(topics)] if topics.shape[1] else []
        return np.column_stack([np.ones(len(topics)), topics, *entropy])

    def _x(self, topics: Floats) -> Floats:
        return np.ascontiguousarray(self._raw_x(topics) - self._centre)

    def _effect(self, features: Any) -> Floats:
        weights = np.zeros(len(self._weights))
        self._terms.split(weights)[2][features] = self._terms.split(self._weights)[2][features]
        return self._terms.y(weights)


class Terms:
    """The linear map from all weights to the workers' rows y, where x = (1, T, H).

    The weights are three blocks: (b, d), then (a_j, u_j) for each worker, then (f, M) for each
    feature.
    """

    names = ("skill", "affinity", "features", "match", "topics")

    def __init__(self, features: WorkerFeatures | None, m: int, d: int) -> None:
        self._matrix = sparse.csr_array((m, 0)) if features is None else features.matrix
        self._mean = np.empty(0) if features is None else features.mean
        self._m, self._own, self._width = m, d + 1, d + 1 + (d > 0)
        n_features = len(self._mean)
        require_memory(
            (30 * (m + n_features) + 6 * m * self._width) * (d + 1),
            "the matching model",
            "use fewer topics",
        )
        topical = (np.arange(d + 1) > 0).astype(int)
        shared = np.where(np.arange(self._width) > 0, 4, 5)  # b is in a last group, never learned
        self.group = np.concatenate([shared, np.tile(topical, m), np.tile(topical + 2, n_features)])

    def split(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        rows = weights[self._width :].reshape(-1, self._own)
        return weights[: self._width], rows[: self._m], rows[self._m :]

    def y(self, weights: Floats) -> Floats:
        shared, own, by_feature = self.split(weights)
        y = np.tile(shared, (self._matrix.shape[0], 1))
        y[:, : self._own] += self._matrix @ by_feature - self._mean @ by_feature
        y[: self._m, : self._own] += own
        return y

    def gradient(self, of_y: Floats) -> Floats:
        own = of_y[:, : self._own]
        return self._joined(
            of_y, self._summed(self._matrix, own) - np.outer(self._mean, own.sum(axis=0))
        )

    def curvature(self, of_y: Floats) -> Floats:
        own, mean = of_y[:, : self._own], self._mean[:, None]
        squares = self._summed(self._matrix.power(2), own) - 2 * mean * self._summed(
            self._matrix, own
        )
        return self._joined(of_y, np.maximum(squares + mean**2 * own.sum(axis=0), 0))

    def _summed(self, matrix: Any, rows: Floats) -> Floats:
        # Workers who have not answered add nothing.
        padded = np.zeros((matrix.shape[0], rows.shape[1]))
        padded[: self._m] = rows
        return matrix.T @ padded

    def _joined(self, of_y: Floats, by_feature: Floats) -> Floats:
        return np.concatenate([of_y.sum(axis=0), of_y[:, : self._own].ravel(), by_feature.ravel()])


def newton_step(
    terms: Terms,
    gradient: Floats,
    hessian: Floats,
    diagonal: Floats,
    precision: Floats,
    n_steps: int,
) -> Floats:
    """By conjugate gradients, which touch no answers. `hessian` is (n_workers, width, width), by y."""
    from scipy.sparse.linalg import LinearOperator, cg

    unit = (diagonal + precision) ** -0.5

    def times(z: Floats) -> Floats:
        of_y = np.einsum("wij,wj->wi", hessian, terms.y(z * unit)[: len(hessian)])
        return unit * (terms.gradient(of_y) + precision * z * unit)

    curvature = LinearOperator((len(unit),) * 2, times, dtype=float)
    return unit * cg(curvature, -unit * gradient, rtol=1e-8, atol=1e-9, maxiter=n_steps)[0]


def _largest_move(change: Floats, moment: Floats) -> float:
    """Of any worker's g, as a root mean square over the tasks."""
    return float(np.sqrt(max(np.einsum("wi,wi->w", change @ moment, change).max(), 1e-12)))


def _learned(weights: Floats, diagonal: Floats, variance: Floats, group: Any) -> Floats:
    """MacKay's update: each group's sum of squares over its number of well-determined weights."""
    determined = np.bincount(group, diagonal / (diagonal + 1 / variance[group]))
    return np.clip(
        np.bincount(group, weights**2) / np.maximum(determined, 1e-9),
        _LEAST_VARIANCE,
        _MOST_VARIANCE,
    )
