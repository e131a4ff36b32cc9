"""Products over the pairs of answers on one task."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Codes, Matrix, Offsets, Out, Vector
from .segments import as_csr, owners, ranges


def worker_products(
    worker_start: Offsets,
    answers: Codes,
    task: Codes,
    worker: Codes,
    task_start: Offsets,
    square_start: Offsets,
    start: Offsets,
    label: Codes,
    value: Vector,
    norms: Vector,
    bits: Offsets,
    base: float,
    rv: int,
    head: Out[Codes],
    link: Out[Codes],
    left: Out[Codes],
    right: Out[Codes],
    masks: Out[Offsets],
    products: Out[Vector],
    cross: Out[Matrix],
    squares: Out[Vector],
) -> None:
    own = answers[worker_start[0] : worker_start[-1]]
    sizes = task_start[task[own] + 1] - task_start[task[own]]
    e, f = np.repeat(own, sizes), ranges(task_start[task[own]], sizes)
    later = worker[f] >= worker[e]
    e, f = e[later], f[later]
    keys, group = np.unique(worker[e] * np.int64(len(head)) + worker[f], return_inverse=True)
    x = as_csr(start, label, value, cross.shape[1])
    trace, norm = _trace_and_norm(x[e], x[f], group, len(keys), base)
    product = (norm - np.bincount(group, norms[e] * norms[f], len(keys)) if rv else trace)[group]
    first = task_start[task[e]]
    i, j, size, corner = (
        e - first,
        f - first,
        task_start[task[e] + 1] - first,
        square_start[task[e]],
    )
    squares[corner + i * size + j] = squares[corner + j * size + i] = product


def _trace_and_norm(
    left: Any, right: Any, group: Any, n: int, base: float
) -> tuple[Vector, Vector]:
    """Of each group's sum of (base + left)' (base + right); see `_product` in `loops`."""
    c = left.shape[1]
    member = csr_array((np.ones(len(group)), (group, np.arange(len(group)))), (n, len(group)))
    l_sums, r_sums = member @ left, member @ right  # (n, c)
    l_total, r_total = l_sums.sum(axis=1), r_sums.sum(axis=1)
    flat = np.bincount(group, minlength=n) * base**2

    # One row of D for each (group, left label) that occurs.
    pair = owners(left.indptr)
    keys, row = np.unique(group[pair] * c + left.indices, return_inverse=True)
    d = (csr_array((left.data, (row, pair)), (len(keys), len(group))) @ right).tocoo()
    g, i = np.divmod(keys[d.row], c)
    dense = flat[g] + base * (l_sums[g, i] + r_sums[g, d.col]) if d.nnz else 0.0

    trace = c * flat + base * (l_total + r_total) + np.bincount(g, d.data * (i == d.col), n)
    norm = c * flat * (c * flat + 2 * base * (l_total + r_total))
    norm += base**2 * (2 * l_total * r_total + c * (l_sums**2 + r_sums**2).sum(axis=1))
    return trace, norm + np.bincount(g, d.data * (d.data + 2 * dense), n)


def products_to_affinities(
    task_start: Offsets,
    square_start: Offsets,
    worker: Codes,
    mean: Vector,
    scale: Vector,
    least: float,
    squares: Out[Vector],
) -> None:
    task = owners(task_start)
    sizes = (np.diff(square_start) // np.diff(task_start))[task]
    w, p = np.repeat(worker, sizes), worker[ranges(task_start[task], sizes)]
    similarity = np.clip((squares - mean[w] * mean[p]) * scale[w] * scale[p], 0, 1)
    squares[:] = np.where(w == p, 0, least + similarity)
