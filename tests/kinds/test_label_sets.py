"""What label sets get beside their labels: an account of each, lists, soft labels, a queue and agreement."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import crowdfuse as cf
from tests.designs.label_sets import answered, plain, themes, true_sets
from tests.helpers import ROOT, rows_of
from tests.large.same import assert_same_table

TICKETS = ROOT / "examples/tickets.csv"


def names(row):
    return [f"c{j:03}" for j in np.flatnonzero(row)]


def rows(table):
    return {row["label"]: row for row in table.to_pylist()}


@pytest.fixture(scope="module")
def job():
    """Worker 0 hardly sees label 0, worker 1 ticks label 1 at will, and label 2 is taken for label 3."""
    random = np.random.default_rng(0)
    job = answered(random, true_sets(random, 900, 6, 0.25), 0.92, 0.02, 5, 12, spread=0)
    votes, luck = job.votes.copy(), random.random(len(job.task))
    votes[(job.worker == 0) & (luck < 0.7), 0] = -1
    votes[(job.worker == 1) & (luck < 0.5), 1] = 1
    votes[job.truth[job.task, 2] & (luck < 0.15), 2:4] = -1, 1
    return job._replace(votes=votes)


@pytest.fixture(scope="module")
def result(job):
    return cf.aggregate(job.columns())


def test_each_label_names_its_planted_faults_and_no_others(result):
    found = {
        (label, column): str(row[column]).split(" ")[0]
        for label, row in rows(result.per_label).items()
        for column in ("mistaken_for", "missed_by", "over_ticked_by")
        if row[column]
    }
    assert found == {
        ("c000", "missed_by"): "0",
        ("c001", "over_ticked_by"): "1",
        ("c002", "mistaken_for"): "c003",
    }


def test_expected_and_measured_figures_are_near_the_true_ones():
    job = plain(3000, 4, np.array([0.4, 0.2, 0.1, 0.05]), hit=0.8, stray=0.06)(
        np.random.default_rng(0)
    )
    truth = {t: names(row) for t, row in enumerate(job.truth)}
    result = cf.aggregate(job.columns(), gold={t: truth[t] for t in range(1000)})
    blind = cf.aggregate(job.columns())
    true = rows(cf.evaluate(blind, truth, per_label=True)["per_label"])
    for label, row in rows(blind.per_label).items():
        measured = rows(result.per_label)[label]
        assert measured["n_gold"] == job.truth[:1000, int(label[1:])].sum()
        for name in ("precision", "recall"):
            assert row[name] == pytest.approx(true[label][name], abs=0.13)
            assert measured[f"measured_{name}"] == pytest.approx(true[label][name], abs=0.1)
    assert "n_gold" not in blind.per_label.column_names


def test_scores_by_label_are_those_of_scikit_learn(job, result, cli):
    metrics = pytest.importorskip("sklearn.metrics")
    result.write("l.csv")
    truth = {"task": range(900), "label": [names(row) for row in job.truth]}
    parquet.write_table(pa.table(truth), "t.parquet")
    cli("evaluate l.csv --truth t.parquet --per-label each.csv")
    chosen = result.proba[np.argsort(result.tasks["task"])] > 0.5
    expected = metrics.precision_recall_fscore_support(job.truth, chosen)
    found = rows_of("each.csv")
    assert list(found[0]) == ["label", "precision", "recall", "f1", "n_true"]
    np.testing.assert_allclose(
        [[float(x) for x in [*row.values()][1:]] for row in found], np.transpose(expected), 1e-5
    )


def test_single_labels_are_scored_by_class_too():
    labels = {"task": [1, 2, 3], "label": ["a", "a", "b"]}
    table = cf.evaluate(labels, {1: "a", 2: "c", 3: "b"}, per_label=True)["per_label"]
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        ("a", 0.5, 1, 2 / 3, 1),
        ("b", 1, 1, 1, 1),
        ("c", None, 0, 0, 1),
    ]


@pytest.mark.parametrize("worker", [None, 1])
def test_confusions_against_a_plain_count(job, result, worker):
    final, expected = result.proba[np.argsort(result.tasks["task"])] > 0.5, np.zeros((7, 7), int)
    for task, who, votes in zip(job.task, job.worker, job.votes > 0, strict=True):
        if worker in (None, who):
            missed, stray = (
                np.flatnonzero(final[task] & ~votes),
                np.flatnonzero(votes & ~final[task]),
            )
            expected[np.ix_(missed if len(missed) else [6], stray if len(stray) else [6])] += 1
            expected[range(6), range(6)] += final[task] & votes
    expected[6, 6] = 0
    table = result.confusion(worker)
    assert (table.column_names[-1], table["final_label"][-1].as_py()) == ("(none)", None)
    np.testing.assert_array_equal(np.transpose(table.columns[1:]), expected)


def test_correlations_are_those_of_the_final_labels_and_near_the_true_ones():
    job = themes(1500)(np.random.default_rng(0))
    result = cf.aggregate(job.columns(), "mljmf")
    table = np.transpose(result.label_correlation.columns[1:])
    np.testing.assert_allclose(table, np.corrcoef(result.proba.T > 0.5), atol=1e-9)
    np.testing.assert_allclose(table, result.estimator.label_correlation_)
    np.testing.assert_allclose(table, np.corrcoef(job.truth.T), atol=0.1)


def test_a_label_that_never_varies_has_no_correlation():
    table = {"task": [1, 2, 3], "worker": ["a"] * 3, "label": ["x|y", "x", "x|y"]}
    with pytest.warns(cf.InputWarning, match="one worker"):
        found = cf.aggregate(table).label_correlation.to_pydict()
    assert found == {"label": ["x", "y"], "x": [None, None], "y": [None, pytest.approx(1)]}


def test_soft_labels_predict_another_worker_better_than_the_plain_shares(job):
    last = np.append(job.task[1:] != job.task[:-1], True)
    early = job.where(~last & (np.arange(len(last)) % 5 < 2))
    soft = cf.aggregate(early.columns()).soft.sort_by("task")
    shares = (early.votes > 0).reshape(900, 2, 6).mean(axis=1)
    errors = [
        ((p - (job.votes[last] > 0)) ** 2).mean() for p in (np.transpose(soft.columns[1:]), shares)
    ]
    assert errors[0] < 0.99 * errors[1]


def test_sets_are_lists_wherever_a_list_can_be_held(cli):
    result = cf.aggregate(TICKETS)
    sets = list(result.labels.values())
    assert max(map(len, sets)) > 1
    assert result.tasks["label"].to_pylist() == [*map(list, result.to_pandas()["label"])] == sets
    assert result.to_arrow(label_sep=";")["label"].to_pylist() == [";".join(own) for own in sets]
    for ending in ("parquet", "jsonl", "csv"):
        cli(["aggregate", TICKETS, "-o", f"l.{ending}", "--export", "e.jsonl"])
        assert cf.evaluate(f"l.{ending}", result.labels)["accuracy"] == 1
    assert parquet.read_table("l.parquet")["label"].to_pylist() == sets
    assert [row["label"] for row in rows_of("l.csv")] == ["|".join(own) for own in sets]
    lines, exported = (
        [*map(json.loads, Path(name).read_text().splitlines())] for name in ("l.jsonl", "e.jsonl")
    )
    assert [line["label"] for line in lines] == [line["labels"] for line in exported] == sets
    assert {(line["task"], line["text"]) for line in exported} == {
        (r["task"], r["text"]) for r in rows_of(TICKETS)
    }


def test_a_label_called_task_has_a_column_of_its_own(cli):
    Path("a.csv").write_text("task,worker,label\n1,a,task|x\n1,b,task\n2,a,x\n2,b,x")
    cli("aggregate a.csv -o l.csv --soft s.parquet --proba p.parquet")
    assert parquet.read_schema("s.parquet").names == ["task", "task_", "x"]
    assert cf.evaluate("l.csv", {"1": ["task"]}, proba="p.parquet")["top_k_accuracy"] == 1


def test_the_queue_and_a_reposted_batch_name_the_labels_in_doubt(cli):
    result = cf.aggregate(TICKETS)
    chances = dict(zip(result.labels, result.proba, strict=True))
    queue = result.relabel(10).to_pylist()
    for row in queue:
        doubt = np.minimum(chances[row["task"]], 1 - chances[row["task"]])
        assert row["in_doubt"].split("|") == [
            *np.array(result.classes)[doubt >= min(0.1, doubt.max())]
        ]
    cli(["relabel", TICKETS, "--budget", "10", "--as", "mturk", "-o", "batch.csv"])
    assert [row["in_doubt"] for row in rows_of("batch.csv")] == [row["in_doubt"] for row in queue]


def test_the_forecast_is_near_what_the_answers_then_bring():
    job = plain(1000, 5, hit=0.85, stray=0.05, size=4)(np.random.default_rng(0))
    is_extra = np.arange(len(job.task)) % 4 == 3
    before = cf.aggregate(job.where(~is_extra).columns())
    now, later = before.forecast(200)["error"].to_pylist()
    bought = np.isin(job.task, before.relabel(200)["task"])
    after = cf.aggregate(job.where(~is_extra | bought).columns()).forecast(1)["error"][0].as_py()
    assert now == pytest.approx(1 - np.mean(before.tasks["confidence"]))
    assert now - later == pytest.approx(now - after, rel=0.5)


def test_the_summary_and_the_report_count_decisions(result, tmp_path):
    summary, p = result.summary(), result.proba
    assert [*summary["decisions"].values()] == [
        own.sum() for own in (p >= 0.9, p > 0.5, p <= 0.1, p <= 0.5)
    ]
    assert summary["per_label"] == result.per_label.to_pylist()
    result.report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert page.index("Sure decisions") < page.index("c002") < page.index("What to do next")


def test_masi_alpha_is_that_of_nltk(job):
    metrics = pytest.importorskip("nltk.metrics")
    filled = job.where(
        (job.votes > 0).any(axis=1) & (job.task < 150)
    )  # nltk cannot compare two empty sets
    sets = map(frozenset, map(names, filled.votes > 0))
    task = metrics.AnnotationTask(
        [*zip(filled.worker, filled.task, sets, strict=True)], metrics.masi_distance
    )
    assert cf.agreement(filled.columns()).masi_alpha == pytest.approx(task.alpha(), abs=1e-9)


def test_the_table_of_pairs_against_a_plain_count(job):
    said = {(w, t): frozenset(names(v > 0)) for t, w, v in zip(*job[:3], strict=True)}
    table = cf.agreement(job.columns(), pairs=True).pairs.to_pylist()
    assert {frozenset([row["worker_a"], row["worker_b"]]) for row in table} == {
        *map(frozenset, combinations(range(12), 2))
    }
    for row in table:
        both = [
            (said[row["worker_a"], t], said[row["worker_b"], t])
            for t in range(900)
            if {(row["worker_a"], t), (row["worker_b"], t)} <= said.keys()
        ]
        f1 = 2 * sum(len(a & b) for a, b in both) / sum(len(a) + len(b) for a, b in both)
        assert [row["n_tasks"], row["raw"], row["f1"]] == pytest.approx(
            [len(both), np.mean([a == b for a, b in both]), f1]
        )


@pytest.mark.once
def test_scratch_files_give_the_same_tables(monkeypatch, tmp_path):
    monkeypatch.setattr("crowdfuse._read.assemble.LEAST_ROWS", 500)
    job = themes()(np.random.default_rng(0))
    gold = {t: names(job.truth[t]) for t in range(0, 600, 9)}
    parts, whole = (cf.aggregate(job.columns(), gold=gold, memory=own) for own in ("300kB", None))
    assert len(parts.answers._parts) > 2
    assert "go together" in parts.description
    for name in ("tasks", "per_label", "soft", "label_correlation"):
        assert_same_table(getattr(parts, name), getattr(whole, name))
    assert parts.confusion().equals(whole.confusion())
    for name, result in {"a": parts, "b": whole}.items():
        result.export(tmp_path / f"{name}.jsonl")
    assert (tmp_path / "a.jsonl").read_text() == (tmp_path / "b.jsonl").read_text()
