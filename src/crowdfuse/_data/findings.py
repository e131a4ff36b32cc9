"""What a kind of answer hands to general code."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import IO, Any, NamedTuple

import numpy as np

from .._base.errors import InputError, counted
from .._base.lazy import pa
from .._base.notebook import displayed, table_html
from .._base.types import Array, Floats, Mask
from .._core.crowd import Values
from .._core.reliability import wilson_interval

MEASURES = {
    "alpha": "Krippendorff's alpha",
    "kappa": "Fleiss' kappa",
    "ac1": "Gwet's AC1",
    "raw": "Raw agreement",
    "cohen_kappa": "Cohen's kappa",
    "weighted_kappa": "Weighted kappa",
    "ordinal_alpha": "Ordinal alpha",
    "interval_alpha": "Interval alpha",
    "jaccard_alpha": "Jaccard alpha",
    "masi_alpha": "MASI alpha",
    "icc": "Intraclass correlation",
    "ac2": "Gwet's AC2",
}
MOST_CLASSES = 12  # that the report shows
_SETTLED = 0.99  # confidence, from which another answer would hardly ever change the result
_FEW_ANSWERS = 3  # below which no confidence settles a task
_FEW_TASKS, _WIDE = 30, 0.4  # the second is a width of alpha's 90% interval


@dataclass(frozen=True)
class Agreement:
    """Agreement on the tasks with at least two answers. A figure that is undefined is None, and
    `notes` says why. For label sets each label of a task is a yes-or-no question of its own.

    Attributes:
        alpha: Krippendorff's nominal alpha; for label sets, its mean over the labels that have one.
        ordinal_alpha: the same with the ordinal distance, if an order was given.
        interval_alpha: for numbers, alpha with the squared difference; `alpha` is then the same.
            With an order, the steps of the scale count as 1, 2, 3 and so on.
        label_alpha: for each class or label, alpha on whether it was given.
        kappa: Fleiss' kappa, which weighs every task alike; for label sets, its mean.
        raw: the share of pairs of answers to a task that are equal, as a mean over tasks.
        n_tasks: tasks with at least two answers.
        ac1: Gwet's AC1, which stays high when one class is very common.
        cohen_kappa: for single labels from exactly two workers.
        weighted_kappa: the same with quadratic weights, if an order was given.
        jaccard_alpha: for label sets, alpha with the Jaccard distance between whole sets.
        masi_alpha: the same with Passonneau's MASI distance, which also counts how two sets overlap.
        icc: for numbers and ordered classes, the intraclass correlation. `icc_form` names its form.
        ac2: for those too, Gwet's AC2 with quadratic weights.
        level: of the intervals.
        pairs: a table with a row per pair of workers who share a task, if it was asked for.
    """

    n_tasks: int
    alpha: float | None = None
    ordinal_alpha: float | None = None
    kappa: float | None = None
    raw: float | None = None
    label_alpha: dict[Any, float | None] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    interval_alpha: float | None = None
    ac1: float | None = None
    cohen_kappa: float | None = None
    weighted_kappa: float | None = None
    jaccard_alpha: float | None = None
    level: float = 0.9
    pairs: Any = field(default=None, repr=False, compare=False)
    # By measure, or by ("label_alpha", class): see `_core/reliability.py`.
    _trials: dict[Any, float] = field(default_factory=dict, repr=False, compare=False)
    masi_alpha: float | None = None
    icc: float | None = None
    ac2: float | None = None
    _intraclass: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.icc_form and (note := f"icc is {self.icc_form}") not in self.notes:
            object.__setattr__(self, "notes", (*self.notes, note))

    @property
    def icc_form(self) -> str | None:
        """ICC(2,1) if every worker answered every task, and else ICC(1,1), in words."""
        return self._intraclass and self._intraclass.form

    def interval(self, measure: str = "alpha", label: Any = None) -> tuple[float, float] | None:
        """(low, high) of a measure, or of `"label_alpha"` for a label. None if it is undefined."""
        if label is None:
            return self._bounds(measure, getattr(self, measure), self.level)
        return self._bounds((measure, label), self.label_alpha[label], self.level)

    def _bounds(self, key: Any, value: float | None, level: float) -> tuple[float, float] | None:
        if key == "icc" and value is not None:
            return self._intraclass.interval(level)
        if value is None or key not in self._trials:
            return None
        low, high = wilson_interval(
            value, self._trials[key], self.n_tasks, level, 0 if key == "raw" else -1
        )
        return float(low), float(high)

    @property
    def table(self) -> pa.Table:
        """measure, value, low, high: a row for alpha, and for each other measure that is defined."""
        names = [name for name in MEASURES if name == "alpha" or getattr(self, name) is not None]
        rows = [(getattr(self, name), *(self.interval(name) or (None, None))) for name in names]
        columns = [pa.array(column, pa.float64()) for column in zip(*rows, strict=True)]
        return displayed(pa.table([names, *columns], ["measure", "value", "low", "high"]))

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why there is too little data to rely on the figures, if so."""
        if self.n_tasks < _FEW_TASKS:
            found = f"{counted(self.n_tasks, 'task')} with two answers or more"
            return (f"too little data: {found}; even the intervals need about {_FEW_TASKS}",)
        low, high = self._bounds("alpha", self.alpha, 0.9) or (0, 0)
        if high - low > _WIDE:
            return (f"too little data: alpha may be anywhere from {low:.2f} to {high:.2f}",)
        return ()

    def _repr_html_(self) -> str:
        caption = (
            f"Agreement on {counted(self.n_tasks, 'task')}, with {100 * self.level:g}% intervals"
        )
        return table_html(self.table, caption, "\n".join([*self.notes, *self.warnings]))

    def __str__(self) -> str:
        figures = agreement_figures(self)
        line = ", ".join(f"{name} {figure_text(value)}" for name, value in figures.items())
        return "\n".join([line, *self.notes])


