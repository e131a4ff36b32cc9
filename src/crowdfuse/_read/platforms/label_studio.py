"""Label Studio's JSON and target storage, and its flat JSON-MIN and CSV."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import warn
from ..._base.groups import offsets, take_groups
from ..._base.lazy import pa, pc
from ..._data.cells import as_word, numbers_in, parse_json
from ..._data.columns import BLANK
from ..._data.inputs import ORIGINAL, Control, mostly, text_column
from ..._data.names import MEDIA, is_item_like
from ..._data.rows import Options
from ..._data.spelling import mapped
from ..._files.objects import Objects, holds, inner, opened, side_by_side, texts
from ..._files.table import Table
from .responses import (
    Change,
    Column,
    Outline,
    Platform,
    Record,
    Responses,
    columns_of,
    forms_in,
    gold_in,
    has,
    ids,
    joined,
    lists_of,
    parsed,
    spelling,
    where,
    with_inputs,
)
from .values import (
    CRLF,
    DRAWING,
    DRAWN,
    LABEL,
    PER_ITEM,
    POINTS,
    SIDE,
    SPANS,
    UTF16,
    Cell,
    labels,
    marked,
    moments,
    objects,
    of_label_studio,
    shape_of,
    size_in,
    where_true,
    written,
)

_TIMES = ("created_at", "updated_at", "lead_time")
_BOOKKEEPING = {"id", "annotator", "annotation_id", *_TIMES, "agreement", ORIGINAL}
_CLASHING = "_data_"  # in CSV, before the name of an input that a question has too
_UPLOAD = r"^(?:.*/)?upload/\d+/[0-9a-f]{8}-"  # before the name of an uploaded file
_IMAGES = r'(?i)^\[\s*"[^"]*(\.(jpe?g|png|gif|bmp|webp|tiff?)\b|:\\?/)[^"]*",\s*"'
_JSON = re.compile(r'\[\s*[\[{"\]]|\{\s*"')
_MANY_TRUTHS = (
    "some tasks have several annotations marked as ground truth, as imported ones are,"
    " so these count only as answers"
)
_SIZE = ("original_width", "original_height")  # of the image, beside a region
_ENTRY = ("from_name", "to_name", "type", "value", "item_index", *_SIZE, "image_rotation")
_FLAGS = ("was_cancelled", "skipped", "ground_truth")
CLASS_FIELDS = {
    "choices": LABEL,
    "taxonomy": LABEL,
    "rating": LABEL,
    "selected": SIDE,
    "number": "number",
}
_UNREAD = {  # by a field of the value
    "instant": "spans of a time series",
    "timeserieslabels": "spans of a time series",
    "sequence": "boxes in a video",
    "ranges": "spans of a video",
    "datetime": "dates and times",
    "imageDataURL": "bitmasks",
    "startOffset": "spans of audio, HTML or dialogue",
    "channel": "spans of audio, HTML or dialogue",
}
_UNITS = (POINTS, UTF16, CRLF)  # they differ between versions; the quotes tell
_Controls = dict[tuple[str, str], Control]


class _Form(NamedTuple):
    """What an annotation says about its task, or about one of the task's items."""

    answers: Mapping[str, Cell]
    only: str = ""
    part: str = ""


