"""Labels that go together: a label's chance before its own votes follows the beliefs in its partners.

    prior log-odds of label j = b[j] + sum over its partners l of W[l, j] * belief[l]

Each belief rests on that label's own votes, and W maximises the likelihood of the votes on j. So the
partners are judged by how well they predict answers that they have not seen.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...._base.types import Array, Floats
from ..inference.links import expit

_MOST_LABELS, _MOST_PARTNERS = 256, 8  # the commonest labels take part
_LEAST_Z = 3.0  # standard errors of a partner's correlation
_LEAST_GAIN = 3.0  # in log-likelihood, beyond 1 for each partner
_LEAST_EXPLAINED = 0.01  # of the labels' entropy
_RIDGE, _STEPS = 1.0, 8


class Partners(NamedTuple):
    labels: Array  # those that take part
    weights: Floats  # (len(labels), len(labels))
    shift: Floats  # (len(labels),) b, less the log-odds of each label's share

    def lift(self, odds: Floats) -> Floats:
        """What the partners add to the log-odds (n_tasks, n_labels) from each label's own votes."""
        if len(self.labels) == odds.shape[1]:
            return expit(odds) @ self.weights + self.shift
        lift = np.zeros(odds.shape)
        lift[:, self.labels] = expit(odds[:, self.labels]) @ self.weights + self.shift
        return lift


def partners_of(odds: Floats, prior: Floats) -> Partners | None:
    """From log-odds (n_tasks, n_labels) that include the labels' `prior`. None if they say too little."""
    labels = np.sort(np.argsort(-prior, kind="stable")[:_MOST_LABELS])
    odds, prior, n, k = odds[:, labels], prior[labels], len(odds), len(labels)
    belief = expit(odds)
    mean = belief.mean(axis=0)
    centred = belief - mean
    squares = centred**2
    variance = squares.mean(axis=0)
    noise = np.maximum(squares.T @ squares, n * np.outer(variance, variance))
    z = np.abs(centred.T @ centred) / np.sqrt(noise + 1e-18)
    np.fill_diagonal(z, 0)
    entropy = -n * (mean @ np.log(mean + 1e-12) + (1 - mean) @ np.log1p(1e-12 - mean))
    if (z[z > _LEAST_Z] ** 2).sum() / 2 < _LEAST_EXPLAINED * entropy:  # about the gain to expect
        return None
    weights, shift = np.zeros((k, k)), np.zeros(k)
    for j in np.flatnonzero(z.max(axis=1) > _LEAST_Z):
        own = np.argsort(-z[j], kind="stable")[:_MOST_PARTNERS]
        own = own[z[j, own] > _LEAST_Z]
        x, evidence = np.vstack([np.ones(n), centred.T[own]]), odds[:, j] - prior[j]
        (alone,), before = _regression(x[:1], evidence, prior[j])
        found, after = _regression(x, evidence, prior[j])
        if after - before > _LEAST_GAIN + len(own):
            weights[own, j], shift[j] = found[1:], found[0] - alone - found[1:] @ mean[own]
    return Partners(labels, weights, shift) if weights.any() else None


def _regression(x: Floats, evidence: Floats, prior: float) -> tuple[Floats, float]:
    """Logistic, for a label that is seen only through its log-likelihood ratio, the `evidence`.

    Each step is one of EM with one of Newton's inside. Returns the weights and the log-posterior.
    """
    weights, ridge = np.zeros(len(x)), np.append(_RIDGE / 10, np.full(len(x) - 1, _RIDGE))
    for _ in range(_STEPS):
        before = expit(odds := weights @ x + prior)
        slope = x @ (expit(odds + evidence) - before) - ridge * weights
        weights += np.linalg.solve(
            (x * (before * (1 - before) + 2e-3)) @ x.T + np.diag(ridge), slope
        )
    odds = weights @ x + prior
    merit = np.log(expit(-odds) / expit(-odds - evidence)).sum()
    return weights, float(merit - ridge @ weights**2 / 2)


def shared_errors(
    odds: Floats, lift: Floats, ticks: Floats, n_votes: Floats, expected: tuple[Floats, Floats]
) -> float:
    """How far the log-odds of a tick follow the `lift`, among true labels and among false ones.

    It is near 0 where only the true labels go together. People also tick a label because its partner is
    there, and then the partner's ticks would count twice. The result is that slope, and at least two of its
    standard errors. A negative slope counts three times: it shows that tempting false labels were taken for
    true. `expected` has the ticks to expect on a true label, and on a false one.
    """
    belief, score, information = expit(odds + lift), 0.0, 1e-9
    for weight, usual in zip((belief, 1 - belief), expected, strict=True):
        votes, n_ticks = weight * n_votes, (weight * ticks).sum(axis=0)
        n = votes.sum(axis=0) + 1e-9
        x = lift - (votes * lift).sum(axis=0) / n
        score += np.vdot(
            weight * x, ticks - usual * n_ticks / ((weight * usual).sum(axis=0) + 1e-9)
        )
        information += (votes * x * x).sum(axis=0) @ (n_ticks / n * (1 - n_ticks / n))
    return float(max(max(score, -3 * score) / information, 2 * information**-0.5))
