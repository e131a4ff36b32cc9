"""E-steps: each task's posterior over classes, and the sums that an M-step needs."""

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width
from .segments import as_csr, key_sums, owners


def table_posterior(
    task_start: Offsets,
    cell: Codes,
    table: Matrix,
    prior: Matrix,
    prior_row: Codes,
    posterior: Out[Matrix],
    counts: Out[Matrix],
    mass: Out[Vector],
    width: Width,
) -> float:
    member = as_csr(task_start, cell, np.ones(len(cell)), len(table))
    logits = member @ np.log(table)
    log_likelihood = _softmax(logits, prior, prior_row)
    counts += member.T @ logits
    _keep(logits, posterior, mass)
    return log_likelihood


def odds_posterior(
    task_start: Offsets,
    label: Codes,
    cell: Codes,
    odds: Vector,
    prior: Matrix,
    prior_row: Codes,
    posterior: Out[Matrix],
    agreement: Out[Vector],
    mass: Out[Matrix],
    width: Width,
) -> float:
    n_tasks = len(task_start) - 1
    entry = owners(task_start) * width + label
    logits = (
        np.bincount(entry, np.log(odds)[cell], n_tasks * width)
        .reshape(n_tasks, width)
        .astype(float, copy=False)
    )
    log_total = _softmax(logits, prior, prior_row)
    agreement += np.bincount(cell, logits.ravel()[entry], len(odds))
    mass[1] += np.diff(task_start) @ logits
    _keep(logits, posterior, mass[0])
    return log_total


def _softmax(logits: Matrix, prior: Matrix, prior_row: Codes) -> float:
    """In place, with the prior. Returns the sum of the logs of the rows' totals."""
    with np.errstate(divide="ignore"):
        logits += np.log(prior)[prior_row if len(prior_row) else 0]
    top = logits[np.arange(len(logits)), logits.argmax(axis=1)]  # quicker than max on short rows
    logits -= top[:, None]
    totals = np.exp(logits, out=logits) @ np.ones(logits.shape[1])
    logits /= totals[:, None]
    return float(top.sum() + np.log(totals).sum())


def _keep(rows: Matrix, posterior: Out[Matrix], mass: Out[Vector]) -> None:
    mass += np.ones(len(rows)) @ rows
    posterior[:] = rows[-len(posterior) :]


def judge_answers(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    row: Codes,
    table: Matrix,
    belief: Matrix,
    sure: float,
    others: Out[Vector],
    sums: Out[Matrix],
    believed: Out[Codes],
) -> None:
    judged, k = np.flatnonzero(row >= 0), belief.shape[1]
    said, effect = label[judged, None] == np.arange(k), table.take(row[judged], axis=0)
    q = belief.take(owners(task_start)[judged], axis=0)
    q /= effect if table.shape[1] > 1 else np.where(said, effect, 1)
    q /= (q @ np.ones(k))[:, None]
    step, believed[:] = q @ np.arange(k, dtype=float), -1
    believed[judged] = (q >= sure) @ np.arange(1.0, k + 1) - 1
    terms = q, said, q * q, q * said, (q >= sure) & said, step * step, step * label[judged]
    sums += key_sums(worker[judged], np.column_stack(terms), len(sums))
