"""How often `review --reject` wrongs an honest worker, whom it catches, and how true p_wrong is."""

import argparse
import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import crowdfuse as cf
from bench.papers.common import folders_in, frame

# Each changes the defaults of `simulated`.
CROWDS = {
    "4 classes, 40 answers each": {},
    "4 classes, 40 answers each, 20 gold tasks": {"gold": 0.025},
    "400 workers, 60 answers each": {"m": 400, "each": 60},
    "4 classes, 100 answers each": {"each": 100},
    "2 classes, 40 answers each": {"k": 2},
    "2 classes, 150 answers each": {"k": 2, "each": 150},
    "10 answers each": {"each": 10},
    "3 answers a task": {"per_task": 3},
    "Weak workers: 4 classes, 45 to 95% right": {"accuracy": (0.45, 0.95), "each": 60},
    "Weak workers: 2 classes, 60 to 95% right": {"k": 2, "accuracy": (0.6, 0.95), "each": 150},
    "Half the tasks are a guess for all": {"hard": 0.5, "each": 100},
    "One of 2 classes has 95%": {"k": 2, "common": 0.95, "each": 150},
    "50% collude, 3 answers a task": {"colluding": 0.5, "noise": 0.1, "each": 60, "per_task": 3},
    "70% collude": {"colluding": 0.7, "each": 60},
    "70% collude, and hide it with noise": {"colluding": 0.7, "noise": 0.2, "each": 60},
    "75% of 40 collude, 3 answers a task": {
        "colluding": 0.75,
        "noise": 0.1,
        "each": 60,
        "per_task": 3,
        "m": 40,
    },
    "80% of 40 collude, 3 answers a task": {
        "colluding": 0.8,
        "noise": 0.1,
        "each": 60,
        "per_task": 3,
        "m": 40,
    },
    "70% collude with noise, a tenth is gold": {
        "colluding": 0.7,
        "noise": 0.2,
        "each": 60,
        "gold": 0.1,
    },
}


def simulated(
    random,
    m=100,
    k=4,
    each=40,
    per_task=5,
    accuracy=(0.7, 0.95),
    hard=0.0,
    common=None,
    colluding=0.0,
    noise=0.0,
    gold=0.0,
):
    """(answers, each worker's role, truth, gold). A tenth guess, and a twentieth give one answer.

    Colluders share a made-up answer to each task.
    """
    worker = np.concatenate([random.permutation(m) for _ in range(each)])
    task = np.arange(len(worker)) // per_task
    n, size = task[-1] + 1, len(task)
    place = np.arange(m) / m
    role = np.select(
        [place < 0.1, place < 0.15, place < 0.15 + colluding],
        ["guesser", "constant", "colluder"],
        "honest",
    )
    truth = random.choice(k, n, p=common and [common, *[(1 - common) / (k - 1)] * (k - 1)])
    wrong = random.random(size) > random.uniform(*accuracy, m)[worker]
    guess = random.integers(k, size=size)
    honest = (truth[task] + wrong * random.integers(1, k, size)) % k
    label = np.select(
        [role[worker] == name for name in ("guesser", "constant", "colluder")],
        [
            guess,
            worker % k,
            np.where(random.random(size) < noise, guess, random.integers(k, size=n)[task]),
        ],
        np.where((random.random(n) < hard)[task], guess, honest),
    )
    answers = pd.DataFrame({"task": task, "worker": worker, "label": label}).astype(str)
    known = pd.DataFrame({"task": np.arange(n), "label": truth}).astype(str)
    return (
        answers,
        pd.Series(role, np.arange(m).astype(str)),
        known,
        known[: int(gold * n)] if gold else None,
    )


def fates(answers, gold=None):
    """By worker: whether the batch of these answers has them rejected, or not approved."""
    names = {"task": "HITId", "worker": "WorkerId", "label": "Answer.label"}
    batch = answers[list(names)].rename(columns=names).rename_axis("AssignmentId")
    table = cf.review(io.BytesIO(batch.to_csv().encode()), reject=True, gold=gold).to_pandas()
    marks = table.groupby("WorkerId").first()
    return pd.DataFrame({"rejected": marks["Reject"] != "", "unpaid": marks["Approve"] == ""})


def rates(table):
    honest, by_role = table[table["role"] == "honest"], table.groupby("role").mean()
    row = {"honest": len(honest), "wronged": honest["rejected"].sum()}
    row["honest not approved %"] = 100 * honest["unpaid"].mean()
    for role in by_role.index.drop(["honest", "colluder", "unclear"], errors="ignore"):
        row[f"{role} rejected %"], row[f"{role} not approved %"] = 100 * by_role.loc[role]
    return row


def public(folder):
    """Honest is whoever beats chance on the truth by two standard errors, or is 80% right."""
    answers, truth = frame(folder / "answers.csv"), frame(folder / "truth.csv")
    known = answers.merge(truth, on="task", suffixes=("", "_true"))
    known["right"] = known["label"] == known["label_true"]
    # Chance: how often the class that they gave is the truth among their own tasks.
    shares = known.groupby("worker")["label_true"].value_counts(normalize=True)
    given = pd.MultiIndex.from_frame(known[["worker", "label"]])
    known["chance"] = shares.reindex(given).fillna(0).to_numpy()
    own = known.groupby("worker").agg(
        right=("right", "mean"), chance=("chance", "mean"), n=("right", "size")
    )
    error = np.sqrt(own["chance"] * (1 - own["chance"]) / own["n"])
    honest = (own["right"] > own["chance"] + 2 * error) | (own["right"] >= 0.8)
    role = np.select([honest, own["n"] >= 20], ["honest", "at chance"], "unclear")
    table = fates(answers).join(pd.Series(role, own.index, name="role"), how="inner")
    return table, calibration_error(answers, truth)


def calibration_error(answers, truth):
    """Of p_wrong, in ten bins."""
    judged = cf.aggregate(answers).judged().to_pandas().merge(truth, on="task")
    gap = judged["p_wrong"] - (judged["answer"] != judged["label_y"])
    bins = (10 * judged["p_wrong"]).clip(upper=9).astype(int)
    return gap.groupby(bins).sum().abs().sum() / len(gap)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder that holds single/")
    parser.add_argument("--scale", type=float, default=1.0, help="of the 20 crowds of each sort")
    args = parser.parse_args()
    warnings.simplefilter("ignore", cf.InputWarning)
    rows = {}
    for name, shape in CROWDS.items():
        tables = []
        for seed in range(max(round(20 * args.scale), 1)):
            answers, role, truth, gold = simulated(np.random.default_rng(seed), **shape)
            tables.append(fates(answers, gold).assign(role=role))
        rows[name] = rates(pd.concat(tables))
        rows[name]["calibration error, last crowd"] = calibration_error(answers, truth)
    print(pd.DataFrame(rows).T.round(2).to_string(), flush=True)
    if args.data:
        found = {path.name: public(path) for path in folders_in(args.data / "single")}
        rows = {name: rates(t) | {"calibration error": e} for name, (t, e) in found.items()}
        rows["all"] = rates(pd.concat(table for table, _ in found.values()))
        rows["all"]["calibration error"] = np.mean([error for _, error in found.values()])
        print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
