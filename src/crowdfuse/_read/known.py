"""Gold, truth and finished results. Each is read as the answers of one worker."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._base.errors import InputError, counted, listed, shown, warn
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Array, Codes, Floats, Mask
from .._data.abilities import HasClasses, HasOneClass, TakesWinners
from .._data.account import LocatedTable, Origin
from .._data.answers import Answers, AnyAnswers, GoldSource, Kind
from .._data.blocks import is_among
from .._data.cells import (
    GAP_MARKERS,
    TWO_READINGS,
    comma_by_size,
    comma_in,
    has_two_readings,
    numbers_in,
    split_cells,
)
from .._data.columns import (
    BLANK,
    Coded,
    encode,
    is_list,
    positions,
    recode,
    take_or_null,
    unguarded,
    with_zeros,
)
from .._data.inputs import SYSTEM, without_pair
from .._data.names import (
    DECISION,
    GOLD,
    LABEL,
    NOTHING,
    SUGGESTION,
    TASK,
    WORKER,
    holds_decisions,
    plain_name,
)
from .._data.questions import QUESTION
from .._data.rows import Options
from .._data.spelling import mapped
from .._files.sources import documents, is_file, is_stream, name_of
from .._files.table import Table
from .._kinds import CLASS_KINDS, STATED
from .assemble import assemble
from .layouts import with_places
from .platforms import platform_of
from .reader import File, opened, parts_of
from .tables import PieceSize, contents, load_table

if TYPE_CHECKING:
    from .._data.findings import Paired

_EXPORTS = ("coco", "cvat")  # files of marks that are no tables
_OUR_COLUMNS = (
    {"confidence", "n_answers"},
    {"n_comparisons", "rank_low"},
)  # of results, of a ranking
_DECIDED = "@decided"  # only a table of decisions has this column
_SEVERAL = "If it has several questions, give --question"


class UnansweredGoldError(InputError): ...


def with_known(
    answers: AnyAnswers, gold: Any, label_sep: str = "|", model: Any = None
) -> AnyAnswers:
    """The answers with the gold of a file, table or dict, if there is one.

    Beside a saved `model`, the gold may all be of other batches.
    """
    if gold is None:
        return answers
    table, n_before = _known_table(gold, "gold", answers._kind), answers._crowd.n_gold
    table, kind = with_task_ids(table, answers), answers._kind
    if _DECIDED in table.names:
        _check_decisions(table, answers, label_sep)
        table = _with_zeros(table, answers)
        known = _known(_without_nothing(table), kind, label_sep, answers) if table.n_rows else None
        answers = _joined(answers, known, table.origin, True) if table.n_rows else answers
        if not answers._crowd.n_gold:
            warn(f"{table.origin.name}: its column of decisions is blank, so nothing is decided")
        return replace(answers, _gold_source="sheet")
    try:
        if isinstance(kind, TakesWinners):
            answers = kind.with_winners(answers, *_winners(table, answers._class_ids))
        else:
            known = _known(table, kind, label_sep, answers)
            answers = _joined(answers, known, table.origin, required=True)
    except UnansweredGoldError as error:
        if model is None:
            raise
        warn(f"{error}, so it adds nothing to the saved model's")
        return answers
    if not (n_gold := answers._crowd.n_gold):
        warn("the gold is blank for every task that was answered, so there is none")
    return replace(answers, _gold_source=_gold_source(table, n_gold, n_before))


def with_task_ids(table: Table, answers: AnyAnswers) -> Table:
    """With a column `task`, where the table has the columns that named the answers' tasks instead."""
    found = [table.named(name) for name in answers.account.options.get("task_col", ())]
    if isinstance(answers._kind, TakesWinners) and not all(found) and not table.matching(TASK):
        return _by_texts(table, answers)
    if (
        not found
        or any(len(own) != 1 for own in found)
        or (len(found) == 1 and table.matching(TASK))
    ):
        return table
    cells = {own[0]: table.words(own[0]) for own in found}
    for i in {*table.named(answers.account.options.get("system_col", "@0"))} & {*cells}:
        systems = answers._inputs.column(SYSTEM, answers.task_ids).drop_null().unique()
        known = take_or_null(systems, positions(cells[i].combine_chunks(), systems, loosely=True))
        cells[i] = pc.coalesce(known, cells[i])
    ids = partial(pc.binary_join_element_wise, *cells.values(), pa.scalar("/", pa.large_string()))
    return table.blanked(table.matching([*TASK, "id"])).with_columns({"task": ids})


