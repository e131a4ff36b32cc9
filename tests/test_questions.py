"""Several questions in one run."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import crowdfuse as cf
from tests.helpers import ROOT

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("always::crowdfuse.InputWarning")]

N_TASKS = 40
CLASSES = {"mood": ["good", "bad", "question"], "topic": ["food", "price", "staff"]}
QUESTIONS = [*CLASSES, "weight", "said"]
WORDS = [
    "the",
    "a",
    "red",
    "old",
    "cat",
    "dog",
    "sat",
    "ran",
    "on",
    "under",
    "mat",
    "tree",
    "by",
    "near",
    "door",
    "hill",
]


def save(path, rows):
    with open(path, "w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def load(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text())))


@pytest.fixture
def job(cli):
    """Writes one job in three layouts, and its truth. The worker `lazy` always says the first class."""
    rng, rows, truth = np.random.default_rng(0), [], []
    for t in range(N_TASKS):
        true = {name: rng.choice(classes) for name, classes in CLASSES.items()}
        true |= {"weight": round(rng.uniform(10, 90), 2), "said": " ".join(rng.choice(WORDS, 7))}
        truth += [{"question": q, "task": f"t{t}", "label": true[q]} for q in QUESTIONS]
        for worker in ("ann", "bo", "cy", "di", "lazy"):
            row = {"task": f"t{t}", "worker": worker}
            for name, classes in CLASSES.items():
                row[name] = true[name] if rng.random() < 0.85 else rng.choice(classes)
                row[name] = classes[0] if worker == "lazy" else row[name]
            row["weight"] = round(true["weight"] + rng.normal(), 2)
            row["said"] = " ".join(w if rng.random() < 0.8 else "um" for w in true["said"].split())
            row["anything_else"] = " ".join(rng.choice(WORDS, 5)) if rng.random() < 0.1 else ""
            rows.append(row)
    save("columns.csv", rows)
    long = [
        {"item": row["task"], "worker": row["worker"], "q": q, "answer": row[q]}
        for q in QUESTIONS
        for row in rows
    ]
    save("rows.csv", long)
    batch = [
        {"HITId": row["task"], "AssignmentId": f"a{i}", "WorkerId": row["worker"]}
        | {"AssignmentStatus": "Submitted", "Input.url": f"{row['task']}.png"}
        | {f"Answer.{q}": row[q] for q in (*QUESTIONS, "anything_else")}
        for i, row in enumerate(rows)
    ]
    save("batch.csv", batch)
    save("truth.csv", truth)
    return truth


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("batch.csv", {"question": "all"}),
        ("columns.csv", {"question": "all"}),
        ("rows.csv", {"question_col": "q"}),
    ],
)
def test_each_question_gets_what_its_own_run_gives(job, path, options):
    results = cf.aggregate(path, **options)
    kinds = {name: result.answers.kind for name, result in results.items()}
    assert kinds == {"mood": "label", "topic": "label", "weight": "number", "said": "text"}
    for name in QUESTIONS:
        alone = cf.aggregate("batch.csv", question=name, kind=kinds[name])
        assert results[name].tasks.to_pylist() == alone.tasks.to_pylist()
    assert list(results.left_out) == ["anything_else"] * (path != "rows.csv")


def test_the_command_writes_every_table_by_question(job, cli):
    err = cli(
        "aggregate batch.csv --question all -o l.csv --proba p.csv --workers w.csv --report r.html"
    ).err
    assert "'anything_else' is left out" in err
    assert "not in the proba table" in err
    assert [row["question"] for row in load("l.csv")] == np.repeat(QUESTIONS, N_TASKS).tolist()
    assert {row["question"] for row in load("p.csv")} == set(CLASSES)
    verdicts = {row["worker"]: row for row in load("w.csv") if row["question"] == "all"}
    assert [name for name, row in verdicts.items() if row["flag"]] == ["lazy"]
    assert verdicts["lazy"]["n_flagged"] == "2"
    assert verdicts["ann"]["n_answers"] == "160"
    assert verdicts["lazy"]["reason"].startswith("mood, topic: ")
    page = Path("r.html").read_text()
    assert page.count("<main") == 1
    assert "anything_else" in page
    assert 'id="q4-workers"' in page

    out = cli("evaluate l.csv --truth truth.csv --proba p.csv").out
    scores = {(r["question"], r["metric"]): r["value"] for r in csv.DictReader(io.StringIO(out))}
    direct = cf.evaluate(cf.aggregate("batch.csv", question="all"), "truth.csv")
    assert set(scores) == {(q, metric) for q in QUESTIONS for metric in direct[q]}
    for (q, metric), value in scores.items():
        assert float(value) == pytest.approx(direct[q][metric], abs=2e-3)
    assert direct["mood"]["accuracy"] > 0.9


def test_a_repeated_question_takes_each_and_may_name_its_kind(job, cli):
    cli("relabel batch.csv --question mood --question Answer.topic --budget 12 -o queue.csv")
    assert {row["question"] for row in load("queue.csv")} == set(CLASSES)
    found = cf.read("batch.csv", question=["all", "anything_else=text"])
    assert found["anything_else"].kind == "text"
    assert not found.left_out
    assert "no question 'mod'" in cli("aggregate batch.csv --question topic --question mod", 2).err


def test_a_converted_export_reads_back(job, cli):
    cli("convert batch.csv --question all -o long.csv")
    ours, theirs = (cf.aggregate(path, question="all") for path in ("long.csv", "batch.csv"))
    assert ours.labels == theirs.labels


def test_gold_goes_to_its_own_question(job, cli):
    save("gold.csv", [row for row in job[:20] if row["question"] != "topic"])
    results = cf.aggregate("batch.csv", question="all", gold="gold.csv")
    assert [len(result.answers.gold_table()) for result in results.values()] == [5, 0, 5, 5]
    one = cf.aggregate("batch.csv", question="mood", gold="gold.csv")
    assert one.tasks.equals(results["mood"].tasks)
    wide = pa.table({"task": ["t0", "t1"], "mood": ["bad", None], "topic": ["food", "staff"]})
    results = cf.aggregate("batch.csv", question=list(CLASSES), gold=wide)
    assert [len(result.answers.gold_table()) for result in results.values()] == [1, 2]
    with pytest.raises(cf.InputError, match="does not say which question"):
        cf.aggregate("batch.csv", question=list(CLASSES), gold={"t0": "good"})


def test_a_file_of_one_question_is_read_as_without_all():
    for name, kind in (("transcripts", "text"), ("judges_proba", None), ("entities", None)):
        path = ROOT / "examples" / f"{name}.csv"
        (found,) = cf.read(path, question="all").values()
        assert found.to_arrow().equals(cf.read(path, kind=kind).to_arrow())


def test_a_column_of_each_tasks_own_question_names_no_questions():
    rows = [
        {"task": t, "question": f"Is {t} even?", "worker": w, "label": "ny"[t % 2]}
        for t in range(5)
        for w in "abc"
    ]
    assert list(cf.read(rows, question="all")) == ["label"]


def test_inspect_lists_them_all(job, cli):
    out = cli("inspect batch.csv").out
    assert all(f"question: '{name}'" in out for name in QUESTIONS)
    assert "'anything_else' is left out" in out


def test_what_takes_one_question_says_so(job, cli):
    assert (
        "give one --question"
        in cli("aggregate --save-model m.model batch.csv --question all", 2).err
    )


def test_names_stay_text_in_the_report(tmp_path):
    name = '<script>alert(1)</script> id="x"'
    rows = [
        {"task": t, "worker": w, "label": "ab"[t % 2], "q": q}
        for q in (name, "b")
        for t in range(4)
        for w in "xyz"
    ]
    cf.aggregate(rows, question_col="q").report(tmp_path / "r.html")
    assert "<script>alert" not in (tmp_path / "r.html").read_text()


def test_an_export_is_parsed_once(tmp_path, monkeypatch):
    from crowdfuse._read.platforms.responses import Platform

    def result(name, choice):
        return {"from_name": name, "type": "choices", "value": {"choices": [choice]}}

    tasks = [
        {
            "id": t,
            "data": {},
            "annotations": [
                {"completed_by": w, "result": [result("a", "xy"[t % 2]), result("b", "uv"[t < 2])]}
                for w in range(3)
            ],
        }
        for t in range(6)
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    calls, parse = [], Platform.responses
    monkeypatch.setattr(Platform, "responses", lambda *a, **k: calls.append(1) or parse(*a, **k))
    found = cf.read(tmp_path / "export.json", question="all")
    assert [own.classes for own in found.values()] == [["x", "y"], ["u", "v"]]
    assert len(calls) == 1


def test_one_question_of_a_column_serves_what_takes_one(job, cli):
    Path("named.csv").write_text(Path("rows.csv").read_text().replace(",q,", ",Question,", 1))
    alone = cf.aggregate("batch.csv", question="mood").tasks.to_pylist()
    assert cf.aggregate("named.csv", question="mood").tasks.to_pylist() == alone
    assert "--question all" in cli("aggregate named.csv", 2).err
    assert "for --question: 'mood'" in cli("aggregate named.csv --question mod", 2).err
    assert "--question-col" in cli("aggregate rows.csv", 2).err
    one = "rows.csv --question-col q --question mood"
    assert cli(f"agreement {one}").out == cli("agreement batch.csv --question mood").out
    cli(f"aggregate {one} --save-model m.model")
    assert cf.read_model("m.model").n_answers == 5 * N_TASKS
    with pytest.warns(cf.InputWarning, match="already saved"):
        again = cf.aggregate("rows.csv", question_col="q", question="mood", model="m.model")
    assert again.tasks.to_pylist() == alone


def test_gold_and_truth_for_several_serve_a_run_on_one(job, cli):
    wide = pa.table({"task": ["t0", "t1"], "mood": ["bad", None], "topic": ["food", "staff"]})
    result = cf.aggregate("batch.csv", question="mood", gold=wide)
    assert result.answers.gold_table()["label"].to_pylist() == ["bad"]
    cli("aggregate batch.csv --question all -o all.csv")
    scores = cf.evaluate("all.csv", "truth.csv")
    for name in ("topic", "weight"):
        cli(f"aggregate batch.csv --question {name} -o one.csv")
        for labels in ("one.csv", "all.csv"):
            assert cf.evaluate(labels, "truth.csv", question=name) == pytest.approx(scores[name])
    assert (
        "accuracy"
        in cli("compare batch.csv --question mood --truth truth.csv --method majority").out
    )
    assert "give --question" in cli("evaluate one.csv --truth truth.csv", 2).err
    Path("q.csv").write_text(Path("truth.csv").read_text().replace("question,", "q,", 1))
    assert cf.evaluate("all.csv", "q.csv", question_col="q") == scores


@pytest.mark.parametrize(
    ("command", "able"),
    [
        ("agreement", QUESTIONS),
        ("judge --candidate ann --reference bo,cy,di", QUESTIONS[:3]),
        ("compare --method auto --truth truth.csv", QUESTIONS),
        ("estimate --gold truth.csv", QUESTIONS[:3]),
        ("estimate --draw 5", QUESTIONS[:3]),
    ],
)
def test_the_measuring_commands_give_each_question_its_own_rows(cli, job, command, able):
    def figures(path, **which):
        rows = [row for row in load(path) if which.items() <= row.items()]
        return [
            {k: v for k, v in r.items() if v and k not in ("question", "seconds")} for r in rows
        ]

    said = cli(f"{command} columns.csv --question all -o all.csv").err
    assert list(dict.fromkeys(row["question"] for row in load("all.csv"))) == able
    assert ("left out question 'said'" in said) == ("said" not in able)
    for name in ("topic", "weight"):
        cli(f"{command} columns.csv --question {name} -o one.csv")
        assert figures("all.csv", question=name) == figures("one.csv")
