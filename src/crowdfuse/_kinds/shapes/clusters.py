"""Which marks of different workers mean the same object."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.backend import kernels
from ..._base.groups import group_by, mix, offsets, owners, take_groups
from ..._base.types import Array, Floats, Mask
from ..._core.crowd import Crowd
from .geometry import Lists, answer_keys, matched
from .radius import Radius, zoomed

_LEAST_IOU = 0.3
_PULL = 0.1  # a cluster's gain for the log of its size
_OTHER_CLASS = 0.8  # of the gain


class Clusters(NamedTuple):
    """A chunk with its marks grouped. A cluster has at most one mark of an answer."""

    crowd: Crowd
    radius: float
    zoom: Floats  # (n_tasks,) by which the crowd's coordinates were divided
    answer: Array  # (n_marks,)
    cluster: Array  # (n_marks,)
    voice: Floats  # (n_marks,) 1, or its share of the one voice that copies have
    task: Array  # (n_clusters,) sorted
    size: Array  # (n_clusters,)
    witnesses: Floats  # (n_clusters,) the sum of its marks' voices
    mean: Floats  # (n_clusters, 4 or 2)
    real: Floats  # (n_clusters,) the chance that it is an object

    def by_cluster(self, values: Array) -> Floats:
        return np.bincount(self.cluster, values, len(self.size)).astype(float, copy=False)

    def by_answer(self, values: Array) -> Floats:
        return np.bincount(self.answer, values, self.crowd.n_answers).astype(float, copy=False)

    def by_task(self, values: Array) -> Floats:
        """Sums of one value per cluster."""
        return np.bincount(self.task, values, self.crowd.n_tasks).astype(float, copy=False)

    def by_worker(self, values: Array) -> Floats:
        """Sums of one value per mark."""
        return self.crowd.by_worker(self.by_answer(values))


def clustered(crowd: Crowd, within: Radius) -> Clusters:
    """Each task's answers join in turn, the fullest first, by matching their marks to the clusters'
    means. In a second pass each leaves and joins again."""
    (crowd, zoom), radius = zoomed(crowd, within), within.usual
    marks, start = Lists.of(crowd.values), crowd.values.start
    assert start is not None
    order = np.lexsort((answer_keys(crowd), -crowd.values.sizes, crowd.task))
    turn = (np.arange(crowd.n_answers) - crowd.task_start[crowd.task]).astype(np.int32)
    turn_start, by_turn = group_by(turn, int(crowd.task_sizes.max()))
    turns = np.split(order[by_turn], turn_start[1:-1])

    first = 2 * start[crowd.task_start[:-1]]  # each pass may open a cluster for every mark
    stop, n = first.copy(), 2 * len(marks.place)
    mean, label = np.zeros((n, marks.place.shape[1])), np.zeros(n, np.int32)
    size, bonus = np.zeros(n), np.full(n, -1.0)
    cluster = np.empty(len(marks.place), np.int64)
    task: Array

    def count(own: Array, rows: Array, sign: float) -> None:
        kernels.join_clusters(own, rows, marks.place, sign, _PULL, size, mean, bonus)

    for again in (False, True):
        for answers in turns:
            task, rows = crowd.task[answers], take_groups(start, answers)[1]
            if again:
                count(cluster.take(rows), rows, -1.0)
            known = Lists(mean, label, first[task], stop[task])
            least = 0.0 if radius else _LEAST_IOU
            found = matched(known, marks.take(answers), radius, least, _OTHER_CLASS, bonus)
            own, alone = found.partner, np.flatnonzero(found.partner < 0)
            n_new = np.diff(np.searchsorted(alone, found.start))
            own[alone] = np.arange(len(alone)) + np.repeat(stop[task] - offsets(n_new)[:-1], n_new)
            stop[task] += n_new
            label[own[alone]], cluster[rows] = marks.label[rows[alone]], own
            count(own, rows, 1.0)

    used = np.flatnonzero(size)
    code = np.cumsum(size > 0) - 1
    task = np.searchsorted(first, used, "right") - 1
    cluster = code[cluster]
    voice = _voices(
        marks.place, cluster, (size[used] > 1) & (2 * size[used] < crowd.task_sizes[task])
    )
    witnesses = np.bincount(cluster, voice, len(used)).round()
    # Two answers cannot tell misses from false marks, and misses are the commoner.
    real = np.where(witnesses > 1, 0.95, np.where(crowd.task_sizes[task] > 2, 0.4, 0.7))
    return Clusters(
        crowd,
        radius,
        zoom,
        owners(start).astype(np.intp),
        cluster,
        voice,
        task,
        size[used],
        witnesses,
        mean[used],
        real,
    )


def _voices(place: Floats, cluster: Array, minority: Mask) -> Floats:
    """(n_marks,) exact copies come from one suggestion, and so share one voice.

    That holds in the clusters of a minority. A suggestion that half the answers kept has passed review.
    """
    voice, rows = np.ones(len(cluster)), np.flatnonzero(minority[cluster])
    key = mix(cluster[rows].astype(np.uint64))
    for field in place[rows].T:
        key = mix(key + (field + 0.0).view(np.uint64))
    _, same, copies = np.unique(key, return_inverse=True, return_counts=True)
    voice[rows] = 1 / copies[same]
    return voice
