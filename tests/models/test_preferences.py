"""Comparisons whose task is a prompt with its pair."""

import json

import numpy as np
import pandas as pd
import pytest

import crowdfuse as cf
from crowdfuse.metrics import calibration_error
from tests.helpers import column


def preferences(seed=0, n=800, each=3, m=20, n_lazy=2, noise=1.0):
    """(the table, each prompt's better response). The first workers always pick the left."""
    random = np.random.default_rng(seed)
    lead, swapped = 1.3 * random.normal(size=n), random.random(n * each) < 0.5
    prompt, worker = (
        np.repeat(np.arange(n), each),
        random.random((n, m)).argsort()[:, :each].ravel(),
    )
    seen = lead[prompt] + noise * random.uniform(0.5, 1.5, m)[worker] * random.normal(size=n * each)
    seen = np.where(worker < n_lazy, 1, np.where(swapped, -seen, seen))
    one, two = ([f"reply {own} to {i}" for i in prompt] for own in ("one", "two"))
    table = {"prompt": [f"p{i}" for i in prompt], "worker": [f"w{i}" for i in worker]}
    table |= {"left": np.where(swapped, two, one), "right": np.where(swapped, one, two)}
    table["label"] = np.select([seen > 0.2, seen < -0.2], ["left", "right"], "tie")
    better = {f"p{i}": f"reply {'one' if own > 0 else 'two'} to {i}" for i, own in enumerate(lead)}
    return pd.DataFrame(table), better


def small(*rows, **options):
    return cf.aggregate(
        pd.DataFrame(rows, columns=["prompt", "worker", "left", "right", "label"]), **options
    )


def exported(result, folder):
    result.export(path := folder / "pairs.jsonl")
    return pd.DataFrame(map(json.loads, path.read_text().splitlines()))


@pytest.mark.parametrize("each", [2, 3, 7])
def test_winners_beat_the_vote_and_are_calibrated(each, tmp_path):
    table, better = preferences(each=each)
    result = cf.aggregate(table)
    pairs = exported(result, tmp_path)
    right = (pairs["chosen"] == pairs["prompt"].map(better)).to_numpy()
    side = table["label"].map({"left": 1, "tie": 0, "right": -1})
    votes = (
        (side * np.where(table["left"] == table["prompt"].map(better), 1, -1))
        .groupby(table["prompt"])
        .sum()
    )
    assert right.mean() >= (np.sign(votes[pairs["prompt"]]).mean() + 1) / 2
    assert calibration_error(pairs["probability"].to_numpy(), right) < 0.05
    assert {name for name, flag in column(result.workers, "flag").items() if flag} == {"w0", "w1"}


def test_one_sided_workers_count_for_nothing():
    table, _ = preferences()
    found, honest = (
        cf.aggregate(own).to_pandas().set_index("task")
        for own in (table, table[~table["worker"].isin(["w0", "w1"])])
    )
    assert (found["label"][honest.index] == honest["label"])[honest["confidence"] > 0.52].all()
    np.testing.assert_allclose(found["confidence"][honest.index], honest["confidence"], atol=0.04)


def test_shuffled_letters_are_no_classes():
    table, _ = preferences(n=100)
    letters = table.rename(columns={"prompt": "task", "left": "response_a", "right": "response_b"})
    letters["label"] = table["label"].replace({"left": "A", "right": "B"})
    assert cf.aggregate(letters).labels == cf.aggregate(table).labels


@pytest.mark.parametrize(
    "words", [(-2, 1, 0), ("A>>B", "[[B>A]]", "A=B"), ("A is much better", "Response B", "tie")]
)
def test_a_strength_is_a_margin(words, tmp_path):
    result = small(
        ("p", "a", "x", "y", words[0]),
        ("p", "b", "y", "x", words[1]),
        ("p", "c", "x", "y", words[2]),
    )
    assert exported(result, tmp_path)[["chosen", "rejected", "margin"]].to_numpy().tolist() == [
        ["x", "y", 1]
    ]


def test_ties_and_failures():
    rows = [("p", w, "x", "y", own) for w, own in zip("abc", ["tie", "tie", "left"], strict=True)]
    rows += [
        ("q", "a", "x", "y", "left"),
        ("q", "a", "y", "x", "left"),
        ("r", "a", "x", "y", "ERROR"),
        ("r", "b", "x", "y", "y"),
    ]
    assert small(*rows).labels == {"p": "tie", "q": "tie", "r": "y"}
    ties = {"worker": [*"aabb"], "left": [*"xyxy"], "right": [*"yzyz"], "label": ["tie"] * 4}
    assert cf.agreement(ties).raw == 1
    assert set(cf.aggregate(ties).judged()["label"].to_pylist()) == {"tie"}


