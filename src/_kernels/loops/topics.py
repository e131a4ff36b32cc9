"""The biterm topic model. A biterm is two words; its topic z has p(z) ~ theta_z phi_uz phi_vz."""

from math import log

from ..arrays import Codes, Matrix, Offsets, Out, Vector, Width, lanes


def biterm_sweep(
    start: Offsets,  # (n + 1,): word first_word + i is paired with partner[start[i]:start[i + 1]]
    first_word: int,
    partner: Codes,
    count: Vector,  # how often each biterm occurs
    phi: Matrix,  # (n_words, n_topics) > 0
    theta: Vector,  # (n_topics,) > 0
    own: Out[Matrix],  # scratch: (2, n_topics)
    counts: Out[Matrix],  # (n_words, n_topics): adds each biterm's topics to both its words
    n_topics: Width,
) -> None:
    """The E-step over distinct biterms."""
    for i in range(start.shape[0] - 1):
        u = first_word + i
        for z in lanes(n_topics):
            own[0, z] = theta[z] * phi[u, z]
            own[1, z] = 0.0
        for b in range(start[i], start[i + 1]):
            v = partner[b]
            total = 0.0
            for z in lanes(n_topics):
                total += own[0, z] * phi[v, z]
            scale = count[b] / total
            for z in lanes(n_topics):
                share = scale * own[0, z] * phi[v, z]
                own[1, z] += share
                counts[v, z] += share
        for z in lanes(n_topics):
            counts[u, z] += own[1, z]


def biterm_likelihood(
    start: Offsets, partner: Codes, count: Vector, phi: Matrix, theta: Vector
) -> float:
    """The log-likelihood of all biterms."""
    likelihood = 0.0
    for u in range(start.shape[0] - 1):
        for b in range(start[u], start[u + 1]):
            total = 0.0
            for z in range(theta.shape[0]):
                total += theta[z] * phi[u, z] * phi[partner[b], z]
            likelihood += count[b] * log(total)
    return likelihood


def add_text_topics(
    start: Offsets,  # (n_texts + 1,)
    word: Codes,
    window: int,
    phi: Matrix,  # (n_words, n_topics) > 0
    theta: Vector,  # (n_topics,) > 0
    topics: Out[Matrix],  # (n_texts, n_topics)
    n_topics: Width,
) -> None:
    """Add p(z | biterm) for each two words of a text that are less than `window` apart."""
    for t in range(start.shape[0] - 1):
        for i in range(start[t], start[t + 1]):
            for other in range(i + 1, min(i + window, start[t + 1])):
                total = 0.0
                for z in lanes(n_topics):
                    total += theta[z] * phi[word[i], z] * phi[word[other], z]
                scale = 1.0 / total
                for z in lanes(n_topics):
                    topics[t, z] += scale * theta[z] * phi[word[i], z] * phi[word[other], z]
