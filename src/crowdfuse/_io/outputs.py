"""A command's output files: all written whole, or none, and never over an input."""

from __future__ import annotations

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from .._base.errors import InputError

Content = Callable[[IO[bytes]], object]


class Numbered(NamedTuple):
    """Several files under one name, whose `*` becomes their number."""

    n_files: int
    fill: Callable[[list[Path]], None]


def check_outputs(outputs: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Refuse, before any long work, a path that cannot or must not be written."""
    sources = [Path(path) for path in inputs]
    seen: list[Path] = []
    for path in outputs:
        with _reporting(path):
            if _is_stream(path):
                continue
            real = path.resolve()
            if "*" in path.name and (taken := next(real.parent.glob(real.name), None)):
                raise InputError(f"{path}: {taken.name} exists, and old parts would mix with new")
            if real.is_dir():
                raise InputError(f"{path}: is a folder; give a file name")
            if not real.parent.is_dir():
                raise InputError(f"{path}: the folder {path.parent} does not exist")
            if not os.access(real.parent, os.W_OK) or (
                real.exists() and not os.access(real, os.W_OK)
            ):
                raise InputError(f"{path}: no permission to write there")
            if any(
                source.is_dir() and real.exists() and real.is_relative_to(source.resolve())
                for source in sources
            ):
                raise InputError(f"{path}: is in an input folder, and is not written over")
            if any(_same(real, source) for source in sources):
                raise InputError(f"{path}: is also an input, and is not written over")
            if any(_same(real, other) for other in seen):
                raise InputError(f"{path}: is named for two outputs")
            seen.append(real)


def write_outputs(contents: Iterable[tuple[Path | None, Content | Numbered]]) -> None:
    """Fill a hidden file beside each path, then rename them all. None is standard output."""
    drafts: dict[Path, Path] = {}
    streams = []

    def draft_for(real: Path) -> Path:
        return drafts.setdefault(real, real.with_name(f".crowdfuse-{secrets.token_hex(6)}.tmp"))

    try:
        for path, content in contents:
            if isinstance(content, Numbered):
                assert path is not None
                names = (path.name.replace("*", f"{i:05}") for i in range(content.n_files))
                parts = [draft_for(path.resolve().with_name(name)) for name in names]
                with _reporting(path):
                    for draft in parts:
                        draft.touch(exist_ok=False)
                    content.fill(parts)
                continue
            if path is None or _is_stream(path):
                streams.append((path, content))
                continue
            real = path.resolve()  # through a link, not over it
            draft = draft_for(real)
            with _reporting(path), draft.open("xb") as stream:
                with suppress(FileNotFoundError):
                    shutil.copymode(real, draft)
                content(stream)
                stream.flush()
                os.fsync(stream.fileno())
        for real, draft in drafts.items():
            with _reporting(real):
                draft.replace(real)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
    for path, content in streams:
        with _reporting(path or "standard output"):
            if path is None:
                content(sys.stdout.buffer)
                sys.stdout.buffer.flush()
            else:
                with path.open("ab") as stream:
                    content(stream)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, which cannot be replaced by renaming."""
    return path.as_posix() == "/dev/stdout" or (
        path.exists() and not (path.is_file() or path.is_dir())
    )


def _same(path: Path, other: Path) -> bool:
    return path == other.resolve() or (path.exists() and other.exists() and path.samefile(other))


@contextmanager
def _reporting(path: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, RuntimeError) as error:  # the second is a loop of links
        raise InputError(
            f"{path}: cannot write: {getattr(error, 'strerror', None) or error}"
        ) from None
