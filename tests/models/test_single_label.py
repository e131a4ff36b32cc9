import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logsumexp

import crowdfuse as cf
from crowdfuse._base.backend import kernels
from tests.helpers import column, crowd, dense

METHODS = [
    "dawid-skene",
    "one-coin",
    "glad",
    "mace",
    "mmsr",
    "kos",
    "wawa",
    "zero-based-skill",
    "gold-majority",
]


@pytest.mark.parametrize("per_task", [4, 600], ids=["products", "logs"])
def test_dawid_skene_matches_dense_em(per_task):
    answers = cf.simulate.crowd(25, max(per_task, 8), 5, per_task, accuracy=0.3).answers
    said = dense(answers) > 0  # (worker, task, label)
    q = said.sum(axis=0) / per_task
    for _ in range(4):
        counts = np.einsum("wtl,tk->wkl", said, q) + 0.5
        confusion = counts / counts.sum(axis=2, keepdims=True)
        logits = np.log(q.mean(axis=0)) + np.einsum("wtl,wkl->tk", said, np.log(confusion))
        q = np.exp(logits - logsumexp(logits, axis=1, keepdims=True))
    np.testing.assert_allclose(
        cf.aggregate(answers, "dawid-skene", smoothing=0.5, max_iter=4, tol=0).proba, q, atol=1e-7
    )
    np.testing.assert_allclose(
        cf.DawidSkene(smoothing=0.5, max_iter=3, tol=0).fit(answers).confusion_,
        confusion,
        atol=1e-7,
    )


def test_glad_climbs_to_a_stationary_point():
    answers = cf.simulate.crowd(40, 6, 3, 4).answers
    model, said = cf.GLAD(max_iter=400, tol=0).fit(answers), dense(answers) > 0

    def log_posterior(x):
        right = expit(x[:6, None] * np.exp(x[6:]))[:, :, None]
        each = np.log(np.where(said, right, (1 - right) / 2)) * said.any(axis=2, keepdims=True)
        return logsumexp(each.sum(axis=0) - np.log(3), axis=1).sum() - ((x - 1) ** 2).sum() / 2

    x = np.append(model.ability_, model.log_ease_)
    assert model.objective_[-1] * answers.n_answers == pytest.approx(log_posterior(x))
    assert (
        max(abs(log_posterior(x + h) - log_posterior(x - h)) / 2e-5 for h in 1e-5 * np.eye(46))
        < 1e-4
    )


def test_mace_climbs_and_finds_what_spammers_say():
    made = cf.simulate.crowd(500, 10, 3, 6, spammers=0.2, spammer_kind="constant")
    model = cf.MACE(variational=False).fit(made.answers)
    assert (np.diff(model.objective_) > -1e-6).all()
    kind = column(made.workers, "kind")
    spammers = [kind[name] != "honest" for name in made.answers.worker_ids.to_pylist()]
    assert model.strategy_[spammers].max(axis=1).min() > 0.99


@given(st.lists(st.integers(0, 9), min_size=1, max_size=40), st.integers(0, 9), st.integers(0, 12))
def test_trimmed_mean(values, centre, n_trimmed):
    below, above = sorted(v for v in values if v < centre), sorted(v for v in values if v > centre)
    kept = below[n_trimmed:] + [centre] * values.count(centre) + above[::-1][n_trimmed:]
    n, estimate = len(values), np.array([float(centre)])
    kernels.trimmed_ratios(
        np.array([0, n]),
        np.zeros(n, np.int32),
        np.array(values, float),
        np.ones(1),
        n_trimmed,
        np.empty(n),
        estimate,
    )
    assert estimate[0] == pytest.approx(np.mean(kept) if kept else centre)


@pytest.mark.parametrize("method", METHODS)
def test_gold_fixes_its_tasks_and_exposes_a_wrong_majority(method):
    gold = dict(zip([f"t{i}" for i in range(8)], "xyxyxyxy", strict=True))
    other = {"x": "y", "y": "x"}
    text = ";".join(
        f"{task}: a={label} b={other[label]} c={other[label]}" for task, label in gold.items()
    )
    result = cf.aggregate(crowd(text + "; new: a=x b=y c=y"), method, gold=gold)
    assert result.labels == {**gold, "new": "x"}
    assert result.tasks["confidence"].to_pylist()[:8] == [1] * 8
    assert result.workers.sort_by([("skill", "descending")])["worker"][0].as_py() == "a"


def test_gold_in_every_form(cli):
    answers = crowd("t1: a={x} b={x}; t2: a={y} b={y}")
    for gold in ({"t1": ["y"]}, {"t1": "y"}, {"task": ["t1"], "label": ["y"]}):
        assert cf.aggregate(answers, "mljmf", gold=gold).labels == {"t1": ["y"], "t2": ["y"]}
    with pytest.warns(cf.InputWarning, match="added as classes"):
        assert cf.aggregate(answers, "wawa", gold={"t1": "x|z"}).labels["t1"] == ["x", "z"]
    cli("simulate -o a.csv --truth t.csv --n-tasks 50 --accuracy 0.4")
    cli("aggregate a.csv --gold t.csv --method gold-majority -o l.csv")
    assert "accuracy,1\n" in cli("evaluate l.csv --truth t.csv").out


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        (None, "needs known labels"),
        ({"t9": "x"}, "none of the tasks"),
        ({"t1": "z"}, "no worker gave the gold labels 'z'; their labels are 'x', 'y'"),
        ({"task": ["t1", "t1"], "label": ["x", "y"]}, "task 't1' has several labels"),
    ],
)
def test_bad_gold(gold, message):
    with pytest.raises(cf.InputError, match=message):
        cf.aggregate(crowd("t1: a=x b=y"), "gold-majority", gold=gold)


def test_multi_label_answers_are_fitted_per_label():
    answers = cf.simulate.crowd(50, 8, 3, 4, multi_label=True).answers
    a = dense(answers)[:, :, 1]
    worker, task = np.nonzero(a.T)[::-1]
    alone = cf.aggregate(cf.Answers.from_arrays(task, worker, a[worker, task]), "dawid-skene")
    np.testing.assert_allclose(
        cf.aggregate(answers, "dawid-skene").proba[:, 1], alone.proba[:, 1], atol=1e-8
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "shape",
    [(20_000, 100_000, 2, 5), (1500, 40, 1000, 5), (2, 10_000, 2, 10_000)],
    ids=["workers", "classes", "long"],
)
def test_extreme_shapes(method, shape):
    made = cf.simulate.crowd(*shape, accuracy=0.85)
    if method == "kos" and shape[2] > 2:
        with pytest.raises(cf.InputError, match="two classes"):
            cf.aggregate(made.answers, method)
        return
    gold = made.truth[: shape[0] // 10 + 1] if method == "gold-majority" else None
    result = cf.aggregate(made.answers, method, gold=gold, max_iter=3)
    assert np.isfinite(result.proba).all()
    if (
        method not in ("dawid-skene", "mmsr") or shape[1] == 40
    ):  # they need several answers a worker
        assert cf.evaluate(result, made.truth)["accuracy"] > 0.7
