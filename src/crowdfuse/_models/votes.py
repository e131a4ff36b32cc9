"""Counting votes."""

import numpy as np

from .._crowd import Crowd
from .._groups import owners
from .._memory import require_memory
from .._types import Floats, Mask


def vote_counts(crowd: Crowd, weight: Floats | None = None, vote: int = 1) -> Floats:
    """(n_tasks, n_classes) ticks, or with vote=-1 explicit rejections, weighted per answer."""
    shape = (crowd.n_tasks, crowd.n_classes)
    require_memory(
        3 * shape[0] * shape[1],
        f"a table of {shape[0]:,} tasks by {shape[1]:,} classes",
        "check that the label column holds labels, or aggregate the tasks in parts",
    )
    task, label = crowd.task, crowd.label
    if crowd.vote_start is not None:
        chosen = crowd.vote == vote
        answer = owners(crowd.vote_start)[chosen]
        task, label = task[answer], label[chosen]
        weight = None if weight is None else weight[answer]
    cell = task * np.int64(crowd.n_classes) + label
    return np.bincount(cell, weight, shape[0] * shape[1]).reshape(shape).astype(float, copy=False)


def vote_shares(crowd: Crowd) -> Floats:
    """(n_tasks, n_classes) ticks per answer.

    An unknown vote counts as half a tick, except on a label that nobody voted on, which gets 0.
    """
    ticks = vote_counts(crowd)
    if crowd.multi_label and not crowd.unticked:
        cast = ticks + vote_counts(crowd, vote=-1)
        ticks += np.where(cast > 0, (crowd.task_sizes[:, None] - cast) / 2, 0)
    ticks /= crowd.task_sizes[:, None]
    return ticks


def set_agreement(crowd: Crowd, chosen: Mask) -> Floats:
    """(n_workers,) F1 of each worker's ticks against the chosen label sets; 1 if both are empty."""
    vote_start, vote = crowd.votes
    answer = owners(vote_start)[vote > 0]
    hits = chosen[crowd.task[answer], crowd.label[vote > 0]]
    both = np.bincount(crowd.worker[answer], hits, crowd.n_workers)
    given = np.bincount(crowd.worker[answer], minlength=crowd.n_workers)
    either = given + crowd.by_worker(chosen.sum(axis=1)[crowd.task])
    return np.divide(2 * both, either, out=np.ones(crowd.n_workers), where=either > 0)
