"""Aligning several texts to one table of columns."""

from ..arrays import Bytes, Codes, Offsets, Out


def align_texts(
    task_start: Offsets,  # (n_tasks + 1,)
    start: Offsets,  # (n_answers + 1,)
    token: Codes,  # (n_tokens,)
    weight: Offsets,  # (n_answers,) whole numbers, so that ties are exact
    held: Out[Offsets],  # zero before and after: (n_distinct_tokens,)
    cost: Out[Offsets],  # scratch: (longest answer + 1,)
    moves: Out[Bytes],  # scratch: (most tokens of a task * longest answer,)
    heads: Out[Offsets],  # scratch: (2 * most tokens of a task,) each column's latest token
    below: Out[Offsets],  # scratch: (n_tokens,) the token before it in its column, or -1
    mass: Out[Offsets],  # scratch: (n_tokens,) its answer's weight
    column: Out[Offsets],  # (n_tokens,) numbered through all tasks
) -> int:
    """Adds each task's answers to its table in turn, each at the least cost. Counts the columns.

    A token costs 1 in a new column or in one that lacks it, and otherwise half of 1 less its share
    of the weight so far. Skipping a column costs the share that has a token there. From the end
    backwards, ties go to using a column, then to skipping it.
    """
    half = heads.shape[0] // 2
    n_columns = 0
    for i in range(task_start.shape[0] - 1):
        width = 0
        total = start[0] * 0  # costs are in units of 1 / (2 total)
        for e in range(task_start[i], task_start[i + 1]):
            first = start[e]
            n = start[e + 1] - first
            for j in range(n + 1):
                cost[j] = 2 * total * j
            for c in range(width):
                skip = total * 0
                at = heads[c]
                while at >= 0:
                    held[token[at]] += mass[at]
                    skip += 2 * mass[at]
                    at = below[at]
                diagonal = cost[0]
                left = diagonal + skip
                cost[0] = left
                for j in range(n):
                    own = held[token[first + j]]
                    used = diagonal + (total - own if own > 0 else 2 * total)
                    diagonal = cost[j + 1]
                    left = min(min(used, diagonal + skip), left + 2 * total)
                    cost[j + 1] = left
                    moves[c * n + j] = 0 if left == used else (1 if left == diagonal + skip else 2)
                at = heads[c]
                while at >= 0:
                    held[token[at]] = 0
                    at = below[at]
            columns_left = width
            tokens_left = n
            width = 0
            while columns_left > 0 or tokens_left > 0:  # the new table, backwards
                move = 1 if tokens_left == 0 else 2
                if columns_left > 0 and tokens_left > 0:
                    move = moves[(columns_left - 1) * n + tokens_left - 1]
                heads[half + width] = -1
                if move != 2:
                    columns_left -= 1
                    heads[half + width] = heads[columns_left]
                if move != 1:
                    tokens_left -= 1
                    below[first + tokens_left] = heads[half + width]
                    mass[first + tokens_left] = weight[e]
                    heads[half + width] = first + tokens_left
                width += 1
            for c in range(width):
                heads[c] = heads[half + width - 1 - c]
            total += weight[e]
        for c in range(width):
            at = heads[c]
            while at >= 0:
                column[at] = n_columns + c
                at = below[at]
        n_columns += width
    return n_columns


def column_leaders(
    start: Offsets,  # (n_columns + 1,) into `rows`; no column is empty
    rows: Codes,  # grouped by column, and rising within each
    choice: Codes,  # (n_rows,)
    mass: Offsets,  # (n_rows,) > 0
    held: Out[Offsets],  # zero before and after: (n_choices,)
    first: Out[Offsets],  # (n_columns,)
    won: Out[Offsets],  # (n_columns,)
) -> None:
    """Each column's heaviest choice: its first row, and its mass. The earlier wins a tie."""
    for c in range(start.shape[0] - 1):
        for i in range(start[c], start[c + 1]):
            held[choice[rows[i]]] += mass[rows[i]]
        won[c] = 0
        for i in range(start[c], start[c + 1]):
            if held[choice[rows[i]]] > won[c]:
                won[c] = held[choice[rows[i]]]
                first[c] = rows[i]
            held[choice[rows[i]]] = 0
