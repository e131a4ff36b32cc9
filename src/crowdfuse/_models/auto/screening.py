"""Workers whose answers would mislead any model that takes workers to be independent."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._crowd import Crowd
from ..._engine import Engine
from ..._groups import offsets, owners
from ..._lazy import sparse
from ..._types import Array, Floats, Mask
from ..keyed_random import answer_keys
from ..worker_pairs import pair_counts
from .members import one_coin

_SURPRISE = np.log(100)  # how unlikely a run of equal answers must be to count
_ALIKE = 0.95  # of shared answers that are equal, between two workers of a bloc
_MOST_BLOCS = 16  # the largest, that are examined
_PAIRS_PER_ANSWER, _PAIRS_ALWAYS = 16, 2**24


def screened(crowd: Crowd, engine: Engine) -> tuple[Crowd, Array]:
    """The crowd without such workers, and for each worker the reason or ""."""
    plain = as_single_label(crowd)
    constant = constant_workers(plain)
    copying = copying_workers(plain, constant, engine)
    crowd, random = without(crowd, constant | copying), np.zeros(crowd.n_workers, bool)
    if not crowd.multi_label and crowd.n_classes > 1:  # mljmf gives them no weight by itself
        random = random_workers(crowd, engine)
    return without(crowd, random), np.select(
        [constant, copying, random], ["constant", "copying", "random"], ""
    )


def as_single_label(crowd: Crowd) -> Crowd:
    """Each distinct set of votes as a class."""
    if not crowd.multi_label:
        return crowd
    patterns, label = np.unique(answer_keys(crowd), return_inverse=True)
    return Crowd(
        crowd.n_workers, len(patterns), crowd.task_start, crowd.worker, label.astype(np.int32)
    )


def constant_workers(crowd: Crowd) -> Mask:
    """Those who always give one label, on tasks where others who vary often give another."""
    usual = np.zeros(crowd.n_workers, np.int32)
    usual[crowd.worker] = crowd.label
    varies = crowd.by_worker(crowd.label != usual[crowd.worker]) > 0
    if not varies.any():
        return varies
    n_same, n_others = _company(crowd, varies[crowd.worker])
    surprise = crowd.by_worker(np.log((n_others + 0.5) / (n_same + 0.5)))
    return ~varies & (surprise > _SURPRISE) & (crowd.worker_sizes >= 8)


def copying_workers(crowd: Crowd, ignored: Mask, engine: Engine) -> Mask:
    """Members of a bloc that answers alike, and that outsiders agree with less than with each other.

    Good workers also answer alike, but outsiders agree with them more than with each other. Smaller
    blocs are judged first, so of two that contradict each other the larger stays.
    """
    copying = np.zeros(crowd.n_workers, bool)
    for bloc in _blocs(crowd, ignored, engine):
        inside = bloc[crowd.worker]
        outside = ~(bloc | ignored | copying)[crowd.worker]
        n_same, n_others = _company(crowd, outside)
        theirs, others = (
            _kappa(crowd, part, outside, n_same, n_others) for part in (inside, outside)
        )
        if crowd.gold is not None and (known := inside & (crowd.gold[crowd.task] >= 0)).sum() >= 8:
            copying |= bloc & ((crowd.gold[crowd.task] == crowd.label)[known].mean() < 0.5)
        elif others[0] > 2 * others[1] and others[0] / 2 - theirs[0] > 2 * theirs[1]:
            copying |= bloc
    return copying


def random_workers(crowd: Crowd, engine: Engine) -> Mask:
    """Those with answers enough to show that they match the others no better than chance.

    A few are harmless, so this finds none unless they gave a third of the answers. The noise in the
    weights of so many adds up.
    """
    k, n = crowd.n_classes, np.maximum(crowd.worker_sizes, 1)
    proba, skill = (fit := one_coin(crowd, engine)).proba, fit.skill
    own = proba[crowd.task, crowd.label]
    own = own / np.maximum(own + (1 - own) * (skill / (1 - skill) * (k - 1))[crowd.worker], 1e-300)
    lift = (
        own - proba.mean(axis=0)[crowd.label]
    )  # the others' belief in the answer, beyond its base rate
    mean = crowd.by_worker(lift) / n
    error = np.sqrt(np.maximum(crowd.by_worker(lift**2) / n - mean**2, 0) / n)
    useful = np.maximum(mean - 2 * error, 0) * n
    typical = useful @ mean / max(useful.sum(), 1e-9)
    random = (n >= 50) & (np.abs(mean) < 3 * error) & (np.abs(mean) + error < typical / 2)
    theirs = random[crowd.worker]
    if theirs.mean() < 1 / 3:
        return np.zeros_like(random)
    # Workers who agree with each other are no spammers: they may be the ones who are right.
    kappa, spread = _kappa(crowd, theirs, theirs, *_company(crowd, theirs))
    return random & (kappa < max(spread, 0.01))


def without(crowd: Crowd, workers: Mask) -> Crowd:
    """Without these workers' answers, except on tasks that have no others."""
    if not workers.any():
        return crowd
    keep = ~workers[crowd.worker]
    keep |= (crowd.by_task(keep) == 0)[crowd.task]
    if crowd.vote_start is None or crowd.vote is None:
        return crowd.answers_where(keep)[0]
    entries = keep[owners(crowd.vote_start)]
    return replace(
        crowd,
        task_start=offsets(keep)[crowd.task_start],
        worker=crowd.worker[keep],
        label=crowd.label[entries],
        vote_start=offsets(np.diff(crowd.vote_start)[keep]),
        vote=crowd.vote[entries],
    )


