"""Class shares that follow the workers, for jobs that are dealt out in sorted batches or to teams.

With one prior for all tasks, a team whose tasks are mostly of one class would seem to like that class.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.backend import kernels
from ...._base.types import Floats
from ...._core.crowd import Crowd

_ERRORS = 3.0  # standard errors of the spread between workers that are put down to chance
# The correlation of two tasks' classes that share a worker. A worker's own lean passes for a little of it.
_CORRELATION = 0.05, 0.5  # the least that counts, and the most that is believed


class Teams(NamedTuple):
    """A worker's shares are (seen + pull * prior) / (n + pull), where they saw n tasks."""

    shares: Floats  # (n_workers, n_classes)
    step: Floats  # (n_workers,) 1 / (n + pull)

    def priors(self, crowd: Crowd, own: Floats) -> Floats:
        """(n_tasks, n_classes) the mean of each task's workers' shares, without its `own` part in them."""
        priors = -crowd.by_task(self.step[crowd.worker])[:, None] * own
        ones, k = np.ones(crowd.n_answers), crowd.n_classes
        kernels.add_sparse_dot(crowd.task, crowd.worker, ones, self.shares, priors, k)
        return priors / (priors @ np.ones(k))[:, None]


def teams_of(seen: Floats, prior: Floats) -> Teams | None:
    """From (n_workers, n_classes) expected tasks. None if all workers see much the same classes.

    The pull is the concentration of a Dirichlet distribution, fitted by the moments of Pearson's chi-square.
    """
    sizes, mass = seen @ np.ones(len(prior)), np.ones(len(seen)) @ seen
    active, present, total = sizes > 0, mass > 1, sizes.sum()
    m, k = np.count_nonzero(active), np.count_nonzero(present)
    if m < 2 or k < 2 or (room := total - sizes @ sizes / total - (m - 1)) < 1:
        return None
    weight = np.divide(total, mass, np.zeros(len(mass)), where=present)
    chi_square = (seen**2 @ weight)[active] @ (1 / sizes[active]) - mass[present].sum()
    degrees = (m - 1) * (k - 1)
    correlation = (chi_square - degrees - _ERRORS * np.sqrt(2 * degrees)) / (k - 1) / room
    if correlation < _CORRELATION[0]:
        return None
    pull = 1 / min(correlation, _CORRELATION[1]) - 1
    step = 1 / (sizes + pull)
    return Teams((seen + pull * prior) * step[:, None], step)
