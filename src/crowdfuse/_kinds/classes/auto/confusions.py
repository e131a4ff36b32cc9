"""The worker model of `auto`: a confusion matrix for each worker, pulled towards their habits.

A task is judged with its own share taken out of the counts, so that no answer vouches for itself.
While the model learns, beliefs are anchored to the vote, so that a class keeps its meaning.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.groups import task_sums
from ...._base.types import Array, Codes, Floats
from ...._core.chunks import Chunks, PerTask
from ...._core.crowd import AnyCrowd, Crowd
from ...._core.engine import Engine
from ..inference.cells import class_prior
from ..inference.votes import confidence_of, n_lone, require_table
from .tempering import Answerer, Tempering, independence, tested_tasks

_ROUNDS, _FREE_ROUNDS = 10, 20  # with the anchor, and without it
_SETTLED = 1e-3  # of the counts, that a round may still move
_CLASS_PRIOR = 10.0  # tasks
_LEAST_CHANCE = 1e-5
_MOST_CLASSES, _TABLE, _ORDERED_TABLE = 50, 2**22, 2**25
_CROWD_PRIOR = 60.0  # answers for each class, right at the crowd's accuracy and else even
_SKILL_RIDGE, _BIAS_RIDGE = 0.5, 8.0
_SCALE_PRIOR = 5.0  # answers like the crowd's that each worker is credited with
_WORKER_VARIANCE = 0.05  # over that within a worker's answers, where skills differ
_MOST_SAMENESS = 200.0
_ERRORS = 3.0  # standard errors of the spread between workers that are put down to chance
# The correlation of two tasks' classes that share a worker. A worker's own lean passes for a little of it.
_CORRELATION = 0.05, 0.5  # the least that counts, and the most that is believed


class Counted(NamedTuple):
    """What a worker model counted on this batch. Counts by the tempered probabilities would make the
    workers look worse in each later batch."""

    counts: Floats  # (n_workers * given label, true class), or (2, n_workers) right answers and all
    by_label: bool
    mass: Floats | None = None

    def of_cells(self, worker: Codes, label: Codes, tempered: Floats) -> Floats:
        """(n_cells, true class) like `tempered`, which also says where mistakes fall if this cannot."""
        k = tempered.shape[1]
        if self.by_label:
            return self.counts[worker * np.int64(k) + label]
        (right, sizes), cells = self.counts, (np.arange(len(label)), label)
        own = tempered[cells]
        scale = [
            (wanted / np.maximum(np.bincount(worker, had, len(sizes)), 1e-12))[worker]
            for wanted, had in ((right, own), (sizes - right, tempered.sum(axis=1) - own))
        ]
        counts = tempered * np.maximum(scale[1], 0)[:, None]
        counts[cells] = own * scale[0]
        return counts


class Fit(NamedTuple):
    posterior: PerTask
    accuracy: Floats  # (n_workers,)
    independence: float  # the weight of the posterior that takes workers to be independent
    least_errors: float  # that this posterior expects, on the tasks with several answers
    counted: Counted


def suits_confusions(crowd: AnyCrowd, ordered: bool) -> bool:
    """Whether the answers can fill the matrices. It depends on the crowd alone, not on free memory."""
    size = crowd.n_workers * crowd.n_classes**2
    if ordered:
        return size <= max(_ORDERED_TABLE, 4 * crowd.n_answers)
    return crowd.n_classes <= _MOST_CLASSES and size <= max(_TABLE, 4 * crowd.n_answers)


def fit_confusions(
    crowd: AnyCrowd,
    engine: Engine,
    weight: Floats,
    ordered: bool,
    tempering: Tempering,
    lift: PerTask | None = None,
) -> Fit:
    """`weight` is what each worker's vote counts for, and `lift` multiplies each task's prior."""
    m, k = crowd.n_workers, crowd.n_classes
    chunks = engine.split(crowd, work=8 + 2 * k, sums=m * k * k).map(_started, weight, lift)
    sums, squares = chunks.update(_vote)
    alike = (
        0.0 if ordered or crowd.history is not None else sameness(_Margins.of(sums.counts), squares)
    )
    habits = _ScaleHabits(m, k) if ordered else ConfusionPrior(m, k, alike)
    model = _learned(crowd, engine, chunks, habits, sums, habits.anchor, _ROUNDS)
    information, accuracy = model.skills()
    posterior = chunks.stack(
        _tempered,
        model._replace(sums=None),
        information,
        tempering._replace(vote=0) if ordered else tempering,
    )
    share = 0.0
    if (weight == 1).all() and (sample := tested_tasks(crowd)):
        free = _learned(crowd, engine, chunks, habits, model.sums, np.ones((k, k)), _FREE_ROUNDS)
        share = independence(sample, free.prior, free.sampler(), engine)
    else:
        chunks.update(_sweep, *model[1:], np.ones((k, k)))
    # Where one class has over two thirds of the tasks, noise passes for the others and inflates this.
    least_errors = chunks.sum(_expected_errors) * min(3 * (1 - model.prior.max()), 1)
    if share > 0.001 or chunks.sum(_n_lone):
        chunks.update(_mix, posterior, share)
        del posterior
        posterior = chunks.stack(getattr, "belief")
    counted = Counted(model.sums.counts, True, model.sums.mass)
    return Fit(posterior, accuracy, share, least_errors, counted)


class _Chunk(NamedTuple):
    crowd: Crowd
    weight: Floats  # (n_workers,), or empty if all are 1
    belief: Floats  # (n_tasks, n_classes)
    lift: Floats | None  # the same shape


class _Sums(NamedTuple):
    counts: Floats  # (n_workers * given label, true class), over tasks with several votes
    mass: Floats  # (n_classes,)


class _Margins(NamedTuple):
    """Sums of the counts."""

    by_class: Floats  # (n_workers, true class)
    by_label: Floats  # (n_workers, given label)
    right: Floats  # (n_workers,)
    pooled: Floats  # (given label, true class)
    moved: float  # from some older counts

    @classmethod
    def of(cls, counts: Floats, old: Floats | None = None) -> _Margins:
        m, k = len(counts) // counts.shape[1], counts.shape[1]
        sums = np.empty((m, k)), np.empty((m, k)), np.empty(m), np.zeros((k, k))
        return cls(*sums, kernels.count_margins(counts, counts if old is None else old, *sums, k))


class _Model(NamedTuple):
    sums: Any  # `_Sums`, which a sweep does not need
    given: Floats  # the counts, with those of the prior and of earlier batches
    total: Floats  # (n_workers, true class)
    prior: Floats
    teams: Teams | None

    def chances(self) -> Floats:
        """(n_workers, given label, true class)"""
        given = self.given.reshape(len(self.total), -1, len(self.prior))
        return given / _Margins.of(self.given).by_class[:, None, :]

    def skills(self) -> tuple[Floats, Floats]:
        """(n_workers,) each: the information between a worker's answer and the class, and their accuracy."""
        chances, (m, k) = self.chances(), self.total.shape
        said = chances.reshape(-1, k) @ self.prior
        noise = (chances * np.log(chances)).reshape(m, -1) @ np.tile(self.prior, k)
        information = noise - (said * np.log(said)).reshape(m, k) @ np.ones(k)
        return np.maximum(information, 0) + 1e-9, np.einsum("wkk,k->w", chances, self.prior)

    def sampler(self) -> Answerer:
        k = len(self.prior)
        bounds = self.chances().transpose(1, 0, 2)[:-1].reshape(k - 1, -1).copy()
        for below, row in pairwise(bounds):
            row += below

        def answer(worker: Codes, truth: Array, noise: Floats) -> Array:
            return (bounds.take(worker * k + truth, axis=1) < noise).sum(axis=0, dtype=np.int32)

        return answer


