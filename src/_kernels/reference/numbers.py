"""Robust weighted means of numbers."""

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector


def sort_by_task(task_start: Offsets, y: Out[Vector]) -> None:
    y[:] = y[np.lexsort((y, np.repeat(np.arange(len(task_start) - 1), np.diff(task_start))))]


def number_sweep(
    task_start: Offsets,
    worker: Codes,
    y: Vector,
    scatter: Vector,
    habits: Matrix,
    width: float,
    height: float,
    limit: float,
    step: float,
    z: Out[Vector],
    variance: Out[Vector],
    precision: Out[Vector],
    sums: Out[Matrix],
) -> None:
    sizes = np.diff(task_start)
    task = np.repeat(np.arange(len(z)), sizes)
    a, b, v, level = habits[worker].T
    r = y - a * z[task] - b
    q = r**2 / (v + scatter[task])
    bell, tail = np.maximum(1 - q / 64, 0) ** 32, height / (width + q)
    u = (bell + 2 * tail / (width + q)) / (tail + bell)
    precision[:] = u / v
    variance[:] = 1 / np.bincount(task, precision * (a**2 + 0.001), len(z))
    z += step * np.bincount(task, precision * a * r, len(z)) * variance
    x, d, shared = z[task] - level, y - z[task], (sizes > 1)[task]
    squares = (y - a * z[task] - b) ** 2 + a**2 * variance[task]
    u = u / np.maximum(u * squares / (limit * v), 1)
    terms = u, u * x, u * x**2, u * d, u * x * d, u * squares, tail / (tail + bell), 1
    for column, term in enumerate(terms):
        sums[:, column] += np.bincount(worker, shared * term, len(sums))
