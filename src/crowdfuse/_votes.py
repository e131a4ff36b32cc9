"""Counting votes."""

from collections.abc import Iterator

import numpy as np

from ._backend import kernels
from ._crowd import Crowd
from ._engine import Chunks, Engine
from ._groups import group_by, owners
from ._memory import require_memory
from ._types import Array, Codes, Floats, Mask


def split_votes(crowd: Crowd, engine: Engine) -> Chunks[Crowd]:
    return engine.split(crowd, sums=crowd.n_workers)


def require_table(crowd: Crowd) -> None:
    """Refuse a crowd whose table of tasks by classes, and a copy, would not fit in memory."""
    require_memory(
        2 * crowd.n_tasks * crowd.n_classes,
        f"a table of {crowd.n_tasks:,} tasks by {crowd.n_classes:,} classes",
        "check that the label column holds labels, or aggregate the tasks in parts",
    )


def vote_counts(crowd: Crowd, weight: Floats | None = None, vote: int = 1) -> Floats:
    """(n_tasks, n_classes) ticks, or with vote=-1 explicit rejections, weighted by worker."""
    require_table(crowd)
    start, worker, label = crowd.task_start, crowd.worker, crowd.label
    if crowd.vote_start is not None:
        chosen = crowd.vote == vote
        start = np.append(0, np.cumsum(chosen))[crowd.vote_start[start]]
        worker, label = np.repeat(worker, np.diff(crowd.vote_start))[chosen], label[chosen]
    counts = np.zeros((crowd.n_tasks, crowd.n_classes))
    kernels.add_votes(
        start, worker, label, np.ones(crowd.n_workers) if weight is None else weight, counts
    )
    return counts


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


def weighted_shares(crowd: Crowd, weight: Floats) -> Floats:
    """Shares of a single-label vote; plain ones on a task whose workers have no weight at all."""
    scores = vote_counts(crowd, weight)
    totals = scores @ np.ones(crowd.n_classes)
    if (empty := totals == 0).any():
        scores[empty], totals[empty] = vote_shares(crowd)[empty], 1
    scores /= totals[:, None]
    return scores


def agreement(crowd: Crowd, weight: Floats) -> Floats:
    """(n_workers,) each worker's single-label answers that win the weighted vote, or match gold."""
    agreeing = np.zeros(crowd.n_workers)
    scratch = np.zeros(crowd.n_classes)
    kernels.vote_agreement(
        crowd.task_start, crowd.worker, crowd.label, weight, gold_codes(crowd), scratch, agreeing
    )
    return agreeing


def gold_codes(crowd: Crowd) -> Codes:
    """Single-label gold as kernels take it: empty if there is none."""
    return np.empty(0, np.int32) if crowd.gold is None else crowd.gold


def set_agreement(crowd: Crowd, chosen: Mask) -> Floats:
    """(n_workers,) F1 of each worker's ticks against the chosen label sets; 1 if both are empty."""
    vote_start, vote = crowd.votes
    answer = owners(vote_start)[vote > 0]
    hits = chosen[crowd.task[answer], crowd.label[vote > 0]]
    both = np.bincount(crowd.worker[answer], hits, crowd.n_workers)
    given = np.bincount(crowd.worker[answer], minlength=crowd.n_workers)
    either = given + crowd.by_worker(chosen.sum(axis=1)[crowd.task])
    return np.divide(2 * both, either, out=np.ones(crowd.n_workers), where=either > 0)


def binary_crowds(crowd: Crowd) -> Iterator[tuple[Crowd, Array | slice]]:
    """For each label its votes as classes 0 and 1, and the tasks that have any."""
    vote_start, vote = crowd.votes
    answer = owners(vote_start)
    start, order = group_by(crowd.label, crowd.n_classes)
    for label in range(crowd.n_classes):
        entries = order[start[label] : start[label + 1]]
        said = np.full(crowd.n_answers, 0 if crowd.unticked else -1, np.int32)
        said[answer[entries]] = vote[entries] > 0
        gold = None if crowd.gold is None else crowd.gold[:, label].astype(np.int32)
        binary = Crowd(
            crowd.n_workers, 2, crowd.task_start, crowd.worker, said, gold=gold, side=crowd.side
        )
        yield (binary, slice(None)) if crowd.unticked else binary.answers_where(said >= 0)
