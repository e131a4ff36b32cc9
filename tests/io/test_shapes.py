"""The shapes that people keep, and what is said when a reading is in doubt."""

import csv
import io
import json
import re
import shlex
import uuid
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import crowdfuse as cf
from crowdfuse._files import text
from crowdfuse._files.header import first_rows
from crowdfuse._read.tables import load_table
from tests.helpers import SHARED, rows_of, triples
from tests.io.exports import ANSWERS, EXPORTS, lines, table
from tests.io.layouts import SHAPES, flat, made_crowd, saved, sheet
from tests.io.test_formats import read

pytestmark = pytest.mark.once
quietly = pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")
CASES = SHARED / "cases/shapes"


@pytest.fixture(autouse=True)
def no_unexpected_warning(request):
    if not request.node.get_closest_marker("filterwarnings"):
        warnings.simplefilter("error", cf.InputWarning)


def voted(answers):
    return cf.aggregate(answers, "majority").labels


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", SHAPES)
def test_one_crowd_in_every_shape(name, seed, tmp_path):
    crowd = made_crowd(np.random.default_rng(seed))
    answers = cf.read(saved(SHAPES[name](crowd), tmp_path))
    assert triples(answers) == sorted(flat(crowd))
    assert answers.account.n_kept == answers.n_answers
    assert "task: " in str(answers.account)


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_in_pieces_and_scratch_files(name, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 2**12)
    n_tasks = 20 if name == "label_studio_storage" else 150  # it has a file per answer
    crowd = made_crowd(np.random.default_rng(0), n_tasks)
    path = saved(SHAPES[name](crowd), tmp_path)
    whole, parts = cf.read(path), cf.read(path, memory="1MB")
    assert triples(whole) == sorted(flat(crowd))
    assert (parts.account, voted(parts)) == (whole.account, voted(whole))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (lines([{"id": 1, "labels": ["a", "b", "a"]}, {"id": 2, "labels": ["b", "b"]}]), {}),
        (json.dumps({"1": ["a", "b", "a"], "2": ["b", "b"]}), {}),
        ("id,n_a,n_b,total\n1,2,1,3\n2,0,2,2\n", {}),
        ("id,a,b\n1,2,1\n2,,2\n", {"format": "counts"}),
    ],
)
def test_answers_without_workers(content, options, tmp_path):
    answers = read(content, **options)
    result = cf.aggregate(answers)
    assert (result.labels, answers.n_answers) == ({"1": "a", "2": "b"}, 5)
    assert (len(result.workers), result.agreement.n_tasks) == (0, 2)
    result.report(tmp_path / "r.html")
    assert "(unnamed" not in (tmp_path / "r.html").read_text("utf-8") + str(result.relabel(2))
    with pytest.raises(cf.InputError, match="needs to know the workers"):
        cf.aggregate(answers, "dawid-skene")


VOTES = [(2, 1), (0, 3), (3, 0), (1, 2), (3, 0), (0, 3)]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({f"t{i}": {"a": a, "b": b} for i, (a, b) in enumerate(VOTES)}),
        lines({"id": f"t{i}", "label_counter": {"a": a, "b": b}} for i, (a, b) in enumerate(VOTES)),
        table(
            "id count a b class", [(f"t{i}", 3, a, b, int(b > a)) for i, (a, b) in enumerate(VOTES)]
        ),
        table(
            "id count a b",
            [(f"t{i}", 3 * i + 3, a * (i + 1), b * (i + 1)) for i, (a, b) in enumerate(VOTES)],
        ),
    ],
    ids=["keyed", "counter", "with the winner", "uneven"],
)
def test_votes_per_class(content):
    assert voted(read(content)) == {f"t{i}": "ab"[b > a] for i, (a, b) in enumerate(VOTES)}


@pytest.mark.parametrize(
    ("header", "workers"),
    [
        ("ann bo expected", "ann bo"),
        ("ann bo correct_answer GT", "ann bo"),
        ("l m n", "l m n"),
        ("llama-8b llama-70b claude", "llama-8b llama-70b claude"),
        ("ann bo original_label maj n", "ann bo"),
        ("AB CD GT", "AB CD GT"),
        ("r1 r2 r3 winner", "r1 r2 r3"),
    ],
)
def test_columns_about_the_item_do_not_vote(header, workers):
    answers = read(wide(f"id {header}", lambda random, x: [x] * len(header.split())))
    assert answers.worker_ids.to_pylist() == workers.split()


