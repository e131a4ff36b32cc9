"""Where an answer's own cells imply its task: the columns of its prompt, its count and its id."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._base.errors import shown
from .._base.groups import mix
from .._base.lazy import pa, pc
from .._base.strings import as_text, text_array, text_keys
from .._base.types import Array, Floats
from .._core.crowd import LONGER, SHARE, SWAPPED
from .._data.cells import numbers_in
from .._data.inputs import PAIR_DIGITS, RESPONSES, Inputs, without_pair
from .._data.rows import COUNT, IDENTITY, PROMPT, SOURCE, Rows
from .._files.table import Table
from .._kinds import kind_named

_ASKED = ("prompt", "question", "query", "instruction", "example", "task")
PROMPTS = [f"{name}{end}" for name in _ASKED for end in ("_id", "")]  # the likeliest first
_RESPONSES = ("response", "answer", "output", "completion", "reply", "summary")
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_COUNTS = ("count", "counts", "n_votes", "num_votes", "votes", "frequency")
_IDS = ("vote_id", "comparison_id", "battle_id", "judgment_id", "annotation_id", "id")


def prompt_columns(
    table: Table, kind: str, fields: dict[str, int], worker: int | None
) -> list[int]:
    """One with a documented name, or none."""
    used, head = [*fields.values(), *([] if worker is None else [worker])], table.head(1)
    if head.n_rows and not any(map(table.is_nested, fields.values())):
        # The tables that we write have a task column that only repeats the answer's own cells.
        cells = {name: head.column_at(i) for name, i in fields.items()}
        implied = kind_named(kind).task_names(cells, True)[0].as_py()
        used += [i for i in table.matching(["task"]) if head.column_at(i)[0].as_py() == implied]
    return _first(table.blanked(used), PROMPTS)


def response_columns(table: Table) -> list[int]:
    """The left response's and the right one's, or none."""
    ends = (("a", "b"), ("1", "2"))
    found = (
        [i for end in own for i in _first(table, [name + end])]
        for name in _RESPONSES
        for own in ends
    )
    return next((own for own in found if len(own) == 2), [])


def with_responses(
    rows: Rows, table: Table, prompt: list[int], by_prompt: bool
) -> tuple[Rows, Inputs]:
    """With what the responses beside the items show, and `by_prompt` with a task for each prompt and pair."""
    told = [as_text(table.column_at(i)).fill_null("") for i in response_columns(table)]
    if told:
        rows.numbers[LONGER] = np.sign(pc.subtract(*map(pc.utf8_length, told)).to_numpy()) * 1.0
    if not (prompt and by_prompt and table.n_rows):
        return rows, Inputs()
    asked = pc.binary_join_element_wise(*_prompts(table, prompt), pa.scalar("/", pa.large_string()))
    rows = by_prompts(rows, asked, told, [table.words(i) for i in _first(table, ["turn"])])
    for i in _first(table, _ASKED[:-2]):
        rows.extras["text"] = table.column_at(i)
    if not told:
        return rows, Inputs()
    swapped = rows.numbers[SWAPPED] > 0
    ordered = pc.if_else(swapped, *told[::-1]), pc.if_else(swapped, *told)
    return rows, Inputs().of_rows(rows.task, dict(zip(RESPONSES, ordered, strict=True)), ())


def by_prompts(
    rows: Rows, prompt: pa.ChunkedArray, responses: Sequence[Any] = (), more: Sequence[Any] = ()
) -> Rows:
    """A task's id is its prompt and a hash of its pair, whichever way round that stands."""
    items = [
        pc.utf8_lower(pc.utf8_trim_whitespace(as_text(rows.fields[own])))
        for own in ("left", "right")
    ]
    left, right = (_hashes([own, *responses[i : i + 1]]) for i, own in enumerate(items))
    pair = mix(
        mix(np.minimum(left, right)) ^ np.maximum(left, right) ^ (_hashes(more) if more else 0)
    )
    digits = _HEX[
        (pair[:, None] >> np.arange(0, 4 * PAIR_DIGITS, 4, dtype=np.uint64)) & np.uint64(15)
    ]
    tags = text_array(np.arange(len(pair) + 1) * PAIR_DIGITS, digits.ravel())
    task = pc.binary_join_element_wise(as_text(prompt), tags, pa.scalar(" #", pa.large_string()))
    return replace(rows, task=task, numbers=rows.numbers | {SWAPPED: 1.0 * (left > right)})


def _prompts(table: Table, columns: list[int]) -> list[pa.ChunkedArray]:
    """In the tables that we write, the task's id names the prompt."""
    return [
        without_pair(table.words(i)) if table.names[i] == "task" else table.words(i)
        for i in columns
    ]


def _first(table: Table, names: Iterable[str]) -> list[int]:
    return [i for name in names for i in table.matching([name]) if not table.is_nested(i)][:1]


def with_context(rows: Rows, table: Table, prompt: list[int], who: list[pa.ChunkedArray]) -> Rows:
    """`table` has the columns that hold no answer and no worker."""
    asked, times = _prompts(table, prompt), _first(table, _COUNTS)
    own = list(map(table.words, _first(table, _IDS)))
    # These are all equal only in two copies of one answer, and one file has no copies.
    identity = [*own, *asked, *who] if table.owner and (own or (asked and who)) else []
    rows.numbers |= context_keys(table.owner or "", asked, identity)
    for role, columns in ((PROMPT, prompt), (COUNT, times)):
        rows.columns += f"; {role}: {table.listed(columns)}" if columns else ""
    for i in _first(table, [SHARE]):
        rows.numbers[SHARE] = share = table.numbers(i, table.words(i), "decimal")
        if (bad := (share < 0) | (share > 1)).any():
            raise table.bad_cell(i, bad, "which is not between 0 and 1")
    for i in times:
        rows.numbers[COUNT] = count = numbers_in(table.words(i).combine_chunks(), "thousands")
        if (bad := ~((count >= 0) & (count < 2**53) & (count == np.floor(count)))).any():
            cause = f"{shown(table.names[i])} must be a whole number from 0. If it is no count, rename it"
            raise table.origin.error(cause, bad.argmax())
        if not count.all():
            rows = rows.take(np.flatnonzero(count))
            rows.left_out += Counter({"with a count of 0": int((count == 0).sum())})
    return rows


def context_keys(
    source: str, prompt: Sequence[pa.ChunkedArray], identity: Sequence[pa.ChunkedArray]
) -> dict[str, Floats]:
    """For `Rows.numbers`. `source` names the file."""
    numbers = {PROMPT: _keys(prompt)} if prompt else {}
    if identity:
        numbers[IDENTITY] = _keys(identity)
        numbers[SOURCE] = _keys([pa.chunked_array([[source]])]).repeat(len(identity[0]))
    return numbers


def _keys(columns: Sequence[pa.ChunkedArray]) -> Floats:
    """A hash of each row's cells that a float holds exactly, or NaN if the first cell is blank."""
    filled = pc.binary_length(as_text(columns[0]).fill_null("")).to_numpy() > 0
    return np.where(filled, _hashes(columns) >> np.uint64(11), np.nan)


def _hashes(columns: Sequence[pa.ChunkedArray]) -> Array:
    key = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        key = mix(
            key ^ text_keys(as_text(column).fill_null("").combine_chunks())[0].view(np.uint64)
        )
    return key
