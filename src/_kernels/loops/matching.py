"""The match g = x_task . y_worker, and the chance sigmoid(g) that the answer is right."""

from math import exp, log

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width, lanes


def matching_degree(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    x: Matrix,  # (n_tasks, width)
    y: Matrix,  # (n_workers, width)
    degree: Out[Vector],  # (n_answers,)
    width: Width,
) -> None:
    """g, within +-35."""
    for t in range(task_start.shape[0] - 1):
        for e in range(task_start[t], task_start[t + 1]):
            g = 0.0
            for j in lanes(width):
                g += x[t, j] * y[worker[e], j]
            degree[e] = min(max(g, -35.0), 35.0)


def logistic_loss(
    target: Vector,  # (n,) in [0, 1]
    degree: Out[Vector],  # (n,): g within +-35, and afterwards the derivative sigmoid(g) - target
    odds: Out[Vector],  # (n,): exp(g)
) -> float:
    """The cross-entropy of sigmoid(g) against the targets."""
    loss = 0.0
    for e in lanes(degree.shape[0]):
        right = exp(degree[e])
        loss += -target[e] * degree[e]
        odds[e] = right
        degree[e] = right / (1.0 + right) - target[e]
    pending = 1.0
    for e in range(degree.shape[0]):
        pending *= 1.0 + odds[e]
        if pending > 1e250:
            loss += log(pending)
            pending = 1.0
    return loss + log(pending)


def add_worker_gradients(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    slope: Vector,  # (n_answers,)
    x: Matrix,  # (n_tasks, width)
    gradient: Out[Matrix],  # (n_workers, width)
    width: Width,
) -> None:
    """Add slope * x_task to each answer's worker."""
    for t in range(task_start.shape[0] - 1):
        for j in lanes(width):
            row = x[t, j]
            for e in range(task_start[t], task_start[t + 1]):
                gradient[worker[e], j] += slope[e] * row
