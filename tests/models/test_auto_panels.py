"""`auto` on panels of model judges and people: gold, trusted workers, families and probabilities."""

import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import crowdfuse as cf
from tests.helpers import column, rows_of

pytestmark = pytest.mark.once

N = 1000
JUDGES, PEOPLE = [f"llm-{j}" for j in range(5)], ["ann", "bo", "cy"]


def noisy(random, labels, accuracy, k=2):
    wrong = (labels + random.integers(1, k, len(labels))) % k
    return np.where(random.random(len(labels)) < accuracy, labels, wrong)


def long_table(answers):
    """From each worker's labels for the first tasks."""
    return {
        "task": np.concatenate([np.arange(len(own)) for own in answers.values()]),
        "worker": [name for name, own in answers.items() for _ in own],
        "label": np.concatenate(list(answers.values())),
    }


def panel(n_by_people=300, people=PEOPLE, accuracy=0.95, seed=0):
    """Five judges who are noisy copies of one source that is 75% right, and independent people."""
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=N)
    source = noisy(random, truth, 0.75)
    answers = {name: noisy(random, source, 0.95) for name in JUDGES}
    answers |= {name: noisy(random, truth[:n_by_people], accuracy) for name in people}
    return long_table(answers), truth


def known(truth, tasks=slice(None)):
    return {int(t): int(truth[t]) for t in np.arange(len(truth))[tasks]}


def quietly(*args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cf.InputWarning)
        return cf.aggregate(*args, **options)


def test_trusted_workers_are_not_outvoted_and_teach_the_rest():
    table, truth = panel()
    result = cf.aggregate(table, trusted=PEOPLE)
    alone = cf.aggregate(table, exclude_workers="llm-*")
    theirs = [cf.evaluate(r, known(truth, slice(300)))["accuracy"] for r in (result, alone)]
    assert theirs[0] >= theirs[1] > 0.97
    assert cf.evaluate(result, known(truth, slice(300, N)))["calibration_error"] < 0.07
    skill = column(result.workers, "skill")
    assert all(abs(skill[name] - 0.725) < 0.07 for name in JUDGES)
    assert all(skill[name] > 0.9 for name in PEOPLE)
    assert "gold" not in result.tasks.column_names


def test_trusted_workers_may_share_their_mistakes():
    """The five judges copy one source, so they are worth little more than one of them."""
    table, _ = panel(people=["ann"], accuracy=0.5)
    confidence = cf.aggregate(table, trusted=JUDGES).tasks["confidence"].to_numpy()
    assert 0.9 < np.median(confidence[300:]) < 0.995


def test_one_trusted_worker_stands():
    table, _ = panel(people=["ann"])
    labels = cf.aggregate(table, trusted="ann").labels
    assert [labels[t] for t in range(300)] == table["label"][-300:].tolist()


def test_excluded_workers_are_counted_and_their_tasks_stay():
    answers = cf.read(panel()[0], exclude_workers=["llm-*"])
    assert (answers.n_workers, answers.n_tasks, answers.n_answers) == (3, N, 900)
    assert answers.account.left_out == {"by excluded workers": 5 * N}
    assert cf.aggregate(answers).labels[N - 1] is None


def test_a_named_group_counts_as_it_is_worth():
    table, truth = panel(N, accuracy=0.85)
    result = cf.aggregate(table, group={"llm": "llm-*"})
    assert "counted the 5 workers of 'llm' as 1." in result.description
    plain = cf.evaluate(quietly(table), known(truth))["accuracy"]
    assert cf.evaluate(result, known(truth))["accuracy"] > max(0.92, plain + 0.1)
    assert abs(column(result.workers, "skill")["llm-0"] - 0.725) < 0.05


def test_independent_workers_in_a_group_keep_most_of_their_votes():
    made = cf.simulate.crowd(1000, 8, 3, 8)
    worth = cf.aggregate(made.answers, group=["some=w0,w1,w2,w3"]).description.split(" as ")[1]
    assert float(worth.split(";")[0]) > 2


def test_workers_who_err_together_are_named_and_nothing_is_called_safe(tmp_path):
    with pytest.warns(cf.InputWarning, match=r"5 \('llm-0'.* are worth about 1\.\d independent"):
        result = cf.aggregate(panel()[0])
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "a check failed" in page
    assert "safe to use" not in page
    assert "Safe labels" not in page


@pytest.mark.parametrize("seed", range(4))
def test_independent_workers_raise_no_alarm(seed):
    made = cf.simulate.crowd(1500, 10 + 20 * seed, 2 + seed, 5, spammers=0.1 * seed, seed=seed)
    text = repr(cf.aggregate(made.answers))
    assert "err together" not in text
    assert "same answers" not in text


