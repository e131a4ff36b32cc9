"""Aligning several texts to one table of columns."""

from itertools import pairwise

import numpy as np

from ..arrays import Bytes, Codes, Offsets, Out
from .segments import owners


def align_texts(
    task_start: Offsets,
    start: Offsets,
    token: Codes,
    weight: Offsets,
    held: Out[Offsets],
    cost: Out[Offsets],
    moves: Out[Bytes],
    heads: Out[Offsets],
    below: Out[Offsets],
    mass: Out[Offsets],
    column: Out[Offsets],
) -> int:
    n_columns = 0
    for low, high in pairwise(task_start):
        span = slice(start[low], start[high])
        distinct, word = np.unique(token[span], return_inverse=True)
        own = column[span]
        table, total = np.zeros((0, len(distinct)), np.int64), 0  # each word's weight, by column
        for e in range(low, high):
            first, stop = start[e] - span.start, start[e + 1] - span.start
            kept, placed, width = _path(table, word[first:stop], total)
            table, earlier = np.zeros((width, len(distinct)), np.int64), table
            table[kept] = earlier
            table[placed, word[first:stop]] += weight[e]
            own[:first], own[first:stop] = kept[own[:first]], placed
            total += weight[e]
        own += n_columns
        n_columns += len(table)
    return n_columns


def _path(table: Offsets, words: Offsets, total: int) -> tuple[Offsets, Offsets, int]:
    """(the old columns' places in the new table, the words' places, its width)"""
    use = np.where(table[:, words] > 0, total - table[:, words], 2 * total)
    skip, ramp = 2 * table.sum(1), 2 * total * np.arange(len(words) + 1)
    cost = np.tile(ramp, (len(table) + 1, 1))
    for c in range(len(table)):
        row = cost[c] + skip[c]
        row[1:] = np.minimum(row[1:], cost[c, :-1] + use[c])
        cost[c + 1] = np.minimum.accumulate(row - ramp) + ramp
    c, j = use.shape
    kept, placed, width = np.zeros(c, np.int64), np.zeros(j, np.int64), 0
    while c or j:
        width += 1
        if c and j and cost[c, j] == cost[c - 1, j - 1] + use[c - 1, j - 1]:
            c, j = c - 1, j - 1
            kept[c] = placed[j] = width
        elif c and cost[c, j] == cost[c - 1, j] + skip[c - 1]:
            c -= 1
            kept[c] = width
        else:
            j -= 1
            placed[j] = width
    return width - kept, width - placed, width


def column_leaders(
    start: Offsets,
    rows: Codes,
    choice: Codes,
    mass: Offsets,
    held: Out[Offsets],
    first: Out[Offsets],
    won: Out[Offsets],
) -> None:
    column = owners(start)
    order = np.argsort(key := column * len(held) + choice[rows], kind="stable")
    edges = np.flatnonzero(np.diff(key[order], prepend=-1))
    own, row = column[order[edges]], rows[order[edges]]
    total = np.add.reduceat(mass[rows[order]], edges)
    score = total * len(mass) - row
    best = score == np.maximum.reduceat(score, np.flatnonzero(np.diff(own, prepend=-1)))[own]
    first[:], won[:] = row[best], total[best]
