"""Ranking items from comparisons of two."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._base.backend import kernels
from ..._base.lazy import special
from ..._base.params import NonNegative, Steps
from ..._base.types import Array, Codes, Floats
from ..._core.chunks import Chunks
from ..._core.engine import Convergence, Engine
from ..._core.estimator import Estimator

_LIMIT = 30.0  # of any logit


class Comparisons(NamedTuple):
    """Comparisons as codes: all that a model sees."""

    n_items: int
    n_workers: int
    left: Codes
    right: Codes
    worker: Codes
    left_won: Array  # 0 or 1 as int32, or floats with 0.5 for a tie

    def rows(self, span: slice) -> Comparisons:
        return Comparisons(self.n_items, self.n_workers, *(column[span] for column in self[2:]))


class Sensitivity(NamedTuple):
    """Slopes of each comparison's chance p, over sqrt(p (1 - p)): their products sum to the Fisher
    information."""

    chance: Floats  # (n_comparisons,) p
    by_gap: Floats  # (n_comparisons,) by the left score minus the right one
    score_precision: Floats | float  # of the prior
    by_own: Floats  # (n_comparisons, k) by the worker's k figures
    own_precision: float = 0.0
    pinned: Floats | None = None  # weights of a sum of the workers' figures that is fixed
    # If the left side's gain is an unknown too: how much of its estimate the fit did not apply.
    side_held_back: float | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class RankingMethod(Estimator):
    def _fit(self, comparisons: Comparisons, engine: Engine) -> tuple[Floats, dict[str, Floats]]:
        """Log strengths, and the workers' columns."""
        raise NotImplementedError

    def _sensitivity(
        self, comparisons: Comparisons, score: Floats, figures: dict[str, Floats]
    ) -> Sensitivity:
        raise NotImplementedError

    def _description(self) -> str:
        return self.name


@dataclass(kw_only=True, eq=False, repr=False)
class BradleyTerry(RankingMethod):
    """Item i beats item j with probability p_i / (p_i + p_j) (Bradley and Terry, 1952).

    Fitted by Hunter's minorise-maximise updates. Skill is the share of a worker's choices that the
    ranking agrees with.

    Args:
        smoothing: each item also has this many wins and losses against an average one, so that an
            item that never won or never lost gets a finite score.
        max_iter, tol: stop once the strengths move by less than `tol` in all.

    Attributes:
        strength_: (items,) p, in order of first appearance. It sums to 1.
        objective_: the strengths' move in each iteration.

    Examples:
        >>> import crowdfuse as cf
        >>> choices = {
        ...     "worker": ["ann", "ann", "bo", "bo"],
        ...     "left": ["tea", "milk", "milk", "coffee"],
        ...     "right": ["coffee", "coffee", "tea", "tea"],
        ...     "label": ["tea", "coffee", "tea", "tea"],
        ... }
        >>> cf.BradleyTerry().fit(choices).result_.items["item"].to_pylist()
        ['tea', 'coffee', 'milk']
    """

    name = "bradley-terry"

    smoothing: NonNegative = 0.1
    max_iter: Steps = 1000
    tol: NonNegative = 1e-6

    def _fit(self, comparisons: Comparisons, engine: Engine) -> tuple[Floats, dict[str, Floats]]:
        strength = self._strengths(comparisons, engine)
        score = np.log(np.maximum(strength, 1e-100))
        return score, {"skill": agreement(comparisons, score)}

    def _sensitivity(
        self, comparisons: Comparisons, score: Floats, figures: dict[str, Floats]
    ) -> Sensitivity:
        return plain_sensitivity(comparisons, score, self.smoothing)

    def _strengths(self, comparisons: Comparisons, engine: Engine) -> Floats:
        n, _, left, right, _, won = comparisons
        wins = np.bincount(left, won, n) + np.bincount(right, 1 - won, n)
        rate_at = _rates(comparisons, engine)
        strength = np.full(comparisons.n_items, 1 / comparisons.n_items)
        convergence = Convergence(engine, self.name, self.max_iter, self.tol)
        for _ in convergence:
            rate = rate_at(strength)
            if self.smoothing:
                rate += 2 * self.smoothing / (strength + np.exp(np.log(strength).mean()))
            new = np.divide(wins + self.smoothing, rate, out=np.zeros(len(rate)), where=rate > 0)
            new /= new.sum() or 1
            move, strength = np.abs(new - strength).sum(), new
            convergence.record(move, move)
        self._record(convergence)
        self.strength_ = strength
        return strength


