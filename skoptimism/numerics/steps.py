"""Reading scikit-survival's step functions."""

from typing import Any

import numpy as np

from skoptimism._typing import Array


def survival_at(curve: Any, times: Array) -> Array:
    """Called before its first step, the curve itself would give that step and not 1."""
    step = curve.x.searchsorted(times, side="right") - 1
    return np.where(step < 0, 1.0, curve.a * curve.y[step] + curve.b)
