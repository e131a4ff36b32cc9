"""The worker weights of `mljmf` without its factors: each answer stands for itself, U = A and B = I."""

from __future__ import annotations

import numpy as np

from ...._base.backend import kernels
from ...._base.types import Floats
from ...._core.crowd import Crowd
from ...._core.engine import Engine
from ...._core.estimator import Estimate
from ...._core.partitioned import AnyCrowd
from ..inference.crowds import votes_of
from .ballots import Entries, has_gaps
from .scores import count_ticks
from .skill import AnswerSums, SkillScorer, answer_sums, answer_weights, simplex
from .votes import Votes

_ROUNDS = 3  # the weights have settled by then
_NOISE = 2.0  # ticks times squared skill, at which half of a difference in skill is believed


def worker_weights(crowd: AnyCrowd, engine: Engine) -> Estimate:
    """An estimate without a posterior."""
    chunks = engine.split(crowd, work=8 + crowd.n_classes, sums=crowd.n_workers * crowd.n_classes)
    scorer = SkillScorer(chunks.sum(_record), crowd.history)
    skill, gaps = scorer.first_skill(), has_gaps(crowd)
    for _ in range(_ROUNDS):
        weight = answer_weights(skill, crowd)
        if gaps:
            n, x, z, xz, zz = chunks.sum(_cast_sums, weight)
            skill = scorer.from_products(*np.sum([n + zz, xz, x * z / np.maximum(n, 1)], axis=2))
        else:
            skill = scorer.skill(chunks.sum(_consensus_sums, weight))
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
    return votes._replace(
        base=0.0, norms=np.bincount(votes.answer, votes.value**2, crowd.n_answers)
    )


def _record(crowd: Crowd) -> AnswerSums:
    return answer_sums(crowd, _sparse_part(crowd))


def _consensus_sums(crowd: Crowd, weight: Floats) -> Floats:
    """(m, c + 2) sums of z, x.z and z.z, where z = (T - own x) / others, and T is the task's total."""
    votes, own, task = _sparse_part(crowd), weight[crowd.worker], crowd.task
    total = votes.group_sums(task, crowd.n_tasks, own)
    shared = (crowd.task_sizes > 1)[task]
    scale = np.divide(1, crowd.by_task(own)[task] - own, out=np.zeros(len(own)), where=shared)
    z = -votes.group_sums(crowd.worker, crowd.n_workers, own * scale)
    kernels.add_sparse_dot(crowd.worker, task, scale, total, z, crowd.n_classes)
    met = votes.value * total[task[votes.answer], votes.label]
    along = np.bincount(votes.answer, met, len(own))  # x.T
    agreement = along - own * votes.norms
    energy = np.einsum("tc,tc->t", total, total)[task] - own * (along + agreement)
    return np.column_stack([z, *map(crowd.by_worker, (scale * agreement, scale**2 * energy))])


def _cast_sums(crowd: Crowd, weight: Floats) -> Floats:
    """(5, m, c) sums of 1, x, z, x z and z z, where a vote x faces the mean z of the others on its label."""
    entries, x = Entries.of(crowd, ticks_only=False), votes_of(crowd)[1].astype(float)
    place, own, shape = entries.in_tasks, weight[entries.worker], (crowd.n_workers, crowd.n_classes)
    shared = np.bincount(place)[place] > 1
    others, lead = (np.bincount(place, terms)[place] - terms for terms in (own, own * x))
    z = np.divide(lead, others, out=np.zeros(len(x)), where=shared)
    terms = shared, shared * x, z, x * z, z * z
    sums = [np.bincount(entries.in_workers, term, shape[0] * shape[1]) for term in terms]
    return np.array(sums, float).reshape(5, *shape)
