"""A method with the reading and wrapping around it: the public estimators' base."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self, Unpack

from .._base.errors import InputError, recording, warn
from .._base.lazy import pa
from .._base.params import Positive, Share, check
from .._base.progress import stage
from .._base.types import Floats
from .._core.chunks import PerTask
from .._core.crowd import AnyCrowd, Crowd
from .._core.engine import Engine, running, threads
from .._core.estimator import Estimate, Method, Settings
from .._data.abilities import HasClasses, HasOneClass, TakesRadius, TakesTrust, able
from .._data.answers import Answers, AnyAnswers, BaseAnswers, PartitionedAnswers
from .._data.naming import groups_named, workers_named
from .._files.provenance import sources_of
from .._files.updating import Seen
from .._kinds import CLASS_KINDS, DEFAULT_KIND, kind_named
from .._read.known import with_known
from .._read.read import is_large, read_with
from .._read.side import with_side
from .._result.result import Result
from .catalogue import all_methods
from .keywords import Side


class _NeedsGold(InputError): ...


class Aggregator(Method):
    """Base of all methods that label tasks.

    Args:
        n_threads: by default, every processor. It never changes the result.
        seed: for methods that draw random numbers.
        progress: show a bar on standard error during long work.

    Attributes:
        result_: the `Result` of `fit`. Other fitted arrays follow its order of tasks, workers and
            classes, without the tasks that nobody answered.
        skill_: the method's own score for each worker.
        n_iter_, objective_: for a method that iterates.
    """

    result_: Result
    _class_ids: pa.Array
    _answerer_ids: pa.Array

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("crowdfuse.") and hasattr(cls, "name"):
            cls.__doc__ = cls.__doc__ or cls.__bases__[0].__doc__

    def fit(
        self,
        answers: Any,
        gold: Any = None,
        *,
        tasks: Any = None,
        worker_features: Any = None,
        model: Any = None,
        safe: float | None = None,
        target_error: float | None = None,
        unanswered: bool = False,
    ) -> Self:
        """Aggregate `answers`: an `Answers`, or whatever `read` takes.

        `gold` gives known labels, as a table or path with task and label, a pandas Series or a dict
        by task. Those tasks keep them, and the method learns about the workers from them.

        `tasks` is a table of task with text, numeric columns or a column of vectors; or a pair of ids and an
        array. With `unanswered`, its tasks that nobody answered are labelled and queued too.
        `worker_features` is a table of worker and numeric or categorical columns. `model` is
        `Result.saved_model()`, or a file from `Result.save_model`.

        `safe` is the confidence from which a label is called safe, 0.9 by default. `target_error`
        chooses it instead: the lowest at which at most that share of the safe labels is expected wrong.
        """
        self._check()
        check_cut(safe, target_error)
        with recording() as warned:
            answers = with_side(
                self._read(answers, model, tasks), tasks, worker_features, unanswered
            )
            classes = able(answers._kind, HasClasses, "--unanswered") if unanswered else None
            answers._inputs.check()
            if not self._uses_side and (tasks is not None or worker_features is not None):
                warn(f"{self.name} does not use task text or worker features; auto and matching do")
            answers, earlier = self._prepared(with_known(answers, gold, model=model)), None
            seen = Seen(model) if isinstance(model, str | os.PathLike) else None
            if model is not None:
                answers, earlier = able(answers._kind, HasClasses, "a saved model").with_history(
                    answers, model
                )
                answers = self._prepared(answers)
                self._require_history_use(answers)
            if self._uses_side and isinstance(answers, PartitionedAnswers):
                answers = answers._with_own_text(
                    self.name == "auto" and isinstance(answers._kind, HasClasses)
                )
            if answers._gold_source == "result" and answers._crowd.n_gold:
                with suppress(_NeedsGold):
                    _refuse_unedited(answers, self._fit_without_gold(answers).posterior)
            vars(self).pop("estimators_", None)
            crowd = self._crowd_to_fit(answers)
            with running(self.n_threads, self.progress) as engine, stage("fitting", self.progress):
                estimate = self._fit_named(answers, crowd, engine)
            for warning in estimate.warnings:
                warn(warning)
        if classes:
            answers = classes.with_guesses(answers, estimate)
        if earlier:
            estimate.notes += earlier.notes
        fits = (self, *getattr(self, "estimators_", ()))
        for fitted in fits:
            fitted._class_ids, fitted._answerer_ids = answers._class_ids, answers.worker_ids
        if any(getattr(fitted, "_cut_short", False) for fitted in fits):
            estimate.notes.append(
                f"{self.name} stopped at max_iter={self.get_params()['max_iter']} before it had"
                " settled; a larger one may change the result"
            )
        if crowd.n_gold:
            estimate.posterior = crowd.each(answers._kind.pin_gold, estimate.posterior)
        self.skill_ = estimate.skill
        self.result_ = Result(answers, estimate, self.learned(), earlier, seen, warned)
        self.result_._also_read(gold, tasks, worker_features, model)
        self.result_._model_source = sources_of(model)
        self.result_._guesses = unanswered
        self.result_._set_cut(safe, target_error)
        return self

    @property
    def classes_(self) -> list[Any]:
        """The names along the class axes of fitted arrays, such as `confusion_`."""
        return list(self._class_ids.to_pylist())

    @property
    def worker_ids_(self) -> list[Any]:
        """The names along their worker axis."""
        return list(self._answerer_ids.to_pylist())

    def fit_predict(self, answers: Any, gold: Any = None, **side: Unpack[Side]) -> dict[Any, Any]:
        """Each task's label, or its list of labels."""
        return self.fit(answers, gold, **side).result_.labels

    def _crowd_to_fit(self, answers: AnyAnswers) -> AnyCrowd:
        crowd = answers._crowd
        if crowd.side:
            crowd = replace(crowd, side=crowd.side.to_fit() if self._uses_side else None)
        return crowd

    def _fit_without_gold(self, answers: AnyAnswers) -> Estimate:
        """By a copy, so that this fit's attributes stay."""
        blind, other = answers._changed(_without_gold), type(self)(**self.get_params())
        try:
            with running(self.n_threads, self.progress) as engine:
                return other._fit_named(blind, other._crowd_to_fit(blind), engine)
        except InputError as error:
            raise _NeedsGold(
                f"an estimate needs a fit without the gold, which {self.name} cannot make; use auto"
            ) from error

    def _fit_named(self, answers: AnyAnswers, crowd: AnyCrowd, engine: Engine) -> Estimate:
        """`_fit`, for a method that needs the names too."""
        return self._fit(crowd, engine)

    def _read(
        self, source: Any, model: Any = None, tasks: Any = None, **options: Any
    ) -> AnyAnswers:
        """A saved `model` is one of classes, so with it cells that could be classes are."""
        if not self._scales and is_large(source, options.get("memory"), options.get("scheduler")):
            others = _names(lambda m: m._scales and (not m._kinds or {*m._kinds} & {*self._kinds}))
            raise InputError(
                f"{self.name} needs all answers in one process's memory. With --memory, --scheduler or"
                f" a Dask frame, use one of {others}"
            )
        # A method for one kind reads cells as that kind. Labels that look like numbers stay labels.
        if (
            len(self._kinds) == 1
            and DEFAULT_KIND not in self._kinds
            and not isinstance(source, BaseAnswers)
        ):
            options["kind"] = options.get("kind") or self._kinds[0]
        with threads(self.n_threads), stage("reading", self.progress):
            only_classes = model is not None or self._takes_only_classes
            answers = read_with(
                source, options, CLASS_KINDS if only_classes else (), has_tasks=tasks is not None
            )
        if answers._crowd.unnamed and self._judges_workers:
            others = _names(lambda m: not m._judges_workers and takes(m, answers.kind))
            raise InputError(
                f"{self.name} needs to know the workers, and these answers name none; use one of {others}"
            )
        if not takes(type(self), answers.kind):
            others = _names(lambda m: takes(m, answers.kind))
            raise InputError(
                f"{self.name} does not take {answers._kind.title} answers; use one of {others}"
            )
        return answers

    @property
    def _takes_only_classes(self) -> bool:
        return bool(self._kinds) and all(kind_named(kind).words.class_noun for kind in self._kinds)

    def _require_history_use(self, answers: AnyAnswers) -> None:
        if self._kinds and answers.kind not in self._remembers:
            others = _names(lambda m: answers.kind in m._remembers)
            raise InputError(
                f"{self.name} cannot use a saved model on {answers._kind.title} answers;"
                f" use {others} or auto"
            )

    def _prepared(self, answers: AnyAnswers) -> AnyAnswers:
        return answers


