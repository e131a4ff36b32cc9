"""A worker's correction counts, wherever its row stands."""

import datetime as dt
import json

import pyarrow as pa
import pytest
from pyarrow import parquet

import crowdfuse as cf

OTHERS = [
    (f"u{i}", worker, "cat" if i % 2 else "dog") for i in range(12) for worker in ("ann", "bo")
]


def written(path, rows, header="updated_at", others=True):
    """`rows` are ann's (label, time) on t1. The other rows have the first row's time."""
    lines = [f"t1,ann,{label},{time}" for label, time in rows]
    lines += [f"{','.join(row)},{rows[0][1]}" for row in OTHERS * others]
    path.write_text("\n".join([f"task,worker,label,{header}", *lines]) + "\n")
    return path


def said(source, **options):
    rows = cf.read(source, **options).to_arrow().to_pylist()
    return next(row["label"] for row in rows if (row["task"], row["worker"]) == ("t1", "ann"))


@pytest.mark.parametrize(
    ("header", "late", "early"),
    [
        ("updated_at", "2026-03-02 10:00:00", "2026-03-01 09:00:00"),
        ("Timestamp", "2026-03-02T09:30:00Z", "2026-03-02T10:00:00+02:00"),
        ("createdAt", "2026-03-02T09:30:00.5-01:00", "2026-03-02 10:00:00 UTC"),
        ("SUBMIT TIME", "Mon Mar 02 01:10:00 PST 2026", "Mon Mar 02 01:50:00 PDT 2026"),
        ("time", "1772445600", "1772355600000"),
        ("ts", "10", "9"),
        ("annotation_time", "2026-03-02 10:00", "2026-03-01 10:00"),
        ("event_time", "1772445600", "1772355600"),
        ("wann", "14.03.2026 13:00", "14.03.2026 09:00"),
        ("date,posted,x", *(f"2026-01-01,2026-01-01 08:00,2026-03-0{d} 10:00" for d in "21")),
        ("Date", "46083.5", "46083.25"),
        ("date", "20260302", "20251231"),
        ("Last Modified", "01/03/2026 09:00", "25/02/2026 10:00"),
        ("modified", "10/1/26 9:00", "9/25/26 10:00"),
        ("timestamp", "3/2/2026 1:00:00 PM", "3/2/2026 12:30:00 AM"),
        ("timestamp", "03/03/2026", "02/03/2026"),
        ("Zeitstempel", "01.04.2026 09:00", "02.03.2026 09:00"),
        ("answered_on", '"April 1st, 2026 at 9:00 am"', "2-Mar-26"),
        ("date,time", "2026-03-02,10:00", "2026-03-02,9:00"),
        ("created_at,updated_at", "2026-01-01,2026-03-01", "2026-02-01,"),
        ("created_at,updated_at", "2026-02-01,2026-03-01", "2026-01-01,2026-03-01"),
        ("updated_at", "2026-03-02", ""),
    ],
)
def test_the_later_answer_counts_in_either_order(tmp_path, header, late, early):
    rows = [("dog", late), ("cat", early)]
    for own in (rows, rows[::-1]):
        assert said(path := written(tmp_path / "a.csv", own, header)) == "dog"
    assert said(path, repeats="first") == "cat"


def test_a_time_that_describes_the_task_is_not_the_answer_s(tmp_path):
    old = written(tmp_path / "a.csv", [("cat", "2026-01-01 08:00,2026-03-01 10:00")], "posted,x")
    new = written(tmp_path / "b.csv", [("dog", "2026-01-01 08:00")], "posted", others=False)
    assert said([old, new]) == "dog"


def test_the_summary_names_the_column_only_if_it_decided(tmp_path):
    path = written(tmp_path / "a.csv", [("dog", "2026-03-02"), ("cat", "2026-03-01")])
    assert "the latest by 'updated_at' counts" in str(cf.read(path).account)
    path = written(path, [("dog", "2026-03-02"), ("cat", "2026-03-02")])
    assert "updated_at" not in str(cf.read(path).account)
    assert said(path) == "cat"


@pytest.mark.parametrize("lengths", [("40000", "12.5"), ("00:00:40", "00:00:12"), ("1", "0")])
def test_time_spent_is_no_moment(tmp_path, lengths):
    rows = list(zip(("dog", "cat"), lengths, strict=True))
    for name in ("time", "completion_time", "completed", "annotation_time"):
        assert said(written(tmp_path / "a.csv", rows, name)) == "cat"


@pytest.mark.parametrize(("early", "kind"), [("09:00:00", "label"), ("09:59:58", "labels")])
def test_a_pause_tells_many_corrections_from_ticks(tmp_path, early, kind):
    (path := tmp_path / "a.csv").write_text(
        f"task,worker,label,updated_at\nt1,ann,dog,2026-03-02 10:00:00\nt1,ann,cat,2026-03-02 {early}\n"
        "t1,bo,dog,2026-03-02 11:00:00\nt2,bo,cat,2026-03-02 11:00:00\n"
    )
    assert cf.read(path).kind == kind
    assert kind == "labels" or said(path) == "dog"


