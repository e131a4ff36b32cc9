"""Text as a kind of answer. An answer's items are the `byte`s of its UTF-8."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..._base.groups import offsets, owners
from ..._base.lazy import pa, pc
from ..._base.types import Array, Floats
from ..._core.crowd import AnyCrowd, Crowd, TaskValues, Values
from ..._core.engine import Engine
from ..._core.estimator import Estimate, Method
from ..._data.abilities import Decidable
from ..._data.account import Origin
from ..._data.answers import Answers, Codec
from ..._data.blocks import Survey, as_lists
from ..._data.findings import Paired, Pieces, Scores, Sketch
from ..._data.rows import Options
from ..._data.traits import Words
from ..._structured.kind import ON_GOLD, StructuredKind
from ..._structured.weights import Distance
from .. import COLUMNS
from .codec import TextCodec
from .fit import fit_texts, merge_texts
from .tokens import Tokens, text_distance, texts_of

_WORK_BYTES = 40  # held for each byte of text while it is aligned
_MISSING = "\u2038"  # a caret, where an answer lacks words


class Texts(StructuredKind, Decidable):
    columns = COLUMNS["text"]
    words = Words(
        skill="share of words that are right",
        result="text",
        confidence="share of words that are right",
        worker_columns=ON_GOLD,
    )
    title = "text"
    merging = "aligned their answers and voted on each word"
    main_scores = ("word_error_rate", "exact_match")

    def abridged(self, survey: Survey) -> Survey:
        """The cells stay, as they may yet be read as classes."""
        texts = survey.values("label")
        mean_bytes = texts.values.nbytes / max(len(texts.values), 1)
        return replace(survey, n_bytes=int(_WORK_BYTES * mean_bytes * texts.counts.sum()))

    def codec(self, survey: Survey, origin: Origin, options: Options, notes: list[str]) -> Codec:
        return TextCodec(pa.array([], pa.string()), options.map)

    def decode(self, crowd: Crowd, classes: pa.Array) -> tuple[Array, dict[str, Any]]:
        return np.arange(crowd.n_answers), {"label": texts_of(crowd.values)}

    def distance(self, crowd: AnyCrowd) -> Distance:
        return text_distance

    merge = staticmethod(merge_texts)

    def weighted(
        self,
        crowd: AnyCrowd,
        engine: Engine,
        merge: Callable[..., TaskValues],
        description: str,
        *args: Any,
    ) -> Estimate:
        return fit_texts(crowd, self.compared(crowd, engine), merge, description, *args)

    def described(self, answers: Answers, values: Values) -> pa.Array:
        return texts_of(values)

    def task_table(self, answers: Answers, posterior: Any, label_sep: str | None) -> pa.Table:
        words = _word_confidence(posterior.values)
        if label_sep is not None:
            words = pc.binary_join(words.cast(pa.large_list(pa.string())), " ")
        table = super().task_table(answers, posterior, label_sep)
        return table.append_column("word_confidence", words.take(self.rows_of_tasks(answers)))

    def sketches(self, answers: Answers, posterior: Any, texts: list[str | None]) -> list[Sketch]:
        return _marked_differences(answers._crowd, posterior.values)

    def scores(self, paired: Paired) -> Scores:
        found, truth = paired.found, paired.truth
        both, task = Values.joined([found, truth]), np.arange(len(truth.sizes))

        def errors(by_character: bool) -> tuple[Floats, Array]:
            tokens = Tokens(both, by_character)
            return tokens.edits(task, len(task) + task), np.maximum(tokens.sizes[len(task) :], 1)

        (edits, length), letters = errors(False), np.divide(*errors(True))
        return lambda rows: {
            "word_error_rate": float((edits / length)[rows].mean()),
            "corpus_word_error_rate": float(edits[rows].sum() / length[rows].sum()),
            "character_error_rate": float(letters[rows].mean()),
            "exact_match": float((edits[rows] == 0).mean()),
        }


class _Characters(Texts):
    def distance(self, crowd: AnyCrowd) -> Distance:
        return partial(text_distance, by_character=True)


@dataclass(kw_only=True, eq=False, repr=False)
class CharacterVote(Method):
    """Aligns a task's texts and votes on each character, with good workers counting for more.

    It suits short codes, such as serial numbers, where no worker may have the whole word right.

    Examples:
        >>> import crowdfuse as cf
        >>> answers = {
        ...     "task": [1, 1, 1],
        ...     "worker": ["ann", "bo", "cy"],
        ...     "label": ["XB-1204", "AB-7204", "AB-1209"],
        ... }
        >>> cf.CharacterVote().fit_predict(answers)
        {1: 'AB-1204'}
    """

    name = "character-vote"
    _kinds = ("text",)
    _scales = True

    def _fit(self, crowd: AnyCrowd, engine: Engine) -> Estimate:
        return _Characters().weighted(crowd, engine, merge_texts, "", True)


def _word_confidence(values: Values) -> pa.Array:
    """For each text, a list of the least confidence within each word. Null where there was no vote."""
    if "confidence" not in values.fields:
        return pa.nulls(len(values.sizes), pa.large_list(pa.float64()))
    assert values.start is not None
    tokens = Tokens(values)
    sizes = pc.binary_length(tokens.spellings).to_numpy()[tokens.spelling]
    before = offsets(sizes)
    first = before[:-1] + (values.start - before[tokens.start])[owners(tokens.start)]
    is_edge = np.zeros(values.start[-1] + 1, bool)
    is_edge[first] = is_edge[values.start] = True
    edges = np.flatnonzero(is_edge[:-1])
    least = np.minimum.reduceat(values["confidence"], edges)[np.searchsorted(edges, first)]
    return as_lists(tokens.sizes, least.astype(float).round(2))


# Where each answer departs from its task's result, for the report.


def _marked_differences(crowd: Crowd, results: Values) -> list[Sketch]:
    from rapidfuzz.distance import Levenshtein

    both = Values.joined([crowd.values, results])
    tokens, texts = Tokens(both), texts_of(both).to_pylist()
    typed = tokens.spellings.to_pylist()

    def marked(answer: int, result: int) -> Pieces:
        spelling = tokens.spelling[tokens.start[answer] : tokens.start[answer + 1]]
        if not len(spelling):
            return [(texts[answer], texts[answer] != texts[result])]
        runs: Pieces = []
        for step in Levenshtein.opcodes(tokens.sequences[answer], tokens.sequences[result]):
            text = "".join(typed[k] for k in spelling[step.src_start : step.src_end])
            runs.append((text or _MISSING, step.tag != "equal"))
        return runs

    return [
        Sketch(
            [(texts[result], False)],
            [marked(answer, result) for answer in range(*crowd.task_start[task : task + 2])],
        )
        for task, result in enumerate(range(crowd.n_answers, len(texts)))
    ]
