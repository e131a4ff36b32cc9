"""Labelling platforms' exports. Each reader turns a run of records into the responses that they hold."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from ..._data.names import plain_name
from ..._data.rows import Options
from ..._files.table import Table
from ..tables import Content

if TYPE_CHECKING:
    from .responses import Platform

# Where each reader is, and words of which one is in a column's plain name in all of its tables. A reader
# is imported only for such a table, or for JSON and XML. The more particular readers come first.
_PLATFORMS = {
    "coco": ("coco:PLATFORM", ()),
    "cvat": ("cvat:PLATFORM", ()),
    "mturk": ("mturk:PLATFORM", ("hitid",)),
    "toloka": ("toloka:PLATFORM", ("assignment:",)),
    "appen": ("appen:PLATFORM", ("unitid",)),
    "zooniverse": ("zooniverse:PLATFORM", ("subjectids",)),
    "prodigy": ("prodigy:PLATFORM", ("inputhash",)),
    "argilla": ("argilla:PLATFORM", ("responses",)),
    "potato": ("potato:PLATFORM", ("spanannotations", "labeltovalue")),
    "sagemaker": ("sagemaker:PLATFORM", ("metadata", "datasetobjectid", "answers")),
    "labelstudio-json": ("label_studio:FULL", ()),
    "labelstudio-min": ("label_studio:FLAT", ("annotationid",)),
    "doccano": ("doccano:PLATFORM", ("annotations", "=id")),  # = is where a name starts
}
_ALIASES = {"labelstudio-csv": "labelstudio-min"}
PLATFORM_NAMES = (*_PLATFORMS, *_ALIASES)
_SAMPLE = 1000  # records that may be needed to recognise a platform


def platform_named(name: str) -> Platform:
    return resolve_name(f"{__name__}.{_PLATFORMS[_ALIASES.get(name, name)][0]}")


def platform_of(content: Content, options: Options) -> Platform | None:
    if (name := options.format) is not None:
        return platform_named(name) if name in PLATFORM_NAMES else None
    several = content.owner is not None
    if not isinstance(content, Table):
        from ..._files.objects import objects_in

        head = objects_in(content, _SAMPLE).head(_SAMPLE)
        return next(
            (own for own in map(platform_named, _PLATFORMS) if own.recognises(head, several)), None
        )
    if options.worker_col or options.worker_cols or options.answer_cols:
        return None
    names, head = "".join(f"={plain_name(name)}" for name in content.names), content.head(_SAMPLE)
    likely = (
        platform_named(name)
        for name, (_, words) in _PLATFORMS.items()
        if any(w in names for w in words)
    )
    return next((own for own in likely if own.recognises(own.table(head), several)), None)
