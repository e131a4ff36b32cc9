"""90% intervals on scores, ranks and each worker's preference for a side.

They come from the inverse of the Fisher information, with the workers' own figures as unknowns too.
Comparisons of one prompt err together, so where prompts are shared a sandwich variance may widen them.
So may one over the judges, where they differ in taste.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._base.groups import key_sums, numbered
from ..._base.lazy import pa, sparse, special
from ..._base.types import Array, Floats
from .models import Comparisons, Sensitivity

MOST_ITEMS = 3000  # that get intervals, which need a dense (n_items, n_items) inverse
_TAIL, _POWER = 0.05, 0.8
_MANY = 1e9  # degrees of freedom, at which Student's t is normal
_SCORE_PRECISION, _SIDE_PRECISION = 1 / 9, 1 / 4  # of the normal priors in `side_preferences`
_BY_CHANCE = 0.01  # that judges of one taste are taken to differ
_DENSE = 8  # cells of a table, for each comparison, up to which it is held whole
_BLOCK = 1024  # workers


class Spread(NamedTuple):
    """One account of how far some scores may be off. Where there are several, the widest counts."""

    covariance: Floats
    freedom: Floats  # (n_items,)


def groups(comparisons: Comparisons) -> Array:
    """(n_items,) equal for items that a chain of comparisons links."""
    from scipy.sparse.csgraph import connected_components

    met = np.ones(len(comparisons.left)), (comparisons.left, comparisons.right)
    n = comparisons.n_items
    graph = sparse.csr_array(_pair_sums(comparisons) if n * n <= len(met[0]) else met, (n, n))
    return connected_components(graph, directed=False)[1]


def spreads_of(
    comparisons: Comparisons, prompt: Array | None, sensitivity: Sensitivity, group: Array
) -> list[Spread]:
    """Of the scores less their group's mean."""
    covariance = _covariance(comparisons, sensitivity)[0]
    spreads = [(covariance, np.full(len(group), _MANY))]
    if (code := shared_prompts(comparisons, prompt)) is not None:
        spreads.append(_sandwich(comparisons, code, sensitivity, covariance))
    if 1 < comparisons.n_workers < len(comparisons.worker):
        by_judge = _sandwich(comparisons, comparisons.worker, sensitivity, covariance)
        if _beyond_chance(*by_judge, covariance, group):
            spreads.append(by_judge)
    if held_back := sensitivity.side_held_back:
        bias = held_back * covariance[-1] / covariance[-1, -1]
        spreads = [(own + np.outer(bias, bias), freedom) for own, freedom in spreads]
    n = len(group)
    means = sparse.csr_array((1 / np.bincount(group)[group], (group, np.arange(n))))

    def from_means(rows: Floats) -> Floats:
        return rows - (means @ rows)[group]

    return [Spread(from_means(from_means(own[:n, :n]).T), freedom) for own, freedom in spreads]


def score_intervals(spreads: list[Spread], score: Floats, group: Array) -> dict[str, Array]:
    """Ranks are within the group.

    An item's best rank counts only the items that are surely better, and its worst only those that are
    surely worse (Mogstad et al., 2024), with Bonferroni's correction over its rivals.
    """
    reach, (best, worst) = np.zeros(len(score)), np.zeros((2, len(score)), np.int64)
    for own in (np.flatnonzero(group == g) for g in range(group.max() + 1)):
        beats = np.ones((len(own), len(own)), bool)
        for covariance, freedom in spreads:
            block = covariance[np.ix_(own, own)]
            variance = block.diagonal()
            error = np.sqrt(np.maximum(variance, 0))
            reach[own] = np.maximum(reach[own], -special.stdtrit(freedom[own], _TAIL) * error)
            gap_error = np.sqrt(np.maximum(variance[:, None] + variance - 2 * block, 0))
            t = -special.stdtrit(freedom[own], _TAIL / max(len(own) - 1, 1))
            beats &= score[own, None] - score[own] > np.maximum(t[:, None], t) * gap_error
        best[own], worst[own] = 1 + beats.sum(axis=0), len(own) - beats.sum(axis=1)
    return {"low": score - reach, "high": score + reach, "rank_low": best, "rank_high": worst}


