from contextlib import suppress

import numpy as np
import pytest
from scipy import stats

import crowdfuse as cf
from tests.helpers import ROOT, crowd, rows_of

pytestmark = pytest.mark.once
JUDGES, GOLD = (ROOT / "examples" / name for name in ("judges.csv", "judges_gold.csv"))


def leaning(seed, n=600):
    """Three workers who say 1 too often, and the truth."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(n) < 0.2).astype(int)
    task, worker = np.divmod(np.arange(3 * n), 3)
    label = (rng.random(3 * n) < np.where(truth[task], 0.95, 0.2)).astype(int)
    return cf.Answers.from_arrays(task, worker, label), truth


def test_a_named_method_follows_the_formula_on_a_fit_without_gold():
    answers, truth = leaning(0)
    result = cf.aggregate(answers, method="dawid-skene", gold=dict(enumerate(truth[:80].tolist())))
    f = cf.aggregate(answers, method="dawid-skene").proba[:, 1]
    line = stats.linregress(f[:80], truth[:80])
    rest = truth[:80] - line.intercept - line.slope * f[:80]
    value = line.intercept + line.slope * f.mean()
    reach = stats.t.ppf(0.9, 78) * np.sqrt((1 - 80 / 600) * (rest @ rest / 78 + 1 / 80) / 80)
    _, row, accuracy = result.estimate(0.8).to_pylist()
    wanted = [value, value - reach, value + reach]
    assert [row["estimate"], row["low"], row["high"]] == pytest.approx(wanted)
    assert accuracy["estimate"] == ((f[:80] > 0.5) == truth[:80]).mean() < 1


def test_intervals_cover_a_planted_share():
    covered = []
    for seed in range(40):
        answers, truth = leaning(seed)
        table = cf.aggregate(answers, gold=dict(enumerate(truth[:60].tolist()))).estimate()
        _, row, accuracy = table.to_pylist()
        covered.append(row["low"] <= truth.mean() <= row["high"])
        assert row["high"] - row["low"] > 0.05
    assert np.mean(covered) >= 0.85
    assert accuracy["estimate"] < 1
    assert int(table.schema.metadata[b"worth"]) > 0


def test_groups_have_their_own_figures_and_one_without_gold_has_none():
    answers, truth = leaning(1)
    result = cf.aggregate(answers, gold=dict(enumerate(truth[:200].tolist())))
    side = np.where(np.arange(600) < 500, np.where(truth, "yes", "no"), "late")
    table = result.estimate(by="side", tasks={"task": np.arange(600), "side": side})
    rows = {row["group"]: row for row in table.to_pylist() if row["label"] == "1"}
    assert [rows[name]["estimate"] for name in ("yes", "no", "late")] == [1, 0, None]
    assert (rows["late"]["low"], rows["late"]["high"]) == (0, 1)
    with pytest.raises(cf.InputError, match="several values"):
        result.estimate(by="side", tasks={"task": [0, 0], "side": ["a", "b"]})


def test_numbers_and_label_sets():
    rng = np.random.default_rng(0)
    truth, (task, worker) = rng.normal(50, 10, 300), np.divmod(np.arange(900), 3)
    table = {"task": task, "worker": worker, "label": truth[task] + rng.normal(5, 2, 900)}
    (row,) = (
        cf.aggregate(table, gold=dict(enumerate(truth[:40].tolist()))).estimate(0.99).to_pylist()
    )
    assert row["low"] < truth.mean() < row["high"] < row["low"] + 2
    sets = [["a"] * (t % 2) + ["b"] * (t % 5 == 0) for t in range(300)]
    answers = cf.Answers.from_arrays(task, worker, [sets[t] for t in task])
    table = cf.aggregate(answers, gold=dict(enumerate(sets[:43]))).estimate()
    assert table["estimate"].to_pylist() == pytest.approx([0.5, 0.2, 1], abs=0.01)


@pytest.mark.parametrize("n_gold", [12, 30])
def test_intervals_cover_a_skewed_mean(n_gold):
    covered, (task, worker) = [], np.divmod(np.arange(900), 3)
    for rng in map(np.random.default_rng, range(100)):
        truth = rng.lognormal(3, 1.5, 300)
        answers = task, worker, truth[task] * rng.lognormal(0, 0.3, 900)
        result = cf.aggregate(answers, "mean", gold=dict(enumerate(truth[:n_gold])))
        with suppress(cf.InputError):  # a few random samples look picked
            (row,) = result.estimate().to_pylist()
            covered.append(row["low"] <= truth.mean() <= row["high"])
    assert len(covered) >= 90
    assert 0.8 <= np.mean(covered) < 0.99


@pytest.mark.parametrize(("n", "amounts"), [(80, (10, 40, 70, 79, 80)), (16, (4, 10, 15, 16))])
def test_more_gold_closes_the_interval_on_the_jobs_own_share(n, amounts):
    answers, truth = leaning(2, n)
    widths = []
    for n_gold in amounts:
        gold = dict(enumerate(truth[:n_gold].tolist()))
        table = cf.aggregate(answers, method="majority", gold=gold).estimate()
        row = table.to_pylist()[1]
        assert row["low"] - 1e-9 <= truth.mean() <= row["high"] + 1e-9
        widths.append(row["high"] - row["low"])
    assert (np.diff(widths) < 0).all()
    assert widths[-1] == 0
    assert f"this job's {n} tasks" in table.schema.metadata[b"notes"].decode()


def test_the_command_refuses_draws_and_gives_the_same_from_disk(cli):
    assert "--draw" in cli(["estimate", JUDGES], 2).err
    cli(["estimate", JUDGES, "--gold", GOLD, "--draw", 30, "-o", "more.csv"])
    assert {tuple(r.items())[1:] for r in rows_of("more.csv")} == {
        (("label", ""), ("sample", "random"))
    }
    assert len({r["task"] for r in rows_of("more.csv")} - {r["task"] for r in rows_of(GOLD)}) == 30
    for name, more in (("a", []), ("b", ["--memory", "1GB"])):
        cli(["estimate", JUDGES, "--gold", GOLD, "-o", f"{name}.csv", *more])
        cli(["aggregate", JUDGES, "--soft", f"soft-{name}.csv", *more])
    assert rows_of("a.csv") == rows_of("b.csv")
    assert rows_of("soft-a.csv") == rows_of("soft-b.csv")


def test_the_report_has_estimates_only_with_gold(tmp_path):
    for gold in (None, GOLD):
        cf.aggregate(JUDGES, method="majority", gold=gold).report(tmp_path / "r.html")
        assert ("Prevalence of" in (tmp_path / "r.html").read_text("utf-8")) == bool(gold)


def test_soft_labels_find_the_planted_weight():
    rng = np.random.default_rng(0)
    prior = np.array([2.0, 1.2, 0.8])
    votes = rng.multinomial(5, rng.dirichlet(prior, 4000))
    task, worker = np.divmod(np.arange(20_000), 5)
    answers = cf.Answers.from_arrays(task, worker, np.repeat(np.tile([0, 1, 2], 4000), votes.flat))
    soft = np.column_stack(cf.aggregate(answers, method="majority").soft.columns[1:])
    assert soft == pytest.approx((votes + prior) / 9, abs=0.025)
    with pytest.raises(cf.InputError, match="needs labels or label sets"):
        cf.aggregate(crowd("t1: a=1.5 b=2.5").to_arrow(), kind="number").to_arrow("soft")
