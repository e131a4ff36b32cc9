"""`crowdfuse.compat` beside crowd-kit, from one pandas frame with text ids to labels.

Where crowd-kit would take many minutes on a million answers, both get fewer.
"""

import math
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import crowdfuse as cf
from bench.crowds import frame

NEVER = -math.inf  # the tolerance at which crowd-kit runs every iteration
SIDES = ["crowdfuse.compat", "crowdkit"]

# name: answers, classes, the parameters for equal work
WORK = {
    "MajorityVote": (1_000_000, 5, {}),
    "Wawa": (1_000_000, 5, {}),
    "DawidSkene": (1_000_000, 5, {"n_iter": 20, "tol": NEVER}),
    "OneCoinDawidSkene": (1_000_000, 5, {"n_iter": 20, "tol": NEVER}),
    "GLAD": (20_000, 5, {"n_iter": 20, "tol": NEVER}),
    "MACE": (100_000, 5, {"n_iter": 20, "n_restarts": 1}),
    "KOS": (1_000_000, 2, {"n_iter": 20}),
    "ZeroBasedSkill": (1_000_000, 5, {"n_iter": 20}),
    "MMSR": (100_000, 5, {"n_iter": 20, "tol": NEVER}),
}
PAIRWISE = {
    "BradleyTerry": (1_000_000, {"n_iter": 20, "tol": 0}),
    "NoisyBradleyTerry": (20_000, {"n_iter": 20, "tol": 0}),
}


def run(timed, group, side, name, params, data):
    method = getattr(import_module(f"{side}.aggregation"), name)
    # crowd-kit's Wawa and ZeroBasedSkill cannot predict on current scikit-learn, so both only fit.
    step = "fit" if name in ("Wawa", "ZeroBasedSkill") else "fit_predict"
    title, slow = f"{name}, {group}, {len(data):,}", side == "crowdkit" and name != "MajorityVote"
    fitted = timed(title, lambda: getattr(method(**params), step)(data), slow=slow)
    assert len(getattr(fitted, "skills_", fitted))


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("name", WORK)
def test_equal_work(timed, size, name, side):
    n_answers, n_classes, params = WORK[name]
    run(timed, "equal work", side, name, params, frame(size(n_answers), n_classes))


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("name", [name for name in WORK if WORK[name][2]])
def test_defaults(timed, size, name, side):
    n_answers, n_classes, _ = WORK[name]
    fewer = 10 if name in ("MACE", "KOS", "ZeroBasedSkill", "MMSR") else 1
    run(timed, "defaults", side, name, {}, frame(size(n_answers // fewer), n_classes))


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("name", PAIRWISE)
def test_pairwise(timed, size, name, side):
    n, random = size(PAIRWISE[name][0]), np.random.default_rng(0)
    n_items = max(n // 200, 10)
    left, worker = random.integers(n_items, size=(2, n))
    right = (left + random.integers(1, n_items, n)) % n_items
    label = np.where(random.logistic(size=n) < 4 * (left - right) / n_items, left, right)
    data = pd.DataFrame({"worker": worker, "left": left, "right": right, "label": label}).astype(
        str
    )
    run(timed, "equal work", side, name, PAIRWISE[name][1], data)


def test_auto(timed, size):
    data = frame(size(1_000_000), 5)
    assert len(timed(f"DawidSkene, defaults, {len(data):,}", lambda: cf.aggregate(data).tasks))
