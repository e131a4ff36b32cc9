"""The regressions on the tasks' content, the forms that it comes in, and what is made of it."""

import json

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv, parquet

import crowdfuse as cf
from crowdfuse._core.crowd import SideData
from crowdfuse._kinds.classes.content import prior, ridge
from tests.designs.contents import embedded, right_only_so_often, telling, worded
from tests.designs.labels import accuracy, by_task, crowd
from tests.helpers import rows_of

IDS = np.arange(900)


def seeded():
    return np.random.default_rng(0)


@pytest.mark.parametrize("width", [5, 60])
def test_left_out_scores_are_those_of_a_refit(width, monkeypatch):
    monkeypatch.setattr(ridge, "_RIDGES", (0.7,))
    numbers, targets = seeded().normal(size=(40, width)), seeded().normal(size=(40, 3))
    side = SideData(numbers=numbers, number_names=tuple(f"x{i}" for i in range(width)))
    ((model, scores),) = ridge.regressions(side, targets)
    x = model.rows(numbers)
    for task in range(40):
        others = np.delete(x, task, 0)
        weights = np.linalg.solve(
            others.T @ others + 0.7 * np.eye(width), others.T @ np.delete(targets, task, 0)
        )
        np.testing.assert_allclose(scores[task], x[task] @ weights, atol=1e-7)


def test_text_scores_solve_the_ridge_without_their_own_task():
    effort = ridge.FULL._replace(most_folds=30)  # a fold for each text
    texts, targets = pa.array(worded(seeded(), np.arange(30) % 3)), seeded().normal(size=(30, 2))
    ((model, scores),) = ridge.regressions(SideData(text=texts), targets, effort)
    rows, x = model.rows(*ridge._grams(texts)), np.zeros((30, len(model.rarity)))
    np.add.at(x, (rows.text, rows.column), rows.value)
    np.testing.assert_allclose(model.scores(SideData(text=texts)), x @ model.weights, atol=1e-12)
    for task in range(30):
        others = np.delete(x, task, 0)
        dual = np.linalg.solve(others @ others.T + 3 * np.eye(29), np.delete(targets, task, 0))
        np.testing.assert_allclose(scores[task], x[task] @ others.T @ dual, atol=1e-6)


@pytest.mark.once
def test_a_planted_weight_and_idle_share_are_found():
    random, shares = seeded(), np.full(3, 1 / 3)
    z = random.normal(size=(1, 20_000, 3))
    truth = (2.5 * z[0] + random.gumbel(size=(20_000, 3))).argmax(axis=1)
    truth = np.where(random.random(20_000) < 0.2, random.integers(3, size=20_000), truth)
    (weight, idle), _ = prior._weighed(z, np.eye(3)[truth], shares, np.ones(20_000, bool))
    assert (weight, idle) == (pytest.approx(2.5, abs=0.2), pytest.approx(0.2, abs=0.02))


@pytest.mark.once
def test_every_form_of_vectors_gives_the_same(tmp_path):
    job, vectors = embedded(seeded(), 1, apart=3.0)
    lists = pa.table({"task": IDS, "embedding": vectors.tolist()})
    parquet.write_table(lists, tmp_path / "tasks.parquet")
    csv.write_csv(
        pa.table({"task": IDS, "embedding": [json.dumps(row) for row in vectors.tolist()]}),
        tmp_path / "tasks.csv",
    )
    forms = [
        lists,
        dict(enumerate(vectors)),
        {"task": IDS, "embedding": vectors},
        *tmp_path.iterdir(),
    ]
    expected = cf.aggregate(job.answers(), tasks=(IDS, vectors))
    assert accuracy(job, expected) > 0.92
    for tasks in forms:
        np.testing.assert_allclose(cf.aggregate(job.answers(), tasks=tasks).proba, expected.proba)


