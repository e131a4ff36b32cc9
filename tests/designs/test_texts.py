"""The default for text is as good as the plain rules on ordinary jobs, whatever the gold."""

import numpy as np
import pytest

import crowdfuse as cf
from tests.designs.texts import DESIGNS, by_task, job, plain_score, score
from tests.helpers import column

pytestmark = pytest.mark.filterwarnings("ignore:.*no task has two answers")


@pytest.mark.parametrize("name", DESIGNS)
def test_the_default_keeps_up_with_the_plain_rules(name):
    design, gains = DESIGNS[name], []
    for seed in range(4 if "pilot" in name else 1):
        made = job(design, seed)
        found = cf.aggregate(made.answers, kind="text").labels
        gains.append(score(found, made.truth, design.exact) - plain_score(design, made))
        for task, said in by_task(made.answers).items():
            assert len(set(said)) > 1 or (found[task] or "") == said[0]
    assert np.mean(gains) > -0.025


@pytest.mark.parametrize("name", ["prefilled, three of ten", "names"])
def test_picked_gold_costs_the_other_texts_nothing(name):
    answers, truth = job(DESIGNS[name], 0)
    blind = cf.aggregate(answers, kind="text")
    order = sorted(truth, key=column(blind.tasks, "confidence").get)
    wrong = [task for task in truth if blind.labels[task] != truth[task]]
    longest, costs = sorted(truth, key=lambda task: len(truth[task]))[-20:], []
    for tasks in (order[:20], order[-20:], wrong[:20], wrong[:4], wrong[:8] + order[-8:], longest):
        told = cf.aggregate(answers, kind="text", gold={task: truth[task] for task in tasks})
        rest = {task: true for task, true in truth.items() if task not in tasks}
        costs.append(score(blind.labels, rest) - score(told.labels, rest))
        skills = (own.workers["skill"].to_numpy() for own in (told, blind))
        assert np.abs(np.subtract(*skills)).max() < 0.05
    assert np.mean(costs) < 0.01
    assert max(costs) < 0.04
