"""A table as rows of answers, by its plan. Each layout is reshaped to a row per answer."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from os.path import commonprefix
from zlib import crc32

import numpy as np

from .._base.errors import InputError, listed, shown
from .._base.groups import offsets, owners
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Array, Floats
from .._data.blocks import IMAGE_FIELDS, as_lists, is_among, joined_column
from .._data.cells import GAP_MARKERS, NO, YES, lists_in, numbers_in
from .._data.columns import dictionary, is_list, is_text, unguarded, without_point_zero
from .._data.inputs import ITEM, SYSTEM, Inputs
from .._data.names import GOLD, LABEL, SECONDS, TEXT, WORKER, plain_name
from .._data.questions import DISPLACED, QUESTION
from .._data.rows import ANYONE, NOBODY, ROW, UNNAMED, Rows
from .._files.objects import texts
from .._files.table import Table, repeated
from .._kinds import COLUMNS, DEFAULT_KIND, Columns, kind_named
from .marks import mark_columns, marks_label, with_field_names
from .plan import Plan
from .stamps import stamps_of

# Columns that reshaping adds: where a cell came from, the cell, and an item's place in its list.
COLUMN, CELL, PLACE = "@column", "@cell", "@place"
MARKS = (",", ";", "|")  # that may join a task's answers in one cell
_TITLES = {
    "onehot": "one-hot table",
    "wide": "wide table (a row here is one cell)",
    "crossed": "table with columns for each worker (a row here is one answer)",
    "mace": "MACE table without a header (a row here is one cell)",
    "per-item": "lists of answers (a row here is one answer)",
    "respondents": "table of respondents (a row here is one cell)",
    "counts": "votes per class (a row here is one vote)",
}
_MOST_VOTES, _MOST_PER_TASK = 2**27, 10**5
_COUNT = re.compile(
    r"(?i)^(n|num|counts?|votes?|\w+_count(?:s|er)?)[_. ]+|[_. ]+(counts?|votes?|n)$"
)
_NO_VOTE, _OTHER = 0, 2  # beside the votes 1 and -1


def with_places(table: Table) -> Table:
    """With the columns that every table has: the parts of its path, and the rows' numbers."""
    numbered = {} if ROW in table.names else {ROW: table.row_numbers}
    return table.with_constants(table.path).with_columns(numbered)


def rows_of(table: Table, plan: Plan) -> Rows:
    layout = plan.format or ""
    long, roles, words = _RESHAPES.get(layout, _as_it_is)(table, plan)
    rows = _long_rows(long, roles, words)
    rows.format = _TITLES.get(layout, rows.format)
    return replace(
        rows,
        is_later=bool(table.first_row),
        all_text=table.all_text,
        notes=table.notes,
        left_out=long.left_out + rows.left_out,
    )


def of_question(table: Table, plan: Plan) -> Table:
    """The rows of the plan's question, without the columns that only the other questions fill."""
    code, names = questions_in(table, index := table.column(plan.question_col or QUESTION))
    own = names.index(plan.question) if plan.question in names else -1
    rest = table.blanked([index]).take(np.flatnonzero(code == own))
    blank = [
        i for i, name in enumerate(rest.names) if "@" not in name and _is_blank(rest.column_at(i))
    ]
    # A blank label may be an answer, unless other columns hold the answers.
    if not any(mark_columns(rest.blanked(blank), held, False) for held in COLUMNS.values()):
        blank = [i for i in blank if i not in rest.matching(LABEL)]
    rest = rest.blanked(blank * bool(rest.n_rows))
    others = listed(name for name in names if name != plan.question)
    return replace(
        rest,
        names=[QUESTION if name == DISPLACED else name for name in rest.names],
        notes=[*table.notes, *([f"other questions, for --question: {others}"] if others else [])],
    )


def _is_blank(column: pa.ChunkedArray) -> bool:
    if is_text(column):
        return not pc.any(pc.not_equal(as_text(column), "")).as_py()
    return column.null_count == len(column)


