"""Plots time against size, from a pandas frame with text ids to labels. Give the image's path."""

import math
import sys
import time
import warnings

import pandas as pd
from crowdkit.aggregation import DawidSkene, MajorityVote
from matplotlib.figure import Figure

import crowdfuse as cf
from bench.crowds import frame

RUNS = {
    "crowd-kit DawidSkene": lambda data: DawidSkene(n_iter=20, tol=-math.inf).fit_predict(data),
    "crowd-kit MajorityVote": lambda data: MajorityVote().fit_predict(data),
    "auto": lambda data: cf.aggregate(data).tasks,
    "dawid-skene": lambda data: cf.aggregate(data, "dawid-skene", max_iter=20, tol=0).tasks,
    "majority": lambda data: cf.aggregate(data, "majority").tasks,
}


def seconds(name, n_answers):
    slow, times = name == "crowd-kit DawidSkene", []
    for _ in range(0 if slow and n_answers > 1e6 else 1 if slow or n_answers > 1e6 else 3):
        data, started = frame(n_answers), time.perf_counter()
        RUNS[name](data)
        times.append(time.perf_counter() - started)
    return min(times, default=math.nan)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table = pd.DataFrame(
        {10**p: {name: seconds(name, 10**p) for name in RUNS} for p in range(4, 8)}
    ).T
    print(table.round(3).to_string())
    axes = Figure(figsize=(6.5, 4), layout="constrained").subplots()
    table.plot(
        ax=axes,
        loglog=True,
        style=["s--"] * 2 + ["o-"] * 3,
        xlabel="answers",
        ylabel="seconds",
        grid=True,
    )
    axes.figure.savefig(sys.argv[1], dpi=90)
