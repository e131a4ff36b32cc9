"""A profile together with what each column's name says, and plans made from columns' places."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os.path import commonprefix
from typing import Any

from ..._base.errors import Doubt
from ..._base.lazy import cached_property
from ..._data import names
from ..._data.names import plain_name
from ..._data.rows import FILE, FOLDER, NOBODY, PATH, ROW, Options
from ..._files.table import Table
from ..._files.unnesting import ANY, KEY
from ..plan import Plan, arguments, flags
from ..profile import Profile
from ..stamps import stamp_columns

Places = tuple[int, ...]

EVIDENCE = 10  # cases, from which it means something that a relation never fails
NEARLY_ALL = 0.9
MOST_CLASSES = 64  # values of a column of labels to tick, of questions or of samples
MOST_TRIED = 24  # columns in one role, levels of JSON, or readings in a message


class View(Profile):
    """`level` is the innermost list or keyed object of JSON that has been opened."""

    def __init__(self, table: Table, options: Options, level: str = "") -> None:
        super().__init__(table, options)
        self.level, self.notes, self.left_out = level, list[str](), dict[str, str]()
        self.took_question = False  # whether a rule has found what `--question` names
        self.titles = [name if table.all_text else _title(name) for name in self.names]
        self.real = [i for i, name in enumerate(self.names) if not re.search(r"(^|\.)@", name)]
        self.inner = [i for i in self.real if self.names[i].startswith(level)]  # may be answers
        self._plain = [
            {plain_name(title), plain_name(name.rpartition(".")[2])}
            for name, title in zip(self.names, self.titles, strict=True)
        ]

    # What the user, the names and the files say.

    def given(self, role: str) -> list[int]:
        value = getattr(self.options, role)
        if role.endswith("_cols"):
            return self.table.find_all(value, self.table.owner is None)
        wanted = [value] if isinstance(value, str) else value or ()
        if role == "confidence_col" and self.table.owner:  # only some files may have it
            return [i for name in wanted for i in self.table.named(name)]
        if (
            role == "label_col"
            and len(own := [*{*self.table.named(value or "@0")} & {*self.inner}]) == 1
        ):
            return own
        return [self.table.column(name) for name in wanted if name != NOBODY]

    @property
    def chosen(self) -> list[int]:
        """The column of labels that the user named, as that or as the question."""
        given = self.options
        asked = (
            self.table.named(given.question) if given.question and not given.question_col else []
        )
        self.took_question |= bool(asked)
        return self.given("label_col") or asked[:1]

    def documented(self, known: Iterable[str], among: Sequence[int] | None = None) -> list[int]:
        wanted = {*map(plain_name, known)}
        return [i for i in (self.real if among is None else among) if self._plain[i] & wanted]

    def is_called(self, index: int, *known: str) -> bool:
        return bool(self.documented(known, [index]))

    def side(self, index: int) -> int:
        """1 if a column's name or values are those of items, -1 if of people, and else 0."""
        title = "" if index in self.keys or index not in self.real else self.titles[index]
        if names.is_person(title) or self.mostly(index, names.PERSON_ID):
            return -1
        is_item = names.is_item_like(title) or self.is_called(index, *names.TASK)
        return int(is_item or self.mostly(index, names.ITEM_ID))

    def forms(self, columns: Iterable[int]) -> dict[int, str]:
        """Their names with # for each number."""
        return {i: re.sub(r"\d+", "#", self.titles[i]) for i in columns}

    def are_people(self, columns: Sequence[int]) -> bool:
        """Whether most are named like `coder B`, or like `label_1` and `label_2`."""
        forms = self.forms(columns)
        n_alike = Counter(forms.values())
        named = (
            names.is_person(own) or (names.is_label_like(own) and n_alike[own] > 1)
            for own in forms.values()
        )
        return 2 * sum(named) > len(columns)

    def holds_objects(self, index: int) -> bool:
        return self.mostly(index, r'^(\["?)?\{')

    def place(self, name: str) -> int:
        return self.names.index(name)

    @cached_property
    def times(self) -> list[int]:
        dated = [
            i for i in self.real if self.table.all_text and self.mostly(i, r"\d[-/.]\d.*\d:\d\d")
        ]
        return [*stamp_columns(self.table), *dated]

    @cached_property
    def paths(self) -> list[int]:
        """The parts of the path that differ between the files."""
        parts = (FILE, FOLDER, PATH) if self.table.owner else ()
        return [i for i in map(self.place, parts) if self.n(i) > 1 or self.n(self.place(PATH)) == 1]

    @property
    def owner(self) -> int | None:
        """The one that tells all the files apart."""
        return next((i for i in self.paths if self.fixes([i], self.place(PATH))), None)

    @cached_property
    def keys(self) -> Places:
        """The columns that hold the keys of JSON objects, from the outside in."""
        paths = (
            self.level[: found.start()] + KEY for found in re.finditer(re.escape(ANY), self.level)
        )
        return tuple(self.place(name) for name in paths if name in self.names)

    @property
    def structure(self) -> list[int]:
        """The columns that together say where a row lies: its file, its record, its keys and places."""
        own = sorted([*self.keys, *(i for i, name in enumerate(self.names) if name.endswith(ROW))])
        return [i for i in (self.owner, *own) if i is not None and self.n_values(i) > 1]

    def is_innermost(self, index: int) -> bool:
        return bool(self.level) and self.names[index].startswith(self.level.removesuffix(ANY))

    def without_twins(self, columns: Sequence[int]) -> list[int]:
        """Of columns that tell the same rows apart, the first."""
        return [
            i for k, i in enumerate(columns) if not any(self.are_twins(i, j) for j in columns[:k])
        ]

    # Plans.

    def plan(self, layout: str, **roles: Any) -> Plan:
        return self.amended(replace(self.options, format=self.options.format or layout), **roles)

    def amended(self, plan: Plan, **roles: Any) -> Plan:
        """With these options, of which columns are given by their places. The user's own stay."""
        for role, own in roles.items():
            given = getattr(self.options, role)
            if role == "task_col":
                roles[role] = (*given, *map(self.table.flag_for, own[len(given) :]))
            elif role.endswith("_col") and isinstance(own, int):
                roles[role] = given if given and self.table.all_text else self.table.flag_for(own)
            elif role.endswith("_cols"):
                roles[role] = given or self._patterns(own)
        return replace(plan, **roles)

    def _patterns(self, columns: Sequence[int]) -> tuple[str, ...]:
        """Their names, or else all but the others. Later JSON records may bring more such fields."""
        own = [self.table.flag_for(i) for i in columns]
        path = "" if self.table.all_text else commonprefix(own).rpartition(".")[0]  # noqa: RUF071
        every = f"{path}.*" if path else "*"
        others = [
            f"!{self.table.flag_for(i)}" for i in self.table.find_all([every]) if i not in columns
        ]
        is_json = self.names[0] == ROW
        return (every, *others) if is_json or len(own) > max(EVIDENCE, len(others)) else tuple(own)

    def doubt(self, cause: str, readings: Mapping[str, Plan], kind: type[Doubt] = Doubt) -> Doubt:
        some = list(readings.items())[:MOST_TRIED]
        words = {what: flags(arguments(plan, self.asked)) for what, plan in some}
        return kind(f"{self.table.origin.name}: {cause}", words)

    @cached_property
    def asked(self) -> Options:
        """What the user gave, which the flags of a doubt add to."""
        return self.options

    def the_one(self, role: str, columns: Sequence[int], plan: Plan) -> int:
        """The only one of these columns, or else a doubt about which has the role."""
        if len(columns) == 1:
            return columns[0]
        readings = {
            f"{self.listed(i)} is the {role}": self.amended(
                plan, **{f"{role}_col": (i,) if role == "task" else i}
            )
            for i in columns
        }
        raise self.doubt(f"more than one column could be the {role}", readings)

    def listed(self, *columns: int) -> str:
        return self.table.listed(columns)


def _title(name: str) -> str:
    """The part of a nested field's name that says what it is: user of `votes.user`, item id of `item.id`."""
    if names.is_file_name(name):  # whose dot is no path's
        return ".".join(name.split(".")[-2:])
    *outer, last = [part for part in name.split(".") if part != ANY] or ["value"]
    if outer and last.lower() in ("id", "name", "value"):
        return outer[-1] if last.lower() == "value" else f"{outer[-1]} {last}"
    return last
