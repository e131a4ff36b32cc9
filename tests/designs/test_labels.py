"""The default on ordinary single-label jobs: never behind the vote, and never misled by its gold."""

import numpy as np
import pytest

import crowdfuse as cf
from tests.designs.labels import (
    DESIGNS,
    Job,
    accuracy,
    by_task,
    crowd,
    picks,
    sorted_batches,
    thinned,
    vote_accuracy,
)
from tests.helpers import DATA, column, needs_data, rows_of

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")]


def seeded(seed=0):
    return np.random.default_rng(seed)


def fitted(job, gold=None, **options):
    if gold is not None:
        options["gold"] = {"task": gold, "label": job.truth[gold]}
    return cf.aggregate(job.answers(), **options)


def lead(jobs):
    return np.mean([accuracy(job, fitted(job)) - vote_accuracy(job) for job in jobs])


@pytest.mark.parametrize("name", DESIGNS)
def test_the_default_keeps_up_with_the_vote(name):
    n_seeds = 15 if "pilot" in name else 3
    assert lead(DESIGNS[name](seeded(seed)) for seed in range(n_seeds)) >= -0.015


@needs_data
@pytest.mark.parametrize("name", sorted(path.name for path in DATA.glob("single/*")))
def test_it_keeps_up_on_public_crowds_at_three_answers(name):
    rows, known = (rows_of(DATA / "single" / name / f"{own}.csv") for own in ("answers", "truth"))
    (tasks, task), (_, worker), (classes, label) = (
        np.unique([row[own] for row in rows], return_inverse=True)
        for own in ("task", "worker", "label")
    )
    code = {row["task"]: np.searchsorted(classes, row["label"]) for row in known}
    job = Job(task, worker, label, np.array([code.get(own, -1) for own in tasks]))
    assert lead(thinned(seeded(seed), job) for seed in range(3)) >= -0.015


GOLD_DESIGNS = [
    "a second look at flagged tasks",
    "two classes",
    "a long tail of classes",
    "one answer a task",
    "two teams",
    "a scale",
]


@pytest.mark.parametrize("name", GOLD_DESIGNS)
def test_picked_gold_costs_the_other_tasks_little(name):
    job, costs = DESIGNS[name](seeded()), {}
    blind = fitted(job)
    for n in (20, 50):
        for way, gold in picks(job, blind, seeded(n), n).items():
            cost = accuracy(job, blind, gold) - accuracy(job, fitted(job, gold), gold)
            costs.setdefault(way, []).append(cost)
    assert np.mean(list(costs.values())) <= 0.01
    if name == "a second look at flagged tasks":  # three corrections there pass for random gold
        assert np.mean(costs.pop("easy ones and corrections")) <= 0.08
    assert max(map(np.mean, costs.values())) <= 0.04, costs


@pytest.mark.parametrize(
    "way",
    [
        "corrections",
        "corrections of the vote",
        "the most doubtful",
        "disagreements",
        "easy",
        "balanced",
        "the commonest class",
        "the rarest class",
    ],
)
@pytest.mark.parametrize("method", ["auto", "majority"])
def test_nothing_is_claimed_from_picked_gold(way, method):
    job = crowd(seeded(), n=800, k=3, shares=(0.65, 0.25, 0.1))
    blind = fitted(job)
    result = fitted(job, picks(job, blind, seeded(), 45)[way], method=method)
    summary = result.summary()
    assert (summary["gold_sample"], summary["measured_accuracy"]) == ("picked", None)
    assert summary["n_safe"] == 0 < summary["error_rate_range"]["high"]
    assert "label_set" not in result.tasks.column_names
    with pytest.raises(cf.InputError, match="no random sample"):
        result.estimate()
    assert result.workers["n_gold"].to_numpy().sum() == 3 * summary["n_gold"]
    np.testing.assert_allclose(result.workers["skill"], blind.workers["skill"])


