"""The limits on a radius and on piled marks, and the radius for scoring points."""

from __future__ import annotations

import numpy as np

from ..._base.errors import InputError
from ..._base.groups import mix, owners
from ..._core.chunks import Largest
from ..._core.crowd import Crowd
from ..._core.partitioned import AnyCrowd
from ..._core.values import Values
from .geometry import FAR, Lists, nearest_points

_MOST_NEIGHBOURS = 50
_MOST_PILED = 100  # marks of one answer in one place


def check_radius(crowd: AnyCrowd, radius: float) -> None:
    """Matching slows steeply when every point has very many neighbours within the radius."""
    if (n := crowd.total(_most_neighbours, radius).value) > _MOST_NEIGHBOURS:
        raise InputError(
            f"a radius of {radius:g} takes in about {n:,.0f} points of one answer, and the limit is"
            f" {_MOST_NEIGHBOURS}. Give a smaller --radius: the furthest that two clicks on one"
            " object lie apart"
        )


def _most_neighbours(crowd: Crowd, radius: float) -> Largest:
    """As if each answer's points were spread evenly over their extent."""
    values = crowd.values.take(crowd.values.sizes > _MOST_NEIGHBOURS)
    points, n = Lists.of(values), values.sizes
    extent = np.maximum.reduceat(points.place, points.first) - np.minimum.reduceat(
        points.place, points.first
    )
    side = np.sqrt(np.pi) * radius  # of a square with the circle's area
    return Largest((n * (side / np.maximum(extent, side)).prod(axis=1)).max(initial=0))


def check_piles(n_piled: float) -> None:
    """Matching takes up to the cube of the number of marks that could all be one object."""
    if n_piled > _MOST_PILED:
        raise InputError(
            f"one answer has {n_piled:,.0f} marks in one place, and the limit is {_MOST_PILED}. If a"
            " detector made them, remove its duplicates first, as non-maximum suppression does"
        )


def highest_pile(values: Values, radius: float) -> Largest:
    """The most marks of a list in one cell of a grid. For a box, the cell is about half its size."""
    values = values.take(values.sizes > _MOST_PILED)
    assert values.start is not None
    place = Lists.of(values).place
    side = np.full_like(place, radius) if radius else 2.0 ** (np.frexp(place[:, 2:])[1] - 1)
    key = mix(owners(values.start).astype(np.uint64))
    for field in (*np.floor(place[:, :2] / side).T, *side.T):
        key = mix(key + field.view(np.uint64))
    return Largest(np.unique(key, return_counts=True)[1].max(initial=0))


def scoring_radius(truth: Values) -> float:
    """Half the usual distance between neighbours, but at most 2% of the extent of all the points."""
    points = Lists.of(truth)
    place = points.place
    extent = np.ptp(place, axis=0).max() if len(place) else 0
    if not extent:
        return 1.0
    squares = nearest_points(points, points)[2][:, 1]
    gaps = np.sqrt(squares[(squares < FAR) & (squares > 0)])
    return float(f"{min(0.02 * extent, np.median(gaps) / 2 if len(gaps) else np.inf):.3g}")
