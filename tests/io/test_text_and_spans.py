"""Text answers and spans, straight from the platforms' exports."""

import csv
import io
import json

import pytest

import crowdfuse as cf

pytestmark = pytest.mark.once
TEXT = "😀😀 Zoë met 𠮷田 in Oslo today"
SPANS = [(3, 6, "PER"), (11, 13, "PER"), (17, 21, "LOC")]
SAID = ["one,two | [three]", "one,two | [three]", '["one", "too"]']


def lines(records):
    return "\n".join(map(json.dumps, records))


def table(records, delimiter=","):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(records[0]), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    for record in records:
        writer.writerow(
            {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in record.items()}
        )
    return out.getvalue()


def read(files, folder, **options):
    files = {"export.txt": files} if isinstance(files, str) else files
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")
    return cf.read([folder / name for name in files], **options)


def rows(answers, *names):
    return [tuple(row[name] for name in names) for row in answers.to_arrow().to_pylist()]


def studio(results, field="review", **more):
    marks = [
        {"completed_by": w, "result": [{"from_name": q, "value": v} for q, v in own], **more}
        for w, own in enumerate(results, 1)
    ]
    return json.dumps([{"id": 1, "data": {"url": "a b", field: TEXT}, "annotations": marks}])


def flat(values):
    return [
        {"review": TEXT, "id": 1, "q": value, "annotator": w, "annotation_id": w}
        for w, value in enumerate(values, 1)
    ]


def prodigy(view, answers):
    common = {"text": TEXT, "_input_hash": 1, "_view_id": view, "answer": "accept"}
    return lines({**common, "_annotator_id": f"w{w}", **own} for w, own in enumerate(answers))


def doccano(values):
    return {
        f"w{w}.jsonl": lines([{"id": 1, "text": TEXT, "label": value, "Comments": []}])
        for w, value in enumerate(values)
    }


def argilla(values):
    given = [{"user_id": f"w{w}", "value": value} for w, value in enumerate(values)]
    return lines([{"id": "r" * 36, "fields": {"review": TEXT}, "responses": {"q": given}}])


def mturk(name, values):
    common = {"HITId": "H" * 30, "Input.review": TEXT}
    return table([{**common, "WorkerId": f"w{w}", name: v} for w, v in enumerate(values)])


def sagemaker(forms):
    given = [
        {"workerId": f"w{w}", "annotationData": {"content": json.dumps({"q": form})}}
        for w, form in enumerate(forms)
    ]
    return lines([{"datasetObjectId": "0", "dataObject": {"content": TEXT}, "annotations": given}])


def toloka(values):
    common = {"INPUT:review": TEXT, "ASSIGNMENT:task_id": "t"}
    records = [
        {**common, "OUTPUT:q": v, "ASSIGNMENT:worker_id": f"w{w}"} for w, v in enumerate(values)
    ]
    return table(records, "\t")


def zooniverse(kind, values):
    common = {"subject_ids": 1, "subject_data": {"1": {"text": TEXT}}}
    steps = [[{"task": "T0", "taskType": kind, "value": value}] for value in values]
    return table(
        [
            {"classification_id": w, "user_name": f"w{w}", "annotations": own, **common}
            for w, own in enumerate(steps)
        ]
    )


