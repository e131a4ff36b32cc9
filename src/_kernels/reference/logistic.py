"""Logistic models of answers and of comparisons."""

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector
from .segments import owners


def glad_odds(
    task_start: Offsets,
    worker: Codes,
    ability: Vector,
    log_ease: Vector,
    n_wrong: float,
    odds: Out[Vector],
) -> float:
    right = np.exp(np.clip(ability[worker] * np.exp(log_ease)[owners(task_start)], -35, 35))
    np.multiply(right, n_wrong, out=odds)
    return float(np.log1p(right).sum())


def glad_step(
    task_start: Offsets,
    worker: Codes,
    agreement: Vector,
    ability: Vector,
    prior_mean: Vector,
    log_ease: Out[Vector],
    slopes: Out[Matrix],
) -> float:
    task = owners(task_start)
    ease = np.exp(log_ease)[task]
    x = np.clip(ability[worker] * ease, -35, 35)
    right = 1 / (1 + np.exp(-x))
    surprise, spread = agreement - right, right * (1 - right)
    slopes[:, 0] += np.bincount(worker, surprise * ease, len(slopes))
    slopes[:, 1] += np.bincount(worker, spread * ease**2, len(slopes))
    gradient = prior_mean - log_ease + np.bincount(task, surprise * x)
    step = 0.5 * np.clip(gradient / (1 + np.bincount(task, spread * x**2)), -0.5, 0.5)
    log_ease += step
    return float(step @ step)


def add_meetings(left: Codes, right: Codes, strength: Vector, rate: Out[Vector]) -> None:
    share = 1 / np.maximum(strength[left] + strength[right], 1e-200)
    rate += np.bincount(left, share, len(rate)) + np.bincount(right, share, len(rate))


def noisy_comparisons(
    left: Codes,
    right: Codes,
    worker: Codes,
    left_won: Codes,
    strength: Vector,
    habits: Matrix,
    item_slope: Out[Vector],
    habit_slope: Out[Matrix],
) -> float:
    sign, (looks, leans) = 2.0 * left_won - 1, habits[worker].T
    both = strength[left] + strength[right]
    for_left, for_right = strength[left] / both, strength[right] / both
    fair, blind = np.where(left_won, for_left, for_right), np.where(left_won, leans, 1 - leans)
    chance = looks * fair + (1 - looks) * blind
    pull = sign * looks * for_left * for_right / chance
    item_slope += np.bincount(left, pull, len(strength)) - np.bincount(right, pull, len(strength))
    habit_slope[:, 0] += np.bincount(worker, (fair - blind) / chance, len(habits))
    habit_slope[:, 1] += np.bincount(worker, sign * (1 - looks) / chance, len(habits))
    return float(np.log(chance).sum())


def acuity_sums(
    left: Codes, right: Codes, worker: Codes, n_items: int, fitted: Matrix, sums: Out[Matrix]
) -> None:
    (mean, variance), own = fitted.T, n_items + worker
    side = own + (len(fitted) - n_items) // 2
    gap, acuity = mean[left] - mean[right], mean[own]
    odds = np.exp(-np.abs(acuity * gap + mean[side]))
    weight = odds / (1 + odds) ** 2
    of_items = weight * acuity**2, weight * variance[own]
    of_workers = weight * gap**2, weight * (variance[left] + variance[right])
    for rows, columns in ((left, of_items), (right, of_items), (own, of_workers), (side, [weight])):
        for k, column in enumerate(columns):
            sums[:, k] += np.bincount(rows, column, len(sums))


def acuity_slopes(
    left: Codes,
    right: Codes,
    worker: Codes,
    left_won: Vector,
    n_items: int,
    fitted: Vector,
    block: Out[Matrix],
    slopes: Out[Vector],
) -> float:
    own = n_items + worker
    side = own + (len(fitted) - n_items) // 2
    gap, acuity = fitted[left] - fitted[right], fitted[own]
    logit = acuity * gap + fitted[side]
    log_total = np.logaddexp(0, logit)
    miss = np.exp(logit - log_total) - left_won
    for rows, column in ((left, acuity), (right, -acuity), (own, gap), (side, 1)):
        slopes += np.bincount(rows, miss * column, len(slopes))
    return float((log_total - left_won * logit).sum())
