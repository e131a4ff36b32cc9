"""A reading is a plan: its flags repeat it, a doubt offers plans, and no flag is ignored."""

import json
import shlex
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crowdfuse as cf
from crowdfuse._cli.inspect import command
from crowdfuse._files import text
from crowdfuse._read import reader
from tests.helpers import SHARED, rows_of, triples
from tests.io.disguises import SETS, SINGLE, Disguise, made_up
from tests.io.exports import EXPORTS, lines, table
from tests.io.layouts import SHAPES, flat, made_crowd, saved, sheet
from tests.io.test_formats import read

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")]
CASES = SHARED / "cases"
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="the cases are not here")
CROWD = made_crowd(np.random.default_rng(1), 60, 4)


def contents():
    for name, write in SHAPES.items():
        yield name, lambda write=write: write(made_crowd(np.random.default_rng(0), 30))
    for sets, layouts in enumerate((SINGLE, SETS)):
        for name, write in layouts.items():
            crowd = made_up(np.random.default_rng(16), sets)
            if name not in ("row_per_tick", "row_per_label"):
                hidden = Disguise(crowd, np.random.default_rng(2))
                yield f"{name} {sets}", lambda write=write, hidden=hidden: write(hidden)
    yield from ((name, lambda own=own: own) for name, own in EXPORTS.items())


@pytest.mark.parametrize(
    ("name", "content"), list(contents()), ids=lambda x: x if isinstance(x, str) else ""
)
def test_the_options_repeat_the_reading_without_a_guess(name, content, tmp_path, cli, monkeypatch):
    path = saved(content(), tmp_path / "in")
    answers = cf.read(path)
    cli(["aggregate", path, "--method", "majority", "-o", "a.csv", "--summary", "s.json"])
    words = json.loads(Path("s.json").read_text("utf-8"))["options"]
    assert f"options: {shlex.join(words)}\n" in cli(["inspect", path]).out
    monkeypatch.setattr(reader, "guess", None)
    assert cf.read(path, **answers.account.options).to_arrow().equals(answers.to_arrow())
    cli(["aggregate", path, *words, "--method", "majority", "-o", "b.csv"])
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def answered(*more):
    return [(t, w, x, *(make(t, w, x) for make in more)) for t, w, x in flat(CROWD)]


def ticks(task, worker):
    return [int(len(CROWD[task].get(worker, "")) == n) for n in (3, 4, 8)]


WORKERS = ["p0", "p1", "p2", "p3"]
IN_DOUBT = {
    "two labels": table(
        "task worker colour size", answered(lambda t, w, x: "sl"[int(t[3]) % 2 * (w != "p1")])
    ),
    "a second key": table(
        "task worker label system", [(*row, s) for row in answered() for s in "AB"]
    ),
    "other workers for each system": table(
        "task worker label system",
        [
            (t, f"{w}-{(i + k) % 2}", x, "AB"[k])
            for i, (t, own) in enumerate(CROWD.items())
            for w, x in [*own.items()][:3]
            for k in (0, 1)
        ],
    ),
    "a row per label": table(
        "id topic ann1 ann2 ann3",
        [(t, "abc"[k], *(ticks(t, w)[k] for w in WORKERS[:3])) for t in CROWD for k in range(3)],
    ),
    "a rater called gold": sheet(
        [
            ["id", "Ann", "Bo", "Cy", "Maria Gold"],
            *([t, *(own.get(w, "") for w in WORKERS)] for t, own in CROWD.items()),
        ]
    ),
    "second labels": table(
        "task worker label",
        [
            row
            for t, w, x in flat(CROWD)
            for row in [(t, w, x), (t, w, "dog")][: 1 + t.endswith(("10.png", "11.png", "12.png"))]
        ],
    ),
}


@pytest.mark.parametrize("name", IN_DOUBT)
def test_each_command_of_a_doubt_runs(name, cli):
    Path("a.csv").write_text(IN_DOUBT[name], "utf-8")
    said = cli("convert a.csv --exact", 2).err.splitlines()
    commands = [
        shlex.split(line)
        for line in said
        if line.startswith("    crowdfuse convert a.csv --exact --")
    ]
    assert len(commands) > 1
    assert len({cli(command[1:]).out for command in commands}) == len(commands)


