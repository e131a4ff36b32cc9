"""What the report says. `page.html` and `questions.html` lay it out, and escape every value."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import numpy as np

from ..._base.discreet import file_name, shared_folder, shown_text, unsigned, without_folders
from ..._base.errors import counted
from ..._base.lazy import pa
from ..._core.estimator import Estimate
from ..._data.answers import AnyAnswers
from ..._data.columns import positions, take_or_null
from ..._data.findings import AGREES, MEASURES, MOST_CLASSES, Agreement, Plot, figure_text
from ..._files.write import Content
from ..._version import __version__
from ..estimates import Estimates
from ..queue import relabel_queue
from ..verdict import SAFE, Decisions, ErrorRange, Verdict, accuracy_interval
from ..workers import Assessment
from . import plots
from .drawing import drawing, on_pictures, task_sketches, who_said

_MOST_ROWS = 1000
_MOST_BYTES = 4_500_000
_MOST_SKETCHES = 12  # tasks
_LOW_ALPHA = 0.4
_LINK = re.compile(r"https?://[^\s<>\"]{1,2000}", re.IGNORECASE | re.ASCII)
_MOST_WORKERS = 1000


@dataclass(frozen=True)
class Findings:
    answers: AnyAnswers
    estimate: Estimate
    method: str
    description: str
    verdict: Verdict
    assessment: Assessment
    agreement: Agreement
    label_sep: str
    estimates: Estimates | None
    safe: float
    n_safe: int
    error_range: ErrorRange | None
    notes: list[str]
    errors: tuple[int, pa.Table] | None  # as from `likely_errors`
    decisions: Decisions | None  # these two of label sets
    per_label: pa.Table | None


def template(name: str, workers: pa.Array) -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        # Markup, which is a subclass, was made of values that have passed here.
        finalize=lambda value: unsigned(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": "{:,.0f}".format,
        "share": _share,
        "drawing": drawing,
        "figure": figure_text,
        "text": partial(shown_text, folder=shared_folder(workers[:_MOST_ROWS].to_pylist())),
        "file_name": file_name,
        "without_folders": without_folders,
    }
    environment.tests["link"] = _is_link
    environment.globals["today"] = date.today().isoformat()
    return environment.get_template(name)


def _is_link(value: Any) -> bool:
    return (
        isinstance(value, str)
        and bool(_LINK.fullmatch(value.strip()))
        and value.strip().isprintable()
    )


def page(findings: Findings, title: str | None = None, images: Any = None) -> bytes:
    answers, assessment = findings.answers, findings.assessment
    skill = assessment.table["skill"].to_numpy()
    workers = assessment.table.take(
        np.lexsort((skill, ~assessment.suspect[: len(skill)]))[:_MOST_ROWS]
    ).to_pylist()
    queue = relabel_queue(answers, findings.estimate.posterior, _MOST_ROWS, findings.label_sep)
    queue = queue.filter(
        (queue["confidence"].fill_null(0).to_numpy() < findings.safe)
        | (queue["n_answers"].to_numpy() == 1)
    )
    about = answers._inputs.shown(queue["task"].combine_chunks())
    tasks = [
        task | {"text": task["text"] or own}
        for task, own in zip(queue.to_pylist(), about, strict=True)
    ]
    texts = {task["task"]: task["text"] for task in tasks}
    answered = queue["task"].filter(queue["n_answers"].to_numpy() > 0).combine_chunks()
    sketches = task_sketches(answers, findings.estimate.posterior, answered[:_MOST_SKETCHES])
    sketches = [own._replace(text=texts[own.task]) for own in sketches]
    if images is not None:
        sketches = on_pictures(answers, sketches, images)
    sizes = answers._crowd.total(answers._kind.class_sizes)
    commonest = answers._class_ids.take(np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLASSES]))
    measured = findings.estimate.measured
    agreement = findings.agreement
    figures = _agreement_rows(agreement)
    values = {
        **vars(findings),
        "kind": answers._kind,
        "title": title,
        "wrong": _with_texts(answers, findings.errors[1]) if findings.errors else [],
        "labels": []
        if findings.per_label is None
        else findings.per_label.sort_by([("n_tasks", "descending")])[:_MOST_ROWS].to_pylist(),
        "highlights": any(style == AGREES for own in sketches for _, style in own.sketch.result),
        "said": {} if sketches else who_said(answers, answered),
        "measured": measured and accuracy_interval(measured),
        "alpha": _main_alpha(findings.agreement),
        "estimated": _estimated(findings.estimates),
        "version": __version__,
        "steps": _next_steps(findings),
        "plots": main_plots(findings),
        "figures": figures,
        "agreement_plot": _agreement_plot(figures) if figures[1:] else None,
        "class_alpha": [
            (name, agreement.label_alpha[name], agreement.interval("label_alpha", name))
            for name in commonest.to_pylist()
        ],
        "own_columns": {
            name: title
            for name, title in answers._kind.words.worker_columns.items()
            if any(worker.get(name) is not None for worker in workers)
        },
    }
    layout, n_rows = template("page.html", answers.worker_ids), _MOST_ROWS
    while True:
        text = layout.render(
            values,
            workers=workers[:n_rows],
            tasks=tasks[:n_rows],
            sketches=sketches[: n_rows * _MOST_SKETCHES // _MOST_ROWS],
        ).encode(errors="replace")
        if len(text) <= _MOST_BYTES or not n_rows:
            return text
        n_rows //= 2


def _with_texts(answers: AnyAnswers, rows: pa.Table) -> list[dict[str, Any]]:
    tasks = rows["task"].combine_chunks()
    texts = answers._texts_of(tasks)
    own = take_or_null(texts["text"], positions(tasks, texts["task"].combine_chunks())).to_pylist()
    about = answers._inputs.shown(tasks)
    return [row | {"text": a or b} for row, a, b in zip(rows.to_pylist(), own, about, strict=True)]


def all_plots(findings: Findings) -> list[Plot]:
    made, caption = main_plots(findings), "Each line is a 90% interval."
    if drawn := _agreement_plot(_agreement_rows(findings.agreement)):
        made.append(Plot("Agreement", caption, drawn))
    if estimated := _estimated(findings.estimates):
        made.append(Plot("Estimates", caption, estimated["plot"]))
    return made


def _next_steps(findings: Findings) -> list[tuple[str, str]]:
    """(the step, its grounds)"""
    answers, verdict, assessment = findings.answers, findings.verdict, findings.assessment
    steps = []
    if findings.estimate.warnings:
        texts = (without_folders(own, answers.account.source) for own in findings.estimate.warnings)
        grounds = " ".join(f"{text[0].upper()}{text[1:]}." for text in texts)
        steps.append(("Check before you use the labels.", shown_text(grounds, 2000)))
    elif findings.n_safe:
        wrong = _share(verdict.confident_errors / findings.n_safe)
        steps.append(
            (
                f"Use the {counted(findings.n_safe, f'safe {answers._kind.words.result}')}.",
                f"Their estimated error rate is {wrong}."
                if answers._kind.words.confidence
                else f"About {wrong} of them are estimated to be wrong.",
            )
        )
    n_open = answers.n_tasks - verdict.n_confident
    if answers._kind.words.confidence and findings.safe == SAFE and n_open > verdict.n_confident:
        grounds = (
            f"A confidence of {SAFE:g} asks for a nearly perfect {answers._kind.words.result}, and"
            f" {n_open:,} fall short of it. If less will do, give that figure as --safe. If not, the"
            " relabel command lists the tasks where another answer helps most."
        )
        steps.append(("Decide how good is good enough.", grounds))
    elif n_open and findings.decisions:
        how = (
            f"{findings.decisions.sure_share:.1%} of the decisions on single labels are sure already. The"
            " relabel command lists the tasks, each with its labels in doubt."
        )
        steps.append((f"Ask again about the {counted(n_open, 'task')} with a doubtful label.", how))
    elif n_open:
        how = "The relabel command lists them, the most useful first."
        steps.append((f"Buy more answers for the {counted(n_open, 'doubtful task')}.", how))
    if n_suspects := int(assessment.suspect.sum()):
        theirs = _share(answers._crowd.worker_sizes @ assessment.suspect / answers.n_answers)
        grounds = f"They gave {theirs} of the answers. A flag is evidence, not proof."
        steps.append(
            (f"Review the {counted(n_suspects, 'flagged worker')} before paying.", grounds)
        )
    title, alpha = _main_alpha(findings.agreement)
    if not findings.agreement.n_tasks:
        steps.append(
            ("Give some tasks to several workers.", "Without overlap, no answer can be checked.")
        )
    elif alpha is not None and alpha < _LOW_ALPHA:
        steps.append(("Check the instructions.", f"Agreement is low: {title} is {alpha:.2f}."))
    if not answers._crowd.n_gold or findings.estimate.picked:
        grounds = "Even 20, drawn at random and given as gold, measure and correct the result."
        steps.append(("Label a few tasks yourself.", grounds))
    return steps


def _estimated(estimates: Estimates | None) -> dict[str, Any] | None:
    """The commonest classes' rows, and their drawing."""
    if estimates is None:
        return None
    rows = estimates.table.to_pylist()
    main = [row for row in rows if row["quantity"] != "accuracy"]
    shown = sorted(main, key=lambda row: -row["estimate"])[:MOST_CLASSES]
    names = [shown_text(row["label"] or row["quantity"], 60) for row in shown]
    value, low, high = (
        np.array([row[name] for row in shown], float) for name in ("estimate", "low", "high")
    )
    notes = list(estimates.notes)
    if len(shown) < len(main):
        notes.append(f"the {len(shown)} commonest of {len(main):,} are shown")
    return {
        "rows": shown + rows[len(main) :],
        "plot": plots.intervals(names, value, low, high, rows[0]["quantity"]),
        "notes": notes,
    }


