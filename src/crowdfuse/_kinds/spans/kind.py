"""Spans as a kind of answer. Offsets count code points from 0, and the end is excluded."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import accumulate, pairwise
from typing import IO, Any, NamedTuple

import numpy as np

from ..._base.errors import InputError, counted, warn
from ..._base.lazy import pa
from ..._base.strings import as_text
from ..._base.types import Array, Floats, Mask
from ..._core.chunks import PerTask, each_part
from ..._core.crowd import AnyCrowd, Crowd, TaskValues, Values
from ..._core.estimator import Estimate
from ..._data.abilities import Exportable, MatchesMarks
from ..._data.answers import Answers, AnyAnswers
from ..._data.columns import positions
from ..._data.findings import AGREES, DIFFERS, MISSED, TAG, Content, Paired, Pieces, Scores, Sketch
from ..._data.traits import Words
from ..._structured.kind import ON_GOLD, precision_and_recall
from ..._structured.marks import MarksKind
from ..._structured.weights import Distance
from .. import COLUMNS
from .fit import f1, fit_spans, overlap_for, shared_characters, shared_spans, span_distance
from .texts import check_offsets, scattered_texts, spans_in, texts_of
from .tokens import tokenize

Span = tuple[int, int, int]  # start, end, class

_LONGEST = 200  # characters shown of a span, or of the text between two
_UNLABELLED = "SPAN"  # trainers need a name


class Spans(MarksKind, Exportable, MatchesMarks):
    columns = COLUMNS["spans"]
    words = Words(
        skill="F1 against the true spans",
        result="result",
        class_noun="class",
        confidence="F1 of the text's spans",
        worker_columns=ON_GOLD,
    )
    title = "span"
    mark_noun = "span"
    numbers = ("start", "end")
    whole_numbers = True
    text_cost = 6  # as Arrow, as Python strings and on their way to the parts
    main_scores = ("span_f1", "precision", "recall", "character_f1")

    def faults(self, marks: Mapping[str, Floats]) -> Iterator[tuple[Mask, str]]:
        start, end = marks["start"], marks["end"]
        yield (start % 1 != 0) | (end % 1 != 0), "a span's offsets must be whole numbers"
        yield start < 0, "a span starts before 0"
        yield end <= start, "a span must end after its start, as the end is excluded"

    def distance(self, crowd: AnyCrowd) -> Distance:
        return partial(span_distance, overlap_for(crowd))

    fit = staticmethod(fit_spans)

    def check_fit(self, answers: AnyAnswers, estimate: Estimate) -> None:
        side = answers._crowd.side
        if side is not None and not side.ignore_text:
            estimate.warnings += check_offsets(answers)

    def sketches(self, answers: Answers, posterior: Any, texts: list[str | None]) -> list[Sketch]:
        classes = as_text(answers._class_ids).to_pylist()
        return marked_spans(answers._crowd, posterior.values, texts, classes)

    def n_shared(self, ours: Values, theirs: Values) -> Array:
        """Without their classes, two spans of one answer may be equal, and only one has a partner."""
        rows = np.arange(len(ours.sizes))
        return np.minimum(
            shared_spans(ours, rows, theirs, rows)[0], shared_spans(theirs, rows, ours, rows)[0]
        )

    def result_table(
        self, answers: AnyAnswers, estimate: Estimate, label_sep: str | None
    ) -> PerTask:
        tables = super().result_table(answers, estimate, label_sep)
        return answers._each(_with_words, tables, scattered_texts(answers._crowd))

    suffixes = (".jsonl", ".ndjson")

    def exported(self, answers: AnyAnswers, estimate: Estimate) -> Content:
        return _training_lines(answers, estimate.posterior)

    def scores(self, paired: Paired) -> Scores:
        found, truth = paired.found, paired.truth
        both = found, (task := np.arange(len(truth.sizes))), truth, task
        spans, characters = shared_spans(*both), shared_characters(*both)

        def scores(rows: Any) -> dict[str, float]:
            counts = spans[:, rows].sum(axis=1)
            return {
                "span_f1": float(f1(counts)),
                **precision_and_recall(*counts),
                "character_f1": float(f1(characters[:, rows].sum(axis=1))),
            }

        return scores


def _with_words(answers: Answers, table: pa.Table, scattered: Array | None) -> pa.Table:
    """With each span's own text, if the tasks have one."""
    if scattered is None and (answers._crowd.side is None or answers._crowd.side.text is None):
        return table
    texts = [*texts_of(answers._crowd, scattered), None]
    rows = positions(table["task"].combine_chunks(), answers._answered_ids).tolist()
    spans = zip(rows, table["start"].to_pylist(), table["end"].to_pylist(), strict=True)
    words = [
        None if start is None else (text := texts[row]) and text[start:end]
        for row, start, end in spans
    ]
    return table.append_column("words", pa.array(words, pa.large_string()))