def _by_texts(table: Table, answers: AnyAnswers) -> Table:
    """Gold that names its prompts by their text, where the answers have ids too."""
    if not (found := table.matching(["prompt", "instruction"])):
        return table
    texts = answers._texts_of(answers._answered_ids)
    row = positions(table.words(found[0]).combine_chunks(), pc.utf8_trim_whitespace(texts["text"]))
    return table.with_columns({"task": lambda: without_pair(take_or_null(texts["task"], row))})


def _as_decisions(table: Table) -> Table:
    """A sheet of disputes, or the coders' own with a column of final labels, as a table with `label`."""
    found = table.matching([DECISION])
    if not (found and table.matching([SUGGESTION])):
        found = found or [i for i, name in enumerate(table.names) if holds_decisions(name)]
        if len(found) != 1 or table.matching([*LABEL, *GOLD]):
            return table
    like_task = {*TASK} - {"task", QUESTION} if "task" in table.names else ()
    others = table.matching([*LABEL, *GOLD, *like_task])
    table = with_places(table).blanked([*found, *others])
    return table.with_columns({"label": partial(table.words, found[0])}).with_constants(
        {_DECIDED: "yes"}
    )


def _without_nothing(table: Table) -> Table:
    cells = table.words(index := table.column("label"))
    empty = pc.if_else(pc.equal(pc.utf8_lower(cells), NOTHING), pa.scalar("", cells.type), cells)
    return table.blanked([index]).with_columns({"label": lambda: empty})


def _with_zeros(table: Table, answers: AnyAnswers) -> Table:
    if not (found := table.matching(["task"])) or not isinstance(answers, Answers):
        return table
    ids = with_zeros(table.words(found[0]).combine_chunks(), as_text(answers._answered_ids))
    return table.blanked(found).with_columns({"task": lambda: pa.chunked_array([ids])})


def _check_decisions(table: Table, answers: AnyAnswers, label_sep: str) -> None:
    """A decision is typed by hand, so one that is no class is a slip."""
    if not isinstance(answers._kind, HasClasses) or not table.n_rows:
        return
    cells = _as_answers_name_them(
        _label_cells(_without_nothing(table), label_sep if answers.multi_label else None), answers
    )
    unknown = positions(cells.value.values, answers._class_ids, loosely=True) == BLANK
    if (bad := np.append(unknown, False)[cells.value.codes]).any():
        word, joined = (
            cells.value.values[cells.value.codes[bad.argmax()]].as_py(),
            f" Join several with {label_sep}." * answers.multi_label,
        )
        raise cells.origin.error(
            f"the decision {shown(word)} is none of {listed(answers.classes, 12)}.{joined}"
            " If it is a new class, list them all with --classes; for free text, give --kind text",
            bad.argmax(),
        )


def _winners(table: Table, items: pa.Array) -> tuple[pa.Array, pa.Array]:
    """(task, winner) of the filled rows."""
    named = table.matching(["winner"]) or table.matching(["better", "chosen"])
    task, winner = (
        unguarded(table.words(i).combine_chunks())
        for i in (task_column(table), named[0] if named else _label_column(table))
    )
    from .._kinds.comparisons.verdicts import leads
    from .context import response_columns

    if (is_side := np.abs(lead := leads(winner, False)) > 0).any():
        sides = [
            i
            for pair in (["left", "model_a"], ["right", "model_b"])
            for i in table.matching(pair)[:1]
        ]
        if len(sides := response_columns(table) or sides) == 2:
            named_item = pc.if_else(lead > 0, *(table.words(i).combine_chunks() for i in sides))
            winner = pc.if_else(is_side, named_item, winner)
        elif (bad := is_side & (positions(winner, items) == BLANK)).any():
            raise table.origin.error(
                "the winner is a side. Name the item, or add the columns left and right",
                bad.argmax(),
            )
    filled = pc.not_equal(winner, "")
    return task.filter(filled), winner.filter(filled)


