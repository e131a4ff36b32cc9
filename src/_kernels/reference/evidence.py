"""The steps of `auto`."""

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width
from .segments import as_csr, group_sums, owners


def count_votes(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    weight: Vector,
    identity: Matrix,
    belief: Out[Matrix],
    counts: Out[Matrix],
    mass: Out[Vector],
    width: Width,
) -> float:
    power, checked = _weights(task_start, worker, weight)
    belief[:] = as_csr(task_start, label, power, width).toarray()
    _add_beliefs(task_start, worker * width + label, checked, belief, counts, mass)
    return float(np.einsum("tk,tk,tk->t", belief, belief, belief) @ (checked * np.diff(task_start)))


def left_out_sweep(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    weight: Vector,
    given: Matrix,
    total: Matrix,
    prior: Matrix,
    anchor: Matrix,
    spare: Out[Matrix],
    belief: Out[Matrix],
    counts: Out[Matrix],
    mass: Out[Vector],
    width: Width,
) -> None:
    power, checked = _weights(task_start, worker, weight)
    left_out_evidence(task_start, worker, label, weight, given, total, spare, belief)
    belief -= belief[np.arange(len(belief)), belief.argmax(axis=1), None]
    vote = as_csr(task_start, label, power, width) @ anchor
    belief[:] = prior * np.exp(belief) * vote * vote * vote
    _add_beliefs(task_start, worker * width + label, checked, belief, counts, mass)


def _add_beliefs(
    task_start: Offsets, cell: Codes, checked: Vector, belief: Matrix, counts: Matrix, mass: Vector
) -> None:
    """Once each belief adds up to 1."""
    belief /= (belief @ np.ones(len(mass)))[:, None]
    mass += np.ones(len(belief)) @ belief
    member = as_csr(task_start, cell, np.ones(len(cell)), len(counts))
    counts += member.T @ (checked[:, None] * belief)


def left_out_evidence(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    weight: Vector,
    given: Matrix,
    total: Matrix,
    spare: Out[Matrix],
    belief: Out[Matrix],
) -> None:
    width = belief.shape[1]
    power, checked = _weights(task_start, worker, weight)
    own = np.repeat(checked[:, None] * belief, np.diff(task_start), axis=0)
    ratio = given.take(worker * width + label, axis=0) - own
    ratio /= total.take(worker, axis=0) - own
    belief[:] = group_sums(task_start, power, np.log(ratio, out=ratio))


def _weights(task_start: Offsets, worker: Codes, weight: Vector) -> tuple[Vector, Vector]:
    power = weight[worker] if len(weight) else np.ones(len(worker))
    votes = np.bincount(owners(task_start), power, len(task_start) - 1)
    return power, np.clip(votes - 1, 0, 1)


def temper(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    weight: Vector,
    log_prior: Matrix,
    power: Vector,
    pull: float,
    unsaid: float,
    shares: Out[Vector],
    evidence: Out[Matrix],
) -> None:
    own, ones = _weights(task_start, worker, weight)[0], np.ones(len(shares))
    votes = as_csr(task_start, label, own, len(shares)).toarray()
    evidence += log_prior
    evidence *= power[:, None]
    evidence += pull * np.log1p(votes / (votes @ ones * unsaid)[:, None])
    evidence -= evidence[np.arange(len(evidence)), evidence.argmax(axis=1), None]
    np.exp(evidence, out=evidence)
    evidence /= (evidence @ ones)[:, None]


def mix_rows(share: Vector, other: Matrix, rows: Out[Matrix]) -> None:
    rows *= share[:, None]
    rows += (1 - share[:, None]) * other


def count_margins(
    counts: Matrix,
    old: Matrix,
    by_class: Out[Matrix],
    by_label: Out[Matrix],
    right: Out[Vector],
    pooled: Out[Matrix],
    width: Width,
) -> float:
    cube, ones = counts.reshape(-1, width, width), np.ones(width)
    by_class[:], by_label[:], right[:] = ones @ cube, cube @ ones, np.einsum("wkk->w", cube)
    pooled += cube.sum(axis=0)
    return float(np.abs(counts - old).sum())


def add_habits(
    counts: Matrix,
    liking: Matrix,
    off: Matrix,
    inverse: Matrix,
    own: Matrix,
    least: float,
    strength: float,
    given: Out[Matrix],
) -> None:
    cube, classes = given.reshape(-1, *off.shape), np.arange(len(off))
    np.multiply(liking[:, :, None], off, out=cube)
    cube *= inverse[:, None, :]
    cube[:, classes, classes] = own
    np.maximum(given, least, out=given)
    given *= strength
    given += counts
