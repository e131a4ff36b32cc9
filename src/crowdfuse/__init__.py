"""Turn many noisy crowd answers into labels, confidences and worker scores.

>>> import crowdfuse as cf
>>> answers = cf.Answers.from_arrays(["t1"] * 3, ["ann", "bo", "cy"], ["cat", "cat", "dog"])
>>> cf.aggregate(answers).labels
{'t1': 'cat'}
"""

from . import metrics, simulate, text
from ._api import aggregate, agreement, methods
from ._base.backend import backend
from ._base.errors import InputError, InputWarning
from ._compare import compare
from ._data.answers import Answers
from ._evaluate import evaluate
from ._io.comparisons import Ranking
from ._models.auto import Auto
from ._models.base import Aggregator
from ._models.features.matching import Matching
from ._models.features.matching_paper import MatchingPaper
from ._models.features.raykar import CDS, Raykar
from ._models.multi.mljmf import MLJMF
from ._models.multi.mljmf_paper import MLJMFPaper
from ._models.multi.rakel_glad import RAkELGLAD
from ._models.pairwise import BradleyTerry, NoisyBradleyTerry
from ._models.single.bcc import EBCC, IBCC
from ._models.single.bwa import BWA
from ._models.single.dawid_skene import DawidSkene
from ._models.single.glad import GLAD
from ._models.single.kos import KOS
from ._models.single.mace import MACE
from ._models.single.majority import MajorityVote
from ._models.single.mmsr import MMSR
from ._models.single.one_coin import OneCoin
from ._models.single.thresholds import AWMV, PLAT
from ._models.single.weighted_vote import GoldMajority, Wawa, ZeroBasedSkill
from ._quality.agreement import Agreement
from ._read import read
from ._result import Result
from ._version import __version__

__all__ = [
    "AWMV",
    "BWA",
    "CDS",
    "EBCC",
    "GLAD",
    "IBCC",
    "KOS",
    "MACE",
    "MLJMF",
    "MMSR",
    "PLAT",
    "Aggregator",
    "Agreement",
    "Answers",
    "Auto",
    "BradleyTerry",
    "DawidSkene",
    "GoldMajority",
    "InputError",
    "InputWarning",
    "MLJMFPaper",
    "MajorityVote",
    "Matching",
    "MatchingPaper",
    "NoisyBradleyTerry",
    "OneCoin",
    "RAkELGLAD",
    "Ranking",
    "Raykar",
    "Result",
    "Wawa",
    "ZeroBasedSkill",
    "__version__",
    "aggregate",
    "agreement",
    "backend",
    "compare",
    "evaluate",
    "methods",
    "metrics",
    "read",
    "simulate",
    "text",
]
