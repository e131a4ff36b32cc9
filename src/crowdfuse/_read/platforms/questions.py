"""Responses into rows: outlining them, choosing the question, and accounting for every response."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any
from zlib import crc32

import numpy as np

from ..._base.errors import SeveralQuestions, listed, shown, warn
from ..._base.lazy import pa, pc
from ..._base.strings import as_text
from ..._base.types import Array, Mask
from ..._data.account import Origin
from ..._data.columns import BLANK, dictionary, first_rows
from ..._data.inputs import ITEM, PLACE, Inputs
from ..._data.names import COMMENTS, MEDIA, is_item_like, names_answers, plain_name, words_of
from ..._data.rows import Options, Rows
from ..._kinds import COLUMNS, DEFAULT_KIND, kind_named
from ..._kinds import Columns as Held
from ..context import by_prompts, context_keys
from .responses import Column, Keys, Outline, Part, Platform, Responses, bare, where
from .shapes import is_unread, parts_in, shapes_of
from .spans import spans_of
from .values import FLAG, FULLER, LABEL, SHAPE_KINDS, SIDE, SPANS, TICKS, WRITTEN, Cell, written

_CLASSES = {LABEL, FLAG, TICKS, SIDE}
_MOST_KEYS, _MOST_LABELS = 100_000, 50
_OWN_WORDS = 0.8  # of answers, that are all different, from which they are no classes
_MANY_BLANKS = 0.1  # of answers, above which a group of true and false is no radio group


def outline_of(responses: Responses, platform: Platform) -> Outline:
    live = _is_live(responses)
    kinds, labels, n_unique = {}, {}, Counter[str]()
    for question, column in responses.answers.items():
        counts = np.bincount(column.codes[live] + 1, minlength=len(column.cells) + 1)[1:]
        if counts.any():
            kinds[question] = Counter[str]()
            names = np.array(
                [cell.kind if _is_filled(cell) else "" for cell in column.cells], object
            )
            for name in dict.fromkeys(names[counts > 0]):
                kinds[question][name] = int(counts[names == name].sum())
            n_unique[question] = int(((counts == 1) & (names != "")).sum())
            labels[question] = {
                label for cell in column.cells[:_MOST_LABELS] for label in cell.items
            }
    varying, n_later = set(), 0
    if (platform.mixes_inputs or responses.slots) and live.any():
        task = dictionary(responses.task.filter(live)).codes
        first, n_later = first_rows(task)[task], len(task) - int(task.max()) - 1
        varying = {
            q
            for q, own in responses.answers.items()
            if (own.codes[live] != own.codes[live][first]).any()
        }
        varying |= {q for q, own in responses.gold.items() if own.where(_is_filled).any()}
    return Outline(
        kinds,
        labels,
        _counted(responses.dropped.filter(~live)),
        varying,
        responses.asked,
        set() if responses.only is None else set(pc.unique(responses.only).to_pylist()) - {""},
        responses.boxes,
        set(responses.slots),
        _keys(responses, live),
        parts_in(responses, live),
        set(responses.aliases.items()),
        n_unique,
        int(live.sum()),
        n_later,
        responses.all_asked,
        responses.is_settled,
    )


def total_outline(outlines: Iterable[Outline]) -> Outline:
    total = Outline({}, {}, Counter(), set(), set(), set(), {}, set(), Keys([]))
    n_keys = Counter[str | None]()
    for part in outlines:
        for question, kinds in part.kinds.items():
            total.kinds.setdefault(question, Counter()).update(kinds)
            total.labels.setdefault(question, set()).update(part.labels[question])
        total.dropped += part.dropped
        total.varying |= part.varying
        total.asked |= part.asked
        total.exclusive |= part.exclusive
        total.boxes |= part.boxes
        total.slots |= part.slots
        total.parts |= part.parts
        total.aliases |= part.aliases
        total.n_unique += part.n_unique
        total.n_rows += part.n_rows
        total.n_later += part.n_later
        total.all_asked |= part.all_asked
        total.is_settled |= part.is_settled
        for keys in filter(len, part.keys.parts):
            owner = keys["owner"][0].as_py()
            total.keys.parts.append(keys[: max(_MOST_KEYS - n_keys[owner], 0)])
            n_keys[owner] += len(keys)
    return total


def named_question(questions: Iterable[str], options: Options) -> str | None:
    """The one that the user chose, by its bare name or by its column's."""
    if (chosen := options.question or options.label_col) is None:
        return None
    for form in (chosen, bare(chosen), bare(chosen).rpartition(".")[0]):
        for question in sorted(questions, key=lambda question: question != form):
            if plain_name(question) == plain_name(form):
                return question
    return None


