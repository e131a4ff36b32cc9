import csv
import errno
import gzip
import io
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import crowdfuse as cf
from crowdfuse._core import scratch
from crowdfuse._kinds.classes.inference import worker_pairs
from crowdfuse._kinds.classes.multi import mljmf
from crowdfuse._read.read import parse_size
from tests.designs.contents import embedded, telling
from tests.helpers import rows_of
from tests.large.same import (
    LAYOUTS,
    METHODS,
    assert_same,
    assert_same_file,
    assert_same_table,
    saved,
    two_questions,
)

MEMORY = "100kB"


def both(source, method="auto", **options):
    """(in parts, in memory), having checked that they are the same."""
    found = cf.aggregate(source, method, memory=MEMORY, **options)
    expected = cf.aggregate(source, method, **options)
    assert len(found.answers._parts) > 2
    assert_same(found, expected)
    return found, expected


@pytest.fixture(params=[False, True], ids=["single", "multi"])
def made(request):
    return cf.simulate.crowd(200, 15, 3, 4, multi_label=request.param, spammers=0.2, seed=1)


@pytest.mark.parametrize("n_gold", [0, pytest.param(60, marks=pytest.mark.once)])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_gives_what_it_gives_in_memory(method, made, n_gold, tmp_path):
    both(
        saved(tmp_path / "in", made.answers.to_arrow()),
        method,
        gold=made.truth[:n_gold] if n_gold else None,
    )


@pytest.mark.once
@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("auto", {}),
        ("dawid-skene", {}),
        ("mljmf", {"similarity": "pearson"}),
        ("mljmf", {"raw_answers": True, "beta": 0}),
    ],
)
def test_unknown_votes_and_a_label_that_whole_parts_lack(method, params, tmp_path):
    table = cf.simulate.crowd(200, 15, 3, 4, multi_label=True).answers.to_arrow()
    rare = pa.table({"task": ["t0"], "worker": ["w99"], "label": ["rare"], "vote": [1]}).cast(
        table.schema
    )
    both(
        saved(tmp_path / "in", pa.concat_tables([table, rare])),
        method,
        unticked="unknown",
        **params,
    )


@pytest.mark.once
@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("method", ["auto", "matching"])
def test_task_text_and_worker_features(method, multi_label, tmp_path):
    made = cf.simulate.topical_crowd(250, 20, 2, 3)
    side = {"tasks": made.tasks, "worker_features": made.worker_features}
    folder = saved(tmp_path / "in", made.answers.to_arrow())
    found, expected = both(
        folder, method, multi_label=multi_label, unticked="unknown" if multi_label else None, **side
    )
    assert_same_table(found.relabel(30), expected.relabel(30))


@pytest.mark.once
def test_blocs_are_found_across_parts_and_crowded_tasks_are_left_out(tmp_path, monkeypatch):
    made = cf.simulate.crowd(150, 12, 3, 5)
    table = cf.simulate.add_spammers(made.answers, 0.2, "colluding").to_arrow()
    keep = np.random.default_rng(0).random(len(table)) < 0.8
    for module in (worker_pairs, mljmf):
        monkeypatch.setattr(module, "_PAIRS_ALWAYS", 0)
    monkeypatch.setattr(worker_pairs, "_PAIRS_PER_ANSWER", 5)
    monkeypatch.setattr(mljmf, "_PAIRS_PER_ANSWER", 1)
    folder = saved(tmp_path / "in", table.filter(keep))
    assert "3 copying" in both(folder)[0].description
    both(folder, "mljmf")


@pytest.mark.once
def test_everything_that_a_result_offers(made, tmp_path):
    folder = saved(tmp_path / "in", made.answers.to_arrow())
    cf.aggregate(folder).save_model(tmp_path / "m")
    order = {} if made.answers.multi_label else {"order": ["c2", "c0", "c1"]}
    found, expected = both(folder, model=tmp_path / "m", **order)
    assert_same_table(found.relabel(25), expected.relabel(25))
    assert (str(found.agreement), repr(found), found.labels) == (
        str(expected.agreement),
        repr(expected),
        expected.labels,
    )
    assert cf.evaluate(found, made.truth) == pytest.approx(cf.evaluate(expected, made.truth))
    for result, name in ((found, "a"), (expected, "b")):
        result.report(tmp_path / f"{name}.html")
        result.save_model(tmp_path / name)
    assert (tmp_path / "a.html").read_text().split("<figure")[0] == (
        tmp_path / "b.html"
    ).read_text().split("<figure")[0]
    assert_same(*(cf.aggregate(folder, model=tmp_path / name) for name in "ab"))


