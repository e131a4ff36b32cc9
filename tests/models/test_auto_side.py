"""`auto` fits to task and worker data only after a sign that it helps."""

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv

import crowdfuse as cf
from crowdfuse._kinds.classes.features import matching
from tests.helpers import DATA, needs_data

pytestmark = pytest.mark.once

N = 2500  # more than the sample


def job(telling, multi=False, specialists=False):
    """Three noisy answers a task, with text on one of two topics that may also name the class."""
    random = np.random.default_rng(0)
    truth, topic = random.integers(2, size=(2, N))
    words = random.integers(30, size=(N, 8)) + 30 * topic[:, None]
    text = [
        " ".join(f"w{word}" for word in row) + f" class{k}" * telling
        for row, k in zip(words, truth, strict=True)
    ]
    task, worker = np.repeat(np.arange(N), 3), random.random((N, 12)).argsort()[:, :3].ravel()
    chance = np.where(worker % 2 == topic[task], 0.95, 0.55) if specialists else 0.75
    said = truth[task] ^ (random.random(3 * N) > chance)
    labels = np.array(["a|c", "b|c"] if multi else ["a", "b"])[said]
    columns = {"task": task, "worker": worker, "label": labels, "text": np.array(text)[task]}
    return pa.table(columns), truth


def accuracy(result, truth):
    labels = result.labels
    return np.mean([("b" in labels[task]) == truth[int(task)] for task in labels])


@pytest.mark.parametrize("multi", [False, True])
def test_useless_text_changes_nothing(multi, monkeypatch):
    table = job(False, multi)[0]
    monkeypatch.delattr(matching, "Matching")
    assert cf.aggregate(table).labels == cf.aggregate(table.drop_columns("text")).labels


@pytest.mark.parametrize(
    "options",
    [{"telling": True}, {"telling": True, "multi": True}, {"telling": False, "specialists": True}],
)
def test_useful_text_is_found(options):
    table, truth = job(**options)
    without = accuracy(cf.aggregate(table, ignore_text=True), truth)
    assert accuracy(cf.aggregate(table), truth) > without + 0.02


@pytest.mark.parametrize("memory", [None, "200MB"])
def test_ignored_text_is_kept_but_not_fitted(memory, tmp_path):
    table, truth = job(True)
    csv.write_csv(table, path := tmp_path / "answers.csv")
    csv.write_csv(table.drop_columns("text"), bare := tmp_path / "bare.csv")
    answers = cf.read(path, ignore_text=True, memory=memory)
    assert cf.aggregate(answers).labels == cf.aggregate(bare).labels
    assert len(answers._texts_of(answers.task_ids)) == N
    tasks = cf.read(path).text_table()
    for source in (path, bare):
        given = cf.aggregate(source, tasks=tasks, ignore_text=True, memory=memory)
        assert given.labels == cf.aggregate(bare).labels
    assert accuracy(cf.aggregate(bare, tasks=tasks, memory=memory), truth) > 0.97


@pytest.mark.parametrize("text", ["", "same words", None])
def test_text_that_says_nothing(text):
    made = cf.simulate.crowd(30, 5)
    tasks = {"task": made.answers.task_ids, "text": pa.array([text] * 30, pa.string())}
    assert cf.aggregate(made.answers, tasks=tasks).labels == cf.aggregate(made.answers).labels


@needs_data
def test_the_weather_tweets_are_used():
    folder = DATA / "context/weather"
    result = cf.aggregate(folder / "answers.csv", tasks=folder / "tasks.csv")
    assert "content too" in result.description
