"""Krippendorff's alpha."""

from __future__ import annotations

import numpy as np

from .._crowd import Crowd
from .._lazy import sparse
from .._types import Floats


def differing_pairs(crowd: Crowd, distance: Floats | None = None) -> Floats:
    """(n_tasks,) the summed distance of ordered pairs of answers; by default 1 if they differ."""
    ones = np.ones(crowd.n_answers)
    counts = sparse.csr_array(
        (ones, crowd.label.copy(), crowd.task_start.copy()), (crowd.n_tasks, crowd.n_classes)
    )
    counts.sum_duplicates()
    if distance is None:
        return crowd.task_sizes**2 - (counts * counts).sum(axis=1)
    return (counts * (counts @ distance)).sum(axis=1)


def pairable_counts(crowd: Crowd) -> Floats:
    """(n_classes,) answers on tasks that have at least two."""
    shared = np.repeat(crowd.task_sizes > 1, crowd.task_sizes)
    return np.bincount(crowd.label, shared, crowd.n_classes).astype(float)


def krippendorff_alpha(crowd: Crowd, distance: Floats | None = None) -> float:
    """1 - observed / expected disagreement of single-label answers. NaN if none is expected."""
    shared, counts = crowd.task_sizes > 1, pairable_counts(crowd)
    n, sizes = counts.sum(), crowd.task_sizes[shared]
    expected = n * n - counts @ counts if distance is None else counts @ distance @ counts
    if not expected:
        return np.nan
    per_task = differing_pairs(crowd, distance)[shared] / (sizes * (sizes - 1)) * sizes
    return float(1 - (np.cumsum(per_task)[-1] / n) / (expected / (n * (n - 1))))
