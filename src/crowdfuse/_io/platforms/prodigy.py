"""Prodigy's JSON Lines."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from ..records import as_word
from .response import Platform, Record, Response, labels_in, number


def _responses(record: Record, path: PurePosixPath) -> Iterator[Response]:
    verdict = record["answer"]
    if "accept" in record or "options" in record:
        question, labels = "choice", labels_in(record.get("accept"))
        dropped = None if verdict == "accept" else "rejected" if verdict == "reject" else "ignored"
    else:  # here "reject" is a vote of no
        question, labels = as_word(record.get("label")) or "answer", [as_word(verdict)]
        dropped = None if verdict in ("accept", "reject") else "ignored"
    worker = record.get("_annotator_id") or record.get("_session_id") or path.stem
    inputs = {**(record.get("meta") or {}), **record}
    time = number(record.get("_timestamp"))
    yield Response(
        record["_input_hash"], worker, {question: labels}, dropped, inputs, time, only=question
    )


def _note(record: Record) -> str | None:
    named = record.get("_annotator_id") or record.get("_session_id")
    return None if named else "some records name no annotator, so their file's name is the worker"


PLATFORM = Platform(
    "prodigy", "Prodigy", lambda record: "_input_hash" in record, _responses, note=_note
)
