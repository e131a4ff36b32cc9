"""Coverage-guided fuzzing of the readers, with atheris: python -m tests.io.fuzz -max_total_time=300

Look for the lines that start with FAULT.
"""

import io
import pkgutil
import sys
import tempfile
import traceback
import warnings
import zipfile
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["crowdfuse"]):
    import crowdfuse as cf

    for found in pkgutil.walk_packages(
        cf.__path__, "crowdfuse."
    ):  # they are otherwise imported on use
        if found.name.startswith(("crowdfuse._read", "crowdfuse._files")) or "codec" in found.name:
            import_module(found.name)

from tests.helpers import ROOT
from tests.io import test_folders, test_images, test_text_and_spans
from tests.io.exports import EXPORTS
from tests.io.layouts import SHAPES, made_crowd, one_file

FOLDERS = [
    test_folders.folder(write, workers=("ada", "bo"), tasks=["d0"])
    for write in (
        test_folders.brat,
        test_folders.webanno,
        test_folders.voc,
        test_folders.labelme_xml,
        test_folders.labelme_json,
    )
]
VOTES = {"task": [1, 1, 2, 2], "worker": [*"abab"], "label": [*"xyxx"]}


def in_folder(files, data):
    """With `data` in place of the last file of marks."""
    own = max(name for name in files if not name.endswith(".txt"))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in (files | {own: data}).items():
            archive.writestr(name, content)
    return cf.read(io.BytesIO(packed.getvalue())).to_arrow()


TARGETS = [
    lambda data: cf.read(io.BytesIO(data)).to_arrow(),
    lambda data: cf.rank(io.BytesIO(data)),
    lambda data: cf.aggregate(VOTES, gold=io.BytesIO(data)).tasks,
    lambda data: cf.aggregate(VOTES, tasks=io.BytesIO(data)).tasks,
    *(partial(in_folder, files) for files in FOLDERS),
]


def read(data):
    """The first byte chooses the reader. A failure is saved, once for each place, and the run goes on."""
    try:
        with suppress(cf.InputError):
            TARGETS[sum(data[:1]) % len(TARGETS)](data[1:])
    except Exception as error:
        place = [
            own for own in traceback.extract_tb(error.__traceback__) if "crowdfuse" in own.filename
        ][-1]
        if not (path := corpus / f"fault-{Path(place.filename).stem}-{place.lineno}").exists():
            path.write_bytes(data)
            print(f"FAULT {path}: {error!r:.200}", flush=True)


def seeds():
    """(the target, a file that it reads)"""
    marked = [
        *(files for _, files in test_images.EXPORTS),
        *test_text_and_spans.span_exports("utf-16-le", 2).values(),
        *test_text_and_spans.TYPED.values(),
    ]
    # Of several files, the first has the marks.
    yield from ((0, own if isinstance(own, str) else next(iter(own.values()))) for own in marked)
    yield from ((0, text) for text in EXPORTS.values())
    crowd = made_crowd(np.random.default_rng(0), n_tasks=4)
    yield from ((0, one_file(shape(crowd))) for shape in SHAPES.values())
    yield from ((1, path.read_bytes()) for path in (ROOT / "tests/fixtures/logs").iterdir())
    for name in ("votes", "preferences"):
        lines = (ROOT / f"examples/{name}.csv").read_bytes().splitlines(True)
        yield from ((target, b"".join(lines[:12])) for target in (0, 1))
    yield (
        1,
        '{"model_1":"a","model_2":"b","question_id":1,"g1_winner":"tie","g2_winner":"model_1","judge":["j"]}',
    )
    yield (
        1,
        '[{"generator_1":"a","generator_2":"b","instruction":"p","preference":1.5,"annotator":"j"}]',
    )
    yield 2, "task,a,b,suggestion,decision\n01,x,y,x,y\n"
    yield 3, 'task,text,vector\n1,a b,"[0.1, 2]"\n2,c d,"[1, 0.5]"\n'
    for target, files in enumerate(FOLDERS, 4):
        yield target, files[max(name for name in files if not name.endswith(".txt"))]


if __name__ == "__main__":
    warnings.simplefilter("ignore", cf.InputWarning)
    warnings.simplefilter("error", RuntimeWarning)
    corpus = Path(tempfile.mkdtemp())
    for i, (target, data) in enumerate(seeds()):
        (corpus / str(i)).write_bytes(
            bytes([target]) + (data.encode() if isinstance(data, str) else data)
        )
    atheris.Setup([*sys.argv, f"-artifact_prefix={corpus}/", str(corpus)], read)
    atheris.Fuzz()
