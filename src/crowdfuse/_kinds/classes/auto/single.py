"""`auto` on single-label answers, before gold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.groups import last_of_key, offsets, owners
from ...._base.types import Array, Codes, Floats, Offsets
from ...._core.chunks import PerTask
from ...._core.crowd import AnyCrowd, Crowd
from ...._core.engine import Engine, in_threads
from ...._core.estimator import Estimate, Settings
from ..inference.links import logit, softmax
from ..inference.rows import Compact, Given, Rewritten, Rows, Table, is_wide
from ..inference.votes import MOST_LONE, label_counts, n_lone, overruled_by, support_of
from .confusions import Counted, Fit, fit_confusions, suits_confusions
from .tempering import Tempering, independence, tested_tasks

TEMPERING = Tempering()
_WITH_CONTENT = 0.5  # `Tempering.power`, where the workers read the same content as the prior
_UNCHECKED = 0.7  # the accuracy of an answer that nothing checks, over the public crowds
_UNCHECKED_WORTH = 20.0  # checked answers
_LONE_SHARED = 0.1  # of lone answers that seem right, those that others would get wrong too
_ROUNDS, _SETTLED = 12, 1e-3
_CLASS_PRIOR = 10.0  # answers
_LEAST_ODDS = 1.01  # for an answer's own class: no worker counts against it


def single_labels(
    crowd: AnyCrowd, engine: Engine, weight: Floats, settings: Settings
) -> tuple[Estimate, list[str]]:
    """The estimate, and the steps that were taken in words."""
    soft = crowd.total(_has_probabilities)
    hard = crowd.changed(decided) if soft else crowd
    has_matrices = suits_confusions(crowd, settings.ordered)

    def fitted(lift: PerTask | None = None) -> Fit:
        tempering = TEMPERING if lift is None else TEMPERING._replace(power=_WITH_CONTENT)
        if has_matrices:
            return fit_confusions(hard, engine, weight, settings.ordered, tempering, lift)
        fit = _fit_accuracies(hard, engine, weight, TEMPERING)
        return (
            fit if lift is None else fit._replace(posterior=hard.each(_lifted, fit.posterior, lift))
        )

    fit, learned = fitted(), "skill and confusions" if has_matrices else "accuracy"
    if has_matrices and settings.ordered:
        learned = "shift and spread on the scale"
    whose = "the crowd's" if crowd.unnamed else "each worker's"
    steps = [
        f"learned {whose} {learned}",
        "found no sign that workers share mistakes"
        if fit.independence > 0.5
        else "allowed for shared mistakes",
    ]
    n_checked = hard.n_answers - (n_alone := engine.split(hard).sum(n_lone))
    if crowd.history is not None:
        n_checked += crowd.history.evidence[:, 0].sum()
    known = n_checked / (n_checked + _UNCHECKED_WORTH)
    if n_alone:
        fit = fit._replace(posterior=hard.each(_with_lone, fit.posterior, known))
    plain, opinion, lift = fit, None, None
    if crowd.side is not None and crowd.side.has_tasks:
        from .side import with_content

        if found := with_content(hard, fit, fit.posterior, known, fitted):
            fit, opinion, lift = found
        steps.append(
            "learned the classes from the tasks' content too"
            if found
            else "the tasks' content did not help"
        )
    posterior = fit.posterior
    if soft:
        posterior = with_probabilities(crowd, crowd.each(_whole, posterior), fit.accuracy, weight)
        steps.append("used the answers' own probabilities")
    if crowd.side is not None:
        from .side import with_matching

        if (
            mixed := with_matching(crowd, engine, plain, posterior, lift, settings.seed)
        ) is not None:
            posterior = mixed
            steps.append("used who is good at what, through matching")
        elif crowd.side.features is not None:
            steps.append("the workers' features did not help")
    estimate = Estimate(posterior, fit.accuracy, least_error=fit.least_errors / crowd.n_tasks)
    estimate.details["counted"] = fit.counted
    if opinion:
        estimate.details |= {"opinion": opinion, "without_content": plain.posterior}
    return estimate, steps


def _lifted(crowd: Crowd, posterior: Table, lift: Floats) -> Floats:
    power = _WITH_CONTENT / (1 + TEMPERING.shared * (crowd.task_sizes[:, None] - 1))
    return softmax(np.log(np.asarray(posterior) + 1e-300) + power * np.log(lift[:, 0]))


def _whole(_: Crowd, posterior: Table) -> Floats:
    return np.asarray(posterior)


def _with_lone(crowd: Crowd, posterior: Table, known: float) -> Table:
    """In place. What the model says of a lone answer counts as far as its workers are `known`."""
    if isinstance(posterior, Rows):
        return Rewritten(_with_lone, crowd, posterior, known, only=crowd.task_sizes == 1)
    for run in crowd.runs():
        lone, rows = np.flatnonzero(run.task_sizes == 1), posterior[run.task_span]
        said = run.label[run.task_start[lone]]
        chance = known * (1 - _LONE_SHARED) * rows[lone, said] + (1 - known) * _UNCHECKED
        rows[lone] = _with_chance(rows[lone], said, chance)
    return posterior


def _with_chance(rows: Floats, label: Array, chance: Floats | float) -> Floats:
    """The other classes keep their odds."""
    own = np.arange(len(rows)), label
    rows += 1e-12
    rows[own] = 0
    rows *= ((1 - chance) / rows.sum(axis=1))[:, None]
    rows[own] = chance
    return rows


def keep_unanimous_labels(crowd: Crowd, posterior: Table) -> Table:
    """In place. Where a model would overturn a unanimous task, the most that it may do is cast doubt.

    A lone answer, which nothing checks, is never near certain.
    """
    if isinstance(posterior, Rows):
        top, said = posterior.top, crowd.label[crowd.task_start[:-1]]
        only = (support_of(crowd, said) == crowd.task_sizes) & (
            (top.best != said) | (top.chance < 0.51)
        )
        only |= (crowd.task_sizes == 1) & (top.most > MOST_LONE)
        return Rewritten(keep_unanimous_labels, crowd, posterior, only=only)
    in_threads(_keep_unanimous, crowd.runs(), posterior)
    return posterior


def _keep_unanimous(run: Crowd, posterior: Floats) -> None:
    said, rows = run.label[run.task_start[:-1]], posterior[run.task_span]
    lone = np.flatnonzero(run.task_sizes == 1)
    sure = lone[rows[lone].max(axis=1, initial=0) > MOST_LONE]
    rows[sure] = _with_chance(rows[sure], rows[sure].argmax(axis=1), MOST_LONE)
    unanimous = np.flatnonzero(support_of(run, said) == run.task_sizes)
    doubted = unanimous[rows[unanimous, said[unanimous]] < 0.51]
    rows[doubted] = overruled_by(rows[doubted], said[doubted, None] == np.arange(run.n_classes))


def _has_probabilities(crowd: Crowd) -> int:
    return int("proba" in crowd.values.fields)


def decided(crowd: Crowd) -> Crowd:
    """Without answers that favour no class, except on tasks that have no others."""
    keep = crowd.values["proba"].max(axis=1) > 1.02 / crowd.n_classes
    return crowd.answers_where(keep | (crowd.count_by_task(keep) == 0)[crowd.task])[0]


def with_probabilities(
    crowd: AnyCrowd, posterior: PerTask, accuracy: Floats, weight: Floats
) -> PerTask:
    """The less sure a task's answers are of themselves, the nearer it moves to their weighted mean."""
    k = crowd.n_classes
    return crowd.each(_blended, posterior, weight * np.maximum(k * accuracy - 1, 0.1) ** 2)