@pytest.mark.once
def test_text_and_a_models_probabilities_add_up():
    job, text = telling(random := seeded(), share=0.2, skill=(0.6, 0.9))
    odds = np.exp(1.5 * (1.5 * np.eye(3)[job.truth] + random.normal(size=(900, 3))))
    shares = {f"p{k}": own for k, own in enumerate(odds.T / odds.sum(axis=1))}
    found = [
        accuracy(job, cf.aggregate(job.answers(), tasks={"task": IDS} | own))
        for own in ({"text": text}, shares, {"text": text} | shares)
    ]
    assert found[2] > max(found[:2]) + 0.005


@pytest.mark.once
def test_a_column_of_truth_is_no_content():
    job = crowd(seeded(), 900, each=1)
    tasks = {"task": IDS, "length": seeded().random(900), "truth": job.truth}
    assert cf.aggregate(job.answers(), tasks=tasks).labels == cf.aggregate(job.answers()).labels


@pytest.mark.once
def test_ordered_classes_gain():
    job, text = telling(seeded(), 2, k=4, skill=(0.6, 0.8))
    with_text, without = (
        cf.aggregate(job.answers(), tasks=own, order=[0, 1, 2, 3]) for own in ((IDS, text), None)
    )
    assert accuracy(job, with_text) > accuracy(job, without) + 0.1


@pytest.mark.once
def test_a_large_job_is_learned_on_a_sample(monkeypatch):
    monkeypatch.setattr(prior, "_TRIED", 200)
    monkeypatch.setattr(prior, "_MOST_TASKS", 400)
    job, text = telling(seeded())
    assert accuracy(job, cf.aggregate(job.answers(), tasks=(IDS, text))) > 0.95


@pytest.mark.once
def test_unanswered_tasks_are_counted_or_labelled_and_queued():
    job, text = telling(seeded(), 2, share=0.3)
    answers = job.where(job.task < 700).answers()
    plain = cf.aggregate(answers, tasks=(IDS, text))
    assert (len(plain.tasks), plain.summary()["n_passed_over"]) == (700, 200)
    result = cf.aggregate(answers, tasks=(IDS, text), unanswered=True)
    assert not by_task(job, result, "n_answers")[700:].any()
    assert (by_task(job, result, "label") == job.truth)[700:].mean() > 0.8
    np.testing.assert_allclose(result.proba[:700], plain.proba)
    assert set(result.relabel(100)["n_answers"].to_pylist()) == {0, 2}


@pytest.mark.once
def test_likely_errors_come_first(cli):
    job, text = telling(seeded())
    csv.write_csv(job.answers().to_arrow().append_column("text", pa.array(text)), "a.csv")
    assert "warning" not in "".join(
        cli("aggregate a.csv -o labels.csv --judged judged.csv --report report.html")
    )
    rows = rows_of("judged.csv")
    chances = [float(row["p_wrong"]) for row in rows]
    assert chances == sorted(chances, reverse=True)
    assert np.mean([int(row["answer"]) != job.truth[int(row["task"])] for row in rows[:100]]) > 0.9
    with open("report.html", encoding="utf-8") as file:
        assert text[int(rows[0]["task"])] in file.read().partition("Likely label errors")[2]


@pytest.mark.once
def test_a_plain_training_set_is_one_workers(cli):
    job, text = telling(seeded(), m=1, skill=(0.85, 0.85))
    csv.write_csv(pa.table({"text": text, "label": job.label}), "a.csv")
    assert "the content changed" in cli("aggregate a.csv -o labels.csv --judged judged.csv").err
    assert np.mean([int(row["label"]) for row in rows_of("labels.csv")] == job.truth) > 0.95


@pytest.mark.once
@pytest.mark.parametrize("misleads", [False, True])
def test_checking_the_top_suspects_measures_nothing_but_judges_the_content(misleads):
    design = right_only_so_often if misleads else telling
    job, text = design(seeded(), 1, **({"chance": 0.9, "skill": (1, 1)} if misleads else {}))
    top = cf.aggregate(job.answers(), tasks=(IDS, text)).judged()["task"][:40].to_pylist()
    result = cf.aggregate(
        job.answers(), tasks=(IDS, text), gold={task: job.truth[task] for task in top}
    )
    assert result.summary()["gold_sample"] == "picked"
    assert accuracy(job, result) > 0.97
