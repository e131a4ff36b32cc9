"""Robust weighted means of numbers."""

from ..arrays import Codes, Matrix, Offsets, Out, Vector


def sort_by_task(task_start: Offsets, y: Out[Vector]) -> None:
    """Sort each task's numbers in place, by Shell's method."""
    for i in range(task_start.shape[0] - 1):
        first = task_start[i]
        stop = task_start[i + 1]
        gap = stop - first
        while gap > 1:
            gap = (gap // 3) | 1
            for e in range(first + gap, stop):
                value = y[e]
                place = e
                while place >= first + gap and y[place - gap] > value:
                    y[place] = y[place - gap]
                    place -= gap
                y[place] = value


def number_sweep(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    y: Vector,  # (n_answers,)
    scatter: Vector,  # (n_tasks,) s, a variance that is added where errors are judged
    habits: Matrix,  # (n_workers, 4): slope a, intercept b, variance v, level m
    width: float,  # c, the squared scale of a slip, in variances
    height: float,  # h
    limit: float,  # of what one answer adds to a variance, in variances
    step: float,  # 1, or 0 to leave z as it is
    z: Out[Vector],  # (n_tasks,) updated in place, as is
    variance: Out[Vector],  # (n_tasks,) V, that of z
    precision: Out[Vector],  # (n_answers,) p
    sums: Out[Matrix],  # (n_workers, 8)
) -> None:
    """One EM step for y = a z + b + r, where r is normal, or else a slip with Cauchy's distribution.

    With q = r^2 / (v + s), the odds of a slip are h / (c + q) to exp(-q / 2), for which stands the
    quicker (1 - q / 64)^32. If that chance is g, the answer has the weight
    u = 1 - g + 2 g / (c + q) and the precision p = u / v.

    Under the new z, let x = z - m, d = y - z and e = r^2 + a^2 V, and cut u to limit v / e. On tasks with
    two answers or more, each worker sums u, u x, u x^2, u d, u x d, u e, g and 1.
    """
    for i in range(z.shape[0]):
        first = task_start[i]
        stop = task_start[i + 1]
        total = 0.0
        moment = 0.0
        for e in range(first, stop):
            w = worker[e]
            a = habits[w, 0]
            r = y[e] - a * z[i] - habits[w, 1]
            q = r * r / (habits[w, 2] + scatter[i])
            bell = max(1.0 - q / 64.0, 0.0)
            bell *= bell
            bell *= bell
            bell *= bell
            bell *= bell
            reach = width + q
            bell *= bell * reach
            inverse = 1.0 / ((height + bell) * reach * habits[w, 2])
            p = (bell * reach + 2.0 * height) * inverse
            precision[e] = p
            # The 0.001 settles a task whose workers all have a slope of 0.
            total += p * (a * a + 0.001)
            moment += p * a * r
            if stop - first > 1:
                sums[w, 6] += height * reach * habits[w, 2] * inverse
                sums[w, 7] += 1.0
        spread = 1.0 / total
        mean = z[i] + step * moment * spread
        z[i] = mean
        variance[i] = spread
        if stop - first > 1:
            for e in range(first, stop):
                w = worker[e]
                a = habits[w, 0]
                r = y[e] - a * mean - habits[w, 1]
                square = r * r + a * a * spread
                u = precision[e] * habits[w, 2]
                if precision[e] * square > limit:
                    u = limit * habits[w, 2] / square
                x = mean - habits[w, 3]
                d = y[e] - mean
                sums[w, 0] += u
                sums[w, 1] += u * x
                sums[w, 2] += u * x * x
                sums[w, 3] += u * d
                sums[w, 4] += u * x * d
                sums[w, 5] += u * square
