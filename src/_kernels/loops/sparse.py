"""Products with a sparse matrix X."""

from ..arrays import Codes, Matrix, Out, Vector, Width, lanes


def add_sparse_dot(
    row: Codes,  # (n_entries,)
    column: Codes,  # (n_entries,)
    value: Vector,  # (n_entries,)
    table: Matrix,  # (n_columns, width)
    out: Out[Matrix],  # (n_rows, width)
    width: Width,
) -> None:
    """out += X table. Swap row and column for X' table."""
    for entry in range(row.shape[0]):
        i = row[entry]
        source = column[entry]
        x = value[entry]
        for j in lanes(width):
            out[i, j] += x * table[source, j]
