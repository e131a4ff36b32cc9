"""The match g = x_task . y_worker, and the chance sigmoid(g) that the answer is right."""

from math import exp, log

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width, lanes


def matching_odds(
    task: Codes,  # (n_answers,)
    worker: Codes,  # (n_answers,)
    x: Matrix,  # (n_tasks, width)
    y: Matrix,  # (n_workers, width)
    odds: Out[Vector],  # (n_answers,)
    width: Width,
) -> None:
    """exp(g), with g held within +-35."""
    for e in range(odds.shape[0]):
        g = 0.0
        for j in lanes(width):
            g += x[task[e], j] * y[worker[e], j]
        odds[e] = min(max(g, -35.0), 35.0)
    for e in lanes(odds.shape[0]):
        odds[e] = exp(odds[e])


def matching_slopes(
    task: Codes,  # (n_answers,) sorted
    worker: Codes,  # (n_answers,)
    target: Vector,  # (n_answers,) in [0, 1]
    x: Matrix,  # (n_tasks, width)
    y: Matrix,  # (n_workers, width)
    block: Out[Matrix],  # scratch: (2, any size), small enough for the first cache
    of_x: Out[Matrix],  # like x, or without rows
    of_y: Out[Matrix],  # like y
    width: Width,
) -> float:
    """The cross-entropy of sigmoid(g) against the targets. Adds its gradients by x and y."""
    loss = 0.0
    size = block.shape[1]
    for run in range((task.shape[0] + size - 1) // size):
        first = run * size
        n = min(size, task.shape[0] - first)
        for i in range(n):
            g = 0.0
            for j in lanes(width):
                g += x[task[first + i], j] * y[worker[first + i], j]
            block[0, i] = g
        for i in lanes(n):
            held = 0.0 - max(0.0 - max(block[0, i], -35.0), -35.0)
            loss += (0.0 - held) * target[first + i]
            odds = exp(held)
            block[0, i] = odds / (1.0 + odds) - target[first + i]
            block[1, i] = 1.0 + odds
        for i in range(n // 16):  # multiplied up, so that few logs are taken
            product = 1.0
            for other in range(16):
                product *= block[1, 16 * i + other]
            loss += log(product)
        for i in range(n - n % 16, n):
            loss += log(block[1, i])
        for i in range(n):
            for j in lanes(width):
                of_y[worker[first + i], j] += block[0, i] * x[task[first + i], j]
        for i in range(n if of_x.shape[0] else 0):
            for j in lanes(width):
                of_x[task[first + i], j] += block[0, i] * y[worker[first + i], j]
    return loss


def match_moments(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    odds: Vector,  # (n_answers,) exp(g)
    target: Vector,  # (n_answers,) in [0, 1]
    x: Matrix,  # (n_tasks, width)
    y: Matrix,  # (n_workers, width)
    gradient: Out[Matrix],  # like y
    hessian: Out[Matrix],  # (n_workers * width, width), or without rows
    width: Width,
) -> float:
    """The cross-entropy of sigmoid(g) against the targets. Adds its first two derivatives by y."""
    loss = 0.0
    pending = 1.0  # multiplied up, so that few logs are taken
    for t in range(task_start.shape[0] - 1):
        for e in range(task_start[t], task_start[t + 1]):
            w = worker[e]
            wrong = 1.0 / (1.0 + odds[e])
            pending *= wrong
            if pending < 1e-250:
                loss -= log(pending)
                pending = 1.0
            slope = odds[e] * wrong - target[e]
            g = 0.0
            for j in lanes(width):
                g += x[t, j] * y[w, j]
                gradient[w, j] += slope * x[t, j]
            loss -= target[e] * min(max(g, -35.0), 35.0)
            for i in range(width if hessian.shape[0] else 0):
                spread = odds[e] * wrong * wrong * x[t, i]
                for j in lanes(width):
                    hessian[w * width + i, j] += spread * x[t, j]
    return loss - log(pending)


def add_worker_gradients(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    slope: Vector,  # (n_answers,), or empty for 1
    x: Matrix,  # (n_tasks, width)
    gradient: Out[Matrix],  # (n_workers, width)
    width: Width,
) -> None:
    """Add slope * x_task to each answer's worker."""
    for t in range(task_start.shape[0] - 1):
        for j in lanes(width):
            row = x[t, j]
            for e in range(task_start[t], task_start[t + 1]):
                gradient[worker[e], j] += (slope[e] if slope.shape[0] else 1.0) * row


def word_lifts(
    start: Offsets,  # (n_texts + 1,)
    word: Codes,
    counts: Matrix,  # (n_words, width) below 1e12
    own: Matrix,  # (n_texts, width)
    product: Out[Vector],  # scratch: (width,)
    score: Out[Matrix],  # (n_texts, width)
) -> None:
    """Adds log(max(counts - own, 1e-9)) for each word of a text."""
    for t in range(start.shape[0] - 1):
        for first in range(start[t], start[t + 1], 24):  # whose product stays within a double
            for j in lanes(product.shape[0]):
                part = 1.0
                for i in range(first, min(first + 24, start[t + 1])):
                    part *= max(counts[word[i], j] - own[t, j], 1e-9)
                product[j] = part
            for j in range(product.shape[0]):
                score[t, j] += log(product[j])


def prior_loss(
    lift: Matrix,  # (n_classes, n_tasks) at most 0, and 0 somewhere in each column
    evidence: Matrix,  # like lift: the likelihood of the task's answers
    base: Vector,  # (n_classes,) positive
    weight: float,
    chance: Out[Vector],  # scratch: (n_tasks,)
) -> float:
    """Minus the log-likelihood of the answers, under the priors base * exp(weight * lift)."""
    for t in lanes(chance.shape[0]):
        seen = 0.0
        total = 0.0
        for k in range(base.shape[0]):
            odds = base[k] * exp(max(weight * lift[k, t], -600.0))
            seen += odds * evidence[k, t]
            total += odds
        chance[t] = seen / total + 1e-300
    loss = 0.0
    pending = 1.0  # multiplied up, so that few logs are taken
    for t in range(chance.shape[0]):
        if chance[t] < 1e-90:
            loss -= log(chance[t])
        else:
            pending *= chance[t]
        if pending < 1e-90 or pending > 1e90:
            loss -= log(pending)
            pending = 1.0
    return loss - log(pending)