def span_exports(encoding, width):
    """Two workers mark SPANS, and a third marks nothing."""

    def at(i):
        return len(TEXT[:i].encode(encoding)) // width

    def made(shape):
        return [[shape(at(a), at(b), label, TEXT[a:b]) for a, b, label in SPANS]] * 2 + [[]]

    quoted = made(lambda a, b, label, text: {"start": a, "end": b, "labels": [label], "text": text})
    plain = made(lambda a, b, label, _: {"start": a, "end": b, "label": label})
    amazon = made(lambda a, b, label, _: {"startOffset": a, "endOffset": b, "label": label})
    lit = made(
        lambda a, b, x, text: {"start": a, "end": b, "labelInformation": {"label": x}, "text": text}
    )
    return {
        "studio": studio([[("q", span) for span in own] for own in quoted]),
        "studio min": json.dumps(flat([own or None for own in quoted])),
        "studio csv": table(flat([own or "" for own in quoted])),
        "prodigy": prodigy("ner_manual", [{"spans": own} for own in plain]),
        "prodigy blocks": prodigy("blocks", [{"spans": own} if own else {} for own in plain]),
        "doccano": doccano(made(lambda *span: span[:3])),
        "argilla": argilla(plain),
        "mturk": mturk("Answer.q.entities", amazon),
        "mturk form": mturk("Answer.taskAnswers", [[{"q": {"entities": own}}] for own in amazon]),
        "sagemaker": sagemaker([{"entities": own} for own in amazon]),
        "toloka": toloka(made(lambda a, b, x, _: {"offset": a, "length": b - a, "label": x})),
        "zooniverse": zooniverse("highlighter", lit),
    }


@pytest.mark.parametrize("unit", [("utf-16-le", 2), ("utf-32-le", 4)], ids=["utf16", "points"])
@pytest.mark.parametrize("name", span_exports("utf-32-le", 4))
def test_spans_come_in_code_points_with_their_text(name, unit, tmp_path):
    kind = "spans" if unit[1] == 2 else None  # naming it changes nothing
    answers = read(span_exports(*unit)[name], tmp_path, kind=kind)
    nothing = [] if name == "doccano" else [(None, None, None)]
    assert rows(answers, "start", "end", "label") == SPANS * 2 + nothing
    assert answers._crowd.side.text.to_pylist() == [TEXT]


TYPED = {
    "studio": studio([[("q", {"text": [said]})] for said in SAID]),
    "prodigy": prodigy("text_input", [{"user_input": said} for said in SAID]),
    "zooniverse": zooniverse("text", SAID),
}
UNTYPED = {
    "studio min": json.dumps(flat(SAID)),
    "studio csv": table(flat(SAID)),
    "prodigy transcript": prodigy("blocks", [{"transcript": said} for said in SAID]),
    "doccano": doccano([[said] for said in SAID]),
    "argilla": argilla(SAID),
    "mturk": mturk("Answer.q", SAID),
    "mturk form": mturk("Answer.taskAnswers", [[{"q": said}] for said in SAID]),
    "sagemaker": sagemaker(SAID),
    "toloka": toloka(SAID),
}


@pytest.mark.parametrize("name", TYPED | UNTYPED)
def test_text_is_never_split(name, tmp_path):
    options = {} if name in TYPED else {"kind": "text"}
    answers = read((TYPED | UNTYPED)[name], tmp_path, **options)
    found = [list(row.values())[2] for row in answers.to_arrow().to_pylist()]
    n = 2 if name in ("studio min", "studio csv") else 3  # there, a JSON list is several texts
    assert (answers.kind, found[:n]) == ("text", SAID[:n])


def test_a_class_question_comes_before_a_comment_and_broken_spans(tmp_path):
    own = [("c", {"choices": ["x"]}), ("note", {"text": ["hm"]}), ("s", {"start": -1, "end": 2})]
    export = studio([own, own])
    assert rows(read(export, tmp_path), "label") == [("x",)] * 2
    assert read(export, tmp_path, kind="text").n_answers == 2
    with pytest.raises(cf.InputError, match="no range of characters"):
        read(export, tmp_path, question="s")


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        ({"start": 3, "end": 6, "text": "Max"}, {}, "line 1: .*quotes 'Max', but .* 'Zoë'"),
        ({"start": 3, "end": 99}, {}, "ends after the task's text"),
        ({"start": 0.5, "end": 2, "channel": 0}, {}, "spans of audio"),
        ({"start": 3, "end": 6}, {"kind": "label"}, "are spans"),
        ({"choices": ["x"]}, {"kind": "spans"}, "no spans among"),
    ],
)
def test_spans_that_fit_nothing_are_refused(value, options, message, tmp_path):
    with pytest.raises(cf.InputError, match=message):
        read(studio([[("q", value)]] * 2, "text"), tmp_path, **options)


