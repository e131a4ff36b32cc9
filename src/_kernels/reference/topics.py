"""The biterm topic model. A biterm is two words; its topic z has p(z) ~ theta_z phi_uz phi_vz."""

import numpy as np

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width
from .segments import as_csr, key_sums, owners


def biterm_sweep(
    start: Offsets,
    first_word: int,
    partner: Codes,
    count: Vector,
    phi: Matrix,
    theta: Vector,
    own: Out[Matrix],
    counts: Out[Matrix],
    n_topics: Width,
) -> None:
    span, words = slice(start[0], start[-1]), slice(first_word, first_word + len(start) - 1)
    left = phi[words] * theta
    total = np.einsum(
        "bz,bz->b", np.repeat(left, np.diff(start), axis=0), phi.take(partner[span], axis=0)
    )
    scale = as_csr(start - start[0], partner[span], count[span] / total, len(phi))
    counts += phi * (scale.T @ left)
    counts[words] += left * (scale @ phi)


def biterm_likelihood(
    start: Offsets, partner: Codes, count: Vector, phi: Matrix, theta: Vector
) -> float:
    return float(count @ np.log(np.einsum("bz,bz,z->b", phi[owners(start)], phi[partner], theta)))


def add_text_topics(
    start: Offsets,
    word: Codes,
    window: int,
    phi: Matrix,
    theta: Vector,
    topics: Out[Matrix],
    n_topics: Width,
) -> None:
    text = owners(start)
    for gap in range(1, min(window, np.diff(start).max(initial=0))):
        i = np.flatnonzero(text[gap:] == text[:-gap])
        shares = theta * phi[word[i]] * phi[word[i + gap]]
        topics += key_sums(text[i], shares / shares.sum(axis=1, keepdims=True), len(topics))