@dataclass(kw_only=True, eq=False, repr=False)
class Auto(Aggregator):
    """The default for every kind of answer: accurate on most crowds, with confidences that are not
    inflated. `Result.description` says what it did.

    For labels, it first sets aside workers who always give one answer or answer at random, and blocs
    that copy each other against the rest. For single labels it then learns each worker's skill and
    confusions, and allows for shared mistakes; for label sets it learns their rates of ticking, and
    which labels go together. Any amount of gold
    corrects and calibrates the result. Task text and worker features are used where they help.

    Args:
        order: the classes of an ordered scale, from one end to the other, so that a near miss counts
            for more than a distant one.
        trusted: workers to believe. `*` is a wildcard. The others are judged by them as by gold.
        group: families of workers who may err together, such as `{"gpt": ["gpt-*"]}`. Each counts
            for as many independent votes as it is worth.
        radius: for points, the furthest that two on one object lie apart. By default it is estimated.

    Examples:
        >>> import crowdfuse as cf
        >>> votes = {
        ...     "task": [1, 1, 1, 2, 2, 2],
        ...     "worker": ["ann", "bo", "cy"] * 2,
        ...     "label": ["cat", "cat", "dog", "dog", "dog", "dog"],
        ... }
        >>> cf.Auto().fit_predict(votes)
        {1: 'cat', 2: 'dog'}
    """

    name = "auto"
    _uses_side = True
    _scales = True
    _judges_workers = False

    order: Sequence[Any] | None = None
    trusted: Any = None
    group: Any = None
    radius: Positive | None = None

    @property
    def _takes_only_classes(self) -> bool:
        return self.order is not None

    def _prepared(self, answers: AnyAnswers) -> AnyAnswers:
        return answers if self.order is None else in_order(answers, self.order)

    def _fit_named(self, answers: AnyAnswers, crowd: AnyCrowd, engine: Engine) -> Estimate:
        kind = answers._kind
        settings = Settings(self.seed, self.order is not None, radius=self.radius)
        if self.radius is not None:
            able(kind, TakesRadius, "a radius")
        if self.trusted is not None or self.group:
            if crowd.unnamed or not isinstance(kind, TakesTrust):
                whose = "answers without workers" if crowd.unnamed else f"{kind.title} answers"
                raise InputError(f"--trusted and --group do not apply to {whose}")
            ids = answers.worker_ids
            settings = settings._replace(groups=groups_named(ids, self.group or {}))
            if self.trusted is not None:
                settings = settings._replace(trusted=workers_named(ids, self.trusted, "--trusted"))
        if crowd.unnamed:
            crowd = crowd.changed(Crowd.as_one_worker)
        estimate = answers._auto(crowd, engine, settings)
        kind.check_fit(answers, estimate)
        return estimate