def questions_in(table: Table, index: int) -> tuple[Array, list[str]]:
    """(each row's question, their names)"""
    if not table.n_rows:
        return np.zeros(0, np.int32), []
    code, values = dictionary(table.words(index))
    names = (unguarded(values) if table.all_text else values).to_pylist()
    if "" in names:
        raise table.origin.error("the question is blank", np.argmax(code == names.index("")))
    return code, names


# Reshapes. Each gives (a row per answer, the plan of that table, words for the columns that it made).

_Reshaped = tuple[Table, Plan, dict[str, str]]


def _as_it_is(table: Table, plan: Plan) -> _Reshaped:
    return table, plan, {}


def _slots(table: Table, plan: Plan) -> _Reshaped:
    """Columns such as tag_1 and tag_2 that each hold one label of a set."""
    if not plan.answer_cols:
        return table, plan, {}
    columns = table.find_all(plan.answer_cols)
    cells = joined_column([table.words(i).combine_chunks() for i in columns])
    filled = pc.not_equal(cells, "").to_numpy().reshape(len(columns), -1).T
    row, slot = np.nonzero(filled)
    sets = as_lists(filled.sum(axis=1), cells.take(slot * table.n_rows + row).combine_chunks())
    long = table.blanked(columns).with_columns({CELL: partial(pa.chunked_array, [sets])})
    words = {CELL: f"the columns {table.listed(columns)}"}
    return long, replace(plan, label_col=CELL, answer_cols=()), words


def _wide(table: Table, plan: Plan) -> _Reshaped:
    taken = [table.column(name) for name in (*plan.task_col, *filter(None, [plan.label_col]))]
    found = table.find_all(plan.worker_cols, required=table.owner is None and table.all_text)
    if not (columns := [i for i in found if i not in taken]):
        raise table.missing("worker column beside the task's")
    long = _melted(table, columns, _short_names(table, columns), plan)
    roles = replace(plan, vote_col=CELL) if plan.label_col else replace(plan, label_col=CELL)
    words = {COLUMN: f"the columns {table.listed(columns)}", CELL: "their cells"}
    return long, replace(roles, worker_col=COLUMN), words


def _mace(table: Table, plan: Plan) -> _Reshaped:
    long = _melted(table, columns := table.find_all("*"), _short_names(table, columns), plan)
    lines = as_text(pa.chunked_array([long.origin.number(np.arange(long.n_rows))]))
    roles = replace(plan, task_col=(PLACE,), worker_col=COLUMN, label_col=CELL)
    words = {PLACE: "the line's number", COLUMN: "the column's number", CELL: "the cells"}
    return long.with_columns({PLACE: lambda: lines}), roles, words


def _respondents(table: Table, plan: Plan) -> _Reshaped:
    from .surveys import responses

    table, worker = responses(table), table.column(plan.worker_col or ROW)
    columns = [i for i in table.find_all(plan.answer_cols, table.owner is None) if i != worker]
    if not columns:
        raise table.missing("column of answers")
    names = [table.names[i] for i in columns]
    names = names if len(set(names)) < len(names) else _short_names(table, columns)
    n_uses = Counter(names)  # a form may ask the same thing about each of its pictures
    names = [name if n_uses[name] == 1 else f"{name} ({n + 1})" for n, name in enumerate(names)]
    long = _melted(table, columns, names, plan)
    long = long.without(long.matching([*GOLD, *TEXT, *SECONDS]))  # these are about the respondent
    roles = replace(plan, task_col=(COLUMN,), label_col=CELL, answer_cols=())
    return long, roles, {COLUMN: f"the columns {table.listed(columns)}", CELL: "their cells"}


