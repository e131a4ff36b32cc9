"""What equal answers mean in a job: that they are exactly right, or only rounded or copied alike.

Where people copy a year or count a few things, the truth is one of their answers, and the median finds
it. Where they round a rating, it lies between their answers, and a mean is better.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.types import Array, Floats
from ..._core.chunks import Tally, added
from ..._core.crowd import Crowd
from ..._core.partitioned import AnyCrowd
from .scale import NEAR_PERFECT, Scale, in_order, middles, rounded

_RARE = 0.02  # a share of equal pairs that says nothing
_EVEN, _FALL = 0.55, 0.08  # the ratio of near to equal pairs at even odds, and per log-odds
_SURE = 3.0  # the log-odds from which the result is the median itself, or the model's value
_ON_GRID = 0.6  # of the unequal pairs are one step apart, if the answers lie on a coarse grid


class Ties(NamedTuple):
    equal: float = 0.0  # the share of pairs of answers to a task that are equal
    exact: float = (
        0.0  # from 0 to 1: how far a tied task moves from the model's value to its median
    )
    common: float = (
        0.0  # the share of tasks with a tie, of those with 3 answers that are not all equal
    )
    step: float = 0.0  # of a coarse grid, if the answers lie on one


class _Counts(NamedTuple):
    """A task's pairs count 1 / (n - 1) each. Inner values lie strictly between the scale's ends."""

    n_pairs: float
    n_equal: float
    n_inner: float  # pairs of inner values
    n_inner_equal: float
    gaps: Tally  # pairs of neighbouring inner values, by their difference
    n_split: int
    n_split_tied: int
    dissent: Floats  # see `_dissent`


def ties_of(crowd: AnyCrowd, scale: Scale) -> Ties:
    """Rounding makes near misses about as common as ties, so ties beyond that speak for exact answers.

    Ties at an end of the scale are left out, since answers heap there whatever the truth.
    """
    ends = scale.lowest, scale.highest
    counts = crowd.total(_counts, *ends)
    if not counts.n_equal:
        return Ties()
    if not counts.n_inner:
        ends = -np.inf, np.inf
        counts = crowd.total(_counts, *ends)
    # One task's gap makes no grid.
    n_near, rare = max(counts.gaps.sums.max(initial=0) - 1, 0), _RARE * counts.n_inner
    ratio = (n_near / 2 + rare) / (counts.n_inner_equal + rare)
    odds, step = min((_EVEN - ratio) / _FALL, _SURE + 1), 0.0
    if n_near > _ON_GRID * (counts.n_inner - counts.n_inner_equal):
        step = float(counts.gaps.keys[counts.gaps.sums.round(6).argmax()])
        odds += _odds_on_grid(crowd, step, ends)
    else:
        # Dissenters from a true value fall on either side of it. Those from a copied one fall on the
        # same side, which gives a slope of 1 in place of 0. A sign has a variance of about 1/2.
        n, x, s, xx, xs = counts.dissent
        odds -= max(2 * (xs - x * s / max(n, 1)) - (xx - x * x / max(n, 1)), 0)
    exact = float(np.clip((1 + odds / _SURE) / 2, 0, 1))
    common = (counts.n_split_tied + exact) / (counts.n_split + 1)
    return Ties(counts.n_equal / counts.n_pairs, exact, common, step)


def with_ties(crowd: Crowd, rows: Floats, scale: Scale, ties: Ties) -> Floats:
    """The model's rows, with values drawn to the medians and kept among the answers."""
    value, error, tolerance = rows.T
    y, n = in_order(crowd, crowd.values["value"]), crowd.task_sizes
    if ties.exact:
        low, high = middles(crowd, y)
        n_low, n_high = (crowd.by_task(y == end[crowd.task]) for end in (low, high))
        n_tied = np.maximum(n_low, n_high)
        # All from `low` to `high` are medians. The ties choose among them, or else the model does.
        median = np.select(
            [(n_low == n_high) & (n_tied > 1), (n_low > 1) == (n_high > 1), n_low > 1],
            [(low + high) / 2, np.clip(value, low, high), low],
            high,
        )
        value = median + (1 - ties.exact * np.where(n_tied > 1, 1, ties.common)) * (value - median)
        # In a near-perfect crowd each further equal answer cuts the doubt, down to that of rounding.
        doubt = min(scale.inexact / NEAR_PERFECT, 1) ** ((n_tied - 1) * (low == high) * ties.exact)
        rounding = ties.step / 12**0.5 if ties.step < scale.variety else 0
        error = np.maximum(error * doubt, np.minimum(error, rounding + 1e-6 * error))
    # One or two answers may be biased alike. Three are believed to enclose the value.
    lowest = np.where(n > 2, y[crowd.task_start[:-1]], scale.lowest)
    highest = np.where(n > 2, y[crowd.task_start[1:] - 1], scale.highest)
    return np.column_stack([np.clip(value, lowest, highest), error, tolerance])


