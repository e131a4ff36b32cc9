"""On ordinary jobs the default for numbers is about as good as the better of mean and median."""

import numpy as np
import pytest

import crowdfuse as cf
from tests.designs.numbers import ANSWERS, SEATINGS, design, plain_error, thinned
from tests.helpers import DATA, needs_data

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")]
MOST = 1.25  # times the plain rule's error
# Where the default is known to fall short. Thirty tasks cannot show what equal answers mean.
MISSES = {
    (answers, "pilot"): 1.4 for answers in ("prefilled answers", "ratings", "careful whole ratings")
}


def fitted(job, gold=()):
    known = {int(task): job.truth[task] for task in gold} or None
    return cf.aggregate(job[:3], kind="number", gold=known, n_threads=1)


def errors(job, result):
    """(each task's absolute error, whether its interval holds the truth)"""
    tasks = result.tasks.sort_by("task")
    value, low, high = (tasks[name].to_numpy() for name in ("label", "low", "high"))
    return np.abs(value - job.truth), (low <= job.truth) & (job.truth <= high)


@pytest.mark.parametrize("answers", ANSWERS)
def test_the_default_keeps_up_with_the_plain_rule(answers):
    """Each kind of answer meets every fourth seating. A job is three seeds, as one pilot is mostly luck."""
    held = []
    for seating in list(SEATINGS)[list(ANSWERS).index(answers) % 4 :: 4]:
        own = plain = 0.0
        for seed in range(3):
            job = design(answers, seating, seed)
            result = fitted(job)
            error, holds = errors(job, result)
            own, plain = own + error.mean(), plain + plain_error(job)
            held.append(holds.mean())
            value = result.tasks["label"].to_numpy()
            assert job.value.min() <= value.min() <= value.max() <= job.value.max()
        assert own <= MISSES.get((answers, seating), MOST) * plain + 1e-9, seating
    assert np.mean(held) >= 0.8


@needs_data
@pytest.mark.parametrize("name", ["emotions", "movie_reviews", "population"])
@pytest.mark.parametrize("size", [2, 3, 5])
def test_thinned_public_sets(name, size):
    job = thinned(DATA / "kinds" / "numbers" / name, size, 0)
    error, holds = errors(job, fitted(job))
    assert error.mean() <= 1.05 * plain_error(job)
    assert holds.mean() >= 0.8


GOLD_JOBS = [
    "normal",
    "very noisy",
    "everyone biased",
    "decimal slips",
    "counts",
    "ratings",
    "heavy errors",
]


def picks(job, blind, random, n=24):
    """Ways to choose gold, by name."""
    error, tasks = errors(job, blind)[0], blind.tasks.sort_by("task")
    jitter = 1e-9 * random.random(len(error))
    doubt = jitter - tasks["confidence"].to_numpy()
    corrections = np.argsort(-error)[:n]
    return {
        "corrections": corrections,
        "half corrections": np.union1d(corrections[::2], random.permutation(len(error))[: n // 2]),
        "doubtful": np.argsort(-doubt)[:n],
        "easy": np.argsort(doubt)[:n],
        "already right": np.argsort(error + jitter)[:n],
        "highest": np.argsort(-job.truth + jitter)[:n],
        "lowest": np.argsort(job.truth + jitter)[:n],
    }


def test_picked_gold_costs_the_other_tasks_and_the_skills_nothing():
    costs = []
    for seed, answers in enumerate(GOLD_JOBS):
        job = design(answers, "three of many", seed)
        blind = fitted(job)
        before = errors(job, blind)[0]
        for name, gold in picks(job, blind, np.random.default_rng(seed)).items():
            result = fitted(job, gold)
            after = errors(job, result)[0]
            costs.append(np.delete(after, gold).mean() / np.delete(before, gold).mean() - 1)
            assert costs[-1] <= 0.04, (answers, name)
            shift = result.workers["skill"].to_numpy() - blind.workers["skill"].to_numpy()
            assert np.abs(shift).mean() <= 0.04, (answers, name)
            assert result.workers["n_gold"].to_numpy().sum() == 3 * len(gold)
            assert result._estimate.picked or name in ("half corrections", "already right")
    assert np.mean(costs) <= 0.01


def test_nine_in_ten_random_samples_pass():
    passed = []
    for answers in [*GOLD_JOBS, "guessed amounts", "years", "percentages"]:
        for seed, n_gold in enumerate([5, 10, 20, 30, 60] * 2):
            job = design(answers, "five of many", seed)
            job = job._replace(value=job.value + seed % 3)  # the whole crowd may lean
            passed.append(not fitted(job, range(n_gold))._estimate.picked)
    assert np.mean(passed) >= 0.9


@pytest.mark.parametrize("answers", ["normal", "heavy errors", "everyone biased"])
def test_corrections_one_way_move_nothing_but_a_lean_of_their_size_does(answers):
    costs, gains = [], []
    for seed in range(10):
        job, random = design(answers, "three of many", seed), np.random.default_rng(seed)
        over = fitted(job).tasks.sort_by("task")["label"].to_numpy() - job.truth
        gold = random.choice(np.argsort(-over)[:60], 12, replace=False)
        after = errors(job, fitted(job, gold))[0]
        costs.append(np.delete(after, gold).mean() / np.delete(np.abs(over), gold).mean() - 1)
        lean = 1.5 * over[gold].mean()
        job = job._replace(value=job.value + lean)
        after = errors(job, fitted(job, range(12)))[0]
        gains.append(1 - after[12:].mean() / np.abs(over + lean)[12:].mean())
    assert np.mean(costs) <= 0.04
    assert np.median(gains) >= 0.3


@pytest.mark.parametrize("answers", ["decimal slips", "sign slips", "mistyped"])
def test_the_interval_of_the_mean_allows_for_slips_that_the_gold_missed(answers):
    held, own, alone = [], 0.0, 0.0
    for seed in range(30):
        job = design(answers, "three of many", seed)
        result, mean = fitted(job, range(40)), job.truth.mean()
        if not result._picked:
            (row,) = result.estimate().to_pylist()
            held.append(row["low"] <= mean <= row["high"])
            own, alone = (
                own + abs(row["estimate"] - mean),
                alone + abs(job.truth[:40].mean() - mean),
            )
    assert np.mean(held) >= 0.8
    assert own < alone
