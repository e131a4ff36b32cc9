"""The order of a worker's answers to a task, by a table's columns of times.

Those are parsed only once repeats have turned up, and only on the tasks that have any.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from .._base.errors import InputError, counted, listed, shown, warn
from .._base.groups import owners
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Array, Floats
from .._core.crowd import Crowd
from .._data.account import Origin
from .._data.blocks import Block, as_lists
from .._data.columns import BLANK
from .shuffle import TaskRows
from .stamps import DAY, DAY_FIRST, MONTH_FIRST, date_orders, of_sheet, times_in

# Under other names, such as `time` or `completed`, a cell may be a length of time or a tick.
_SURE_NAME = re.compile(r"(?i)(stamp|ts|at|epoch)$")
_LEAST_PAUSE = 600  # seconds between a worker's rows on a task, from which they are two sittings


class TimeColumn(NamedTuple):
    """A file's column of times."""

    file: str
    place: str  # as in `Origin`
    column: str


Signs = Counter[tuple[TimeColumn, int | str]]  # what a column's cells show, such as a date order


class Dating(NamedTuple):
    """How each column is read, from the signs in all blocks."""

    stamps: list[TimeColumn]
    orders: list[int | None]  # None if the dates could be read either way
    in_days: list[bool]  # whether its small numbers are a spreadsheet's days
    dated: list[bool]  # whether its name or cells show that it is meant to hold dates

    @property
    def widths(self) -> Counter[tuple[str, str]]:
        """How many columns each file has."""
        return Counter(stamp[:2] for stamp in self.stamps)

    @property
    def depth(self) -> int:
        return max(self.widths.values(), default=1)

    @classmethod
    def of(cls, signs: Signs) -> Dating:
        """A file whose dates show no order has that of the other files, if they agree."""
        stamps, orders = sorted({stamp for stamp, _ in signs}), []
        for stamp in stamps:
            shown_orders = [(own.file, sign) for own, sign in signs if isinstance(sign, int)]
            found = {order for file, order in shown_orders if file == stamp.file}
            found = found or {order for _, order in shown_orders}
            orders.append(found.pop() if len(found) == 1 else None)
        dated = [
            bool(
                signs[own, "dates"] or _SURE_NAME.search(own.column) or "date" in own.column.lower()
            )
            for own in stamps
        ]
        return cls(stamps, orders, [not signs[stamp, "not days"] for stamp in stamps], dated)


def signs_of(block: Block, row: Array) -> Signs:
    """`row` lists the rows on tasks with repeats."""
    signs: Signs = Counter()
    for name, column in block.stamps.items():
        stamp, (seconds, _, number) = _stamp(block, name), times_in(column.take(row))
        signs[stamp, "dates"] = int(np.isfinite(seconds).sum())
        signs.update([(stamp, "present"), *((stamp, order) for order in date_orders(column))])
        signs[stamp, "not days"] = int(np.isnan(of_sheet(number[~np.isnan(number)])).sum())
    return +signs


