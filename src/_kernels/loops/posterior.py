"""E-steps: each task's posterior over classes, and the sums that an M-step needs.

Posteriors are products, which need no exp or log, and fall back on logs for a task whose product
leaves the range of a double. Task t has the prior in row prior_row[t], or in row 0 if prior_row is
empty. `posterior` has a row per task, or one row as scratch.
"""

from math import exp, log

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width, lanes


def table_posterior(
    task_start: Offsets,  # (n_tasks + 1,)
    cell: Codes,  # (n_answers,) rows of table and counts
    table: Matrix,  # (n_cells, width): P(answer | class), in [1e-25, 1]
    prior: Matrix,  # (n_priors, width) in [0, 1]
    prior_row: Codes,
    posterior: Out[Matrix],
    counts: Out[Matrix],  # (n_cells, width): adds the posterior of each answer's task
    mass: Out[Vector],  # (width,): adds each task's posterior
    width: Width,
) -> float:
    """posterior ~ prior * the product of the table's rows. Returns the log-likelihood."""
    log_likelihood = 0.0
    pending = 1.0  # likelihoods are multiplied up, so that few logs are taken
    for t in range(task_start.shape[0] - 1):
        row = t if posterior.shape[0] > 1 else 0
        source = prior_row[t] if prior_row.shape[0] else 0
        first = task_start[t]
        stop = task_start[t + 1]
        total = 0.0
        for j in lanes(width):
            product = prior[source, j]
            for e in range(first, stop):
                product *= table[cell[e], j]
            posterior[row, j] = product
            total += product
        if total < 1e-200:
            for j in range(width):
                posterior[row, j] = log(prior[source, j])
            for run in range((stop - first + 11) // 12):  # twelve entries cannot underflow
                for j in range(width):
                    part = 1.0
                    for e in range(first + 12 * run, min(first + 12 * run + 12, stop)):
                        part *= table[cell[e], j]
                    posterior[row, j] += log(part)
            log_likelihood += _exponentiate(posterior, row)
            total = 0.0
            for j in range(width):
                total += posterior[row, j]
        pending *= total
        if pending < 1e-100 or pending > 1e100:
            log_likelihood += log(pending)
            pending = 1.0
        scale = 1.0 / total
        for j in lanes(width):
            share = posterior[row, j] * scale
            posterior[row, j] = share
            mass[j] += share
            for e in range(first, stop):
                counts[cell[e], j] += share
    return log_likelihood + log(pending)


def odds_posterior(
    task_start: Offsets,  # (n_tasks + 1,)
    label: Codes,  # (n_answers,)
    cell: Codes,  # (n_answers,) entries of odds and agreement
    odds: Vector,  # (n_cells,) in [1e-20, 1e20]: how much an answer favours its own class
    prior: Matrix,  # (n_priors, width) in [0, 1]
    prior_row: Codes,
    posterior: Out[Matrix],
    agreement: Out[Vector],  # (n_cells,): adds the posterior of each answer's own class
    mass: Out[Matrix],  # (2, width): adds each task's posterior once, and once per answer
    width: Width,
) -> float:
    """posterior_k ~ prior_k * the odds of the answers that say k. Returns the sum of log totals."""
    log_total = 0.0
    pending = 1.0
    for t in range(task_start.shape[0] - 1):
        row = t if posterior.shape[0] > 1 else 0
        source = prior_row[t] if prior_row.shape[0] else 0
        first = task_start[t]
        stop = task_start[t + 1]
        if stop - first <= 10 or _spread(first, stop, cell, odds) < 1e200:
            for j in range(width):
                posterior[row, j] = prior[source, j]
            for e in range(first, stop):
                posterior[row, label[e]] *= odds[cell[e]]
        else:
            for j in range(width):
                posterior[row, j] = log(prior[source, j])
            for e in range(first, stop):
                posterior[row, label[e]] += log(odds[cell[e]])
            log_total += _exponentiate(posterior, row)
        total = 0.0
        for j in range(width):
            total += posterior[row, j]
        pending *= total
        if pending < 1e-90 or pending > 1e90:
            log_total += log(pending)
            pending = 1.0
        scale = 1.0 / total
        for j in range(width):
            posterior[row, j] *= scale
            mass[0, j] += posterior[row, j]
            mass[1, j] += (stop - first) * posterior[row, j]
        for e in range(first, stop):
            agreement[cell[e]] += posterior[row, label[e]]
    return log_total + log(pending)


def _spread(first: int, stop: int, cell: Codes, odds: Vector) -> float:
    """How far from 1 a product of some of these odds can be, as a factor."""
    spread = 1.0
    for e in range(first, stop):
        spread = min(spread * max(odds[cell[e]], 1.0 / odds[cell[e]]), 1e250)
    return spread


def _exponentiate(rows: Out[Matrix], row: int) -> float:
    """One row becomes exp(row - its maximum). Returns the maximum."""
    top = rows[row, 0]
    for j in range(rows.shape[1]):
        top = max(top, rows[row, j])
    for j in range(rows.shape[1]):
        rows[row, j] = exp(rows[row, j] - top)
    return top


def judge_answers(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    row: Codes,  # (n_answers,) of the table, or -1 for an answer that is not judged
    table: Matrix,  # (n_rows, width) what an answer did to the belief; with one column, to its own class
    belief: Matrix,  # (n_tasks, width)
    sure: float,  # over a half
    others: Out[Vector],  # scratch: (width,)
    sums: Out[Matrix],  # (n_workers, 5 width + 2)
    believed: Out[Codes],  # (n_answers,) the class whose q reaches `sure`, or -1
) -> None:
    """q is the belief without the answer a. Adds q, a, q^2, q a, and a where q is sure of it; and then
    s^2 and s label, where s is the mean class under q."""
    width = belief.shape[1]
    for t in range(task_start.shape[0] - 1):
        for e in range(task_start[t], task_start[t + 1]):
            believed[e] = -1
            if row[e] < 0:
                continue
            w = worker[e]
            own = label[e]
            total = 0.0
            for j in range(width):
                if table.shape[1] > 1:
                    others[j] = belief[t, j] / table[row[e], j]
                else:
                    others[j] = belief[t, j] / (table[row[e], 0] if j == own else 1.0)
                total += others[j]
            step = 0.0
            best = -1
            for j in range(width):
                q = others[j] / total
                sums[w, j] += q
                sums[w, 2 * width + j] += q * q
                step += q * j
                best += (j + 1) * (1 if q >= sure else 0)
            believed[e] = best
            sums[w, width + own] += 1.0
            sums[w, 3 * width + own] += others[own] / total
            sums[w, 4 * width + own] += 1.0 if best == own else 0.0
            sums[w, 5 * width] += step * step
            sums[w, 5 * width + 1] += step * own
