"""A saved batch's sums with a row for each answer behind them, so that answers can be taken back.

A cell is a worker and the label that they gave or, for label sets, a worker. Each answer stands for an
equal share of its cell's sums. So taking back a whole batch is exact, and so is every number of answers.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..._base.types import Array, Codes, Floats, Mask
from .fingerprint import Hashed, places
from .inference.history import History

_FEW = 4  # changed answers, which are always taken for corrections
_REUSED = 0.5  # of the changes that unrelated tasks would show
_BY_CHANCE = 0.3  # the probability from which it says nothing that every answer changed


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
        if self._are_other_tasks(said, int(np.count_nonzero(~same))):
            return np.zeros_like(again), place[:0], same[:0]
        return again, place[again], same

    def _are_other_tasks(self, said: Array, n_changed: int) -> bool:
        """Whether ids were used again, as row numbers are: the answers then agree about as by chance.

        A file of nothing but corrections agrees less than that.
        """
        if n_changed <= _FEW:
            return False
        known, n_times = np.unique(self.said, return_counts=True)
        place, found = places(said, known)
        unlike = 1 - (n_times[place] * found).mean() / len(self.said)
        if n_changed == len(said):
            return bool(unlike**n_changed > _BY_CHANCE)
        return bool(n_changed > _REUSED * unlike * len(said))
