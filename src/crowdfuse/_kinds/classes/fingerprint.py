"""Recognising answers and batches, whatever the order of the rows and the format of the file.

Model files keep these hashes, so the way they are made must never change.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.groups import mix, owners
from ..._base.lazy import pa
from ..._base.memory import require_memory
from ..._base.types import Array, Codes, Mask
from ..._data.answers import Answers
from ..._data.columns import as_text, folded, text_keys
from ..._data.partitioned import AnyAnswers

_SAMPLE = 128  # hashes kept of a batch
_LEAST_SHARED = 20  # of them, to speak of an overlap
# Where ids are used again for new tasks, many answers are equal by chance, so nearly all must be.
_OVERLAP = 0.95


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Made from a 64-bit hash of each answer's task, worker and labels."""

    n_answers: int
    total: int  # of the hashes, modulo 2^64
    sample: Array  # the smallest hashes, in order: a bottom-k sketch

    def matches(self, other: Fingerprint) -> bool:
        return (self.n_answers, self.total) == (other.n_answers, other.total)

    def overlaps(self, other: Fingerprint) -> bool:
        """Whether one batch seems to lie within the other."""
        both = self.sample, other.sample
        reach = min(sample[-1] for sample in both)  # up to here, both samples are complete
        n_shared = len(np.intersect1d(*both))
        fewer = min(np.count_nonzero(sample <= reach) for sample in both)
        return bool(n_shared >= max(_LEAST_SHARED, _OVERLAP * fewer))


class Hashed(NamedTuple):
    """A batch with a row per answer, in the order of `key`."""

    key: Array  # uint64, distinct: of the task and the worker
    said: Array  # uint32: of the labels
    task: Array  # uint32: of the task
    worker: Codes
    label: Codes  # 0 for a set of labels
    lowest: Array  # of the fingerprint's hashes, in order; far more than its sample
    fingerprint: Fingerprint

    def contains(self, other: Fingerprint) -> bool:
        """Whether that batch seems to lie within this one."""
        sample = other.sample
        if len(self.lowest) < len(self.key):
            sample = sample[sample <= self.lowest[-1]]
        enough = max(min(_LEAST_SHARED, other.n_answers), _OVERLAP * len(sample))
        return bool(np.count_nonzero(places(sample, self.lowest)[1]) >= enough)


def hashed(answers: AnyAnswers) -> Hashed:
    require_memory(8 * answers.n_answers, "a model of these answers", "give them in batches")
    names = _hashes(answers.worker_ids), _hashes(folded(answers._class_ids))
    whole, key, said, task, worker, label = map(np.concatenate, answers._total(_of_part, *names))
    total, n_lowest = int(whole.sum()), min(_SAMPLE**2, len(whole))
    whole.partition(n_lowest - 1)
    lowest = np.sort(whole[:n_lowest])
    del whole
    mark = Fingerprint(len(key), total, np.unique(lowest[:_SAMPLE]))
    order = np.argsort(key)
    return Hashed(key[order], said[order], task[order], worker[order], label[order], lowest, mark)


def task_keys(answers: AnyAnswers, tasks: Mask) -> Array:
    """A hash of each of these tasks' ids."""
    return _one_way(_hashes(answers._answered_ids.filter(pa.array(tasks))))


def places(keys: Array, within: Array) -> tuple[Array, Mask]:
    """(where each key stands in the sorted `within`, whether it is there at all)"""
    place = np.searchsorted(within[:-1], keys)
    return place, within[place] == keys


def _of_part(answers: Answers, workers: Array, classes: Array) -> tuple[list[Array], ...]:
    crowd = answers._crowd
    values, label, said = crowd.values, crowd.label, classes[crowd.label]
    if "vote" in values.fields:  # a rejection may be written out or implied
        said = said * (values["vote"] > 0)
    if values.start is not None:
        items, said, label = said, np.zeros(crowd.n_answers, np.uint64), np.zeros_like(crowd.worker)
        np.add.at(said, owners(values.start), items)
    task, worker, said = (
        _hashes(answers._answered_ids)[crowd.task],
        workers[crowd.worker],
        mix(said),
    )
    whole, key = mix(task + mix(worker + said)), _one_way(task + mix(worker))
    return (
        [whole],
        [key],
        [said.astype(np.uint32)],
        [task.astype(np.uint32)],
        [crowd.worker],
        [label],
    )


def _one_way(keys: Array) -> Array:
    """`mix` alone can be undone, which would give a short id back."""
    return mix(keys) ^ keys


def _hashes(names: pa.Array) -> Array:
    return mix(text_keys(as_text(names))[0].view(np.uint64))