class Timed(NamedTuple):
    """Rows with their times, each of which settles the ties of those before."""

    row: Array
    time: Floats  # (turn, reading, row). A blank is -inf, and an unknown time NaN
    stamp: Array  # (turn, row) places in `Dating.stamps`, or BLANK
    line: Array

    @classmethod
    def of(cls, block: Block, row: Array, dating: Dating) -> Timed:
        time = np.full((dating.depth, 2, len(row)), -np.inf)
        stamp = np.full((dating.depth, len(row)), BLANK)
        clock, unread = np.full(len(row), np.nan), np.full(len(row), BLANK)
        if "time" in block.numbers:  # an export's own
            time[0] = np.nan_to_num(block.numbers["time"][row], nan=-np.inf)
        elif not block.stamps:
            time[0] = np.nan
        for name, column in block.stamps.items():
            index, found = dating.stamps.index(_stamp(block, name)), times_in(column.take(row))
            seconds, order = found.seconds, dating.orders[index]
            if order is not None:
                seconds = seconds[[order, order]]
            if dating.in_days[index] or _SURE_NAME.search(name):
                number = of_sheet(found.number) if dating.in_days[index] else found.number
                seconds = np.where(np.isnan(number), seconds, number)
            clock, new = np.where(np.isnan(clock), found.clock, clock), np.isfinite(seconds[0])
            if dating.dated[index]:
                unread[np.isnan(seconds[0]) & np.isnan(found.clock) & (unread == BLANK)] = index
            for k in range(dating.depth):
                free = new & (stamp[k] == BLANK)
                time[k][:, free], stamp[k, free] = seconds[:, free], index
                new &= ~free
        dated = stamp[0] != BLANK
        at_midnight = dated & (np.where(dated, time[0, 0], 0) % DAY == 0)
        time[0] += np.nan_to_num(clock) * at_midnight  # the date and the clock have a column each
        unknown = ~dated & (unread != BLANK)
        time[0][:, unknown], stamp[0, unknown] = np.nan, unread[unknown]
        return cls(row, time, stamp, block.origin.number(row))

    def added_to(self, rows: pa.Table) -> pa.Table:
        """As a column of lists, which are empty for the other rows."""
        cells = np.vstack([*self.time, self.stamp, self.line]).T
        sizes = np.bincount(self.row, minlength=len(rows)) * cells.shape[1]
        return rows.append_column("timed", as_lists(sizes, cells.ravel()))

    @classmethod
    def among(cls, rows: pa.Table, depth: int) -> Timed:
        """The inverse of `added_to`."""
        row = np.flatnonzero(pc.list_value_length(rows["timed"]).to_numpy())
        cells = pc.list_flatten(rows["timed"]).to_numpy().reshape(-1, 3 * depth + 1).T
        time, stamp = cells[: 2 * depth].reshape(depth, 2, -1), cells[2 * depth : -1].astype(int)
        return cls(row, time, stamp, cells[-1].astype(int))

    def of_answers(self, task: Array, dating: Dating) -> Timed:
        """Without the times that are the same in all rows of a task, as they describe the task."""
        _, first, task = np.unique(task[self.row], return_index=True, return_inverse=True)
        shared, widths = np.zeros(self.stamp.shape, bool), dating.widths
        for name in {own.column for own in dating.stamps}:
            here = np.array([*(own.column == name for own in dating.stamps), False])[self.stamp]
            value = np.where(here, self.time[:, DAY_FIRST], -np.inf).max(axis=0)
            differs = ~np.isfinite(value) | (value != value[first][task])
            shared |= here & (np.bincount(task, differs) == 0)[task]
        width = np.array([*(widths[own[:2]] for own in dating.stamps), -1])[self.stamp[0]]
        turn = np.argsort(shared, axis=0, kind="stable")
        time = np.take_along_axis(np.where(shared[:, None], -np.inf, self.time), turn[:, None], 0)
        stamp = np.take_along_axis(np.where(shared, BLANK, self.stamp), turn, 0)
        time[0][:, shared.sum(axis=0) == width] = np.nan  # its file has no other times
        return self._replace(time=time, stamp=stamp)


class Order(NamedTuple):
    rank: Floats  # of each row; rows of equal rank count in the order that they stand
    other: Floats | None  # with the month first, if that is another order
    uses: Signs  # pairs of a task and a worker that each column "decided" or left "unread"