@pytest.mark.parametrize(
    "export", [TYPED["studio"], span_exports("utf-16-le", 2)["studio"]], ids=["text", "spans"]
)
def test_ground_truth_is_gold_and_a_skip_is_no_answer(export, tmp_path):
    (task,) = json.loads(export)
    task["annotations"][0]["ground_truth"] = True
    task["annotations"][2]["was_cancelled"] = True
    answers = read(json.dumps([task]), tmp_path)
    assert (answers.n_answers, answers._crowd.n_gold) == (2, 1)


def test_pairwise_choices_as_classes_point_to_rank(tmp_path):
    export = studio([[("q", {"selected": "left"})]] * 2)
    with pytest.warns(UserWarning, match="crowdfuse rank"):
        assert rows(read(export, tmp_path), "label") == [("left",)] * 2
    assert read(export, tmp_path, kind="label").n_answers == 2


@pytest.mark.parametrize(
    ("text", "given", "words"),
    [
        ("👩‍🚒 Zoe\u0301 met Bo", [(2, 5), (10, 12)], ["Zoe\u0301", "Bo"]),  # grapheme clusters
        ("😀 Al met Bo today", [(3, 5), (10, 12)], ["Al", "Bo"]),
        ("😀 Al met Bo today", [(2, 4), (9, 11)], ["Al", "Bo"]),
        ("😀我在北京工作", [(4, 6)], ["北京"]),  # no spaces to go by, so the platform's own unit
    ],
)
def test_the_words_settle_the_unit(text, given, words, tmp_path):
    record = {"id": 1, "text": text, "label": [[*span, "X"] for span in given], "Comments": []}
    answers = read({f"{w}.jsonl": lines([record]) for w in "ab"}, tmp_path)
    assert [text[a:b] for a, b in rows(answers, "start", "end")] == words * 2


def test_one_answer_that_fits_another_unit_by_chance_follows_the_rest(tmp_path):
    spans = [[(5, 3)], [(5, 3), (20, 4)], [(17, 4)]]  # in code points, the last would be "Oslo"
    given = [[{"offset": a, "length": n, "label": "X"} for a, n in own] for own in spans]
    assert rows(read(toloka(given), tmp_path), "start", "end")[-1] == (14, 18)


def test_the_marked_field_is_the_one_whose_words_fit(tmp_path):
    (record,) = map(json.loads, argilla([[{"start": 3, "end": 6, "label": "X"}]] * 2).split("\n"))
    record["fields"]["text"] = "Instructions for everyone"
    assert read(lines([record]), tmp_path)._crowd.side.text.to_pylist() == [TEXT]


def test_quotes_show_a_line_break_counted_once_and_an_included_end(tmp_path):
    (task,) = json.loads(studio([[("q", {"start": 4, "end": 8, "text": "Oslo"})]] * 2))
    task["data"]["review"] = "a\r\nb\r\nOslo"
    assert rows(read(json.dumps([task]), tmp_path), "start", "end") == [(6, 10)] * 2
    span = {"start": 3, "end": 5, "text": "Zoë", "labelInformation": {"label": "X"}}
    answers = read(zooniverse("highlighter", [[span]] * 2), tmp_path)
    assert rows(answers, "start", "end") == [(3, 6)] * 2


def test_prodigy_blocks_with_a_reject_are_votes_beside_a_comment(tmp_path):
    export = prodigy("blocks", [{"user_input": "hm"}, {}, {"user_input": "no", "answer": "reject"}])
    with pytest.warns(UserWarning, match="--kind text"):
        assert rows(read(export, tmp_path), "label") == [("accept",), ("accept",), ("reject",)]
    assert rows(read(export, tmp_path, kind="text"), "label") == [("hm",), ("",)]
