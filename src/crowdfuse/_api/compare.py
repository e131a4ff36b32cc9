"""`compare`: methods side by side on one set of answers."""

from __future__ import annotations

import time
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from .._base.errors import InputError, recording
from .._base.lazy import pa, pc
from .._base.notebook import displayed
from .._base.params import Count, check
from .._core.engine import running
from .._data.abilities import HasClasses, HasParts
from .._data.questions import Questions, stacked
from .._read.by_question import known_by_question
from .._read.known import with_known
from .._read.side import with_side
from .aggregator import Auto
from .evaluate import Scoring, result_scoring
from .functions import either, estimator, reading_options
from .questions import gold_of_one, own_tasks, read_each

_MOST_RESAMPLED = 10_000  # tasks


def compare(
    answers: Any,
    methods: Iterable[str] | None = None,
    *,
    truth: Any = None,
    gold: Any = None,
    tasks: Any = None,
    worker_features: Any = None,
    n_resamples: Count = 200,
    label_sep: str = "|",
    n_threads: int | None = None,
    seed: int = 0,
    progress: bool = False,
    order: Any = None,
    trusted: Any = None,
    group: Any = None,
    radius: float | None = None,
    method: Iterable[str] | None = None,
    threads: int | None = None,
    **reading: Any,
) -> pa.Table:
    """Run several methods, by default the quick ones that suit the answers, and give a row for each.

    The columns are method and seconds; with `truth`, the scores of `evaluate` on the tasks that are
    not gold, each with a 95% bootstrap interval (`_low`, `_high`); `same_as_NAME`, the share of tasks
    that get the same label or set as from that method; and `note`, which says why a method could
    not run. Several questions add `question`.

    `order`, `trusted`, `group` and `radius` go to `auto`, and `reading` takes the options of `read`.
    `method` and `threads` are the command's spellings of `methods` and `n_threads`.
    """
    check(compare, {"n_resamples": n_resamples})
    methods = either(methods=methods, method=method)
    n_threads = either(n_threads=n_threads, threads=threads)
    if methods is not None:
        methods = methods.split(",") if isinstance(methods, str) else list(methods)
    reading = reading_options(reading | {"label_sep": label_sep})
    answers = read_each(answers, reading, ordered=order is not None)
    if isinstance(answers, Questions):
        names, column = list(answers), reading.get("question_col")
        each = {"tasks": own_tasks(tasks, names), "order": answers._orders(order)}
        for role, table in {"truth": truth, "gold": gold}.items():
            each[role] = {} if table is None else known_by_question(table, role, names, column)
        one: Any = partial(
            compare,
            methods=methods,
            worker_features=worker_features,
            n_resamples=n_resamples,
            label_sep=label_sep,
            n_threads=n_threads,
            seed=seed,
            progress=progress,
            trusted=trusted,
            group=group,
            radius=radius,
        )
        tables = answers._each(
            lambda name, own: one(own, **{k: v.get(name) for k, v in each.items()})
        )
        return displayed(stacked(tables))
    answers = with_side(answers, tasks, worker_features)
    answers = with_known(answers, gold_of_one(gold, reading), label_sep)
    truth = gold_of_one(truth, reading, "truth")
    kind = answers._kind
    if methods is None:
        methods = list(kind.compared_methods)
        if isinstance(kind, HasClasses) and answers._crowd.side and answers._crowd.side.to_fit():
            methods.append("matching")
    common = {"n_threads": n_threads, "seed": seed}
    known = {"order": order, "trusted": trusted, "group": group, "radius": radius}
    known = {name: value for name, value in known.items() if value is not None}
    models = {
        name: estimator(name, common | known if name == Auto.name else common) for name in methods
    }
    if not models:
        raise InputError("no methods to compare")
    if known and Auto.name not in models:
        raise InputError(f"--{next(iter(known))} needs the default method, auto, among the methods")

    rows, decisions = [], {}
    with running(1, progress) as engine:
        for name in engine.track(models, "compare", len(models)):
            rows.append(row := dict[str, Any](method=name))
            started = time.perf_counter()
            try:
                result = models[name].fit(answers).result_
            except InputError as error:
                if known and name == Auto.name:  # such as a misspelt worker
                    raise
                row["note"] = str(error)
                continue
            row["seconds"] = time.perf_counter() - started
            decisions[name] = (
                kind.decisions(result.tasks)
                if isinstance(kind, HasParts)
                else result.to_arrow(label_sep=label_sep)[1]
            )
            if truth is not None:
                with recording(withhold=len(decisions) > 1):  # the same for every method
                    scoring = result_scoring(result, truth, label_sep, radius)
                row |= _with_intervals(scoring, n_resamples, seed)
    for row in rows:
        for name, other in decisions.items() if row["method"] in decisions else ():
            same = pc.equal(decisions[row["method"]], other).fill_null(True)  # null is unanswered
            row[f"same_as_{name}"] = pc.mean(same).as_py()
    names = [*dict.fromkeys(name for row in rows for name in row if name != "note"), "note"]
    return displayed(pa.table({name: [row.get(name) for row in rows] for name in names}))


def _with_intervals(scoring: Scoring, n_resamples: int, seed: int) -> dict[str, float]:
    """Every method gets the same resamples of the tasks.

    Those of a large job are smaller than it is, and their spread is scaled down to its size.
    """
    n, random = scoring.n_tasks, np.random.default_rng(seed)
    scores, m = scoring.of(slice(None)), min(n, _MOST_RESAMPLED)
    resampled = [scoring.scores(random.integers(n, size=m)) for _ in range(n_resamples)]
    row = {"n_tasks": scores.pop("n_tasks")}
    for name, value in scores.items():
        values = [sample[name] for sample in resampled if not np.isnan(sample[name])] or [np.nan]
        low, high = ends = np.percentile(values, [2.5, 97.5])
        if m < n:
            low, high = value + (ends - np.mean(values)) * np.sqrt(m / n)
        row |= {name: value, f"{name}_low": float(low), f"{name}_high": float(high)}
    return row
