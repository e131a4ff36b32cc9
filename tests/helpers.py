import csv
from pathlib import Path

import numpy as np
import pytest

import crowdfuse as cf

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not here")


def crowd(text, **options):
    """Answers from "t1: a=x b=y; t2: a={x,y} b={}". `a=` is a blank."""
    rows = []
    for part in text.split(";"):
        task, votes = part.split(":")
        for vote in votes.split():
            worker, label = vote.split("=")
            if label.startswith("{"):
                label = [name for name in label[1:-1].split(",") if name]
            rows.append((task.strip(), worker, label))
    return cf.Answers.from_arrays(*zip(*rows, strict=True), **options)


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def triples(answers):
    """The long table as sorted tuples of text."""
    table = answers.to_arrow().select(["task", "worker", "label"]).to_pylist()
    return sorted(tuple("" if x is None else str(x) for x in row.values()) for row in table)


def column(table, name):
    """One column of a result's table, by the table's ids. A label set is joined."""
    cells = (
        "|".join(map(str, own)) if isinstance(own, list) else own for own in table[name].to_pylist()
    )
    return dict(zip(table[0].to_pylist(), cells, strict=True))


def dense(answers):
    """(workers, tasks, labels) of -1, 0 and 1, built from the long table alone."""
    names = answers.worker_ids.to_pylist(), answers.task_ids.to_pylist(), answers.classes
    workers, tasks, labels = ({name: i for i, name in enumerate(ids)} for ids in names)
    a = np.zeros((len(workers), len(tasks), len(labels)))
    rows = answers.to_arrow().to_pylist()
    for row in rows:
        a[workers[row["worker"]], tasks[row["task"]]] = -(answers.unticked == "no")
    for row in rows:
        if row["label"] is not None:
            a[workers[row["worker"]], tasks[row["task"]], labels[row["label"]]] = row.get("vote", 1)
    return a
