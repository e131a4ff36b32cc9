"""What a report leaves out, since it is passed on: the secrets of links, and the folders of files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import PureWindowsPath
from typing import Any

from .errors import printable

_HIDDEN = "\0"
# A user and password, also where a message has cut the link short; Cloudinary's signature; a session.
_SECRET = re.compile(
    r"(?<=://)(?:[^\s/?#]*@|[^\s/?#:\[]*:[^\s/?#]*\.\.\.)|/s--[\w-]+--(?=/)|(?i:;jsessionid=)[\w.!-]*"
)
_WORD = re.compile(r'[^\s<>"]+')
_QUERY = re.compile(r"[?#](?=[\w.%-]+=)")  # of a link that has no scheme
# Signatures go by too many names to list, so a parameter stays only if it says what to show, or is
# too short to be a secret.
_HARMLESS = re.compile(
    r"(?:id|v|d|q|page|title|name|file|filename|path|image|img|item|doc)=(?:(?!%3f|%40|%3d)[^?@;=|])*"
    r"|[\w-]+=(?:.{0,3}|[\w/.-]+\.(?:jpe?g|png|gif|webp|wav|mp3|mp4|pdf))|.{0,3}|t=[\d.,]+",
    re.IGNORECASE,
)
_PATH = re.compile(r"(?!.*://).*/.*/[^/]+\.[A-Za-z]\w{1,7}")
# A message starts with the file that it is about, which may be a part of an archive or a workbook.
_FOLDER = re.compile(
    r"(?:^|(?<=: ))(?!['\"])(?:[A-Za-z]:(?=[/\\]))?"
    r"(?:[^:\n]*?[/\\](?=[^/\\:]+\.[A-Za-z]\w{1,7}(?:: |, \w+ \d))|/[^:\n]*/(?=[^/:]+(?:: |, \w+ \d)))"
)


def masked(text: str) -> str:
    """At the same length, so that offsets hold. `unsigned` takes the masks out."""
    if "://" not in text and "=" not in text:
        return text
    return _WORD.sub(_without_query, _SECRET.sub(lambda found: _HIDDEN * len(found[0]), text))


def _without_query(found: re.Match[str]) -> str:
    word = found[0].rstrip("'),.:;")
    if not (start := re.search("[?#]", word) if "://" in word else _QUERY.search(word)):
        return found[0]
    kept, opening = word[: start.start()], "?"
    for mark, parameter in re.findall(r"([?#&])([^#&]*)", word[start.start() :]):
        if not _HARMLESS.fullmatch(parameter.replace(_HIDDEN, "")):
            kept += _HIDDEN * (1 + len(parameter))
        else:
            kept, opening = kept + (mark if mark == "#" else opening) + parameter, "&"
    return kept + found[0][len(word) :]


def unsigned(text: str) -> str:
    """Without the credentials and signatures of its links."""
    return masked(text).replace(_HIDDEN, "")


def shown_text(value: Any, longest: int = 300, folder: str = "") -> str:
    return printable(
        unsigned(value).replace(folder, "") if isinstance(value, str) else value, longest
    )


def shared_folder(workers: Sequence[Any]) -> str:
    """Where each file is a worker and only whole paths tell them apart, what those start with."""
    if not workers or not all(_PATH.fullmatch(str(name)) for name in workers):
        return ""
    levels = zip(*(name.split("/")[:-1] for name in workers), strict=False)
    folder = "".join(f"{own[0]}/" for own in takewhile(lambda own: len(set(own)) == 1, levels))
    return folder if folder.strip("/") else ""


def file_name(source: str) -> str:
    return PureWindowsPath(source).name or source  # it takes both kinds of slash


def without_folders(message: str, source: str) -> str:
    """`source` is the name of what was read."""
    return _FOLDER.sub("", message.replace(source, file_name(source)))
