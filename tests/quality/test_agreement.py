import sys
from itertools import permutations

import numpy as np
import pytest

import crowdfuse as cf
from tests.helpers import ROOT, crowd, dense

krippendorff = pytest.importorskip("krippendorff")


def test_without_overlap_it_is_undefined_and_the_run_succeeds(cli):
    found = cf.aggregate(crowd("t1: a=x; t2: b=y")).agreement
    assert (found.alpha, found.kappa, found.raw, found.label_alpha) == (
        None,
        None,
        None,
        {"x": None, "y": None},
    )
    assert "no task has two answers" in str(found)
    with open("answers.csv", "w") as file:
        file.write("task,worker,label\nt1,a,x\nt2,b,y\n")
    assert "alpha undefined" in cli("inspect answers.csv").out


def test_without_variation_only_raw_agreement_is_defined():
    found = cf.agreement(crowd("t1: a=x b=x; t2: a=x b=x; t3: a=y"))
    assert (found.alpha, found.kappa, found.raw) == (None, None, 1)
    assert "never vary" in found.notes[0]


def test_a_zero_comes_with_raw_agreement_and_a_note_on_imbalance():
    found = cf.agreement(crowd("t1: a=x b=x; t2: a=x b=x; t3: a=x b=y"))
    assert (found.alpha, found.raw) == pytest.approx((0, 2 / 3))
    assert "imbalanced: 83% of answers are 'x'" in found.notes[0]


def test_a_lone_answer_does_not_count():
    found = cf.agreement(crowd("t1: a=x b=x; t2: a=y b=y; t3: a=x b=y; t4: a=x"))
    assert (found.alpha, found.n_tasks, found.notes) == (pytest.approx(4 / 9), 3, ())


@pytest.mark.parametrize("seed", range(4))
def test_against_the_krippendorff_package_and_the_definition_of_kappa(seed):
    random = np.random.default_rng(seed)
    grid = np.clip(random.integers(5, size=60) + random.integers(-1, 2, (6, 60)), 0, 4).astype(
        float
    )
    grid[random.random(grid.shape) < 0.5] = np.nan
    worker, task = np.nonzero(~np.isnan(grid))
    names = np.array(["low", "fair", "good", "high", "best"])
    answers = cf.Answers.from_arrays(task, worker, names[grid[worker, task].astype(int)])
    found = cf.agreement(answers, order=names)
    assert found.alpha == pytest.approx(krippendorff.alpha(grid, level_of_measurement="nominal"))
    assert found.ordinal_alpha == pytest.approx(
        krippendorff.alpha(grid, level_of_measurement="ordinal")
    )
    is_good = np.where(np.isnan(grid), np.nan, grid == 2)
    assert found.label_alpha["good"] == pytest.approx(
        krippendorff.alpha(is_good, level_of_measurement="nominal")
    )
    assert cf.aggregate(answers, order=names).agreement == found

    tasks = [given for row in grid.T if len(given := row[~np.isnan(row)]) > 1]
    raw = np.mean([np.mean([a == b for a, b in permutations(given, 2)]) for given in tasks])
    chance = sum(np.mean([np.mean(given == k) for given in tasks]) ** 2 for k in range(5))
    assert (found.raw, found.kappa) == pytest.approx((raw, (raw - chance) / (1 - chance)))


@pytest.mark.parametrize("unticked", ["no", "unknown"])
def test_label_sets_are_a_question_per_label(unticked):
    random = np.random.default_rng(0)
    votes = np.sign(random.normal(size=(40, 3)) + random.normal(size=(5, 40, 3))) * (
        random.random((5, 40, 3)) < 0.6
    )
    answers = cf.Answers.from_matrices(votes, unticked=unticked)
    grids = np.where(dense(answers) == 0, np.nan, dense(answers)).transpose(2, 0, 1)
    expected = [krippendorff.alpha(grid, level_of_measurement="nominal") for grid in grids]
    found = cf.agreement(answers)
    assert list(found.label_alpha.values()) == pytest.approx(expected)
    assert found.alpha == pytest.approx(np.mean(expected))


def test_pairs_are_the_same_in_blocks_and_too_many_are_refused(monkeypatch):
    random = np.random.default_rng(0)
    task, worker = np.divmod(random.permutation(30 * 40)[:500], 40)
    answers = (task, worker, random.integers(3, size=500))
    whole = cf.agreement(answers, order=range(3), pairs=True).pairs
    assert whole["n_tasks"].to_numpy().sum() == sum(n * (n - 1) // 2 for n in np.bincount(task))
    monkeypatch.setattr(sys.modules["crowdfuse._api.agreement"], "_BLOCK", 300)
    assert cf.agreement(answers, order=range(3), pairs=True).pairs.equals(whole)
    monkeypatch.setattr("crowdfuse._base.memory.free_bytes", lambda: 2**28)
    crowded = (np.zeros(5000, int), np.arange(5000), np.arange(5000) % 2)
    with pytest.raises(cf.InputError, match=r"12,497,500 pairs of workers.*leave out --pairs"):
        cf.agreement(crowded, pairs=True)


@pytest.mark.filterwarnings("ignore::crowdfuse.InputWarning")
def test_python_reads_measurements_as_the_command_does():
    path = ROOT / "examples/heights.csv"
    assert cf.agreement(path).interval_alpha == cf.agreement(path, kind="number").alpha