def _company(crowd: Crowd, counted: Array) -> tuple[Floats, Floats]:
    """Per answer: the other counted answers on its task that equal it, and all of them."""
    entry = crowd.task * np.int64(crowd.n_classes) + crowd.label
    if crowd.n_tasks * crowd.n_classes > 8 * len(entry):
        entry = np.unique(entry, return_inverse=True)[1]
    return np.bincount(entry, counted)[entry] - counted, crowd.by_task(counted)[
        crowd.task
    ] - counted


def _kappa(
    crowd: Crowd, part: Mask, outside: Mask, n_same: Floats, n_others: Floats
) -> tuple[float, float]:
    """How far beyond chance some answers agree with the outsiders', and a standard error."""
    part = part & (n_others > 0)
    if not part.any():
        return 0.0, np.inf
    mine, theirs = (np.bincount(crowd.label, x, crowd.n_classes) / x.sum() for x in (part, outside))
    chance, n_tasks = min(mine @ theirs, 0.99), np.count_nonzero(crowd.by_task(part))
    agreement = (n_same[part] / n_others[part]).mean()
    return (agreement - chance) / (1 - chance), np.sqrt(chance / (1 - chance) / n_tasks)


def _blocs(crowd: Crowd, ignored: Mask, engine: Engine) -> list[Mask]:
    from scipy.sparse.csgraph import connected_components

    keep = ~ignored[crowd.worker]
    cost = np.cumsum(np.bincount(crowd.task_sizes, np.minimum(crowd.task_sizes, 1000.0) ** 2))
    if crowd.n_workers**2 > (budget := max(_PAIRS_PER_ANSWER * crowd.n_answers, _PAIRS_ALWAYS)):
        keep &= (cost[crowd.task_sizes] <= budget)[crowd.task]  # the least crowded tasks
    if not keep.any():
        return []
    shared, agreed = pair_counts(crowd.answers_where(keep)[0], engine)
    usual = min((agreed.sum() + 1) / (shared.data.sum() + 2), 0.75)  # a large bloc raises it
    alike = (agreed >= _ALIKE * shared.data) & (agreed * np.log(_ALIKE / usual) > _SURPRISE)
    first = owners(shared.indptr)
    graph = sparse.csr_array(
        (np.ones(alike.sum()), (first[alike], shared.indices[alike])), shared.shape
    )
    group = connected_components(graph, directed=False)[1]
    sizes, activity = np.bincount(group), np.bincount(group, crowd.worker_sizes)
    largest = np.lexsort((activity, sizes))[-_MOST_BLOCS:]
    return [group == g for g in largest if sizes[g] > 1]