@pytest.mark.parametrize("n_others", [0, 1, 3])
def test_exact_copies_are_flagged_and_count_once(n_others):
    random = np.random.default_rng(0)
    truth = random.integers(2, size=N)
    answers = dict.fromkeys(["a", "b"], noisy(random, truth, 0.7))
    answers |= {name: noisy(random, truth, 0.8) for name in PEOPLE[:n_others]}
    result = cf.aggregate(long_table(answers))
    flags = column(result.workers, "flag")
    assert {name for name, flag in flags.items() if "copies" in flag} == {"a", "b"}
    assert (column(result.workers, "skill")["a"] or 0) < 0.8
    if n_others == 3:
        assert cf.evaluate(result, known(truth))["accuracy"] > 0.88


def test_flawless_workers_are_no_copies():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=N)
    answers = {"a": truth, "b": truth} | {name: noisy(random, truth, 0.8) for name in PEOPLE}
    assert not any(cf.aggregate(long_table(answers)).workers["flag"].to_pylist())
    for others in (
        {"c": noisy(random, truth, 0.7)},
        {name: noisy(random, truth, 0.5) for name in PEOPLE},
    ):
        result = quietly(long_table({"a": truth, "b": truth} | others))
        assert cf.evaluate(result, known(truth))["accuracy"] > 0.99


def test_gold_finds_one_good_judge_among_alike_ones():
    table, truth = panel(N, ["good"], 0.92)
    result = cf.aggregate(table, gold=known(truth, slice(50)))
    scores = cf.evaluate(result, known(truth))
    assert scores["n_tasks"] == N - 50
    assert scores["accuracy"] > 0.9
    skill, on_gold = (result.workers[name].to_numpy() for name in ("skill", "gold_accuracy"))
    assert skill.argmax() == 5
    assert np.abs(skill - on_gold).max() < 0.12


def test_any_amount_of_gold_calibrates():
    table, truth = panel(people=[])
    errors = [
        1 - np.mean(quietly(table, gold=known(truth, slice(n)) or None).tasks["confidence"][100:])
        for n in (0, 10, 49, 50, 100)
    ]
    assert errors[0] < 0.1 < errors[1]
    assert abs(errors[2] - errors[3]) < 0.02
    assert abs(errors[4] - 0.25) < 0.07


def test_the_measured_accuracy_and_the_label_sets_hold():
    covered, inside = [], []
    for seed in range(20):
        made = cf.simulate.crowd(400, 20, 4, 3, accuracy=0.55, seed=seed)
        result, truth = (
            cf.aggregate(made.answers, gold=made.truth[:40]),
            column(made.truth[40:], "label"),
        )
        if result.summary()["gold_sample"] == "picked":
            continue
        sets = column(result.tasks, "label_set")
        covered.append(np.mean([label in sets[task].split("|") for task, label in truth.items()]))
        low, high = repr(result).split("90% interval ")[1].split("%)")[0].split("% to ")
        inside.append(float(low) < 100 * cf.evaluate(result, truth)["accuracy"] < float(high))
    assert 0.89 < np.mean(covered) < 0.95
    assert len(inside) >= 18
    assert np.mean(inside) >= 0.85


def test_gold_is_not_scored_from_a_file(cli):
    cli("simulate -o a.csv --truth truth.csv")
    Path("gold.csv").write_text("".join(Path("truth.csv").read_text().splitlines(True)[:31]))
    assert "measured accuracy" in cli("aggregate a.csv --gold gold.csv -o labels.csv").err
    assert sum(row["gold"] == "true" for row in rows_of("labels.csv")) == 30
    assert (
        f"n_tasks,{len(rows_of('labels.csv')) - 30}"
        in cli("evaluate labels.csv --truth truth.csv").out
    )
    assert "given as gold" in cli("evaluate labels.csv --truth gold.csv").err


def test_a_class_that_never_wins():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=300)
    answers = {name: noisy(random, truth, 0.9) for name in PEOPLE}
    answers["d"] = np.where(random.random(300) < 0.6, 2, truth)
    with pytest.warns(cf.InputWarning, match="no task ends up as 2"):
        cf.aggregate(long_table(answers))


def test_a_lenient_rater_is_one_step_high(tmp_path):
    random = np.random.default_rng(0)
    truth = random.integers(5, size=400)
    answers = {
        name: np.clip(np.round(truth + lean + random.normal(0, 0.5, 400)), 0, 4).astype(int)
        for name, lean in {"a": 0, "b": 0, "c": 0, "d": 0, "kind": 1.2, "harsh": -1.2}.items()
    }
    result = cf.aggregate(
        long_table(answers | {"dice": random.integers(5, size=400)}), order=range(5)
    )
    flags = {name: flag for name, flag in column(result.workers, "flag").items() if flag}
    assert flags == {"kind": "one step high", "harsh": "one step low", "dice": "random"}
    assert cf.evaluate(result, known(truth))["accuracy"] > 0.93
    result.report(tmp_path / "report.html")
    assert (
        f"<dd>{result.agreement.ordinal_alpha:.2f}</dd>" in (tmp_path / "report.html").read_text()
    )


