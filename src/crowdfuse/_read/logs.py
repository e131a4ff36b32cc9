"""The logs of tools that judge models' outputs, as tables with a row for each verdict."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._base.lazy import pa
from .._data.cells import as_word
from .._data.rows import LOG, Options
from .._files.records import Records, Unparsed
from .._files.table import Table

Record = dict[str, Any]
Row = tuple[Any, ...] | None  # None for an output that could not be made or judged

_GLANCE = 2**16  # bytes of the first record, in which a log's words are looked for
_VERDICTS = ("C", "I", "P", "N", "true", "false")
_SCORED = ("prompt", "model", "judge", "label", "criterion", "variant")
_COMPARED = ("judge", "model_a", "model_b", "winner")


class _Log(NamedTuple):
    title: str
    keys: tuple[str, ...]  # that each record has
    columns: tuple[str, ...]
    rows: Callable[[Record], Iterator[Row]]


def _inspect(log: Record) -> Iterator[Row]:
    """Scorers that say right or wrong are judges of one question. Any other score is a question."""
    model, task = log["eval"]["model"], log["eval"]["task"]
    for sample in log.get("samples") or ():
        if not sample.get("scores"):
            yield None
        for scorer, score in (sample.get("scores") or {}).items():
            value = score["value"]
            values = dict(enumerate(value)) if isinstance(value, list) else value
            for key, own in values.items() if isinstance(values, dict) else [(None, value)]:
                name = (
                    str(key)
                    if key is not None
                    else "verdict"
                    if as_word(own) in _VERDICTS
                    else scorer
                )
                row = sample["id"], model, scorer, own, name, task, f"{task}: {name}"
                yield None if own is None else row


def _promptfoo(result: Record) -> Iterator[Row]:
    """Graders of one and the same assertion are judges. Otherwise a test passes or fails as a whole."""
    provider, values = result["provider"], result.get("vars") or {}
    model, template = provider.get("label") or provider["id"], result["prompt"]["label"]
    shown = [own if isinstance(own, str) else json.dumps(own) for _, own in sorted(values.items())]
    prompt = " / ".join(shown) or result["testIdx"]
    parts = (result.get("gradingResult") or {}).get("componentResults") or []
    checks = [part.get("assertion") or {} for part in parts]
    verdicts = [("promptfoo", result["success"], parts)]
    graders: list[Any] = [check.get("provider") for check in checks]
    if (
        graders
        and all(graders)
        and len({repr((own["type"], own.get("value"))) for own in checks}) == 1
    ):
        names = (
            own if isinstance(own, str) else own.get("label") or own.get("id") for own in graders
        )
        verdicts = [(name, part["pass"], [part]) for name, part in zip(names, parts, strict=True)]
    for judge, passed, own in verdicts:
        failed = result.get("failureReason") == "2" or any(
            (part.get("metadata") or {}).get("graderError") for part in own
        )
        label = "pass" if passed else "fail"
        yield (
            None
            if failed
            else (prompt, model, judge, label, "verdict", template, f"{model}: {template}")
        )


def _promptfoo_file(output: Record) -> Iterator[Row]:
    return chain.from_iterable(map(_promptfoo, output["results"]["results"]))


def _judge(record: Record) -> str:
    """FastChat names the judging model and then its prompt."""
    return record["judge"][0] if isinstance(record["judge"], list) else record["judge"]


def _fastchat_single(record: Record) -> Iterator[Row]:
    row = (
        record["question_id"],
        record["model"],
        _judge(record),
        record["score"],
        record.get("turn", 1),
    )
    yield None if record["score"] in (None, "-1") else row


def _fastchat_pair(record: Record) -> Iterator[Row]:
    """The second game shows the two answers the other way round."""
    for game, left, right in (("g1", "model_1", "model_2"), ("g2", "model_2", "model_1")):
        winner = {left: "left", right: "right", "tie": "tie"}.get(record[f"{game}_winner"])
        row = _judge(record), record[left], record[right], winner
        yield (*row, record["question_id"], record.get("turn", 1)) if winner else None


def _alpaca_eval(record: Record) -> Iterator[Row]:
    """A preference runs from 1, for the first output, to 2. An old file writes a draw as 0."""
    preference = float(record["preference"] or -1) or 1.5
    winner = "left" if preference < 1.5 else "right" if preference > 1.5 else "tie"
    outputs = record["output_1"], record["output_2"]
    models = record.get("generator_1", outputs[0]), record.get("generator_2", outputs[1])
    row = record.get("annotator", "judge"), *models, winner, record["instruction"], *outputs
    yield (*row, repr(2 - preference)) if 1 <= preference <= 2 else None


def _without_chats(record: Any) -> Any:
    """A record whose two sides are lists of messages, with each side's reply and the prompt as text."""
    if not isinstance(record, dict) or not (sides := _chat_sides(record)):
        return record
    plain = {name: own for name, own in record.items() if name not in (*sides, "messages")}
    for name in sides:
        chat = (
            record[name][: 2 * int(turn)]
            if (turn := str(record.get("turn"))).isdigit() and int(turn)
            else record[name]
        )
        plain[name.replace("conversation", "response")] = chat[-1].get("content")
        before = chat[:-1] or (own if _is_chat(own := record.get("prompt")) else [])
        if before and not isinstance(record.get("prompt"), str):
            plain["prompt"] = "\n\n".join(str(message.get("content")) for message in before)
    return plain


