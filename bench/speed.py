"""The default's speed beside DuckDB's vote, crowd-kit and an earlier release, as medians of runs in turn."""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import pandas as pd

import crowdfuse as cf
from bench import jobs
from bench.crowds import frame, repeated, table
from bench.exports import EXPORTS, write_export
from bench.jobs import saved
from bench.papers.common import folders_in
from bench.papers.common import frame as read_frame
from bench.peak import peak_megabytes
from crowdfuse._base.backend import use_backend

MILLION = 1_000_000
VOTE = """import sys, duckdb
rows = f"'{sys.argv[1]}'" if sys.argv[1].endswith(".parquet") else f"read_csv('{sys.argv[1]}', all_varchar=1)"
duckdb.sql(f"copy (select task, mode(label) as label from {rows} group by task) to '{sys.argv[2]}'")"""
KIT = """import sys, pandas; from crowdkit.aggregation import DawidSkene
DawidSkene().fit_predict(pandas.read_csv(sys.argv[1], dtype=str)).to_csv(sys.argv[2])"""
MATCHING = """import sys, time, crowdfuse as cf; from pyarrow.parquet import read_table
answers, tasks, features = cf.read(sys.argv[1]), *map(read_table, sys.argv[2:])
for _ in range(2):
    started = time.perf_counter()
    cf.aggregate(answers, "matching", tasks=tasks, worker_features=features, max_iter=20, tol=0).tasks
print(time.perf_counter() - started)"""


def medians(n_runs, *sides):
    """Seconds of each side."""
    times = [[] for _ in sides]
    for _ in range(n_runs):
        for own, side in zip(times, sides, strict=True):
            started = time.perf_counter()
            side()
            own.append(time.perf_counter() - started)
    return [statistics.median(own) for own in times]


def show(work, ours, theirs, peer):
    print(f"{work:44}{ours:7.2f} s, {ours / theirs:6.3f} times {peer} ({theirs:.2f} s)", flush=True)


def process(python, *words):
    return partial(subprocess.run, [python, *map(str, words)], check=True, capture_output=True)


def command(path, *options, python=sys.executable):
    return process(
        python, "-m", "crowdfuse", "aggregate", path, "-o", path.with_name("o.csv"), *options
    )


def peer(code, path):
    return process(sys.executable, "-c", code, path, path.with_name("p.csv"))


def labels(data, *method, **options):
    return lambda: cf.aggregate(data, *method, **options).tasks


def beside_duckdb(work, path, args):
    ours, vote = medians(args.runs, command(path), peer(VOTE, path))
    show(work, ours, vote, "DuckDB's vote")
    return ours, vote


def beside_release(work, path, args, *options):
    sides = command(path, *options), command(path, *options, python=args.release)
    show(work, *medians(args.runs, *sides), "the release")


def plot(seconds, path):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(6.5, 3.8), layout="constrained").subplots()
    options = {"xlabel": "answers", "ylabel": "seconds, from CSV to CSV", "grid": True}
    pd.DataFrame(seconds).T.plot(ax=axes, loglog=True, style=["o-", "s--", "^--"], **options)
    axes.figure.savefig(path, dpi=90)


def sizes(folder, args):
    seconds, peaks = {}, {}
    for n in (10_000, 100_000, MILLION, 5 * MILLION, 20 * MILLION):
        path = saved(table(n), folder / f"{n}.csv")
        ours, vote = beside_duckdb(f"the command, {n:,} answers", path, args)
        kit = medians(1, peer(KIT, path))[0] if args.plot and n <= MILLION else None
        seconds[n] = {
            "crowdfuse": ours,
            "DuckDB's plain vote": vote,
            "crowd-kit's Dawid-Skene": kit,
        }
        line = ["aggregate", str(path), "-o", str(folder / "o.csv")]
        peaks[n] = peak_megabytes(f"from crowdfuse._cli import run; run({line!r})")
    print(f"peak {peaks[n]:,.0f} MB, {(peaks[n] - peaks[10_000]) * 1e6 / n:.0f} bytes an answer")
    if args.plot:
        plot(seconds, args.plot)


def files(folder, args):
    n = 5 * MILLION
    path = jobs.saved_as_exported(table(n), folder / "uuid.csv")
    beside_duckdb("UUIDs, quotes and CR LF", path, args)
    beside_duckdb("Parquet", saved(table(n), folder / "answers.parquet"), args)
    beside_duckdb("20 classes", saved(table(n, 20), folder / "20.csv"), args)
    sets = {path.name: path for path in folders_in(args.data / "single")} if args.data else {}
    for name in [name for name in ("adult", "trec", "sp") if name in sets] or sets:
        rows = repeated(read_frame(sets[name] / "answers.csv"), n)
        beside_duckdb(f"{name} repeated", saved(rows, folder / f"{name}.csv"), args)


