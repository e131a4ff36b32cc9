"""The keyword arguments of `aggregate`, as editors and type checkers see them."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict, TypeVar

from .._data.answers import BaseAnswers
from .._data.questions import Questions
from .._read.keywords import PlaceOptions

# A frame is `Any` without pandas' stubs. mypy then takes the first overload that fits, as long as the
# types of `answers` are all variables or `Any`.
OneQuestion = TypeVar("OneQuestion", bound=BaseAnswers)
ManyQuestions = TypeVar("ManyQuestions", bound=Questions)


class Side(TypedDict, total=False):
    tasks: Any
    worker_features: Any
    model: Any
    safe: float | None
    target_error: float | None
    unanswered: bool


class Keywords(Side, PlaceOptions, total=False):
    gold: Any
    label_sep: str
    threads: int | None
    # The parameters of all methods.
    n_threads: int | None
    seed: int
    progress: bool
    order: Sequence[Any] | None
    trusted: Any
    group: Any
    radius: float | None
    prior_answers: float
    strength: float
    max_iter: int
    tol: float
    smoothing: float
    diagonal: float
    penalty: float
    track_bound: bool
    n_subtypes: int
    n_init: int
    m_steps: int
    variational: bool
    guess_prior: float
    know_prior: float
    n_topics: int
    task_prior: bool
    entropy: bool
    match: Literal["inner", "distance"]
    activation: Literal["sigmoid", "tanh"]
    class_prior: Literal["uniform", "frequency"]
    printed_weights: bool
    rank: int | None
    alpha: float
    beta: float
    similarity: Literal["rv", "cosine", "pearson"]
    raw_answers: bool
    subset_size: int
    n_subsets: int | None
    unlisted: Literal["unknown", "last"]
    learning_rate: float
    decay: float
    decay_every: int
    head_start: float
    lam: float
