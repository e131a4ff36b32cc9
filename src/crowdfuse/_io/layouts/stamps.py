"""The columns that say when a row's answer was given."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from ..._base.errors import InputError
from ..._base.lazy import pa, pc
from ..._base.types import Array
from ..._data.columns import is_list, is_text
from ..columns import Table, plain_name

# Google Forms heads its first column in the language of the form's owner.
TIMESTAMP = (
    "timestamp",
    "zeitstempel",
    "horodateur",
    "horodatage",
    "marca temporal",
    "carimbo de data/hora",
    "informazioni cronologiche",
    "tijdstempel",
    "sygnatura czasowa",
    "отметка времени",
    "タイムスタンプ",
    "타임스탬프",
)
_EVENTS = (
    "updated update modified modification edited edit changed revised",
    "submitted submit submission answered annotated labeled labelled rated judged voted responded"
    " completed completion finished recorded saved",
    "created creation create inserted added logged",
)
_WHEN = ("at", "on", "time", "date", "datetime", "timestamp", "ts")


def _spellings(events: str, bare: bool = True) -> list[str]:
    names = [event for event in events.split() if bare and event.endswith("ed")]
    for event in events.split():
        names += [event + when for when in _WHEN] + [when + event for when in _WHEN[2:]]
    return names + [f"last{name}" for name in names]


# The best evidence of an answer's time comes first.
_NAMES = (
    *_spellings(_EVENTS[0]),
    "lastupdate",
    "lastedit",
    *_spellings(_EVENTS[1]),
    *(f"{what}{when}" for what in ("answer", "annotation", "label", "vote", "event", "response")
      for when in ("date", "datetime", "timestamp", "ts")),
    *map(plain_name, TIMESTAMP),
    *("datetime", "ts", "epoch", "unixtime", "unixtimestamp", "when"),
    *_spellings(_EVENTS[2]),
    *("enddate", "date", "time"),
)  # fmt: skip
_PLACES = {name + unit: i for i, name in enumerate(_NAMES) for unit in ("", "utc", "ms")}


def stamp_columns(table: Table) -> list[int]:
    """By their names, the likeliest first."""
    names = (plain_name(name.rpartition(".")[2]) for name in table.names)
    places = (_PLACES.get("".join(filter(str.isalnum, name)), _PLACES.get(name)) for name in names)
    return [i for _, i in sorted((own, i) for i, own in enumerate(places) if own is not None)]


def stamps_of(
    table: Table, answers: Iterable[int], row: Array | None
) -> dict[str, pa.ChunkedArray]:
    """For `Rows.stamps`. `row` is each answer's in the table, which may have a list of their times."""
    stamps, answers = {}, set(answers)
    for i in stamp_columns(table):
        with suppress(InputError):  # a frame's column of mixed types
            column = table.column_at(i)
            if is_list(column) and row is not None:
                parallel = np.array_equal(pc.list_parent_indices(column).to_numpy(), row)
                if parallel and _may_hold_times(column := pc.list_flatten(column)):
                    stamps[table.names[i]] = column
            elif i not in answers and _may_hold_times(column):
                stamps[table.names[i]] = column if row is None else _taken(column, row)
    return stamps


def _taken(column: pa.ChunkedArray, row: Array) -> pa.ChunkedArray:
    """column[row], without a copy of the text in every row."""
    if not is_text(column) or pa.types.is_dictionary(column.type):
        return column.take(row)
    return pa.chunked_array([pa.DictionaryArray.from_arrays(row, column.combine_chunks())])


def _may_hold_times(column: pa.ChunkedArray) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_temporal(kind):
        return not (pa.types.is_duration(kind) or pa.types.is_interval(kind))
    return (
        is_text(column)
        or pa.types.is_integer(kind)
        or pa.types.is_floating(kind)
        or pa.types.is_null(kind)
    )
