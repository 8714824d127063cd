"""Survival under proportional hazards, without a whole curve for each patient."""

from typing import Any

import numpy as np

from skoptimism._typing import Array, Estimator, Rows
from skoptimism.inputs.estimators import predicts_log_hazard
from skoptimism.inputs.rows import take
from skoptimism.numerics.steps import survival_at
from skoptimism.shortcuts.unwrapping import class_path, last_step, last_step_input

_PROPORTIONAL_HAZARDS = (
    "skoptimism.NewtonCox",
    "sksurv.ComponentwiseGradientBoostingSurvivalAnalysis",
    "sksurv.CoxnetSurvivalAnalysis",
    "sksurv.CoxPHSurvivalAnalysis",
    "sksurv.GradientBoostingSurvivalAnalysis",
)


def proportional_hazards_survival(
    model: Estimator, X: Rows, times: Array
) -> Array | None:
    """Survival of each patient (rows) at each time (columns).

    None for a model of another kind, or for times past its training follow-up.
    """
    final = last_step(model)
    if class_path(final) not in _PROPORTIONAL_HAZARDS or not predicts_log_hazard(final):
        return None
    curve, log_ratios = _reference_curve(final, last_step_input(model, X))
    if times.max() > curve.domain[1]:
        return None
    return (survival_at(curve, times)[:, None] ** np.exp(log_ratios)).T


def _reference_curve(model: Estimator, X: Rows) -> tuple[Any, Array]:
    """One survival curve, and each patient's log hazard ratio against it."""
    log_hazards = model.predict(X)
    if hasattr(model, "baseline_survival_"):
        return model.baseline_survival_, log_hazards
    # The median patient's curve is the least likely to have been rounded to 0 or 1.
    median = log_hazards.argsort()[[len(log_hazards) // 2]]
    (curve,) = model.predict_survival_function(take(X, median))
    return curve, log_hazards - log_hazards[median]
