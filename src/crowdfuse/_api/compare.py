"""`compare`: methods side by side on one set of answers."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from copy import deepcopy
from functools import partial
from inspect import isfunction
from typing import Any, NamedTuple, Unpack

import numpy as np

from .._base.errors import InputError, recording
from .._base.lazy import pa, pc
from .._base.notebook import displayed
from .._base.params import Count, check
from .._base.strings import as_text
from .._base.types import Floats
from .._core.engine import running
from .._data.abilities import HasClasses, HasOneClass, HasParts
from .._data.answers import Answers, AnyAnswers
from .._data.questions import Questions, stacked
from .._read.by_question import known_by_question
from .._read.keywords import CommonOptions
from .._read.known import load_task_table, with_known
from .._read.side import with_side
from .aggregator import Aggregator, Auto
from .catalogue import RANKERS
from .evaluate import Scoring, result_scoring, scoring_of
from .foreign import Foreign, frame_of, prediction
from .functions import either, estimator, reading_options
from .questions import gold_of_one, own_tasks, read_each
from .rank import Ranker, ranker

_MOST_RESAMPLED = 10_000  # tasks

Method = str | Aggregator | Ranker | Foreign
Methods = Iterable[Method] | Mapping[str, Method]


def compare(
    answers: Any,
    methods: Methods | None = None,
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
    method: Methods | None = None,
    threads: int | None = None,
    **options: Unpack[CommonOptions],
) -> pa.Table:
    """Run several methods, by default the quick ones that suit the answers, and give a row for each.

    `methods` is a list of names and estimators, or a dict of them by the names to show. An estimator of
    another library, such as crowd-kit, needs `fit_predict(frame)` that gives a Series or dict by task.
    It is given no gold.

    The columns are method and seconds; with `truth`, the scores of `evaluate` on the tasks that are
    not gold, and the `difference` of the main one from the first method's on the same tasks, each with a
    95% bootstrap interval (`_low`, `_high`); `same_as_NAME`, the share of tasks that get the same label or
    set as from that method; and `note`, which says why a method could not run. A tie between classes
    scores as a draw among them would on average. Several questions add `question`.

    `order`, `trusted`, `group` and `radius` go to `auto`, and `options` are those of `read`.
    `method` and `threads` are the command's spellings of `methods` and `n_threads`.
    """
    check(compare, {"n_resamples": n_resamples})
    methods = either(methods=methods, method=method)
    n_threads = either(n_threads=n_threads, threads=threads)
    methods = None if methods is None else _by_name(methods)
    reading = reading_options({**options, "label_sep": label_sep})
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
        methods = _by_name(kind.compared_methods)
        if isinstance(kind, HasClasses) and answers._crowd.side and answers._crowd.side.to_fit():
            methods["matching"] = "matching"
    known = {"order": order, "trusted": trusted, "group": group, "radius": radius}
    known = {name: value for name, value in known.items() if value is not None}
    common = {"n_threads": n_threads, "seed": seed}
    models = {name: _model(own, common, known) for name, own in methods.items()}
    if known and not any(isinstance(model, Auto) for model in models.values()):
        raise InputError(f"--{next(iter(known))} needs the default method, auto, among the methods")

    rows, decisions, first = [], {}, None
    with running(1, progress) as engine:
        for name, model in engine.track(models.items(), "compare", len(models)):
            rows.append(row := dict[str, Any](method=name))
            try:
                run = _run(model, answers, label_sep, radius)
            except InputError as error:
                if known and isinstance(model, Auto):  # such as a misspelt worker
                    raise
                row["note"] = str(error)
                continue
            row |= {"seconds": run.seconds, "note": run.note}
            if run.decisions is not None:
                decisions[name] = run.decisions
            if truth is not None:
                with recording(withhold=first is not None):  # the same for every method
                    scores = _resampled(run.scoring(truth), n_resamples, seed)
                first = first or scores
                row |= scores.columns() | scores.difference(first, kind.main_scores[0])
    for row in rows:
        for name, other in decisions.items() if row["method"] in decisions else ():
            row[f"same_as_{name}"] = _share_same(decisions[row["method"]], other)
    names = [*dict.fromkeys(name for row in rows for name in row if name != "note"), "note"]
    return displayed(pa.table({name: [row.get(name) for row in rows] for name in names}))


def _by_name(methods: Any) -> dict[str, Any]:
    """An estimator without a name goes by its class and parameters."""
    if isinstance(methods, Mapping):
        named = {str(name): own for name, own in methods.items()}
    else:
        named = {}
        for own in dict.fromkeys(methods.split(",")) if isinstance(methods, str) else methods:
            name = repr(own) if isinstance(own, Aggregator | Ranker) else type(own).__name__
            if isinstance(own, str):
                named[own] = own
            else:
                named[f"{name} {len(named) + 1}" if name in named else name] = own
    if not named:
        raise InputError("no methods to compare")
    return named


def _model(method: Any, common: dict[str, Any], known: dict[str, Any]) -> Any:
    """A copy to fit. An estimator keeps its own seed and threads."""
    if isinstance(method, str) and method in RANKERS and method != Auto.name:
        return ranker(method, common)
    if isfunction(method):
        raise InputError("give an object with a method fit_predict(frame), not a function")
    if not isinstance(method, Aggregator) and (
        isinstance(method, Ranker) or hasattr(method, "fit_predict")
    ):
        if isinstance(method, type):
            raise InputError(
                f"{method.__name__} is a class: give an estimator, {method.__name__}()"
            )
        return deepcopy(method)
    is_auto = isinstance(method, Auto) or method == Auto.name
    return estimator(
        method, (common if isinstance(method, str) else {}) | (known if is_auto else {})
    )


class _Run(NamedTuple):
    seconds: float
    decisions: Any  # a cell for each task, equal for equal results
    scoring: Any  # of the truth
    note: str | None = None


def _run(model: Any, answers: AnyAnswers, label_sep: str, radius: float | None) -> _Run:
    kind, is_ours = answers._kind, isinstance(model, Aggregator | Ranker)
    data, started = answers if is_ours else frame_of(answers), time.perf_counter()
    found = model.fit(data).result_ if is_ours else _foreign_fit(model, data)
    seconds = time.perf_counter() - started
    settings: dict[str, Any] = {"label_sep": label_sep, "radius": radius}
    if isinstance(model, Aggregator):
        decisions = (
            kind.decisions(found.tasks) if isinstance(kind, HasParts) else found.tasks.column(1)
        )
        has_ties = isinstance(kind, HasOneClass) and pc.any(found.tasks["tie"]).as_py()
        return _Run(seconds, decisions, partial(result_scoring, found, ties=has_ties, **settings))
    assert isinstance(answers, Answers)
    table, proba, note = prediction(model, found.items if is_ours else found, answers)
    by_task = isinstance(table, pa.Table) and table.column_names == ["task", "label", "gold"]
    scoring = partial(scoring_of, kind, load_task_table(table, "labels"), proba=proba, **settings)
    return _Run(seconds, table["label"] if by_task else None, scoring, note)


def _foreign_fit(model: Any, frame: Any) -> Any:
    try:
        return model.fit_predict(frame)
    except Exception as error:  # the row says why, and the other methods still run
        raise InputError(f"{type(error).__name__}: {error}") from error


def _share_same(one: Any, other: Any) -> float:
    """Two tasks without a label are the same."""
    if pa.types.is_nested(one.type) or pa.types.is_nested(other.type):
        cells = zip(one.to_pylist(), other.to_pylist(), strict=True)
        return float(
            np.mean([{*a} == {*b} if a and isinstance(a, list) and b else a == b for a, b in cells])
        )
    if one.type != other.type:
        one, other = as_text(one), as_text(other)
    neither = pc.and_(one.is_null(), other.is_null())
    return float(pc.mean(pc.coalesce(pc.equal(one, other), neither)).as_py())


class _Resampled(NamedTuple):
    n_tasks: int
    whole: dict[str, float]
    draws: dict[str, Floats]  # (n_resamples,) of each score

    def columns(self) -> dict[str, float]:
        row: dict[str, float] = {"n_tasks": self.n_tasks}
        for name, value in self.whole.items():
            row |= self._interval(name, value, self.draws[name])
        return row

    def difference(self, first: _Resampled, score: str) -> dict[str, float]:
        if first.n_tasks != self.n_tasks:
            return {}
        gap, draws = self.whole[score] - first.whole[score], self.draws[score] - first.draws[score]
        return self._interval("difference", gap, draws)

    def _interval(self, name: str, value: float, draws: Floats) -> dict[str, float]:
        """The resamples of a large job are smaller than it is, so their spread is scaled down."""
        draws = draws[~np.isnan(draws)] if not np.isnan(draws).all() else draws
        low, high = ends = np.percentile(draws, [2.5, 97.5])
        scale = np.sqrt(min(_MOST_RESAMPLED / self.n_tasks, 1))
        if scale < 1 or name == "calibration_error":  # which resampling also raises
            low, high = value + (ends - draws.mean()) * scale
            low = low if name == "difference" or value < 0 else max(low, 0)
        return {name: value, f"{name}_low": float(low), f"{name}_high": float(high)}


def _resampled(scoring: Scoring, n_resamples: int, seed: int) -> _Resampled:
    """Every method gets the same resamples of the tasks."""
    n, random, whole = scoring.n_tasks, np.random.default_rng(seed), scoring.scores(slice(None))
    size = min(n, _MOST_RESAMPLED)
    draws = [scoring.scores(random.integers(n, size=size)) for _ in range(n_resamples)]
    return _Resampled(n, whole, {name: np.array([own[name] for own in draws]) for name in whole})
