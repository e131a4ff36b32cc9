"""Means that ignore outliers."""

from ..arrays import Codes, Offsets, Out, Vector


def trimmed_ratios(
    start: Offsets,  # (n + 1,): row i of a sparse matrix is value[start[i]:start[i + 1]]
    column: Codes,
    value: Vector,
    inverse: Vector,  # (n_columns,)
    n_trimmed: int,
    ratios: Out[Vector],  # scratch: (longest row,)
    estimate: Out[Vector],  # (n,)
) -> None:
    """Each estimate becomes the mean of its row's value * inverse[column], without up to n_trimmed
    of the smallest below it and of the largest above it. With nothing left it stays as it is."""
    for i in range(start.shape[0] - 1):
        size = start[i + 1] - start[i]
        n_below = 0
        n_above = 0
        for j in range(size):
            ratio = value[start[i] + j] * inverse[column[start[i] + j]]
            ratios[j] = ratio
            n_below += 1 if ratio < estimate[i] else 0
            n_above += 1 if ratio > estimate[i] else 0
        low = min(n_below, n_trimmed)
        high = size - min(n_above, n_trimmed)
        if low < high:
            _split_at(ratios, 0, size, low)
            _split_at(ratios, low, size, high)
            total = 0.0
            for j in range(low, high):
                total += ratios[j]
            estimate[i] = total / (high - low)


def _split_at(values: Out[Vector], first: int, stop: int, place: int) -> None:
    """Quickselect: reorder values[first:stop] so that none before `place` exceeds one from it on."""
    while first < place and place < stop:
        a = values[first]
        b = values[(first + stop) // 2]
        pivot = max(min(a, b), min(max(a, b), values[stop - 1]))
        edge = first  # these passes swap every time, as a branch would be mispredicted
        for j in range(first, stop):
            x = values[j]
            values[j] = values[edge]
            values[edge] = x
            edge += 1 if x < pivot else 0
        if edge >= place:
            stop = edge
        elif edge > first:
            first = edge
        else:  # the pivot is the least: step over its copies
            for j in range(first, stop):
                x = values[j]
                values[j] = values[edge]
                values[edge] = x
                edge += 0 if x > pivot else 1
            first = edge
