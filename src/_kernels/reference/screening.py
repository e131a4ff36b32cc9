"""How workers' answers compare with the others on their tasks."""

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector
from .segments import as_csr, cells, owners, ranges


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


def worker_records(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    first: int,
    cursor: Out[Offsets],
    records: Out[Codes],
) -> None:
    own = np.flatnonzero((worker >= first) & (worker < first + len(cursor)))
    own = own[np.argsort(worker[own], kind="stable")]
    task, sizes = owners(task_start)[own], np.bincount(worker[own] - first, minlength=len(cursor))
    rows = np.column_stack([task_start[task], task_start[task + 1], label[own]])
    records.reshape(-1, 3)[ranges(cursor, sizes)] = rows
    cursor += sizes


def frequent_pairs(
    worker_start: Offsets,
    first: int,
    records: Codes,
    worker: Codes,
    label: Codes,
    least: float,
    share: float,
    met: Out[Codes],
    counts: Out[Codes],
    pairs: Out[Matrix],
) -> int:
    begin, end, said = records.reshape(-1, 3)[worker_start[0] : worker_start[-1]].T.astype(np.int64)
    other, start = ranges(begin, end - begin), np.append(0, np.cumsum(end - begin))
    both = 1 + 1j * (label[other] == np.repeat(said, end - begin))  # shared + i agreed
    sums = as_csr(start[worker_start - worker_start[0]], worker[other], both, len(met) - 1)
    sums.sum_duplicates()
    own, shared, agreed = first + owners(sums.indptr), sums.data.real, sums.data.imag
    keep = (agreed > least) & (agreed >= share * shared) & (own != sums.indices)
    found = np.column_stack([column[keep] for column in (own, sums.indices, shared, agreed)])
    pairs[: len(found)] = found[: len(pairs)]
    return len(found)
