"""What both matching methods share: the sweeps over answers, and what a user asks of the fit.

Each writes its match as g = x_task . y_worker, so an answer costs O(topics) however many features
there are, and nothing is sized tasks x workers.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.errors import InputError
from ...._base.lazy import pa, special
from ...._base.params import Count
from ...._base.types import Codes, Floats
from ...._core.chunks import Chunks, PerTask
from ...._core.crowd import AnyCrowd, Crowd
from ...._core.engine import Engine, single_threaded_blas
from ...._core.estimator import Estimate
from ..inference.cells import CellChunk, expect_odds, odds_posterior, start_shares
from ..single.base import SingleLabel
from .task_space import TaskSpace, task_space


@dataclass(kw_only=True, eq=False, repr=False)
class MatchingBase(SingleLabel):
    _uses_side = True

    n_topics: Count = 8

    def top_words(self, n: int = 10) -> list[list[str]]:
        """Each topic's likeliest words."""
        if (topics := self._fitted().topics) is None:
            raise InputError("there are no topics, because the model was fitted without text")
        return topics.top_words(n)

    def feature_importance(self) -> pa.Table:
        """feature (a column of the table) and importance, the largest first.

        Importance is how far the match, in log-odds, moves when that column is set to its mean: a
        root mean square over workers and tasks.
        """
        x, features = self._x(self._fitted().rows), self._features
        if features is None:
            raise InputError("the model was fitted without worker features")
        moment, m = x.T @ x / len(x), len(self._sizes)
        names, importance = list(dict.fromkeys(features.columns)), []
        for name in names:
            change = self._effect(np.flatnonzero(np.array(features.columns) == name))[:m]
            importance.append(np.sqrt(max(np.vdot(change @ moment, change), 0) / m))
        table = pa.table(
            {"feature": pa.array(names, pa.string()), "importance": np.array(importance)}
        )
        return table.sort_by([("importance", "descending")])

    def _set_inputs(self, crowd: AnyCrowd, engine: Engine) -> None:
        self._space = task_space(crowd.side, crowd.n_tasks, self.n_topics, self.seed, engine)
        self._features = crowd.side.features if crowd.side else None
        self._sizes = crowd.worker_sizes
        self._y: Floats = np.empty((0, 0))  # a row for each worker, the unseen ones too

    def _x(self, topics: Floats) -> Floats:
        raise NotImplementedError

    def _effect(self, features: Any) -> Floats:
        """What `_y` loses when these features are set to their means."""
        raise NotImplementedError

    def _fitted(self) -> TaskSpace:
        if hasattr(self, "estimators_"):
            raise InputError("each label has a model of its own: ask one of estimators_")
        if not hasattr(self, "_y"):
            raise InputError("call fit first")
        return self._space

    def _topic_columns(self) -> dict[str, Floats]:
        if not self._space.names:
            return {}
        chance = special.expit(self._x(self._space.typical()) @ self._y.T)
        return {
            f"accuracy_{name}": row for name, row in zip(self._space.names, chance, strict=True)
        }

    def _estimate(
        self, crowd: AnyCrowd, chunks: Chunks[Chunk], proba: PerTask, x: PerTask
    ) -> Estimate:
        expected = chunks.sum(_expected_right, x, self._y[: crowd.n_workers])
        columns = {
            name: values[: crowd.n_workers] for name, values in self._topic_columns().items()
        }
        return Estimate(proba, expected / np.maximum(crowd.worker_sizes, 1), columns)


class Chunk(NamedTuple):
    crowd: Crowd
    task: Codes  # (n_answers,)
    agreement: Floats  # (n_answers,) r: the posterior of the answer's own class
    odds: Floats  # (n_answers,) exp(g) at the last E-step, or before any 1
    posterior: Floats  # (n_tasks, n_classes)
    cells: CellChunk  # each answer is a cell of its own


class Slopes(NamedTuple):
    loss: float
    of_y: Floats  # (n_workers, width)


