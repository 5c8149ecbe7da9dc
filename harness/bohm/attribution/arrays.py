"""Names for the kinds of array that are passed around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Places = NDArray[np.uint32]  # unsigned, which spares Numba's test for a negative index
Masks = NDArray[np.uint64]  # sets of up to 64 players, with a bit for each
