"""Agreement on a scale: the intraclass correlation (McGraw and Wong 1996) and Gwet's AC2 (Gwet 2014)."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.lazy import special
from .._base.types import Floats
from .chunks import Tally
from .crowd import AnyCrowd, Crowd
from .reliability import effective_sample_size

TWO_WAY = "ICC(2,1): two-way random effects, absolute agreement, single rater"
ONE_WAY = "ICC(1,1): one-way random effects, single rater"
_MOST_STEPS = 1000  # distinct numbers, which AC2 takes as its categories


class Intraclass(NamedTuple):
    """Mean squares. It is two-way if every worker answered every task."""

    n: float  # tasks
    k: float  # answers to each, on average
    tasks: float
    error: float
    freedom: float  # of the error
    workers: float | None = None

    @property
    def form(self) -> str:
        return ONE_WAY if self.workers is None else TWO_WAY

    def value(self, scale: float = 1.0) -> float:
        """With the tasks' mean square divided by `scale`."""
        n, k, tasks, error, _, workers = self
        lean = 0 if workers is None else k * (workers - error) / n
        return float((tasks / scale - error) / (tasks / scale + (k - 1) * error + lean))

    def interval(self, level: float) -> tuple[float, float]:
        n, k, _, error, freedom, workers = self
        if (r := self.value()) > 1 - 1e-12:
            return 1.0, 1.0
        if workers is not None:  # Satterthwaite's degrees of freedom
            a = k * r / (n * (1 - r))
            parts = a * workers, (1 + a * (n - 1)) * error
            freedom = sum(parts) ** 2 / (parts[0] ** 2 / (k - 1) + parts[1] ** 2 / freedom)
        low, high = special.fdtri(n - 1, freedom, [(1 + level) / 2, (1 - level) / 2])
        return self.value(low), self.value(high)


def on_a_scale(
    crowd: AnyCrowd, field: str, centre: float, steps: Floats | None = None
) -> dict[str, Any]:
    """Fields of `Agreement`, for answers that vary. `steps` are the scale's; by default the values given."""
    sums, by_worker = crowd.total(_squares, field, centre)
    n, n_answers, size_squares, total, within, task_squares = sums
    found: dict[str, Any] = {}
    if n > 1:
        between, m = task_squares - total**2 / n_answers, np.count_nonzero(by_worker[0])
        k = (n_answers - size_squares / n_answers) / (n - 1)
        icc = Intraclass(n, k, between / (n - 1), within / (n_answers - n), n_answers - n)
        if n_answers == n * m and not crowd.unnamed:
            lean, freedom = (
                by_worker[1] @ by_worker[1] / n - total**2 / n_answers,
                (n - 1) * (m - 1),
            )
            icc = icc._replace(
                error=max(within - lean, 0) / freedom, freedom=freedom, workers=lean / (m - 1)
            )
        if icc.tasks + icc.error > 0 and (icc.workers is None or n > 2 or icc.tasks):
            found |= {"icc": icc.value(), "_intraclass": icc}
    shares = crowd.total(_shares, field)
    if len(shares.keys) > _MOST_STEPS:
        return found
    steps = shares.keys if steps is None else steps
    q, span, share = len(steps), float(np.ptp(steps)) ** 2, shares.sums / crowd.n_tasks
    unit = (q * q - 2 * q * q * steps.var() / span) / (q * (q - 1))  # from the sum of the weights
    chance = unit * (1 - share @ share)
    gram = crowd.total(_gram, field, shares.keys, share)
    ratio = gram[0, 1] / n / span / (1 - chance)
    # Each task's influence, through its disagreement and through the shares.
    slope = np.array(
        [-gram[0, 1] / n / span / n, 1 / span / n, -2 * ratio * unit / crowd.n_tasks]
    ) / (1 - chance)
    return found | {
        "ac2": float(1 - ratio),
        "trials": float(effective_sample_size(1 - ratio, slope @ gram @ slope, n)),
    }


def _within(crowd: Crowd, x: Floats) -> Floats:
    return crowd.by_task((x - (crowd.by_task(x) / crowd.task_sizes)[crowd.task]) ** 2)


def _squares(crowd: Crowd, field: str, centre: float) -> tuple[Floats, Floats]:
    """Over the tasks with several answers: some sums, and each worker's answers and their sum."""
    shared = crowd.task_sizes > 1
    x, n = (crowd.values[field] - centre) * shared[crowd.task], crowd.task_sizes * shared
    sums = (
        shared.sum(),
        n.sum(),
        n @ (1.0 * n),
        x.sum(),
        _within(crowd, x).sum(),
        crowd.by_task(x) ** 2 @ (1 / crowd.task_sizes),
    )
    return np.array(sums), np.array([crowd.by_worker(shared[crowd.task]), crowd.by_worker(x)])


def _shares(crowd: Crowd, field: str) -> Tally:
    """Each task counts once. Of very many values, only enough to show that."""
    values, weight = 1.0 * crowd.values[field], 1 / crowd.task_sizes[crowd.task]
    found = Tally.of(values[: 20 * _MOST_STEPS], weight[: 20 * _MOST_STEPS])
    return found if len(found.keys) > _MOST_STEPS else Tally.of(values, weight)


def _gram(crowd: Crowd, field: str, keys: Floats, share: Floats) -> Floats:
    """Of each task's: being shared; mean squared difference; mean share of its values, less the usual."""
    x, n = 1.0 * crowd.values[field], crowd.task_sizes
    usual = crowd.by_task(share[np.searchsorted(keys, x)]) / n - share @ share
    rows = np.array([n > 1, 2 * _within(crowd, x) / np.maximum(n - 1, 1), usual])
    return rows @ rows.T
