"""Confidence intervals for the fitted model's performance, with no further fit."""

import numpy as np
from scipy.special import stdtrit

from skoptimism.correction.averaging import Average
from skoptimism.correction.methods import IN_BAG, Estimators
from skoptimism.engine.run import Run

# Out-of-bag scores rest on 36.8% of the units, so for a stable model they spread
# sqrt(0.632 / 0.368) = 1.31 standard errors. This share of the spread leaves a margin
# for the method's bias; it was settled on the simulation's development scenarios.
SPREAD_SHARE = 0.9


def interval(
    run: Run, estimators: Estimators, corrected: Average, level: float
) -> tuple[float, float]:
    """A t interval around the corrected value, from the out-of-bag scores' spread."""
    oob = estimators.oob_values[estimators.oob.valid]
    if len(oob) < 2:
        return np.nan, np.nan
    # About the pooled value, so that a distance keeps the noise that it folds over.
    spread = np.sqrt(np.sum((oob - estimators.oob.value) ** 2) / (len(oob) - 1))
    error = np.hypot(SPREAD_SHARE * spread, corrected.mc_error)
    n_units = run.draws["distinct_units"].mean() / IN_BAG
    reach = error * stdtrit(min(n_units, len(oob)) - 1, (1 + level) / 2)
    limits = corrected.value + np.array([-reach, reach])
    lowest, highest = estimators.metric.bounds
    if lowest <= corrected.value <= highest:  # an impossible value stays in view
        limits = limits.clip(lowest, highest)
    return float(limits[0]), float(limits[1])
