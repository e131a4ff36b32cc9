"""Intervals for coefficients of agreement, whatever the kind of answer.

A coefficient is 1 - R, where R is the observed disagreement over that expected by chance. Tasks are
the sample, and the variance of R is the sum of their squared influences (Gwet 2008). The interval is
Wilson's, for the number of trials that has this variance, so it leans away from perfect agreement.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base.lazy import special
from .._base.types import Array, Floats
from .crowd import AnyCrowd, Crowd

Terms = Callable[..., tuple[Any, Any, Any]]


def alpha_from_terms(crowd: AnyCrowd, terms: Terms, *args: Any) -> tuple[float, float]:
    """(Krippendorff's alpha, its trials) under any distance, for answers that vary.

    `terms(part, *args)` gives three arrays with an entry per task, of which those of tasks with one
    answer are ignored:

    - its n answers;
    - the distances of its ordered pairs of answers, added up and divided by n - 1;
    - the sum over its answers of their mean distance to all answers on shared tasks, self included.

    They become `Agreement.alpha` and `Agreement._trials["alpha"]`.
    """
    gram = crowd.total(_gram, terms, args)
    n_tasks, n, observed, expected = gram[0]
    ratio = observed / expected
    slope = np.array([0, ratio / n, 1 / expected, -2 * ratio / expected])
    alpha = float(1 - ratio * (n - 1) / n)
    return alpha, float(effective_sample_size(alpha, slope @ gram @ slope, n_tasks))


def _gram(crowd: Crowd, terms: Terms, args: tuple[Any, ...]) -> Floats:
    rows = np.array([np.ones(crowd.n_tasks), *terms(crowd, *args)])
    rows *= rows[1] > 1
    return np.einsum("it,jt->ij", rows, rows)


def squared_terms(crowd: Crowd, x: Floats, variance: float) -> tuple[Any, Any, Any]:
    """The terms of the squared difference, for `x` with mean 0 and `variance` on shared tasks."""
    n = crowd.task_sizes
    within = crowd.by_task((x - (crowd.by_task(x) / n)[crowd.task]) ** 2)
    return n, 2 * n * within / np.maximum(n - 1, 1), crowd.by_task(x**2) + n * variance


def effective_sample_size(
    value: Any, variance: Any, n_tasks: Any, chance: Any = 1.0, least: float = -1.0
) -> Any:
    """The number of trials that a coefficient in [least, 1] is worth.

    `chance` is the expected disagreement. One task's worth of variance is added, or a clean sample
    or a rare class would give no width.
    """
    n = np.maximum(n_tasks * np.minimum(2 * chance, 1), 1e-9)
    share = np.clip((1 - value) / (1 - least), 0, 1)
    spread = np.maximum(variance, 0) / (1 - least) ** 2 * n_tasks / np.maximum(n_tasks - 1, 1)
    found = (share * (1 - share) + 0.25 / n) / (spread + 0.25 / n**2)
    return np.where(n_tasks > 1, found, 1e-9)


def wilson_interval(
    value: Any, n: Any, n_tasks: Any, level: float, least: float = -1.0
) -> tuple[Any, Any]:
    """Wilson's interval for `n` trials, with Student's quantile for the number of tasks."""
    share = np.clip((value - least) / (1 - least), 0, 1)
    sizes, which = np.unique(np.maximum(n_tasks - 1, 1), return_inverse=True)
    pull = special.stdtrit(sizes, (1 + level) / 2)[which] ** 2 / n
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = (least + (1 - least) * (share + pull / 2 + h) / (1 + pull) for h in (-half, half))
    return np.minimum(np.maximum(low, least), value), np.clip(high, value, 1)


def distinct_keys(keys: Array) -> tuple[Array, Array]:
    """`np.unique` with its inverse, for keys from 0. Keys that lie close together need no sorting."""
    if keys.max(initial=0) >= 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    used = np.bincount(keys) > 0
    return np.flatnonzero(used), (np.cumsum(used) - 1)[keys]


def cohen(pair: Any, a: Any, b: Any, count: Floats, squared: bool) -> tuple[Floats, Floats]:
    """(Cohen's kappa, its trials) for each pair of workers; NaN if their answers never vary.

    On count[i] tasks, the two of pair[i] answered a[i] and b[i]. `squared` weighs by (a - b)^2.
    """
    n = np.bincount(pair, count)

    def mean(x: Any) -> Floats:
        return np.bincount(pair, count * x) / n

    if squared:
        origin = np.zeros(len(n))
        origin[pair] = a  # so that equal answers give exactly 0
        a, b = a - origin[pair], b - origin[pair]
        differs, expected = (a - b) ** 2, 0.0
        for own, other in ((a, b), (b, a)):
            centre = mean(other)[pair]
            expected += ((own - centre) ** 2 + mean((other - centre) ** 2)[pair]) / 2
    else:
        keys = pair * (int(max(a.max(), b.max())) + 1) + np.array([a, b])
        cell = distinct_keys(keys.ravel())[1].reshape(2, -1)
        by_a, by_b = (np.bincount(own, count, cell.max() + 1) for own in cell)
        differs, expected = a != b, 1 - (by_b[cell[0]] + by_a[cell[1]]) / (2 * n[pair])
    chance = np.where(mean(expected) > 0, mean(expected), np.nan)
    ratio = mean(differs) / chance
    influence = (differs - ratio[pair] * (2 * expected - chance[pair])) / chance[pair]
    return 1 - ratio, effective_sample_size(
        1 - ratio, mean(influence**2) / n, n, 1.0 if squared else chance
    )