def test_a_few_corrections_among_random_gold_leave_the_skills_alone():
    job = crowd(seeded(), m=5, each=5, k=3, skill=(0.6, 0.8))
    blind = fitted(job)
    true = np.bincount(job.worker, job.label == job.truth[job.task]) / 600

    def miss(result):
        return np.mean([abs(s - true[w]) for w, s in column(result.workers, "skill").items()])

    for seed in range(4):
        gold = picks(job, blind, seeded(seed), 20)["a quarter corrections"]
        assert miss(fitted(job, gold)) <= miss(blind) + 0.02


def test_nine_in_ten_random_samples_get_their_figures():
    passed = []
    for name in GOLD_DESIGNS:
        job = DESIGNS[name](seeded())
        for seed in range(12):
            gold = seeded(seed).choice(job.scored(), (20, 50, 100)[seed % 3], replace=False)
            passed.append(fitted(job, gold)._estimate.measured is not None)
    assert np.mean(passed) >= 0.9


def test_much_gold_with_some_corrections_costs_little():
    job = crowd(seeded())
    blind = fitted(job)
    gold = picks(job, blind, seeded(), 200)["half corrections"]
    assert accuracy(job, blind, gold) - accuracy(job, fitted(job, gold), gold) <= 0.04


def test_much_gold_that_is_slightly_unlike_the_job_still_corrects():
    """Most workers miss a class, which only gold can show. The gold has a few too many easy tasks."""
    random = seeded()
    job = crowd(random, n=4000, m=12, skill=(0.97, 0.97))
    job = job._replace(label=np.where(random.random(12000) < 0.45, 0, job.label))
    split = job.votes().min(axis=1) > 0
    gold = np.flatnonzero(random.random(4000) < np.where(split, 0.14, 0.2))
    result = fitted(job, gold)
    assert result.summary()["gold_sample"] == "picked"
    assert accuracy(job, result, gold) > accuracy(job, fitted(job), gold) + 0.03


def test_a_whole_draw_needs_no_test():
    """Everyone has two classes the wrong way round, so random gold looks like corrections."""
    job = crowd(seeded(), skill=(0.02, 0.1))
    gold = fitted(job).estimate(draw=40).to_pydict()
    assert set(gold["sample"]) == {"random"}
    gold["label"] = job.truth[gold["task"]].tolist()
    summary = cf.aggregate(job.answers(), gold=gold).summary()
    assert summary["gold_sample"] == "random"
    assert summary["measured_accuracy"]["n_tasks"] == 40
    gold["label"][0] = None
    assert cf.aggregate(job.answers(), gold=gold).summary()["gold_sample"] == "picked"


@pytest.mark.parametrize("method", ["auto", "majority"])
def test_our_own_output_is_no_gold_until_it_is_edited(method):
    job = crowd(seeded(), n=100)
    result = fitted(job, method=method)
    for table in (result.tasks, result.relabel(30)):
        with pytest.raises(cf.InputError, match="own output"):
            cf.aggregate(job.answers(), method, gold=table)
        edited = table.to_pydict()
        edited["label"][0] = 1 - edited["label"][0]
        summary = cf.aggregate(job.answers(), method, gold=edited).summary()
        assert (summary["n_gold"], summary["gold_sample"]) == (len(table), "picked")


def test_a_constant_worker_is_flagged_on_less_evidence_than_sets_them_aside():
    job = crowd(seeded(), m=100, each=5)
    workers = fitted(job._replace(label=np.where(job.worker < 10, 0, job.label))).workers
    flagged = [worker for worker, flag in column(workers, "flag").items() if flag == "constant"]
    assert sum(workers["set_aside"].to_pylist()) < len(flagged) == 10
    assert max(flagged) < 10


def test_a_bloc_of_which_only_some_are_convicted():
    """Worker 2 copies the other two on a batch of its own, where nobody can witness against it."""
    job = crowd(seeded(), m=8, each=8, k=4, skill=(0.9, 0.9))
    made_up = seeded(1).integers(0, 4, 600)[job.task]
    job = job._replace(label=np.where(job.worker < 3, made_up, job.label))
    job = job.where(np.where(job.task < 100, job.worker < 3, job.worker != 2))
    aside = column(fitted(job).workers, "set_aside")
    assert sorted(worker for worker in aside if aside[worker]) == [0, 1]


