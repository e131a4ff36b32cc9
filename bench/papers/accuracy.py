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


def single_labels(sets, out):
    single = every_method(sets)
    single.to_csv(out / "single_by_set.csv", index=False)
    vote = single[single["method"] == "majority"].set_index("set")["accuracy"]
    single["against_vote"] = single["accuracy"] - single["set"].map(vote)
    summary = {
        "set": "count",
        "accuracy": "mean",
        "calibration_error": "mean",
        "against_vote": "min",
        "seconds": "sum",
    }
    save(single.groupby("method", sort=False).agg(summary), out, "single")


def label_sets(sets, out):
    multi = every_method(sets)
    multi.to_csv(out / "multi_by_set.csv", index=False)
    multi["sets"] = multi["set"].isin(AFFECTIVE).map({True: "affective", False: "others"})
    metrics = ["top_k_accuracy", "one_minus_rank_loss", "micro_f1"]
    save(multi.pivot_table(metrics, "method", "sets", sort=False), out, "multi")


def main():
    args = arguments(__doc__)
    for group, run in {"single": single_labels, "multi": label_sets}.items():
        if sets := sets_in(args.data / group):
            run(sets, args.out)
    if (folder := args.data / "context/weather").is_dir():
        weather = {"weather": (cf.read(folder / "answers.csv"), frame(folder / "truth.csv"))}
        side = {"tasks": folder / "tasks.csv", "worker_features": folder / "workers.csv"}
        table = every_method(weather, **side).set_index("method")
        save(table[["accuracy", "calibration_error"]], args.out, "weather_all")


if __name__ == "__main__":
    main()
