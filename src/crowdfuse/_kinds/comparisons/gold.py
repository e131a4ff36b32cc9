"""Gold for comparisons: whether its items were picked, and scores that respect it."""

from __future__ import annotations

import numpy as np

from ..._base.types import Array, Floats
from ..._core.gold_sample import DOUBTFUL, EASY, Z, rank_score

_MARGIN, _STIFFNESS = (
    1e-3,
    1e4,
)  # a known winner's least lead, and how much it outweighs the answers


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
