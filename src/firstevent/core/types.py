"""Names for the types that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Ints = NDArray[np.signedinteger[Any]]
type Bools = NDArray[np.bool_]
type Cause = int | str
