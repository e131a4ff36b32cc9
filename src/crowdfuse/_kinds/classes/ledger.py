"""A saved batch's answers, as hashes that ignore the order of the rows and as shares of its sums.

A cell is a worker and the label that they gave or, for label sets, a worker. Each answer stands for an
equal share of its cell's sums. So taking back a whole batch is exact, and so is every number of answers.

Model files keep the hashes, so the way they are made must never change.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._base.groups import mix, owners
from ..._base.lazy import pa, special
from ..._base.memory import require_memory
from ..._base.strings import as_text, text_keys
from ..._base.types import Array, Codes, Floats, Mask
from ..._data.answers import Answers, AnyAnswers
from ..._data.columns import folded
from .inference.history import History, TickSums

_FEW, _SHORT = 4, 20  # so few changes, among fewer shared answers than this, are corrections
_REUSED = 0.5  # of the changes that unrelated tasks would show
_BY_CHANCE = 0.3  # the probability from which it says nothing that every answer changed
_RENAMED = 1e-3  # the level of the test that the new labels follow from the old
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
    task = _hashes(answers._answered_ids)[crowd.task]
    worker = workers[crowd.worker]
    said = mix(said)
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


@dataclass(frozen=True, eq=False)
class Ledger:
    worker: Codes  # (n_cells,)
    label: Codes  # (n_cells,)
    size: Floats  # (n_cells,) the answers that the sums were made from
    counts: Floats  # (n_cells, n_classes) as in `History`; without rows for label sets
    scores: Floats  # (n_cells, 5) the cell's share of its worker's losses and evidence
    mass: Floats  # (n_classes,)
    key: Array  # (n_answers,) as in `Hashed`, of those that no later batch took over
    said: Array
    cell: Codes
    origin: Codes  # the batch that first brought the answer, whose weight it has
    # As in `TickSums`, with a row for each cell. Both are empty for single labels.
    worker_ticks: Floats
    label_ticks: Floats

    def history(self, weights: Floats, n_workers: int) -> History:
        """The sums of the answers that are left. `weights` has one for each batch."""
        left = np.bincount(self.cell, weights[self.origin], len(self.size))
        share = (left / self.size)[:, None]
        scores = np.zeros((n_workers, 5))
        np.add.at(scores, self.worker, share * self.scores)
        rows = np.flatnonzero(left[: len(self.counts)])
        cells = self.worker[rows], self.label[rows], share[rows] * self.counts[rows]
        kept, ticks = left.sum() / self.size.sum(), None
        if len(self.worker_ticks):
            ticks = TickSums(np.zeros((n_workers, 2, 3)), kept * self.label_ticks)
            np.add.at(ticks.by_worker, self.worker, share[:, None] * self.worker_ticks)
        return History(*cells, kept * self.mass, scores[:, :2], scores[:, 2:], ticks=ticks)

    def without(self, rows: Mask) -> Ledger | None:
        if rows.all():
            return None
        if not rows.any():
            return self
        names = "key", "said", "cell", "origin"
        return replace(self, **{name: getattr(self, name)[~rows] for name in names})

    def given_again(self, batch: Hashed) -> tuple[Mask, Array, Mask]:
        """(the rows that `batch` has too; for each of those its place there, and whether it is unchanged)"""
        place, again = places(self.key, batch.key)
        said = batch.said[place[again]]
        same = said == self.said[again]
        if self._are_other_tasks(said, int(np.count_nonzero(~same))) and not _are_renamed(
            self.said[again], said, batch.task[place[again]]
        ):
            return np.zeros_like(again), place[:0], same[:0]
        return again, place[again], same

    def _are_other_tasks(self, said: Array, n_changed: int) -> bool:
        """Whether ids were used again, as row numbers are: the answers then agree about as by chance.

        Where one class dominates, chance changes very few. A file of nothing but corrections agrees
        less than by chance.
        """
        if not n_changed or (n_changed <= _FEW and len(said) < _SHORT):
            return False
        known, n_times = np.unique(self.said, return_counts=True)
        place, found = places(said, known)
        unlike = 1 - (n_times[place] * found).mean() / len(self.said)
        if n_changed == len(said):
            return bool(unlike**n_changed > _BY_CHANCE)
        return bool(n_changed > _REUSED * unlike * len(said))


def _are_renamed(old: Array, new: Array, task: Array) -> bool:
    """Whether answers that were alike are still alike, as after classes were renamed or merged.

    Answers to one task are alike anyway, so each task counts once for each old label.
    """
    rows = np.unique(old.astype(np.uint64) << np.uint64(32) | task, return_index=True)[1]
    old, new = old[rows], new[rows]
    pairs = old[1:] == old[:-1]
    n_pairs, n_parted = int(pairs.sum()), int((pairs & (new[1:] != new[:-1])).sum())
    unlike = 1 - ((np.unique(new, return_counts=True)[1] / len(new)) ** 2).sum()
    if n_parted >= _REUSED * unlike * n_pairs:
        return False
    return bool(special.bdtr(n_parted, n_pairs, unlike) < _RENAMED)