def _learned(
    crowd: AnyCrowd,
    engine: Engine,
    chunks: Chunks[_Chunk],
    habits: ConfusionPrior | _ScaleHabits,
    sums: _Sums,
    anchor: Floats,
    n_rounds: int,
) -> _Model:
    model = _model(crowd, habits, sums, _Margins.of(sums.counts))
    for _ in engine.track(range(n_rounds), "auto", n_rounds):
        old, sums = sums, chunks.update(_sweep, *model[1:], anchor)
        model = _model(crowd, habits, sums, margins := _Margins.of(sums.counts, old.counts))
        if margins.moved <= _SETTLED * crowd.n_answers:
            break
    return model


def _model(
    crowd: AnyCrowd, habits: ConfusionPrior | _ScaleHabits, sums: _Sums, margins: _Margins
) -> _Model:
    counts, prior = sums.counts, class_prior(crowd, sums.mass, _CLASS_PRIOR)
    teams = None if crowd.unnamed else _teams_of(margins.by_class, prior)
    if (history := crowd.history) is not None:
        counts = counts.copy()
        counts[history.worker * np.int64(crowd.n_classes) + history.label] += history.counts
        margins = _Margins.of(counts)
    return _Model(
        sums, habits.added(counts, margins), margins.by_class + habits.strength, prior, teams
    )


