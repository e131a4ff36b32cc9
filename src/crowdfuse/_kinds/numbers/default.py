"""The default method for numbers: the worker model, ties, and whatever correction the gold supports."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.errors import amount, counted
from ..._base.lazy import special
from ..._base.types import Array, Floats
from ..._core.chunks import Chunks, PerTask, Tally, added
from ..._core.crowd import AnyCrowd, Crowd
from ..._core.engine import Engine, in_threads
from ..._core.estimator import Estimate
from ..._core.gold_sample import DOUBTFUL, EASY, LEVEL, Z, standing
from .habits import Standardised, WorkerModel, fit_workers, modelled
from .models import COVERAGE, Z_LEVEL, credence, scale_notes, with_credence
from .scale import NEAR_PERFECT, Scale, in_order, middles, rounded, scale_of, task_medians

# A correction must cut the left-out error by the share _LEAST_GAIN / sqrt(gold tasks).
_LEAST_GAIN = 0.7
_TAIL = 1.0, 4.0  # standard errors between which the largest errors of a job lie by chance
_LEAST_SCATTER = 0.7  # standard errors by which a random sample's errors differ, whatever the lean
_NOISE = 0.9  # the errors' usual spread in standard errors, which are a little cautious
_FREEDOMS = 3, 30  # of Student's t, for noise with and without slips
_LOG_ODDS = 2.0  # by which a tail must explain the errors better than a lean
_RARE = 0.02  # a share of equal pairs that says nothing
_EVEN, _FALL = 0.55, 0.08  # the ratio of near to equal pairs at even odds, and per log-odds
_SURE = 3.0  # the log-odds from which the result is the median itself, or the model's value
_ON_GRID = 0.6  # of the unequal pairs are one step apart, if the answers lie on a coarse grid


class BlindFit(NamedTuple):
    """What the answers say without the gold."""

    model: WorkerModel
    chunks: Chunks[Standardised]
    ties: Ties
    credence: float

    def posterior(self, crowd: AnyCrowd) -> PerTask:
        rows = self.chunks.stack(modelled, self.model)
        rows = crowd.each(_with_ties, rows, self.model.scale, self.ties)
        return crowd.each(with_credence, rows, self.credence)


def fit_blind(crowd: AnyCrowd, engine: Engine) -> BlindFit:
    median = crowd.each(task_medians)
    scale = scale_of(crowd, median)
    ties = _ties_of(crowd, scale)
    model, chunks = fit_workers(crowd, engine, median, scale, ties.equal)
    return BlindFit(model, chunks, ties, credence(crowd, scale))


def fit_numbers(crowd: AnyCrowd, engine: Engine, drawn_gold: bool) -> Estimate:
    """Gold is tested first, unless it is known to be drawn at random."""
    fit = fit_blind(crowd, engine)
    model, posterior = fit.model, fit.posterior(crowd)
    steps = [
        "took a robust mean" if crowd.unnamed else "weighed each worker by their bias and spread"
    ]
    if fit.ties.exact > 0.5:
        steps.append("favoured values that several gave exactly")
    notes = scale_notes(model.fitted_scale, fit.credence)
    picked = how_picked(crowd, posterior, model.scale) if crowd.n_gold and not drawn_gold else ""
    if crowd.n_gold and not picked:
        correction, error = gold_correction(crowd, posterior, model.scale, drawn_gold)
        posterior = crowd.each(corrected, posterior, correction)
        did = "corrected the crowd's lean" if correction.shift else "found no lean to correct"
        steps.append(f"{did} on {counted(crowd.n_gold, 'gold task')}")
        notes.append(f"on the gold, each task left out in turn, the mean error is {amount(error)}")
    else:
        notes.append(
            "if the whole crowd leans one way, so do the values, and their intervals are too narrow;"
            " only gold (--gold) that was drawn at random can show and correct that"
        )
    description, details = f"auto: {'; '.join(steps)}", {"drawn_gold": drawn_gold}
    return Estimate(posterior, model.skill, {}, description, notes, details, picked=picked)


# What gold says about numbers: whether it was picked, and else the crowd's lean.


class Correction(NamedTuple):
    """value + shift * tolerance + stretch * (value - pivot), with the standard error widened."""

    pivot: float
    shift: float = 0.0
    stretch: float = 0.0
    widening: float = 1.0
    lowest: float = -np.inf  # that a value may become
    highest: float = np.inf


def how_picked(crowd: AnyCrowd, posterior: PerTask, scale: Scale) -> str:
    """`Estimate.picked`, from the rows of a fit that did not see the gold."""
    doubt = EASY, DOUBTFUL
    for measure, words in (
        (_doubt, doubt),
        (_disagreement, doubt),
        (_offset, ("lower than the rest", "higher than the rest")),
        (_distance, ("nearer the middle than the rest", "further from the middle than the rest")),
    ):
        if side := standing(crowd, crowd.each(measure, posterior, scale)):
            return words[side > 0]
    rows, truth = map(np.concatenate, crowd.total(_gold_rows, posterior))
    errors = (truth - rows[:, 0]) / rows[:, 1]
    tails = _are_tails(errors) or _are_one_tail(errors, crowd.n_tasks)
    return "those where the answers are furthest off" if tails else ""


def _doubt(_: Crowd, posterior: Floats, __: Scale) -> Floats:
    return posterior[:, 1] / posterior[:, 2]


def _disagreement(crowd: Crowd, posterior: Floats, _: Scale) -> Floats:
    value, start = crowd.values["value"], crowd.task_start[:-1]
    return (np.maximum.reduceat(value, start) - np.minimum.reduceat(value, start)) / posterior[:, 2]


def _offset(_: Crowd, posterior: Floats, scale: Scale) -> Floats:
    return (posterior[:, 0] - scale.centre) / (scale.variety or scale.spread)


def _distance(crowd: Crowd, posterior: Floats, scale: Scale) -> Floats:
    return np.abs(_offset(crowd, posterior, scale))


def _are_tails(errors: Floats) -> bool:
    """Whether these errors, in standard errors, lack the small ones that a random sample has.

    A lean also makes every error large, but on one side only, and no more alike than the noise allows.
    """
    n, size = len(errors), np.abs(errors)
    middle = np.median(size)
    if n < 2 or middle < _TAIL[0]:
        return False
    alike = special.chdtr(n - 1, n * size.var() / _LEAST_SCATTER**2) < LEVEL
    # If errors peak at 0, those below the median are at least as often in its lower half as not.
    hollow = special.bdtr((size < middle / 2).sum(), n // 2, 0.5) < LEVEL
    both_sides = 0.15 < (errors > 0).mean() < 0.85
    return bool((alike and middle < _TAIL[1]) or (hollow and both_sides))


def _are_one_tail(errors: Floats, n_tasks: int) -> bool:
    """Whether errors that all go one way are likelier the noise's tail than the noise with a lean.

    A lean moves the noise and keeps its spread, or adds to it. Corrections crowd against the least
    error that was thought worth correcting, and thin out from there as the noise does.
    """
    n, size = len(errors), np.abs(errors) / _NOISE
    if n < 3 or errors.min() * errors.max() <= 0:
        return False
    variance = max(size.var(), 1)
    lean = -n / 2 * (np.log(2 * np.pi * variance) + size.var() / variance)
    for freedom in _FREEDOMS:
        beyond = special.stdtr(freedom, -size.min())
        density = -special.betaln(freedom / 2, 0.5) - np.log(freedom) / 2
        density -= (freedom + 1) / 2 * np.log1p(size**2 / freedom)
        # The job must have enough tasks in that tail to pick them from.
        enough = special.bdtrc(n - 1, n_tasks, beyond) > LEVEL
        if enough and density.sum() - n * np.log(beyond) > lean + _LOG_ODDS:
            return True
    return False


def _gold_rows(crowd: Crowd, posterior: Floats) -> tuple[list[Floats], list[Floats]]:
    assert crowd.gold is not None
    return [posterior[crowd.has_gold]], [crowd.gold[crowd.has_gold]]


def gold_correction(
    crowd: AnyCrowd, posterior: PerTask, scale: Scale, drawn: bool
) -> tuple[Correction, float]:
    """(none, a shift or a line, by least squares; its mean error on gold that was left out)

    `drawn` says that the gold is known to be random.
    """
    rows, truth = map(np.concatenate, crowd.total(_gold_rows, posterior))
    (value, error, tolerance, _), pivot = rows.T, scale.centre
    target = (truth - value) / tolerance
    line, left_out = np.zeros(2), target
    terms = np.column_stack([np.ones(len(value)), (value - pivot) / tolerance])
    for n_terms in (1, 2):
        if len(truth) < 3 * n_terms:
            break
        x = terms[:, :n_terms]
        solver = np.linalg.solve(x.T @ x + 0.1 * np.eye(n_terms), x.T)
        weights = solver @ target
        rest = target - x @ weights
        missed = rest / np.maximum(1 - np.einsum("ij,ji->i", x, solver), 1e-9)
        # The small errors must fall too, or a few slips in the gold would move every value.
        before, after = (
            np.array([size.mean(), np.quantile(size, 0.25)])
            for size in map(np.abs, (left_out, missed))
        )
        helps = after[0] < (1 - _LEAST_GAIN / len(x) ** 0.5) * before[0] and after[1] <= before[1]
        # Corrections that hide among random gold can feign a lean of up to a standard error.
        large = drawn or np.median(np.abs(x @ weights) * tolerance / error) > 1
        # A term counts only as far as it exceeds chance, as in Breiman's garrote.
        chance = Z**2 * (rest @ rest) / (len(x) - n_terms) * (solver[-1] @ solver[-1])
        if helps and large and weights[-1] ** 2 > chance:
            share = 1 - chance / weights[-1] ** 2
            line[:n_terms] += share * (weights - line[:n_terms])
            left_out = left_out + share * (missed - left_out)
    # As in conformal prediction: wide enough to hold this share of the left-out errors.
    level = min(COVERAGE * (len(truth) + 1) / len(truth), 1)
    needed = np.quantile(np.abs(left_out) * tolerance / error, level) / Z_LEVEL
    best = Correction(
        pivot,
        shift=line[0],
        stretch=line[1],
        widening=max(needed, 1),
        # The answers' range holds on each side, unless the gold itself lies beyond it.
        lowest=scale.lowest if truth.min() >= scale.lowest else -np.inf,
        highest=scale.highest if truth.max() <= scale.highest else np.inf,
    )
    return best, float(np.abs(left_out * tolerance).mean())


def corrected(_: Crowd, posterior: Floats, correction: Correction) -> Floats:
    value, error, tolerance, credence = posterior.T
    pivot, shift, stretch, widening, lowest, highest = correction
    value = np.clip(value + shift * tolerance + stretch * (value - pivot), lowest, highest)
    return np.column_stack([value, error * widening, tolerance, credence])


# What equal answers mean in a job: that they are exactly right, or only rounded or copied alike.
#
# Where people copy a year or count a few things, the truth is one of their answers, and the median finds
# it. Where they round a rating, it lies between their answers, and a mean is better.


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


def _ties_of(crowd: AnyCrowd, scale: Scale) -> Ties:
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


def _with_ties(crowd: Crowd, rows: Floats, scale: Scale, ties: Ties) -> Floats:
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
    return added(in_threads(_run_counts, crowd.runs(), lowest, highest))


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
