import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import crowdfuse as cf
from tests.helpers import rows_of

GOOD = "task,worker,label\nt1,a,x\nt1,b,x\nt2,a,y\n"


@pytest.mark.parametrize(
    ("kind", "metric"), [("", "accuracy"), ("--multi-label", "top_k_accuracy")]
)
def test_simulate_aggregate_evaluate(cli, kind, metric):
    cli(f"simulate -o a.csv --truth t.csv --n-tasks 200 --spammers 0.2 {kind}")
    cli("aggregate a.csv --method mljmf --set rank=4 -o l.csv --proba p.tsv --workers w.parquet")
    scores = dict(
        line.split(",") for line in cli("evaluate l.csv --truth t.csv --proba p.tsv").out.split()
    )
    expected = cf.evaluate(cf.aggregate("a.csv", "mljmf", rank=4), "t.csv")
    assert {name: float(scores[name]) for name in expected} == pytest.approx(expected, abs=1e-6)
    assert expected[metric] > 0.85
    assert pq.read_table("w.parquet").num_rows == 50


def test_the_table_alone_goes_to_standard_output(cli):
    Path("a.csv").write_text(GOOD)
    out, err = cli("aggregate a.csv --method majority")
    assert [line.split(",")[:4] for line in out.splitlines()[1:]] == [
        ["t1", "x", "1", "2"],
        ["t2", "y", "1", "1"],
    ]
    assert "kept 3 of 3 rows" in err


def test_info(cli):
    assert f"backend: {cf.backend()}" in cli("info").out
    assert "rank=None" in cli("info mljmf").out


def test_formulas_are_guarded_unless_exact(cli):
    Path("a.csv").write_text('task,worker,label\n=1+1,a,-1\n"@f(""x,\n"")",a,-1\n')
    assert "2 cells" in cli("aggregate a.csv -o l.csv").err
    assert [(row["task"], row["label"]) for row in rows_of("l.csv")] == [
        ("'=1+1", "-1"),
        ('\'@f("x,\n")', "-1"),
    ]
    assert "n_tasks,2\naccuracy,1" in cli("evaluate l.csv --truth a.csv").out
    cli("aggregate a.csv -o l.csv --exact")
    assert rows_of("l.csv")[0]["task"] == "=1+1"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, "", "a.csv: No such file"),
        ("", "", "no answers"),
        ("task,worker,label", "", "no answers"),
        ("task,who,label\n1,2,3\n", "", "no worker column. The columns are 'task', 'who', 'label'"),
        ('task,worker,label\n"t\n1",a,x\n\nt2,,x\n', "", "a.csv, line 5: the worker is blank"),
        (GOOD + "t3,a,x,y\n", "", "line 5: 4 cells, where the header has 3"),
        ("task,worker,label,vote\nt,a,x,2\n", "", "line 2: the vote is '2'"),
        ("PAR1 and no more", "", "not a readable Parquet file"),
        (GOOD, "--method best", "unknown method 'best'"),
        (GOOD, "--set speed=11", "unknown parameter"),
        (GOOD, "--set rank", "name=value"),
        (GOOD, "--threads 0", "n_threads must be"),
        (GOOD, "--workers a.csv", "is also an input"),
        (GOOD, "--workers ./l.csv", "two outputs"),
        (GOOD, "--workers nowhere/w.csv", "does not exist"),
        (GOOD, "--workers w.pdf", "cannot write a .pdf file"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, content, options, message):
    if content is not None:
        Path("a.csv").write_text(content)
    err = cli(f"aggregate a.csv -o l.csv {options}", status=2).err
    assert message in err
    assert len(err.splitlines()) == 1
    assert os.listdir() == ([] if content is None else ["a.csv"])


def test_an_input_is_known_through_a_link(cli):
    Path("a.csv").write_text(GOOD)
    os.link("a.csv", "b.csv")
    assert "also an input" in cli("aggregate a.csv -o b.csv", status=2).err


def test_a_full_disk_leaves_every_output_as_it_was(cli, monkeypatch):
    def full(stream, schema):
        stream.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pq, "ParquetWriter", full)
    Path("a.csv").write_text(GOOD)
    Path("l.csv").write_text("old")
    assert "No space left" in cli("aggregate a.csv -o l.csv --workers w.parquet", status=2).err
    assert (sorted(os.listdir()), Path("l.csv").read_text()) == (["a.csv", "l.csv"], "old")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_long_fit_shows_a_bar_and_ctrl_c_stops_it(cli):
    import termios

    cli("simulate -o a.csv --multi-label --n-tasks 5000")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    line = "aggregate a.csv -o l.csv --method mljmf --set tol=0 --set max_iter=1000000"
    with subprocess.Popen(
        [sys.executable, "-m", "crowdfuse", *line.split()],
        stderr=theirs,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    ) as process:
        os.close(theirs)
        shown = b""
        while b"/1000000" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(ours)
    assert os.listdir() == ["a.csv"]


def test_text_that_the_console_cannot_show_is_escaped(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("task,worker,label\n1,a,猫\n1,b,犬\n2,a,猫\n2,b,猫\n", "utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "crowdfuse", "inspect", path],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        check=True,
    )
    assert rb"\u732b" in done.stdout
