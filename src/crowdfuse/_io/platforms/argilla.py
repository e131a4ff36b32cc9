"""Argilla 2's records, nested or flattened."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from .response import Platform, Record, Response, labels_in

_USERS = ".responses.users"


def _responses(record: Record, path: PurePosixPath) -> Iterator[Response]:
    inputs = {**(record.get("metadata") or {}), **record, **(record.get("fields") or {})}
    if isinstance(record.get("responses"), dict):
        given = [
            (question, entry["user_id"], entry["value"], entry.get("status"))
            for question, entries in record["responses"].items()
            for entry in entries or ()
        ]
    else:
        given = [
            (question, *entry)
            for question in (
                key.removesuffix(_USERS) for key in record if key.endswith(_USERS) and record[key]
            )
            for entry in zip(
                record[question + _USERS],
                record[f"{question}.responses"],
                record.get(f"{question}.responses.status")
                or [None] * len(record[question + _USERS]),
                strict=True,
            )
        ]
    for question, user, value, status in given:
        dropped = (
            status
            if status in ("draft", "discarded")
            else "not answered"
            if value is None
            else None
        )
        yield Response(
            record["id"], user, {question: labels_in(value)}, dropped, inputs, only=question
        )
    if not given:
        yield Response(record["id"], None, dropped="not answered")


def _recognises(record: Record) -> bool:
    return {"fields", "responses"} <= set(record) or any(key.endswith(_USERS) for key in record)


def _note(record: Record) -> str | None:
    return (
        "Argilla's nested export has no status, so drafts count as answers"
        if "fields" in record
        else None
    )


PLATFORM = Platform("argilla", "Argilla", _recognises, _responses, note=_note)