def messy_rows(labels):
    """Repeats, blanks, stray spaces, cells with quotes and lines, and a run of tasks with no answer."""
    random = np.random.default_rng(0)
    rows = [["task", "worker", "label", "seconds", "gold", "note"]]
    for i in range(900):
        task = int(random.integers(250))
        gold = "x" if task % 40 == 0 else ""
        worker = f"w{random.integers(60)}" + " " * (i % 50 == 0)
        rows.append(
            [
                f"{task:03}",
                worker,
                random.choice(labels),
                str(i % 30),
                gold,
                'é, "a"\nb' * (i % 7 == 0),
            ]
        )
    return rows + [[f"late{i}", "w1", "", "", "", ""] for i in range(400)]


@pytest.mark.once
@pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")
@pytest.mark.parametrize("labels", [["x", "x", "X", "y", "NA", ""], ["x", "y", "x|y", "y | z", ""]])
@pytest.mark.parametrize(
    ("encoding", "separator", "packed"),
    [("utf-8-sig", ",", False), ("utf-16", "\t", False), ("cp1252", ";", True)],
)
def test_csv_is_read_as_in_memory(labels, encoding, separator, packed, tmp_path):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(
        [["An export"], *messy_rows(labels)]
    )
    data = text.getvalue().encode(encoding)
    (path := tmp_path / "answers.csv").write_bytes(gzip.compress(data) if packed else data)
    found, expected = both(path)
    ours, theirs = found.answers.account, expected.answers.account
    assert (ours.n_rows, ours.left_out, set(ours.notes)) == (
        theirs.n_rows,
        theirs.left_out,
        set(theirs.notes),
    )
    assert_same_table(found.relabel(500), expected.relabel(500))


@pytest.mark.once
def test_ticks_lists_and_mixed_types_are_decided_over_all_files(tmp_path):
    table = cf.simulate.crowd(200, 15, 3, 4, multi_label=True).answers.to_arrow().drop_null()
    assert both(saved(tmp_path / "ticks", table.drop(["vote"])))[0].answers.multi_label
    lists = table.group_by(["task", "worker"], use_threads=False).aggregate([("label", "list")])
    assert both(lists.rename_columns(["task", "worker", "label"]))[0].answers.multi_label
    numbers = pa.table(
        dict(
            zip(
                ["task", "worker", "label"],
                np.random.default_rng(0).integers([[300], [90], [3]], size=(3, 900)),
                strict=True,
            )
        )
    )
    assert both(saved(tmp_path / "numbers", numbers))[0].classes == [0, 1, 2]
    (tmp_path / "numbers" / "more.csv").write_text("worker,task,label\n1,007,2\n1,7,1\n")
    assert {"7", "007"} <= set(both(tmp_path / "numbers")[0].labels)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (",a,x", "line 702: the task is blank"),
        ("t,a,x,y", "line 702: 4 cells"),
        ("t,a,\0", "line 702: holds binary"),
    ],
)
def test_an_error_names_the_line_of_the_file(line, message, tmp_path):
    good = [f"t{i},a,x" for i in range(700)]
    (path := tmp_path / "a.csv").write_text("\n".join(["task,worker,label", *good, line, *good]))
    with pytest.raises(cf.InputError, match=f"a.csv, {message}"):
        cf.read(path, memory=MEMORY)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"task,worker,label\nt,a,x", "--method glad", "use one of auto, bwa, dawid-skene"),
        (b"task,worker,label\nt,a,x", "--memory lots", "a size such as 2GB"),
        (b"task,worker,label\n", "", "no answers"),
        (b"task,worker,label\nt,a,", "", "every label is blank"),
        (b"", "", "the file is empty"),
        (b'[{"task": 1}]', "", "no worker column"),
        (b"PAR1 cut short", "", "not a readable Parquet file"),
        (b"\x1f\x8b cut short", "", "cannot be read"),
    ],
)
def test_refusals(cli, content, options, message):
    Path("a.csv").write_bytes(content)
    assert message in cli(f"aggregate a.csv -o l.csv --memory 1GB {options}", 2).err
    assert os.listdir() == ["a.csv"]


@pytest.mark.parametrize("batch_rows", [7, 5000])
def test_an_arrow_stream_is_read_a_batch_at_a_time(made, batch_rows):
    table = made.answers.to_arrow()
    stream = pa.RecordBatchReader.from_batches(table.schema, table.to_batches(batch_rows))
    found = cf.aggregate(stream, memory=MEMORY)
    assert len(found.answers._parts) > 2
    assert_same(found, cf.aggregate(table))


def test_a_query_is_read_in_parts(made):
    duckdb = pytest.importorskip("duckdb")
    table = made.answers.to_arrow()
    assert_same(cf.aggregate(duckdb.from_arrow(table), memory=MEMORY), cf.aggregate(table))


def test_a_stream_that_fails_names_the_cause(made):
    def batches():
        yield from table.to_batches(100)
        raise OSError("the connection was closed")

    table = made.answers.to_arrow()
    with pytest.raises(cf.InputError, match="the connection was closed"):
        cf.read(pa.RecordBatchReader.from_batches(table.schema, batches()), memory=MEMORY)


