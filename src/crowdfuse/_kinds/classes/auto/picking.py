"""Signs that the gold of labels or label sets was picked, and not drawn at random."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...._base.lazy import special
from ...._base.types import Array, Floats
from ...._core.chunks import PerTask
from ...._core.crowd import AnyCrowd, Crowd, gathered_rows, task_sample
from ...._core.gold_sample import DOUBTFUL, EASY, LEVEL, Z, beside_gold, rank_score
from ..inference.crowds import gold_of, is_multi_label
from ..inference.rows import FEW_CLASSES, compact_shares
from ..inference.votes import (
    TIE,
    best_class,
    best_labels,
    confidence_of,
    gold_record,
    is_right,
    support_of,
    vote_shares,
)

CORRECTIONS = "nearly all ones whose results were wrong"
BY_CLASS = "of other classes than the rest"
CONTRADICTING = 0.75  # of the gold
LEAST_WITNESSED, _DISSENTING = 10, 2 / 3  # answers of a witness, and the share of them
TELLING = 50  # gold tasks; a difference that so many would not show is too slight to mislead
_EASY_Z = 3.0  # standard errors: gold that was picked for being easy is far beyond this


class _Sums(NamedTuple):
    won: Array  # (n_classes,) tasks that end up with each
    gold_won: Array  # the same among the gold tasks
    gold_true: Array
    n_wrong: int  # gold tasks
    expected_wrong: float


def picked(
    crowd: AnyCrowd, posterior: PerTask, least_error: float = 0.0, as_few: int | None = None
) -> str:
    """`Estimate.picked`, by a posterior that did not see the gold, and the least error rate it can have.

    With `as_few`, only differences count that would show in so many gold tasks.
    """
    n = crowd.n_gold
    if n in (0, crowd.n_tasks):
        return ""
    sums = crowd.total(_sums, posterior)
    # Corrections are wrong far more often than their confidences say, even in a hard job.
    expected = sums.expected_wrong / n
    most = n * max(CONTRADICTING, (1 + expected) / 2)
    unusual = _unusual(crowd, posterior, sums, least_error, min(as_few or n, n))
    if sums.n_wrong <= most or expected**sums.n_wrong >= 5 * LEVEL:
        return unusual
    return CORRECTIONS if unusual or not _has_witness(crowd, posterior) else ""


def _has_witness(crowd: AnyCrowd, posterior: PerTask) -> bool:
    """Whether a worker is right on the gold, and goes against the results on the other tasks as well.

    Then the crowd is at fault everywhere, and not just on the gold.
    """
    if is_multi_label(crowd):
        return False
    (right, seen), (against, others) = crowd.total(gold_record), crowd.total(_dissent, posterior)
    often = (right >= CONTRADICTING * seen) & (against >= _DISSENTING * others)
    return bool((often & (np.minimum(right, against) >= LEAST_WITNESSED)).any())


def _dissent(crowd: Crowd, posterior: Floats) -> Floats:
    """(2, n_workers) answers off the gold that differ from the result, and all of them."""
    free, differs = ~crowd.has_gold[crowd.task], crowd.label != best_class(posterior)[0][crowd.task]
    return np.array([crowd.by_worker(free & differs), crowd.by_worker(free)])


def _unusual(crowd: AnyCrowd, posterior: PerTask, sums: _Sums, least_error: float, n: int) -> str:
    """With the gold's counts scaled down to `n` tasks."""
    scale = n / crowd.n_gold

    def rare(count: Any, chance: Any) -> Any:
        """The chance of so low a count."""
        return special.bdtr(np.round(scale * count), n, chance)

    shares, multi = sums.won / crowd.n_tasks, is_multi_label(crowd)
    tails = rare(sums.gold_won, shares), rare(crowd.n_gold - sums.gold_won, 1 - shares)
    n_tests = max(int(np.count_nonzero(shares)) - (not multi), 1)
    if np.min(tails) < LEVEL / 2 / n_tests or _too_neat(sums.gold_true, shares, crowd):
        return BY_CLASS
    confidences = crowd.each(_confidence, posterior)
    confidence, known = beside_gold(crowd, confidences)
    # The plain vote too, which neither the model nor screening by the gold can have changed.
    for sureness in (confidence, beside_gold(crowd, crowd.each(_vote_confidence))[0]):
        if not -Z < (z := rank_score(sureness, known) * scale**0.5) < _EASY_Z:
            return EASY if z > 0 else DOUBTFUL
    # The likeliest label errors have results that are sure, and that no worker gave.
    overturned = beside_gold(crowd, crowd.each(_is_overturned, posterior))[0]
    if rare((~overturned[known]).sum(), 1 - overturned.mean()) < LEVEL / 2:
        return DOUBTFUL
    # Mistakes gather among the least sure tasks, where a few too many hardly move the mean rank.
    usual = gathered_rows(crowd, confidences, task_sample(crowd))
    cut = np.quantile(usual, 1 - usual.mean()) + TIE
    if rare((confidence[known] > cut).sum(), (usual > cut).mean()) < LEVEL:
        return DOUBTFUL
    return EASY if rare(sums.n_wrong, least_error) < LEVEL else ""


def _is_overturned(crowd: Crowd, posterior: Floats) -> Array:
    if is_multi_label(crowd):
        return np.zeros(crowd.n_tasks, bool)
    return support_of(crowd, best_class(posterior)[0]) == 0


def _vote_confidence(crowd: Crowd) -> Floats:
    if crowd.n_classes > FEW_CLASSES and not is_multi_label(crowd):
        return compact_shares(crowd.without_gold()).top.most
    return _confidence(crowd, vote_shares(crowd))


def _too_neat(true: Array, shares: Floats, crowd: AnyCrowd) -> bool:
    """Whether the gold's `true` counts are one class, or a quota of each, beyond chance."""
    n, n_tasks, multi = crowd.n_gold, crowd.n_tasks, is_multi_label(crowd)
    if true.max() == n:
        return bool(shares[true.argmax()] ** n < LEVEL)
    quotas = true[true > 0]
    if multi or np.ptp(quotas) > 1 or quotas.min() < 3:
        return False
    # The multinomial chance of these counts, times the ways to give the odd tasks to the classes.
    ways = special.binom(len(quotas), np.count_nonzero(quotas > quotas.min()))
    logs = special.xlogy(true, shares + 1 / n_tasks) - special.gammaln(true + 1)
    return bool(logs.sum() + special.gammaln(n + 1) + np.log(ways) < np.log(LEVEL))


def _confidence(crowd: Crowd, posterior: Floats) -> Floats:
    return confidence_of(posterior, is_multi_label(crowd))


def _sums(crowd: Crowd, posterior: Floats) -> _Sums:
    known, k = crowd.has_gold, crowd.n_classes
    own, truth = posterior[known], gold_of(crowd)[known]
    if is_multi_label(crowd):
        won = best_labels(posterior)[0]
        counts = [rows.sum(axis=0) for rows in (won, won[known], truth)]
    else:
        best = best_class(posterior)[0]
        counts = [np.bincount(codes, minlength=k) for codes in (best, best[known], truth)]
    wrong = int(np.count_nonzero(~is_right(own, truth)))
    return _Sums(*counts, wrong, float((1 - _confidence(crowd, own)).sum()))  # type: ignore[call-arg]
