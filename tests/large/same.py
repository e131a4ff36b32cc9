"""A job in parts against the same job in memory."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import crowdfuse as cf
from tests.helpers import rows_of

METHODS = [name for name, method in cf.methods().items() if method._scales]
LAYOUTS = {"columns": "--question all", "rows": "--question-col question"}


def saved(folder, table, n_files=3):
    """The rows, shuffled, as Parquet files."""
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    folder.mkdir()
    for i, rows in enumerate(np.array_split(np.arange(len(table)), n_files)):
        pq.write_table(
            table.take(rows), folder / f"{i}.parquet", row_group_size=(40, 400, 100)[i % 3]
        )
    return folder


def two_questions(layout):
    """Writes a.csv, with a class and a number for each task. Returns the options that read both."""
    table, random = cf.simulate.crowd(200, 15, 3, 4).answers.to_arrow(), np.random.default_rng(0)
    weight = np.repeat(random.normal(50, 10, 200), 4) + random.normal(size=800)
    weight = pa.array(weight.round(2)).cast(table["label"].type)
    if layout == "columns":
        table = table.rename_columns({"label": "animal"}).append_column("weight", weight)
    else:
        each = {"animal": table, "weight": table.set_column(2, "label", weight)}
        table = pa.concat_tables(
            own.append_column("question", pa.array([name] * 800)) for name, own in each.items()
        )
    csv.write_csv(table, "a.csv")
    return LAYOUTS[layout]


def assert_same_file(found, expected):
    """Numbers may differ in their last digits."""

    def cells(path):
        rows = (row.values() for row in rows_of(path))
        return [
            float(cell) if re.fullmatch(r"\d+\.\d+", cell) else cell for row in rows for cell in row
        ]

    assert cells(found) == pytest.approx(cells(expected))


def assert_same_table(found, expected, atol=1e-8):
    assert found.column_names == expected.column_names
    for name in expected.column_names:
        if pa.types.is_floating(expected[name].type):
            np.testing.assert_allclose(found[name], expected[name], atol=atol, rtol=0, err_msg=name)
        else:
            assert found[name].to_pylist() == expected[name].to_pylist(), name


def assert_same(found, expected):
    assert (found.classes, found.description) == (expected.classes, expected.description)
    assert str(found.answers) == str(expected.answers)
    np.testing.assert_allclose(found.proba, expected.proba, atol=1e-8, rtol=0)
    assert_same_table(found.tasks, expected.tasks)
    assert_same_table(found.workers, expected.workers)