def differences(
    spreads: list[Spread], score: Floats, item: Array, other: Array, n_prompts: Array
) -> dict[str, Array]:
    """Of these pairs. They are `apart` by Holm's method, so that all such claims hold in 90% of jobs."""
    difference, n = score[item] - score[other], np.minimum(n_prompts[item], n_prompts[other])
    reach, p, error = np.zeros((3, len(item)))
    for covariance, freedom in spreads:
        variance = covariance[item, item] + covariance[other, other] - 2 * covariance[item, other]
        own, degrees = (
            np.sqrt(np.maximum(variance, 1e-300)),
            np.minimum(freedom[item], freedom[other]),
        )
        reach, error = (
            np.maximum(reach, -special.stdtrit(degrees, _TAIL) * own),
            np.maximum(error, own),
        )
        p = np.maximum(p, 2 * special.stdtr(degrees, -np.abs(difference) / own))
    order, apart = np.argsort(p, kind="stable"), np.empty(len(p), bool)
    apart[order] = np.logical_and.accumulate(p[order] * np.arange(len(p), 0, -1) < 2 * _TAIL)
    # The prompts that would show a difference of this size four times in five.
    z = special.ndtri(_POWER) - special.ndtri(_TAIL / max(int((~apart).sum()), 1))
    more = np.ceil(n * ((z * error / np.maximum(np.abs(difference), 1e-9 * error)) ** 2 - 1)).clip(
        1
    )
    return {
        "difference": difference,
        "low": difference - reach,
        "high": difference + reach,
        "p_value": p,
        "apart": apart,
        "more_prompts": pa.array(
            more.clip(0, _MANY).astype(np.int64), mask=apart | (more > _MANY / 100)
        ),
    }


def prompts_by_item(comparisons: Comparisons, prompt: Array | None) -> Array:
    """Without prompts, each comparison is one."""
    n, items = comparisons.n_items, np.append(comparisons.left, comparisons.right)
    if (code := shared_prompts(comparisons, prompt)) is not None:
        items = numbered(np.tile(code.astype(np.int64), 2) * n + items)[0] % n
    return np.bincount(items, minlength=n)


def length_preferences(comparisons: Comparisons, longer: Floats) -> Floats:
    """As `side_preferences`, for the longer response. NaN for a worker who saw none that was."""
    n, m, left, right, worker, won = comparisons
    own, flip = np.abs(longer) > 0, longer < 0
    columns = (
        np.where(flip, right, left),
        np.where(flip, left, right),
        worker,
        np.where(flip, 1 - won, won),
    )
    figures = side_preferences(Comparisons(n, m, *(column[own] for column in columns)))
    return np.where(np.bincount(worker[own], minlength=m) > 0, figures, np.nan)


def shared_prompts(comparisons: Comparisons, prompt: Array | None) -> Array | None:
    """(n_comparisons,) codes. None if no prompt is shared, or if they only name the pairs of items."""
    if prompt is None:
        return None
    n, _, left, right, *_ = comparisons
    keys = np.where(np.isnan(prompt), -1.0 - np.arange(len(prompt)), prompt)
    names, code = numbered(keys.astype(np.int64))
    if len(names) == len(code):
        return None
    pair = np.minimum(left, right).astype(np.int64) * n + np.maximum(left, right)
    pair_of = np.empty(len(names), np.int64)
    pair_of[code] = pair
    only_names = (pair_of[code] == pair).all() and len(np.unique(pair_of)) == len(names)
    return None if only_names else code


