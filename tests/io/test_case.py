"""Labels that differ only by case."""

import numpy as np
import pytest

import crowdfuse as cf


def table(spelled, n_tasks=40):
    """spelled(letter, task, worker) is what a worker types."""
    rows = [(t, w, spelled("ab"[t % 2], t, w)) for t in range(n_tasks) for w in range(3)]
    return dict(zip(("task", "worker", "label"), map(list, zip(*rows, strict=True)), strict=True))


def by_task(letter, task, _):
    return letter.upper() if task % 4 < 2 else letter


@pytest.mark.parametrize("more", ["", "|c"], ids=["labels", "sets"])
def test_case_that_goes_with_the_task_makes_two_classes(more):
    with pytest.warns(cf.InputWarning, match="kept apart"):
        result = cf.aggregate(table(lambda *cell: by_task(*cell) + more))
    assert [result.labels[task][0] for task in range(4)] == ["A", "B", "a", "b"]


def test_a_few_slips_do_not_merge_them():
    with pytest.warns(cf.InputWarning, match="kept apart"):
        answers = cf.read(table(lambda x, t, w: x if t % 10 + w == 0 else by_task(x, t, w)))
    assert list(answers.classes) == ["A", "B", "a", "b"]


@pytest.mark.parametrize(
    "capital",
    [
        lambda t, w: w == 0,
        lambda t, w: np.random.default_rng([t, w]).random() < 0.3,
        lambda t, w: (t, w) in {(0, 0), (1, 2)},
    ],
    ids=["a habit", "at random", "slips"],
)
def test_other_case_means_nothing(capital):
    with pytest.warns(cf.InputWarning, match="count as one"):
        result = cf.aggregate(table(lambda x, t, w: x.upper() if capital(t, w) else x))
    assert result.labels == {task: "ab"[task % 2] for task in range(40)}


def test_teams_with_their_own_spelling_mean_the_same():
    columns = table(by_task)
    columns["worker"] = [w + 3 * x.isupper() for _, w, x in zip(*columns.values(), strict=True)]
    with pytest.warns(cf.InputWarning, match="count as one"):
        assert cf.read(columns).n_classes == 2


def test_a_decimal_point_is_no_case():
    with pytest.warns(cf.InputWarning, match="count as one"):
        answers = cf.read(table(lambda x, t, _: str(t % 2) + ".0" * (t < 20)), kind="label")
    assert list(answers.classes) == ["0", "1"]
