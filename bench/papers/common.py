"""Reading the public sets, and writing tables and plots."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import crowdfuse as cf

AFFECTIVE = ["apple_ekman", "apple_nakamura", "love_ekman", "love_nakamura"]


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data", type=Path, help="the folder that holds single/, multi/ and context/"
    )
    parser.add_argument("--out", type=Path, default=Path("bench/out"))
    parser.add_argument("--runs", type=int, default=3, help="seeds, where something is drawn")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", cf.InputWarning)
    return args


def frame(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def sets_in(folder):
    """{name: (answers, truth)}"""
    return {
        p.name: (cf.read(p / "answers.csv"), frame(p / "truth.csv"))
        for p in sorted(folder.iterdir())
    }


def scores(answers, truth, method, **params):
    """`evaluate` and the seconds of the fit. A single-label tie counts at its expected value."""
    started = time.perf_counter()
    result = cf.aggregate(answers, method, **params)
    row = {"seconds": time.perf_counter() - started, **cf.evaluate(result, truth)}
    if not result.answers.multi_label:
        proba = pd.DataFrame(result.proba, result.tasks["task"].to_pylist(), result.classes)
        proba = proba.reindex(truth["task"])
        top = proba.to_numpy() >= proba.to_numpy().max(axis=1, keepdims=True) - 1e-9
        right = top & (np.array(result.classes) == truth["label"].to_numpy()[:, None])
        row["accuracy"] = (right.sum(axis=1) / np.maximum(top.sum(axis=1), 1)).mean()
    return row


def save(table, out, name):
    table.to_csv(out / f"{name}.csv")
    print(f"\n{name}\n{table.round(3).to_string()}", flush=True)
    return table


def plot(panels, out, name, ylabel, log_x=()):
    """A panel for each {title: table}, with a line for each of its columns."""
    figure = Figure(figsize=(3.6 * len(panels), 3.3), layout="constrained")
    for axes, (title, table) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        table.plot(
            ax=axes, marker="o", markersize=3, title=title, ylabel=ylabel, logx=title in log_x
        )
        axes.legend(fontsize=7)
    figure.savefig(out / f"{name}.png", dpi=80)
