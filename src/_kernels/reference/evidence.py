"""The E-step of `auto`, and agreement between families of workers."""

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width
from .segments import as_csr, group_sums, owners


def left_out_sweep(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    weight: Vector,
    given: Matrix,
    total: Matrix,
    prior: Matrix,
    anchor: Matrix,
    belief: Out[Matrix],
    counts: Out[Matrix],
    mass: Out[Vector],
    width: Width,
) -> None:
    power, checked = _weights(task_start, worker, weight)
    left_out_evidence(task_start, worker, label, weight, given, total, belief, width)
    belief -= belief[np.arange(len(belief)), belief.argmax(axis=1), None]
    vote = as_csr(task_start, label, power, width) @ anchor
    belief[:] = prior * np.exp(belief) * vote * vote * vote
    belief /= (belief @ np.ones(width))[:, None]
    mass += np.ones(len(belief)) @ belief
    member = as_csr(task_start, worker * width + label, np.ones(len(worker)), len(counts))
    counts += member.T @ (checked[:, None] * belief)


def left_out_evidence(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    weight: Vector,
    given: Matrix,
    total: Matrix,
    belief: Out[Matrix],
    width: Width,
) -> None:
    power, checked = _weights(task_start, worker, weight)
    own = np.repeat(checked[:, None] * belief, np.diff(task_start), axis=0)
    ratio = given.take(worker * width + label, axis=0) - own
    ratio /= total.take(worker, axis=0) - own
    belief[:] = group_sums(task_start, power, np.log(ratio, out=ratio))


def _weights(task_start: Offsets, worker: Codes, weight: Vector) -> tuple[Vector, Vector]:
    power = weight[worker] if len(weight) else np.ones(len(worker))
    votes = np.bincount(owners(task_start), power, len(task_start) - 1)
    return power, np.clip(votes - 1, 0, 1)


def family_pairs(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    family: Codes,
    found: Out[Codes],
    shared: Out[Matrix],
    agreed: Out[Matrix],
) -> None:
    kept = family[worker] >= 0
    task, own, said = owners(task_start)[kept], family[worker[kept]], label[kept]
    place = np.arange(len(task)) - np.searchsorted(task, task)
    later = np.flatnonzero(place < len(found))
    for lag in range(1, len(found)):
        if not len(later := later[place[later] >= lag]):
            break
        cell = own[later - lag] * np.int64(len(shared)) + own[later]
        equal = said[later - lag] == said[later]
        shared += np.bincount(cell, minlength=shared.size).reshape(shared.shape)
        agreed += np.bincount(cell, equal, shared.size).reshape(shared.shape)
