"""The steps that both forms of ML-JMF share."""

import numpy as np

from ..._backend import kernels
from ..._crowd import Crowd
from ..._estimate import Estimate
from ..._types import Floats
from .votes import Votes

_MOST_INDEPENDENT = 25  # answers; workers share their mistakes, so more add no certainty
_PROBIT = 1.7  # sigmoid(1.7 x) is within 0.01 of the normal distribution function


def signed_parts(matrix: Floats) -> tuple[Floats, Floats]:
    """X+ and X-, with X = X+ - X-."""
    return np.maximum(matrix, 0), np.maximum(-matrix, 0)


def label_correlation(gram: Floats) -> Floats:
    """C: cosines from the Gram matrix of the labels' columns, clipped at 0."""
    norms = np.sqrt(np.diag(gram))
    norms = np.where(norms > 0, norms, 1)
    return np.clip(gram / norms / norms[:, None], 0, 1)


def laplacian(correlation: Floats) -> Floats:
    return np.diag(correlation.sum(axis=1)) - correlation


def solve_core(utu: Floats, atu: Floats, v: Floats) -> Floats:
    """S by Eq. 17, from the weighted sums of U'U and A'U. Either inverse may be singular."""
    return _inverse(utu) @ (atu.T @ v) @ _inverse(v.T @ v)


def _inverse(gram: Floats) -> Floats:
    # With a unit diagonal, the cut-off drops dependent columns and not merely short ones.
    scale = np.sqrt(np.diag(gram))
    scale = np.where(scale > 1e-60, scale, np.inf)
    outer = scale * scale[:, None]
    return np.linalg.pinv(gram / outer, rcond=1e-12, hermitian=True) / outer


def update_factor(factor: Floats, linear: Floats, above: Floats, below: Floats) -> None:
    """In place, factor *= sqrt((linear+ + above) / (linear- + below))."""
    assert factor.flags.c_contiguous
    kernels.multiplicative_update(linear.ravel(), above.ravel(), below.ravel(), factor.ravel())


def score_estimate(crowd: Crowd, score: Floats, weight: Floats, skill: Floats) -> Estimate:
    """Probabilities from each task's weighted mean vote, `score`, given one weight per answer.

    A mean of n votes of +-1 has a standard error of at most 1/sqrt(n), and a label's probability is
    the chance that the mean of all possible votes lies above 0. A vote against a label is the surer
    the rarer ticks are in this crowd; without this, hundreds of untouched labels would each
    keep a little doubt, and no set would have any confidence.
    """
    n = crowd.by_task(weight) ** 2 / np.maximum(crowd.by_task(weight**2), 1e-300)
    gain = _PROBIT * np.sqrt(np.clip(n, 1, _MOST_INDEPENDENT))[:, None]
    if not crowd.unticked:
        score = _against_silence(crowd, score, weight)
    logit = gain * score
    if crowd.multi_label:
        rarity = np.log((crowd.n_answers * crowd.n_classes + 2) / ((crowd.votes[1] > 0).sum() + 1))
        logit += rarity * np.minimum(score, 0)
    logit = np.clip(logit, -200, 30)
    if not crowd.multi_label:
        odds = np.exp(logit / 2)  # two classes then differ by the logit of either
        return Estimate(odds / odds.sum(axis=1, keepdims=True), skill)
    return Estimate(1 / (1 + np.exp(-logit)), skill)


def _against_silence(crowd: Crowd, score: Floats, weight: Floats) -> Floats:
    """Rescale so that a typical true label is 1 and a typical false one -1.

    Where unticked is unknown, a label that nobody mentions scores 0 and must not count as a tie.
    """
    votes = Votes.of(crowd)
    share = votes.group_sums(crowd.task, crowd.n_tasks, weight)
    share /= np.maximum(crowd.by_task(weight), 1e-300)[:, None]
    liked = np.maximum(share, 0)
    if not liked.any():
        return score - 1
    high = (liked**2).sum() / liked.sum()
    low = share[share <= 0].mean() if (share <= 0).any() else 0
    return (2 * score - high - low) / (high - low)
