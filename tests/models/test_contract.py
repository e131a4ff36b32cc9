"""What every method promises."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from sklearn.base import clone

import crowdfuse as cf
from crowdfuse._base.backend import use_backend
from crowdfuse._core import engine as _engine
from tests.helpers import column, crowd

BINARY = {"kos", "plat", "awmv"}
NEEDS_GOLD = {"gold-majority"}


@pytest.fixture(params=cf.methods())
def method(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["single", "multi"])
def made(request, method):
    n_classes = 2 if method in BINARY and not request.param else 3
    return cf.simulate.crowd(120, 15, n_classes, 5, multi_label=request.param, spammers=0.2, seed=1)


def fit(answers, method, truth=None, **params):
    if method in NEEDS_GOLD:
        first = dict([next(iter(cf.aggregate(answers, "majority").labels.items()))])
        params["gold"] = first if truth is None else truth[:40]
    return cf.aggregate(answers, method, **{"max_iter": 8, "tol": 0, **params})


def test_tables_and_planted_truth(method, made):
    result = fit(made.answers, method, made.truth, max_iter=20)
    assert result.tasks.column_names[:4] == ["task", "label", "confidence", "n_answers"]
    assert result.workers.column_names[:4] == ["worker", "n_answers", "skill", "flag"]
    assert result.proba.shape == (120, len(result.classes))
    assert ((result.proba >= 0) & (result.proba <= 1)).all()
    if not made.answers.multi_label:
        np.testing.assert_allclose(result.proba.sum(axis=1), 1)
    scores = cf.evaluate(result, made.truth)
    assert scores.get("top_k_accuracy", scores["accuracy"]) > (
        0.6 if "paper" in method or method in ("plat", "awmv") else 0.78
    )


def test_row_order_and_ids_change_nothing(method, made):
    def renamed(table):
        for name in {"task", "worker"} & set(table.column_names):
            table = table.set_column(
                table.column_names.index(name), name, pc.utf8_reverse(table[name])
            )
        return table

    table = made.answers.to_arrow()
    shuffled = renamed(table.take(np.random.default_rng(0).permutation(len(table))))
    before, after = fit(table, method, made.truth), fit(shuffled, method, renamed(made.truth))
    row = pc.index_in(renamed(before.tasks)["task"], after.tasks["task"]).to_numpy()
    np.testing.assert_allclose(after.proba[row], before.proba, atol=1e-6)
    assert column(after.tasks, "label") == column(renamed(before.tasks), "label")
    assert column(after.workers, "skill") == pytest.approx(
        column(renamed(before.workers), "skill"), abs=1e-6
    )


def test_any_thread_count_gives_the_same_bits(method, made, monkeypatch):
    monkeypatch.setattr(_engine, "_LONG_WORK", 600)  # many chunks
    one, *more = (fit(made.answers, method, made.truth, n_threads=n, max_iter=3) for n in (1, 2, 5))
    for result in more:
        np.testing.assert_array_equal(result.proba, one.proba)
        assert result.workers.equals(one.workers)
    monkeypatch.undo()
    np.testing.assert_allclose(
        fit(made.answers, method, made.truth, max_iter=3).proba, one.proba, atol=1e-6
    )


def test_the_backend_agrees_with_numpy(method, made):
    with use_backend("numpy"):
        expected = fit(made.answers, method, made.truth)
    np.testing.assert_allclose(
        fit(made.answers, method, made.truth).proba, expected.proba, atol=1e-6
    )


@pytest.mark.parametrize(
    "text",
    [
        "t1: a=x",
        "t1: a=x b=x; t2: a=x b=x",
        "t1: a=x; t2: a=y; t3: a=x",
        "t1: a=x b=y c=x",
        "t1: a=x; t2: b=y",
        "t1: a=x b=x c=; t2: a= b=; t3: a=y b=y",
        "t1: a={x}",
        "t1: a={x,y} b={} c={x}",
        "t1: a={x}; t2: a={y}; t3: a={}",
        "t1: a={x} b={x}; t2: a={x} b={x}",
    ],
)
@pytest.mark.parametrize("unticked", ["no", "unknown"])
def test_tiny_crowds(method, text, unticked):
    answers = crowd(text, unticked=unticked)
    result = fit(answers, method)
    assert result.proba.shape == (answers.n_tasks, answers.n_classes)
    assert np.isfinite(result.proba).all()
    assert not pc.any(pc.is_nan(result.workers["skill"].cast(pa.float64()))).as_py()


def test_estimators_follow_scikit_learn(method):
    model = cf.methods()[method](seed=3)
    assert repr(model) == f"{type(model).__name__}(seed=3)"
    assert clone(model).get_params() == model.get_params()
    assert getattr(cf, type(model).__name__) is type(model)
    if method not in NEEDS_GOLD:
        assert model.set_params(n_threads=1).fit(crowd("t1: a=x b=x; t2: a=y b=y")) is model
        assert pickle.loads(pickle.dumps(model)).result_.labels == model.result_.labels


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"method": "mljfm"}, "Did you mean 'mljmf'"),
        ({"method": "mljmf", "rnk": 2}, "unknown parameter of mljmf: 'rnk'"),
        ({"method": "mljmf", "rank": 0}, "rank must be a whole number of at least 1 or None"),
        ({"method": "mljmf", "rank": 2.5}, "rank must be"),
        ({"method": "mljmf", "beta": float("nan")}, "beta must be a number"),
        ({"method": "mljmf", "similarity": "x"}, "'rv' or 'cosine' or 'pearson'"),
        ({"method": "mljmf-paper", "lam": 0}, "above 0"),
        ({"n_threads": 0}, "n_threads must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(cf.InputError, match=message):
        cf.aggregate(crowd("t1: a=x"), **params)
