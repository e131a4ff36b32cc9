"""The steps of `auto`: what a task's answers say, once its own share is taken out of the counts.

An answer l by worker w has the likelihood (given[w K + l, k] - R_k) / (total[w, k] - R_k) under class k,
to the power of the worker's weight. R is the task's belief times `_checked`. Entries of `given` exceed R
by 1e-4 or more, and those of `total` are below 1e12. An empty `weight` means 1 for all.
"""

from math import exp, log

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width, lanes, prefetch

RUN = 24  # answers whose product stays within the range of a double
AHEAD = 16  # answers, whose rows are fetched
CACHED = 1 << 15  # entries of a table that needs no fetching


def count_votes(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    weight: Vector,  # (n_workers,) > 0
    identity: Matrix,  # (width, width)
    belief: Out[Matrix],  # (n_tasks, width)
    counts: Out[Matrix],  # (n_workers * width, width): adds R of each answer's task
    mass: Out[Vector],  # (width,): adds each belief
    width: Width,
) -> float:
    """belief = the shares of the weighted vote. Returns the sum over answers of R . belief^2."""
    cubes = 0.0
    last = worker.shape[0] - 1
    for t in range(task_start.shape[0] - 1):
        first = task_start[t]
        stop = task_start[t + 1]
        votes = _votes(first, stop, worker, weight)
        checked = _checked(votes)
        for j in lanes(width):
            share = 0.0
            for e in range(first, stop):
                share += identity[label[e], j] * (weight[worker[e]] if weight.shape[0] else 1.0)
            share = share / votes
            belief[t, j] = share
            mass[j] += share
            cubes += share * share * share * (checked * (stop - first))
            for e in range(first, stop):
                soon = min(e + AHEAD, last)
                prefetch(counts[worker[soon] * width + label[soon], j])
                counts[worker[e] * width + label[e], j] += checked * share
    return cubes


def left_out_sweep(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    weight: Vector,  # (n_workers,) in (0, 1]
    given: Matrix,  # (n_workers * width, width)
    total: Matrix,  # (n_workers, width)
    prior: Matrix,  # (n_tasks, width), or one row for all
    anchor: Matrix,  # (width, width) > 0: the vote is the weighted mean of the labels' rows
    spare: Out[Matrix],  # scratch: (2, width)
    belief: Out[Matrix],  # (n_tasks, width)
    counts: Out[Matrix],  # as `given`: adds the new R of each answer's task
    mass: Out[Vector],  # (width,): adds each new belief
    width: Width,
) -> None:
    """belief ~ prior * likelihood * vote^3"""
    step = 1 if prior.shape[0] > 1 else 0
    far = 1 if given.shape[0] * width > CACHED else 0
    last = worker.shape[0] - 1
    for t in range(task_start.shape[0] - 1):
        first = task_start[t]
        stop = task_start[t + 1]
        votes = _votes(first, stop, worker, weight)
        checked = _checked(votes)
        norm = 0.0
        if stop - first <= RUN and votes == stop - first:
            for j in lanes(width):
                prefetch(belief[min(t + AHEAD, belief.shape[0] - 1), j])
                own = checked * belief[t, j]
                above = prior[t * step, j]
                below = 1.0
                vote = 0.0
                for e in range(first, stop):
                    if far:
                        soon = min(e + AHEAD, last)
                        prefetch(given[worker[soon] * width + label[soon], j])
                        prefetch(counts[worker[soon] * width + label[soon], j])
                        prefetch(total[worker[soon], j])
                    above *= given[worker[e] * width + label[e], j] - own
                    below *= total[worker[e], j] - own
                    vote += anchor[label[e], j]
                product = above / below * vote * vote * vote + 1e-300
                belief[t, j] = product
                norm += product
        else:
            top = _log_likelihoods(
                t, first, stop, worker, label, weight, given, total, spare, belief
            )
            for j in lanes(width):
                vote = 0.0
                for e in range(first, stop):
                    vote += anchor[label[e], j] * (weight[worker[e]] if weight.shape[0] else 1.0)
                product = exp(max(belief[t, j] - top, -600.0)) * prior[t * step, j]
                product *= vote * vote * vote
                belief[t, j] = product
                norm += product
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
    spare: Out[Matrix],
    belief: Out[Matrix],
) -> None:
    """Each belief becomes the log-likelihoods of its task's answers."""
    for t in range(task_start.shape[0] - 1):
        first = task_start[t]
        _log_likelihoods(
            t, first, task_start[t + 1], worker, label, weight, given, total, spare, belief
        )


def _votes(first: int, stop: int, worker: Codes, weight: Vector) -> float:
    if not weight.shape[0]:
        return stop - first
    votes = 0.0
    for e in range(first, stop):
        votes += weight[worker[e]]
    return votes


