"""How well the workers' table finds spammers, covers true skill and ranks real workers."""

import numpy as np
import pandas as pd

import crowdfuse as cf
from bench.papers.common import arguments, save, sets_in


def honest_and_spammers(k, each, multi_label, seed, m=200, per_task=5):
    """The workers' table of a crowd in which everyone gives exactly `each` answers, beside the truth.

    Honest workers are right 70 to 95% of the time. A tenth are random, and a tenth constant.
    """
    random, n = np.random.default_rng(seed), m * each // per_task
    task = np.repeat(np.arange(n), per_task)
    worker = np.concatenate([random.permutation(m) for _ in range(each)])
    kind = np.resize(["random", "constant", *["honest"] * 8], m)
    accuracy, truth = random.uniform(0.7, 0.95, m), random.integers(k, size=n)
    spam = np.where(
        kind[worker] == "random",
        random.integers(k, size=len(task)),
        random.integers(k, size=m)[worker],
    )
    honest = kind[worker] == "honest"
    if multi_label:
        sets = (truth[:, None] == np.arange(k)) | (random.random((n, k)) < 0.1)
        alarm, size = (1 - accuracy) / k, sets.sum() / n
        ticks = random.random((len(task), k)) < np.where(
            sets[task], accuracy[worker, None], alarm[worker, None]
        )
        label = [
            np.flatnonzero(row).tolist()
            for row in np.where(honest[:, None], ticks, spam[:, None] == np.arange(k))
        ]
        accuracy = 2 * accuracy * size / (size + accuracy * size + alarm * (k - size))  # F1
    else:
        error = random.integers(1, k, len(task)) * (random.random(len(task)) > accuracy[worker])
        label = np.where(honest, (truth[task] + error) % k, spam)
    table = cf.aggregate((task, worker, label)).to_pandas("workers")
    return table.assign(kind=kind[table["worker"]], truth=accuracy[table["worker"]])


def measured(tables):
    table = pd.concat(tables)
    flagged, honest = (
        (table["flag"] != "").groupby(table["kind"]).mean(),
        table[table["kind"] == "honest"],
    )
    covered = honest["truth"].between(honest["skill_low"], honest["skill_high"])
    return {**flagged.add_suffix(" flagged"), "coverage": covered.mean()}


def rank_correlations(data):
    """With accuracy on the truth, among workers who have 20 or more answers with truth."""
    rows = {}
    for name, (answers, truth) in sets_in(data / "single").items():
        known = answers.to_arrow().to_pandas().merge(truth, on="task")
        right = (known["label_x"] == known["label_y"]).groupby(known["worker"])
        accuracy = right.mean()[right.size() >= 20]
        table = cf.aggregate(answers, "majority").to_pandas("workers").set_index("worker")
        scores = {"skill": table["skill"], "agreement with the vote": table["method_skill"]}
        rows[name] = {key: score.corr(accuracy, "spearman") for key, score in scores.items()}
    return pd.DataFrame(rows).T


def main():
    args = arguments(__doc__)
    shapes = [(4, 30, False), (2, 30, False), (2, 60, False), (2, 100, False), (8, 30, True)]
    rows = {
        shape: measured(honest_and_spammers(*shape, seed) for seed in range(20)) for shape in shapes
    }
    save(
        pd.DataFrame(rows).T.rename_axis(["classes", "answers each", "multi-label"]),
        args.out,
        "flags",
    )
    print(save(rank_correlations(args.data), args.out, "rank_correlations").mean())


if __name__ == "__main__":
    main()
