"""Means that ignore outliers."""

import numpy as np

from ..arrays import Codes, Offsets, Out, Vector
from .segments import owners


def trimmed_ratios(
    start: Offsets,
    column: Codes,
    value: Vector,
    inverse: Vector,
    n_trimmed: int,
    ratios: Out[Vector],
    estimate: Out[Vector],
) -> None:
    n, span, row = len(estimate), slice(start[0], start[-1]), owners(start)
    ratio = value[span] * inverse[column[span]]
    low = np.minimum(np.bincount(row, ratio < estimate[row], n), n_trimmed)
    high = np.diff(start) - np.minimum(np.bincount(row, ratio > estimate[row], n), n_trimmed)
    rank = np.arange(len(row)) - (start - start[0])[row]
    kept = (rank >= low[row]) & (rank < high[row])
    total = np.bincount(row, ratio[np.lexsort((ratio, row))] * kept, n)
    np.divide(total, high - low, out=estimate, where=low < high)
