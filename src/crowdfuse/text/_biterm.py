"""The biterm topic model."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from .._base.backend import kernels
from .._base.groups import owners, spans
from .._base.lazy import sparse
from .._base.memory import require_memory
from .._base.params import Count, NonNegative, Positive, Steps, Within
from .._base.types import Codes, Floats, Offsets
from .._core.engine import SERIAL, Convergence, Engine, running
from .._core.estimator import Estimator
from ._tokens import ENGLISH_STOP_WORDS, Corpus

_TRIAL_SWEEPS = 30  # after which only the likeliest start goes on


@dataclass(kw_only=True, eq=False, repr=False)
class BitermTopics(Estimator):
    """Topics of short texts, from the pairs of words that occur together (Yan et al., 2013).

    It is fitted by EM over the distinct pairs, not by Gibbs sampling, so every backend, thread count
    and order of the texts gives the same topics. Topics are numbered from the largest.

    Args:
        alpha, beta: pseudo-counts of each topic (by default 50 / n_topics) and of each word in one.
        window: two words are a pair if they are less than this far apart.
        min_texts: words in fewer texts are ignored.
        stop_words: words to ignore; by default, English function words.
        n_init: random starts.
        max_iter, tol: stop once a sweep moves less than this share of the words to other topics.

    Attributes:
        vocabulary_: the words, sorted.
        components_: (topics, words) probabilities.
        topic_shares_: (topics,)

    Examples:
        >>> import crowdfuse as cf
        >>> texts = ["cats purr", "cats nap purr", "stocks fell", "stocks bonds fell"] * 5
        >>> topics = cf.text.BitermTopics(n_topics=2).fit(texts)
        >>> sorted(sorted(words) for words in topics.top_words(2))
        [['cats', 'purr'], ['fell', 'stocks']]
    """

    name = "biterm topics"

    n_topics: Count = 8
    alpha: Positive | None = None
    beta: Annotated[float, Within(1e-20)] = 0.01
    window: Annotated[int, Within(2, 2**30)] = 15
    min_texts: Count = 2
    stop_words: Collection[str] | None = None
    n_init: Count = 3
    max_iter: Steps = 200
    tol: NonNegative = 3e-4

    def fit(self, texts: Iterable[str | None]) -> Self:
        self.fit_transform(texts)
        return self

    def fit_transform(self, texts: Iterable[str | None]) -> Floats:
        self._check()
        with running(self.n_threads, self.progress) as engine:
            return self._fit(Corpus.of(texts, engine), engine)

    def transform(self, texts: Iterable[str | None]) -> Floats:
        """(texts, topics) shares: the mean over a text's pairs.

        A text with one known word gets that word's topics, and one with none `topic_shares_`.
        """
        return self._shares(Corpus.of(texts).within(self.vocabulary_))

    def top_words(self, n: int = 10) -> list[list[str]]:
        """Each topic's likeliest words."""
        order = np.argsort(-self.components_, axis=1, kind="stable")[:, :n]
        return [[self.vocabulary_[i] for i in row] for row in order]

    def _fit(self, corpus: Corpus, engine: Engine) -> Floats:
        stop_words = ENGLISH_STOP_WORDS if self.stop_words is None else set(self.stop_words)
        corpus = corpus.pruned(self.min_texts, stop_words)
        n_words, d = len(corpus.vocabulary), self.n_topics
        require_memory(
            (12 * n_words + 3 * len(corpus.start)) * d, f"a model of {d:,} topics", "use fewer"
        )
        biterms = _Biterms.of(corpus, self.window, engine)
        n_runs = 2 ** int(np.log2(np.clip(len(biterms.counts) / max(8 * n_words, 2**16), 1, 16)))
        runs = engine.chunks(spans(biterms.start, n_runs) or [slice(0, 0)])
        random = np.random.default_rng(self.seed)
        frequency = biterms.frequency()

        def improve(counts: Floats, n_sweeps: int) -> Floats:
            convergence = Convergence(engine, self.name, n_sweeps, self.tol)
            for _ in convergence:
                old = counts
                counts = runs.sum(biterms.sweep, *self._parameters(counts))
                moved = np.abs(counts - old).sum() / max(2 * frequency.sum(), 1)
                convergence.record(moved, moved)
            self._record(convergence)
            return counts

        best = frequency[:, None] * random.dirichlet(np.ones(d), (self.n_init, n_words))
        trial = min(_TRIAL_SWEEPS, self.max_iter) if self.n_init > 1 else 0
        starts = [improve(counts, trial) for counts in best]
        likelihood = [
            kernels.biterm_likelihood(*biterms, *self._parameters(c))
            for c in (starts if trial else [])
        ]
        counts = improve(starts[np.argmax(np.round(likelihood or [0], 6))], self.max_iter - trial)
        self.n_iter_ += trial
        phi, self.topic_shares_ = self._parameters(
            counts[:, np.argsort(-counts.sum(axis=0), kind="stable")]
        )
        self.vocabulary_, self.components_ = corpus.vocabulary, phi.T
        return self._shares(corpus)

    def _parameters(self, counts: Floats) -> tuple[Floats, Floats]:
        """phi (n_words, n_topics) and theta, from each word's count in each topic."""
        sizes = np.ones(len(counts)) @ counts
        theta = sizes / 2 + (self.alpha or 50 / self.n_topics)
        phi = (counts + self.beta) / (sizes + self.beta * max(len(counts), 1))
        return np.ascontiguousarray(phi), np.maximum(theta / theta.sum(), 1e-50)

    def _shares(self, corpus: Corpus) -> Floats:
        phi = np.ascontiguousarray(self.components_.T)
        theta = self.topic_shares_
        sizes = np.diff(corpus.start)
        topics = np.zeros((len(sizes), len(theta)))
        kernels.add_text_topics(
            corpus.start, corpus.word, self.window, phi, theta, topics, len(theta)
        )
        topics[sizes == 1] = theta * phi[corpus.word[corpus.start[:-1][sizes == 1]]]
        topics[sizes == 0] = theta
        return topics / topics.sum(axis=1, keepdims=True)