@pytest.mark.once
@pytest.mark.parametrize("layout", LAYOUTS)
def test_several_questions(cli, layout):
    options = two_questions(layout)
    cli(f"aggregate a.csv {options} -o whole.csv --workers whole-w.csv")
    cli(f"aggregate a.csv {options} -o parts.csv --workers parts-w.csv --memory {MEMORY}")
    assert {row["question"] for row in rows_of("parts.csv")} == {"animal", "weight"}
    for ending in (".csv", "-w.csv"):
        assert_same_file(f"parts{ending}", f"whole{ending}")


@pytest.mark.once
def test_text_that_comes_with_the_answers_is_used_whatever_the_memory(tmp_path):
    job, text = telling(np.random.default_rng(0), 3, n=250)
    table = job.answers().to_arrow().append_column("text", pa.array(np.array(text)[job.task]))
    assert "content too" in both(saved(tmp_path / "in", table))[0].description


@pytest.mark.once
@pytest.mark.parametrize("each", [1, 3])
def test_content_and_unanswered_tasks(each):
    job, vectors = embedded(np.random.default_rng(0), each, apart=3.0)
    table, tasks = job.where(job.task < 800).answers().to_arrow(), (np.arange(900), vectors)
    result = both(table, tasks=tasks, unanswered=True)[0]
    assert "content too" in result.description
    assert len(result.tasks) == 900


def test_each_stage_has_a_bar(made, monkeypatch, capsys):
    monkeypatch.setattr("crowdfuse._base.progress._DELAY", 0)
    cf.aggregate(made.answers.to_arrow(), memory=MEMORY)
    assert not capsys.readouterr().err
    cf.aggregate(made.answers.to_arrow(), memory=MEMORY, progress=True)
    shown = capsys.readouterr().err
    assert all(f"{stage}: " in shown for stage in ("reading", "in order", "fitting"))


def test_sizes():
    assert [parse_size(size) for size in ("2GB", "1.5 g", "512MiB", 5000)] == [
        2e9,
        1.5e9,
        2**29,
        5000,
    ]


@pytest.mark.once
@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl", "xlsx"])
def test_the_command_writes_chunk_by_chunk(cli, ending):
    cli("simulate -o answers.csv --truth truth.csv --n-tasks 200")
    cli(f"aggregate answers.csv -o whole.{ending} --proba whole.tsv")
    cli(f"aggregate answers.csv -o parts.{ending} --proba proba-*.tsv --memory {MEMORY}")
    assert cf.evaluate(f"parts.{ending}", f"whole.{ending}") == pytest.approx(
        cf.evaluate(f"whole.{ending}", f"whole.{ending}")
    )
    files = sorted(Path().glob("proba-*.tsv"))
    assert len(files) > 2
    assert sum(len(rows_of(file)) for file in files) == 200


@pytest.mark.parametrize("n_writes", [0, 20, 150])
def test_a_full_disk_is_a_clear_error_and_leaves_nothing(cli, monkeypatch, n_writes):
    left = iter(range(n_writes))

    class Filling(io.FileIO):
        def write(self, data):
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[:1000])

    def opened(**options):
        with tempfile.TemporaryFile(**options) as file:
            return Filling(os.dup(file.fileno()), "r+")

    cli("simulate -o answers.csv --n-tasks 200")
    monkeypatch.setattr(scratch, "_files", {})
    monkeypatch.setattr(scratch, "tempfile", SimpleNamespace(TemporaryFile=opened, tempdir=None))
    error = cli(f"aggregate answers.csv -o l.csv --workers w.csv --memory {MEMORY}", 2).err
    assert "No space left on device. Free some disk space there, or set TMPDIR" in error
    assert os.listdir() == ["answers.csv"]


@pytest.mark.once
@pytest.mark.skipif(sys.platform != "linux", reason="looks for open files in /proc")
def test_scratch_files_go_away_even_when_the_process_is_killed(cli, tmp_path):
    cli("simulate -o answers.csv")
    (scratch := tmp_path / "scratch").mkdir()
    line = "aggregate answers.csv -o l.csv --memory 1GB --method dawid-skene --set tol=0"
    line += " --set max_iter=100000000"
    with subprocess.Popen(
        [sys.executable, "-m", "crowdfuse", *line.split()],
        env={**os.environ, "TMPDIR": str(scratch)},
    ) as run:
        try:
            while not any(str(scratch) in target for target in open_files(run.pid)):
                assert run.poll() is None
                time.sleep(0.05)
        finally:
            run.send_signal(signal.SIGKILL)
    assert not list(scratch.iterdir())
    assert not Path("l.csv").exists()


def open_files(pid):
    links = Path(f"/proc/{pid}/fd").iterdir()
    return [
        target
        for link in links
        if (target := os.path.realpath(link, strict=False)).endswith("(deleted)")
    ]
