"""The match g = x_task . y_worker, and the chance sigmoid(g) that the answer is right."""

import numpy as np
from scipy.sparse import coo_array

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width
from .segments import as_csr, group_sums


def matching_odds(
    task: Codes, worker: Codes, x: Matrix, y: Matrix, odds: Out[Vector], width: Width
) -> None:
    np.exp(_degrees(task, worker, x, y), out=odds)


def matching_slopes(
    task: Codes,
    worker: Codes,
    target: Vector,
    x: Matrix,
    y: Matrix,
    block: Out[Matrix],
    of_x: Out[Matrix],
    of_y: Out[Matrix],
    width: Width,
) -> float:
    degree = _degrees(task, worker, x, y)
    odds = np.exp(degree)
    slopes = coo_array((odds / (1 + odds) - target, (worker, task)), (len(y), len(x)))
    of_y += slopes @ x
    if len(of_x):
        of_x += slopes.T @ y
    return float(np.log1p(odds).sum() - target @ degree)


def _degrees(task: Codes, worker: Codes, x: Matrix, y: Matrix) -> Vector:
    degree = np.einsum("ej,ej->e", x.take(task, axis=0), y.take(worker, axis=0))
    return np.clip(degree, -35, 35, out=degree)


def match_moments(
    task_start: Offsets,
    worker: Codes,
    odds: Vector,
    target: Vector,
    x: Matrix,
    y: Matrix,
    gradient: Out[Matrix],
    hessian: Out[Matrix],
    width: Width,
) -> float:
    wrong = 1 / (1 + odds)
    gradient += as_csr(task_start, worker, odds * wrong - target, len(y)).T @ x
    spread = as_csr(task_start, worker, odds * wrong * wrong, len(y)).T
    for i in range(width if len(hessian) else 0):
        hessian[i::width] += spread @ (x * x[:, i : i + 1])
    return float(-np.log(wrong).sum() - target @ np.log(odds))


def word_lifts(
    start: Offsets,
    word: Codes,
    counts: Matrix,
    own: Matrix,
    product: Out[Vector],
    score: Out[Matrix],
) -> None:
    step = max(2**22 * len(own) // max(len(word) * len(product), 1), 1)
    for first in range(0, len(own), step):
        run, rows = start[first : first + step + 1], slice(first, first + step)
        others = counts[word[run[0] : run[-1]]] - np.repeat(own[rows], np.diff(run), axis=0)
        score[rows] += group_sums(
            run - run[0], np.ones(len(others)), np.log(np.maximum(others, 1e-9))
        )


def add_worker_gradients(
    task_start: Offsets,
    worker: Codes,
    slope: Vector,
    x: Matrix,
    gradient: Out[Matrix],
    width: Width,
) -> None:
    slope = slope if len(slope) else np.ones(len(worker))
    gradient += as_csr(task_start, worker, slope, len(gradient)).T @ x


def prior_loss(
    lift: Matrix, evidence: Matrix, base: Vector, weight: float, chance: Out[Vector]
) -> float:
    odds = np.exp(weight * lift)
    return float(-np.log((base @ (odds * evidence)) / (base @ odds) + 1e-300).sum())
