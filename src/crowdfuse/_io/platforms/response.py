"""What a platform's reader hands over, and helpers for the values that forms produce."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import nan
from pathlib import PurePosixPath
from typing import Any

from ..lists import as_list
from ..records import as_word

Record = Mapping[str, Any]
Labels = list[str]


@dataclass(slots=True)
class Response:
    """One worker's work on one task."""

    task: Any
    worker: Any
    answers: Mapping[str, Labels] = field(default_factory=dict)  # by question
    dropped: str | None = None  # why it does not count
    inputs: Record = field(default_factory=dict)  # the task's own fields
    time: float = nan  # of submission; the latest of a worker's responses counts
    seconds: float = nan
    gold: Mapping[str, Labels] = field(default_factory=dict)  # by question
    only: str | None = None  # the one question that it is about, even if dropped
    workflow: str = ""  # questions of one name in different workflows are different questions


@dataclass(frozen=True)
class Platform:
    name: str
    title: str
    recognises: Callable[[Record], bool]
    responses: Callable[[Record, PurePosixPath], Iterable[Response]]
    absent_is_blank: bool = True  # whether a question without an entry was seen and left empty
    mixes_inputs: bool = False  # whether `answers` also holds the task's fields
    keeps_first: bool = False
    preferred_question: str | None = None  # read unasked, where it is one of several
    note: Callable[[Record], str | None] = lambda record: None


class Unusable(Exception):
    """The export is of a known kind, but holds no workers' answers."""


def is_true(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "1", "1.0", "yes")


def labels_in(value: Any, separator: str | None = None) -> Labels:
    """A scalar, a list, a JSON array in a cell, {"label": ...}, {"labels": ...} or a map of flags."""
    if isinstance(value, Mapping):
        for key in ("label", "labels", "choices"):
            if key in value and not isinstance(value[key], bool):
                return labels_in(value[key])
        if "taxonomy" in value:
            return [" > ".join(map(as_word, path)) for path in value["taxonomy"]]
        return ["" if name is None else name for name, ticked in value.items() if ticked is True]
    if isinstance(value, list):
        return [label for item in value for label in labels_in(item)]
    word = as_word(value)
    if (parts := as_list(word)) is None:
        parts = word.split(separator) if separator else [word]
    return [part.strip() for part in parts if part.strip() and part != "{}"]


def grouped_flags(
    answers: dict[str, Labels], raw: Record, name: Callable[[str], tuple[str, str]]
) -> dict[str, Labels]:
    """Columns of true and false, one per option, as the question that `name` says each belongs to."""
    merged: dict[str, Labels] = {}
    for key, labels in answers.items():
        question, option = name(key)
        if option and str(raw[key]).strip().lower() in ("true", "false", ""):
            merged.setdefault(question, []).extend([option] * is_true(raw[key]))
        else:
            merged[key] = labels
    return merged


def number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return nan


def moment(value: Any) -> float:
    """Seconds since 1970 of an ISO, US or MTurk time; NaN if it is none of them."""
    if not (text := str(value or "").strip().removesuffix(" UTC")):
        return nan
    words = text.split()
    attempts = [
        (text, ""),
        (text, "%m/%d/%Y %H:%M:%S"),
        (text, "%m/%d/%y %H:%M"),
        (text, "%m/%d/%Y %H:%M"),
    ]
    if len(words) == 6:  # Fri Mar 01 10:30:00 PST 2024
        attempts = [(" ".join(words[1:4] + words[5:]), "%b %d %H:%M:%S %Y")]
    for candidate, layout in attempts:
        try:
            time = (
                datetime.strptime(candidate, layout)
                if layout
                else datetime.fromisoformat(candidate)
            )
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            pass
    return nan


def prefixed(record: Record, prefix: str) -> dict[str, Any]:
    """The fields that start with `prefix`, in any case, without it."""
    return {
        key[len(prefix) :]: value
        for key, value in record.items()
        if key[: len(prefix)].lower() == prefix
    }


def lowered(record: Record) -> dict[str, Any]:
    return {key.lower(): value for key, value in record.items()}
