"""Where rows came from, and what became of each."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import SupportsInt

from .._base.errors import InputError, counted


@dataclass(frozen=True)
class Origin:
    """A file or table, and the way to point at one of its rows."""

    name: str
    place: Callable[[int], str] = field(default=lambda row: f"row {row} (counting from 0)")

    def error(self, cause: str, row: SupportsInt | None = None) -> InputError:
        where = self.name if row is None else f"{self.name}, {self.place(int(row))}"
        return InputError(f"{where}: {cause}")


@dataclass(frozen=True)
class Account:
    """What was read. `n_kept` and the counts in `left_out` add up to `n_rows`."""

    source: str
    format: str
    n_rows: int
    left_out: Mapping[str, int]  # rows, by reason
    notes: tuple[str, ...] = ()  # readings that were chosen for the user

    @property
    def n_kept(self) -> int:
        return self.n_rows - sum(self.left_out.values())

    def __str__(self) -> str:
        line = (
            f"{self.source}: {self.format}, kept {self.n_kept:,} of {counted(self.n_rows, 'row')}"
        )
        if self.left_out:
            reasons = ", ".join(f"{n:,} {reason}" for reason, n in self.left_out.items())
            line += f" (left out: {reasons})"
        return "\n".join([line, *self.notes])
