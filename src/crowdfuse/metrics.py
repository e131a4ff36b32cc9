"""Scores against known truth, on arrays. `crowdfuse.evaluate` applies them to tables."""

import numpy as np

from ._base.errors import InputError
from ._base.types import Array, Floats, Mask

__all__ = ["calibration_error", "f1", "one_minus_rank_loss", "top_k_accuracy"]


def calibration_error(confidence: Floats, correct: Mask | Floats, n_bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy in equal bins."""
    confidence, correct = _same_shape(confidence, correct, 1)[0], np.asarray(correct, float)
    bins = np.clip(np.ceil(np.round(confidence * n_bins, 9)).astype(int) - 1, 0, n_bins - 1)
    return float(np.abs(np.bincount(bins, confidence - correct)).sum() / len(confidence))


def f1(chosen: Mask, truth: Mask, average: str = "micro") -> float:
    """F1 of tasks x labels decisions, over all of them ("micro") or per label ("macro")."""
    if average not in ("micro", "macro"):
        raise InputError(f"average must be 'micro' or 'macro', not {average!r}")
    ticks, truth = _same_shape(chosen, truth, 2)
    axis = None if average == "micro" else 0
    both = np.atleast_1d((ticks * truth).sum(axis=axis))
    either = np.atleast_1d((ticks + truth).sum(axis=axis))
    return float(np.mean(2 * both[either > 0] / either[either > 0])) if either.any() else 1.0


def top_k_accuracy(scores: Floats, truth: Mask) -> float:
    """ML-JMF's Eq. 24: for a task with k true labels, the true share of its k best-scored ones.

    Ties at the cut count at their expected value. Tasks with no true label are skipped.
    """
    scores, truth = _same_shape(scores, truth, 2)
    scores, truth = scores[truth.any(axis=1)], truth[truth.any(axis=1)]
    if not len(truth):
        return np.nan
    k = truth.sum(axis=1)
    cut = np.take_along_axis(np.sort(scores, axis=1), -k[:, None], axis=1)
    above, tied = scores > cut, scores == cut
    drawn = (k - above.sum(axis=1)) / tied.sum(axis=1)
    return float(np.mean(((above & truth).sum(axis=1) + drawn * (tied & truth).sum(axis=1)) / k))


def one_minus_rank_loss(scores: Floats, truth: Mask) -> float:
    """ML-JMF's Eq. 25: the share of (true, false) label pairs that the scores put in order.

    A tie is an error. The mean is over tasks with both kinds of label.
    """
    scores, truth = _same_shape(scores, truth, 2)
    n_pairs = truth.sum(axis=1) * (~truth).sum(axis=1)
    if not n_pairs.any():
        return np.nan
    order = np.lexsort((~truth, scores), axis=1)  # ascending, true labels first among equals
    ranked = np.take_along_axis(truth, order, axis=1)
    in_order = (np.cumsum(~ranked, axis=1) * ranked).sum(axis=1)
    return float(np.mean(in_order[n_pairs > 0] / n_pairs[n_pairs > 0]))


def _same_shape(values: Array, truth: Array, ndim: int) -> tuple[Floats, Mask]:
    values, truth = np.asarray(values, float), np.asarray(truth, bool)
    if values.shape != truth.shape or values.ndim != ndim or not len(values):
        raise InputError(
            f"need two {ndim}-dimensional arrays of one shape, not {values.shape} and {truth.shape}"
        )
    return values, truth
