"""`auto` on sets that did not choose its constants, with gold, on panels of judges, and under spammers."""

from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd

import crowdfuse as cf
from bench.papers.common import AFFECTIVE, arguments, save, scores, sets_in
from crowdfuse._kinds.classes.auto import single
from crowdfuse._kinds.classes.auto.tempering import Tempering
from crowdfuse._kinds.classes.multi import cut
from tests.designs.labels import Job, accuracy, picks, thinned

GRID = [Tempering(*c) for c in product((0.5, 0.6, 0.7), (0.15, 0.25, 0.4), (0.08,), (1, 1.5))]
LABEL_SET_GRID = list(product((1.2, 2.4, 3.6), (2, 4, 6, 8)))
N_GOLD, N_DRAWS = 50, 10


def family(name):
    """Sets that share tasks."""
    return name.split("_")[0]


def left_out(sets, settings, metrics, merit):
    """Each set's figures under the setting that has the most `merit` on the other families."""
    grid = []  # (setting, set, metric)
    for setting in settings:
        with setting:
            grid.append([[scores(*pair, "auto")[m] for m in metrics] for pair in sets.values()])
    grid, families = np.array(grid), np.array([family(name) for name in sets])
    chosen = [(grid[:, families != f].mean(axis=1) @ merit).argmax() for f in families]
    return pd.DataFrame(grid[chosen, np.arange(len(sets))], list(sets), metrics)


def with_gold(answers, truth):
    """Means over draws of gold, on the other tasks. The best worker's gaps are filled by the vote."""
    table, rows = answers.to_arrow().to_pandas(), []
    vote = pd.Series(cf.aggregate(answers, "majority").labels)
    for seed in range(N_DRAWS):
        gold = truth.sample(N_GOLD, random_state=seed)
        rest = truth.drop(gold.index)
        met = table.merge(gold, on="task")
        record = (met["label_x"] == met["label_y"]).groupby(met["worker"]).agg(["sum", "size"])
        best = ((record["sum"] + 1) / (record["size"] + 2)).idxmax()
        theirs = table[table["worker"] == best].set_index("task")["label"].combine_first(vote)
        found = scores(answers, rest, "auto", gold=gold)
        followed = (theirs[rest["task"]].to_numpy() == rest["label"].to_numpy()).mean()
        rows.append([found["accuracy"], found["calibration_error"], followed])
    return pd.Series(np.mean(rows, axis=0), ["accuracy", "calibration_error", "best_worker"])


def planted(answers, truth):
    """The set as a `Job`, whose truth is -1 where it is unknown."""
    table = answers.to_arrow().to_pandas()
    task, ids = pd.factorize(table["task"])
    classes = pd.Index(sorted({*table["label"], *truth["label"]}))
    known = classes.get_indexer(truth.set_index("task")["label"].reindex(ids))
    return Job(task, pd.factorize(table["worker"])[0], classes.get_indexer(table["label"]), known)


def with_picked_gold(job):
    """A row for each way of picking gold: the gain on the other tasks, and whether it was noticed."""
    answers, rows = job.answers(), []
    blind = cf.aggregate(answers)
    for n, seed in product((20, N_GOLD), range(3)):
        for way, tasks in picks(job, blind, np.random.default_rng(seed), n).items():
            result = cf.aggregate(answers, gold={"task": tasks, "label": job.truth[tasks]})
            gain = accuracy(job, result, tasks) - accuracy(job, blind, tasks)
            rows.append((way, gain, result.summary()["gold_sample"] == "picked"))
    return pd.DataFrame(rows, columns=["way", "gain", "noticed"]).groupby("way", sort=False).mean()


def ranges(jobs):
    """The error range on whole sets and at three answers a task. `left_out` takes the allowance for
    shared mistakes from the other families, as the 90th percentile of the expected error's miss."""
    rows = []
    for name, whole in jobs.items():
        for job in (whole, thinned(np.random.default_rng(0), whole)):
            result = cf.aggregate(job.answers())
            figures, error = result.summary(), 1 - accuracy(job, result)
            ends = figures["error_rate_range"].values()
            rows.append((family(name), error, error - figures["expected_error_rate"], *ends))
    families, error, miss, low, high = map(np.array, zip(*rows, strict=True))
    allowance = np.array([np.quantile(miss[families != own], 0.9) for own in families])
    return pd.Series(
        {
            "n_jobs": len(rows),
            "allowance": np.quantile(miss, 0.9),
            "holds": np.mean((low <= error) & (error <= high)),
            "width": np.mean(high - low),
            "holds_left_out": np.mean((low <= error) & (miss <= allowance)),
            "width_left_out": np.mean(error - miss + allowance - low),
        }
    )


