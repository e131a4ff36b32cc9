"""The forecast of `relabel` against what then happens, on simulated crowds and replayed public sets."""

import numpy as np
import pandas as pd

import crowdfuse as cf
from bench.papers.common import arguments, folders_in, frame, save


def simulated(n_tasks, n_classes, seed):
    """15 answers a task, by 40 workers who are right 55% to 90% of the time."""
    rng = np.random.default_rng(seed)
    truth, skill = rng.integers(n_classes, size=n_tasks), rng.uniform(0.55, 0.9, 40)
    worker = rng.random((n_tasks, 40)).argsort()[:, :15].ravel()
    task = np.repeat(np.arange(n_tasks), 15)
    slip = (rng.random(len(task)) > skill[worker]) * rng.integers(1, n_classes, len(task))
    answers = {"task": task, "worker": worker, "label": (truth[task] + slip) % n_classes}
    return pd.DataFrame(answers), pd.DataFrame({"task": np.arange(n_tasks), "label": truth})


def replay(answers, truth, start, budget, seed=0):
    """Start from a few answers each, and buy the others as the queue asks for them."""
    answers = answers.sample(frac=1, random_state=seed)
    turn, recorded = answers.groupby("task").cumcount(), answers["task"].value_counts()
    bought, left = recorded.clip(upper=start), budget

    def fit():
        return cf.aggregate(answers[turn < answers["task"].map(bought)], n_threads=1)

    result = first = fit()
    while left:
        queue = result.relabel(len(bought))["task"].to_pandas()
        if not len(queue := queue[queue.map(recorded - bought) > 0][:left]):
            break
        bought[queue] += 1
        result, left = fit(), left - len(queue)
    now, then = first.forecast(max(budget - left, 1))["error"].to_pylist()
    before, after = (1 - cf.evaluate(own, truth)["accuracy"] for own in (first, result))
    return {"forecast now": now, "now": before, "forecast fall": now - then, "fall": before - after}


def replays(data, n_runs):
    sets = {f"simulated, {k} classes": simulated(1000, k, k) for k in (2, 3, 6)}
    for folder in folders_in(data / "single"):
        answers = frame(folder / "answers.csv")
        if np.median(answers["task"].value_counts()) >= 10:
            sets[folder.name] = answers, frame(folder / "truth.csv")
    rows = {
        (name, budget): pd.DataFrame(replay(*own, 3, budget, seed) for seed in range(n_runs)).mean()
        for name, own in sets.items()
        for budget in (100, 500)
    }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    args = arguments(__doc__)
    save(replays(args.data, args.runs), args.out, "forecast")
