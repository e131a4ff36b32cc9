"""Coverage and width of `estimate` with 100 random gold tasks, and the Brier score of soft labels."""

import warnings

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import crowdfuse as cf
from bench.papers.common import arguments, folders_in, frame, save

N_GOLD, LEVEL, N_RATERS = 100, 0.9, 5


def trial(answers, truth, seed):
    gold = truth.sample(N_GOLD, random_state=seed)
    result = cf.aggregate(answers, gold=gold.to_dict(), n_threads=1)
    try:
        table = result.estimate(LEVEL).to_pandas()
    except cf.InputError:  # the sample looks picked
        return {"refused": 1}
    shares, accuracy = table[:-1], table.iloc[-1]
    true = np.array([(truth == label).mean() for label in shares["label"]])
    alone = [
        binomtest(int((gold == label).sum()), N_GOLD).proportion_ci(LEVEL, "wilson")
        for label in shares["label"]
    ]
    rest, labels = truth.drop(gold.index), result.to_pandas().astype(str).set_index("task")["label"]
    return {
        "refused": 0,
        "coverage": ((shares["low"] <= true) & (true <= shares["high"])).mean(),
        "width": (shares["high"] - shares["low"]).sum() / np.diff(alone).sum(),
        "accuracy covered": accuracy.low <= (labels[rest.index] == rest).mean() <= accuracy.high,
    }


def trials(data, n_runs):
    """Only tasks with truth take part, so that the true shares are known."""
    rows = {}
    for folder in folders_in(data / "single"):
        answers, truth = (
            frame(folder / f"{name}.csv").astype(str) for name in ("answers", "truth")
        )
        truth = truth[truth["task"].isin(answers["task"])].set_index("task")["label"]
        if len(truth) >= 3 * N_GOLD:
            answers = cf.read(answers[answers["task"].isin(truth.index)])
            runs = pd.DataFrame(trial(answers, truth, seed) for seed in range(n_runs))
            rows[folder.name] = runs.mean()
        else:
            print(f"{folder.name} is left out: it has truth for under {3 * N_GOLD} tasks")
    return pd.DataFrame(rows).T


def brier_scores(data, seed):
    answers = frame(data / "context" / "popquorn_offensiveness" / "answers.csv").astype(str)
    answers = answers.sample(frac=1, random_state=seed)
    seen = answers.groupby("task").cumcount() < N_RATERS
    result, rest, scores = cf.aggregate(answers[seen], n_threads=1), answers[~seen], {}
    for name in ("soft", "proba"):
        shares = result.to_pandas(name).astype({"task": str}).set_index("task").loc[rest["task"]]
        said = rest["label"].to_numpy()[:, None] == shares.columns.to_numpy()
        scores[name] = ((shares.to_numpy() - said) ** 2).sum(axis=1).mean()
    return scores


if __name__ == "__main__":
    args = arguments(__doc__)
    warnings.simplefilter("ignore")
    if (args.data / "context/popquorn_offensiveness").is_dir():
        print(pd.DataFrame(brier_scores(args.data, seed) for seed in range(5)).mean(), flush=True)
    print(save(trials(args.data, args.runs), args.out, "estimates").mean())
