import numpy as np

import crowdfuse as cf
from tests.helpers import column, crowd


def test_shares_and_skill():
    result = cf.aggregate(crowd("t1: a=x b=x c=y; t2: a=y c=y"), "majority")
    np.testing.assert_allclose(result.proba, [[2 / 3, 1 / 3], [0, 1]])
    assert column(result.workers, "method_skill") == {"a": 1, "b": 1, "c": 0.5}


def test_a_tie_ignores_row_order_and_is_marked():
    for text in ("t1: a=x b=y", "t1: b=y a=x"):
        row = cf.aggregate(crowd(text), "majority").tasks.to_pylist()[0]
        assert (row["label"], row["confidence"], row["tie"]) == ("x", 0.5, True)


def test_ticking_nothing_is_a_vote_unless_unticked_is_unknown():
    text = "t1: a={x,y} b={x} c={x,y}; t2: a={} b={} c={x}"
    result = cf.aggregate(crowd(text), "majority")
    assert result.labels == {"t1": ["x", "y"], "t2": []}
    assert column(result.tasks, "label") == {"t1": "x|y", "t2": ""}
    np.testing.assert_allclose(result.tasks["confidence"], [2 / 3, 2 / 3])
    assert cf.aggregate(crowd(text, unticked="unknown"), "majority").labels["t2"] == ["x"]


def test_an_unanswered_task_keeps_its_row():
    result = cf.aggregate(crowd("t1: a=x b=x c=; t2: a= b=; t3: a=y b=y"), "majority")
    assert result.labels == {"t1": "x", "t2": None, "t3": "y"}
    assert result.tasks["n_answers"].to_pylist() == [2, 0, 2]
    assert "1 unanswered task" in str(result)
