"""Comparisons whose task is a prompt with its pair, as the data of a reward model is."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np

from ..._base.errors import InputError
from ..._base.lazy import pa, pc
from ..._base.strings import as_text
from ..._base.types import Array, Floats
from ..._core.chunks import PerTask, each_part
from ..._core.crowd import LONGER, NO_GOLD, AnyCrowd, Crowd
from ..._core.engine import Engine
from ..._core.estimator import Estimate, Settings
from ..._core.gold_sample import DOUBTFUL, EASY, fit_unless_picked, standing
from ..._data.abilities import Exportable, TakesWinners
from ..._data.answers import AnswerErrors, Answers, AnyAnswers, Kind
from ..._data.blocks import is_among
from ..._data.columns import BLANK, positions
from ..._data.findings import Content, Flag, Judgement
from ..._data.inputs import RESPONSES, Inputs, without_pair
from ..._data.rows import PROMPT
from ..._data.traits import Words
from .codec import STRENGTH
from .default import chose_first, left_share, task_items
from .kind import LEAST_JUDGED, Pairs, tie_word
from .preferences import FIRST, SECOND, TIE, accuracy, fit_preferences, outcomes, side_picks
from .verdicts import TIES

_Z = 1.645
_PROSE = 30  # characters, from which items are responses and not names


class Preferences(Pairs, Exportable, TakesWinners):
    words = Words(
        skill="chance of picking the better response",
        result="winner",
        class_noun="item",
        worker_columns={**Pairs.words.worker_columns, "longer_share": "Picks the longer"},
    )
    suffixes = (".jsonl",)

    def decode(self, crowd: Crowd, classes: pa.Array) -> tuple[Array, dict[str, Any]]:
        """The task's id names the prompt."""
        answer, columns = super().decode(crowd, classes)
        return answer, {name: own for name, own in columns.items() if name != PROMPT}

    def gold_table(self, answers: Answers) -> pa.Table:
        crowd = answers._crowd
        label = _winners(answers, np.full(crowd.n_tasks, TIE) if crowd.gold is None else crowd.gold)
        return pa.table({"task": answers._answered_ids, "label": label}).filter(crowd.has_gold)

    def with_winners(self, answers: AnyAnswers, tasks: pa.Array, winners: pa.Array) -> AnyAnswers:
        winners = pc.if_else(is_among(winners, TIES), pa.scalar("", winners.type), winners)
        answers = answers._changed(_settled, _keys(tasks, winners), answers._inputs)
        if not answers._crowd.n_gold:
            raise InputError(
                "the gold settles no task. Give the task or prompt, and the better item or `tie`"
            )
        return answers

    def auto(self, crowd: AnyCrowd, engine: Engine, settings: Settings) -> Estimate:
        fit = partial(fit_preferences, engine=engine, settings=settings)
        return fit_unless_picked(crowd, settings, fit, _picked)

    def pin_gold(self, crowd: Crowd, posterior: Floats) -> Floats:
        if crowd.gold is not None:
            posterior[crowd.has_gold, :2] = np.array([[0, 0], [1, 0], [0.5, 1]])[
                crowd.gold[crowd.has_gold]
            ]
        return posterior

    def confidence(self, crowd: Crowd, posterior: Floats) -> Floats:
        return _confidence(crowd, posterior)

    def task_table(self, answers: Answers, posterior: Floats, label_sep: str | None) -> pa.Table:
        crowd, outcome = answers._crowd, outcomes(posterior)
        columns = {
            "task": answers._answered_ids,
            "label": _winners(answers, outcome),
            "confidence": _confidence(crowd, posterior),
            "n_answers": crowd.task_sizes,
            "prompt": without_pair(answers._answered_ids),
            **dict(
                zip(
                    ("first", "second"),
                    map(answers._class_ids.take, task_items(crowd)),
                    strict=True,
                )
            ),
        }
        if STRENGTH in crowd.values.fields:
            columns["margin"] = _margins(posterior)
        return pa.table(columns)

    def result_table(
        self, answers: AnyAnswers, estimate: Estimate, label_sep: str | None
    ) -> PerTask:
        return Kind.result_table(self, answers, estimate, label_sep)

    def task_results(self, answers: Answers, posterior: Floats, label_sep: str) -> Any:
        return _winners(answers, outcomes(posterior))

    def answer_errors(self, crowd: AnyCrowd) -> AnswerErrors:
        return partial(_answer_errors, super().answer_errors(crowd))

    def score_workers(self, answers: AnyAnswers, estimate: Estimate, engine: Engine) -> Judgement:
        crowd, habits, skill = answers._crowd, estimate.details["habits"], estimate.skill
        low, high = (accuracy(habits.acuity + own * habits.error) for own in (-_Z, _Z))
        sizes = pc.utf8_length(as_text(answers._class_ids)).to_numpy()
        are_responses = sizes.mean() > _PROSE or len(sizes) > crowd.n_tasks
        n, n_gold, right, n_unequal, longer = crowd.total(_by_worker, sizes * are_responses)
        picks, flags, aside = crowd.total(side_picks), [], np.asarray(estimate.set_aside)
        for w in np.flatnonzero(aside):
            what = ("picked the left item", "picked the right item", "gave a tie")[
                picks[:, w].argmax()
            ]
            flags.append(Flag(w, "constant", f"nearly always {what}"))
        usual = np.average(skill, weights=crowd.worker_sizes)
        for w in np.flatnonzero((n >= LEAST_JUDGED) & (low < 0.5) & (high < usual) & ~aside):
            flags.append(
                Flag(
                    w,
                    "random",
                    f"matches the others hardly better than chance on {n[w]:,.0f} pairs",
                )
            )
        left = (picks[0] + picks[2] / 2) / np.maximum(crowd.worker_sizes, 1)
        columns = {
            "n_gold": n_gold.astype(np.int64),
            "gold_accuracy": pa.array(right / np.maximum(n_gold, 1), mask=n_gold == 0),
            "left_share": pa.array(left, mask=np.full(len(n), not picks[1:].any())),
            "longer_share": pa.array(longer / np.maximum(n_unequal, 1), mask=n_unequal == 0),
        }
        return Judgement(skill, low, high, n.astype(np.int64), flags, columns)

    def exported(self, answers: AnyAnswers, estimate: Estimate) -> Content:
        side = answers._crowd.side
        texts = None if side is None or side.text is None else side.text.to_numpy(False)
        lines = answers._each(
            _lines,
            estimate.posterior,
            answers._inputs,
            texts is not None and answers._crowd.scatter(texts),
        )

        def write(stream: IO[bytes]) -> None:
            stream.writelines(each_part(lines))

        return write


