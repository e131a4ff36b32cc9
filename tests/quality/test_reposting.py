import csv
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crowdfuse as cf
from bench.forecast import replay, simulated
from tests.helpers import column, crowd, rows_of

TEXTS = {"007": "same", "8": "same", "9": 'a "b",\nc 😀'}


def batch(name, rows, first=None):
    """As MTurk does: a new HIT for each row of inputs, with an answer by each of its workers."""
    records = [
        {"HITId": first[i] if first else f"{name}{i}", "WorkerId": worker}
        | {f"Input.{key}": value for key, value in inputs.items()}
        | {f"Answer.q{key[4:]}": label for key in inputs if key.startswith("text")}
        for i, (inputs, said) in enumerate(rows)
        for worker, label in said.items()
    ]
    with open(name, "w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(records[0]))
        writer.writeheader()
        writer.writerows(records)


def project(name, rows, first=None, flat=False):
    """As Label Studio does: each project numbers its tasks, here with numbers that were used."""
    tasks = []
    for i, (data, said) in enumerate(rows):
        task = {"id": first[i] if first else 9 - i}
        if flat:
            tasks += [
                data | task | {"q": label, "annotator": worker, "annotation_id": 1}
                for worker, label in said.items()
            ]
            continue
        marks = [
            {"completed_by": worker, "result": [{"from_name": "q", "value": {"choices": [label]}}]}
            for worker, label in said.items()
        ]
        tasks.append(task | {"data": data, "annotations": marks})
    Path(name).write_text(json.dumps(tasks))


def posted(name):
    if name.endswith(".csv"):
        return rows_of(name)
    return [task["data"] for task in json.loads(Path(name).read_text())]


@pytest.mark.parametrize("form", ["mturk", "labelstudio", "flat", "slots"])
def test_two_reposts_join_their_tasks(cli, form):
    on_mturk = form in ("mturk", "slots")
    platform, end = ("mturk", "csv") if on_mturk else ("labelstudio", "json")

    def export(name, rows, first=None):
        return batch(name, rows, first) if on_mturk else project(name, rows, first, form == "flat")

    def inputs(text):
        if form == "slots":
            return {"text1": text, "text2": text, "topic": "t"}
        return {"text": text} | ({} if on_mturk else {"meta": {"page": [1, 2]}})

    files = [f"r0.{end}"]
    export(files[0], [(inputs(text), {"a": "x", "b": "y"}) for text in TEXTS.values()], [*TEXTS])
    before = cf.read(files).task_ids.to_pylist()
    for turn, new in enumerate("cd", 1):
        cli(f"relabel {' '.join(files)} --budget 9 --safe 1 --as {platform} -o up.{end}")
        rows = posted(f"up.{end}")
        assert len(rows) == 3
        assert {key: value for key, value in rows[0].items() if key != "crowdfuse_task"} in map(
            inputs, ["same", TEXTS["9"], TEXTS["9"].replace("😀", "&#128512;")]
        )
        assert max(Path(f"up.{end}").read_text()) < "\U00010000"
        files.insert(0, f"r{turn}.{end}")
        export(files[0], [(row, {"a": "y", new: "x"}) for row in rows])
        result = cf.aggregate(files)
        assert column(result.tasks, "n_answers") == dict.fromkeys(before, 2 + turn)
        assert result.answers.n_workers == 2 + turn


def test_a_plain_table_goes_out_and_comes_back(cli):
    Path("a.csv").write_text("task,worker,label,url,gold\n007,a,x,u,\n007,b,y,u,\n7,a,x,u,\n")
    cf.aggregate("a.csv", keep="*").repost("up.csv", 5, "mturk")
    assert list(rows_of("up.csv")[0]) == ["url", "crowdfuse_task"]
    batch("b.csv", [(row | {"text": "t"}, {"c": "x"}) for row in rows_of("up.csv")])
    assert column(cf.aggregate(["a.csv", "b.csv"]).tasks, "n_answers") == {"007": 3, "7": 2}
    with pytest.raises(cf.InputError, match="no inputs to show"):
        cf.aggregate(crowd("t: a=x b=y")).repost("none.csv", 5, "mturk")
    with pytest.raises(cf.InputError, match=r"writes a \.json"):
        cf.aggregate("a.csv", keep="*").repost("none.csv", 5, "labelstudio")


@pytest.mark.parametrize("more", ["", "--memory 100MB"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "task,worker,label,url\nt1,a,x,\nt2,a,y,u2\nt1,b,y,u1\nt2,b,y,u2"),
        ("a.csv", "task,url,rater1,rater2\nt1,u1,x,y\nt2,u2,y,y"),
        ("a.csv", "HITId,WorkerId,Input.url,Answer.q\nt1,a,u1,x\nt1,b,u1,y\nt2,a,u2,y"),
        (
            "a.json",
            json.dumps(
                [
                    {"task": f"t{t}", "worker": w, "label": w, "url": f"u{t}"}
                    for t in "12"
                    for w in "xy"
                ]
            ),
        ),
    ],
)
def test_inputs_travel(cli, name, text, more):
    Path(name).write_text(text)
    Path("t.csv").write_text("task,shop,reason\nt2,s2,r2\nt1,s1,r1")
    for command in ("aggregate", "relabel --budget 2"):
        cli(f"{command} {name} --tasks t.csv --keep ur*,shop,reason -o out.csv {more}")
        rows = rows_of("out.csv")
        found = {r["task"]: (r["url"], r["shop"], r.get("input_reason", r["reason"])) for r in rows}
        assert found == {"t1": ("u1", "s1", "r1"), "t2": ("u2", "s2", "r2")}
    with pytest.raises(cf.InputError, match=r"no input column is 'link'.*'url'"):
        cf.aggregate(name, keep="link")


