"""Calibration and decision curves, corrected point by point."""

from dataclasses import dataclass

import numpy as np

from skoptimism._typing import Array
from skoptimism.correction.averaging import finite_mean
from skoptimism.engine.run import Scores

# A point that most replicates cannot reach would be a mean over unusual draws.
_MIN_SUPPORT = 0.25


@dataclass(frozen=True)
class CurveEstimate:
    """A curve on its fixed grid; `corrected` is NaN where few replicates reach."""

    apparent: Array
    corrected: Array
    n_valid: Array


def correct_curve(scores: Scores, oob_weight: float | None) -> CurveEstimate:
    """Harrell's correction, or a blend that gives the out-of-bag curve this weight."""
    if oob_weight is None:
        terms = scores.apparent - (scores.train - scores.test)
    elif oob_weight == 1:
        terms = scores.oob
    else:
        terms = scores.apparent + oob_weight * (scores.oob - scores.apparent)
    n_valid = np.isfinite(terms).sum(axis=0)
    is_supported = n_valid >= _MIN_SUPPORT * n_valid.max()
    corrected = np.where(is_supported, finite_mean(terms), np.nan)
    return CurveEstimate(scores.apparent, corrected, n_valid)
