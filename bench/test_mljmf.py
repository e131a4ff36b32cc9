"""ML-JMF from a pandas frame to labels: 10 labels, 20 iterations."""

import math

import pytest

import crowdfuse as cf
from bench.crowds import frame
from crowdfuse._base.backend import BACKENDS, use_backend


def fit(data):
    return cf.aggregate(data, "mljmf", max_iter=20, tol=0).tasks


@pytest.mark.parametrize("backend", BACKENDS)
def test_mljmf(timed, size, backend):
    data = frame(size(1_000_000), 10, multi_label=True)
    with use_backend(backend):
        labels = timed("multi-label", lambda: fit(data))
    assert len(labels) == data["task"].nunique()


def test_crowd_kit_per_label(timed, size):
    from crowdkit.aggregation import BinaryRelevance, DawidSkene

    data = frame(size(1_000_000), 10, multi_label=True)
    peer = BinaryRelevance(DawidSkene(n_iter=20, tol=-math.inf))
    assert (
        len(timed("multi-label", lambda: peer.fit_predict(data), slow=True))
        == data["task"].nunique()
    )


@pytest.mark.parametrize("n_answers", [100_000, 1_000_000, 10_000_000])
def test_mljmf_scaling(timed, size, n_answers):
    data = frame(size(n_answers), 10, multi_label=True)
    assert (
        len(timed("mljmf by size", lambda: fit(data), slow=n_answers > 1e6))
        == data["task"].nunique()
    )