def _melted(table: Table, columns: Sequence[int], names: list[str], plan: Plan) -> Table:
    """A row for each filled cell of the columns. Where only ticks are filled in, a blank may be a no."""
    cells = [c if is_list(c := table.column_at(i)) else table.words(i) for i in columns]
    if plan.unticked == "no" and not any(map(is_list, cells)):
        ticks = {cell.lower() for own in cells for cell in pc.unique(own).to_pylist()} - {""}
        if len(ticks) <= 1:
            blank = pa.scalar("no" if plan.kind == DEFAULT_KIND else "[]", pa.large_string())
            cells = [pc.if_else(pc.equal(own, ""), blank, own) for own in cells]
    filled = [pc.is_valid(own) if is_list(own) else pc.not_equal(own, "") for own in cells]
    rows = [np.flatnonzero(own.to_numpy()) for own in filled]
    order = np.argsort(row := np.concatenate(rows), kind="stable")
    which = np.repeat(np.arange(len(columns)), list(map(len, rows)))[order]
    parts = [own.filter(mask).combine_chunks() for own, mask in zip(cells, filled, strict=True)]
    long = table.blanked(columns).take(row[order])
    long.left_out = table.left_out + Counter(blank=len(columns) * table.n_rows - len(row))
    made = {COLUMN: lambda: repeated(names, which), CELL: lambda: joined_column(parts).take(order)}
    return long.with_columns(made)


def _short_names(table: Table, columns: Sequence[int]) -> list[str]:
    """Without the path that nested fields have in common."""
    names = list(map(table.flag_for, columns))
    path = commonprefix(names).rpartition(".")[0] + "."  # noqa: RUF071
    is_path = not table.all_text or path.endswith("s.")  # rater.1 in a CSV file is one name
    shared = len(names) > 1 and is_path and all(name.startswith(path) for name in names)
    return [name.removeprefix(path) for name in names] if shared else names


def crossed_columns(table: Table, patterns: Sequence[str]) -> dict[str, dict[int, int]]:
    """For each text that the workers' patterns have in place of `*`: each worker's column."""
    if any(pattern.count("*") != 1 for pattern in patterns):
        raise InputError(
            "with --format crossed, each of --worker-cols has one *, as in 'ann_*,bo_*'"
        )
    found: dict[str, dict[int, int]] = {}
    by_length = sorted(enumerate(patterns), key=lambda pair: -len(pair[1]))
    forms = [(k, re.compile("(.+)".join(map(re.escape, own.split("*"))))) for k, own in by_length]
    for i, name in enumerate(table.names):
        for k, match in [(k, m) for k, form in forms if (m := form.fullmatch(name))][:1]:
            found.setdefault(match[1], {})[k] = i
    return {stem: own for stem, own in found.items() if len(own) > 1 or len(patterns) == 1}


def stacked(table: Table, patterns: Sequence[str]) -> Table:
    """A row for each row and worker, and a column for each part of the names that workers share."""
    stems, n = crossed_columns(table, patterns), table.n_rows
    if not stems:
        raise table.missing(f"columns like {', '.join(map(shown, patterns))}")
    row, worker = np.divmod(np.arange(n * len(patterns)), len(patterns))

    def column(own: dict[int, int]) -> pa.ChunkedArray:
        parts = (
            table.column_at(own[k]).combine_chunks() if k in own else pa.nulls(n)
            for k in range(len(patterns))
        )
        return joined_column(list(parts)).take(worker * n + row)

    names = [pattern.replace("*", "").strip(" _.-:") for pattern in patterns]
    long = table.blanked([i for own in stems.values() for i in own.values()]).take(row)
    long = long.blanked([i for i, name in enumerate(long.names) if name in stems])
    made = {stem: partial(column, own) for stem, own in stems.items()}
    return long.with_columns({**made, COLUMN: lambda: repeated(names, worker)})


def _crossed(table: Table, plan: Plan) -> _Reshaped:
    """A worker whose cells in a row are all blank did not see it, unless they only tick."""
    long = stacked(table, plan.worker_cols)
    own = [long.column(plan.label_col)] if plan.label_col else long.find_all(plan.answer_cols)
    seen = np.logical_or.reduce([pc.not_equal(texts(long, i), "").to_numpy() for i in own])
    if plan.unticked != "no" and own:
        long = long.take(np.flatnonzero(seen))
        long.left_out = table.left_out + Counter(blank=len(seen) - long.n_rows)
    return long, plan, {COLUMN: f"the columns {', '.join(map(shown, plan.worker_cols))}"}


