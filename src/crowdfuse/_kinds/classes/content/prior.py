"""A second opinion on each task: the prior that its content gives, as far as that predicts the answers.

A task is one question among the classes or, for label sets, a question of no or yes for each label:

    prior = (1 - e) softmax(b + sum over the regressions of w z) + e shares

z is a regression's scores, b keeps the mean prior at the classes' shares, and e is how often even the
clearest content says nothing. w and e maximise the likelihood of the answers. Where that gains too
little, the content has no say.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...._base.types import Array, Floats, Mask
from ...._core.chunks import PerTask
from ...._core.crowd import AnyCrowd, Crowd, SideData, task_sample
from ..inference.links import softmax
from .ridge import FULL, QUICK, Effort, Regression, regressions

EVIDENCE = 10.0  # in log-likelihood. Shuffled content gained at most 6 in 160 tries
_MOST_WEIGHT = 6.0
# The tasks on which a large job is tried first, and what they must gain for the fit to go on.
_TRIED, _TRIAL_EVIDENCE = 4000, 2.5
_MOST_TASKS, _MOST_CELLS = 50_000, 2**19  # that are learned from; cells are tasks times classes
_MOST_WEIGHED = 2**16  # cells
_LEAST_TASKS = 20
_IDLE, _IDLE_EVIDENCE = (
    (1e-5, 0.9),
    3.0,
)  # the bounds of e, and what it must gain to leave the lower


class Opinion(NamedTuple):
    """What turns a task's content into its prior."""

    regressions: list[Regression]
    weights: Floats  # (n_regressions, n_columns) w over the spread of z
    bias: Floats  # (n_questions, n_classes)
    shares: Floats  # as `bias`
    idle: Floats  # (n_questions, 1) e
    helped: Mask  # (n_questions,)
    n_tasks: int  # that it learned from

    def prior(self, scores: list[Floats]) -> Floats:
        """(n_tasks, n_questions, n_classes)"""
        z = _by_question(
            sum(map(np.multiply, self.weights, scores), np.zeros(1)), self.shares.shape
        )
        return (1 - self.idle) * _softmax(z + self.bias) + self.idle * self.shares

    def prior_of(self, side: SideData) -> Floats:
        """For tasks that it did not learn from."""
        return self.prior([own.scores(side) for own in self.regressions])


def _by_question(z: Floats, shape: tuple[int, ...]) -> Floats:
    """Where there are two classes, a column is the score of the second."""
    return z[:, :, None] * [-1, 1] if shape[1] == 2 else z[:, None]


def _softmax(logits: Floats) -> Floats:
    return softmax(logits.reshape(-1, logits.shape[2])).reshape(logits.shape)


class Beliefs(NamedTuple):
    """What the answers say of some tasks."""

    proba: Floats  # (n_tasks, n_questions, n_classes)
    likelihood: Floats  # as `proba`
    checked: Mask  # (n_tasks,) with several answers


BeliefsOf = Callable[[PerTask], Beliefs]  # from a mask of tasks


class Learned(NamedTuple):
    opinion: Opinion
    tasks: PerTask  # the mask of those that it learned from
    scores: list[Floats]  # theirs by each regression, each made without its own task
    gain: float  # in log-likelihood

    def lift(self) -> Floats:
        return self.opinion.prior(self.scores) / self.opinion.shares


def is_promising(crowd: AnyCrowd, content: PerTask, beliefs: BeliefsOf) -> bool:
    """A quick trial for a large job, since exports carry text unasked."""
    if crowd.n_tasks <= 2 * _TRIED:
        return crowd.n_tasks >= _LEAST_TASKS
    return _learned(crowd, content, beliefs, _TRIED, _TRIAL_EVIDENCE, QUICK) is not None


