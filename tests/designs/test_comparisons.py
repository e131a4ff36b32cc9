"""Scores against the share of wins, how often their intervals hold, and gold that was picked."""

import numpy as np
import pytest
from scipy.special import expit

import crowdfuse as cf

from .comparisons import DESIGNS, job, pairs_in_order, win_share

pytestmark = [
    pytest.mark.once,
    pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning"),
]
SIX = {"n_items": 6, "n": 2000}
WEAKER_LEFT = {"lean": 0.8, "sides": "weaker", "mostly": 0.85}


def by_item(made, table, column="score"):
    values = np.full(len(made.score), np.nan)
    values[np.array(table["item"])] = table[column]
    return values


def over_all_prompts(score, spread):
    """The scores that endless prompts would give."""
    noise, weight = np.polynomial.hermite_e.hermegauss(21)
    chance = expit((score[:, None] - score)[..., None] + spread * 2**0.5 * noise) @ weight
    for _ in range(100):
        fitted = expit(score[:, None] - score)
        score = score + (chance / weight.sum() - fitted).sum(1) / (fitted * (1 - fitted)).sum(1) / 2
    return score - score.mean()


@pytest.mark.parametrize("design", DESIGNS)
def test_the_defaults_keep_up_with_the_share_of_wins(design):
    gains = []
    for seed in range(12 if DESIGNS[design].get("n_items", 10) <= 10 else 3):
        made = job(seed, **DESIGNS[design])
        answers, plain = cf.read(made.table()), pairs_in_order(made.score, win_share(made))
        tables = cf.rank(answers).items, cf.aggregate(made._replace(prompt=None).table()).tasks
        gains.append([pairs_in_order(made.score, by_item(made, own)) - plain for own in tables])
    assert np.mean(gains, axis=0).min() > -0.025


@pytest.mark.parametrize(
    "design",
    [
        SIX,
        {"n_items": 60, "n": 250},
        SIX | {"n_prompts": 40},
        SIX | {"n_prompts": 40, "prompt_use": 1.5},
        {"n_items": 20, "n": 200, "n_prompts": 200, "n_answers": 7},
        SIX | WEAKER_LEFT,
        SIX | WEAKER_LEFT | {"n_prompts": 40},
        SIX | {"lean": -0.8},
    ],
    ids=str,
)
def test_the_intervals_hold(design):
    held = []
    for seed in range(40):
        made = job(seed, **design)
        table = cf.rank(made.table()).intervals()
        truth = over_all_prompts(made.score, "n_prompts" in design)
        low, high = (by_item(made, table, end) for end in ("low", "high"))
        held.append(((low <= truth) & (truth <= high)).mean())
    assert 0.85 <= np.mean(held) <= 0.96


def test_picked_gold_orders_its_own_items_and_costs_the_others_nothing():
    gains = []
    for design in "a leaderboard", "close items", "sparse and noisy", "unequal judges":
        made = job(0, **DESIGNS[design])
        blind, truth = cf.aggregate(answers := cf.read(made.table())), made.score
        before = by_item(made, blind.tasks)
        moved = before.argsort().argsort() - truth.argsort().argsort()
        for key in -np.abs(moved), -moved, -truth, -np.abs(truth), np.abs(before):
            known = key.argsort(kind="stable").argsort() < max(len(truth) // 4, 4)
            result = cf.aggregate(answers, gold={"item": known.nonzero()[0], "score": truth[known]})
            after, others = by_item(made, result.tasks), ~(known[:, None] & known)
            gains.append(
                pairs_in_order(truth, after, others) - pairs_in_order(truth, before, others)
            )
            gaps = [(own[made.left] - own[made.right]) for own in (truth, after)]
            settled = known[made.left] & known[made.right]
            assert np.array_equal(*(np.sign(gap[settled]) for gap in gaps))
            assert sum(result.workers["n_gold"].to_pylist()) == settled.sum()
            skills = (np.array(own.workers.sort_by("worker")["skill"]) for own in (result, blind))
            assert abs(np.subtract(*skills).mean()) < 0.03
    assert np.mean(gains) > -0.01
    assert min(gains) > -0.04


def test_random_gold_passes():
    n_picked = 0
    for seed in range(30):
        made = job(seed, 40, 600, scale=0.6)
        gold = {"item": np.arange(10), "score": made.score[:10]}
        n_picked += bool(cf.aggregate(made.table(), gold=gold)._estimate.picked)
    assert n_picked <= 3
