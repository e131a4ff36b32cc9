"""The experiments of the matching network's paper, and the weather set with few answers."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import crowdfuse as cf
from bench.papers.common import arguments, frame, plot, save, scores

ATTACKS, SHARES = ["random", "average", "love-hate"], [0.05, 0.1, 0.2, 0.5]


def isear(folder):
    """60% of the sentences train the SVM, 20% choose its C, and 20% test it."""
    tasks = frame(folder / "isear/tasks.csv").merge(frame(folder / "isear/truth.csv"))
    tasks = tasks.rename(columns={"author": "worker"}).sample(frac=1, random_state=0)
    a, b = int(0.6 * len(tasks)), int(0.8 * len(tasks))
    return tasks, frame(folder / "isear/workers.csv"), 2, (tasks[:a], tasks[a:b], tasks[b:])


def sts(folder):
    """The subset has no user ids, so authors of seven tweets each are made up."""
    tasks, test = (
        frame(folder / f"{n}/tasks.csv").merge(frame(folder / f"{n}/truth.csv"))
        for n in ("sts_train_subset", "sts_test")
    )
    tasks = tasks.sample(frac=1, random_state=0).assign(
        worker=[f"w{i // 7}" for i in range(len(tasks))]
    )
    a = int(0.8 * len(tasks))
    return tasks, None, 6, (tasks[:a], tasks[a:], test[test["label"].isin(tasks["label"])])


def svm_scorer(train, validation, test):
    """C is chosen once, with the true labels."""
    words = TfidfVectorizer(min_df=2).fit(train["text"])
    x_train, x_validation, x_test = (
        words.transform(part["text"]) for part in (train, validation, test)
    )
    c = max(
        (0.03, 0.1, 0.3, 1),
        key=lambda c: (
            LinearSVC(C=c).fit(x_train, train["label"]).score(x_validation, validation["label"])
        ),
    )
    return lambda labels: (
        LinearSVC(C=c).fit(x_train, train["task"].map(labels)).score(x_test, test["label"])
    )


def attacked(name, tasks, features, n_topics, split, out):
    svm, truth, texts = svm_scorer(*split), tasks[["task", "label"]], tasks[["task", "text"]]
    gold = truth.sample(frac=0.05, random_state=0)
    accuracy, trained = {}, {}
    for attack, share in product(ATTACKS, SHARES):
        made, copied = (
            cf.simulate.inject_profiles(
                tasks[["task", "worker", "label"]],
                share,
                attack,
                worker_features=features,
                copy_features=copy,
            )
            for copy in (False, True)
        )
        side = {"tasks": texts, "worker_features": made.worker_features}
        runs = {
            "majority": ("majority", {}),
            "MLE": ("raykar", {"diagonal": 0, "tasks": texts}),
            "glad": ("glad", {}),
            "matching-paper": ("matching-paper", {**side, "n_topics": n_topics}),
            "matching": ("matching", side),
            "matching, 5% gold": ("matching", {**side, "gold": gold}),
        }
        if features is not None:
            runs["matching, copied features"] = (
                "matching",
                {**side, "worker_features": copied.worker_features},
            )
        accuracy[attack, share], trained[attack, share] = {}, {}
        for title, (method, params) in runs.items():
            labels = cf.aggregate(made.answers, method, **params).labels
            scored = truth.drop(gold.index) if "gold" in params else truth
            accuracy[attack, share][title] = (scored["task"].map(labels) == scored["label"]).mean()
            trained[attack, share][title] = svm(labels)
    table = save(pd.DataFrame(accuracy).T.rename_axis(["attack", "share"]), out, f"matching_{name}")
    plot({attack: table.loc[attack] for attack in ATTACKS}, out, f"matching_{name}", "accuracy")
    trained = pd.DataFrame(trained).T.assign(truth=svm(truth.set_index("task")["label"]))
    trained.to_csv(out / f"matching_{name}_svm_by_setting.csv")
    save(trained.mean().rename("SVM accuracy"), out, f"matching_{name}_svm")
    tests = {
        (ours, other): {
            "gain": (table[ours] - table[other]).mean(),
            "p": ttest_rel(table[ours], table[other]).pvalue,
        }
        for ours, other in product(["matching-paper", "matching"], ["majority", "MLE", "glad"])
    }
    save(pd.DataFrame(tests).T, out, f"matching_{name}_paired_tests")


def weather(folder, out):
    answers, tasks, workers, truth = (
        frame(folder / f"weather/{n}.csv") for n in ("answers", "tasks", "workers", "truth")
    )
    side = {"tasks": tasks, "worker_features": workers}
    runs = {
        "majority": ("majority", {}),
        "raykar, no text": ("raykar", {}),
        "raykar": ("raykar", side),
        "matching-paper": ("matching-paper", side),
        "matching, no side data": ("matching", {}),
        "matching, task_prior=False": ("matching", {**side, "task_prior": False}),
        "matching": ("matching", side),
        "auto": ("auto", side),
    }
    table = {}
    for n in (1, 3, 20):
        draws = [
            answers.sample(frac=1, random_state=s).groupby("task").head(n)
            for s in range(5 if n < 20 else 1)
        ]
        table[n] = {
            title: np.mean([scores(d, truth, m, **p)["accuracy"] for d in draws])
            for title, (m, p) in runs.items()
        }
    save(pd.DataFrame(table).rename_axis(columns="answers per task"), out, "matching_weather")


def main():
    args = arguments(__doc__)
    for load in (isear, sts):
        attacked(load.__name__, *load(args.data / "context"), args.out)
    weather(args.data / "context", args.out)


if __name__ == "__main__":
    main()