def exploded(table: Table, leader: int, required: Sequence[int] = ()) -> Table:
    """A row for each item of the `leader`'s lists. Lists of the same lengths run beside them.

    Of the `required` columns, any list that is written as one must be as long.
    """
    lists, mark = lists_in(table.column_at(leader), MARKS)
    row = owners(start := offsets(sizes := _sizes(lists)))
    long = table.take(row)

    @cache
    def column_at(i: int) -> pa.ChunkedArray:
        own, own_mark = (
            (lists, mark) if i == leader else lists_in(table.column_at(i), (mark or ",",))
        )
        if own_mark is None and i != leader:
            return long.column_at(i)
        same = _sizes(own) == sizes
        if same.all() and (i == leader or not own_mark or sizes.max(initial=0) > 1):
            return pc.list_flatten(own)
        # A name may hold a comma, but then it has as many parts only by chance.
        if i in required and (not own_mark or same.mean() >= 0.9) and not same.all():
            cause = f"the lists in {table.listed([i, leader])} differ in length"
            raise table.origin.error(cause, same.argmin())
        return long.column_at(i)

    place = np.arange(len(row)) - start[row] + 1
    left_out = table.left_out + Counter({"not answered": int((sizes == 0).sum())})
    found = replace(long, column_at=column_at, left_out=left_out)
    return found.with_columns({PLACE: lambda: pa.chunked_array([place])})


def _per_item(table: Table, plan: Plan) -> _Reshaped:
    ids = [i for name in (*plan.task_col, plan.worker_col or NOBODY) for i in table.named(name)]
    return exploded(table, table.column(plan.label_col or ""), ids), plan, {}


def _sizes(lists: pa.ChunkedArray) -> Array:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def _counted(table: Table, plan: Plan) -> _Reshaped:
    task = [table.column(name) for name in plan.task_col]
    columns = [i for i in table.find_all(plan.answer_cols) if i not in task]
    votes = np.column_stack([counts_in(table, i) for i in columns])
    if len(bad := np.argwhere(~((votes >= 0) & (votes <= _MOST_PER_TASK) & (votes % 1 == 0)))):
        name = shown(table.names[columns[bad[0][1]]])
        raise table.origin.error(f"{name} is not a count from 0 to {_MOST_PER_TASK:,}", bad[0][0])
    if votes.sum() > _MOST_VOTES:
        raise table.origin.error(f"counts over {_MOST_VOTES:,} votes, which is the limit")
    sizes = votes.sum(axis=1).astype(np.int64)
    cell = np.repeat(np.arange(votes.size), votes.ravel().astype(np.int64))
    row, label = np.divmod(cell, len(columns))
    classes = [counted_class(name) for name in _short_names(table, columns)]
    labels = as_lists(np.ones(len(row), np.int64), pa.array(classes).take(label))
    place = np.arange(len(row)) - offsets(sizes)[row] + 1
    long = table.blanked(columns).take(row)
    long.left_out = table.left_out + Counter({"not answered": int((sizes == 0).sum())})
    made = {CELL: partial(pa.chunked_array, [labels]), PLACE: partial(pa.chunked_array, [place])}
    roles = replace(plan, worker_col=NOBODY, label_col=CELL, answer_cols=tuple(classes))
    return long.with_columns(made), roles, {CELL: f"the columns {table.listed(columns)}"}


def counted_class(name: str) -> str:
    """The class of a column such as `n_cat` or `cat_votes`."""
    return _COUNT.sub("", name)


def counts_in(table: Table, index: int) -> Floats:
    """0 for a blank, and NaN for what is no number."""
    text = table.words(index).combine_chunks()
    return np.where(pc.equal(text, "").to_numpy(False), 0, numbers_in(text, "thousands"))


_RESHAPES: dict[str, Callable[[Table, Plan], _Reshaped]] = {
    "lists": _slots,
    "wide": _wide,
    "mace": _mace,
    "respondents": _respondents,
    "crossed": _crossed,
    "per-item": _per_item,
    "counts": _counted,
}


# A row per answer.


