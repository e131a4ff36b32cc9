"""Peak memory of a whole process, from a Parquet file to labels. Run with -s to see the figures."""

import json
import sys

import pyarrow.parquet as pq
import pytest

from bench.crowds import table
from bench.peak import peak_megabytes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def peak(benchmark):
    def run(name, code):
        benchmark.group = "whole process"
        megabytes = benchmark.pedantic(peak_megabytes, (code,), rounds=1)
        benchmark.extra_info["peak_megabytes"] = megabytes
        print(f"\n{name}: {megabytes:,.0f} MB")
        return megabytes

    return run


@pytest.mark.parametrize("side", ["crowdfuse.compat", "crowdkit"])
def test_dawid_skene_memory(peak, size, tmp_path, side):
    """Before and after the fit. crowd-kit runs only two iterations, to save minutes."""
    path = str(tmp_path / "answers.parquet")
    pq.write_table(table(size(10_000_000)), path)
    start = f"from {side}.aggregation import DawidSkene; import pandas; data = pandas.read_parquet({path!r})"
    fit = (
        f"DawidSkene(n_iter={2 if side == 'crowdkit' else 20}, tol=float('-inf')).fit_predict(data)"
    )
    print(f"\n{side}, imports and frame: {peak_megabytes(start):,.0f} MB")
    peak(side, f"{start}; {fit}")


def test_mljmf_memory(peak, size, tmp_path):
    path = str(tmp_path / "answers.parquet")
    pq.write_table(table(size(1_000_000), 10, multi_label=True), path)
    code = f"import crowdfuse as cf; cf.aggregate({path!r}, 'mljmf', max_iter=20, tol=0).tasks"
    assert peak("mljmf", code) < 600


@pytest.mark.parametrize("method", ["matching", "matching-paper"])
def test_matching_memory_at_the_size_of_sts(peak, size, method):
    """80,000 texts, 6 topics and 1,000 numeric features."""
    code = f"""
import numpy as np, crowdfuse as cf
made = cf.simulate.topical_crowd({size(80_000)}, {size(80_000) // 16}, 2, 3, n_topics=6, words_per_text=14)
ids = made.workers["worker"]
features = dict(enumerate(np.random.default_rng(0).random((1000, len(ids)))), worker=ids)
cf.aggregate(made.answers, {method!r}, tasks=made.tasks, worker_features=features, n_topics=6).tasks
"""
    assert peak(method, code) < 1000


def test_label_studio_memory(peak, size, tmp_path):
    """An export of about 500 MB, with the bookkeeping that a real one has."""
    stamp = "2024-03-01T10:30:00.000000Z"
    result = [
        {
            "id": "x" * 10,
            "type": "choices",
            "from_name": "topic",
            "to_name": "text",
            "origin": "manual",
            "value": {"choices": ["sport"]},
        }
    ]
    shared = {
        "result": result,
        "was_cancelled": False,
        "ground_truth": False,
        "created_at": stamp,
        "updated_at": stamp,
        "lead_time": 4.5,
        "prediction": {},
        "unique_id": "u" * 36,
    }
    with (path := tmp_path / "export.json").open("w") as file:
        for i in range(size(340_000)):
            annotations = [
                {"id": 3 * i + j, "completed_by": (i + j) % 500, **shared} for j in range(3)
            ]
            file.write(
                ",["[not i]
                + json.dumps(
                    {"id": i, "annotations": annotations, "data": {"text": f"{i} " + "word " * 30}}
                )
            )
        file.write("]")
    name = f"reading {path.stat().st_size / 1e6:.0f} MB of Label Studio JSON"
    assert peak(name, f"import crowdfuse as cf; cf.read({str(path)!r})") < 1500
