import json
import os
import re
import shutil
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pytest

import crowdfuse as cf
from bench.departures import flagged
from bench.next_batch import carried_on
from crowdfuse._kinds.classes.ledger import hashed
from crowdfuse._kinds.classes.model_file import read_model
from tests.helpers import DATA, column, crowd, needs_data, rows_of

FIXTURES = Path(__file__).parent / "fixtures"


def first_batch(sets=False):
    """a, d and e are right; b and c guess, each in their own way."""
    tasks = (
        f"t{i}: a={'xy'[i % 2]} d={'xy'[i % 2]} e={'xy'[i % 2]} b={'xy'[i // 2 % 2]} c={'xy'[i // 4 % 2]}"
        for i in range(40)
    )
    return batch("; ".join(tasks), sets)


def batch(text, sets=False):
    return crowd(text.replace("=x", "={x}").replace("=y", "={y}") if sets else text)


@pytest.fixture
def model(tmp_path):
    cf.aggregate(first_batch()).save_model(path := tmp_path / "crowd.model")
    return path


@pytest.mark.parametrize(
    ("method", "sets"),
    [("auto", False), ("dawid-skene", False), ("one-coin", False), ("auto", True), ("mljmf", True)],
)
def test_history_outweighs_a_majority_of_guessers(method, sets, tmp_path):
    cf.aggregate(first_batch(sets), method).save_model(tmp_path / "m")
    small = batch("n1: a=x b=y c=y", sets)
    alone, carried = (cf.aggregate(small, method, model=model) for model in (None, tmp_path / "m"))
    assert (column(alone.tasks, "label"), column(carried.tasks, "label")) == (
        {"n1": "y"},
        {"n1": "x"},
    )
    assert column(carried.workers, "n_judged")["a"] == 41
    assert column(carried.workers, "skill_low")["a"] > column(carried.workers, "skill_high")["b"]


def test_an_update_adds_new_workers_and_classes_and_keeps_the_absent(model):
    result = cf.aggregate(crowd("n1: a=z new=z; n2: a=x new=x"), model=model)
    assert (result.labels, result.classes) == ({"n1": "z", "n2": "x"}, ["x", "z", "y"])
    result.save_model(model)
    saved = read_model(model)
    assert dict(zip(saved.workers.to_pylist(), saved.history.sizes, strict=True)) == pytest.approx(
        {"a": 42, "new": 2, "b": 40, "c": 40, "d": 40, "e": 40}
    )
    assert (saved.n_answers, saved.history.mass.sum()) == (204, pytest.approx(42))
    assert cf.aggregate(crowd("n3: e=y b=x c=x"), model=model).labels == {"n3": "y"}


def test_the_command_updates_a_model_in_place(cli, model):
    Path("next.csv").write_text("task,worker,label\nn1,a,x\nn1,b,y\nn1,c,y")
    cli("aggregate next.csv -o l.csv --model crowd.model --save-model crowd.model")
    assert (rows_of("l.csv")[0]["label"], read_model(model).n_answers) == ("x", 203)
    assert "also an input" in cli("aggregate next.csv -o crowd.model --model crowd.model", 2).err


def test_a_history_is_replaced_only_on_request(cli, model):
    Path("next.csv").write_text("task,worker,label\nn1,a,x\nn1,b,y\nn1,c,y")
    line, before = "aggregate next.csv -o l.csv --save-model crowd.model", model.read_bytes()
    assert "history of 200 answers" in cli(line, 2).err
    assert (model.read_bytes(), Path("l.csv").exists()) == (before, False)
    cli(f"{line} --replace")
    cli(line)  # the same batch again loses nothing
    assert read_model(model).n_answers == 3
    assert "give --save-model" in cli("aggregate next.csv --replace", 2).err


