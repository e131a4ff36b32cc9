"""Skill, its interval, and who answers at random: all from a `BeliefSums`.

The others are not always right, so plain agreement with them understates a good worker. Regressing
what a worker gave on what the others believe yields a slope u: 1 for a worker who follows the truth,
and 0 for one who ignores the task. Their expected hits are then sum(q a) + u sum(q (1 - q)).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.lazy import special
from ...._base.types import Floats, Mask
from .sums import BeliefSums

LEVEL = 0.9  # of the interval
_PRIOR_ANSWERS = 2.0  # halfway between chance and perfect, so that one lucky answer ranks low
_SLOPE_PULL = 0.5  # towards the crowd's slope, in units of the beliefs' spread
_LEAST_JUDGED = 15  # answers, before anyone is called random
_LEAST_SPREAD = 0.15  # of honest workers' slopes
# A worker is flagged below this chance of being honest. It is over one half because a normal curve
# overstates how many honest workers are near chance.
_DOUBTED = 0.7
_HONEST_SLOPE = 0.6  # the prior for their mean, worth one worker
_RANDOM_PRIOR = 0.5, 4.5  # random and honest workers that every crowd is credited with
_EM_ROUNDS = 20
_MOST_STRENGTH = 100.0  # answers, that agreement is worth in predicting a worker's gold


class Skill(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


def evidence(sums: BeliefSums, multi_label: bool) -> Floats:
    """(m, 3) answers judged, and the right and wrong answers on gold that would tell as much.

    For label sets the last two count labels: those given and true, and those that are only one.
    """
    covariance, spread, doubt = sums.covariance, sums.spread, sums.doubt
    usual = (covariance.sum() + 0.5) / (spread.sum() + 1)
    slope = np.clip((covariance + _SLOPE_PULL * usual) / (spread + _SLOPE_PULL), -1, 1)
    n_true, n_given = sums.q, sums.a
    hits = np.clip(sums.qa + slope * doubt, 0, np.minimum(n_true, n_given))
    trials = n_true + n_given - hits if multi_label else n_given
    # Kept from 0 and 1, where the binomial variance that divides the noise would vanish.
    share = np.clip((hits + 1) / (trials + 2), 0.1, 0.9)
    # The beliefs' own errors dilute the trials, and add noise in proportion to the slope.
    clarity = (spread + 1) / (spread + doubt + 1)
    noise = slope**2 * doubt / np.maximum(trials, 1) / (share * (1 - share))
    worth = clarity / (1 + noise / 2)
    return np.column_stack([sums.n_judged, worth * hits, worth * (trials - hits)])


def skill(evidence: Floats, n_classes: int, multi_label: bool) -> Skill:
    """Accuracy, or for label sets F1, as a Beta posterior."""
    start = 0.5 if multi_label else (1 + 1 / max(n_classes, 2)) / 2
    right = evidence[:, 1] + _PRIOR_ANSWERS * start
    wrong = np.maximum(evidence[:, 2], 0) + _PRIOR_ANSWERS * (1 - start)
    ends = (special.betaincinv(right, wrong, p) for p in ((1 - LEVEL) / 2, (1 + LEVEL) / 2))
    shares = np.array([right / (right + wrong), *ends])
    return Skill(*(2 * shares / (1 + shares) if multi_label else shares))


def beside_gold(scores: Skill, evidence: Floats, right: Floats, seen: Floats) -> Skill:
    """Accuracy that does not contradict a worker's gold answers.

    Agreement misleads where workers err together. Each worker's figures are a mixture of what
    agreement says and what their gold alone says, by how well either predicts that gold. The result is
    then held within the gold's 95% interval.
    """
    wrong, tested = seen - right, seen > 0
    if not tested.any():
        return scores
    strength = np.minimum(evidence[:, 1:].sum(axis=1) + _PRIOR_ANSWERS, _MOST_STRENGTH)

    def log_chance(a: Floats | float, b: Floats | float) -> Floats:
        return special.betaln(a + right, b + wrong) - special.betaln(a, b)

    odds = log_chance(strength * scores.value, strength * (1 - scores.value)) - log_chance(1.5, 1)
    usual = 0.9
    for _ in range(_EM_ROUNDS):
        sound = special.expit(odds + special.logit(usual))
        usual = (sound[tested].sum() + 4.5) / (tested.sum() + 5)
    sound[~tested] = 1
    a, b = right + 1, wrong + 0.5
    alone = np.array(
        [a / (a + b), *(special.betaincinv(a, b, (1 + s * LEVEL) / 2) for s in (-1, 1))]
    )
    value, low, high = sound * np.array(scores) + (1 - sound) * alone
    least = np.where(right > 0, special.betaincinv(right + 0.5, wrong + 0.5, 0.025), 0)
    most = np.where(wrong > 0, special.betaincinv(right + 0.5, wrong + 0.5, 0.975), 1)
    moved = np.clip(value, least, most) - value
    return Skill(
        value + moved,
        np.maximum(low + 2 * np.minimum(moved, 0), 0),
        np.minimum(high + 2 * np.maximum(moved, 0), 1),
    )


def at_random(sums: BeliefSums, ignored: Mask) -> Mask:
    """Workers whose slope is likelier under "ignores the task" than among the honest.

    How common either kind is, and how good the honest are, is fitted to this crowd.
    """
    covariance, spread, k = sums.covariance, sums.spread, sums.n_classes
    variance = sums.noise * k / max(k - 1, 1)
    tested = ~ignored & (sums.n_judged >= _LEAST_JUDGED) & (spread > 1) & (variance > 0)
    if not tested.any():
        return tested
    slope, noise = covariance[tested] / spread[tested], variance[tested] / spread[tested] ** 2
    # A mixture of slope ~ N(0, noise) and N(mean, noise + width), started at two errors above 0.
    honest = special.ndtr(slope / np.sqrt(noise) - 2)
    for _ in range(_EM_ROUNDS):
        weight = honest / (noise + _LEAST_SPREAD**2)
        mean = (weight @ slope + _HONEST_SLOPE) / (weight.sum() + 1)
        width = max(weight @ ((slope - mean) ** 2 - noise) / (weight.sum() + 1), _LEAST_SPREAD**2)
        share = ((1 - honest).sum() + _RANDOM_PRIOR[0]) / (len(honest) + sum(_RANDOM_PRIOR))
        x = np.maximum(slope, 0)  # worse than chance is no more honest than chance
        odds = x**2 / noise - (x - mean) ** 2 / (noise + width) - np.log1p(width / noise)
        honest = special.expit(odds / 2 - special.logit(share))
    tested[tested] = (honest < _DOUBTED) & (slope < mean / 2)
    return tested
