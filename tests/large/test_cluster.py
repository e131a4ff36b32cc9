"""Jobs on a Dask cluster."""

import os
import socket
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import crowdfuse as cf
from crowdfuse._core.engine import Convergence
from tests.designs.contents import telling
from tests.helpers import rows_of
from tests.large.same import LAYOUTS, METHODS, assert_same, assert_same_file, saved, two_questions

distributed = pytest.importorskip("distributed")
dd = pytest.importorskip("dask.dataframe")
Cluster = pytest.importorskip("crowdfuse._core.cluster").Cluster

pytestmark = pytest.mark.once

MEMORY = "300kB"


def table_of(multi_label):
    return cf.simulate.crowd(
        200, 15, 3, 4, multi_label=multi_label, spammers=0.2, seed=1
    ).answers.to_arrow()


@pytest.mark.parametrize(
    ("method", "multi_label"), [*((name, name == "mljmf") for name in METHODS), ("auto", True)]
)
def test_each_method_on_a_dask_frame(client, method, multi_label):
    frame = table_of(multi_label).to_pandas().sample(frac=1, random_state=0, ignore_index=True)
    params = {"max_iter": 4} if method == "matching" else {}
    with client.as_current():
        found = cf.aggregate(dd.from_pandas(frame, 3), method, **params)
    assert len(found.answers._parts) == 2
    assert_same(found, cf.aggregate(frame, method, **params))


def test_content_is_learned_on_the_workers(client, tmp_path):
    job, text = telling(np.random.default_rng(0), 2, n=300)
    table = job.answers().to_arrow().append_column("text", pa.array(np.array(text)[job.task]))
    folder = saved(tmp_path / "in", table)
    found = cf.aggregate(folder, scheduler=client, memory=MEMORY)
    assert "content too" in found.description
    assert_same(found, cf.aggregate(folder))


def test_parts_stay_on_the_workers(client, tmp_path):
    result = cf.aggregate(
        saved(tmp_path / "in", table_of(False)), "dawid-skene", scheduler=client, memory=MEMORY
    )
    homes = client.who_has(result.answers._crowd.parts._shards)
    assert len({worker for workers in homes.values() for worker in workers}) == 2
    with client.as_current():
        assert (
            client.compute(result.to_dask()).result()["label"].tolist()
            == result.tasks["label"].to_pylist()
        )


def test_the_command(client, cli):
    cli("simulate -o answers.csv --n-tasks 200")
    cli("aggregate answers.csv -o expected.csv --method one-coin")
    where = f"--method one-coin --scheduler {client.scheduler.address}"
    cli(f"aggregate answers.csv -o labels-*.csv --proba proba.csv {where}")
    found = [row["label"] for file in sorted(Path().glob("labels-*.csv")) for row in rows_of(file)]
    assert found == [row["label"] for row in rows_of("expected.csv")]
    assert sorted(os.listdir()) == [
        "answers.csv",
        "expected.csv",
        "labels-00000.csv",
        "labels-00001.csv",
        "proba.csv",
    ]
    Path("bad.csv").write_text("task,worker,label\nt,,x")
    assert "bad.csv, line 2: the worker is blank" in cli(f"aggregate bad.csv {where}", 2).err


@pytest.mark.parametrize(("method", "multi_label"), [("dawid-skene", False), ("mljmf", True)])
def test_killing_a_worker_in_the_middle_of_a_fit_changes_no_bit(
    client, method, multi_label, tmp_path, monkeypatch
):
    """Its scratch file has no name, so that goes too, and no other worker can open it."""
    client.wait_for_workers(2)
    folder, params = saved(tmp_path / "in", table_of(multi_label)), {"max_iter": 6, "tol": 0}
    answers = cf.read(folder, scheduler=client, memory=MEMORY)
    expected = cf.aggregate(answers, method, **params).proba
    victim, record = min(client.run(os.getpid).values()), Convergence.record

    def record_and_kill(self, *args):
        record(self, *args)
        if len(self.history) == 3:
            os.kill(victim, 9)

    monkeypatch.setattr(Convergence, "record", record_and_kill)
    np.testing.assert_array_equal(cf.aggregate(answers, method, **params).proba, expected)
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


@pytest.mark.parametrize(
    ("name", "n_files"), [("csv", 1), ("csv", 5), ("csv.gz", 1), ("jsonl", 3), ("parquet", 1)]
)
def test_the_workers_read_the_files_themselves(client, tmp_path, monkeypatch, name, n_files):
    table = cf.simulate.crowd(3000, 15, 3, 4).answers.to_arrow()
    frame = table.to_pandas().assign(task=lambda rows: "unusual-" + rows["task"])
    for i in range(n_files):
        rows, path = frame[i::n_files], tmp_path / f"{i}.{name}"
        if name == "parquet":
            rows.to_parquet(path, row_group_size=2500)
        elif name == "jsonl":
            rows.to_json(path, orient="records", lines=True)
        else:
            rows.to_csv(path, index=False)
    monkeypatch.setattr("crowdfuse._files.text.CHUNK_BYTES", 2**15)
    sent, send = [], Cluster.send
    monkeypatch.setattr(Cluster, "send", lambda *args: sent.append(args[2]) or send(*args))
    found = cf.aggregate(tmp_path, "dawid-skene", scheduler=client, memory="4MB")
    assert not any(b"unusual-" in distributed.protocol.pickle.dumps(value) for value in sent)
    assert_same(found, cf.aggregate(tmp_path, "dawid-skene"))


def test_a_warning_of_a_late_piece_reaches_the_user(client, tmp_path):
    good = [f"t{i},{worker},x" for i in range(400) for worker in "ab"]
    for name, odd in {"a.csv": [], "b.csv": ['u1,ann,"x', 'v1,ann,y"']}.items():
        (tmp_path / name).write_text("\n".join(["task,worker,label", *good, *odd]))
    with pytest.warns(cf.InputWarning, match="b.csv, line 802: a quoted cell runs over"):
        cf.read(tmp_path, scheduler=client, repeats="last")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_several_questions(client, cli, layout):
    options = two_questions(layout)
    cli(f"aggregate a.csv {options} -o whole.csv")
    cli(f"aggregate a.csv {options} -o parts.csv --scheduler {client.scheduler.address}")
    assert_same_file("parts.csv", "whole.csv")


def test_a_dask_frame_without_a_cluster_goes_through_the_disk():
    frame = table_of(False).to_pandas()
    result = cf.aggregate(dd.from_pandas(frame, 3))
    assert_same(result, cf.aggregate(frame))
    assert result.to_dask("proba").compute().shape == (200, 4)
    with pytest.raises(cf.InputError, match="mace needs all answers in one process"):
        cf.aggregate(dd.from_pandas(frame, 3), "mace")


def test_a_scheduler_that_does_not_answer(cli, monkeypatch):
    monkeypatch.setattr("crowdfuse._core.cluster._CONNECT_SECONDS", 0.2)
    cli("simulate -o answers.csv --n-tasks 5")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert (
            "cannot reach a Dask scheduler"
            in cli(f"aggregate answers.csv --scheduler {address}", 2).err
        )
