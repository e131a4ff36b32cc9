"""The public estimators that rank items."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from .._base.errors import InputError, unknown, warn
from .._base.lazy import pa, special
from .._base.types import Array, Codes, Floats
from .._core.crowd import LONGER, SHARE, Crowd
from .._core.engine import Engine, running
from .._data.abilities import TakesWinners
from .._data.answers import Answers, AnyAnswers, BaseAnswers
from .._data.cells import numbers_in
from .._data.naming import as_names, groups_named, workers_named
from .._data.questions import Questions
from .._data.rows import PROMPT
from .._files.provenance import sources_of
from .._kinds.comparisons import leaderboard, models, uncertainty
from .._kinds.comparisons.default import fit_acuities, left_share
from .._kinds.comparisons.voices import merged, voices_of
from .._read.by_question import known_by_question
from .._read.known import with_known
from .._read.questions import names_one
from .._read.read import is_several, read_questions, read_with, renames_in
from .._result.ranking import Compared, Evidence, Ranking, Rankings
from .._result.report.ranking import About
from .catalogue import RANKERS, load
from .functions import either, take_reading
from .questions import gold_of_one


class Ranker(models.RankingMethod):
    def fit(self, comparisons: Any) -> Self:
        """Rank the items of a table or file with the columns left, right, label (the winner) and,
        if it is known, worker. The `Ranking` is `result_`, and `scores_` has each item's score."""
        self._check()
        self._fit_answers(
            read_with(comparisons, _kind_unless_read(comparisons, "pairs"), by_prompt=False)
        )
        return self

    def _fit_answers(self, answers: AnyAnswers, voice: Codes | None = None) -> Ranking:
        """With `voice`, each worker's, those who share one count as one."""
        if not isinstance(answers, Answers) or answers.kind != "pairs":
            raise InputError(f"{self.name} needs comparisons that are in memory")
        items, workers = answers._class_ids, answers.worker_ids
        crowd = answers._crowd if voice is None else merged(answers._crowd, voice)
        comparisons, prompt = _comparisons(crowd), crowd.values.fields.get(PROMPT)
        with running(self.n_threads, self.progress) as engine:
            score, figures = self._fit_crowd(crowd, comparisons, engine)
        if "bias" in figures and (comparisons.left_won == 1).all():
            warn(
                f"the winner always stands on the left, which {self.name} cannot tell from workers"
                " who do not look: use another method"
            )
        score = score - score.mean()
        sensitivity = partial(copy(self)._sensitivity, comparisons, score, figures)
        every = comparisons if voice is None else _comparisons(answers._crowd)
        if voice is not None:
            figures = {"skill": models.agreement(every, score)}
        met = np.bincount(every.left, minlength=len(items)) + np.bincount(
            every.right, minlength=len(items)
        )
        self.scores_ = dict(zip(items.to_pylist(), score.tolist(), strict=True))
        self.result_ = Ranking._of(
            pa.table({"item": items, "score": score, "n_comparisons": met}),
            pa.table({"worker": workers, "n_answers": answers._crowd.worker_sizes, **figures}),
            Evidence(
                items,
                score,
                partial(_spreads, comparisons, prompt, sensitivity),
                partial(uncertainty.prompts_by_item, comparisons, prompt),
                About(answers.account.source, str(answers), self._description()),
                answers.account.sources,
                Compared(every, answers._crowd.values.fields.get(LONGER)),
            ),
        )
        return self.result_

    def _fit_crowd(
        self, crowd: Crowd, comparisons: models.Comparisons, engine: Engine
    ) -> tuple[Floats, dict[str, Floats]]:
        return self._fit(comparisons, engine)


def _kind_unless_read(source: Any, kind: str) -> dict[str, str]:
    return {} if isinstance(source, BaseAnswers) else {"kind": kind}


