"""Files that are parts of one dump, where no name says which column holds the workers."""

import numpy as np
import pandas as pd
import pytest

import crowdfuse as cf

pytestmark = pytest.mark.once


def dump(n_tasks=600):
    rows = cf.simulate.crowd(n_tasks, 40, 4, 3).answers.to_arrow().to_pandas()
    return rows[["task", "worker", "label"]].sample(frac=1, random_state=0)


def saved(folder, rows, part):
    for i, own in rows.groupby(part):
        own.to_csv(folder / f"part-{i}.csv", index=False)
    return folder


@pytest.mark.parametrize("name", ["moderator", "agent_id", "who"])
@pytest.mark.parametrize("n_tasks", [600, 100_000])
def test_shuffled_parts_are_no_workers(tmp_path, name, n_tasks):
    rows = dump(n_tasks).set_axis(["item_id", name, "verdict"], axis=1)
    answers = cf.read(saved(tmp_path, rows, np.arange(len(rows)) % 3))
    assert (answers.kind, answers.n_workers, answers.n_answers) == ("label", 40, len(rows))


@pytest.mark.parametrize("name", ["moderator", "agent_id"])
def test_a_file_for_each_round_is_in_doubt(tmp_path, name):
    rows = dump().set_axis(["item_id", name, "verdict"], axis=1)
    with pytest.raises(cf.InputError, match=f"--worker-col {name}"):
        cf.read(saved(tmp_path, rows, rows.groupby("item_id").cumcount()))


def test_a_column_beside_a_workers_own_answers_is_no_worker(tmp_path):
    rows, random = dump(), np.random.default_rng(0)
    own = pd.DataFrame({"item_id": rows["task"], "verdict": rows["label"]})
    own["pace"] = random.integers(400, size=len(own))
    own["mood"] = random.choice(["sure", "unsure"], len(own))
    answers = cf.read(saved(tmp_path, own, rows.groupby("task").cumcount()), label_col="verdict")
    assert answers.n_workers == 3