def _blended(crowd: Crowd, posterior: Floats, weight: Floats) -> Floats:
    k = crowd.n_classes
    for run in crowd.runs():
        own, said = weight[run.worker], run.values["proba"]
        mass = run.by_task(own)[:, None]
        mean = run.by_task(own[:, None] * said) / mass
        sure = run.by_task(own * (k * said.max(axis=1) - 1) / (k - 1))[:, None] / mass
        share = np.clip(sure, 0, 1) ** 2
        logits = share * np.log(posterior[run.task_span] + 1e-12) + (1 - share) * np.log(
            mean + 1e-3 / k
        )
        posterior[run.task_span] = softmax(logits)
    return posterior


# The worker model of `auto` where there are too many classes for confusion matrices.
#
# A worker is right at their own accuracy, and else gives a label as often as the crowd does. Only the
# classes that somebody gave on a task are told apart there, so a round's work does not grow with the
# classes.


def _fit_accuracies(crowd: AnyCrowd, engine: Engine, weight: Floats, tempering: Tempering) -> Fit:
    m, k, history = crowd.n_workers, crowd.n_classes, crowd.history
    chunks = engine.split(crowd, work=8 if is_wide(crowd) else 8 + k // 8, sums=2 * m).map(
        _candidates, weight
    )
    given = crowd.total(label_counts) + _CLASS_PRIOR + (0 if history is None else history.mass)
    model = _Model(np.full(m, 0.7), given / given.sum(), weight)
    for _ in engine.track(range(_ROUNDS), "auto", _ROUNDS):
        from ..inference.shrunk import shrunk_skill

        right, sizes = record = chunks.sum(_record, model)
        if history is not None:
            right, sizes = right + history.right, sizes + history.sizes
        old, model = model, model._replace(accuracy=shrunk_skill(right, sizes, k))
        if np.abs(model.accuracy - old.accuracy) @ sizes <= _SETTLED * sizes.sum():
            break
    share = 0.0
    if (weight == 1).all() and (sample := tested_tasks(crowd)):
        share = independence(sample, model.shares, model.answer, engine)
    if is_wide(crowd):
        posterior = crowd.each(_compact, model, tempering, share)
    else:
        posterior = chunks.stack(_posterior, model, tempering, share)
    least_errors = chunks.sum(_expected_errors, model)
    return Fit(posterior, model.accuracy, share, least_errors, Counted(record, False))


