"""The default for spans is as good as the plain rule on ordinary jobs, whatever the gold."""

import numpy as np
import pyarrow as pa
import pytest

import crowdfuse as cf
from tests.designs.spans import DESIGNS, f1, job, plain

pytestmark = pytest.mark.filterwarnings("ignore:.*no task has two answers")


def fitted(made, tasks=()):
    """(each task's spans, the result), with gold for these tasks"""
    rows = [(task, *span) for task in tasks for span in sorted(made.truth[task]) or [(None,) * 3]]
    names = ("task", "start", "end", "label")
    gold = pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows])
    result = cf.aggregate(made.answers, kind="spans", tasks=made.texts, gold=gold if rows else None)
    labels = result.labels.items()
    return {t: {(s["start"], s["end"], s["label"]) for s in own} for t, own in labels}, result


@pytest.mark.parametrize("name", DESIGNS)
def test_the_default_keeps_up_with_the_plain_rule(name):
    design, gains = DESIGNS[name], []
    for seed in range(3 if design.n_tasks * (1 - design.empty) < 30 else 1):  # few spans vary more
        made = job(design, seed)
        found, voted = fitted(made)[0], plain(made.answers)
        gains.append(f1(found, made.truth) - f1(voted, made.truth))
        assert all(found[task] >= own for task, own in plain(made.answers, share=1).items())
    assert np.mean(gains) > -0.025


@pytest.mark.parametrize("name", ["two annotators", "sloppy three"])
def test_picked_gold_costs_the_other_texts_nothing(name):
    made = job(DESIGNS[name], 0)
    (blind, result), truth = fitted(made), made.truth
    sure = {row["task"]: row["task_confidence"] for row in result.tasks.to_pylist()}
    order, wrong = sorted(truth, key=sure.get), [t for t in truth if blind[t] != truth[t]]
    one_class = [t for t in truth if {span[2] for span in truth[t]} == {"c0"}]
    costs = []
    for tasks in (
        order[:20],
        order[-20:],
        wrong[:20],
        wrong[:4],
        wrong[:8] + order[-8:],
        one_class,
    ):
        found, told = fitted(made, set(tasks))
        rest = {task: true for task, true in truth.items() if task not in tasks}
        costs.append(f1(blind, rest) - f1(found, rest))
        skills = (own.workers["skill"].to_numpy() for own in (told, result))
        assert np.abs(np.subtract(*skills)).max() < 0.04
    assert np.mean(costs) < 0.01
    assert max(costs) < 0.04
