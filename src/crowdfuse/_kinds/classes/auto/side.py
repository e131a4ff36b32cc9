"""Task text, task numbers and worker features in `auto`.

What the content says of the class goes into the worker model. Who is good at what goes through `matching`,
which is slow, so a lenient test on a sample comes first: a false alarm costs only time.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...._base.types import Floats, Mask
from ...._core.chunks import PerTask
from ...._core.crowd import AnyCrowd, Crowd, SideData, WorkerFeatures, gathered_rows, task_sample
from ...._core.engine import Engine
from ..content.lone import (
    LIFT,
    as_careful_as_may_be,
    careful_shares,
    lone_likelihoods,
    with_lone_answers,
)
from ..content.prior import Beliefs, Opinion, content_of, is_promising, learned, lifts, weighed
from ..inference.crowds import gathered, gold_of, is_multi_label
from ..inference.links import expit, softmax
from ..inference.rows import Table, class_mass
from ..inference.votes import best_class, best_labels, confidence_of, is_right, n_lone
from .confusions import Fit

_SIDE_WEIGHT, _SIDE_EFFECT = 0.8, 0.2  # of `matching`, if side data moves its log-odds this much
_SAMPLED, _SAMPLED_SHARE = (2000, 20_000), 1 / 8  # tasks
_DIRECTIONS, _POWER_STEPS = 8, 3
_ALARM = 3.0  # standard deviations
_SET_LIFT = 0.7  # the power of a label's lift, as the workers read the same content
# The prior log-odds that content misleads, and what each label that it spoils adds to them.
_MISLEADING, _CHANGE_WORTH = -2.0, 1.1
_UNEVEN = 0.1  # the spread of the workers' care from which the regressions are fitted again
_CARELESS_EVIDENCE = 2.5  # in log-likelihood, before lone answers are taken to be often wrong
_FEW_TASKS = 10  # for each class, at which a guess from the content counts half
_UNTEMPERED = 1.6  # the power that undoes most of the posterior's tempering


def with_content(
    crowd: AnyCrowd, fit: Fit, posterior: PerTask, known: float, refit: Callable[[PerTask], Fit]
) -> tuple[Fit, Opinion, PerTask] | None:
    """(the worker model's fit with each task's own prior, the opinion that gave it, the lifts)

    `fit` and its `posterior` are without the content, and know the workers as far as `known`. None if
    the content says nothing.
    """
    content, mass = crowd.contents(), crowd.total(_mass, posterior)
    shares, n_alone = (mass + 1) / (mass + 1).sum(), crowd.total(n_lone)
    careful = careful_shares(crowd, fit.accuracy, shares, known)

    def beliefs(tasks: PerTask, careful: Floats = careful) -> Beliefs:
        sample, belief = gathered(crowd, tasks), gathered_rows(crowd, posterior, tasks)
        likelihood, lone = (belief / shares) ** _UNTEMPERED, sample.task_sizes == 1
        likelihood[lone] = lone_likelihoods(sample, careful, shares)
        belief = likelihood * shares / (likelihood @ shares)[:, None]
        return Beliefs(belief[:, None], likelihood[:, None], ~lone)

    if not is_promising(crowd, content, beliefs) or not (found := learned(crowd, content, beliefs)):
        return None
    are_careful = False
    if (
        2 * n_alone > crowd.n_tasks
    ):  # the content shows who is careless, and their answers teach less
        sample, (opinion, tasks, scores, _) = gathered(crowd, found.tasks), found
        careful = careful_shares(sample, fit.accuracy, shares, known, found.lift())
        best = as_careful_as_may_be(sample, careful, found.lift(), shares)
        # Careful workers and vague content explain the answers much as careless ones and clear content do.
        ways = [
            weighed(opinion.regressions, tasks, scores, beliefs(tasks, own)) or found
            for own in (careful, best)
        ]
        are_careful = (
            known < 0.5
            and ways[0].gain < ways[1].gain + _CARELESS_EVIDENCE
            and bool((best > careful).any())
        )
        careful, found = (best, ways[1]) if are_careful else (careful, ways[0])
        if np.cov(careful, aweights=crowd.worker_sizes, ddof=0) > _UNEVEN**2:
            found = learned(crowd, content, partial(beliefs, careful=careful)) or found
    lift = lifts(crowd, content, found)
    if n_alone < crowd.n_tasks:
        fit = refit(lift)
    if n_alone:
        if not are_careful:
            careful = careful_shares(crowd, fit.accuracy, shares, known, lift)
        fit = fit._replace(
            posterior=crowd.each(with_lone_answers, fit.posterior, lift, careful, shares, known)
        )
    if 2 * n_alone > crowd.n_tasks:
        fit = fit._replace(accuracy=careful + (1 - careful) * (shares @ shares), least_errors=0.0)
    return fit, found.opinion, lift


def _mass(crowd: Crowd, posterior: Floats) -> Floats:
    return class_mass(posterior, np.ones(crowd.n_tasks, bool))


def with_label_priors(crowd: AnyCrowd, logit: PerTask) -> tuple[PerTask, Opinion | None]:
    """The log-odds of label sets, with what each task's content says of each label."""

    def beliefs(tasks: PerTask) -> Beliefs:
        yes = expit(gathered_rows(crowd, logit, tasks))
        belief = np.stack([1 - yes, yes], axis=2)
        likelihood = (belief + 1e-3) / ((belief.sum(axis=0) + 1) / (len(belief) + 2))
        return Beliefs(belief, likelihood, gathered(crowd, tasks).task_sizes > 1)

    content = crowd.contents()
    if not is_promising(crowd, content, beliefs) or not (found := learned(crowd, content, beliefs)):
        return logit, None
    return crowd.each(_with_lifts, logit, lifts(crowd, content, found)), found.opinion