def _counts(crowd: Crowd, lowest: float, highest: float) -> _Counts:
    return added(_run_counts(run, lowest, highest) for run in crowd.runs())


def _run_counts(crowd: Crowd, lowest: float, highest: float) -> _Counts:
    y, sizes = in_order(crowd, crowd.values["value"]), crowd.task_sizes
    new = np.append(True, y[1:] != y[:-1])
    new[crowd.task_start[:-1]] = True
    first = np.flatnonzero(new)  # of each run of k equal answers
    k, value, task = np.diff(first, append=len(y)), y[first], crowd.task[first]
    inner, weight = (lowest < value) & (value < highest), 1 / np.maximum(sizes - 1, 1)
    equal, n_inner = k * (k - 1) / 2 * weight[task], np.bincount(task, k * inner, len(sizes))
    near = np.flatnonzero((task[1:] == task[:-1]) & inner[1:] & inner[:-1])
    # The factor keeps a step such as 1 from being cut to two different numbers.
    gap = rounded((value[near + 1] - value[near]) * (1 + 1e-6))
    n_runs = np.bincount(task, minlength=len(sizes))
    split = (sizes > 2) & (n_runs > 1)
    most = np.flatnonzero(inner & (2 * k >= sizes[task]) & (sizes[task] > 3))
    return _Counts(
        sizes[sizes > 1].sum() / 2,
        equal.sum(),
        n_inner * (n_inner - 1) / 2 @ weight,
        equal @ inner,
        Tally.of(gap, k[near] * k[near + 1] * weight[task[near]]),
        int(split.sum()),
        int((split & (n_runs < sizes)).sum()),
        _dissent(first[most] - crowd.task_start[task[most]], k[most], sizes[task[most]]),
    )


def _dissent(below: Array, at: Array, n: Array) -> Floats:
    """Sums of 1, x, s, xx and xs over the answers without which a value has a majority.

    Of a task's n answers, `at` give that value and `below` a lower one. s is the side of it that the
    answer is on, as -1, 0 or 1, and x is the other answers' mean side.
    """
    above, sums = n - at - below, np.zeros(5)
    for s, count in ((-1, below), (0, at * (2 * at > n + 1)), (1, above)):
        x = (above - below - s) / (n - 1)
        sums += [count.sum(), count @ x, count.sum() * s, count @ x**2, count @ x * s]
    return sums


def _odds_on_grid(crowd: AnyCrowd, step: float, ends: tuple[float, float]) -> float:
    """The log-odds that the truths lie on the grid, against anywhere, from Rayleigh's statistic.

    On the grid, the mean m of n answers has a density of about 1 + 2 R cos(2 pi m - phase), in steps,
    where R = exp(-2 pi^2 variance / n). A lean of the crowd sets the phase, and averaging over that
    gives log I0(2 |sum of R exp(2 pi i m)|) - sum of R^2.
    """
    rows = crowd.each(_in_steps, step, ends)
    squares, freedom = crowd.total(_step_squares, rows)
    wave, expected = crowd.total(_wave, rows, squares / max(freedom, 1))
    x = 2 * abs(wave)
    return float(x - np.log1p(2 * np.pi * x) / 2 - expected)


def _in_steps(crowd: Crowd, step: float, ends: tuple[float, float]) -> Floats:
    """A row per task: the answers' mean in steps from their median, their squares around that, and
    their number. Slips are cut to 3 steps. Only inner tasks with 3 answers have a number above 0."""
    y, n = crowd.values["value"], crowd.task_sizes
    low, high = middles(crowd, in_order(crowd, y))
    steps = np.rint(np.clip(y - low[crowd.task], -3 * step, 3 * step) / step)
    mean, inner = crowd.by_task(steps) / n, (ends[0] < low) & (high < ends[1]) & (n > 2)
    return np.column_stack([mean, crowd.by_task(steps**2) - n * mean**2, n * inner])


def _step_squares(crowd: Crowd, rows: Floats) -> Floats:
    _, squares, n = rows[rows[:, 2] > 0].T
    return np.array([squares.sum(), (n - 1).sum()])


def _wave(crowd: Crowd, rows: Floats, variance: float) -> tuple[complex, float]:
    mean, _, n = rows[rows[:, 2] > 0].T
    height = np.exp(-2 * np.pi**2 * variance / n)
    return height @ np.exp(2j * np.pi * mean), height @ height
