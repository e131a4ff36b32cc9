"""Random gold that corrected an earlier batch, kept so that it corrects the next."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...._base.groups import offsets
from ...._base.types import Array, Codes, Floats, Mask
from ...._core.crowd import Crowd, joined
from ...._core.values import Values
from .crowds import gold_of, is_multi_label, recoded, votes_of


@dataclass(frozen=True, eq=False)
class Lesson:
    gold: Crowd  # the tasks with their ticks and their gold, and nothing else
    proba: Floats  # (n_tasks, n_classes) what was believed of them without the gold
    key: Array  # (n_tasks,) hashes of their ids
    origin: Codes  # (n_tasks,) the batch that brought each

    def take(self, tasks: Mask) -> Lesson | None:
        if not tasks.any():
            return None
        gold = self.gold.take(np.flatnonzero(tasks))
        return Lesson(gold, self.proba[tasks], self.key[tasks], self.origin[tasks])

    def recoded(self, worker: Codes, m: int, label: Codes, k: int) -> Lesson:
        gold = replace(recoded(self.gold, label, k), worker=worker[self.gold.worker], n_workers=m)
        proba = np.zeros((gold.n_tasks, k))
        np.add.at(proba.T, label, self.proba.T)
        return replace(self, gold=gold, proba=proba)

    def __add__(self, other: Lesson) -> Lesson:
        names = "proba", "key", "origin"
        rows = (np.concatenate([getattr(self, name), getattr(other, name)]) for name in names)
        return Lesson(together(self.gold, other.gold), *rows)


def bare(gold: Crowd) -> Crowd:
    """With only what a correction is fitted on."""
    start, vote = votes_of(gold)
    values = Values({"label": gold.label[vote > 0]})
    if is_multi_label(gold):
        values = Values({**values.fields, "vote": vote[vote > 0]}, offsets(vote > 0)[start])
    answers = gold.task_start, gold.worker, values
    return Crowd(gold.kind, gold.n_workers, *answers, gold.n_classes, gold=gold.gold)


def together(first: Crowd, second: Crowd) -> Crowd:
    """The tasks of both, with their gold. Either may have more workers."""
    return replace(
        joined([bare(first), bare(second)]),
        n_workers=max(first.n_workers, second.n_workers),
        gold=np.concatenate([gold_of(first), gold_of(second)]),
    )
