"""The responses in a job's exports, as the blocks of one question."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from ..._base.errors import InputError
from ..._core.chunks import Parts
from ..._data.account import Origin
from ..._data.blocks import Block, block_of
from ..._data.names import MEDIA
from ..._data.rows import Options
from . import platform_named
from .questions import asked_in, choose_question, outline_of, rows_of, total_outline
from .responses import Change, Keys, Outline, Part, Responses
from .shapes import with_parts


def as_blocks(parts: Parts[Any], origin: Origin, options: Options) -> tuple[Parts[Block], Options]:
    """With every `Responses` as the block of one question. A platform may change a default option."""
    names = list(dict.fromkeys(parts.results(_platform)))
    for name in filter(None, names):
        platform = platform_named(name)
        parts, outline = _settled(parts, name, options)
        outline, shapes = with_parts(replace(outline, keys=Keys([])), options)
        # Beside a column of questions, `question` is one of its values.
        chosen = replace(options, question=None) if options.question_col else options
        question, notes = choose_question(outline, platform, origin, chosen)
        parts = parts.map(_block, name, outline, question, shapes.get(question), notes, options)
        is_named = options.label_col or options.question or options.format not in (None, name)
        options = options if is_named or len(names) > 1 else replace(options, question=question)
        if platform.keeps_first and options.repeats is None:
            options = replace(options, repeats="first")
    if len(names) == 1:
        options = replace(options, format=options.format or names[0])
    return parts, options


def export_questions(
    parts: Parts[Any], source: str, options: Options
) -> tuple[Parts[Any], list[str], list[str]]:
    """(the parts, settled for `as_blocks`; their questions; the fields that may be either that or inputs)"""
    questions, doubtful = [], []
    if not all(parts.results(_platform)):
        raise InputError(f"{source}: mixes exports and tables; convert each first")
    for name in dict.fromkeys(filter(None, parts.results(_platform))):
        parts, outline = _settled(parts, name, options)
        outline = with_parts(outline, options)[0]
        own = list(outline.kinds)
        if (platform := platform_named(name)).mixes_inputs:
            sure = outline.varying | outline.asked | {*asked_in(outline, platform)}
            own = [q for q in own if q in sure]
        questions += own
        doubtful += [q for q in outline.kinds if q not in own and q.lower() not in MEDIA]
    return parts, list(dict.fromkeys(questions)), doubtful


def _settled(parts: Parts[Any], name: str, options: Options) -> tuple[Parts[Any], Outline]:
    """After the platform's steps, which are taken once."""
    if (outline := _outline(parts, name)).is_settled or not platform_named(name).steps:
        return parts, outline
    for step in platform_named(name).steps:
        if change := step(outline, options):
            parts = parts.map(_changed, name, change)
            outline = _outline(parts, name)
    return parts.map(_changed, name, partial(replace, is_settled=True)), outline


def _platform(part: Block | Responses) -> str | None:
    return part.platform if isinstance(part, Responses) else None


def _outline(parts: Parts[Any], name: str) -> Outline:
    return total_outline(filter(None, parts.results(_own_outline, name)))


def _own_outline(part: Any, name: str) -> Outline | None:
    return outline_of(part, platform_named(name)) if _platform(part) == name else None


def _changed(part: Any, name: str, change: Change) -> Any:
    return change(part) if _platform(part) == name else part


def _block(
    part: Any,
    name: str,
    outline: Outline,
    question: str,
    shapes: Part | None,
    notes: list[str],
    options: Options,
) -> Any:
    if _platform(part) != name:
        return part
    rows = rows_of(part, platform_named(name), outline, question, shapes, options)
    return block_of(replace(rows, notes=rows.notes + notes), options)