def asked_in(outline: Outline, platform: Platform) -> list[str]:
    """The questions that have answers."""
    kinds = outline.kinds
    questions = [q for q in kinds if set(kinds[q]) - {""}] or list(kinds)
    if not platform.mixes_inputs:
        return questions
    # What differs between a task's rows or has an answer's form, and else what is not named as an input.
    # A question on which all agree looks like an input, so its name has to tell.
    sure = outline.varying | (outline.asked if outline.all_asked or not outline.varying else set())
    named = [
        q
        for q in questions
        if names_answers(q) and not (outline.all_asked or _is_remark(q, outline, platform))
    ]
    if found := [
        q for q in questions if q in sure or (sure and q in named and platform.hides_questions)
    ]:
        return found
    return [q for q in questions if q.lower() not in MEDIA]


def _is_remark(question: str, outline: Outline, platform: Platform) -> bool:
    """Whether it is a comment box, where an export writes text as it writes classes."""
    if outline.kinds[question].keys() - {"", LABEL}:
        return False
    n_filled = outline.kinds[question].total() - outline.kinds[question][""]
    are_own_words = outline.n_unique[question] >= _OWN_WORDS * n_filled
    n_asked = outline.n_rows if platform.hides_questions else outline.kinds[question].total()
    is_telling = 2 * n_filled < n_asked or n_filled >= _MOST_LABELS
    return bool(COMMENTS.intersection(words_of(question)[-1:])) or (are_own_words and is_telling)


def choose_question(
    outline: Outline, platform: Platform, origin: Origin, options: Options
) -> tuple[str, list[str]]:
    """(the question, notes)"""
    kinds, questions = outline.kinds, asked_in(outline, platform)
    if (question := named_question(kinds, options)) is not None:
        questions = [question]
    elif kinds and (chosen := options.question or options.label_col) is not None:
        split = {part.question for part in outline.parts}
        if chosen not in split or not (
            questions := [q for q in kinds if q.startswith(f"{chosen}/")]
        ):
            raise origin.error(f"no question {chosen!r}. The questions are {listed(kinds, 30)}")
    if not questions:
        why = ", ".join(f"{n:,} {reason}" for reason, n in outline.dropped.items()) or "no question"
        raise origin.error(f"no answers in this {platform.title} export ({why})")
    everything = questions
    if options.kind != WRITTEN:
        questions = [q for q in questions if not _is_remark(q, outline, platform)] or questions
    # Text comes last, since beside anything else it is mostly a comment.
    readable = {*_CLASSES, *COLUMNS}
    marks = {SPANS, *SHAPE_KINDS}
    plain = readable - {WRITTEN, *marks}
    tiers = (_CLASSES, plain, plain | {SPANS}, readable - {WRITTEN}, readable)
    choices = (
        [q for q in questions if options.kind in kinds[q] and options.kind not in _CLASSES],
        [q for q in questions if q == platform.preferred_question and options.kind != WRITTEN],
        [q for q in questions if set(kinds[q]) - {""} == {options.kind}],
        [q for q in questions if options.kind == WRITTEN and set(kinds[q]) - {""} == {LABEL}],
        *([q for q in questions if set(kinds[q]) - {""} <= tier] for tier in tiers),
    )
    best = next(filter(None, choices), questions)
    if options.kind in marks and not choices[0]:
        raise origin.error(f"no {options.kind} among the answers to {listed(questions, 30)}")
    if len(best) > 1:
        readings = {"all of them": ["--question", "all"]} | {
            shown(q): ["--question", q] for q in questions[:30]
        }
        raise SeveralQuestions(
            f"{origin.name}: has several questions: {listed(questions, 30)}", readings
        )
    if strange := set(kinds[best[0]]) - {"", *_CLASSES, *COLUMNS}:
        cure = next((f" from this export. {FULLER[own]}" for own in strange if own in FULLER), "")
        raise origin.error(
            f"the answers to {shown(best[0])} are of the kind {listed(sorted(strange))}, which cannot be"
            f" aggregated{cure}. The questions are {listed(kinds, 30)}"
        )
    for kind in marks & kinds[best[0]].keys():
        if options.kind not in (None, kind):
            raise origin.error(f"the answers to {shown(best[0])} are {kind}: leave out --kind")
    if SIDE in kinds[best[0]] and options.kind is None:
        warn(
            f"{origin.name}: the answers to {shown(best[0])} compare two items, and are read as the"
            " classes left and right. To score the items, use `crowdfuse rank`; --kind label keeps"
            " the classes without this warning"
        )
    others = listed(q for q in everything if q != best[0])
    notes = [f"other questions, for --question: {others}"] * bool(others)
    if platform.hides_questions and not (
        options.question or options.label_col or outline.all_asked
    ):
        rest = [q for q in kinds if q not in everything and q.lower() not in MEDIA]
        if rest := [q for q in rest if not outline.n_unique[q] and not is_item_like(q)]:
            notes.append(
                f"all agree on {listed(rest)}, taken as inputs (--question reads one as answers)"
            )
    return best[0], notes


