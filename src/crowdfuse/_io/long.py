"""The long table: a row per answer, or per ticked label."""

from __future__ import annotations

from .._coding import Rows
from .._columns import is_text
from .._lazy import pa, pc
from .tables import Table


def _with_id(*names: str) -> tuple[str, ...]:
    return (*names, *(f"{name}_id" for name in names))


TASK = _with_id("task", "item", "question", "example", "instance", "unit", "object", "subject")
WORKER = _with_id("worker", "annotator", "rater", "coder", "labeler", "judge", "user", "performer")
LABEL = (
    *("label", "labels", "answer", "response", "annotation"),
    *("class", "category", "rating", "judgment"),
)


def read_long(
    table: Table, chosen: dict[str, str | None], multi_label: bool | None, label_sep: str
) -> Rows:
    columns = {}
    for role, known in (("task", TASK), ("worker", WORKER), ("label", LABEL)):
        index = table.find(role, known, chosen[role])
        if index is None and role == "task":
            index = table.find(role, ["id"])
        if index is None:
            raise table.missing(f"{role} column", f". Name it with --{role}-col")
        columns[role] = table.column_at(index)
    rows = Rows(table.origin, **columns)
    if (vote := table.find("vote", ["vote"])) is not None and chosen["label"] != table.names[vote]:
        rows.vote = table.column_at(vote)
    elif multi_label is not False and holds_separator(rows.label, label_sep):
        rows.label = split_labels(rows.label, label_sep)
        if multi_label is None:
            rows.notes.append(
                f"labels are split at {label_sep!r} (--single-label keeps them whole)"
            )
    return rows


def holds_separator(labels: pa.ChunkedArray, separator: str) -> bool:
    if not is_text(labels):
        return False
    distinct = pc.unique(labels).cast(pa.large_string())
    return bool(pc.any(pc.match_substring(distinct, separator)).as_py())


def split_labels(labels: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    parts = pc.split_pattern(labels.cast(pa.large_string()).fill_null(""), separator)
    return pa.chunked_array(
        [
            pa.ListArray.from_arrays(chunk.offsets, pc.utf8_trim_whitespace(chunk.values))
            for chunk in parts.chunks
        ]
    )