def _with_lifts(_: Crowd, logit: Floats, lift: Floats) -> Floats:
    return logit + _SET_LIFT * np.log(lift[:, :, 1] / lift[:, :, 0])


def judged_by_gold(
    crowd: AnyCrowd, posterior: PerTask, plain: PerTask, picked: bool
) -> tuple[PerTask, float]:
    """(the mixture of the posteriors with and without the content, the weight of the second)

    Content that fools the workers looks just like content that helps them. Random gold tells the two
    apart, on the tasks where the content changed a label. Picked gold may hold only the spoiled ones, so
    then every surer change that nobody checked counts as mended.
    """
    mended, spoiled = crowd.total(_changes, posterior, plain)
    if picked and spoiled:
        sureness, checked = map(np.concatenate, crowd.total(_changed, posterior, plain))
        mended += 2 * np.sum(sureness[~checked] > np.median(sureness[checked]))
    weight = float(expit(_MISLEADING + _CHANGE_WORTH * (spoiled - mended)))
    if weight < 0.5:
        return posterior, 0.0
    return crowd.each(_towards, posterior, plain, weight), weight


def _changes(crowd: Crowd, posterior: Table, plain: Table) -> Floats:
    """The gold tasks that only the first gets right, and that only the second does."""
    truth = gold_of(crowd)[crowd.has_gold]
    first, second = (is_right(own[crowd.has_gold], truth) for own in (posterior, plain))
    return np.array([np.sum(first & ~second), np.sum(second & ~first)], float)


def _changed(crowd: Crowd, posterior: Table, plain: Table) -> tuple[list[Floats], list[Mask]]:
    """For the tasks whose label the content changed: the confidence, and whether they have gold."""
    rows, multi = np.asarray(posterior), is_multi_label(crowd)
    changed = ~is_right(rows, best_labels(plain)[0] if multi else best_class(plain)[0])
    return [confidence_of(rows[changed], multi)], [crowd.has_gold[changed]]


def n_changed(crowd: Crowd, posterior: Table, plain: Table) -> int:
    return int(np.count_nonzero(~_changed(crowd, posterior, plain)[1][0]))


def _towards(_: Crowd, posterior: Table, plain: Table, weight: float) -> Floats:
    return (1 - weight) * np.asarray(posterior) + weight * np.asarray(plain)


def guessed(side: SideData, opinion: Opinion) -> Floats:
    """(n_tasks, n_questions, n_classes) from the content alone."""
    power = LIFT * opinion.n_tasks / (opinion.n_tasks + _FEW_TASKS * opinion.shares.shape[1])
    logits = np.log(opinion.shares) + power * np.log(opinion.prior_of(side) / opinion.shares)
    return softmax(logits.reshape(-1, logits.shape[2])).reshape(logits.shape)


def with_matching(
    crowd: AnyCrowd, engine: Engine, plain: Fit, posterior: PerTask, lift: PerTask | None, seed: int
) -> PerTask | None:
    """The `posterior` mixed with that of `matching`, or None if workers differ by no topic or feature."""
    if not _may_help(crowd, engine, plain.posterior, plain.accuracy):
        return None
    from ..features.matching import Matching

    assert crowd.side is not None
    model, side = Matching(seed=seed, task_prior=False), crowd.side
    if side.in_parts is not None:
        side = replace(side, text=content_of(crowd, side.in_parts, None).text, in_parts=None)
    matched = model._fit(replace(crowd, history=None, side=side), engine).posterior
    return (
        crowd.each(_mixed, posterior, matched, lift) if model.side_effect_ > _SIDE_EFFECT else None
    )


