"""Confusion matrices that hold a row only for the labels that each worker really gave."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._backend import kernels
from .._crowd import Crowd
from .._engine import Chunks, Engine
from .._memory import require_memory
from .._types import Array, Codes, Floats


class Cells(NamedTuple):
    """The (worker, label) pairs that occur, sorted. A table has a row per cell."""

    worker: Codes  # (n_cells,)
    label: Codes  # (n_cells,)
    size: Array  # (n_cells,) answers in the cell
    n_workers: int
    n_classes: int

    def by_worker(self, table: Floats) -> Floats:
        """(n_workers, width): the sum of each worker's rows."""
        n, width = table.shape
        sums = np.zeros((self.n_workers, width))
        kernels.add_sparse_dot(
            self.worker, np.arange(n, dtype=np.int32), np.ones(n), table, sums, width
        )
        return sums

    def diagonal(self, table: Floats) -> Floats:
        """(n_cells,): each row's entry for its own label."""
        return table[np.arange(len(table)), self.label]

    def accuracy(self, counts: Floats) -> Floats:
        """(n_workers,): the share of their answers that expected counts put on the diagonal."""
        right = np.bincount(self.worker, self.diagonal(counts), self.n_workers)
        return right / np.maximum(np.bincount(self.worker, self.size, self.n_workers), 1)

    def dense(self, table: Floats, fill: Floats | float = 0.0) -> Floats:
        """(n_workers, true class, given label), with `fill` for labels that were never given."""
        m, k = self.n_workers, self.n_classes
        require_memory(
            m * k * k, f"{m:,} full confusion matrices of {k:,} classes", "use the skills"
        )
        matrices = np.empty((m, k, k))
        matrices[:] = fill
        matrices[self.worker, :, self.label] = table
        return matrices


class CellChunk(NamedTuple):
    crowd: Crowd
    cell: Codes  # (n_answers,)


def find_cells(crowd: Crowd) -> tuple[Cells, Codes]:
    """The cells, and each answer's."""
    m, k = crowd.n_workers, crowd.n_classes
    if m * k <= min(max(4 * crowd.n_answers, 2**16), 2**31 - 1):
        cell = crowd.worker * np.int32(k) + crowd.label
        size = np.bincount(cell, minlength=m * k)
        keys = np.flatnonzero(size)
        if len(keys) < m * k:
            cell = (np.cumsum(size > 0, dtype=np.int32) - 1).take(cell)
        size = size[keys]
    else:
        joint = crowd.worker * np.int64(k) + crowd.label
        keys, inverse, size = np.unique(joint, return_inverse=True, return_counts=True)
        cell = inverse.astype(np.int32)
    worker, label = np.array(np.divmod(keys, k), np.int32)
    return Cells(worker, label, size, m, k), cell


def split_cells(crowd: Crowd, engine: Engine, width: int) -> tuple[Cells, Chunks[CellChunk]]:
    """The cells, and chunks that know each answer's, for tables with `width` columns."""
    cells, cell = find_cells(crowd)
    require_memory(
        7 * len(cells.size) * width,
        f"a confusion table of {len(cells.size):,} rows by {width:,} columns",
        "use --method one-coin, which needs one number per worker",
    )
    chunks = engine.split(crowd, work=8 + width, sums=len(cells.size) * width)
    return cells, chunks.map(_with_cells, cell)


def _with_cells(chunk: Crowd, cell: Codes) -> CellChunk:
    return CellChunk(chunk, cell[chunk.answer_span])
