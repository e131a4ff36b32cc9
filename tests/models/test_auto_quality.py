"""The default's accuracy and calibration on planted truth. The bounds are close to what it reaches, so
that a change of its constants shows."""

import numpy as np
import pytest

import crowdfuse as cf


def shared_mistakes(n_classes, per_task, seed):
    """As in real jobs, some tasks are hard for all, and tempt them to one wrong class."""
    random, n, m = np.random.default_rng(seed), 3000, 40
    truth = random.integers(n_classes, size=n)
    tempting = (truth + random.integers(1, n_classes, n)) % n_classes
    task = np.repeat(np.arange(n), per_task)
    worker = np.argsort(random.random((n, m)))[:, :per_task].ravel()
    logit = random.normal(1.2, 0.9, m)[worker] + random.normal(0, 1.2, n)[task]
    right = random.random(len(task)) < 1 / (1 + np.exp(-logit))
    lured = random.random(len(task)) < 0.5
    wrong = np.where(lured, tempting[task], random.integers(n_classes, size=len(task)))
    answers = cf.Answers.from_arrays(task, worker, np.where(right, truth[task], wrong))
    return answers, dict(enumerate(truth.tolist()))


def simulated(*args, **options):
    made = cf.simulate.crowd(*args, **options)
    return made.answers, made.truth


@pytest.mark.parametrize(
    ("job", "accuracy", "calibration_error"),
    [
        (lambda: shared_mistakes(2, 5, 0), 0.912, 0.067),
        (lambda: shared_mistakes(5, 3, 1), 0.836, 0.078),
        (lambda: shared_mistakes(4, 9, 2), 0.93, 0.057),
        (lambda: simulated(3000, 60, spammers=0.3), 0.9, 0.02),
    ],
)
def test_single_labels(job, accuracy, calibration_error):
    answers, truth = job()
    scores = cf.evaluate(cf.aggregate(answers), truth)
    assert scores["accuracy"] >= accuracy
    assert scores["calibration_error"] <= calibration_error


@pytest.mark.parametrize(
    ("options", "micro_f1", "top_k", "calibration_error"),
    [
        ({"accuracy": 0.6}, 0.925, 0.96, 0.215),
        ({"accuracy": 0.75, "spammers": 0.3}, 0.94, 0.97, 0.212),
    ],
)
def test_label_sets(options, micro_f1, top_k, calibration_error):
    answers, truth = simulated(1500, 30, 8, 5, multi_label=True, **options)
    scores = cf.evaluate(cf.aggregate(answers), truth)
    assert scores["micro_f1"] >= micro_f1
    assert scores["top_k_accuracy"] >= top_k
    assert scores["calibration_error"] <= calibration_error


@pytest.mark.parametrize(
    ("cells", "kind"),
    [("abc", "label"), ([["a"], ["a", "b"], ["c"]], "labels"), ([1.5, 2.25, 4.75], "number")],
)
def test_the_order_of_unnamed_answers_does_not_matter(cells, kind, tmp_path):
    drawn = np.random.default_rng(0).choice(3, (200, 5), p=[0.5, 0.3, 0.2])

    def confidence(rows):
        table = {"id": range(200), "labels": [[cells[i] for i in row] for row in rows]}
        result = cf.aggregate(table, kind=kind)
        result.report(tmp_path / "report.html")
        assert "(unnamed" not in (tmp_path / "report.html").read_text()
        return result.tasks["confidence"].to_numpy()

    np.testing.assert_allclose(confidence(drawn), confidence(np.sort(drawn)), atol=1e-9)