def test_a_rater_is_known_by_values_and_not_by_a_word_in_its_name():
    rows = ([t, *(own.get(w, "") for w in WORKERS)] for t, own in CROWD.items())
    answers = read(sheet([["id", "Ann", "Bo", "Cy", "part_time"], *rows]))
    assert answers.n_answers == len(flat(CROWD))


def test_unknown_names_read_like_no_names():
    assert triples(read(table("patient doctor diagnosis", answered()))) == sorted(flat(CROWD))


def test_the_parts_of_a_path_take_any_role(tmp_path):
    by_task = {f"{t}.csv": table("rater label", own.items()) for t, own in CROWD.items()}
    each = {f"{w}/{t}.json": json.dumps({"label": x}) for t, w, x in flat(CROWD)}
    for name, files in {"by task": by_task, "each": each}.items():
        assert triples(cf.read(saved(files, tmp_path / name))) == sorted(flat(CROWD))
    turned = cf.read(tmp_path / "each", task_col="@folder", worker_col="@file")
    assert turned.n_tasks == len(WORKERS)


def test_a_side_file_is_skipped_and_named(tmp_path):
    files = {
        "answers.csv": table("task worker label", answered()),
        "about.json": '{"name": "x", "size": 3}',
    }
    answers = cf.read(saved(files, tmp_path))
    for own in (answers, cf.read(tmp_path, **answers.account.options)):
        assert triples(own) == sorted(flat(CROWD))
        assert "about.json: skipped" in own.account.warnings[0]


def test_a_column_that_is_not_read_is_named():
    answers = read(table("task worker label sure", answered(lambda t, w, x: w)))
    assert "are not read: 'sure'" in str(answers.account)


def test_answers_in_lists_within_lists():
    tasks = list(CROWD)
    records = (
        {
            "page": i,
            "parts": [
                {"by": [{"user": w, "pick": x} for w, x in CROWD[t].items()]}
                for t in tasks[i : i + 3]
            ],
        }
        for i in range(0, len(tasks), 3)
    )
    answers = read(lines(records))
    assert (answers.n_tasks, answers.n_answers) == (len(CROWD), len(flat(CROWD)))


def test_lists_that_are_classes_are_refused():
    records = (
        {"id": t}
        | {x: [{"user": w, "sure": 1} for w in own if own[w] == x] for x in ("cat", "émeu")}
        for t, own in CROWD.items()
    )
    with pytest.raises(cf.InputError, match="workers in several lists: 'cat', 'émeu'"):
        read(lines(records))


def test_a_question_may_be_a_group_of_columns_to_tick():
    rows = [(t, w, *ticks(t, w), 1) for t, w, _ in flat(CROWD)]
    content = table("task worker pet.cat pet.emu pet.seal sharp.yes", rows)
    assert read(content, question="pet").classes == ["pet.cat", "pet.emu", "pet.seal"]


@pytest.mark.parametrize("header", ["1 2 3", "label label label", "Ann Bo Cy gold_topic"])
def test_workers_whose_columns_have_odd_names(header):
    width = len(header.split())
    rows = [[len(own.get(w, "xy")) % 3 + 1 for w in WORKERS[:width]] for own in CROWD.values()]
    answers = read(table(header, rows))
    assert (answers.n_tasks, answers.n_workers) == (len(CROWD), 3)


@pytest.mark.parametrize("orient", ["records", "split", "columns", "index", "table"])
def test_json_as_pandas_saves_it(orient):
    frame = pd.DataFrame(flat(CROWD), columns=["task", "worker", "label"])
    assert triples(read(frame.to_json(orient=orient))) == sorted(flat(CROWD))


def test_one_question_of_a_column_is_read_in_scratch_files(tmp_path):
    rows = [(*row, q) for q in "ab" for row in flat(CROWD)[: 99 if q == "b" else None]]
    path = saved(table("task worker label q", rows), tmp_path)
    assert cf.read(path, question_col="q", question="b", memory="1MB").n_answers == 99


