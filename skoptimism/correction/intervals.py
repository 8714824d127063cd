"""Confidence intervals for the fitted model's performance, with no further fit."""

import numpy as np
from scipy.special import stdtrit

from skoptimism.correction.averaging import finite_variance
from skoptimism.correction.methods import IN_BAG, Estimators
from skoptimism.engine.run import Run

# Out-of-bag scores rest on 36.8% of the units, so for a stable model they spread
# sqrt(0.632 / 0.368) = 1.31 standard errors. This share of the spread leaves a margin
# for the method's bias; it was settled on the simulation's development scenarios.
SPREAD_SHARE = 0.9


def interval(
    run: Run, estimators: Estimators, method: str, level: float
) -> tuple[float, float]:
    """A t interval around the method's corrected value."""
    corrected = estimators.by(method)
    if method == "harrell" and estimators.metric.direction == 0:
        error, n_replicates = _error_from_gaps(estimators), corrected.n_valid
    else:
        error, n_replicates = _error_from_oob(estimators), estimators.oob.n_valid
    n_units = run.draws["distinct_units"].mean() / IN_BAG
    quantile = stdtrit(min(n_units, n_replicates) - 1, (1 + level) / 2)
    reach = quantile * np.hypot(error, corrected.mc_error)
    limits = corrected.value + np.array([-reach, reach])
    lowest, highest = estimators.metric.bounds
    if lowest <= corrected.value <= highest:  # an impossible value stays in view
        limits = limits.clip(lowest, highest)
    return float(limits[0]), float(limits[1])


def _error_from_oob(estimators: Estimators) -> float:
    oob = estimators.oob_values[estimators.oob.valid]
    if len(oob) < 2:
        return np.nan
    # About the pooled value, so that a distance keeps the noise that it folds over.
    variance = np.sum((oob - estimators.oob.value) ** 2) / (len(oob) - 1)
    return SPREAD_SHARE * np.sqrt(variance)


def _error_from_gaps(estimators: Estimators) -> float:
    """For calibration values, whose out-of-bag spread is twice their error.

    A draw and the rows that it leaves out are miscalibrated in opposite directions.
    The optimism itself is added because a large one is also underestimated.
    """
    gaps = estimators.train_values - estimators.test_values
    return np.sqrt(finite_variance(gaps) + estimators.gap.value**2)
