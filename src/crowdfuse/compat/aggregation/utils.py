"""crowd-kit's helpers for frames of answers."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..._base.types import Array, Floats
from .._frames import ROLES, aligned

__all__ = [
    "add_skills_to_data",
    "clone_aggregator",
    "evaluate",
    "evaluate_equal",
    "evaluate_in",
    "factorize",
    "get_accuracy",
    "get_most_probable_labels",
    "manage_data",
    "named_series_attrib",
    "normalize_rows",
]

T = TypeVar("T")


def evaluate_in(row: pd.Series) -> int:
    """1 if `label_pred` is among `label_true`."""
    return int(row["label_pred"] in row["label_true"])


def evaluate_equal(row: pd.Series) -> int:
    """1 if `label_pred` is `label_true`."""
    return int(row["label_pred"] == row["label_true"])


def evaluate(
    df_true: pd.DataFrame,
    df_pred: pd.DataFrame,
    evaluate_func: Callable[[pd.Series], int] = evaluate_in,
) -> float:
    """The mean of `evaluate_func` over the true tasks, each of which needs one prediction."""
    both = df_pred.merge(df_true, on="task", suffixes=("_pred", "_true"))
    if len(both) != len(df_true):
        raise AssertionError(f"{len(df_true)} true rows met {len(both)} predictions")
    return float(both.apply(evaluate_func, axis=1).mean())


def factorize(data: Array) -> tuple[Array, Array]:
    """The sorted values, and their positions in the shape of `data`."""
    values, codes = np.unique(data, return_inverse=True)
    return values, codes.reshape(data.shape)


def get_most_probable_labels(proba: pd.DataFrame) -> pd.Series:
    """Each row's first best column."""
    return proba.idxmax(axis=1) if proba.size else pd.Series([], dtype=object)


def normalize_rows(scores: pd.DataFrame) -> pd.DataFrame:
    """Each row over its sum."""
    return scores.div(scores.sum(axis=1), axis=0)


def manage_data(
    data: pd.DataFrame, weights: pd.Series | None = None, skills: pd.Series | None = None
) -> pd.DataFrame:
    """The three columns with `weight` by task and `skill` by worker, both 1 unless given."""
    return data[list(ROLES)].assign(
        weight=1 if weights is None else weights.reindex(data["task"]).to_numpy(),
        skill=1 if skills is None else skills.reindex(data["worker"]).to_numpy(),
    )


def get_accuracy(data: pd.DataFrame, true_labels: pd.Series, by: str | None = None) -> Any:
    """The share of answers that match a truth of their task, overall or by a column.

    A `weight` column is honoured, tasks without truth are skipped, and a repeated row counts once.
    """
    rows = data[[*ROLES, "weight"] if "weight" in data else list(ROLES)]
    truth = true_labels.dropna().rename("true_label").rename_axis(None)
    rows = rows.join(truth, on="task", how="inner")
    if "weight" not in rows:
        rows["weight"] = 1
    rows["score"] = rows["weight"] * (
        rows["label"].to_numpy(object, na_value=None) == rows["true_label"].to_numpy(object)
    )
    rows = rows.sort_values("score", kind="stable").drop_duplicates(list(ROLES), keep="last")
    totals = rows if by is None else rows.groupby(by, observed=True)
    return totals["score"].sum() / totals["weight"].sum()


def add_skills_to_data(
    data: pd.DataFrame, skills: pd.Series, on_missing_skill: str, default_skill: float | None
) -> pd.DataFrame:
    """`data` with a `skill` column. `on_missing_skill` is "error", "value" or "ignore"."""
    rows = data.assign(
        skill=filled_skills(aligned(skills, data["worker"]), on_missing_skill, default_skill)
    )
    if on_missing_skill != "ignore":
        return rows
    kept = rows[rows["skill"].notna()].reset_index(drop=True)
    if n_emptied := rows["task"].nunique() - kept["task"].nunique():
        raise ValueError(f"{n_emptied} tasks have no worker with a known skill")
    return kept


def filled_skills(skills: Floats, on_missing: str, default: float | None) -> Floats:
    """NaN remains only under "ignore"."""
    if on_missing not in ("error", "value", "ignore"):
        raise ValueError(
            f"on_missing_skill must be 'error', 'value' or 'ignore', not {on_missing!r}"
        )
    if (on_missing == "value") != (default is not None):
        raise ValueError("default_skill goes with on_missing_skill='value', and only with that")
    if on_missing == "error" and np.isnan(skills).any():
        raise ValueError("some workers have no skill: give them one, or change on_missing_skill")
    return skills if default is None else np.where(np.isnan(skills), default, skills)


def named_series_attrib(name: str) -> Any:
    """An attrs field that names any Series assigned to it, for aggregators written with attrs."""
    import attrs

    return attrs.field(init=False, on_setattr=lambda instance, field, series: series.rename(name))


def clone_aggregator(aggregator: T) -> T:
    """A copy with the same parameters, unfitted."""
    clone = copy.copy(aggregator)
    for name in [name for name in getattr(clone, "__dict__", ()) if name.endswith("_")]:
        delattr(clone, name)
    return copy.deepcopy(clone)