def test_times_in_a_list_of_answers(tmp_path):
    votes = [("ann", "dog", 1772445600), ("ann", "cat", 1772355600), ("bo", "dog", 1772355600)]
    records = [dict(zip(("user", "label", "timestamp"), own, strict=True)) for own in votes]
    tasks = [{"id": "t1", "votes": records}, {"id": "t2", "votes": records[1:]}]
    (path := tmp_path / "a.json").write_text(json.dumps(tasks))
    assert said(path) == "dog"


@pytest.mark.parametrize("memory", [None, "50MB"])
def test_an_order_that_depends_on_the_spelling_is_refused(tmp_path, memory):
    path = written(tmp_path / "a.csv", [("dog", "02/03/2026"), ("cat", "03/02/2026")])
    with pytest.raises(cf.InputError, match=r"a\.csv, line 2: .*'updated_at'.*day or the month"):
        cf.read(path, memory=memory)
    path.write_text(path.read_text() + "u1,cy,cat,25/02/2026\n")
    result = cf.aggregate(cf.read(path, memory=memory), method="majority")
    result.write(tmp_path / "out.csv")
    assert "t1,dog" in (tmp_path / "out.csv").read_text()


def test_equal_answers_need_no_order(tmp_path):
    assert (
        said(written(tmp_path / "a.csv", [("dog", "02/03/2026"), ("dog", "03/02/2026")])) == "dog"
    )


def test_unreadable_times_leave_the_order_of_the_rows(tmp_path):
    path = written(tmp_path / "a.csv", [("dog", "2026-03-02"), ("cat", "yesterday")])
    with pytest.warns(cf.InputWarning, match="'updated_at' is no date"):
        assert said(path) == "cat"


def test_files_have_their_own_columns_and_spellings(tmp_path):
    first = written(tmp_path / "a.csv", [("dog", "2026-03-02 10:00")])
    second = written(tmp_path / "b.csv", [("cat", "1772355600")], "timestamp", others=False)
    assert said([first, second]) == said([second, first]) == "dog"
    second.write_text("task,worker,label\nt1,ann,cat\n")
    assert said([first, second]) == "cat"


@pytest.mark.parametrize("kind", [pa.timestamp("ms", "Europe/Paris"), pa.date32()])
def test_typed_columns(tmp_path, kind):
    rows = [("t1", "ann", "dog"), ("t1", "ann", "cat"), *OTHERS]
    table = pa.table(list(zip(*rows, strict=True)), ["task", "worker", "label"])
    days = [dt.datetime(2026, 3, day) for day in [2] + [1] * (len(rows) - 1)]
    table = table.append_column("updated_at", pa.array(days).cast(kind))
    parquet.write_table(table, tmp_path / "a.parquet")
    assert said(table) == said(tmp_path / "a.parquet") == "dog"


@pytest.mark.parametrize(
    ("kind", "late", "early", "kept"),
    [
        ("number", "7", "5", 7),
        ("text", "a dog", "a cat", "a dog"),
        ("labels", "dog|cow", "cat", None),
    ],
)
def test_other_kinds(tmp_path, kind, late, early, kept):
    path = tmp_path / "a.csv"
    rows = f"task,worker,label,date\nt1,ann,{late},02/03/2026\nt1,ann,{early},{{}}\nt1,bo,{late},\n"
    path.write_text(rows.format("01/03/2026"))
    assert said(path, kind=kind) != early
    assert kept is None or said(path, kind=kind) == kept
    path.write_text(rows.format("03/02/2026"))
    with pytest.raises(cf.InputError, match="day or the month"):
        cf.read(path, kind=kind)


def test_a_form_that_was_sent_twice(tmp_path):
    (path := tmp_path / "form.csv").write_text(
        "Timestamp,Email Address,t1,t2\n2026/03/02 1:00:00 PM GMT+1,ann,dog,cat\n"
        "2026/03/02 9:00:00 AM GMT+1,ann,cat,cat\n2026/03/02 9:10:00 AM GMT+1,bo,dog,dog\n"
    )
    assert said(path) == "dog"


def test_blocks_share_what_their_dates_show(tmp_path):
    """The correction, the older answer and the one telling date are in three blocks."""
    n = 60_000
    table = {
        "task": [i // 3 for i in range(n)],
        "worker": [i % 3 for i in range(n)],
        "label": [5] * n,
        "date": ["02/03/2026"] * (n - 1) + ["25/02/2026"],
    }
    for name, cell in {"task": 0, "worker": 0, "label": 900, "date": "03/02/2026"}.items():
        table[name].insert(n // 2, cell)
    answers = cf.read(table, kind="number", memory="10MB")
    cf.aggregate(answers, method="mean").write(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("0,5,")
