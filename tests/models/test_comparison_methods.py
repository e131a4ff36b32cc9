import numpy as np
import pytest
from scipy.special import digamma, softmax

import crowdfuse as cf
from crowdfuse._base.backend import kernels
from tests.helpers import DATA, column, crowd, dense, needs_data, rows_of

ANSWERS = cf.simulate.crowd(40, 7, 3, 4).answers
SAID = dense(ANSWERS) > 0  # (worker, task, label)


def test_exp_digamma():
    x = np.geomspace(0.01, 1e9, 203)
    kernels.exp_digamma(x, out := np.empty(len(x)))
    np.testing.assert_allclose(out, np.exp(digamma(x)), rtol=1e-10)


def test_bwa_matches_its_equations():
    seen, z = SAID.any(axis=2, keepdims=True), SAID.sum(axis=0) / 4
    b = 15 * 4 * (2 / 3) * (z * (1 - z)).mean(axis=0)
    for _ in range(5):
        v = ((15 + seen.sum(axis=1)) / (b + (seen * (z - SAID) ** 2).sum(axis=1)))[:, None]
        z = (z.mean(axis=0) + (v * SAID).sum(axis=0)) / (1 + (v * seen).sum(axis=0))
    np.testing.assert_allclose(
        cf.aggregate(ANSWERS, "bwa", max_iter=5, tol=0).proba, z / z.sum(axis=1, keepdims=True)
    )


def test_ibcc_matches_its_equations():
    q = SAID.sum(axis=0) / 4
    for _ in range(5):
        mu = 1 + 3 * np.eye(3) + np.einsum("wtl,tk->wkl", SAID, q)
        g = digamma(mu) - digamma(mu.sum(axis=2, keepdims=True))
        q = softmax(digamma(1 + q.sum(axis=0)) + np.einsum("wtl,wkl->tk", SAID, g), axis=1)
    np.testing.assert_allclose(cf.aggregate(ANSWERS, "ibcc", max_iter=4, tol=0).proba, q, atol=1e-9)


@pytest.mark.parametrize("model", [cf.IBCC(), cf.EBCC(n_init=2)], ids=repr)
def test_the_bound_never_falls(model):
    bound = model.set_params(track_bound=True, max_iter=40, tol=0).fit(ANSWERS).objective_
    assert np.diff(bound).min() > -1e-7
    assert bound[-1] > bound[0]


def test_the_spammer_score_matches_its_definition():
    answers = crowd("t1: a=x b=x c=x; t2: a=y b=y c=x; t3: a=z b=z c=x; t4: a=x b=y c=x")
    result = cf.aggregate(answers, "raykar")
    pi = 0.01 + np.eye(3) + np.einsum("wtl,tk->wkl", dense(answers) > 0, result.proba)
    pi /= pi.sum(axis=2, keepdims=True)
    np.testing.assert_allclose(result.workers["spammer_score"], 3 * pi.var(axis=1).sum(axis=1) / 2)


@pytest.mark.parametrize("method", ["plat", "awmv"])
def test_thresholds_recover_under_reported_positives(method):
    random = np.random.default_rng(0)
    truth, (task, worker) = random.random(1000) < 0.25, np.divmod(np.arange(15_000), 15)
    answers = cf.Answers.from_arrays(
        task, worker, random.random(15_000) < np.where(truth[task], 0.45, 0.05)
    )
    scores = [
        cf.evaluate(cf.aggregate(answers, m), dict(enumerate(truth.tolist())))["accuracy"]
        for m in (method, "majority")
    ]
    assert scores[0] > 0.93 > 0.87 > scores[1]


def test_sampled_subsets_cover_every_label():
    model = cf.RAkELGLAD(n_subsets=5, max_iter=2).fit(
        cf.simulate.crowd(20, n_classes=9, multi_label=True).answers
    )
    assert {label for subset in model.subsets_ for label in subset} == set(range(9))


@needs_data
@pytest.mark.once
@pytest.mark.parametrize(
    ("method", "published"),
    [
        ("bwa", [0.759, 0.928, 0.822, 0.910]),
        ("ibcc", [0.889, 0.928, 0.751, 0.825]),
        ("raykar", [0.898, 0.926, 0.804, 0.824]),
        ("glad", [0.722, 0.925, 0.823, 0.875]),
    ],
)
def test_reference_accuracies(method, published):
    folders = [DATA / "single" / name for name in ("bluebird", "rte", "web", "zencrowd_us")]
    found = [
        cf.evaluate(cf.aggregate(p / "answers.csv", method), p / "truth.csv")["accuracy"]
        for p in folders
    ]
    assert found == pytest.approx(published, abs=0.006)


def test_compare(cli):
    made = cf.simulate.crowd(300, spammers=0.4)
    table = cf.compare(
        made.answers, ["majority", "dawid-skene", "kos"], truth=made.truth, gold=made.truth[:50]
    )
    vote, model, refused = table.to_pylist()
    assert vote["accuracy_low"] < vote["accuracy"] < vote["accuracy_high"]
    assert (vote["n_tasks"], column(table, "same_as_majority")["majority"]) == (250, 1)
    assert model["same_as_majority"] == vote["same_as_dawid-skene"] < 1
    assert "two classes" in refused["note"]
    cli("simulate -o a.csv --truth t.csv --multi-label --n-tasks 50")
    cli("compare a.csv --truth t.csv --methods majority,mljmf -o c.csv")
    assert all(float(row["micro_f1_high"]) > 0.8 for row in rows_of("c.csv"))
