import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import crowdfuse as cf
from tests.helpers import DATA, column, needs_data, rows_of

N, M, K = 500, 25, 6


def made(answer, seed=0):
    """(answers, truth), where answer(true value, worker, standard noise) is what a worker gives."""
    random = np.random.default_rng(seed)
    truth, task = random.uniform(10, 90, N), np.repeat(np.arange(N), K)
    worker = np.concatenate([random.permutation(M)[:K] for _ in range(N)])
    value = answer(truth[task], worker, random.normal(size=N * K))
    return cf.read((task, worker, value), kind="number"), dict(enumerate(truth))


def scores(answers, truth, method="auto", **options):
    return cf.evaluate(cf.aggregate(answers, method, **options), truth)


def test_bias_and_spread_are_in_the_users_units():
    bias, spread = np.linspace(-4, 4, M), np.tile([1.0, 2, 3, 4, 5], M // 5)
    answers, truth = made(lambda z, w, e: z + bias[w] + spread[w] * e)
    result = cf.aggregate(answers)
    order = result.workers["worker"].to_numpy()
    np.testing.assert_allclose(result.workers["bias"], bias[order], atol=1.2)
    np.testing.assert_allclose(result.workers["spread"], spread[order], atol=0.3, rtol=0.15)
    found = cf.evaluate(result, truth)
    assert (
        found["mean_absolute_error"] < 0.65 * scores(answers, truth, "mean")["mean_absolute_error"]
    )
    assert 0.86 < found["coverage"] < 0.99


@pytest.mark.parametrize("power", [0, 1])
def test_intervals_cover_small_and_large_values(power):
    answers, truth = made(lambda z, w, e: z + e * (z / 20) ** power)
    result = cf.aggregate(answers)
    for half in (lambda z: z < 30, lambda z: z > 70):
        some = {task: z for task, z in truth.items() if half(z)}
        assert 0.8 < cf.evaluate(result, some)["coverage"] < 0.97


@pytest.mark.parametrize(
    "lean",
    [
        lambda z, w, e: z - 8 + 4 * e,
        lambda z, w, e: z * np.exp(0.5 * e - 0.35),
        lambda z, w, e: z * np.maximum(1.5 * e + 0.6, 0),
        lambda z, w, e: 50 + (z - 50) * (0.2 + w / 28) * (1 + 0.4 * e),
    ],
    ids=["shifted", "skewed", "often zero", "drawn to the middle"],
)
def test_a_leaning_crowd_stays_near_its_mean_and_gold_mends_the_intervals(lean):
    answers, truth = made(lean)
    result, mean = cf.aggregate(answers), scores(answers, truth, "mean")["mean_absolute_error"]
    assert cf.evaluate(result, truth)["mean_absolute_error"] < 1.1 * mean
    assert "only gold" in repr(result)
    rest = {task: z for task, z in truth.items() if task >= 60}
    guided = scores(answers, rest, gold={task: truth[task] for task in range(60)})
    assert guided["mean_absolute_error"] < 1.1 * mean
    assert guided["coverage"] > 0.82


def test_gold_removes_a_shared_bias():
    answers, truth = made(lambda z, w, e: 0.8 * z - 5 + e)
    result = cf.aggregate(answers, gold={task: truth[task] for task in range(10)})
    assert cf.evaluate(result, truth)["mean_absolute_error"] < 0.7
    assert result.labels[3] == truth[3]
    assert max(result.workers["bias"].to_pylist()) < -10


def panel(*rows, **options):
    """The tasks' table, where each row is a task and each place in it a worker."""
    cells = [(t, w, float(x)) for t, row in enumerate(rows) for w, x in enumerate(row)]
    answers = tuple(map(np.array, zip(*cells, strict=True)))
    return cf.aggregate(answers, kind="number", **options).to_pandas()


def test_intervals_widen_where_a_task_s_answers_disagree():
    """The same workers answer every task, so the model alone would give all about one width."""
    random = np.random.default_rng(0)
    truth, hard = random.uniform(0, 100, 1000), np.arange(1000) < 200
    tasks = panel(*truth[:, None] + random.normal(size=(1000, 8)) * np.where(hard, 3, 1)[:, None])
    width, covered = (
        tasks["high"] - tasks["low"],
        (tasks["low"] <= truth) & (truth <= tasks["high"]),
    )
    assert width[hard].mean() > 1.5 * width[~hard].mean()
    assert covered[hard].mean() > 0.65


@pytest.mark.parametrize("n_others", [0, 1, 19])
def test_one_typo_changes_nothing(n_others):
    prices = [11.94, *np.random.default_rng(0).uniform(2, 90, n_others).round(2)]
    tasks = panel([1194, 11.94, 11.94], *([price] * 3 for price in prices[1:]))
    assert tasks["label"].tolist() == prices
    if n_others > 1:
        assert (tasks["high"] - tasks["low"])[1:].max() < 6


def test_years_typed_short_are_wrong_and_the_rest_is_sure():
    answers, truth = made(lambda z, w, e: np.round(z) + 1900 * ((e < 1) | (w % 5 > 0)))
    result = cf.aggregate(answers)
    assert result.labels == {task: 1900 + round(z) for task, z in truth.items()}
    tasks, judged = result.to_pandas(), result.judged().to_pandas()
    assert (tasks["high"] - tasks["low"]).median() < 1
    assert ((judged["p_wrong"] > 0.5) == (judged["answer"] < 100)).all()


def test_counts_stay_among_the_answers_and_equal_answers_stand():
    answers, _ = made(lambda z, w, e: np.round(np.maximum(z - 40, 0) * (0.7 + w / 40 + e / 10)))
    given = answers.to_arrow().to_pandas().groupby("task")["label"]
    value = cf.aggregate(answers).to_pandas().set_index("task")["label"]
    assert (given.max() == 0).sum() > 100
    assert value.between(given.min(), given.max()).all()


def test_a_lone_answer_loses_its_bias_but_stays_in_the_jobs_range():
    z = np.random.default_rng(0).uniform(10, 90, (100, 1))
    rows = z + np.random.default_rng(1).normal([10, 0, 0], 1, (100, 3))
    lone = panel(*rows, [50], [rows.min()])["label"][100:]
    assert lone.tolist() == [pytest.approx(40, abs=1), rows.min()]


def test_teams_on_different_ranges_do_not_move_each_other():
    random, (task, place) = np.random.default_rng(0), np.divmod(np.arange(600), 3)
    truth = random.normal(np.repeat([50, 500], 100), 10)
    answers = task, place + 3 * (task >= 100), random.normal(truth[task], 2)
    found = scores(answers, dict(enumerate(truth)))
    assert found["mean_absolute_error"] < 1.05
    assert found["coverage"] > 0.85


def test_one_biased_worker_does_not_shift_the_values():
    random = np.random.default_rng(0)
    truth = random.normal(50, 10, 100)
    tasks = panel(*random.normal(truth[:, None] + [10, 0, 0, 0, 0]))
    assert (tasks["label"] - truth).abs().mean() < 0.5
    assert tasks["low"].le(truth).mul(tasks["high"].ge(truth)).mean() > 0.85


@pytest.mark.parametrize("method", ["auto", "mean", "median"])
@pytest.mark.parametrize("shape", [(100, 5), (20, 3), (50, 30)])
def test_noise_is_never_safe(method, shape):
    random = np.random.default_rng(0)
    for rows in (random.integers(1, 6, shape), random.lognormal(size=shape)):
        assert panel(*rows, method=method)["confidence"].max() <= 0.5
    assert panel(*rows + 9 * random.random((shape[0], 1)), method=method)["confidence"].max() > 0.8


def test_only_random_gold_moves_equal_answers():
    truth = np.random.default_rng(0).uniform(10, 90, 200).round(2)
    rows = np.repeat(truth[:, None] - 5, 3, axis=1)
    drawn = panel(*rows, gold=dict(enumerate(truth[:60])))
    assert (drawn["label"] - truth).abs().median() < 0.05
    lowest = np.argsort(truth)[:30]
    picked = panel(*rows, gold={task: truth[task] for task in lowest}).drop(lowest)
    assert (picked["label"] == np.delete(rows[:, 0], lowest)).all()


def test_flags():
    def answer(z, w, e):
        return np.select(
            [w == 0, w == 1, w == 2, w == 3], [50, 50 + 25 * e, z + 9 + e, z + 8 * e], z + e
        )

    flags = column(cf.aggregate(made(answer)[0]).workers, "flag")
    assert {w: flag for w, flag in flags.items() if flag} == {
        0: "constant",
        1: "random",
        2: "biased",
        3: "erratic",
    }


@pytest.mark.parametrize(("factor", "shift"), [(1e-30, 0), (1e30, 0), (-1, 0), (1, -1e9)])
def test_the_units_do_not_matter(factor, shift):
    plain, _ = made(lambda z, w, e: z + e * (1 + w % 3))
    moved, _ = made(lambda z, w, e: (z + e * (1 + w % 3)) * factor + shift)
    found = (cf.aggregate(moved).tasks["label"].to_numpy() - shift) / factor
    np.testing.assert_allclose(found, cf.aggregate(plain).tasks["label"], atol=1e-3)


def test_mean_median_and_alpha_match_their_references():
    answers, _ = made(lambda z, w, e: np.round(z / 10 + e))
    rows = answers.to_arrow().to_pandas()
    for method in ("mean", "median"):
        expected = rows.groupby("task")["label"].agg(method).to_dict()
        assert cf.aggregate(answers, method).labels == pytest.approx(expected)
    table = rows.pivot(index="worker", columns="task", values="label").to_numpy()
    assert cf.agreement(answers).interval_alpha == pytest.approx(
        pytest.importorskip("krippendorff").alpha(table)
    )


def saved(*labels, separator=","):
    rows = [
        ("task", "worker", "label"),
        *((f"t{i // 4}", f"w{i % 4}", x) for i, x in enumerate(labels)),
    ]
    Path("a.csv").write_text("\n".join(separator.join(map(str, row)) for row in rows))


@pytest.mark.parametrize(
    ("cells", "separator"),
    [("20.1 19.9 20.3 1.5", ","), ("20,1 19,9 20,3 1,5", ";"), ("20.1 20 20.2 1e9", ",")],
)
def test_measurements_are_never_classes(cli, cells, separator):
    saved(*cells.split(), separator=separator)
    assert "numeric answers" in cli("aggregate a.csv -o out.csv").err
    (row,) = rows_of("out.csv")
    assert 19 < float(row["low"]) < float(row["label"]) < float(row["high"]) < 21


def test_whole_numbers_stay_classes_with_a_hint(cli):
    saved(*[1, 2, 2, 3, 4, 5, 4, 4] * 3)
    err = cli("aggregate a.csv").err
    assert "single-label" in err
    assert "--kind number" in err
    assert "--order" in err
    assert "--order" not in cli("aggregate a.csv --order 1,2,3,4,5").err
    saved(*[0, 1, 1, 1] * 3)
    assert "--kind" not in cli("aggregate a.csv").err


def codes():
    return made(lambda z, w, e: np.where(e < 1, z, z[::-1]).round() + 0.1)[0].to_arrow()


@pytest.mark.parametrize("memory", [None, "100kB"])
def test_decimal_codes_stay_classes(memory):
    answers = cf.read(codes(), memory=memory)
    assert answers.kind == "label"
    assert "--kind number" in str(answers.account)
    assert cf.read(codes(), kind="number").kind == "number"


def test_measurements_that_heap_on_zero_are_numbers():
    answers, _ = made(lambda z, w, e: np.maximum(z + e - np.quantile(z, 0.8), 0).round(1))
    assert cf.read(answers.to_arrow()).kind == "number"


def test_a_saved_model_makes_decimals_classes(cli):
    saved(0.5, 1.5, 1.5, 2.25)
    cli("aggregate a.csv --kind label --save-model a.model")
    assert "single-label" in cli("aggregate a.csv --model a.model").err
    assert cf.aggregate("a.csv", model="a.model").labels == {"t0": "1.5"}
    assert cf.Auto().fit("a.csv", model="a.model").result_.labels == {"t0": "1.5"}


def test_a_method_for_classes_still_reads_decimals_as_classes(cli):
    saved(0.5, 1.5, 1.5, 2.25)
    assert cf.aggregate("a.csv", "dawid-skene").labels == {"t0": "1.5"}
    assert "t0,1.5," in cli("aggregate a.csv --method majority").out
    assert "t0,1.5," in cli("aggregate a.csv --order 0.5,1.5,2.25").out


@pytest.mark.parametrize("cell", ["tall", "inf", "1e200", "12 kg"])
def test_a_cell_that_is_no_number_is_named(cli, cell):
    saved(1.5, 2.5, cell, 3.5)
    assert "a.csv, line 4" in cli("aggregate a.csv --kind number", status=2).err


def test_label_studios_number_control(cli):
    def annotation(user, number):
        entry = {"from_name": "age", "to_name": "i", "type": "number", "value": {"number": number}}
        return {"completed_by": user, "result": [entry]}

    annotations = [annotation(1, 30), annotation(2, 32), annotation(3, 31)]
    Path("a.json").write_text(json.dumps([{"id": 7, "data": {}, "annotations": annotations}]))
    assert cf.aggregate("a.json").labels == {"7": pytest.approx(31, abs=0.1)}


@needs_data
@pytest.mark.once
@pytest.mark.parametrize(
    ("name", "most"), [("movie_reviews", 0.38), ("population", 2380), ("emotions", 10.41)]
)
def test_public_sets(name, most):
    folder = DATA / "kinds" / "numbers" / name
    found = scores(folder / "answers.csv", folder / "truth.csv", kind="number")
    assert found["mean_absolute_error"] <= most
    assert found["coverage"] >= 0.8


def test_a_database_s_decimals_are_numbers():
    random = np.random.default_rng(0)
    values = pa.array((np.repeat(random.normal(50, 10, 100), 3) + random.normal(size=300)).round(2))
    ids = {"task": np.repeat(range(100), 3), "worker": np.tile(range(3), 100)}
    exact, plain = (
        cf.aggregate(ids | {"label": own}) for own in (values.cast(pa.decimal128(9, 2)), values)
    )
    assert exact.labels == pytest.approx(plain.labels)
