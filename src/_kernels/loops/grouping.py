"""Sorting rows into groups, and finding what they share."""

from ..arrays import Codes, Offsets, Out


def group_by(
    key: Codes,  # (n,) in [0, n_groups)
    start: Out[Offsets],  # (n_groups + 1,)
    order: Out[Codes],  # (n,)
) -> None:
    """Stable counting sort: the rows with key g are order[start[g]:start[g + 1]]."""
    n_groups = start.shape[0] - 1
    for g in range(n_groups + 1):
        start[g] = 0
    for row in range(key.shape[0]):
        start[key[row] + 1] += 1
    total = start[0]
    for g in range(n_groups):  # start[g + 1] becomes the write position of group g
        size = start[g + 1]
        start[g + 1] = total
        total += size
    for row in range(key.shape[0]):
        slot = key[row] + 1
        order[start[slot]] = row
        start[slot] += 1


def last_of_key(
    start: Offsets,  # (n_groups + 1,)
    key: Codes,  # (n,)
    latest: Out[Codes],  # scratch: (n_keys,)
    last: Out[Codes],  # (n,)
) -> int:
    """For each row, the last row of its group that has its key. Counts the rows that are not it."""
    repeats = 0
    for g in range(start.shape[0] - 1):
        for row in range(start[g], start[g + 1]):
            latest[key[row]] = row
        for row in range(start[g], start[g + 1]):
            last[row] = latest[key[row]]
            if last[row] != row:
                repeats += 1
    return repeats
