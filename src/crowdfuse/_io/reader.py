"""Files and tables as `Rows`, by whichever layout or platform they have."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from .._data.account import Origin
from .._data.coding import Rows
from .columns import Table
from .layouts.long import is_one_hot, read_long, read_one_hot
from .layouts.wide import is_wide, read_wide
from .merge import merge
from .options import Options
from .platforms import PLATFORMS
from .platforms.gather import Gatherer
from .platforms.response import Platform
from .records import json_records
from .sources import documents, is_file
from .tables import load_table, open_document, table_of_json

_LAYOUTS = {
    "long": read_long,
    "lists": read_long,
    "onehot": read_one_hot,
    "wide": read_wide,
    "mace": read_wide,
}
_ALIASES = {"labelstudio-csv": "labelstudio-min"}
FORMATS = (*_LAYOUTS, *(platform.name for platform in PLATFORMS), *_ALIASES)
_SAMPLE = 1000  # records that may be needed to recognise a platform


class Reader:
    """Sends each table or file to its layout or platform."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._parts: list[Rows | Gatherer] = []
        self._gatherers: dict[str, Gatherer] = {}
        self._notes: list[str] = []

    def rows(self, source: Any) -> Rows:
        several = isinstance(source, list | tuple) and source and all(map(is_file, source))
        if not several and not is_file(source):
            self._add_table(load_table(source), PurePosixPath("table"))
            return self._merged("table")
        names = [self._add_files(item) for item in (source if several else [source])]
        return self._merged(names[0] if len(names) == 1 else f"{len(names)} files")

    def _add_files(self, source: Any) -> str:
        """Returns the source's name. Its bytes are freed before the rows are put together."""
        name = ""
        for count, document in enumerate(documents(source)):
            content = open_document(document, self._options, self._notes)
            if isinstance(content, Table):
                self._add_table(content, document.path)
            else:
                self._add_json(content, document.name, document.path)
            name = str(source) if count else document.name
        return name

    def _merged(self, name: str) -> Rows:
        rows = merge(
            [part.rows(name) if isinstance(part, Gatherer) else part for part in self._parts], name
        )
        rows.notes += self._notes
        return rows

    def _add_json(self, data: bytes, name: str, path: PurePosixPath) -> None:
        sample = (record for _, record in islice(json_records(data, name), _SAMPLE))
        if platform := self.platform(sample):
            self._gatherer(platform).add(
                Origin(name, lambda line: f"line {line}"), path, json_records(data, name)
            )
        elif data.strip() != b"[]" or not self._parts:
            self._add_table(table_of_json(name, data), path)

    def _add_table(self, table: Table, path: PurePosixPath) -> None:
        options = self._options
        part: Rows | Gatherer
        by_hand = options.worker_col and options.format is None
        if not by_hand and (platform := self.platform([dict.fromkeys(table.names, "")])):
            part = self._gatherer(platform)
            part.add(table.origin, path, enumerate(table.records()))
        else:
            layout = options.format or (
                "onehot"
                if is_one_hot(table, options)
                else "wide"
                if is_wide(table, options)
                else "long"
            )
            self._parts.append(part := _LAYOUTS[layout](table, options))
            part.typed = table.grid is not None
        part.left_out.update(table.left_out)
        self._notes += table.notes

    def platform(self, records: Iterable[Any]) -> Platform | None:
        if (name := self._options.format) is not None:
            return next((p for p in PLATFORMS if p.name == _ALIASES.get(name, name)), None)
        objects = (record for record in records if isinstance(record, dict))
        return next((p for record in objects for p in PLATFORMS if p.recognises(record)), None)

    def _gatherer(self, platform: Platform) -> Gatherer:
        if platform.name not in self._gatherers:
            self._gatherers[platform.name] = Gatherer(platform, self._options)
            self._parts.append(self._gatherers[platform.name])
        return self._gatherers[platform.name]
