"""Workers whom the user believes. Their verdicts teach as gold does, and stand on their own tasks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...._base.types import Array, Floats, Mask
from ...._core.chunks import PerTask
from ...._core.crowd import Crowd
from ...._core.partitioned import AnyCrowd
from ..inference.crowds import gold_of, is_multi_label
from ..inference.links import expit, logit, softmax
from ..inference.rows import FEW_CLASSES, Rewritten, Rows, Table, row_spans
from ..inference.votes import best_class, overruled_by, vote_counts

_ACCURACY, _PAIRS = 0.95, 20  # the prior for trusted workers, worth so many pairs of answers
_SHARED = 0.5  # the correlation of their mistakes: any number of them is worth two at most


def with_verdicts(crowd: Crowd, trusted: Mask) -> Crowd:
    """With the trusted workers' verdict as gold where they have one, and others answered too."""
    gold = [_verdicts(run, trusted) for run in _runs(crowd)]
    return replace(crowd, gold=np.concatenate(gold))


def _runs(crowd: Crowd) -> list[Crowd]:
    """Whose tables of votes are small."""
    if crowd.n_classes <= FEW_CLASSES:
        return [crowd]
    return [crowd.tasks_in(span) for span in row_spans(crowd.n_tasks, crowd.n_classes)] or [crowd]


def _verdicts(crowd: Crowd, trusted: Mask) -> Array:
    votes, n = _votes(crowd, trusted)
    if is_multi_label(crowd):
        verdict, clear = 2 * votes > n, (2 * votes != n).all(axis=1)
    else:
        verdict, tied = best_class(votes)
        clear = ~tied
    new = clear & (n[:, 0] > 0) & (n[:, 0] < crowd.task_sizes) & ~crowd.has_gold
    gold = gold_of(crowd)
    gold[new] = verdict[new]
    return gold


def with_trusted(crowd: AnyCrowd, posterior: PerTask, trusted: Mask) -> PerTask:
    """`posterior` is the other workers'. It can settle a tie or cast doubt, but not overturn."""
    k = 2 if is_multi_label(crowd) else crowd.n_classes
    agreed, pairs = crowd.total(_agreement, trusted)
    usual = _ACCURACY**2 + (1 - _ACCURACY) ** 2 / (k - 1)
    agreement = (agreed + _PAIRS * usual) / (pairs + _PAIRS)
    # agreement = a^2 + (1 - a)^2 / (k - 1)
    accuracy = np.clip((1 + np.sqrt((k - 1) * max(k * agreement - 1, 0))) / k, 0.6, 0.995)
    return crowd.each(_combined, posterior, trusted, float(logit(accuracy) + np.log(k - 1)))


def _votes(crowd: Crowd, trusted: Mask) -> tuple[Floats, Floats]:
    return vote_counts(crowd, trusted * 1.0), crowd.by_task(trusted[crowd.worker])[:, None]


def _agreement(crowd: Crowd, trusted: Mask) -> Floats:
    """Pairs of trusted answers that agree, and all of them. For sets, on each label that any ticked."""
    return np.sum([_run_agreement(run, trusted) for run in _runs(crowd)], axis=0)


def _run_agreement(crowd: Crowd, trusted: Mask) -> Floats:
    votes, n = _votes(crowd, trusted)
    agreed, pairs = votes * (votes - 1), n * (n - 1)
    if is_multi_label(crowd):
        agreed, pairs = (agreed + (n - votes) * (n - votes - 1))[votes > 0], pairs * (votes > 0)
    return np.array([agreed.sum(), pairs.sum()]) / 2


def _combined(crowd: Crowd, posterior: Table, trusted: Mask, worth: float) -> Table:
    if isinstance(posterior, Rows):
        only = crowd.by_task(trusted[crowd.worker]) > 0
        return Rewritten(_combined, crowd, posterior, trusted, worth, only=only)
    votes, n = _votes(crowd, trusted)
    own = np.flatnonzero(n)
    votes, n, alone = votes[own], n[own], n[own] == crowd.task_sizes[own, None]
    worth_each = worth / (1 + _SHARED * (n - 1))
    if is_multi_label(crowd):
        lead = 2 * votes - n
        odds = np.where(alone, 0, logit(posterior[own])) + worth_each * lead
        posterior[own] = expit(np.where(odds * lead < 0, 0.02 * np.sign(lead), odds))
    else:
        others = np.where(alone, 0, np.log(posterior[own] + 1e-9))
        posterior[own] = overruled_by(
            softmax(others + worth_each * votes), votes == votes.max(axis=1)[:, None]
        )
    return posterior
