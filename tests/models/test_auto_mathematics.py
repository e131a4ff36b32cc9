"""The pieces of `auto` against naive versions of themselves."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from crowdfuse._kinds.classes.auto import confusions, gold

pytestmark = pytest.mark.once


def test_habits_recover_planted_matrices():
    random = np.random.default_rng(0)
    crowd = random.dirichlet(np.ones(4), 4).T + 2 * np.eye(4)
    skill, bias = random.normal(size=(30, 1, 1)), random.normal(0, 0.5, (30, 4, 1))
    planted = softmax(np.log(crowd) + skill * np.eye(4) + bias, axis=1)
    model = confusions.ConfusionPrior(30, 4)
    counts = 1e5 * planted.reshape(-1, 4)
    for _ in range(60):
        given = model.added(counts, confusions._Margins.of(counts))
    found = (given - counts).reshape(planted.shape) / model.strength
    np.testing.assert_allclose(found, planted, atol=2e-3)


def naive_regression(features, truth, multi, weight):
    k = truth.shape[1]
    mean, deviation = np.array([gold._PRIOR[name] for name in ("alpha", "beta", *["gamma"] * k)]).T

    def loss(b):
        z = features @ b[:2] + b[2:]
        fit = np.logaddexp(0, z) - truth * z if multi else -truth * log_softmax(z, axis=1)
        return (weight @ fit).sum() + (((b - mean) / deviation) ** 2).sum() / 2

    return minimize(loss, mean, tol=1e-10).x


@pytest.mark.parametrize("multi", [False, True])
def test_the_regression_and_its_left_out_predictions(multi):
    random = np.random.default_rng(0)
    truth = np.eye(3)[random.integers(3, size=40)]
    features = random.normal(size=(40, 3, 2)) + truth[:, :, None]
    weight = random.uniform(0.2, 1, 40)
    coefficients, left_out = gold._regression(features, truth, multi, weight)
    naive = naive_regression(features, truth, multi, weight)
    np.testing.assert_allclose(coefficients, naive, atol=1e-5)
    for i in range(8):
        b = naive_regression(
            np.delete(features, i, 0), np.delete(truth, i, 0), multi, np.delete(weight, i)
        )
        z = features[i] @ b[:2] + b[2:]
        np.testing.assert_allclose(left_out[i], expit(z) if multi else softmax(z), atol=4e-3)