def _started(crowd: Crowd, weight: Floats, lift: Floats | None) -> _Chunk:
    require_table(crowd)
    belief = np.empty((crowd.n_tasks, crowd.n_classes))
    if lift is not None:
        (lift := lift[crowd.task_span, 0]).flags.writeable = False
    return _Chunk(crowd, weight[:0] if (weight == 1).all() else weight, belief, lift)


def _checked(chunk: _Chunk) -> Floats:
    """(n_tasks,) how far a task's answers check each other: 0 for one vote, and 1 from two on."""
    crowd, weight, *_ = chunk
    votes = np.diff(crowd.task_start)
    if len(weight):
        votes = task_sums(crowd.task_start, crowd.worker, weight[:, None])[:, 0]
    return np.clip(votes - 1.0, 0, 1)


def _team_priors(chunk: _Chunk, teams: Teams) -> Floats:
    return teams.priors(chunk.crowd, _checked(chunk)[:, None] * chunk.belief)


def _vote(chunk: _Chunk) -> tuple[_Sums, float]:
    """Beliefs become the vote's shares. Also sums the squared share that agrees with each checked answer."""
    (crowd, weight, belief, _), k = chunk, chunk.crowd.n_classes
    sums = _Sums(np.zeros((crowd.n_workers * k, k)), np.zeros(k))
    answers = crowd.task_start, crowd.worker, crowd.label, weight
    return sums, kernels.count_votes(*answers, np.eye(k), belief, *sums, k)


def _sweep(
    chunk: _Chunk, given: Floats, total: Floats, prior: Floats, teams: Teams | None, anchor: Floats
) -> _Sums:
    crowd, weight, belief, lift = chunk
    sums = _Sums(np.zeros(given.shape), np.zeros(len(prior)))
    answers = crowd.task_start, crowd.worker, crowd.label, weight
    priors = prior[None] if teams is None else _team_priors(chunk, teams)
    priors = priors if lift is None else priors * lift
    spare = np.empty((2, len(prior)))
    kernels.left_out_sweep(*answers, given, total, priors, anchor, spare, belief, *sums, len(prior))
    return sums


def _tempered(chunk: _Chunk, model: _Model, information: Floats, tempering: Tempering) -> Floats:
    crowd, weight, evidence = chunk.crowd, chunk.weight, chunk.belief.copy()
    answers = crowd.task_start, crowd.worker, crowd.label, weight
    k, log_prior = crowd.n_classes, tempering.prior * np.log(model.prior)[None]
    kernels.left_out_evidence(*answers, model.given, model.total, np.empty((2, k)), evidence)
    if model.teams is not None:
        log_prior = log_prior + np.log(_team_priors(chunk, model.teams) / model.prior)
    if chunk.lift is not None:
        log_prior = log_prior + np.log(chunk.lift)
    power = tempering.powers(
        crowd, information, weight if len(weight) else np.ones(crowd.n_workers)
    )
    kernels.temper(*answers, log_prior, power, tempering.vote, 0.1 / k, np.zeros(k), evidence)
    return evidence


def _n_lone(chunk: _Chunk) -> int:
    return n_lone(chunk.crowd)


def _expected_errors(chunk: _Chunk) -> float:
    return float(_checked(chunk) @ (1 - confidence_of(chunk.belief, False)))


