"""Short names for annotations."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]  # float64; NumPy's stubs call the sums of bincount integers
Codes: TypeAlias = NDArray[np.int32]
Offsets: TypeAlias = NDArray[np.int64]  # group g is start[g]:start[g + 1]
Mask: TypeAlias = NDArray[np.bool_]
