"""Matching two lists of boxes or points, one to one."""

import numpy as np

from ..arrays import Bytes, Codes, Matrix, Offsets, Out, Vector

_BLOCK = 2**20  # pairs of marks compared at once


def match_marks(
    a: Matrix,
    a_label: Codes,
    bonus: Vector,
    a_first: Offsets,
    a_stop: Offsets,
    b: Matrix,
    b_label: Codes,
    b_first: Offsets,
    start: Offsets,
    radius: float,
    least: float,
    unlike: float,
    price: Out[Vector],
    cost: Out[Vector],
    offer: Out[Vector],
    via: Out[Offsets],
    reached: Out[Offsets],
    state: Out[Bytes],
    partner: Out[Offsets],
    gain: Out[Vector],
) -> None:
    from scipy.optimize import linear_sum_assignment

    partner[:], gain[:] = -1, 0
    sizes = np.diff(start)
    work = (a_stop - a_first) * sizes
    pairs = np.flatnonzero(work)
    for block in np.split(pairs, 1 + np.flatnonzero(np.diff(np.cumsum(work[pairs]) // _BLOCK))):
        edges = np.append(0, np.cumsum(work[block]))
        values = np.empty(edges[-1])
        for low in range(0, edges[-1], _BLOCK):
            cell = np.arange(low, min(low + _BLOCK, edges[-1]))
            own = np.searchsorted(edges, cell, "right") - 1
            i, j = np.divmod(cell - edges[own], sizes[block[own]])
            i, j = i + a_first[block[own]], j + b_first[block[own]]
            similarity = _similarity(a[i], b[j], radius)
            factor = np.where(a_label[i] == b_label[j], 1, unlike)
            values[cell] = (similarity + bonus[i]) * factor * (similarity > least) * (bonus[i] >= 0)
        for p, table in zip(block, np.split(values, edges[1:-1]), strict=False):
            gains = table.reshape(-1, sizes[p])
            i, j = linear_sum_assignment(gains, maximize=True)
            gain[start[p] + j] = gains[i, j]
            partner[start[p] + j] = np.where(gains[i, j] > 0, a_first[p] + i, -1)


def nearest_points(
    a: Matrix,
    a_first: Offsets,
    start: Offsets,
    b: Matrix,
    b_first: Offsets,
    b_stop: Offsets,
    far: float,
    nearest: Out[Offsets],
    squares: Out[Matrix],
) -> None:
    nearest[:], squares[:] = -1, far
    pair = np.repeat(np.arange(len(a_first)), np.diff(start))
    points, sizes = a[a_first[pair] + np.arange(len(pair)) - start[pair]], (b_stop - b_first)[pair]
    for k in range(sizes.max(initial=0)):
        own = np.flatnonzero(sizes > k)
        square = ((points[own] - b[b_first[pair[own]] + k]) ** 2).sum(axis=1)
        nearest[own[square < squares[own, 0]]] = k
        squares[own] = np.sort(np.column_stack([squares[own], square]), axis=1)[:, :2]


def _similarity(a: Matrix, b: Matrix, radius: float) -> Vector:
    gap = a[:, :2] - b[:, :2]
    if radius > 0:
        return 1 - np.sqrt((gap**2).sum(axis=1)) / radius
    both = (np.minimum(gap + a[:, 2:], b[:, 2:]) - np.maximum(gap, 0)).clip(0).prod(axis=1)
    return both / np.where(both > 0, a[:, 2] * a[:, 3] + b[:, 2] * b[:, 3] - both, 1)


def join_clusters(
    cluster: Offsets,
    mark: Offsets,
    place: Matrix,
    sign: float,
    pull: float,
    size: Out[Vector],
    mean: Out[Matrix],
    bonus: Out[Vector],
) -> None:
    size[cluster] = new = size[cluster] + sign
    old, held = mean.take(cluster, axis=0), np.maximum(new, 1)
    mean[cluster] = old + (place.take(mark, axis=0) - old) * (sign / held)[:, None]
    bonus[cluster] = np.where(new > 0, pull * np.log(held), -1)


def place_edges(
    cluster: Offsets,
    worker: Codes,
    counted: Vector,
    given: Matrix,
    bias: Matrix,
    variance: Vector,
    freedom: float,
    weight: Out[Matrix],
    moments: Out[Matrix],
    centre: Out[Matrix],
    spread: Out[Vector],
    sums: Out[Matrix],
) -> None:
    own, counts, n = variance[worker], counted[cluster], len(spread)
    slack, total, squares, shifts = freedom + spread[cluster] / own, np.zeros(n), 0.0, []
    for edge, lean, middle in zip(given, bias, centre, strict=True):
        x = edge - lean[worker]
        robust = (freedom + 1) / (slack + (x - middle[cluster]) ** 2 / own) if freedom else 1
        mass = np.bincount(cluster, robust / own, n)
        middle[:] = np.bincount(cluster, robust / own * x, n) / mass
        squares += robust * (x - middle[cluster]) ** 2
        total += mass
        shifts.append(edge - middle[cluster])
    spread[:] = len(given) / total
    kept = np.clip(1 - spread[cluster] / own, 0.05, 1)
    rows = np.broadcast_arrays(kept, squares / len(given), 1.0, *shifts)
    sums += [np.bincount(worker, counts * row, len(variance)) for row in rows]
