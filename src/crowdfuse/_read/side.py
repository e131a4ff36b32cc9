"""Tables about tasks and workers, joined to answers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, Literal

import numpy as np

from .._base.errors import InputError, counted, listed, shown, warn
from .._base.lazy import pa, pc, sparse
from .._base.strings import as_text
from .._base.types import Array, Codes, Floats
from .._core.crowd import SideData, WorkerFeatures
from .._data.answers import Answers
from .._data.cells import comma_in, not_numbers
from .._data.columns import BLANK, encode, is_list, is_text, positions, take_or_null
from .._data.inputs import Inputs
from .._data.names import GOLD, LABEL, TASK, TEXT, WORKER
from .._files.objects import texts
from .._files.sources import is_file
from .._files.table import Table
from .known import id_codes
from .tables import load_table

_MOST_CODES = 20
_VECTOR = (
    r"^\[\s*-?\d[\d.eE+-]*([,\s]+-?\d[\d.eE+-]*)+\s*\]$"  # in a cell, as JSON or NumPy writes it
)
_IMAGE = {
    "file_name": ("file_name", "filename", "file", "image", "image_url", "url"),
    "width": ("width", "image_width", "original_width"),
    "height": ("height", "image_height", "original_height"),
}


def with_side(
    answers: Any, tasks: Any = None, worker_features: Any = None, unanswered: bool = False
) -> Any:
    """`answers` with a table of the tasks' text and numbers, a table of worker features, or both.

    With `unanswered`, the tasks that only that table has become tasks without an answer.
    """
    if tasks is None and worker_features is None:
        return answers
    side = answers._crowd.side or SideData()
    if tasks is not None:
        keyed = Keyed(load_table(_as_columns(tasks), "tasks"), "task")
        answers, side = _with_tasks(side, keyed, answers, unanswered)
        if answers._inputs.patterns:
            answers = replace(answers, _inputs=_kept(keyed, answers._inputs) + answers._inputs)
    if worker_features is not None:
        table = Keyed(load_table(worker_features, "worker features"), "worker")
        side = replace(side, features=_features(table, answers))
    return replace(answers, _crowd=replace(answers._crowd, side=side))


def _as_columns(tasks: Any) -> Any:
    """Of ids with their texts or vectors, as a pair or a dict by id. A table's array of rows is a column."""
    if isinstance(tasks, Mapping) and tasks:
        is_column = "task" in tasks or len({str(key).lower() for key in tasks} & {*TASK, "id"})
        if all(isinstance(own, str) for own in tasks.values()) or not is_column:
            tasks = list(tasks), list(tasks.values())
    if isinstance(tasks, np.ndarray) or str(tasks if is_file(tasks) else "").endswith(".npy"):
        raise InputError(
            "tasks: an array has no ids. Give a table with the column task, or in Python (ids, array)"
        )
    if hasattr(tasks, "iloc") and not hasattr(tasks, "columns"):  # a pandas Series
        tasks = tasks.index, tasks.tolist()
    if isinstance(tasks, tuple) and len(tasks) == 2:
        is_text = any(isinstance(own, str) for own in islice(tasks[1], 100))
        tasks = {"task": tasks[0], "text" if is_text else "vector": tasks[1]}
    if not isinstance(tasks, Mapping):
        return tasks
    return {
        name: _as_lists(own) if getattr(own, "ndim", 1) == 2 else own for name, own in tasks.items()
    }


def _as_lists(rows: Any) -> pa.Array:
    try:
        rows = np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, float)
    except (TypeError, ValueError):
        raise InputError("tasks: an array with a row for each task must hold numbers") from None
    return pa.LargeListArray.from_arrays(np.arange(len(rows) + 1) * rows.shape[1], rows.ravel())


