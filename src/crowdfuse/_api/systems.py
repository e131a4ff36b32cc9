"""Rankings of systems from their scores, and of any items by what people said of some prompts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.errors import InputError, counted, listed, warn
from .._base.groups import numbered
from .._base.lazy import pa, pc
from .._base.strings import as_text
from .._base.types import Array, Codes, Floats, Mask
from .._core.chunks import itself
from .._core.engine import Engine
from .._data.answers import Answers
from .._data.columns import Coded, dictionary, folded
from .._data.inputs import SYSTEM
from .._data.rows import PROMPT
from .._data.spelling import alike_spellings
from .._kinds.comparisons import systems
from .._kinds.comparisons.default import chose_first, task_items
from .._kinds.comparisons.models import Comparisons
from .._kinds.comparisons.systems import Fitted
from .._kinds.comparisons.uncertainty import MOST_ITEMS, Spread
from .._kinds.comparisons.voices import joined_codes
from .._result.ranking import Evidence, Ranking
from .._result.report.ranking import JUDGES_ALONE, About

_LEAST_PROMPTS, _BY_CHANCE = 2, 1e-3
_MOST_WEIGHED = 20  # judges


class Verdict(NamedTuple):
    score: Floats
    spread: Spread
    n_prompts: Array  # (n_items,) that settle it: the people's, if there are any
    words: str


def with_plain_ids(answers: Answers) -> Answers:
    """Where the user's ids already tell the systems apart, gold goes by those."""
    own = _without_system(answers.task_ids, answers._inputs.column(SYSTEM, answers.task_ids))
    if len(own.unique()) < len(own):
        return answers
    inputs = answers._inputs.renamed(
        lambda ids: own.take(pc.index_in(ids, as_text(answers.task_ids)))
    )
    return replace(answers, task_ids=own, _inputs=inputs)


def _without_system(ids: pa.Array, system: pa.Array) -> pa.Array:
    pairs = zip(as_text(ids).to_pylist(), system.to_pylist(), strict=True)
    return pa.array([task.removesuffix(f"/{own}") for task, own in pairs], pa.large_string())


def _one_spelling(system: pa.Array, answers: Answers) -> Coded:
    coded = dictionary(pa.chunked_array([system]))
    if answers.account.options.get("exact_labels") or not (alike := alike_spellings(coded.values)):
        return coded
    warn(
        f"these systems differ only by case, spaces or spelling, and count as one: {alike}."
        " --exact-labels keeps them apart"
    )
    group = dictionary(pa.chunked_array([folded(coded.values)])).codes
    return coded.renamed(coded.values.take(np.unique(group, return_index=True)[1][group]))


def by_scores(answers: Answers, trusted: Mask, voice: Codes) -> Ranking:
    crowd, ids, value = answers._crowd, answers._answered_ids, answers._crowd.values["value"]
    if (system := answers._inputs.column(SYSTEM, ids)).null_count:
        raise InputError(
            f"task {listed(ids.filter(system.is_null()).to_pylist(), 1)} names no system"
        )
    item, items = _one_spelling(system, answers)
    prompt, prompts = dictionary(pa.chunked_array([_without_system(ids, system)]))
    # Two spellings of a system make two tasks of one prompt's output.
    cells, output = np.unique(prompt * np.int64(len(items)) + item, return_inverse=True)
    (prompt, item), task = np.divmod(cells, len(items)), output[crowd.task].astype(np.int32)
    if len(items) > MOST_ITEMS:
        raise InputError(
            f"a ranking takes at most {MOST_ITEMS:,} systems, not {len(items):,}. Check --system-col"
        )

    def panel(own: Mask) -> Floats:
        if not own.any():
            return np.full(len(cells), np.nan)
        return systems.panel_means(task[own], voice[crowd.worker[own]], value[own], len(cells))

    people, judges = panel(trusted[crowd.worker]), panel(~trusted[crowd.worker])
    if crowd.gold is not None:
        people[output[crowd.has_gold]] = crowd.gold[crowd.has_gold]
    voices = np.unique(voice[~trusted])
    if 1 < len(voices) <= _MOST_WEIGHED and not np.isnan(people).all():
        columns = np.column_stack(
            [panel(((voice == own) & ~trusted)[crowd.worker]) for own in voices]
        )
        judges = systems.weighed_panel(columns, judges, people, prompt, item)
    fit = partial(systems.mean_scores, prompt, item, shape=(len(prompts), len(items)))
    verdict = _verdict(people, judges, fit, items)
    known = np.append(value, people[~np.isnan(people)])
    bounds = (0, 1) if known.min() >= 0 and known.max() <= 1 else (-np.inf, np.inf)
    verdict = verdict._replace(score=verdict.score.clip(*bounds))
    table = pa.table({"item": items, "score": verdict.score, "n_prompts": np.bincount(item)})
    reference = np.where(np.isnan(people).all(), judges, people)[task]
    workers = pa.table(
        {
            "worker": answers.worker_ids,
            "n_answers": crowd.worker_sizes,
            **_habits(answers, reference),
        }
    )
    about = About(
        answers.account.source, str(answers), "the mean score, paired by prompt", verdict.words
    )
    return Ranking._of(
        table, workers, _evidence(verdict, items, about, answers)._replace(bounds=bounds)
    )