def test_workers_whose_batch_is_of_one_class_are_kept():
    result = fitted(job := sorted_batches(seeded()))
    assert accuracy(job, result) == 1
    assert not any(result.workers["set_aside"].to_pylist())


@pytest.mark.parametrize(
    ("name", "n_bad", "flag"), [("guessers", 8, "random"), ("constant workers", 5, "constant")]
)
def test_the_table_says_who_was_set_aside_and_why(name, n_bad, flag):
    workers = fitted(DESIGNS[name](seeded())).workers
    aside = workers.filter(workers["set_aside"])
    assert sorted(aside["worker"].to_pylist()) == list(range(n_bad))
    assert set(aside["flag"].to_pylist()) == {flag}
    assert all(aside["reason"].to_pylist())


@pytest.mark.parametrize("method", ["auto", "majority"])
@pytest.mark.parametrize(
    "name",
    [
        "two classes",
        "hard tasks",
        "prefilled",
        "a rare class, weak workers",
        "near-perfect",
    ],
)
def test_the_range_holds_the_error_rate(name, method, tmp_path):
    result = fitted(job := DESIGNS[name](seeded()), method=method)
    summary = result.summary()
    low, high = summary["error_rate_range"].values()
    assert low <= 1 - accuracy(job, result) <= high < 0.5
    assert summary["n_safe"] == 0
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<h2>The error rate is between" in page
    assert "safe label" not in page.lower()


def test_the_range_holds_in_most_pilots():
    held = []
    for seed in range(20):
        result = fitted(job := DESIGNS["a pilot"](seeded(seed)))
        low, high = result.summary()["error_rate_range"].values()
        held.append(low <= 1 - accuracy(job, result) <= high)
    assert np.mean(held) >= 0.85


def test_random_gold_finds_an_honest_minority():
    job = crowd(seeded(), m=9, each=9, k=4, skill=(0.9, 0.9))
    made_up = (job.truth + 1 + np.arange(600) % 3) % 4
    noisy = seeded(2).random(len(job.task)) < 0.15
    job = job._replace(label=np.where((job.worker > 2) & ~noisy, made_up[job.task], job.label))
    result = fitted(job, gold := np.arange(50))
    assert result.summary()["gold_sample"] == "random"
    assert accuracy(job, result, gold) > 0.9


def test_labels_are_safe_only_where_random_gold_shows_it():
    job = crowd(seeded(), each=5, skill=(0.85, 0.95))
    summary = fitted(job, np.arange(80)).summary()
    assert summary["n_safe"] == summary["n_confident"] > 400
    assert summary["error_rate_range"] is None
    assert fitted(job, np.arange(5)).summary()["n_safe"] == 0
    shared = job._replace(truth=np.where(np.arange(600) % 3, job.truth, 1 - job.truth))
    assert fitted(shared, np.arange(80)).summary()["n_safe"] == 0


@pytest.mark.parametrize("k", [2, 10, 80])
def test_a_lone_answer_gets_an_honest_confidence(k):
    unchecked = fitted(crowd(seeded(), k=k, each=1)).tasks["confidence"]
    np.testing.assert_allclose(unchecked, 0.7)
    for skill in (0.75, 0.95):
        job = crowd(seeded(), n=1500, m=8, k=k, skill=(skill, skill))
        job = job.where((np.arange(4500) % 3 == 0) | (job.task % 4 == 0))
        lone = by_task(job, fitted(job), "confidence")[np.arange(1500) % 4 > 0]
        assert skill - 0.15 < lone.mean() < skill + 0.02


def test_the_doubt_between_two_camps_is_kept():
    """Eight judges copy a source that is 70% right, and outvote three people who are 90% right."""
    random = seeded()
    job = crowd(random, m=11, each=11, skill=(0.9, 0.9))
    source = np.where(random.random(600) < 0.7, job.truth, 1 - job.truth)[job.task]
    copied = np.where(random.random(len(source)) < 0.95, source, 1 - source)
    job = job._replace(label=np.where(job.worker < 8, copied, job.label))
    result = fitted(job)
    assert "at least" in repr(result)
    assert accuracy(job, result) >= vote_accuracy(job)
    assert result.summary()["expected_error_rate"] > 1 - accuracy(job, result) - 0.2
