"""Type aliases shared by all modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.signedinteger[Any]]
type Bools = NDArray[np.bool_]
type Array = NDArray[Any]
type FloatSeries = pd.Series[float]
"""For public signatures: `inspect.signature` evaluates annotations, and this subscript raises."""

# Arguments are checked at run time by `checks` and `tables`; these names document intent.
type VectorLike = Any
"""A scalar, sequence, NumPy array, or pandas or Polars series."""
type TableLike = Any
"""Nested sequences, a dict of columns, a NumPy array, or a pandas or Polars frame."""
