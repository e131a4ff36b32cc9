"""The worker skill of `mljmf`: 1 - their loss against the consensus over that of their answers shuffled.

Shuffling a spammer's answers among their tasks changes nothing, so a spammer scores about 0.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.groups import key_sums
from ...._base.types import Floats
from ...._core.crowd import AnyCrowd, Crowd
from ...._core.engine import Engine
from ...._core.estimator import Estimate
from ..inference.crowds import votes_of
from ..inference.history import History
from .ballots import Entries, has_gaps
from .scores import count_ticks
from .votes import Votes

_PRIOR_ANSWERS = 3  # average answers credited to every worker
_WEIGHT_FLOOR = 0.001  # of the mean weight: a task that only spammers answered still gets a score
_ROUNDS = 3  # the weights have settled by then
_NOISE = 2.0  # ticks times squared skill, at which half of a difference in skill is believed


class AnswerSums(NamedTuple):
    """Sums by worker. All but the first are over answers that are not alone on their task."""

    energy: Floats  # ||A_w||^2
    n_answers: Floats
    norms: Floats
    totals: Floats  # (m, c)


def answer_sums(crowd: Crowd, votes: Votes) -> AnswerSums:
    shared = (crowd.task_sizes > 1).astype(float).take(crowd.task)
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


# The worker weights of `mljmf` without its factors: each answer stands for itself, U = A and B = I.


def worker_weights(crowd: AnyCrowd, engine: Engine) -> Estimate:
    """An estimate without a posterior."""
    chunks = engine.split(crowd, work=8 + crowd.n_classes, sums=crowd.n_workers * crowd.n_classes)
    scorer = SkillScorer(chunks.sum(_record), crowd.history)
    skill, gaps = scorer.first_skill(), has_gaps(crowd)
    entries = chunks.map(Entries.of, False)
    for _ in range(_ROUNDS):
        weight = answer_weights(skill, crowd)
        if gaps:
            n, x, z, xz, zz = entries.sum(_cast_sums, weight)
            skill = scorer.from_products(*np.sum([n + zz, xz, x * z / np.maximum(n, 1)], axis=2))
        else:
            skill = scorer.skill(entries.sum(_consensus_sums, weight))
    return Estimate(None, skill, {"weight": simplex(skill)}, details={"losses": scorer.losses})


def steady_weights(crowd: AnyCrowd, skill: Floats) -> Floats:
    """Weights with a mean near 1, that differ only as far as the answers can show a difference.

    Skill is like a correlation, whose variance falls with the number of ticks that it rests on.
    """
    skill, sizes = np.maximum(skill, 0), crowd.worker_sizes
    if (typical := skill @ sizes / crowd.n_answers) < 1e-9:
        return np.ones(len(skill))
    earlier = 0 if crowd.history is None else crowd.history.evidence[:, 0]
    shown = (sizes + earlier) * crowd.total(count_ticks) / crowd.n_answers * typical**2
    return (shown * skill / typical + _NOISE) / (shown + _NOISE)


def _sparse_part(crowd: Crowd) -> Votes:
    """X of A = base + X. Both have the same losses, and X has less to cancel."""
    votes = Votes.of(crowd)
    return votes._replace(base=0.0, norms=key_sums(votes.answer, votes.value**2, crowd.n_answers))


def _record(crowd: Crowd) -> AnswerSums:
    return answer_sums(crowd, _sparse_part(crowd))


def _consensus_sums(entries: Entries, weight: Floats) -> Floats:
    """(m, c + 2) sums of z, x.z and z.z, for the sparse parts x of the answers."""
    crowd, c = entries.crowd, entries.crowd.n_classes
    sums, value = np.zeros((crowd.n_workers, c + 2)), votes_of(crowd)[1] - float(crowd.unticked)
    answers = crowd.task_start, crowd.worker, *entries[1:], value
    kernels.face_consensus(*answers, weight, np.zeros(c), sums, c)
    return sums


def _cast_sums(entries: Entries, weight: Floats) -> Floats:
    """(5, m, c) sums of 1, x, z, x z and z z, where a vote x faces the mean z of the others on its label."""
    crowd, x = entries.crowd, votes_of(entries.crowd)[1].astype(float)
    place, own, shape = entries.in_tasks, weight[entries.worker], (crowd.n_workers, crowd.n_classes)
    shared = np.bincount(place)[place] > 1
    others, lead = (np.bincount(place, terms)[place] - terms for terms in (own, own * x))
    z = np.divide(lead, others, out=np.zeros(len(x)), where=shared)
    terms = shared, shared * x, z, x * z, z * z
    sums = [np.bincount(entries.in_workers, term, shape[0] * shape[1]) for term in terms]
    return np.array(sums, float).reshape(5, *shape)
