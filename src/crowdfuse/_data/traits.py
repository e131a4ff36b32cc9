"""Plain facts about a kind of answer: the columns that hold it, and the words for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

DEFAULT_KIND = "label"
STATED = "(confidence)"  # the name under which a table of results hands a codec its confidences


class Columns(NamedTuple):
    """The columns in which a table holds one kind of answer."""

    name: str  # of the kind
    # Each field, with the other names that it goes by. `label` has the usual ones too.
    fields: Mapping[str, tuple[str, ...]] = {"label": ()}
    optional_fields: tuple[str, ...] = ()
    label_names: tuple[str, ...] = ()  # more names of the label's column
    # Other columns that say the same as the fields, and are preferred if all are there.
    equivalent_fields: Mapping[str, tuple[str, ...]] = {}
    # For tables without the fields' columns: the column that each field is then taken from.
    other_fields: tuple[Mapping[str, str], ...] = ()
    are_marks: bool = False  # whether an answer is a list of rows, which may also fill one cell
    has_task_column: bool = True


class Words(NamedTuple):
    """How messages and the report speak of one kind of answer."""

    skill: str  # completes "Skill is a worker's estimated ..."
    result: str = "label"  # what a task ends up with
    class_noun: str = ""  # what the values' codes name, if they have any
    # Where a result can be partly right: completes "A confidence is the expected ...".
    confidence: str = ""
    worker_columns: Mapping[str, str] = {}  # the report's titles of `Judgement.columns`


class Likeness(NamedTuple):
    """How far cells that would be read as classes look like another kind."""

    hint: str  # for the user, if they stay classes
    sure: bool  # whether to read them as that kind unasked
    strong: bool  # whether the kind is in doubt, so that the user must name it
