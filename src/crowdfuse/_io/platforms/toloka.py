"""Toloka's TSV of assignments."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from ..lists import as_list
from ..records import as_word
from .response import (
    Labels,
    Platform,
    Record,
    Response,
    is_true,
    labels_in,
    lowered,
    moment,
    prefixed,
)


def _responses(record: Record, path: PurePosixPath) -> Iterator[Response]:
    fields, inputs = lowered(prefixed(record, "assignment:")), prefixed(record, "input:")
    status, submitted = str(fields.get("status")).strip().lower(), moment(fields.get("submitted"))
    task = fields.get("task_id") or "|".join(map(as_word, inputs.values()))
    yield Response(
        task,
        fields["worker_id"],
        _answers(prefixed(record, "output:")),
        status if status in ("rejected", "skipped", "expired") else None,
        {"task_id": task, **inputs},
        submitted,
        submitted - moment(fields.get("started")),
        _answers(prefixed(record, "golden:")),
    )


def _answers(outputs: Record) -> dict[str, Labels]:
    """Several outputs that are all true or false are one question, with a tick for each."""
    answers = {name: _labels(as_word(value)) for name, value in outputs.items()}
    words = {as_word(value).strip().lower() for value in outputs.values()}
    if len(outputs) > 1 and words <= {"true", "false", ""} and words != {""}:
        answers["checkboxes"] = [name for name, value in outputs.items() if is_true(value)]
    return answers


def _labels(cell: str) -> Labels:
    """An array is joined by bare commas. One with a space after it is prose, and `\\,` is escaped."""
    parts = as_list(cell) or [part.replace("\\,", ",") for part in re.split(r"(?<!\\),(?! )", cell)]
    return labels_in(parts)


PLATFORM = Platform(
    "toloka",
    "Toloka",
    lambda record: "assignment:worker_id" in lowered(record),
    _responses,
    preferred_question="checkboxes",
)