class Keyed:
    """A table with one row for each id. Rows that repeat exactly count once."""

    def __init__(self, table: Table, role: Literal["task", "worker"]) -> None:
        key = table.find_task() if role == "task" else table.find(role, WORKER)
        if key is None:
            raise table.missing(f"{role} column")
        self.table, self._role = table, role
        self.codes, self.ids = id_codes(table, key, role)
        self._first = np.unique(self.codes, return_index=True)[1]
        self.others = [i for i in range(len(table.names)) if i != key]

    def column(self, index: int, trim: bool = True) -> pa.ChunkedArray:
        column = self.table.trimmed(index) if trim else self.table.column_at(index)
        if len(self._first) == len(column):
            return column
        values = column.to_pylist()
        for row in np.flatnonzero(self._first[self.codes] != np.arange(len(values))):
            if repr(values[row]) != repr(values[self._first[self.codes[row]]]):
                name = shown(self.ids[self.codes[row]].as_py())
                cause = f"{self._role} {name} is repeated with another {self.table.names[index]!r}"
                raise self.table.origin.error(cause, row)
        return column.take(self._first)

    def numbers(self, index: int) -> Floats | None:
        """The column with NaN for gaps, or None if it is not numeric."""
        column = self.column(index)
        if pa.types.is_dictionary(column.type) or pa.types.is_temporal(column.type):
            return None
        try:
            values = self.table.numbers(index, column, comma_in(column), strict=False)
        except InputError:
            return None
        if not_numbers(column, values).any():
            return None
        if (huge := np.abs(values) > 1e150).any():
            cause = f"{self.table.names[index]!r} is infinite or too large"
            raise self.table.origin.error(cause, self._first[huge.argmax()])
        return values

    def rows_of(self, ids: pa.Array) -> Codes:
        """Each id's row, or BLANK."""
        rows, origin = positions(ids, self.ids), self.table.origin
        if (rows == BLANK).all():
            raise origin.error(
                f"shares no {self._role} with the answers: it has {listed(self.ids[:4].to_pylist(), 3)},"
                f" and they have {listed(ids[:4].to_pylist(), 3)}"
            )
        if n_absent := int((rows == BLANK).sum()):
            absent = counted(n_absent, self._role)
            warn(f"{origin.name}: has no row for {absent} of the answers, taken to be average")
        return rows


def _kept(keyed: Keyed, wanted: Inputs) -> Inputs:
    table, names = keyed.table, [keyed.table.names[i] for i in keyed.others]
    columns = {name: texts(table, table.names.index(name)) for name in wanted.chosen(names)}
    return wanted.of_rows(pa.chunked_array([keyed.ids.take(keyed.codes)]), columns, names)


def _with_tasks(
    side: SideData, keyed: Keyed, answers: Any, unanswered: bool
) -> tuple[Any, SideData]:
    rows = keyed.rows_of(answers._answered_ids)
    side, (text, numeric) = (
        replace(side, images=_images(keyed, rows, side.images)),
        _content(keyed, answers),
    )

    def of_rows(own: SideData, rows: Codes) -> SideData:
        if text is not None:
            own = replace(own, text=take_or_null(text, rows))
        if numeric:
            numbers = np.column_stack([_filled(values, rows) for values in numeric.values()])
            own = replace(
                own, numbers=numbers, number_names=tuple(numeric), topics_from_numbers=text is None
            )
        return own

    blank = answers._total(_blank_tasks)
    is_new = np.ones(len(keyed.ids) + 1, bool)
    is_new[np.concatenate([[BLANK], rows, *(positions(ids, keyed.ids) for ids, _ in blank)])] = (
        False
    )
    new = keyed.ids.filter(is_new[:-1])
    side = replace(of_rows(side, rows), n_passed_over=0 if unanswered else len(new))
    if not any(len(ids) for ids, _ in blank) and not (unanswered and len(new)):
        return answers, side
    try:
        added = [
            new[: len(new) * (unanswered and i == len(blank) - 1)].cast(own.type)
            for i, (own, _) in enumerate(blank)
        ]
    except pa.ArrowException:
        raise keyed.table.origin.error(
            f"has ids of another type than the answers: {listed(new[:3].to_pylist())}"
        ) from None
    own = []
    for (ids, had), more in zip(blank, added, strict=True):
        if had.text is not None:
            had = replace(
                had, text=pa.concat_arrays([had.text, pa.nulls(len(more), had.text.type)])
            )
        own.append((more, of_rows(had, positions(pa.concat_arrays([ids, more]), keyed.ids))))
    answers = answers._changed(_with_unanswered, answers._beside(own))
    if isinstance(answers, Answers):
        return answers, replace(side, unanswered=own[0][1])
    return replace(answers, _n_tasks=answers.n_tasks + sum(map(len, added))), side


