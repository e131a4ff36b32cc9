"""Counting votes, and the rule that turns probabilities into labels."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ...._base.backend import kernels
from ...._base.groups import code_counts, owners
from ...._base.memory import require_memory
from ...._base.types import Array, Codes, Floats, Mask
from ...._core.chunks import Chunks, PerTask, Tally
from ...._core.crowd import AnyCrowd, Crowd
from ...._core.engine import Engine
from .crowds import is_multi_label, label_crowd, listed_votes, votes_of
from .rows import TIE as TIE
from .rows import Rows

_FEW_LABELS = 32  # up to which a product is quicker column by column
MOST_LONE = 0.89  # the confidence that the default allows a lone answer


def split_votes(crowd: AnyCrowd, engine: Engine) -> Chunks[Crowd]:
    return engine.split(crowd, sums=crowd.n_workers)


def require_table(crowd: Crowd) -> None:
    """Refuse a crowd whose table of tasks by classes, and a copy, would not fit in memory."""
    require_memory(
        2 * crowd.n_tasks * crowd.n_classes,
        f"a table of {crowd.n_tasks:,} tasks by {crowd.n_classes:,} classes",
        "check that the label column holds labels, or aggregate fewer tasks at a time. For single"
        " labels, --method auto and majority do without it, unless --soft is given",
    )


def label_counts(crowd: Crowd) -> Array:
    """(n_classes,) single-label answers."""
    return code_counts(crowd.label, crowd.n_classes)


def n_lone(crowd: Crowd) -> int:
    """Tasks with one answer."""
    return int(np.count_nonzero(np.diff(crowd.task_start) == 1))


def vote_counts(crowd: Crowd, weight: Floats | None = None, vote: int = 1) -> Floats:
    """(n_tasks, n_classes) ticks, or with vote=-1 explicit rejections, weighted by worker."""
    require_table(crowd)
    start, worker, label = listed_votes(crowd, vote)
    counts = np.zeros((crowd.n_tasks, crowd.n_classes))
    kernels.add_votes(
        start, worker, label, np.ones(crowd.n_workers) if weight is None else weight, counts
    )
    return counts


def vote_shares(crowd: Crowd) -> Floats:
    """(n_tasks, n_classes) ticks per answer.

    An unknown vote counts as half a tick, except on a label that nobody voted on, which gets 0.
    """
    ticks = vote_counts(crowd)
    if is_multi_label(crowd) and not crowd.unticked:
        cast = ticks + vote_counts(crowd, vote=-1)
        ticks += np.where(cast > 0, (crowd.task_sizes[:, None] - cast) / 2, 0)
    ticks /= crowd.task_sizes[:, None]
    return ticks


def weighted_shares(crowd: Crowd, weight: Floats) -> Floats:
    """Shares of a single-label vote; plain ones on a task whose workers have no weight at all."""
    scores = vote_counts(crowd, weight)
    totals = scores @ np.ones(crowd.n_classes)
    if (empty := totals == 0).any():
        scores[empty], totals[empty] = vote_shares(crowd)[empty], 1
    scores /= totals[:, None]
    return scores


def winning_answers(crowd: Crowd, weight: Floats) -> Floats:
    """(n_workers,) each worker's single-label answers that win the weighted vote, or match gold."""
    agreeing = np.zeros(crowd.n_workers)
    scratch = np.zeros(crowd.n_classes)
    kernels.vote_agreement(
        crowd.task_start, crowd.worker, crowd.label, weight, gold_codes(crowd), scratch, agreeing
    )
    return agreeing


def gold_codes(crowd: Crowd) -> Codes:
    """Single-label gold as kernels take it: empty if there is none."""
    return np.empty(0, np.int32) if crowd.gold is None else crowd.gold


def set_agreement(crowd: Crowd, chosen: Mask) -> Floats:
    """(2, n_workers): twice each worker's ticks in the chosen sets, and their ticks plus those sets."""
    vote_start, vote = votes_of(crowd)
    answer = owners(vote_start)[vote > 0]
    hits = chosen[crowd.task[answer], crowd.label[vote > 0]]
    both = np.bincount(crowd.worker[answer], hits, crowd.n_workers)
    given = np.bincount(crowd.worker[answer], minlength=crowd.n_workers)
    return np.array([2 * both, given + crowd.by_worker(chosen.sum(axis=1)[crowd.task])])


def final_correlation(crowd: AnyCrowd, posterior: PerTask) -> Floats:
    """(n_classes, n_classes) Pearson's, of whether a task ends up with each. NaN if one never varies."""
    require_memory(4 * crowd.n_classes**2, "the labels' correlations", "use fewer labels")
    both = crowd.total(_both_chosen, posterior) / crowd.n_tasks
    share = np.diag(both)
    spread = np.sqrt(np.where((share > 0) & (share < 1), share * (1 - share), np.nan))
    return np.clip((both - np.outer(share, share)) / np.outer(spread, spread), -1, 1)


def _both_chosen(crowd: Crowd, posterior: Floats) -> Floats:
    if not is_multi_label(crowd):
        return np.diag(np.bincount(best_class(posterior)[0], minlength=crowd.n_classes) * 1.0)
    runs = (best_labels(posterior[run.task_span])[0].astype(np.float32) for run in crowd.runs())
    return sum((rows.T @ rows for rows in runs), np.zeros((crowd.n_classes,) * 2))


