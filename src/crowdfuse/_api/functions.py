"""The functions that take a method's name."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any, Unpack, overload

from .._base.errors import InputError, unknown
from .._data.questions import Questions
from .._kinds import DEFAULT_KIND, kind_named
from .._read.keywords import Several
from .._read.questions import names_one
from .._read.read import is_several, read, read_questions
from .._result.questions import Results
from .._result.result import Result
from .aggregator import Aggregator, takes
from .catalogue import METHODS, all_methods, load
from .keywords import Keywords, ManyQuestions, OneQuestion
from .questions import fit_questions, gold_of_one

_READING = tuple(inspect.signature(read).parameters)[1:]
_STOPPING = ("max_iter", "tol")


_Method = str | Aggregator


@overload
def aggregate(
    answers: OneQuestion, method: _Method = ..., **params: Unpack[Keywords]
) -> Result: ...
@overload
def aggregate(
    answers: ManyQuestions, method: _Method = ..., **params: Unpack[Keywords]
) -> Results: ...
@overload
def aggregate(
    answers: Any,
    method: _Method = ...,
    *,
    question: Several,
    question_col: str | None = ...,
    **params: Unpack[Keywords],
) -> Results: ...
@overload
def aggregate(
    answers: Any, method: _Method = ..., *, question_col: str, **params: Unpack[Keywords]
) -> Results: ...
@overload
def aggregate(
    answers: Any,
    method: _Method = ...,
    *,
    question: str | None = ...,
    question_col: str | None = ...,
    **params: Unpack[Keywords],
) -> Result: ...
def aggregate(
    answers: Any,
    method: str | Aggregator = "auto",
    *,
    gold: Any = None,
    tasks: Any = None,
    worker_features: Any = None,
    model: Any = None,
    safe: float | None = None,
    target_error: float | None = None,
    unanswered: bool = False,
    **params: Any,
) -> Result | Results:
    """Turn answers into labels, confidences and worker scores.

    Args:
        answers: an `Answers`, or whatever `read` takes.
        method: a name from `crowdfuse.methods()`, or an estimator. A copy of that is fitted, and
            becomes `Result.estimator`.
        gold: known labels: a table or path with task and label, a pandas Series or a dict by task.
        tasks: a table or path with task and text, numeric columns or a column of vectors; a dict of
            texts or vectors by task; or a pair of ids and an array with a row for each.
        unanswered: also label and queue the tasks that nobody answered, those of `tasks` too.
        worker_features: a table or path with worker and numeric or categorical columns.
        model: the workers' history: `Result.saved_model()`, or a file from `Result.save_model`.
        safe: the confidence from which a label is called safe, 0.9 by default.
        target_error: chooses `safe` instead, so that at most this share of the safe labels is
            expected to be wrong.
        **params: the method's parameters, and any options of `read`. Every method takes
            `n_threads` (or `threads`), `seed` and `progress`. One that does not iterate ignores
            `max_iter` and `tol`; with `tol=0` the others run exactly `max_iter` iterations.

    Returns:
        A `Result`. For several questions (`question="all"`, a list, or `question_col`), `Results`.

    Raises:
        InputError: for bad answers, an unknown method or parameter, or too large a model.
    """
    reading = take_reading(params)
    fitted = estimator(method, params)
    side = {"tasks": tasks, "worker_features": worker_features}
    side |= {"safe": safe, "target_error": target_error, "unanswered": unanswered}
    if is_several(answers, reading) and not (model is not None and names_one(reading)):
        answers, column, reading = read_questions(answers, reading), reading.get("question_col"), {}
        if isinstance(answers, Questions):
            return fit_questions(fitted, answers, gold, **side, model=model, question_col=column)
    known = gold_of_one(gold, reading)
    fitted.fit(fitted._read(answers, model, tasks, **reading), known, **side, model=model)
    fitted.result_._also_read(gold)
    return fitted.result_


def methods(kind: str = DEFAULT_KIND) -> dict[str, type[Aggregator]]:
    """The name of every method for a kind of answer, with its estimator class."""
    kind = kind_named(kind).name
    return {name: method for name, method in all_methods().items() if takes(method, kind)}


def take_reading(params: dict[str, Any]) -> dict[str, Any]:
    """The options of `read`, which are removed from `params`."""
    return {name: params.pop(name) for name in _READING if name in params}


def reading_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, if it holds only options of `read`."""
    for name in given:
        if name not in _READING:
            raise unknown("option", name, _READING)
    return dict(given)


def either(**spellings: Any) -> Any:
    """The value of an argument that has two names."""
    given = [value for value in spellings.values() if value is not None]
    if len(given) > 1:
        raise InputError(f"give {' or '.join(spellings)}, not both")
    return given[0] if given else None


def estimator(method: str | Aggregator, params: dict[str, Any]) -> Aggregator:
    """The named method with checked parameters, so that a mistake shows before any reading."""
    if isinstance(method, Aggregator):
        model = type(method)(**method.get_params())
    elif isinstance(method, str) and method in METHODS:
        model = load(METHODS[method])()
    elif hasattr(method, "fit"):
        raise InputError(
            "the method must be a name or an estimator that labels tasks, such as DawidSkene();"
            " a ranking method is run with its own fit"
        )
    else:
        raise unknown("method", method, METHODS)
    if "threads" in params:  # as the command spells it
        params = dict(params)
        params["n_threads"] = either(
            n_threads=params.get("n_threads"), threads=params.pop("threads")
        )
    unused = set(_STOPPING) - set(model.get_params())
    model.set_params(**{name: value for name, value in params.items() if name not in unused})
    model._check()
    return model
