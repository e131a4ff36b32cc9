"""`read`: whatever holds answers, as `Answers`."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._answers import Answers, Unticked
from .._coding import code_rows
from .._errors import InputError
from .._params import check
from .long import read_long
from .tables import load_table


def read(
    source: Any,
    *,
    task_col: str | None = None,
    worker_col: str | None = None,
    label_col: str | None = None,
    multi_label: bool | None = None,
    label_sep: str = "|",
    unticked: Unticked | None = None,
    classes: Any = None,
) -> Answers:
    """Read answers from a file or a table.

    Args:
        source: a CSV or Parquet path; a pandas, Polars or Arrow table; a dict of columns; or a
            list of per-worker matrices, as for `Answers.from_matrices`.
        task_col, worker_col, label_col: column names, where they are not recognised.
        multi_label: whether an answer is a set of labels. By default the data decides.
        label_sep: what separates the labels in one cell.
        unticked: what a label left unticked means: "no" (the default for tables) or "unknown".
        classes: every label, in the order wanted. By default, those that occur, sorted.

    Raises:
        InputError: with the file, the line and the cause.
    """
    chosen = {"task": task_col, "worker": worker_col, "label": label_col}
    check(read, {"multi_label": multi_label, "label_sep": label_sep, "unticked": unticked})
    check(read, {f"{role}_col": name for role, name in chosen.items()})
    if not label_sep:
        raise InputError("the label separator must not be empty")
    if isinstance(source, Answers):
        if any(option is not None for option in (*chosen.values(), multi_label, unticked, classes)):
            raise InputError("reading options cannot change Answers that are already read")
        return source
    if _is_matrices(source):
        return Answers.from_matrices(source, classes=classes, unticked=unticked or "unknown")
    rows = read_long(load_table(source), chosen, multi_label, label_sep)
    return Answers(
        *code_rows(rows, multi_label=multi_label, unticked=unticked or "no", classes=classes)
    )


def _is_matrices(source: Any) -> bool:
    if isinstance(source, np.ndarray):
        return source.ndim == 3
    return (
        isinstance(source, list | tuple)
        and len(source) > 0
        and all(getattr(item, "ndim", 0) == 2 and hasattr(item, "dtype") for item in source)
    )
