"""Equal orders that are no sign of skill, as when several workers leave a prefilled order as it was."""

from __future__ import annotations

import numpy as np

from ..._structured.weights import Compared
from .merge import SOUND
from .orders import order_keys


def without_copying(chunk: Compared) -> Compared:
    """With equal orders as far apart as their agreement with the task's other answers implies.

    Two independent answers with the tau t to the others, who have the tau r among themselves, have the
    tau t^2 / r. So equal orders that are nearer to the others than those are to each other stay at 0.
    It holds as far as the others agree, and as far as equal orders would be rare among them.
    """
    crowd, first, second = chunk[:3]
    key = order_keys(crowd.values) + crowd.task.astype(np.uint64)
    if not (equal := key[first] == key[second]).any():
        return chunk
    group = np.unique(key, return_inverse=True)[1]
    a, b, own = group[first], group[second], group[first[equal]]
    task = crowd.task[first]
    outward, among = [], []  # the sums of tau, and the numbers of pairs
    for term in (~equal * (1 - 2 * chunk.distance), ~equal * 1.0):
        outward.append(sum(np.bincount(end, term, crowd.n_answers)[own] for end in (a, b)))
        among.append(np.bincount(task, term)[task[equal]] - outward[-1])
    t, r = (np.clip(total / np.maximum(n, 1), 0, 1) for total, n in (outward, among))
    size = crowd.values.sizes[first[equal]]
    rare = 1 - ((1 + r) / 2) ** (size * (size - 1) / 2)
    apart = np.maximum(1 - t**2 / np.maximum(r, 1e-9), 0) / 2
    distance = chunk.distance.copy()
    distance[equal] = apart * rare * np.minimum(r / SOUND, 1)
    return chunk._replace(distance=distance)
