"""The default method for comparisons: Bradley-Terry in which each worker has an acuity of their own.

Worker w picks the left item a over b with probability sigmoid(g_w (s_a - s_b) + l_w). An acuity g of 0
guesses, and a negative one picks the loser. The lean l is 0 unless the worker picks the left clearly
more or less often than the others. The scores s and the acuities have normal priors around 0 and 1,
whose widths are learned (MacKay, 1992), so workers who do not differ count alike.

A task is a pair of items. Its `first` item is the one with the lower code, its gold is 1 if that item
wins and 0 if not, and its posterior is the chance that it does.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.backend import kernels
from ..._base.lazy import special
from ..._base.types import Array, Codes, Floats
from ..._core.chunks import Chunks
from ..._core.crowd import SHARE, SWAPPED, AnyCrowd, Crowd, Values
from ..._core.engine import Engine, single_threaded_blas
from ..._core.estimator import Estimate
from ..._core.gold_sample import DOUBTFUL, EASY, Z, rank_score

_GOLD_WEIGHT, _GOLD_ACUITY = 3.0, 2.0  # a known winner counts as three answers of a keen worker
_ROUNDS, _STEPS = 8, 5  # of learning the priors, and of L-BFGS in each
_ACUITY_SPREAD = 0.4  # until the answers show another
_LEANING_Z = 2.0  # standard errors from the others' share of left picks
_FIXED = 1e12  # the precision of a prior that allows no lean
_MARGIN = 1e-3  # a known winner's least lead
_STIFFNESS = 1e4  # how much that lead outweighs the answers


class _Duels(NamedTuple):
    """A chunk's answers, and the winners and losers of its gold tasks."""

    left: Codes
    right: Codes
    worker: Codes
    left_won: Floats
    n_items: int
    winner: Codes
    loser: Codes


def fit_acuities(crowd: AnyCrowd, engine: Engine, learn: bool = True) -> Estimate:
    """Without `learn`, both priors have the width 1 and nobody leans."""
    n, m = crowd.n_classes, crowd.n_workers
    scores, acuities = slice(n), slice(n, n + m)
    chunks = engine.split(crowd, work=8, sums=3 * (n + 2 * m)).map(_duels)
    mean = np.repeat([0.0, 1.0, 0.0], [n, m, m])
    precision = np.repeat([1.0, 1.0, _FIXED], [n, m, m])
    if learn:
        precision[acuities], precision[n + m :] = _ACUITY_SPREAD**-2, _lean_precision(crowd)
    fitted = np.column_stack([mean, np.zeros(len(mean))])
    curvature, blur = chunks.sum(_curvatures, fitted).T
    with single_threaded_blas():
        for _ in range(_ROUNDS if learn else 0):
            # The blur takes out what an answer gains from agreeing with its own effect on the fit.
            fitted[:, 1] = 1 / (curvature + blur + precision)
            curvature, blur = chunks.sum(_curvatures, fitted).T
            fitted[:, 0] = _minimum(chunks, fitted, mean, precision, curvature, blur, _STEPS)
            settled = curvature / (curvature + blur + precision)
            for own, usual in (scores, 1.0), (acuities, _ACUITY_SPREAD):
                squares = (fitted[own, 0] - mean[own]) ** 2  # and one more, at the usual distance
                precision[own] = (settled[own].sum() + 1) / (squares.sum() + usual**2)
        fitted[:, 0] = _minimum(chunks, fitted, mean, precision, curvature, blur, 500)
        if crowd.n_gold:
            # Gold has now taught the acuities. It would also spread its own items apart, among the rest.
            chunks, mean[n:], precision[n:] = chunks.map(_without_gold), fitted[n:, 0], _FIXED
            fitted[:, 0] = _minimum(chunks, fitted, mean, precision, curvature, blur, 500)
    score = fitted[scores, 0]
    variance = 1 / (chunks.sum(_curvatures, fitted)[:, 0] + blur + precision)[scores]
    return Estimate(
        crowd.each(_first_wins, score, variance),
        fitted[acuities, 0],
        description="auto: Bradley-Terry with an acuity for each worker",
        details={"score": score - score.mean(), "variance": variance},
    )


def gold_pairs(crowd: Crowd) -> Array:
    """(2, n_gold) the winners and the losers."""
    pairs = np.array(task_items(crowd))[:, crowd.has_gold]
    return pairs if crowd.gold is None else np.where(crowd.gold[crowd.has_gold], pairs, pairs[::-1])


def chance_ahead(item: Array, other: Array, score: Floats, variance: Floats) -> Floats:
    return special.ndtr((score[item] - score[other]) / np.sqrt(variance[item] + variance[other]))


def task_items(crowd: Crowd) -> tuple[Codes, Codes]:
    """Each task's first and second item."""
    first = crowd.values.take(crowd.task_start[:-1])
    left, right, swapped = first["left"], first["right"], _swapped(first)
    return np.where(swapped, right, left), np.where(swapped, left, right)


def _swapped(values: Values) -> Array:
    """Whether the first item stands on the right."""
    return values[SWAPPED] > 0 if SWAPPED in values.fields else values["left"] > values["right"]


def left_share(crowd: Crowd) -> Floats:
    """(n_answers,) the left item's share of the win: 1, 0, or a half for a tie."""
    plain = crowd.values["left_won"] + 0.5 * crowd.values["tie"]
    stated = crowd.values.fields.get(SHARE)
    return plain if stated is None else np.where(np.isnan(stated), plain, stated)