def _full(table: Table, options: Options) -> Responses:
    tasks: Table
    marks: Table
    if _is_stored(table):  # a file per annotation, with its task inside
        tasks, marks, task = inner(table, "task"), table, np.arange(table.n_rows)
    else:
        name = "annotations" if "annotations" in table.names else "completions"
        tasks, (marks, task) = table, opened(table, name)
    own_id, data, controls = ids(tasks, "id"), inner(tasks, "data"), _Controls()
    user, users = forms_in(marks, ["completed_by"], lambda own: _names(own.get("completed_by")))
    entries, owner = opened(marks, "result")
    codes, said = forms_in(entries, _ENTRY, partial(_said, controls=controls))
    result, lists = lists_of(codes, np.searchsorted(owner, np.arange(marks.n_rows + 1)))
    results = [_forms([said[i] for i in own]) for own in lists]
    # Pairwise names itself as its object, but a prediction must name one, as a rule called like its field.
    for entry in (
        own.example[0] for own in controls.values() if "selected" in own.example[0]["value"]
    ):
        if entry.get("to_name") == entry["from_name"]:
            entry["to_name"] = next((name for name in data.names if name not in _BOOKKEEPING), "")
    flag = {name: where_true(texts(marks, name)).to_numpy() for name in _FLAGS}
    many_truths = np.bincount(task[flag["ground_truth"]], minlength=tasks.n_rows) > 1
    dropped = where(pc.equal(texts(marks, "last_action"), "rejected"), "rejected")
    dropped = where(flag["was_cancelled"] | flag["skipped"], "cancelled", dropped)

    # A row for each form of an annotation's result.
    forms = [form for own in results for form in own]
    start, form = take_groups(offsets(np.array(list(map(len, results)), np.int64)), result)
    mark = np.repeat(np.arange(len(result)), np.diff(start))
    row, part = task[mark], text_column(own.part for own in forms).take(form)
    answers = _with_regions_joined(columns_of(form, [own.answers for own in forms]), controls)
    found = Responses(
        tasks.origin.take(row),
        own_id.take(row),
        text_column(name for name, _ in users).take(user[mark]),
        answers,
        dropped.take(mark),
        gold_in(answers, flag["ground_truth"][mark] & ~many_truths[row]),
        time=_moments(marks)[mark],
        seconds=numbers_in(texts(marks, "lead_time"))[mark],
        only=text_column(own.only for own in forms).take(form),
        item=_items(data, data.names).take(row) if table.owner else None,
        ids=("'id'", "'completed_by'"),
        notes=[_MANY_TRUTHS] * bool(many_truths.any()),
        left_out=+Counter({"not answered": tasks.n_rows - len(np.unique(task))}),
        aliases={number: name for name, number in users if name != number},
        controls=controls,
        places=joined([own_id.take(row), part], "") if options.task_col else None,
    )
    named = replace(tasks, names=[name * (name == "id") for name in tasks.names])
    inputs, own = side_by_side(named, data).take(row), {"", "id"} - {*data.names}
    found = _with_data(found, inputs, options, table.owner, *own)
    item = found.item and where(pc.equal(found.item, ""), "", joined([found.item, part], ""))
    return replace(found, task=joined([found.task, part], ""), item=item)


def _said(entry: Record, controls: _Controls) -> tuple[str, str, Cell] | None:
    """(the question, the item if the task has several, the cell). It adds to the `controls`."""
    if "from_name" not in entry or not (cell := _cell(entry.get("value"), entry)):
        return None
    question, index = as_word(entry["from_name"]), as_word(entry.get("item_index"))
    if (key := (question, cell.shapes[0].kind if cell.shapes else "")) not in controls:
        controls[key] = Control([dict(entry)], {})
    controls[key].values.update(_spellings(entry["value"], cell))
    return question, index and f"/{index}", cell


def _forms(said: list[tuple[str, str, Cell] | None]) -> list[_Form]:
    cells = dict[tuple[str, str], Cell]()
    for question, part, cell in filter(None, said):
        cells[question, part] = _added(cells.get((question, part)), cell)
    answers = {question: cell for (question, part), cell in cells.items() if not part}
    items = [
        _Form({question: cell}, question, part) for (question, part), cell in cells.items() if part
    ]
    return [_Form(answers), *items] if answers or not items else items


def _spellings(value: Record, cell: Cell) -> Iterable[tuple[str, Any]]:
    """Each label of an entry, with the value that stands for it."""
    for name, own in value.items():
        if isinstance(own, list) and name.endswith(("labels", "choices", "taxonomy")):
            if cell.shapes:
                yield cell.shapes[0].label, own
            else:
                yield from (("".join(labels([item]).items), item) for item in own)


def _added(before: Cell | None, cell: Cell) -> Cell:
    """Each mark is an entry of its own."""
    if before and before.shapes:
        return cell._replace(shapes=before.shapes + cell.shapes, size=cell.size or before.size)
    return cell._replace(marks=before.marks + cell.marks) if before and before.marks else cell


