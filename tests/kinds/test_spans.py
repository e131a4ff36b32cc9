"""Spans: offsets, overlaps, the model's edge cases and the export."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import crowdfuse as cf
from crowdfuse._core.crowd import Values
from crowdfuse._kinds.spans.fit import shared_characters, shared_spans
from tests.helpers import column
from tests.large.conftest import *  # noqa: F403  (small parts)
from tests.large.same import assert_same_table

COLUMNS = ("task", "worker", "start", "end", "label")


def unanimous(spans, workers="abc"):
    """`spans` is a list of (start, end, label) for each task."""
    rows = [
        (task, w, *span)
        for task, own in spans.items()
        for w in workers
        for span in own or [(None, None, None)]
    ]
    return pa.Table.from_pylist([dict(zip(COLUMNS, row, strict=True)) for row in rows])


def found(answers, **options):
    labels = cf.aggregate(answers, kind="spans", **options).labels
    return {t: [(s["start"], s["end"], s.get("label")) for s in own] for t, own in labels.items()}


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


@pytest.fixture(scope="module")
def job():
    return cf.simulate.span_crowd(120, 12, spammers=0.2)


def test_overlaps_match_sets():
    random = np.random.default_rng(0)

    def drawn():
        rows = random.integers([0, 1, -1], [6, 4, 1], (random.integers(5), 3)).tolist()
        return sorted({(start, start + length, label) for start, length, label in rows})

    def values(lists):
        flat = np.array([span for own in lists for span in own]).T
        return Values(dict(zip(COLUMNS[2:], flat, strict=True)), np.cumsum([0, *map(len, lists)]))

    def characters(spans):
        return {(i, label) for start, end, label in spans for i in range(start, end)}

    a, b = ([drawn() for _ in range(200)] for _ in "ab")
    for overlap, items in ((shared_spans, set), (shared_characters, characters)):
        pairs = zip(map(items, a), map(items, b), strict=True)
        expected = [[len(x & y), len(x), len(y)] for x, y in pairs]
        assert (
            overlap(values(a), np.arange(len(a)), values(b), np.arange(len(b))).T.tolist()
            == expected
        )


@pytest.mark.parametrize("workers", ["a", "ab", "abc"])
@pytest.mark.parametrize("with_text", [True, False])
@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("Ann met Bo", [(0, 3, "PER"), (8, 10, "PER")]),
        ("Ann met Bo", [(0, 3, None), (4, 7, None)]),
        ("Ann met Bo", []),
        ("Bank of New York", [(0, 16, "ORG"), (8, 16, "LOC")]),
        ("Bank of New York", [(0, 11, "ORG"), (8, 16, "ORG")]),
        ("Bank of New York", [(0, 16, "A"), (0, 16, "B")]),
        ("👩‍🔬 Zoë 🎉 in Köln", [(4, 7, "PER"), (8, 9, "EMOJI"), (13, 17, "LOC")]),
        ("我在北京上海", [(2, 4, "LOC"), (4, 6, "LOC")]),
        ("  \n Ann met Bo ", [(4, 7, "PER"), (12, 14, "PER")]),
        ("unhappy", [(0, 2, "NOT")]),
    ],
)
def test_what_everyone_marked_comes_back(text, spans, with_text, workers):
    tasks = {"t": text} if with_text else None
    assert found(unanimous({"t": spans}, workers), tasks=tasks) == {"t": spans}


def test_a_lone_answer_is_kept(job):
    table = job.answers.to_arrow()
    lone = unanimous({"lone": [(0, 5, "c0"), (12, 17, "c1")]}, ["new"]).cast(table.schema)
    texts = column(job.tasks, "text") | {"lone": "word1 word2 word3"}
    result = found(pa.concat_tables([table, lone]), tasks=texts)
    assert result["lone"] == [(0, 5, "c0"), (12, 17, "c1")]


def test_spaces_at_the_edges_are_dropped():
    answers = pa.concat_tables(
        unanimous({"t": [(start, end, "PER")]}, w)
        for w, start, end in [("a", 3, 8), ("b", 4, 8), ("c", 4, 7)]
    )
    assert found(answers, tasks={"t": "Ask Ann now"}) == {"t": [(4, 7, "PER")]}


@pytest.mark.parametrize("own_text", [True, False])
def test_texts_in_files_keep_every_character(tmp_path, own_text):
    text, answers, tasks = " \r\nAnn\r\nmet 🎉 Bo ", tmp_path / "a.csv", tmp_path / "t.csv"
    rows = "".join(f't,{w},{s},PER,"{text}"\r\n' for w in "ab" for s in ("3,6", "14,16"))
    answers.write_bytes(f"task,worker,start,end,label,text\r\n{rows}".encode())
    tasks.write_bytes(f'task,text\r\nt,"{text}"\r\n'.encode())
    cf.aggregate(answers, tasks=None if own_text else tasks).export(tmp_path / "out.jsonl")
    (line,) = lines_of(tmp_path / "out.jsonl")
    assert line["text"] == text
    assert [text[s["start"] : s["end"]] for s in line["spans"]] == ["Ann", "Bo"]


@pytest.mark.parametrize("name", ["label", "entity", "entity_type", "type", "tag"])
def test_names_of_the_label_column(name):
    answers = unanimous({"t": [(0, 3, "PER")]}).rename_columns([*COLUMNS[:4], name])
    assert found(answers) == {"t": [(0, 3, "PER")]}


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ((3, 3, "A"), "end after its start"),
        ((-1, 3, "A"), "before 0"),
        ((0.5, 3, "A"), "whole numbers"),
        ((0, None, "A"), "end of a span is missing"),
        ((0, 9, "A"), "task 't': a span ends at 9, but the text has 7 characters"),
    ],
)
def test_bad_offsets(span, cause):
    with pytest.raises(cf.InputError, match=cause):
        found(unanimous({"t": [span]}), tasks={"t": "Ann met"})


def test_offsets_in_utf16_are_refused():
    spans = {f"t{i}": [(3, 6, "PER")] for i in range(3)}
    texts = dict.fromkeys(spans, "🎉 Ann won again")
    with pytest.raises(cf.InputError, match="UTF-16"):
        found(unanimous(spans), tasks=texts)


def test_shifted_texts_are_warned_of(job):
    texts = {task: f"A {text}" for task, text in column(job.tasks, "text").items()}
    with pytest.warns(cf.InputWarning, match="within a word"):
        cf.aggregate(job.answers, tasks=texts)


def test_deep_nesting_and_many_labels():
    nested = [(0, end, "A") for end in range(1, 30)]
    many = [(i, i + 1, f"c{i}") for i in range(300)]
    assert found(unanimous({"t": nested, "u": many})) == {"t": nested, "u": many}


def test_of_three_differing_edges_the_middle_one_is_kept():
    answers = pa.concat_tables(
        unanimous({"t": [(0, end, "A")]}, w) for w, end in [("a", 30), ("b", 10), ("c", 20)]
    )
    assert found(answers) == {"t": [(0, 20, "A")]}


def test_in_a_pilot_by_two_what_one_overlooked_is_kept():
    spans = {f"t{i}": [(0, 3, "PER"), (8, 10, f"c{i % 5}")] for i in range(25)}
    fewer = {task: own[: 1 + (i % 4 > 0)] for i, (task, own) in enumerate(spans.items())}
    assert found(pa.concat_tables([unanimous(spans, "a"), unanimous(fewer, "b")])) == spans


def test_the_model_beats_the_closest_answer(job):
    table = cf.compare(job.answers, truth=job.truth, tasks=job.tasks, n_resamples=5)
    auto, closest = table.to_pylist()
    assert auto["span_f1"] > max(0.9, closest["span_f1"])
    assert 0 < auto["same_as_closest"] < 1


def test_gold_with_a_new_label_or_nothing():
    answers = unanimous({t: [(0, 3, "PER")] for t in "tuvwxyz"})
    gold = unanimous({"t": [(4, 7, "NEW")], "u": []}, "g").drop_columns("worker")
    with pytest.warns(cf.InputWarning, match="same labels and offsets"):
        result = found(answers, gold=gold)
    assert [result[t] for t in "tu"] == [[(4, 7, "NEW")], []]


def test_scratch_files_use_the_text(job, tmp_path):
    path = tmp_path / "a.parquet"
    job.answers.to_arrow().to_pandas().to_parquet(path)
    whole, parts = (cf.aggregate(path, tasks=job.tasks, memory=m) for m in (None, "100kB"))
    assert len(parts.answers._parts) > 1
    assert_same_table(parts.tasks, whole.tasks, 1e-6)
    whole.export(tmp_path / "whole.jsonl")
    parts.export(tmp_path / "parts.jsonl")
    assert lines_of(tmp_path / "parts.jsonl") == lines_of(tmp_path / "whole.jsonl")


def test_scratch_files_keep_the_answers_own_text(job, tmp_path):
    path, tasks = tmp_path / "a.parquet", job.tasks.to_pandas()
    job.answers.to_arrow().to_pandas().merge(tasks, on="task").to_parquet(path)
    size = job.tasks["text"].nbytes
    assert_same_table(cf.aggregate(path, memory=20 * size).tasks, cf.aggregate(path).tasks, 1e-6)
    with pytest.warns(cf.InputWarning, match="held whole, and may take 1 MB beyond"):
        assert_same_table(cf.aggregate(path, memory=2 * size).tasks, cf.aggregate(path).tasks, 1e-6)


def test_the_export_tags_the_outer_span(tmp_path):
    answers = unanimous({"t": [(2, 18, "ORG"), (10, 18, "LOC")], "u": []})
    result = cf.aggregate(answers, kind="spans", tasks={"t": "🎉 Bank of New York!", "u": "Hi"})
    with pytest.warns(cf.InputWarning, match="lacks 1 span"):
        result.export(tmp_path / "train.jsonl")
    t, u = lines_of(tmp_path / "train.jsonl")
    assert t["tokens"] == ["🎉", "Bank", "of", "New", "York", "!"]
    assert t["ner_tags"] == ["O", "B-ORG", "I-ORG", "I-ORG", "I-ORG", "O"]
    assert (len(t["spans"]), u["spans"], u["ner_tags"]) == (2, [], ["O"])


def test_what_cannot_be_exported(job, tmp_path):
    for answers, cause in (
        (job.answers, "--tasks"),
        (cf.simulate.crowd(20).answers, "needs label sets, spans"),
    ):
        with pytest.raises(cf.InputError, match=cause):
            cf.aggregate(answers).export(tmp_path / "train.jsonl")
    assert not list(tmp_path.iterdir())


def test_the_report_marks_differences(tmp_path):
    both, other = [(0, 3, "X"), (4, 7, "X")], [(8, 10, "X")]
    answers = pa.concat_tables(
        [unanimous({"t": both}, "ab"), unanimous({"t": both[:1] + other}, "d")]
    )
    cf.aggregate(answers, kind="spans", tasks={"t": "Ann <b> Bo"}).report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert '<mark class="agrees">Ann</mark>' in page
    assert '<mark class="missed">&lt;b&gt;</mark>' in page
    assert "<mark>Bo</mark>" in page


def test_from_a_browser_tool_to_training_lines(tmp_path):
    value = {"start": 4, "end": 7, "text": "Ann", "labels": ["PER"]}  # in UTF-16 units
    mark = {"from_name": "ner", "to_name": "text", "type": "labels", "value": value}
    said = [{"completed_by": w, "result": [mark] * (w < 4)} for w in range(1, 5)]
    path = tmp_path / "export.json"
    path.write_text(json.dumps([{"id": 1, "data": {"text": " 🎉 Ann won"}, "annotations": said}]))
    cf.aggregate(path).export(tmp_path / "train.jsonl")
    (line,) = lines_of(tmp_path / "train.jsonl")
    assert line["spans"] == [{"start": 3, "end": 6, "label": "PER"}]
    assert line["ner_tags"] == ["O", "B-PER", "O"]
