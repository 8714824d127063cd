"""Confidence intervals for the fitted model's performance, with no further fit."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from skoptimism.correction.averaging import Average, finite_variance
from skoptimism.correction.memorising import is_sound_least_squares
from skoptimism.correction.methods import IN_BAG, Estimators
from skoptimism.engine.run import Run
from skoptimism.metrics import Metric

# Out-of-bag scores rest on 36.8% of the units, so for a stable model they spread
# sqrt(0.632 / 0.368) = 1.31 standard errors. This share of the spread leaves a margin
# for the method's bias; it was settled on the simulation's development scenarios.
_SPREAD_SHARE = 0.9
# Least squares does far worse out of bag than on all the rows, and more erratically.
# There the spread of train - test serves instead, with the like margin.
_GAP_MULTIPLE = 1.3


class StandardError(NamedTuple):
    value: float
    n_replicates: int
    basis: str  # how it was taken, for a methods paragraph


def standard_error(run: Run, estimators: Estimators, method: str) -> StandardError:
    metric = estimators.metric
    if method == "harrell" and metric.direction == 0:
        return _error_of_calibration(estimators)
    if method == "harrell" and metric.distance is None and is_sound_least_squares(run):
        return _error_of_least_squares(estimators)
    return _error_from_oob(estimators)


def interval(
    run: Run, metric: Metric, corrected: Average, error: StandardError, level: float
) -> tuple[float, float]:
    """A t interval around the corrected value."""
    n_units = run.draws["distinct_units"].mean() / IN_BAG
    quantile = stdtrit(min(n_units, error.n_replicates) - 1, (1 + level) / 2)
    reach = quantile * np.hypot(error.value, corrected.mc_error)
    limits = corrected.value + np.array([-reach, reach])
    lowest, highest = metric.bounds
    if lowest <= corrected.value <= highest:  # an impossible value stays in view
        limits = limits.clip(lowest, highest)
    return float(limits[0]), float(limits[1])


def _error_from_oob(estimators: Estimators) -> StandardError:
    oob = estimators.oob_values[estimators.oob.valid]
    # About the pooled value, so that a distance keeps the noise that it folds over.
    squares = np.sum((oob - estimators.oob.value) ** 2)
    spread = np.sqrt(squares / (len(oob) - 1)) if len(oob) > 1 else np.nan
    basis = f"{_SPREAD_SHARE} standard deviations of the out-of-bag scores"
    return StandardError(_SPREAD_SHARE * spread, len(oob), basis)


def _error_of_least_squares(estimators: Estimators) -> StandardError:
    variance = finite_variance(estimators.gap_values)
    basis = f"{_GAP_MULTIPLE} standard deviations of the replicates' optimism"
    return StandardError(
        _GAP_MULTIPLE * np.sqrt(variance), estimators.gap.n_valid, basis
    )


def _error_of_calibration(estimators: Estimators) -> StandardError:
    """For calibration values, whose out-of-bag spread is twice their error.

    A draw and the rows that it leaves out are miscalibrated in opposite directions.
    The optimism itself is added because a large one is also underestimated.
    """
    variance = finite_variance(estimators.gap_values)
    basis = "the root mean square of the replicates' optimism"
    gap = estimators.gap
    return StandardError(np.sqrt(variance + gap.value**2), gap.n_valid, basis)