def with_own_gold(answers: AnyAnswers, gold: LocatedTable, label_sep: str) -> AnyAnswers:
    answers = _with_usable(answers, gold, label_sep)
    note = "its gold holds none of the workers' labels, and is not used"
    if n_gold := answers._crowd.n_gold:
        note = f"{counted(n_gold, 'task')} came with gold, which is kept (--ignore-gold does not use it)"
    return replace(answers, account=replace(answers.account, notes=(*answers.account.notes, note)))


def _with_usable(answers: AnyAnswers, gold: LocatedTable, label_sep: str) -> AnyAnswers:
    """The answers with as much as they can use of the columns task and label that came with them."""
    kind, table = answers._kind, Table.of(*gold)
    if not kind.columns.has_task_column:
        return answers
    if isinstance(kind, HasOneClass) and is_list(label := gold.table["label"]):
        # Several accepted labels are no one truth.
        table = table.take(np.flatnonzero(pc.list_value_length(label).to_numpy() == 1))
    if (known := _known(table, kind, label_sep, answers)) is None:
        return answers
    given = positions(known._class_ids, answers._class_ids, loosely=True) != BLANK
    if isinstance(kind, HasClasses) and not given.any():
        return answers
    return _joined(answers, known, table.origin, required=False)


def _joined(
    answers: AnyAnswers, gold: Answers | None, origin: Origin, required: bool
) -> AnyAnswers:
    """The answers with the gold of the tasks that have any. Some must, if it is `required`."""
    kind = answers._kind
    if gold is not None and not kind.columns.has_task_column:  # it is about items
        return kind.with_gold(answers, gold)
    answered = (
        np.zeros(0, bool) if gold is None else answers._total(_n_found, gold._answered_ids) > 0
    )
    if gold is None or (required and not answered.any()):
        raise UnansweredGoldError(
            f"{origin.name}: the gold has none of the tasks that were answered"
        )
    if required and (n_strays := int((~answered).sum())):
        strays = listed(gold._answered_ids.filter(~answered)[:4].to_pylist(), 3)
        warn(
            f"{origin.name}: ignored {counted(n_strays, 'gold task')} that nobody answered: {strays}"
        )
    return kind.with_gold(answers, gold._only(np.flatnonzero(answered)))


def _n_found(answers: Answers, tasks: pa.Array) -> Array:
    return (positions(tasks, answers._answered_ids) != BLANK).astype(np.int32)


def _gold_source(table: Table, n_gold: int, n_before: int) -> GoldSource:
    if any(own <= {*table.names} for own in _OUR_COLUMNS):
        return "result"
    if "sample" not in table.names or n_before:
        return None
    marks = pc.utf8_lower(as_text(table.trimmed(table.names.index("sample"))))
    whole = pc.count_distinct(table.trimmed(task_column(table))).as_py() == n_gold
    return "draw" if whole and pc.unique(marks).to_pylist() == ["random"] else None


