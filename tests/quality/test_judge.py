import numpy as np
import pytest

import crowdfuse as cf
from tests.helpers import DATA, needs_data

pytestmark = pytest.mark.once

MODELS = ["gemini_flash", "gemini_pro", "gpt-4o", "llama-31", "gpt-4o-mini", "mistral-v03"]
PUBLISHED = {
    ("wax", "label"): ([0.38, 0.5, 0.5, 0, 0, 0], [0.69, 0.74, 0.73, 0.57, 0.59, 0.5]),
    ("cebab_stars", "number"): (
        [0.6, 0.8, 0.9, 0.6, 0.9, 0.5],
        [0.82, 0.87, 0.9, 0.85, 0.89, 0.83],
    ),
}


@needs_data
@pytest.mark.parametrize(("name", "kind"), PUBLISHED)
def test_the_published_table(name, kind):
    path = DATA / "panels" / name / "answers.csv"
    table = cf.judge(path, candidate="llm-*", reference="human-*", kind=kind)
    rows = {row["worker"]: row for row in table.to_pylist()}
    for column, expected in zip(("winning_rate", "advantage"), PUBLISHED[name, kind], strict=True):
        assert [round(rows[f"llm-{model}"][column], 2) for model in MODELS] == expected


def panel(n_tasks=200):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=n_tasks)
    right = {"p1": 0.7, "p2": 0.7, "p3": 0.7, "good": 0.95, "poor": 0.2}
    given = {
        name: np.where(random.random(n_tasks) < p, truth, random.integers(3, size=n_tasks))
        for name, p in right.items()
    }
    return given, {
        "task": np.tile(np.arange(n_tasks), 5),
        "worker": np.repeat(list(given), n_tasks),
        "label": np.concatenate(list(given.values())),
    }


@pytest.mark.parametrize("kind", ["label", "number"])
def test_a_good_model_passes_and_a_poor_one_does_not(kind):
    given, table = panel()
    found = cf.judge(table, candidate="good,poor", reference="p1,p2,p3", kind=kind)
    assert found.column_names[:4] == ["worker", "winning_rate", "advantage", "passed"]
    good, poor = found.to_pylist()
    assert (good["passed"], poor["passed"]) == (True, False)
    people, own = np.array([given[f"p{i}"] for i in (1, 2, 3)]), given["good"]
    others = np.array([np.delete(people, i, axis=0) for i in range(3)])

    def score(x):
        return (x == others if kind == "label" else -((x - others) ** 2)).mean(axis=1)

    assert good["advantage"] == pytest.approx(np.mean(score(own) >= score(people[:, None])))
    assert good["advantage_low"] < good["advantage"] < good["advantage_high"]
    among = score(people[:, None]).mean()
    if kind == "number":
        assert good["reference_rms_difference"] == pytest.approx(np.sqrt(-among))
    else:
        assert good["reference_agreement"] == pytest.approx(among)
        assert good["agreement"] == pytest.approx(np.mean(people == own))
        assert good["precision_1"] == pytest.approx(np.mean(people[:, own == 1] == 1))
        assert good["recall_1"] == pytest.approx(np.mean((people == own)[people == 1]))


@pytest.mark.parametrize(
    ("n_tasks", "options", "message"),
    [
        (29, {}, "too little data"),
        (40, {"reference": "*"}, "both candidate and reference"),
        (40, {"reference": "p1"}, "two reference workers"),
        (40, {"epsilon": float("nan")}, "epsilon"),
        (40, {"multi_label": True}, "single labels, numbers or comparisons"),
    ],
)
def test_refusals(n_tasks, options, message):
    with pytest.raises(cf.InputError, match=message):
        cf.judge(panel(n_tasks)[1], **{"candidate": "good", "reference": "p1,p2,p3"} | options)


def test_two_people_earn_a_warning():
    with pytest.warns(cf.InputWarning, match="against 2 workers"):
        cf.judge(panel()[1], candidate="good", reference="p1,p2")
