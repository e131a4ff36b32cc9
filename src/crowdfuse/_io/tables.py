"""Any file or frame as named Arrow columns."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .._account import Origin
from .._columns import as_column
from .._errors import InputError, listed
from .._lazy import pa
from .delimited import read_delimited


@dataclass
class Table:
    """Columns are converted on use, so one that nobody needs cannot cause an error."""

    origin: Origin
    names: list[str]
    column_at: Callable[[int], pa.ChunkedArray]

    @classmethod
    def of(cls, origin: Origin, table: pa.Table) -> Table:
        return cls(origin, table.column_names, table.column)

    def find(self, role: str, known: Sequence[str], chosen: str | None = None) -> int | None:
        """The column named `chosen`, or else the one with a `known` name, however it is spelled."""
        if chosen is not None and self.names.count(chosen) == 1:
            return self.names.index(chosen)
        wanted = {plain_name(name) for name in ([chosen] if chosen is not None else known)}
        found = [i for i, name in enumerate(self.names) if plain_name(name) in wanted]
        exact = [i for i in found if plain_name(self.names[i]) == role]
        if len(found := exact or found) > 1:
            candidates = listed(self.names[i] for i in found)
            raise self.origin.error(
                f"more than one column could be the {role}: {candidates}."
                f" Choose with --{role}-col, or rename one"
            )
        if not found and chosen is not None:
            raise self.missing(f"column {chosen!r}")
        return found[0] if found else None

    def missing(self, what: str, advice: str = "") -> InputError:
        return self.origin.error(f"no {what}. The columns are {listed(self.names, 30)}{advice}")


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def load_table(source: Any, name: str = "table") -> Table:
    """A path, a pandas, Polars or Arrow table, a dict of columns or a list of records."""
    if is_path(source):
        return _load_file(Path(source))
    library = type(source).__module__.partition(".")[0]
    if library == "pandas" and hasattr(source, "columns"):
        if any(level is not None and level not in source.columns for level in source.index.names):
            source = source.reset_index(allow_duplicates=True)
        names = [str(column) for column in source.columns]
        return _of_columns(name, names, lambda i: source.iloc[:, i])
    if library == "polars" and hasattr(source, "collect_schema"):
        return Table.of(Origin(name), source.lazy().collect().to_arrow())
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        keys = dict.fromkeys(key for row in source for key in row)
        source = {key: [row.get(key) for row in source] for key in keys}
    if isinstance(source, Mapping):
        columns = [as_column(values, f"{name}: column {key!r}") for key, values in source.items()]
        if len({len(column) for column in columns}) > 1:
            raise InputError(f"{name}: the columns differ in length")
        return Table(Origin(name), [str(key) for key in source], columns.__getitem__)
    if hasattr(source, "__arrow_c_stream__") and library != "pandas":
        try:
            return Table.of(Origin(name), pa.table(source))
        except pa.ArrowException:
            pass
    raise InputError(
        f"cannot read a {type(source).__name__}: give a path or a pandas, Polars or Arrow table"
    )


def _of_columns(name: str, names: list[str], values_at: Callable[[int], Any]) -> Table:
    return Table(Origin(name), names, partial(_converted, name, names, values_at))


def _converted(name: str, names: list[str], values_at: Callable[[int], Any], i: int) -> Any:
    return as_column(values_at(i), f"{name}: column {names[i]!r}")


def _load_file(path: Path) -> Table:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    if data.startswith(b"PAR1"):
        from pyarrow import parquet

        try:
            table = parquet.ParquetFile(pa.BufferReader(data)).read()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path}: not a readable Parquet file ({error})") from None
        return Table.of(Origin(str(path), lambda row: f"row {row + 1}"), table)
    return Table.of(*read_delimited(data, str(path)))
