"""The match g = x_task . y_worker, and the chance sigmoid(g) that the answer is right."""

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width
from .segments import as_csr


def matching_degree(
    task_start: Offsets, worker: Codes, x: Matrix, y: Matrix, degree: Out[Vector], width: Width
) -> None:
    np.einsum(
        "ej,ej->e", np.repeat(x, np.diff(task_start), axis=0), y.take(worker, axis=0), out=degree
    )
    np.clip(degree, -35, 35, out=degree)


def logistic_loss(target: Vector, degree: Out[Vector], odds: Out[Vector]) -> float:
    loss = np.log1p(np.exp(degree, out=odds)).sum() - target @ degree
    np.subtract(odds / (1 + odds), target, out=degree)
    return float(loss)


def add_worker_gradients(
    task_start: Offsets,
    worker: Codes,
    slope: Vector,
    x: Matrix,
    gradient: Out[Matrix],
    width: Width,
) -> None:
    gradient += as_csr(task_start, worker, slope, len(gradient)).T @ x