def _sandwich(
    comparisons: Comparisons, prompt: Array, sensitivity: Sensitivity, covariance: Floats
) -> tuple[Floats, Floats]:
    """(the covariance with the prompt as the unit, each item's degrees of freedom)

    It is A^-1 G' G A^-1, where G has each prompt's gradient and A is the information (Liang and Zeger,
    1986). The fit leans towards a prompt that holds the share h of an item's information, so that
    gradient is divided by sqrt(1 - h), and the shares give the effective number of prompts.
    """
    _, _, left, right, _, won = comparisons
    (p, by_gap), n, n_prompts = sensitivity[:2], comparisons.n_items, int(prompt.max()) + 1
    # A cell is a prompt with one of its items. Few are all listed, and many only if they occur.
    cell = (np.array([left, right]) + n * prompt.astype(np.int64)).ravel()
    is_dense = n * n_prompts <= _DENSE * len(p)
    cells, cell = (np.arange(n * n_prompts), cell) if is_dense else numbered(cell)
    (own, item), (on_left, on_right) = np.divmod(cells, n), cell.reshape(2, -1)

    def by_cell(values: Floats, sign: int) -> Floats:
        return key_sums(on_left, values, len(cells)) + sign * key_sums(on_right, values, len(cells))

    held = by_cell(by_gap**2 + 1e-12, 1)
    held /= np.maximum(np.bincount(item, held, n), 1e-300)[item]
    effective = 1 / np.maximum(np.bincount(item, held**2, n), 1 / _MANY)
    share = np.maximum(held[on_left], held[on_right])
    # An item with a single prompt shows no spread between prompts.
    scale = np.where(share < 1 - 1e-6, 1 / np.sqrt(np.maximum(1 - share, 1e-6)), 1)
    miss = scale * by_gap * (won - p) / np.sqrt(np.maximum(p * (1 - p), 1e-12))
    gradients = by_cell(miss, -1)
    gradients = (
        gradients.reshape(-1, n)
        if is_dense
        else sparse.csr_array((gradients, (own, item)), (n_prompts, n))
    )
    meat: Any = gradients.T @ gradients
    meat = meat if is_dense else meat.toarray()
    if sensitivity.side_held_back is not None:
        side = key_sums(prompt, miss, n_prompts)
        meat = _bordered(meat, gradients.T @ side, float(side @ side))
    bread = covariance
    if sensitivity.by_own.shape[1]:  # what the workers' figures add is the same with prompts
        bread = _covariance(comparisons, sensitivity._replace(by_own=np.zeros((len(p), 0))))[0]
    shared = bread @ meat @ bread + (covariance - bread)
    return shared, np.where(effective > 1 + 1e-6, np.maximum(effective - 1, 1), _MANY)


def _bordered(matrix: Floats, edge: Floats, corner: float) -> Floats:
    return np.block([[matrix, edge[:, None]], [edge, corner]])


def _pair_sums(comparisons: Comparisons, values: Floats | None = None) -> Floats:
    """(left item, right item)"""
    n = comparisons.n_items
    return np.bincount(
        comparisons.left.astype(np.int64) * n + comparisons.right, values, n * n
    ).reshape(n, n)


def _beyond_chance(spread: Floats, freedom: Floats, covariance: Floats, group: Array) -> bool:
    """Whether the scores' variances in `spread` exceed the model's, by a chi-squared test over the items.

    A sandwich of a few judges is noisy, and would widen the intervals even if they had one taste.
    """
    statistic = total = 0.0
    for own in (np.flatnonzero(group == g) for g in range(group.max() + 1)):
        seen, expected = (centred(matrix[np.ix_(own, own)]) for matrix in (spread, covariance))
        weight = np.where(freedom[own] < _MANY, freedom[own], 0) * (1 - 1 / len(own))
        statistic += float(weight @ (seen / np.maximum(expected, 1e-300)))
        total += weight.sum()
    return bool(total and special.chdtrc(total, statistic) < _BY_CHANCE)


def centred(covariance: Floats) -> Floats:
    """The variances of the scores less their mean."""
    return np.maximum(covariance.diagonal() - 2 * covariance.mean(axis=1) + covariance.mean(), 0)


