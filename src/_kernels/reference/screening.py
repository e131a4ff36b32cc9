"""How workers' answers compare with the others on their tasks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector
from .segments import cells, owners, ranges


def label_ends(worker: Codes, label: Codes, ends: Out[Codes]) -> None:
    np.maximum.at(ends, 2 * worker, label)
    np.maximum.at(ends, 2 * worker + 1, -label)


def count_labels(
    worker: Codes, label: Codes, code: Codes, width: int, counts: Out[Offsets]
) -> None:
    counts += np.bincount(code[worker] * np.int64(width) + label, minlength=len(counts))


def worker_matches(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    counted: Codes,
    chance: Vector,
    votes: Out[Vector],
    sums: Out[Matrix],
) -> None:
    own = counted[worker]
    same, others = _beside(task_start, label, own, len(votes))
    met = own * (others > 0)
    lift = met * (same / np.maximum(others, 1) - chance[label])
    surprise = (1 - own) * np.log((others + 0.5) / (same + 0.5))
    for j, values in enumerate(np.array([met, lift, surprise])):
        sums[:, j] += np.bincount(worker, values, len(sums))


def witness_gaps(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    witness: Codes,
    votes: Out[Vector],
    sums: Out[Matrix],
) -> None:
    task, own = owners(task_start), witness[worker]
    same, n = _beside(task_start, label, own, len(votes))
    heard = (own == 0) & (n > 1)
    among = np.bincount(task, own * same)[task][heard] / (n[heard] - 1)
    gap = (among - same[heard]) / n[heard]
    for j, values in enumerate((gap, gap**2)):
        sums[:, j] += np.bincount(worker[heard], values, len(sums))


def overlap_sums(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    gold: Codes,
    role: Codes,
    votes: Out[Vector],
    labels: Out[Matrix],
    sums: Out[Matrix],
) -> None:
    task, inside, outside = owners(task_start), role[worker] % 2 == 1, role[worker] >= 2
    same, others = _beside(task_start, label, outside.astype(np.int32), len(votes))
    truth = gold[task] if len(gold) else np.full(len(task), -1)
    labels[2] += np.bincount(label, outside, len(votes))
    for side, own in enumerate((inside, outside)):
        met = own & (others > 0)
        labels[side] += np.bincount(label, met, len(votes))
        on_gold = (own & (truth >= 0)).sum(), (own & (truth == label)).sum()
        sums[side] += (
            (same[met] / others[met]).sum(),
            np.count_nonzero(np.bincount(task[met])),
            *on_gold,
        )


def _beside(task_start: Offsets, label: Codes, counted: Codes, k: int) -> tuple[Vector, Vector]:
    """For each answer, the other counted answers on its task that equal it, and all of them."""
    task = owners(task_start)
    entry = cells(task, label, k)
    own = counted.astype(float)
    return np.bincount(entry, own)[entry] - own, np.bincount(task, own)[task] - own


def count_agreement(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    counted: Codes,
    labels: Out[Offsets],
    before: Out[Offsets],
    by_size: Out[Matrix],
) -> None:
    task, own, n = owners(task_start), counted[worker], len(task_start) - 1
    same = _beside(task_start, label, own, len(labels))[0]
    row = np.minimum(np.bincount(task, own, n), len(by_size) - 1).astype(np.intp)
    labels += np.bincount(label[own > 0], minlength=len(labels))
    by_size[:, 0] += np.bincount(row, minlength=len(by_size))
    by_size[:, 1] += np.bincount(row[task], own * same, len(by_size)) / 2


def _pairs_by_lag(
    task_start: Offsets, own: Codes, label: Codes, most: int, largest: int
) -> Iterator[tuple[Any, Any, Any]]:
    """(the earlier answer's code, the later one's, whether they agree), for each distance between two."""
    task, said, own = owners(task_start)[own >= 0], label[own >= 0], own[own >= 0]
    sizes = np.bincount(task)
    place = np.arange(len(task)) - (np.cumsum(sizes) - sizes)[task]
    later = np.flatnonzero((place < most) & (sizes[task] <= largest))
    for lag in range(1, most):
        if not len(later := later[place[later] >= lag]):
            break
        yield own[later - lag], own[later], said[later - lag] == said[later]


def tabulate_pairs(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    code: Codes,
    n_codes: int,
    largest: int,
    found: Out[Codes],
    table: Out[Offsets],
) -> None:
    most = len(found) // 2 - 1
    for earlier, later, equal in _pairs_by_lag(task_start, code[worker], label, most, largest):
        np.add.at(table, earlier * np.int64(n_codes) + later, 1 + equal * np.int64(2**32))


def bin_pairs(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    code: Codes,
    found: Out[Codes],
    cursor: Out[Offsets],
    records: Out[Codes],
) -> None:
    most, keys = len(found) // 2 - 1, [np.empty(0, np.int64)]
    for a, b, equal in _pairs_by_lag(task_start, code[worker], label, most, most):
        keys.append(np.minimum(a, b) * np.int64(2**32) + 2 * np.maximum(a, b) + equal)
    key = np.concatenate(keys)
    sizes = np.bincount(key >> 32, minlength=len(cursor))
    if len(records):
        records[ranges(cursor, sizes)] = np.sort(key) & 0xFFFFFFFF
    cursor += sizes


def frequent_pairs(
    start: Offsets,
    first: int,
    n: int,
    records: Codes,
    least: float,
    share: float,
    counts: Out[Offsets],
    pairs: Out[Matrix],
) -> int:
    key = np.sort(((first + owners(start) % n) << 32) + records)
    edges = np.flatnonzero(np.diff(key >> 1, prepend=-1, append=-1))
    key, shared, agreed = (
        key[edges[:-1]],
        np.diff(edges),
        np.diff(np.append(0, np.cumsum(key & 1))[edges]),
    )
    keep = (agreed > least) & (agreed >= share * shared)
    columns = key >> 32, (key & 0xFFFFFFFF) >> 1, shared, agreed
    found = np.column_stack([column[keep] for column in columns])
    pairs[: len(found)] = found[: len(pairs)]
    return len(found)


def task_agreement(
    task_start: Offsets, label: Codes, votes: Out[Codes], shares: Out[Matrix]
) -> None:
    task, first, sizes = owners(task_start), task_start[:-1], np.diff(task_start)
    entry = cells(task, label, len(votes))
    others = np.bincount(entry)[entry] - 1
    top = np.maximum.reduceat(others, first)
    is_top = others == top[task]
    tied = np.bincount(task, is_top) > top + 1
    second = np.where(tied, top, np.maximum.reduceat(others * ~is_top, first))
    share = np.bincount(task, others) / (sizes * (sizes - 1))
    shares[:] = np.column_stack([share, share**2, second * (second + 1) / (sizes * (sizes - 1))])
