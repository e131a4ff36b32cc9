"""Single labels in many classes: the results of whole tables, in memory that follows the answers."""

import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

import crowdfuse as cf
from crowdfuse._base import memory
from crowdfuse._kinds.classes.inference import rows, shrunk
from crowdfuse._kinds.classes.workers import beliefs


def job(n_tasks, n_classes, n_workers, fewest=1):
    """(answers, gold). Classes are skewed, worker 0 is constant and worker 1 swaps two classes."""
    rng = np.random.default_rng(0)
    truth = np.where(rng.random(n_tasks) < 0.3, rng.integers(2, size=n_tasks), np.arange(n_tasks))
    truth %= n_classes
    sizes = rng.integers(fewest, 5, n_tasks)
    task = np.repeat(np.arange(n_tasks), sizes)
    worker = (rng.integers(n_workers, size=n_tasks)[task] + np.arange(len(task))) % n_workers
    label = np.where(
        rng.random(len(task)) < 0.9, truth[task], rng.integers(n_classes, size=len(task))
    )
    label = np.where(worker == 0, 5, np.where((worker == 1) & (label < 2), 1 - label, label))
    answers = {"task": task, "worker": worker, "label": [f"c{code}" for code in label]}
    return pa.table(answers), {int(t): f"c{truth[t]}" for t in rng.choice(n_tasks, 60, False)}


def outputs(result):
    tables = [result.tasks, result.workers, result.judged(), result.relabel(20)]
    return [*tables, result.forecast(20), result.confusion(), result.to_arrow("proba")]


def assert_same(ours, theirs):
    assert ours.column_names == theirs.column_names
    for name, a, b in zip(ours.column_names, ours.columns, theirs.columns, strict=True):
        if pa.types.is_floating(a.type):
            np.testing.assert_allclose(a.to_numpy(), b.to_numpy(), atol=1e-8, err_msg=name)
        else:
            assert a.to_pylist() == b.to_pylist(), name


@pytest.mark.parametrize(
    ("method", "with_gold", "confusions", "options"),
    [
        ("auto", False, False, {}),
        ("auto", True, False, {}),
        ("auto", False, True, {"trusted": [2]}),
        ("majority", True, False, {}),
        ("auto", True, False, {"memory": "200MB"}),
    ],
)
def test_same_as_whole_tables(monkeypatch, method, with_gold, confusions, options):
    answers, gold = job(600, 70, 12)
    options = options | {"gold": gold if with_gold else None}
    monkeypatch.setattr(shrunk, "confusions_are_small", lambda _: confusions)

    def run():
        result = cf.aggregate(answers, method, **options)
        return result, outputs(result) + ([result.estimate()] if with_gold else [])

    with monkeypatch.context() as patch:
        for module in (shrunk, beliefs):
            patch.setattr(module, "FEW_CLASSES", 1000)
        whole, expected = run()
    monkeypatch.setattr(rows, "_SMALL_TABLE", 0)
    monkeypatch.setattr(rows, "_RUN", 2**13)
    compact, found = run()
    if "memory" not in options:
        assert isinstance(whole._estimate.posterior, np.ndarray)
        assert isinstance(compact._estimate.posterior, rows.Rows)
    for ours, theirs in zip(found, expected, strict=True):
        assert_same(ours, theirs)


@pytest.mark.parametrize(("method", "with_gold"), [("auto", True), ("majority", False)])
def test_memory_follows_the_answers(method, with_gold):
    answers, gold = job(8000, 2000, 1500, fewest=3)
    tracemalloc.start()
    try:
        result = cf.aggregate(answers, method, gold=gold if with_gold else None)
        assert len(result.tasks) == 8000
        assert len(result.workers) == 1500
        assert len(result.relabel(10)) == 10
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 8000 * len(result.classes) / 2


def test_whole_table_is_refused_if_it_does_not_fit(monkeypatch):
    answers, _ = job(8000, 2000, 50, fewest=3)
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**8)
    result = cf.aggregate(answers)
    assert len(result.tasks) == 8000
    with pytest.raises(cf.InputError, match="leave out --proba"):
        _ = result.proba