def figure_text(value: float | None) -> str:
    return "undefined" if value is None else f"{round(value, 3) + 0:.3f}"


def agreement_figures(agreement: Agreement) -> dict[str, float | None]:
    """The figures that apply to the answers, by their titles."""
    if agreement.interval_alpha is not None and agreement.ordinal_alpha is None:
        return {"Krippendorff's interval alpha": agreement.interval_alpha}
    figures = {"Krippendorff's alpha": agreement.alpha}
    if agreement.ordinal_alpha is not None:
        figures["ordinal alpha"] = agreement.ordinal_alpha
    if agreement.raw is None and agreement.alpha is not None:  # from a distance
        return figures
    return figures | {"Fleiss' kappa": agreement.kappa, "raw agreement": agreement.raw}


class Flag(NamedTuple):
    worker: Any  # the code
    name: str
    reason: str
    suspect: bool = True  # whether it speaks against the worker
    attentive: bool = False  # whether it shows that they read the tasks, though they erred


class Judgement(NamedTuple):
    """The workers, judged by gold and by the others' answers. Arrays are (n_workers,)."""

    skill: Floats  # higher is better
    low: Floats  # of its 90% interval
    high: Floats
    n_judged: Array
    flags: list[Flag]
    columns: dict[str, Any]  # the kind's own, for the workers' table
    evidence: Any = None  # what a saved model keeps of it


class Paired(NamedTuple):
    """Results beside the truth. Both have an answer for each scored task, and the same class codes."""

    found: Values
    truth: Values
    n_classes: int
    stated: Callable[[str], Floats | None]  # a column of the results by name, if they have it
    proba: Floats | None  # (n_tasks, n_classes) if they were given
    radius: float | None
    classes: pa.Array  # the names of the codes in `found` and `truth`


Scores = Callable[[Any], dict[str, float]]  # of a slice or a resample of the scored tasks
Content = Callable[[IO[bytes]], object]  # what writes a file


class Bars(NamedTuple):
    """Numbers of tasks, to draw as a bar each."""

    names: list[str]
    counts: Array


class Grid(NamedTuple):
    """Shares by two classes, to draw as shaded cells. A column beyond the names is of all others."""

    names: list[str]
    shares: Floats
    across: str
    down: str


class Figure(NamedTuple):
    """A `Plot` that is yet to be drawn."""

    title: str
    caption: str
    content: Bars | Grid
    facts_title: str = ""
    facts: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, repr=False)
class Plot:
    """One of the report's plots. A notebook draws it, and `svg` is the text of an SVG file."""

    title: str
    caption: str
    source: str  # the address of an image
    facts_title: str = ""
    facts: tuple[tuple[str, str], ...] = ()  # names and figures, listed below the image

    @property
    def svg(self) -> str:
        return base64.b64decode(self.source.partition(",")[2]).decode()

    def __repr__(self) -> str:
        return f"<Plot: {self.title}>"

    def _repr_html_(self) -> str:
        title, caption = escape(self.title), escape(self.caption)
        rows = "".join(f"<tr><td>{escape(a)}</td><td>{escape(b)}</td></tr>" for a, b in self.facts)
        facts = f"<table><caption>{escape(self.facts_title)}</caption>{rows}</table>"
        return (
            f"<div class='tex2jax_ignore mathjax_ignore'><p><strong>{title}.</strong> {caption}</p>"
            f"<img src='{escape(self.source)}' alt='{title}' style='background: white'>"
            f"{facts if rows else ''}</div>"
        )


def named_plot(plots: list[Plot], name: str) -> Plot:
    """The plot with this title, in any case. The first word of a title is enough."""
    titles = {plot.title.lower(): plot for plot in plots}
    for title, plot in titles.items():
        if f"{title} ".startswith(f"{name} ".lower()):
            return plot
    raise InputError(f"there is no plot {name!r}; choose from {', '.join(map(repr, titles))}")


Pieces = list[tuple[str, int]]  # runs of text, each with one of these styles
PLAIN, DIFFERS, AGREES, MISSED, TAG = range(5)


class Shapes(NamedTuple):
    """One answer or result, in pixels from the top left corner."""

    rectangles: Floats = np.empty((0, 4))  # x, y, width, height
    points: Floats = np.empty((0, 2))
    paths: Sequence[str] = ()  # SVG path data, to be filled


class Scene(NamedTuple):
    """The workers' marks on one image, beside the result."""

    answers: Sequence[Shapes]
    result: Shapes
    # The x, y, width and height shown, which paths need. By default it holds all rectangles and points.
    view: tuple[float, float, float, float] | None = None
    picture: str = ""  # the address of an image that fills the view
    size: tuple[int, int] | None = None  # the image's width and height, if the answers state them


class Sketch(NamedTuple):
    """A task's answers beside its result, for the report."""

    result: Pieces
    answers: list[Pieces]  # in the crowd's order
    scene: Scene | None = None


def is_open(confidence: Floats, n_answers: Array, safe: float) -> Mask:
    """Whether another answer may still help."""
    return (confidence < max(_SETTLED, safe)) | (n_answers < _FEW_ANSWERS)


def few_answers(n_answers: int) -> str:
    """The reason to queue a task with one answer or none."""
    return "only one answer" if n_answers else "no answer yet"
