import pytest

import crowdfuse as cf
from tests.helpers import column, crowd, rows_of


@pytest.fixture
def result():
    return cf.aggregate(crowd("007: a=NA b=NA c=NA; t2: a=x b=NA; t3: a="))


def test_it_prints_what_matters(result):
    for words in (
        "by 3 workers on 3 tasks",
        "0 of 2 labels",
        "error rate between",
        "1 unanswered",
        "too little is known to judge 3",
    ):
        assert words in repr(result)
        assert words in result._repr_html_()


@pytest.mark.parametrize("table", ["tasks", "workers", "proba"])
def test_every_table_converts_and_writes(result, table, tmp_path):
    arrow = result.to_arrow(table)
    assert result.to_polars(table).to_dicts() == arrow.to_pylist()
    frame = result.to_pandas(table)
    assert (list(frame), list(frame.iloc[:, 0])) == (arrow.column_names, arrow[0].to_pylist())
    result.write(tmp_path / "t.csv", table)
    result.write(tmp_path / "part-*.csv", table)
    assert rows_of(tmp_path / "t.csv") == rows_of(tmp_path / "part-00000.csv")
    assert [row[arrow.column_names[0]] for row in rows_of(tmp_path / "t.csv")] == arrow[
        0
    ].to_pylist()
    with pytest.raises(cf.InputError, match="old parts would mix"):
        result.write(tmp_path / "part-*.csv")


def test_an_unknown_table(result):
    with pytest.raises(cf.InputError, match="Did you mean 'workers'"):
        result.to_pandas("worker")


def test_kept_columns_stand_beside_the_judged_answers():
    table = {"task": [*"112233"], "worker": [*"ababab"], "label": [*"xxyyxy"], "url": [*"ppqqrr"]}
    judged = cf.aggregate(table, keep="url").judged()
    assert column(judged, "url") == {"1": "p", "2": "q", "3": "r"}
