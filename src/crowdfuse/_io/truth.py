"""Tables about the result of each task: gold, truth and finished labels."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._base.errors import InputError, counted, warn
from .._base.lazy import pa, pc
from .._base.types import Array, Codes, Floats, Mask
from .._data.account import Origin
from .._data.answers import Answers
from .._data.columns import BLANK, Coded, as_text, encode, positions, unguarded
from .._data.numerals import (
    TWO_READINGS,
    comma_by_size,
    comma_in,
    has_two_readings,
    numbers_in,
)
from .._data.partitioned import AnyAnswers
from .columns import GOLD, LABEL, Table
from .tables import load_table


class UnansweredGoldError(InputError): ...


def task_column(table: Table) -> int:
    if (index := table.find_task()) is None:
        raise table.missing("task column")
    return index


def plain_codes(table: Table, column: pa.ChunkedArray, role: str) -> Coded:
    """Without the mark that guards a cell of a CSV file against spreadsheets."""
    coded = encode(column, f"{table.origin.name}: {role}")
    bare = unguarded(coded.values) if table.typed else coded.values
    return coded if bare is coded.values else coded.renamed(bare)


def id_codes(table: Table, index: int, role: str = "task") -> Coded:
    ids = plain_codes(table, table.trimmed(index), role)
    if (ids.codes == BLANK).any():
        raise table.origin.error(f"the {role} is blank", int(ids.codes.argmin()))
    return ids


def load_task_table(source: Any, name: str) -> Table:
    """From a path, a table, a pandas Series or a dict by task."""
    if isinstance(source, Table):
        return source
    if type(source).__module__.startswith("pandas") and not hasattr(source, "columns"):
        source = {"task": source.index, "label": source}
    elif isinstance(source, Mapping) and not any(
        isinstance(source.get(key), list | np.ndarray | pa.Array | pa.ChunkedArray)
        for key in ("task", "item")
    ):
        source = {"task": list(source), "label": list(source.values())}
    return load_table(source, name)


def label_column(table: Table) -> int:
    index = table.find("label", [*LABEL, "agg_label"])
    if index is None and (index := table.find("label", GOLD)) is None:
        raise table.missing("label column")
    return index


def number_column(table: Table, index: int, expected: Callable[[], Floats] | None = None) -> Floats:
    """A column as floats, with NaN for blanks and markers such as NA.

    `expected` gives roughly each row's number, or NaN. It tells whether 1,200 is 1200 or 1.2.
    """
    column = table.column_at(index)
    comma = comma_in(column)
    if expected and (unsure := has_two_readings(column)).any():
        by_size = comma_by_size(numbers_in(column, "decimal")[unsure], expected()[unsure])
        if comma and by_size and (comma == "thousands") != (by_size == "thousands"):
            raise table.bad_cell(index, unsure, f"which {TWO_READINGS}")
        comma = comma or by_size
    numbers = table.numbers(index, column, comma)
    if expected and (unsure := has_two_readings(column, ".")).any():
        by_size = comma_by_size(numbers[unsure], expected()[unsure])
        if by_size == "thousands" and (unsure | ~(numbers % 1 > 0)).all():
            cause = "but the answers are a thousand times as large. Write thousands without a point"
            raise table.bad_cell(index, unsure, cause)
    return numbers


def answered_gold(answers: AnyAnswers, tasks: pa.Array, origin: Origin, optional: bool) -> Mask:
    """Which of the gold's tasks have answers. Some must, unless the gold is `optional`."""
    answered = answers._total(_n_found, tasks) > 0
    if optional:
        return answered
    if not answered.any():
        error = origin.error("the gold has none of the tasks that were answered")
        raise UnansweredGoldError(*error.args)
    if n_strays := int((~answered).sum()):
        warn(f"{origin.name}: ignored {counted(n_strays, 'gold task')} that nobody answered")
    return answered


def scored_rows(results: Table, row: Codes, wanted: Mask, truth: Origin) -> Mask:
    """The truth's tasks that are scored. `row` is each one's row of the results, or BLANK."""
    shared = wanted & (row != BLANK)
    if not shared.any():
        raise truth.error(f"has truth for none of the tasks to score in {results.origin.name}")
    if n_missing := int((wanted & ~shared).sum()):
        warn(f"{n_missing:,} of the {wanted.sum():,} tasks with truth have no row in the labels")
    if "gold" not in results.names:
        return shared
    marks = pc.utf8_lower(as_text(results.trimmed(results.names.index("gold"))))
    given = np.append(pc.equal(marks, "true").fill_null(False).to_numpy(), False)[row]
    if (shared & ~given).any():
        return shared & ~given
    warn(
        f"{truth.name}: every one of its tasks was given as gold, so these scores say nothing about"
        " the method. Hold some truth back"
    )
    return shared


def _n_found(answers: Answers, tasks: pa.Array) -> Array:
    return (positions(tasks, answers._answered_ids) != BLANK).astype(np.int32)