def test_what_else_a_save_must_not_replace(model, tmp_path):
    other, result = tmp_path / "other", cf.aggregate(later_batch("n"), model=model)
    cf.aggregate(later_batch("o")).save_model(other)
    for data in (other.read_bytes(), b"notes", model.read_bytes()[:-9]):
        other.write_bytes(data)
        with pytest.raises(cf.InputError, match="--replace"):
            result.save_model(other)
        assert other.read_bytes() == data
        result.save_model(other, replace=True)
    for data in (b"", model.read_bytes(), other.read_bytes()):  # nothing of these is lost
        other.write_bytes(data)
        result.save_model(other)
    with pytest.raises(cf.InputError, match="history of 212 answers"):
        cf.aggregate(first_batch()).save_model(other)


def test_the_first_week_needs_no_other_command(cli):
    Path("a.csv").write_text("task,worker,label\nn1,a,x\nn1,b,y\nn1,c,y")
    assert "No such file" in cli("aggregate a.csv --model m", 2).err
    assert "No such file" in cli("aggregate a.csv --model m --save-model n", 2).err
    cli("aggregate a.csv --model m --save-model ./m")
    assert read_model("m").n_answers == 3


def test_a_failed_write_leaves_the_old_model(model, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before, result = model.read_bytes(), cf.aggregate(crowd("n1: a=x"), model=model)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(cf.InputError, match="No space"):
        result.save_model(model)
    assert (model.read_bytes(), list(model.parent.iterdir())) == (before, [model])


@pytest.mark.parametrize(("kind", "sets"), [("single", False), ("multi", True)])
def test_version_1_files_open_whole(kind, sets):
    path = FIXTURES / f"version-1-{kind}.model"
    saved = read_model(path)
    assert (saved.workers.to_pylist(), saved.classes.to_pylist(), saved.n_answers) == (
        list("adebc"),
        ["x", "y"],
        200,
    )
    assert saved.history.evidence[:, 0].tolist() == [40] * 5
    result = cf.aggregate(batch("n1: a=x b=y c=y", sets), model=path)
    assert column(result.tasks, "label") == {"n1": "x"}


@pytest.mark.once
def test_no_damage_goes_unnoticed(model):
    data, expected = model.read_bytes(), read_model(model)
    flipped = (data[:i] + bytes([data[i] ^ 0x55]) + data[i + 1 :] for i in range(0, len(data), 11))
    outcomes = set()
    for damaged in (*flipped, *(data[:i] for i in range(0, len(data), 53))):
        model.write_bytes(damaged)
        try:
            found = read_model(model)
        except cf.InputError:
            outcomes.add("refused")
            continue
        assert found.workers.equals(expected.workers)  # the byte was one that a zip does not use
        np.testing.assert_equal(vars(found.history), vars(expected.history))
    assert outcomes == {"refused"}


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (
            "model.json",
            {"version": 4},
            "format version 4, and this crowdfuse reads up to version 3",
        ),
        ("model.json", {"format": "other"}, "not a crowdfuse model"),
        ("model.json", {"workers": ["a"] * 5}, "damaged"),
        ("model.json", {"classes": ["x"]}, "damaged"),
        ("model.json", {"batches": [{"n_answers": 1}]}, "damaged"),
        ("worker.bin", np.full(10, 5, "<i4"), "a code is out of range"),
        ("1/cell.bin", np.full(200, 99, "<i4"), "a code is out of range"),
        ("1/key.bin", np.zeros(3, "<u8"), "sizes differ"),
        ("mass.bin", np.array([1, np.nan]), "a number is out of range"),
    ],
)
def test_a_newer_or_inconsistent_file_is_refused(model, name, change, message):
    with zipfile.ZipFile(model) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = (
        json.dumps(json.loads(members[name]) | change) if name == "model.json" else change.tobytes()
    )
    with zipfile.ZipFile(model, "w") as archive:
        for member, data in members.items():
            archive.writestr(member, data)
    with pytest.raises(cf.InputError, match=message):
        cf.aggregate(crowd("t: a=x"), model=model)


def test_a_model_that_does_not_suit(model, tmp_path):
    with pytest.raises(cf.InputError, match="glad cannot use a saved model"):
        cf.aggregate(crowd("t: a=x"), "glad", model=model)
    with pytest.raises(cf.InputError, match="saved from single-label answers"):
        cf.aggregate(crowd("t: a={x}"), model=model)
    with pytest.raises(cf.InputError, match="only auto and mljmf"):
        cf.aggregate(crowd("t: a={x}"), "majority").save_model(tmp_path / "m")
    with pytest.warns(cf.InputWarning, match="knows none of the 1 worker"):
        assert cf.aggregate(crowd("t: stranger=x"), model=model).labels == {"t": "x"}


