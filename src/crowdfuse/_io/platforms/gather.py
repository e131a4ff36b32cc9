"""Responses into rows: choosing the question, and accounting for every response."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from ..._base.errors import InputError, listed
from ..._base.lazy import pa
from ..._data.account import Origin
from ..._data.coding import Rows
from ..columns import TEXT, plain_name
from ..options import Options
from ..records import as_word
from .response import Labels, Platform, Record, Response, Unusable

_NOTHING: Record = {}
_MEDIA = {*TEXT, "image", "audio", "video", "html", "url"}
_PREFIXES = ("answer.", "input.", "output:", "input:", "data.")


class Gatherer:
    """Collects one platform's records, from any number of files."""

    def __init__(self, platform: Platform, options: Options) -> None:
        self._platform, self._options = platform, options
        self._responses: list[Response] = []
        self._places: list[tuple[Origin, int]] = []
        self._answers: dict[Any, Mapping[str, Labels]] = {}
        self._texts: dict[str, str] = {}
        self.left_out: Counter[str] = Counter()
        self.notes: list[str] = []

    def add(
        self, origin: Origin, path: PurePosixPath, records: Iterable[tuple[int, Record]]
    ) -> None:
        for row, record in records:
            try:
                if (note := self._platform.note(record)) and note not in self.notes:
                    self.notes.append(note)
                for response in self._platform.responses(record, path):
                    self._keep(response)
                    self._places.append((origin, row))
            except Unusable as error:
                raise origin.error(str(error)) from None
            except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
                cause = f"it has no {error}" if isinstance(error, KeyError) else error
                raise origin.error(
                    f"not a usable {self._platform.title} record: {cause}", row
                ) from None

    def _keep(self, response: Response) -> None:
        """Of the inputs, which may be large, only the text stays."""
        inputs = {plain_name(name): value for name, value in response.inputs.items()}
        if (chosen := self._options.task_col) is not None and not response.dropped:
            if plain_name(_bare(chosen)) not in inputs:
                raise Unusable(
                    f"no task field {chosen!r}. The fields are {listed(response.inputs)}"
                )
            response.task = inputs[plain_name(_bare(chosen))]
        response.task, response.worker = as_word(response.task), as_word(response.worker)
        if response.task not in self._texts and (
            texts := [inputs[n] for n in TEXT if isinstance(inputs.get(n), str)]
        ):
            self._texts[response.task] = as_word(texts[0])
        if not response.dropped and not response.worker.strip():
            response.dropped = "without a worker"
        # A large export has few distinct answers, so responses share them.
        response.worker, response.inputs = sys.intern(response.worker), _NOTHING
        response.answers, response.gold = (
            self._shared(response.answers),
            self._shared(response.gold),
        )
        self._responses.append(response)

    def _shared(self, answers: Mapping[str, Labels]) -> Mapping[str, Labels]:
        key = tuple((question, *labels) for question, labels in answers.items())
        return self._answers.setdefault(key, answers)

    def rows(self, name: str) -> Rows:
        if len(workflows := {response.workflow for response in self._responses}) > 1:
            for response in self._responses:
                response.answers = {
                    f"{response.workflow}/{q}": v for q, v in response.answers.items()
                }
                response.gold = {f"{response.workflow}/{q}": v for q, v in response.gold.items()}
            self.notes.append(
                f"there are {len(workflows)} workflows, so questions are named workflow/question"
            )
        question, kept = self._question(name), []
        for i, response in enumerate(self._responses):
            if response.only not in (None, question):
                self.left_out["about another question"] += 1
            elif response.dropped:
                self.left_out[response.dropped] += 1
            elif question not in response.answers and not self._platform.absent_is_blank:
                self.left_out["not answered"] += 1
            else:
                kept.append(i)
        kept = self._in_counting_order(kept)
        responses = [self._responses[i] for i in kept]

        def column(values: Iterable[Any], kind: Any = None) -> pa.ChunkedArray:
            return pa.chunked_array([pa.array(list(values), kind or pa.large_string())])

        def place(row: int) -> str:
            origin, at = self._places[kept[row]]
            return origin.place(at) if origin.name == name else f"{origin.name}, {origin.place(at)}"

        lists = pa.large_list(pa.large_string())
        rows = Rows(
            Origin(name, place),
            column(r.task for r in responses),
            column(r.worker for r in responses),
            column((r.answers.get(question, []) for r in responses), lists),
            format=f"{self._platform.title} export, question {question!r}",
            notes=self.notes,
            left_out=self.left_out,
            may_be_single=True,
        )
        rows.extras["seconds"] = column((r.seconds for r in responses), pa.float64())
        if self._texts:
            rows.extras["text"] = column(self._texts.get(r.task) for r in responses)
        if any(r.gold.get(question) for r in responses):
            rows.extras["gold"] = column((r.gold.get(question) or None for r in responses), lists)
        return rows

    def _in_counting_order(self, kept: list[int]) -> list[int]:
        """Each worker's responses to a task, ordered so that the one that counts comes last."""
        time = np.nan_to_num([self._responses[i].time for i in kept], nan=-np.inf)
        pair = np.zeros(len(kept), np.int64)
        for role in ("task", "worker"):
            codes: dict[str, int] = {}
            ids = (getattr(self._responses[i], role) for i in kept)
            pair = pair << 32 | np.fromiter(
                (codes.setdefault(x, len(codes)) for x in ids), np.int64
            )
        rank = np.argsort(np.argsort(time, kind="stable")) * (
            -1 if self._platform.keeps_first else 1
        )
        ordered = np.empty(len(kept), np.int64)
        ordered[np.argsort(pair, kind="stable")] = np.array(kept, np.int64)[
            np.lexsort((rank, pair))
        ]
        return ordered.tolist()

    def _question(self, name: str) -> str:
        live = [response for response in self._responses if not response.dropped]
        questions = list(
            dict.fromkeys(question for response in live for question in response.answers)
        )
        if not questions:
            reasons = Counter(response.dropped for response in self._responses if response.dropped)
            why = (
                ", ".join(f"{n:,} {reason}" for reason, n in reasons.items())
                or "no classification question"
            )
            raise InputError(f"{name}: no answers in this {self._platform.title} export ({why})")
        if (chosen := self._options.question or self._options.label_col) is not None:
            bare = _bare(chosen)
            for form in (chosen, bare, bare.rpartition(".")[0]):
                for question in sorted(questions, key=lambda question: question != form):
                    if plain_name(question) == plain_name(form):
                        return question
            raise InputError(
                f"{name}: no question {chosen!r}. The questions are {listed(questions, 30)}"
            )
        questions = [q for q in questions if any(r.answers.get(q) for r in live)] or questions
        if (preferred := self._platform.preferred_question) and preferred in questions:
            return preferred
        if self._platform.mixes_inputs:
            questions = _asked(questions, live)
        if len(questions) > 1:
            raise InputError(
                f"{name}: has several questions: {listed(questions, 30)}. Choose one with --question"
            )
        return questions[0]


def _bare(name: str) -> str:
    return next(
        (name[len(prefix) :] for prefix in _PREFIXES if name.lower().startswith(prefix)), name
    )


def _asked(fields: list[str], responses: list[Response]) -> list[str]:
    """The fields that have gold or vary within a task; failing that, all that are not named as inputs."""
    first: dict[str, Response] = {}
    asked: set[str] = set()
    for response in responses:
        other = first.setdefault(response.task, response)
        asked.update(
            f
            for f in fields
            if response.gold.get(f) or response.answers.get(f) != other.answers.get(f)
        )
    return (
        [f for f in fields if f in asked]
        or [f for f in fields if f.lower() not in _MEDIA]
        or fields
    )