def _mix(chunk: _Chunk, tempered: Floats, share: float) -> int:
    """A lone answer shares its mistakes with no other, and is not tempered."""
    own = np.where(np.diff(chunk.crowd.task_start) > 1, share, 1.0)
    kernels.mix_rows(own, tempered[chunk.crowd.task_span], chunk.belief)
    return len(own)


# What a worker's confusion matrix is pulled towards.
#
# Counts and matrices are (n_workers, given label, true class).


def sameness(counts: _Margins, squares: float) -> float:
    """The odds that workers are equally skilled, as a Bayes factor for their agreement with the vote.

    `counts` go by the shares of the vote, and `squares` sums the square of each answer's own share.
    Weights fitted to equal workers are noise, and among weak workers that noise loses to the vote.
    """
    agreed, sizes = counts.right, counts.by_class.sum(axis=1)
    mean = agreed.sum() / (total := max(sizes.sum(), 1))
    variance, excess = max(squares / total - mean**2, 1e-9), _WORKER_VARIANCE * sizes
    spread = (agreed - mean * sizes) ** 2 / variance * _WORKER_VARIANCE / (1 + excess)
    return float(np.exp(min((np.log1p(excess) - spread).sum() / 2, np.log(_MOST_SAMENESS))))


class ConfusionPrior:
    """m[w, l, k] ~ crowd[l, k] exp(skill[w] [k = l] + bias[w, l]), normalised over l."""

    strength = 100.0  # answers for each class

    def __init__(self, n_workers: int, n_classes: int, sameness: float = 0.0) -> None:
        """`sameness` is the odds that all workers are equally skilled."""
        self._ridge = _SKILL_RIDGE * (1 + sameness)
        self._odds = np.ones(n_workers)  # exp(skill)
        self._exp_bias = np.ones((n_classes, n_workers))  # NumPy is quickest along long rows
        self._crowd: Floats | None = None
        self._is_off = 1 - np.eye(n_classes)
        self.anchor = np.eye(n_classes) + 0.1 / n_classes

    def added(self, counts: Floats, margins: _Margins) -> Floats:
        """The counts with those of the prior, after one more sweep of Newton steps, or four at first."""
        total, given = margins.by_class.T.copy(), margins.by_label.T.copy()
        right, pooled, k = margins.right, margins.pooled, len(total)
        accuracy = (right.sum() + 1 + 1 / k) / (pooled.sum() + 2)
        pooled = pooled + _CROWD_PRIOR * np.where(self._is_off, (1 - accuracy) / (k - 1), accuracy)
        n_sweeps = 4 if self._crowd is None else 1
        crowd = pooled / pooled.sum(axis=0) if self._crowd is None else self._crowd
        for _ in range(n_sweeps):
            _, own, _ = self._parts(crowd)
            slope = right - (total * own).sum(axis=0) - self._ridge * np.log(self._odds)
            curvature = (total * own * (1 - own)).sum(axis=0) + self._ridge
            self._odds *= np.exp((slope / curvature).clip(-1, 1))

            inverse, own, off = self._parts(crowd)
            mean = self._exp_bias * (off @ (total * inverse)) + total * own
            square = self._exp_bias**2 * (off**2 @ (total * inverse**2)) + total * own**2
            slope = given - mean - _BIAS_RIDGE * np.log(self._exp_bias)
            self._exp_bias *= np.exp((slope / (mean - square + _BIAS_RIDGE) / 2).clip(-1, 1))

            inverse, own, off = self._parts(crowd)
            mean = off * (self._exp_bias @ (total * inverse).T) + np.diag((total * own).sum(axis=1))
            crowd = crowd * pooled / (mean + _CROWD_PRIOR * crowd)
            crowd /= crowd.sum(axis=0)
        self._crowd = crowd
        inverse, own, off = self._parts(crowd)
        liking, inverse, own = (rows.T.copy() for rows in (self._exp_bias, inverse, own))
        given = np.empty(counts.shape)
        kernels.add_habits(counts, liking, off, inverse, own, _LEAST_CHANCE, self.strength, given)
        return given

    def _parts(self, crowd: Floats) -> tuple[Floats, Floats, Floats]:
        """(m[w, l, k] over liking[w, l] off[l, k] for l != k; m[w, k, k]; off), by k and w."""
        off, own = crowd * self._is_off, self._odds * self._exp_bias * crowd.diagonal()[:, None]
        inverse = 1 / (off.T @ self._exp_bias + own)
        return inverse, own * inverse, off