class _Model(NamedTuple):
    accuracy: Floats  # (n_workers,)
    shares: Floats  # (n_classes,) both the prior, and where mistakes fall
    weight: Floats

    def answer(self, worker: Codes, truth: Array, noise: Floats) -> Array:
        own, share = self.accuracy[worker], self.shares[truth]
        place = (noise - own) / (1 - own) * (1 - share)  # among the other classes
        bounds = np.cumsum(self.shares)
        place += share * (place >= bounds[truth] - share)
        return np.where(noise < own, truth, np.searchsorted(bounds[:-1], place))


class _Chunk(NamedTuple):
    """A candidate is a class that somebody gave on a task."""

    crowd: Crowd
    candidate: Codes  # (n_answers,)
    start: Offsets  # (n_tasks + 1,) of the candidates
    label: Codes  # (n_candidates,)
    votes: Floats  # (n_candidates,)
    checked: Floats  # (n_answers,) 0 for a lone vote, and 1 from two on


def _candidates(crowd: Crowd, weight: Floats) -> _Chunk:
    last = last_of_key(crowd.task_start, crowd.label, crowd.n_classes)[0]
    is_last = last == np.arange(len(last))
    before, own = offsets(is_last), weight[crowd.worker]
    candidate = before[last].astype(np.int32)
    checked = np.repeat(np.clip(crowd.by_task(own) - 1, 0, 1).astype(np.float32), crowd.task_sizes)
    votes = np.bincount(candidate, own)
    return _Chunk(crowd, candidate, before[crowd.task_start], crowd.label[is_last], votes, checked)


def _evidence(chunk: _Chunk, model: _Model) -> Floats:
    """(n_candidates,) log-likelihoods, less that of a class that nobody gave."""
    own = model.weight * logit(model.accuracy)
    logs = np.bincount(chunk.candidate, own[chunk.crowd.worker])
    logs -= chunk.votes * logit(model.shares)[chunk.label]
    return np.maximum(logs, chunk.votes * np.log(_LEAST_ODDS))


def _chances(chunk: _Chunk, logs: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """(each candidate's probability; by task, that of any other class over its prior)"""
    first, sizes, own = chunk.start[:-1], np.diff(chunk.start), prior[chunk.label]
    top = np.maximum.reduceat(logs, first)
    odds, rest = own * np.exp(logs - np.repeat(top, sizes)), np.exp(-top)
    total = np.add.reduceat(odds, first) + rest * np.maximum(1 - np.add.reduceat(own, first), 0)
    return odds / np.repeat(total, sizes), rest / total


def _record(chunk: _Chunk, model: _Model) -> Floats:
    """(2, n_workers) the checked answers that are expected to be right, and all of them."""
    right = _chances(chunk, _evidence(chunk, model), model.shares)[0][chunk.candidate]
    return np.array([chunk.crowd.by_worker(x) for x in (chunk.checked * right, chunk.checked)])


def _expected_errors(chunk: _Chunk, model: _Model) -> float:
    chances = _chances(chunk, _evidence(chunk, model), model.shares)[0]
    best = np.maximum.reduceat(chances, chunk.start[:-1])
    return float((1 - best) @ chunk.checked[chunk.crowd.task_start[:-1]])


def _posterior(chunk: _Chunk, model: _Model, tempering: Tempering, share: float) -> Floats:
    own, rest = _tempered(chunk, model, tempering, share)
    posterior = np.outer(rest, model.shares)
    posterior[owners(chunk.start), chunk.label] = own
    return posterior


def _compact(crowd: Crowd, model: _Model, tempering: Tempering, share: float) -> Compact:
    chunk = _candidates(crowd, model.weight)
    own, rest = _tempered(chunk, model, tempering, share)
    return Compact(Given(chunk.start, chunk.label), own, rest, model.shares)


def _tempered(
    chunk: _Chunk, model: _Model, tempering: Tempering, share: float
) -> tuple[Floats, Floats]:
    """As `_chances`. Only the evidence beyond that of one answer is tempered, as here a prior of 1/K
    is no guess."""
    crowd, logs, task = chunk.crowd, _evidence(chunk, model), owners(chunk.start)
    power = tempering._replace(power=1).powers(crowd, model.accuracy, model.weight)[task]
    base = -np.log(model.shares)[chunk.label]
    tempered = np.where(logs > base, base + tempering.power * power * (logs - base), logs)
    (own, rest), (free, free_rest) = (_chances(chunk, x, model.shares) for x in (tempered, logs))
    free_share = np.where(crowd.task_sizes > 1, share, 1.0)  # a lone answer is not tempered
    return own + free_share[task] * (free - own), rest + free_share * (free_rest - rest)
