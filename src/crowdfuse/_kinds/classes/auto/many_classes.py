"""The worker model of `auto` where there are too many classes for confusion matrices.

A worker is right at their own accuracy, and else gives a label as often as the crowd does. Only the
classes that somebody gave on a task are told apart there, so a round's work does not grow with the classes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.groups import last_of_key, offsets, owners
from ...._base.types import Array, Codes, Floats, Offsets
from ...._core.crowd import Crowd
from ...._core.engine import Engine
from ...._core.partitioned import AnyCrowd
from ..inference.links import logit
from ..inference.rows import Compact, Given, is_wide
from ..inference.shrunk import shrunk_skill
from ..inference.votes import label_counts
from .confusions import Fit
from .tempering import Tempering, independence, tested_tasks

_ROUNDS, _SETTLED = 12, 1e-3
_CLASS_PRIOR = 10.0  # answers
_LEAST_ODDS = 1.01  # for an answer's own class: no worker counts against it


def fit_accuracies(crowd: AnyCrowd, engine: Engine, weight: Floats, tempering: Tempering) -> Fit:
    m, k, history = crowd.n_workers, crowd.n_classes, crowd.history
    chunks = engine.split(crowd, work=8 if is_wide(crowd) else 8 + k // 8, sums=2 * m).map(
        _candidates, weight
    )
    given = crowd.total(label_counts) + _CLASS_PRIOR + (0 if history is None else history.mass)
    model = _Model(np.full(m, 0.7), given / given.sum(), weight)
    for _ in engine.track(range(_ROUNDS), "auto", _ROUNDS):
        right, sizes = chunks.sum(_record, model)
        if history is not None:
            right, sizes = right + history.right, sizes + history.sizes
        old, model = model, model._replace(accuracy=shrunk_skill(right, sizes, k))
        if np.abs(model.accuracy - old.accuracy) @ sizes <= _SETTLED * sizes.sum():
            break
    share = 0.0
    if (weight == 1).all() and (sample := tested_tasks(crowd)):
        share = independence(sample, model.shares, model.answer)
    if is_wide(crowd):
        posterior = crowd.each(_compact, model, tempering, share)
    else:
        posterior = chunks.stack(_posterior, model, tempering, share)
    return Fit(posterior, model.accuracy, share, chunks.sum(_expected_errors, model))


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
