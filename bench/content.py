"""The default with and without the tasks' content, on public crowds that are thinned to a few answers a task.

With --cleanlab, which needs that package, it also runs CROWDLAB on a cross-validated logistic regression.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import crowdfuse as cf
from crowdfuse.metrics import calibration_error

SETS = "weather", "polarity", "music", "amazon_books"
EXTRA = 0.2  # answers that are bought, as a share of those there


def load(folder):
    answers, truth = (
        pd.read_csv(folder / f"{name}.csv", dtype=str) for name in ("answers", "truth")
    )
    tasks = pd.read_csv(folder / "tasks.csv", dtype={"task": str}, keep_default_na=False)
    return answers, truth.set_index("task")["label"], tasks


def thinned(answers, n, seed):
    """(n answers of each task, the others)"""
    answers = answers.sample(frac=1, random_state=seed)
    kept = answers.groupby("task").cumcount() < n
    return answers[kept], answers[~kept]


def ours(answers, tasks):
    """(label and confidence by task, each answer's chance of being wrong, the tasks in the queue's order)"""
    result = cf.aggregate(answers, tasks=tasks)
    wrong = answers.merge(result.to_pandas("judged"), on=["task", "worker"])["p_wrong"]
    return (
        result.to_pandas().set_index("task"),
        wrong,
        result.relabel(len(answers))["task"].to_pylist(),
    )


def crowdlab(answers, tasks):
    from cleanlab import multiannotator
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict
    from sklearn.pipeline import make_union
    from sklearn.preprocessing import scale

    code, classes = pd.factorize(answers["label"], sort=True)
    wide = answers.assign(label=code).pivot(index="task", columns="worker", values="label")
    content = tasks.set_index("task").loc[wide.index]
    if "text" in content:
        shared = {"sublinear_tf": True, "min_df": 2}
        words = TfidfVectorizer(ngram_range=(1, 2), **shared)
        runs = TfidfVectorizer(analyzer="char", ngram_range=(3, 5), **shared)
        x = make_union(words, runs).fit_transform(content["text"])
    else:
        x = scale(content) / np.sqrt(content.shape[1])
    vote = multiannotator.get_majority_vote_label(wide, verbose=False)
    proba = cross_val_predict(
        LogisticRegression(C=2, max_iter=500), x, vote, method="predict_proba"
    )
    found = multiannotator.get_label_quality_multiannotator(wide, proba, verbose=False)
    labels = found["label_quality"].set_axis(wide.index)
    labels = pd.DataFrame(
        {
            "label": classes[labels["consensus_label"]],
            "confidence": labels["consensus_quality_score"],
        }
    )
    quality = found["detailed_label_quality"].to_numpy()
    places = wide.index.get_indexer(answers["task"]), wide.columns.get_indexer(answers["worker"])
    urgency = multiannotator.get_active_learning_scores(wide, proba)[0]
    return labels, 1 - quality[places], wide.index[np.argsort(urgency)].tolist()


def figures(method, answers, spare, tasks, truth):
    from sklearn.metrics import average_precision_score

    def right(labels):
        return labels["label"].reindex(truth.index) == truth

    labels, wrong, queue = method(answers, tasks)
    true = truth.reindex(answers["task"]).to_numpy()
    known = pd.notna(true)
    bought = spare.drop_duplicates("task").set_index("task").reindex(queue).dropna()
    more = pd.concat([answers, bought[: int(EXTRA * len(answers))].reset_index()])
    return {
        "accuracy": right(labels).mean(),
        "calibration": calibration_error(
            labels["confidence"][truth.index].to_numpy(), right(labels).to_numpy()
        ),
        "finding errors": average_precision_score(
            (answers["label"] != true)[known], np.asarray(wrong)[known]
        ),
        "after buying": right(method(more, tasks)[0]).mean(),
    }


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="a folder of sets, each with answers.csv, truth.csv and tasks.csv"
    )
    parser.add_argument("--sets", nargs="+", help="by default the four of the manual, or else all")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--cleanlab", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = {}
    own = sorted(path.parent.name for path in args.data.glob("*/tasks.csv"))
    for name in args.sets or (SETS if {*SETS} <= {*own} else own):
        whole, truth, tasks = load(args.data / name)
        for n, seed in np.ndindex(3, args.draws):
            answers, spare = thinned(whole, n + 1, seed)
            sides = {"without content": (ours, None), "with content": (ours, tasks)}
            sides |= {"CROWDLAB": (crowdlab, tasks)} if args.cleanlab and n else {}
            for side, (method, own) in sides.items():
                rows[n + 1, side, name, seed] = figures(method, answers, spare, own, truth)
        if args.cleanlab:
            times = [seconds(lambda: method(answers, tasks)) for method in (crowdlab, ours)]  # noqa: B023
            print(f"{name}: {times[1]:.2f} s, {times[0] / times[1]:.1f} times as fast as CROWDLAB")
    table = pd.DataFrame(rows).T
    for levels in ([0, 1, 2], [0, 1]):
        print(table.groupby(level=levels).mean().round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
