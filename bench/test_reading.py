"""A clean CSV with text ids, from the file to integer codes."""

import pandas as pd
import pytest
from pyarrow import csv

import crowdfuse as cf
from bench.crowds import table


@pytest.fixture(scope="module")
def path(size, tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "answers.csv"
    csv.write_csv(table(size(10_000_000)), path, csv.WriteOptions(quoting_style="none"))
    return path


def test_read(timed, path):
    assert timed("reading a CSV", lambda: cf.read(path), slow=True).n_classes == 5


def test_pandas_read_and_factorize(timed, path):
    def work():
        data = pd.read_csv(path, dtype=str, keep_default_na=False)
        return [pd.factorize(data[name]) for name in data]

    assert len(timed("reading a CSV", work, slow=True)[2][1]) == 5