def _comparisons(crowd: Crowd) -> models.Comparisons:
    values = crowd.values
    is_whole = not values["tie"].any() and SHARE not in values.fields
    won = values["left_won"].astype(np.int32) if is_whole else left_share(crowd)
    return models.Comparisons(
        crowd.n_classes, crowd.n_workers, values["left"], values["right"], crowd.worker, won
    )


def _spreads(
    comparisons: models.Comparisons,
    prompt: Array | None,
    sensitivity: Callable[[], models.Sensitivity],
) -> list[uncertainty.Spread]:
    return uncertainty.spreads_of(
        comparisons, prompt, sensitivity(), uncertainty.groups(comparisons)
    )


class Leaderboard(leaderboard.Leaderboard, Ranker):
    __doc__ = leaderboard.Leaderboard.__doc__

    def _fit_crowd(
        self, crowd: Crowd, comparisons: models.Comparisons, engine: Engine
    ) -> tuple[Floats, dict[str, Floats]]:
        return self._fit_prompted(comparisons, crowd.values.fields.get(PROMPT), engine)


class BradleyTerry(models.BradleyTerry, Ranker):
    __doc__ = models.BradleyTerry.__doc__


class NoisyBradleyTerry(models.NoisyBradleyTerry, Ranker):
    __doc__ = models.NoisyBradleyTerry.__doc__


class WeightedBradleyTerry(Ranker):
    """Bradley-Terry in which the keener workers count for more.

    A worker picks a over b with probability sigmoid(acuity (s_a - s_b)). An `acuity` of 0 guesses, and
    a negative one picks the loser. Scores are in the units of an average worker, whose acuity is 1.
    Skill is the share of a worker's choices that the ranking agrees with.

    Examples:
        >>> import crowdfuse as cf
        >>> choices = {
        ...     "worker": ["ann", "ann", "bo", "bo"],
        ...     "left": ["tea", "milk", "milk", "coffee"],
        ...     "right": ["coffee", "coffee", "tea", "tea"],
        ...     "label": ["tea", "coffee", "tea", "tea"],
        ... }
        >>> cf.WeightedBradleyTerry().fit(choices).result_.items["item"].to_pylist()
        ['tea', 'coffee', 'milk']
    """

    name = "weighted-bradley-terry"

    def _fit_crowd(
        self, crowd: Crowd, comparisons: models.Comparisons, engine: Engine
    ) -> tuple[Floats, dict[str, Floats]]:
        estimate = fit_acuities(crowd, engine, learn=False)
        # The answers fix only acuity times score. The unit is the acuity behind an average answer.
        self._unit = max(float(np.abs(estimate.skill)[comparisons.worker].mean()), 1e-3)
        score, acuity = estimate.details["score"] * self._unit, estimate.skill / self._unit
        return score, {"skill": models.agreement(comparisons, score), "acuity": acuity}

    def _sensitivity(
        self, comparisons: models.Comparisons, score: Floats, figures: dict[str, Floats]
    ) -> models.Sensitivity:
        gap = score[comparisons.left] - score[comparisons.right]
        acuity = figures["acuity"][comparisons.worker]
        root = np.sqrt(models.choice_variance(acuity * gap))
        pinned = np.bincount(comparisons.worker) * np.where(figures["acuity"] < 0, -1.0, 1.0)
        by_own, unit = (root * gap)[:, None], self._unit
        p = special.expit(acuity * gap)
        return models.Sensitivity(p, root * acuity, unit**-2, by_own, unit**2, pinned)


