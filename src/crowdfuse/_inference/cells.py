"""Confusion matrices that hold a row only for the labels that each worker really gave."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._backend import kernels
from .._chunks import Chunks, Rows, Tally
from .._crowd import Crowd
from .._engine import Engine
from .._memory import require_memory
from .._spread import AnyCrowd
from .._types import Array, Codes, Floats


class Cells(NamedTuple):
    """The (worker, label) pairs that occur, sorted. A table has a row per cell."""

    worker: Codes  # (n_cells,)
    label: Codes  # (n_cells,)
    size: Array  # (n_cells,) answers in the cell, with those of earlier batches
    n_workers: int
    n_classes: int
    past: Floats | None = None  # (n_cells, n_classes) the counts of earlier batches

    def with_past(self, counts: Floats) -> Floats:
        return counts if self.past is None else counts + self.past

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


def find_cells(crowd: AnyCrowd) -> tuple[Cells, Rows]:
    """The cells, and each answer's."""
    m, k, history = crowd.n_workers, crowd.n_classes, crowd.history
    dense = m * k <= min(max(4 * crowd.n_answers, 2**16), 2**24)
    joint = crowd.each(_joint, dense)
    if dense:
        size = crowd.total(_dense_sizes, joint)
        tally = Tally(np.flatnonzero(size), size[size > 0])
    else:
        tally = crowd.total(_sparse_sizes, joint)
    past = None
    if history is not None:
        keys = history.worker * np.int64(k) + history.label
        tally = Tally(tally.keys, tally.sums * 1.0) + Tally.of(keys, history.counts.sum(axis=1))
        past = np.zeros((len(tally.keys), k))
        past[np.searchsorted(tally.keys, keys)] = history.counts
    worker, label = np.array(np.divmod(tally.keys, k), np.int32)
    cell = (
        joint if len(worker) == m * k and dense else crowd.each(_places, joint, tally.keys, dense)
    )
    return Cells(worker, label, tally.sums, m, k, past), cell


def _joint(crowd: Crowd, dense: bool) -> Array:
    return crowd.worker * (np.int32 if dense else np.int64)(crowd.n_classes) + crowd.label


def _dense_sizes(crowd: Crowd, joint: Array) -> Array:
    return np.bincount(joint, minlength=crowd.n_workers * crowd.n_classes)


def _sparse_sizes(_: Crowd, joint: Array) -> Tally:
    return Tally.of(joint)


def _places(crowd: Crowd, joint: Array, keys: Array, dense: bool) -> Codes:
    if not dense:
        return np.searchsorted(keys, joint).astype(np.int32)
    place = np.empty(crowd.n_workers * crowd.n_classes, np.int32)
    place[keys] = np.arange(len(keys))
    return place.take(joint)


def split_cells(crowd: AnyCrowd, engine: Engine, width: int) -> tuple[Cells, Chunks[CellChunk]]:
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