def paired(
    kind: Kind, results: Table, truth: Any, proba: Any, label_sep: str, radius: float | None
) -> Paired:
    """The results beside the truth, on the tasks that both have and that were not given as gold."""
    table, found = truth_table(truth, kind), _known(results, kind, label_sep)
    true = _known(table, kind, label_sep, found if kind.scalar_field == "value" else None)
    if true is not None and isinstance(kind, HasOneClass):
        true = true._only(np.flatnonzero(true._crowd.values.sizes))
    if found is None or true is None:
        raise _nothing_to_score(results, table)
    found, true = _as_written(found), _as_written(true)
    codes, ids = _ids(results, kind)
    first_row = np.unique(codes, return_index=True)[1][
        positions(found._answered_ids, unguarded(ids))
    ]
    place = positions(true._answered_ids, found._answered_ids)
    scored = _scored(results, recode(place, first_row), table)
    place = place[scored]

    def stated(name: str) -> Floats | None:
        column = _stated(results, name)
        return None if column is None else column[first_row[place]]

    if isinstance(kind, HasClasses):
        _check_classes(found._class_ids, true._class_ids, table.origin)
    values, classes = true._values_in(found._class_ids)
    chances = None
    if proba is not None:
        chances = _chances(load_table(proba, "proba"), found._answered_ids.take(place), classes)
    n_classes = len(classes) if chances is None else chances.shape[1]
    from .._data.findings import Paired

    both = found._crowd.values.take(place), values.take(scored)
    return Paired(*both, n_classes, stated, chances, radius, classes)


def truth_table(source: Any, kind: Kind | None = None) -> Table:
    """The truth about one question."""
    table = _known_table(source, "truth", kind)
    if question_column(table) is not None:
        raise table.origin.error(f"has a column {QUESTION!r} beside the task. {_SEVERAL}")
    return table


def has_label_sets(results: Table, truth: Table, label_sep: str) -> bool:
    """Whether either table has a set of labels, or the results are confident of no label at all."""
    found, true = _label_cells(results, label_sep), _label_cells(truth, label_sep)
    if any(cells.in_lists or cells.conflict() is not None for cells in (found, true)):
        return True
    confidence = _stated(results, "confidence")
    return confidence is not None and (~np.isnan(confidence) & (found.value.codes == BLANK)).any()


def _as_written(known: Answers) -> Answers:
    """With classes as text, and without the guards of a CSV file, which a frame made of it keeps."""
    return replace(
        known, task_ids=unguarded(known.task_ids), _class_ids=unguarded(as_text(known._class_ids))
    )


def _scored(results: Table, row: Codes, truth: Table) -> Mask:
    """Which of the truth's tasks are scored. `row` is each one's row of the results, or BLANK."""
    if not (shared := row != BLANK).any():
        raise _nothing_to_score(results, truth)
    if n_missing := int((~shared).sum()):
        warn(f"{n_missing:,} of the {len(row):,} tasks with truth have no row in the labels")
    if "gold" not in results.names:
        return shared
    marks = pc.utf8_lower(as_text(results.trimmed(results.names.index("gold"))))
    given = np.append(pc.equal(marks, "true").fill_null(False).to_numpy(), False)[row]
    if (shared & ~given).any():
        return shared & ~given
    warn(
        f"{truth.origin.name}: every one of its tasks was given as gold, so these scores say nothing"
        " about the method. Hold some truth back"
    )
    return shared


def _nothing_to_score(results: Table, truth: Table) -> InputError:
    return truth.origin.error(f"has truth for none of the tasks to score in {results.origin.name}")


def _stated(results: Table, name: str) -> Floats | None:
    if name not in results.names:
        return None
    column = _number_column(results, results.names.index(name))
    if name == "confidence" and (bad := (column < 0) | (column > 1 + 1e-9)).any():
        raise results.origin.error("the confidence is not between 0 and 1", int(bad.argmax()))
    return column


def _check_classes(given: pa.Array, true: pa.Array, truth: Origin) -> None:
    strays = true.filter(positions(true, given, loosely=True) == BLANK)
    fractions = strays.filter(pc.match_substring_regex(strays, r"^-?\d*\.\d*[1-9]")).to_pylist()
    if 0 < len(strays) == len(true):
        warn(
            f"{truth.name}: shares no class with the labels: it has {listed(true.to_pylist(), 4)},"
            f" and they have {listed(given.to_pylist(), 4)}. Rename the answers' labels with --map"
        )
    elif len(fractions) > len(given):
        warn(
            f"{truth.name}: has {len(fractions):,} numbers that are no label, such as"
            f" {listed(fractions[:2])}, and each counts as a plain miss. To score how near the results"
            " are, give --kind number to both aggregate and evaluate"
        )