def _long_rows(table: Table, plan: Plan, words: dict[str, str]) -> Rows:
    held = COLUMNS[plan.kind or DEFAULT_KIND]
    task = [table.column(name) for name in plan.task_col]
    worker = [] if plan.worker_col == NOBODY else [table.column(plan.worker_col or "")]
    ticks = [] if plan.label_col else table.find_all(plan.answer_cols)
    ticks = [i for i in ticks if i not in (*task, *worker)]
    places = {} if ticks else _fields(table, plan, held)
    fields = {name: table.column_at(i) for name, i in places.items()}
    if held.are_marks and list(fields) == ["label"] and held.name not in ("mask", "ranking"):
        fields["label"] = with_field_names(fields["label"], held)
    if "vote" in fields and plan.vote_col and plain_name(plan.vote_col) != "vote":
        votes = _votes(table, places["vote"], plan, "{} is {}, not a tick")
        fields["vote"] = pa.chunked_array([votes])
    answers = ticks or list(places.values())

    def described(columns: list[int], otherwise: str) -> str:
        return words.get(table.names[columns[0]], table.listed(columns)) if columns else otherwise

    if held.has_task_column:
        tasks = _ids(table, task)
        workers = table.column_at(worker[0]) if worker else _unnamed(table, tasks)
    else:
        for i in filter(table.is_nested, (places["left"], places["right"])):
            raise table.origin.error(f"{shown(table.names[i])} must hold text or numbers")
        tasks = kind_named(held.name).task_names(fields, table.all_text and not plan.exact_labels)
        workers = (
            table.column_at(worker[0]) if worker else repeated([ANYONE], np.zeros(table.n_rows))
        )
    columns = (
        f"task: {described(task * held.has_task_column, 'the items compared')};"
        f" worker: {described(worker, 'not given')}; label: {described(answers, '')}"
    )
    rows = Rows(table.origin, tasks, workers, fields, columns=columns, kind=plan.kind)
    if plan.format == "counts":
        rows.kind, rows.classes, rows.may_be_single = DEFAULT_KIND, list(plan.answer_cols), True
    rest = table.blanked([*answers, *worker])
    for extra, known in (("gold", GOLD), ("text", TEXT), ("seconds", SECONDS * (not words))):
        for i in rest.matching(known)[:1]:
            # Offsets into a text count its spaces.
            rows.extras[extra] = rest.column_at(i) if extra == "text" else rest.trimmed(i)
    for name in IMAGE_FIELDS:  # which the files of a folder give
        if (own := f"@{name.lstrip('@')}") in rest.names:
            cells = rest.column_at(rest.names.index(own))
            rows.extras[name] = as_text(cells) if name == "file_name" else cells.cast(pa.int64())
    hidden = Inputs()
    if not held.has_task_column:
        from .context import with_context, with_responses

        rows, hidden = with_responses(rows, rest, task, plan.by_prompt)
    elif plan.system_col:
        hidden = hidden.of_rows(tasks, {SYSTEM: table.words(table.column(plan.system_col))}, ())
    rows.inputs = _inputs(rest, plan, rows, len(set(answers)) == len(places)) + hidden
    if not held.has_task_column:
        return with_context(
            rows, rest, task, [table.words(i) for i in worker if table.names[i][:1] != "@"]
        )
    rows.stamps = stamps_of(rest)
    return _with_ticks(rows, table, ticks, plan) if ticks else rows


def _ids(table: Table, columns: list[int]) -> pa.ChunkedArray:
    """One column, or several joined by /."""
    if len(columns) == 1:
        return table.column_at(columns[0])
    return pc.binary_join_element_wise(
        *map(table.words, columns), pa.scalar("/", pa.large_string())
    )


def _unnamed(table: Table, tasks: pa.ChunkedArray) -> pa.ChunkedArray:
    """A stand-in for each answer's worker, from its place in its list or among its task's rows."""
    if PLACE in table.names:
        place, first = table.column_at(table.column(PLACE)).to_numpy() - 1, 1
    else:
        code = dictionary(as_text(tasks).fill_null("")).codes if table.n_rows else np.zeros(0, int)
        place = np.argsort(np.argsort(code, kind="stable")) - offsets(np.bincount(code))[code]
        # A task's rows in another piece or file are other workers'.
        piece = f"{table.owner or ''}{table.first_row or ''}"
        first = 1 + (crc32(piece.encode()) << 31)
    return repeated([UNNAMED.format(first + k) for k in range(place.max(initial=0) + 1)], place)