def later_batch(name, sets=False):
    return batch("; ".join(f"{name}{i}: a={'xy'[i % 2]} d={'xy'[i % 2]}" for i in range(6)), sets)


@pytest.mark.parametrize("sets", [False, True])
@pytest.mark.parametrize("decay", [0, 0.5])
def test_decay_weighs_the_history_and_not_the_batch(decay, sets, tmp_path):
    first, whole, faded = (tmp_path / name for name in "abc")
    cf.aggregate(first_batch(sets)).save_model(first)
    result = cf.aggregate(later_batch("n", sets), model=first)
    result.save_model(whole)
    result.save_model(faded, decay=decay)
    before, after = read_model(first).history, read_model(faded).history
    for name in ("mass", "losses", "evidence", "sizes"):
        lost = getattr(read_model(whole).history, name) - getattr(after, name)
        assert lost == pytest.approx((1 - decay) * getattr(before, name))
    listed = cf.read_model(faded)
    assert column(listed.workers, "n_judged")["a"] == 40 * decay + 6
    assert listed.batches["weight"].to_pylist() == [decay, 1]
    assert np.isfinite(cf.aggregate(batch("z: a=x b=y", sets), model=faded).proba).all()


def test_a_bad_decay_is_refused_before_reading(cli):
    for decay in ("1.5", "-1", "nan"):
        assert "decay must be" in cli(f"aggregate no.csv --save-model m --decay {decay}", 2).err
    assert "give --save-model" in cli("aggregate no.csv --decay 0.5", 2).err


@pytest.mark.parametrize("options", ["", "--multi-label"])
def test_running_the_last_batch_again_changes_nothing(cli, options):
    cli(f"simulate -o a.csv --n-tasks 60 --n-workers 8 {options}")
    cli(f"simulate -o b.csv --n-tasks 40 --n-workers 8 --seed 1 {options}")
    cli("aggregate a.csv --save-model m")
    again = "--model m --save-model m --decay 0.5 -o l.csv"
    assert "already saved" in cli(f"aggregate a.csv {again}").err
    assert "warning" not in cli(f"aggregate b.csv {again}").err
    saved, labels = cf.read_model("m"), sorted(rows_of("l.csv"), key=str)
    head, *rows = Path("b.csv").read_text().splitlines()
    np.random.default_rng(0).shuffle(rows)
    Path("shuffled.csv").write_text("\n".join([head, *rows]))
    cli("convert shuffled.csv -o b.parquet")
    for source in ("b.csv", "b.parquet", "shuffled.csv --memory 1GB"):
        assert "already saved" in cli(f"aggregate {source} {again}").err
        now = cf.read_model("m")
        assert (now.n_answers, now.batches) == (500, saved.batches)
        assert column(now.workers, "skill") == pytest.approx(column(saved.workers, "skill"))
        assert sorted(rows_of("l.csv"), key=str) == labels


def test_an_older_batch_is_not_saved_again(model):
    cf.aggregate(later_batch("n"), model=model).save_model(model)
    before = model.read_bytes()
    with pytest.warns(cf.InputWarning, match="already saved, as batch 1"):
        result = cf.aggregate(first_batch(), model=model)
    result.save_model(model, decay=0.5)
    assert (model.read_bytes(), column(result.workers, "n_judged")["a"]) == (before, 46)


def saved_in_turn(path, *batches, decay=1.0, **options):
    for rows in batches:
        result = cf.aggregate(rows, model=path if path.exists() else None, **options)
        result.save_model(path, decay=decay)
    return result