def test_rows_without_workers_are_not_repeats_in_any_piece(monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 500)
    rows = sorted(((t, x) for t, _, x in flat(CROWD)), key=lambda row: row[1])
    answers = read(table("task label", rows), worker_col="@none")
    assert (answers.n_tasks, answers.n_answers) == (len(CROWD), len(rows))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("long", {"sheet": "first"}),
        ("long", {"question": "colour"}),
        ("long", {"format": "long", "worker_cols": "worker"}),
        ("wide", {"question": "colour"}),
        ("wide", {"format": "wide", "worker_col": "ann"}),
        ("wide", {"format": "counts", "label_col": "ann"}),
        ("wide", {"vote_col": "bo"}),
        ("records", {"separator": ";"}),
        ("records", {"header": 1}),
        ("labelstudio", {"worker_col": "id"}),
        ("labelstudio", {"confidence_col": "score"}),
    ],
)
def test_a_flag_that_has_no_use_is_refused(name, options):
    with pytest.raises(cf.InputError, match=r"has no use|no question|no \w+ column"):
        read(EXPORTS[name], **options)


def test_an_unsupported_format_is_named(tmp_path):
    with sqlite3.connect(tmp_path / "a.db") as database:
        database.execute("create table answers (task, worker, label)")
    database.close()
    (tmp_path / "a.duckdb").write_bytes(bytes(range(1, 9)) + b"DUCK@" + bytes(99))
    for name, what in {"a.db": "an SQLite", "a.duckdb": "a DuckDB"}.items():
        with pytest.raises(cf.InputError, match=f"is {what} database.*task, worker and label"):
            cf.read(tmp_path / name)
    with pytest.raises(cf.InputError, match=r"end in '\.db', '\.duckdb' are not read"):
        cf.read(tmp_path)


def test_sparse_columns_that_may_be_counts_are_refused():
    random = np.random.default_rng(0)
    votes = np.eye(3, dtype=int)[random.integers(3, size=60)] * random.integers(2, 40, (60, 1))
    with pytest.raises(cf.InputError, match="--format counts"):
        read(table("id cat dog owl", [(f"t{i}", *own) for i, own in enumerate(votes)]))


@pytest.mark.parametrize(("noise", "kind"), [(3, "number"), (0.3, "label")])
def test_whole_numbers_that_lie_near_each_other_are_numbers(noise, kind):
    random = np.random.default_rng(0)
    said = random.integers(20, 70, (40, 1)) + np.rint(random.normal(0, noise, (40, 4))).astype(int)
    rows = [(t, w, x) for t, own in enumerate(said) for w, x in enumerate(own)]
    assert read(table("task worker label", rows)).kind == kind


def test_an_answer_with_an_unread_tool_is_no_vote():
    box = {"toolType": "rectangle", "x": 1, "y": 1, "width": 5, "height": 5}
    tools = [
        box,
        {"toolType": "circle", "x": 3, "y": 3, "r": 2},
        {"toolType": "circle", "x": 3, "y": 3, "r": 2},
    ]
    rows = [
        (i, f"w{i}", json.dumps([{"task": "T0", "value": [own]}]), 1) for i, own in enumerate(tools)
    ]
    answers = read(table("classification_id user_name annotations subject_ids", rows), kind="boxes")
    assert answers.n_answers == 1
    assert answers.account.left_out == {"drawn with a tool that is not read": 2}


@needs_cases
def test_the_published_shapes():
    for case in rows_of(CASES / "files/cases.csv"):
        path, given = CASES / "files" / case["file"], shlex.split(case["flags"])
        options = command.make_context("inspect", [str(path), *given]).params
        del options["files"], options["order"]
        try:
            found = cf.read(path, **options)
        except cf.InputError:
            assert "refusal" in case["right"], case["file"]
            continue
        each = list(found.values()) if isinstance(found, cf.Questions) else [found]
        assert int(case["answers"]) in (each[0].n_answers, sum(map(len, each))), case["file"]
        assert (each[0].kind, each[0].n_tasks) == (case["kind"], int(case["tasks"])), case["file"]
        assert str(each[0].n_workers) == case["workers"] or each[0]._crowd.unnamed, case["file"]


@needs_cases
@pytest.mark.parametrize(
    ("name", "n_workers"), [("agreed_column", 3), ("maj_column", 3), ("maj_column_sparse", 10)]
)
def test_derived_columns_do_not_vote(name, n_workers):
    assert cf.read(CASES / f"jobs/{name}.csv").n_workers == n_workers