def panels(answers, truth):
    """Panels of three, five and nine of a set's workers."""
    table, random = answers.to_arrow().to_pandas(), np.random.default_rng(0)
    for size, i in product((3, 5, 9), range(6)):
        chosen = random.choice(table["worker"].unique(), size, replace=False)
        yield f"{size} judges, {i}", (cf.read(table[table["worker"].isin(chosen)]), truth)


def main():
    args = arguments(__doc__)
    sets, judges = sets_in(args.data / "single"), sets_in(args.data / "judges")
    metrics = ["accuracy", "calibration_error"]
    plain = pd.DataFrame(
        {
            name: {m: scores(*pair, "auto")[m] for m in metrics}
            | {"vote": scores(*pair, "majority")["accuracy"]}
            for name, pair in (sets | judges | sets_in(args.data / "quiz")).items()
        }
    ).T
    save(plain, args.out, "auto")
    if not judges:  # the rest chooses constants, and needs all the public data
        return
    settings = [patch.object(single, "TEMPERING", tempering) for tempering in GRID]
    held_out = left_out(sets, settings, metrics, [1, -0.1])
    worst = (held_out["accuracy"] - plain["vote"]).min()
    save(pd.Series({**held_out.mean(), "worst": worst}) * 100, args.out, "auto_left_out_percent")

    label_sets = sets_in(args.data / "multi")
    label_sets = {name: pair for name, pair in label_sets.items() if name not in AFFECTIVE}
    settings = [patch.multiple(cut, _VOTE=s, _LIFT=x) for s, x in LABEL_SET_GRID]
    held_out = left_out(label_sets, settings, ["micro_f1", "top_k_accuracy"], [1, 1])
    save(held_out.mean(), args.out, "auto_label_sets_left_out")

    jobs = {name: planted(*pair) for name, pair in sets.items()}
    quizzes = {name: planted(*pair) for name, pair in sets_in(args.data / "quiz").items()}
    save(ranges(jobs | quizzes), args.out, "auto_error_range")
    by_set = pd.concat(
        with_picked_gold(job.where(job.truth[job.task] >= 0)) for job in jobs.values()
    )
    by_way = by_set.groupby(level=0, sort=False)
    save(by_way.mean().assign(worst_set=by_way["gain"].min()), args.out, "auto_picked_gold")

    guided = pd.DataFrame({name: with_gold(*pair) for name, pair in (sets | judges).items()}).T
    guided.loc["mean of single/"] = guided.loc[list(sets)].mean()
    save(guided, args.out, "auto_gold")
    drawn = {name: with_gold(*pair) for whole in judges.values() for name, pair in panels(*whole)}
    drawn = pd.DataFrame(drawn).T
    save(
        drawn.assign(lead=drawn["accuracy"] - drawn["best_worker"]).describe(),
        args.out,
        "auto_panels",
    )

    rows = {}
    for name, (answers, truth) in sets.items():
        if answers.n_tasks * answers.n_workers > 200_000:
            continue  # added spammers answer every task
        known = dict(zip(truth["task"], truth["label"], strict=True))
        for kind in ("none", "random", "constant", "colluding"):
            spammed = (
                answers
                if kind == "none"
                else cf.simulate.add_spammers(answers, 0.4, kind, truth=known)
            )
            rows[kind, name] = {
                m: scores(spammed, truth, m)["accuracy"]
                for m in ("majority", "dawid-skene", "auto")
            }
    save(
        pd.DataFrame(rows).T.groupby(level=0, sort=False).mean(),
        args.out,
        f"auto_spammers_{len(rows) // 4}_sets",
    )


if __name__ == "__main__":
    main()
