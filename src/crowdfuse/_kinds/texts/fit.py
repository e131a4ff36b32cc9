"""The default method for text: who is good, which tasks are empty, and then a vote on each word."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._base.backend import kernels
from ..._base.groups import group_by, offsets, owners, take_groups
from ..._base.lazy import pa, pc
from ..._base.types import Array, Floats, Mask, Offsets
from ..._core.chunks import Chunks
from ..._core.crowd import AnyCrowd, TaskValues, Values
from ..._core.estimator import Estimate
from ..._structured.weights import Compared, Weights, by_task, closest, fit_weights
from ..._structured.workers import judge_by_distance, mean_similarity
from .blanks import Blanks, count_blanks, fit_blanks, written
from .tokens import LONGEST, Tokens, joins_unspaced, text_values

_STEEP = 6  # how fast `freedom` rises, around answers that differ in half of their words

Merge = Callable[..., TaskValues]  # of a chunk, the weights and any further arguments
MOST_ALIGNED = 30  # answers of a task, the heaviest; it bounds the table
_GAP = 0.8  # what a vote for no word counts, as workers drop more words than they invent
_STOPS = ".!?\u3002"
_UNITS = 2**20  # of a task's whole weight


def fit_texts(
    crowd: AnyCrowd, chunks: Chunks[Compared], merge: Merge, description: str, *args: Any
) -> Estimate:
    """Blanks only vote on whether there is any text. The other answers are weighed and merged."""
    weights = fit_weights(crowd, chunks)
    judgement, blanks = judge_by_distance(chunks, weights, 1.0), None
    texts = chunks
    if crowd.total(count_blanks):
        blanks, texts = fit_blanks(crowd, chunks), chunks.map(written)
        weights = fit_weights(crowd, texts)
    alike = np.clip(mean_similarity(texts, weights, 1.0), 0, 1)
    freedom = (1 - alike) ** _STEEP / ((1 - alike) ** _STEEP + alike**_STEEP)
    if merge is not closest:  # which needs equal answers to draw each other
        weights = weights._replace(error=fit_weights(crowd, texts.map(without_blocs)).error)
    posterior = by_task(crowd, chunks, _results, merge, weights, blanks, freedom, *args)
    return Estimate(posterior, judgement.skill, {}, description, details={"judgement": judgement})


def _results(
    chunk: Compared,
    merge: Merge,
    weights: Weights,
    blanks: Blanks | None,
    freedom: float,
    *args: Any,
) -> TaskValues:
    """`freedom` goes from 0 to 1 as good workers come to differ in most words, as translators do.

    Their differences are then choices and not slips, and the truth is one more way to put it. A
    word's own author is no evidence for it, which takes one answer's share off each confidence.
    """
    texts = chunk if blanks is None else written(chunk)
    merged = merge(texts, weights, *args)
    values, confidence = merged.values, merged.confidence
    factor = 1 - freedom / np.maximum(texts.crowd.task_sizes, 2)
    if blanks is not None:
        chance = blanks.chance_of_nothing(chunk)
        empty = (chance > 0.5) | (values.sizes == 0)
        agreed = 1 - weights.expected_error(chunk.crowd, np.zeros(len(empty)))
        confidence = np.where(empty, agreed, confidence)
        factor = np.where(empty, chance, factor * (1 - chance))
        kept = np.repeat(~empty, values.sizes)
        fields = {name: field[kept] for name, field in values.fields.items()}
        values = Values(fields, offsets(values.sizes * ~empty))
    if "confidence" in values.fields:
        own = values["confidence"] * np.repeat(factor.astype(np.float32), values.sizes)
        values = values.with_fields(confidence=own)
    return TaskValues(values, confidence * factor)


def merge_texts(chunk: Compared, weights: Weights, by_character: bool = False) -> TaskValues:
    """Each byte has the `confidence` of its token."""
    crowd = chunk.crowd
    assert crowd.values.start is not None
    tokens, keys = Tokens(crowd.values, by_character), np.empty(crowd.n_answers, np.int64)
    kernels.text_keys(crowd.values.start, crowd.values["byte"], keys)  # ties ignore the row order
    found = vote(crowd.task_start, tokens, weights.of_answers(without_blocs(chunk))[0], keys)
    task, start = owners(found.start), offsets(found.kept)[found.start]
    # A column's error is `expected_error` of its doubt, and linear in that doubt.
    least, most = (weights.expected_error(crowd, np.full(crowd.n_tasks, x)) for x in (0.0, 1.0))
    error = least[task] * found.kept + (most - least)[task] * _doubt(found.share, weights)
    n_kept = np.diff(start)
    wrong = np.minimum(np.bincount(task, error, crowd.n_tasks) / np.maximum(n_kept, 1), 1)
    values = _spelled_out(
        tokens, found.token[found.kept], start, 1 - error[found.kept], by_character
    )
    merged = TaskValues(values, 1 - wrong)

    n_characters = np.diff(offsets(values["byte"] & 0xC0 != 0x80)[values.start])
    if not (unusable := (n_kept == 0) | (n_characters > LONGEST)).any():
        return merged
    whole = closest(chunk, weights)
    sure = np.minimum(whole.confidence, np.where(np.diff(found.start) > 0, 1 - wrong, 0.5))
    own = whole.values.with_fields(confidence=np.repeat(sure, whole.values.sizes).astype("f4"))
    return merged.replaced(unusable, TaskValues(own, sure))


def without_blocs(chunk: Compared) -> Compared:
    """Without the pairs of equal answers that are a minority of their task.

    Those may have left a prefilled text as it was, and must not gain weight from each other.
    """
    crowd, equal = chunk.crowd, chunk.distance == 0
    size = 1 + np.bincount(
        np.append(chunk.first[equal], chunk.second[equal]), None, crowd.n_answers
    )
    keep = ~(equal & (2 * size < crowd.task_sizes[crowd.task])[chunk.first])
    return Compared(
        crowd, chunk.first[keep], chunk.second[keep], chunk.distance[keep], chunk.to_gold
    )


def _doubt(share: Floats, weights: Weights) -> Floats:
    """The chance that a column's winner is wrong: the share that lost, or less.

    Where answers mostly agree, dissent is a slip, and a majority's odds are raised to a power of up
    to 3. Where two thirds of the words differ, dissent is as good as its share.
    """
    power = np.where(share > 0.5, max(3 - 3 * weights.mean_distance, 1), 1)
    lost = np.maximum(1 - share, 0) ** power
    return lost / (lost + share**power)


# A weighted vote in each column of a task's aligned answers.


class Vote(NamedTuple):
    """A row per column. Task i has the columns start[i]:start[i + 1]."""

    start: Offsets
    token: Array  # the leading word, in its leading spelling
    kept: Mask  # whether it beat the gap
    share: Floats  # of the weight, that the word or the gap won with


def vote(task_start: Offsets, tokens: Tokens, weight: Floats, rank: Array) -> Vote:
    """Answers are aligned heaviest first, and by `rank` where they weigh the same."""
    task = owners(task_start)
    is_short = np.maximum.reduceat(tokens.sizes, task_start[:-1]) <= tokens.short
    weight = np.where(is_short[task], np.sqrt(weight), weight)  # a few words show little of care
    weight = weight / np.add.reduceat(weight, task_start[:-1])[task]
    units = np.rint(weight * _UNITS).astype(np.int64) + 1
    order = np.lexsort((rank, -units, task))
    order = order[np.arange(len(order)) - task_start[task] < MOST_ALIGNED]
    n_answers = np.minimum(np.diff(task_start), MOST_ALIGNED)
    task_start, task, units = offsets(n_answers), task[order], units[order]
    start, token = take_groups(tokens.start, order)
    code, answer = tokens.code[token], owners(start)
    column = _columns(task_start, start, code, units, len(tokens.words))
    mass = units[answer]
    column = _gathered(column, task_start, start, code, units)
    first, won = _leaders(column, code, mass)
    leads = code == code[first][column]
    leading = np.flatnonzero(leads)
    form = tokens.form[tokens.spelling[token[leading]]]
    spelled, alike = _leaders(column[leading], form, mass[leading])
    column_task = task[answer[first]]
    total = np.add.reduceat(units, task_start[:-1])[column_task]
    gap = _GAP * (total - np.bincount(column, mass))
    kept = won >= gap
    short = is_short[column_task]
    if (narrow := short & kept & (_GAP * won <= gap)).any():
        anchor = leads & (_GAP * won > total - won)[column]
        kept[narrow] = ~_outvoted(start, anchor, ~leads & kept[column])[first[narrow]]
    won = np.where(short, alike, won)
    return Vote(
        offsets(np.bincount(column_task, minlength=len(n_answers))),
        token[leading[spelled]],
        kept,
        np.where(kept, won, gap) / (total - gap * (1 / _GAP - 1)),
    )


def _gathered(
    column: Array, task_start: Offsets, start: Offsets, code: Array, units: Array
) -> Array:
    """The columns, after each stray word has moved to a fuller one that its answer skipped beside it.

    An answer that is aligned early cannot know which columns the later ones will fill.
    """
    answer, task = owners(start), owners(task_start)
    mass, total = units[answer], np.add.reduceat(units, task_start[:-1])[task]
    filled = np.bincount(column, mass)
    stray = np.flatnonzero(2 * (filled[column] - mass) < total[answer])
    if not len(stray):
        return column
    keys = column[stray] * (int(code.max()) + 1) + code[stray]
    _, word, count = np.unique(keys, return_inverse=True, return_counts=True)
    stray = stray[count[word] == 1]
    ends = np.zeros(len(task_start), np.int64)  # task i has the columns ends[i]:ends[i + 1]
    spoken = np.diff(start) > 0
    np.maximum.at(ends, task[spoken] + 1, column[start[1:][spoken] - 1] + 1)
    ends, own = np.maximum.accumulate(ends), answer[stray]
    for step, is_outermost, edge in (
        (-1, stray == start[own], ends[task[own]] - 1),
        (1, stray == start[own + 1] - 1, ends[task[own] + 1]),
    ):
        wall = np.where(is_outermost, edge, column[(stray + step) % len(column)])
        reach = offsets(step * (wall - column[stray]) - 1)
        token = stray[mover := owners(reach)]
        to = column[token] + step * (np.arange(len(token)) - reach[mover] + 1)
        fuller = filled[to] > filled[column[token]] - mass[token]
        token, to = token[fuller], to[fuller]
        order = np.lexsort((-filled[to], token))
        best = order[np.diff(token[order], prepend=-1) > 0]
        np.subtract.at(filled, column[token[best]], mass[token[best]])
        np.add.at(filled, to[best], mass[token[best]])
        column[token[best]] = to[best]
    return (np.cumsum(np.bincount(column) > 0) - 1)[column]


def _outvoted(start: Offsets, anchor: Mask, lost: Mask) -> Mask:
    """(n_tokens,) whether another word beat one of those between the same two anchors of its answer.

    Where one typed "AB 12" and another "AB12", the spare word belongs to a reading that lost.
    """
    opens = np.append(anchor, True)
    opens[start] = True
    stretch = np.cumsum(opens[:-1])
    return (np.bincount(stretch, lost) > 0)[stretch]


def _columns(task_start: Offsets, start: Offsets, code: Array, units: Array, n_codes: int) -> Array:
    longest = np.maximum.reduceat(np.diff(start), task_start[:-1])
    task_tokens = np.diff(start[task_start])
    held, cost, heads, below, mass, column = (
        np.zeros(size, np.int64)
        for size in (n_codes, longest.max() + 1, 2 * task_tokens.max(), *[len(code)] * 3)
    )
    moves = np.empty((longest * task_tokens).max(), np.uint8)  # little of it is ever touched
    kernels.align_texts(
        task_start, start, code, units, held, cost, moves, heads, below, mass, column
    )
    return column


def _leaders(column: Array, choice: Array, mass: Array) -> tuple[Array, Array]:
    """Of each column's heaviest choice: (its first row, its mass). The earlier wins a tie."""
    if not len(column):
        return column, mass
    groups = group_by(column.astype(np.int32), int(column.max()) + 1)
    held, (first, won) = (
        np.zeros(choice.max() + 1, np.int64),
        np.empty((2, len(groups[0]) - 1), np.int64),
    )
    kernels.column_leaders(*groups, choice.astype(np.int32), mass, held, first, won)
    return first, won


