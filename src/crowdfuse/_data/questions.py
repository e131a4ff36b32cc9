"""`Questions`: the answers to several questions, and their tables as one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from .._base.errors import Doubt, InputError, recording, shown, warn
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._core.chunks import Parts, each_part
from .answers import Answers, AnyAnswers
from .columns import is_list

T = TypeVar("T")
U = TypeVar("U")

ALL, QUESTION = "all", "question"
DISPLACED = "question_"  # a class or an input that is itself called "question"


class ByQuestion(Mapping[str, T]):
    def __init__(self, items: Mapping[str, T], left_out: Mapping[str, str]) -> None:
        self._items, self.left_out = dict(items), dict(left_out)

    def __getitem__(self, question: str) -> T:
        return self._items[question]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def _each(self, work: Callable[[str, T], U]) -> dict[str, U]:
        """A question that `work` refuses is left out with a warning, unless it refuses them all."""
        done, errors = {}, []
        for name, own in self.items():
            try:
                with about(name):
                    done[name] = work(name, own)
            except InputError as error:
                errors.append(error)
        if not done:
            raise errors[0]
        for refusal in errors:
            warn(f"left out {refusal}")
        return done

    def _left_out_lines(self) -> list[str]:
        return [f"question {shown(name)} is left out: {why}" for name, why in self.left_out.items()]


class Questions(ByQuestion[AnyAnswers]):
    """Each question's `Answers`, by name. `read` gives one when several questions are asked for.

    Attributes:
        left_out: the questions that cannot be aggregated, each with the reason.
    """

    def to_arrow(self, seconds: bool = False) -> pa.Table:
        """The long table of them all, with the column `question`."""
        return stacked({name: answers.to_arrow(seconds) for name, answers in self._whole()})

    def gold_table(self) -> pa.Table:
        """question, task and label of the gold that came with the answers."""
        return stacked({name: answers.gold_table() for name, answers in self._whole()})

    def text_table(self) -> pa.Table:
        """question, task and text."""
        return stacked({name: answers.text_table() for name, answers in self._whole()})

    def _whole(self) -> Iterator[tuple[str, Answers]]:
        for name, answers in self.items():
            if not isinstance(answers, Answers):
                raise InputError("this needs the answers in memory: leave out memory and scheduler")
            yield name, answers

    def _orders(self, order: Any) -> dict[str, Any]:
        """`order` for the questions whose classes it has, or else for all, which then refuse it."""
        steps = set() if order is None else set(map(str, order))
        fits = {
            name: order
            for name, own in self.items()
            if own.classes and set(map(str, own.classes)) <= steps
        }
        return fits or dict.fromkeys(self, order)

    def __repr__(self) -> str:
        lines = [f"question {shown(name)}: {answers}" for name, answers in self.items()]
        return "\n".join(lines + self._left_out_lines())


def stacked(tables: Mapping[str, pa.Table]) -> pa.Table:
    """One below the other, after the column `question`. A column of unlike types becomes text."""
    types: dict[str, set[pa.DataType]] = {}
    for name, table in tables.items():
        if len(set(table.column_names)) < table.num_columns:
            raise InputError(f"question {shown(name)}: two columns have one name; use --map")
        for field in table.schema:
            types.setdefault(field.name, set()).update({field.type} - {pa.null()})
    unlike = {
        name
        for name, own in types.items()
        if len(own) > 1 and not all(map(pa.types.is_integer, own))
    }
    parts = []
    for question, table in tables.items():
        columns = {QUESTION: pa.array([question]).take(np.zeros(len(table), np.int8))}
        for name, column in zip(table.column_names, table.columns, strict=True):
            columns[DISPLACED if name == QUESTION else name] = (
                _as_cells(column) if name in unlike else column
            )
        parts.append(pa.table(columns))
    return pa.concat_tables(parts, promote_options="permissive")


def _as_cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not is_list(column):
        return as_text(column)
    return pc.binary_join(
        column.cast(pa.large_list(pa.large_string())), pa.scalar("|", pa.large_string())
    )


def stacked_parts(rows: Mapping[str, Parts[pa.Table]]) -> Iterator[pa.Table]:
    """The rows of `stacked`, a part at a time."""
    empty = {name: own.sum(_no_rows)[0] for name, own in rows.items()}
    for name, own in rows.items():
        yield from (stacked(empty | {name: table}) for table in each_part(own))


def _no_rows(table: pa.Table) -> list[pa.Table]:
    return [table.schema.empty_table()]


@contextmanager
def about(question: str) -> Iterator[None]:
    """Names the question in the errors and warnings of the work inside."""
    try:
        with recording(withhold=True) as warned:
            yield
    except Doubt as doubt:
        raise Doubt(f"question {shown(question)}: {doubt.cause}", doubt.readings) from None
    except InputError as error:
        raise InputError(f"question {shown(question)}: {error}") from None
    for message in warned:
        warn(f"question {shown(question)}: {message}")