def learned(crowd: AnyCrowd, content: PerTask, beliefs: BeliefsOf) -> Learned | None:
    """`content` has each part's `SideData`. None if that says nothing."""
    most = min(_MOST_TASKS, max(_MOST_CELLS // crowd.n_classes, _TRIED))
    return _learned(crowd, content, beliefs, most, EVIDENCE, FULL)


def _learned(
    crowd: AnyCrowd,
    content: PerTask,
    beliefs: BeliefsOf,
    most: int,
    evidence: float,
    effort: Effort,
) -> Learned | None:
    tasks = task_sample(crowd, most)
    side, told = content_of(crowd, content, tasks), beliefs(tasks)
    targets = told.proba - told.proba.mean(axis=0)
    fits = regressions(side, targets[:, :, 1] if targets.shape[2] == 2 else targets[:, 0], effort)
    return weighed([model for model, _ in fits], tasks, [own for _, own in fits], told, evidence)


def weighed(
    models: list[Regression],
    tasks: PerTask,
    scores: list[Floats],
    beliefs: Beliefs,
    evidence: float = EVIDENCE,
) -> Learned | None:
    belief, likelihood, checked = beliefs
    n, n_questions, k = belief.shape
    shares = (belief.sum(axis=0) + 1) / (n + k)
    z = np.array([_by_question(own - own.mean(axis=0), shares.shape) for own in scores])
    spread = np.sqrt((z**2).mean(axis=(1, 3), keepdims=True)) + 1e-12
    step = 1 + n * k // _MOST_WEIGHED
    fits = [
        _weighed((z / spread)[:, ::step, j], likelihood[::step, j], shares[j], checked[::step])
        for j in range(n_questions)
    ]
    found, gains = map(np.array, zip(*fits, strict=True))
    if not (helped := gains > evidence + np.log(n_questions * len(models))).any():
        return None
    weights = (found[:, :-1] * helped[:, None]).T / spread[:, 0, :, 0]
    logits = _by_question(sum(map(np.multiply, weights, scores), np.zeros(1)), shares.shape)
    opinion = Opinion(models, weights, _bias(logits, shares), shares, found[:, -1:], helped, n)
    return Learned(opinion, tasks, scores, gains @ helped)


def content_of(crowd: AnyCrowd, content: PerTask, tasks: PerTask | None) -> SideData:
    """Of the tasks that a mask chooses, or of all, in this process."""
    return SideData.joined(crowd.total(_taken, content, tasks))


def _taken(_: Crowd, side: SideData, tasks: Mask | None) -> list[SideData]:
    return [side if tasks is None or tasks.all() else side.for_tasks(np.flatnonzero(tasks))]


def _bias(logits: Floats, shares: Floats, n_steps: int = 20) -> Floats:
    """That makes the mean prior the shares."""
    bias = np.log(shares) - logits.mean(axis=0)
    for _ in range(n_steps):
        bias += np.log(shares / (_softmax(logits + bias).mean(axis=0) + 1e-300))
    return bias


def _weighed(z: Floats, likelihood: Floats, shares: Floats, checked: Mask) -> tuple[Array, float]:
    """(w and then e, their gain) for one question, from z (n_regressions, n_tasks, n_classes) of spread 1.

    A lone answer cannot tell idle content from a careless worker, so the `checked` tasks must ask for e.
    """
    low, high = np.array([*[(0, _MOST_WEIGHT)] * len(z), _IDLE]).T
    point, gains = _climbed(z, likelihood, shares, low, low, np.append(high[:-1], low[-1]))
    if checked.any() and gains.sum() > EVIDENCE:
        wider, more = _climbed(z, likelihood, shares, point, low, high)
        if (more - gains) @ checked > _IDLE_EVIDENCE:
            point, gains = wider, more
    return point, gains.sum()


def _climbed(
    z: Floats, likelihood: Floats, shares: Floats, point: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """(the best point within the bounds, each task's gain there)

    It is Fisher scoring, in which a task's slope is the change that its answers make to the mean of z.
    """
    best, gains, plain = point, np.zeros(len(likelihood)), likelihood @ shares
    for n_steps in range(20):
        logits, idle = np.tensordot(point[:-1], z, 1)[:, None], point[-1]
        prior = _softmax(logits + _bias(logits, shares[None], 6))[:, 0]
        told = (joint := prior * likelihood) @ np.ones(len(shares))
        total = (1 - idle) * told + idle * plain
        if (rise := (own := np.log(total / plain)).sum() - gains.sum()) < -1e-9:
            point = (point + best) / 2
            continue
        best, gains = point, own
        # Holding the mean prior at the shares takes out of z what b would undo.
        mean = np.einsum("rnk,nk->rn", z, prior)
        shift = np.einsum("rnk,nk->rk", z - mean[:, :, None], prior) / prior.sum(axis=0)
        slopes = np.einsum("rnk,nk->rn", z - shift[:, None], joint - told[:, None] * prior)
        slopes = np.vstack([(1 - idle) * slopes, plain - told]) / total
        slope = slopes.sum(axis=1)
        slopes *= (free := np.where(slope > 0, point < high, point > low))[:, None]
        step = np.linalg.solve(slopes @ slopes.T + np.eye(len(point)), slope * free)
        point = np.clip(point + step / max(np.abs(step).max(), 1), low, high)
        if (n_steps and rise < 1e-2) or not point[:-1].any():
            break
    return best, gains


def lifts(crowd: AnyCrowd, content: PerTask, found: Learned) -> PerTask:
    """(n_tasks, n_questions, n_classes) each task's prior over the shares."""
    before = crowd.counted(found.tasks)[0]
    return crowd.each(_lifts, content, found.tasks, before, found.opinion, found.lift())


def _lifts(
    _: Crowd, side: SideData, known: Mask, before: int, opinion: Opinion, own: Floats
) -> Floats:
    lift = np.empty((len(known), *opinion.shares.shape))
    lift[known] = own[before : before + np.count_nonzero(known)]
    if len(others := np.flatnonzero(~known)):
        lift[others] = opinion.prior_of(side.for_tasks(others)) / opinion.shares
    return lift
