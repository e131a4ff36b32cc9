"""How alike two workers' answer matrices are: R in ML-JMF's Eq. 5.

With M = A_w' A_p, the modified RV coefficient's tr(A~_w A~_p) is ||M||^2 minus the sum over tasks
of ||a_wi||^2 ||a_pi||^2, and the cosine's inner product is tr(M). All run over shared tasks only,
so no tasks x tasks matrix is formed.
"""

from typing import Literal, NamedTuple

import numpy as np

from ..._backend import kernels
from ..._crowd import Crowd
from ..._engine import Engine
from ..._groups import group_by, offsets, owners, spans
from ..._types import Floats, Offsets
from .votes import Votes

Similarity = Literal["rv", "cosine", "pearson"]

_PAIRS_PER_CALL = 2**19


class _Products(NamedTuple):
    """R_wp = (the entry of `squares` - mean_w mean_p) scale_w scale_p."""

    start: Offsets  # (n_tasks + 1,) offsets into squares
    squares: Floats
    mean: Floats  # (n_workers,)
    scale: Floats  # (n_workers,)


def task_affinities(
    crowd: Crowd, votes: Votes, kind: Similarity, largest_task: int, least: float, engine: Engine
) -> tuple[Offsets, Floats]:
    """For each task a square of least + R between its answers' authors, with a zero diagonal.

    Tasks with more than `largest_task` answers get no square, and do not count towards R.
    """
    start, squares, mean, scale = _products(crowd, votes, kind, largest_task, engine)
    kernels.products_to_affinities(
        crowd.task_start, start, crowd.worker, mean, scale, least, squares
    )
    return start, squares


def similarity_matrix(crowd: Crowd, votes: Votes, kind: Similarity, engine: Engine) -> Floats:
    """(n_workers, n_workers) R, clipped at 0, with a zero diagonal."""
    start, squares, mean, scale = _products(crowd, votes, kind, crowd.n_workers, engine)
    task = owners(start)
    i, j = np.divmod(np.arange(len(task)) - start[task], crowd.task_sizes[task])
    first = crowd.task_start[task]
    matrix = np.zeros((crowd.n_workers, crowd.n_workers))
    matrix[crowd.worker[first + i], crowd.worker[first + j]] = squares
    matrix = np.clip((matrix - np.outer(mean, mean)) * np.outer(scale, scale), 0, 1)
    np.fill_diagonal(matrix, 0)
    return matrix


def _products(
    crowd: Crowd, votes: Votes, kind: Similarity, largest: int, engine: Engine
) -> _Products:
    m, c, task, worker = crowd.n_workers, crowd.n_classes, crowd.task, crowd.worker
    sizes = np.where(crowd.task_sizes <= largest, crowd.task_sizes, 0)
    start = offsets(sizes**2)
    squares = np.empty(start[-1])
    n_met = np.repeat(sizes, crowd.task_sizes)  # (n_answers,)
    worker_start, answers = group_by(np.where(n_met > 0, worker, m), m + 1)
    n_pairs = crowd.by_worker(n_met).astype(np.int64)
    layout = answers, task, worker, crowd.task_start, start, *votes[:3], votes.norms, votes.base

    def fill(span: slice) -> None:
        link, left, right = np.empty((3, n_pairs[span].max()), np.int32)
        scratch = np.full(m, -1, np.int32), link, left, right, np.zeros((c + 2, c))
        run = worker_start[span.start : span.stop + 1]
        kernels.worker_products(run, *layout, kind == "rv", *scratch, squares)

    list(engine.map(fill, spans(offsets(n_pairs), 1 + start[-1] // _PAIRS_PER_CALL)))

    own, mean, scale = np.zeros((3, m))
    active = n_pairs > 0
    e = answers[worker_start[:m][active]]  # any answer has its author's own product on the diagonal
    own[active] = squares[start[task[e]] + (e - crowd.task_start[task[e]]) * (sizes[task[e]] + 1)]
    if kind == "pearson" and active.any():
        totals = crowd.by_worker((n_met > 0) * votes.dot(np.ones((c, 1)))[:, 0])
        mean = totals / np.sqrt(np.count_nonzero(sizes) * c)
    np.power(own - mean**2, -0.5, out=scale, where=own - mean**2 > 1e-9 * own)
    return _Products(start, squares, mean, scale)
