"""How often each two workers agree."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._crowd import Crowd
from .._engine import Engine
from .._lazy import sparse
from .._memory import require_memory
from .._types import Array
from .keyed_random import mix, structure_keys

_CROWDED, _PANEL = 1000, 200  # answers on a task


def worker_agreement(crowd: Crowd, engine: Engine) -> Any:
    """Sparse (n_workers, n_workers): the share of shared tasks with equal answers, for distinct
    workers who share any. Its zeros are stored."""
    shared, agreed = pair_counts(crowd, engine)
    shared.data = agreed / shared.data
    return shared


def pair_counts(crowd: Crowd, engine: Engine) -> tuple[Any, Array]:
    """The tasks that distinct workers share, as a sparse matrix, and per entry those they agree on.

    Pairs grow with the square of a task's answers, so a task with over 1,000 counts as separate
    panels of about 200.
    """
    m, panel = crowd.n_workers, _panels(crowd)
    n_pairs = min(float((np.bincount(panel).astype(float) ** 2).sum()), float(m) ** 2)
    require_memory(
        6 * n_pairs, f"comparing {n_pairs:,.0f} pairs of workers", "use --method one-coin"
    )
    choice = panel * np.int64(crowd.n_classes) + crowd.label
    if choice.max() > 8 * len(choice):
        choice = np.unique(choice, return_inverse=True)[1]

    def meetings(place: Array) -> Any:
        present = sparse.csr_array(
            (np.ones(len(place)), (crowd.worker, place)), (m, place.max() + 1)
        )
        return present @ present.T

    shared, agreed = engine.map(meetings, [panel, choice])
    both = (shared + 1j * agreed).tocoo()  # one pattern for the two counts
    apart = both.row != both.col
    both = sparse.csr_array((both.data[apart], (both.row[apart], both.col[apart])), (m, m))
    return sparse.csr_array(
        (both.data.real.copy(), both.indices, both.indptr), (m, m)
    ), both.data.imag


def _panels(crowd: Crowd) -> Array:
    if crowd.task_sizes.max() <= _CROWDED:
        return crowd.task
    n_panels = np.where(crowd.task_sizes > _CROWDED, crowd.task_sizes // _PANEL, 1)
    task_key, worker_key = structure_keys(crowd)
    draw = mix(task_key[crowd.task] + worker_key[crowd.worker])
    rank = np.empty(crowd.n_answers, np.int64)
    rank[np.lexsort((draw, crowd.task))] = np.arange(crowd.n_answers)
    return (np.cumsum(n_panels) - n_panels)[crowd.task] + rank % n_panels[crowd.task]
