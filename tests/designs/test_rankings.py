"""Merged orders against Borda's count, and with gold that was picked."""

import numpy as np
import pytest

import crowdfuse as cf

from .rankings import DESIGNS, borda, job, pairs_in_order

pytestmark = [
    pytest.mark.once,
    pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning"),
]


def merged(made, gold=None):
    """(the result, (n_tasks, n_items) scores)"""
    result = cf.aggregate(made.table(), kind="ranking", gold=gold)
    task, item, rank = (np.array(result.tasks[x]).astype(int) for x in ("task", "item", "rank"))
    score = np.full(made.worth.shape, np.nan)
    score[task, item] = -rank
    return result, score


def skill_error(made, result):
    """Against each worker's tau with the truth, where what they leave out comes last."""
    rank = np.nan_to_num(made.rank, nan=99)
    said = np.sign(rank[..., None, :] - rank[..., None])
    true = np.sign(made.worth[..., None] - made.worth[:, None])[:, None]
    tau = (said * true).sum(axis=(2, 3)) / np.abs(said).sum(axis=(2, 3))
    worker = made.worker.ravel()
    skill = np.array(result.workers.sort_by("worker")["skill"])
    return np.abs(skill - np.bincount(worker, tau.ravel()) / np.bincount(worker)).mean()


@pytest.mark.parametrize("design", DESIGNS)
def test_the_default_keeps_up_with_bordas_count(design):
    gains = []
    for seed in range(15 if DESIGNS[design].get("n_tasks", 60) < 10 else 2):
        made = job(seed, **DESIGNS[design])
        score = merged(made)[1]
        assert np.array_equal(np.isnan(score), np.isnan(made.rank).all(axis=1))
        gains.append(pairs_in_order(made, score) - pairs_in_order(made, borda(made)))
    assert np.mean(gains) > -0.025


def test_picked_gold_costs_the_other_tasks_nothing():
    gains = []
    for design in "whole orders", "a lazy worker", "shared mistakes", "best 3 of 10, many tasks":
        made = job(0, **DESIGNS[design] | {"n_tasks": 150})
        blind, score = merged(made)
        right = pairs_in_order(made, score)
        sure = np.array(blind.tasks.group_by("task").aggregate([("confidence", "mean")])
                        .sort_by("task")[1])  # fmt: skip
        for key in right, sure, -sure, -np.abs(sure - np.median(sure)):
            tasks = np.argsort(key)[:20]
            result, score = merged(made, made.gold(tasks))
            gains.append(np.delete(pairs_in_order(made, score) - right, tasks).mean())
            assert skill_error(made, result) < skill_error(made, blind) + 0.03
            assert sum(result.workers["n_gold"].to_pylist()) == 20 * made.worker.shape[1]
    assert np.mean(gains) > -0.01
    assert min(gains) > -0.04


def test_random_gold_passes():
    made, random = job(0, 150), np.random.default_rng(0)
    results = (merged(made, made.gold(random.permutation(150)[:20]))[0] for _ in range(30))
    assert sum(bool(result._estimate.picked) for result in results) <= 3
