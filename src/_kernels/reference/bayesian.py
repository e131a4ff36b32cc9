"""The steps of the Bayesian methods."""

import numpy as np
from scipy.special import digamma

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width
from .segments import as_csr, owners


def exp_digamma(x: Vector, out: Out[Vector]) -> None:
    np.exp(digamma(x, out=out), out=out)


def weighted_average_sweep(
    task_start: Offsets,
    worker: Codes,
    label: Codes,
    gold: Codes,
    precision: Matrix,
    pull: Vector,
    strength: float,
    identity: Matrix,
    z: Out[Matrix],
    errors: Out[Matrix],
    totals: Out[Matrix],
    width: Width,
) -> None:
    member = as_csr(task_start, worker, np.ones(len(worker)), len(precision))
    entry, cell = owners(task_start) * width + label, worker * np.int64(width) + label
    new = np.bincount(entry, precision.ravel()[cell], z.size).reshape(z.shape) + pull
    new /= member @ precision + strength
    if len(gold):
        new[gold >= 0] = z[gold >= 0]
    totals[0] += np.ones(len(z)) @ new
    totals[1] = np.maximum(totals[1], ((new - z) ** 2).T.copy().max(axis=1))
    z[:] = new
    errors += member.T @ new**2
    errors += np.bincount(cell, 1 - 2 * new.ravel()[entry], errors.size).reshape(errors.shape)
