"""Plain and weighted votes."""

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector
from .segments import cells, owners


def add_votes(
    task_start: Offsets, worker: Codes, label: Codes, weight: Vector, scores: Out[Matrix]
) -> None:
    entry = owners(task_start) * scores.shape[1] + label
    scores += np.bincount(entry, weight[worker], scores.size).reshape(scores.shape)


def vote_agreement(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    weight: Vector,
    gold: Codes,
    scores: Out[Vector],
    agreement: Out[Vector],
) -> None:
    task, first = owners(task_start), task_start[:-1]
    entry = cells(task, label, len(scores))
    score = np.bincount(entry, weight[worker])[entry]
    behind = score < np.maximum.reduceat(score, first)[task] * (1 - 1e-12)
    best = np.minimum.reduceat(np.where(behind, len(scores), label), first)
    if len(gold):
        best = np.where(gold >= 0, gold, best)
    agreement += np.bincount(worker, label == best[task], len(agreement))


def choose_classes(proba: Matrix, tolerance: float, best: Out[Codes], n_tied: Out[Codes]) -> None:
    near = proba >= proba.max(axis=1, keepdims=True) - tolerance
    best[:], n_tied[:] = near.argmax(axis=1), near.sum(axis=1)


def largest_in_rows(proba: Matrix, place: Out[Codes], most: Out[Vector]) -> None:
    place[:] = proba.argmax(axis=1)
    most[:] = proba[np.arange(len(proba)), place]


def count_support(
    task_start: Offsets, label: Codes, chosen: Codes, votes: Out[Codes], support: Out[Codes]
) -> None:
    task, first = owners(task_start), task_start[:-1]
    support[:] = np.bincount(task, label == chosen[task], len(first))
    if len(votes):
        entry = cells(task, label, len(votes))
        support[np.maximum.reduceat(np.bincount(entry)[entry], first) > support] = -1


def pass_messages(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    gold: Codes,
    trust: Vector,
    scale: float,
    message: Out[Vector],
    new_trust: Out[Vector],
    score: Out[Vector],
) -> float:
    task, sign = owners(task_start), 2.0 * label - 1
    vote = sign * scale * (trust[worker] - message)
    score[:] = np.bincount(task, vote)
    says = score[task] - vote
    if len(gold):
        says = np.where(gold[task] < 0, says, 2.0 * gold[task] - 1)
    np.multiply(sign, says, out=message)
    new_trust += np.bincount(worker, message, len(trust))
    return float(says @ says)
