"""Parameters are checked against their annotations, so a method states each rule once."""

from __future__ import annotations

import math
import types
import typing
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from .errors import InputError, shown

_LARGEST = 1e100  # squares and sums of parameters must stay finite


@dataclass(frozen=True)
class Within:
    low: float
    high: float = _LARGEST
    above: bool = False  # whether `low` itself is ruled out

    def holds(self, value: float) -> bool:
        return (self.low < value if self.above else self.low <= value) and value <= self.high

    def __str__(self) -> str:
        start = f"above {self.low:g}" if self.above else f"of at least {self.low:g}"
        return start if self.high >= 2**62 else f"{start} and at most {self.high:,.10g}"


Count: TypeAlias = Annotated[int, Within(1, 2**62)]
Steps: TypeAlias = Annotated[int, Within(0, 2**62)]
Seed: TypeAlias = Annotated[int, Within(0, 2**64 - 1)]
Threads: TypeAlias = Annotated[int, Within(1, 1024)]
Positive: TypeAlias = Annotated[float, Within(0, above=True)]
NonNegative: TypeAlias = Annotated[float, Within(0)]
Share: TypeAlias = Annotated[float, Within(0, 1)]


def check(owner: Any, values: dict[str, Any]) -> None:
    """Raise InputError for a value that its annotation on `owner`, a class or function, forbids."""
    hints = _hints(owner)
    for name, value in values.items():
        if value is None and types.NoneType in hints[name]:
            continue
        verdicts = [_judge(option, value) for option in hints[name]]
        if not any(ok for ok, _ in verdicts):
            wanted = " or ".join(words for _, words in verdicts)
            raise InputError(f"{name} must be {wanted}, not {shown(value)}")


@cache
def _hints(owner: Any) -> dict[str, tuple[Any, ...]]:
    """By name, the alternatives of each annotation."""
    unions = typing.Union, types.UnionType
    return {
        name: typing.get_args(hint) if typing.get_origin(hint) in unions else (hint,)
        for name, hint in typing.get_type_hints(owner, include_extras=True).items()
    }


def _judge(hint: Any, value: Any) -> tuple[bool, str]:
    """Whether the value fits, and what would, in words."""
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        ok, words = _judge(args[0], value)
        return ok and args[1].holds(value), f"{words} {args[1]}"
    if origin is Literal:
        return isinstance(value, str) and value in args, " or ".join(map(repr, args))
    boolean = isinstance(value, bool | np.bool_)
    if hint is bool:
        return boolean, "true or false"
    if hint is int:
        return isinstance(value, Integral) and not boolean, "a whole number"
    if hint is float:
        return isinstance(value, Real) and not boolean and abs(float(value)) < math.inf, "a number"
    if hint is str:
        return isinstance(value, str), "text"
    if hint is types.NoneType:
        return value is None, "None"
    return True, "anything"
