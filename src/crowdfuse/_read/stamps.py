"""The columns that say when a row's answer was given, and the times in their cells."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import numpy as np

from .._base.errors import InputError
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Floats
from .._data.cells import not_numbers, numbers_in
from .._data.columns import dictionary, is_text
from .._data.names import ROLE_NAMES, TIMESTAMP, plain_name, words_of
from .._files.table import Table

_EVENTS = (
    "updated update modified modification edited edit changed revised",
    "submitted submit submission answered annotated labeled labelled rated judged voted responded"
    " completed completion finished recorded saved",
    "created creation create inserted added logged",
)
_WHEN = ("at", "on", "time", "date", "datetime", "timestamp", "ts")
DAY = 86_400
DAY_FIRST, MONTH_FIRST = 0, 1

_SHEET_DAYS = 36_526, 54_789  # the years 2000 to 2049, as spreadsheets number their days
_SHEET_1970 = 25_569
_LEAST_EPOCH = 1e8  # seconds, in 1973. A thousand times as much is taken as milliseconds, and so on
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = (
    r"^(?P<before>.*?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[ap])\.?m\b\.?)?(?P<after>.*)$"
)
_COMPACT = r"^((?:19|20)\d\d)([01]\d)([0-3]\d)(?:t?([0-2]\d)([0-5]\d)([0-5]\d)(z?))?$"
_ZONES = {"pst": -8, "pdt": -7, "mst": -7, "mdt": -6, "cst": -6, "cdt": -5, "est": -5, "edt": -4}
_ZONES |= {"bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}


def _spellings(events: str) -> list[str]:
    names = [event for event in events.split() if event.endswith("ed")]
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
_SAMPLE = 50  # cells
_RECENT = 1.2e9, 2.5e9  # seconds since 1970, from 2008 to 2049


def stamp_columns(table: Table) -> list[int]:
    """By their names, the likeliest first."""
    names = (plain_name(name.rpartition(".")[2]) for name in table.names)
    places = (_PLACES.get("".join(filter(str.isalnum, name)), _PLACES.get(name)) for name in names)
    return [i for _, i in sorted((own, i) for i, own in enumerate(places) if own is not None)]


def stamps_of(table: Table) -> dict[str, pa.ChunkedArray]:
    """For `Rows.stamps`."""
    stamps, named = {}, stamp_columns(table)
    taken = {*named, *table.matching(ROLE_NAMES)}
    others = [i for i, name in enumerate(table.names) if i not in taken and "@" not in name]
    others = [i for i in others if _shows_times(table, i)]
    edits = [i for i in others if {*words_of(table.names[i])} & {*_EVENTS[0].split()}]
    for i in dict.fromkeys([*edits, *named, *others]):
        with suppress(InputError):  # a frame's column of mixed types
            if _may_hold_times(column := table.column_at(i)):
                stamps[table.names[i]] = column
    return stamps


def _shows_times(table: Table, index: int) -> bool:
    """Whether the cells are dates with clocks. A name such as `event_time` also admits bare dates
    and recent seconds or milliseconds since 1970, which no length of time reaches."""
    try:
        column = table.column_at(index)
    except InputError:
        return False
    if pa.types.is_timestamp(column.type):
        return True
    hinted = bool({*words_of(table.names[index])} & {*_WHEN, "utc", "epoch"})
    if not (_may_hold_times(column) if hinted else is_text(column)):
        return False
    cells = as_text(column[:_SAMPLE]).fill_null("")
    if pc.any(pc.equal(cells, "")).as_py():
        cells = as_text(column)
        cells = cells.filter(pc.not_equal(cells, ""))[:_SAMPLE]
    numbers = numbers_in(cells)
    written = not_numbers(cells, numbers)
    shape = r"^.{6,70}$" if hinted else r"^.{0,35}\d:\d\d.{0,55}$"
    dates = cells.filter(pc.and_(pc.match_substring_regex(cells, shape), written))
    n_times = np.isfinite(times_in(dates).seconds[0]).sum() if len(dates) else 0
    for unit in (1, 1000) if hinted else ():
        n_times += ((numbers > unit * _RECENT[0]) & (numbers < unit * _RECENT[1])).sum()
    return bool(2 * n_times > (written | np.isfinite(numbers)).sum())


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


# Dates and times in cells, as seconds since 1970.


class Times(NamedTuple):
    """Of a column. A blank is -inf, and what is no date is NaN."""

    seconds: Floats  # (2, n), with a date such as 02/03/2026 read DAY_FIRST and MONTH_FIRST
    clock: Floats  # seconds since midnight, of a cell without a date
    number: Floats  # of a cell that is too small a number to count from 1970


def times_in(column: pa.ChunkedArray) -> Times:
    seconds, (clock, number) = np.full((2, len(column)), -np.inf), np.full((2, len(column)), np.nan)
    if pa.types.is_timestamp(column.type):
        seconds[:] = np.nan_to_num(_seconds(column), nan=-np.inf)
        return Times(seconds, clock, number)
    text = pc.utf8_trim_whitespace(as_text(column)).fill_null("").combine_chunks()
    filled = np.flatnonzero(pc.binary_length(text).to_numpy())
    text = text.take(filled)
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            text[:1].cast(kind := pa.timestamp("ns", zone))  # a failure costs as much as the whole
            seconds[:, filled] = _seconds(text.cast(kind))
            return Times(seconds, clock, number)
    text = pc.replace_substring_regex(pc.utf8_lower(text), _COMPACT, r"\1-\2-\3 \4:\5:\6\7")
    found = numbers_in(text, "decimal")
    written = np.flatnonzero(not_numbers(text, found))
    epoch = np.isfinite(found) & (found >= _LEAST_EPOCH)
    unit = 1000 ** (np.log10(found[epoch] / _LEAST_EPOCH) // 3)
    seconds[:, filled[epoch]] = found[epoch] / unit
    small = found < _LEAST_EPOCH
    seconds[:, filled[small]], number[filled[small]] = np.nan, found[small]
    if len(written):
        seconds[:, filled[written]], clock[filled[written]] = _written(text.take(written))
    return Times(seconds, clock, number)


def of_sheet(days: Floats) -> Floats:
    """NaN for a number that is no recent day in a spreadsheet."""
    recent = (days >= _SHEET_DAYS[0]) & (days < _SHEET_DAYS[1])
    return np.where(recent, np.round((days - _SHEET_1970) * DAY, 3), np.nan)


def date_orders(column: pa.ChunkedArray) -> set[int]:
    """The readings that some date demands: DAY_FIRST for 25/02/2026, and MONTH_FIRST for 02/25/2026."""
    if not is_text(column):
        return set()
    starts = pc.unique(pc.utf8_slice_codeunits(pc.utf8_ltrim_whitespace(as_text(column)), 0, 6))
    found = (re.match(r"(\d\d?)[-/.](\d\d?)[-/.]", cell or "") for cell in starts.to_pylist())
    large = {(int(own[1]) > 12, int(own[2]) > 12) for own in found if own}
    return {DAY_FIRST if first else MONTH_FIRST for first, second in large if first != second}


def _seconds(column: pa.ChunkedArray) -> Floats:
    per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
    return numbers_in(column.cast(pa.int64())) / per_second


def _written(text: pa.Array) -> tuple[Floats, Floats]:
    """(`Times.seconds`, `Times.clock`). Without their clocks, few of the cells differ."""
    before, hour, minute, second, half, after = pc.extract_regex(text, _CLOCK).flatten()
    hours = numbers_in(hour)
    morning, evening = (
        pc.equal(half, own).fill_null(False).to_numpy(zero_copy_only=False) for own in "ap"
    )
    hours = np.where(morning | evening, hours % 12 + 12 * evening, hours)
    clock = 3600 * hours + 60 * numbers_in(minute) + np.nan_to_num(numbers_in(second, "decimal"))
    rest = pc.binary_join_element_wise(before, after, pa.scalar("@", text.type))
    code, dates = dictionary(pa.chunked_array([pc.coalesce(rest, text)]))
    midnights = np.array([_midnight(own) for own in dates.to_pylist()]).T[:, code]
    no_date = pc.equal(dates, "@").to_numpy(zero_copy_only=False)[code]
    return midnights + np.nan_to_num(clock), np.where(no_date, clock, np.nan)


def _midnight(text: str) -> tuple[float, float]:
    """Day first and month first, of a date with @ in place of any clock."""
    ahead = 0.0  # hours that the zone is
    if zone := re.search(r"@\s*([a-z]*)\s*(?:([-+])(\d\d?):?(\d\d)?\b)?", text):
        ahead = _ZONES.get(zone[1], 0)
        if zone[2]:
            ahead = int(f"{zone[2]}1") * (int(zone[3]) + int(zone[4] or 0) / 60)
        if zone[2] or zone[1][:3] not in _MONTHS:
            text = text.replace(zone[0], " ")
    parts = re.findall(r"[0-9]+", text)
    named = [word[:3] for word in re.findall("[a-z]+", text) if word[:3] in _MONTHS]
    readings = []  # (year, month, day)
    if named and len(parts) == 2:
        year, day = parts if len(parts[0]) == 4 else parts[::-1]
        readings = [(year, str(_MONTHS.index(named[-1]) + 1), day)]
    elif len(parts) == 3:
        a, b, c = parts
        readings = [(a, b, c)] if len(a) == 4 else [(c, b, a), (c, a, b)]
    days = []
    for year, month, day in readings:
        with suppress(ValueError, OverflowError):
            own = date(int(year) + 2000 * (len(year) < 3), int(month), int(day))
            days.append((own - date(1970, 1, 1)).days * DAY - 3600 * ahead)
    if re.search(r"\d\.\d+\.\d", text):  # where dates have points, the day comes first
        days = days[:1]
    return (days[0], days[-1]) if days else (np.nan, np.nan)
