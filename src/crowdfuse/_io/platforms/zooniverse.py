"""Zooniverse's classifications."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from ..records import as_word, parse_json
from .response import Labels, Platform, Record, Response, is_true, labels_in, moment


def _responses(record: Record, path: PurePosixPath) -> Iterator[Response]:
    answers = dict(_steps(parse_json(record["annotations"])))
    metadata = parse_json(record.get("metadata") or "{}")
    subject: Any = next(iter(parse_json(record.get("subject_data") or "{}").values()), None)
    yield Response(
        record["subject_ids"],
        record["user_name"],
        answers,
        None,
        {"subject_ids": record["subject_ids"], **(subject or {})},
        moment(record.get("created_at")),
        moment(metadata.get("finished_at")) - moment(metadata.get("started_at")),
        answers if is_true(record.get("gold_standard")) else {},
        workflow=as_word(record.get("workflow_id")),
    )


def _steps(entries: Any) -> Iterator[tuple[str, Labels]]:
    """Drawings and surveys are not classifications, and a combo holds steps of its own."""
    for entry in entries:
        value = entry.get("value")
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield from _steps(item for item in value if isinstance(item, dict) and "task" in item)
        elif value is not None and not isinstance(value, dict):
            yield as_word(entry["task"]), labels_in(value)


PLATFORM = Platform(
    "zooniverse",
    "Zooniverse",
    lambda record: {"classification_id", "annotations", "subject_ids"} <= set(record),
    _responses,
    absent_is_blank=False,
    keeps_first=True,  # later ones may be swayed by the forum
)