@pytest.mark.parametrize("sets", [False, True])
def test_a_growing_export_is_as_if_it_came_once(sets, tmp_path):
    rows = cf.simulate.crowd(60, 8, multi_label=sets).answers.to_arrow()
    part = rows.filter(
        pc.is_in(rows["worker"], rows["worker"].unique()[:6])
    )  # its tasks gain answers
    part = part.filter(pc.is_in(part["task"], part["task"].unique()[:40]))
    grown = saved_in_turn(tmp_path / "grown", part, rows)
    once = saved_in_turn(tmp_path / "once", rows)
    assert (grown.tasks, grown.workers) == (once.tasks, once.workers)
    grown, once = (read_model(tmp_path / name) for name in ("grown", "once"))
    assert grown.n_answers == once.n_answers == 300
    for name in ("counts", "mass", "losses", "evidence"):
        assert getattr(grown.history, name) == pytest.approx(getattr(once.history, name))


def window(first, stop, sets=False, **changed):
    def task(i):
        return f"t{i}: " + " ".join(f"{w}={changed.get(f'{w}{i}', 'xy'[i % 2])}" for w in "abc")

    return batch("; ".join(map(task, range(first, stop))), sets)


@pytest.mark.parametrize("sets", [False, True])
def test_a_rolling_window_counts_each_answer_once(sets, tmp_path):
    spans = (0, 20), (10, 30), (15, 40), (5, 25)
    result = saved_in_turn(path := tmp_path / "m", *(window(*span, sets) for span in spans))
    saved = cf.read_model(path)
    assert column(result.workers, "n_judged") == dict.fromkeys("abc", 40)
    assert column(saved.workers, "n_judged") == pytest.approx(dict.fromkeys("abc", 40))
    assert (saved.n_answers, saved.batches["n_answers"].to_pylist()) == (120, [60, 30, 30])


@pytest.mark.parametrize("alone", [False, True])
def test_a_correction_takes_the_place_of_its_answer(alone, tmp_path):
    wrong = window(0, 40, **{f"a{i}": "y" for i in range(0, 12, 2)})
    right = crowd("; ".join(f"t{i}: a=x" for i in range(0, 12, 2))) if alone else window(0, 40)
    saved_in_turn(path := tmp_path / "m", wrong, right)
    with pytest.warns(cf.InputWarning, match="as batch 1"):
        saved_in_turn(path, wrong)
    saved = read_model(path)
    own = saved.history.worker == saved.workers.to_pylist().index("a")
    # An answer that comes alone is checked by none, and says nothing of its worker's confusions.
    assert saved.history.counts[own].sum(axis=1) == pytest.approx([14 if alone else 20, 20])
    assert saved.n_answers == 120


def test_ids_that_are_used_again_are_new_tasks(tmp_path):
    weeks = [cf.simulate.crowd(60, 6, seed=seed).answers.to_arrow() for seed in (0, 1)]
    saved_in_turn(path := tmp_path / "m", weeks[0], weeks[1][:200], weeks[1])
    assert cf.read_model(path).batches["n_answers"].to_pylist() == [300, 200, 100]


@pytest.mark.parametrize("names", ["pqz", "pqr", "yzx", "xxz"])
def test_renamed_classes_count_once(names, tmp_path):
    def export(n, names):
        return crowd("; ".join(f"t{i}: a={names[i % 3]} b={names[i % 3]}" for i in range(n)))

    saved_in_turn(path := tmp_path / "m", export(30, "xyz"))
    with warnings.catch_warnings(action="ignore"):  # the model may share no class
        saved_in_turn(path, export(60, names))
    assert column(cf.read_model(path).workers, "n_judged") == {"a": 60, "b": 60}


def test_ids_are_used_again_where_one_class_dominates(tmp_path):
    def week(*rare):
        return crowd("; ".join(f"t{i}: a={'xy'[i in rare]} b={'xy'[i in rare]}" for i in range(40)))

    saved_in_turn(path := tmp_path / "m", week(3), week(7), week())
    assert cf.read_model(path).n_answers == 240


def test_a_run_says_how_many_answers_it_replaces(tmp_path):
    result = saved_in_turn(tmp_path / "m", window(0, 20, a0="y"), window(0, 30))
    assert re.search("has 60 answers .* 1 with another label", str(result.summary()))