def _chat_sides(record: Record) -> tuple[str, ...]:
    pairs = ("chosen", "rejected"), ("conversation_a", "conversation_b")
    return next((own for own in pairs if all(_is_chat(record.get(name)) for name in own)), ())


def _is_chat(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(own, dict) and "role" in own for own in value)
    )


_CHATS = _Log("", (), (), lambda _: iter(()))
_BOTH = (*_SCORED, "model and variant")
_LOGS = (
    _Log("Inspect", ("status", "eval"), (*_SCORED, "variant and criterion"), _inspect),
    _Log("promptfoo", ("evalId", "results"), _BOTH, _promptfoo_file),
    _Log("promptfoo", ("testIdx", "promptIdx", "provider", "success"), _BOTH, _promptfoo),
    _Log(
        "FastChat",
        ("g1_winner", "g2_winner", "model_1"),
        (*_COMPARED, "question_id", "turn"),
        _fastchat_pair,
    ),
    _Log(
        "FastChat",
        ("question_id", "model", "judge", "judgment", "score"),
        (*_SCORED[:4], "turn"),
        _fastchat_single,
    ),
    _Log(
        "AlpacaEval",
        ("instruction", "output_1", "output_2", "preference"),
        (*_COMPARED, "instruction", "output_1", "output_2", "left_share"),
        _alpaca_eval,
    ),
)


def with_logs_as_tables(runs: Iterator[Records], options: Options) -> Iterator[Records | Table]:
    """A user who names another field as the label gets the records as they are."""
    first = next(runs, None)
    log = None if first is None else _log_of(first)
    runs = chain([] if first is None else [first], runs)
    del first
    if log is _CHATS:
        return (replace(run, values=[*map(_without_chats, run.values)]) for run in runs)
    if log is None or options.label_col not in (None, *log.columns):
        return runs
    return (_table(run, log) for run in runs)


def _log_of(records: Records) -> _Log | None:
    if not isinstance(records.values, Unparsed) or not records.values:
        return None
    start = records.values.texts[0].as_buffer()[:_GLANCE].to_pybytes()
    may_chat = b'"role"' in start and re.search(rb'"(chosen|conversation_a)"', start)
    if may_chat and isinstance(first := records.values[0], dict) and _chat_sides(first):
        return _CHATS
    likely = (log for log in _LOGS if all(f'"{key}"'.encode() in start for key in log.keys[:2]))
    return next(
        (
            log
            for log in likely
            if isinstance(own := records.values[0], dict) and own.keys() >= {*log.keys}
        ),
        None,
    )


def _table(records: Records, log: _Log) -> Table:
    rows, places, n_failed = list[tuple[Any, ...]](), list[int](), 0
    for place, record in enumerate(records.values):
        try:
            own = list(log.rows(record))
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            cause = f"is not as {log.title} writes it ({type(error).__name__}: {error})"
            raise records.origin.error(cause, place) from None
        n_failed += own.count(None)
        rows += filter(None, own)
        places += [place] * (len(rows) - len(places))
    columns = {
        name: pa.array([as_word(row[i]) for row in rows], pa.large_string())
        for i, name in enumerate(log.columns)
    }
    table = Table.of(records.origin.take(np.array(places, np.int64)), pa.table(columns))
    return replace(
        table.with_constants({LOG: log.title}),
        first_row=records.first_row,
        left_out=+Counter({"failed in the tool": n_failed}),
        notes=[f"read as a log of {log.title}"],
    )