def _chances(table: Table, tasks: pa.Array, classes: pa.Array) -> Floats:
    """A column for each of the classes, and then for the table's others. One that it lacks ranks last."""
    row = positions(tasks, unguarded(table.column_at(0).combine_chunks()))
    if (row == BLANK).any():
        raise table.origin.error(f"no row for task {shown(tasks[int(row.argmin())].as_py())}")
    names = unguarded(
        pa.array(["task" if own == "task_" else own for own in table.names[1:]], pa.large_string())
    )
    classes = pa.concat_arrays([classes, names.filter(positions(names, classes) == BLANK).unique()])
    chances = np.full((len(tasks), len(classes)), -np.inf)
    for index, column in enumerate(positions(names, classes), 1):
        chances[:, column] = np.nan_to_num(_number_column(table, index)[row], nan=-np.inf)
    return chances


# From a table to one worker's answers.


def _as_one_worker(source: Any, options: Options) -> Answers:
    """The answers in a table that has no worker, or in a file for which `is_export` holds."""
    from .platforms.blocks import as_blocks

    if isinstance(source, Table):
        table, name = source.with_constants({"worker": source.origin.name}), source.origin.name
        parts, plan = parts_of(
            [File(table, lambda: table, ())], replace(options, worker_col="worker")
        )
    else:
        name, (parts, plan) = (
            name_of(source),
            parts_of(opened([source], options, PieceSize()), options),
        )
    answers = assemble(as_blocks(parts, Origin(name), options)[0], name, plan)[0]
    assert isinstance(answers, Answers)
    return answers


def is_export(source: Any) -> bool:
    """Whether a file is an export of marks that is no table. A stream cannot be looked into."""
    if not is_file(source) or is_stream(source):
        return False
    for document in documents([source]):
        if document.form:
            return False
        for pieces in contents(document, Options(), PieceSize()):
            platform = platform_of(next(pieces)(), Options())
            return platform is not None and platform.name in _EXPORTS
    return False


def _known_table(source: Any, role: str, kind: Kind | None) -> Table:
    if not (kind and kind.columns.are_marks and is_export(source)):
        table = load_task_table(source, role)
        if _DECIDED not in table.names:
            return table
        return table.take(
            np.flatnonzero(pc.not_equal(table.words(table.column("label")), "").to_numpy())
        )
    export = _as_one_worker(source, Options(kind=kind.name, tidy=False))
    return Table.of(Origin(export.account.source), export.to_arrow())


def _known(
    table: Table, kind: Kind, label_sep: str, beside: AnyAnswers | None = None
) -> Answers | None:
    """What a table says of each task, or None if nothing. Cells are read as in the answers `beside` it.

    Labels come as sets, which are empty for a blank. Comparisons come as a number for each item.
    """
    if isinstance(kind, HasClasses):
        cells = _label_cells(table, label_sep if kind.multi_label else None)
        cells = cells if beside is None else _as_answers_name_them(cells, beside)
        if not kind.multi_label:
            cells.require_one("task", "labels")
        return cells.read("labels")
    if kind.scalar_field == "value" or not kind.columns.has_task_column:
        return _number_cells(table, kind, beside).read("number")
    names = [STATED if name == "confidence" else name for name in table.names]
    table = replace(table, names=names).without(table.matching(WORKER))
    others = table.blanked(table.matching(kind.columns.fields))
    task = (table.flag_for(task_column(others)),)
    options = Options("long", kind.name, task, ignore_gold=True, tidy=False, repeats="last")
    if kind.columns.are_marks:
        return _as_one_worker(table, options)
    # A blank cell is an answer only in a table of results, and there only if the task was answered.
    if "n_answers" in table.names:
        n_answers = as_text(table.trimmed(table.names.index("n_answers")))
        answered = pc.not_equal(n_answers, "0").fill_null(True).to_numpy()
        return _as_one_worker(table.take(np.flatnonzero(answered)), options)
    known = _as_one_worker(table, options)
    return (
        known if _DECIDED in table.names else known._only(np.flatnonzero(known._crowd.values.sizes))
    )