def test_agreement_is_about_the_responses_and_not_the_sides():
    table, _ = preferences(n=100, n_lazy=0, noise=0)
    assert cf.agreement(table).alpha == 1


def test_samples_groups_and_trusted_workers():
    rows = [("p", "llm-1", "x", "y", "x")] * 5 + [
        ("p", own, "x", "y", "y") for own in ("ann", "bo")
    ]
    assert small(*rows).labels == {"p": "y"}
    rows += [("p", f"llm-{i}", "x", "y", "x") for i in (2, 3, 4)]
    assert small(*rows).labels == {"p": "x"}
    assert (
        small(*rows, group={"llm": "llm-*"}).labels
        == small(*rows, trusted="ann").labels
        == {"p": "y"}
    )


def test_gold_settles_a_prompts_pairs():
    rows = [("p", "a", *pair, "left") for pair in ("xy", "xz", "yz")]
    result = small(*rows, gold={"task": ["p"], "label": ["z"]})
    assert [*result.labels.values()] == ["x", "z", "z"]
    assert set(result.tasks["prompt"].to_pylist()) == {"p"}


def test_two_samples_of_one_model_are_told_by_their_responses(tmp_path):
    table = {
        "prompt_id": [1, 1],
        "prompt": ["Hi?"] * 2,
        "judge": ["a", "b"],
        "model_a": ["m"] * 2,
        "model_b": ["m"] * 2,
    }
    table |= {
        "response_a": [" long one", "no"],
        "response_b": ["no", " long one"],
        "winner": ["model_a", "model_b"],
    }
    result = cf.aggregate(table)
    assert exported(result, tmp_path).iloc[0, :3].tolist() == ["Hi?", " long one", "no"]
    assert result.workers["longer_share"].to_pylist() == [1, 1]


@pytest.mark.once
def test_the_commands_and_scratch_files_agree(cli):
    preferences(n=200)[0].to_csv("a.csv", index=False)
    cli("aggregate a.csv -o one.csv --export one.jsonl --report report.html --judged judged.csv")
    cli("aggregate a.csv -o two.csv --export two.jsonl --memory 300kB")
    cli("convert a.csv -o long.csv")
    cli("aggregate long.csv --kind pairs -o three.csv")
    cli("relabel a.csv --budget 5 -o queue.csv")
    for name in ("two.csv", "three.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(name), pd.read_csv("one.csv"))
    pd.testing.assert_frame_equal(
        *(pd.read_json(f"{own}.jsonl", lines=True) for own in ("one", "two"))
    )


def test_a_model_can_be_judged_on_comparisons():
    table, better = preferences(n=200, each=3, m=3, n_lazy=0)
    once = table.drop_duplicates("prompt")
    knowing = once.assign(worker="knowing", label=once["prompt"].map(better))
    verdicts = cf.judge(
        pd.concat([table, knowing, once.assign(worker="lazy", label="left")]),
        candidate="knowing,lazy",
        reference="w*",
    )
    assert column(verdicts, "passed") == {"knowing": True, "lazy": False}


def test_chosen_and_rejected_are_no_sides(tmp_path):
    table, better = preferences(each=5, n_lazy=0)
    table = table[table["label"] != "tie"]
    chosen, rejected = np.where(
        table["label"] == "left", [table["left"], table["right"]], [table["right"], table["left"]]
    )
    chats = [
        {
            name: [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}]
            for name, reply in (("chosen", won), ("rejected", lost))
        }
        for prompt, won, lost in zip(table["prompt"], chosen, rejected, strict=True)
    ]
    (path := tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    pairs = exported(cf.aggregate(path), tmp_path)
    right = (pairs["chosen"] == pairs["prompt"].map(better)).to_numpy()
    assert calibration_error(pairs["probability"].to_numpy(), right) < 0.06


def test_gold_may_name_a_side_only_beside_its_items():
    rows, gold = (
        [("p", "a", "x", "y", "x"), ("q", "a", "x", "y", "x")],
        {"task": ["p"], "winner": ["model_a"]},
    )
    assert small(*rows, gold=gold | {"model_a": ["y"], "model_b": ["x"]}).labels["p"] == "y"
    with pytest.raises(cf.InputError, match="the winner is a side"):
        small(*rows, gold=gold)


def test_criteria_are_not_pooled():
    table = preferences(n=30)[0]
    with pytest.raises(cf.InputError, match="names several criteria"):
        cf.aggregate(pd.concat([table.assign(criterion=name) for name in ("help", "harm")]))


def test_others_lower_a_trusted_workers_confidence():
    rows = [(p, "ann", "x", "y", "x") for p in "pq"] + [
        (p, w, "x", "y", own) for w in "abc" for p, own in ("px", "qy")
    ]
    confidence = column(small(*rows, trusted="ann").tasks, "confidence")
    assert confidence["p"] > 0.9 > 0.7 > confidence["q"]
