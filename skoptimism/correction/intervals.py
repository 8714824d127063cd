"""Confidence intervals for the fitted model's performance, with no further fit."""

import numpy as np
from scipy.special import ndtri

from skoptimism.correction.averaging import Average, finite_variance
from skoptimism.correction.methods import Estimators
from skoptimism.engine.run import Run


def interval(
    run: Run, estimators: Estimators, corrected: Average, level: float
) -> tuple[float, float]:
    reach = ndtri((1 + level) / 2) * np.sqrt(finite_variance(estimators.oob_values))
    return corrected.value - reach, corrected.value + reach