def test_options_settle_a_table(tmp_path):
    content = "doc~part~a1~a2~a3~note\nx~1~Y~yes~-1~ok\nx~2~N~unsure~no~ok\n"
    (tmp_path / "map.csv").write_text("from,to\ny,yes\nn,no\n")
    options = {"task_col": ["doc", "part"], "worker_cols": "a*", "missing": [-1, "unsure"]}
    answers = read(content, separator="~", map=tmp_path / "map.csv", **options)
    assert triples(answers) == [
        ("x/1", "a1", "yes"),
        ("x/1", "a2", "yes"),
        ("x/2", "a1", "no"),
        ("x/2", "a3", "no"),
    ]
    assert answers.account.left_out == {"missing": 2}
    assert cf.aggregate(answers, gold={"x/1": "N"}).labels["x/1"] == "no"


@pytest.mark.parametrize(("repeats", "label"), [("first", "x"), ("last", "z")])
def test_which_repeat_counts(repeats, label):
    content = "task,worker,label\n1,a,x\n1,a,y\n1,b,y\n1,a,z\n"
    assert triples(read(content, repeats=repeats)) == [("1", "a", label), ("1", "b", "y")]


def long(labels, n_workers=3):
    return table(
        "task worker label",
        [(i // n_workers, f"w{i % n_workers}", x) for i, x in enumerate(labels)],
    )


def wide(header, row, n_rows=40):
    random = np.random.default_rng(0)
    return sheet([header.split(), *([i, *row(random, "xy"[i % 2])] for i in range(n_rows))])


def with_majority(random, truth):
    own = [truth if random.random() < 0.7 else "z" for _ in range(5)]
    return [*own, max(own, key=own.count)]


def tone_and_topic(random, topic):
    tone = random.choice(["x", "y"])
    return [tone, topic, tone, topic]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            table("task worker label", [(i, f"w{i % 2}", "xy"[i % 2]) for i in range(6)]),
            "no task has two.*--task-col",
        ),
        (long("xyxy", 1), "one worker.*--worker-col"),
        (long("xxxxxx"), "every answer is 'x'.*--label-col"),
        (
            table("task worker label", [(1, "ab"[i % 2], "xy"[i % 2]) for i in range(9)]),
            "repeat a task",
        ),
        (long(["x", "y", "NA"] * 2), "marker for no answer. --missing=NA"),
        (long(["positive", "Positive.", "**positive**", "no"]), "look alike.*--map"),
        (
            wide("id rater1 rater2 rater3", lambda random, x: [x, x, x + "es"]),
            "'rater3' share few labels",
        ),
        (long(["cat", "\uff43\uff41\uff54", "dog"] * 2), "look alike"),
        (long(["cat", "<b>cat</b>", "dog"] * 2), "look alike"),
        (
            'task,worker,label\n11,aa,"x\n11,bb,yy\n22,aa,x"\n22,bb,y\n',
            "line 2: a quoted cell runs over 3 lines",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_likely_misreading_is_never_silent(content, message):
    with pytest.warns(cf.InputWarning) as caught:
        read(content)
    assert any(re.search(message, str(warning.message)) for warning in caught)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (wide("id a b c d", lambda random, x: [x, x, x * 2, x * 2]), "two questions"),
        (wide("id a b c d e pick", with_majority, 200), "'pick' .* always follows"),
        (wide("id ann_tone ann_topic bo_tone bo_topic", tone_and_topic), "--question all"),
        (wide("name a b c d", lambda random, x: f"xyx{x}"), "--format respondents"),
        (
            wide("Timestamp native consent q1 q2 q3", lambda random, x: ["yes", "yes", x, x, "x"]),
            "'native', 'consent' have other answers",
        ),
        (wide("id r1 r2 r3 source", lambda random, x: [x] * 4), "--worker-cols r1,r2,r3\n"),
        (wide("id rater1 rater2 vader", lambda random, x: [x] * 3), "'vader' .* named unlike"),
        (wide("id ann bo y_pred", lambda random, x: [x] * 3), "'y_pred' .* named unlike"),
        (wide("Wer Q1 Q2 Q3", lambda random, x: [x] * 3), "--format respondents"),
        (
            lines(
                {"id": i, "x": ["p", "q"][: i % 3], "y": ["r"], "z": ["s", "q"][: 1 + (i % 3 < 2)]}
                for i in range(9)
            ),
            "--format per-item|as workers|--worker-col",
        ),
        (
            table(
                "item aspect worker label",
                [(t, a, w, a + w) for t in "12" for a in "pq" for w in "ab"],
            ),
            "'aspect' tells apart",
        ),
        (
            table(
                "item category rater score",
                [(t, t % 2, w, (t + (t == w)) % 3) for t in range(14) for w in range(3)],
            ),
            "--label-col score",
        ),
        (
            wide(
                "id cat dog",
                lambda random, x: [n := random.integers(9), 9 + random.integers(2) - n],
            ),
            "--format counts",
        ),
        (json.dumps({f"t{i}": {"ab"[i % 2]: 5, "c": i % 2} for i in range(8)}), "--format counts"),
        (json.dumps({t: [["ann", "x"], ["bo", "y"]] for t in "123"}), "--format per-item"),
        ("item,ann,bo,cy\n", "only a header"),
        (lines([{"id": 1, "tags": ["a", "b"]}]), "--format per-item"),
        (
            lines([{"id": 1, "labels": ["a", "b"], "workers": ["p"]}]),
            "line 1: the lists .* differ in length",
        ),
        ('{"images": [], "annotations": [], "categories": []}', "COCO"),
        ("left,right,winner\na,b,c\n", "line 2: the label is neither"),
        (lines([{"_input_hash": 1, "_view_id": "audio_manual", "answer": "accept"}]), "audio"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(content, message):
    with pytest.raises(cf.InputError, match=message):
        read(content)


@pytest.mark.parametrize("ending", ["_batch{}", "-Part-{}", " ({})", "_2025-03-0{}"])
def test_one_persons_batches(ending, tmp_path):
    files = {
        f"{w}{ending.format(i)}.csv": f"task,label\n{i}a,x\n{i}b,y\n"
        for w in ("alice", "bo")
        for i in (1, 2)
    }
    with pytest.warns(cf.InputWarning, match="'alice.*', 'alice.*' look like one.*worker=NAME"):
        cf.read(saved(files, tmp_path / "apart"))
    joined = {f"worker={name[0]}/{name}": content for name, content in files.items()}
    assert cf.read(saved(joined, tmp_path / "joined")).n_workers == 2


@pytest.mark.parametrize("first", ["Zeitstempel", "Marca temporal", "Name"])
def test_a_survey_is_not_transposed(first):
    rows = [[first, "Ist A gut?", "Ist B gut?"], ["p", "ja", "nein"], ["q", "ja", "ja"]]
    answers = read(sheet([*rows, ["r", "nein", "nein"]]))
    assert voted(answers) == {"Ist A gut?": "ja", "Ist B gut?": "nein"}


@pytest.mark.parametrize("name", ["long", "records", "labelstudio"])
def test_text_copied_with_its_code_fence(name):
    assert triples(read(f"```text\n{EXPORTS[name].strip()}\n```\n")) == sorted(ANSWERS)


def test_a_folder_with_its_truth_or_labels(tmp_path):
    for name in ("ann", "bo", "truth"):
        (tmp_path / f"{name}.csv").write_text("task,label\n1,x\n2,y\n")
    with pytest.warns(cf.InputWarning, match="truth.csv: left out"):
        result = cf.aggregate(tmp_path)
    assert result.workers["worker"].to_pylist() == ["ann", "bo"]
    (tmp_path / "truth.csv").unlink()
    result.write(tmp_path / "labels.csv")
    with pytest.raises(cf.InputError, match="holds finished labels"):
        cf.read(tmp_path)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (lambda w: "id,label,my_label\n1,x,y\n2,y,x\n", "--label-col my_label"),
        (lambda w: f"id,text,label\n1,p{len(w)},x\n2,p{5 - len(w)},y\n", "--task-col text"),
    ],
)
def test_doubts_about_a_file_per_worker(own, message, tmp_path):
    with pytest.raises(cf.InputError, match=message):
        cf.read(saved({f"{w}.csv": own(w) for w in ("ann", "bo")}, tmp_path))


@pytest.mark.parametrize("name", ["gold", "adjudicated"])
def test_a_settled_sheet_is_no_worker(name, tmp_path):
    content = "id,text,notes,label\n1,a,,x\n2,b,,y\n"
    with pytest.warns(cf.InputWarning, match=f"{name}.csv: left out"):
        answers = cf.read(saved({f"{w}.csv": content for w in ("ann", "bo", name)}, tmp_path))
    assert answers.worker_ids.to_pylist() == ["ann", "bo"]


def test_files_that_are_each_an_object_of_labels(tmp_path):
    saved({f"{name}.json": '{"p": "x", "q": "y"}' for name in "ab"}, tmp_path)
    with pytest.raises(cf.InputError, match="--worker-col @file"):
        cf.read(tmp_path)
    assert voted(cf.read(tmp_path, format="respondents")) == {"p": "x", "q": "y"}


def test_partitioned_parquet(tmp_path):
    rows = [("1", "a b", "x"), ("1", "c", "x"), ("2", "a b", "y"), ("2", "c", "y")]
    whole = pa.table(list(zip(*rows, strict=True)), ["task", "worker", "label"])
    for column in whole.column_names:
        pq.write_to_dataset(whole, tmp_path / column, partition_cols=[column])
        assert triples(cf.read(tmp_path / column)) == rows
        assert voted(cf.read(tmp_path / column, memory="1MB")) == {"1": "x", "2": "y"}


def test_the_same_workers_in_memory_and_in_scratch_files(tmp_path):
    (tmp_path / "1.csv").write_text("task,worker,label\n1,a,x\n1,b,x\n")
    pq.write_table(
        pa.table({"task": ["2"], "worker": ["a "], "label": ["y"]}), tmp_path / "2.parquet"
    )
    assert cf.read(tmp_path).n_workers == cf.read(tmp_path, memory="1MB").n_workers == 2


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_durations_are_seconds(unit):
    ids = {"task": [1, 1], "worker": [1, 2], "label": ["a", "b"]}
    spent = pa.array([3000, 4500], pa.duration("ms")).cast(pa.duration(unit))
    whole = pa.table({**ids, "seconds": spent})
    for source in (whole, whole.to_pandas(), pl.from_arrow(whole)):
        assert cf.read(source).seconds.tolist() == [3, 4.5]


@quietly
@pytest.mark.parametrize("name", SHAPES)
def test_damaged_shapes_give_answers_or_an_input_error(name, tmp_path):
    random = np.random.default_rng(0)
    content = SHAPES[name](made_crowd(random, n_tasks=4))
    files = content if isinstance(content, dict) else {"answers": content}
    marks = [b"", b'"', b",", b"\n", b"null", b"[]", b"{}", b"[1]", b'{"a": 1}', b"0", b"\xff"]
    for _ in range(20):
        data = files[file := random.choice(sorted(files))]
        data = data.encode() if isinstance(data, str) else data
        # Whole values are replaced too, since most other damage to JSON stops at the parser.
        pattern = rb'"[^"]*"|\[[^][]*\]|\{[^{}]*\}' if random.random() < 0.6 else rb"(?s).{1,9}"
        spans = [found.span() for found in re.finditer(pattern, data)] or [(0, 0)]
        start, end = spans[random.integers(len(spans))]
        damaged = data[:start] + marks[random.integers(len(marks))] + data[end:]
        with suppress(cf.InputError):
            answers = cf.read(
                saved({**files, file: damaged}, tmp_path) / (file * (len(files) == 1))
            )
            assert 0 < answers.n_answers <= answers.account.n_kept


@given(
    st.lists(st.lists(st.text('aé,"\n\r', max_size=4), min_size=2, max_size=2), max_size=12),
    st.integers(20, 60),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
@pytest.mark.filterwarnings("ignore:.*lines that look like rows")
def test_any_cut_gives_the_cells_that_were_written(rows, size, ending):
    rows = [[f"t{i}", *row] for i, row in enumerate(rows)]
    quoted = (",".join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_BYTES", size)
        found = load_table(io.BytesIO(ending.join(["task,worker,label", *quoted]).encode()))
    assert [list(row) for row in first_rows(found, len(rows) + 1)] == rows


@pytest.mark.parametrize("chunk", [64, 256, 2**22])
def test_stray_quotes_at_every_size(chunk, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", chunk)
    notes = {5: '"Great he said', 9: '5" nail', 30: 'he said"', 40: '"Great" he said', 50: '"open'}
    rows = [
        ["task", "worker", "label", "text"],
        *([f"t{i}", "ann", "cat", notes.get(i, "fine")] for i in range(60)),
    ]
    found = load_table(io.StringIO("\n".join(map("\t".join, rows))))
    assert found.n_rows == 60
    assert found.column_at(3)[40].as_py() == notes[40]
    del notes[9], notes[30]
    rows = [rows[0], *([*row[:3], notes.get(i, "fine")] for i, row in enumerate(rows[1:]))]
    with pytest.raises(cf.InputError, match="line 7: a quote is not closed"):
        read("\n".join(map(",".join, rows)))


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["['cat' 'dog']", "['dog']"], ["cat", "dog"]),
        (["Yes", "No", "Yes, probably", "No, probably", "Yes, surely", "No, surely"], None),
        (["'-1 (bad)", "'+1 (good)"], ["+1 (good)", "-1 (bad)"]),
    ],
)
def test_cells(cells, classes):
    assert read(long(cells, 2)).classes == (classes or sorted(cells))


@quietly
def test_spellings_and_markers():
    assert read(long(["1", "1.0", "01", "café", "cafe\u0301", "café"])).classes == [
        "01",
        "1",
        "café",
    ]
    gold = "task,worker,label,gold\n1,a,x,NA\n1,b,x,NA\n2,a,y,x\n"
    assert voted(read(gold)) == {"1": "x", "2": "x"}
    ticks = read("task,worker,cat,dog\n1,a,NA,1\n1,b,1,0\n1,c,NA,1\n")
    assert voted(ticks) == {"1": ["cat", "dog"]}


def test_truth_that_shares_no_class():
    result = cf.aggregate(read(long("112221")), "majority")
    assert cf.evaluate(result, io.StringIO("task,label\n0,1.0\n1,2.0\n"))["accuracy"] == 1
    with pytest.warns(cf.InputWarning, match="shares no class"):
        cf.evaluate(result, {"0": "one"})


def test_workbooks_with_merged_and_stray_cells():
    def book(stray):
        with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
            page = book.add_worksheet()
            page.merge_range("A1:C1", "Pets")
            page.merge_range("A3:A4", "t")
            page.write_row(1, 0, ["task", "worker", "label"])
            page.write_column(2, 1, "ab")
            page.write_column(2, 2, "xy")
            page.write(stray, " ")
        return data.getvalue()

    assert triples(read(book("D9"))) == [("t", "a", "x"), ("t", "b", "y")]
    with pytest.raises(cf.InputError, match=r"row 1,048,576.*stray cells"):
        read(book("Z1048576"))


@pytest.mark.parametrize(
    "content",
    [
        table(
            "HITId WorkerId Answer.spam.on", [(1, w, w == "a") for w in "abc"] + [(2, "a", True)]
        ),
        table(
            "HITId WorkerId Answer.taskAnswers",
            [
                (t, w, json.dumps([{"spam": {"on": w == "a"}, "rude": {"on": False}}]))
                for t, w in ["1a", "1b", "1c", "2a"]
            ],
        ),
        table(
            "OUTPUT:spam OUTPUT:rude OUTPUT:comment ASSIGNMENT:task_id ASSIGNMENT:worker_id",
            [(w == "a", False, "odd" * (w == "b"), t, w) for t, w in ["1a", "1b", "1c", "2a"]],
            "\t",
        ),
        table(
            "OUTPUT:result ASSIGNMENT:task_id ASSIGNMENT:worker_id",
            [
                ('{"spam":true\\,"rude":false}' if w == "a" else "{}", t, w)
                for t, w in ["1a", "1b", "1c", "2a"]
            ],
            "\t",
        ),
    ],
)
def test_an_unticked_box_is_a_vote(content):
    assert voted(read(content)) == {"1": [], "2": ["spam"]}


def studio(*results, **more):
    annotations = [
        {"completed_by": i, "result": [{"from_name": "q", **entry} for entry in own], **more}
        for i, own in enumerate(results)
    ]
    return json.dumps([{"id": 1, "data": {"text": "x"}, "annotations": annotations}])


@quietly
@pytest.mark.parametrize(
    ("result", "labels"),
    [
        ([{"value": {"choices": [["Animal", "Other"]]}}], {"1": "Animal > Other"}),
        ([{"value": {"choices": ["[0, 5]"]}}], {"1": "[0, 5]"}),
        (
            [{"value": {"choices": [x]}, "item_index": i} for i, x in enumerate("ab")],
            {"1/0": "a", "1/1": "b"},
        ),
        ([{"value": {"number": 2.5}}], {"1": 2.5}),
        ([{"value": {"selected": "left"}}], {"1": "left"}),
        (
            [
                {"value": {"choices": ["a"]}},
                {"from_name": "r", "value": {"rle": [1], "choices": ["b"]}},
            ],
            {"1": "a"},
        ),
    ],
)
def test_label_studio_controls(result, labels):
    assert cf.aggregate(read(studio(result, result))).labels == labels


def test_label_studio_imports_and_copies(tmp_path):
    content = studio(*([{"value": {"choices": [x]}}] for x in "aab"), ground_truth=True)
    answers = read(content)
    assert (voted(answers), len(answers.gold_table())) == ({"1": "a"}, 0)
    one = json.loads(studio([{"value": {"choices": ["a"]}}], created_at="2025-01-01T10:00:00Z"))
    for name in ("monday.json", "friday.json"):
        (tmp_path / name).write_text(json.dumps([*one, {**one[0], "id": 2, "data": {"text": "y"}}]))
    with pytest.warns(cf.InputWarning, match="one worker"):
        assert cf.read(tmp_path).n_answers == 2


def test_one_id_for_several_items(tmp_path):
    records = (
        {"_input_hash": 1, "_task_hash": t, "_annotator_id": w, "answer": x}
        for t, x in enumerate(["accept", "reject"])
        for w in "ab"
    )
    assert voted(read(lines(records))) == {"1/0": "accept", "1/1": "reject"}
    jobs = {
        f"{job}/annotations/worker-response/iteration-1/0/t.json": json.dumps(
            {
                "answers": [
                    {"workerId": job + w, "answerContent": {"q": {"label": job}}} for w in "ab"
                ]
            }
        )
        for job in "xy"
    }
    assert voted(saved(jobs, tmp_path)) == {"x/0": "x", "y/0": "y"}


@quietly
def test_frames_with_unusual_columns():
    frame = pd.DataFrame(
        {
            "task": [uuid.UUID(int=1)] * 2,
            "worker": pd.period_range("2025-01", periods=2, freq="M"),
            "label": pd.cut([1, 1], [0, 2]),
            "seconds": pd.to_timedelta([3, 4], "s"),
        }
    )
    answers = cf.read(frame)
    assert (answers.classes, answers.seconds.tolist()) == (["(0, 2]"], [3, 4])
    ids = {"task": [1, 1], "worker": [1, 2]}
    for label in (np.float16([1, 2]), [b"a", b"b"], [frozenset("a"), frozenset("b")]):
        assert cf.read(pd.DataFrame({**ids, "label": label})).n_classes == 2
    nested = {**ids, "response": [{"label": "a", "p": 1}, {"label": "b", "p": 2}]}
    huge = pl.DataFrame(nested).with_columns(
        pl.lit(1, getattr(pl, "Int128", pl.Int64)).alias("unused")
    )
    for source in (pd.DataFrame(nested), pa.table(nested), huge):
        assert cf.read(source).classes == ["a", "b"]


@pytest.mark.skipif(not CASES.is_dir(), reason="the cases are not here")
@pytest.mark.filterwarnings("default::crowdfuse.InputWarning")
def test_the_cases(cli):
    for case in rows_of(CASES / "cases.csv"):
        command, name, *flags = shlex.split(case["command"])
        if command == "aggregate":
            out, err = cli([command, CASES / name, *flags, "--method", "majority"])
            expected = rows_of(CASES / f"expected/{case['name']}.csv")
            assert {r["task"]: r["label"] for r in csv.DictReader(io.StringIO(out))} == {
                r["task"]: r["label"] for r in expected
            }
            assert (
                f"{case['answers']} single-label answers by {case['workers'] or 'unnamed'} workers"
                in err
            )