def _may_help(crowd: AnyCrowd, engine: Engine, posterior: PerTask, accuracy: Floats) -> bool:
    """Whether there is a sign of any term that `matching` could use."""
    side = crowd.side
    assert side is not None
    if side.features is not None:
        skill = np.sqrt(crowd.worker_sizes) * (
            accuracy - np.average(accuracy, weights=crowd.worker_sizes)
        )
        if _by_features(side.features, skill[:, None]) > _ALARM:
            return True
    if not side.has_tasks or crowd.n_answers == crowd.n_tasks:
        return False
    from ..features.task_space import corpus_of, task_space

    chosen = task_sample(crowd, int(np.clip(_SAMPLED_SHARE * crowd.n_tasks, *_SAMPLED)))
    sampled, rows = (
        content_of(crowd, crowd.contents(), chosen),
        gathered_rows(crowd, posterior, chosen),
    )
    if sampled.topic_numbers is None:
        x = _main_directions(corpus_of(sampled).pruned(2).presence())
    else:
        x = _whitened(task_space(sampled, len(rows), _DIRECTIONS, 0, engine).rows)
    return _affinity(gathered(crowd, chosen), rows, x, side.features) > _ALARM


def _affinity(crowd: Crowd, posterior: Floats, x: Floats, features: WorkerFeatures | None) -> float:
    """A score test of whether workers, or their features, differ in where along `x` they are right."""
    x, right = x[crowd.task], posterior[crowd.task, crowd.label]
    right = right - right.mean()
    right -= x @ np.linalg.lstsq(x.T @ x, x.T @ right)[0]  # tasks that are hard for all
    sizes = np.maximum(crowd.worker_sizes, 1)[:, None]

    def summed(rows: Floats) -> Floats:
        sums = np.empty((crowd.n_workers, rows.shape[1]))
        for j, column in enumerate(rows.T):
            sums[:, j] = crowd.by_worker(column)
        return sums

    def centred(rows: Floats) -> Floats:
        return rows - (summed(rows) / sizes)[crowd.worker]

    own = centred(right[:, None]) * centred(x)
    score = _excess(summed(own), summed(own**2) * sizes / np.maximum(sizes - 1, 1))
    if features is None:
        return score
    return max(score, _by_features(features, summed(right[:, None] * x)))


def _by_features(features: WorkerFeatures, rows: Floats) -> float:
    """A score test of whether the features predict the workers' `rows`, which are centred."""
    matrix, mean, squares = features.matrix[: len(rows)], features.mean[:, None], rows**2
    variance = matrix.power(2).T @ squares - 2 * mean * (matrix.T @ squares)
    return _excess(
        matrix.T @ rows - mean * rows.sum(axis=0), variance + mean**2 * squares.sum(axis=0)
    )


def _excess(sums: Floats, variance: Floats) -> float:
    """How far the squared sums exceed what chance gives, in standard deviations."""
    return float((sums**2 - variance).sum() / np.sqrt(2 * (variance**2).sum() + 1e-12))


def _main_directions(words: Any) -> Floats:
    """About the first principal components of the texts' words: topics at a small part of their cost."""
    words = words.multiply(1 / np.sqrt(np.maximum(words.sum(axis=0), 1))).tocsr()
    x = np.random.default_rng(0).standard_normal((words.shape[0], _DIRECTIONS))
    for _ in range(_POWER_STEPS):
        x = words @ (words.T @ _whitened(x))
    return _whitened(x)


def _whitened(x: Floats) -> Floats:
    """Centred, uncorrelated columns with a variance of 1. Constant directions are dropped."""
    x = x - x.mean(axis=0)
    energy, axes = np.linalg.eigh(x.T @ x / len(x))
    kept = energy > 1e-10 * max(energy.max(initial=0), 1e-6)
    return x @ (axes[:, kept] / np.sqrt(energy[kept]))


def _mixed(crowd: Crowd, posterior: Floats, matched: Floats, lift: Floats | None) -> Floats:
    """A lone answer shows nothing of who is good at what, so with content it keeps its row."""
    if lift is None:
        return _SIDE_WEIGHT * matched + (1 - _SIDE_WEIGHT) * np.asarray(posterior)
    matched = softmax(np.log(matched + 1e-12) + LIFT * np.log(lift[:, 0]))
    return posterior + _SIDE_WEIGHT * (crowd.task_sizes > 1)[:, None] * (matched - posterior)
