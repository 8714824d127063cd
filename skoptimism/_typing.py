"""Type aliases shared by the package."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# scikit-learn is duck-typed, so these two only name an intent.
Estimator: TypeAlias = Any
Rows: TypeAlias = Any  # anything with one entry a row: array, frame, sparse, list
