"""One method on each of several questions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._base.errors import InputError
from .._data.answers import AnyAnswers
from .._data.questions import Questions, about
from .._files.provenance import sources_of
from .._files.sources import is_file, is_stream
from .._kinds import CLASS_KINDS
from .._read.by_question import by_question, known_by_question, known_of_one
from .._read.known import question_column, with_known
from .._read.questions import names_one
from .._read.read import is_several, read_questions, read_with
from .._read.tables import load_table
from .._result.questions import Results
from .aggregator import Aggregator


def read_each(
    source: Any, reading: Mapping[str, Any], ordered: bool = False
) -> AnyAnswers | Questions:
    """`Questions` only where several are asked for."""
    if is_several(source, reading) and not names_one(reading):
        return read_questions(source, reading)
    return read_with(source, reading, CLASS_KINDS if ordered else ())


def fit_questions(
    method: Aggregator,
    questions: Questions,
    gold: Any,
    *,
    tasks: Any,
    worker_features: Any,
    model: Any,
    label_sep: str = "|",
    question_col: str | None = None,
    **cut: Any,
) -> Results:
    """Each is fitted by a copy of `method`. An order is that of the questions whose classes it has."""
    if model is not None:
        raise InputError("a saved model holds one question: give one --question for each model")
    names, params = list(questions), method.get_params()
    known = {} if gold is None else known_by_question(gold, "gold", names, question_col)
    texts, orders = own_tasks(tasks, names), questions._orders(params.get("order"))
    results, sources = {}, sources_of(gold, tasks, *known.values())
    for name, answers in questions.items():
        fitted = type(method)(**(params if name in orders else params | {"order": None}))
        with about(name):
            own = with_known(fitted._read(answers), known.get(name), label_sep)
            results[name] = fitted.fit(
                own, tasks=texts.get(name), worker_features=worker_features, **cut
            ).result_
        results[name]._also_read(*sources)
    return Results(results, questions.left_out)


def own_tasks(tasks: Any, names: list[str]) -> dict[str, Any]:
    """The same for all, unless the table's column `question` names them."""
    if is_file(tasks) and not is_stream(tasks):
        table = load_table(tasks)
        index = question_column(table) if table.n_rows else None
        if index is not None and table.column_at(index)[0].as_py() in names:
            return by_question(table, "tasks", names) or {}
    return dict.fromkeys(names, tasks)


def gold_of_one(gold: Any, reading: Mapping[str, Any], role: str = "gold") -> Any:
    """The part about the question that is read, of gold or truth for several."""
    if gold is None or not names_one(reading):
        return gold
    return known_of_one(gold, role, reading["question"], reading.get("question_col"))
