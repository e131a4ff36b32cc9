from pathlib import Path

import numpy as np
import pytest

import crowdfuse as cf
from tests.helpers import DATA, column, crowd, needs_data, rows_of


def confidence(result):
    return column(result.tasks, "confidence")


def accuracy(answers, truth, method="auto", **params):
    return cf.evaluate(cf.aggregate(answers, method, **params), truth)["accuracy"]


@pytest.mark.parametrize("text", ["t1: a=x b=y", "t1: b=y a=x"])
def test_a_tie(text):
    row = cf.aggregate(crowd(text)).tasks.to_pylist()[0]
    assert (row["label"], row["tie"], row["differs_from_vote"]) == ("x", True, False)
    assert row["confidence"] == pytest.approx(0.5)


def test_a_split_is_less_sure_than_a_unanimous_vote():
    result = cf.aggregate(crowd("t1: a=x b=x c=y; t2: a=y b=y c=y; t3: a=x b=x c=x"))
    assert result.labels["t1"] == "x"
    assert confidence(result)["t1"] < min(confidence(result)["t3"], 0.9)


def test_strangers_do_not_overturn_each_other():
    assert cf.aggregate(crowd("t1: a=x b=x c=y; t2: d=y e=y f=y")).labels == {"t1": "x", "t2": "y"}


def test_one_answer_is_kept_and_is_not_near_certain():
    text = ";".join(f"t{i}: a=x b=x c=y" for i in range(30))
    result = cf.aggregate(crowd(f"{text}; lone: c=y; good: a=x"))
    assert result.labels["lone"] == "y"
    assert confidence(result)["good"] <= 0.9


def test_constant_workers_are_flagged_and_outvoted():
    result = cf.aggregate(
        crowd(";".join(f"t{i}: a={v} b={v} c=x d=x e=x" for i, v in enumerate("xy" * 4)))
    )
    assert "".join(result.labels.values()) == "xy" * 4
    assert result.tasks["differs_from_vote"].to_pylist() == [False, True] * 4
    assert result.workers["flag"].to_pylist() == ["", "", "constant", "constant", "constant"]
    assert min(result.workers["skill"][:2].to_pylist()) > max(
        result.workers["skill"][2:].to_pylist()
    )
    assert "set aside 3 workers (3 constant)" in result.description


def test_an_ordered_scale(cli):
    Path("a.csv").write_text(
        "task,worker,label\n"
        + "".join(f"t1,{w},{v}\n" for w, v in zip("abcde", "11345", strict=True))
    )
    cli("aggregate a.csv --order 1,2,3,4,5 -o l.csv")
    assert rows_of("l.csv")[0]["label"] == "3"
    assert "each class once" in cli("aggregate a.csv --order 1,2,3", status=2).err
    random = np.random.default_rng(0)
    truth, (task, worker) = random.integers(7, size=500), np.divmod(np.arange(2500), 5)
    label = np.clip(np.round(truth[task] + random.normal(size=2500)), 0, 6).astype(int)
    answers, known = (
        cf.Answers.from_arrays(task, 5 * (task % 40) + worker, label),
        dict(enumerate(truth.tolist())),
    )
    assert accuracy(answers, known, order=range(7)) > accuracy(answers, known) + 0.03


def test_gold_exposes_a_wrong_majority():
    text = "t1: a=x b=y c=y; t2: a=y b=x c=x; t3: a=x b=y c=y; t4: a=y b=x c=x; t5: a=x b=y c=y"
    gold = {"t1": "x", "t2": "y", "t3": "x", "t4": "y"}
    result = cf.aggregate(crowd(text), gold=gold)
    assert result.labels == {**gold, "t5": "x"}
    assert np.argmax(result.workers["skill"]) == 0


def test_accuracy_on_gold_is_from_fits_without_it():
    made = cf.simulate.crowd(600, accuracy=0.5)
    reported = repr(cf.aggregate(made.answers, gold=made.truth)).split("measured accuracy ")[1]
    assert float(reported.split("%")[0]) / 100 == pytest.approx(
        accuracy(made.answers, made.truth), abs=0.04
    )


def test_label_sets():
    assert cf.aggregate(crowd("t1: a={x,y} b={x} c={x,y}; t2: a={} b={} c={x}")).labels == {
        "t1": ["x", "y"],
        "t2": [],
    }
    made = cf.simulate.crowd(600, 12, 6, 5, multi_label=True, accuracy=0.5)
    plain, guided = (
        cf.evaluate(cf.aggregate(made.answers, gold=g), made.truth[100:])
        for g in (None, made.truth[:100])
    )
    assert guided["calibration_error"] < plain["calibration_error"]
    assert guided["micro_f1"] > plain["micro_f1"] - 0.01


@pytest.mark.parametrize("kind", ["random", "constant", "colluding"])
def test_spammers_cost_less_than_they_cost_the_classics(kind):
    made = cf.simulate.crowd(500, 20, 3, 5)
    spammed = cf.simulate.add_spammers(made.answers, 0.4, kind, truth=column(made.truth, "label"))
    losses = [
        accuracy(made.answers, made.truth, m) - accuracy(spammed, made.truth, m)
        for m in ("auto", "majority", "dawid-skene")
    ]
    assert losses[0] <= max(min(losses[1:]), 0.005)


def test_excellent_workers_are_no_bloc():
    made = cf.simulate.crowd(300, 6, 3, 6, accuracy=0.99, spammers=0.5, spammer_kind="random")
    assert accuracy(made.answers, made.truth) > 0.98


@pytest.mark.once
def test_side_data_is_used_where_it_helps():
    made = cf.simulate.topical_crowd()
    side = {"tasks": made.tasks, "worker_features": made.worker_features}
    assert accuracy(made.answers, made.truth, **side) > accuracy(made.answers, made.truth) + 0.03


@needs_data
@pytest.mark.once
def test_public_sets():
    scores = [
        cf.evaluate(cf.aggregate(p / "answers.csv"), p / "truth.csv")
        for p in (DATA / "single").iterdir()
    ]
    assert np.mean([s["accuracy"] for s in scores]) >= 0.842
    assert np.mean([s["calibration_error"] for s in scores]) <= 0.06
