"""Tasks with one answer, where the content is the second opinion that shows who is careless.

P(worker j says l) = careful[j] prior[l] + (1 - careful[j]) shares[l]
"""

from __future__ import annotations

import numpy as np

from ...._base.groups import key_sums
from ...._base.types import Array, Floats
from ...._core.chunks import PerTask
from ...._core.crowd import AnyCrowd, Crowd
from ..inference.links import expit, logit, softmax
from ..inference.rows import Table

LIFT = 0.7  # the power of a lone answer's likelihood, and of the content's lift
_USUAL, _DEVIATION = 1.5, 1.5  # of the log-odds of being careful, where nothing checked a worker
_CHECKED_WORTH = 0.1  # the precision that an answer beside others gives those log-odds
# The share of careful answers that follow the content and not the truth, unless fewer are careless.
_MISLED = 0.15
_DISSENT = 1.0  # answers against the content that are imagined
_DOUBTS = np.geomspace(1e-3, 0.5, 24)  # of the content, at which they are counted
_IF_ALIKE = 0.25  # of the dissent, that is the workers' if they do not differ
_LEARNED_MISTAKES = 0.06  # of unchecked answers: those that the regression repeats and so confirms
_STEPS = 8


def careful_shares(
    crowd: AnyCrowd, accuracy: Floats, shares: Floats, known: float, lift: PerTask | None = None
) -> Floats:
    """(n_workers,) from their `accuracy`, as far as that is `known`, and their lone answers' `lift`."""
    chance = shares @ shares
    checked = np.clip((accuracy - chance) / (1 - chance), 0.02, 0.98)
    usual = _USUAL if lift is None else max(_USUAL, _least_odds(crowd, lift, shares))
    odds = mean = known * logit(checked) + (1 - known) * usual
    for _ in range(_STEPS if lift is not None else 0):
        slope, curvature, n_lone = crowd.total(_slopes, lift, expit(odds))
        precision = _DEVIATION**-2 + _CHECKED_WORTH * (crowd.worker_sizes - n_lone)
        odds = odds + np.clip((slope - precision * (odds - mean)) / (curvature + precision), -1, 1)
    return expit(odds)


def as_careful_as_may_be(crowd: AnyCrowd, careful: Floats, lift: PerTask, shares: Floats) -> Floats:
    """With the carelessness scaled down to what the surest content bears out."""
    most = expit(-np.array([_least_odds(crowd, lift, shares)]))[0]
    return 1 - (1 - careful) * min(most / np.average(1 - careful, weights=crowd.worker_sizes), 1)


def _least_odds(crowd: AnyCrowd, lift: PerTask, shares: Floats) -> float:
    """Workers are careless no more often than they go against the content where that is surest.

    Where all go against it equally often, most of that is put down to the content's own mistakes.
    """
    against, expected = crowd.total(_dissent, lift, shares).cumsum(axis=1)
    most = np.min((against + _DISSENT) / (expected + 2 * _DISSENT))
    slope, squares, n = crowd.total(_slopes, lift, expit(np.full(crowd.n_workers, _USUAL)))
    mean = slope.sum() / n.sum()
    variance = n * (squares.sum() / n.sum() - mean**2)
    excess = ((slope - mean * n) ** 2 - variance * (1 - n / n.sum())).sum()
    z = excess / np.sqrt(2 * variance @ variance + 1e-12)
    return float(-logit(most * np.interp(z, (1, 3), (_IF_ALIKE, 1))))


def _dissent(crowd: Crowd, lift: Floats, shares: Floats) -> Floats:
    """(2, levels) from the surest content down: lone answers against it, as given and if all guessed."""
    task, _, label = _lone(crowd)
    prior = lift[task, 0] * shares
    best, doubt = prior.argmax(axis=1), 1 - prior.max(axis=1) / prior.sum(axis=1)
    level, own = np.searchsorted(_DOUBTS, doubt), (label != best, 1 - shares[best])
    return np.array([np.bincount(level, x, len(_DOUBTS) + 1) for x in own])


def _lone(crowd: Crowd) -> tuple[Array, Array, Array]:
    """(task, worker, label)"""
    first = crowd.task_start[task := np.flatnonzero(crowd.task_sizes == 1)]
    return task, crowd.worker[first], crowd.label[first]


def _slopes(crowd: Crowd, lift: Floats, careful: Floats) -> Floats:
    """(3, n_workers) in the log-odds: the slope, the sum of its squares, and the lone answers."""
    task, worker, label = _lone(crowd)
    own, ratio = careful[worker], lift[task, 0, label]
    slope = own * ratio / (own * ratio + 1 - own) - own
    return np.array(
        [key_sums(worker, x, crowd.n_workers) for x in (slope, slope**2, np.ones(len(own)))]
    )


def lone_likelihoods(crowd: Crowd, careful: Floats, shares: Floats) -> Floats:
    """(n_lone, n_classes)"""
    task, worker, label = _lone(crowd)
    rows = np.repeat(((1 - careful[worker]) * shares[label])[:, None], len(shares), axis=1)
    rows[np.arange(len(task)), label] += careful[worker]
    return rows


def with_lone_answers(
    crowd: Crowd, posterior: Table, lift: Floats, careful: Floats, shares: Floats, known: float
) -> Floats:
    rows, lone = np.array(posterior), crowd.task_sizes == 1
    right = careful * np.maximum(careful, 1 - _MISLED)
    evidence = np.log(lone_likelihoods(crowd, right, shares) * lift[lone, 0])
    unseen = _LEARNED_MISTAKES * (1 - known)
    rows[lone] = (1 - unseen) * softmax(LIFT * evidence + np.log(shares)) + unseen / len(shares)
    return rows