def _spelled_out(
    tokens: Tokens, token: Array, start: Offsets, confidence: Floats, by_character: bool
) -> Values:
    """The texts that these runs of tokens make. Each byte has the `confidence` of its token."""
    words = tokens.spellings.take(tokens.spelling[token])
    first = np.zeros(len(token), bool)
    first[start[start < len(token)]] = True
    if not by_character:  # a word that began its answer may now follow another
        opens = np.zeros(len(tokens.code) + 1, bool)
        opens[tokens.start] = True
        moved = opens[token] & ~first
        spaced = [w if joins_unspaced(w) else f" {w}" for w in words.filter(moved).to_pylist()]
        words = pc.replace_with_mask(words, pa.array(moved), pa.array(spaced, words.type))
    closes = np.zeros(len(tokens.code) + 1, bool)  # a full stop that is no longer at the end goes
    closes[tokens.start] = True
    early = closes[token + 1] & ~np.roll(first, -1)
    bare = pc.utf8_rtrim(words.filter(early), _STOPS)
    words = pc.replace_with_mask(words, pa.array(early), bare)
    trimmed = pc.utf8_ltrim_whitespace(words.filter(first))
    own = text_values(pc.replace_with_mask(words, pa.array(first), trimmed))
    assert own.start is not None
    sure = np.repeat(confidence.astype(np.float32), own.sizes)
    return Values({"byte": own["byte"], "confidence": sure}, own.start[start])