def _with_regions_joined(answers: dict[str, Column], controls: _Controls) -> dict[str, Column]:
    """A tool without labels, such as Rectangle, leaves them to another control, which repeats its regions."""
    drawn = {
        question: any(shape.label for cell in column.cells for shape in cell.shapes)
        for question, column in answers.items()
        if any(cell.shapes for cell in column.cells)
    }
    found = dict(answers)
    for tool, question in product(drawn, drawn):
        if drawn[tool] or not drawn[question]:
            continue
        bare, labelled = answers[tool], found[question]
        pairs, codes = np.unique([bare.codes, labelled.codes], axis=1, return_inverse=True)
        ours, theirs = ([*own.cells, Cell(DRAWN)] for own in (bare, labelled))
        cells, n_shared = [], 0
        for one, other in ((ours[i], theirs[j]) for i, j in pairs.T.tolist()):
            places = {shape._replace(label="") for shape in other.shapes}
            rest = tuple(shape for shape in one.shapes if shape not in places)
            cells.append(Cell(DRAWN, shapes=other.shapes + rest, size=other.size or one.size))
            n_shared += len(one.shapes) - len(rest)
        if n_shared:
            found.pop(tool, None)
            is_blank = (pairs == BLANK).all(axis=0)[codes]
            found[question] = Column(np.where(is_blank, BLANK, codes), cells)
            for kind in (kind for name, kind in [*controls] if name == tool):
                if own := controls.get((question, kind)):
                    own.example.insert(0, controls[tool, kind].example[0])
    return found


def _cell(value: Any, entry: Record) -> Cell | None:
    """A choice that belongs to a region is of the region's kind."""
    if not isinstance(value, dict):
        return None
    for name in value.keys() & _UNREAD:
        return Cell(_UNREAD[name])
    if (shape := shape_of(value)) == DRAWING:
        region = of_label_studio(value, entry.get("image_rotation"))
        return Cell(DRAWN, shapes=(region,), size=size_in(entry, *_SIZE))
    if shape == SPANS and "." in as_word(value.get("start")):
        return Cell(_UNREAD["channel"])
    if shape == SPANS and (
        isinstance(value.get("text"), list) or value.keys() & {"rating", "number"}
    ):
        return Cell("notes on spans")
    if shape:
        return marked(shape, value)
    for name, kind in CLASS_FIELDS.items():
        if name in value:
            return labels(value[name] if isinstance(value[name], list) else [value[name]], kind)
    if "text" in value:
        return written(value["text"])
    return Cell(as_word(entry["type"])) if value and entry.get("type") else None


def _flat(table: Table, options: Options) -> Responses:
    """Inputs and answers stand side by side."""
    task, names = (
        ids(table, "id"),
        [name for name in table.names if name and name not in _BOOKKEEPING],
    )
    clashing = {name.removeprefix(_CLASHING) for name in names if name.startswith(_CLASHING)}
    in_order = _between(table, "id", "annotator") if isinstance(table, Objects) else set()
    asked = clashing | in_order
    wanted = options.question or options.label_col
    answers = {}
    for name in (name for name in names if not name.startswith(_CLASHING)):
        if name in asked or not in_order or wanted or options.kind == "pairs":
            codes, fields = parsed(table.origin, texts(table, name), _flat_field)
            is_read = np.array([cell is not None for cell, _ in fields], bool)
            answers[name] = Column(
                np.where(is_read[codes], codes, BLANK), [cell or Cell(LABEL) for cell, _ in fields]
            )
            asked |= {name} if any(is_asked for _, is_asked in fields) else set()
    if not isinstance(table, Objects) and not options.task_col:
        _require_own_ids(table, [name for name in names if name not in asked])
    user, users = parsed(table.origin, texts(table, "annotator"), lambda own: _names(_decoded(own)))
    worker = text_column(name for name, _ in users).take(user)
    data = [name for name in names if in_order and name not in asked]
    item = _items(table, [name for name in MEDIA if name in names] or data) if table.owner else None
    found = Responses(
        table.origin,
        task,
        worker,
        _with_regions_joined(_without_unshown(answers, table, bool(wanted)), {}),
        where(pc.equal(pc.utf8_trim_whitespace(worker), ""), "not answered"),
        time=_moments(table),
        seconds=numbers_in(texts(table, "lead_time")),
        item=item and pc.if_else(pc.equal(item, ""), task, item),
        aliases={number: name for name, number in users if name != number},
        asked=asked,
        all_asked=bool(in_order),
        ids=("'id'", "'annotator'"),
    )
    return _with_data(found, table, options, table.owner, *_BOOKKEEPING)


