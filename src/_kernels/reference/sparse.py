"""Products with a sparse matrix X."""

from scipy.sparse import coo_array

from ..arrays import Codes, Matrix, Out, Vector, Width


def add_sparse_dot(
    row: Codes, column: Codes, value: Vector, table: Matrix, out: Out[Matrix], width: Width
) -> None:
    out += coo_array((value, (row, column)), (len(out), len(table))) @ table