# Spans for the report, and as JSON Lines to train on, with a line for each text and its tokens' tags.


def marked_spans(
    crowd: Crowd, results: Values, texts: list[str | None], classes: list[str]
) -> list[Sketch]:
    """Spans that the result lacks are marked, and so are those of the result that were missed."""

    def sketch(task: int, text: str | None) -> Sketch:
        result = set(spans_in(results, task))

        def pieces(own: set[tuple[int, int, int]]) -> Pieces:
            ordered = sorted(own)
            starts = [start for start, _, _ in ordered]
            reach = [0, *accumulate((end for _, end, _ in ordered), max)]  # of the first n spans
            missed = [r for r in result if reach[bisect_left(starts, r[1])] <= r[0]]
            if text:
                return _in_text(text, own, result, missed, classes)
            runs: Pieces = []
            for span in sorted([*own, *missed]):
                start, end, label = span
                words = f"{start} to {end}"
                shown = f"[{words}] {classes[label]}" if label >= 0 else f"[{words}]"
                said = span in own
                runs += [(shown if said else f"missed {shown}", not said or span not in result)]
                runs += [(" · ", False)]
            return runs[:-1] or [("nothing", False)]

        answers = range(*crowd.task_start[task : task + 2])
        return Sketch(pieces(result), [pieces(set(spans_in(crowd.values, e))) for e in answers])

    return [sketch(task, text) for task, text in enumerate(texts)]


def _in_text(
    text: str, own: set[Span], result: set[Span], missed: list[Span], classes: list[str]
) -> Pieces:
    """The text with the spans highlighted, each followed by its class. Long runs are cut short."""
    styles, tags = np.zeros(len(text), np.int8), defaultdict[int, list[str]](list)
    for style, spans in ((MISSED, missed), (AGREES, own & result), (DIFFERS, own - result)):
        for start, end, label in sorted(spans):
            styles[start:end] = style
            tags[min(end, len(text))] += [classes[label]] if label >= 0 and style != MISSED else []
    cuts, runs = (
        sorted({0, len(text), *(np.flatnonzero(np.diff(styles)) + 1).tolist(), *tags}),
        Pieces(),
    )
    for start, end in pairwise(cuts):
        words = text[start:end]
        if len(words) > _LONGEST:
            words = f"{words[: _LONGEST // 2]} … {words[-_LONGEST // 2 :]}"
        runs += [(words, int(styles[start])), *((name, TAG) for name in tags.get(end, ()))]
    return runs


class _Lines(NamedTuple):
    data: bytes
    n_untagged: int  # spans that overlap a tagged one


def _training_lines(answers: AnyAnswers, posterior: PerTask) -> Content:
    scattered = scattered_texts(answers._crowd)
    if n_bare := answers._total(_n_without_text, scattered):
        if n_bare == answers._crowd.n_tasks:
            raise InputError("an export of spans needs the tasks' text; give it with --tasks")
        warn(f"the export leaves out {counted(n_bare, 'task')} without text")
    check_offsets(answers)

    def write(stream: IO[bytes]) -> None:
        parts, n_untagged = answers._each(_lines, posterior, scattered), 0
        for data, n in each_part(parts):
            stream.write(data)
            n_untagged += n
        if n_untagged:
            warn(
                f"ner_tags cannot show overlaps, and so lacks {counted(n_untagged, 'span')};"
                " the export's list of spans has them all"
            )

    return write


def _n_without_text(answers: Answers, scattered: Array | None) -> int:
    return texts_of(answers._crowd, scattered).count(None)


def _lines(answers: Answers, posterior: TaskValues, scattered: Array | None) -> _Lines:
    names = [*as_text(answers._class_ids).to_pylist(), _UNLABELLED]
    ids, lines, n_untagged = answers._answered_ids.to_pylist(), [], 0
    for task, text in enumerate(texts_of(answers._crowd, scattered)):
        if text is None:
            continue
        spans = spans_in(posterior.values, task)
        tokens = tokenize([text], np.array([span[:2] for span in spans], np.int64).ravel())
        tags = ["O"] * len(tokens.start)
        for start, end, label in sorted(spans, key=lambda span: span[0] - span[1]):  # longest first
            first, stop = tokens.covered(np.array(start), np.array(end))
            if set(tags[first:stop]) == {"O"}:
                tags[first:stop] = [
                    f"B-{names[label]}",
                    *[f"I-{names[label]}"] * (stop - first - 1),
                ]
            else:
                n_untagged += 1
        line = {
            "task": ids[task],
            "text": text,
            "spans": [{"start": a, "end": b, "label": names[label]} for a, b, label in spans],
            "tokens": [text[a:b] for a, b in zip(tokens.start, tokens.end, strict=True)],
            "ner_tags": tags,
            "confidence": round(float(posterior.confidence[task]), 4),
        }
        lines.append(json.dumps(line, default=str) + "\n")
    return _Lines("".join(lines).encode(), n_untagged)