@dataclass(kw_only=True, eq=False, repr=False)
class NoisyBradleyTerry(RankingMethod):
    """Bradley-Terry with workers who sometimes pick a side without looking (Bugakova et al., 2019).

    Skill is the probability that a worker looks, and `bias` that they otherwise pick the left item.

    Args:
        smoothing: each item also has this many wins and losses against a fitted dummy.
        max_iter, tol: of L-BFGS, whose `tol` is the objective's relative change.

    Attributes:
        scores_: (items,) log strengths, in order of first appearance.
        objective_: the negative log-likelihood per comparison, after each iteration.

    Examples:
        >>> import crowdfuse as cf
        >>> choices = {
        ...     "worker": ["ann", "ann", "bo", "bo"],
        ...     "left": ["tea", "milk", "milk", "coffee"],
        ...     "right": ["coffee", "coffee", "tea", "tea"],
        ...     "label": ["tea", "coffee", "tea", "tea"],
        ... }
        >>> cf.NoisyBradleyTerry().fit(choices).result_.items["item"].to_pylist()
        ['tea', 'coffee', 'milk']
    """

    name = "noisy-bradley-terry"

    smoothing: NonNegative = 0.1
    max_iter: Steps = 100
    tol: NonNegative = 1e-7

    def _fit(self, comparisons: Comparisons, engine: Engine) -> tuple[Floats, dict[str, Floats]]:
        from scipy.optimize import minimize

        n = comparisons.n_items
        smoothing = self.smoothing
        if comparisons.left_won.dtype.kind == "f":
            # There are ties: count everything twice, and a tie once each way.
            won = np.append(comparisons.left_won > 0, comparisons.left_won == 1).astype(np.int32)
            left, right, worker = (np.tile(column, 2) for column in comparisons[2:5])
            comparisons = Comparisons(n, comparisons.n_workers, left, right, worker, won)
            smoothing *= 2
        loss = noisy_loss(comparisons, smoothing, engine)
        # Scores, the dummy's score, then each worker's two logits, in units of their standard error.
        counts = np.bincount(np.append(comparisons.left, comparisons.right), minlength=n)
        counts = np.concatenate([counts, [0], np.repeat(np.bincount(comparisons.worker), 2)])
        unit = np.sqrt(len(comparisons.left) / (counts + 1))
        x = np.concatenate([np.zeros(n + 1), np.tile([1.0, 0.0], comparisons.n_workers)])
        history: list[float] = []

        def scaled(z: Floats) -> tuple[float, Floats]:
            value, gradient = loss(z * unit)
            return value, gradient * unit

        if self.max_iter:
            options = {"maxiter": self.max_iter, "ftol": self.tol, "gtol": 0}
            x = (
                unit
                * minimize(
                    *(scaled, x / unit),
                    jac=True,
                    method="L-BFGS-B",
                    options=options,
                    callback=lambda intermediate_result: history.append(intermediate_result.fun),
                ).x
            )
        self.objective_, self.n_iter_ = np.array(history), len(history)
        self.scores_ = np.clip(x[:n], -_LIMIT, _LIMIT)
        skill, bias = special.expit(x[n + 1 :]).reshape(-1, 2).T
        return self.scores_, {"skill": skill, "bias": bias}

    def _sensitivity(
        self, comparisons: Comparisons, score: Floats, figures: dict[str, Floats]
    ) -> Sensitivity:
        looks, bias = (figures[name][comparisons.worker] for name in ("skill", "bias"))
        fair = special.expit(score[comparisons.left] - score[comparisons.right])
        p = looks * fair + (1 - looks) * bias
        root = np.sqrt(np.maximum(p * (1 - p), 1e-12))
        # By skill, and by (1 - skill) bias. A uniform prior has the precision 12.
        own = np.column_stack([fair, np.ones(len(p))]) / root[:, None]
        prior = 2 * self.smoothing * choice_variance(score)
        return Sensitivity(p, looks * fair * (1 - fair) / root, prior, own, 12.0)


