"""What a form's columns are can only be told over the whole file: checkboxes, and numbered items."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ..._base.errors import listed
from ..._base.lazy import pa, pc
from ..._data.blocks import joined_column
from ..._data.columns import BLANK
from ..._data.rows import Options
from .questions import named_question
from .responses import Change, Column, Outline, Responses, where
from .values import FLAG, SHAPE_KINDS, SPANS, TICKS, WRITTEN, Cell, is_true

CHECKBOXES = "checkboxes"  # the question of boxes that each have a name of their own
_MANY_AGREEMENTS = 100  # rows that all equal their task's first, from which a field is no answer


def numbered(name: str) -> tuple[str, str] | None:
    """(stem, number) of a name such as photo3 or q3_label."""
    found = re.fullmatch(r"(.*?)[_\-. ]?(\d+)(\D*)", name, re.DOTALL)
    return found and ((found[1] + found[3]).strip("_-. ") or "answer", found[2])


def merge_boxes(outline: Outline, options: Options) -> Change | None:
    """Columns that hold only true and false, one per option, become their question."""
    flags = {
        name: box
        for name, box in outline.boxes.items()
        if set(outline.kinds.get(name, ())) - {""} == {FLAG}
    }
    chosen = named_question(outline.kinds, options)
    own = [name for name, (question, option) in flags.items() if option == name]
    if chosen in own or (len(own) == 1 and not all(map(is_true, outline.labels[own[0]]))):
        flags = {
            name: box for name, box in flags.items() if name not in own
        }  # a yes-or-no question
    questions = [question for question, _ in flags.values()]
    lone = [name for name, (question, _) in flags.items() if questions.count(question) == 1]
    if len({flags[name][1] for name in lone}) == len(lone):  # buttons that are named one by one
        flags |= {name: (CHECKBOXES, flags[name][1]) for name in lone if len(lone) > 1}
    groups: dict[str, dict[str, str]] = {}
    for name, (question, option) in flags.items():
        if question == CHECKBOXES and (slot := numbered(option)) and slot[1] in outline.slots:
            question, option = question + slot[1], slot[0]
        groups.setdefault(question, {})[name] = option
    return partial(_merged, groups=groups) if groups else None


def pool_slots(outline: Outline, options: Options) -> Change | None:
    """Numbered questions about numbered inputs are one question, asked of several items."""
    if len(outline.slots) < 2 or named_question(outline.kinds, options):
        return None
    stems: dict[str, dict[str, str]] = {}
    for question in outline.kinds:
        if (slot := numbered(question)) and slot[1] in outline.slots:
            stems.setdefault(slot[0], {})[slot[1]] = question

    def alike(questions: Mapping[str, str]) -> bool:
        labels = [outline.labels[question] for question in questions.values()]
        shared = len(set().union(*labels)) < sum(map(len, labels))
        # A form's hidden fields send its inputs back, so no two workers ever differ in them.
        is_echo = outline.varying and outline.varying.isdisjoint(questions.values())
        if len(labels) < 2 or (is_echo and outline.n_later >= _MANY_AGREEMENTS):
            return False
        return shared or options.kind in (WRITTEN, SPANS, *SHAPE_KINDS)

    stems = {stem: questions for stem, questions in stems.items() if alike(questions)}
    pooled = [question for questions in stems.values() for question in questions.values()]
    notes = [
        f"{listed(pooled)} are read as one question about several items (--question takes one alone)"
    ]
    if others := listed(question for question in outline.kinds if question not in pooled):
        notes.append(f"other questions, for --question: {others}")
    return partial(_pooled, stems=stems, notes=notes) if stems else None


def _merged(responses: Responses, groups: dict[str, dict[str, str]]) -> Responses:
    def merged(columns: dict[str, Column]) -> dict[str, Column]:
        columns = dict(columns)
        for question, options in groups.items():
            if own := {
                option: columns.pop(name) for name, option in options.items() if name in columns
            }:
                columns[question] = _ticks(own)
        return columns

    return replace(responses, answers=merged(responses.answers), gold=merged(responses.gold))


def _ticks(options: dict[str, Column]) -> Column:
    ticked = np.column_stack(
        [own.where(lambda cell: any(map(is_true, cell.items))) for own in options.values()]
    )
    packed = np.ascontiguousarray(np.packbits(ticked, axis=1))
    _, first, codes = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    names = np.array(list(options), object)
    return Column(codes.astype(np.int32), [Cell(TICKS, tuple(names[ticked[row]])) for row in first])


def _pooled(responses: Responses, stems: dict[str, dict[str, str]], notes: list[str]) -> Responses:
    numbers = sorted(
        {n for questions in stems.values() for n in questions} & set(responses.slots), key=int
    )
    if not numbers:
        return responses
    n_rows = len(responses.task)
    row, slot = np.divmod(np.arange(n_rows * len(numbers)), len(numbers))
    place = slot * n_rows + row  # in the slots' columns, one after the other

    def stacked(part: int) -> pa.ChunkedArray | None:
        columns = [responses.slots[n][part] for n in numbers]
        if any(column is None for column in columns):
            return None
        return joined_column([column.combine_chunks() for column in columns]).take(place)

    answers, nothing = {}, Column(np.full(n_rows, BLANK, np.int32), [])
    for stem, questions in stems.items():
        codes, cells = [], list[Cell]()
        for own in (responses.answers.get(questions.get(n, ""), nothing) for n in numbers):
            codes.append(np.where(own.codes == BLANK, BLANK, own.codes + len(cells)))
            cells += own.cells
        answers[stem] = Column(np.concatenate(codes)[place], cells)
    task, dropped = stacked(0), responses.dropped.take(row)
    return responses.noted(
        *notes,
        origin=responses.origin.take(row),
        task=task,
        worker=responses.worker.take(row),
        answers=answers,
        dropped=where(pc.equal(task, ""), "without an item", dropped),
        text=stacked(1),
        time=None if responses.time is None else responses.time[row],
        seconds=None if responses.seconds is None else responses.seconds[row] / len(numbers),
        slots={},
        kept={name: column.take(row) for name, column in responses.kept.items()},
        inputs={},
        image={},
        ids=("each numbered input", responses.ids[1]),
    )


def split_tasks(outline: Outline, options: Options) -> Change | None:
    """Where one id stands for several items, each item is a task."""
    keys, work = outline.keys, ("task", "question", "worker")
    is_finer = keys.n("task", "item") > keys.n("task")
    return by_item if is_finer and keys.n(*work, "item") > keys.n(*work) else None


def by_item(responses: Responses) -> Responses:
    if responses.item is None:
        return responses
    note = (
        "one id stands for several items, so each item is a task (--task-col names another field)"
    )
    return responses.noted(note, task=responses.item, ids=("the item", responses.ids[1]))
