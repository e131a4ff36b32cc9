"""Comparisons as a kind of answer. The crowd's classes are the items, and a task is a pair of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..._base.errors import InputError, counted, warn
from ..._base.lazy import pa, pc, special
from ..._base.strings import as_text
from ..._base.types import Array, Floats
from ..._core.chunks import PerTask
from ..._core.crowd import NO_GOLD, SHARE, SWAPPED, AnyCrowd, Crowd, Values
from ..._core.engine import Engine, single_threaded_blas
from ..._core.estimator import Estimate, Settings
from ..._core.gold_sample import fit_unless_picked
from ..._core.reliability import effective_sample_size
from ..._data.abilities import HasOutcomes, TakesTrust
from ..._data.account import Origin
from ..._data.answers import AnswerErrors, Answers, AnyAnswers, Codec
from ..._data.blocks import MOST_DISTINCT, Survey
from ..._data.columns import BLANK, positions
from ..._data.findings import Agreement, Flag, Judgement, Paired, Scores
from ..._data.rows import ANYONE, PROMPT, Options
from ..._data.spelling import alike_spellings, mapped
from ..._data.traits import Words
from .. import COLUMNS
from .codec import IS_SAMPLE, STRENGTH, PairCodec, bare, one_spelling, pair_names
from .default import (
    chance_ahead,
    chose_first,
    fit_acuities,
    gold_pairs,
    how_picked,
    in_gold_order,
    left_share,
    task_items,
)
from .verdicts import TIES, are_signed, leads
from .voices import joined_codes, merged, voices_of

LEAST_JUDGED = 15  # answers, before anyone is flagged
_MOST_NAMES = 200  # items of prompts, from which they are responses, whose spelling matters
_ONE_SIDED = 0.95  # of a worker's answers


class Pairs(TakesTrust, HasOutcomes):
    columns = COLUMNS["pairs"]
    words = Words(
        skill="agreement with the ranking",
        result="winner",
        class_noun="item",
        worker_columns={"gold_accuracy": "On gold", "left_share": "Picks the left"},
    )
    title = "pairwise"
    main_scores = ("pair_accuracy",)

    def codec(self, survey: Survey, origin: Origin, options: Options, notes: list[str]) -> Codec:
        if survey.items:
            raise origin.error("a comparison needs one item in each cell, not lists")
        spellings = survey.cells["left"] + survey.cells["right"]
        if len(items := spellings.values) > MOST_DISTINCT:
            raise origin.error(f"has over {MOST_DISTINCT:,} items, which is the limit")
        trim = survey.all_text and not options.exact_labels
        items = pc.unique(bare(items)) if trim else items
        by_prompt, words = (
            SWAPPED in survey.extras,
            mapped(survey.cells["label"].values, options.map),
        )
        signed = are_signed(words.filter(positions(words, items) == BLANK))
        codec = PairCodec(
            items,
            trim,
            options.map,
            signed=signed,
            has_strengths=signed or bool((np.abs(leads(words[:1000], False)) > 1).any()),
            by_prompt=by_prompt,
            named=survey.workers.values[:2].to_pylist() != [ANYONE],
            plain_ids=None if by_prompt and not options.exclude_workers else False,
            pools_samples=options.repeats == "pool" and not by_prompt,
        )
        if signed:
            notes.append("numbers are read as strengths, and a negative one favours the left item")
        are_names = (
            options.tidy
            and not options.exact_labels
            and not (by_prompt and len(items) > _MOST_NAMES)
        )
        if are_names and (alike := alike_spellings(items)):
            warn(
                f"{origin.name}: these items differ only by case, spaces or spelling, and count as one:"
                f" {alike}. --exact-labels keeps them apart"
            )
            return replace(codec, classes=one_spelling(spellings), merged=True)
        return codec

    def task_names(self, fields: Mapping[str, Any], trim: bool) -> Any:
        return pair_names(fields["left"], fields["right"], trim)

    def decode(self, crowd: Crowd, classes: pa.Array) -> tuple[Array, dict[str, Any]]:
        left, right = crowd.values["left"], crowd.values["right"]
        codes = {
            "left": left,
            "right": right,
            "label": np.where(crowd.values["left_won"], left, right),
        }
        columns = {name: classes.take(code) for name, code in codes.items()}
        if (tie := crowd.values["tie"]).any():
            columns["label"] = pc.if_else(tie, tie_word(classes), as_text(columns["label"]))
        if STRENGTH in crowd.values.fields:
            columns["label"] = pa.array(
                crowd.values[STRENGTH] * np.where(crowd.values["left_won"], -1, 1)
            )
        if SHARE in crowd.values.fields:
            columns[SHARE] = pa.array(left_share(crowd))
        if (key := crowd.values.fields.get(PROMPT)) is not None:
            columns[PROMPT] = pa.array(key, from_pandas=True).cast(pa.int64())
        return np.arange(crowd.n_answers), columns

    def gold_table(self, answers: Answers) -> pa.Table:
        crowd = answers._crowd
        tasks = np.flatnonzero(crowd.has_gold)
        winner = np.where(crowd.gold == 1, *task_items(crowd))[tasks]
        return pa.table(
            {"task": answers._answered_ids.take(tasks), "label": answers._class_ids.take(winner)}
        )

    def with_gold(self, answers: AnyAnswers, gold: Answers) -> AnyAnswers:
        """Gold is a score for each of some items. It settles each pair of them whose scores differ."""
        score = np.append(gold._crowd.values["value"], np.nan)
        answers = answers._changed(
            _settled, score[positions(answers._class_ids, gold._answered_ids)]
        )
        if not answers._crowd.n_gold:
            raise InputError(
                f"{gold.account.source}: the gold settles none of the pairs that were compared"
            )
        return answers

    def auto(self, crowd: AnyCrowd, engine: Engine, settings: Settings) -> Estimate:
        """Any gold puts its own items in order."""
        steps = [f"counted the workers of {name!r} as one" for name in settings.groups]
        if steps:
            crowd = crowd.changed(merged, voices_of(crowd.n_workers, settings.groups.values()))
        if settings.trusted is not None and not settings.trusted.all():
            crowd = crowd.changed(Crowd.without_workers, ~settings.trusted)
            steps.append(f"believed {counted(int(settings.trusted.sum()), 'trusted worker')}")
        estimate = fit_unless_picked(crowd, settings, partial(fit_acuities, engine=engine), _picked)
        estimate.description = "; ".join([estimate.description, *steps])
        if not crowd.n_gold:
            return estimate
        with single_threaded_blas():
            score = in_gold_order(_all_gold(crowd), **estimate.details)
        return replace(estimate, details={"score": score - score.mean(), "fit": estimate.posterior})

    def pin_gold(self, crowd: Crowd, posterior: Floats) -> Floats:
        return posterior if crowd.gold is None else np.where(crowd.has_gold, crowd.gold, posterior)

    def confidence(self, crowd: Crowd, posterior: Floats) -> Floats:
        """An item that meets itself is sure to win."""
        return np.where(np.equal(*task_items(crowd)), 1.0, np.maximum(posterior, 1 - posterior))

    def task_table(self, answers: Answers, posterior: Floats, label_sep: str | None) -> pa.Table:
        crowd = answers._crowd
        label = answers._class_ids.take(np.where(posterior >= 0.5, *task_items(crowd)))
        if (
            tie := (2 * crowd.by_task(crowd.values["tie"]) > crowd.task_sizes) & ~crowd.has_gold
        ).any():
            label = pc.if_else(tie, tie_word(answers._class_ids), as_text(label))
        return pa.table(
            {
                "task": answers._answered_ids,
                "label": label,
                "confidence": self.confidence(crowd, posterior),
                "n_answers": crowd.task_sizes,
            }
        )

    def result_table(
        self, answers: AnyAnswers, estimate: Estimate, label_sep: str | None
    ) -> PerTask:
        """The items, best first. Confidence is the mean over the comparisons that each took part in."""
        n_answers, confidences = answers._crowd.total(_by_item, estimate.posterior)
        columns = {
            "item": answers._class_ids,
            "score": estimate.details["score"],
            "confidence": confidences / n_answers,
            "n_answers": n_answers.astype(np.int64),
        }
        by_name = np.argsort(pc.sort_indices(answers._class_ids).to_numpy())
        return pa.table(columns).take(np.lexsort((by_name, -estimate.details["score"].round(6))))

    def answer_errors(self, crowd: AnyCrowd) -> AnswerErrors:
        return _answer_errors

    def priority(self, answers: Answers, posterior: Floats) -> Floats:
        confidence = self.confidence(answers._crowd, posterior)
        return np.round(confidence * (1 - confidence) / answers._crowd.task_sizes, 6)

    def doubts(self, answers: Answers, posterior: Floats) -> list[str]:
        confidence = self.confidence(answers._crowd, posterior)
        return [
            f"{'unsure which is better' if p < 0.9 else 'likely right'}, on {counted(n, 'answer')}"
            for p, n in zip(confidence, answers._crowd.task_sizes, strict=True)
        ]

    def to_show(self, answers: Answers) -> Mapping[str, Any]:
        items = map(as_text(answers._class_ids).take, task_items(answers._crowd))
        return dict(zip(("left", "right"), items, strict=True))

    def score_workers(self, answers: AnyAnswers, estimate: Estimate, engine: Engine) -> Judgement:
        n = answers._crowd.worker_sizes
        posterior = estimate.details.get("fit", estimate.posterior)  # before the gold was pinned
        agreed, left, n_gold, right = answers._crowd.total(_by_worker, posterior)
        low, high = (special.betaincinv(agreed + 1, n - agreed + 1, p) for p in (0.05, 0.95))
        share, skill = left / np.maximum(n, 1), (agreed + 1) / (n + 2)
        flags, has_sides = [], left.sum() < n.sum()  # chosen and rejected have none
        # The ranking was fitted to their own answers too, so even a guesser matches it a little.
        usual = agreed.sum() / n.sum()
        for w in np.flatnonzero((n >= LEAST_JUDGED) & (low < 0.5 + max(usual - 0.5, 0) / 4)):
            if has_sides and max(share[w], 1 - share[w]) >= _ONE_SIDED:
                side = "left" if share[w] > 0.5 else "right"
                flags.append(Flag(w, "constant", f"nearly always picked the {side} item"))
            elif high[w] < usual:
                reason = f"matches the ranking hardly better than chance on {n[w]:,} pairs"
                flags.append(Flag(w, "random", reason))
        columns = {
            "n_gold": n_gold.astype(np.int64),
            "gold_accuracy": pa.array(right / np.maximum(n_gold, 1), mask=n_gold == 0),
            "left_share": pa.array(share, mask=np.full(len(n), not has_sides)),
        }
        return Judgement(skill, low, high, n, flags, columns)

    def as_outcomes(self, crowd: Crowd) -> Crowd:
        """0, 1 or 2: the second item, a tie or the first, by the mean of a worker's answers."""
        code = joined_codes(crowd.task, crowd.worker)
        outcome = 1 + np.sign(np.bincount(code, chose_first(crowd) - 0.5).round(9)).astype(np.int32)
        keep = np.zeros(crowd.n_answers, bool)
        keep[np.unique(code, return_index=True)[1]] = True
        return replace(crowd, values=Values({"label": outcome[code]}), n_classes=3).answers_where(
            keep
        )[0]

    def agreement(self, answers: AnyAnswers, ordered: bool) -> Agreement:
        """A tie is an outcome. Which item comes first is arbitrary, so by chance each wins as often."""
        sums = answers._crowd.total(_disagreement)
        n_tasks, split_share, n_answers, split, tie_share, ties, *squares = sums
        if not n_tasks:
            return Agreement(0, notes=("agreement is undefined, as no pair was compared twice",))
        raw, mean = float(1 - split_share / n_tasks), float(split / n_answers)
        by_task, by_answer = (
            1 - t**2 - (1 - t) ** 2 / 2 for t in (tie_share / n_tasks, ties / n_answers)
        )
        if by_answer < 1e-12:
            return Agreement(
                int(n_tasks),
                raw=raw,
                notes=("alpha is undefined, as every answer is a tie",),
                _trials={"raw": n_tasks},
            )
        alpha, kappa = float(1 - mean / by_answer), float(1 - (1 - raw) / by_task)
        of_raw = (squares[0] - split_share**2 / n_tasks) / n_tasks**2
        of_mean = (squares[1] - 2 * mean * squares[2] + mean**2 * squares[3]) / n_answers**2
        errors = {
            "alpha": float(effective_sample_size(alpha, of_mean / by_answer**2, n_tasks)),
            "kappa": float(effective_sample_size(kappa, of_raw / by_task**2, n_tasks)),
            "raw": float(effective_sample_size(2 * raw - 1, 4 * of_raw, n_tasks)),
        }
        return Agreement(int(n_tasks), alpha, kappa=kappa, raw=raw, _trials=errors)

    def scores(self, paired: Paired) -> Scores:
        score, truth = paired.found["value"], paired.truth["value"]
        return lambda rows: {"pair_accuracy": _pair_accuracy(score[rows], truth[rows])}


