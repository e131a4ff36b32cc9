"""Weights from a distance alone, against plain loops, and gold that was picked."""

import numpy as np
import pyarrow as pa
import pytest

import crowdfuse as cf
from crowdfuse._core.engine import SERIAL
from crowdfuse._structured.weights import compared, fit_weights


def apart(a, b):
    return len(a ^ b) / max(len(a | b), 1)


def naive_errors(tasks, n_workers):
    """`tasks` is a dict of worker to number for each task."""
    pairs = [abs(t[a] - t[b]) for t in tasks for a in t for b in t if a < b]
    ease, error = 0.2 * (sum(pairs) + 0.5) / (len(pairs) + 1), [1.0] * n_workers
    for _ in range(3):
        record = [[] for _ in error]
        for task in (task for task in tasks if len(task) > 1):
            own = {}
            for a in task:
                weight = {b: error[b] ** -2 for b in task if b != a}
                own[a] = sum(u * abs(task[a] - task[b]) for b, u in weight.items())
                own[a] /= sum(weight.values())
            for a in task:
                record[a].append((own[a] + ease) / (sum(own.values()) / len(own) + ease))
        error = [(sum(row) + 3) / (len(row) + 3) for row in record]
    return error


def test_weights_match_plain_loops():
    random = np.random.default_rng(0)
    tasks = [
        {int(w): random.random() for w in random.permutation(8)[: random.integers(1, 7)]}
        for _ in range(40)
    ]
    rows = [(t, w, x) for t, task in enumerate(tasks) for w, x in task.items()]
    answers = cf.Answers.from_arrays(*map(list, zip(*rows, strict=True)), kind="number")
    chunks = compared(answers._crowd, SERIAL, lambda a, i, b, j: abs(a["value"][i] - b["value"][j]))
    expected = np.take(naive_errors(tasks, 8), answers.worker_ids.to_pylist())
    assert fit_weights(answers._crowd, chunks).error == pytest.approx(expected)


def test_a_good_worker_outweighs_a_bad_one():
    rows = [
        (t, w, {-t, -99} if w == "bad" else {t})
        for t in range(1, 21)
        for w in ("bad", "good", "fair")
    ]
    rows += [(0, "bad", {1}), (0, "good", {2})]
    choice = cf.closest_answers(*map(list, zip(*rows, strict=True)), apart)
    assert choice.labels == {t: {t} for t in range(1, 21)} | {0: {2}}
    assert choice.confidence[0] < choice.confidence[1] < 1
    assert choice.skill["bad"] < 0.3 < 0.8 < choice.skill["good"]


@pytest.mark.parametrize("value", [2, -0.1, float("nan"), None, "far"])
def test_a_distance_out_of_range_is_refused(value):
    with pytest.raises(cf.InputError, match="from 0 to 1"):
        cf.closest_answers([1, 1], ["a", "b"], ["x", "y"], lambda a, b: value)


def test_lists_of_unequal_length_are_refused():
    with pytest.raises(cf.InputError):
        cf.closest_answers([1, 1], ["a", "b"], [{1}], apart)


@pytest.fixture(scope="module")
def entities():
    """(the job, its true rows by task, its result without gold)"""
    job = cf.simulate.span_crowd(300, 12, 4, 3, accuracy=0.85)
    truth = {}
    for row in job.truth.to_pylist():
        truth.setdefault(row["task"], []).append(row)
    return job, truth, cf.aggregate(job.answers)


def with_gold(entities, tasks, answers=None):
    job, truth, _ = entities
    gold = pa.Table.from_pylist([row for task in tasks for row in truth[task]])
    return cf.aggregate(answers or job.answers, gold=gold)


def spans_in(rows):
    return {(row["start"], row["end"], row["label"]) for row in rows if row["start"] is not None}


@pytest.mark.parametrize("how", ["easy", "doubtful", "mix", "corrections", "one class", "full"])
def test_picked_gold_is_noticed_and_moves_no_skill(entities, how):
    _, truth, blind = entities
    sure = {row["task"]: row["task_confidence"] for row in blind.tasks.to_pylist()}
    order = sorted(sure, key=sure.get)
    tasks = {
        "easy": order[-20:],
        "doubtful": order[:20],
        "mix": order[:10] + order[-10:],
        "corrections": [t for t in truth if spans_in(truth[t]) != spans_in(blind.labels[t])][:20],
        "one class": [t for t in truth if {row["label"] for row in truth[t]} == {"c0"}],
        "full": sorted(truth, key=lambda t: len(truth[t]))[-20:],
    }[how]
    result = with_gold(entities, tasks)
    assert result._estimate.picked
    assert result.workers["skill"] == blind.workers["skill"]
    assert sum(result.workers["n_gold"].to_pylist()) == 3 * len(tasks)
    assert result.workers["gold_skill"].null_count < 6


def test_random_gold_passes(entities):
    random, tasks = np.random.default_rng(0), list(entities[1])
    draws = [random.choice(tasks, n, replace=False) for n in (3, 10, 20, 50, 150) * 6]
    assert sum(bool(with_gold(entities, draw)._estimate.picked) for draw in draws) <= 3


@pytest.mark.parametrize("easy", [False, True])
def test_gold_that_every_worker_meets_is_judged_by_its_disagreement(easy):
    random, rows = np.random.default_rng(0), []
    truth = {t: [f"w{i}" for i in random.integers(500, size=10)] for t in range(200)}
    for task, words in truth.items():
        slips = 0.02 if easy and task < 20 else 0.15
        for worker in random.permutation(10)[: 10 if task < 20 else 2]:
            typed = [f"x{worker}" if random.random() < slips else word for word in words]
            rows.append({"task": task, "worker": worker, "label": " ".join(typed)})
    gold = {task: " ".join(truth[task]) for task in range(20)}
    result = cf.aggregate(pa.Table.from_pylist(rows), kind="text", gold=gold)
    assert bool(result._estimate.picked) == easy
