"""The labels at a glance: how many are expected to be wrong, and whether gold shows any to be safe."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._base.errors import counted
from .._base.lazy import special
from .._base.types import Array, Floats
from .._core.chunks import PerTask, added
from .._core.crowd import AnyCrowd, Crowd
from .._core.engine import in_threads
from .._core.estimator import Estimate, Measured
from .._data.answers import Kind

SAFE = 0.9  # confidence
N_BINS = 20
# The most by which the error rate of a public crowd exceeds the expected one, on 90% of them.
# `bench/default_method.py` measures it.
SHARED_MISTAKES = 0.135
_CUTS = np.arange(1001) / 1000  # that a target error rate chooses from


class Verdict(NamedTuple):
    """Sums over the answered tasks."""

    n_tasks: int
    n_confident: int  # at the cut or above
    errors: float  # expected, going by the confidences
    confident_errors: float
    histogram: Array  # (N_BINS,) of the confidences

    def text(
        self, kind: Kind, measured: Measured | None, errors: ErrorRange | None, safe: float
    ) -> str:
        noun, rate = kind.words.result, self.errors / self.n_tasks
        some = f"{self.n_confident:,} of {counted(self.n_tasks, noun)}"
        verb = "has" if self.n_confident == 1 else "have"
        sure = f"{some} {verb} a confidence of {safe:g} or more"
        if measured is not None:
            accuracy, low, high = accuracy_interval(measured)
            return (
                f"measured accuracy {accuracy:.1%} (90% interval {low:.1%} to {high:.1%}) on"
                f" {counted(measured.n_tasks, 'gold task')}, each labelled without its gold\n{sure}"
            )
        if errors is not None:
            return f"error rate {errors}; random gold would measure it\n{sure}"
        if kind.words.confidence:
            return (
                f"the confidence is the expected {kind.words.confidence}: {1 - rate:.2f} on"
                f" average, and {safe:g} or more for {some}"
            )
        return f"{sure}; expected error rate {rate:.1%}, an estimate from the confidences alone"


class Decisions(NamedTuple):
    """For label sets, where each label of each task is kept or not."""

    n_sure_kept: int
    n_kept: int
    n_sure_left_out: int
    n_left_out: int

    @property
    def sure_share(self) -> float:
        return (self.n_sure_kept + self.n_sure_left_out) / (self.n_kept + self.n_left_out)

    def __str__(self) -> str:
        return (
            f"label by label, {self.sure_share:.1%} of the decisions are that sure:"
            f" {self.n_sure_kept:,} of {self.n_kept:,} to keep one, and"
            f" {self.n_sure_left_out:,} of {self.n_left_out:,} to leave one out"
        )


class ErrorRange(NamedTuple):
    """Where the share of wrong labels lies, going by the answers alone."""

    low: float
    high: float
    open_ended: bool  # a check failed, so only the low end stands

    def __str__(self) -> str:
        low = f"{math.floor(100 * self.low)}%"
        if self.open_ended:
            return f"at least {low}, and perhaps over {math.ceil(100 * self.high)}%"
        return f"between {low} and {math.ceil(100 * self.high)}% if the workers are people"


def error_range(estimate: Estimate, errors: float, n_tasks: int, n_gold: int) -> ErrorRange | None:
    """From the default's `estimate`, and the `errors` that its posterior expects of some labels.

    A mistake that all workers share leaves no trace, so the answers bound the error only from below:
    by what independent workers would get wrong, less 1.5 standard errors and what gold may have mended.
    """
    if estimate.least_error is None or estimate.measured is not None:
        return None
    least = min(estimate.least_error * n_tasks, errors)
    low = max(least - 1.5 * math.sqrt(least) - n_gold, 0) / n_tasks
    high = min((errors + SHARED_MISTAKES * (n_tasks - n_gold)) / n_tasks, 1)
    return ErrorRange(low, high, bool(estimate.warnings))


def shown_safe(measured: Measured | None, cut: float) -> bool:
    """Whether random gold bears out the labels from this confidence on. It takes enough such gold
    tasks that one mistake would be expected."""
    if measured is None:
        return False
    right = measured.right[measured.confidence >= cut]
    return bool(len(right) * (1 - cut) > 1 - 1e-9 and right.mean() >= cut)


def accuracy_interval(measured: Measured) -> tuple[float, float, float]:
    """With the ends of Clopper and Pearson's 90% interval."""
    return measured.n_right / measured.n_tasks, *exact_interval(
        measured.n_right, measured.n_tasks, 0.9
    )


def exact_interval(right: float, n: float, level: float) -> tuple[float, float]:
    """Clopper and Pearson's, for a share."""
    wrong = n - right
    low = special.betaincinv(right, wrong + 1, (1 - level) / 2) if right else 0.0
    high = special.betaincinv(right + 1, wrong, (1 + level) / 2) if wrong else 1.0
    return low, high


def verdict(crowd: Crowd, posterior: Floats, kind: Kind, cut: float) -> Verdict:
    def of_run(run: Crowd) -> Verdict:
        return _run_verdict(kind.confidence(run, posterior[run.task_span]), cut)

    return added(in_threads(of_run, crowd.runs()))


def cut_for(crowd: AnyCrowd, posterior: PerTask, kind: Kind, target_error: float) -> float | None:
    """The lowest confidence from which the labels, gold aside, are wrong no more often than this."""
    counts, errors = crowd.total(_by_cut, posterior, kind)[:, ::-1].cumsum(axis=1)[:, ::-1]
    met = np.flatnonzero((counts > 0) & (errors <= target_error * counts))
    return float(_CUTS[counts == counts[met[0]]][-1]) if len(met) else None


def _by_cut(crowd: Crowd, posterior: Floats, kind: Kind) -> Floats:
    confidence = kind.confidence(crowd, posterior)[~crowd.has_gold]
    bins = np.maximum(np.searchsorted(_CUTS, confidence, "right") - 1, 0)
    return np.array([np.bincount(bins, own, len(_CUTS)) for own in (None, 1 - confidence)])


def _run_verdict(confidence: Floats, cut: float) -> Verdict:
    safe = confidence >= cut
    bins = np.minimum(confidence * N_BINS, N_BINS - 1).astype(np.intp)
    errors, histogram = 1 - confidence, np.bincount(bins, minlength=N_BINS)
    return Verdict(len(safe), int(safe.sum()), errors.sum(), errors[safe].sum(), histogram)
