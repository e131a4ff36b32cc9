"""Boxes, points and masks against the plain rule, without gold and with gold that was picked."""

import re
from dataclasses import replace

import numpy as np
import pytest

import crowdfuse as cf
from tests.designs import masks, shapes
from tests.helpers import column

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")]

DESIGNS = {"boxes": shapes.DESIGNS, "points": shapes.DESIGNS, "mask": masks.DESIGNS}
# Boxes and points share the model of who marks what, so they take turns, except on the radius.
RADIUS = re.compile("image|prefilled|steady|crowded|huddled|clicks|small and large|marks nothing")
CASES = [("mask", name) for name in masks.DESIGNS]
for i, name in enumerate(shapes.DESIGNS):
    CASES += [("boxes", name)] * (i % 2) + [("points", name)] * (
        i % 2 == 0 or bool(RADIUS.search(name))
    )


def job_of(kind, name, seed, **changes):
    design = replace(DESIGNS[kind][name], **changes)
    return masks.job_of(design, seed) if kind == "mask" else shapes.job_of(kind, design, seed)


def picks(job, blind, random, n):
    """Ways to choose n gold tasks."""
    right = job.task_scores(job.found_in(blind.tasks))
    stated = column(blind.tasks, "confidence" if job.kind == "mask" else "task_confidence")
    sure = np.array([stated[str(task)] for task in range(len(right))])
    if job.kind == "mask":
        size, first = np.array([(true.sum(), true[0].sum()) for true in job.truth]).T
    else:
        size, first = np.array([(len(true), sum(true[:, 4] == 0)) for true in job.truth]).T
    keys = {
        "corrections": right,
        "doubtful": sure,
        "easy": -sure,
        "flawless": -right,
        "full": -size,
        "empty": size,
        "one class": -first / np.maximum(size, 1),
    }
    shuffled = random.permutation(len(right))
    orders = {how: shuffled[np.argsort(key[shuffled], kind="stable")] for how, key in keys.items()}
    chosen = {how: order[:n] for how, order in orders.items()}
    return chosen | {"mix": np.union1d(orders["corrections"][: n // 2], shuffled[: n // 2])}


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_the_default_is_as_good_as_the_plain_rule(kind, name):
    job = job_of(kind, name, seed=len(kind + name))
    found = job.found_in(cf.aggregate(job.table(), kind=kind).tasks)
    assert job.score(found) >= job.score(job.plain()) - 0.025


@pytest.mark.parametrize("kind", ["boxes", "points"])
@pytest.mark.parametrize(("n", "copiers", "share"), [(5, 2, 0.8), (5, 2, 1), (9, 3, 0.8)])
def test_copies_of_a_suggestion_do_not_vouch_for_each_other(kind, n, copiers, share):
    accept = (share,) * copiers + (0,) * (n - copiers)
    job = job_of(kind, "usual", seed=6, n_tasks=60, n_workers=n, per_task=n, accept=accept)
    found = job.found_in(cf.aggregate(job.table(), kind=kind).tasks)
    assert job.score(found) >= job.score(job.plain()) - 0.025


@pytest.mark.parametrize("kind", DESIGNS)
@pytest.mark.parametrize("name", ["lazy workers", "spammers"])
def test_it_gains_where_workers_differ(kind, name):
    job = job_of(kind, name, seed=1)
    found = job.found_in(cf.aggregate(job.table(), kind=kind).tasks)
    assert job.score(found) > job.score(job.plain()) + 0.05


@pytest.mark.parametrize("name", ["near perfect", "hard objects", "all miss much", "one object"])
def test_the_task_confidence_is_not_above_the_f1(name):
    job = job_of("boxes", name, seed=2)
    tasks = cf.aggregate(job.table()).tasks
    f1 = job.task_scores(job.found_in(tasks)).mean()
    assert f1 - 0.1 < np.mean([*column(tasks, "task_confidence").values()]) < f1 + 0.02


def test_random_gold_shows_that_nothing_is_overlooked():
    job = job_of("points", "five answers", seed=3, n_tasks=200, n_classes=1, difficulty=0)
    tasks = cf.aggregate(job.table(), gold=job.gold(range(60))).tasks
    stated = column(tasks, "task_confidence")
    f1 = job.task_scores(job.found_in(tasks))[60:].mean()
    assert np.mean([stated[str(task)] for task in range(60, 200)]) == pytest.approx(f1, abs=0.025)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("boxes", "two, with classes"), ("points", "usual"), ("mask", "two overlook some")],
)
def test_picked_gold_harms_neither_other_tasks_nor_skills(kind, name):
    job = job_of(kind, name, seed=4, n_tasks=100)
    answers = cf.read(job.table(), kind=kind)
    blind, costs = cf.aggregate(answers), []
    before = job.found_in(blind.tasks)
    for tasks in picks(job, blind, np.random.default_rng(0), 20).values():
        result, rest = cf.aggregate(answers, gold=job.gold(tasks)), np.delete(range(100), tasks)
        costs.append(job.score(before, rest) - job.score(job.found_in(result.tasks), rest))
        skill = column(blind.workers, "skill")
        assert column(result.workers, "skill") == pytest.approx(skill, abs=0.06)
        assert sum(result.workers["n_gold"].to_pylist()) >= 2 * len(tasks)
    assert np.mean(costs) <= 0.01
    assert max(costs) <= 0.04


@pytest.mark.parametrize("kind", ["boxes", "mask"])
def test_random_gold_passes(kind):
    job, random = job_of(kind, "usual", seed=5), np.random.default_rng(0)
    answers = cf.read(job.table(), kind=kind)
    samples = (job.gold(random.choice(len(job.truth), 15, replace=False)) for _ in range(20))
    assert sum(bool(cf.aggregate(answers, gold=gold)._estimate.picked) for gold in samples) <= 2
