"""Learning from crowds: confusion matrices with a classifier as the class prior."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...._base.lazy import sparse, special
from ...._base.memory import require_memory
from ...._base.params import NonNegative, Positive, Steps
from ...._base.types import Floats
from ...._core.crowd import Crowd, SideData
from ...._core.engine import Convergence, Engine
from ...._core.estimator import Estimate
from ....text._tokens import Corpus
from ..inference.cells import (
    LEAST_LIKELIHOOD,
    Cells,
    cell_chunks,
    expect_table,
    start_shares,
    start_table,
)
from ..single.base import SingleLabel
from .network import descend
from .task_space import corpus_of, standardised


@dataclass(kw_only=True, eq=False, repr=False)
class Raykar(SingleLabel):
    """Dawid-Skene with priors, and a logistic regression on the tasks as its class prior (Raykar et
    al., 2010). Reconstructed from a description: the pseudo-counts and the penalty are our choices.

    The regression sees the TF-IDF of words in two or more texts, or the numeric columns. Skill is a
    worker's expected accuracy. `spammer_score` (Raykar and Yu, 2012) is 0 for answers that ignore the
    truth, and 1 for a worker who is always right, or always swaps the classes.

    Args:
        smoothing, diagonal: pseudo-counts of every answer, and further ones of a right answer.
            `diagonal=0` is the "MLE" of the matching network's paper.
        penalty: on the squared weights of the regression.
        max_iter, tol: stop once no probability changes by `tol`.

    Examples:
        >>> import crowdfuse as cf
        >>> crowd = cf.simulate.topical_crowd(n_tasks=300, n_workers=30)
        >>> result = cf.Raykar().fit(crowd.answers, tasks=crowd.tasks).result_
        >>> len(result.workers["spammer_score"])
        30
    """

    name = "raykar"
    _uses_side = True

    smoothing: Positive = 0.01
    diagonal: NonNegative = 1.0
    penalty: Positive = 1.0
    max_iter: Steps = 100
    tol: NonNegative = 1e-4

    def _fit_classes(self, crowd: Crowd, engine: Engine) -> Estimate:
        n, k, side = crowd.n_tasks, crowd.n_classes, crowd.side
        require_memory(
            6 * crowd.n_workers * k,
            "raykar on so many workers and classes",
            "use --method one-coin",
        )
        cells, chunks = cell_chunks(crowd, engine, k)
        regression = _Regression(side, k, self.penalty) if side and side.has_tasks else None
        sums = chunks.sum(start_table, len(cells.size))
        proba = start_shares(crowd)
        convergence = Convergence(engine, self.name, self.max_iter, self.tol)
        for _ in convergence:
            table = self._confusion(cells, sums.counts)[0]
            prior = regression.refit(proba) if regression else (1 + sums.mass) / (n + k)
            old, proba = proba, np.empty((n, k))
            sums = chunks.sum(
                lambda c, t, p, q: expect_table(c, t, p, q[c.crowd.task_span]), table, prior, proba
            )
            convergence.record(sums.log_likelihood / crowd.n_answers, np.abs(proba - old).max())
        self._record(convergence)
        score = self._spammer_score(cells, *self._confusion(cells, sums.counts))
        return Estimate(proba, cells.accuracy(sums.counts), {"spammer_score": score})

    def _confusion(self, cells: Cells, counts: Floats) -> tuple[Floats, Floats]:
        """The table, and (n_workers, n_classes) one over the total of each confusion row."""
        inverse = 1 / (cells.by_worker(counts) + self.smoothing * cells.n_classes + self.diagonal)
        table = counts + self.smoothing
        table[np.arange(len(table)), cells.label] += self.diagonal
        table *= inverse.take(cells.worker, axis=0)
        return np.maximum(table, LEAST_LIKELIHOOD), inverse

    def _spammer_score(self, cells: Cells, table: Floats, inverse: Floats) -> Floats:
        k, flat, peak = cells.n_classes, self.smoothing * inverse, self.diagonal * inverse
        # (worker, label): how P(label | class) varies with the class; first as if never given.
        spread = (flat**2).sum(axis=1, keepdims=True) + peak * (2 * flat + peak)
        spread -= (flat.sum(axis=1, keepdims=True) + peak) ** 2 / k
        spread[cells.worker, cells.label] = k * table.var(axis=1)
        return spread.sum(axis=1) / max(k - 1, 1)


@dataclass(kw_only=True, eq=False, repr=False)
class CDS(Raykar):
    """The Dawid-Skene stage of cascaded estimation (Duan et al., IJCAI 2015), once per label.

    Reconstructed: the cascade maps one taxonomy to another, and the ML-JMF paper does not say how it
    ran it on one. Cascading a taxonomy onto itself lowers accuracy, so it is left out. The
    parameters are those of `Raykar`.

    Examples:
        >>> import crowdfuse as cf
        >>> crowd = cf.simulate.crowd(n_tasks=200, n_workers=10, multi_label=True)
        >>> result = cf.CDS().fit(crowd.answers).result_
        >>> cf.evaluate(result, crowd.truth)["micro_f1"] > 0.7
        True
    """

    name = "c-ds"
    _uses_side = False

    diagonal: NonNegative = 0.0


class _Regression:
    """Softmax regression on soft labels, improved a little at each call."""

    def __init__(self, side: SideData, k: int, penalty: float) -> None:
        numbers = side.topic_numbers
        x = tfidf(corpus_of(side)) if numbers is None else sparse.csr_array(standardised(numbers))
        self._x = sparse.hstack([x, np.ones((x.shape[0], 1))], format="csr")
        self._penalty = np.append(np.full(x.shape[1], penalty), 0)[:, None]
        self._weights = np.zeros((self._x.shape[1], k))

    def refit(self, proba: Floats) -> Floats:
        def loss(flat: Floats) -> tuple[float, Floats]:
            weights = flat.reshape(self._weights.shape)
            log_p = special.log_softmax(self._x @ weights, axis=1)
            pull = self._penalty * weights
            gradient = self._x.T @ (np.exp(log_p) - proba) + pull
            return float(np.vdot(pull, weights) / 2 - np.vdot(proba, log_p)), gradient.ravel()

        self._weights = descend(loss, self._weights.ravel(), 1.0, 10)[0].reshape(
            self._weights.shape
        )
        return special.softmax(self._x @ self._weights, axis=1)


def tfidf(corpus: Corpus) -> Any:
    """Sparse (n_texts, n_words) rows of length 1, over the words in two or more texts."""
    x = corpus.pruned(2).counts()
    x.data *= (
        1 + np.log((1 + x.shape[0]) / (1 + np.bincount(x.indices, minlength=x.shape[1])))[x.indices]
    )
    x.data /= np.repeat(np.sqrt((x * x).sum(axis=1)), np.diff(x.indptr))
    return x