def _blank_tasks(answers: Answers) -> list[tuple[pa.Array, SideData]]:
    side = answers._crowd.side
    return [(answers._unanswered_ids, (side and side.unanswered) or SideData())]


def _with_unanswered(answers: Answers, own: tuple[pa.Array, SideData]) -> Answers:
    """With more tasks, and the content of all that have no answer."""
    (more, content), crowd = own, answers._crowd
    answered = (
        np.arange(crowd.n_tasks) if answers._answered is None and len(more) else answers._answered
    )
    crowd = replace(crowd, side=replace(crowd.side or SideData(), unanswered=content))
    return replace(
        answers,
        _crowd=crowd,
        task_ids=pa.concat_arrays([answers.task_ids, more]),
        _answered=answered,
    )


def _content(keyed: Keyed, answers: Answers) -> tuple[pa.Array | None, dict[str, Floats]]:
    """(the table's text, its numbers by name). A known label is no content, nor is a size beside text."""
    table = keyed.table
    text = next(iter(table.matching(["text"]) or table.matching(TEXT)), None)
    others = [
        i
        for i in keyed.others
        if i not in table.matching([*GOLD, "label", "label_id", "target", "y"])
    ]
    if text is not None:
        unused = {text, *table.matching([*LABEL, *_IMAGE["width"], *_IMAGE["height"]])}
        others = [i for i in others if i not in unused and answers._kind.words.class_noun]
    numeric = dict(
        named for index in others for named in _numeric_columns(keyed, index, text is None)
    )
    if text is None and not numeric:
        if len(keyed.others) != 1:
            if answers._inputs.chosen(table.names):
                return None, {}
            raise table.missing("column named text, and no numeric ones")
        text = keyed.others[0]
    if text is None:
        return None, numeric
    column = keyed.column(text, trim=False)  # answers may be offsets into it
    if pa.types.is_nested(column.type):
        raise table.origin.error(f"{table.names[text]!r} must hold text, not {column.type}")
    return as_text(column).combine_chunks(), numeric


def _images(keyed: Keyed, rows: Codes, own: pa.Table | None) -> pa.Table | None:
    """The columns that describe a task's image, over the export's `own`. An absurd size is null."""
    columns = {}
    for name, spellings in _IMAGE.items():
        for index in keyed.table.matching(spellings)[:1]:
            if name == "file_name":
                if is_text(column := keyed.column(index)):
                    columns[name] = as_text(column)
            elif (size := keyed.numbers(index)) is not None:
                usable = (size >= 1) & (size < 2**31)
                columns[name] = pa.array(np.where(usable, size, 0).astype(int), mask=~usable)
    found = {} if own is None else dict(zip(own.column_names, own.columns, strict=True))
    for name, column in columns.items():
        column = take_or_null(column, rows)
        found[name] = pc.coalesce(column, found.get(name, column))
    return pa.table(found) if found else None


def _numeric_columns(keyed: Keyed, index: int, required: bool) -> Iterator[tuple[str, Floats]]:
    """A numeric column, or each place of a column of vectors. Unless `required`, other lists give none."""
    name, column = keyed.table.names[index], keyed.column(index)
    if (
        is_text(column)
        and pc.match_substring_regex(as_text(column)[:100], _VECTOR).to_numpy(False).any()
    ):
        cells = pc.utf8_trim(as_text(column), "[] \n")
        column = pc.split_pattern_regex(pc.if_else(pc.equal(cells, ""), None, cells), r"[,\s]+")
    if not is_list(column):
        if (values := keyed.numbers(index)) is not None and not np.isnan(values).all():
            yield name, values
        return
    if not required and pa.types.is_nested(column.type.value_type):
        return
    sizes = pc.list_value_length(column).fill_null(0).to_numpy()
    vectors = np.full((len(sizes), sizes.max()), np.nan)
    try:
        flat = pc.list_flatten(column).cast(pa.float64()).to_numpy()
        vectors[sizes > 0] = np.where(np.abs(flat) < 1e150, flat, np.nan).reshape(
            np.count_nonzero(sizes), -1
        )
    except (pa.ArrowException, ValueError) as error:
        if not required and isinstance(error, pa.ArrowException):  # such as a list of tags
            return
        raise keyed.table.origin.error(
            f"{name!r} must hold lists of numbers of one length"
        ) from None
    yield from ((f"{name}[{i}]", values) for i, values in enumerate(vectors.T))


