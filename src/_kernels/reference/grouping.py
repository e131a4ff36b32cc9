"""Sorting rows into groups, and finding what they share."""

import numpy as np

from ..arrays import Bytes, Codes, Matrix, Offsets, Out, Vector, Width
from .segments import as_csr, owners, ranges


def group_by(key: Codes, start: Out[Offsets], order: Out[Codes]) -> None:
    start[0] = 0
    np.cumsum(np.bincount(key, minlength=len(start) - 1), out=start[1:])
    order[:] = np.argsort(key, kind="stable")


def last_of_key(start: Offsets, key: Codes, latest: Out[Codes], last: Out[Codes]) -> int:
    joint = (owners(start) * len(latest) + key)[::-1]
    _, position, inverse = np.unique(joint, return_index=True, return_inverse=True)
    last[:] = len(key) - 1 - position[inverse[::-1]]
    return len(key) - len(position)


def count_codes(codes: Codes, counts: Out[Offsets]) -> None:
    step = max(2**18, 4 * len(counts))  # `bincount` makes a 64-bit copy
    for first in range(0, len(codes), step):
        own = codes[first : first + step]
        own = own if own.min() >= 0 else np.where(own < 0, len(counts) - 1, own)
        counts += np.bincount(own, minlength=len(counts))


def take_codes(codes: Codes, rows: Codes, out: Out[Codes]) -> None:
    if len(codes):
        codes.take(rows, out=out, mode="clip")
    out[rows < 0] = -1


def keep_workers(
    task_start: Offsets, worker: Codes, kept: Codes, start: Out[Offsets], answers: Out[Codes]
) -> None:
    keep, sizes = kept.take(worker) > 0, np.diff(task_start)
    keep |= np.repeat(~np.logical_or.reduceat(keep, task_start[:-1]), sizes)
    start[:] = np.append(0, np.cumsum(keep))[task_start]
    answers[: start[-1]] = np.flatnonzero(keep)


def sum_by_task(
    task_start: Offsets, row: Codes, table: Matrix, sums: Out[Matrix], width: Width
) -> None:
    sums[:] = as_csr(task_start, row, np.ones(len(row)), len(table)) @ table


def fill_owners(start: Offsets, owner: Out[Codes]) -> None:
    owner[:] = np.repeat(np.arange(len(start) - 1, dtype=np.int32), np.diff(start))


def copy_groups(first: Offsets, start: Offsets, size: int, data: Bytes, out: Out[Bytes]) -> None:
    data.reshape(-1, size).take(ranges(first, np.diff(start)), 0, out.reshape(-1, size), "clip")


def add_by_key(key: Codes, values: Vector, sums: Out[Vector]) -> None:
    sums += np.bincount(key, values, len(sums))


def sum_groups(start: Offsets, values: Vector, sums: Out[Vector]) -> None:
    sums[:] = np.bincount(owners(start), values, len(sums))


def count_shared(
    a_start: Offsets,
    a_code: Codes,
    a_group: Offsets,
    b_start: Offsets,
    b_code: Codes,
    b_group: Offsets,
    seen: Out[Offsets],
    shared: Out[Vector],
) -> None:
    a, b = (
        as_csr(start, code, np.ones(len(code)), len(seen))[group]
        for start, code, group in ((a_start, a_code, a_group), (b_start, b_code, b_group))
    )
    shared[:] = a.sign().multiply(b).sum(axis=1)