def _habits(answers: Answers, reference: Floats) -> dict[str, pa.Array]:
    """Each judge's correlation with the people, or else with the panel, and their mean lead over it."""
    crowd, known = answers._crowd, ~np.isnan(reference)
    n = np.where(n := crowd.by_worker(known), n, np.nan)
    x, y = (np.where(known, own, 0) for own in (crowd.values["value"], reference))
    bias = crowd.by_worker(x - y) / n
    x, y = (np.where(known, own - (crowd.by_worker(own) / n)[crowd.worker], 0) for own in (x, y))
    size = np.sqrt(crowd.by_worker(x * x) * crowd.by_worker(y * y))
    skill = crowd.by_worker(x * y) / np.where(size > 1e-12, size, np.nan)
    return {
        name: pa.array(own, from_pandas=True)
        for name, own in {"skill": skill, "bias": bias}.items()
    }


def by_people(
    plain: Ranking, answers: Answers, trusted: Mask, voice: Codes, engine: Engine
) -> Ranking:
    """The `plain` ranking of comparisons, with the people's verdict in place of its scores."""
    crowd, items = answers._crowd, answers._class_ids
    if len(items) > MOST_ITEMS:
        raise InputError(f"--trusted and --gold take at most {MOST_ITEMS:,} items")
    key = crowd.values.fields.get(PROMPT, np.full(crowd.n_answers, np.nan))
    prompt = numbered(np.where(np.isnan(key), -1 - np.arange(len(key)), key).astype(np.int64))[1]
    cell, share = joined_codes(prompt, crowd.task), chose_first(crowd)
    row = np.unique(cell, return_index=True)[1]

    def panel(own: Mask) -> Floats:
        code = joined_codes(cell, voice[crowd.worker])
        weight = own / np.maximum(np.bincount(code, own), 1)[code]
        total = np.bincount(cell, weight)
        return np.bincount(cell, weight * share) / np.where(total > 0, total, np.nan)

    people, judges = panel(trusted[crowd.worker]), panel(~trusted[crowd.worker])
    if crowd.gold is not None:
        gold = np.array([0, 1, 0.5, np.nan])[crowd.gold[crowd.task[row]]]
        people = np.where(np.isnan(gold), people, gold)
    first, second = (own[crowd.task[row]] for own in task_items(crowd))

    def fit(won: Floats) -> Fitted:
        own = np.flatnonzero(~np.isnan(won))
        comparisons = Comparisons(len(items), 1, first[own], second[own], 0 * first[own], won[own])
        return systems.strengths(comparisons, prompt[row][own], prompt.max() + 1, engine)

    verdict = _verdict(people, judges, fit, items)
    met = plain.items["n_comparisons"].take(pc.index_in(items, plain.items["item"]))
    table = pa.table({"item": items, "score": verdict.score, "n_comparisons": met})
    about = plain._evidence.about._replace(method="Bradley-Terry", verdict=verdict.words)
    evidence = _evidence(verdict, items, about, answers)
    return Ranking._of(table, plain.workers, evidence._replace(compared=plain._evidence.compared))


def _evidence(verdict: Verdict, items: pa.Array, about: About, answers: Answers) -> Evidence:
    uncertainty = partial(itself, [verdict.spread])
    return Evidence(
        items,
        verdict.score,
        uncertainty,
        partial(itself, verdict.n_prompts),
        about,
        answers.account.sources,
    )


def _verdict(
    people: Floats, judges: Floats, fit: Callable[[Floats], Fitted], items: pa.Array
) -> Verdict:
    """The values are NaN where there is none."""
    rated = ~np.isnan(people)
    main = fit(people if rated.any() else judges)
    if (few := main.n_prompts < _LEAST_PROMPTS).any():
        who = "the people rated" if rated.any() else "there are scores of"
        raise InputError(
            f"{who} {listed(items.filter(few).to_pylist())} on too few prompts for an interval"
        )
    if not rated.any():
        return Verdict(main.score, main.spread(), main.n_prompts, JUDGES_ALONE)
    n_rated = np.count_nonzero(np.diff(main.gradients.tocsr().indptr)) or main.n_prompts.max()
    words = f"this estimates the people's verdict, from their ratings on {counted(int(n_rated), 'prompt')}"
    if np.isnan(judges[rated]).all():
        return Verdict(main.score, main.spread(), main.n_prompts, words)
    score, spread, chance = systems.powered(main, fit(np.where(rated, judges, np.nan)), fit(judges))
    if chance < _BY_CHANCE:
        warn(
            "the judges see the people's prompts differently from the rest. Unless those"
            " were drawn at random, the intervals do not hold"
        )
    return Verdict(score, spread, main.n_prompts, f"{words}; the judges only narrow it")