def _filled(values: Floats, rows: Codes) -> Floats:
    """The values at `rows`, with the mean in every gap."""
    known = values[~np.isnan(values)]
    return np.nan_to_num(np.append(values, np.nan)[rows], nan=known.mean() if len(known) else 0)


def _features(keyed: Keyed, answers: Answers) -> WorkerFeatures:
    if not keyed.others:
        raise keyed.table.missing("column of features")
    rows, m = keyed.rows_of(answers.worker_ids), answers.n_workers
    others = np.setdiff1d(np.arange(len(keyed.ids)), rows)
    ids = [answers.worker_ids, keyed.ids.take(others)]
    rows = np.append(rows, others)
    blocks, names, columns = [sparse.csc_array((len(rows), 0))], [], []
    for index in keyed.others:
        name = keyed.table.names[index]
        if (values := keyed.numbers(index)) is None:
            codes, levels = encode(keyed.column(index), f"{keyed.table.origin.name}: {name}")
            block, labels = _levels(np.append(codes, BLANK)[rows], as_text(levels).to_pylist(), m)
        else:
            block, labels = _of_numbers(_filled(values, rows), m)
        blocks.append(block)
        names += [name + label for label in labels]
        columns += [name] * len(labels)
    matrix = sparse.hstack(blocks, format="csc")
    del blocks
    same_type = ids[0].type == ids[1].type
    all_ids = pa.concat_arrays(ids if same_type else [as_text(part) for part in ids])
    return WorkerFeatures(all_ids, matrix, (np.arange(len(rows)) < m) @ matrix / m, names, columns)


def _of_numbers(values: Floats, m: int) -> tuple[Any, list[str]]:
    """The number, with a spread of 1 among the crowd's workers. A constant gives no feature.

    Numbers are often codes, or hold a default. So each of a few whole numbers, and any value that
    many workers share, is a level too.
    """
    mean, spread = values[:m].mean(), values[:m].std()
    if spread <= 1e-12 * abs(mean):
        return sparse.csc_array((len(values), 0)), []
    if np.isin(values, (0, 1)).all():
        return sparse.csc_array(values[:, None]), [""]
    dense = 2 * np.count_nonzero(values) > len(values)  # else centring would fill a sparse column
    number = sparse.csc_array((values - dense * mean)[:, None] / spread)
    levels, sizes = np.unique(values[:m], return_counts=True)
    if len(levels) > _MOST_CODES or (levels % 1).any():
        levels = levels[sizes >= max(m / 10, _MOST_CODES)]
    if len(sizes) == 2 or not len(levels) or not dense:
        return number, [""]
    codes = np.where(np.isin(values, levels), np.searchsorted(levels, values), BLANK)
    block, labels = _levels(codes, [f"{level:g}" for level in levels], m)
    return sparse.hstack([number, block], format="csc"), ["", *labels]


def _levels(codes: Array, levels: list[str], m: int) -> tuple[Any, list[str]]:
    """A 0/1 feature for each level, in sorted order, that some of the crowd's workers have."""
    sizes = np.bincount(codes[:m][codes[:m] != BLANK], minlength=len(levels))
    kept = sorted(np.flatnonzero((sizes > 0) & (sizes < m)), key=levels.__getitem__)
    row = np.flatnonzero(codes != BLANK)
    block = sparse.csc_array((np.ones(len(row)), (row, codes[row])), (len(codes), len(levels)))
    return block[:, kept], [f"={levels[i]}" for i in kept]
