"""A ranking's intervals when a few judges give all the votes."""

import numpy as np
import pyarrow as pa
import pytest

import crowdfuse as cf

pytestmark = pytest.mark.once


@pytest.mark.parametrize("taste", [0, 0.5, 1])
def test_intervals_hold_nine_times_in_ten_whatever_the_judges_tastes(taste):
    held = []
    for seed in range(30):
        random = np.random.default_rng(seed)
        score = random.normal(0, 0.5, 8)
        own = score + random.normal(0, taste, (6, 8))
        judge, left = random.integers(6, size=800), random.integers(8, size=800)
        right = (left + random.integers(1, 8, 800)) % 8
        won = random.logistic(size=800) < own[judge, left] - own[judge, right]
        label = np.where(won, "left", "right")
        votes = pa.table({"worker": judge, "left": left, "right": right, "label": label})
        for row in cf.rank(votes).to_arrow("intervals").to_pylist():
            held.append(row["low"] <= score[int(row["item"])] - score.mean() <= row["high"])
    assert 0.84 <= np.mean(held) <= 0.95


def test_our_own_ranking_is_no_gold():
    pairs = [("elm", "fir"), ("fir", "oak"), ("elm", "oak")] * 4
    left, right = map(list, zip(*pairs, strict=True))
    votes = {
        "worker": [f"w{i // 3}" for i in range(12)],
        "left": left,
        "right": right,
        "label": left,
    }
    with pytest.raises(cf.InputError, match="own output"):
        cf.aggregate(votes, gold=cf.rank(votes).to_pandas("intervals"))
