"""doccano's JSON Lines: a file per member, or in version 1.2 one file with numeric ids."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from ..records import as_word
from .response import Platform, Record, Response, Unusable, labels_in


def _responses(record: Record, path: PurePosixPath) -> Iterator[Response]:
    if "annotations" in record:
        ticks: dict[str, list[str]] = {}
        for tick in record["annotations"]:
            ticks.setdefault(as_word(tick["user"]), []).append(as_word(tick["label"]))
        for user, labels in ticks.items():
            yield Response(record["id"], user, {"label": labels}, inputs=record)
        if not ticks:
            yield Response(record["id"], None, dropped="not answered")
        return
    if path.stem == "all":
        raise Unusable(
            "doccano's all.jsonl names no workers: it comes from a project with shared annotations"
        )
    # Every member's file lists every example, so an empty list is no answer.
    labels = labels_in(record["label"], "#" if path.suffix == ".csv" else None)
    yield Response(
        record["id"], path.stem, {"label": labels}, None if labels else "not answered", record
    )


def _recognises(record: Record) -> bool:
    if isinstance(ticks := record.get("annotations"), list):
        return "text" in record and all(isinstance(tick, dict) and "user" in tick for tick in ticks)
    extra = set(record) - {"id", "text", "data", "label"}
    return {"id", "label"} <= set(record) and (
        "Comments" in extra or (isinstance(record["label"], list) and not extra)
    )


PLATFORM = Platform("doccano", "doccano", _recognises, _responses)