def frames(folder, args):
    from crowdkit.aggregation import BinaryRelevance, DawidSkene

    def on_numpy(work):
        with use_backend("numpy"):
            work()

    data = frame(MILLION)
    sides = labels(data), lambda: DawidSkene().fit_predict(data)
    show("aggregate(frame)", *medians(3, *sides), "crowd-kit's Dawid-Skene")
    mljmf = labels(frame(MILLION, 10, multi_label=True), "mljmf", max_iter=20, tol=0)
    show("mljmf", *medians(3, mljmf, partial(on_numpy, mljmf)), "the NumPy backend")
    data = frame(200_000, 10, multi_label=True)
    per_label = BinaryRelevance(DawidSkene(n_iter=20, tol=-math.inf))
    sides = labels(data, "mljmf", max_iter=20, tol=0), lambda: per_label.fit_predict(data)
    show("mljmf, 200,000 answers", *medians(3, *sides), "crowd-kit's Dawid-Skene per label")


def service(folder, args):
    """Twenty answers at a time, as they arrive."""
    from crowdkit.aggregation import DawidSkene

    made = (cf.simulate.crowd(5, 6, 3, 4, seed=seed).answers for seed in range(20))
    jobs = [own.to_arrow().to_pandas() for own in made]
    sides = (
        lambda: [cf.aggregate(own).labels for own in jobs],
        lambda: [DawidSkene().fit_predict(own) for own in jobs],
    )
    show("20 jobs of 20 answers", *medians(args.runs, *sides), "crowd-kit")


def shapes(folder, args):
    """Widths on both sides of those that the kernels have copies for."""
    usual = frame(MILLION)
    ids = usual["task"].unique()
    with_text = labels(usual, tasks={"task": ids, "text": jobs.corpus(len(ids))})
    show("text that does not help", *medians(args.runs, with_text, labels(usual)), "no text")
    for k in (7, 8, 9, 20, 200):
        sides = labels(frame(MILLION, k)), labels(usual)
        show(f"{k} classes", *medians(args.runs, *sides), "5 classes")
    sides = (labels(table(MILLION, k, multi_label=True)) for k in (11, 10))
    show("sets of 11 labels", *medians(args.runs, *sides), "10 labels")


def kinds(folder, args):
    more = "--workers", folder / "w.csv", "--report", folder / "r.html"
    path = saved(table(MILLION), folder / "labels.csv")
    beside_release("--workers and --report", path, args, *more)
    path = saved(table(MILLION, 10, multi_label=True), folder / "sets.csv")
    beside_release("label sets", path, args)
    for make in (jobs.numbers, jobs.comparisons):
        beside_release(make.__name__, saved(make(MILLION), folder / f"{make.__name__}.csv"), args)
    for kind, make in {"text": "text_crowd", "spans": "span_crowd", "boxes": "box_crowd"}.items():
        rows = jobs.of_parts(getattr(cf.simulate, make), 200_000)
        path = saved(rows, folder / f"{kind}.csv")
        beside_release(f"{kind}, 200,000 answers", path, args, "--kind", kind)

    answers, *side = jobs.with_topics(MILLION)
    paths = [folder / f"{name}.parquet" for name in ("topical", "tasks", "features")]
    for rows, path in zip([answers.to_arrow(), *side], paths, strict=True):
        saved(rows, path)
    sides = [process(python, "-c", MATCHING, *paths) for python in (sys.executable, args.release)]
    times = [[float(side().stdout) for side in sides] for _ in range(args.runs)]
    show("matching", *map(statistics.median, zip(*times, strict=True)), "the release")


def exports(folder, args):
    """100 MB of each, read once by a whole process."""
    for name in EXPORTS:
        code = f"import crowdfuse; crowdfuse.read({str(write_export(folder / name, 10**8))!r})"
        sides = (process(python, "-c", code) for python in (sys.executable, args.release))
        show(f"reading {name}", *medians(1, *sides), "the release")


def main():
    groups = {
        group.__name__: group for group in (sizes, files, frames, service, shapes, kinds, exports)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--data", type=Path, help="a folder of sets, for real crowds")
    parser.add_argument("--release", help="the Python of an environment with an earlier release")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the files")
    parser.add_argument(
        "--plot", type=Path, help="also time crowd-kit's whole process, and draw here"
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.only:
            if args.release or name not in ("kinds", "exports"):
                groups[name](args.keep or Path(scratch), args)


if __name__ == "__main__":
    main()