def _fields(table: Table, plan: Plan, held: Columns) -> dict[str, int]:
    if not held.has_task_column:
        return {name: table.column(plan.column_of(name) or name) for name in held.fields}
    fields = mark_columns(table, held)
    label = [table.column(plan.label_col)] if plan.label_col else []
    if fields:
        label = label or marks_label(table.blanked(fields.values()), held)
    elif not (label := label or table.matching([*LABEL, held.name])):
        raise table.missing(f"columns {', '.join(held.fields)}", ". Name a column with --label-col")
    if label and (not fields or "label" in held.optional_fields):
        fields["label"] = label[0]
    if plan.vote_col:
        fields["vote"] = table.column(plan.vote_col)
    in_cells = held.are_marks and list(fields) == ["label"]
    for name in () if in_cells else held.optional_fields:
        found = [i for i in table.matching([name]) if i not in fields.values()]
        if found and name not in ("label", *fields):
            fields[name] = found[0]
    return fields


def _with_ticks(rows: Rows, table: Table, ticks: list[int], plan: Plan) -> Rows:
    """Where some cells are neither yes nor no, each cell becomes a row with a vote."""
    cause = "{} is {}, where other rows have 0 and 1"
    votes = np.column_stack([_votes(table, i, plan, cause) for i in ticks])
    rows.classes, rows.may_be_single = _short_names(table, ticks), plan.multi_label is False
    if votes.all():
        labels = pa.array(rows.classes).take(np.nonzero(votes == 1)[1])
        rows.fields = {"label": pa.chunked_array([as_lists((votes == 1).sum(axis=1), labels)])}
        return rows
    row, label = np.nonzero(votes)
    return replace(
        rows.take(row),
        fields={
            "label": repeated(rows.classes, label),
            "vote": pa.chunked_array([votes[row, label]]),
        },
        left_out=Counter(missing=votes.size - len(row)),
        lists_every_vote=True,
    )


def _votes(table: Table, index: int, plan: Plan, cause: str) -> Array:
    """1 for a tick, -1 for a no or a blank, and 0 for a marker such as NA."""
    if not table.n_rows:
        return np.zeros(0, np.int8)
    code, values = dictionary(without_point_zero(table.words(index)))
    meanings = [is_among(values, own) for own in (plan.missing, YES, (*NO, "-1"), GAP_MARKERS)]
    votes = np.select(meanings, [_NO_VOTE, 1, -1, _NO_VOTE], _OTHER).astype(np.int8)[code]
    if (odd := votes == _OTHER).any():
        cell = shown(values[code[odd.argmax()]].as_py())
        raise table.origin.error(cause.format(shown(table.names[index]), cell), odd.argmax())
    return votes


def _inputs(rest: Table, plan: Plan, rows: Rows, has_sides: bool) -> Inputs:
    """The columns to keep, of those that hold no answer."""
    items = {name: own for name in ("left", "right") if (own := plan.column_of(name)) and has_sides}
    inputs = Inputs(plan.keep, items=items)
    if not plan.keep or pa.types.is_nested(
        rows.task.type
    ):  # such ids are refused when they are coded
        return inputs
    others = rest.find_all(plan.answer_cols, required=False)
    hidden = {rest.names[i] for i in (*others, *rest.matching([*WORKER, *LABEL, *GOLD, *SECONDS]))}
    hidden = hidden - {*plan.keep} | {rest.names[i] for i in rest.matching(["task"])}
    offered = {name: i for i, name in enumerate(rest.names) if name and "@" not in name}
    names = inputs.chosen(name for name in offered if name not in hidden)
    if not names:
        return replace(inputs, offered=tuple(offered))
    columns = {name: texts(rest, offered[name]) for name in names}
    # Other columns may describe the left item or the right, but the sides must not tell the winner.
    columns |= {ITEM.format(name): as_text(rows.fields[name]) for name in items}
    return inputs.of_rows(rows.task, columns, offered, rows.worker, may_vary=True)