class _ScaleHabits:
    """For ordered classes: a worker aims some steps above or below the truth, and an answer grows less
    likely by their own factor with each step from that. The likeliest class is a weighted median."""

    strength = 20.0

    def __init__(self, n_workers: int, n_classes: int) -> None:
        self._steps = np.arange(n_classes, dtype=float)
        self.anchor = 0.7 ** np.abs(self._steps[:, None] - self._steps) + 0.1 / n_classes

    def added(self, counts: Floats, _: _Margins) -> Floats:
        k = len(self._steps)
        matrices = np.maximum(self.matrices(counts.reshape(-1, k, k)), _LEAST_CHANCE)
        return counts + self.strength * matrices.reshape(-1, k)

    def matrices(self, counts: Floats) -> Floats:
        """They are not cut at the scale's ends, which would favour those."""
        steps, sizes = self._steps, counts.sum(axis=(1, 2))
        shift = np.einsum("wlk,lk->w", counts, steps[:, None] - steps) / (sizes + 4 * _SCALE_PRIOR)
        shift -= shift @ sizes / max(sizes.sum(), 1)
        distance = np.abs(
            steps[:, None] - np.clip(steps + shift[:, None], 0, steps[-1])[:, None, :]
        )
        missed = np.einsum("wlk,wlk->w", counts, distance)
        mean = (missed + _SCALE_PRIOR * (missed.sum() + 1) / (sizes.sum() + 2)) / (
            sizes + _SCALE_PRIOR
        )
        ratio = ((np.hypot(1, mean) - 1) / mean)[:, None, None]  # gives that mean distance
        return (1 - ratio) / (1 + ratio) * ratio**distance


# Class shares that follow the workers, for jobs that are dealt out in sorted batches or to teams.
#
# With one prior for all tasks, a team whose tasks are mostly of one class would seem to like that class.


class Teams(NamedTuple):
    """A worker's shares are (seen + pull * prior) / (n + pull), where they saw n tasks."""

    shares: Floats  # (n_workers, n_classes)
    step: Floats  # (n_workers,) 1 / (n + pull)

    def priors(self, crowd: Crowd, own: Floats) -> Floats:
        """(n_tasks, n_classes) the mean of each task's workers' shares, without its `own` part in them."""
        sums = task_sums(crowd.task_start, crowd.worker, np.column_stack([self.step, self.shares]))
        priors, k = sums[:, 1:] - sums[:, :1] * own, crowd.n_classes
        return priors / (priors @ np.ones(k))[:, None]


def _teams_of(seen: Floats, prior: Floats) -> Teams | None:
    """From (n_workers, n_classes) expected tasks. None if all workers see much the same classes.

    The pull is the concentration of a Dirichlet distribution, fitted by the moments of Pearson's chi-square.
    """
    sizes, mass = seen @ np.ones(len(prior)), np.ones(len(seen)) @ seen
    active, present, total = sizes > 0, mass > 1, sizes.sum()
    m, k = np.count_nonzero(active), np.count_nonzero(present)
    if m < 2 or k < 2 or (room := total - sizes @ sizes / total - (m - 1)) < 1:
        return None
    weight = np.divide(total, mass, np.zeros(len(mass)), where=present)
    chi_square = (seen**2 @ weight)[active] @ (1 / sizes[active]) - mass[present].sum()
    degrees = (m - 1) * (k - 1)
    correlation = (chi_square - degrees - _ERRORS * np.sqrt(2 * degrees)) / (k - 1) / room
    if correlation < _CORRELATION[0]:
        return None
    pull = 1 / min(correlation, _CORRELATION[1]) - 1
    step = 1 / (sizes + pull)
    return Teams((seen + pull * prior) * step[:, None], step)
