"""Comparisons in their usual forms, and the intervals on what they give."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import crowdfuse as cf
from bench.ranking import METHODS, coverage, duels

pytestmark = pytest.mark.once

PLAIN = "left,right,label\nx,y,x\nz,y,y\nx,z,x\nx,y,y\n"


def ranked(cli, text, flags="", name="c.csv"):
    Path(name).write_text(text, encoding="utf-8")
    cli(f"rank {name} -o r.csv {flags}")
    return pd.read_csv("r.csv", index_col="item")


def scores(ranking):
    return ranking.items.sort_by("item")["score"].to_numpy()


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("task,model_a,model_b,winner\n1,x,y,model_a\n2,z,y,model_b\n3,x,z,a\n4,x,y,b\n", ""),
        ("prompt,chosen,rejected\np,x,y\np,y,z\np,x,z\np,y,x\n", ""),
        (
            "p;q;r\nx;y;Left\nz;y;right\nx;z;x\nx;y;B\nx;y;?\n",
            "--left-col p --right-col q --label-col r --missing ?",
        ),
        ("left,right,winner\nx,y,1\nz,y,2\nx,z,1\nx,y,2\n", "--map m.csv"),
    ],
)
def test_every_form_gives_one_ranking(cli, text, flags):
    Path("m.csv").write_text("from,to\n1,left\n2,right\n", encoding="utf-8")
    pd.testing.assert_frame_equal(ranked(cli, text, flags), ranked(cli, PLAIN), atol=1e-5)


def test_label_studio(cli):
    def task(i, a, b, side):
        result = [{"from_name": "pw", "type": "pairwise", "value": {"selected": side}}]
        marks = [{"completed_by": 1, "result": result}, {"completed_by": 2, "result": []}]
        return {"id": i, "data": {"one": a, "two": b}, "annotations": marks}

    rows = ("x", "y", "left"), ("z", "y", "right"), ("x", "z", "left"), ("x", "y", "right")
    text = json.dumps([task(i, *row) for i, row in enumerate(rows)])
    found = ranked(cli, text, "--left-col one --right-col two", "c.json")
    pd.testing.assert_frame_equal(found, ranked(cli, PLAIN), atol=1e-5)
    assert "--left-col" in cli("rank c.json", status=2).err


def test_a_side_that_is_also_an_item_is_refused():
    with pytest.raises(cf.InputError, match="a side or an item"):
        cf.BradleyTerry().fit({"left": ["B", "B"], "right": ["A", "C"], "winner": ["A", "A"]})


def test_scores_match_choix_and_with_ties_evalica():
    choix, evalica = pytest.importorskip("choix"), pytest.importorskip("evalica")
    table, model = duels(0, 6, 400)[1], cf.BradleyTerry(smoothing=0, tol=1e-10)
    left, right, label = table["left"], table["right"], table["label"]
    theirs = choix.ilsr_pairwise(6, list(zip(label, left + right - label, strict=True)))
    np.testing.assert_allclose(scores(model.fit(table).result_), theirs, atol=1e-6)
    table["label"] = np.where(np.arange(400) % 4, np.where(label == left, "a", "b"), "tie")
    sides = {"a": evalica.Winner.X, "b": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    found = evalica.bradley_terry(list(left), list(right), [sides[w] for w in table["label"]])
    theirs = np.log(found.scores.sort_index().to_numpy())
    np.testing.assert_allclose(scores(model.fit(table).result_), theirs - theirs.mean(), atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_two_ties_are_a_win_and_a_loss(method):
    table = pd.DataFrame(duels(1, 5, 600, 2)[1]).astype(str)
    more = table[:100]
    tied = pd.concat([table, more.assign(label="tie"), more.assign(label="tie (bothbad)")])
    split = pd.concat([table, more.assign(label="left"), more.assign(label="right")])
    found, expected = (scores(method().fit(own).result_) for own in (tied, split))
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_ties_survive_conversion(cli):
    expected = ranked(cli, PLAIN + "x,z,draw\n")
    cli("convert c.csv -o d.csv")
    found = ranked(cli, Path("d.csv").read_text(encoding="utf-8"))
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_intervals_cover(method):
    assert coverage(method, 10, 1000, 20).min() > (0.78 if method is cf.NoisyBradleyTerry else 0.84)


def test_two_items_have_the_binomial_interval():
    table = {"left": ["x"] * 100, "right": ["y"] * 100, "label": ["x"] * 80 + ["y"] * 20}
    ranking = cf.BradleyTerry(smoothing=0).fit(table).result_
    best, elo = (ranking.intervals(elo=elo).to_pylist()[0] for elo in (False, True))
    assert best["high"] - best["score"] == pytest.approx(1.645 * (1 / 16) ** 0.5 / 2, abs=1e-3)
    assert (best["rank"], best["rank_low"], best["rank_high"]) == (1, 1, 1)
    assert elo["score"] == pytest.approx(1000 + 200 * np.log10(4), abs=0.01)


def test_a_preference_for_a_side():
    judges = cf.BradleyTerry().fit(duels(0, 10, 8000, lean=1.5)[1]).result_.judges()
    found = judges.sort_by("worker")["left_preference"].to_numpy()
    np.testing.assert_allclose(found, [expit(1.5), *[0.5] * 7], atol=0.05)


def test_a_strong_item_that_always_stood_left_is_no_preference():
    table = {"left": ["x"] * 500, "right": ["y"] * 500, "label": ["x"] * 450 + ["y"] * 50}
    (judge,) = cf.BradleyTerry().fit(table).result_.judges().to_pylist()
    assert judge["left_low"] < 0.2 < 0.8 < judge["left_high"]


def test_groups_and_the_report(cli):
    Path("c.csv").write_text("chosen,rejected\n<i>x,y\nu,v\nu,v\n", encoding="utf-8")
    assert "2 groups" in cli("rank c.csv -o r.csv --workers w.csv --report r.html --elo").err
    items = pd.read_csv("r.csv")
    assert list(items)[:4] == ["item", "score", "low", "high"]
    assert items.groupby("group")["rank"].apply(list).tolist() == [[1, 2], [1, 2]]
    assert pd.read_csv("w.csv")["left_preference"].isna().all()
    page = Path("r.html").read_text(encoding="utf-8")
    assert "2 groups" in page
    assert "&lt;i&gt;x" in page
    assert "<i>" not in page


@pytest.mark.parametrize(("column", "flags"), [("question_id", ""), ("q", "--task-col q")])
def test_judges_who_agree_on_a_prompt_count_as_one(cli, column, flags):
    rows = [f"{q},x,y,j{j},{'xy'[q >= 12]}\n" for q in range(20) for j in range(9)]
    text = f"{column},left,right,judge,label\n" + "".join(rows)
    best = ranked(cli, text, flags).loc["x"]
    assert (best["rank_low"], best["rank_high"]) == (1, 2)
    # Half the log-odds of 12 in 20, with Student's t on 19 degrees of freedom.
    assert best["high"] - best["score"] == pytest.approx(1.729 / (19 * 0.24) ** 0.5 / 2, abs=0.01)
    cli(f"convert c.csv --kind pairs -o d.csv {flags}")
    assert ranked(cli, Path("d.csv").read_text("utf-8")).loc["x", "rank_high"] == 2
    assert ranked(cli, text.replace(column, "row", 1)).loc["x", "rank_high"] == 1


def test_a_column_that_names_the_pairs_is_no_prompt():
    table = duels(0, 3, 300)[1]
    named = table | {"task": table["left"] + table["right"]}
    assert cf.rank(named).intervals().equals(cf.rank(table).intervals())


def test_the_side_is_allowed_for_only_where_it_can_be_told():
    def lead(wins, swapped_wins, n_swapped, method="auto"):
        table = {
            "left": ["x", "x", "y", "y"],
            "right": ["y", "y", "x", "x"],
            "label": ["x", "y", "y", "x"],
            "count": [wins, 1000 - wins, swapped_wins, n_swapped - swapped_wins],
        }
        return -np.diff(scores(cf.rank(table, method)))[0]

    assert lead(700, 140, 200) == pytest.approx(0, abs=0.02)
    assert lead(700, 140, 200, "bradley-terry") == pytest.approx(np.log(760 / 440), abs=0.001)
    assert lead(700, 0, 0) == pytest.approx(np.log(7 / 3), abs=0.01)


def test_a_count_stands_for_so_many_rows(cli):
    counted = "winner,loser,count\nx,y,3\ny,x,1\ny,z,2\nq,z,0\n"
    plain = "winner,loser\n" + "x,y\n" * 3 + "y,x\n" + "y,z\n" * 2
    pd.testing.assert_frame_equal(ranked(cli, counted), ranked(cli, plain), atol=1e-5)
    for cell, message in ("1.5", "line 6"), ("-1", "line 6"), ("", "line 6"), ("1e12", "the limit"):
        Path("c.csv").write_text(f"{counted}x,z,{cell}\n", encoding="utf-8")
        assert message in cli("rank c.csv", status=2).err


@pytest.mark.parametrize("memory", [None, "100MB"])
def test_a_vote_in_two_files_counts_once(tmp_path, memory):
    def n_answers(*tables):
        for k, table in enumerate(tables):
            table.to_csv(tmp_path / f"{k}.csv", index=False)
        files = [tmp_path / f"{k}.csv" for k in range(len(tables))]
        return cf.read(files, kind="pairs", memory=memory).n_answers

    votes = pd.DataFrame(duels(0, 2, 100, 1)[1]).assign(id=range(100))
    assert n_answers(votes[:60], votes) == 100
    assert n_answers(*(own.drop(columns="worker") for own in (votes[:60], votes))) == 100
    assert n_answers(*(own.rename(columns={"id": "prompt"}) for own in (votes[:60], votes))) == 100
    assert n_answers(votes[:50], votes[50:].assign(id=range(50))) == 100  # they number the rows
    assert n_answers(votes, votes.assign(worker=1)) == 200
    assert n_answers(votes, votes.drop(columns="id")) == 200
    assert n_answers(pd.concat([votes, votes]), votes.assign(worker=1)) == 300


def test_items_that_differ_by_case_are_one(cli):
    assert ranked(cli, PLAIN + "X,y,x\n").equals(ranked(cli, PLAIN + "x,y,x\n"))
    assert len(ranked(cli, PLAIN + "X,y,X\n", "--exact-labels")) == 4
