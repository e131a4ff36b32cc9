"""Whether one system beats another: differences, their intervals, and what people's ratings add."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import crowdfuse as cf
from bench.systems import between_equals, on_summeval
from crowdfuse._kinds.comparisons import systems
from tests.designs.comparisons import job
from tests.helpers import DATA, column, needs_data, rows_of

pytestmark = pytest.mark.once


def scored(seed=0, n=200, n_rated=0, means=(0.3, 0, -0.5), bias=(0, 0.6, 0)):
    """Three judges score every prompt and favour the second system. A person scores the first ones."""
    random = np.random.default_rng(seed)
    quality = (
        np.array(means)[:, None]
        + random.normal(size=(n, 1, 1))
        + random.normal(size=(n, len(means), 1))
    )
    seen = quality + 0.4 * random.normal(size=(n, len(means), 4)) + np.outer(bias, [0, 1, 1, 1])
    prompt, system, worker = np.indices(seen.shape).reshape(3, -1)
    names = np.array(["ann", "llm-1", "llm-2", "llm-3"])[worker]
    table = pd.DataFrame(
        {
            "prompt": prompt,
            "system": np.array([*"ABC"])[system],
            "judge": names,
            "score": seen.ravel(),
        }
    )
    return table[(worker > 0) | (prompt < n_rated)]


def pair(ranking, item="A", other="B"):
    row = next(
        row
        for row in ranking.differences().to_pylist()
        if {row["item"], row["other"]} == {item, other}
    )
    return (
        np.array([row["difference"], row["low"], row["high"]])
        if row["item"] == item
        else -np.array([row["difference"], row["high"], row["low"]])
    )


def test_the_judges_alone_give_the_paired_t_interval(monkeypatch):
    monkeypatch.setattr(systems, "_UNSEEN", 0)
    ranking = cf.rank(table := scored(n=40), system_col="system")
    means = table.pivot_table("score", "prompt", "system")
    assert column(ranking.items, "score") == pytest.approx(dict(means.mean()))
    test = stats.ttest_rel(means["A"], means["B"])
    np.testing.assert_allclose(pair(ranking)[1:], test.confidence_interval(0.9))
    assert "judges' verdict" in ranking._repr_html_().replace("&#x27;", "'")


def test_more_samples_of_a_prompt_are_no_more_prompts():
    once, often = (cf.rank(pd.concat([scored(n=30)] * n), system_col="system") for n in (1, 5))
    np.testing.assert_allclose(pair(once), pair(often))


def test_missing_prompts_do_not_flatter_a_system():
    table = scored(n=2000, bias=(0, 0, 0))
    hard = (
        table["score"].where(table["system"] != "B").groupby(table["prompt"]).transform("mean") < 0
    )
    assert pair(cf.rank(table[~hard | (table["system"] != "B")], system_col="system"))[
        0
    ] == pytest.approx(0.3, abs=0.2)


def test_people_correct_the_judges_as_prediction_powered_inference_does():
    """The reference is Angelopoulos et al.'s tuned estimate of a mean, written out."""
    table = scored(n=3000, n_rated=100, means=(0.3, 0), bias=(0, 0.6))
    people, judges = (
        table[own].pivot_table("score", "prompt", "system").eval("A - B")
        for own in (table["judge"] == "ann", table["judge"] != "ann")
    )
    slope = people.cov(judges[:100]) / judges[:100].var()
    value = people.mean() + slope * (judges.mean() - judges[:100].mean())
    error = np.sqrt((people - slope * judges[:100]).var() / 100 + slope**2 * judges.var() / 3000)
    found = pair(cf.rank(table, system_col="system", trusted="ann"))
    np.testing.assert_allclose(found, value + np.array([0, -1.66, 1.66]) * error, atol=0.01)
    gold = table[table["judge"] == "ann"].drop(columns="judge")
    np.testing.assert_allclose(
        pair(cf.rank(table[table["judge"] != "ann"], system_col="system", gold=gold)), found
    )


@pytest.mark.parametrize("answer", ["scores", "pass or fail", "comparisons"])
@pytest.mark.parametrize(("n", "n_rated"), [(20, 0), (100, 20)])
@pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")
def test_equal_systems_seldom_get_a_winner(answer, n, n_rated):
    random = np.random.default_rng(0)
    assert np.mean([between_equals(random, n, answer, n_rated) for _ in range(60)]) < 0.19


@needs_data
@pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")
def test_the_intervals_hold_on_summeval():
    answers, random = pd.read_csv(DATA / "systems/summeval/answers.csv"), np.random.default_rng(0)
    own = answers[answers["criterion"] == "coherence"].drop(columns="criterion")
    held, width = np.mean([on_summeval(own, random) for _ in range(8)], axis=0)
    assert held > 0.85
    assert width < 0.97


def test_comparisons_match_a_bootstrap_over_prompts():
    table = pd.DataFrame(job(0, 3, 600, n_answers=3, n_prompts=100).table())
    random, rows = np.random.default_rng(0), table.groupby("prompt").indices
    draws = (
        np.concatenate([rows[own] for own in random.choice([*rows], len(rows))]) for _ in range(150)
    )
    scores = [
        column(cf.rank(table.iloc[own].drop(columns="prompt")).items, "score") for own in draws
    ]
    _, low, high = pair(cf.rank(table), 0, 1)
    assert high - low == pytest.approx(
        2 * 1.66 * np.std([own[0] - own[1] for own in scores]), rel=0.2
    )


