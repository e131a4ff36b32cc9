"""The M-step of confusion matrices."""

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width
from .segments import group_sums


def normalise_counts(
    worker_start: Offsets,
    counts: Matrix,
    floor: float,
    pull: Vector,
    pattern_row: Codes,
    pattern: Matrix,
    extra: float,
    old: Matrix,
    totals: Out[Matrix],
    table: Out[Matrix],
    width: Width,
) -> float:
    cells = slice(worker_start[0], worker_start[-1])
    held = np.maximum(counts[cells], floor)
    totals[:] = extra + group_sums(worker_start - worker_start[0], np.ones(len(held)), held)
    held += pull[cells, None] * pattern.take(pattern_row[cells], axis=0)
    held /= np.repeat(totals, np.diff(worker_start), axis=0)
    np.maximum(held, 1e-25, out=table[cells])
    if not len(old):
        return 0.0
    return float(
        np.vdot(counts[cells] * (counts[cells] > floor), np.log(table[cells] / old[cells]))
    )
