"""The NumPy backend. Each function's contract is in the docstring of its twin in `loops`."""

from .factors import multiplicative_update, sweep_answers
from .grouping import group_by, last_of_key
from .pairs import products_to_affinities, worker_products
from .sparse import add_sparse_dot

__all__ = [
    "add_sparse_dot",
    "group_by",
    "last_of_key",
    "multiplicative_update",
    "products_to_affinities",
    "sweep_answers",
    "worker_products",
]