def in_order(answers: AnyAnswers, order: Any) -> AnyAnswers:
    return able(answers._kind, HasOneClass, "an order").in_order(answers, order)


def check_cut(safe: Share | None, target_error: Share | None) -> None:
    check(check_cut, {"safe": safe, "target_error": target_error})
    if safe is not None and target_error is not None:
        raise InputError("give --safe or --target-error, not both")


def _without_gold(answers: Answers) -> Answers:
    return replace(answers, _crowd=replace(answers._crowd, gold=None))


def _names(suits: Callable[[type[Method]], object]) -> str:
    """The methods that a refusal suggests instead."""
    return ", ".join(name for name, method in all_methods().items() if suits(method))


def takes(method: type[Method], kind: str) -> bool:
    return not method._kinds or kind in method._kinds


def _refuse_unedited(answers: AnyAnswers, blind: PerTask) -> None:
    """Refuse gold that is a table of results with no change. `blind` is the posterior without the gold."""
    if not answers._total(_n_edited, blind):
        raise InputError(
            "the gold is crowdfuse's own output with no result changed, so it would only confirm"
            " itself. Correct it first; if you checked every row and all were right, delete its"
            " column confidence or rank_low"
        )


def _n_edited(answers: Answers, posterior: Floats) -> int:
    kind = answers._kind
    before = pa.array(kind.task_results(answers, posterior, "|")).to_pylist()
    after = kind.task_results(answers, kind.pin_gold(answers._crowd, posterior), "|")
    return sum(a != b for a, b in zip(before, pa.array(after).to_pylist(), strict=True))