def split_answers(crowd: AnyCrowd, engine: Engine, width: int) -> Chunks[Chunk]:
    """Chunks whose posterior starts from the vote shares."""
    return engine.split(crowd, work=4 + width, sums=crowd.n_workers * width).map(_started)


def _started(crowd: Crowd) -> Chunk:
    shares = start_shares(crowd)
    cells = CellChunk(crowd, np.arange(crowd.n_answers, dtype=np.int32))
    own = shares.take(crowd.task * np.int64(crowd.n_classes) + crowd.label)
    return Chunk(crowd, crowd.task, own, np.ones(crowd.n_answers), shares, cells)


def odds_of(chunk: Chunk, x: Floats, y: Floats, out: Floats | None = None) -> Floats:
    """exp(g) for each answer."""
    crowd = chunk.crowd
    odds = np.empty(len(chunk.task)) if out is None else out
    kernels.matching_odds(chunk.task, crowd.worker, x[crowd.task_span], y, odds, y.shape[1])
    return odds


def slopes(chunk: Chunk, x: Floats, y: Floats, of_x: Floats | None = None) -> Slopes:
    """The cross-entropy of sigmoid(g) against the agreement, with its gradient by y and, added to
    the chunk's rows of `of_x`, by x."""
    span, width, of_y = chunk.crowd.task_span, y.shape[1], np.zeros(y.shape)
    answers = chunk.task, chunk.crowd.worker, chunk.agreement
    of_x = np.empty((0, width)) if of_x is None else of_x[span]
    loss = kernels.matching_slopes(*answers, x[span], y, np.empty((2, 192)), of_x, of_y, width)
    return Slopes(loss, of_y)


def moments(chunk: Chunk, x: Floats, y: Floats, curved: bool) -> tuple[float, Floats, Floats]:
    """(the cross-entropy at the last E-step's y; its gradient by y; if `curved`, each worker's Hessian)"""
    crowd, (m, width) = chunk.crowd, y.shape
    gradient, hessian = np.zeros(y.shape), np.zeros((m * width * curved, width))
    answers = crowd.task_start, crowd.worker, chunk.odds, chunk.agreement
    loss = kernels.match_moments(*answers, x[crowd.task_span], y, gradient, hessian, width)
    return loss, gradient, hessian.reshape(-1, width, width)


def expect(chunk: Chunk, x: Floats, y: Floats, n_wrong: float, prior: Floats) -> float:
    """The E-step, in place. Gives the posterior's total move."""
    old = chunk.posterior.copy()
    odds = n_wrong * odds_of(chunk, x, y, chunk.odds)
    chunk.agreement[:] = expect_odds(chunk.cells, odds, prior, chunk.posterior).counts
    old -= chunk.posterior
    return float(np.abs(old, out=old).sum())


def evidence_of(chunk: Chunk, x: Floats, y: Floats, n_wrong: float) -> Floats:
    """The posterior under a flat prior."""
    k = chunk.crowd.n_classes
    return odds_posterior(chunk.cells, n_wrong * odds_of(chunk, x, y), np.full(k, 1 / k))


def descend(
    loss: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    unit: Floats | float,
    n_steps: int,
) -> tuple[Floats, float]:
    """Some steps of L-BFGS, with each coordinate measured in its `unit`. Gives the point and loss."""
    from scipy.optimize import minimize

    def scaled(z: Floats) -> tuple[float, Floats]:
        value, gradient = loss(start + z * unit)
        return value, gradient * unit

    options = {"maxiter": n_steps, "ftol": 1e-12, "gtol": 1e-7, "maxcor": 5}
    with single_threaded_blas():
        found = minimize(scaled, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
    return start + found.x * unit, found.fun


def _expected_right(chunk: Chunk, x: Floats, y: Floats) -> Floats:
    odds = odds_of(chunk, x, y)
    return chunk.crowd.by_worker(odds / (1 + odds))
