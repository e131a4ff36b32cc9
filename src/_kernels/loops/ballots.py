"""Sums over the votes that label sets list. Task t has the entries start[t]:start[t + 1]."""

from math import exp

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width, lanes


def add_listed(
    start: Offsets,
    worker: Codes,  # (n_entries,)
    label: Codes,  # (n_entries,)
    table: Matrix,  # (n_workers, n_labels), or one column for all labels
    sums: Out[Matrix],  # (n_tasks, n_labels)
) -> None:
    """Each entry adds its worker's value to its task's label."""
    step = 1 if table.shape[1] > 1 else 0
    for t in range(start.shape[0] - 1):
        for i in range(start[t], start[t + 1]):
            sums[t, label[i]] += table[worker[i], label[i] * step]


def add_listed_beliefs(
    start: Offsets, worker: Codes, label: Codes, belief: Matrix, sums: Out[Matrix]
) -> None:
    """Each entry adds its task's value to its worker's label."""
    for t in range(start.shape[0] - 1):
        for i in range(start[t], start[t + 1]):
            sums[worker[i], label[i]] += belief[t, label[i]]


def to_chances(odds: Out[Vector]) -> None:
    """Log-odds become probabilities."""
    for i in lanes(odds.shape[0]):
        odds[i] = 1.0 / (1.0 + exp(min(max(0.0 - odds[i], -700.0), 700.0)))


def to_shares(logits: Out[Vector], width: int) -> None:
    """The softmax of each run of `width` entries."""
    for t in range(logits.shape[0] // width):
        top = logits[t * width]
        for i in range(t * width, (t + 1) * width):
            top = max(top, logits[i])
        for i in range(t * width, (t + 1) * width):
            logits[i] -= top
    for j in lanes(logits.shape[0]):
        logits[j] = exp(max(logits[j], -700.0))
    for t in range(logits.shape[0] // width):
        total = 0.0
        for i in range(t * width, (t + 1) * width):
            total += logits[i]
        scale = 1.0 / total
        for i in range(t * width, (t + 1) * width):
            logits[i] *= scale


def shift_rows(by_row: Matrix, by_column: Vector, table: Out[Matrix], width: Width) -> None:
    """Add both to the table. `by_row` has one column, or all."""
    for t in range(table.shape[0]):
        for j in lanes(width):
            if by_row.shape[1] > 1:
                table[t, j] += by_row[t, j] + by_column[j]
            else:
                table[t, j] += by_row[t, 0] + by_column[j]


def face_consensus(
    task_start: Offsets,  # (n_tasks + 1,)
    author: Codes,  # (n_answers,)
    start: Offsets,
    worker: Codes,  # (n_entries,)
    label: Codes,  # (n_entries,)
    value: Vector,  # (n_entries,) of the answers x
    weight: Vector,  # (n_workers,) > 0
    total: Out[Vector],  # scratch, zero before and after: (width,)
    sums: Out[Matrix],  # (n_workers, width + 2): adds z, x.z and z.z
    width: Width,
) -> None:
    """An answer that is not alone faces z = (T - own x) / others, where T is its task's weighted total."""
    for t in range(task_start.shape[0] - 1):
        if task_start[t + 1] - task_start[t] < 2:
            continue
        for i in range(start[t], start[t + 1]):
            total[label[i]] += weight[worker[i]] * value[i]
        mass = 0.0
        for e in range(task_start[t], task_start[t + 1]):
            mass += weight[author[e]]
        for i in range(start[t], start[t + 1]):
            w = worker[i]
            scale = 1.0 / (mass - weight[w])
            own = weight[w] * value[i]
            sums[w, label[i]] -= scale * own
            sums[w, width] += scale * value[i] * (total[label[i]] - own)
            sums[w, width + 1] += scale * scale * own * (own - 2.0 * total[label[i]])
        energy = 0.0
        for j in lanes(width):
            energy += total[j] * total[j]
        for e in range(task_start[t], task_start[t + 1]):
            w = author[e]
            scale = 1.0 / (mass - weight[w])
            for j in lanes(width):
                sums[w, j] += scale * total[j]
            sums[w, width + 1] += scale * scale * energy
        for j in lanes(width):
            total[j] = 0.0
