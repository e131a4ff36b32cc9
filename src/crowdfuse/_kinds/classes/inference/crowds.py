"""How labels and sets of labels lie in a `Crowd`.

A single-label answer is one item with a `label`. Where answers are probabilities, that is the likeliest
of a row of `proba` (float32). A multi-label answer has an item, with a `label`
and a `vote` (int8: 1 ticked, -1 rejected), for each label that it mentions.

Gold is (n_tasks,) classes, or (n_tasks, n_classes) of 0 and 1, with NO_GOLD where it is unknown.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...._base.groups import offsets, owners, taken
from ...._base.types import Array, Codes, Floats, Mask, Offsets
from ...._core.chunks import PerTask
from ...._core.crowd import NO_GOLD, AnyCrowd, Crowd, Values, joined
from ...._core.estimator import Method


def label_crowd(
    n_workers: int, n_classes: int, task_start: Offsets, worker: Codes, label: Codes, **more: Any
) -> Crowd:
    return Crowd(
        "label", n_workers, task_start, worker, Values({"label": label}), n_classes, **more
    )


def is_multi_label(crowd: AnyCrowd) -> bool:
    return crowd.kind == "labels"


def votes_of(crowd: Crowd) -> tuple[Offsets, Array]:
    """(each answer's first vote, the votes), reading a single-label answer as one tick."""
    if crowd.values.start is None:
        return np.arange(crowd.n_answers + 1), np.ones(crowd.n_answers, np.int8)
    return crowd.values.start, crowd.values["vote"]


def listed_votes(crowd: Crowd, vote: int | None = None) -> tuple[Offsets, Codes, Codes]:
    """(each task's first, worker, label) of the votes that answers list, or only of those equal to `vote`."""
    if crowd.values.start is None:
        return crowd.task_start, crowd.worker, crowd.label
    start, votes = votes_of(crowd)
    worker, start = taken(crowd.worker, owners(start)), start[crowd.task_start]
    if vote is None or (chosen := votes == vote).all():
        return start, worker, crowd.label
    return offsets(chosen)[start], worker[chosen], crowd.label[chosen]


def rejects_explicitly(crowd: AnyCrowd) -> bool:
    """Whether only a rejection is a vote against a label, and a missing tick is none."""
    return not crowd.unticked and crowd.total(_n_rejections) > 0


def _n_rejections(crowd: Crowd) -> int:
    return int(np.count_nonzero(votes_of(crowd)[1] < 0))


def gold_of(crowd: Crowd) -> Array:
    """A copy of the gold to write to, all NO_GOLD if there is none."""
    if crowd.gold is not None:
        return crowd.gold.copy()
    if is_multi_label(crowd):
        return np.full((crowd.n_tasks, crowd.n_classes), NO_GOLD, np.int8)
    return np.full(crowd.n_tasks, NO_GOLD, np.int32)


def with_gold_rows(crowd: Crowd, proba: Floats) -> Floats:
    """`proba`, with certainty written into the rows of gold tasks."""
    if crowd.gold is not None:
        known = crowd.gold != NO_GOLD
        truth = crowd.gold[known]
        proba[known] = (
            truth if is_multi_label(crowd) else truth[:, None] == np.arange(crowd.n_classes)
        )
    return proba


def recoded(crowd: Crowd, new_code: Codes, n_classes: int) -> Crowd:
    """With class i as new_code[i], among `n_classes`."""
    gold = crowd.gold
    if gold is not None and is_multi_label(crowd):
        gold = np.repeat(np.minimum(gold[:, :1], 0), n_classes, axis=1)
        gold[:, new_code] = crowd.gold
    elif gold is not None:
        gold = np.append(new_code, NO_GOLD).astype(np.int32)[gold]
    values = crowd.values.with_fields(label=new_code.take(crowd.label))
    if "proba" in values.fields:
        proba = np.zeros((crowd.n_answers, n_classes), np.float32)
        proba[:, new_code] = values["proba"]
        values = values.with_fields(proba=proba)
    return replace(crowd, n_classes=n_classes, values=values, gold=gold)


@dataclass(kw_only=True, eq=False, repr=False)
class ClassMethod(Method):
    _kinds = ("label", "labels")


def gathered(crowd: AnyCrowd, tasks: PerTask) -> Crowd:
    """The tasks that a mask chooses, with their gold and without side data."""
    parts = crowd.total(_taken, tasks)
    if parts[0].gold is None:
        return joined(parts)
    return replace(joined(parts), gold=np.concatenate([part.gold for part in parts]))


def _taken(crowd: Crowd, tasks: Mask) -> list[Crowd]:
    return [replace(crowd, side=None).take(np.flatnonzero(tasks))]
