"""Single rules about pay, safe labels and refusals, each on a job where no other rule covers for it."""

import io
import zipfile

import numpy as np
import pytest

import crowdfuse as cf
from crowdfuse._core.engine import SERIAL
from crowdfuse._core.estimator import Measured
from crowdfuse._kinds.classes.inference.screening import random_workers
from crowdfuse._result.payment import decisions
from crowdfuse._result.verdict import shown_safe
from tests.quality.test_review import CROWD, answers_of, batch_of, fates

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")]


def gold_of(truth):
    return {f"h{t}": f"c{own}" for t, own in enumerate(truth)}


def aggregated(said, **options):
    rows = [(t, worker, int(label)) for worker, own in said.items() for t, label in enumerate(own)]
    return cf.aggregate(tuple(map(list, zip(*rows, strict=True))), **options)


@pytest.mark.parametrize(("n", "rejected"), [(14, set()), (15, {"wrong"})])
def test_a_rejection_needs_fifteen_checked_answers(n, rejected):
    truth = np.arange(n) % 12
    said = dict.fromkeys("abcde", truth) | {"wrong": (truth + 1 + np.arange(n) % 5) % 12}
    assert fates(batch_of(said), gold=gold_of(truth), kind="label")[1] == rejected


def test_someone_far_worse_than_chance_misread_the_instructions():
    said, truth = answers_of(CROWD, n=200)
    blank, rejected = fates(batch_of(said | {"shifted": (truth + 1) % 4}), gold=gold_of(truth))
    assert "shifted" in blank - rejected


def test_a_failed_check_of_the_crowd_spares_guessers():
    result = aggregated(answers_of(CROWD, n=120)[0])
    assert decisions([result])["guesser0"].rejection
    result._estimate.warnings.append("they err together")
    assert not decisions([result])["guesser0"].rejection


def test_a_constant_worker_who_beats_the_others_on_gold_is_not_rejected():
    said, _ = answers_of(["constant", *["honest"] * 6])
    for own in said.values():
        own[:8] = 0 if own is said["constant0"] else np.arange(8) % 2
    assert fates(batch_of(said))[1] == {"constant0"}
    gold = gold_of([0, 0, 1, 0, 1, 0, 1, 0])
    assert not fates(batch_of(said), gold=gold)[1]


def test_a_flag_on_one_question_of_three_is_no_doubt():
    columns = [answers_of(["honest"] * 7, seed=seed)[0] for seed in range(3)]
    columns[0]["honest0"] = np.zeros(60, int)
    assert fates(batch_of(*columns, names=[f"Answer.{own}" for own in "abc"])) == (set(), set())


def test_gold_gets_a_flagged_worker_paid():
    said, truth = answers_of(["honest"] * 6, n=300)
    said["one"] = said["twin"] = np.where(np.arange(300) % 13, truth, (truth + 1) % 4)
    assert fates(batch_of(said))[0] == {"one", "twin"}
    assert not fates(batch_of(said), gold=gold_of(truth[:200]))[0]


@pytest.mark.parametrize(("n_right", "n", "safe"), [(18, 20, True), (17, 20, False), (9, 9, False)])
def test_gold_must_bear_out_the_safe_labels(n_right, n, safe):
    assert shown_safe(Measured(np.arange(n) < n_right, np.full(n, 0.95)), 0.9) is safe


def test_the_target_error_is_just_met_without_counting_the_gold():
    made = cf.simulate.crowd(2000, 20, accuracy=0.75)
    tasks = cf.aggregate(made.answers, gold=made.truth[:800], target_error=0.02).to_pandas()
    assert 0.015 < 1 - tasks["confidence"][tasks["safe"] & ~tasks["gold"]].mean() <= 0.02


def test_no_label_is_safe_after_a_failed_check():
    result = cf.aggregate(cf.simulate.crowd().answers, safe=0.6)
    assert any(result.to_arrow()["safe"].to_pylist())
    result._estimate.warnings.append("they err together")
    assert not any(result.to_arrow()["safe"].to_pylist())


def test_workers_who_agree_with_each_other_are_not_set_aside_as_random():
    random, found = np.random.default_rng(0), {}
    said = answers_of(["honest"] * 7, n=600)[0]
    for share in (0, 0.4):
        shared = random.integers(4, size=600)
        others = np.where(
            random.random((5, 600)) < share, shared, random.integers(4, size=(5, 600))
        )
        crowd = aggregated(said | {f"w{i}": own for i, own in enumerate(others)}).answers._crowd
        found[share] = random_workers(crowd, SERIAL).sum()
    assert found[0] >= 4
    assert found[0.4] == 0


def test_a_model_that_another_run_changed_is_kept_even_with_replace(tmp_path):
    first, *batches = (cf.simulate.crowd(seed=seed).answers for seed in range(3))
    cf.aggregate(first).save_model(path := tmp_path / "m.model")
    one, other = (cf.aggregate(own, model=path) for own in batches)
    one.save_model(path)
    with pytest.raises(cf.InputError, match="another run changed it"):
        other.save_model(path, replace=True)


def test_unedited_results_are_no_gold(tmp_path):
    answers = cf.simulate.crowd().answers
    cf.aggregate(answers).write(tmp_path / "labels.csv")
    with pytest.raises(cf.InputError, match="own output"):
        cf.aggregate(answers, gold=tmp_path / "labels.csv")


@pytest.mark.parametrize("member", ["worker.bin", "label.bin"])
def test_a_code_out_of_range_in_a_model_is_refused(tmp_path, member):
    cf.aggregate(cf.simulate.crowd().answers).save_model(path := tmp_path / "m.model")
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(name, b"\xff\xff\0\0" + data[4:] if name == member else data)
    with pytest.raises(cf.InputError, match="out of range"):
        cf.read_model(path)
