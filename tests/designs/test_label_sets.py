"""The default's contract on label sets, and the reading of explicit no votes."""

import csv

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import crowdfuse as cf
from crowdfuse._kinds.classes.multi import mljmf, rates
from tests.helpers import DATA, needs_data

from .label_sets import (
    DESIGNS,
    Job,
    micro_f1,
    parents_with_children,
    plain,
    team_for_each_tag,
    themes,
    thinned,
    vote,
    with_careless,
)

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")]

PUBLIC = [
    *("apple_nakamura_10", "crowdtruth_tweets", "snow_affect_25", "snow_affect_50"),
    *("sonyc_coarse", "sonyc_fine"),
]


def proba(job, method="auto", **reading):
    result = cf.aggregate(cf.read(job.columns(), **reading), method)
    table = np.zeros((job.task.max() + 1, job.votes.shape[1]))
    labels = [int(name[1:]) for name in result.answers.classes]
    table[np.ix_(result.tasks["task"].to_pylist(), labels)] = result.proba
    return table


def lead(jobs, method="auto", **reading):
    """The mean gain in micro-F1 over the vote."""
    return np.mean(
        [
            micro_f1(proba(job, method, **reading) > 0.5, job.truth)
            - micro_f1(vote(job), job.truth)
            for job in jobs
        ]
    )


def drawn(design, n=3):
    return [design(np.random.default_rng(seed)) for seed in range(n)]


@pytest.mark.parametrize("name", DESIGNS)
def test_the_default_is_close_to_the_vote_or_better(name):
    assert lead(drawn(DESIGNS[name])) > -0.025


@pytest.mark.parametrize("method", ["auto", "mljmf"])
@pytest.mark.parametrize(
    ("name", "gain"),
    [
        ("shy tickers", 0.07),
        ("shy tickers, ten answers", 0.3),
        ("eager tickers, five answers", 0.05),
        ("some tick at random", 0.04),
        ("rare labels", -0.025),
        ("eager tickers", -0.025),
    ],
)
def test_the_cut_follows_the_job(name, gain, method):
    assert lead(drawn(DESIGNS[name], 2), method) > gain


@pytest.mark.parametrize("method", ["auto", "mljmf"])
@pytest.mark.parametrize(
    "design", [themes(1500, hit=0.7), parents_with_children(1500), themes(size=2)]
)
def test_labels_that_go_together_help(design, method, monkeypatch):
    with_partners = lead(drawn(design, 2), method)
    monkeypatch.setattr(rates, "partners_of", lambda *_: None)
    assert with_partners > lead(drawn(design, 2), method) + 0.04


def test_alpha_0_treats_the_labels_as_independent():
    (job,) = drawn(themes(1500, hit=0.7), 1)
    chosen = [cf.aggregate(job.columns(), "mljmf", alpha=own).proba > 0.5 for own in (0, 0.01)]
    assert micro_f1(chosen[1], job.truth) > micro_f1(chosen[0], job.truth) + 0.04


@pytest.mark.parametrize(
    "name", ["careful tickers", "hard tasks", "long tail", "look-alike labels"]
)
def test_labels_that_do_not_go_together_are_not_said_to(name):
    assert not any(
        "together" in cf.aggregate(job.columns()).description for job in drawn(DESIGNS[name])
    )


@pytest.mark.parametrize("name", ["rare labels", "very rare labels", "a team for each rare tag"])
def test_rare_labels_are_not_made_much_commoner(name):
    jobs = drawn(DESIGNS[name])
    assert 0.8 < sum(proba(job).sum() for job in jobs) / sum(job.truth.sum() for job in jobs) < 1.45