def test_the_advised_prompts_would_settle_a_pair():
    table = scored(n=40, means=(0.2, 0), bias=(0, 0))
    (row,) = cf.rank(table, system_col="system").differences().to_pylist()
    copies = [
        table.assign(prompt=table["prompt"] + 40 * i) for i in range(1 + row["more_prompts"] // 40)
    ]
    assert not row["apart"]
    assert cf.rank(pd.concat(copies), system_col="system").differences()["apart"].to_pylist() == [
        True
    ]


def test_a_group_counts_as_one_judge():
    table = scored(n=30, n_rated=30)
    means = (
        table.groupby([table["judge"] == "ann", "system"])["score"].mean().groupby("system").mean()
    )
    assert column(
        cf.rank(table, system_col="system", group={"llm": "llm-*"}).items, "score"
    ) == pytest.approx(dict(means))
    votes = {
        "worker": ["ann", "bo", "m1", "m2", "m3"] * 10,
        "left": ["x"] * 50,
        "right": ["y"] * 50,
        "label": [*"xxyyy"] * 10,
    }
    assert cf.rank(votes).items["item"][0].as_py() == "y"
    for options in ({"group": {"m": "m*"}}, {"trusted": "ann"}):
        assert cf.rank(votes, **options).items["item"][0].as_py() == "x"
        assert cf.aggregate(votes, **options).tasks["item"][0].as_py() == "x"


def test_a_judges_taste_for_length_is_measured():
    random = np.random.default_rng(0)
    longer, judge = random.random((2, 1000)) < 0.5
    left = random.random(1000) < np.where(judge, 0.2 + 0.6 * longer, 0.5)
    table = {
        "judge": np.where(judge, "wordy", "fair"),
        "model_a": ["x"] * 1000,
        "model_b": ["y"] * 1000,
        "winner": np.where(left, "x", "y"),
    }
    table |= {"response_a": np.where(longer, "aaa", "a"), "response_b": ["bb"] * 1000}
    assert column(cf.rank(table).judges(), "longer_preference") == pytest.approx(
        {"wordy": 0.8, "fair": 0.5}, abs=0.05
    )


def test_the_command_ranks_each_criterion(cli):
    tables = [scored(i, 40, 15).assign(criterion=name) for i, name in enumerate(["tone", "facts"])]
    table = pd.concat(tables)
    table["score"] = np.select(
        [np.arange(len(table)) % 50 == 7, table["score"] > 0], ["ERROR", "good"], "bad"
    )
    table.to_csv("a.csv", index=False)
    said = cli(
        "rank a.csv --system-col system --order bad,good --trusted ann"
        " -o r.csv --differences d.csv --report r.html"
    ).err
    assert "estimates the people's verdict" in said
    rows = rows_of("d.csv")
    assert [*rows[0]][:6] == ["question", "item", "other", "difference", "low", "high"]
    assert [row["question"] for row in rows] == ["tone"] * 3 + ["facts"] * 3
    assert all(0 <= float(row["low"]) < float(row["high"]) <= 1 for row in rows_of("r.csv"))


def test_numbers_take_trusted_workers_groups_and_samples():
    table = (
        scored(n=100, n_rated=40, means=(0,), bias=(2,))
        .rename(columns={"prompt": "task", "score": "label"})
        .drop(columns="system")
    )
    plain, trusting = cf.aggregate(table), cf.aggregate(table, trusted="ann")
    shift = np.mean([plain.labels[task] - trusting.labels[task] for task in range(40, 100)])
    assert shift == pytest.approx(2, abs=0.4)
    assert trusting.labels[0] == table["label"].iloc[0]
    grouped = cf.aggregate(table[table["task"] < 40], group={"llm": "llm-*"})
    assert np.mean([*grouped.labels.values()]) == pytest.approx(
        table[table["judge"] == "ann"]["label"].mean() + 1, abs=0.3
    )
    samples = {"task": [1, 1, 1], "worker": [*"aab"], "label": [1.5, 2.5, 2]}
    assert cf.read(samples, kind="number", repeats="pool").to_arrow()["label"].to_pylist() == [2, 2]


@pytest.mark.parametrize(
    ("labels", "n_classes"),
    [("pass fail pass ERROR", 2), ("INFO WARN INFO ERROR", 3), ("ok error ok ok", 2)],
)
@pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")
def test_a_judges_failure_is_no_class(labels, n_classes):
    assert (
        cf.read({"task": [1, 1, 2, 2], "worker": [*"abab"], "label": labels.split()}).n_classes
        == n_classes
    )


def test_columns_of_scores_are_criteria():
    table = (
        scored(n=30)
        .query("judge == 'llm-1'")[["prompt", "system", "score"]]
        .rename(columns={"score": "tone"})
    )
    found = cf.rank(table.assign(facts=-table["tone"]), system_col="system")
    assert found["tone"].items["item"].to_pylist() == found["facts"].items["item"].to_pylist()[::-1]


def test_a_system_is_the_same_in_any_case():
    table = scored(n_rated=30)
    wanted = pair(cf.rank(table, system_col="system", trusted="ann"))
    people = table["judge"] == "ann"
    table.loc[people, "system"] = table["system"].str.lower()
    with pytest.warns(cf.InputWarning, match="count as one: 'A', 'a'; 'B', 'b'"):
        found = cf.rank(table.sort_values("system"), system_col="system", trusted="ann")
    assert pair(found) == pytest.approx(wanted)
    gold = table[people].drop(columns="judge")
    assert pair(cf.rank(table[~people], system_col="system", gold=gold)) == pytest.approx(wanted)
    assert len(cf.rank(table, system_col="system", exact_labels=True).items) == 6