def classifiers(noise, shared, sharpness=1.0, k=3):
    """Five classifiers, each calibrated unless sharpened, whose noise is partly shared."""
    random = np.random.default_rng(0)
    truth, common = random.integers(k, size=N), random.normal(size=(N, k))
    errors = np.sqrt(shared) * common + np.sqrt(1 - shared) * random.normal(size=(5, N, k))
    odds = np.exp(sharpness * (np.eye(k)[truth] + noise * errors) / noise**2)
    proba = odds / odds.sum(axis=2, keepdims=True)
    table = {"task": np.tile(np.arange(N), 5), "worker": np.repeat(JUDGES, N)}
    return table | {f"p_{j}": proba[:, :, j].ravel() for j in range(k)}, proba, truth


@pytest.mark.parametrize(
    ("noise", "shared", "sharpness", "most_error"),
    [(1.3, 0.9, 1, 0.07), (1.3, 0.5, 1, 0.08), (0.8, 0.5, 1, 0.09), (0.8, 0.5, 4, 0.04)],
)
def test_probabilities_are_as_good_as_their_mean(noise, shared, sharpness, most_error):
    table, proba, truth = classifiers(noise, shared, sharpness)
    scores = cf.evaluate(cf.aggregate(table, proba_cols="p_*"), known(truth))
    assert scores["accuracy"] > (proba.mean(axis=0).argmax(axis=1) == truth).mean() - 0.01
    assert scores["calibration_error"] < most_error


def said(text, tmp_path, **options):
    (tmp_path / "a.csv").write_text(text.replace(" ", "\n") + "\n")
    answers = cf.read(tmp_path / "a.csv", **options)
    assert answers.classes == ["cat", "dog"]
    return answers._crowd.values["proba"][:, 0].tolist()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("task,worker,cat,dog t,a,0.75,0.25 t,b,0,1", {"proba_cols": "cat,dog"}),
        ("task,model,P(dog),P(cat) t,a,25%,75% t,b,100%,", {"proba_cols": "P(*"}),
        ("task,worker,lp_cat,lp_dog t,a,-0.28768,-1.38629 t,b,-inf,0", {"proba_cols": "lp_*"}),
        ("task,worker,label,cat_p,dog_p t,a,,0.75,0.25 t,b,dog,,", {"proba_cols": ["*_p"]}),
        ("task,worker,p_cat t,a,0.75 t,b,0", {"proba_cols": "p_cat", "map": {"not cat": "dog"}}),
        ("task,worker,label,p_cat t,a,,75 t,b,dog,", {"proba_cols": "p_cat"}),
        ("task,model,p_cat,p_dog t,a,0.75,0.25 t,b,0,1", {}),
        ("task,worker,label,c t,a,cat,0.75 t,b,dog,", {"confidence_col": "c"}),
        ("task,worker,label,c t,a,cat,75 t,b,dog,100", {"confidence_col": "c"}),
        ("task,worker,label,c t,a,cat,-0.28768 t,b,dog,0", {"confidence_col": "c"}),
        ("task,worker,label,c t,a,cat,1 t,a,dog,0.5 t,b,dog,1", {"confidence_col": "c"}),
        ("task,worker,label t,a,cat t,a,dog t,a,cat t,a,cat t,b,dog", {"repeats": "pool"}),
        ("task,worker,sample,cat,dog t,a,1,1,0 t,a,2,0.5,0.5 t,b,1,0,1", {"proba_cols": "cat,dog"}),
    ],
)
def test_every_spelling_of_a_probability(tmp_path, text, options):
    assert said(text, tmp_path, **options) == pytest.approx([0.75, 0], abs=1e-3)


def test_people_and_models_in_files_of_their_own(tmp_path):
    (tmp_path / "m.csv").write_text("task,p_very_bad,p_very_good\nt,0.5,0.5\nu,0.2,0.8\n")
    (tmp_path / "ann.csv").write_text("task,label\nt,very_good\nu,very_good\n")
    result = cf.aggregate(tmp_path, proba_cols="p_*")
    assert result.labels == {"t": "very_good", "u": "very_good"}
    assert result.tasks["confidence"][0].as_py() > 0.6
    with pytest.raises(cf.InputError, match="no such column"):
        cf.read([tmp_path / "ann.csv"] * 2, confidence_col="c")


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("t,a,,0.3,0.2 t,b,,0.1,0.4", "column left out"),
        ("t,a,dog,0.9,0.1 t,b,,0,1", "not the likeliest"),
    ],
)
def test_doubtful_probabilities(tmp_path, text, doubt):
    with pytest.warns(cf.InputWarning, match=doubt):
        said(f"task,worker,label,cat,dog {text}", tmp_path, proba_cols="cat,dog")