def _between(table: Objects, first: str, last: str) -> set[str]:
    """JSON-MIN has the task's data, then its id, then the answers, and then the annotator.

    Where the data starts with an id of its own, the order says nothing.
    """
    if last not in table.names or table.names[0] == first:
        return set()
    low, high = (table.place_at(table.names.index(name)) for name in (first, last))
    own = (i for i, name in enumerate(table.names) if name not in _BOOKKEEPING)
    return {
        table.names[i]
        for i in own
        if ((low < table.place_at(i)) & (table.place_at(i) < high)).any()
    }


def _flat_field(text: str) -> tuple[Cell | None, bool]:
    """(the cell, whether it is surely an answer). A list is one path of nested choices, or lines of text."""
    if isinstance(value := _decoded(text), dict):
        return (cell := _cell(value, value)), cell is not None
    if not isinstance(value, list):
        return labels([value]), False
    if not all(isinstance(item, str) for item in value):
        first = _cell(value[0], value[0])
        if first and first.kind == DRAWN:
            regions = (of_label_studio(own, None) for own in objects(value))
            return first._replace(shapes=tuple(regions)), True
        if first and first.kind == SPANS:
            return marked(SPANS, value), True
        is_class = first and first.kind in CLASS_FIELDS.values()
        return Cell(PER_ITEM) if is_class and len(value) > 1 else first, first is not None
    return labels([value])._replace(raw_text="".join(written(value).items)), False


def _without_unshown(answers: dict[str, Column], table: Table, is_named: bool) -> dict[str, Column]:
    """A flat export does not say which image a region is on, nor which region or image a choice is for."""
    has_images = {
        name for name in {*table.names} - _BOOKKEEPING if mostly(texts(table, name)[:50], _IMAGES)
    }
    kinds = {cell.kind for column in answers.values() for cell in column.cells}
    if not has_images and not kinds & {DRAWN, SPANS}:
        return answers

    # A choice for an annotation's only region is written as one for the whole task is.
    n_marks = [
        np.array([*(len(c.marks + c.shapes) for c in own.cells), 0])[own.codes]
        for own in answers.values()
    ]
    n_regions = np.max(n_marks, axis=0, initial=0)
    found = dict[str, Column]()
    for name, column in answers.items():
        counts = n_regions[column.where(lambda cell: cell.items)]
        is_unsure = not is_named and bool((counts == 1).all())
        cells = [
            Cell(PER_ITEM)
            if own.raw_text or (has_images and own.shapes) or (is_unsure and own.items)
            else own
            for own in column.cells
        ]
        found |= {} if name in has_images else {name: Column(column.codes, cells)}
    return found


def _require_own_ids(table: Table, names: list[str]) -> None:
    """In CSV, a field `id` of the tasks' data takes the place of theirs, and may not tell them apart."""
    shown = [table.names.index(name) for name in names if name in MEDIA or is_item_like(name)]
    task = table.names.index("id") if table.n_rows else 0
    n_tasks = table.codes([task]).max(initial=0) if shown else 0
    if shown and all(table.codes([task, i]).max(initial=0) > n_tasks for i in shown):
        raise table.origin.error(
            f"rows with one 'id' differ in {table.listed(shown)}, so the tasks' data has an id of its"
            " own, which hides Label Studio's. Export the project as JSON, or give --task-col"
        )


def _decoded(value: str) -> Any:
    if _JSON.match(value):
        try:
            return parse_json(value)
        except ValueError:
            pass
    return value


def _names(user: Any) -> tuple[str, str]:
    """(a user's name, their number)"""
    if not isinstance(user, dict):
        return as_word(user), as_word(user)
    return as_word(user.get("email") or user["id"]), as_word(user.get("id"))


