"""How often each two workers agree."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._chunks import Tally
from .._crowd import Crowd
from .._engine import Engine
from .._groups import owners
from .._lazy import sparse
from .._memory import require_memory
from .._spread import AnyCrowd, WorkerGroup
from .._types import Array, Floats
from .._votes import class_places, company, largest_within
from .keyed_random import mix, structure_keys

_CROWDED, _PANEL = 1000, 200  # answers on a task
_ALIKE = 0.95  # of shared answers that are equal
_SURPRISE = np.log(100)  # how unlikely so many equal answers must be
_PAIRS_PER_ANSWER, _PAIRS_ALWAYS = 16, 2**24


class Pairs(NamedTuple):
    """Each pair stands in both orders."""

    first: Array
    second: Array
    shared: Floats  # tasks
    agreed: Floats


def worker_agreement(crowd: Crowd) -> Any:
    """Sparse (n_workers, n_workers): the share of shared tasks with equal answers, for distinct
    workers who share any. Its zeros are stored.

    Pairs grow with the square of a task's answers, so a task with over 1,000 counts as separate
    panels of about 200.
    """
    m, panel = crowd.n_workers, _panels(crowd)
    n_pairs = min(float((np.bincount(panel).astype(float) ** 2).sum()), float(m) ** 2)
    require_memory(
        6 * n_pairs, f"comparing {n_pairs:,.0f} pairs of workers", "use --method one-coin"
    )
    first, second, shared, agreed = _pairs(_meetings(crowd, panel), 0)
    return sparse.csr_array((agreed / shared, (first, second)), (m, m))


def alike_pairs(crowd: AnyCrowd, engine: Engine) -> Pairs:
    """Workers who agree on 95% of their shared tasks, and on too many for it to be luck."""
    sizes = crowd.total(_size_tally)
    few = crowd.n_workers**2 <= _PAIRS_ALWAYS
    budget = max(_PAIRS_PER_ANSWER * crowd.n_answers, _PAIRS_ALWAYS)
    largest = min(largest_within(sizes, sizes.keys**2.0, np.inf if few else budget), _CROWDED)
    if largest < sizes.keys.max(initial=0):
        crowd = crowd.changed(_without_crowded, largest)
    found = [Pairs(*np.empty((2, 0), int), *np.empty((2, 0)))]
    if crowd.n_answers:
        agreed, shared = crowd.total(_agreeing_pairs)
        usual = min((agreed + 1) / (shared + 2), 0.75)  # a large bloc raises it
        least = _SURPRISE / np.log(_ALIKE / usual)
        if few:
            found.append(_pairs(crowd.total(_meetings), 0, least))
        else:
            found += engine.worker_groups(crowd).results(_alike_in_group, least)
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))


def _size_tally(crowd: Crowd) -> Tally:
    return crowd.size_tally


def _without_crowded(crowd: Crowd, largest: int) -> Crowd:
    return crowd.take(np.flatnonzero(crowd.task_sizes <= largest))


def _agreeing_pairs(crowd: Crowd) -> tuple[float, float]:
    n_same, n_others = company(crowd, np.ones(crowd.n_answers))
    return n_same.sum(), n_others.sum()


def _alike_in_group(group: WorkerGroup, least: float) -> Pairs:
    return _pairs(_meetings(group.crowd, None, group.workers), group.workers.start, least)


def _meetings(crowd: Crowd, place: Array | None = None, workers: slice = slice(None)) -> Any:
    """Sparse (workers, n_workers): the places that two share, plus i times those they agree at."""
    place = crowd.task if place is None else place
    choice = class_places(place, crowd.label, crowd.n_classes)
    n_places, m = place.max(initial=0) + 1, crowd.n_workers
    first, stop, _ = workers.indices(m)
    own = np.flatnonzero((crowd.worker >= first) & (crowd.worker < stop))
    rows, width = np.append(place, n_places + choice), n_places + choice.max(initial=0) + 1
    present = sparse.csr_array((np.ones(len(rows)), (rows, np.tile(crowd.worker, 2))), (width, m))
    theirs = np.tile(crowd.worker[own] - first, 2), np.append(place[own], n_places + choice[own])
    return sparse.csr_array((np.repeat([1, 1j], len(own)), theirs), (stop - first, width)) @ present


def _pairs(meetings: Any, first_worker: int, least: float | None = None) -> Pairs:
    """All pairs of distinct workers, or those who are alike on more than `least` tasks."""
    shared, agreed = meetings.data.real, meetings.data.imag
    first = owners(meetings.indptr) + first_worker
    keep = first != meetings.indices
    if least is not None:
        keep &= (agreed > least) & (agreed >= _ALIKE * shared)
    return Pairs(first[keep], meetings.indices[keep], shared[keep], agreed[keep])


def _panels(crowd: Crowd) -> Array:
    if crowd.task_sizes.max() <= _CROWDED:
        return crowd.task
    n_panels = np.where(crowd.task_sizes > _CROWDED, crowd.task_sizes // _PANEL, 1)
    task_key, worker_key = structure_keys(crowd)
    draw = mix(task_key[crowd.task] + worker_key[crowd.worker])
    rank = np.empty(crowd.n_answers, np.int64)
    rank[np.lexsort((draw, crowd.task))] = np.arange(crowd.n_answers)
    return (np.cumsum(n_panels) - n_panels)[crowd.task] + rank % n_panels[crowd.task]
