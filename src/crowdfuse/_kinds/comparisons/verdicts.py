"""The words and numbers in which people and models say which side is better."""

from __future__ import annotations

import re

import numpy as np

from ..._base.lazy import pa
from ..._base.strings import as_text
from ..._base.types import Floats

TIES = ("tie", "draw", "equal", "same", "both", "neither", "tie (bothbad)", "both_bad")
_NOUN = r"(?:model|response|answer|output|assistant|completion)"
_SIDE = re.compile(
    rf"(?:{_NOUN}[ _]?(?P<named>[ab12])|(?P<bare>a|b|left|right|first|second))"
    r"(?:(?: is)?(?: (?P<much>much|significantly)| slightly)? better)?"
)
_SIGN = re.compile(r"([ab]) ?(>>|>|=|<|<<) ?([ab])")
_LEADS = {">>": 2, ">": 1, "=": 0, "<": -1, "<<": -2}
_MOST_WORDS = 1000  # distinct cells that could all be verdicts


def leads(words: pa.Array, signed: bool) -> Floats:
    """How far each word puts the left side ahead, or NaN. If `signed`, -2 is a lead of 2."""
    short = as_text(words).to_pylist()
    return np.array(
        [_lead(word, signed) if word and len(word) < 40 else np.nan for word in short], float
    )


def are_signed(words: pa.Array) -> bool:
    """Whether they are numbers around 0. Without a negative one, 1 could mean either side."""
    lead = leads(words[:_MOST_WORDS], True)
    numbers = lead[np.isnan(leads(words[:_MOST_WORDS], False))]
    return bool((numbers > 0).any())


def _lead(word: str, signed: bool) -> float:
    word = " ".join(word.strip(" []").lower().replace("\N{MINUS SIGN}", "-").split())
    if word in TIES:
        return 0
    if side := _SIDE.fullmatch(word):
        is_left = (side["named"] or side["bare"]) in ("a", "1", "left", "first")
        return (2 * is_left - 1) * (2 if side["much"] else 1)
    if (sign := _SIGN.fullmatch(word)) and sign[1] != sign[3]:
        return _LEADS[sign[2]] * (1 if sign[1] == "a" else -1)
    return -float(word) if signed and re.fullmatch(r"[-+]?\d{1,3}(\.\d+)?", word) else np.nan
