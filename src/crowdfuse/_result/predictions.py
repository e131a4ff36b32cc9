"""Results as Label Studio's predictions, for the tasks of the export that was read.

A prediction's entries are modelled on those of the project's own annotations.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from .._base import runs
from .._base.errors import InputError, counted, shown, warn
from .._base.lazy import pa
from .._base.strings import as_text
from .._base.types import Array
from .._data.answers import AnyAnswers
from .._data.findings import Content
from .._data.inputs import PLACE, Control
from .._kinds import CLASS_KINDS
from .._read.platforms.label_studio import CLASS_FIELDS
from .._read.platforms.spans import places_in

Record = dict[str, Any]
_PLACE = {"start", "end", "x", "y", "width", "height"}
_TOLERANCE = 0.75  # pixels, by which an outline may leave a mask's edge
_LONGEST_RUN = 2**16  # of a brush


class _Task(NamedTuple):
    rows: list[Record]  # of the table of results
    control: Control
    text: str | None
    image: Record


def predictions_file(path: Path, results: Iterable[tuple[AnyAnswers, pa.Table]]) -> Content:
    """`results` has each question's answers and table. A task's score is that of its least sure part."""
    if path.suffix.lower() not in ("", ".json"):
        raise InputError(f"{path}: predictions are a .json file")
    found: dict[int, Record] = {}
    for answers, table in results:
        for task, entries, score in _predicted(answers, table):
            own: Record = {"task": task, "model_version": "crowdfuse", "score": score, "result": []}
            own = found.setdefault(task, own)
            own["score"] = min(own["score"], score)
            own["result"] += entries

    for own in found.values():
        own["result"] = _attached(own["result"])

    def write(stream: IO[bytes]) -> None:
        stream.write(("[\n" + ",\n".join(map(json.dumps, found.values())) + "\n]\n").encode())

    return write


def _attached(entries: list[Record]) -> list[Record]:
    """A choice for a region takes the id and the place of the nearest region, or goes if none is near."""
    placed = [own for own in entries if own["value"].keys() & _PLACE]
    regions = [own for own in placed if "choices" not in own["value"]]
    for entry in (own for own in placed if regions and own not in regions):
        ours = {name: entry["value"][name] for name in entry["value"].keys() & _PLACE}
        others = [own for own in regions if own.get("item_index") == entry.get("item_index")]
        gaps = [
            sum(abs(own["value"].get(name, np.inf) - x) for name, x in ours.items())
            for own in others
        ]
        size = (
            ours["end"] - ours["start"] if "end" in ours else ours["width"] + ours.get("height", 0)
        )
        if min(gaps, default=np.inf) > size:
            entries.remove(entry)
            continue
        region = others[gaps.index(min(gaps))]
        entry["id"] = region["id"]
        entry["value"] |= {
            name: region["value"][name] for name in (*ours, "text") if name in region["value"]
        }
    return entries


def _predicted(answers: AnyAnswers, table: pa.Table) -> Iterator[tuple[int, list[Record], float]]:
    if (control := answers._inputs.control) is None:
        raise InputError(
            "predictions need the JSON export of one Label Studio project: only that names its tasks"
            " and controls"
        )
    if (
        "choices" in control.example[0]["value"]
        and list in map(type, control.values.values())
        and answers.kind in CLASS_KINDS
    ):
        warn(
            "Label Studio 1.23 refuses predictions for nested Choices, though it takes a Taxonomy's"
        )
    ids, side = answers._answered_ids, answers._crowd.side
    names, n_strange = as_text(ids).to_pylist(), 0
    places = dict(zip(names, answers._inputs.column(PLACE, ids).to_pylist(), strict=True))
    images = dict(zip(names, side.images.to_pylist(), strict=True)) if side and side.images else {}
    texts = dict(
        zip(*answers._texts_of(ids).select(["task", "text"]).to_pydict().values(), strict=True)
    )
    answered = (row for row in table.to_pylist() if row["n_answers"])
    for name, group in groupby(answered, itemgetter("task")):
        if not (place := re.fullmatch(r"(\d+)(?:/(\d+))?", places[name] or name)):
            n_strange += 1
            continue
        task = _Task(rows := list(group), control, texts.get(name), images.get(name, {}))
        entries = list[Record]()
        for k, (value, row) in enumerate(_VALUES.get(answers.kind, _chosen)(task)):
            more: Record = {"id": f"{control.example[-1]['from_name']}-{place[2] or 0}-{k}"}
            more |= {"item_index": int(place[2])} if place[2] else {}
            entries += _entries(task, value, row, more)
        score = rows[0].get("task_confidence", rows[0]["confidence"])
        yield int(place[1]), entries, round(score or 0, 4)
    if n_strange:
        warn(f"the predictions leave out {counted(n_strange, 'task')} from outside Label Studio")


def _entries(task: _Task, value: Record, row: Record | None, more: Record) -> Iterator[Record]:
    """One for an answer. A region, whose `row` is given, has one for its tool and its labels' control."""
    for example in task.control.example:
        entry: Record = {
            name: example[name] for name in ("from_name", "to_name", "type") if name in example
        }
        own = dict(value)
        if row is not None:
            entry["score"] = round(row["confidence"], 4)
            for field in (
                name for name in example["value"] if name.endswith(("labels", "choices"))
            ):
                labels = [_spelled(task, row["label"])] if row.get("label") else []
                own[field] = labels[0] if labels and "start" not in value else labels
        if "original_width" in example:
            width, height = _sides(task, row or {})
            entry |= {"original_width": width, "original_height": height, "image_rotation": 0}
        yield {**more, **entry, "value": own}


