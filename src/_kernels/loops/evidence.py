"""The E-step of `auto`: what a task's answers say, once its own share is taken out of the counts.

An answer l by worker w has the likelihood (given[w K + l, k] - R_k) / (total[w, k] - R_k) under class k,
to the power of the worker's weight. R is the task's belief times `_checked`. Entries of `given` exceed R
by 1e-4 or more, and those of `total` are below 1e12. An empty `weight` means 1 for all.
"""

from math import exp, log

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width, lanes

RUN = 24  # answers whose product stays within the range of a double


def left_out_sweep(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    weight: Vector,  # (n_workers,)
    given: Matrix,  # (n_workers * width, width)
    total: Matrix,  # (n_workers, width)
    prior: Matrix,  # (n_tasks, width), or one row for all
    anchor: Matrix,  # (width, width) > 0: the vote is the weighted mean of the labels' rows
    belief: Out[Matrix],  # (n_tasks, width)
    counts: Out[Matrix],  # as `given`: adds the new R of each answer's task
    mass: Out[Vector],  # (width,): adds each new belief
    width: Width,
) -> None:
    """belief ~ prior * likelihood * vote^3"""
    step = 1 if prior.shape[0] > 1 else 0
    for t in range(task_start.shape[0] - 1):
        first = task_start[t]
        stop = task_start[t + 1]
        checked = _checked(first, stop, worker, weight)
        norm = 0.0
        if stop - first <= RUN and not weight.shape[0]:
            for j in lanes(width):
                own = checked * belief[t, j]
                above = prior[t * step, j]
                below = 1.0
                vote = 0.0
                for e in range(first, stop):
                    above *= given[worker[e] * width + label[e], j] - own
                    below *= total[worker[e], j] - own
                    vote += anchor[label[e], j]
                product = above / below * vote * vote * vote + 1e-300
                belief[t, j] = product
                norm += product
        else:
            top = _log_likelihoods(t, first, stop, worker, label, weight, given, total, belief)
            for j in range(width):
                vote = 0.0
                for e in range(first, stop):
                    vote += anchor[label[e], j] * (weight[worker[e]] if weight.shape[0] else 1.0)
                belief[t, j] = prior[t * step, j] * exp(belief[t, j] - top) * vote * vote * vote
                norm += belief[t, j]
        scale = 1.0 / norm
        for j in lanes(width):
            share = belief[t, j] * scale
            belief[t, j] = share
            mass[j] += share
            for e in range(first, stop):
                counts[worker[e] * width + label[e], j] += checked * share


def left_out_evidence(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    weight: Vector,
    given: Matrix,
    total: Matrix,
    belief: Out[Matrix],
    width: Width,
) -> None:
    """Each belief becomes the log-likelihoods of its task's answers."""
    for t in range(task_start.shape[0] - 1):
        first = task_start[t]
        stop = task_start[t + 1]
        if stop - first <= RUN and not weight.shape[0]:
            checked = _checked(first, stop, worker, weight)
            for j in lanes(width):
                own = checked * belief[t, j]
                above = 1.0
                below = 1.0
                for e in range(first, stop):
                    above *= given[worker[e] * width + label[e], j] - own
                    below *= total[worker[e], j] - own
                belief[t, j] = above / below + 1e-300
        else:
            _log_likelihoods(t, first, stop, worker, label, weight, given, total, belief)
    for t in range(task_start.shape[0] - 1):  # apart, so that the cache misses above overlap
        if task_start[t + 1] - task_start[t] <= RUN and not weight.shape[0]:
            for j in range(width):
                belief[t, j] = log(belief[t, j])


def _checked(first: int, stop: int, worker: Codes, weight: Vector) -> float:
    """How far a task's answers check each other: 0 for one vote, and 1 from two on."""
    if not weight.shape[0]:
        return 1.0 if stop - first > 1 else 0.0
    votes = 0.0
    for e in range(first, stop):
        votes += weight[worker[e]]
    return min(max(votes - 1.0, 0.0), 1.0)


def _log_likelihoods(
    t: int,
    first: int,
    stop: int,
    worker: Codes,
    label: Codes,
    weight: Vector,
    given: Matrix,
    total: Matrix,
    belief: Out[Matrix],
) -> float:
    """Into row t. Returns their largest."""
    width = belief.shape[1]
    checked = _checked(first, stop, worker, weight)
    step = 1 if weight.shape[0] else RUN
    top = -1e300
    for j in range(width):
        own = checked * belief[t, j]
        logs = 0.0
        start = first
        while start < stop:
            above = 1.0
            below = 1.0
            for e in range(start, min(start + step, stop)):
                above *= given[worker[e] * width + label[e], j] - own
                below *= total[worker[e], j] - own
            power = weight[worker[start]] if weight.shape[0] else 1.0
            logs += power * log(above / below + 1e-300)
            start += step
        belief[t, j] = logs
        top = max(top, logs)
    return top


def family_pairs(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    family: Codes,  # (n_workers,) or -1 to be skipped
    found: Out[Codes],  # scratch: a task's answers past its length are skipped too
    shared: Out[Matrix],  # (n_families, n_families)
    agreed: Out[Matrix],
) -> None:
    """Count each two answers to a task under the earlier one's and the later one's family."""
    for t in range(task_start.shape[0] - 1):
        n = 0
        for e in range(task_start[t], task_start[t + 1]):
            if family[worker[e]] >= 0 and n < found.shape[0]:
                found[n] = e
                n += 1
        for i in range(n):
            row = family[worker[found[i]]]
            said = label[found[i]]
            for j in range(i + 1, n):
                column = family[worker[found[j]]]
                shared[row, column] += 1.0
                agreed[row, column] += 1.0 if label[found[j]] == said else 0.0
