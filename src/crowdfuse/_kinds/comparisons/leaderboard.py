"""The default of `rank`: Bradley-Terry with a learned smoothing, and a gain for the left side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._base.lazy import sparse, special
from ..._base.params import NonNegative, Steps
from ..._base.types import Array, Floats
from ..._core.engine import Convergence, Engine
from .models import Comparisons, RankingMethod, Sensitivity, agreement, plain_sensitivity
from .uncertainty import shared_prompts

_LEAST_SMOOTHING = 0.1
_TOLD = 2.0  # the least information on the side's gain: a standard error of 0.7
_SHOWN = 2.0  # the z^2 from which that gain is worth its noise, as by Akaike's criterion
_LONGEST_STEP, _LIMIT = 1.0, 30.0  # of a score


class _Cells(NamedTuple):
    """Comparisons, counted by their left and right item where that makes them far fewer."""

    n_items: int
    left: Array
    right: Array
    met: Floats | float
    left_won: Array


class _Slopes(NamedTuple):
    miss: Floats  # (n_cells,) the left item's wins, less those expected
    weight: Floats  # their variance
    items: Floats  # (n_items,) the log-likelihood's gradient
    curvature: Floats  # the information's diagonal
    with_side: Floats  # its row for the side's gain


@dataclass(kw_only=True, eq=False, repr=False)
class Leaderboard(RankingMethod):
    """The left item a beats b with probability sigmoid(s_a - s_b + side).

    `side` is 0 unless the comparisons can tell it from the scores, and show it.

    Args:
        smoothing: each item also has this many wins and losses against an average one. By default
            it is learned: the closer the items, the less a few wins count.
        max_iter, tol: stop once a Newton step moves no score by `tol`.
    """

    name = "auto"

    smoothing: NonNegative | None = None
    max_iter: Steps = 100
    tol: NonNegative = 1e-6

    def _fit_prompted(
        self, comparisons: Comparisons, prompt: Array | None, engine: Engine
    ) -> tuple[Floats, dict[str, Floats]]:
        cells, (n, _, left, right, _, won) = _counted(comparisons), comparisons
        self.smoothing_ = 1.0 if self.smoothing is None else self.smoothing
        self.side_, self._held_back = 0.0, None
        score, slopes = self._scores(cells, np.zeros(n), engine)
        # What is left of "stood on the left" once the scores have explained all of it that they can.
        shift = _solve(cells, slopes, 1e-9, slopes.with_side, 1e-6)
        contrast = 1 - shift[cells.left] + shift[cells.right]
        information = slopes.weight @ contrast**2
        if information >= _TOLD and won.min() == 0 and won.max() == 1:
            pull, noise = slopes.miss @ contrast, information
            if (
                pull**2 > _SHOWN * noise
                and (code := shared_prompts(comparisons, prompt)) is not None
            ):
                miss = won - special.expit(score[left] - score[right])
                by_prompt = np.bincount(code, miss * (1 - shift[left] + shift[right]))
                noise = max(noise, by_prompt.var() * len(by_prompt))
            # The gain keeps the share 1 - _SHOWN / z^2 of its estimate, if that is positive.
            if (excess := pull**2 / (_SHOWN * noise) - 1) > 0:
                sides = shift, contrast, information / excess
                score = self._scores(cells, score, engine, sides)[0]
            self._held_back = pull / information / max(excess + 1, 1)
        return score, {"skill": agreement(comparisons, score)}

    def plain_scores(self, comparisons: Comparisons, engine: Engine) -> Floats:
        """Without a gain for the side."""
        self.smoothing_ = 1.0 if self.smoothing is None else self.smoothing
        return self._scores(_counted(comparisons), np.zeros(comparisons.n_items), engine)[0]

    def _scores(
        self,
        cells: _Cells,
        score: Floats,
        engine: Engine,
        sides: tuple[Floats, Floats, float] | None = None,
    ) -> tuple[Floats, _Slopes]:
        """`sides` holds the scores' shift for a gain of 1, the contrast, and the gain's precision.

        The gain answers only to the contrast, so it cannot take up what smoothing holds back.
        """
        convergence, side = Convergence(engine, self.name, self.max_iter, self.tol), 0.0
        slopes = _slopes(cells, score, side)
        for _ in convergence:
            half = np.maximum(np.abs(score), 1e-9) / 2
            ridge = self.smoothing_ * np.tanh(half) / (2 * half)  # the prior's slope over the score
            step = _solve(cells, slopes, ridge + 1e-9, slopes.items - ridge * score, 0.01)
            if sides:
                shift, contrast, precision = sides
                gain = slopes.miss @ contrast - precision * side
                gain = np.clip(gain / (slopes.weight @ contrast**2 + precision), -0.5, 0.5)
                side, step = side + gain, step - gain * shift
                self.side_ = float(side)
            move = np.abs(step).max()
            score = np.clip(score + step / max(move / _LONGEST_STEP, 1), -_LIMIT, _LIMIT)
            if self.smoothing is None:
                self.smoothing_ = _learned_smoothing(score, slopes.curvature, ridge)
            slopes = _slopes(cells, score, side)
            convergence.record(move, max(move, abs(gain)) if sides else move)
        self._record(convergence)
        return score, slopes

    def _sensitivity(
        self, comparisons: Comparisons, score: Floats, figures: dict[str, Floats]
    ) -> Sensitivity:
        return plain_sensitivity(comparisons, score, self.smoothing_, self.side_)._replace(
            side_held_back=self._held_back
        )

    def _description(self) -> str:
        if not self.side_:
            return self.name
        share = special.expit(self.side_)
        return f"auto: allowed that the left of two equal items wins {share:.0%} of the time"


def _learned_smoothing(score: Floats, curvature: Floats, ridge: Floats) -> float:
    """By MacKay's (1992) update, with one more item far from the mean.

    It is halved, as the whole of it pulls the best and worst items out of their intervals.
    """
    settled = (curvature / (curvature + ridge + 1e-9)).sum()
    return max(float((settled + 1) / (score @ np.tanh(score / 2) + 2)) / 2, _LEAST_SMOOTHING)


def _counted(comparisons: Comparisons) -> _Cells:
    n, _, left, right, _, won = comparisons
    if n * n > 4 * len(left):
        return _Cells(n, left.astype(np.intp), right.astype(np.intp), 1.0, won)
    pair = left.astype(np.int64) * n + right
    cell = np.flatnonzero(met := np.bincount(pair))
    return _Cells(n, cell // n, cell % n, met[cell].astype(float), np.bincount(pair, won)[cell])


def _slopes(cells: _Cells, score: Floats, side: float) -> _Slopes:
    n, left, right, met, won = cells
    ours, theirs = np.exp(score + side)[left], np.exp(score)[right]
    p = ours / (ours + theirs)
    miss, weight = won - met * p, met * p * (1 - p)
    on_left, on_right = np.bincount(left, weight, n), np.bincount(right, weight, n)
    items = np.bincount(left, miss, n) - np.bincount(right, miss, n)
    return _Slopes(miss, weight, items, on_left + on_right, on_left - on_right)


def _solve(cells: _Cells, slopes: _Slopes, ridge: Any, target: Floats, tol: float) -> Floats:
    """x in (information + ridge) x = target, by conjugate gradients."""
    from scipy.sparse.linalg import LinearOperator, cg

    shape, diagonal = (cells.n_items,) * 2, slopes.curvature + ridge
    links = sparse.coo_array((slopes.weight, (cells.left, cells.right)), shape)
    back = links.T
    matrix = LinearOperator(shape, lambda x: diagonal * x - links @ x - back @ x, dtype=float)
    return cg(matrix, target, rtol=tol, atol=1e-9, M=sparse.diags_array(1 / diagonal))[0]
