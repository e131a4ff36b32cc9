"""The default with the tasks' content: it gains where that tells, and loses little where it misleads."""

import numpy as np
import pytest

import crowdfuse as cf
from crowdfuse.metrics import calibration_error
from tests.designs.contents import MISLEADING, WEAK, embedded, telling
from tests.designs.labels import accuracy, by_task

pytestmark = pytest.mark.once


def fitted(job, content=None, **options):
    tasks = None if content is None else (np.arange(len(content)), content)
    return cf.aggregate(job.answers(), tasks=tasks, **options)


def gain(design, each, checked=1.0, n_gold=0):
    """Only the share `checked` of the tasks keeps more than one answer."""
    gains = []
    for seed in range(2):
        job, content = design(np.random.default_rng(seed), each)
        job = job.where(
            (np.arange(len(job.task)) % each == 0) | (job.task < checked * len(job.truth))
        )
        gold = {
            "task": np.arange(n_gold),
            "label": job.truth[:n_gold],
            "sample": ["random"] * n_gold,
        }
        options = {"gold": gold} if n_gold else {}
        gains.append(
            accuracy(job, fitted(job, content, **options)) - accuracy(job, fitted(job, **options))
        )
    return np.mean(gains)


@pytest.mark.parametrize("each", [1, 2, 3])
def test_telling_text_helps_and_stays_calibrated(each):
    job, text = telling(np.random.default_rng(0), each, share=0.3)
    result = fitted(job, text)
    assert accuracy(job, result) > accuracy(job, fitted(job)) + 0.03
    right = by_task(job, result, "label") == job.truth
    confidence = by_task(job, result, "confidence")
    assert confidence.mean() < right.mean() + 0.02
    assert calibration_error(confidence, right) < (0.1 if each == 1 else 0.05)


@pytest.mark.parametrize("each", [1, 2, 3])
@pytest.mark.parametrize("design", [telling, embedded])
def test_shuffled_content_changes_nothing(design, each):
    job, content = design(random := np.random.default_rng(each), each)
    np.testing.assert_array_equal(fitted(job, random.permutation(content)).proba, fitted(job).proba)


@pytest.mark.parametrize("name", WEAK)
def test_weak_content_does_not_overturn_good_lone_answers(name):
    assert gain(WEAK[name], 1) > -0.015


@pytest.mark.parametrize("checked", [0.15, 1])
@pytest.mark.parametrize("name", [name for name in MISLEADING if name != "fooling the workers"])
def test_second_answers_expose_misleading_content(name, checked):
    assert gain(MISLEADING[name], 3, checked) > -0.015


@pytest.mark.parametrize("each", [1, 3])
@pytest.mark.parametrize("name", ["fooling the workers", "often wrong, with experts"])
def test_gold_exposes_what_the_answers_cannot(name, each):
    assert gain(MISLEADING[name], each, n_gold=100) > -0.015


def test_one_annotators_slips_are_mended():
    job, vectors = embedded(np.random.default_rng(0), 1, apart=3.0, m=1, skill=(0.8, 0.8))
    assert accuracy(job, fitted(job, vectors)) > 0.9