def _pair_accuracy(score: Floats, truth: Floats) -> float:
    """Of the pairs of items whose true scores differ, the share in order. A tie counts half."""
    from scipy.stats import kendalltau

    def n_untied(values: Floats) -> float:
        sizes = np.unique(values, return_counts=True)[1].astype(float)
        return (len(values) ** 2 - sizes @ sizes) / 2

    if not n_untied(truth) or not n_untied(score):
        return 0.5 if n_untied(truth) else np.nan
    # Kendall's tau-b is (pairs in order - pairs out of order) / sqrt(the two numbers of untied pairs).
    return (
        float(1 + kendalltau(score, truth).statistic * np.sqrt(n_untied(score) / n_untied(truth)))
        / 2
    )


def _settled(answers: Answers, score: Floats) -> Answers:
    first, second = task_items(answers._crowd)
    gap = score[first] - score[second]
    gold = np.select([gap > 0, gap < 0], [1, 0], NO_GOLD).astype(np.int32)
    return replace(answers, _crowd=replace(answers._crowd, gold=gold))


def _all_gold(crowd: AnyCrowd) -> Array:
    return np.hstack(crowd.total(_listed_gold))


def _listed_gold(crowd: Crowd) -> list[Array]:
    return [gold_pairs(crowd)]


def _by_item(crowd: Crowd, posterior: Floats) -> Floats:
    """(2, n_items) comparisons, and the sum of their confidences."""
    items, sizes = np.concatenate(task_items(crowd)), crowd.task_sizes
    weights = sizes, sizes * np.maximum(posterior, 1 - posterior)
    return np.array([np.bincount(items, np.tile(w, 2), crowd.n_classes) for w in weights])