class _Cells(NamedTuple):
    """A row for each task and label or number. A task without any has a row that is BLANK."""

    origin: Origin
    task: Coded
    value: Coded
    in_lists: bool = False  # whether the table's cells held lists

    def take(self, rows: Array) -> _Cells:
        task, value = (Coded(own.codes[rows], own.values) for own in (self.task, self.value))
        return self._replace(origin=self.origin.take(rows), task=task, value=value)

    def conflict(self) -> int | None:
        """The first row whose value is not its task's last one."""
        task, value = self.task.codes, self.value.codes
        filled, last = value != BLANK, np.full(len(self.task.values), BLANK, np.int32)
        last[task[filled]] = value[filled]
        differs = filled & (last[task] != value)
        return int(differs.argmax()) if differs.any() else None

    def require_one(self, owner: str, values: str) -> None:
        if (row := self.conflict()) is not None:
            name = shown(self.task.values[self.task.codes[row]].as_py())
            raise self.origin.error(f"{owner} {name} has several {values}, but needs one", row)

    def read(self, kind: str) -> Answers | None:
        if not len(self.task.codes):
            return None
        task, value = (take_or_null(own.values, own.codes) for own in (self.task, self.value))
        table = Table.of(self.origin, pa.table({"task": task, "label": value}))
        options = Options("long", kind, ("task",), label_col="label", exact_labels=True, tidy=False)
        if kind not in CLASS_KINDS:
            return _as_one_worker(table, options)
        classes = value.drop_null().unique()  # the reader needs one, even if every set is empty
        known = _as_one_worker(
            table, replace(options, classes=classes if len(classes) else ["none"])
        )
        return replace(known, _class_ids=classes)


def _label_cells(table: Table, label_sep: str | None) -> _Cells:
    task, label = id_codes(table, task_column(table)), table.trimmed(_label_column(table))
    if label_sep and (split := split_cells(label, label_sep)):
        label = split[0]
    if not is_list(label):
        return _Cells(table.origin, task, plain_codes(table, label, "label"))
    sizes = pc.list_value_length(label).fill_null(0).to_numpy()
    row = np.repeat(np.arange(len(sizes), dtype=np.int32), np.maximum(sizes, 1))
    flat, codes = plain_codes(table, pc.list_flatten(label), "label"), np.full(len(row), BLANK)
    codes[sizes[row] > 0] = flat.codes
    tasks = Coded(task.codes[row], task.values)
    return _Cells(table.origin.take(row), tasks, Coded(codes, flat.values), in_lists=True)


def _as_answers_name_them(cells: _Cells, answers: AnyAnswers) -> _Cells:
    """The cells with the user's renames, and without the rows of a gap marker that no worker gave."""
    label = cells.value
    if answers._renames and len(label.values):
        label = label.renamed(mapped(label.values, answers._renames))
    unused = positions(label.values, answers._class_ids, loosely=True) == BLANK
    gaps = np.append(unused & is_among(label.values, ["", *GAP_MARKERS]), False)[label.codes]
    return cells._replace(value=label).take(np.flatnonzero(~gaps))


