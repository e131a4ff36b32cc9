"""The steps of the Bayesian methods."""

from math import exp

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width, lanes


def exp_digamma(x: Vector, out: Out[Vector]) -> None:
    """exp(digamma(x)) for x >= 0.01: eight steps of the recurrence, then the asymptotic series."""
    for i in lanes(x.shape[0]):
        a = x[i] * (x[i] + 7.0)  # 1/x + 1/(x + 7) = (2x + 7) / a, and so on inwards
        outer = a * (a + 6.0)
        inner = (a + 10.0) * (a + 12.0)
        steps = (2.0 * x[i] + 7.0) * ((2.0 * a + 6.0) * inner + (2.0 * a + 22.0) * outer)
        y = x[i] + 7.5
        r = 1.0 / (y * y)
        tail = 10313.0 / 2903040.0 - r * (5509121.0 / 1393459200.0)
        series = 1.0 + r * (1.0 / 24.0 + r * (r * tail - 37.0 / 5760.0))
        out[i] = y * series * exp(-steps / (outer * inner))


def weighted_average_sweep(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    gold: Codes,  # (n_tasks,) the class, or -1; may be empty
    precision: Matrix,  # (n_workers, width)
    pull: Vector,  # (width,): strength times the mean of z
    strength: float,
    identity: Matrix,  # (width, width): its rows are the answers x
    z: Out[Matrix],  # (n_tasks, width)
    errors: Out[Matrix],  # (n_workers, width): adds (z - x)^2
    totals: Out[Matrix],  # (2, width): adds z; keeps the largest squared change in z
    width: Width,
) -> None:
    """z = (pull + the precision-weighted sum of x) / (strength + the sum of the precisions)."""
    for t in range(task_start.shape[0] - 1):
        first = task_start[t]
        stop = task_start[t + 1]
        known = gold[t] if gold.shape[0] else -1
        for j in lanes(width):
            mass = strength
            votes = pull[j]
            for e in range(first, stop):
                mass += precision[worker[e], j]
                votes += precision[worker[e], j] * identity[label[e], j]
            new = votes / mass
            if known >= 0:
                new = z[t, j]
            totals[0, j] += new
            totals[1, j] = max(totals[1, j], (new - z[t, j]) * (new - z[t, j]))
            z[t, j] = new
            for e in range(first, stop):
                miss = new - identity[label[e], j]
                errors[worker[e], j] += miss * miss
