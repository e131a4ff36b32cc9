"""The M-step of confusion matrices. Rows are cells, grouped by worker."""

from math import log

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width, lanes


def normalise_counts(
    worker_start: Offsets,  # (n + 1,) offsets into the cells, for a run of workers
    counts: Matrix,  # (n_cells, width)
    floor: float,  # the least that a count is taken to be
    pull: Vector,  # (n_cells,)
    pattern_row: Codes,  # (n_cells,)
    pattern: Matrix,  # (n_patterns, width)
    extra: float,
    old: Matrix,  # like `table`, or without rows
    totals: Out[Matrix],  # (n, width): extra plus each worker's counts
    table: Out[Matrix],  # (n_cells, width)
    width: Width,
) -> float:
    """table = (counts + pull pattern) / totals, at least 1e-25.

    Returns the sum of counts log(table / old), over the counts above `floor`.
    """
    gain = 0.0
    for w in range(worker_start.shape[0] - 1):
        first = worker_start[w]
        stop = worker_start[w + 1]
        for j in lanes(width):
            total = extra
            for cell in range(first, stop):
                total += max(counts[cell, j], floor)
            totals[w, j] = total
            scale = 1.0 / max(total, 1e-300)
            for cell in range(first, stop):
                count = max(counts[cell, j], floor) + pull[cell] * pattern[pattern_row[cell], j]
                table[cell, j] = max(count * scale, 1e-25)
        for cell in range(first, stop if old.shape[0] else first):
            for j in range(width):
                if counts[cell, j] > floor:
                    gain += counts[cell, j] * log(table[cell, j] / old[cell, j])
    return gain