@pytest.mark.parametrize(
    "design",
    [plain(1500, hit=0.55, stray=0.01), with_careless(0.3, 15, n_tasks=1500, n_workers=50)],
    ids=["shy", "careless"],
)
def test_a_carried_model_gains_most_of_what_all_batches_at_once_do(design, tmp_path):
    (job,) = drawn(design, 1)
    cf.aggregate(job.where(job.task >= 400).columns()).save_model(tmp_path / "m")

    def by_batches(**model):
        batches = (job.where(job.task // 50 == i).columns() for i in range(8))
        return np.vstack([cf.aggregate(own, **model).proba for own in batches])

    tables = by_batches(), by_batches(model=tmp_path / "m"), proba(job)
    alone, carried, at_once = (micro_f1(own > 0.5, job.truth[:400]) for own in tables)
    assert carried - alone > 0.6 * (at_once - alone) > 0.02


@pytest.mark.parametrize("method", ["auto", "mljmf", "majority"])
@pytest.mark.parametrize("reading", [{}, {"unticked": "unknown"}], ids=["default", "unknown"])
@pytest.mark.parametrize("name", ["a team for each tag", "few tags each", "checked suggestions"])
def test_who_votes_no_did_not_vote_on_the_rest(name, reading, method):
    assert lead(drawn(DESIGNS[name], 2), method, **reading) > -0.025


@pytest.mark.parametrize("name", ["shy tickers", "eager tickers", "rare labels"])
def test_picked_gold_costs_the_other_tasks_little(name):
    (job,) = drawn(DESIGNS[name], 1)
    answers, blind = cf.read(job.columns()), proba(job)
    tasks = np.random.default_rng(0).permutation(len(job.truth))
    wrong = ((blind > 0.5) != job.truth).any(axis=1)[tasks]
    by_doubt = tasks[np.maximum(blind, 1 - blind).prod(axis=1)[tasks].argsort()]
    ways = {
        "corrections": tasks[wrong],
        "the most doubtful": by_doubt,
        "easy": by_doubt[::-1],
        "one label": tasks[job.truth[tasks, 0]],
        "half corrections": np.append(tasks[wrong][:15], tasks[::-1]),
        "random": tasks,
    }
    costs = []
    for way, chosen in ways.items():
        gold = {int(t): [f"c{i:03}" for i in np.flatnonzero(job.truth[t])] for t in chosen[:30]}
        result, guided = cf.aggregate(answers, gold=gold), blind.copy()
        labels = [int(name[1:]) for name in answers.classes]
        guided[np.ix_(result.tasks["task"].to_pylist(), labels)] = result.proba
        rest = np.setdiff1d(tasks, list(gold))
        costs.append(
            np.subtract(*(micro_f1(p[rest] > 0.5, job.truth[rest]) for p in (blind, guided)))
        )
        if way != "half corrections":
            assert result.summary()["gold_sample"] == ("random" if way == "random" else "picked"), (
                way
            )
    assert np.mean(costs) <= 0.01
    assert max(costs) <= 0.04


def test_silence_is_still_a_no_for_those_who_tick_boxes():
    (job,) = drawn(DESIGNS["two forms"], 1)
    np.testing.assert_array_equal(proba(job, "majority") > 0.5 + 1e-9, vote(job))


@pytest.mark.parametrize("in_one_file", [False, True])
def test_a_second_look_at_some_labels_leaves_the_first_answers_as_they_were(in_one_file, tmp_path):
    """The same workers say yes or no, rightly, to two labels of some tasks."""
    (job,) = drawn(plain(share=0.15), 1)
    task, votes = np.arange(40), np.where(job.truth[:40], 1, -1) * (np.arange(8) < 2)
    worker = [np.setdiff1d(range(15), job.worker[job.task == t])[t % 12] for t in task]
    tables = [
        pa.table(own.columns())
        for own in (job, Job(task, np.array(worker), votes, job.truth, True))
    ]
    if not in_one_file:  # there the file shows it, even without answers that tick nothing
        tables[0] = pa.table(job.where((job.votes > 0).any(axis=1)).columns())
    tables = [
        own.set_column(
            3, "vote", pa.array(own["vote"].to_numpy() * (own["label"].to_numpy() != ""))
        )
        for own in tables
    ]
    for i, table in enumerate([pa.concat_tables(tables)] if in_one_file else tables):
        parquet.write_table(table, tmp_path / f"{i}.parquet")
    before, after = (cf.aggregate(own).labels for own in (tables[0], tmp_path))
    assert np.mean([before[t] == after[t] for t in before if t >= 40]) > 0.95


def test_a_stated_meaning_of_silence_is_followed(cli, tmp_path):
    columns = {"task": [1] * 3, "worker": list("abc"), "label": list("xyy"), "vote": [1, -1, -1]}
    assert cf.aggregate(columns).labels == {1: ["x"]}
    assert cf.aggregate(columns, unticked="no").labels == {1: []}
    assert cf.Answers.from_arrays(**columns).unticked == "unknown"
    assert cf.Answers.from_arrays(**columns, unticked="no").unticked == "no"
    path = tmp_path / "votes.csv"
    path.write_text("task,worker,label,vote\nt,a,x,1\nt,b,y,-1\nt,c,y,-1\n")
    assert "\nt,x," in cli(f"aggregate {path}").out
    assert "\nt,," in cli(f"aggregate {path} --unticked no").out


@pytest.mark.parametrize("teams", [False, True])
def test_workers_who_tick_only_what_they_notice(teams):
    (job,) = drawn(plain(hit=0.5, stray=0.005), 1)
    job = team_for_each_tag(job)._replace(says_no=False) if teams else job
    any_tick = vote(job._replace(votes=np.maximum(job.votes, 0)))
    found = proba(job, unticked="unknown") > 0.5
    assert micro_f1(found, job.truth) > micro_f1(any_tick, job.truth) - 0.025


@pytest.mark.parametrize(
    "name",
    ["rare labels", "careful tickers", "shy tickers", "hard tasks", "a team for each tag", "pilot"],
)
def test_the_labels_are_as_often_right_as_their_probabilities_say(name):
    jobs = drawn(DESIGNS[name])
    chance = np.concatenate([proba(job) for job in jobs])
    truth = np.concatenate([job.truth for job in jobs])
    tenth = np.minimum(chance * 10, 9).astype(int).ravel()
    assert np.abs(np.bincount(tenth, (chance - truth).ravel())).sum() / chance.size < 0.04


def test_two_coders_who_differ_leave_doubt():
    (job,) = drawn(DESIGNS["two shy coders"], 1)
    differ = job.votes[::2] != job.votes[1::2]
    assert 0.25 < proba(job)[differ].mean() < 0.5


def test_a_cut_from_a_sample_is_as_good_and_ignores_the_order(monkeypatch):
    monkeypatch.setattr(mljmf, "_SAMPLED", 500)
    (job,) = drawn(plain(600, hit=0.55, stray=0.01, size=5), 1)
    shuffled = job.where(np.random.default_rng(0).permutation(len(job.task)))
    np.testing.assert_allclose(proba(shuffled, "mljmf"), proba(job, "mljmf"), atol=1e-9)
    assert lead([job], "mljmf") > 0.1


def public(name):
    """With the tasks that have truth first."""
    answers, true = (
        list(csv.DictReader((DATA / "multi" / name / file).read_text().splitlines()))
        for file in ("answers.csv", "truth.csv")
    )

    def codes(rows, column):
        return {x: i for i, x in enumerate(dict.fromkeys(r[column] for r in rows if r[column]))}

    tasks, labels = (codes(true + answers, column) for column in ("task", "label"))
    workers, votes = codes(answers, "worker"), {}
    truth = np.zeros((len(codes(true, "task")), len(labels)), bool)
    for row in true:
        if row["label"]:
            truth[tasks[row["task"]], labels[row["label"]]] = True
    for row in answers:
        own = votes.setdefault((tasks[row["task"]], workers[row["worker"]]), [-1] * len(labels))
        if row["label"]:
            own[labels[row["label"]]] = 1
    return Job(*np.array(list(votes)).T, np.array(list(votes.values())), truth)


@needs_data
def test_public_sets_whole_thinned_and_as_a_job_for_each_tag():
    jobs = {name: public(name) for name in PUBLIC}
    assert np.mean([micro_f1(proba(job) > 0.5, job.truth) for job in jobs.values()]) >= 0.66
    for name, job in jobs.items():
        n = 6 if len(job.task) < 5000 else 1
        assert lead([job]) > -0.025, name
        assert lead(drawn(lambda random, job=job: thinned(random, job, 3), n)) > -0.025, name
    assert lead(drawn(lambda random: thinned(random, jobs["sonyc_coarse"], 2), 1)) > 0.1
    split = [team_for_each_tag(jobs["crowdtruth_tweets"])]
    assert min(lead(split), lead(split, "mljmf")) > -0.025
