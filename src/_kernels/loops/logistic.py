"""Logistic models of answers and of comparisons."""

from math import exp, log

from ..arrays import Codes, Matrix, Offsets, Out, Vector, lanes


def glad_odds(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    ability: Vector,  # (n_workers,)
    log_ease: Vector,  # (n_tasks,)
    n_wrong: float,  # classes that share the errors
    odds: Out[Vector],  # (n_answers,)
) -> float:
    """odds = n_wrong exp(x), x = ability exp(log_ease) within +-35. Returns sum of log(1 + e^x)."""
    total = 0.0
    pending = 1.0
    for t in range(task_start.shape[0] - 1):
        ease = exp(log_ease[t])
        for e in range(task_start[t], task_start[t + 1]):
            right = exp(min(max(ability[worker[e]] * ease, -35.0), 35.0))
            odds[e] = n_wrong * right
            pending *= 1.0 + right
            if pending > 1e250:
                total += log(pending)
                pending = 1.0
    return total + log(pending)


def glad_step(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    agreement: Vector,  # (n_answers,) the posterior of each answer's own class
    ability: Vector,  # (n_workers,)
    prior_mean: Vector,  # (n_tasks,) of log_ease
    log_ease: Out[Vector],  # (n_tasks,)
    slopes: Out[Matrix],  # (n_workers, 2): adds the gradient and curvature of ability
) -> float:
    """Move each log_ease by half a Newton step, clipped to 0.5, and sum what ability needs for its
    own. Both are taken before the move. Returns the squared length of the move."""
    moved = 0.0
    for t in range(task_start.shape[0] - 1):
        ease = exp(log_ease[t])
        gradient = prior_mean[t] - log_ease[t]
        curvature = 1.0
        for e in range(task_start[t], task_start[t + 1]):
            w = worker[e]
            x = min(max(ability[w] * ease, -35.0), 35.0)
            right = 1.0 / (1.0 + exp(-x))
            surprise = agreement[e] - right
            spread = right * (1.0 - right)
            gradient += surprise * x
            curvature += spread * x * x
            slopes[w, 0] += surprise * ease
            slopes[w, 1] += spread * ease * ease
        step = 0.5 * min(max(gradient / curvature, -0.5), 0.5)
        log_ease[t] += step
        moved += step * step
    return moved


def add_meetings(
    left: Codes,  # (n_comparisons,)
    right: Codes,  # (n_comparisons,)
    strength: Vector,  # (n_items,) >= 0
    rate: Out[Vector],  # (n_items,)
) -> None:
    """Add 1 / (the two strengths) to both items: the denominator of Bradley-Terry's update."""
    for e in range(left.shape[0]):
        share = 1.0 / max(strength[left[e]] + strength[right[e]], 1e-200)
        rate[left[e]] += share
        rate[right[e]] += share


def noisy_comparisons(
    left: Codes,  # (n_comparisons,)
    right: Codes,
    worker: Codes,
    left_won: Codes,  # 0 or 1
    strength: Vector,  # (n_items,) exp(score), in [1e-30, 1e30]
    habits: Matrix,  # (n_workers, 2): P(looks at the items), P(left if not); inside (0, 1)
    item_slope: Out[Vector],  # (n_items,): adds the gradient by score
    habit_slope: Out[Matrix],  # (n_workers, 2): adds the gradients by habit
) -> float:
    """The log-likelihood of the comparisons, and its gradient."""
    total = 0.0
    pending = 1.0
    for e in range(left.shape[0]):
        w = worker[e]
        sign = 2.0 * left_won[e] - 1.0
        both = 1.0 / (strength[left[e]] + strength[right[e]])
        for_left = strength[left[e]] * both
        for_right = strength[right[e]] * both
        fair = left_won[e] * for_left + (1 - left_won[e]) * for_right
        blind = 1 - left_won[e] + sign * habits[w, 1]
        chance = habits[w, 0] * fair + (1.0 - habits[w, 0]) * blind
        pending *= chance
        if pending < 1e-200:
            total += log(pending)
            pending = 1.0
        inverse = 1.0 / chance
        pull = sign * habits[w, 0] * for_left * for_right * inverse
        item_slope[left[e]] += pull
        item_slope[right[e]] -= pull
        habit_slope[w, 0] += (fair - blind) * inverse
        habit_slope[w, 1] += sign * (1.0 - habits[w, 0]) * inverse
    return total + log(pending)


def acuity_sums(
    left: Codes,  # (n_comparisons,)
    right: Codes,
    worker: Codes,
    n_items: int,
    fitted: Matrix,  # (n_items + 2 n_workers, 2): scores, acuities and leans, with their variances
    sums: Out[Matrix],  # (the same, 2): adds the Hessian's diagonal and the blur
) -> None:
    """Of the negative log-likelihood where the left item's logit is acuity (s_left - s_right) + lean.

    The blur of one factor of that product is the curvature that the other factor's variance adds.
    """
    n_workers = (fitted.shape[0] - n_items) // 2
    for e in range(left.shape[0]):
        a = left[e]
        b = right[e]
        w = n_items + worker[e]
        gap = fitted[a, 0] - fitted[b, 0]
        acuity = fitted[w, 0]
        odds = exp(-abs(acuity * gap + fitted[w + n_workers, 0]))
        weight = odds / ((1.0 + odds) * (1.0 + odds))
        sums[a, 0] += weight * acuity * acuity
        sums[a, 1] += weight * fitted[w, 1]
        sums[b, 0] += weight * acuity * acuity
        sums[b, 1] += weight * fitted[w, 1]
        sums[w, 0] += weight * gap * gap
        sums[w, 1] += weight * (fitted[a, 1] + fitted[b, 1])
        sums[w + n_workers, 0] += weight


def acuity_slopes(
    left: Codes,  # (n_comparisons,)
    right: Codes,
    worker: Codes,
    left_won: Vector,  # 0, 1 or a half
    n_items: int,
    fitted: Vector,  # (n_items + 2 n_workers,)
    block: Out[Matrix],  # scratch: (3, a multiple of 16), small enough for the first cache
    slopes: Out[Vector],  # like `fitted`
) -> float:
    """That negative log-likelihood. Adds its gradient."""
    n_workers = (fitted.shape[0] - n_items) // 2
    size = block.shape[1]
    loss = 0.0
    for run in range((left.shape[0] + size - 1) // size):
        first = run * size
        n = min(size, left.shape[0] - first)
        for i in range(n):
            w = n_items + worker[first + i]
            block[2, i] = fitted[left[first + i]] - fitted[right[first + i]]
            block[0, i] = fitted[w] * block[2, i] + fitted[w + n_workers]
        for i in lanes(n):
            odds = exp(min(max(block[0, i], -40.0), 40.0))
            loss += max(block[0, i] - 40.0, 0.0) - block[0, i] * left_won[first + i]
            block[1, i] = 1.0 + odds
            block[0, i] = odds / (1.0 + odds) - left_won[first + i]
        for i in range(n, size):
            block[1, i] = 1.0
        for i in range(size // 16):  # multiplied up, so that few logs are taken
            product = 1.0
            for other in range(16):
                product *= block[1, 16 * i + other]
            loss += log(product)
        for i in range(n):
            w = n_items + worker[first + i]
            miss = block[0, i]
            slopes[left[first + i]] += miss * fitted[w]
            slopes[right[first + i]] -= miss * fitted[w]
            slopes[w] += miss * block[2, i]
            slopes[w + n_workers] += miss
    return loss
