import numpy as np
import pytest

import crowdfuse as cf
from crowdfuse._core.engine import running
from crowdfuse._kinds.classes.features import matching, network
from crowdfuse._kinds.classes.features.network import split_answers
from crowdfuse._read.side import with_side
from tests.helpers import DATA, column, crowd, needs_data, rows_of

SMALL = cf.simulate.topical_crowd(40, 8, n_topics=2)


def accuracy(answers, truth, method="matching", **params):
    return cf.evaluate(cf.aggregate(answers, method, **params), truth)["accuracy"]


def assert_gradient(loss, n):
    x = np.random.default_rng(0).normal(size=n) / 2
    numeric = [(loss(x + h)[0] - loss(x - h)[0]) / 2e-6 for h in 1e-6 * np.eye(n)]
    np.testing.assert_allclose(loss(x)[1], numeric, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("features", [SMALL.worker_features, None], ids=["features", "none"])
@pytest.mark.parametrize("match", ["inner", "distance"])
@pytest.mark.parametrize("entropy", [True, False])
def test_the_papers_gradient(features, match, entropy):
    answers = with_side(SMALL.answers, SMALL.tasks, features)._crowd
    model = cf.MatchingPaper(n_topics=3, match=match, entropy=entropy)
    with running(1) as engine:
        n, chunks = len(model._prepare(answers, engine)), split_answers(answers, engine, 3)
        assert_gradient(lambda weights: model._loss(weights, chunks), n)


@pytest.mark.parametrize("features", [SMALL.worker_features, None], ids=["features", "none"])
@pytest.mark.parametrize("d", [0, 3])
def test_the_regressions_gradient_and_newton_step(features, d):
    answers = with_side(SMALL.answers, SMALL.tasks, features)._crowd
    terms = matching.Terms(answers.side.features, 8, d)
    x, n = np.random.default_rng(1).normal(size=(40, d + 1 + (d > 0))), len(terms.group)
    precision = np.full(n, 0.7)

    def derivatives(weights):
        y = terms.y(weights)[:8]
        chunk.odds[:] = network.odds_of(chunk, x, y)
        loss, of_y, hessian = network.moments(chunk, x, y, True)
        return (
            loss + precision @ weights**2 / 2,
            terms.gradient(of_y) + precision * weights,
            hessian,
        )

    chunk, weights = network._started(answers), np.zeros(n)
    assert_gradient(lambda own: derivatives(own)[:2], n)
    for _ in range(8):
        _, gradient, hessian = derivatives(weights)
        diagonal = terms.curvature(np.einsum("wii->wi", hessian))
        weights += matching.newton_step(terms, gradient, hessian, diagonal, precision, 4 * n)
    assert np.abs(derivatives(weights)[1]).max() < 1e-7


@pytest.mark.once
@pytest.mark.parametrize(("n_tasks", "n_workers"), [(3000, 600), (6000, 30)])
def test_planted_topic_skill(n_tasks, n_workers):
    def shuffled(table):
        return table and table.take(np.random.default_rng(0).permutation(len(table))).set_column(
            0, table.field(0), table[0]
        )

    scores = []
    for seed in range(3):
        made = cf.simulate.topical_crowd(n_tasks, n_workers, seed=seed)
        side = {
            "tasks": made.tasks,
            "worker_features": made.worker_features if n_workers > 30 else None,
        }
        runs = [
            {"method": "majority"},
            side,
            {},
            {name: shuffled(table) for name, table in side.items()},
        ]
        ceiling = np.mean(made.truth["label"].to_numpy() == made.truth["best_guess"].to_numpy())
        scores.append([ceiling, *(accuracy(made.answers, made.truth, **params) for params in runs)])
    ceiling, vote, informed, plain, misled = np.mean(scores, axis=0)
    assert informed - vote >= 0.7 * (ceiling - vote)
    assert misled >= plain - 0.005


@pytest.mark.parametrize("method", ["matching", "matching-paper"])
def test_what_a_user_asks_of_the_fit(method):
    made = cf.simulate.topical_crowd(1500, 60, 3, 5, n_topics=2)
    features = made.worker_features.to_pylist() + [
        {"worker": f"new{z}", "field": f"topic{z}", "age": None} for z in (0, 1)
    ]
    model = cf.aggregate(
        made.answers, method, tasks=made.tasks, worker_features=features, n_topics=2
    ).estimator
    field = {row["worker"]: row["field"] for row in features}
    best = model.best_workers("topic1word0 topic1word1 topic1word2", 31)["worker"].to_pylist()
    assert {field[name] for name in best} == {"topic1"}
    assert "new1" in best
    assert model.feature_importance()["feature"].to_pylist() == ["field", "age"]
    z = [words[0][:6] for words in model.top_words()].index("topic1")
    expected = column(model.topic_accuracy(), f"accuracy_topic_{z}")
    assert expected["new1"] > 0.8 > 0.6 > expected["new0"]


@pytest.mark.parametrize(
    "params",
    [
        {"activation": "tanh"},
        {"match": "distance"},
        {"class_prior": "frequency"},
        {"entropy": False},
    ],
)
def test_the_papers_options(params):
    made = cf.simulate.topical_crowd(1500, 40)
    side = {"tasks": made.tasks, "worker_features": made.worker_features, "n_topics": 4}
    default, result = (
        cf.aggregate(made.answers, "matching-paper", **side, **p) for p in ({}, params)
    )
    assert cf.evaluate(result, made.truth)["accuracy"] > 0.62  # one answer is right 57% of the time
    assert not np.allclose(result.proba, default.proba)


def test_the_printed_weights_fail_beyond_two_classes():
    made = cf.simulate.topical_crowd(500, 10)
    assert accuracy(made.answers, made.truth, "matching-paper", printed_weights=True) < 0.4


@pytest.mark.parametrize("method", ["matching", "raykar"])
def test_numbers_that_predict_the_class_help(method):
    made = cf.simulate.crowd(600, 10, 3, 2, accuracy=0.6)
    label = np.array([int(name[1]) for name in made.truth["label"].to_pylist()])
    vectors = np.random.default_rng(0).normal(size=(600, 12)) + 2 * np.eye(12)[label]
    tasks = {"task": made.truth["task"], "embedding": vectors}
    assert (
        accuracy(made.answers, made.truth, method, tasks=tasks)
        > accuracy(made.answers, made.truth, method) + 0.1
    )


@pytest.mark.parametrize("method", ["matching", "matching-paper", "raykar", "auto"])
def test_gaps_are_counted_and_never_dropped(method):
    tasks = {"task": ["t1", "t2", "t2"], "text": ["", "word", "word"]}
    features = {"worker": ["a", "z"], "same": [1, 1], "age": [None, 3], "city": ["x", None]}
    with pytest.warns(cf.InputWarning, match="no row for 1 (task|worker)"):
        result = cf.aggregate(
            crowd("t1: a=x b=x; t2: a=y b=y; t3: a=x b=x"),
            method,
            tasks=tasks,
            worker_features=features,
        )
    assert result.labels == {"t1": "x", "t2": "y", "t3": "x"}


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ({"tasks": {"name": ["t9"], "text": ["x"]}}, "shares no task"),
        ({"worker_features": {"name": ["a"], "age": [1]}}, "no worker column"),
        (
            {"tasks": {"task": ["t1", "t1"], "text": ["x", "y"]}},
            "task 't1' is repeated with another 'text'",
        ),
        ({"worker_features": {"worker": ["z"], "age": [1]}}, "shares no worker"),
        ({"worker_features": {"worker": ["a"], "age": ["inf"]}}, "infinite"),
    ],
)
def test_bad_tables(side, message):
    with pytest.raises(cf.InputError, match=message):
        cf.aggregate(crowd("t1: a=x"), "matching", **side)


def test_the_commands(cli):
    cli(
        "simulate -o a.csv --truth t.csv --tasks x.csv --worker-features f.csv --n-tasks 80 --n-workers 8"
    )
    err = cli(
        "aggregate a.csv --tasks x.csv --worker-features f.csv --method matching-paper"
        " --validation t.csv --topics z.csv --set max_iter=2"
    ).err
    assert f"chose {len(rows_of('z.csv'))} topics" in err
    cli("simulate -o one.csv --answers-per-task 1 --n-tasks 80 --n-workers 8")
    cli(
        "simulate --inject one.csv --share 0.5 --real-features f.csv --worker-features g.csv -o b.csv"
    )
    assert (len(rows_of("b.csv")), len(rows_of("g.csv"))) == (80 + 80 * 10, 8 + 80)


@needs_data
@pytest.mark.once
def test_weather():
    folder = DATA / "context/weather"
    side = {"tasks": folder / "tasks.csv", "worker_features": folder / "workers.csv"}
    assert accuracy(folder / "answers.csv", folder / "truth.csv", **side) >= 0.84