class _Biterms(NamedTuple):
    """The distinct pairs (u, v) with u <= v, as a sparse matrix of counts."""

    start: Offsets  # (n_words + 1,)
    partner: Codes
    counts: Floats

    @classmethod
    def of(cls, corpus: Corpus, window: int, engine: Engine = SERIAL) -> _Biterms:
        shape, text = (len(corpus.vocabulary),) * 2, owners(corpus.start)

        def apart_by(gap: int) -> Any:
            u, v = corpus.word[gap:], corpus.word[:-gap]
            keys = np.sort(
                ((np.minimum(u, v) * np.int64(2**32)) + np.maximum(u, v))[text[gap:] == text[:-gap]]
            )
            edges = np.flatnonzero(np.diff(keys, prepend=-1, append=-1))
            keys = keys[edges[:-1]]
            start = np.searchsorted(keys, np.arange(shape[0] + 1) << 32)
            return sparse.csr_array((np.diff(edges) * 1.0, keys & 0xFFFFFFFF, start), shape)

        gaps = range(1, min(window, np.diff(corpus.start).max(initial=0)))
        pairs: Any = sum(engine.map(apart_by, gaps), sparse.csr_array(shape))
        return cls(pairs.indptr.astype(np.int64), pairs.indices.astype(np.int32), pairs.data)

    def frequency(self) -> Floats:
        n = len(self.start) - 1
        return np.bincount(owners(self.start), self.counts, n) + np.bincount(
            self.partner, self.counts, n
        )

    def sweep(self, words: slice, phi: Floats, theta: Floats) -> Floats:
        start = self.start[words.start : words.stop + 1]
        d = len(theta)
        counts = np.zeros(phi.shape)
        kernels.biterm_sweep(start, words.start, *self[1:], phi, theta, np.empty((2, d)), counts, d)
        return counts