def test_the_queue_stops(cli):
    rows = [f"t{t},w{w},{'xy'[t % 2]}" for t in range(60) for w in range(7)]
    Path("a.csv").write_text("\n".join(["task,worker,label", *rows]))
    assert "would not help" in cli("relabel a.csv --budget 9 -o q.csv").err
    assert rows_of("q.csv") == []
    Path("a.csv").write_text("\n".join(["task,worker,label", *rows, "new,w0,x"]))
    assert "after 9 more answers" in cli("relabel a.csv --budget 9 -o q.csv").err
    assert [row["task"] for row in rows_of("q.csv")] == ["new"]


def test_the_forecast_comes_true_on_a_simulated_crowd():
    row = replay(*simulated(1000, 3, 0), start=3, budget=500)
    assert row["fall"] > 0.03
    assert row["forecast fall"] == pytest.approx(row["fall"], rel=0.4)


def test_the_safe_cut(cli):
    answers = simulated(600, 3, 0)[0].groupby("task").head(5)
    result = cf.aggregate(answers, target_error=0.03)
    confidence = result.tasks["confidence"].to_numpy()
    assert np.array_equal(result.tasks["safe"].to_numpy(), confidence >= result.safe)
    assert (1 - confidence[confidence >= result.safe]).mean() <= 0.03
    assert (1 - confidence[confidence >= result.safe - 0.001]).mean() > 0.03
    answers.to_csv("a.csv", index=False)
    said = cli("aggregate a.csv --safe 0.75 -o l.csv --report r.html").err
    assert f"{(confidence >= 0.75).sum()} of 600 labels have a confidence of 0.75" in said
    assert "confidence of 0.75 or more" in Path("r.html").read_text()
    for bad in ({"safe": 90}, {"safe": 0.9, "target_error": 0.1}):
        with pytest.raises(cf.InputError, match="safe"):
            cf.aggregate(answers, **bad)


@pytest.mark.parametrize("platform", ["mturk", "labelstudio"])
def test_several_questions_are_reposted_together(cli, platform):
    def export(name, rows, ids, workers):
        said = {w: {"colour": "xy"[k % 2], "size": "sl"[k % 2]} for k, w in enumerate(workers)}
        if platform == "mturk":
            records = [
                {"HITId": task, "WorkerId": w}
                | {f"Input.{key}": value for key, value in row.items()}
                | {f"Answer.{key}": value for key, value in own.items()}
                for task, row in zip(ids, rows, strict=True)
                for w, own in said.items()
            ]
            return pd.DataFrame(records).to_csv(name, index=False)
        marks = [
            {
                "completed_by": w,
                "result": [{"from_name": q, "value": {"choices": [v]}} for q, v in own.items()],
            }
            for w, own in said.items()
        ]
        tasks = [{"id": i, "data": r, "annotations": marks} for i, r in zip(ids, rows, strict=True)]
        Path(name).write_text(json.dumps(tasks))

    end = "csv" if platform == "mturk" else "json"
    export(f"a.{end}", [{"url": url} for url in "uuv"], [1, 2, 3], "ab")
    run = cli(f"relabel a.{end} --question all --budget 3 --as {platform} -o up.{end}")
    assert "forecast for 'colour'" in run.err
    rows = posted(f"up.{end}")
    assert sorted(row["url"] for row in rows) == ["u", "u", "v"]
    export(f"b.{end}", rows, [3, 1, 7], "cd")
    results = cf.aggregate([f"a.{end}", f"b.{end}"], question="all", keep="url", safe=0.8)
    assert results.tasks["n_answers"].to_pylist() == [4] * 6
    assert results.tasks["url"].to_pylist() == list("uuvuuv")
    assert "safe" in results.tasks.column_names
    assert results.summary()["questions"]["size"]["safe"] == 0.8
    assert set(results.forecast(5)["question"].to_pylist()) == {"colour", "size"}
    results.repost(f"again.{end}", 2, platform)
    assert len(posted(f"again.{end}")) == 2