def test_a_standing_gold_file_may_miss_a_batch(cli, model):
    Path("next.csv").write_text("task,worker,label\nn1,a,x\nn1,b,y")
    Path("gold.csv").write_text("task,label\nt0,x")
    run = "aggregate next.csv --gold gold.csv -o l.csv"
    assert "none of the tasks" in cli(run, 2).err
    assert "none of the tasks" in cli(f"{run} --model crowd.model --save-model crowd.model").err
    assert cf.read_model(model).n_answers == 202
    with pytest.warns(cf.InputWarning, match="none of the tasks"):
        assert cf.aggregate(crowd("n2: a=y"), gold="gold.csv", model=model).labels == {"n2": "y"}


def test_gold_that_changes_no_label_adds_up(tmp_path):
    for first in (0, 40):
        gold = {f"t{i}": "xy"[i % 2] for i in range(first, first + 10)}
        saved_in_turn(tmp_path / "m", window(first, first + 40), gold=gold)
    saved_in_turn(tmp_path / "m", window(80, 120), gold={"t80": "y"})  # a lone correction
    assert cf.read_model(tmp_path / "m").n_gold == 20


def test_an_answer_that_comes_again_keeps_fading(tmp_path):
    saved_in_turn(path := tmp_path / "m", *(window(0, n) for n in (16, 24, 30)), decay=0.5)
    assert column(cf.read_model(path).workers, "n_judged")["a"] == pytest.approx(4 + 4 + 6)


@pytest.mark.parametrize("sets", [False, True])
def test_batches_of_version_1_are_taken_back(sets, tmp_path):
    """The file has window(0, 20) and then window(20, 30), with decay 0.5."""
    fixture = FIXTURES / f"version-1-batches-{'multi' if sets else 'single'}.model"
    for span, n_answers, n_judged in (((0, 40), 120, 40), ((20, 40), 120, 40), ((30, 40), 120, 30)):
        path = Path(shutil.copy(fixture, tmp_path / "m"))
        saved_in_turn(path, window(*span, sets))
        saved = cf.read_model(path)
        assert (saved.n_answers, column(saved.workers, "n_judged")["a"]) == (n_answers, n_judged)
    with pytest.warns(cf.InputWarning, match="seem to be in batch 1"):
        cf.aggregate(window(0, 15, sets), model=path)
    saved_in_turn(path, window(0, 50, sets))
    assert column(cf.read_model(path).workers, "n_judged")["a"] == 50


def leaning(name, n, sets=False):
    """(answers, truth). a is always right, and on a third of the tasks b, c and d all err."""
    truth = {f"{name}{i}": "xy"[i % 2] for i in range(n)}
    tasks = (
        f"{task}: a={true} "
        + " ".join(
            f"{w}={'xy'[(i + (i % 3 == 0 or i % 9 == 3 * j + 1)) % 2]}" for j, w in enumerate("bcd")
        )
        for i, (task, true) in enumerate(truth.items())
    )
    return batch("; ".join(tasks), sets), truth


def mistakes(model, sets, **options):
    answers, truth = leaning("n", 18, sets)
    labels = column(cf.aggregate(answers, model=model, **options).tasks, "label")
    return sum(labels[task] != truth[task] for task in truth)


@pytest.mark.parametrize("sets", [False, True])
def test_what_gold_taught_is_kept(sets, tmp_path):
    answers, truth = leaning("t", 120, sets)
    gold, blind, path = dict(list(truth.items())[:45]), tmp_path / "blind", tmp_path / "m"
    saved_in_turn(blind, answers)
    first = saved_in_turn(path, answers, gold=gold)
    assert (mistakes(blind, sets), mistakes(path, sets)) == (6, 0)
    with pytest.warns(cf.InputWarning, match="already saved"):
        again = saved_in_turn(path, answers, gold=gold)
    assert again.proba == pytest.approx(first.proba)
    saved_in_turn(path, batch("u: a=x new=x", sets), leaning("t", 150, sets)[0])
    assert (mistakes(path, sets), cf.read_model(path).n_gold) == (0, 45)
    assert b"t44" not in path.read_bytes()
    saved_in_turn(path, batch("v: a=x b=x", sets), decay=0)
    assert mistakes(path, sets) == 6