def _number_cells(table: Table, kind: Kind, beside: AnyAnswers | None) -> _Cells:
    """The filled rows of task and number, or of item and score."""
    ids = _ids(table, kind)

    def expected() -> Floats:
        found = beside._total(_medians, ids.values) if beside else np.zeros(len(ids.values))
        return np.where(found == 0, np.nan, found)[ids.codes]

    if kind.columns.has_task_column:
        index, words = _label_column(table), ("task", "numbers")
        if beside is not None and beside._renames:
            renamed = mapped(table.words(index).combine_chunks(), beside._renames)
            table, index = (
                table.with_columns({table.names[index]: lambda: pa.chunked_array([renamed])}),
                len(table.names),
            )
        numbers = _number_column(table, index, expected)
    else:
        index, words = _item_columns(table)[1], ("item", "scores")
        numbers = _number_column(table, index)
    if np.isinf(numbers).any():
        raise table.bad_cell(index, np.isinf(numbers), "which is infinite")
    cells = _Cells(table.origin, ids, encode(pa.chunked_array([numbers]), "label"))
    cells.require_one(*words)
    return cells.take(np.flatnonzero(~np.isnan(numbers)))


def _medians(answers: Answers, tasks: pa.Array) -> Floats:
    """A middle answer of each of these tasks, and 0 for one that has none here."""
    crowd, value = answers._crowd, answers._crowd.values["value"]
    middle = value[np.lexsort((value, crowd.task))[crowd.task_start[:-1] + crowd.task_sizes // 2]]
    return np.append(middle, 0)[positions(tasks, answers._answered_ids)]


# Columns.


def load_task_table(source: Any, name: str) -> Table:
    """The table in a file, a frame, a pandas Series or a dict by task."""
    if isinstance(source, Table):
        return source
    if type(source).__module__.startswith("pandas") and not hasattr(source, "columns"):
        source = {"task": source.index, "label": source}
    elif isinstance(source, Mapping) and not any(
        isinstance(source.get(key), list | np.ndarray | pa.Array | pa.ChunkedArray)
        for key in ("task", "item")
    ):
        source = {"task": list(source), "label": list(source.values())}
    table = load_table(source, name)
    return _as_decisions(table) if name in ("gold", "truth") else table


def task_column(table: Table) -> int:
    if (index := table.find_task()) is None:
        raise table.missing("task column")
    return index


def question_column(table: Table) -> int | None:
    """The column `question`, if another column names the task."""
    found = [i for i, name in enumerate(table.names) if plain_name(name) == QUESTION]
    tasks = [name for name in TASK if not name.startswith(QUESTION)]
    return found[0] if len(found) == 1 and table.matching(tasks) else None


def _label_column(table: Table) -> int:
    index = table.find("label", [*LABEL, "agg_label"])
    if index is None:
        index = table.find("label", GOLD if table.matching(GOLD) else ["score"])
    if index is None:
        raise table.missing("label column", f". Call it label, or final. {_SEVERAL}")
    return index


def _item_columns(table: Table) -> tuple[int, int]:
    item, score = table.find("item", TASK), table.find("score", ["score", *LABEL])
    if item is None or score is None:
        raise table.missing("columns item and score")
    return item, score


def _ids(table: Table, kind: Kind) -> Coded:
    """The task of each row, or for comparisons its item."""
    if not kind.columns.has_task_column:
        return id_codes(table, _item_columns(table)[0], "item")
    others = table.without(table.matching(kind.columns.fields))
    return id_codes(others, task_column(others))


def id_codes(table: Table, index: int, role: str = "task") -> Coded:
    ids = plain_codes(table, table.trimmed(index), role)
    if (ids.codes == BLANK).any():
        raise table.origin.error(f"the {role} is blank", int(ids.codes.argmin()))
    return ids


def plain_codes(table: Table, column: pa.ChunkedArray, role: str) -> Coded:
    """A coded column, without the mark that guards a cell of a CSV file against spreadsheets."""
    coded = encode(column, f"{table.origin.name}: {role}")
    bare = unguarded(coded.values) if table.all_text else coded.values
    return coded if bare is coded.values else coded.renamed(bare)


def _number_column(
    table: Table, index: int, expected: Callable[[], Floats] | None = None
) -> Floats:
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