def rows_of(
    responses: Responses,
    platform: Platform,
    outline: Outline,
    name: str,
    shapes: Part | None,
    options: Options,
) -> Rows:
    n_rows, kinds = len(responses.task), outline.kinds[name]
    question = shapes.question if shapes else name
    column = responses.answers.get(question, Column(np.full(n_rows, BLANK, np.int32), []))
    live, absent = _is_live(responses), column.codes == BLANK
    other = np.zeros(n_rows, bool)
    if responses.only is not None:
        other = ~pc.is_in(responses.only, pa.array(["", question], responses.only.type)).to_numpy()
        other |= live & absent & (question in outline.exclusive)
    unanswered = live & ~other & absent & (not platform.absent_is_blank)
    left_out = responses.left_out + _counted(responses.dropped.filter(~live & ~other))
    left_out.update(
        {"about another question": int(other.sum()), "not answered": int(unanswered.sum())}
    )
    kept = live & ~other & ~unanswered
    gold, is_text = (
        responses.gold.get(question),
        options.kind == WRITTEN or (options.kind is None and WRITTEN in kinds),
    )
    control = responses.controls.get((question, shapes.kind if shapes else ""))
    extras: dict[str, Any] = {}
    if SPANS in kinds:
        responses, fields, extras, unit = spans_of(responses, column, gold, kept, platform)
        control = control and control._replace(unit=unit)
    elif shapes:
        # What was drawn with a tool that is not read does not say that nothing is there.
        unread = kept & column.where(lambda cell: is_unread(cell, shapes))
        if unread.any():
            left_out.update({"drawn with a tool that is not read": int(unread.sum())})
            kept = kept & ~unread
        fields, extras = shapes_of(responses, column, gold, shapes, kept)
    else:
        fields = {"label": _lists(column, is_text)}
        extras = {} if gold is None else {"gold": _lists(gold, is_text)}
    task, worker = responses.ids
    task = listed(options.task_col) or task
    ticks = TICKS in kinds and kinds[""] > _MANY_BLANKS * kinds.total() * (
        question != platform.preferred_question
    )
    rows = Rows(
        responses.origin,
        responses.task,
        responses.worker,
        fields,
        f"{platform.title} export, question {name!r}",
        f"task: {task}; worker: {worker}; label: {shown(name)}",
        kind=next((kind for kind in kinds if kind in COLUMNS and kind not in _CLASSES), None),
        extras=extras,
        time=responses.time,
        notes=responses.notes,
        left_out=left_out,
        may_be_single=options.multi_label is False or not ticks,
    )
    if control and control.example[0]["value"].keys() & {"choices", "taxonomy"}:
        rows.kind = rows.kind or DEFAULT_KIND  # and so no order, whatever its lists look like
    if responses.seconds is not None:
        rows.extras["seconds"] = pa.chunked_array([responses.seconds])
    if responses.text is not None:
        rows.extras["text"] = responses.text
    if options.kind and not COLUMNS[options.kind].has_task_column:
        rows, chosen = _with_items(
            rows,
            responses,
            kept,
            COLUMNS[options.kind],
            bool(options.task_col) and options.by_prompt,
        )
        # A pair is posted again as the first task that showed it, with each item in its own field.
        first = first_rows(dictionary(rows.task).codes) if len(chosen) else chosen
        columns = _kept(responses, platform, outline, question)
        columns |= {ITEM.format(name): as_text(own.cells) for name, own in responses.shown.items()}
        post = dictionary(responses.task.take(chosen)).codes if len(chosen) else chosen
        own = np.flatnonzero(np.isin(post, post[first]))
        columns = {name: column.take(chosen[own]) for name, column in columns.items()}
        rows.inputs = _inputs(rows.take(own), columns, responses, platform, options)
        return rows
    if options.keep:
        columns = _kept(responses, platform, outline, question)
        rows.inputs = _inputs(rows, columns, responses, platform, options)
    if control and responses.places is not None:
        rows.inputs += Inputs().of_rows(rows.task, {PLACE: responses.places}, ())
    rows.inputs = replace(rows.inputs, control=control)
    return rows if kept.all() else rows.take(np.flatnonzero(kept))


