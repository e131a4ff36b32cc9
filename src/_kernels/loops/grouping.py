"""Sorting rows into groups, and finding what they share."""

from ..arrays import Bytes, Codes, Matrix, Offsets, Out, Vector, Width, lanes, prefetch

SOON = 16  # rows ahead, whose places are fetched


def group_by(
    key: Codes,  # (n,) in [0, n_groups)
    start: Out[Offsets],  # (n_groups + 1,)
    order: Out[Codes],  # (n,)
) -> None:
    """Stable counting sort: the rows with key g are order[start[g]:start[g + 1]]."""
    n_groups = start.shape[0] - 1
    for g in range(n_groups + 1):
        start[g] = 0
    last = key.shape[0] - 1
    for row in range(key.shape[0]):
        prefetch(start[key[min(row + 2 * SOON, last)] + 1])
        start[key[row] + 1] += 1
    total = start[0]
    for g in range(n_groups):  # start[g + 1] becomes the write position of group g
        size = start[g + 1]
        start[g + 1] = total
        total += size
    for row in range(key.shape[0]):
        prefetch(start[key[min(row + 2 * SOON, last)] + 1])
        prefetch(order[start[key[min(row + SOON, last)] + 1]])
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


def count_codes(codes: Codes, counts: Out[Offsets]) -> None:
    """Add 1 for each code. A negative one counts for the last place."""
    for i in range(codes.shape[0]):
        counts[codes[i] if codes[i] >= 0 else counts.shape[0] - 1] += 1


def take_codes(codes: Codes, rows: Codes, out: Out[Codes]) -> None:
    """codes[rows], and -1 for a negative row."""
    far = 1 if codes.shape[0] > 1 << 17 else 0
    for i in range(rows.shape[0]):
        if far:
            prefetch(codes[max(rows[min(i + 2 * SOON, rows.shape[0] - 1)], 0)])
        out[i] = codes[rows[i]] if rows[i] >= 0 else -1


def keep_workers(
    task_start: Offsets,  # (n_tasks + 1,)
    worker: Codes,  # (n_answers,)
    kept: Codes,  # (n_workers,) 1 or 0
    start: Out[Offsets],  # (n_tasks + 1,) into `answers`
    answers: Out[Codes],  # (n_answers,)
) -> None:
    """List each task's answers by the kept workers, or all of them if it has none of those."""
    n = 0
    start[0] = 0
    for t in range(task_start.shape[0] - 1):
        for e in range(task_start[t], task_start[t + 1]):
            answers[n] = e
            n += kept[worker[e]]
        if n == start[t]:
            for e in range(task_start[t], task_start[t + 1]):
                answers[n] = e
                n += 1
        start[t + 1] = n


def sum_by_task(
    task_start: Offsets,  # (n_tasks + 1,)
    row: Codes,  # (n_answers,) of the table
    table: Matrix,
    sums: Out[Matrix],  # (n_tasks, width)
    width: Width,
) -> None:
    """Each task gets the sum of its answers' rows."""
    for t in range(task_start.shape[0] - 1):
        for j in lanes(width):
            total = 0.0
            for e in range(task_start[t], task_start[t + 1]):
                total += table[row[e], j]
            sums[t, j] = total


def fill_owners(start: Offsets, owner: Out[Codes]) -> None:
    """The group of each row, where `start` begins with 0. It has no loop whose length is hard to foresee."""
    for row in range(owner.shape[0]):
        owner[row] = 0
    for g in range(start.shape[0] - 1):
        if 0 <= start[g] < owner.shape[0]:
            owner[start[g]] = g
    latest = 0
    for row in range(owner.shape[0]):
        latest = max(latest, owner[row])
        owner[row] = latest


def copy_groups(first: Offsets, start: Offsets, size: int, data: Bytes, out: Out[Bytes]) -> None:
    """Group g of `out` gets the items of `data` from first[g] on. An item has `size` bytes."""
    for g in range(first.shape[0]):
        shift = (first[g] - start[g]) * size
        for i in range(start[g] * size, start[g + 1] * size):
            out[i] = data[i + shift]


def add_by_key(key: Codes, values: Vector, sums: Out[Vector]) -> None:
    for i in range(key.shape[0]):
        sums[key[i]] += values[i]


def sum_groups(start: Offsets, values: Vector, sums: Out[Vector]) -> None:
    for g in range(start.shape[0] - 1):
        total = 0.0
        for i in range(start[g], start[g + 1]):
            total += values[i]
        sums[g] = total


def count_shared(
    a_start: Offsets,
    a_code: Codes,
    a_group: Offsets,  # (n_pairs,)
    b_start: Offsets,
    b_code: Codes,
    b_group: Offsets,  # (n_pairs,)
    seen: Out[Offsets],  # scratch, negative before: (n_codes,)
    shared: Out[Vector],  # (n_pairs,)
) -> None:
    """For each pair of groups, the codes of b's that a's has too."""
    for p in range(shared.shape[0]):
        for i in range(a_start[a_group[p]], a_start[a_group[p] + 1]):
            seen[a_code[i]] = p
        n = 0
        for i in range(b_start[b_group[p]], b_start[b_group[p] + 1]):
            n += 1 if seen[b_code[i]] == p else 0
        shared[p] = n
