"""Random starts that follow the answers, not their order or their ids.

Each task and worker gets a key by hashing its neighbourhood in the graph of answers, and random
numbers are a function of key and seed. Shuffling rows or renaming ids then changes no start.
"""

import numpy as np

from ...._base.groups import mix
from ...._base.types import Array, Floats, Offsets
from ...._core.crowd import Crowd
from .crowds import votes_of


def answer_keys(crowd: Crowd) -> Array:
    """uint64 keys of what each answer says."""
    vote_start, vote = votes_of(crowd)
    return key_totals(
        vote_start,
        mix(np.arange(2 * crowd.n_classes, dtype=np.uint64)).take(2 * crowd.label + (vote > 0)),
    )


def key_totals(start: Offsets, keys: Array) -> Array:
    """The sum of each group's uint64 keys, which wraps around."""
    return np.diff(np.append(np.uint64(0), np.cumsum(keys))[start])


def structure_keys(crowd: Crowd) -> tuple[Array, Array]:
    """uint64 keys of the tasks and of the workers. Those that look alike share one."""
    first = worker_keys(crowd, np.zeros(crowd.n_workers, np.uint64))
    return task_keys(crowd, first), first + worker_keys(crowd, first)


def task_keys(crowd: Crowd, worker_key: Array) -> Array:
    keys = mix(answer_keys(crowd) + worker_key[crowd.worker])
    return np.add.reduceat(keys, crowd.task_start[:-1])


def worker_keys(crowd: Crowd, old: Array) -> Array:
    """One round of hashing. It adds up over tasks."""
    keys = np.zeros(crowd.n_workers, np.uint64)
    np.add.at(keys, crowd.worker, mix(answer_keys(crowd) + task_keys(crowd, old)[crowd.task]))
    return keys


def keyed_uniform(keys: Array, width: int, *seeds: int) -> Floats:
    """(*keys.shape, width) uniform numbers strictly between 0 and 1."""
    salt = np.random.SeedSequence(seeds).generate_state(width, np.uint64)
    return ((mix(keys[..., None] + salt) >> np.uint64(12)) + 0.5) / 2.0**52
