"""Multi-label answers as a matrix A of -1, 0 and 1, and the steps on it that both forms of ML-JMF share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from ...._base.backend import kernels
from ...._base.groups import group_by, key_sums, numbered, offsets, owners, spans, taken
from ...._base.types import Array, Codes, Floats, Offsets
from ...._core.chunks import Largest, PerTask
from ...._core.crowd import AnyCrowd, Crowd, WorkerGroup
from ...._core.engine import SERIAL, Engine, in_threads
from ..inference.crowds import votes_of

_EXACT_BITS, _EXACT_TRITS = 53, 33  # digits that a float holds, in bases 2 and 3
Similarity = Literal["rv", "cosine", "pearson"]

_PAIRS_PER_CALL = 2**19


class Votes(NamedTuple):
    """A = base + X, where base is the vote of an unticked label and X is sparse."""

    start: Offsets  # (n_answers + 1,)
    label: Codes
    value: Floats
    base: float
    n_labels: int
    answer: Codes  # the row of each entry
    norms: Floats  # (n_answers,) of the rows of A, squared

    @classmethod
    def of(cls, crowd: Crowd) -> Self:
        start, vote = votes_of(crowd)
        base = float(crowd.unticked)
        value, answer = vote - base, owners(start)
        norms = np.full(crowd.n_answers, crowd.n_classes) if base else np.diff(start)
        return cls(start, crowd.label, value, base, crowd.n_classes, answer, norms.astype(float))

    def bits(self) -> Offsets:
        """Each answer's ticks as bits. Empty if A has zeros, or too many labels."""
        if not self.base or self.n_labels > _EXACT_BITS:
            return np.empty(0, np.int64)
        return self._numbers(2, self.value > 0)

    def patterns(self) -> tuple[Codes, Self]:
        """Each answer's row among the distinct answers, and those. With many labels, all are kept."""
        if self.n_labels > _EXACT_TRITS:
            return np.arange(len(self.norms), dtype=np.int32), self
        keys, pattern = numbered(self._numbers(3, np.abs(self.value) + (self.value < 0)))
        first = np.empty(len(keys), np.intp)  # any of the answers that are equal
        first[pattern] = np.arange(len(pattern))
        start = offsets(self.start[first + 1] - self.start[first])
        row = owners(start)
        entry = np.arange(len(row)) + (self.start[first] - start[:-1])[row]
        columns = self.label[entry], self.value[entry], self.base, self.n_labels
        return pattern, type(self)(start, *columns, row, self.norms[first])

    def _numbers(self, radix: int, digit: Array) -> Offsets:
        """Each answer as a number, with a digit for each label."""
        place = (radix ** np.arange(self.n_labels, dtype=np.int64)).astype(float).take(self.label)
        return key_sums(self.answer, digit * place, len(self.norms)).astype(np.int64)

    def dot(self, table: Floats) -> Floats:
        """A table: (n_answers, width)."""
        table = np.ascontiguousarray(table)
        out = np.tile(self.base * table.sum(axis=0), (len(self.start) - 1, 1))
        kernels.add_sparse_dot(self.answer, self.label, self.value, table, out, out.shape[1])
        return out

    def tdot(self, rows: Floats) -> Floats:
        """A' rows: (n_labels, width)."""
        out = np.empty((self.n_labels, rows.shape[1]))
        out[:] = np.full(len(rows), self.base) @ rows
        kernels.add_sparse_dot(self.label, self.answer, self.value, rows, out, out.shape[1])
        return out

    def group_sums(self, group: Codes, n_groups: int, weight: Floats | None = None) -> Floats:
        """(n_groups, n_labels) weighted sums of the rows of A."""
        answer = self.answer
        value = self.value if weight is None else self.value * weight.take(answer)
        cell = taken(group, answer) * np.int64(self.n_labels) + self.label
        sums = np.bincount(cell, value, n_groups * self.n_labels).reshape(n_groups, self.n_labels)
        return (
            sums + self.base * np.bincount(group, weight, n_groups)[:, None] if self.base else sums
        )


def signed_parts(matrix: Floats) -> tuple[Floats, Floats]:
    """X+ and X-, with X = X+ - X-."""
    return np.maximum(matrix, 0), np.maximum(-matrix, 0)


