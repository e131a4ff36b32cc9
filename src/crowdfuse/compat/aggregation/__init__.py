"""Aggregators with crowd-kit's signatures."""

from .._absent import absent_names
from . import base, utils
from .classification import (
    GLAD,
    KOS,
    MACE,
    MMSR,
    DawidSkene,
    GoldMajorityVote,
    MajorityVote,
    OneCoinDawidSkene,
    Wawa,
    ZeroBasedSkill,
)
from .multilabel import BinaryRelevance
from .pairwise import BradleyTerry, NoisyBradleyTerry

__all__ = [
    "GLAD",
    "KOS",
    "MACE",
    "MMSR",
    "BinaryRelevance",
    "BradleyTerry",
    "DawidSkene",
    "GoldMajorityVote",
    "MajorityVote",
    "NoisyBradleyTerry",
    "OneCoinDawidSkene",
    "Wawa",
    "ZeroBasedSkill",
    "base",
    "utils",
]

__getattr__ = absent_names(
    __name__,
    *("embeddings", "ClosestToAverage", "HRRASA", "RASA"),
    *("texts", "ROVER", "TextHRRASA", "TextRASA", "TextSummarization"),
    *("image_segmentation", "SegmentationEM", "SegmentationMajorityVote", "SegmentationRASA"),
)