def test_picked_gold_is_not_kept(tmp_path):
    made = cf.simulate.crowd(400, 8, answers_per_task=3)
    labels, truth = cf.aggregate(made.answers).labels, column(made.truth, "label")
    gold = {task: label for task, label in truth.items() if labels[task] != label}
    saved_in_turn(tmp_path / "m", made.answers, gold=gold)
    assert (len(gold) > 20, cf.read_model(tmp_path / "m").n_gold) == (True, 0)


@pytest.mark.parametrize("sets", [False, True])
@pytest.mark.parametrize("version", [2, 3])
def test_later_files_open_whole(version, sets):
    """The file has leaning("t", 90) with 45 gold tasks, and then leaning("u", 12)."""
    path = FIXTURES / f"version-{version}-{'multi' if sets else 'single'}.model"
    saved = cf.read_model(path)
    assert (saved.n_answers, saved.n_gold, mistakes(path, sets)) == (408, 45, 0)
    grown = cf.aggregate(leaning("t", 100, sets)[0], model=path)
    assert column(grown.workers, "n_judged") == dict.fromkeys("abcd", 112)


def test_fingerprints_stay_as_files_have_them_and_tell_batches_apart():
    texts = ["t: a=x b=y", "t: a=y b=x", "u: a=x b=y", "t: a=x c=y", "t: a={x,y} b={}"]
    totals = [hashed(crowd(text)).fingerprint.total for text in texts]
    assert (len(set(totals)), totals[0]) == (5, 0xC26237A3F53DC93D)
    as_numbers = cf.Answers.from_arrays([7, 7], [1, 2], [0, 1])
    assert hashed(as_numbers).fingerprint.matches(hashed(crowd("7: 2=1 1=0")).fingerprint)


@pytest.mark.parametrize("case", [{}, {"sets": True}, {"harder": 0.15}])
def test_only_the_worker_who_changed_is_flagged(case, tmp_path):
    assert np.flatnonzero(flagged(0, tmp_path / "m", drop=1, **case)).tolist() == [0]


def test_a_worker_who_improves_is_told_apart(model):
    tasks = (f"n{i}: " + " ".join(f"{w}={'xy'[i % 2]}" for w in "abde") for i in range(40))
    result = cf.aggregate(crowd("; ".join(tasks)), model=model)
    assert column(result.workers, "flag") == {
        "a": "",
        "b": "better than their record",
        "d": "",
        "e": "",
    }
    assert not result._assessment.suspect.any()


def test_a_model_is_listed(cli, model):
    assert "batch 1: 200 answers" in cli("model crowd.model -o w.csv").err
    skill = {row["worker"]: float(row["skill"]) for row in rows_of("w.csv")}
    assert skill == pytest.approx(column(cf.aggregate(first_batch()).workers, "skill"), abs=1e-6)
    old = cli(["inspect", FIXTURES / "version-1-single.model"]).out
    assert "without a fingerprint: 200 answers" in old
    assert "not a crowdfuse model" in cli("model w.csv", 2).err


@needs_data
@pytest.mark.once
def test_carrying_the_model_beats_fitting_each_batch_alone():
    means = carried_on(DATA / "single", "auto").mean()
    assert means["carried"] > means["alone"]


@pytest.mark.parametrize("n_classes", [5, 80])
def test_confidence_does_not_fade_from_batch_to_batch(n_classes):
    made = cf.simulate.crowd(6000, 30, n_classes, 3, seed=1)
    answers, model, means = made.answers.to_arrow().to_pandas(), None, []
    for _, batch in answers.groupby(answers["task"].factorize()[0] % 6):
        result = cf.aggregate(batch, model=model)
        model = result.saved_model()
        means.append(np.mean(result.tasks["confidence"].to_numpy()))
    at_once = np.mean(cf.aggregate(answers).tasks["confidence"].to_numpy())
    assert means[-1] == pytest.approx(at_once, abs=0.015)
