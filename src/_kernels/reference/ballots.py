"""Sums over the votes that label sets list."""

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width
from .segments import as_csr, owners


def _add(row: Codes | Offsets, label: Codes, values: Vector, sums: Matrix) -> None:
    sums += np.bincount(row * np.int64(sums.shape[1]) + label, values, sums.size).reshape(
        sums.shape
    )


def add_listed(
    start: Offsets, worker: Codes, label: Codes, table: Matrix, sums: Out[Matrix]
) -> None:
    values = table.take(worker * np.int64(table.shape[1]) + label * (table.shape[1] > 1))
    _add(owners(start), label, values, sums)


def add_listed_beliefs(
    start: Offsets, worker: Codes, label: Codes, belief: Matrix, sums: Out[Matrix]
) -> None:
    _add(worker, label, belief.take(owners(start) * belief.shape[1] + label), sums)


def to_chances(odds: Out[Vector]) -> None:
    np.exp(np.minimum(-odds, 700), out=odds)
    odds += 1
    np.reciprocal(odds, out=odds)


def to_shares(logits: Out[Vector], width: int) -> None:
    rows = logits.reshape(-1, width)
    rows -= rows[np.arange(len(rows)), rows.argmax(axis=1), None]
    np.exp(np.maximum(rows, -700), out=rows)
    rows /= (rows @ np.ones(width))[:, None]


def shift_rows(by_row: Matrix, by_column: Vector, table: Out[Matrix], width: Width) -> None:
    table += by_row
    table += by_column


def face_consensus(
    task_start: Offsets,
    author: Codes,
    start: Offsets,
    worker: Codes,
    label: Codes,
    value: Vector,
    weight: Vector,
    total: Out[Vector],
    sums: Out[Matrix],
    width: Width,
) -> None:
    m, shared = len(weight), np.diff(task_start) > 1
    of_answer, of_entry, own = owners(task_start), owners(start), weight[worker] * value
    mass, totals = np.bincount(of_answer, weight[author]), np.zeros((len(shared), width))
    _add(of_entry, label, own, totals)
    scale, entry_scale = (
        np.divide(1, mass[task] - weight[who], out=np.zeros(len(who)), where=shared[task])
        for task, who in ((of_answer, author), (of_entry, worker))
    )
    sums[:, :width] += as_csr(task_start, author, scale, m).T @ totals
    _add(worker, label, -entry_scale * own, sums)
    met, energy = totals[of_entry, label], np.einsum("tc,tc->t", totals, totals)
    sums[:, width] += np.bincount(worker, entry_scale * value * (met - own), m)
    sums[:, width + 1] += np.bincount(worker, entry_scale**2 * own * (own - 2 * met), m)
    sums[:, width + 1] += np.bincount(author, scale**2 * energy[of_answer], m)