def side_preferences(comparisons: Comparisons) -> Floats:
    """(3, n_workers) the chance of picking the left of two equal items, and its interval.

    The left item wins with probability sigmoid(s_left - s_right + b_worker). The scores are fitted
    anew, so a strong item that mostly stood on the left is not taken for a preference.
    """
    from scipy.optimize import minimize

    n, m, left, right, worker, won = comparisons
    design = sparse.hstack(
        [gap_matrix(comparisons, np.ones(len(won))), _owners(comparisons)]
    ).tocsr()
    precision = np.repeat([_SCORE_PRECISION, _SIDE_PRECISION], [n, m])
    unit = (abs(design).sum(axis=0) / 4 + precision) ** -0.5

    def loss(z: Floats) -> tuple[float, Floats]:
        logit = design @ (x := z * unit)
        value = np.logaddexp(0, logit).sum() - won @ logit + precision @ x**2 / 2
        return value, (design.T @ (special.expit(logit) - won) + precision * x) * unit

    options = {"maxiter": 1000, "ftol": 1e-12}
    x = unit * minimize(loss, np.zeros(n + m), jac=True, method="L-BFGS-B", options=options).x
    error = np.full(m, np.nan)
    if n <= MOST_ITEMS:
        p = special.expit(x[left] - x[right] + x[n:][worker])
        root = np.sqrt(p * (1 - p))
        covariance, shift, own = _covariance(
            comparisons, Sensitivity(p, root, _SCORE_PRECISION, root[:, None], _SIDE_PRECISION)
        )
        blocks = (shift[i : i + _BLOCK] for i in range(0, m, _BLOCK))
        shared = np.concatenate([rows.multiply(rows @ covariance).sum(axis=1) for rows in blocks])
        error = np.sqrt(own.diagonal() + shared)
    reach = -special.ndtri(_TAIL) * error
    return special.expit([x[n:], x[n:] - reach, x[n:] + reach])


def _covariance(comparisons: Comparisons, sensitivity: Sensitivity) -> tuple[Floats, Any, Any]:
    """With the information [[A, C'], [C, D]] on (scores, workers' figures): the scores' covariance
    (A - C' D^-1 C)^-1, then D^-1 C, then D^-1. A side's gain comes after the scores."""
    _, by_gap, score_precision, by_own, own_precision, pinned, held_back = sensitivity
    sided = held_back is not None
    m, k, met = comparisons.n_workers, by_own.shape[1], _pair_sums(comparisons, by_gap**2)
    on_left, on_right, shift, own = met.sum(axis=1), met.sum(axis=0), None, None
    information = np.diag(on_left + on_right) - met - met.T
    if sided:
        information = _bordered(information, on_left - on_right, met.sum())
    if k:
        blocks = np.tile(own_precision * np.eye(k), (m, 1, 1))
        np.add.at(blocks, comparisons.worker, by_own[:, :, None] * by_own[:, None, :])
        own = sparse.bsr_array((np.linalg.inv(blocks), np.arange(m), np.arange(m + 1))).tocsr()
        cross = _owners(comparisons, by_own).T @ gap_matrix(comparisons, by_gap, sided)
        shift = (own @ cross).tocsr()
        information -= (cross.T @ shift).toarray()
        if pinned is not None:  # the workers' figures cannot move that way, by Woodbury's identity
            information += np.outer(pull := shift.T @ pinned, pull) / (pinned @ (own @ pinned))
    information[np.diag_indices(comparisons.n_items)] += score_precision + 1e-6
    return np.linalg.inv(information), shift, own


def gap_matrix(comparisons: Comparisons, weight: Floats, sided: bool = False) -> Any:
    """(n_comparisons, n_items) the weight at the left item, and minus it at the right one.

    If `sided`, one more column holds the weight.
    """
    n, k = comparisons.n_items, 2 + sided
    items = np.column_stack([comparisons.left, comparisons.right, np.full(len(weight), n)][:k])
    values = np.column_stack([weight, -weight, weight][:k])
    start = np.arange(len(weight) + 1) * k
    return sparse.csr_array((values.ravel(), items.ravel(), start), (len(weight), n + sided))


def _owners(comparisons: Comparisons, weights: Floats | None = None) -> Any:
    """(n_comparisons, n_workers * k) each row's k weights at its worker. By default a single 1."""
    weights = np.ones((len(comparisons.worker), 1)) if weights is None else weights
    n, k = weights.shape
    columns = (comparisons.worker[:, None] * k + np.arange(k)).ravel()
    shape = n, comparisons.n_workers * k
    return sparse.csr_array((weights.ravel(), columns, np.arange(n + 1) * k), shape)
