"""The types of kernel arguments. Every array is C-contiguous."""

from typing import Annotated, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

_T = TypeVar("_T")

# `for j in lanes(n)` promises that no column depends on another, so Cython builds take several at
# once. In such a loop j is only ever added to a last index, the only calls are abs, min, max, sqrt
# and exp (within +-700), and a local from outside is only read, or added to with values that depend on j.
lanes = range


def prefetch(element: object) -> None:
    """`prefetch(a[i])` starts to bring that element into the cache, and changes nothing."""


Codes: TypeAlias = NDArray[np.int32]  # (n,)
Offsets: TypeAlias = NDArray[np.int64]  # (n_groups + 1,): group g is start[g]:start[g + 1]
Bytes: TypeAlias = NDArray[np.uint8]  # (n,)
Vector: TypeAlias = NDArray[np.float64]  # (n,)
Matrix: TypeAlias = NDArray[np.float64]  # (n, width)
Out: TypeAlias = Annotated[_T, "the kernel writes to it, and it overlaps no other argument"]
Width: TypeAlias = Annotated[int, "the last argument; small values get a compiled copy each"]
