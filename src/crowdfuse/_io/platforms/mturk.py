"""Amazon Mechanical Turk batch results."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from ..columns import plain_name
from ..records import parse_json
from .response import (
    Platform,
    Record,
    Response,
    grouped_flags,
    labels_in,
    moment,
    number,
    prefixed,
)


def _responses(record: Record, path: PurePosixPath) -> Iterator[Response]:
    fields, raw = (
        {plain_name(name): value for name, value in record.items()},
        prefixed(record, "answer."),
    )
    packed = next((raw.pop(key) for key in list(raw) if key.lower() == "taskanswers"), None)
    answers = {
        key: labels_in(value, None if _is_widget(key) else "|") for key, value in raw.items()
    }
    answers = grouped_flags(answers, raw, _question_and_option)
    answers = {
        key.rpartition(".")[0] if _is_widget(key) else key: labels
        for key, labels in answers.items()
    }
    for form in parse_json(packed) if packed and packed.strip() else ():
        answers |= {question: labels_in(value) for question, value in form.items()}
    rejected = str(fields.get("assignmentstatus")).strip().lower() == "rejected"
    yield Response(
        fields["hitid"],
        fields["workerid"],
        answers,
        "rejected" if rejected else None,
        {"HITId": fields["hitid"], **prefixed(record, "input.")},
        moment(fields.get("submittime")),
        number(fields.get("worktimeinseconds")),
    )


def _is_widget(key: str) -> bool:
    return key.lower().endswith((".label", ".labels"))


def _question_and_option(key: str) -> tuple[str, str]:
    question, _, option = key.removesuffix(".on").partition(".")
    if _is_widget(key):
        return key, ""
    return ("checkboxes", question) if key.endswith(".on") and not option else (question, option)


def _recognises(record: Record) -> bool:
    return {"hitid", "workerid"} <= set(map(plain_name, record)) and bool(
        prefixed(record, "answer.")
    )


PLATFORM = Platform("mturk", "MTurk", _recognises, _responses)
