"""The tasks' images, from a folder that the user named, small enough to stand in the page."""

from __future__ import annotations

import base64
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ..._base.errors import InputError

_SIDE, _QUALITY = 800, 70


class Picture(NamedTuple):
    address: str  # of its data
    width: int  # of the file's image
    height: int


class Pictures:
    """Only files in the folder are ever opened, whatever a task is called."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        from PIL import Image

        if not os.path.isdir(folder):
            raise InputError(f"--images: {folder} is no folder")
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        endings = Image.registered_extensions()
        for place, _, names in os.walk(folder):
            for path in (Path(place, name) for name in names):
                if path.suffix.lower() in endings:
                    self._by_stem[path.stem.lower()].append(path)

    def of(self, names: Iterable[object]) -> Picture | None:
        """By the first of a task's names that fits one file."""
        paths = (self._find(str(name)) for name in names if name is not None)
        path = next(filter(None, paths), None)
        return _loaded(path) if path else None

    def _find(self, name: str) -> Path | None:
        """Of the files with its last part, the one whose path ends most like it."""
        parts = re.split(r"[/\\]|\?d=", unquote(re.sub(r"\?(?!d=).*", "", name)).lower())
        last = parts[-1], parts[-1].rpartition(".")[0]
        stems = *last, *(re.sub(r"^[\da-f]{8}-", "", own) for own in last)  # Label Studio's uploads
        found = next(filter(None, map(self._by_stem.get, stems)), [])

        def likeness(path: Path) -> tuple[int, bool]:
            alike = (
                a == b.lower() for a, b in zip(parts[-2::-1], path.parts[-2::-1], strict=False)
            )
            return sum(takewhile(bool, alike)), parts[-1].endswith(path.name.lower())

        best = [path for path in found if likeness(path) == max(map(likeness, found))]
        return best[0] if len(best) == 1 else None


def _loaded(path: Path) -> Picture | None:
    """Upright, as a browser showed it to the workers, and without the file's own notes such as its place."""
    from PIL import Image, ImageOps

    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as opened:
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith(("I", "F")):  # more than 8 bits
            low, high = map(float, (image := image.convert("F")).getextrema())  # type: ignore[arg-type]
            image = image.point(lambda x: (x - low) * (255 / (high - low or 1)))
        size, small = image.size, Image.new("RGB", image.size)
        small.paste(image.convert("RGB"))
        small.thumbnail((_SIDE, _SIDE))
        small.save(data := io.BytesIO(), "JPEG", quality=_QUALITY)
        return Picture(
            f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}", *size
        )
    return None
