"""Public data sets, downloaded from their publishers on first use."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from .._absent import not_offered
from ._download import fetch

__all__ = ["get_datasets_list", "load_dataset"]

_TOLOKA = "https://tlk.s3.yandex.net/dataset/crowd-kit"


class _Dataset(NamedTuple):
    description: str
    archive: str | None  # None where the layout is not supported
    key: str = "task"  # the columns of gt.csv
    truth: str = "label"


_DATASETS = {
    "relevance-2": _Dataset("Search relevance judged on Toloka, two classes", "relevance-2"),
    "relevance-5": _Dataset("Search relevance judged on Toloka, five classes", "relevance-5"),
    "netease_crowd": _Dataset("Long-running labelling jobs at NetEase (not offered yet)", None),
    "mscoco": _Dataset("Segmentation of MS COCO images (not offered yet)", None),
    "mscoco_small": _Dataset("A part of mscoco (not offered yet)", None),
    **{
        f"crowdspeech-{part}": _Dataset(
            f"Transcriptions of LibriSpeech {part}", f"crowdspeech-{part}", truth="output"
        )
        for part in ("dev-clean", "test-clean", "dev-other", "test-other")
    },
    "imdb-wiki-sbs": _Dataset("Faces compared by age, in pairs", "imdb-wiki-sbs", "label", "score"),
    "nist-trec-relevance": _Dataset("Relevance judgments of NIST TREC 2010", "relevance"),
}


def get_datasets_list() -> list[tuple[str, str]]:
    """(name, description) of each data set."""
    return [(name, dataset.description) for name, dataset in _DATASETS.items()]


def load_dataset(dataset: str, data_dir: str | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """(answers, true labels), cached under `data_dir`, `$CROWDKIT_DATA` or `~/crowdkit_data`."""
    if dataset not in _DATASETS:
        raise ValueError(f"unknown data set {dataset!r}; choose from {', '.join(_DATASETS)}")
    _, archive, key, truth = _DATASETS[dataset]
    if archive is None:
        raise not_offered(f"the data set {dataset}")
    root = data_dir or os.environ.get("CROWDKIT_DATA") or "~/crowdkit_data"
    folder = Path(root).expanduser() / dataset
    if not all((folder / name).exists() for name in ("crowd_labels.csv", "gt.csv")):
        fetch(f"{_TOLOKA}/{archive}", folder, ["crowd_labels.csv", "gt.csv"])
    names = {"performer": "worker"} | ({"output": "text"} if truth == "output" else {})
    answers = pd.read_csv(folder / "crowd_labels.csv").rename(columns=names)
    return answers, pd.read_csv(folder / "gt.csv").set_index(key)[truth].rename("true_label")