def chose_first(crowd: Crowd) -> Floats:
    """(n_answers,) the first item's share of the win."""
    share = left_share(crowd)
    return np.where(_swapped(crowd.values), 1 - share, share)


def _lean_precision(crowd: AnyCrowd) -> Floats:
    """(n_workers,) a lean that all share cannot be told from better items that stood on one side."""
    left, n = crowd.total(_left_picks), crowd.worker_sizes
    share = left.sum() / n.sum()
    information = n * share * (1 - share)
    excess = (left - n * share) ** 2 / np.maximum(information, 1e-9) - _LEANING_Z**2
    return np.where(excess > 0, information / np.maximum(excess, 1e-9), _FIXED)


def _left_picks(crowd: Crowd) -> Floats:
    return crowd.by_worker(left_share(crowd))


def _minimum(
    chunks: Chunks[_Duels],
    fitted: Floats,
    mean: Floats,
    precision: Floats,
    curvature: Floats,
    blur: Floats,
    n_steps: int,
) -> Floats:
    from scipy.optimize import minimize

    unit = (curvature + blur + precision) ** -0.5  # about each one's standard error

    def loss(z: Floats) -> tuple[float, Floats]:
        x = fitted[:, 0] + z * unit
        value, slopes = chunks.sum(_slopes, x)
        value += (precision @ (x - mean) ** 2 + blur @ x**2) / 2
        return value, (slopes + precision * (x - mean) + blur * x) * unit

    options = {"maxiter": n_steps, "ftol": 1e-14, "gtol": 1e-7}
    found = minimize(loss, np.zeros(len(mean)), jac=True, method="L-BFGS-B", options=options)
    return fitted[:, 0] + found.x * unit


def _duels(crowd: Crowd) -> _Duels:
    left, right = crowd.values["left"], crowd.values["right"]
    return _Duels(left, right, crowd.worker, left_share(crowd), crowd.n_classes, *gold_pairs(crowd))


def _without_gold(duels: _Duels) -> _Duels:
    return duels._replace(winner=duels.winner[:0], loser=duels.loser[:0])


def _gold_logits(duels: _Duels, x: Floats) -> Floats:
    return _GOLD_ACUITY * (x[duels.winner] - x[duels.loser])


def _slopes(duels: _Duels, x: Floats) -> tuple[float, Floats]:
    """As `acuity_slopes`, with the gold."""
    slopes = np.zeros(len(x))
    loss = kernels.acuity_slopes(*duels[:5], x, np.empty((3, 256)), slopes)
    if len(logit := _gold_logits(duels, x)):
        loss -= _GOLD_WEIGHT * special.log_expit(logit).sum()
        pull = _GOLD_WEIGHT * _GOLD_ACUITY * special.expit(-logit)
        slopes += np.bincount(duels.loser, pull, len(x)) - np.bincount(duels.winner, pull, len(x))
    return loss, slopes


def _curvatures(duels: _Duels, fitted: Floats) -> Floats:
    """As `acuity_sums`, with the gold."""
    sums = np.zeros((len(fitted), 2))
    kernels.acuity_sums(*duels[:3], duels.n_items, fitted, sums)
    if len(doubt := special.expit(-_gold_logits(duels, fitted[:, 0]))):
        for items in duels.winner, duels.loser:
            spread = _GOLD_WEIGHT * _GOLD_ACUITY**2 * doubt * (1 - doubt)
            sums[:, 0] += np.bincount(items, spread, len(sums))
    return sums


def _first_wins(crowd: Crowd, score: Floats, variance: Floats) -> Floats:
    return chance_ahead(*task_items(crowd), score, variance)


def how_picked(pairs: Array, score: Floats, chance: Floats) -> str:
    """Items are what is drawn, so the pairs of a few items are no independent sample.

    `pairs` has the winners and the losers, and `chance` a blind fit's for each of those winners.
    """
    known = np.isin(np.arange(len(score)), pairs)
    if abs(z := rank_score(score, known)) > Z:
        return "about the best items" if z > 0 else "about the worst items"
    if abs(z := rank_score(np.abs(score - np.median(score)), known)) > Z:
        return EASY if z > 0 else DOUBTFUL
    wrong, doubt = (chance < 0.5).sum(), np.minimum(chance, 1 - chance)
    surprising = wrong - doubt.sum() > Z * np.sqrt(doubt @ (1 - doubt))
    return "mostly corrections" if surprising and 2 * wrong > len(chance) else ""


def in_gold_order(pairs: Array, score: Floats, variance: Floats) -> Floats:
    """The nearest scores, in standard errors, that put each known winner ahead.

    The truth has that order too, so however the gold was picked, they are no further from it.
    """
    from scipy.optimize import minimize

    items, place = np.unique(pairs.ravel(), return_inverse=True)
    winner, loser = place.reshape(2, -1)
    start, unit = score[items], np.sqrt(variance[items] / variance[items].mean())

    def loss(z: Floats) -> tuple[float, Floats]:
        moved = start + unit * z
        short = np.maximum(_MARGIN - moved[winner] + moved[loser], 0)
        pull = np.bincount(loser, short, len(z)) - np.bincount(winner, short, len(z))
        return (z @ z + _STIFFNESS * short @ short) / 2, z + _STIFFNESS * unit * pull

    options = {"maxiter": 5000, "ftol": 1e-15, "gtol": 1e-7}
    found = minimize(loss, np.zeros(len(items)), jac=True, method="L-BFGS-B", options=options)
    ordered = score.copy()
    ordered[items] += unit * found.x
    return ordered
