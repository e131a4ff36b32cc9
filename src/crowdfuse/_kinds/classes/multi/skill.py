"""The worker skill of `mljmf`: 1 - their loss against the consensus over that of their answers shuffled.

Shuffling a spammer's answers among their tasks changes nothing, so a spammer scores about 0.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.types import Floats
from ...._core.crowd import Crowd
from ...._core.partitioned import AnyCrowd
from ..inference.history import History
from .votes import Votes

_PRIOR_ANSWERS = 3  # average answers credited to every worker
_WEIGHT_FLOOR = 0.001  # of the mean weight: a task that only spammers answered still gets a score


class AnswerSums(NamedTuple):
    """Sums by worker. All but the first are over answers that are not alone on their task."""

    energy: Floats  # ||A_w||^2
    n_answers: Floats
    norms: Floats
    totals: Floats  # (m, c)


def answer_sums(crowd: Crowd, votes: Votes) -> AnswerSums:
    shared = (crowd.task_sizes > 1)[crowd.task].astype(float)
    sums = map(crowd.by_worker, (votes.norms, shared, shared * votes.norms))
    return AnswerSums(
        next(sums), next(sums), next(sums), votes.group_sums(crowd.worker, crowd.n_workers, shared)
    )


def simplex(skill: Floats) -> Floats:
    weights = np.where(skill > 1e-9, skill, 0)
    return weights / weights.sum() if weights.any() else np.full(len(skill), 1 / len(skill))


def answer_weights(skill: Floats, crowd: AnyCrowd) -> Floats:
    """(m,) the weight of each of a worker's answers. All answers' weights sum to 1."""
    weight = simplex(skill) + _WEIGHT_FLOOR / len(skill)
    return weight / (weight @ crowd.worker_sizes)


class SkillScorer:
    """Attributes: `losses`, (m, 2), the last loss and shuffled loss on this crowd alone."""

    def __init__(self, record: AnswerSums, history: History | None) -> None:
        self._record, self._history = record, history
        self.losses = np.zeros((len(record.n_answers), 2))

    def first_skill(self) -> Floats:
        if self._history is None or not self._history.losses.any():
            return np.ones(len(self.losses))
        return self._ratio(self._history.losses.sum(axis=1))

    def skill(self, sums: Floats, basis: Floats | None = None) -> Floats:
        """`sums` is (m, k + 2): of y, a.z and z.z, where z = y B is the consensus that a faces.

        Without a `basis`, B is the identity.
        """
        _, count, norms, totals = self._record
        energy = norms + sums[:, -1]
        totals = totals if basis is None else totals @ basis.T
        chance = np.einsum("wk,wk->w", totals, sums[:, :-2]) / np.maximum(count, 1)
        return self.from_products(energy, sums[:, -2], chance)

    def from_products(self, energy: Floats, agreement: Floats, chance: Floats) -> Floats:
        """From each worker's sums of a.a + z.z, of a.z, and of a.z with their answers shuffled."""
        self.losses = np.column_stack([energy - 2 * agreement, energy - 2 * chance])
        return self._ratio(energy)

    def _ratio(self, energy: Floats) -> Floats:
        losses, n = self.losses, self._record.n_answers.sum()
        if self._history is not None:
            losses = losses + self._history.losses
            n = n + self._history.evidence[:, 0].sum()
        prior = _PRIOR_ANSWERS / max(n, 1)
        loss, shuffled = (losses + prior * losses.sum(axis=0)).T
        informative = shuffled > 1e-9 * (energy + prior * energy.sum())
        return 1 - np.divide(loss, shuffled, out=np.ones_like(loss), where=informative)