def _confidence(_: Crowd, posterior: Floats) -> Floats:
    first, tie = posterior.T[:2]
    return np.where(tie > 0, tie, np.maximum(first, 1 - first))


def _margins(posterior: Floats) -> Floats:
    """The winner's."""
    return np.maximum(posterior[:, 2] * np.array([-1, 1, 0])[outcomes(posterior)], 0).round(6) + 0.0


def _winners(answers: Answers, outcome: Array) -> pa.Array:
    names = as_text(answers._class_ids)
    winner = names.take(np.where(outcome == FIRST, *task_items(answers._crowd)))
    return pc.if_else(outcome == TIE, pa.scalar(tie_word(names), names.type), winner)


def _responses(answers: Answers, inputs: Inputs) -> list[pa.Array]:
    """The first's and the second's. Where the file holds none, the items stand for them."""
    items = map(as_text(answers._class_ids).take, task_items(answers._crowd))
    return [
        pc.coalesce(inputs.column(name, answers._answered_ids), own)
        for name, own in zip(RESPONSES, items, strict=True)
    ]


def _keys(tasks: pa.Array, winners: pa.Array) -> pa.Array:
    parts = (pc.utf8_trim_whitespace(as_text(own)) for own in (tasks, winners))
    return pc.binary_join_element_wise(*parts, pa.scalar("\0", pa.large_string()))


def _settled(answers: Answers, known: pa.Array, inputs: Inputs) -> Answers:
    """A row about a prompt settles each of its pairs that has the winner."""
    ids, items = (
        answers._answered_ids,
        map(as_text(answers._class_ids).take, task_items(answers._crowd)),
    )

    def is_named(*names: pa.Array) -> Array:
        keys = (_keys(task, own) for task in (ids, without_pair(ids)) for own in names)
        return np.any([positions(own, known) != BLANK for own in keys], axis=0)

    first, second = map(is_named, items, _responses(answers, inputs))
    tie = is_named(pa.repeat("", len(ids)))
    gold = np.select([first & ~second, second & ~first, tie], [FIRST, SECOND, TIE], NO_GOLD)
    return replace(answers, _crowd=replace(answers._crowd, gold=gold.astype(np.int32)))


def _picked(crowd: AnyCrowd, blind: Estimate) -> str:
    if side := standing(crowd, crowd.each(_confidence, blind.posterior)):
        return EASY if side > 0 else DOUBTFUL
    return "mostly corrections" if 2 * crowd.total(_n_wrong, blind.posterior) > crowd.n_gold else ""


def _n_wrong(crowd: Crowd, posterior: Floats) -> int:
    return int(np.count_nonzero(crowd.has_gold & (outcomes(posterior) != crowd.gold)))


def _answer_errors(
    of_pairs: AnswerErrors, answers: Answers, posterior: Floats, label_sep: str
) -> tuple[Any, Any]:
    return of_pairs(answers, posterior[:, 0], label_sep)


def _by_worker(crowd: Crowd, sizes: Array) -> Floats:
    """(5, n_workers) answers: checked; on gold; right on it; between unequal lengths; for the longer."""
    values, side = crowd.values.fields, np.sign(left_share(crowd) - 0.5)
    known, said = crowd.has_gold[crowd.task], np.sign(chose_first(crowd) - 0.5)
    right = (
        known
        if crowd.gold is None
        else known & (np.array([-1, 1, 0])[crowd.gold][crowd.task] == said)
    )
    others = crowd.by_task(crowd.worker != crowd.worker[crowd.task_start[:-1]][crowd.task]) > 0
    longer = side * np.nan_to_num(
        values.get(LONGER, np.sign(sizes[values["left"]] - sizes[values["right"]]))
    )
    counts = known | others[crowd.task], known, right, longer != 0, longer > 0
    return np.array([crowd.by_worker(own) for own in counts])


def _lines(answers: Answers, posterior: Floats, inputs: Inputs, texts: Any) -> bytes:
    crowd, outcome, (first, second) = (
        answers._crowd,
        outcomes(posterior),
        _responses(answers, inputs),
    )
    prompt = without_pair(answers._answered_ids)
    if texts is not False or (crowd.side and crowd.side.text is not None):
        own = crowd.side.text if texts is False and crowd.side else pa.array(texts, prompt.type)
        prompt = pc.coalesce(own, prompt)
    columns = {
        "prompt": prompt,
        "chosen": pc.if_else(outcome == FIRST, first, second),
        "rejected": pc.if_else(outcome == FIRST, second, first),
        "probability": _confidence(crowd, posterior).round(6),
    }
    if STRENGTH in crowd.values.fields:
        columns["margin"] = _margins(posterior)
    table = pa.table(columns).filter(pc.and_(outcome != TIE, pc.not_equal(first, second)))
    return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in table.to_pylist()).encode()
