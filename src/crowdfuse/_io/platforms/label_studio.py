"""Label Studio's JSON, and its flat JSON-MIN and CSV."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from ..records import as_word, parse_json
from .response import Labels, Platform, Record, Response, labels_in, moment, number

_BOOKKEEPING = {
    "id",
    "annotator",
    "annotation_id",
    "created_at",
    "updated_at",
    "lead_time",
    "agreement",
}


def _full(record: Record, path: PurePosixPath) -> Iterator[Response]:
    inputs = {"id": record["id"], **(record.get("data") or {})}
    annotations = record.get("annotations") or record.get("completions") or []
    for annotation in annotations:
        answers: dict[str, Labels] = {}
        for entry in annotation.get("result") or ():
            if (labels := _classification(entry.get("value"))) is not None:
                answers[as_word(entry["from_name"])] = labels
        cancelled = annotation.get("was_cancelled") or annotation.get("skipped")
        yield Response(
            record["id"],
            _user(annotation.get("completed_by")),
            answers,
            "cancelled"
            if cancelled
            else "rejected"
            if annotation.get("last_action") == "rejected"
            else None,
            inputs,
            moment(annotation.get("updated_at") or annotation.get("created_at")),
            number(annotation.get("lead_time")),
            answers if annotation.get("ground_truth") else {},
        )
    if not annotations:
        yield Response(record["id"], None, dropped="not answered")


def _flat(record: Record, path: PurePosixPath) -> Iterator[Response]:
    own = {
        name: _decoded(value) for name, value in record.items() if name and name not in _BOOKKEEPING
    }
    keys = list(record)
    if (
        keys[0] != "id"
        and "annotator" in record
        and keys.index("id") < keys.index("annotator")
        and path.suffix != ".csv"
    ):
        asked = keys[keys.index("id") + 1 : keys.index("annotator")]  # JSON-MIN's own order
    else:
        asked = list(own)
    answers = {
        name: labels
        for name in asked
        if name in own and (labels := _flat_labels(own[name])) is not None
    }
    worker, time = (
        _user(_decoded(record.get("annotator"))),
        moment(record.get("updated_at") or record.get("created_at")),
    )
    dropped = None if as_word(worker).strip() else "not answered"
    yield Response(
        record["id"], worker, answers, dropped, record, time, number(record.get("lead_time"))
    )


def _classification(value: Any) -> Labels | None:
    """None for a span, a box or free text, and for a choice that belongs to a region."""
    if not isinstance(value, dict) or {"start", "x", "points"} & set(value):
        return None
    if "rating" in value:
        return labels_in(value["rating"])
    return labels_in(value) if {"choices", "taxonomy"} & set(value) else None


def _flat_labels(value: Any) -> Labels | None:
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        value = value[0]
    if isinstance(value, list):
        return None
    if isinstance(value, dict):
        return _classification(value)
    word = as_word(value).strip()
    return [word] if word else []


def _decoded(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(('{"', '[{"')):
        try:
            return parse_json(value)
        except ValueError:
            pass
    return value


def _user(user: Any) -> Any:
    return (user.get("email") or user["id"]) if isinstance(user, dict) else user


FULL = Platform(
    "labelstudio-json",
    "Label Studio JSON",
    lambda record: (
        isinstance(record.get("data"), dict) and bool({"annotations", "completions"} & set(record))
    ),
    _full,
)
FLAT = Platform(
    "labelstudio-min",
    "Label Studio flat",
    lambda record: {"id", "annotator", "annotation_id"} <= set(record),
    _flat,
    mixes_inputs=True,
)
