"""The matching network and its topic model."""

from functools import cache

import pytest

import crowdfuse as cf
from bench.jobs import corpus, with_topics
from crowdfuse._base.backend import use_backend
from crowdfuse._core.engine import running
from crowdfuse._read.side import with_side
from crowdfuse.text._tokens import Corpus

SWEEPS = 20


@cache
def answers_with_topics(n_answers):
    return with_side(*with_topics(n_answers))


@pytest.mark.parametrize("backend", [cf.backend(), "numpy"], ids=["compiled", "numpy"])
def test_matching(timed, size, backend):
    answers = answers_with_topics(size(1_000_000))
    with use_backend(backend):
        result = timed(
            "matching",
            lambda: cf.aggregate(answers, "matching", max_iter=20, tol=0),
            slow=backend == "numpy",
        )
    assert result.estimator.n_iter_ == 20


@pytest.mark.parametrize("text", [False, True], ids=["no_text", "useless_text"])
def test_auto_with_text(timed, size, text):
    n_tasks = size(1_000_000) // 5
    answers = cf.simulate.crowd(n_tasks, max(n_tasks // 100, 10), 5, 5).answers
    if text:
        answers = with_side(answers, {"task": answers.task_ids, "text": corpus(n_tasks)})
    result = timed("auto with task text that does not help", lambda: cf.aggregate(answers))
    assert ("did not help" in result.description) == text


def test_topic_sweeps(timed, size):
    coded = Corpus.of(corpus(size(20_000)))
    model = cf.text.BitermTopics(n_topics=6, min_texts=1, n_init=1, max_iter=SWEEPS, tol=0)
    with running(
        1
    ) as engine:  # the peer has one thread; our time also has the pairs and the shares
        assert len(timed(f"{SWEEPS} topic sweeps", lambda: model._fit(coded, engine)))


def test_bitermplus_sweeps(timed, size):
    peer = pytest.importorskip("bitermplus")
    texts = corpus(size(20_000))
    counts, vocabulary, _ = peer.get_words_freqs(texts)
    biterms = peer.get_biterms(peer.get_vectorized_docs(texts, vocabulary))

    def fit():
        model = peer.BTM(counts, vocabulary, T=6, seed=1)
        model.fit(biterms, iterations=SWEEPS, verbose=False)
        return model

    assert timed(f"{SWEEPS} topic sweeps", fit).matrix_topics_words_.shape[0] == 6