def _moments(table: Table) -> Any:
    time = moments(texts(table, "updated_at"))
    return (
        np.where(np.isnan(time), moments(texts(table, "created_at")), time)
        if np.isnan(time).any()
        else time
    )


def _items(data: Table, names: Iterable[str]) -> pa.ChunkedArray:
    """What was shown, without what differs between projects: upload prefixes and signed addresses."""
    signed = r"(?i)^(https?://\S+?)\?\S*(signature|sig)=\S*$"
    own = (texts(data, name) for name in sorted({*names} - {ORIGINAL}) or ["\0"])
    bare = (pc.replace_substring_regex(column, _UPLOAD, "") for column in own)
    return joined([pc.replace_substring_regex(column, signed, r"\1") for column in bare])


def _with_data(
    found: Responses, data: Table, options: Options, owner: str | None, *own: str
) -> Responses:
    found = with_inputs(found, data, options, *own)
    if owner and options.task_col:
        found.task = found.item = pc.replace_substring_regex(found.task, _UPLOAD, "")
    return found


def _match_files(outline: Outline, options: Options) -> Change | None:
    """Each install numbers its own users and tasks, and each project its own tasks."""
    keys = outline.keys
    ids_clash = keys.n("task", "item") > min(keys.n("task"), keys.n("item"))
    by_item = ids_clash and keys.n("owner", "item") == keys.n("owner", "task")
    # One person's files hold different tasks, or copies of the same annotations.
    by_file = False
    if keys.n("owner") == keys.n("owner", "worker") < keys.n_rows:
        work = ("item" if by_item else "task", "worker", "question")
        n_again = keys.n("owner", *work) - keys.n(*work)
        n_copies = keys.n("owner", *work, "mark") - keys.n(*work, "mark")
        by_file = n_again - n_copies > 0.1 * n_copies
    # One install names a user by their number in some files, and by their address in others.
    aliases = dict(outline.aliases)
    aliases = {} if by_item or len(aliases) < len(outline.aliases) else aliases
    is_changed = by_item or by_file or (aliases and keys.n("owner") > 1)
    return (
        partial(_matched, by_item=by_item, by_file=by_file, aliases=aliases) if is_changed else None
    )


def _matched(
    responses: Responses, by_item: bool, by_file: bool, aliases: dict[str, str]
) -> Responses:
    if aliases and not responses.aliases:
        responses = replace(responses, worker=mapped(responses.worker, aliases))
    if by_item and responses.item is not None:
        note = "the files number their tasks differently, so tasks are matched by their data"
        responses = responses.noted(
            note, task=responses.item, ids=("its data", responses.ids[1]), controls={}
        )
    if by_file:
        if responses.reposted is not None and responses.reposted.any():
            warn(
                f"{responses.origin.name}: each file is a worker here, so one who answers a reposted"
                " task in another file counts twice. Give one export for each person"
            )
        note = "each file has one user and their ids clash, as on separate installs, so each file is a worker"
        worker = text_column([responses.owner or ""] * len(responses.worker))
        ids = responses.ids[0], "the name of the file"
        responses = responses.noted(note, worker=worker, gold={}, ids=ids)
    return responses


def _is_stored(table: Table) -> bool:
    return {"result", "task", "completed_by"} <= set(table.names)


def _is_full(table: Table, several: bool) -> bool:
    held = "task" if _is_stored(table) else "data"
    has_work = held == "task" or {"annotations", "completions"} & set(table.names)
    return bool(has_work) and isinstance(table, Objects) and holds(table, held, "{")


FULL = Platform(
    "labelstudio-json",
    "Label Studio JSON",
    _is_full,
    _full,
    (_match_files,),
    units=_UNITS,
    file_depth=_is_stored,
)
FLAT = Platform(
    "labelstudio-min",
    "Label Studio flat",
    has("id", "annotator", "annotation_id"),
    _flat,
    (_match_files,),
    units=_UNITS,
    mixes_inputs=True,
    hides_questions=True,
    spell=spelling(*_BOOKKEEPING, *MEDIA),
)