def _kept(
    responses: Responses, platform: Platform, outline: Outline, question: str
) -> dict[str, pa.ChunkedArray]:
    """Where inputs and answers stand side by side, no answer may go back to the workers."""
    answers = {question, *outline.varying, *outline.asked} if platform.mixes_inputs else ()
    return {name: own for name, own in responses.kept.items() if name not in answers}


def _inputs(
    rows: Rows,
    columns: dict[str, pa.ChunkedArray],
    responses: Responses,
    platform: Platform,
    options: Options,
) -> Inputs:
    inputs = Inputs(
        options.keep,
        answers=frozenset(name for name in columns if re.fullmatch(platform.work, name)),
        items={name: own.name for name, own in responses.shown.items()},
    )
    mixed = platform.open_fields or (platform.mixes_inputs and not responses.all_asked)
    return inputs.of_rows(rows.task, columns, responses.offered, rows.worker if mixed else None)


def _with_items(
    rows: Rows, responses: Responses, kept: Mask, kind: Held, by_prompt: bool
) -> tuple[Rows, Array]:
    """For a kind whose answer is one choice among the task's inputs, which also name the task.

    The second value is each row's place among the responses.
    """
    if kept.any() and kind.fields.keys() - {"label"} - responses.shown.keys():
        raise rows.origin.error(f"this export cannot be read as {kind.name} answers: use a table")
    sizes = pc.list_value_length(rows.fields["label"]).to_numpy()
    if (several := kept & (sizes > 1)).any():
        raise rows.origin.error("this answer has several choices, not one", several.argmax())
    blank = Counter({"not answered": int((kept & (sizes == 0)).sum())})
    items = {name: own.cells for name, own in responses.shown.items()}
    fields = {name: items.get(name, rows.task) for name in kind.fields} | rows.fields
    rows = replace(rows, fields=fields, extras={}, left_out=rows.left_out + blank, kind=kind.name)
    rows = rows.take(chosen := np.flatnonzero(kept & (sizes == 1)))
    fields = rows.fields | {"label": pc.list_flatten(rows.fields["label"])}
    numbers = context_keys(rows.origin.name, [rows.task], [rows.task, rows.worker])
    rows = replace(rows, fields=fields, numbers=numbers)
    if by_prompt and len(chosen):
        return by_prompts(rows, rows.task), chosen
    return replace(rows, task=kind_named(kind.name).task_names(fields, False)), chosen


def _is_live(responses: Responses) -> Mask:
    return pc.equal(responses.dropped, "").to_numpy()


def _is_filled(cell: Cell) -> bool:
    return bool(cell.items) or cell.kind not in (*_CLASSES, "number", WRITTEN)


def _lists(column: Column, is_text: bool) -> pa.ChunkedArray:
    cells = column.cells
    if is_text:
        cells = [written(cell.raw_text or list(cell.items)) for cell in cells]
    lists = pa.array([*(cell.items for cell in cells), ()], pa.large_list(pa.large_string()))
    return pa.chunked_array([lists.take(column.codes % len(lists))])


def _counted(values: pa.ChunkedArray) -> Counter[str]:
    return Counter(
        {entry["values"]: entry["counts"] for entry in pc.value_counts(values).to_pylist()}
    )


def _keys(responses: Responses, live: Mask) -> Keys:
    if responses.item is None:
        return Keys([])
    if responses.reposted is not None:  # its id is settled, and a worker may answer it again
        live = live & ~responses.reposted
    rows, nothing = np.flatnonzero(live)[:_MOST_KEYS], np.zeros(len(live), bool)
    mark = owner = where(nothing, "", responses.owner or "")
    if responses.owner and responses.time is not None:  # without a time, no row is another's copy
        time = np.nan_to_num(responses.time, nan=crc32(responses.owner.encode()))
        for codes, cells in islice(responses.answers.values(), 5):
            time = time + np.array([*(crc32(repr(own).encode()) for own in cells), 0])[codes]
        mark = as_text(pa.chunked_array([time]))
    columns = {
        "owner": owner,
        "task": responses.task,
        "item": responses.item,
        "worker": responses.worker,
    }
    columns |= {"question": responses.only or where(nothing, ""), "mark": mark}
    return Keys([pa.table({name: as_text(own) for name, own in columns.items()}).take(rows)])