def rank(
    comparisons: Any,
    method: str = "auto",
    *,
    system_col: str | None = None,
    order: Any = None,
    gold: Any = None,
    trusted: Any = None,
    group: Any = None,
    **params: Any,
) -> Any:
    """Rank items from comparisons of two, or systems from their scores on some prompts.

    Args:
        comparisons: an `Answers`, or whatever `read` takes.
        method: "auto", "bradley-terry", "weighted-bradley-terry" or "noisy-bradley-terry".
        system_col: rank the values of this column by their answers. `task_col` names the prompts.
        order: for answers that are classes: those, from the worst to the best.
        gold: the people's verdict on some prompts.
        trusted: the workers who are those people. The other workers then only narrow their verdict.
        group: families of workers who count as one, such as `{"gpt": ["gpt-*"]}`.
        **params: the method's parameters, and any options of `read`.

    Returns:
        A `Ranking`, whose `intervals()` is the command's table. For several criteria, one for each by name.
    """
    reading = take_reading(params)
    params["n_threads"] = either(
        n_threads=params.get("n_threads"), threads=params.pop("threads", None)
    )
    model = ranker(method, params)
    return ranked(
        model,
        read_to_rank(comparisons, reading, system_col, order, gold),
        reading,
        gold,
        trusted,
        group,
    )


def ranker(method: str, params: dict[str, Any]) -> Ranker:
    if not isinstance(method, str) or method not in RANKERS:
        raise unknown("method", method, RANKERS)
    model: Ranker = load(RANKERS[method])().set_params(**params)
    model._check()
    return model


def read_to_rank(
    source: Any, reading: dict[str, Any], system_col: str | None, order: Any, gold: Any
) -> AnyAnswers | Questions:
    if isinstance(source, BaseAnswers):
        if system_col or order is not None:
            raise InputError("system_col and order are for reading: give the file or table itself")
        return read_with(source, reading)
    given = reading | {"kind": "number" if system_col else "pairs"}
    if steps := as_names(order, "--order"):
        are_numbers = np.isfinite(numbers_in(pa.array(steps))).all()
        values = dict(
            zip(steps, steps if are_numbers else map(str, range(len(steps))), strict=True)
        )
        given["map"] = values | {
            old: values.get(new, new) for old, new in renames_in(reading.get("map") or {}).items()
        }
    private: dict[str, Any] = {
        "ranks": True,
        "system_col": system_col,
        "by_prompt": gold is not None,
    }
    if (system_col or is_several(source, given)) and not names_one(given):
        return read_questions(source, given, **private)
    return read_with(source, given, **private)


def ranked(
    model: Ranker,
    answers: AnyAnswers | Questions,
    reading: dict[str, Any],
    gold: Any,
    trusted: Any,
    group: Any,
) -> Ranking | Rankings:
    if not isinstance(answers, Questions):
        return _ranking(model, answers, gold_of_one(gold, reading), trusted, group)
    column = next(iter(answers.values())).account.options.get("question_col")
    known = {} if gold is None else known_by_question(gold, "gold", list(answers), column)
    each = answers._each(
        lambda name, own: _ranking(copy(model), own, known.get(name), trusted, group)
    )
    return Rankings(each, answers.left_out)


def _ranking(model: Ranker, answers: AnyAnswers, gold: Any, trusted: Any, group: Any) -> Ranking:
    is_scored = answers.kind == "number" and "system_col" in answers.account.options
    if not (is_scored or trusted is not None or group or gold is not None):
        return model._fit_answers(answers)
    if model.name != "auto" or not isinstance(answers, Answers):
        raise InputError(
            "--system-col, --gold, --trusted and --group need the default method, and answers in memory"
        )
    from . import systems

    ids = answers.worker_ids
    people = workers_named(ids, trusted, "--trusted")
    voice = voices_of(len(ids), groups_named(ids, group or {}).values())
    if gold is not None and not (is_scored or isinstance(answers._kind, TakesWinners)):
        raise InputError("--gold needs a column of prompts here: name it with --task-col")
    known = with_known(systems.with_plain_ids(answers) if is_scored else answers, gold)
    assert isinstance(known, Answers)
    if is_scored:
        ranking = systems.by_scores(known, people, voice)
    else:
        ranking = model._fit_answers(known, voice if group else None)
        if people.any() or known._crowd.n_gold:
            with running(model.n_threads) as engine:
                ranking = systems.by_people(ranking, known, people, voice, engine)
    return replace(
        ranking,
        _evidence=ranking._evidence._replace(sources=answers.account.sources | sources_of(gold)),
    )