def test_a_wildcard_keeps_no_answer_to_another_question():
    rows = [(t, w, f"u{t}", "xy"[t % 2 and w], "sl"[w]) for t in range(4) for w in (0, 1)]
    table = pd.DataFrame(rows, columns=["task", "worker", "url", "colour", "size"])
    for question in ("all", ["colour", "size"]):
        results = cf.aggregate(table, question=question, keep="*")
        assert "url" in results.relabel(3).column_names
        assert "colour" not in results.relabel(3).column_names


@pytest.mark.parametrize(
    "text",
    [
        "task,url,rater1,rater2\nt1,u1,x,y\nt2,u2,y,y",
        "task,url,worker1,label1,worker2,label2\nt1,u1,a,x,b,y\nt2,u2,b,y,c,y",
    ],
)
def test_no_answer_goes_back_to_the_workers(cli, text):
    Path("a.csv").write_text(text)
    cli("relabel a.csv --budget 2 --as mturk -o up.csv")
    assert list(rows_of("up.csv")[0]) == ["url", "crowdfuse_task"]


@pytest.mark.parametrize("form", ["table", "mturk", "labelstudio"])
@pytest.mark.parametrize(
    ("cell", "wanted"),
    [
        ("https://example.org/{}.png", 'href="https://example.org/1.png"'),
        ("<b> n {}", "&lt;b&gt; n 1"),
    ],
)
def test_the_report_shows_an_input_only_if_it_is_named(cli, form, cell, wanted):
    cells = [cell.format(t) for t in range(3)]
    said = {"a": "x", "b": "y"}
    name = "a.json" if form == "labelstudio" else "a.csv"
    if form == "labelstudio":
        project(name, [({"photo": own}, said) for own in cells])
    else:
        head = (
            "task,worker,photo,label" if form == "table" else "HITId,WorkerId,Input.photo,Answer.q"
        )
        rows = [f"t{t},{w},{own},{said[w]}" for t, own in enumerate(cells) for w in said]
        Path(name).write_text("\n".join([head, *rows]))
    for more in ("", "--keep *", "--keep photo"):
        cli(f"aggregate {name} -o l.csv --report r.html {more}")
        assert (wanted in Path("r.html").read_text()) == ("photo" in more)


def repost(source, platform="labelstudio", keep="*", **options):
    name = "up.csv" if platform == "mturk" else "up.json"
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        cf.aggregate(source, "auto", keep=keep, **options).repost(name, 9, platform)
    rows = [{k: v for k, v in row.items() if k != "crowdfuse_task"} for row in posted(name)]
    return rows, " ".join(str(own.message) for own in warned)


