"""The tasks' own columns, such as a link, which travel to the labels and the queue."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from .._base.errors import InputError, listed, shown, warn
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .columns import dictionary, first_rows, positions, take_or_null
from .naming import matching_names

# Hidden columns, for reposting: the id of the HIT or record that held the task, and its fields as JSON.
POST, JSON = "\0post", "\0json"
PLACE = "\0place"  # for predictions: the id in Label Studio of a task that the user named otherwise
# Only where inputs stand beside answers: the task's one worker, or else SEVERAL.
WHO, SEVERAL = "\0who", "\0"
ITEM = "\0item {}"  # for a field of a kind whose answer is a choice among the task's inputs
SYSTEM, RESPONSES = "\0system", ("\0first", "\0second")  # of a task, for `rank` and for preferences
PAIR_DIGITS = 12  # that follow a prompt and " #" in the id of one of its pairs
LINK, SENTENCE = r"(?i)^https?://\S+$", r"\pL\S* +\S"
ORIGINAL = "crowdfuse_task"
FOUR_BYTES = re.compile("[\U00010000-\U0010ffff]")


class Control(NamedTuple):
    """How a Label Studio project holds the answers to one question."""

    example: list[dict[str, Any]]  # the entries of one answer, or of one region
    values: dict[str, Any]  # each label as the project spells it
    unit: str = ""  # what offsets count


@dataclass(frozen=True)
class Inputs:
    """Adds up over blocks. Each table has a row per task, and the first value that is not blank counts."""

    patterns: tuple[str, ...] = ()
    offered: tuple[str, ...] = ()  # every name that could have been kept
    parts: tuple[tuple[pa.Array, Mapping[str, pa.Array]], ...] = ()  # (tasks, columns)
    varying: frozenset[str] = frozenset()  # names whose cells differ within a task
    patchy: frozenset[str] = frozenset()  # or are blank in only some of its rows
    answers: frozenset[str] = frozenset()  # in which a platform keeps the workers' own work
    items: Mapping[str, str] = field(default_factory=dict)  # each ITEM's name in the project
    keys: frozenset[str] = frozenset()  # columns and nested fields that give the answer away
    control: Control | None = None

    def __add__(self, other: Inputs) -> Inputs:
        control = self.control or other.control
        if self.control and other.control:
            values = {**other.control.values, **self.control.values}
            control = Control(self.control.example, values, self.control.unit or other.control.unit)
        return Inputs(
            self.patterns or other.patterns,
            tuple(dict.fromkeys(self.offered + other.offered)),
            self.parts + other.parts,
            self.varying | other.varying,
            self.patchy | other.patchy,
            self.answers | other.answers,
            {**other.items, **self.items},
            self.keys | other.keys,
            control,
        )

    def renamed(self, new_ids: Callable[[pa.Array], pa.Array]) -> Inputs:
        return replace(self, parts=tuple((new_ids(ids), own) for ids, own in self.parts))

    def chosen(self, names: Iterable[str]) -> list[str]:
        names = list(names)
        places = (i for pattern in self.patterns for i in _matching(pattern, names))
        return list(dict.fromkeys(names[i] for i in places))

    def shown(self, tasks: pa.Array) -> list[str | None]:
        """What stands for each task in a report: of the columns that were named, which `*` alone
        does not do, its link or else its longest sentences.

        Numbered inputs, as url1 and url2, may belong to other tasks of the same HIT.
        """
        named = replace(self, patterns=tuple(p for p in self.patterns if p.strip("*"))).names
        stem = {name: re.sub(r"\d+", "", name) for name in named}
        n_alike = Counter(stem.values())
        names = [name for name in stem if n_alike[stem[name]] == 1 and name not in self.varying]
        columns = [self.column(name, tasks) for name in names]
        links = [own for own in columns if mostly(own, LINK)]
        prose = [own for own in columns if mostly(own, SENTENCE)]
        best = links or sorted(prose, key=lambda own: -pc.sum(pc.utf8_length(own)).as_py())
        return best[0].to_pylist() if best else [None] * len(tasks)

    def of_rows(
        self,
        task: pa.ChunkedArray,
        columns: Mapping[str, pa.ChunkedArray],
        offered: Iterable[str],
        worker: pa.ChunkedArray | None = None,
        may_vary: bool = False,
    ) -> Inputs:
        """From columns with any number of rows for a task. Give `worker` if some may be theirs."""
        if not len(task):
            return replace(self, offered=tuple(offered))
        codes, ids = dictionary(pc.utf8_trim_whitespace(as_text(task)).fill_null(""))
        kept, varying, patchy, starts = {}, set(), set(), first_rows(codes)
        for name, column in columns.items():
            own, values = dictionary(column.fill_null(""))
            filled = np.flatnonzero(pc.not_equal(values, "").to_numpy(zero_copy_only=False)[own])
            first = own[starts]
            first[codes[filled[::-1]]] = own[filled[::-1]]
            if may_vary and (own[filled] != first[codes[filled]]).any():
                varying.add(name)
            if worker is not None and (own != first[codes]).any():
                patchy.add(name)
            kept[name] = values.take(first)
        if worker is not None:
            own, values = dictionary(as_text(worker).fill_null(""))
            several = np.bincount(codes, own != own[starts][codes]) > 0
            kept[WHO] = pc.if_else(several, SEVERAL, values.take(own[starts]))
        return replace(
            self,
            offered=tuple(offered),
            parts=((ids, kept),),
            varying=frozenset(varying),
            patchy=frozenset(patchy),
        )

    def completed(self, tasks: pa.Array, items: Mapping[str, pa.Array]) -> Inputs:
        """With these items, by field, for the tasks whose own rows did not give them."""
        part = tasks, {ITEM.format(name): column for name, column in items.items()}
        names = {name: self.items.get(name, name) for name in items}
        return replace(self, parts=(*self.parts, part), items=names)

    def check(self) -> None:
        for pattern in self.patterns:
            if pattern.strip("*") and not _matching(pattern, self.offered):
                known = f". They are {listed(self.offered, 30)}" if self.offered else ""
                raise InputError(f"--keep: no input column is {shown(pattern)}{known}")
        if differing := [name for name in self.names if name in self.varying]:
            warn(f"--keep: {listed(differing)} differs within a task, and the first value is kept")

    @property
    def _held(self) -> list[str]:
        return list({name: None for _, own in self.parts for name in own if name[:1] != "\0"})

    @property
    def named(self) -> list[str]:
        """Those that were named in full."""
        plain = replace(self, patterns=tuple(p for p in self.patterns if "*" not in p))
        return plain.chosen(self._held)

    @property
    def names(self) -> list[str]:
        """A wildcard does not take what differs between a task's answers."""
        skipped = self.varying - {*self.named}
        return [name for name in self.chosen(self._held) if name not in skipped]

    def column(self, name: str, tasks: pa.Array) -> pa.Array:
        """Null where a task has none."""
        parts = [(ids, own[name]) for ids, own in self.parts if name in own]
        if not parts:
            return pa.nulls(len(tasks), pa.large_string())
        ids, values = (
            pa.concat_arrays(list(map(as_text, own))) for own in zip(*parts, strict=True)
        )
        filled = pc.not_equal(values, "")
        row = positions(pc.utf8_trim_whitespace(as_text(tasks)), ids.filter(filled))
        return take_or_null(values.filter(filled), row)


