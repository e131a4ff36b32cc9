"""Results as one COCO file, with an image for each answered task."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from itertools import compress
from os.path import commonprefix
from typing import IO, Any
from urllib.parse import unquote

from .._base.errors import counted, warn
from .._base.lazy import pa
from .._base.strings import as_text
from .._core.chunks import PerTask, each_part
from .._core.crowd import TaskValues
from .._data.answers import AnyAnswers
from .._data.findings import Content

Record = dict[str, Any]
# For each task of a posterior: (what it knows of its image, its annotations). An annotation's
# `label` is a class code, and may be left out. It must be picklable.
Annotate = Callable[[TaskValues], Iterator[tuple[Record, list[Record]]]]

_UNLABELLED = "object"  # COCO needs a name
_IMAGE_FILE = re.compile(r"[^\n]+\.(jpe?g|png|gif|bmp|webp|tiff?)(\?\S*)?", re.IGNORECASE)


def coco_file(
    answers: AnyAnswers, posterior: PerTask, annotate: Annotate, **category: Any
) -> Content:
    """For `Kind.exported`. Every category gets the fields `category`."""

    def write(stream: IO[bytes]) -> None:
        names = as_text(answers._class_ids).to_pylist()
        unlabelled = names.index(_UNLABELLED) if _UNLABELLED in names else len(names)
        images, n_written, last = _images(answers), 0, len(names) - 1
        stream.write(b'{"info": {"description": "Aggregated by crowdfuse"}, "annotations": [')
        tasks = (task for part in each_part(posterior) for task in annotate(part))
        for image, (known, found) in zip(images, tasks, strict=True):
            image.update(known)
            for annotation in found:
                label = annotation.pop("label", -1)
                label = unlabelled if label < 0 else label
                n_written, last = n_written + 1, max(last, label)
                ids = {"id": n_written, "image_id": image["id"], "category_id": label + 1}
                text = json.dumps({**ids, "iscrowd": 0, "segmentation": [], **annotation})
                stream.write(f"{',' if n_written > 1 else ''}\n{text}".encode())
        if n_bare := sum(not image["width"] for image in images):
            warn(
                f"the size of {counted(n_bare, 'image')} is not known, and is 0 in the export. Give"
                " width and height with --tasks"
            )
        categories = [
            {"id": code + 1, "name": name, **category}
            for code, name in enumerate([*names, _UNLABELLED][: last + 1])
        ]
        rest = json.dumps({"images": images, "categories": categories}, default=str)
        stream.write(f"],\n{rest[1:]}\n".encode())

    return write


def _images(answers: AnyAnswers) -> list[Record]:
    """The file is the one in the tasks' table, or else the task's text if it names one, or its id."""
    ids, side = answers._answered_ids, answers._crowd.side
    texts = answers._texts_of(ids)
    text_of = dict(zip(texts["task"].to_pylist(), texts["text"].to_pylist(), strict=True))
    given: pa.Table | None = side and side.images
    rows = [{}] * len(ids) if given is None else given.to_pylist()
    images: list[Record] = []
    for task, row in zip(ids.to_pylist(), rows, strict=True):
        text = text_of.get(task) or ""
        name = text if _IMAGE_FILE.fullmatch(text) else str(task)
        known = {key: value for key, value in row.items() if value}
        images.append(
            {
                "id": len(images) + 1,
                "task": task,
                "file_name": name,
                "width": 0,
                "height": 0,
                **known,
            }
        )
    names = [str(image["file_name"]) for image in images]
    for image, name, relative in zip(images, names, _relative(names), strict=True):
        image |= {"file_name": relative, "coco_url": name} if relative != name else {}
    return images


def _relative(names: list[str]) -> list[str]:
    """Training tools look for the files in one folder, so links and whole paths lose what they share.

    Label Studio's uploads also lose its prefix, unless that is all that tells two of them apart.
    """
    paths = [
        unquote(own.partition("?")[0]) if "://" in own else own.replace("\\", "/") for own in names
    ]
    is_whole = [re.match(r"/|\.\./|\w+:/", own) is not None for own in paths]
    shared = commonprefix([*compress(paths, is_whole)]).rpartition("/")[0] + "/"  # noqa: RUF071
    found = [
        re.sub(r"^(\w+:|\.\./|/)+", "", path.removeprefix(shared)) if whole else name
        for name, path, whole in zip(names, paths, is_whole, strict=True)
    ]
    bare = [
        re.sub(r"^(\d+/)?[\da-f]{8}-", "", own) if "/upload/" in name else own
        for name, own in zip(names, found, strict=True)
    ]
    return bare if len({*bare}) == len({*found}) else found