def survey(person):
    """Six people each answer four lists of five tasks, in a response for each list."""
    random, tasks = np.random.default_rng(0), [f"Q{i}" for i in range(20)]
    rows = [
        {"StartDate": "2024-01-19 05:11:09", "ResponseId": f"R_{i}", "participant": person(i)}
        | {task: random.choice(["good", "bad"]) for task in tasks[5 * (i % 4) :][:5]}
        for i in range(24)
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize(
    ("person", "n_workers"),
    [
        (lambda i: f"p{i // 4}", 6),
        (lambda i: ["pupil", "parent", "teacher"][i % 3], 24),
        (lambda i: "anonymous", 24),
    ],
)
def test_one_who_returns_to_a_survey_for_other_tasks_is_one_worker(person, n_workers):
    abandoned = pd.DataFrame([{"StartDate": "2024-01-20 05:11:09", "ResponseId": "R_x"}])
    answers = read(pd.concat([survey(person), abandoned]).to_csv(index=False))
    assert (answers.n_answers, answers.n_workers) == (120, n_workers)


@pytest.mark.parametrize(("second", "is_apart"), [(lambda x: (x - 60) / 15, True), (abs, False)])
def test_families_of_measurements_on_other_scales_are_other_questions(second, is_apart):
    random = np.random.default_rng(0)
    scores = random.normal(60, 15, (40, 1)) + random.normal(0, 3, (40, 6))
    scores[:, 3:] = second(scores[:, 3:])
    columns = [f"{stem}_{i}" for stem in ("rater", "judge") for i in (1, 2, 3)]
    text = pd.DataFrame(scores.round(2), columns=columns).to_csv(index_label="item")
    if is_apart:
        with pytest.raises(cf.InputError, match="two questions"):
            read(text, kind="number")
    else:
        assert read(text, kind="number").n_workers == 6


def test_lists_by_nobody_are_label_sets_where_tasks_have_several_rows():
    text = "task,labels\na,1|2\na,\na,2\nb,1|3\nb,1|3\nb,2|3\n"
    answers = read(text, worker_col="@none", label_col="labels")
    assert (answers.kind, answers.n_tasks, answers.n_answers) == ("labels", 2, 6)


@pytest.mark.parametrize(
    ("header", "answer", "nothing"), [("label", "cat", ""), ("cat,dog", "1,0", ",")]
)
def test_a_row_with_no_task_is_refused_only_if_it_has_an_answer(header, answer, nothing):
    text = f"task,worker,{header}\n" + "".join(f"t{i // 2},w{i % 2},{answer}\n" for i in range(6))
    answers = read(f"{text},done,{nothing}\n")
    assert (answers.n_answers, answers.account.left_out) == (6, {"blank": 1})
    with pytest.raises(cf.InputError, match="line 9: the task is blank"):
        read(f"{text},done,{nothing}\n,w0,{answer}\n")


def test_hidden_fields_that_send_inputs_back_are_no_question_about_several_items():
    rows = [
        {"HITId": f"h{t}", "AssignmentId": f"a{t}.{w}", "WorkerId": f"w{w}"}
        | {"AssignmentStatus": "Approved", "Input.term1": f"x{t}", "Input.term2": f"y{t}"}
        | {"Answer.at1": t % 5, "Answer.at2": t % 7, "Answer.relation": "ab"[(t + w // 4) % 2]}
        for t in range(30)
        for w in range(5)
    ]
    with pytest.raises(cf.InputError, match=r"several questions: .*'relation'"):
        read(pd.DataFrame(rows).to_csv(index=False))


def test_flat_exports_of_a_project_for_each_person_are_matched_by_their_data(tmp_path):
    for w in range(3):
        rows = [
            {"prompt": f"p{t}", "id": 10 * w + t, "pick": "AB"[t % 2], "annotator": w + 1}
            | {"annotation_id": 10 * w + t}
            for t in range(4)
        ]
        (tmp_path / f"{w}.json").write_text(json.dumps(rows))
    answers = cf.read(tmp_path)
    assert (answers.n_tasks, answers.n_workers, answers.n_answers) == (4, 3, 12)