def _spelled(task: _Task, label: Any) -> Any:
    if label not in task.control.values:
        raise InputError(
            f"the project has no label {shown(label)}, so Label Studio would drop its predictions."
            " Leave out --map, --classes and gold that names it"
        )
    return task.control.values[label]


def _sides(task: _Task, row: Record) -> tuple[int, int]:
    own = row if "rle" in row else task.image
    if not own.get("width"):
        raise InputError(
            f"the image of task {shown(row['task'])} has no size; give it with --tasks"
        )
    return own["width"], own["height"]


# A task's result as the values of entries, each with its row if it is a region.

_Values = Iterator[tuple[Record, Record | None]]


def _chosen(task: _Task) -> _Values:
    label, example = task.rows[0]["label"], task.control.example[0]["value"]
    field = next((name for name in CLASS_FIELDS if name in example), "text")
    if label in (None, "", []):
        return
    if field in ("choices", "taxonomy"):
        value: Any = [
            _spelled(task, own) for own in (label if isinstance(label, list) else [label])
        ]
    elif field == "text" or (field == "selected" and label in ("left", "right")):
        value = [str(label)] if field == "text" else label
    elif re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", str(label)):
        value = round(float(label), 6) if field == "number" else round(float(label))
    else:
        value = _spelled(task, str(label))
    yield {field: value}, None


def _ranked(task: _Task) -> _Values:
    lists = task.control.example[0]["value"].get("ranker")
    if not lists:
        raise InputError("only the answers to a Ranker can go back as an order")
    order = [row["item"] for row in sorted(task.rows, key=itemgetter("rank"))]
    yield {"ranker": {next((name for name in lists if name != "_"), "_"): order}}, None


def _spans(task: _Task) -> _Values:
    for row in (own for own in task.rows if own["start"] is not None):
        value = {"start": row["start"], "end": row["end"]}
        if task.text is not None:
            places = places_in(task.text, task.control.unit)
            value = {name: _offset_of(places, own) for name, own in value.items()}
            value["text"] = task.text[row["start"] : row["end"]]
        yield value, row


def _offset_of(places: Any, point: int) -> int:
    """The export's offset of a code point, or of the next one if it counts that one with another."""
    return point if isinstance(places, range) else int(np.argmax(np.array(places) >= point))


def _shapes(task: _Task) -> _Values:
    for row in (own for own in task.rows if own["x"] is not None):
        names = [name for name in ("x", "y", "width", "height") if name in row]
        sides = _sides(task, row) * 2
        value = {
            name: round(100 * row[name] / side, 4) for name, side in zip(names, sides, strict=False)
        }
        dot = float(task.control.example[0]["value"].get("width") or 1)  # as large as the project's
        yield value | ({"rotation": 0} if "height" in row else {"width": dot}), row


def _masks(task: _Task) -> _Values:
    for row in (own for own in task.rows if own["rle"]):
        lengths, sides = np.array(row["rle"].split(), np.int64), _sides(task, row)
        if "rle" in task.control.example[0]["value"]:
            yield {"format": "rle", "rle": brush_bytes(lengths, *sides[::-1])}, row
            continue
        for corners in outlines(lengths, sides[1]):
            yield {"points": (100 * corners / sides).round(4).tolist(), "closed": True}, row


def outlines(lengths: Array, height: int) -> Iterator[Array]:
    """The corners of each connected part of a mask. A polygon of Label Studio has no holes."""
    import shapely

    start, end = runs.edges_of(lengths).reshape(-1, 2).T
    n_columns = (end - 1) // height - start // height + 1
    run = np.repeat(np.arange(len(start)), n_columns)
    x = start[run] // height + np.arange(len(run)) - (np.cumsum(n_columns) - n_columns)[run]
    top, bottom = (np.clip(own[run] - x * height, 0, height) for own in (start, end))
    for part in shapely.get_parts(shapely.union_all(shapely.box(x, top, x + 1, bottom))):
        outline = shapely.Polygon(part.exterior).normalize().simplify(_TOLERANCE)
        yield shapely.get_coordinates(outline)[:-1]


def brush_bytes(lengths: Array, height: int, width: int) -> list[int]:
    """The form that `_read/platforms/shapes.py` describes, with only runs that are all alike."""
    inside = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(width, height).T
    bits = [f"{4 * height * width:032b}{7:05b}", f"{15:04b}" * 4]
    for k, n_pixels in enumerate(runs.from_dense(inside.reshape(-1, 1)).tolist()):
        for done in range(0, 4 * n_pixels, _LONGEST_RUN):
            bits.append(f"100{min(4 * n_pixels - done, _LONGEST_RUN) - 1:016b}{255 * (k % 2):08b}")
    return np.packbits(np.frombuffer("".join(bits).encode(), np.uint8) & 1).tolist()


_VALUES: dict[str, Callable[[_Task], _Values]] = {
    "ranking": _ranked,
    "spans": _spans,
    "boxes": _shapes,
    "points": _shapes,
    "mask": _masks,
}
