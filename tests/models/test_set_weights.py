import numpy as np
import pytest

import crowdfuse as cf
from crowdfuse._kinds.classes.multi.ballots import Entries
from crowdfuse._kinds.classes.multi.skill import _cast_sums, _consensus_sums
from crowdfuse._kinds.classes.multi.votes import Votes


def random_votes(n_labels, unticked):
    """Ticks, rejections and silence, with some answers alone on their task."""
    random = np.random.default_rng(n_labels)
    rows = [
        (f"t{t}", f"w{w}", f"c{c}", int(random.choice([-1, 1])))
        for t in range(40)
        for w in random.permutation(6)[: random.integers(1, 5)]
        for c in {t % n_labels, *random.integers(n_labels, size=2)}
    ]
    columns = dict(
        zip(("task", "worker", "label", "vote"), map(list, zip(*rows, strict=True)), strict=True)
    )
    return cf.read(columns, unticked=unticked)._crowd


@pytest.mark.parametrize("unticked", ["no", "unknown"])
@pytest.mark.parametrize("n_labels", [3, 33, 40])
def test_patterns_and_bits_give_the_answers_back(n_labels, unticked):
    votes = Votes.of(random_votes(n_labels, unticked))
    (pattern, distinct), dense = votes.patterns(), votes.dot(np.eye(n_labels))
    np.testing.assert_array_equal(distinct.dot(np.eye(n_labels))[pattern], dense)
    assert n_labels > 33 or len(distinct.norms) == len(np.unique(dense, axis=0))
    bits = (dense > 0) @ 2 ** np.arange(n_labels, dtype=np.int64)
    assert votes.bits().tolist() == (bits.tolist() if unticked == "no" else [])


@pytest.mark.parametrize("unticked", ["no", "unknown"])
def test_consensus_sums_against_a_loop(unticked):
    crowd, weight = random_votes(7, unticked), np.arange(1.0, 7)
    x, expected = Votes.of(crowd).dot(np.eye(7)) - crowd.unticked, np.zeros((6, 9))
    for e, w in enumerate(crowd.worker):
        others = (crowd.task == crowd.task[e]) & (crowd.worker != w)
        if others.any():
            z = np.average(x[others], axis=0, weights=weight[crowd.worker[others]])
            expected[w] += [*z, x[e] @ z, z @ z]
    np.testing.assert_allclose(
        _consensus_sums(Entries.of(crowd, False), weight), expected, atol=1e-10
    )


def test_sums_of_cast_votes_against_a_loop():
    crowd, weight = random_votes(7, "unknown"), np.arange(1.0, 7)
    x, expected = Votes.of(crowd).dot(np.eye(7)), np.zeros((5, 6, 7))
    for e, label in zip(*np.nonzero(x), strict=True):
        w, own = crowd.worker[e], x[e, label]
        others = (crowd.task == crowd.task[e]) & (crowd.worker != w) & (x[:, label] != 0)
        if others.any():
            z = np.average(x[others, label], weights=weight[crowd.worker[others]])
            expected[:, w, label] += [1, own, z, own * z, z * z]
    np.testing.assert_allclose(_cast_sums(Entries.of(crowd, False), weight), expected, atol=1e-10)


@pytest.mark.once
def test_auto_beats_the_vote_on_1000_labels():
    made = cf.simulate.crowd(1000, 20, 1000, 5, multi_label=True, spammers=0.2)
    auto, vote = (
        cf.evaluate(cf.aggregate(made.answers, name), made.truth)["micro_f1"]
        for name in ("auto", "majority")
    )
    assert auto > max(vote + 0.05, 0.9)