def order_of(part: TaskRows, dating: Dating) -> Order:
    """Where one of a worker's rows on a task has no known time, the order of those rows counts."""
    row, time, stamp, _ = Timed.among(part.rows, dating.depth).of_answers(part.task, dating)
    worker = part.rows["worker"].to_numpy()[row]
    pair = part.task[row].astype(np.int64) << 32 | worker.astype(np.uint32)
    _, group, sizes = np.unique(pair, return_inverse=True, return_counts=True)
    own = (sizes[group] > 1) & (worker != BLANK)
    row, group, time, stamp = row[own], group[own], time[:, :, own], stamp[:, own]
    unknown = np.isnan(time[0, 0])
    time[:, :, np.isin(group, group[unknown])] = 0

    ranks = np.zeros((2, len(part.task)))
    for reading in (MONTH_FIRST, DAY_FIRST):
        order = np.lexsort([*time[::-1, reading], group])
        ranks[reading, row[order]] = np.arange(len(row))
    keys, rivals = time[:, DAY_FIRST, order], np.diff(group[order]) == 0
    later = rivals & (keys[:, 1:] != keys[:, :-1])  # (turn, row)
    deciding = stamp[:, order[1:]][later & (later.cumsum(axis=0) == 1)]
    uses: Signs = Counter()
    for use, found in (("decided", deciding), ("unread", stamp[0, unknown])):
        counts = np.bincount(found[found != BLANK])
        uses.update({(dating.stamps[i], use): int(counts[i]) for i in np.flatnonzero(counts)})
    return Order(ranks[0], None if np.array_equal(*ranks) else ranks[1], uses)


def sampled_times(block: Block, row: Array, dating: Dating) -> list[tuple[str, str, float, float]]:
    """(task, worker, the time with the day first and with the month first) of these rows."""
    ids = (
        as_text(own.values.take(own.codes[row])).to_pylist() for own in (block.task, block.worker)
    )
    return list(zip(*ids, *Timed.of(block, row, dating).time[0], strict=True))


def are_apart(sample: list[tuple[str, str, float, float]]) -> bool:
    """Whether nearly all of a worker's further rows on a task came after a pause. The parts of one
    answer come together."""
    times = defaultdict(list)
    for task, worker, *readings in sample:
        times[task, worker].append(readings)
    rivals = [np.sort(own, axis=0) for own in times.values() if len(own) > 1]
    apart = [
        np.isfinite(own).all() and np.diff(own, axis=0).min() >= _LEAST_PAUSE for own in rivals
    ]
    return sum(apart) > 0.8 * len(apart)


def first_difference(crowd: Crowd, other: Crowd) -> int | None:
    """The first answer that differs between two choices among the same repeats."""
    ours, theirs = crowd.values, other.values
    if ours.start is not None and (longer := ours.start != theirs.start).any():
        return int(longer.argmax()) - 1
    for name, a in ours.fields.items():
        b = theirs[name]
        if len(items := np.nonzero((a != b) & ((a == a) | (b == b)))[0]):
            return int(items[0] if ours.start is None else owners(ours.start)[items[0]])
    return None


def ambiguity(part: TaskRows, row: int, dating: Dating) -> InputError:
    """For a row that counts under only one reading of the dates."""
    timed = Timed.among(part.rows, dating.depth).of_answers(part.task, dating)
    unsure = timed.time[:, DAY_FIRST] != timed.time[:, MONTH_FIRST]  # (turn, row)
    on_task = part.task[timed.row] == part.task[row]
    worker = part.rows["worker"].to_numpy()
    k, i = np.argwhere(unsure & on_task & (worker[timed.row] == worker[row]))[0]
    stamp = dating.stamps[timed.stamp[k, i]]
    return Origin(stamp.file, stamp.place).error(
        f"this worker gave task {shown(part.tasks['id'][int(part.task[row])].as_py())} different"
        f" answers, and which is later is ambiguous: the dates in {shown(stamp.column)} may have the"
        " day or the month first. Write them as YYYY-MM-DD, or rename the column to go by the order"
        " of the rows",
        timed.line[i],
    )


def report(uses: Signs, repeats: str | None, notes: list[str]) -> None:
    for (stamp, use), n in sorted(uses.items()):
        if use == "unread":
            warn(
                f"{stamp.file}: {shown(stamp.column)} is no date or time in {counted(n, 'row')} with"
                " repeated answers, so the order of those rows counts. Write it as YYYY-MM-DD HH:MM:SS"
            )
    if columns := sorted({stamp.column for stamp, use in uses if use == "decided"}):
        which = "earliest" if repeats == "first" else "latest"
        notes.append(f"of a worker's answers to a task, the {which} by {listed(columns)} counts")


def _stamp(block: Block, name: str) -> TimeColumn:
    return TimeColumn(block.origin.name, block.origin.place, name)
