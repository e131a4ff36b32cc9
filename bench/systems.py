"""How often the intervals of `rank --differences` hold, on SummEval and between equal made-up systems."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import crowdfuse as cf


def on_summeval(answers, random, n_prompts=200, n_rated=30):
    """(the share of pairs whose interval holds the people's difference; its width over theirs alone)"""
    is_person = answers["worker"].str.startswith("human")
    people = answers[is_person].pivot_table("score", "prompt", "system")
    drawn = pd.DataFrame(
        {"prompt": random.choice(people.index, n_prompts), "draw": range(n_prompts)}
    )
    job = answers.merge(drawn)
    job = job[~job["worker"].str.startswith("human") | (job["draw"] < n_rated)].drop(
        columns="prompt"
    )
    pairs = cf.rank(job, system_col="system", task_col="draw", trusted="human*").to_pandas(
        "differences"
    )
    gaps = people[pairs["item"]].set_axis(pairs.index, axis=1) - people[pairs["other"]].to_numpy()
    alone = 2 * stats.t.ppf(0.95, n_rated - 1) * gaps.loc[drawn["prompt"][:n_rated]].sem()
    return gaps.mean().between(pairs["low"], pairs["high"]).mean(), (
        (pairs["high"] - pairs["low"]) / alone
    ).median()


def between_equals(random, n, answer, n_rated):
    """Whether the interval of two equal systems leaves out 0. With people, the judges favour one."""
    quality = random.normal(size=(n, 1, 1)) + random.normal(size=(n, 2, 1))
    seen = quality + 0.7 * random.normal(size=(n, 2, 4))
    seen[:, 0, 1:] += 0.5 * bool(n_rated)
    prompt, system, worker = np.indices(seen.shape).reshape(3, -1)
    options = {"trusted": [0]} if n_rated else {}
    if answer == "comparisons":
        job = pd.DataFrame({"prompt": prompt, "worker": worker, "left": "A", "right": "B"})[
            system == 0
        ]
        job["label"] = np.where(seen[:, 0] > seen[:, 1], "left", "right").ravel()
    else:
        score = {"scores": seen, "pass or fail": seen > 0, "rare failures": seen > -2.3}[answer]
        job = pd.DataFrame(
            {"prompt": prompt, "system": system, "worker": worker, "score": 1.0 * score.ravel()}
        )
        options["system_col"] = "system"
    job = job[(job["worker"] > 0) | (job["prompt"] < n_rated)]
    return cf.rank(job, **options).differences()["low"][0].as_py() > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "answers", type=Path, help="prompt, system, criterion, worker and score; people are human*"
    )
    parser.add_argument("--runs", type=int, default=200)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    random = np.random.default_rng(0)
    for criterion, own in pd.read_csv(args.answers).groupby("criterion"):
        runs = [on_summeval(own.drop(columns="criterion"), random) for _ in range(args.runs // 4)]
        print("{}: hold {:.0%}, width {:.2f}".format(criterion, *np.mean(runs, axis=0)))
    for answer in ("scores", "pass or fail", "rare failures", "comparisons"):
        for n, n_rated in ((20, 0), (100, 0), (200, 20)):
            rate = np.mean([between_equals(random, n, answer, n_rated) for _ in range(args.runs)])
            print(
                f"{answer}, {n} prompts, {n_rated} by people: a winner between equals in {rate:.1%}"
            )


if __name__ == "__main__":
    main()
