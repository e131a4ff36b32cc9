"""Numbers as a kind of answer. An answer is one `value`, and gold is NaN where it is unknown."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..._base.errors import amount
from ..._base.lazy import pa, special
from ..._base.types import Array, Floats
from ..._core.crowd import AnyCrowd, Crowd
from ..._core.engine import Engine
from ..._core.estimator import Estimate, Settings
from ..._core.reliability import alpha_from_terms, squared_terms
from ..._core.scales import on_a_scale
from ..._data.abilities import Decidable, Estimable, TakesTrust
from ..._data.account import Origin
from ..._data.answers import AnswerErrors, Answers, AnyAnswers, Codec
from ..._data.blocks import Survey
from ..._data.cells import comma_in
from ..._data.columns import BLANK, positions
from ..._data.findings import Agreement, Bars, Figure, Judgement, Paired, Scores, few_answers
from ..._data.rows import Options
from ..._data.traits import Words
from .. import COLUMNS
from .codec import NumberCodec
from .default import fit_numbers
from .disputes import steadied
from .models import Z_LEVEL
from .workers import judge_numbers


class Numbers(Estimable, TakesTrust, Decidable):
    columns = COLUMNS["number"]
    words = Words(
        skill="share of answers within a typical answer's error of the truth",
        result="value",
        worker_columns={"bias": "Bias", "spread": "Spread", "gold_error": "Error on gold"},
    )
    scalar_field = "value"
    title = "numeric"
    quantity = "mean"
    compared_methods = ("auto", "mean", "median")
    main_scores = ("mean_absolute_error", "coverage")

    def codec(self, survey: Survey, origin: Origin, options: Options, notes: list[str]) -> Codec:
        if survey.list_errors:
            raise survey.list_errors[0]
        comma = comma_in(survey.values("label").values)
        return NumberCodec(pa.array([], pa.string()), comma, options.map, options.repeats == "pool")

    def decode(self, crowd: Crowd, classes: pa.Array) -> tuple[Array, dict[str, Any]]:
        return np.arange(crowd.n_answers), {"label": crowd.values["value"]}

    def gold_table(self, answers: Answers) -> pa.Table:
        crowd = answers._crowd
        gold = np.empty(0) if crowd.gold is None else crowd.gold[crowd.has_gold]
        return pa.table({"task": answers._answered_ids.filter(crowd.has_gold), "label": gold})

    def with_gold(self, answers: AnyAnswers, gold: Answers) -> AnyAnswers:
        return answers._changed(_with_known, gold._answered_ids, gold._crowd.values["value"])

    def auto(self, crowd: AnyCrowd, engine: Engine, settings: Settings) -> Estimate:
        """One fit serves, because the worker model never sees the gold."""
        if settings.trusted is not None or settings.groups:
            from .trust import fit_with_trust

            return fit_with_trust(crowd, engine, settings)
        return fit_numbers(crowd, engine, settings.drawn_gold)

    def pin_gold(self, crowd: Crowd, posterior: Floats) -> Floats:
        if crowd.gold is not None:
            posterior[crowd.has_gold, 0] = crowd.gold[crowd.has_gold]
            posterior[crowd.has_gold, 1::2] = 0, 1
        return posterior

    def confidence(self, crowd: Crowd, posterior: Floats) -> Floats:
        _, error, tolerance, credence = posterior.T
        return credence * special.erf(tolerance / np.maximum(error, 1e-3 * tolerance) / np.sqrt(2))

    def task_table(self, answers: Answers, posterior: Floats, label_sep: str | None) -> pa.Table:
        value, error, *_ = posterior.T

        def column(values: Floats) -> pa.Array:
            return pa.array(answers._for_all_tasks(values, np.nan), from_pandas=True)

        return pa.table(
            {
                "task": answers.task_ids,
                "label": column(value),
                "confidence": column(self.confidence(answers._crowd, posterior)),
                "n_answers": answers._for_all_tasks(answers._crowd.task_sizes, 0),
                "low": column(value - Z_LEVEL * error),
                "high": column(value + Z_LEVEL * error),
            }
        )

    def answer_errors(self, crowd: AnyCrowd) -> AnswerErrors:
        return _answer_errors

    def vectors(self, crowd: Crowd) -> tuple[Floats, Floats]:
        """Ranks, so that one slip counts for little."""
        said = crowd.values["value"]
        gold = np.empty(0) if crowd.gold is None else crowd.gold[crowd.has_gold]
        ordered = np.sort(said)

        def ranks(values: Floats) -> Floats:
            ends = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
            return ends[:, None] / (2 * len(said))

        return ranks(said), ranks(gold)

    steadied = staticmethod(steadied)

    def predicted(self, posterior: Floats) -> Floats:
        return posterior[:, :1]

    def gold_values(self, crowd: Crowd) -> Floats:
        assert crowd.gold is not None
        return crowd.gold[crowd.has_gold, None]

    def priority(self, answers: Answers, posterior: Floats) -> Floats:
        """The fall in the standard error, in typical errors, that one typical answer would bring."""
        error = posterior[:, 1] / posterior[:, 2]
        fall = np.minimum(error - error / np.hypot(1, error), 1e6)
        return answers._for_all_tasks(np.round(fall, 9), 2e6)

    def doubts(self, answers: Answers, posterior: Floats) -> list[str]:
        rows = self.task_table(answers, posterior, None).to_pylist()
        return [
            few_answers(row["n_answers"])
            if row["n_answers"] <= 1
            else f"between {amount(row['low'], 4)} and {amount(row['high'], 4)},"
            f" on {row['n_answers']:,} answers"
            for row in rows
        ]

    def score_workers(self, answers: AnyAnswers, estimate: Estimate, engine: Engine) -> Judgement:
        return judge_numbers(answers._crowd, engine, estimate)

    def agreement(self, answers: AnyAnswers, ordered: bool) -> Agreement:
        """Alpha is 1 less the variance within tasks over that of all answers on shared tasks."""
        n_tasks, n, total = answers._crowd.total(_shared_totals)
        if not n_tasks:
            note = "agreement is undefined, as no task has two answers: there is no overlap"
            return Agreement(0, notes=(note,))
        overall = answers._crowd.total(_squares, total / n)
        if overall <= n * (1e-14 * total / n) ** 2:
            return Agreement(int(n_tasks), notes=("alpha is undefined, as the answers never vary",))
        alpha, trials = alpha_from_terms(answers._crowd, _terms, total / n, np.sqrt(overall / n))
        more = on_a_scale(answers._crowd, "value", total / n)
        errors = {"alpha": trials, "interval_alpha": trials, "ac2": more.pop("trials", 0)}
        return Agreement(int(n_tasks), alpha, interval_alpha=alpha, _trials=errors, **more)

    def figures(self, answers: AnyAnswers, estimate: Estimate) -> list[Figure]:
        value = answers._crowd.gather(answers._crowd.each(_values, estimate.posterior))
        low, high = np.quantile(value, [0.01, 0.99])
        edges = np.linspace(low, high, 11) if low < high else low + np.linspace(-0.5, 0.5, 11)
        counts = np.bincount(np.searchsorted(edges[1:-1], value, "right"), minlength=10)
        names = [
            f"under {amount(edges[1], 4)}",
            *(f"from {amount(edge, 4)}" for edge in edges[1:-1]),
        ]
        return [Figure("Values", "Tasks by final value.", Bars(names, counts))]

    def scores(self, paired: Paired) -> Scores:
        true, low, high = paired.truth["value"], paired.stated("low"), paired.stated("high")
        error = paired.found["value"] - true

        def scores(rows: Any) -> dict[str, float]:
            figures = {
                "mean_absolute_error": float(np.abs(error[rows]).mean()),
                "root_mean_square_error": float(np.sqrt(np.mean(error[rows] ** 2))),
                "mean_error": float(error[rows].mean()),
            }
            if low is not None and high is not None:
                figures["coverage"] = float(((low <= true) & (true <= high))[rows].mean())
            return figures

        return scores


def _with_known(answers: Answers, tasks: pa.Array, values: Floats) -> Answers:
    crowd, row = answers._crowd, positions(tasks, answers._answered_ids)
    gold = np.full(crowd.n_tasks, np.nan) if crowd.gold is None else crowd.gold.copy()
    gold[row[row != BLANK]] = values[row != BLANK]
    return replace(answers, _crowd=replace(crowd, gold=gold))


def _values(_: Crowd, posterior: Floats) -> Floats:
    return posterior[:, 0].copy()


def _shared_totals(crowd: Crowd) -> Floats:
    """Of the tasks with two answers or more: their number, their answers, and the sum of those."""
    shared = crowd.task_sizes > 1
    return np.array(
        [shared.sum(), crowd.task_sizes @ shared, crowd.by_task(crowd.values["value"]) @ shared]
    )


def _squares(crowd: Crowd, mean: float) -> float:
    """On those tasks: all squares around `mean`."""
    return float(crowd.by_task((crowd.values["value"] - mean) ** 2) @ (crowd.task_sizes > 1))


def _terms(crowd: Crowd, mean: float, deviation: float) -> tuple[Any, Any, Any]:
    shared = crowd.task_sizes[crowd.task] > 1
    return squared_terms(crowd, (crowd.values["value"] - mean) * shared / deviation, 1.0)


def _answer_errors(answers: Answers, posterior: Floats, label_sep: str) -> tuple[Any, Any]:
    """A number is wrong if it is further from the truth than the tolerance."""
    said = answers._crowd.values["value"]
    value, error, tolerance = posterior[answers._crowd.task, :3].T
    error = np.maximum(error, 1e-9 * tolerance)
    return said, sum(special.ndtr((s * (said - value) - tolerance) / error) for s in (-1, 1))
