"""Where an answer's own cells imply its task: the columns of its prompt, its count and its id."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from .._base.errors import shown
from .._base.groups import mix
from .._base.lazy import pa, pc
from .._base.strings import as_text, text_keys
from .._base.types import Floats
from .._data.cells import numbers_in
from .._data.rows import COUNT, IDENTITY, PROMPT, SOURCE, Rows
from .._files.table import Table
from .._kinds import kind_named

_ASKED = ("prompt", "question", "query", "instruction", "example", "task")
_PROMPTS = [f"{name}{end}" for name in _ASKED for end in ("_id", "")]  # the likeliest first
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
    return _first(table.blanked(used), _PROMPTS)


def _first(table: Table, names: Iterable[str]) -> list[int]:
    return [i for name in names for i in table.matching([name]) if not table.is_nested(i)][:1]


def with_context(rows: Rows, table: Table, prompt: list[int], who: list[pa.ChunkedArray]) -> Rows:
    """`table` has the columns that hold no answer and no worker."""
    asked, times = list(map(table.words, prompt)), _first(table, _COUNTS)
    own = list(map(table.words, _first(table, _IDS)))
    # These are all equal only in two copies of one answer, and one file has no copies.
    identity = [*own, *asked, *who] if table.owner and (own or (asked and who)) else []
    rows.numbers |= context_keys(table.owner or "", asked, identity)
    for role, columns in ((PROMPT, prompt), (COUNT, times)):
        rows.columns += f"; {role}: {table.listed(columns)}" if columns else ""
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
    texts = [as_text(column).fill_null("").combine_chunks() for column in columns]
    key = np.zeros(len(texts[0]), np.uint64)
    for text in texts:
        key = mix(key ^ text_keys(text)[0].view(np.uint64))
    return np.where(pc.binary_length(texts[0]).to_numpy() > 0, key >> np.uint64(11), np.nan)