def disputed(**columns):
    """Three tasks, each with two answers. A column is a function of the task and the worker."""
    rows = [
        {"task": t, "worker": w, "label": "xy"[w == "b"]}
        | {name: cell(t, w) for name, cell in columns.items()}
        for t in range(3)
        for w in "ab"
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize("form", ["table", "a file each", "flat", "one answer each"])
def test_what_may_be_a_worker_s_own_is_not_posted(cli, form):
    table = disputed(
        text=lambda t, w: f"Text {t}",
        premise=lambda t, w: f"It rained on day {t}",
        comment=lambda t, w: "I think x" * (t == 0 and w == "a"),
        why=lambda t, w: f"Surely it is number {t}" * (w == "a"),
        text_mood=lambda t, w: ["good", "bad", "not sure"][t],
    )
    source, wanted = ["a.csv"], ["text", "premise"]
    if form == "flat":
        table = table.rename(columns={"task": "id", "worker": "annotator"}).assign(annotation_id=1)
    if form == "a file each":
        table[table.worker == "b"].to_csv("b.csv", index=False)
        source.append("b.csv")
    if form in ("a file each", "one answer each"):
        table = table[table.worker == "a"]
    table.to_csv("a.csv", index=False)
    rows, said = repost(source, label_col="label")
    assert list(rows[0]) == (["text"] if form == "one answer each" else wanted)
    assert "'text_mood'" in said
    assert "text_mood" in repost(source, keep="*,text_mood", label_col="label")[0][0]


def test_inputs_are_kept_where_a_line_holds_several_answers(cli):
    Path("a.csv").write_text(
        "id,text,q.responses,q.responses.users\n"
        + "".join(f"""{t},"a\nb","['x', 'y']","['u', 'v']"\n""" for t in range(2))
    )
    assert repost("a.csv")[0] == [{"id": str(t), "text": "a\nb"} for t in range(2)]


def test_a_comment_can_be_the_thing_to_judge(cli):
    assert repost(disputed(comment=lambda t, w: f"post {t}"))[0][0] == {"comment": "post 0"}


@pytest.mark.parametrize(
    "record",
    [
        lambda w, said: {
            "_input_hash": 1,
            "_annotator_id": w,
            "answer": "accept",
            "accept": [said],
        },
        lambda w, said: {"id": 1, "annotations": [{"user": w, "label": said}]},
        lambda w, said: {
            "id": 1,
            "fields": {},
            "responses": {"q": [{"user_id": w, "value": said}]},
        },
    ],
    ids=["prodigy", "doccano", "argilla"],
)
def test_a_record_is_posted_without_its_answers(cli, record):
    lines = (json.dumps(record(w, f"said-{w}") | {"text": "Hello"}) for w in "ab")
    Path("a.jsonl").write_text("\n".join(lines))
    (row,), _ = repost("a.jsonl")
    assert row["text"] == "Hello"
    assert "said-" not in str(row)


@pytest.mark.parametrize("platform", ["mturk", "labelstudio"])
def test_the_answer_key_is_not_posted(cli, platform):
    keys = dict.fromkeys(["gold_label", "isGold", "Ground Truth", "groundtruth"], "x")
    data = {"text": "t", "goldfish": "g", "meta": {"page": "i", "truth": "x"}}
    project("a.json", [(data | keys, {"a": "x", "b": "y"})], [1])
    Path("t.csv").write_text("task,shop,gold2\n1,s,x")
    rows, said = repost("a.json", platform, tasks="t.csv")
    meta = '{"page": "i"}' if platform == "mturk" else {"page": "i"}
    assert rows == [data | {"meta": meta, "shop": "s"}]
    assert "answer key 'gold2', 'gold_label'" in said


def test_texts_and_lists_go_back_as_they_were(cli):
    texts = ["@airline thanks a lot!", "=1+1", " -(sigh) "]
    batch("a.csv", [({"text": text}, {"a": "x", "b": "y"}) for text in texts])
    assert [row["text"] for row in repost("a.csv", "mturk")[0]] == texts
    table = disputed(text=lambda t, w: '{"a":1}', items=lambda t, w: '[{"id":"a"}]')
    table = table.rename(columns={"task": "id", "worker": "annotator"}).assign(annotation_id=1)
    table.to_csv("b.csv", index=False)
    assert repost("b.csv")[0][0] == {"text": '{"a":1}', "items": [{"id": "a"}]}


@pytest.mark.parametrize("keep", ["*", None])
def test_a_comparison_goes_back_in_the_project_s_own_fields(cli, keep):
    shown = [{"a": a, "b": b, "url": f"{a}{b}.png"} for a, b in ("yx", "zy", "xy")]
    project("a.json", [(data, {"p": "left", "q": "right"}) for data in shown])
    reading = {"kind": "pairs", "left_col": "a", "right_col": "b"}
    rows, _ = repost("a.json", keep=keep, **reading)
    assert sorted(rows, key=str) == [
        {k: own[k] for k in own if keep or k != "url"} for own in shown[:2]
    ]
    project("b.json", [(row, {"r": "left"}) for row in posted("up.json")])
    assert cf.read(["a.json", "b.json"], **reading).n_answers == 8


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("keep", ["*", ["*", "zz"]])
def test_a_key_is_known_by_its_cells(tmp_path, keep):
    rng, rows = np.random.default_rng(0), []
    for i in range(60):
        a, b, c = rng.choice(list("pqrstuvw"), 3, replace=False).tolist()
        true = (a, b)[i % 2]
        shown = {"text": f"item {i}", "first": a, "second": b, "other": c, "solution": f"x is {i}"}
        keys = {
            "zz": true.upper(),
            "gt": i % 2,
            "label": c,
            "meta": json.dumps({"y": true, "n": 1}),
        }
        rows.append((shown | keys, {"u": true, "v": true, "w": true if i % 3 else c}))
    batch(path := tmp_path / "a.csv", rows)
    cf.aggregate(path, keep=keep).repost(out := tmp_path / "next.csv", 60, "mturk")
    posts = pd.read_csv(out)
    assert set(posts) == {*shown, "meta", "crowdfuse_task", *keep[1:]}
    assert set(posts["meta"]) == {'{"n": 1}'}