def test_numbered_samples_are_pooled_unasked(tmp_path):
    rows = (f"{t},{w},{s},{'cat' if s else 'dog'}" for t in "tu" for w in "ab" for s in range(4))
    assert said(f"task,worker,sample,label {' '.join(rows)}", tmp_path) == [0.75] * 4


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (
            "task,worker,cat,dog t,a,1,0 t,b,2.5,-1",
            {"proba_cols": "cat,dog"},
            "line 2.*only one of these",
        ),
        ("task,worker,cat,dog t,a,0.9,0.9", {"proba_cols": "cat,dog"}, "line 2.*add up"),
        (
            "task,worker,cat,dog t,a,high,0",
            {"proba_cols": "cat,dog"},
            "line 2.*'high', not a number",
        ),
        (
            "task,worker,label,c t,a,cat,1 t,b,dog,4",
            {"confidence_col": "c"},
            "line 3.*confidence is 4",
        ),
        (
            "task,worker,label,c t,a,1.5,1",
            {"confidence_col": "c", "kind": "number"},
            "single labels",
        ),
        ("task,worker,cat,dog t,a,0.5,0.5 t,b,0,", {"proba_cols": "cat,dog"}, "line 3.*add up"),
        ("task,worker,label,c t,a,cat,0.9 t,b,dog,55", {"confidence_col": "c"}, "line 2.*only one"),
        ("task,worker,label t,a,cat", {"exclude_workers": "z"}, "no worker is 'z'"),
    ],
)
def test_what_is_no_probability_is_refused(tmp_path, text, options, cause):
    with pytest.raises(cf.InputError, match=cause):
        said(text, tmp_path, **options)


@pytest.mark.parametrize("multi_label", [False, True])
def test_scratch_files_give_the_same(multi_label):
    made = cf.simulate.crowd(9000, 12, 3, 5, multi_label=multi_label)
    table = made.answers.to_arrow()
    options = {
        "gold": made.truth[::90],
        "trusted": "w1",
        "group": {"g": "w2,w3"},
        "exclude_workers": "w4",
    }
    if not multi_label:
        table = table.append_column("c", pa.array(np.linspace(0.4, 1, len(table))))
        options["confidence_col"] = "c"
    ours, theirs = (cf.aggregate(table, memory=size, **options) for size in (None, "10MB"))
    assert len(theirs.answers._parts) > 1
    np.testing.assert_allclose(ours.proba, theirs.proba, atol=1e-6)
    np.testing.assert_allclose(ours.workers["skill"], theirs.workers["skill"], atol=1e-6)


def test_trusted_label_sets_stand():
    made = cf.simulate.crowd(300, 8, 5, 4, multi_label=True, accuracy=0.6)
    labels, table = (
        cf.aggregate(made.answers, trusted="w0").labels,
        made.answers.to_arrow().to_pandas(),
    )
    for task, own in table[table.worker == "w0"].groupby("task"):
        assert labels[task] == sorted(own.label.dropna())


def test_many_classes_do_not_depend_on_free_memory(monkeypatch):
    made = cf.simulate.crowd(3000, 60, 400, 4, accuracy=0.6, spammers=0.2)
    result = cf.aggregate(made.answers)
    scores, vote = (
        cf.evaluate(r, made.truth) for r in (result, cf.aggregate(made.answers, "majority"))
    )
    assert scores["accuracy"] > vote["accuracy"] + 0.03
    assert scores["calibration_error"] < 0.06
    monkeypatch.setattr("crowdfuse._base.memory.free_bytes", lambda: 2**27)
    np.testing.assert_array_equal(cf.aggregate(made.answers).proba, result.proba)


def test_the_flags(cli):
    rows = zip(*panel()[0].values(), strict=True)
    Path("a.csv").write_text("task,worker,label\n" + "".join(f"{t},{w},{x}\n" for t, w, x in rows))
    said = cli(
        "aggregate a.csv --trusted ann,bo --group llm=llm-* --exclude-workers cy -o l.csv"
    ).err
    assert all(words in said for words in ("2 trusted", "5 workers of 'llm'", "300 by excluded"))
    assert "no worker is 'anne'" in cli("aggregate a.csv --trusted anne", status=2).err
    assert "NAME=WORKERS" in cli("aggregate a.csv --group ann,bo", status=2).err
    assert "several groups" in cli("aggregate a.csv --group a=ann --group b=a*", status=2).err
    assert "needs the default" in cli("aggregate a.csv --trusted ann --method bwa", status=2).err