def label_correlation(gram: Floats) -> Floats:
    """C: cosines from the Gram matrix of the labels' columns, clipped at 0."""
    norms = np.sqrt(np.diag(gram))
    norms = np.where(norms > 0, norms, 1)
    return np.clip(gram / norms / norms[:, None], 0, 1)


def laplacian(correlation: Floats) -> Floats:
    return np.diag(correlation.sum(axis=1)) - correlation


def solve_core(utu: Floats, atu: Floats, v: Floats) -> Floats:
    """S by Eq. 17, from the weighted sums of U'U and A'U. Either inverse may be singular."""
    return _inverse(utu) @ (atu.T @ v) @ _inverse(v.T @ v)


def _inverse(gram: Floats) -> Floats:
    # With a unit diagonal, the cut-off drops dependent columns and not merely short ones.
    scale = np.sqrt(np.diag(gram))
    scale = np.where(scale > 1e-60, scale, np.inf)
    outer = scale * scale[:, None]
    return np.linalg.pinv(gram / outer, rcond=1e-12, hermitian=True) / outer


def update_factor(factor: Floats, linear: Floats, above: Floats, below: Floats) -> None:
    """In place, factor *= sqrt((linear+ + above) / (linear- + below))."""
    assert factor.flags.c_contiguous
    kernels.multiplicative_update(linear.ravel(), above.ravel(), below.ravel(), factor.ravel())


# How alike two workers' answer matrices are: R in ML-JMF's Eq. 5.
#
# With M = A_w' A_p, the modified RV coefficient's tr(A~_w A~_p) is ||M||^2 minus the sum over tasks
# of ||a_wi||^2 ||a_pi||^2, and the cosine's inner product is tr(M). All run over shared tasks only,
# so no tasks x tasks matrix is formed.


class Squares(NamedTuple):
    """A task with n answers has n x n values from its start, or none."""

    start: Offsets  # (n_tasks + 1,)
    values: Floats


def task_affinities(
    crowd: AnyCrowd, kind: Similarity, largest_task: int, least: float, engine: Engine
) -> PerTask:
    """`Squares` of least + R between the authors of each task's answers, with a zero diagonal.

    Tasks with more than `largest_task` answers get no square, and do not count towards R.
    """
    if isinstance(crowd, Crowd):
        squares = _products(
            WorkerGroup(crowd, slice(0, crowd.n_workers)), kind, largest_task, engine
        )
    else:
        groups = crowd.changed(Crowd.without_crowded, largest_task).worker_groups()
        found = groups.exchange(len(crowd.parts), _products_by_part, list, kind, largest_task)
        squares = crowd.each(_placed, found, largest_task)
    return crowd.each(
        _affinities, squares, *_norms(crowd, squares, kind), least, isinstance(crowd, Crowd)
    )


def similarity_matrix(crowd: Crowd, kind: Similarity, engine: Engine) -> Floats:
    """(n_workers, n_workers) R, clipped at 0, with a zero diagonal."""
    m = crowd.n_workers
    start, squares = products = _products(WorkerGroup(crowd, slice(0, m)), kind, m, engine)
    mean, scale = _norms(crowd, products, kind)
    task = owners(start)
    i, j = np.divmod(np.arange(len(task)) - start[task], crowd.task_sizes[task])
    first = crowd.task_start[task]
    matrix = np.zeros((crowd.n_workers, crowd.n_workers))
    matrix[crowd.worker[first + i], crowd.worker[first + j]] = squares
    matrix = np.clip((matrix - np.outer(mean, mean)) * np.outer(scale, scale), 0, 1)
    np.fill_diagonal(matrix, 0)
    return matrix


def _empty_squares(crowd: Crowd, largest: int) -> Squares:
    start = offsets(np.where(crowd.task_sizes <= largest, crowd.task_sizes, 0) ** 2)
    return Squares(start, np.zeros(start[-1]))


