"""`compare` with named estimators, ours and others'."""

import numpy as np
import pandas as pd
import pytest

import crowdfuse as cf
from tests.kinds.test_contract import JOBS

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")]


def rows(*args, **options):
    return cf.compare(*args, **options).to_pandas().set_index("method")


def test_two_of_one_class_and_their_paired_difference():
    made = cf.simulate.crowd(1000, 20, spammers=0.3)
    methods = {"vote": "majority", "a": cf.DawidSkene(max_iter=1), "b": cf.DawidSkene()}
    table = rows(made.answers, methods, truth=made.truth)
    np.testing.assert_allclose(table["difference"], table["accuracy"] - table["accuracy"]["vote"])
    assert (
        0 < table["difference_low"]["b"] < table["difference"]["b"] < table["difference_high"]["b"]
    )
    assert not hasattr(methods["a"], "result_")
    same = rows(made.answers, [cf.DawidSkene(), cf.DawidSkene()], truth=made.truth)
    assert same[["difference_low", "difference_high"]].to_numpy().tolist() == [[0, 0]] * 2


@pytest.mark.parametrize("names", ["xy", "yx"])
def test_a_tie_counts_half_whatever_the_names(names):
    x, y = names
    answers = {"task": [1, 1, 2, 2], "worker": [*"abab"], "label": [x, y, x, x]}
    assert rows(answers, ["majority"], truth={1: x, 2: x})["accuracy"]["majority"] == 0.75


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("label", "DawidSkene"),
        ("label", "MajorityVote"),
        ("labels", "BinaryRelevance"),
        ("text", "ROVER"),
        ("mask", "SegmentationMajorityVote"),
        ("pairs", "BradleyTerry"),
    ],
)
def test_crowd_kits_objects(kind, name):
    theirs = pytest.importorskip("crowdkit.aggregation")
    job = JOBS[kind](np.random.default_rng(0))
    args = {"ROVER": (str.split, " ".join), "BradleyTerry": (50,)}.get(name, ())
    methods = {"ours": "auto", "theirs": getattr(theirs, name)(*args)}
    table = rows(job.answers, methods, truth=job.truth, kind=kind, n_resamples=20)
    assert table["note"].isna().all()
    assert abs(table["difference"]["theirs"]) < 0.25


def test_gold_is_scored_for_nobody_and_a_failure_is_a_note():
    class First:
        def fit_predict(self, frame):
            return frame.groupby("task")["label"].first()

    class Broken:
        def fit_predict(self, frame):
            return pd.Series(frame["nothing"])

    made = cf.simulate.crowd(200, 10)
    table = rows(made.answers, ["auto", Broken(), First()], truth=made.truth, gold=made.truth[:50])
    assert table["n_tasks"].dropna().tolist() == [150, 150]
    assert table["difference_high"]["First"] < 0
    assert table["note"]["Broken"] == "KeyError: 'nothing'"


def test_ranking_methods():
    job = JOBS["pairs"](np.random.default_rng(0))
    table = rows(job.answers, ["auto", "bradley-terry", cf.NoisyBradleyTerry()], truth=job.truth)
    assert (table["pair_accuracy"] > 0.8).all()


def test_what_other_estimators_may_give_back():
    class Giving:
        def __init__(self, change):
            self.change = change

        def fit_predict(self, frame):
            return self.change(frame.groupby("task")["label"].first())

    answers = {"task": [1, 1, 2, 2], "worker": [*"abab"], "label": [0, 0, 1, 1]}
    changes = {
        "text": lambda own: own.astype(str),
        "table": lambda own: own.reset_index(),
        "half": lambda own: own[:1],
        "array": lambda own: own.to_numpy(),
    }
    table = rows(answers, {"vote": "majority"} | {k: Giving(v) for k, v in changes.items()})
    assert table["same_as_vote"][:4].tolist() == [1, 1, 1, 0.5]
    assert "no label for 1 task" in table["note"]["half"]
    assert "Series or dict by task" in table["note"]["array"]


def test_the_calibration_error_lies_in_its_interval():
    made = cf.simulate.crowd(100, 20, accuracy=0.6)
    table = rows(made.answers, truth=made.truth).filter(like="calibration").to_numpy()
    assert (np.diff(table[:, [1, 0, 2]]) >= 0).all()