def plain_sensitivity(
    comparisons: Comparisons, score: Floats, smoothing: float, side: float = 0.0
) -> Sensitivity:
    """Of a model without figures for the workers."""
    logit = score[comparisons.left] - score[comparisons.right] + side
    p, prior = special.expit(logit), 2 * smoothing * choice_variance(score)
    root = np.sqrt(p * special.expit(-logit))
    return Sensitivity(p, root, prior, np.zeros((len(p), 0)))


def choice_variance(logit: Floats) -> Floats:
    """p (1 - p), where p = sigmoid(logit)."""
    return special.expit(logit) * special.expit(-logit)


def agreement(comparisons: Comparisons, score: Floats) -> Floats:
    """(n_workers,) the share of choices that the scores agree with. A tie counts half."""
    lead = np.sign(np.round(score[comparisons.left] - score[comparisons.right], 9))
    agreed, m = (1 + lead * (2 * comparisons.left_won - 1)) / 2, comparisons.n_workers
    return np.bincount(comparisons.worker, agreed, m) / np.maximum(
        np.bincount(comparisons.worker, minlength=m), 1
    )


class _Slopes(NamedTuple):
    log_likelihood: float
    items: Floats
    habits: Floats


def noisy_loss(
    comparisons: Comparisons, smoothing: float, engine: Engine
) -> Callable[[Floats], tuple[float, Floats]]:
    """The negative log-likelihood per comparison and its gradient, as a function of all logits."""
    chunks, n = _split(comparisons, engine), comparisons.n_items

    def loss(logits: Floats) -> tuple[float, Floats]:
        x = np.clip(logits, -_LIMIT, _LIMIT)
        habits = special.expit(x[n + 1 :]).reshape(-1, 2)
        sums = chunks.sum(_slopes, np.exp(x[:n]), habits)
        lead = x[:n] - x[n]
        value = (
            sums.log_likelihood
            + smoothing * (special.log_expit(lead) + special.log_expit(-lead)).sum()
        )
        pull = -smoothing * np.tanh(lead / 2)
        gradient = np.concatenate(
            [sums.items + pull, [-pull.sum()], (sums.habits * habits * (1 - habits)).ravel()]
        )
        return -value / len(comparisons.left), np.where(
            x == logits, -gradient / len(comparisons.left), 0
        )

    return loss


def _split(comparisons: Comparisons, engine: Engine) -> Chunks[Comparisons]:
    step = max(2**17, 8 * (comparisons.n_items + comparisons.n_workers))
    return engine.chunks(
        [comparisons.rows(slice(i, i + step)) for i in range(0, len(comparisons.left), step)]
    )


def _rates(comparisons: Comparisons, engine: Engine) -> Callable[[Floats], Floats]:
    """From strengths to each item's sum of 1 / (the two strengths). Much-repeated pairs are counted."""
    n = comparisons.n_items
    if 3 * n * n > len(comparisons.left):
        return partial(_split(comparisons, engine).sum, _rate_sums)
    pair = comparisons.left.astype(np.int64) * n + comparisons.right
    met = np.bincount(pair, minlength=n * n).reshape(n, n)
    both = (met + met.T).astype(float)
    return lambda strength: (both / np.maximum(strength[:, None] + strength, 1e-200)).sum(axis=1)


def _rate_sums(comparisons: Comparisons, strength: Floats) -> Floats:
    rate = np.zeros(comparisons.n_items)
    kernels.add_meetings(comparisons.left, comparisons.right, strength, rate)
    return rate


def _slopes(comparisons: Comparisons, strength: Floats, habits: Floats) -> _Slopes:
    slopes = np.zeros(comparisons.n_items), np.zeros(habits.shape)
    return _Slopes(kernels.noisy_comparisons(*comparisons[2:], strength, habits, *slopes), *slopes)
