"""The default for numbers, where the user named trusted workers or groups who err together."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..._base.errors import counted
from ..._base.types import Floats, Mask
from ..._core.crowd import AnyCrowd, Crowd, Values
from ..._core.engine import Engine
from ..._core.estimator import Estimate, Settings
from .default import fit_numbers


def fit_with_trust(crowd: AnyCrowd, engine: Engine, settings: Settings) -> Estimate:
    """A group gives its mean. The trusted decide their tasks, and correct the others as gold does."""
    crowd = crowd.changed(_pooled, list(settings.groups.values()))
    steps = [f"counted the workers of {name!r} as one" for name in settings.groups]
    if (trusted := settings.trusted) is None or trusted[crowd.worker_sizes > 0].all():
        estimate = fit_numbers(crowd, engine, settings.drawn_gold)
    else:
        estimate = fit_numbers(crowd.changed(_guided, trusted), engine, False)
        if not crowd.n_gold:
            estimate.picked, estimate.notes = "", estimate.notes[:1]
            estimate.description = estimate.description.replace("gold task", "trusted task")
        squares, freedom = crowd.total(_spread, estimate.posterior, trusted)
        spread = np.sqrt((squares + 2) / (freedom + 2))
        estimate.posterior = crowd.each(_decided, estimate.posterior, trusted, spread)
        estimate.skill[trusted] = estimate.skill.max()
        steps.append(f"believed {counted(int(trusted.sum()), 'trusted worker')}")
    for members in settings.groups.values():
        estimate.skill[members] = estimate.skill[members.argmax()]
    return replace(estimate, description="; ".join([estimate.description, *steps]))


def _means(crowd: Crowd, workers: Mask) -> tuple[Floats, Floats]:
    """(n_tasks,) each: the mean of their answers or NaN, and how many there are."""
    n = crowd.by_task(own := workers[crowd.worker])
    return crowd.by_task(own * crowd.values["value"]) / np.where(n, n, np.nan), n


def _pooled(crowd: Crowd, groups: Iterable[Mask]) -> Crowd:
    for members in groups:
        own = members[crowd.worker]
        value = np.where(own, _means(crowd, members)[0][crowd.task], crowd.values["value"])
        keep = ~own
        keep[np.flatnonzero(own)[np.unique(crowd.task[own], return_index=True)[1]]] = True
        worker = np.where(own, np.int32(members.argmax()), crowd.worker)
        crowd = replace(crowd, worker=worker, values=Values({"value": value})).answers_where(keep)[
            0
        ]
    return crowd


def _guided(crowd: Crowd, trusted: Mask) -> Crowd:
    """The other workers, with the trusted ones' mean as gold where both answered."""
    mean, n = _means(crowd, trusted)
    gold = np.where(n < crowd.task_sizes, mean, np.nan)
    gold = gold if crowd.gold is None else np.where(crowd.has_gold, crowd.gold, gold)
    return replace(crowd.without_workers(trusted), gold=gold)


def _spread(crowd: Crowd, posterior: Floats, trusted: Mask) -> Floats:
    """The trusted answers' squares around their tasks' means, in typical errors, and their freedom."""
    (mean, n), own = _means(crowd, trusted), trusted[crowd.worker]
    errors = ((crowd.values["value"] - mean[crowd.task]) / posterior[crowd.task, 2])[own]
    return np.array([errors @ errors, np.maximum(n - 1, 0).sum()])


def _decided(crowd: Crowd, posterior: Floats, trusted: Mask, spread: float) -> Floats:
    mean, n = _means(crowd, trusted)
    rows, own = posterior.copy(), n > 0
    rows[own, 0], rows[own, 1] = mean[own], spread * rows[own, 2] / np.sqrt(n[own])
    return rows
