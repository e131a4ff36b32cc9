"""Reading the public sets, and writing tables and plots."""

import argparse
import time
import warnings
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import crowdfuse as cf
from crowdfuse._api.evaluate import result_scoring

AFFECTIVE = ["apple_ekman", "apple_nakamura", "love_ekman", "love_nakamura"]


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data",
        type=Path,
        help="the public data, or a folder of your own sets, each with answers.csv and truth.csv",
    )
    parser.add_argument("--out", type=Path, default=Path("bench/out"))
    parser.add_argument("--runs", type=int, default=3, help="seeds, where something is drawn")
    args = parser.parse_args()
    if not any(args.data.glob("*/truth.csv")) and not any(args.data.glob("*/*/truth.csv")):
        parser.error(
            f"{args.data} has no sets: each is a folder in it, with answers.csv and truth.csv"
        )
    args.out.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", cf.InputWarning)
    return args


def frame(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def folders_in(group):
    """The sets of a group of the public data, such as DATA/single.

    Where DATA holds a user's own sets instead, single/ and multi/ are those with such answers.
    """
    if group.is_dir():
        return sorted(p.parent for p in group.glob("*/truth.csv"))
    kind = {"single": "label", "multi": "labels"}.get(group.name)
    own = sorted(p.parent for p in group.parent.glob("*/truth.csv")) if kind else []
    return [p for p in own if cf.read(p / "answers.csv").kind == kind]


def sets_in(group):
    """{name: (answers, truth)}"""
    return {p.name: (cf.read(p / "answers.csv"), frame(p / "truth.csv")) for p in folders_in(group)}


def scores(answers, truth, method, **params):
    """`evaluate` and the seconds of the fit. A single-label tie counts at its expected value."""
    started = time.perf_counter()
    result = cf.aggregate(answers, method, **params)
    seconds = time.perf_counter() - started
    return {
        "seconds": seconds,
        **result_scoring(result, truth, "|", None, ties=True).figures(False),
    }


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