def gold_record(crowd: Crowd) -> Floats:
    """(2, m) answers to gold tasks that are wholly right, and all of them."""
    if crowd.gold is None:
        return np.zeros((2, crowd.n_workers))
    crowd = replace(crowd, side=None).take(np.flatnonzero(crowd.has_gold))
    if is_multi_label(crowd):
        vote_start, vote = votes_of(crowd)
        answer = owners(vote_start)[vote > 0]
        worth = 2.0 * crowd.gold[crowd.task[answer], crowd.label[vote > 0]] - 1
        right = np.bincount(answer, worth, crowd.n_answers) == crowd.gold.sum(axis=1)[crowd.task]
    else:
        right = crowd.gold[crowd.task] == crowd.label
    return np.array([crowd.by_worker(right), crowd.worker_sizes], float)


def class_places(place: Array, label: Codes, n_classes: int) -> Array:
    """A number for each distinct (place, label), below eight times their length."""
    entry = place * np.int64(n_classes) + label
    if entry.max(initial=0) > 8 * len(entry):
        return np.unique(entry, return_inverse=True)[1]
    return entry


def largest_within(sizes: Tally, cost: Floats, budget: float) -> int:
    """The size up to which all tasks together stay within a budget, given each size's cost."""
    return int(sizes.keys[np.cumsum(sizes.sums * cost) <= budget].max(initial=0))


def binary_crowd(crowd: Crowd, label: int) -> Crowd:
    """One label's votes as classes 0 and 1, on the tasks that have any."""
    said = _said(crowd, label)
    gold = None if crowd.gold is None else crowd.gold[:, label].astype(np.int32)
    binary = label_crowd(
        crowd.n_workers, 2, crowd.task_start, crowd.worker, said, gold=gold, side=crowd.side
    )
    return binary if crowd.unticked else binary.answers_where(said >= 0)[0]


def voted_tasks(crowd: Crowd, label: int) -> Mask:
    """The tasks of `binary_crowd`."""
    if crowd.unticked:
        return np.ones(crowd.n_tasks, bool)
    return crowd.by_task(_said(crowd, label) >= 0) > 0


def _said(crowd: Crowd, label: int) -> Codes:
    vote_start, vote = votes_of(crowd)
    entries = np.flatnonzero(crowd.label == label)
    said = np.full(crowd.n_answers, 0 if crowd.unticked else -1, np.int32)
    said[np.searchsorted(vote_start, entries, "right") - 1] = vote[entries] > 0
    return said


def best_class(proba: Floats, tolerance: float = TIE) -> tuple[Array, Mask]:
    """Each task's likeliest class, the first in class order on a tie, and whether it was tied."""
    if isinstance(proba, Rows) and tolerance == TIE:
        return proba.top.best, proba.top.tied
    best, n_tied = np.empty((2, len(proba)), np.int32)
    kernels.choose_classes(np.ascontiguousarray(proba), tolerance, best, n_tied)
    return best, n_tied > 1


def overruled_by(proba: Floats, allowed: Mask) -> Floats:
    """With the likeliest `allowed` class of each row just ahead, where it was not."""
    rows, best = np.arange(len(proba)), np.where(allowed, proba, -1).argmax(axis=1)
    behind = np.where(allowed, -1, proba).max(axis=1, initial=-1) - proba[rows, best]
    lift = np.where(behind > -2 * TIE, behind + 0.01, 0)
    proba[rows, best] += lift
    return proba / (1 + lift[:, None])


def best_labels(proba: Floats) -> tuple[Mask, Any]:
    """The labels that are more likely than not, and the tasks with a label at exactly one half."""
    chosen, tied = proba > 0.5 + TIE, np.zeros(len(proba), bool)
    tied[np.flatnonzero((proba >= 0.5 - TIE) > chosen) // proba.shape[1]] = True
    return chosen, tied


def confidence_of(proba: Floats, multi_label: bool) -> Floats:
    """The probability of the likeliest class, or of the whole likeliest set."""
    if multi_label:
        sure = np.maximum(proba, 1 - proba)
        return sure.prod(axis=1) if sure.shape[1] > _FEW_LABELS else reduce(np.multiply, sure.T)
    return likeliest(proba)[1]


def likeliest(proba: Floats) -> tuple[Codes, Floats]:
    """Each row's first largest entry: its class, and its chance."""
    if isinstance(proba, Rows):
        return proba.top.argmax, proba.top.most
    place, most = np.empty(len(proba), np.int32), np.empty(len(proba))
    kernels.largest_in_rows(np.ascontiguousarray(proba, float), place, most)
    return place, most


def support_of(crowd: Crowd, chosen: Codes, check_lead: bool = False) -> Codes:
    """Each task's answers that give its chosen class. With `check_lead`, -1 where another has more."""
    support, votes = (
        np.empty(crowd.n_tasks, np.int32),
        np.zeros(crowd.n_classes * check_lead, np.int32),
    )
    kernels.count_support(crowd.task_start, crowd.label, chosen.astype(np.int32), votes, support)
    return support


def is_right(proba: Floats, truth: Array) -> Mask:
    """Whether each row's decision is its truth, which is a class or a row of ticks."""
    if truth.ndim == 2:
        return np.asarray((best_labels(proba)[0] == truth).all(axis=1))
    return np.asarray(best_class(proba)[0] == truth)
