"""Replays the sets with about ten or more answers a task: seven each, against three each and the queue."""

import numpy as np
import pandas as pd

import crowdfuse as cf
from bench.papers.common import arguments, folders_in, frame, save

START, UNIFORM, SHARE, ROUNDS = 3, 7, 0.75, 9


def replay(answers, truth, seed):
    answers = answers.sample(frac=1, random_state=seed)
    turn, recorded = answers.groupby("task").cumcount(), answers["task"].value_counts()

    def fit(bought):
        return cf.aggregate(answers[turn < answers["task"].map(bought)], n_threads=1)

    uniform, bought = recorded.clip(upper=UNIFORM), recorded.clip(upper=START)
    step = (int(SHARE * uniform.sum()) - bought.sum()) // ROUNDS
    for _ in range(ROUNDS):
        queue = fit(bought).relabel(len(bought))["task"].to_pandas()
        bought[queue[queue.map(recorded - bought) > 0][:step]] += 1
    plans = {"five each": recorded.clip(upper=5), "seven each": uniform, "queue": bought}
    row = {name: cf.evaluate(fit(plan), truth)["accuracy"] for name, plan in plans.items()}
    return {**row, "answers used": bought.sum() / uniform.sum()}


def replays(data, n_runs):
    rows = {}
    for folder in folders_in(data / "single"):
        answers, truth = frame(folder / "answers.csv"), frame(folder / "truth.csv")
        if np.median(answers["task"].value_counts()) >= 10:
            rows[folder.name] = pd.DataFrame(
                replay(answers, truth, seed) for seed in range(n_runs)
            ).mean()
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    args = arguments(__doc__)
    print(save(replays(args.data, args.runs), args.out, "relabelling").mean())
