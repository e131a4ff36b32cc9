"""Every method on every public set that has answers and truth."""

import pandas as pd

import crowdfuse as cf
from bench.papers.common import AFFECTIVE, arguments, frame, save, scores, sets_in


def every_method(sets, **side):
    rows = []
    for method, model in cf.methods().items():
        for name, (answers, truth) in sets.items():
            if method == "gold-majority" or (
                method in ("kos", "plat", "awmv")
                and not answers.multi_label
                and answers.n_classes > 2
            ):
                continue
            if method == "mljmf-paper" and answers.n_tasks * answers.n_workers > 2e6:
                continue  # its dense factors would take many minutes
            rows.append(
                {
                    "method": method,
                    "set": name,
                    **scores(answers, truth, method, **(side if model._uses_side else {})),
                }
            )
    return pd.DataFrame(rows)


def main():
    args = arguments(__doc__)
    single = every_method(sets_in(args.data / "single"))
    single.to_csv(args.out / "single_by_set.csv", index=False)
    vote = single[single["method"] == "majority"].set_index("set")["accuracy"]
    single["against_vote"] = single["accuracy"] - single["set"].map(vote)
    summary = {
        "set": "count",
        "accuracy": "mean",
        "calibration_error": "mean",
        "against_vote": "min",
        "seconds": "sum",
    }
    save(single.groupby("method", sort=False).agg(summary), args.out, "single")

    multi = every_method(sets_in(args.data / "multi"))
    multi.to_csv(args.out / "multi_by_set.csv", index=False)
    multi["sets"] = multi["set"].isin(AFFECTIVE).map({True: "affective", False: "others"})
    metrics = ["top_k_accuracy", "one_minus_rank_loss", "micro_f1"]
    save(multi.pivot_table(metrics, "method", "sets", sort=False), args.out, "multi")

    folder = args.data / "context/weather"
    weather = {"weather": (cf.read(folder / "answers.csv"), frame(folder / "truth.csv"))}
    table = every_method(
        weather, tasks=folder / "tasks.csv", worker_features=folder / "workers.csv"
    )
    save(table.set_index("method")[["accuracy", "calibration_error"]], args.out, "weather_all")


if __name__ == "__main__":
    main()