def _checked(votes: float) -> float:
    """How far a task's answers check each other: 0 for one vote, and 1 from two on."""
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
    spare: Out[Matrix],
    belief: Out[Matrix],
) -> float:
    """Into row t, with one log for each run of answers that have the same weight. Returns the largest."""
    width = belief.shape[1]
    last = worker.shape[0] - 1
    checked = _checked(_votes(first, stop, worker, weight))
    for j in range(width):
        spare[0, j] = 0.0
    while first < stop:
        end = min(first + RUN, stop)
        power = 1.0
        if weight.shape[0]:
            power = weight[worker[first]]
            limit = end
            end = first + 1
            while end < limit and weight[worker[end]] == power:
                end += 1
        for j in lanes(width):
            own = checked * belief[t, j]
            above = 1.0
            below = 1.0
            for e in range(first, end):
                soon = min(e + AHEAD, last)
                prefetch(given[worker[soon] * width + label[soon], j])
                above *= given[worker[e] * width + label[e], j] - own
                below *= total[worker[e], j] - own
            spare[1, j] = above / below + 1e-300
        for j in range(width):
            spare[0, j] += power * log(spare[1, j])
        first = end
    top = -1e300
    for j in range(width):
        belief[t, j] = spare[0, j]
        top = max(top, spare[0, j])
    return top


def temper(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    label: Codes,  # (n_answers,)
    weight: Vector,  # (n_workers,) > 0
    log_prior: Matrix,  # (n_tasks, width), or one row for all
    power: Vector,  # (n_tasks,)
    pull: float,
    unsaid: float,
    shares: Out[Vector],  # scratch, zero before and after: (width,)
    evidence: Out[Matrix],  # (n_tasks, width)
) -> None:
    """Each row becomes softmax(power (evidence + log_prior) + pull log(1 + the vote's share / unsaid))."""
    width = evidence.shape[1]
    step = 1 if log_prior.shape[0] > 1 else 0
    for t in range(task_start.shape[0] - 1):
        first = task_start[t]
        stop = task_start[t + 1]
        scale = 1.0 / (_votes(first, stop, worker, weight) * unsaid)
        for e in range(first, stop):
            shares[label[e]] += weight[worker[e]] if weight.shape[0] else 1.0
        top = -1e300
        for j in range(width):
            logit = power[t] * (evidence[t, j] + log_prior[t * step, j])
            if shares[j] > 0.0:
                logit += pull * log(1.0 + shares[j] * scale)
                shares[j] = 0.0
            evidence[t, j] = logit
            top = max(top, logit)
        for j in range(width):
            evidence[t, j] -= top
    for t in range(
        task_start.shape[0] - 1
    ):  # apart, as a vector must wait for the numbers just written
        norm = 0.0
        for j in lanes(width):
            odds = exp(max(evidence[t, j], -700.0))
            evidence[t, j] = odds
            norm += odds
        for j in lanes(width):
            evidence[t, j] /= norm


def mix_rows(share: Vector, other: Matrix, rows: Out[Matrix]) -> None:
    """rows = share rows + (1 - share) other, with a share for each row."""
    for t in range(rows.shape[0]):
        for j in lanes(rows.shape[1]):
            rows[t, j] = share[t] * rows[t, j] + (1.0 - share[t]) * other[t, j]


def count_margins(
    counts: Matrix,  # (n_workers * width, width)
    old: Matrix,  # like `counts`
    by_class: Out[Matrix],  # (n_workers, width): summed over the given labels
    by_label: Out[Matrix],  # (n_workers, width): summed over the classes
    right: Out[Vector],  # (n_workers,): the diagonal's sum
    pooled: Out[Matrix],  # (width, width): adds each worker's counts
    width: Width,
) -> float:
    """Returns the sum of |counts - old|."""
    moved = 0.0
    for w in range(by_class.shape[0]):
        right[w] = 0.0
        for j in lanes(width):
            by_class[w, j] = 0.0
        for given in range(width):
            row = w * width + given
            size = 0.0
            move = 0.0
            for j in lanes(width):
                by_class[w, j] += counts[row, j]
                pooled[given, j] += counts[row, j]
                size += counts[row, j]
                move += abs(counts[row, j] - old[row, j])
            by_label[w, given] = size
            right[w] += counts[row, given]
            moved += move
    return moved


def add_habits(
    counts: Matrix,  # (n_workers * width, width)
    liking: Matrix,  # (n_workers, width)
    off: Matrix,  # (width, width)
    inverse: Matrix,  # (n_workers, width)
    own: Matrix,  # (n_workers, width)
    least: float,
    strength: float,
    given: Out[Matrix],  # like `counts`
) -> None:
    """given = counts + strength max(m, least), where m[w, l, k] = liking[w, l] off[l, k] inverse[w, k],
    but m[w, k, k] = own[w, k]."""
    width = off.shape[1]
    for w in range(liking.shape[0]):
        for said in range(width):
            row = w * width + said
            for j in lanes(width):
                chance = liking[w, said] * off[said, j] * inverse[w, j]
                given[row, j] = counts[row, j] + strength * max(chance, least)
            given[row, said] = counts[row, said] + strength * max(own[w, said], least)
