"""What crowdfuse raises and warns, and the phrases that its messages share."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any


class InputError(ValueError):
    """Bad input or usage. The message names the place, the cause and, where there is one, the cure."""

    __module__ = "crowdfuse"


class Doubt(InputError):
    """The input has several likely readings. Each has a description, and the flags that choose it."""

    def __init__(self, cause: str, readings: Mapping[str, Sequence[str]]) -> None:
        super().__init__(cause, readings)
        self.cause, self.readings = cause, readings

    def __str__(self) -> str:
        return self.with_command(())

    def with_command(self, command: Sequence[str]) -> str:
        import shlex

        choices = (
            f"  {what}:\n    {shlex.join([*command, *flags])}"
            for what, flags in self.readings.items()
        )
        return "\n".join([f"{self.cause}. Choose a reading:", *choices])


class SeveralQuestions(Doubt):
    """The readings are questions, and `--question all` takes them all."""


class InputWarning(UserWarning):
    """The work went on, but something about the input deserves a look."""

    __module__ = "crowdfuse"


# The open records, innermost first, each with whether warnings end there. Every thread has its own,
# whereas `warnings.catch_warnings` would change the whole process.
_records: ContextVar[tuple[tuple[list[str], bool], ...]] = ContextVar("warnings", default=())


@contextmanager
def recording(withhold: bool = False) -> Iterator[list[str]]:
    """The warnings of the work inside, which are still given as usual unless `withhold`."""
    record: list[str] = []
    token = _records.set(((record, withhold), *_records.get()))
    try:
        yield record
    finally:
        _records.reset(token)


def warn(message: str) -> None:
    for record, withhold in _records.get():
        record.append(message)
        if withhold:
            return
    warnings.warn(message, InputWarning, stacklevel=3)


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the import of a library that only an extra installs."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'this needs the {extra} extra: in a clone, pip install ".[{extra}]" ({error})'
        ) from None


def counted(n: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("s", "x")) else "s")
    return f"{n:,} {noun if n == 1 else plural}"


def amount(value: float, digits: int = 3) -> str:
    """To so many significant digits, with an exponent only if it is tiny or huge."""
    text = f"{value:.{digits}g}"
    return f"{float(text):,.0f}" if 1000 <= abs(float(text)) < 1e15 else text


def shown(value: Any) -> str:
    """A user's value, quoted, short and free of control characters."""
    text = repr(value)
    return text if len(text) <= 60 else text[:56] + "...'"


def printable(value: Any, longest: int = 300) -> str:
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    text = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def listed(values: Iterable[Any], most: int = 12) -> str:
    head = [shown(value) for value in islice(values, most + 1)]
    return ", ".join(head if len(head) <= most else [*head[:most], "..."])


def unknown(kind: str, name: Any, known: Iterable[str]) -> InputError:
    import difflib

    choices = list(known)
    close = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"unknown {kind} {shown(name)}.{hint} Choose from: {', '.join(choices)}")