def with_inputs(table: pa.Table, inputs: Inputs) -> pa.Table:
    """After the table's own columns. A name that is taken gets `input_` before it."""
    if "task" not in table.column_names:
        return table
    tasks = table["task"].combine_chunks()
    for name in inputs.names:
        column = inputs.column(name, tasks)
        if name in table.column_names and table[name].combine_chunks().equals(column):
            continue
        while name in table.column_names:
            name = f"input_{name}"
        table = table.append_column(name, column)
    return table


def without_pair(ids: Any) -> Any:
    """The prompts of tasks that are a prompt with its pair."""
    return pc.replace_substring_regex(as_text(ids), rf" #[0-9a-f]{{{PAIR_DIGITS}}}$", "")


def mostly(cells: pa.Array, pattern: str) -> bool:
    return (pc.sum(pc.match_substring_regex(cells, pattern)).as_py() or 0) > len(cells) / 2


def _matching(pattern: str, names: Sequence[str]) -> list[int]:
    """In any case, and with or without the prefix that an export puts before its inputs."""
    lower, pattern_lower = [name.lower() for name in names], pattern.lower()
    forms = (pattern_lower.removeprefix(prefix) for prefix in ("input.", "input:", "data."))
    found = (matching_names(form, lower) for form in forms)
    return matching_names(pattern, names) or next(filter(None, found), [])


# The field that leads the answers to a reposted task back to its id.


def original_ids(marks: pa.ChunkedArray, task: pa.ChunkedArray, named: bool) -> pa.ChunkedArray:
    """The id in a row's mark, or else `task`. Where the user `named` the field of ids, that decides,
    and the mark only restores the characters that MTurk could not take."""
    if not len(marks):
        return task
    codes, values = dictionary(marks)
    ids = [unquote(mark.strip().removeprefix("id:")) for mark in values.to_pylist()]
    marked = pc.not_equal(pc.utf8_trim_whitespace(marks), "")
    if named:
        marked = pc.and_(marked, pc.equal(task, text_column(map(for_mturk, ids)).take(codes)))
    return pc.if_else(marked, text_column(ids).take(codes), task)


def for_mturk(cell: str) -> str:
    return FOUR_BYTES.sub(lambda found: f"&#{ord(found[0])};", cell)


def from_mturk(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    def character(found: re.Match[str]) -> str:
        return chr(code) if 2**16 <= (code := int(found[1])) < 0x110000 else found[0]

    return text_column(re.sub(r"&#(\d{5,7});", character, cell) for cell in cells.to_pylist())


def text_column(cells: Iterable[str]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(list(cells), pa.large_string())])