def _agreement_rows(agreement: Agreement) -> list[tuple[str, Any, Any]]:
    """(title, value, interval). Where alpha is the interval alpha, it stands once."""
    names = agreement.table["measure"].to_pylist()
    titles = dict(MEASURES, icc=(agreement.icc_form or "").partition(":")[0])
    if "interval_alpha" in names and agreement.ordinal_alpha is None:
        names.remove("interval_alpha")
        titles["alpha"] = "Krippendorff's interval alpha"
    return [(titles[name], getattr(agreement, name), agreement.interval(name)) for name in names]


def _agreement_plot(rows: list[tuple[str, Any, Any]]) -> str | None:
    if not (drawn := [(title, value, *ends) for title, value, ends in rows if ends]):
        return None
    names, *columns = zip(*drawn, strict=True)
    value, low, high = map(np.array, columns)
    short = ["Alpha" if name.startswith("Krippendorff") else name for name in names]
    return plots.intervals(short, value, low, high, "Agreement, with 90% intervals")


def _main_alpha(agreement: Agreement) -> tuple[str, float | None]:
    if agreement.ordinal_alpha is not None:
        return "Krippendorff's ordinal alpha", agreement.ordinal_alpha
    return "Krippendorff's alpha", agreement.alpha


def main_plots(findings: Findings) -> list[Plot]:
    answers, assessment = findings.answers, findings.assessment
    skill, n_answers = (assessment.table[name].to_numpy() for name in ("skill", "n_answers"))
    judged = np.flatnonzero(~np.isnan(skill))
    sample = judged[:: 1 + len(judged) // plots.MOST_POINTS]
    caption = "Each dot is a worker."
    if len(sample) < len(judged):
        caption += f" A sample of {len(sample):,} of {len(judged):,} is shown."
    confidence = plots.confidence(findings.verdict.histogram, findings.safe)
    made = [
        Plot("Confidence", f"How sure the {answers._kind.words.result}s are.", confidence),
        *map(plots.drawn, answers._kind.figures(answers, findings.estimate)),
    ]
    if len(assessment.table):
        workers = plots.skill(n_answers[sample], skill[sample], assessment.suspect[sample])
        made.append(Plot("Skill against activity", caption, workers))
    return made


def _share(value: float) -> str:
    return "under 0.1%" if 0 < value < 0.001 else f"{value:.1%}"


# One report on several questions: an overview, the workers' verdicts, and each question's own page.


def joint_page(
    results: Mapping[str, Any],
    pages: Mapping[str, Content],
    left_out: Mapping[str, str],
    verdicts: pa.Table,
    title: str | None,
) -> bytes:
    flagged = verdicts["n_flagged"].to_numpy()
    order = np.lexsort((verdicts["skill"].to_numpy(), -flagged))
    return (
        template("questions.html", verdicts["worker"])
        .render(
            results=results,
            sections=[_sections(page, f"q{i}-") for i, page in enumerate(pages.values(), 1)],
            left_out=left_out,
            workers=verdicts.take(order[:_MOST_WORKERS]).to_pylist(),
            n_workers=len(verdicts),
            n_flagged=np.count_nonzero(flagged),
            source=next(iter(results.values())).answers.account.source,
            title=title,
            version=__version__,
        )
        .encode(errors="replace")
    )


def _sections(page: Content, prefix: str) -> str:
    """A page's own HTML, with ids that no other has. Users' quotes and brackets are escaped in it."""
    page(stream := io.BytesIO())
    body = stream.getvalue().decode().partition("</header>")[2].rpartition("<footer")[0]
    return re.sub(r'( id="| data-table="| href="#)', rf"\1{prefix}", body)
