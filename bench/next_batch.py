"""Each public set cut into ten batches of tasks: every batch alone, against the model carried forward."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import crowdfuse as cf
from bench.papers.common import arguments, folders_in, frame, save


def carried(answers, truth, method, seed=0):
    task = pd.factorize(answers["task"])[0]
    batch = np.random.default_rng(seed).permutation(task.max() + 1)[task] % 10
    labels, model = {"alone": [], "carried": []}, None
    with tempfile.TemporaryDirectory() as folder:
        for _, rows in answers.groupby(batch):
            labels["alone"].append(cf.aggregate(rows, method).to_pandas())
            result = cf.aggregate(rows, method, model=model)
            result.save_model(model := Path(folder, "crowd.model"))
            labels["carried"].append(result.to_pandas())
    scores = {name: cf.evaluate(pd.concat(tables), truth) for name, tables in labels.items()}
    scores["at once"] = cf.evaluate(cf.aggregate(answers, method), truth)
    return {name: score.get("micro_f1", score["accuracy"]) for name, score in scores.items()}


def taught(answers, truth, n_gold=200, seed=0):
    """On half of the tasks, after the other half was saved with random gold and without."""
    random = np.random.default_rng(seed)
    tasks = random.permutation(answers["task"].unique())
    is_first = answers["task"].isin(tasks[: len(tasks) // 2])
    known = pd.Index(tasks[: len(tasks) // 2]).intersection(truth["task"].unique(), sort=False)
    gold = truth[truth["task"].isin(known[:n_gold])]
    later = truth[truth["task"].isin(tasks[len(tasks) // 2 :])]
    results = {"gold in the run": cf.aggregate(answers, gold=gold)}
    with tempfile.TemporaryDirectory() as folder:
        for name, given in {"saved without gold": None, "saved with gold": gold}.items():
            cf.aggregate(answers[is_first], gold=given).save_model(model := Path(folder, name))
            results[name] = cf.aggregate(answers[~is_first], model=model)
    tables = {name: result.to_pandas() for name, result in results.items()}
    scores = {
        name: cf.evaluate(t[t["task"].isin(later["task"])], later) for name, t in tables.items()
    }
    return {name: score.get("micro_f1", score["accuracy"]) for name, score in scores.items()}


def on_each(folder, trial, *args):
    sets = {
        p.name: (frame(p / "answers.csv"), frame(p / "truth.csv")) for p in sorted(folder.iterdir())
    }
    return pd.DataFrame({name: trial(*pair, *args) for name, pair in sets.items()}).T


def carried_on(folder, method):
    return on_each(folder, carried, method)


if __name__ == "__main__":
    args = arguments(__doc__)
    runs = [
        ("single", "auto"),
        ("single", "dawid-skene"),
        ("single", "one-coin"),
        ("multi", "auto"),
    ]
    runs = [run for run in runs if folders_in(args.data / run[0])]
    means = {run: carried_on(args.data / run[0], run[1]).mean() for run in runs}
    save(pd.DataFrame(means).T, args.out, "next_batch")
    tables = {kind: on_each(args.data / kind, taught) for kind in dict(runs)}
    save(pd.concat(tables), args.out, "next_batch_gold")
