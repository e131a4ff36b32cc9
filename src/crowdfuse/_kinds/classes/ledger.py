"""A saved batch's sums with a row for each answer behind them, so that answers can be taken back.

A cell is a worker and the label that they gave or, for label sets, a worker. Each answer stands for an
equal share of its cell's sums. So taking back a whole batch is exact, and so is every number of answers.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..._base.lazy import special
from ..._base.types import Array, Codes, Floats, Mask
from .fingerprint import Hashed, places
from .inference.history import History

_FEW, _SHORT = 4, 20  # so few changes, among fewer shared answers than this, are corrections
_REUSED = 0.5  # of the changes that unrelated tasks would show
_BY_CHANCE = 0.3  # the probability from which it says nothing that every answer changed
_RENAMED = 1e-3  # the level of the test that the new labels follow from the old


@dataclass(frozen=True, eq=False)
class Ledger:
    worker: Codes  # (n_cells,)
    label: Codes  # (n_cells,)
    size: Floats  # (n_cells,) the answers that the sums were made from
    counts: Floats  # (n_cells, n_classes) as in `History`; without rows for label sets
    scores: Floats  # (n_cells, 5) the cell's share of its worker's losses and evidence
    mass: Floats  # (n_classes,)
    key: (
        Array  # (n_answers,) of those that no later batch took over; this and `said` as in `Hashed`
    )
    said: Array
    cell: Codes
    origin: Codes  # the batch that first brought the answer, whose weight it has

    def history(self, weights: Floats, n_workers: int) -> History:
        """The sums of the answers that are left. `weights` has one for each batch."""
        left = np.bincount(self.cell, weights[self.origin], len(self.size))
        share = (left / self.size)[:, None]
        scores = np.zeros((n_workers, 5))
        np.add.at(scores, self.worker, share * self.scores)
        rows = np.flatnonzero(left[: len(self.counts)])
        cells = self.worker[rows], self.label[rows], share[rows] * self.counts[rows]
        mass = self.mass * (left.sum() / self.size.sum())
        return History(*cells, mass, scores[:, :2], scores[:, 2:])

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
