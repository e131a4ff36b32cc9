"""Made-up files of each kind of answer, as the command gets them."""

import uuid

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

import crowdfuse as cf
from bench.crowds import table
from crowdfuse.simulate._crowds import names


def saved(rows, path):
    """Without quotes, where the cells allow it."""
    if path.suffix == ".parquet":
        parquet.write_table(rows, path)
        return path
    if pa.types.is_list(rows["label"].type):  # a row for each tick
        rows = cf.read(rows).to_arrow()
    rows.to_pandas().to_csv(path, index=False)
    return path


def saved_as_exported(rows, path):
    """With UUIDs for ids, every cell in quotes, and CR LF."""
    random = np.random.default_rng(0)
    for name in ("task", "worker"):
        coded = rows[name].combine_chunks().dictionary_encode()
        ids = pa.array(str(uuid.UUID(bytes=random.bytes(16))) for _ in coded.dictionary)
        rows = rows.set_column(rows.column_names.index(name), name, ids.take(coded.indices))
    csv.write_csv(rows, path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    return path


def numbers(n_answers):
    rows, random = table(n_answers), np.random.default_rng(0)
    task, worker = (
        rows[name].combine_chunks().dictionary_encode().indices.to_numpy()
        for name in ("task", "worker")
    )
    noise = random.lognormal(1, 0.7, worker.max() + 1)[worker] * random.normal(size=len(rows))
    value = random.normal(100, 20, task.max() + 1)[task] + noise
    return rows.set_column(2, "label", pa.array(value.round(2)))


def comparisons(n_answers):
    random, n_items, n_workers = np.random.default_rng(0), n_answers // 500, n_answers // 500
    left = random.integers(n_items, size=n_answers)
    right = (left + random.integers(1, n_items, n_answers)) % n_items
    worth, items = random.normal(size=n_items), names("item", n_items)
    winner = np.where(random.logistic(size=n_answers) < worth[left] - worth[right], left, right)
    worker = names("w", n_workers).take(random.integers(n_workers, size=n_answers))
    sides = {"left": left, "right": right, "label": winner}
    return pa.table({"worker": worker} | {name: items.take(own) for name, own in sides.items()})


def of_parts(make, n_answers):
    """Text, spans or boxes."""
    return make(n_answers // 5, n_answers // 500, spammers=0.2).answers.to_arrow()


def corpus(n_texts):
    """Ten words a text from a Zipf vocabulary, so that most pairs are rare, as in real text."""
    words = np.random.default_rng(0).zipf(1.2, (n_texts, 10)) % (n_texts // 4)
    return [" ".join(f"w{word}" for word in row) for row in words]


def with_topics(n_answers):
    """(answers, tasks, worker features). Topic shares are given, so that no tokeniser is timed."""
    made = cf.simulate.topical_crowd(
        n_answers // 5, max(n_answers // 500, 10), 3, 5, words_per_text=1
    )
    shares = np.random.default_rng(0).dirichlet(np.full(6, 0.2), len(made.tasks))
    tasks = {"task": made.tasks["task"], **{f"topic{z}": shares[:, z] for z in range(6)}}
    return made.answers, pa.table(tasks), made.worker_features