def _by_worker(crowd: Crowd, posterior: Floats) -> Floats:
    """(4, n_workers) answers: for the likelier winner, for the left item, on gold, and right on it."""
    agreed = (1 + np.sign(posterior.round(6) - 0.5)[crowd.task] * (2 * chose_first(crowd) - 1)) / 2
    known = crowd.has_gold[crowd.task]
    truth = 0.5 if crowd.gold is None else crowd.gold[crowd.task]
    counts = agreed, left_share(crowd), known, known * (1 - np.abs(chose_first(crowd) - truth))
    return np.array([crowd.by_worker(count) for count in counts])


def _disagreement(crowd: Crowd) -> Floats:
    """Over the tasks with two answers: their number, their shares of differing pairs of answers, their
    answers, and those shares weighted by the answers; the same two of ties; then sums of squares."""
    if IS_SAMPLE in crowd.values.fields:
        crowd = Pairs().as_outcomes(crowd)
        outcome = crowd.label
    else:
        outcome = 1 + np.sign(chose_first(crowd) - 0.5)
    votes = np.array([crowd.by_task(outcome == own) for own in range(3)])[:, crowd.task_sizes > 1]
    n = votes.sum(axis=0)
    share = (n**2 - (votes**2).sum(axis=0)) / (n * (n - 1))
    squares = share @ share, share**2 @ n**2, share @ n**2, n @ n
    return np.array(
        [len(n), share.sum(), n.sum(), share @ n, votes[1] @ (1 / n), votes[1].sum(), *squares]
    )


def tie_word(items: pa.Array) -> str:
    """One that is no item's name."""
    taken = positions(pa.array(TIES), as_text(items)) != BLANK
    return TIES[taken.argmin()]


def _answer_errors(answers: Answers, posterior: Floats, label_sep: str) -> tuple[Any, Any]:
    """A tie is neither right nor wrong."""
    crowd = answers._crowd
    wrong = np.abs(chose_first(crowd) - posterior[crowd.task])
    plain = Values({name: own for name, own in crowd.values.fields.items() if name != STRENGTH})
    said = answers._kind.decode(replace(crowd, values=plain), answers._class_ids)[1]["label"]
    return as_text(said), pa.array(wrong, mask=crowd.values["tie"] > 0)


def _picked(crowd: AnyCrowd, blind: Estimate) -> str:
    pairs = _all_gold(crowd)
    chance = chance_ahead(*pairs, **blind.details)
    return how_picked(pairs, blind.details["score"], chance)
