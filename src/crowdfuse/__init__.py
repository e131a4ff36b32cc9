"""Turn many noisy crowd answers into labels, confidences and worker scores.

>>> import crowdfuse as cf
>>> answers = cf.Answers.from_arrays(["t1"] * 3, ["ann", "bo", "cy"], ["cat", "cat", "dog"])
>>> cf.aggregate(answers).labels
{'t1': 'cat'}
"""

import typing as _typing
from pkgutil import resolve_name as _resolve

from ._api.catalogue import METHODS as _METHODS
from ._api.catalogue import RANKERS as _RANKERS
from ._version import __version__

if _typing.TYPE_CHECKING:
    from . import metrics, simulate, text
    from ._api.aggregator import Aggregator, Auto
    from ._api.agreement import agreement
    from ._api.compare import compare
    from ._api.custom import closest_answers
    from ._api.estimators.labels import (
        AWMV,
        BWA,
        CDS,
        EBCC,
        GLAD,
        IBCC,
        KOS,
        MACE,
        MLJMF,
        MMSR,
        PLAT,
        DawidSkene,
        GoldMajority,
        MajorityVote,
        Matching,
        MatchingPaper,
        MLJMFPaper,
        OneCoin,
        RAkELGLAD,
        Raykar,
        Wawa,
        ZeroBasedSkill,
    )
    from ._api.estimators.others import CharacterVote, Closest, Mean, Median, RankVote
    from ._api.evaluate import evaluate
    from ._api.functions import aggregate, methods
    from ._api.judge import judge
    from ._api.rank import BradleyTerry, NoisyBradleyTerry, WeightedBradleyTerry, rank
    from ._api.review import review
    from ._base.backend import backend
    from ._base.errors import InputError, InputWarning
    from ._data.findings import Agreement, Plot
    from ._data.questions import Questions
    from ._kinds.classes.saved_model import SavedModel, read_model
    from ._read.arrays import Answers
    from ._read.read import read
    from ._result.questions import Results
    from ._result.ranking import Ranking
    from ._result.result import Result
else:  # those names are imported when they are first used
    _ON_USE = {
        place.rpartition(":")[2]: place
        for place in (
            *(f"_api.{place}" for place in (*_METHODS.values(), *_RANKERS.values())),
            "_api.aggregator:Aggregator",
            "_api.agreement:agreement",
            "_api.compare:compare",
            "_api.custom:closest_answers",
            "_api.evaluate:evaluate",
            "_api.functions:aggregate",
            "_api.functions:methods",
            "_api.judge:judge",
            "_api.rank:rank",
            "_api.review:review",
            "_base.backend:backend",
            "_base.errors:InputError",
            "_base.errors:InputWarning",
            "_data.findings:Agreement",
            "_data.findings:Plot",
            "_data.questions:Questions",
            "_kinds.classes.saved_model:SavedModel",
            "_kinds.classes.saved_model:read_model",
            "_read.arrays:Answers",
            "_read.read:read",
            "_result.questions:Results",
            "_result.ranking:Ranking",
            "_result.result:Result",
            "metrics",
            "simulate",
            "text",
        )
    }

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, _resolve(f"{__name__}.{_ON_USE[name]}"))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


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
    "CharacterVote",
    "Closest",
    "DawidSkene",
    "GoldMajority",
    "InputError",
    "InputWarning",
    "MLJMFPaper",
    "MajorityVote",
    "Matching",
    "MatchingPaper",
    "Mean",
    "Median",
    "NoisyBradleyTerry",
    "OneCoin",
    "Plot",
    "Questions",
    "RAkELGLAD",
    "RankVote",
    "Ranking",
    "Raykar",
    "Result",
    "Results",
    "SavedModel",
    "Wawa",
    "WeightedBradleyTerry",
    "ZeroBasedSkill",
    "__version__",
    "aggregate",
    "agreement",
    "backend",
    "closest_answers",
    "compare",
    "evaluate",
    "judge",
    "methods",
    "metrics",
    "rank",
    "read",
    "read_model",
    "review",
    "simulate",
    "text",
]