def _products(group: WorkerGroup, kind: Similarity, largest: int, engine: Engine) -> Squares:
    """The inner product of each two workers, the first of whom is in the group."""
    crowd, first = group.crowd, group.workers.start
    m, c, votes = crowd.n_workers, crowd.n_classes, Votes.of(crowd)
    start, squares = _empty_squares(crowd, largest)
    n_met = np.repeat(np.where(np.diff(start), crowd.task_sizes, 0), crowd.task_sizes)
    worker_start, answers = group_by(np.where(n_met > 0, crowd.worker, m), m + 1)
    n_pairs = crowd.by_worker(n_met).astype(np.int64)[group.workers]
    layout: Any = answers, crowd.task, crowd.worker, crowd.task_start, start
    layout = (*layout, *votes[:3], votes.norms, votes.bits(), votes.base, kind == "rv")

    def fill(span: slice) -> None:
        link, left, right = np.empty((3, n_pairs[span].max()), np.int32)
        scratch = link, left, right, np.empty(2 * len(link), np.int64), np.empty(len(link))
        arrays: Any = np.full(m, -1, np.int32), *scratch, np.zeros((c + 2, c)), squares
        run = worker_start[first + span.start : first + span.stop + 1]
        kernels.worker_products(run, *layout, *arrays)

    list(engine.map(fill, spans(offsets(n_pairs), 1 + n_pairs.sum() // _PAIRS_PER_CALL)))
    return Squares(start, squares)


def _norms(crowd: AnyCrowd, squares: PerTask, kind: Similarity) -> tuple[Floats, Floats]:
    """(mean, scale), such that R_wp = (their product - mean_w mean_p) scale_w scale_p."""
    own, totals, n_tasks = crowd.total(_own_products, squares, kind == "pearson")
    mean = totals / np.sqrt(max(n_tasks * crowd.n_classes, 1))
    spread = own.value - mean**2
    return mean, np.power(spread, -0.5, out=np.zeros(len(mean)), where=spread > 1e-9 * own.value)


def _own_products(crowd: Crowd, squares: Squares, centred: bool) -> tuple[Largest, Floats, int]:
    own, totals = np.zeros((2, crowd.n_workers))
    listed, e = np.diff(squares.start) > 0, np.full(crowd.n_workers, -1)
    answers = np.flatnonzero(listed[crowd.task])
    e[crowd.worker[answers]] = answers  # any answer has its author's own product on the diagonal
    e = e[e >= 0]
    t = crowd.task[e]
    diagonal = squares.start[t] + (e - crowd.task_start[t]) * (crowd.task_sizes[t] + 1)
    own[crowd.worker[e]] = squares.values[diagonal]
    if centred:
        row_sums = Votes.of(crowd).dot(np.ones((crowd.n_classes, 1)))[:, 0]
        totals = crowd.by_worker(listed[crowd.task] * row_sums)
    return Largest(own), totals, int(listed.sum())


def _affinities(
    crowd: Crowd, squares: Squares, mean: Floats, scale: Floats, least: float, in_place: bool
) -> Squares:
    """Parts are not changed `in_place`, as a cluster may run a task again."""
    values = squares.values if in_place else squares.values.copy()

    def convert(run: slice) -> None:
        part, start = crowd.tasks_in(run), squares.start[run.start : run.stop + 1]
        layout, own = (part.task_start, start - start[0], part.worker), values[start[0] : start[-1]]
        kernels.products_to_affinities(*layout, mean, scale, least, own)

    in_threads(convert, spans(squares.start, 1 + len(values) // _PAIRS_PER_CALL))
    return Squares(squares.start, values)


# A pair's product needs all its shared tasks at once. So where the crowd lies in parts, tasks travel
# to their workers' groups, and the products that are not 0 travel back.


def _products_by_part(group: WorkerGroup, kind: Similarity, largest: int) -> Iterator[Any]:
    start, squares = _products(group, kind, largest, SERIAL)
    entries = np.flatnonzero(squares)
    task = np.searchsorted(start, entries, "right") - 1
    columns = (
        np.concatenate(group.tasks)[task],
        (entries - start[task]).astype(np.int32),
        squares[entries],
    )
    cuts = np.searchsorted(task, np.cumsum([len(tasks) for tasks in group.tasks])[:-1])
    return zip(*(np.split(column, cuts) for column in columns), strict=True)


def _placed(crowd: Crowd, found: list[Any], largest: int) -> Squares:
    squares = _empty_squares(crowd, largest)
    start = squares.start[np.flatnonzero(crowd.task_sizes <= largest)]
    for task, place, value in found:
        squares.values[start[task] + place] = value
    return squares
